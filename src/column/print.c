#include "column/print.h"

#include "column/decimal.h"
#include "column/packed.h"
#include "column/shortest.h"

#include <math.h>
#include <utf8proc.h>

#define E8 UINT64_C(100000000)
#define ASCII_ZEROS UINT64_C(0x3030303030303030)

/* The eight digits of a number below 10^8, one in each byte, halving all groups at once. */
static inline uint64_t eight_digits(uint64_t number) {
    uint64_t fours = number / 10000 | number % 10000 << 32;
    uint64_t hundreds = fours * 10486 >> 20 & UINT64_C(0x7f0000007f);
    uint64_t twos = hundreds | (fours - hundreds * 100) << 16;
    uint64_t tens = twos * 103 >> 10 & UINT64_C(0x000f000f000f000f);
    return tens | (twos - tens * 10) << 8;
}

/* The last `count` of eight digits. Writes eight bytes. */
static inline char *put_last_digits(char *out, uint64_t digits, int count) {
    digits = (digits + ASCII_ZEROS) >> 8 * (8 - count);
    memcpy(out, &digits, sizeof digits);
    return out + count;
}

static inline char *put_short(char *out, uint64_t number) {
    uint64_t digits = eight_digits(number);
    return put_last_digits(out, digits, 8 - __builtin_ctzll(digits | UINT64_C(1) << 56) / 8);
}

static inline char *put_unsigned(char *out, uint64_t number) {
    if (number < E8)
        return put_short(out, number);
    if (number < E8 * E8) {
        out = put_short(out, number / E8);
    } else {
        out = put_short(out, number / (E8 * E8));
        out = put_last_digits(out, eight_digits(number / E8 % E8), 8);
    }
    return put_last_digits(out, eight_digits(number % E8), 8);
}

/* A number below 10^count, with leading zeros. `count` is at least 1. */
static char *put_padded(char *out, uint64_t number, int count) {
    if (count <= 8)
        return put_last_digits(out, eight_digits(number), count);
    return put_last_digits(put_padded(out, number / E8, count - 8), eight_digits(number % E8), 8);
}

static inline char *put_pair(char *out, unsigned number) {
    out[0] = (char)('0' + number / 10);
    out[1] = (char)('0' + number % 10);
    return out + 2;
}

static char *put_word(char *out, const char *word) {
    return mempcpy(out, word, strlen(word));
}

char *print_integer(char *out, int64_t value) {
    *out = '-';
    return put_unsigned(out + (value < 0), value < 0 ? -(uint64_t)value : (uint64_t)value);
}

/* With at least `count` digits. */
static char *put_wide(char *out, uint128 number, int count) {
    enum { GROUP = 19 };
    if (count > GROUP || number > UINT64_MAX) {
        uint128 high = number / (uint128)decimal_powers[GROUP];
        out = put_wide(out, high, MAX(count - GROUP, 1));
        return put_padded(out, (uint64_t)(number - high * (uint128)decimal_powers[GROUP]), GROUP);
    }
    if (number < (uint128)decimal_powers[count])
        return put_padded(out, (uint64_t)number, count);
    return put_unsigned(out, (uint64_t)number);
}

char *print_decimal(char *out, int128 unscaled, int scale) {
    *out = '-';
    out += unscaled < 0;
    uint128 magnitude = decimal_magnitude(unscaled);
    if (scale == 0)
        return put_wide(out, magnitude, 1);
    if (magnitude <= UINT64_MAX && scale <= DECIMAL_I64_PRECISION) {
        uint64_t unit = (uint64_t)decimal_powers[scale];
        out = put_unsigned(out, (uint64_t)magnitude / unit);
        *out++ = '.';
        return put_padded(out, (uint64_t)magnitude % unit, scale);
    }
    char *end = put_wide(out, magnitude, scale + 1);
    memmove(end - scale + 1, end - scale, (size_t)scale);
    end[-scale] = '.';
    return end + 1;
}

static char *put_shortest(char *out, shortest_decimal number) {
    int length = (64 - __builtin_clzll(number.digits)) * 1233 >> 12; /* 1233 / 2^12 is log10(2). */
    length += number.digits >= (uint64_t)decimal_powers[length];
    int magnitude = length - 1 + number.exponent;
    if (magnitude < -3 || magnitude >= 7) {
        out = length == 1 ? print_decimal(out, (int128)number.digits * 10, 1)
                          : print_decimal(out, number.digits, length - 1);
        *out++ = 'E';
        return print_integer(out, magnitude);
    }
    if (number.exponent >= 0)
        return put_word(put_short(out, number.digits * (uint64_t)decimal_powers[number.exponent]), ".0");
    return print_decimal(out, number.digits, -number.exponent);
}

static char *put_floating(char *out, double value, bool is_float) {
    if (isnan(value))
        return put_word(out, "NaN");
    *out = '-';
    out += signbit(value) != 0;
    if (isinf(value))
        return put_word(out, "Infinity");
    if (value == 0)
        return put_word(out, "0.0");
    return put_shortest(out, is_float ? shortest_of_float((float)value) : shortest_of_double(value));
}

char *print_double(char *out, double value) {
    return put_floating(out, value, false);
}

char *print_float(char *out, float value) {
    return put_floating(out, value, true);
}

char *print_date(char *out, int64_t days) {
    civil_date date = calendar_date(days);
    if (LIKELY(date.year >= 0 && date.year <= CALENDAR_MAX_YEAR))
        out = put_pair(put_pair(out, (unsigned)date.year / 100), (unsigned)date.year % 100);
    else
        out = print_integer(out, date.year); /* A zone can carry a valid instant over the edge. */
    *out = '-';
    out = put_pair(out + 1, (unsigned)date.month);
    *out = '-';
    return put_pair(out + 1, (unsigned)date.day);
}

char *print_time(char *out, int64_t nanos_of_day, int digits) {
    unsigned seconds = (unsigned)((uint64_t)nanos_of_day / NS_PER_SECOND);
    put_pair(out, seconds / 3600);
    out[2] = ':';
    put_pair(out + 3, seconds / 60 % 60);
    out[5] = ':';
    put_pair(out + 6, seconds % 60);
    if (digits == 0)
        return out + 8;
    uint64_t nanos = (uint64_t)nanos_of_day % NS_PER_SECOND;
    out[8] = '.';
    put_last_digits(out + 9, eight_digits(nanos / 10), 8);
    out[17] = (char)('0' + nanos % 10);
    return out + 9 + digits;
}

char *print_timestamp(char *out, timestamp_parts time, int digits) {
    out = print_date(out, timestamp_days(time.us));
    *out++ = ' ';
    return print_time(out, timestamp_us_of_day(time.us) * NS_PER_US + time.extra_ns, digits);
}

int print_fraction_digits(int64_t nanos) {
    uint64_t fraction = (uint64_t)nanos % NS_PER_SECOND;
    if (fraction == 0)
        return 0;
    return fraction % 10 ? 9 : 8 - __builtin_clzll(eight_digits(fraction / 10)) / 8;
}

static char *put_interval(char *out, const silt_type *type, int64_t interval) {
    *out++ = interval < 0 ? '-' : '+';
    uint64_t size = (uint64_t)decimal_magnitude(interval);
    if (type->id == TYPE_INTERVAL_MONTHS)
        return put_pair(put_word(put_unsigned(out, size / 12), "-"), (unsigned)(size % 12));
    out = put_word(put_unsigned(out, size / US_PER_DAY), " ");
    return print_time(out, (int64_t)(size % US_PER_DAY) * NS_PER_US, size % US_PER_MS ? 6 : 3);
}

char *print_scalar(char *out, const silt_type *type, const silt_value *value, const silt_zone *zone) {
    switch (type->id) {
    case TYPE_NULL:
        return put_word(out, "NULL");
    case TYPE_BOOLEAN:
        return put_word(out, value->boolean ? "TRUE" : "FALSE");
    case TYPE_DECIMAL:
        return print_decimal(out, value_wide(type, value), type->scale);
    case TYPE_FLOAT:
    case TYPE_DOUBLE:
        return put_floating(out, value->f64, type->id == TYPE_FLOAT);
    case TYPE_DATE:
        return print_date(out, value->i64);
    case TYPE_TIME:
        return print_time(out, timestamp_us_of_day(value->i64) * NS_PER_US, type->precision);
    case TYPE_TIMESTAMP:
    case TYPE_TIMESTAMP_LTZ: {
        timestamp_parts time = timestamp_split(type, value);
        if (type->id == TYPE_TIMESTAMP_LTZ)
            time.us = zone_to_local_us(zone, time.us);
        return print_timestamp(out, time, type->precision);
    }
    case TYPE_INTERVAL_MONTHS:
    case TYPE_INTERVAL_TIME:
        return put_interval(out, type, value->i64);
    default:
        return print_integer(out, value->i64);
    }
}

/* Text is always valid, so a byte that is not UTF-8 becomes U+FFFD. */
static void print_bytes(silt_buffer *out, const silt_text *bytes) {
    const utf8proc_uint8_t *next = (const utf8proc_uint8_t *)text_data(bytes);
    for (const utf8proc_uint8_t *end = next + bytes->length; next < end;) {
        utf8proc_int32_t character;
        utf8proc_ssize_t length = utf8proc_iterate(next, end - next, &character);
        if (length > 0)
            buffer_append(out, next, (size_t)length);
        else
            buffer_puts(out, "\uFFFD");
        next += MAX(length, 1);
    }
}

static void print_nested(silt_buffer *out, const silt_type *type, const silt_text *packed, const silt_zone *zone) {
    bool has_keys = type->id == TYPE_MAP || type->id == TYPE_MULTISET;
    const char *brackets = type->id == TYPE_ROW ? "()" : "[]";
    if (has_keys)
        brackets = "{}";
    buffer_put(out, brackets[0]);
    for (size_t i = 0, count = packed_count(packed); i < count; i++) {
        if (i)
            buffer_puts(out, has_keys && i % 2 ? "=" : ", ");
        const silt_type *item_type = packed_item_type(type, i);
        silt_value item = packed_get(packed, i, item_type);
        print_value(out, item_type, &item, zone);
    }
    buffer_put(out, brackets[1]);
}

void print_value(silt_buffer *out, const silt_type *type, const silt_value *value, const silt_zone *zone) {
    if (value->is_null) {
        buffer_puts(out, "NULL");
    } else if (type->storage != STORAGE_TEXT) {
        char *start = buffer_reserve(out, PRINT_MAX_SCALAR);
        out->length += (size_t)(print_scalar(start, type, value, zone) - start);
    } else if (type_is_nested(type)) {
        print_nested(out, type, &value->text, zone);
    } else if (type_is_binary(type)) {
        print_bytes(out, &value->text);
    } else {
        buffer_append(out, text_data(&value->text), value->text.length);
    }
}
