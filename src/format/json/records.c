/* The general parser: any line, to the places of its rows' fields. */
#include "format/json/decoder.h"

#define BYTE_ORDER_MARK "\xef\xbb\xbf"

bool json_characters(json_reader *reader, const json_token *string, const char **out, size_t *length) {
    *out = string->start + 1;
    *length = (size_t)(string->end - string->start) - 2;
    if (LIKELY(!string->has_escapes))
        return true;
    reader->scratch.length = 0;
    char *characters = buffer_reserve(&reader->scratch, *length + FORMAT_PADDING);
    const char *end = json_unescape(string, characters);
    if (!end)
        return false;
    *out = characters;
    *length = (size_t)(end - characters);
    return true;
}

json_token json_read_checked(json_cursor *cursor) {
    json_token token;
    if (!json_read(cursor, 0, &token))
        silt_die("a JSON value changed while it was being read");
    return token;
}

json_token json_token_at(const json_reader *reader, field_span span, field_span line) {
    static const char null[] = "null";
    const char *bytes = reader->input.bytes;
    if (json_span_is_missing(span))
        return (json_token){null, null + sizeof null - 1, JSON_NULL, false};
    if (bytes[span.start - 1] == '"')
        return (json_token){bytes + span.start - 1, bytes + span.end + 1, JSON_STRING, false};
    if (span.end > span.start) {
        bool is_boolean = bytes[span.start] == 't' || bytes[span.start] == 'f';
        return (json_token){bytes + span.start, bytes + span.end, is_boolean ? JSON_BOOLEAN : JSON_NUMBER, false};
    }
    json_cursor cursor = json_cursor_over(bytes, span.start, line.end);
    return json_read_checked(&cursor);
}

bool json_read_fields(json_reader *reader, json_cursor *cursor, int depth, const json_keys *keys, field_span *out,
                      silt_error *err) {
    memset(out, 0, (size_t)keys->count * sizeof *out);
    int guess = 0;
    json_token key;
    json_enter(cursor);
    while (json_next_member(cursor, &key)) {
        const char *name;
        size_t length;
        int index =
            json_characters(reader, &key, &name, &length) ? json_keys_find(keys, json_key_of(name, length), guess) : -1;
        /* In another encoding a column's name would go unnoticed, and the column would be NULL. */
        if (index < 0 && !reader->run_is_utf8 && !convert_is_utf8(key.start, (size_t)(key.end - key.start))) {
            error_set(err, SILT_BAD_ENCODING, NO_SPAN, "key %s is not valid UTF-8",
                      excerpt_of(key.start, key.end).text);
            return silt_hint(err, "Save the file as UTF-8.");
        }
        json_token value;
        TRY(json_read(cursor, depth + 1, &value));
        if (index >= 0) {
            out[index] = json_span_of(reader->input.bytes, &value);
            guess = index + 1;
        }
    }
    return !cursor->problem;
}

bool json_fail_missing(const char *column, silt_error *err) {
    error_set(err, SILT_BAD_DATA, NO_SPAN, "column \"%s\" is missing from the record", column);
    return silt_hint(err, "Without 'json.fail-on-missing-field', a missing field is NULL.");
}

bool json_read_row(json_reader *reader, json_cursor *cursor, int depth, silt_row_kind kind, silt_error *err) {
    const json_decoder *decoder = reader->decoder;
    if (UNLIKELY(json_peek(cursor) != '{')) {
        json_token value;
        TRY(json_read(cursor, depth, &value));
        return silt_fail(err, SILT_BAD_DATA, NO_SPAN, "a row must be a JSON object, not %s",
                         excerpt_of(value.start, cursor->end).text);
    }
    if (UNLIKELY(reader->row_count - reader->first_row_of_line >= JSON_MAX_RECORD_ROWS)) {
        error_set(err, SILT_LIMIT, NO_SPAN, "a line holds more than %d rows", JSON_MAX_RECORD_ROWS);
        return silt_hint(err, "Put each record on a line of its own, as jq -c '.[]' does.");
    }
    json_reserve_rows(reader, 1);
    field_span *row = json_row(reader, reader->row_count);
    row[JSON_LINE_SLOT] = reader->line;
    TRY(json_read_fields(reader, cursor, depth, &decoder->keys, row + JSON_FIRST_FIELD_SLOT, err));
    for (int i = 0; decoder->fails_on_missing_field && i < decoder->keys.count; i++) {
        if (json_span_is_missing(row[JSON_FIRST_FIELD_SLOT + i]))
            return json_fail_missing(decoder->keys.items[i].name, err);
    }
    reader->kinds[reader->row_count++] = (uint8_t)kind;
    return true;
}

bool json_read_plain_record(json_reader *reader, json_cursor *cursor, silt_error *err) {
    if (*cursor->at != '[')
        return json_read_row(reader, cursor, 0, ROW_INSERT, err);
    json_enter(cursor);
    while (json_next_element(cursor))
        TRY(json_read_row(reader, cursor, 1, ROW_INSERT, err));
    return !cursor->problem;
}

static bool fail_syntax(const json_reader *reader, const json_cursor *cursor, silt_error *err) {
    const char *line = reader->input.bytes + reader->line.start;
    const char *end = cursor->end - (cursor->end[-1] == '\r');
    if (cursor->at >= end) {
        error_set(err, SILT_BAD_TEXT, NO_SPAN, "the line ends before its JSON record does: %s",
                  excerpt_of(line, end).text);
        return silt_hint(err, "Each record must be whole on one line. Unless this one was cut short, the file is "
                              "pretty-printed or one array over many lines: convert it with jq -c . or jq -c '.[]'.");
    }
    error_set(err, SILT_BAD_TEXT, NO_SPAN, "invalid JSON at byte %td of the line: %s at %s", cursor->at - line + 1,
              cursor->problem, excerpt_of(cursor->at, end).text);
    if (memchr(line, '\0', (size_t)(end - line)))
        return silt_hint(err, "The line holds a NUL byte. If the file is UTF-16, save it as UTF-8.");
    return silt_hint(err,
                     "Each line must be one JSON record. To skip bad lines, set '%s.ignore-parse-errors' = 'true'.",
                     reader->decoder->format_name);
}

bool json_read_line(json_reader *reader, field_span line, silt_error *err) {
    reader->line = line;
    reader->first_row_of_line = reader->row_count;
    reader->pin_count = 0;
    json_cursor cursor = json_cursor_over(reader->input.bytes, line.start, line.end);
    /* Joining files leaves their marks in the middle. */
    if (line.end - line.start >= strlen(BYTE_ORDER_MARK) &&
        !memcmp(cursor.at, BYTE_ORDER_MARK, strlen(BYTE_ORDER_MARK)))
        cursor.at += strlen(BYTE_ORDER_MARK);
    while (json_peek(&cursor) || cursor.at < cursor.end) {
        if (!reader->decoder->read_record(reader, &cursor, err)) {
            reader->row_count = reader->first_row_of_line;
            return cursor.problem ? fail_syntax(reader, &cursor, err) : false;
        }
    }
    return true;
}
