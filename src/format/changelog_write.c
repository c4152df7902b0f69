#include "format/changelog_write.h"

#include "column/decimal.h"
#include "column/packed.h"
#include "format/value_write.h"

/* The fraction comes in groups of three digits, and only an instant shows seconds that are zero. */
static char *put_time(char *out, int64_t nanos_of_day, bool is_instant) {
    char *end = print_time(out, nanos_of_day, (print_fraction_digits(nanos_of_day) + 2) / 3 * 3);
    if (is_instant)
        return mempcpy(end, "Z", 1);
    return nanos_of_day % (60 * NS_PER_SECOND) ? end : end - strlen(":00");
}

/* BigDecimal turns to an exponent below 0.000001. */
static char *put_decimal(char *out, int128 unscaled, int scale) {
    if (scale <= 6 || !decimal_fits(unscaled, scale - 6))
        return print_decimal(out, unscaled, scale);
    int digits = 1;
    while (!decimal_fits(unscaled, digits))
        digits++;
    return print_integer(mempcpy(print_decimal(out, unscaled, digits - 1), "E", 1), digits - 1 - scale);
}

char *changelog_write_scalar(char *out, const silt_type *type, const silt_value *value) {
    if (type->id == TYPE_DECIMAL)
        return put_decimal(out, value_wide(type, value), type->scale);
    if (type->id == TYPE_TIME)
        return put_time(out, value->i64 * NS_PER_US, false);
    if (!type_is_timestamp(type))
        return value_write_scalar(out, type, value);
    timestamp_parts time = timestamp_split(type, value);
    out = mempcpy(print_date(out, timestamp_days(time.us)), "T", 1);
    return put_time(out, timestamp_us_of_day(time.us) * NS_PER_US + time.extra_ns, type->id == TYPE_TIMESTAMP_LTZ);
}

static void write_bytes(silt_buffer *out, const silt_text *bytes) {
    buffer_put(out, '[');
    for (size_t i = 0; i < bytes->length; i++) {
        if (i)
            buffer_puts(out, ", ");
        buffer_end_at(out, print_integer(buffer_reserve(out, PRINT_MAX_SCALAR), (int8_t)text_data(bytes)[i]));
    }
    buffer_put(out, ']');
}

static void write_nested(silt_buffer *out, const silt_type *type, const silt_text *packed) {
    bool has_keys = type->id == TYPE_MAP || type->id == TYPE_MULTISET;
    if (type->id == TYPE_ROW)
        buffer_puts(out, "+I");
    buffer_put(out, has_keys ? '{' : '[');
    for (size_t i = 0, count = packed_count(packed); i < count; i++) {
        if (i)
            buffer_puts(out, has_keys && i % 2 ? "=" : ", ");
        const silt_type *item_type = packed_item_type(type, i);
        silt_value item = packed_get(packed, i, item_type);
        changelog_write_value(out, item_type, &item);
    }
    buffer_put(out, has_keys ? '}' : ']');
}

void changelog_write_value(silt_buffer *out, const silt_type *type, const silt_value *value) {
    if (value->is_null || type->id == TYPE_NULL)
        buffer_puts(out, "null");
    else if (type->storage != STORAGE_TEXT)
        buffer_end_at(out, changelog_write_scalar(buffer_reserve(out, PRINT_MAX_SCALAR), type, value));
    else if (type_is_nested(type))
        write_nested(out, type, &value->text);
    else if (type_is_binary(type))
        write_bytes(out, &value->text);
    else
        buffer_append(out, text_data(&value->text), value->text.length);
}
