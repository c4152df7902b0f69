/* The four formats' options, and the decoder and encoder that they make for a table. */
#include "base/cpu.h"
#include "format/json/decoder.h"
#include "format/json/encoder.h"

typedef struct {
    bool ignore_parse_errors, fail_on_missing_field;
    const char *database_include, *table_include;
    /* Reading takes either envelope, so these are only checked. */
    bool schema_include, parser_enabled;
    /* For writing. */
    int timestamp_standard, null_key_mode;
    const char *null_key_literal;
    bool plain_decimals, ignore_null_fields;
} json_config;

enum { STANDARD_SQL, STANDARD_ISO };

static const char *const timestamp_standards[] = {"SQL", "ISO-8601", NULL};
static const char *const null_key_modes[] = {"FAIL", "DROP", "LITERAL", NULL};

#define OPTION(key, kind, member, ...)                                                                                 \
    { .name = key, .type = OPTION_##kind, .offset = offsetof(json_config, member), __VA_ARGS__ }

#define COMMON_OPTIONS                                                                                                 \
    OPTION("ignore-parse-errors", BOOL, ignore_parse_errors, .fallback = "false",                                      \
           .help = "Skip bad records and read bad values as NULL, counting both."),                                    \
        OPTION("timestamp-format.standard", CHOICE, timestamp_standard, .fallback = "SQL",                             \
               .choices = timestamp_standards, .help = "How timestamps are written. Both forms are always read."),     \
        OPTION("map-null-key.mode", CHOICE, null_key_mode, .fallback = "FAIL", .choices = null_key_modes,              \
               .help = "What writing does with a NULL key in a map."),                                                 \
        OPTION("map-null-key.literal", TEXT, null_key_literal, .fallback = "null",                                     \
               .help = "What is written for a NULL key in LITERAL mode."),                                             \
        OPTION("encode.decimal-as-plain-number", BOOL, plain_decimals, .fallback = "false",                            \
               .help = "Write decimals without an exponent."),                                                         \
        OPTION("encode.ignore-null-fields", BOOL, ignore_null_fields, .fallback = "false",                             \
               .help = "Leave NULL fields out when writing."),                                                         \
        OPTION("decode.json-parser.enabled", BOOL, parser_enabled, .fallback = "true",                                 \
               .help = "Chooses between Flink's two decoders. Has no effect.")

static const silt_option json_options[] = {
    COMMON_OPTIONS,
    OPTION("fail-on-missing-field", BOOL, fail_on_missing_field, .fallback = "false",
           .help = "Stop at a record that lacks a column, instead of reading NULL."),
    {0}};

static const silt_option debezium_options[] = {
    COMMON_OPTIONS,
    OPTION("schema-include", BOOL, schema_include, .fallback = "false",
           .help = "Whether messages are wrapped in a schema and a payload. Both forms are always read."),
    {0}};

static const silt_option canal_options[] = {
    COMMON_OPTIONS,
    OPTION("database.include", TEXT, database_include,
           .help = "Read only the databases whose whole name matches this regular expression."),
    OPTION("table.include", TEXT, table_include,
           .help = "Read only the tables whose whole name matches this regular expression."),
    {0}};

static const silt_option maxwell_options[] = {COMMON_OPTIONS, {0}};

static json_decoder *new_common_decoder(const silt_format *format, const json_config *config, const io_table *table,
                                        const bool *wanted, silt_arena *arena) {
    bool use_avx2 = cpu_has_avx2();
    json_decoder *decoder = ARENA_NEW(arena, json_decoder);
    *decoder = (json_decoder){
        .base = {.guess_start = format_after_first_line, .whole_records = format_whole_lines, .open = json_reader_open},
        .format_name = format->name,
        .matcher = json_matcher_for(use_avx2),
        .uses_layouts = true,
        .fields = ARENA_ARRAY(arena, json_field, table->column_count),
        .field_of_column = ARENA_ZEROS(arena, int, table->column_count),
        .metadata = ARENA_ZEROS(arena, const json_metadata *, table->column_count),
        .zone = table->zone,
        .ignores_errors = config->ignore_parse_errors,
        .fails_on_missing_field = config->fail_on_missing_field,
        .has_changes = format->changes != CHANGES_INSERT,
        .has_primary_key = table->primary_key_count > 0,
    };
    const char **names = ARENA_ARRAY(arena, const char *, table->column_count);
    int count = 0;
    for (int i = 0; i < table->column_count; i++) {
        const io_column *column = &table->columns[i];
        if (column->metadata_key && wanted[i])
            decoder->metadata[i] = json_metadata_new(format, column, arena);
        /* Which records a table has must not depend on the columns that a query reads. */
        bool decides_rows = config->fail_on_missing_field || (config->ignore_parse_errors && column->not_null);
        if (column->metadata_key || !(wanted[i] || decides_rows))
            continue;
        decoder->field_of_column[i] = count;
        decoder->fields[count] =
            (json_field){json_shape_new(arena, column->type, column->name, use_avx2), column->not_null};
        names[count++] = column->name;
    }
    decoder->keys = json_keys_new(arena, names, count);
    decoder->stride = JSON_FIRST_FIELD_SLOT + (size_t)count;
    return decoder;
}

static silt_span place_of_option(const io_table *table, const char *key) {
    const silt_property *property = properties_find(table->properties, key);
    return property ? property->value_at : table->at;
}

static bool new_json_decoder(const void *options, const io_table *table, const bool *wanted, silt_arena *arena,
                             const silt_decoder **out, silt_error *err) {
    const json_config *config = options;
    if (config->fail_on_missing_field && config->ignore_parse_errors)
        return silt_fail(err, SILT_BAD_PARAMETER, place_of_option(table, "json.fail-on-missing-field"),
                         "\"json.fail-on-missing-field\" and \"json.ignore-parse-errors\" cannot both be true");
    json_decoder *decoder = new_common_decoder(&json_format, config, table, wanted, arena);
    decoder->read_record = json_read_plain_record;
    *out = &decoder->base;
    return true;
}

static bool new_debezium_decoder(const void *options, const io_table *table, const bool *wanted, silt_arena *arena,
                                 const silt_decoder **out, silt_error *err) {
    (void)err;
    json_decoder *decoder = new_common_decoder(&debezium_json_format, options, table, wanted, arena);
    json_prepare_debezium(decoder, arena);
    *out = &decoder->base;
    return true;
}

static bool new_maxwell_decoder(const void *options, const io_table *table, const bool *wanted, silt_arena *arena,
                                const silt_decoder **out, silt_error *err) {
    (void)err;
    json_decoder *decoder = new_common_decoder(&maxwell_json_format, options, table, wanted, arena);
    json_prepare_maxwell(decoder, arena);
    *out = &decoder->base;
    return true;
}

static void release_pattern(void *pattern) {
    pcre2_code_free(pattern);
}

static bool compile_include(const io_table *table, const char *key, const char *text, silt_arena *arena,
                            const pcre2_code **out, silt_error *err) {
    if (!text)
        return true;
    int problem;
    PCRE2_SIZE offset;
    uint32_t flags = PCRE2_ANCHORED | PCRE2_ENDANCHORED | PCRE2_UTF | PCRE2_MATCH_INVALID_UTF;
    pcre2_code *pattern = pcre2_compile((PCRE2_SPTR)text, PCRE2_ZERO_TERMINATED, flags, &problem, &offset, NULL);
    if (!pattern) {
        PCRE2_UCHAR reason[128];
        pcre2_get_error_message(problem, reason, sizeof reason);
        return silt_fail(err, SILT_BAD_PARAMETER, place_of_option(table, key),
                         "option \"%s\" is not a valid regular expression: %s", key, (const char *)reason);
    }
    arena_defer(arena, release_pattern, pattern);
    *out = pattern;
    return true;
}

static bool new_canal_decoder(const void *options, const io_table *table, const bool *wanted, silt_arena *arena,
                              const silt_decoder **out, silt_error *err) {
    const json_config *config = options;
    json_decoder *decoder = new_common_decoder(&canal_json_format, config, table, wanted, arena);
    json_prepare_canal(decoder, arena);
    TRY(compile_include(table, "canal-json.database.include", config->database_include, arena,
                        &decoder->database_pattern, err));
    TRY(compile_include(table, "canal-json.table.include", config->table_include, arena, &decoder->table_pattern, err));
    *out = &decoder->base;
    return true;
}

static const silt_encoder *new_encoder(const json_config *config, const io_table *table, json_envelope envelope,
                                       silt_arena *arena) {
    json_style style = {.iso_timestamps = config->timestamp_standard == STANDARD_ISO,
                        .short_decimals = !config->plain_decimals,
                        .omits_nulls = config->ignore_null_fields,
                        .null_key_mode = config->null_key_mode,
                        .null_key_literal = config->null_key_literal};
    return json_encoder_new(table, &envelope, &style, arena);
}

static bool new_json_encoder(const void *options, const io_table *table, silt_reporter *reporter, silt_arena *arena,
                             const silt_encoder **out, silt_error *err) {
    (void)reporter, (void)err;
    json_envelope envelope = {"", "", "", ""};
    *out = new_encoder(options, table, envelope, arena);
    return true;
}

static bool new_debezium_encoder(const void *options, const io_table *table, silt_reporter *reporter, silt_arena *arena,
                                 const silt_encoder **out, silt_error *err) {
    (void)reporter;
    if (((const json_config *)options)->schema_include)
        return silt_fail(err, SILT_UNSUPPORTED, place_of_option(table, "debezium-json.schema-include"),
                         "messages with a schema can be read, but not written");
    json_envelope envelope = {"{\"before\":null,\"after\":", ",\"op\":\"c\"}",
                              "{\"before\":", ",\"after\":null,\"op\":\"d\"}"};
    *out = new_encoder(options, table, envelope, arena);
    return true;
}

static bool new_canal_encoder(const void *options, const io_table *table, silt_reporter *reporter, silt_arena *arena,
                              const silt_encoder **out, silt_error *err) {
    (void)reporter, (void)err;
    json_envelope envelope = {"{\"data\":[", "],\"type\":\"INSERT\"}", "{\"data\":[", "],\"type\":\"DELETE\"}"};
    *out = new_encoder(options, table, envelope, arena);
    return true;
}

static bool new_maxwell_encoder(const void *options, const io_table *table, silt_reporter *reporter, silt_arena *arena,
                                const silt_encoder **out, silt_error *err) {
    (void)reporter, (void)err;
    json_envelope envelope = {"{\"data\":", ",\"type\":\"insert\"}", "{\"data\":", ",\"type\":\"delete\"}"};
    *out = new_encoder(options, table, envelope, arena);
    return true;
}

const silt_format json_format = {
    .name = "json",
    .summary = "A JSON object on each line.",
    .options = json_options,
    .config_size = sizeof(json_config),
    .changes = CHANGES_INSERT,
    .new_decoder = new_json_decoder,
    .new_encoder = new_json_encoder,
};

const silt_format debezium_json_format = {
    .name = "debezium-json",
    .summary = "A Debezium change event on each line.",
    .options = debezium_options,
    .config_size = sizeof(json_config),
    .changes = CHANGES_ALL,
    .metadata = json_debezium_metadata,
    .new_decoder = new_debezium_decoder,
    .new_encoder = new_debezium_encoder,
};

const silt_format canal_json_format = {
    .name = "canal-json",
    .summary = "A Canal change message on each line.",
    .options = canal_options,
    .config_size = sizeof(json_config),
    .changes = CHANGES_ALL,
    .metadata = json_canal_metadata,
    .new_decoder = new_canal_decoder,
    .new_encoder = new_canal_encoder,
};

const silt_format maxwell_json_format = {
    .name = "maxwell-json",
    .summary = "A Maxwell change message on each line.",
    .options = maxwell_options,
    .config_size = sizeof(json_config),
    .changes = CHANGES_ALL,
    .metadata = json_maxwell_metadata,
    .new_decoder = new_maxwell_decoder,
    .new_encoder = new_maxwell_encoder,
};
