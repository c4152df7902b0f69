/* function/json_path.h: paths into JSON text, in the dialect that Flink takes (Jayway's JsonPath):
 *
 *     [strict | lax] $ .key ['key'] ['a','b'] [1] [-1] [0,2] [1:3] [*] .* ..key [?(@.a > 1 && @.b)] .length()
 *
 * A compiled path is immutable. */
#pragma once

#include "column/json_text.h"
#include "function/characters.h"

typedef struct json_path json_path;
typedef struct json_filter json_filter;

typedef enum { STEP_KEYS, STEP_INDEXES, STEP_SLICE, STEP_ALL, STEP_DESCEND, STEP_FILTER, STEP_LENGTH } json_step_kind;

typedef struct {
    json_step_kind kind;
    VECTOR(text_span) keys;
    VECTOR(int64_t) indexes; /* A slice has its start and end. */
    const json_filter *filter;
} json_step;

struct json_path {
    VECTOR(json_step) steps;
    bool is_lax;
    bool is_from_root; /* In a filter: it starts with $, not @. */
    bool is_plural;    /* The result is the array of all that it finds. */
};

/* A path, or else a literal. */
typedef struct {
    const json_path *path;
    json_token literal;
} json_operand;

typedef enum { FILTER_OR, FILTER_AND, FILTER_NOT, FILTER_EXISTS, FILTER_COMPARE } json_filter_kind;
enum { ORDER_LESS = 1, ORDER_EQUAL = 2, ORDER_GREATER = 4, ORDER_NONE = 8 };

struct json_filter {
    json_filter_kind kind;
    const json_filter *first, *second;
    json_operand left, right;
    unsigned orders; /* For which a comparison is true. */
};

/* NULL if the path is malformed. */
const json_path *json_path_compile(silt_arena *arena, text_span text);

typedef enum { JSON_FOUND, JSON_NOT_FOUND, JSON_MALFORMED, JSON_TOO_MUCH } json_outcome;

/* Checks the whole document. What is found lies in it or in `arena`. */
json_outcome json_path_find(const json_path *path, text_span document, silt_arena *arena, json_token *out);

/* Whether the text is one JSON value. */
MUST_USE bool json_read_whole(text_span text, json_token *out);
/* The characters of a string, or the text of any other value. Half of a surrogate pair leaves a string as it is. */
text_span json_token_text(const json_token *token, silt_arena *arena);

/* Respells a JSON number as Java's BigDecimal does, through which Flink passes them: 1.0E10 becomes 1.0E+10. */
void json_write_number(silt_buffer *out, text_span number);

static inline json_cursor json_cursor_inside(const json_token *container) {
    json_cursor cursor = {.at = container->start, .end = container->end};
    json_enter(&cursor);
    return cursor;
}
