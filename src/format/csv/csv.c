/* The CSV format: its options, and a decoder and an encoder made from them. */
#include "format/csv/csv.h"

#include "base/cpu.h"
#include "format/csv/decoder.h"

#define OPTION(key, member, kind) .name = (key), .type = OPTION_##kind, .offset = offsetof(csv_config, member)

static const silt_option csv_options[] = {
    {OPTION("field-delimiter", field_delimiter, CHARACTER), .fallback = ",",
     .help = "Separates fields, in a file whose header shows no other."},
    {OPTION("quote-character", quote_character, CHARACTER), .fallback = "\"", .help = "Encloses a field."},
    {OPTION("disable-quote-character", disable_quote_character, BOOL), .help = "Quotes are ordinary text."},
    {OPTION("escape-character", escape_character, CHARACTER), .help = "Protects the character after it."},
    {OPTION("allow-comments", allow_comments, BOOL), .help = "Skips lines that start with #."},
    {OPTION("array-element-delimiter", array_element_delimiter, TEXT), .fallback = ";",
     .help = "Separates the items of an ARRAY or ROW within a field."},
    {OPTION("null-literal", null_literal, TEXT), .help = "The text that stands for NULL."},
    {OPTION("empty-string-as-null", empty_string_as_null, BOOL), .help = "An empty field is NULL in any type."},
    {OPTION("null-is-unquoted", null_is_unquoted, BOOL),
     .help = "A string in quotes, or with an escape, is never NULL."},
    {OPTION("trim-spaces", trim_spaces, BOOL), .help = "Drops the spaces around fields, outside their quotes."},
    {OPTION("ignore-parse-errors", ignore_parse_errors, BOOL),
     .help = "Makes a bad value NULL and skips a bad record, and counts both."},
    {OPTION("ignore-first-line", ignore_first_line, BOOL),
     .help = "Skips the first line of a file that has no header with the table's column names."},
    {OPTION("ignore-trailing-unmappable", ignore_trailing_unmappable, BOOL),
     .help = "Passes over fields after the last column."},
    {OPTION("allow-trailing-comma", allow_trailing_comma, BOOL), .fallback = "true",
     .help = "Passes over one empty field after the last column."},
    {OPTION("fail-on-missing-columns", fail_on_missing_columns, BOOL),
     .help = "If set to false, the columns that a short record lacks are NULL."},
    {OPTION("date-format", date_format, TEXT), .help = "The pattern of dates, such as dd/MM/yyyy."},
    {OPTION("decimal-separator", decimal_separator, CHARACTER),
     .help = "A point or a comma. The other may then group thousands."},
    {OPTION("charset", charset, TEXT), .help = "The encoding of the input, if it is not UTF-8."},
    {OPTION("write-bigdecimal-in-scientific-notation", shortens_decimals, BOOL), .fallback = "true",
     .help = "Writes decimals without trailing zeros: 1.5, and 1E+5 for 100000."},
    {0}};

/* The property 'csv.<name>', also behind a prefix such as 'value.'. NULL if the user has not set it. */
static const silt_property *find_property(const io_table *table, const char *name) {
    for (size_t i = table->properties.count; i-- > 0;) {
        const char *key = strstr(table->properties.items[i].key, "csv.");
        if (key && strcmp(key + strlen("csv."), name) == 0)
            return &table->properties.items[i];
    }
    return NULL;
}

static silt_span place_of(const io_table *table, const char *name) {
    const silt_property *property = find_property(table, name);
    return property ? property->value_at : table->at;
}

static bool refuse_option(const io_table *table, const char *name, const char *reason, silt_error *err) {
    return silt_fail(err, SILT_BAD_PARAMETER, place_of(table, name), "option \"csv.%s\" %s", name, reason);
}

static bool make_dialect(const csv_config *config, const io_table *table, csv_dialect *out, silt_error *err) {
    *out = (csv_dialect){.delimiter = config->field_delimiter,
                         .quote = config->quote_character,
                         .escape = config->escape_character,
                         .allows_comments = config->allow_comments,
                         .trims_spaces = config->trim_spaces};
    if (config->disable_quote_character && find_property(table, "quote-character"))
        return refuse_option(table, "quote-character", "cannot be set while quoting is disabled", err);
    if (config->disable_quote_character)
        out->quote = 0;
    /* A quote that escapes itself is a doubled quote, which needs no option. */
    if (out->escape == out->quote)
        out->escape = 0;

    if (csv_is_line_end(out->delimiter) || (out->quote && out->delimiter == out->quote))
        return refuse_option(table, "field-delimiter", "cannot be a line end or the quote character", err);
    if (csv_is_line_end(out->quote) || csv_is_space(out->quote))
        return refuse_option(table, "quote-character", "cannot be a line end or a space", err);
    if (csv_is_line_end(out->escape) || csv_is_space(out->escape) || (out->escape && out->escape == out->delimiter))
        return refuse_option(table, "escape-character", "cannot be a line end, a space or the field delimiter", err);
    return true;
}

static bool compile_date_format(csv_decoder *decoder, silt_arena *arena, silt_error *err) {
    const char *text = decoder->config.date_format;
    silt_span at = place_of(decoder->table, "date-format");
    TRY(time_pattern_compile(arena, text, strlen(text), PATTERN_JAVA_TIME, at, &decoder->time_format, err));

    size_t length = strcspn(text, "HhKk");
    while (length > 0 && strchr(" ,'T[", text[length - 1]))
        length--;
    silt_error not_a_pattern;
    if (!memchr(text, 'd', length) || strpbrk(text + length, "yuMd") ||
        !time_pattern_compile(arena, text, length, PATTERN_JAVA_TIME, at, &decoder->date_format, &not_a_pattern))
        decoder->date_format = NULL;
    return true;
}

static bool is_readable(const silt_type *type) {
    if (type->id != TYPE_ARRAY && type->id != TYPE_ROW)
        return type->id >= TYPE_BOOLEAN && type->id <= TYPE_TIMESTAMP_LTZ;
    for (int i = 0; i < type->field_count; i++) {
        if (type_is_nested(type->fields[i].type) || !is_readable(type->fields[i].type))
            return false;
    }
    return true;
}

static bool lay_out_columns(csv_decoder *decoder, const bool *wanted, silt_arena *arena, silt_error *err) {
    const io_table *table = decoder->table;
    int *field_of_column = ARENA_ARRAY(arena, int, table->column_count);
    for (int i = 0; i < table->column_count; i++) {
        const io_column *column = &table->columns[i];
        field_of_column[i] = column->metadata_key ? NO_FIELD : (int)decoder->field_count++;
        if (!column->metadata_key && wanted[i] && !is_readable(column->type)) {
            error_set(err, SILT_UNSUPPORTED, table->at, "format \"csv\" cannot hold column \"%s\" of type %s",
                      column->name, type_name(arena, column->type));
            return silt_hint(err, "A field holds a scalar, or an ARRAY or ROW of scalars. Format \"json\" holds more.");
        }
    }
    if (decoder->field_count == 0)
        return silt_fail(err, SILT_BAD_DEFINITION, table->at, "table \"%s\" has no column to read from CSV",
                         table->name);
    decoder->field_of_column = field_of_column;
    decoder->min_field_count = decoder->field_count;
    return true;
}

static bool csv_new_decoder(const void *options, const io_table *table, const bool *wanted, silt_arena *arena,
                            const silt_decoder **out, silt_error *err) {
    const csv_config *config = options;
    if (config->decimal_separator && config->decimal_separator != '.' && config->decimal_separator != ',')
        return refuse_option(table, "decimal-separator", "must be '.' or ','", err);
    if (!config->array_element_delimiter[0])
        return refuse_option(table, "array-element-delimiter", "cannot be empty", err);

    csv_decoder *decoder = ARENA_NEW(arena, csv_decoder);
    *decoder = (csv_decoder){
        .base = {.charset = config->charset,
                 .read_head = csv_read_head,
                 .guess_start = csv_guess_start,
                 .whole_records = csv_whole_records,
                 .first_record = csv_first_record,
                 .open = csv_open},
        .table = table,
        .config = *config,
        .use_avx2 = cpu_has_avx2(),
        .allows_short_rows = !config->fail_on_missing_columns && find_property(table, "fail-on-missing-columns"),
    };
    TRY(make_dialect(config, table, &decoder->dialect, err));
    TRY(!config->date_format || compile_date_format(decoder, arena, err));
    TRY(lay_out_columns(decoder, wanted, arena, err));
    *out = &decoder->base;
    return true;
}

static bool new_encoder(const void *options, const io_table *table, silt_reporter *reporter, silt_arena *arena,
                        const silt_encoder **out, silt_error *err) {
    bool *wanted = memset(ARENA_ARRAY(arena, bool, table->column_count), true, (size_t)table->column_count);
    const silt_decoder *decoder = NULL;
    TRY(csv_new_decoder(options, table, wanted, arena, &decoder, err));
    return csv_new_encoder(csv_decoder_of(decoder), reporter, arena, out, err);
}

const silt_format csv_format = {
    .name = "csv",
    .summary = "Delimited text, with or without a header.",
    .options = csv_options,
    .config_size = sizeof(csv_config),
    .changes = CHANGES_INSERT,
    .new_decoder = csv_new_decoder,
    .new_encoder = new_encoder,
};
