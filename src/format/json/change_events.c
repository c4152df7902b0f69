/* Debezium's, Canal's and Maxwell's messages. The envelope is read first, and then the rows that it calls for.
 * Every value that a decision rests on is pinned, so that a layout learned from the message keeps it. */
#include "format/json/decoder.h"

enum { DEBEZIUM_SCHEMA, DEBEZIUM_PAYLOAD, DEBEZIUM_BEFORE, DEBEZIUM_AFTER, DEBEZIUM_OP, DEBEZIUM_KEY_COUNT };
static const char *const debezium_keys[] = {"schema", "payload", "before", "after", "op"};

enum { CANAL_DATA, CANAL_DATABASE, CANAL_IS_DDL, CANAL_OLD, CANAL_TABLE, CANAL_TYPE, CANAL_KEY_COUNT };
static const char *const canal_keys[] = {"data", "database", "isDdl", "old", "table", "type"};

enum { MAXWELL_DATA, MAXWELL_OLD, MAXWELL_TYPE, MAXWELL_KEY_COUNT };
static const char *const maxwell_keys[] = {"data", "old", "type"};

static void pin(json_reader *reader, field_span span, bool is_verbatim) {
    /* Only a line of several messages could need more, and no layout is learned from one. */
    if (!json_span_is_missing(span) && reader->pin_count < JSON_MAX_PINS)
        reader->pins[reader->pin_count++] = (json_pin){json_span_origin(reader->input.bytes, span), is_verbatim};
}

static char lead_of(const json_reader *reader, field_span span) {
    return json_span_lead(reader->input.bytes, span);
}

static json_cursor cursor_at(const json_reader *reader, field_span span) {
    return json_cursor_over(reader->input.bytes, json_span_origin(reader->input.bytes, span), reader->line.end);
}

static text_excerpt excerpt_at(const json_reader *reader, field_span span) {
    json_token token = json_token_at(reader, span, reader->line);
    return excerpt_of(token.start, token.end);
}

/* Pins the value. False if it is not a string. */
static bool read_name(json_reader *reader, field_span span, const char **name, size_t *length) {
    pin(reader, span, true);
    json_token token = json_token_at(reader, span, reader->line);
    return token.kind == JSON_STRING && json_characters(reader, &token, name, length);
}

/* The index of the value among `choices`, which ends with NULL, or their count. */
static int read_choice(json_reader *reader, field_span span, const char *const *choices) {
    const char *name;
    size_t length;
    bool is_string = read_name(reader, span, &name, &length);
    int index = 0;
    while (choices[index] && !(is_string && strlen(choices[index]) == length && !memcmp(choices[index], name, length)))
        index++;
    return index;
}

/* Reads an envelope into `members`. A null, which is a tombstone, sets *is_null instead. */
static bool read_envelope(json_reader *reader, json_cursor *cursor, int depth, field_span *members, bool *is_null,
                          silt_error *err) {
    *is_null = json_peek(cursor) != '{';
    if (!*is_null)
        return json_read_fields(reader, cursor, depth, &reader->decoder->envelope_keys, members, err);
    json_token value;
    TRY(json_read(cursor, depth, &value));
    if (value.kind == JSON_NULL)
        return true;
    return silt_fail(err, SILT_BAD_DATA, NO_SPAN, "a %s message must be a JSON object, not %s",
                     reader->decoder->format_name, excerpt_of(value.start, cursor->end).text);
}

static bool fail_not_a_message(const json_reader *reader, const char *key, silt_error *err) {
    const char *bytes = reader->input.bytes;
    error_set(err, SILT_BAD_DATA, NO_SPAN, "the %s message has no \"%s\": %s", reader->decoder->format_name, key,
              excerpt_of(bytes + reader->line.start, bytes + reader->line.end).text);
    return silt_hint(err, "For records that are plain rows, use 'format' = 'json'.");
}

static bool fail_operation(const json_reader *reader, const char *key, field_span value, bool is_truncate,
                           silt_error *err) {
    error_set(err, SILT_BAD_DATA, NO_SPAN, "the %s message has \"%s\": %s, %s", reader->decoder->format_name, key,
              excerpt_at(reader, value).text,
              is_truncate ? "a truncate, which does not say which rows to take back" : "which is not a known change");
    return silt_hint(err, "To count and skip such messages, set '%s.ignore-parse-errors' = 'true'.",
                     reader->decoder->format_name);
}

static bool add_debezium_row(json_reader *reader, const field_span *members, int key, silt_row_kind kind,
                             silt_error *err) {
    pin(reader, members[key], false);
    if (lead_of(reader, members[key]) == '{') {
        json_cursor cursor = cursor_at(reader, members[key]);
        return json_read_row(reader, &cursor, 1, kind, err);
    }
    error_set(err, SILT_BAD_DATA, NO_SPAN, "\"%s\" is %s in a debezium-json message with \"op\": %s",
              debezium_keys[key], excerpt_at(reader, members[key]).text, excerpt_at(reader, members[DEBEZIUM_OP]).text);
    if (key == DEBEZIUM_AFTER)
        return false;
    return silt_hint(err, "%s the source send old rows (in PostgreSQL, REPLICA IDENTITY FULL).",
                     kind == ROW_UPDATE_BEFORE ? "Declare the table's PRIMARY KEY, or have" : "Have");
}

static bool add_debezium_rows(json_reader *reader, const field_span *members, silt_error *err) {
    enum { OP_UPDATE, OP_CREATE, OP_READ, OP_DELETE, OP_TRUNCATE };
    static const char *const operations[] = {"u", "c", "r", "d", "t", NULL};
    if (json_span_is_missing(members[DEBEZIUM_OP]))
        return fail_not_a_message(reader, "op", err);
    int operation = read_choice(reader, members[DEBEZIUM_OP], operations);
    switch (operation) {
    case OP_CREATE:
    case OP_READ:
        return add_debezium_row(reader, members, DEBEZIUM_AFTER, ROW_INSERT, err);
    case OP_UPDATE:
        if (reader->decoder->has_primary_key && lead_of(reader, members[DEBEZIUM_BEFORE]) == 'n')
            pin(reader, members[DEBEZIUM_BEFORE], true);
        else
            TRY(add_debezium_row(reader, members, DEBEZIUM_BEFORE, ROW_UPDATE_BEFORE, err));
        return add_debezium_row(reader, members, DEBEZIUM_AFTER, ROW_UPDATE_AFTER, err);
    case OP_DELETE:
        return add_debezium_row(reader, members, DEBEZIUM_BEFORE, ROW_DELETE, err);
    default:
        return fail_operation(reader, "op", members[DEBEZIUM_OP], operation == OP_TRUNCATE, err);
    }
}

static bool read_debezium(json_reader *reader, json_cursor *cursor, silt_error *err) {
    field_span members[DEBEZIUM_KEY_COUNT];
    bool is_tombstone;
    TRY(read_envelope(reader, cursor, 0, members, &is_tombstone, err));
    /* The message itself shows whether it comes with a schema, so schema-include has nothing to decide. */
    if (!is_tombstone && json_span_is_missing(members[DEBEZIUM_OP]) &&
        !json_span_is_missing(members[DEBEZIUM_PAYLOAD])) {
        /* The schema is long and seldom changes, so comparing it is quicker than checking it. */
        pin(reader, members[DEBEZIUM_SCHEMA], true);
        pin(reader, members[DEBEZIUM_PAYLOAD], false);
        json_cursor payload = cursor_at(reader, members[DEBEZIUM_PAYLOAD]);
        TRY(read_envelope(reader, &payload, 1, members, &is_tombstone, err));
    }
    return is_tombstone || add_debezium_rows(reader, members, err);
}

void json_prepare_debezium(json_decoder *decoder, silt_arena *arena) {
    decoder->read_record = read_debezium;
    decoder->envelope_keys = json_keys_new(arena, debezium_keys, DEBEZIUM_KEY_COUNT);
}

/* Clears *is_included unless the name matches. */
static bool apply_include(json_reader *reader, const pcre2_code *pattern, field_span span, bool *is_included,
                          silt_error *err) {
    if (!pattern)
        return true;
    const char *name;
    size_t length;
    int result = PCRE2_ERROR_NOMATCH;
    if (read_name(reader, span, &name, &length)) {
        if (!reader->match_data)
            reader->match_data = pcre2_match_data_create(1, NULL);
        result = pcre2_match(pattern, (PCRE2_SPTR)name, length, 0, 0, reader->match_data, NULL);
    }
    if (result < PCRE2_ERROR_NOMATCH)
        return silt_fail(err, SILT_LIMIT, NO_SPAN, "an include pattern takes too long to match against %s",
                         excerpt_at(reader, span).text);
    *is_included &= result >= 0;
    return true;
}

static bool enter_canal_rows(json_reader *reader, const field_span *members, int key, json_cursor *out,
                             silt_error *err) {
    pin(reader, members[key], false);
    if (lead_of(reader, members[key]) == '[') {
        *out = cursor_at(reader, members[key]);
        json_enter(out);
        return true;
    }
    return silt_fail(err, SILT_BAD_DATA, NO_SPAN,
                     "\"%s\" is %s, not an array of rows, in a canal-json message of type %s", canal_keys[key],
                     excerpt_at(reader, members[key]).text, excerpt_at(reader, members[CANAL_TYPE]).text);
}

static bool add_canal_rows(json_reader *reader, const field_span *members, silt_row_kind kind, silt_error *err) {
    json_cursor data;
    TRY(enter_canal_rows(reader, members, CANAL_DATA, &data, err));
    while (json_next_element(&data))
        TRY(json_read_row(reader, &data, 2, kind, err));
    return true;
}

/* The last two rows are an update, whose old row has only the fields that changed. */
static void complete_old_row(json_reader *reader) {
    field_span *before = json_row(reader, reader->row_count - 2);
    const field_span *after = json_row(reader, reader->row_count - 1);
    for (size_t slot = JSON_FIRST_FIELD_SLOT; slot < reader->decoder->stride; slot++) {
        if (json_span_is_missing(before[slot]))
            before[slot] = after[slot];
    }
}

static bool add_canal_updates(json_reader *reader, const field_span *members, silt_error *err) {
    if (reader->decoder->has_primary_key && lead_of(reader, members[CANAL_OLD]) == 'n') {
        pin(reader, members[CANAL_OLD], true);
        return add_canal_rows(reader, members, ROW_UPDATE_AFTER, err);
    }
    json_cursor data;
    json_cursor old;
    TRY(enter_canal_rows(reader, members, CANAL_DATA, &data, err));
    if (!enter_canal_rows(reader, members, CANAL_OLD, &old, err))
        return silt_hint(err, "An update without its old values needs the table's PRIMARY KEY.");
    while (json_next_element(&data)) {
        if (!json_next_element(&old))
            return silt_fail(err, SILT_BAD_DATA, NO_SPAN,
                             "\"old\" has fewer rows than \"data\" in a canal-json update");
        TRY(json_read_row(reader, &old, 2, ROW_UPDATE_BEFORE, err));
        TRY(json_read_row(reader, &data, 2, ROW_UPDATE_AFTER, err));
        complete_old_row(reader);
    }
    return true;
}

static bool read_canal(json_reader *reader, json_cursor *cursor, silt_error *err) {
    enum { TYPE_INSERT, TYPE_UPDATE, TYPE_DELETE, TYPE_TRUNCATE };
    static const char *const types[] = {"INSERT", "UPDATE", "DELETE", "TRUNCATE", "CREATE", "ALTER",
                                        "ERASE",  "QUERY",  "RENAME", "CINDEX",   "DINDEX", NULL};
    field_span members[CANAL_KEY_COUNT];
    bool is_null;
    TRY(read_envelope(reader, cursor, 0, members, &is_null, err));
    if (is_null)
        return true;
    if (json_span_is_missing(members[CANAL_TYPE]))
        return fail_not_a_message(reader, "type", err);
    bool is_included = true;
    TRY(apply_include(reader, reader->decoder->database_pattern, members[CANAL_DATABASE], &is_included, err));
    TRY(apply_include(reader, reader->decoder->table_pattern, members[CANAL_TABLE], &is_included, err));
    if (!is_included)
        return true;

    int type = read_choice(reader, members[CANAL_TYPE], types);
    if (type == TYPE_UPDATE)
        return add_canal_updates(reader, members, err);
    if (type == TYPE_INSERT || type == TYPE_DELETE)
        return add_canal_rows(reader, members, type == TYPE_INSERT ? ROW_INSERT : ROW_DELETE, err);
    pin(reader, members[CANAL_IS_DDL], true);
    bool is_ddl = types[type] || lead_of(reader, members[CANAL_IS_DDL]) == 't';
    if (is_ddl && type != TYPE_TRUNCATE)
        return true;
    return fail_operation(reader, "type", members[CANAL_TYPE], type == TYPE_TRUNCATE, err);
}

void json_prepare_canal(json_decoder *decoder, silt_arena *arena) {
    decoder->read_record = read_canal;
    decoder->envelope_keys = json_keys_new(arena, canal_keys, CANAL_KEY_COUNT);
}

static bool add_maxwell_row(json_reader *reader, const field_span *members, int key, silt_row_kind kind,
                            silt_error *err) {
    pin(reader, members[key], false);
    if (lead_of(reader, members[key]) == '{') {
        json_cursor cursor = cursor_at(reader, members[key]);
        return json_read_row(reader, &cursor, 1, kind, err);
    }
    error_set(err, SILT_BAD_DATA, NO_SPAN, "\"%s\" is %s in a maxwell-json message of type %s", maxwell_keys[key],
              excerpt_at(reader, members[key]).text, excerpt_at(reader, members[MAXWELL_TYPE]).text);
    return key == MAXWELL_OLD && silt_hint(err, "An update without its old values needs the table's PRIMARY KEY.");
}

static bool add_maxwell_update(json_reader *reader, const field_span *members, silt_error *err) {
    if (reader->decoder->has_primary_key && lead_of(reader, members[MAXWELL_OLD]) == 'n') {
        pin(reader, members[MAXWELL_OLD], true);
        return add_maxwell_row(reader, members, MAXWELL_DATA, ROW_UPDATE_AFTER, err);
    }
    TRY(add_maxwell_row(reader, members, MAXWELL_OLD, ROW_UPDATE_BEFORE, err));
    TRY(add_maxwell_row(reader, members, MAXWELL_DATA, ROW_UPDATE_AFTER, err));
    complete_old_row(reader);
    return true;
}

static bool read_maxwell(json_reader *reader, json_cursor *cursor, silt_error *err) {
    enum { TYPE_INSERT, TYPE_BOOTSTRAP_INSERT, TYPE_UPDATE, TYPE_DELETE };
    static const char *const types[] = {"insert",
                                        "bootstrap-insert",
                                        "update",
                                        "delete",
                                        "bootstrap-start",
                                        "bootstrap-complete",
                                        "database-create",
                                        "database-alter",
                                        "database-drop",
                                        "table-create",
                                        "table-alter",
                                        "table-drop",
                                        NULL};
    field_span members[MAXWELL_KEY_COUNT];
    bool is_null;
    TRY(read_envelope(reader, cursor, 0, members, &is_null, err));
    if (is_null)
        return true;
    if (json_span_is_missing(members[MAXWELL_TYPE]))
        return fail_not_a_message(reader, "type", err);
    int type = read_choice(reader, members[MAXWELL_TYPE], types);
    if (type == TYPE_UPDATE)
        return add_maxwell_update(reader, members, err);
    if (type <= TYPE_DELETE)
        return add_maxwell_row(reader, members, MAXWELL_DATA, type == TYPE_DELETE ? ROW_DELETE : ROW_INSERT, err);
    return types[type] || fail_operation(reader, "type", members[MAXWELL_TYPE], false, err);
}

void json_prepare_maxwell(json_decoder *decoder, silt_arena *arena) {
    decoder->read_record = read_maxwell;
    decoder->envelope_keys = json_keys_new(arena, maxwell_keys, MAXWELL_KEY_COUNT);
}
