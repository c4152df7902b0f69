/* What change messages say besides their rows. Few queries ask, so the line is simply read again. */
#include "format/json/decoder.h"

#include "column/calendar.h"

static const silt_type instant_type = {.id = TYPE_TIMESTAMP_LTZ, .storage = STORAGE_I64, .precision = 3};
static const silt_field name_fields[] = {{"element", &type_string}};
static const silt_field text_fields[] = {{"key", &type_string}, {"value", &type_string}};
static const silt_field code_fields[] = {{"key", &type_string}, {"value", &type_int}};
static const silt_type names_type = {TYPE_ARRAY, STORAGE_TEXT, .fields = name_fields, .field_count = 1};
static const silt_type texts_type = {TYPE_MAP, STORAGE_TEXT, .fields = text_fields, .field_count = 2};
static const silt_type codes_type = {TYPE_MAP, STORAGE_TEXT, .fields = code_fields, .field_count = 2};

const io_metadata json_debezium_metadata[] = {{"schema", &type_string},
                                              {"ingestion-timestamp", &instant_type},
                                              {"source.timestamp", &instant_type},
                                              {"source.database", &type_string},
                                              {"source.schema", &type_string},
                                              {"source.table", &type_string},
                                              {"source.properties", &texts_type},
                                              {0}};
const io_metadata json_canal_metadata[] = {{"database", &type_string},
                                           {"table", &type_string},
                                           {"sql-type", &codes_type},
                                           {"pk-names", &names_type},
                                           {"ingestion-timestamp", &instant_type},
                                           {"event-timestamp", &instant_type},
                                           {0}};
const io_metadata json_maxwell_metadata[] = {{"database", &type_string},
                                             {"table", &type_string},
                                             {"primary-key-columns", &names_type},
                                             {"ingestion-timestamp", &instant_type},
                                             {0}};

typedef struct {
    const silt_format *format;
    const char *key;
    const char *inside;     /* The object of the message that holds the value, or NULL. */
    const char *members[2]; /* The first of these that is there. */
    int64_t unit_us;        /* Of a time, which is a number. */
} metadata_place;

/* A key that is not listed is the name of a member of the message. */
static const metadata_place places[] = {
    {&debezium_json_format, "ingestion-timestamp", NULL, {"ts_ms"}, US_PER_MS},
    {&debezium_json_format, "source.timestamp", "source", {"ts_ms"}, US_PER_MS},
    {&debezium_json_format, "source.database", "source", {"db"}},
    {&debezium_json_format, "source.schema", "source", {"schema"}},
    {&debezium_json_format, "source.table", "source", {"table", "collection"}},
    {&debezium_json_format, "source.properties", NULL, {"source"}},
    {&canal_json_format, "sql-type", NULL, {"sqlType"}},
    {&canal_json_format, "pk-names", NULL, {"pkNames"}},
    {&canal_json_format, "ingestion-timestamp", NULL, {"ts"}, US_PER_MS},
    {&canal_json_format, "event-timestamp", NULL, {"es"}, US_PER_MS},
    {&maxwell_json_format, "primary-key-columns", NULL, {"primary_key_columns"}},
    {&maxwell_json_format, "ingestion-timestamp", NULL, {"ts"}, US_PER_SECOND},
};

struct json_metadata {
    metadata_place place;
    const silt_type *type;
    json_shape shape;
};

const json_metadata *json_metadata_new(const silt_format *format, const io_column *column, silt_arena *arena) {
    int known = format_find_metadata(format->metadata, column->metadata_key);
    if (known < 0)
        return NULL;
    json_metadata *metadata = ARENA_NEW(arena, json_metadata);
    metadata->place = (metadata_place){format, .members = {column->metadata_key}};
    for (size_t i = 0; i < COUNT_OF(places); i++) {
        if (places[i].format == format && strcmp(places[i].key, column->metadata_key) == 0)
            metadata->place = places[i];
    }
    metadata->type = format->metadata[known].type;
    metadata->shape =
        json_shape_new(arena, metadata->place.unit_us ? &type_bigint : metadata->type, column->name, false);
    return metadata;
}

/* Null if it is not there. */
static json_token member_of(json_token object, const char *name) {
    json_token found = {.kind = JSON_NULL};
    if (object.kind != JSON_OBJECT || !name)
        return found;
    json_cursor cursor = {.at = object.start, .end = object.end, .is_lenient = true};
    json_enter(&cursor);
    for (json_token key; json_next_member(&cursor, &key);) {
        json_token value = json_read_checked(&cursor);
        if ((size_t)(key.end - key.start) == strlen(name) + 2 && memcmp(key.start + 1, name, strlen(name)) == 0)
            found = value;
    }
    return found;
}

static bool find_value(const json_reader *reader, const metadata_place *place, field_span line, json_token *out,
                       silt_error *err) {
    json_cursor cursor = json_cursor_over(reader->input.bytes, line.start, line.end);
    cursor.at = memchr(cursor.at, '{', line.end - line.start);
    json_token holder = json_read_checked(&cursor);
    if (json_peek(&cursor))
        return silt_fail(err, SILT_UNSUPPORTED, NO_SPAN, "metadata columns need each message on a line of its own");
    if (place->format == &debezium_json_format && place->key) {
        json_token payload = member_of(holder, "payload");
        holder = payload.kind == JSON_OBJECT ? payload : holder;
    }
    if (place->inside)
        holder = member_of(holder, place->inside);
    *out = member_of(holder, place->members[0]);
    if (out->kind == JSON_NULL)
        *out = member_of(holder, place->members[1]);
    return true;
}

static bool read_value(json_reader *reader, const json_metadata *metadata, field_span line, silt_value *out,
                       silt_error *err) {
    json_token token;
    TRY(find_value(reader, &metadata->place, line, &token, err));
    *out = NULL_VALUE;
    if (token.kind == JSON_NULL)
        return true;
    json_conversion conversion = {reader, line, .forgives = reader->decoder->ignores_errors};
    TRY(json_convert(&conversion, &metadata->shape, &token, out, err));
    int64_t unit_us = metadata->place.unit_us;
    if (out->is_null || !unit_us ||
        (!__builtin_mul_overflow(out->i64, unit_us, &out->i64) && calendar_us_in_range(out->i64)))
        return true;
    return silt_fail(err, SILT_OUT_OF_RANGE, NO_SPAN, "column \"%s\": %s is out of range for a time",
                     metadata->shape.path, excerpt_of(token.start, token.end).text);
}

bool json_read_metadata(json_reader *reader, const json_metadata *metadata, const uint32_t *rows, size_t count,
                        silt_column *out, silt_error *err) {
    *out = column_new(reader->arena, metadata->type, count);
    for (size_t i = 0; i < count; i++) {
        field_span line = json_row(reader, rows ? rows[i] : i)[JSON_LINE_SLOT];
        silt_value value;
        if (!read_value(reader, metadata, line, &value, err)) {
            reader->base.fault_offset = line.start;
            return false;
        }
        column_set(reader->arena, out, count, i, value);
    }
    return true;
}
