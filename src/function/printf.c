/* PRINTF, with the conversions of java.util.Formatter. A format that does not fit its arguments gives NULL. */
#include "column/print.h"
#include "column/shortest.h"
#include "column/spelling.h"
#include "function/by_row.h"

#include <ctype.h>
#include <math.h>
#include <utf8proc.h>

enum { MAX_NUMBER_DIGITS = 9, MAX_PRECISION = 1000, DEFAULT_PRECISION = 6, NONE = -1 };

/* %[index$][flags][width][.precision]conversion */
typedef struct {
    text_span flags;
    int index, width, precision;
    char conversion; /* In lower case. */
    bool is_upper;
} specifier;

/* Zeros that pad go between the two. */
typedef struct {
    silt_buffer prefix, body;
} field;

static void field_free(field *f) {
    buffer_free(&f->prefix);
    buffer_free(&f->body);
}

static bool has_flag(const specifier *spec, char flag) {
    return memchr(spec->flags.bytes, flag, spec->flags.length) != NULL;
}

static bool take_specifier(spelling *in, specifier *spec) {
    *spec = (specifier){.width = NONE, .precision = NONE};
    spelling start = *in;
    if (!take_number(in, 1, MAX_NUMBER_DIGITS, &spec->index) || !take(in, '$')) {
        *in = start;
        spec->index = NONE;
    }
    spec->flags.bytes = in->next;
    for (; !at_end(in) && *in->next && strchr("-#+ 0,(<", *in->next); in->next++)
        spec->flags.length++;
    take_number(in, 1, MAX_NUMBER_DIGITS, &spec->width);
    if ((take(in, '.') && !take_number(in, 1, MAX_NUMBER_DIGITS, &spec->precision)) || at_end(in))
        return false;
    char letter = *in->next++;
    spec->is_upper = letter && strchr("BCEGSX", letter);
    spec->conversion = (char)(spec->is_upper ? tolower((unsigned char)letter) : letter);
    return spec->width != NONE ? !(has_flag(spec, '-') && has_flag(spec, '0'))
                               : !has_flag(spec, '-') && !has_flag(spec, '0');
}

static void put_sign(const specifier *spec, bool is_negative, field *out) {
    if (is_negative)
        buffer_put(&out->prefix, has_flag(spec, '(') ? '(' : '-');
    else if (has_flag(spec, '+') || has_flag(spec, ' '))
        buffer_put(&out->prefix, has_flag(spec, '+') ? '+' : ' ');
}

/* The digits of 0.d1d2... * 10^point, which are zeros outside those held. */
typedef struct {
    char digits[PRINT_MAX_SCALAR];
    int count, point;
} decimal_digits;

static decimal_digits digits_of(const silt_type *type, const silt_value *value, bool *is_negative) {
    decimal_digits number = {.point = 1};
    int128 unscaled = 0;
    int scale = type->scale;
    if (!type_is_floating(type)) {
        unscaled = value_wide(type, value);
    } else if (value->f64 != 0) {
        shortest_decimal shortest = shortest_of_double(value->f64);
        unscaled = shortest.digits;
        scale = -shortest.exponent;
    }
    *is_negative = type_is_floating(type) ? signbit(value->f64) != 0 : unscaled < 0;
    if (unscaled != 0) {
        number.count = (int)(print_decimal(number.digits, unscaled < 0 ? -unscaled : unscaled, 0) - number.digits);
        number.point = number.count - scale;
    }
    return number;
}

/* Halves go up. */
static void keep_digits(decimal_digits *number, int count) {
    if (count >= number->count)
        return;
    bool carries = count >= 0 && number->digits[count] >= '5';
    number->count = MAX(count, 0);
    while (carries && number->count > 0 && number->digits[number->count - 1] == '9')
        number->count--;
    if (carries && number->count > 0)
        number->digits[number->count - 1]++;
    else if (carries)
        *number = (decimal_digits){"1", 1, number->point + 1};
}

static void put_fixed(const specifier *spec, const decimal_digits *number, int precision, silt_buffer *out) {
    for (int i = MIN(number->point - 1, 0); i < number->point + precision; i++) {
        if (i == number->point)
            buffer_put(out, '.');
        else if (i > 0 && i < number->point && (number->point - i) % 3 == 0 && has_flag(spec, ','))
            buffer_put(out, ',');
        buffer_put(out, (char)(i >= 0 && i < number->count ? number->digits[i] : '0'));
    }
    if (precision == 0 && has_flag(spec, '#'))
        buffer_put(out, '.');
}

static void put_digits(const specifier *spec, decimal_digits number, silt_buffer *out) {
    int precision = spec->precision == NONE ? DEFAULT_PRECISION : spec->precision;
    if (spec->conversion == 'd' || spec->conversion == 'f') {
        precision = spec->conversion == 'd' ? 0 : precision;
        keep_digits(&number, number.point + precision);
        put_fixed(spec, &number, precision, out);
        return;
    }
    int significant = spec->conversion == 'e' ? precision + 1 : MAX(precision, 1);
    keep_digits(&number, significant);
    int exponent = number.point - 1;
    if (spec->conversion == 'g' && exponent >= -4 && exponent < significant) {
        put_fixed(spec, &number, significant - number.point, out);
        return;
    }
    number.point = 1;
    put_fixed(spec, &number, significant - 1, out);
    buffer_printf(out, "e%+03d", exponent);
}

static void format_number(specifier *spec, const silt_type *type, const silt_value *value, field *out) {
    bool is_negative = value->f64 < 0;
    if (type_is_floating(type) && !isfinite(value->f64))
        buffer_puts(&out->body, isnan(value->f64) ? "NaN" : "Infinity");
    else
        put_digits(spec, digits_of(type, value, &is_negative), &out->body);
    put_sign(spec, is_negative, out);
    if (is_negative && has_flag(spec, '('))
        buffer_put(&out->body, ')');
    if (type_is_floating(type) && !isfinite(value->f64) && has_flag(spec, '0'))
        spec->flags.length = 0;
}

static void format_bits(const specifier *spec, const silt_type *type, int64_t number, field *out) {
    unsigned long long bits = (uint64_t)number & ((uint64_t)type_integer_max(type) * 2 + 1);
    if (has_flag(spec, '#'))
        buffer_puts(&out->prefix, spec->conversion == 'x' ? "0x" : "0");
    buffer_printf(&out->body, spec->conversion == 'x' ? "%llx" : "%llo", bits);
}

static void format_text(const silt_call *call, const specifier *spec, const silt_type *type, const silt_value *value,
                        silt_buffer *out) {
    if (spec->conversion == 'b' || (type->id == TYPE_BOOLEAN && !value->is_null))
        buffer_puts(out, value->is_null || (type->id == TYPE_BOOLEAN && !value->boolean) ? "false" : "true");
    else if (value->is_null)
        buffer_puts(out, "null");
    else
        print_value(out, type, value, call->zone);
    if (spec->precision != NONE)
        out->length = span_skip_characters((text_span){out->data, out->length}, (size_t)spec->precision);
}

/* False if the value does not suit the conversion. */
static bool format_value(const silt_call *call, specifier *spec, const silt_type *type, const silt_value *value,
                         field *out) {
    char conversion = spec->conversion;
    TRY(conversion && strchr("bscdoxefg", conversion));
    if (value->is_null || conversion == 's' || conversion == 'b') {
        format_text(call, spec, type, value, &out->body);
        if (has_flag(spec, '0'))
            spec->flags.length = 0;
    } else if (strchr("efg", conversion)) {
        TRY(type_is_numeric(type) && !type_is_integer(type) && spec->precision <= MAX_PRECISION);
        format_number(spec, type, value, out);
    } else if (!type_is_integer(type) || spec->precision != NONE) {
        return false;
    } else if (conversion == 'd') {
        format_number(spec, type, value, out);
    } else if (conversion == 'c') {
        TRY(value->i64 == (int32_t)value->i64 && utf8proc_codepoint_valid((int32_t)value->i64));
        out->body.length = (size_t)utf8proc_encode_char((int32_t)value->i64, (uint8_t *)buffer_reserve(&out->body, 4));
    } else {
        format_bits(spec, type, value->i64, out);
    }
    return true;
}

static bool append_in_case(call_row *row, const silt_buffer *part, bool is_upper) {
    text_span text = {part->data, part->length};
    if (!is_upper)
        return row_append(row, text);
    while (text.length > 0) {
        uint8_t bytes[4];
        size_t width = (size_t)utf8proc_encode_char(utf8proc_toupper(span_take_character(&text)), bytes);
        TRY(row_append(row, (text_span){(const char *)bytes, width}));
    }
    return true;
}

static void append_filler(call_row *row, char filler, size_t count) {
    memset(buffer_reserve(&row->text, count), filler, count);
    row->text.length += count;
}

static bool append_field(call_row *row, const specifier *spec, const field *f) {
    size_t count = f->prefix.length + utf8_count_characters(f->body.data, f->body.length);
    size_t missing = (size_t)MAX(spec->width - (int64_t)count, 0);
    TRY(call_check_length(row->call, row->text.length + missing));
    bool is_left = has_flag(spec, '-');
    bool has_zeros = has_flag(spec, '0');
    append_filler(row, ' ', is_left || has_zeros ? 0 : missing);
    TRY(append_in_case(row, &f->prefix, spec->is_upper));
    append_filler(row, '0', has_zeros ? missing : 0);
    TRY(append_in_case(row, &f->body, spec->is_upper));
    append_filler(row, ' ', is_left ? missing : 0);
    return true;
}

ROW_KERNEL(format) {
    if (row_is_null(row, 0))
        return true;
    text_span text = row_text(row, 0);
    spelling in = {text.bytes, text.bytes + text.length};
    SCOPED(field_free) field f = {0};
    for (int in_turn = 0, arg = 0;; f.prefix.length = f.body.length = 0) {
        const char *percent = memchr(in.next, '%', (size_t)(in.end - in.next));
        TRY(row_append(row, (text_span){in.next, (size_t)((percent ? percent : in.end) - in.next)}));
        if (!percent)
            return row_give_text(row, out);
        in.next = percent + 1;
        specifier spec;
        if (!take_specifier(&in, &spec))
            return true;
        if (spec.conversion == '%' || spec.conversion == 'n') {
            buffer_put(&f.body, spec.conversion == '%' ? '%' : '\n');
        } else {
            if (!has_flag(&spec, '<'))
                arg = spec.index == NONE ? ++in_turn : spec.index;
            if (arg < 1 || arg >= row->call->arg_count)
                return true;
            silt_value value = row_value(row, arg);
            if (!format_value(row->call, &spec, row->call->args[arg].type, &value, &f))
                return true;
        }
        TRY(append_field(row, &spec, &f));
    }
}

const silt_function printf_functions[] = {
    {.name = "PRINTF",
     .signature = "(format STRING [, value ANY...]) -> STRING",
     .flags = FUNCTION_COSTLY | FUNCTION_TAKES_NULL,
     .kernel = format,
     .summary =
         "The values in a Java format with %s, %d, %f, %e, %g, %x, %o, %c, %b, %n and %%. NULL if they do not fit it.",
     .example = "PRINTF('%s: %,.2f', 'total', 1234.5e0)",
     .example_result = "total: 1,234.50"},
    {0},
};
