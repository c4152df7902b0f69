#include "connector/records/record_format.h"

#include "connector/common_options.h"
#include "connector/records/byte_stream.h"
#include "connector/records/lines.h"

#include <strings.h>

enum { LONGEST_HEAD_BYTES = 4 << 20 };

#define UTF8_MARK "\xEF\xBB\xBF"

/* Starts of files that are not UTF-8 text. A mark comes before those that are prefixes of it. */
static const struct {
    const char *bytes;
    size_t length;
    const char *encoding;      /* Of text, or else */
    const char *kind, *advice; /* what the file is and what to do with it. */
} signatures[] = {
    {"\xFF\xFE\0\0", 4, "UTF-32"},
    {"\0\0\xFE\xFF", 4, "UTF-32"},
    {"\xFF\xFE", 2, "UTF-16"},
    {"\xFE\xFF", 2, "UTF-16"},
    {"\x1F\x8B\x08", 3, NULL, "gzip data", "Give the file a name that ends in .gz, or pipe it through zcat."},
    {"\x28\xB5\x2F\xFD", 4, NULL, "zstd data", "Give the file a name that ends in .zst, or pipe it through zstdcat."},
    {"PK\x03\x04", 4, NULL, "a zip archive or a workbook", "Unpack the archive, or save the sheet as CSV."},
};

bool record_format_configure(const silt_connector *connector, const io_table *table, void *config, silt_arena *arena,
                             const silt_format **format, const void **format_config, silt_error *err) {
    const char *owner = arena_printf(arena, "connector \"%s\"", connector->name);
    const silt_property *name = properties_find(table->properties, "format");
    if (!name) {
        error_set(err, SILT_BAD_PARAMETER, table->at, "%s needs the option \"format\"", owner);
        return silt_hint(err, "Add one, such as 'format' = 'csv' or 'format' = 'json'.");
    }
    TRY(format_find(name->value, name->value_at, format, err));
    void *filled = arena_zeroed(arena, (*format)->config_size);
    *format_config = filled;
    const silt_option_group groups[] = {
        {"", connector->options, config},
        common_options,
        {arena_printf(arena, "%s.", (*format)->name), (*format)->options, filled},
    };
    return options_fill(table->properties, groups, COUNT_OF(groups), owner, table->at, err);
}

static const io_metadata *join_metadata(const io_metadata *first, const io_metadata *second, silt_arena *arena) {
    VECTOR(io_metadata) all = {0};
    for (; first && first->key; first++)
        ARENA_PUSH(arena, &all, *first);
    for (; second && second->key; second++)
        ARENA_PUSH(arena, &all, *second);
    ARENA_PUSH(arena, &all, (io_metadata){0});
    return all.items;
}

bool record_format_describe(const silt_connector *connector, const io_table *table, void *config, silt_arena *arena,
                            io_traits *traits, silt_error *err) {
    const silt_format *format = NULL;
    const void *format_config = NULL;
    TRY(record_format_configure(connector, table, config, arena, &format, &format_config, err));
    bool *wanted = ARENA_ARRAY(arena, bool, table->column_count);
    memset(wanted, true, (size_t)table->column_count);
    const silt_decoder *decoder = NULL;
    TRY(format->new_decoder(format_config, table, wanted, arena, &decoder, err));
    traits->source_changes = traits->sink_changes = format->changes;
    traits->metadata = join_metadata(traits->metadata, format->metadata, arena);
    return !decoder->charset || byte_stream_check_charset(decoder->charset, table->at, err);
}

bool record_format_open(const silt_connector *connector, const io_table *table, void *config,
                        const io_metadata *metadata, const source_request *request, silt_arena *arena,
                        record_format *out, silt_error *err) {
    *out = (record_format){.metadata = metadata, .reporter = request->reporter, .head_lock = PTHREAD_MUTEX_INITIALIZER};
    const void *format_config = NULL;
    TRY(record_format_configure(connector, table, config, arena, &out->format, &format_config, err));
    TRY(out->format->new_decoder(format_config, table, request->wanted, arena, &out->decoder, err));
    const char *charset = out->decoder->charset;
    if (charset && strcasecmp(charset, "UTF-8") != 0 && strcasecmp(charset, "UTF8") != 0)
        out->charset = charset;

    int *slots = ARENA_ARRAY(arena, int, table->column_count);
    for (int i = 0; i < table->column_count; i++) {
        const char *key = table->columns[i].metadata_key;
        slots[i] = key ? format_find_metadata(metadata, key) : NOT_METADATA;
    }
    out->metadata_slots = slots;
    out->skipped = report_tally(
        request->reporter, arena_printf(arena, "bad rows and values of table \"%s\" skipped", table->name),
        arena_printf(arena, "Remove '%s.ignore-parse-errors' to stop at them instead.", out->format->name));
    return true;
}

void record_format_close(record_format *format) {
    arena_free(&format->head_arena);
}

bool record_head_is_whole(const record_origin *origin, const char *bytes, size_t length) {
    return length >= LONGEST_HEAD_BYTES ||
           lines_after((line_counter){0}, bytes, length).lines_passed >= origin->header_lines;
}

static bool starts_with(const format_input *input, const char *bytes, size_t length) {
    return input->length >= length && memcmp(input->bytes, bytes, length) == 0;
}

static bool has_charset_option(const silt_format *format) {
    for (const silt_option *option = format->options; option->name; option++) {
        if (strcmp(option->name, "charset") == 0)
            return true;
    }
    return false;
}

static bool check_is_text(const silt_format *format, const format_input *input, silt_error *err) {
    for (size_t i = 0; i < COUNT_OF(signatures); i++) {
        if (!starts_with(input, signatures[i].bytes, signatures[i].length))
            continue;
        const char *encoding = signatures[i].encoding;
        if (!encoding) {
            error_set(err, SILT_BAD_DATA, NO_SPAN, "this is %s, not %s text", signatures[i].kind, format->name);
            return silt_hint(err, "%s", signatures[i].advice);
        }
        error_set(err, SILT_BAD_ENCODING, NO_SPAN, "the text is %s, not UTF-8", encoding);
        if (has_charset_option(format))
            return silt_hint(err, "Set '%s.charset' = '%s'.", format->name, encoding);
        return silt_hint(err, "Save it as UTF-8.");
    }
    return true;
}

/* Looks without the lock, and keeps a decoder only for a header that is new, so that thousands of files cost little. */
static bool find_header(record_format *format, const format_input *input, size_t max_lines, format_head *out,
                        silt_error *err) {
    const silt_decoder *decoder = format->decoder;
    SCOPED(arena_free) silt_arena scratch = {0};
    TRY(decoder->read_head(decoder, input, max_lines, &scratch, out, err));
    if (out->decoder == decoder)
        return true;

    const silt_text header = text_view(input->bytes, out->data_offset);
    bool ok = true;
    pthread_mutex_lock(&format->head_lock);
    if (header.length && text_equal(&header, &format->last_header)) {
        out->decoder = format->last_decoder;
    } else if ((ok = decoder->read_head(decoder, input, max_lines, &format->head_arena, out, err))) {
        format->last_header = text_copy(&format->head_arena, input->bytes, header.length);
        format->last_decoder = out->decoder;
    }
    pthread_mutex_unlock(&format->head_lock);
    return ok;
}

bool record_format_read_head(record_format *format, const record_origin *origin, const format_input *input,
                             format_head *out, silt_error *err) {
    *out = (format_head){.decoder = format->decoder};
    if (format->decoder->is_binary)
        return true;
    if (!check_is_text(format->format, input, err))
        return silt_prefix(err, "%s: ", origin->name);
    size_t mark_length = starts_with(input, UTF8_MARK, strlen(UTF8_MARK)) ? strlen(UTF8_MARK) : 0;
    size_t length = input->length - mark_length;
    const format_input text = {input->bytes + mark_length, length, length, input->ends_input};

    bool may_have_header = format->decoder->read_head && length && origin->header_lines;
    if (may_have_header && !find_header(format, &text, origin->header_lines, out, err))
        return silt_prefix(err, "%s: ", origin->name);
    out->data_offset += mark_length;
    if (out->title_lines)
        report_notice(format->reporter, "%s: skipped %zu title %s above the header", origin->name, out->title_lines,
                      out->title_lines == 1 ? "line" : "lines");
    return true;
}
