#include "column/parse.h"

#include "column/decimal.h"
#include "column/spelling.h"

#include <locale.h>
#include <math.h>

static bool is_word(spelling in, const char *word) {
    return take_word(&in, word) && at_end(&in);
}

static parse_status parse_boolean(spelling in, silt_value *out) {
    static const char *const words[] = {"false", "true", "0", "1", "f", "t", "no", "yes", "n", "y"};
    for (size_t i = 0; i < COUNT_OF(words); i++) {
        if (is_word(in, words[i])) {
            out->boolean = i % 2;
            return PARSE_OK;
        }
    }
    return PARSE_MALFORMED;
}

/* digits * 10^exponent. Only the first 38 significant digits are kept, and the one after them. */
typedef struct {
    uint128 digits;
    int64_t exponent;
    int first_cut; /* -1 if none was cut. */
    bool is_negative, has_exponent, has_fraction;
} numeral;

static void take_digits(spelling *in, bool is_fraction, numeral *number) {
    for (; at_digit(in); in->next++) {
        int digit = *in->next - '0';
        number->has_fraction |= is_fraction && digit;
        if (number->digits < (uint128)decimal_powers[DECIMAL_MAX_PRECISION - 1]) {
            number->digits = number->digits * 10 + (unsigned)digit;
            number->exponent -= is_fraction;
        } else {
            number->first_cut = number->first_cut < 0 ? digit : number->first_cut;
            number->exponent += !is_fraction;
        }
    }
}

static bool take_sign(spelling *in) {
    return !take(in, '+') && take(in, '-');
}

static bool read_numeral(spelling in, numeral *number) {
    enum { HUGE_EXPONENT = 1000000000 }; /* Beyond what any run of digits can make up for. */
    *number = (numeral){.first_cut = -1, .is_negative = take_sign(&in)};
    bool has_digits = at_digit(&in);
    take_digits(&in, false, number);
    if (take(&in, '.')) {
        has_digits |= at_digit(&in);
        take_digits(&in, true, number);
    }
    number->has_exponent = take(&in, 'e') || take(&in, 'E');
    if (number->has_exponent) {
        bool is_negative = take_sign(&in);
        TRY(at_digit(&in));
        int64_t exponent = 0;
        for (; at_digit(&in); in.next++)
            exponent = MIN(exponent * 10 + (*in.next - '0'), HUGE_EXPONENT);
        number->exponent += is_negative ? -exponent : exponent;
    }
    return has_digits && at_end(&in);
}

static int128 numeral_signed(const numeral *number) {
    return number->is_negative ? -(int128)number->digits : (int128)number->digits;
}

/* A comma among digits may mark decimals or thousands. */
static parse_status why_not_a_number(spelling in) {
    take_sign(&in);
    bool has_comma = false;
    while (at_digit(&in)) {
        while (at_digit(&in))
            in.next++;
        if (at_end(&in))
            return has_comma ? PARSE_AMBIGUOUS : PARSE_MALFORMED;
        if (!take(&in, '.'))
            has_comma |= take(&in, ',');
    }
    return PARSE_MALFORMED;
}

static parse_status parse_exact(const silt_type *type, spelling in, silt_value *out) {
    numeral number;
    if (!read_numeral(in, &number))
        return why_not_a_number(in);
    /* 7.0 is an integer, but 1.2E+11 is what a spreadsheet makes of one whose digits it has lost. */
    if (type_is_integer(type) && (number.has_fraction || number.has_exponent))
        return PARSE_MALFORMED;
    int scale = (int)-number.exponent;
    if (scale == type->scale && number.first_cut >= 5)
        number.digits++;
    int128 unscaled;
    if (!decimal_rescale(numeral_signed(&number), scale, type->scale, &unscaled))
        return PARSE_OUT_OF_RANGE;
    bool fits = type_is_integer(type) ? unscaled <= type_integer_max(type) && unscaled >= -type_integer_max(type) - 1
                                      : decimal_fits(unscaled, type->precision);
    if (!fits)
        return PARSE_OUT_OF_RANGE;
    *out = value_from_wide(type, unscaled);
    return PARSE_OK;
}

/* Any digit, however late, can decide the rounding. */
static double read_long_floating(spelling in, bool is_float) {
    size_t length = (size_t)(in.end - in.next);
    char *text = memcpy(memory_new(length + 1), in.next, length);
    locale_t plain = newlocale(LC_ALL_MASK, "C", NULL);
    double value = is_float ? strtof_l(text, NULL, plain) : strtod_l(text, NULL, plain);
    freelocale(plain);
    free(text);
    return value;
}

static parse_status parse_floating(bool is_float, spelling in, silt_value *out) {
    numeral number;
    if (!read_numeral(in, &number)) {
        spelling word = in;
        bool is_negative = take_sign(&word);
        if (is_word(word, "NaN"))
            out->f64 = NAN;
        else if (is_word(word, "Infinity") || is_word(word, "Inf"))
            out->f64 = is_negative ? -INFINITY : INFINITY;
        else
            return why_not_a_number(in);
        return PARSE_OK;
    }
    int scale = (int)-number.exponent;
    if (number.first_cut >= 0)
        out->f64 = read_long_floating(in, is_float);
    else if (is_float)
        out->f64 = decimal_to_float((int128)number.digits, scale);
    else
        out->f64 = decimal_to_double((int128)number.digits, scale);
    out->f64 = copysign(out->f64, number.is_negative ? -1 : 1);
    return isinf(out->f64) ? PARSE_OUT_OF_RANGE : PARSE_OK;
}

static bool take_date_separator(spelling *in, char *separator) {
    TRY(take(in, '-') || take(in, '/') || take(in, '.'));
    *separator = in->next[-1];
    return true;
}

/* Only a date that starts with a whole year says which number is which. */
static parse_status take_date(spelling *in, int64_t *days) {
    const char *start = in->next;
    int year;
    int month;
    int day;
    char separator;
    if (!take_number(in, 1, 4, &year) || !take_date_separator(in, &separator))
        return PARSE_MALFORMED;
    bool has_whole_year = in->next - start == 5;
    if (!take_number(in, 1, 2, &month) || !take(in, separator) || !take_number(in, 1, has_whole_year ? 2 : 4, &day) ||
        at_digit(in))
        return PARSE_MALFORMED;
    if (!has_whole_year)
        return PARSE_AMBIGUOUS;
    *days = calendar_days(year, month, day);
    return calendar_is_date(year, month, day) ? PARSE_OK : PARSE_OUT_OF_RANGE;
}

static void skip_spaces(spelling *in) {
    while (in->next < in->end && *in->next == ' ')
        in->next++;
}

static parse_status take_time(spelling *in, timestamp_parts *time) {
    int hour;
    int minute;
    int second = 0;
    int nanos = 0;
    if (!take_number(in, 1, 2, &hour) || !take(in, ':') || !take_number(in, 1, 2, &minute))
        return PARSE_MALFORMED;
    if (take(in, ':')) {
        if (!take_number(in, 1, 2, &second))
            return PARSE_MALFORMED;
        if ((take(in, '.') || take(in, ',')) && !take_fraction(in, SIZE_MAX, &nanos))
            return PARSE_MALFORMED;
    }
    skip_spaces(in);
    bool is_afternoon = take_word(in, "PM");
    if (is_afternoon || take_word(in, "AM")) {
        if (hour < 1 || hour > 12)
            return PARSE_OUT_OF_RANGE;
        hour = hour % 12 + (is_afternoon ? 12 : 0);
        skip_spaces(in);
    }
    time->us += hour * US_PER_HOUR + minute * US_PER_MINUTE + second * US_PER_SECOND + nanos / NS_PER_US;
    time->extra_ns = (int)(nanos % NS_PER_US);
    return hour < 24 && minute < 60 && second < 60 ? PARSE_OK : PARSE_OUT_OF_RANGE;
}

static parse_status parse_moment(const silt_type *type, spelling in, const silt_zone *zone, silt_value *out) {
    parsed_time time = {0};
    parse_status status = PARSE_OK;
    if (type->id == TYPE_TIME) {
        status = take_time(&in, &time.local);
    } else {
        int64_t days = 0;
        status = take_date(&in, &days);
        time.local.us = days * US_PER_DAY;
        if (status == PARSE_OK && (take(&in, ' ') || take(&in, 'T') || take(&in, 't'))) {
            skip_spaces(&in);
            status = take_time(&in, &time.local);
            time.has_offset = !at_end(&in) && take_offset(&in, &time.offset_us);
        }
    }
    if (status != PARSE_OK)
        return status;
    /* Spreadsheets write midnight after a date. Any other time would be lost. */
    bool loses_time = type->id == TYPE_DATE && (timestamp_us_of_day(time.local.us) || time.local.extra_ns);
    return at_end(&in) && !loses_time ? parsed_time_value(&time, type, zone, out) : PARSE_MALFORMED;
}

parse_status parse_value(const silt_type *type, const char *text, size_t length, const silt_zone *zone,
                         silt_value *out) {
    spelling in = spelling_trimmed(text, length);
    *out = (silt_value){.i128 = 0};
    if (type->id == TYPE_BOOLEAN)
        return parse_boolean(in, out);
    if (type_is_floating(type))
        return parse_floating(type->id == TYPE_FLOAT, in, out);
    if (type_is_numeric(type))
        return parse_exact(type, in, out);
    if (type->id == TYPE_DATE || type->id == TYPE_TIME || type_is_timestamp(type))
        return parse_moment(type, in, zone, out);
    return PARSE_MALFORMED;
}
