/* One value from its text, in any spelling that the options allow. */
#include "format/csv/decoder.h"

#include "base/utf8.h"
#include "column/packed.h"
#include "column/print.h"
#include "format/convert.h"

enum {
    MAX_RESPELT_BYTES = 128, /* Of a number or a time that is rewritten for parse_value. */
    MAX_ITEMS = 1 << 22,
};

static bool is_digit(char byte) {
    return byte >= '0' && byte <= '9';
}

static size_t count_digits(csv_text text, size_t start) {
    size_t end = start;
    while (end < text.length && is_digit(text.data[end]))
        end++;
    return end - start;
}

/* With the decimal separator known, the other mark can only group thousands. */
static parse_status parse_separated_number(const csv_decoder *decoder, const silt_type *type, csv_text text,
                                           silt_value *out) {
    char point = decoder->config.decimal_separator;
    char group_mark = point == ',' ? '.' : ',';
    char plain[MAX_RESPELT_BYTES];
    if (text.length > sizeof plain)
        return PARSE_MALFORMED;
    size_t at = text.data[0] == '-' || text.data[0] == '+';
    size_t leading = count_digits(text, at);
    bool may_group = leading >= 1 && leading <= 3 && text.data[at] != '0';
    at += leading;
    size_t length = at;
    memcpy(plain, text.data, length);
    for (; may_group && at < text.length && text.data[at] == group_mark && count_digits(text, at + 1) == 3; at += 4) {
        memcpy(plain + length, text.data + at + 1, 3);
        length += 3;
    }
    for (; at < text.length; at++) {
        if (text.data[at] == group_mark)
            return PARSE_MALFORMED;
        plain[length++] = (char)(text.data[at] == point ? '.' : text.data[at]);
    }
    return parse_value(type, plain, length, decoder->table->zone, out);
}

/* The date as the pattern has it, and then any time of day that parse_value takes. */
static parse_status parse_date_then_time(const csv_decoder *decoder, const silt_type *type, csv_text text,
                                         silt_value *out) {
    for (size_t end = text.length; end > 0 && text.length <= MAX_RESPELT_BYTES; end--) {
        if (end < text.length && text.data[end] != ' ' && text.data[end] != 'T')
            continue;
        parsed_time date;
        parse_status status = time_pattern_parse(decoder->date_format, text.data, end, &date);
        if (status == PARSE_MALFORMED)
            continue;
        if (status != PARSE_OK)
            return status;
        char plain[PRINT_MAX_SCALAR + MAX_RESPELT_BYTES];
        size_t length = (size_t)(print_date(plain, timestamp_days(date.local.us)) - plain);
        memcpy(plain + length, text.data + end, text.length - end);
        return parse_value(type, plain, length + text.length - end, decoder->table->zone, out);
    }
    return PARSE_MALFORMED;
}

static bool has_date(const silt_type *type) {
    return type->id == TYPE_DATE || type_is_timestamp(type);
}

static parse_status parse_scalar(const csv_decoder *decoder, const silt_type *type, csv_text text, silt_value *out) {
    const silt_zone *zone = decoder->table->zone;
    if (decoder->config.decimal_separator && type_is_numeric(type))
        return parse_separated_number(decoder, type, text, out);
    parse_status status = PARSE_MALFORMED;
    if (decoder->time_format && has_date(type))
        status = time_pattern_parse_value(decoder->time_format, type, text.data, text.length, zone, out);
    if (status == PARSE_MALFORMED && decoder->date_format && has_date(type))
        status = parse_date_then_time(decoder, type, text, out);
    return status == PARSE_MALFORMED ? parse_value(type, text.data, text.length, zone, out) : status;
}

static void suggest_option(const csv_config *config, const silt_type *type, csv_text text, parse_status status,
                           silt_error *err) {
    bool has_comma = memchr(text.data, ',', text.length);
    if (has_date(type) && config->date_format)
        error_set_hint(err, "The option 'csv.date-format' is '%s'.", config->date_format);
    else if (has_date(type) && status != PARSE_OUT_OF_RANGE && csv_has_digit(text))
        error_set_hint(err, "Say how dates are written with 'csv.date-format', such as 'dd/MM/yyyy' or 'MM/dd/yyyy'.");
    else if (type_is_numeric(type) && config->decimal_separator && (has_comma || memchr(text.data, '.', text.length)))
        error_set_hint(err, "The option 'csv.decimal-separator' is '%c'.", config->decimal_separator);
    else if (type_is_numeric(type) && has_comma)
        error_set_hint(err, "Set 'csv.decimal-separator' to ',' if the comma starts the fraction, or to '.' if it "
                            "groups thousands.");
    else if (type_is_numeric(type) && status == PARSE_MALFORMED && csv_has_digit(text))
        error_set_hint(err, "A number is written as in %s, with no unit or other mark.",
                       type_is_integer(type) ? "-1200" : "-1200.5");
    else if (status == PARSE_MALFORMED && !config->null_literal && !csv_has_digit(text))
        error_set_hint(err, "If it stands for a missing value, name it in 'csv.null-literal'.");
}

static bool refuse_scalar(const csv_decoder *decoder, const silt_type *type, csv_text text, parse_status status,
                          silt_arena *arena, silt_error *err) {
    const char *shown = csv_excerpt(text, arena);
    const char *name = type_name(arena, type);
    bool is_time = has_date(type) || type->id == TYPE_TIME;
    const char *sqlstate = is_time ? SILT_BAD_DATETIME : SILT_BAD_TEXT;
    if (status == PARSE_AMBIGUOUS)
        error_set(err, sqlstate, NO_SPAN, "\"%s\" is ambiguous as a %s", shown, is_time ? "date" : "number");
    else if (status == PARSE_OUT_OF_RANGE && !is_time)
        error_set(err, SILT_OUT_OF_RANGE, NO_SPAN, "\"%s\" is out of range for %s", shown, name);
    else
        error_set(err, sqlstate, NO_SPAN, "\"%s\" is not a valid %s", shown, name);
    suggest_option(&decoder->config, type, text, status, err);
    return false;
}

static bool refuse_length(const silt_type *type, csv_text text, silt_arena *arena, silt_error *err) {
    return silt_fail(err, SILT_TOO_LONG, NO_SPAN, "\"%s\" is too long for %s", csv_excerpt(text, arena),
                     type_name(arena, type));
}

bool csv_parse_string(const silt_type *type, csv_text text, silt_arena *arena, silt_value *out, silt_error *err) {
    if (!convert_is_utf8(text.data, text.length)) {
        error_set(err, SILT_BAD_ENCODING, NO_SPAN, "\"%s\" is not UTF-8", csv_excerpt(text, arena));
        return silt_hint(err, "Name the file's encoding in 'csv.charset', such as 'windows-1252' or 'GB18030'.");
    }
    size_t most = (size_t)type->precision;
    if (text.length > most && utf8_count_characters(text.data, text.length) > most)
        return refuse_length(type, text, arena, err);
    *out = (silt_value){.text = text_view(text.data, text.length)};
    return true;
}

static bool parse_bytes(const silt_type *type, csv_text text, silt_arena *arena, silt_value *out, silt_error *err) {
    *out = (silt_value){.i128 = 0};
    if (!convert_base64(text.data, text.length, arena, &out->text))
        return silt_fail(err, SILT_BAD_TEXT, NO_SPAN, "\"%s\" is not Base64", csv_excerpt(text, arena));
    return out->text.length <= (size_t)type->precision || refuse_length(type, text, arena, err);
}

/* Takes the first item off `rest`, whose `data` is NULL after the last. */
static csv_text next_item(csv_text *rest, csv_text delimiter) {
    csv_text item = *rest;
    const char *end = memmem(item.data, item.length, delimiter.data, delimiter.length);
    *rest = (csv_text){NULL, 0};
    if (end) {
        size_t length = (size_t)(end - item.data);
        *rest = (csv_text){end + delimiter.length, item.length - length - delimiter.length};
        item.length = length;
    }
    return item;
}

static bool parse_items(const csv_decoder *decoder, const silt_type *type, csv_text text, silt_arena *arena,
                        silt_value *out, silt_error *err) {
    csv_text delimiter = {decoder->config.array_element_delimiter, strlen(decoder->config.array_element_delimiter)};
    size_t count = 0;
    for (csv_text rest = text; rest.data && text.length > 0; count++)
        next_item(&rest, delimiter);
    if (count > MAX_ITEMS)
        return silt_fail(err, SILT_LIMIT, NO_SPAN, "\"%s\" has more than %d items", csv_excerpt(text, arena),
                         MAX_ITEMS);
    if (type->id == TYPE_ROW && count != (size_t)type->field_count) {
        error_set(err, SILT_BAD_TEXT, NO_SPAN, "\"%s\" has %zu item%s where %s has %d", csv_excerpt(text, arena), count,
                  count == 1 ? "" : "s", type_name(arena, type), type->field_count);
        return silt_hint(err, "The option 'csv.array-element-delimiter' is '%s'.", delimiter.data);
    }

    silt_value *items = ARENA_ARRAY(arena, silt_value, count);
    for (size_t i = 0; text.data && i < count; i++)
        TRY(csv_parse_value(decoder, packed_item_type(type, i), next_item(&text, delimiter), arena, &items[i], err));
    *out = (silt_value){.text = packed_make(arena, type, items, count)};
    return true;
}

bool csv_parse_value(const csv_decoder *decoder, const silt_type *type, csv_text text, silt_arena *arena,
                     silt_value *out, silt_error *err) {
    *out = NULL_VALUE;
    if (csv_is_null_text(&decoder->config, text) || (type->id == TYPE_ROW && text.length == 0))
        return true;
    if (type_is_string(type))
        return csv_parse_string(type, text, arena, out, err);
    if (type_is_nested(type))
        return parse_items(decoder, type, text, arena, out, err);
    text = csv_trim(text);
    if (type_is_binary(type))
        return parse_bytes(type, text, arena, out, err);
    if (text.length == 0 || csv_is_null_text(&decoder->config, text))
        return true;
    *out = (silt_value){.i128 = 0};
    parse_status status = parse_scalar(decoder, type, text, out);
    return status == PARSE_OK || refuse_scalar(decoder, type, text, status, arena, err);
}
