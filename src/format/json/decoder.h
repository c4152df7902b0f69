/* format/json/decoder.h: what the files of this folder share. */
#pragma once

#include "base/utf8.h"
#include "format/json/json.h"
#include "format/json/keys.h"
#include "format/json/layout.h"

#define PCRE2_CODE_UNIT_WIDTH 8
#include <pcre2.h>

enum {
    JSON_KEPT_LAYOUTS = 8,
    JSON_LINES_AHEAD = 256,
    JSON_MAX_PINS = 8,
    JSON_MAX_RECORD_ROWS = 4 << 20,
};

typedef struct json_reader json_reader;
typedef struct json_shape json_shape;
typedef struct json_metadata json_metadata;

/* A type, made ready for conversion. */
struct json_shape {
    const silt_type *type;
    const char *path; /* As errors name it: the column, and the fields that lead here. */
    convert_kernel *kernel;
    json_shape *children; /* One for each of the type's fields. */
    json_keys keys;       /* Of a ROW. */
};

typedef struct {
    json_shape shape;
    bool not_null;
} json_field;

/* Reads the record at the cursor, and adds its rows. */
typedef bool json_record_parser(json_reader *reader, json_cursor *cursor, silt_error *err);

typedef struct {
    silt_decoder base;
    const char *format_name;
    json_record_parser *read_record;
    const json_matcher *matcher;
    bool uses_layouts;

    json_field *fields;             /* The columns whose places are recorded, */
    json_keys keys;                 /* their names, */
    int *field_of_column;           /* and which of them each of the table's columns is. */
    size_t stride;                  /* Spans in a row. */
    const json_metadata **metadata; /* For each of the table's columns. NULL unless the message gives it. */
    const silt_zone *zone;
    bool ignores_errors, fails_on_missing_field;

    bool has_changes, has_primary_key;
    json_keys envelope_keys;
    const pcre2_code *database_pattern, *table_pattern;
} json_decoder;

struct json_reader {
    format_reader base;
    const json_decoder *decoder;
    format_input input;
    silt_arena *arena;

    /* Whole lines that have been found. Those from `next_line` on are yet to be read. */
    uint32_t line_starts[1 + JSON_LINES_AHEAD + JSON_LINES_SLACK];
    size_t next_line, line_count;
    bool lines_are_utf8;

    /* The run. */
    field_span *rows;
    uint8_t *kinds;
    size_t row_count, row_capacity;
    bool run_is_utf8; /* If not, each string has to be checked. */

    /* The line that the general parser is on. */
    field_span line;
    size_t first_row_of_line;
    json_pin pins[JSON_MAX_PINS];
    size_t pin_count;

    json_layout layout_store[JSON_KEPT_LAYOUTS];
    json_layout *layouts[JSON_KEPT_LAYOUTS]; /* The one that matched last comes first. */
    size_t layout_count;
    size_t learning_credit; /* In lines. Learning is slow, and is paid for by reading. */
    size_t recent_misses;   /* Less the lines that matched since. */
    size_t resting_lines;   /* To be left to the general parser, after too many misses. */

    uint32_t *unusual;
    size_t unusual_capacity;
    VECTOR(silt_value) items; /* A stack of the items of unfinished nested values. */
    silt_buffer scratch;
    pcre2_match_data *match_data;
};

static inline field_span *json_row(const json_reader *reader, size_t row) {
    return reader->rows + row * reader->decoder->stride;
}

/* reader.c */

format_reader *json_reader_open(const silt_decoder *decoder, const format_input *input, silt_arena *arena);
void json_reserve_rows(json_reader *reader, size_t extra);
/* Counts a record or value that ignore-parse-errors passes over. */
void json_count_skipped(json_reader *reader, size_t offset, const silt_error *cause);

/* records.c */

/* The general parser. Adds all the rows of a line, or none. */
MUST_USE bool json_read_line(json_reader *reader, field_span line, silt_error *err);
json_record_parser json_read_plain_record;
/* Finds the members named by `keys` in the object at the cursor, which lies inside `depth` others. */
MUST_USE bool json_read_fields(json_reader *reader, json_cursor *cursor, int depth, const json_keys *keys,
                               field_span *out, silt_error *err);
/* Adds the row that the object at the cursor holds. */
MUST_USE bool json_read_row(json_reader *reader, json_cursor *cursor, int depth, silt_row_kind kind, silt_error *err);
/* The characters of a checked string, until the reader's scratch is next used. False for half a surrogate pair. */
MUST_USE bool json_characters(json_reader *reader, const json_token *string, const char **out, size_t *length);
/* Always false. */
bool json_fail_missing(const char *column, silt_error *err);
/* Reads a value again. */
json_token json_read_checked(json_cursor *cursor);
/* The value that a span of the line stands for. A missing one reads as null. */
json_token json_token_at(const json_reader *reader, field_span span, field_span line);

/* change_events.c */

void json_prepare_debezium(json_decoder *decoder, silt_arena *arena);
void json_prepare_canal(json_decoder *decoder, silt_arena *arena);
void json_prepare_maxwell(json_decoder *decoder, silt_arena *arena);

/* metadata.c */

extern const io_metadata json_debezium_metadata[], json_canal_metadata[], json_maxwell_metadata[];
/* NULL if the column's key is not the format's. */
const json_metadata *json_metadata_new(const silt_format *format, const io_column *column, silt_arena *arena);
MUST_USE bool json_read_metadata(json_reader *reader, const json_metadata *metadata, const uint32_t *rows, size_t count,
                                 silt_column *out, silt_error *err);

/* values.c */

json_shape json_shape_new(silt_arena *arena, const silt_type *type, const char *path, bool use_avx2);

/* The state of converting one field of one row. */
typedef struct {
    json_reader *reader;
    field_span line;
    bool is_taken_back; /* Lengths are not enforced then. */
    bool forgives;      /* A bad value is counted and becomes NULL. */
} json_conversion;

MUST_USE bool json_convert(const json_conversion *conversion, const json_shape *shape, const json_token *token,
                           silt_value *out, silt_error *err);
/* The value of a field, to be converted to `shape`. An array or object that fits it is not searched for its end. */
json_token json_field_token(const json_conversion *conversion, const json_shape *shape, field_span span);

/* nested.c */

MUST_USE bool json_convert_nested(const json_conversion *conversion, const json_shape *shape, const json_token *token,
                                  silt_value *out, silt_error *err);

/* columns.c */

MUST_USE bool json_read_column(silt_reader *base, int column, const uint32_t *rows, size_t count, silt_column *out,
                               silt_error *err);
/* Under ignore-parse-errors: takes out of the run the rows that could give a NOT NULL column only NULL. */
void json_drop_null_rows(json_reader *reader);
