#include "format/csv/record.h"

#include "base/utf8.h"

static bool is_special(char byte, char special) {
    return byte == special && special != 0;
}

size_t csv_find_line_end(const format_input *input, size_t start) {
    while (start < input->length && !csv_is_line_end(input->bytes[start]))
        start++;
    return start;
}

static size_t skip_spaces(const csv_dialect *dialect, const format_input *input, size_t at) {
    while (at < input->length && csv_is_space(input->bytes[at]) && input->bytes[at] != dialect->delimiter)
        at++;
    return at;
}

/* Moves on, 16 bytes at a time, to the first that has a meaning in the dialect, or to near the input's end. */
ALWAYS_INLINE size_t skip_ordinary(const csv_dialect *dialect, const format_input *input, size_t at) {
    char __attribute__((vector_size(16))) lanes;
    for (; at + sizeof lanes < input->length; at += sizeof lanes) {
        memcpy(&lanes, input->bytes + at, sizeof lanes);
        lanes = (__typeof__(lanes))((lanes == dialect->delimiter) | (lanes == dialect->quote) |
                                    (lanes == dialect->escape) | (lanes == '\n') | (lanes == '\r'));
        uint64_t words[2];
        memcpy(words, &lanes, sizeof words);
        if (words[0] | words[1])
            return at + (size_t)(words[0] ? __builtin_ctzll(words[0]) : 64 + __builtin_ctzll(words[1])) / 8;
    }
    return at;
}

/* The closing quote of a field whose text starts at `at`, or the input's length. */
static size_t find_closing_quote(const csv_dialect *dialect, const format_input *input, size_t at, unsigned *features) {
    for (; at < input->length; at++) {
        at = skip_ordinary(dialect, input, at);
        bool is_quote = input->bytes[at] == dialect->quote;
        if (is_quote && (at + 1 == input->length || input->bytes[at + 1] != dialect->quote))
            return at;
        if (is_quote || is_special(input->bytes[at], dialect->escape)) {
            *features |= CSV_HAS_ESCAPES;
            at++;
        }
    }
    return input->length;
}

static size_t find_unquoted_end(const csv_dialect *dialect, const format_input *input, size_t at, unsigned *features) {
    for (; at < input->length; at++) {
        at = skip_ordinary(dialect, input, at);
        char byte = input->bytes[at];
        if (byte == dialect->delimiter || csv_is_line_end(byte))
            return at;
        if (UNLIKELY(is_special(byte, dialect->quote))) {
            *features |= CSV_HAS_STRAY_QUOTE;
        } else if (UNLIKELY(is_special(byte, dialect->escape))) {
            *features |= CSV_HAS_ESCAPES;
            at++;
        }
    }
    return input->length;
}

/* These two return where a field ends, or where it is found to be at fault. */
static size_t find_quoted_end(const csv_dialect *dialect, const format_input *input, size_t at, csv_record *record) {
    record->features |= CSV_HAS_QUOTES;
    at = find_closing_quote(dialect, input, at, &record->features);
    if (at == input->length) {
        record->status = RECORD_UNCLOSED_QUOTE;
        return at;
    }
    at = skip_spaces(dialect, input, at + 1);
    if (at < input->length && input->bytes[at] != dialect->delimiter && !csv_is_line_end(input->bytes[at]))
        record->status = RECORD_TEXT_AFTER_QUOTE;
    return at;
}

static size_t find_field_end(const csv_dialect *dialect, const format_input *input, size_t start, csv_record *record) {
    size_t at = dialect->trims_spaces ? skip_spaces(dialect, input, start) : start;
    if (at < input->length && is_special(input->bytes[at], dialect->quote))
        return find_quoted_end(dialect, input, at + 1, record);
    return find_unquoted_end(dialect, input, at, &record->features);
}

size_t csv_next_from_inside_quotes(const csv_dialect *dialect, const format_input *input, size_t at) {
    csv_record record = {.status = RECORD_WHOLE};
    size_t end = find_quoted_end(dialect, input, at, &record);
    while (record.status == RECORD_WHOLE && end < input->length && input->bytes[end] == dialect->delimiter)
        end = find_field_end(dialect, input, end + 1, &record);
    return record.status == RECORD_WHOLE ? csv_after_line_end(input, end) : NO_OFFSET;
}

csv_record csv_split(const csv_dialect *dialect, const format_input *input, size_t start, uint32_t *edges,
                     size_t max_fields) {
    csv_record record = {.status = RECORD_WHOLE};
    size_t end = dialect->allows_comments ? skip_spaces(dialect, input, start) : start;
    if (dialect->allows_comments && end < input->length && input->bytes[end] == '#')
        record.status = RECORD_COMMENT;

    edges[0] = (uint32_t)start - 1;
    for (size_t at = start; record.status == RECORD_WHOLE; at = end + 1) {
        end = find_field_end(dialect, input, at, &record);
        if (++record.field_count <= max_fields)
            edges[record.field_count] = (uint32_t)end;
        if (end == input->length || input->bytes[end] != dialect->delimiter)
            break;
    }

    size_t line_end = record.status == RECORD_WHOLE ? end : csv_find_line_end(input, start);
    end = MAX(end, line_end);
    if (end == input->length && !input->ends_input)
        record.status = RECORD_CUT;
    record.end = line_end;
    record.next = csv_after_line_end(input, line_end);
    record.seen_end = MIN(end + 1, input->length);
    return record;
}

bool csv_is_ascii(csv_text text) {
    uint8_t all = 0;
    for (size_t i = 0; i < text.length; i++)
        all |= (uint8_t)text.data[i];
    return all < 0x80;
}

bool csv_has_digit(csv_text text) {
    for (size_t i = 0; i < text.length; i++) {
        if (text.data[i] >= '0' && text.data[i] <= '9')
            return true;
    }
    return false;
}

csv_text csv_trim(csv_text text) {
    while (text.length > 0 && csv_is_space(text.data[text.length - 1]))
        text.length--;
    while (text.length > 0 && csv_is_space(text.data[0]))
        text = (csv_text){text.data + 1, text.length - 1};
    return text;
}

bool csv_is_blank(const csv_dialect *dialect, csv_text record) {
    size_t at = 0;
    while (at < record.length && csv_is_space(record.data[at]) && record.data[at] != dialect->delimiter)
        at++;
    if (at == record.length)
        return true;
    /* Spreadsheets quote all empty fields or none. A line that quotes only its first is how a row of them is written.
     */
    size_t quoted_count = 0;
    for (at = 0; at < record.length; at++) {
        if (at + 1 < record.length && is_special(record.data[at], dialect->quote) &&
            record.data[at + 1] == dialect->quote) {
            at += 2;
            quoted_count++;
        }
        if (at < record.length && record.data[at] != dialect->delimiter)
            return false;
    }
    return quoted_count != 1 || record.data[0] != dialect->quote;
}

static char escaped_byte(char byte) {
    switch (byte) {
    case '0':
        return '\0';
    case 'n':
        return '\n';
    case 'r':
        return '\r';
    case 't':
        return '\t';
    default:
        return byte;
    }
}

csv_text csv_unquote(const csv_dialect *dialect, csv_text field, silt_arena *arena) {
    if (dialect->trims_spaces)
        field = csv_trim(field);
    bool is_quoted = field.length >= 2 && is_special(field.data[0], dialect->quote);
    if (is_quoted) {
        field = csv_trim(field);
        field = (csv_text){field.data + 1, MAX(field.length, (size_t)2) - 2};
    }
    if (!(is_quoted && memchr(field.data, dialect->quote, field.length)) &&
        !(dialect->escape && memchr(field.data, dialect->escape, field.length)))
        return field;

    char *value = arena_alloc(arena, field.length);
    size_t length = 0;
    for (size_t i = 0; i < field.length; i++) {
        char byte = field.data[i];
        if (is_special(byte, dialect->escape) && i + 1 < field.length)
            byte = escaped_byte(field.data[++i]);
        else if (is_quoted && byte == dialect->quote)
            i++;
        value[length++] = byte;
    }
    return (csv_text){value, length};
}

const char *csv_excerpt(csv_text text, silt_arena *arena) {
    return arena_strdup(arena, excerpt_of(text.data, text.data + text.length).text);
}
