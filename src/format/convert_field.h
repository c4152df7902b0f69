/* format/convert_field.h: the usual spelling of one field, on any processor. Private to convert*.c.
 * Each function is false for a field that it does not take, and may then leave anything in its result. */
#pragma once

#include "base/cpu.h"
#include "column/calendar.h"
#include "column/decimal.h"
#include "format/convert.h"

typedef struct {
    const char *text;
    uint32_t length;
} field_text;

ALWAYS_INLINE field_text field_at(const convert_input *input, size_t index) {
    const uint32_t *edge = input->edges + input->at[index];
    uint32_t start = edge[0] + input->gap;
    return (field_text){input->bytes + start, edge[1] - start};
}

ALWAYS_INLINE uint64_t load_word(const char *bytes) {
    uint64_t word;
    memcpy(&word, bytes, sizeof word);
    return word;
}

#define EACH_BYTE(byte) (UINT64_C(0x0101010101010101) * (byte))

/* Has a bit set if any byte is above 9. */
ALWAYS_INLINE uint64_t non_digits(uint64_t digits) {
    return (digits | (digits + EACH_BYTE(0x76))) & EACH_BYTE(0x80);
}

/* Byte i becomes the number that digits i and i + 1 spell. */
ALWAYS_INLINE uint64_t digit_pairs(uint64_t digits) {
    return digits * 10 + (digits >> 8);
}

ALWAYS_INLINE uint64_t eight_digits(uint64_t digits) {
    uint64_t pairs = digit_pairs(digits) & UINT64_C(0x00ff00ff00ff00ff);
    uint64_t fours = (pairs * 100 + (pairs >> 16)) & UINT64_C(0x0000ffff0000ffff);
    return (uint32_t)(fours * 10000 + (fours >> 32));
}

ALWAYS_INLINE uint64_t power_of_ten(unsigned exponent) {
    return (uint64_t)decimal_powers[exponent];
}

/* Appends the digits at `text`, at most `limit` of them, to *value. Returns how many there were. */
ALWAYS_INLINE unsigned read_digits(const char *text, unsigned limit, uint64_t *value) {
    unsigned count = 0;
    unsigned step;
    do {
        uint64_t digits = load_word(text + count) ^ EACH_BYTE('0');
        uint64_t stops = non_digits(digits);
        step = stops ? (unsigned)__builtin_ctzll(stops) / 8 : 8;
        step = MIN(step, limit - count);
        unsigned half_shift = 32 - 4 * step;
        *value = *value * power_of_ten(step) + eight_digits(digits << half_shift << half_shift);
        count += step;
    } while (step == 8 && count < limit);
    return count;
}

/* A minus sign, digits, and a point with digits on both sides. */
typedef struct {
    uint64_t digits;
    unsigned fraction_length;
    bool is_negative;
} plain_number;

enum { PLAIN_MAX_DIGITS = 19 };

typedef bool number_reader(field_text field, char point, plain_number *out);

static inline bool read_number(field_text field, char point, plain_number *out) {
    if (field.length == 0 || field.length > PLAIN_MAX_DIGITS + 2)
        return false;
    *out = (plain_number){.is_negative = field.text[0] == '-'};
    const char *text = field.text + out->is_negative;
    unsigned length = field.length - out->is_negative;
    unsigned whole = read_digits(text, length, &out->digits);
    if (whole == length)
        return whole > 0 && whole <= PLAIN_MAX_DIGITS;
    if (whole == 0 || text[whole] != point || length > PLAIN_MAX_DIGITS + 1)
        return false;
    out->fraction_length = read_digits(text + whole + 1, length - whole - 1, &out->digits);
    return out->fraction_length > 0 && whole + 1 + out->fraction_length == length;
}

/* What an integer or a decimal column holds. */
typedef struct {
    uint64_t max;
    unsigned scale;
} exact_range;

static inline exact_range exact_range_of(const silt_type *type) {
    if (type_is_integer(type))
        return (exact_range){(uint64_t)type_integer_max(type), 0};
    return (exact_range){power_of_ten((unsigned)type->precision) - 1, (unsigned)type->scale};
}

ALWAYS_INLINE bool number_to_exact(plain_number number, exact_range range, int64_t *out) {
    if (number.fraction_length > range.scale)
        return false;
    uint64_t magnitude;
    bool overflows =
        __builtin_mul_overflow(number.digits, power_of_ten(range.scale - number.fraction_length), &magnitude);
    uint64_t sign = -(uint64_t)number.is_negative;
    *out = (int64_t)((magnitude ^ sign) - sign);
    return !overflows && magnitude <= range.max;
}

ALWAYS_INLINE bool number_to_wide_decimal(plain_number number, const silt_type *type, int128 *out) {
    int shift = type->scale - (int)number.fraction_length;
    if (shift < 0 || number.digits >= decimal_powers[type->precision - shift])
        return false;
    int128 magnitude = number.digits * decimal_powers[shift];
    *out = number.is_negative ? -magnitude : magnitude;
    return true;
}

/* Correctly rounded. */
ALWAYS_INLINE double number_to_floating(plain_number number, bool is_float) {
    uint64_t divisor = power_of_ten(number.fraction_length);
    double magnitude;
    if (number.digits == 0) {
        magnitude = 0;
    } else if (is_float && (number.digits | divisor) >> 24 == 0) {
        magnitude = (float)(int32_t)number.digits / (float)(int32_t)divisor;
    } else if (!is_float && (number.digits | divisor) >> 53 == 0) {
        magnitude = (double)(int64_t)number.digits / (double)(int64_t)divisor;
    } else {
        /* A quotient of over 60 bits whose lowest says "inexact" rounds as the exact one does. */
        int digits_shift = __builtin_clzll(number.digits);
        int divisor_shift = __builtin_clzll(divisor);
        uint128 dividend = (uint128)(number.digits << digits_shift) << 62;
        divisor <<= divisor_shift;
        uint64_t quotient = (uint64_t)(dividend / divisor);
        int64_t bits = (int64_t)(quotient | ((uint64_t)dividend != quotient * divisor));
        uint64_t scale_bits = (uint64_t)(1023 - 62 - digits_shift + divisor_shift) << 52;
        double scale;
        memcpy(&scale, &scale_bits, sizeof scale);
        magnitude = (is_float ? (double)(float)bits : (double)bits) * scale;
    }
    return magnitude * (1 - 2 * number.is_negative);
}

/* Converts a column of numbers of any type. Inlined, so that `read` is too. */
ALWAYS_INLINE size_t convert_numbers(convert_input input, number_reader *read, silt_column *out, uint32_t *unusual) {
    const silt_type type = *out->type;
    const silt_column column = *out;
    exact_range range = type.storage == STORAGE_I64 ? exact_range_of(&type) : (exact_range){0, 0};
    size_t unusual_count = 0;
    for (size_t i = 0; i < input.count; i++) {
        plain_number number;
        bool is_usual = read(field_at(&input, i), input.point, &number);
        if (is_usual && type.storage == STORAGE_I64)
            is_usual = number_to_exact(number, range, &column.i64[i]);
        else if (is_usual && type.storage == STORAGE_F64)
            column.f64[i] = number_to_floating(number, type.id == TYPE_FLOAT);
        else if (is_usual)
            is_usual = number_to_wide_decimal(number, &type, &column.i128[i]);
        if (UNLIKELY(!is_usual))
            unusual[unusual_count++] = (uint32_t)i;
    }
    return unusual_count;
}

enum { DATE_LENGTH = 10, CLOCK_LENGTH = 8, CLOCK_START = DATE_LENGTH + 1 };

/* Reads the ten bytes of yyyy-MM-dd. */
ALWAYS_INLINE bool read_date(const char *text, int64_t *days) {
    uint64_t head = load_word(text) ^ load_word("0000-00-");
    uint64_t tail = load_word(text + 2) ^ load_word("00-00-00");
    if (non_digits(head) | non_digits(tail) | (head & load_word("\0\0\0\0\xff\0\0\xff")))
        return false;
    head = digit_pairs(head);
    tail = digit_pairs(tail);
    int year = (uint8_t)head * 100 + (uint8_t)tail;
    int month = (uint8_t)(tail >> 24);
    int day = (uint8_t)(tail >> 48);
    *days = calendar_days(year, month, day);
    return calendar_is_date(year, month, day);
}

/* HH:mm:ss and up to nine fraction digits, which are cut to `precision`. */
ALWAYS_INLINE bool read_clock(const char *text, uint32_t length, unsigned precision, timestamp_parts *out) {
    if (length < CLOCK_LENGTH || length > CLOCK_LENGTH + 10)
        return false;
    uint64_t digits = load_word(text) ^ load_word("00:00:00");
    uint64_t pairs = digit_pairs(digits);
    int hour = (uint8_t)pairs;
    int minute = (uint8_t)(pairs >> 24);
    int second = (uint8_t)(pairs >> 48);
    if (non_digits(digits) | (digits & load_word("\0\0\xff\0\0\xff\0\0")) || hour > 23 || minute > 59 || second > 59)
        return false;
    *out = (timestamp_parts){.us = (hour * 3600 + minute * 60 + second) * US_PER_SECOND};
    if (length == CLOCK_LENGTH)
        return true;

    const char *fraction = text + CLOCK_LENGTH + 1;
    unsigned fraction_length = length - CLOCK_LENGTH - 1;
    unsigned kept = MIN(fraction_length, precision);
    uint64_t value = 0;
    uint64_t cut = 0;
    if (fraction[-1] != '.' || fraction_length == 0 || read_digits(fraction, kept, &value) != kept ||
        (kept < fraction_length &&
         kept + read_digits(fraction + kept, fraction_length - kept, &cut) != fraction_length))
        return false;
    uint32_t ns = (uint32_t)(value * power_of_ten(9 - kept));
    out->us += ns / 1000;
    out->extra_ns = (int)(ns % 1000);
    return true;
}

/* The day of the last timestamp, which is nearly always that of the next. */
typedef struct {
    char text[16]; /* The date, and the space or T after it. */
    int64_t start_us;
} last_day;

#define FIRST_DAY ((last_day){"1970-01-01 ", 0})

ALWAYS_INLINE bool read_timestamp(field_text field, unsigned precision, last_day *day, timestamp_parts *out) {
    if (field.length < CLOCK_START + CLOCK_LENGTH)
        return false;
    if (memcmp(field.text, day->text, CLOCK_START) != 0) {
        int64_t days;
        if (!read_date(field.text, &days) || (field.text[DATE_LENGTH] != ' ' && field.text[DATE_LENGTH] != 'T'))
            return false;
        memcpy(day->text, field.text, sizeof day->text);
        day->start_us = days * US_PER_DAY;
    }
    if (!read_clock(field.text + CLOCK_START, field.length - CLOCK_START, precision, out))
        return false;
    out->us += day->start_us;
    return true;
}

#if HAVE_AVX2_PATH
size_t convert_integers_avx2(const convert_input *input, silt_column *out, uint32_t *unusual);
size_t convert_numbers_avx2(const convert_input *input, silt_column *out, uint32_t *unusual);
/* For timestamps that are held in 64 bits. */
size_t convert_timestamps_avx2(const convert_input *input, silt_column *out, uint32_t *unusual);
size_t convert_texts_avx2(const convert_input *input, silt_column *out, uint32_t *unusual);
#endif
