/* column/json_text.h: JSON text (RFC 8259) read in place, with no schema. Nothing outside the given bytes is read.
 * Whether they are UTF-8 is for the caller to check. */
#pragma once

#include "base/buffer.h"

enum { JSON_MAX_DEPTH = 256 };

typedef enum { JSON_NULL, JSON_BOOLEAN, JSON_NUMBER, JSON_STRING, JSON_ARRAY, JSON_OBJECT } json_kind;

/* One whole value, with its quotes or brackets. */
typedef struct {
    const char *start, *end;
    json_kind kind;
    bool has_escapes; /* Of a string. */
} json_token;

typedef struct {
    const char *at, *end;
    bool is_lenient;     /* Also takes NaN, Infinity, and control characters in strings. */
    bool just_entered;   /* No comma comes before the next member or element. */
    const char *problem; /* Once a call has failed: what is wrong at `at`, as in "expected a value". */
} json_cursor;

/* Moves to the next byte that is not white space and returns it, or 0 at the end. */
static inline char json_peek(json_cursor *cursor) {
    while (LIKELY(cursor->at < cursor->end)) {
        char byte = *cursor->at;
        if (LIKELY(byte > ' ') || (byte != ' ' && byte != '\t' && byte != '\r' && byte != '\n'))
            return byte;
        cursor->at++;
    }
    return 0;
}

/* Checks the next value, which lies inside `depth` arrays and objects, and moves past it. */
MUST_USE bool json_read(json_cursor *cursor, int depth, json_token *out);

/* Steps into the array or object whose bracket is at the cursor. */
static inline void json_enter(json_cursor *cursor) {
    cursor->at++;
    cursor->just_entered = true;
}

/* Each moves to the next value, which the caller must then read or enter. False past the closing bracket, or with
 * `problem` set. */
bool json_next_member(json_cursor *cursor, json_token *key);
bool json_next_element(json_cursor *cursor);

/* Writes the characters of a checked string, which are never more bytes than the token, and returns their end.
 * NULL if it holds half of a surrogate pair. */
char *json_unescape(const json_token *string, char *out);
/* Appends a checked value without white space, and with only the escapes that JSON requires. */
void json_compact(const json_token *value, silt_buffer *out);

/* With its quotes. `text` is UTF-8. */
void json_write_string(silt_buffer *out, const char *text, size_t length);
