#include "format/format.h"

#include "base/buffer.h"
#include "base/suggest.h"
#include "format/csv/csv.h"
#include "format/json/json.h"
#include "format/raw.h"

const silt_format *const silt_formats[] = {
    &csv_format, &json_format, &debezium_json_format, &canal_json_format, &maxwell_json_format, &raw_format, NULL};

bool format_find(const char *name, silt_span at, const silt_format **out, silt_error *err) {
    suggestion nearest = {.typed = name};
    SCOPED(buffer_free) silt_buffer names = {0};
    for (const silt_format *const *format = silt_formats; *format; format++) {
        if (strcmp((*format)->name, name) == 0) {
            *out = *format;
            return true;
        }
        suggest_offer(&nearest, (*format)->name);
        buffer_printf(&names, "%s%s", names.length ? ", " : "", (*format)->name);
    }
    error_set(err, SILT_UNDEFINED_OBJECT, at, "there is no format \"%.80s\"", name);
    error_set_hint(err, "The formats are %s.", buffer_string(&names));
    return suggest_hint(&nearest, err);
}

int format_find_metadata(const io_metadata *metadata, const char *key) {
    for (int i = 0; metadata && metadata[i].key; i++) {
        if (strcmp(metadata[i].key, key) == 0)
            return i;
    }
    return -1;
}

size_t format_after_first_line(const silt_decoder *decoder, const char *bytes, size_t length) {
    (void)decoder;
    const char *line_feed = memchr(bytes, '\n', length);
    return line_feed ? (size_t)(line_feed - bytes) + 1 : NO_OFFSET;
}

size_t format_first_record(const silt_decoder *decoder, const char *bytes, size_t length) {
    if (decoder->first_record)
        return decoder->first_record(decoder, &(format_input){bytes, length, length, .ends_input = true});
    size_t after = format_after_first_line(decoder, bytes, length);
    return MIN(after, length);
}

size_t format_whole_lines(const silt_decoder *decoder, const char *bytes, size_t length) {
    (void)decoder;
    const char *line_feed = memrchr(bytes, '\n', length);
    return line_feed ? (size_t)(line_feed - bytes) + 1 : 0;
}
