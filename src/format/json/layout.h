/* format/json/layout.h: the shape of a line, as the constant bytes between its values, and the rows that it gives.
 * Whatever decides the number and kinds of those rows is among the constants, so a line that matches needs no more
 * thought. Any value may stand in the place of any other, though digits and short strings are the quickest. */
#pragma once

#include "base/arena.h"
#include "format/json/spans.h"

enum {
    LAYOUT_WINDOW = 32,  /* Bytes that a step tests at once. */
    LAYOUT_LANES = 4,    /* Lines that are matched side by side, so that the processor need not wait for each load. */
    LAYOUT_MAX_ROWS = 32 /* Of one line. */
};

/* Two bytes of a number with a leading zero, and the bits of them that tell. */
enum { LEADING_ZERO = 0x3030, LEADING_ZERO_BITS = 0xf0ff };

/* Some constant bytes and the value after them. Byte i of the window fits unless it is a backslash, or
 * (byte ^ pattern[i]) > most[i] as signed bytes: a test that can ask for one byte, a digit, or a string's character. */
typedef struct {
    int8_t pattern[LAYOUT_WINDOW], most[LAYOUT_WINDOW];
    size_t value_offset;   /* In the window: past the constant, and past the quote if a string is expected. */
    size_t least_fit;      /* No fewer bytes fit when the value is as expected, */
    char stop;             /* and this one follows them, */
    size_t stop_width;     /* and is passed over if it is a closing quote. */
    uint32_t refused_lead; /* LEADING_ZERO for a number. */
    size_t slot;           /* Where the span goes, among those of the line's rows. JSON_LINE_SLOT if it is unwanted. */
    bool has_value;
    int depth; /* Of the value. */
} layout_step;

/* A field that has no step of its own: it repeats another slot, or is missing if that is JSON_LINE_SLOT. */
typedef struct {
    uint32_t slot, source;
} layout_copy;

typedef struct {
    VECTOR(layout_step) steps;
    VECTOR(layout_copy) copies;
    uint64_t tail, tail_mask; /* The bytes after the last step, up to and with the line feed. */
    size_t row_count, stride;
    uint8_t kinds[LAYOUT_MAX_ROWS];
} json_layout;

/* A value that the meaning of a line depends on. An array keeps its length, and a scalar stays as it is. */
typedef struct {
    uint32_t start;
    bool is_verbatim; /* An array or object stays as it is too. */
} json_pin;

/* What the general parser made of a line. */
typedef struct {
    const char *bytes;
    field_span line;
    const field_span *rows;
    const uint8_t *kinds;
    size_t row_count, stride;
    const json_pin *pins;
    size_t pin_count;
} layout_example;

/* Reuses the memory of `layout`. False, leaving it unfit for use, if the line is too large or odd to learn from. */
bool json_layout_learn(json_layout *layout, const layout_example *example, silt_arena *arena);

typedef struct {
    size_t count;
    bool are_ascii; /* May be false although they are. */
} json_lines;

/* The work on raw bytes, for one kind of processor. Line i is [starts[i], starts[i + 1]), with its line feed. */
typedef struct {
    /* Lists the offset after each line feed in [from, to). It may stop once it has `enough`,
     * and needs room for JSON_LINES_SLACK more. */
    json_lines (*find_lines)(const char *bytes, size_t from, size_t to, uint32_t *ends, size_t enough);
    /* Writes the rows of lines until one does not match, and returns how many did. `rows` has room for the rows of
     * `count` lines, and for one row at least. */
    size_t (*match)(const json_layout *layout, const char *bytes, const uint32_t *starts, size_t count,
                    field_span *rows);
} json_matcher;

enum { JSON_LINES_SLACK = 64 };

const json_matcher *json_matcher_for(bool use_avx2);
