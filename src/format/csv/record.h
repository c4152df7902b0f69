/* format/csv/record.h: the grammar of CSV, one record at a time. index.h finds the same fields faster, and leaves
 * every odd record to this.
 *
 * A record ends at LF, CR or CRLF. A quote opens only at the start of a field, and is text anywhere else.
 * Fields are described by *edges*, the offsets of the separators around them: field i lies strictly between edges[i]
 * and edges[i + 1]. The edge before offset 0 wraps round to UINT32_MAX. */
#pragma once

#include "format/format.h"

typedef struct {
    char delimiter;
    char quote, escape; /* 0 where there is none. */
    bool allows_comments;
    bool trims_spaces;
} csv_dialect;

/* What some records may hold. Decoding skips the work for whatever is absent. */
enum {
    CSV_HAS_QUOTES = 1,
    CSV_HAS_ESCAPES = 2, /* A doubled quote is one too. */
    CSV_HAS_NON_ASCII = 4,
    CSV_HAS_STRAY_QUOTE = 8,
    CSV_HAS_SHORT_ROWS = 16,
};

typedef enum {
    RECORD_WHOLE,
    RECORD_COMMENT,
    RECORD_CUT, /* It goes on past the input. */
    RECORD_UNCLOSED_QUOTE,
    RECORD_TEXT_AFTER_QUOTE,
} record_status;

typedef struct {
    record_status status;
    unsigned features; /* CSV_HAS_*, but for CSV_HAS_NON_ASCII. */
    size_t field_count;
    size_t end;      /* Of its last line, before the line end. */
    size_t next;     /* Where the next record starts. After a fault in quoting, that is the record's second line. */
    size_t seen_end; /* The verdict rests on the bytes before this. */
} csv_record;

typedef struct {
    const char *data;
    size_t length;
} csv_text;

static inline bool csv_is_line_end(char byte) {
    return byte == '\n' || byte == '\r';
}

static inline bool csv_is_space(char byte) {
    return byte == ' ' || byte == '\t';
}

static inline csv_text csv_field(const char *bytes, const uint32_t *edges, size_t index) {
    uint32_t start = edges[index] + 1;
    return (csv_text){bytes + start, edges[index + 1] - start};
}

/* The offset after the line end at `end`. */
static inline size_t csv_after_line_end(const format_input *input, size_t end) {
    if (end + 1 >= input->length)
        return input->length;
    return end + 1 + (input->bytes[end] == '\r' && input->bytes[end + 1] == '\n');
}

/* The first line end from `start` on, whatever the quotes, or the input's length. */
size_t csv_find_line_end(const format_input *input, size_t start);

/* Splits the record at `start`. Counts all its fields, and writes the edges of the first `max_fields`. */
csv_record csv_split(const csv_dialect *dialect, const format_input *input, size_t start, uint32_t *edges,
                     size_t max_fields);

/* Where the next record starts, supposing that `at` is inside quotes. NO_OFFSET if what follows does not bear that out.
 */
size_t csv_next_from_inside_quotes(const csv_dialect *dialect, const format_input *input, size_t at);

/* Whether a whole record is a line of nothing but spaces, or of empty fields. */
bool csv_is_blank(const csv_dialect *dialect, csv_text record);

bool csv_is_ascii(csv_text text);
bool csv_has_digit(csv_text text);
csv_text csv_trim(csv_text text);
/* The value that a field spells, without its quotes and escapes. Borrows the field where it can. */
csv_text csv_unquote(const csv_dialect *dialect, csv_text field, silt_arena *arena);
/* Text from a file, made short and printable for a message. */
const char *csv_excerpt(csv_text text, silt_arena *arena);
