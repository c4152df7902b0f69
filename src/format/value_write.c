#include "format/value_write.h"

#include "base/base64.h"

#include "column/decimal.h"

static char *put_part(char *out, int64_t count, char unit) {
    if (count == 0)
        return out;
    out = print_integer(out, count);
    *out = unit;
    return out + 1;
}

/* ISO 8601, as java.time.Duration writes it: each part carries the sign. */
static char *put_duration(char *out, int64_t us) {
    out = mempcpy(out, "PT", 2);
    out = put_part(out, us / US_PER_HOUR, 'H');
    out = put_part(out, us % US_PER_HOUR / US_PER_MINUTE, 'M');
    int64_t rest = us % US_PER_MINUTE;
    if (rest == 0 && us != 0)
        return out;
    int scale = 6;
    for (; scale > 0 && rest % 10 == 0; scale--)
        rest /= 10;
    return mempcpy(print_decimal(out, rest, scale), "S", 1);
}

char *value_write_scalar(char *out, const silt_type *type, const silt_value *value) {
    switch (type->id) {
    case TYPE_TINYINT:
    case TYPE_SMALLINT:
    case TYPE_INT:
    case TYPE_BIGINT:
        return print_integer(out, value->i64);
    case TYPE_BOOLEAN:
        return value->boolean ? mempcpy(out, "true", 4) : mempcpy(out, "false", 5);
    case TYPE_TIME:
        return print_time(out, value->i64 * NS_PER_US, print_fraction_digits(value->i64 * NS_PER_US));
    case TYPE_TIMESTAMP:
    case TYPE_TIMESTAMP_LTZ: {
        timestamp_parts time = timestamp_split(type, value);
        int digits = print_fraction_digits(timestamp_us_of_day(time.us) * NS_PER_US + time.extra_ns);
        out = print_timestamp(out, time, digits);
        *out = 'Z';
        return out + (type->id == TYPE_TIMESTAMP_LTZ);
    }
    case TYPE_INTERVAL_MONTHS:
        return value->i64 ? put_part(mempcpy(out, "P", 1), value->i64, 'M') : mempcpy(out, "P0D", 3);
    case TYPE_INTERVAL_TIME:
        return put_duration(out, value->i64);
    default:
        return print_scalar(out, type, value, zone_utc());
    }
}

static inline bool ends_in_zero(int128 number) {
    return number == (int64_t)number ? (int64_t)number % 10 == 0 : number % 10 == 0;
}

char *value_write_short_decimal(char *out, int128 unscaled, int scale) {
    if (unscaled == 0)
        return mempcpy(out, "0", 1);
    for (; ends_in_zero(unscaled); scale--)
        unscaled = unscaled == (int64_t)unscaled ? (int64_t)unscaled / 10 : unscaled / 10;
    if (scale >= 0 && (scale <= 6 || !decimal_fits(unscaled, scale - 6)))
        return print_decimal(out, unscaled, scale);
    int digits = 1;
    while (!decimal_fits(unscaled, digits))
        digits++;
    out = mempcpy(print_decimal(out, unscaled, digits - 1), "E+", scale < 0 ? 2 : 1);
    return print_integer(out, digits - 1 - scale);
}

void value_write_base64(silt_buffer *out, const silt_text *bytes) {
    base64_write(out, text_data(bytes), bytes->length);
}
