/* format/csv/decoder.h: what the parts of the CSV format share. */
#pragma once

#include "column/time_pattern.h"
#include "format/csv/record.h"

typedef struct {
    char field_delimiter, quote_character, escape_character, decimal_separator;
    const char *array_element_delimiter, *null_literal, *date_format, *charset;
    bool disable_quote_character, allow_comments, ignore_parse_errors, ignore_first_line, trim_spaces;
    bool ignore_trailing_unmappable, fail_on_missing_columns, empty_string_as_null, allow_trailing_comma;
    bool shortens_decimals, null_is_unquoted;
} csv_config;

enum { NO_FIELD = -1 };

typedef struct {
    silt_decoder base;
    const io_table *table;
    csv_config config;
    csv_dialect dialect;
    bool use_avx2;
    bool allows_short_rows;          /* Missing fields are NULL, and no fault. */
    const time_pattern *time_format; /* csv.date-format, if set, */
    const time_pattern *date_format; /* and the part of it before the time of day, if that stands alone. */

    /* The layout of one file. */
    bool has_header;
    size_t field_count;
    size_t min_field_count;     /* Less than `field_count` if the header ends with empty names. */
    const int *field_of_column; /* NO_FIELD for a metadata column. */
} csv_decoder;

static inline const csv_decoder *csv_decoder_of(const silt_decoder *decoder) {
    return (const csv_decoder *)decoder;
}

/* These are the functions of silt_decoder. */
bool csv_read_head(const silt_decoder *base, const format_input *input, size_t max_lines, silt_arena *arena,
                   format_head *out, silt_error *err);
size_t csv_guess_start(const silt_decoder *base, const char *bytes, size_t length);
size_t csv_first_record(const silt_decoder *base, const format_input *input);
size_t csv_whole_records(const silt_decoder *base, const char *bytes, size_t length);
format_reader *csv_open(const silt_decoder *base, const format_input *input, silt_arena *arena);

MUST_USE bool csv_new_encoder(const csv_decoder *decoder, silt_reporter *reporter, silt_arena *arena,
                              const silt_encoder **out, silt_error *err);

static inline bool csv_is_null_text(const csv_config *config, csv_text text) {
    return (text.length == 0 && config->empty_string_as_null) ||
           (config->null_literal && strlen(config->null_literal) == text.length &&
            memcmp(config->null_literal, text.data, text.length) == 0);
}

/* The value of an unquoted field, in any spelling. The error names the text, but not the column. */
MUST_USE bool csv_parse_value(const csv_decoder *decoder, const silt_type *type, csv_text text, silt_arena *arena,
                              silt_value *out, silt_error *err);
/* The same for a string that is not NULL. */
MUST_USE bool csv_parse_string(const silt_type *type, csv_text text, silt_arena *arena, silt_value *out,
                               silt_error *err);
