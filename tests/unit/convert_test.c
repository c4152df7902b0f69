/* The kernels of convert.h: the AVX2 ones against the portable ones, and both against parse_value. */
#include "base/buffer.h"
#include "base/cpu.h"
#include "base/hash.h"
#include "column/calendar.h"
#include "column/print.h"
#include "format/convert.h"
#include "format/format.h"

#include <setjmp.h>
#include <stdarg.h>

#include <cmocka.h>
#include <utf8proc.h>

enum { FIELDS = 1500, ROUNDS = 72 };

static uint64_t draws;

static unsigned below(unsigned bound) {
    return (unsigned)(hash_word(hash_word(HASH_SEED, ++draws), 1) % bound);
}

static void put_digits(silt_buffer *out, unsigned count) {
    while (count-- > 0)
        buffer_put(out, (char)('0' + below(10)));
}

/* A round keeps to one style, as a file does, so that whole groups are taken by the vector code. */
typedef struct {
    unsigned max_digits, max_fraction, day_count, damage_percent;
    bool has_signs;
} field_style;

static void put_fraction(silt_buffer *out, const field_style *style) {
    unsigned length = below(style->max_fraction + 1);
    if (length > 0)
        buffer_put(out, '.');
    put_digits(out, length);
}

static void put_field(silt_buffer *out, const silt_type *type, const field_style *style) {
    static const char *const words[] = {"true", "false", "TRUE", "False"};
    if (type_is_numeric(type)) {
        if (style->has_signs && below(2))
            buffer_put(out, '-');
        put_digits(out, 1 + below(style->max_digits));
        if (!type_is_integer(type))
            put_fraction(out, style);
    } else if (type->id == TYPE_BOOLEAN) {
        buffer_puts(out, words[below(COUNT_OF(words))]);
    } else if (type_is_string(type)) {
        put_digits(out, 1 + below(style->max_digits));
    }
    if (type->id == TYPE_DATE || type_is_timestamp(type)) {
        char date[PRINT_MAX_SCALAR];
        buffer_append(out, date, (size_t)(print_date(date, CALENDAR_MAX_DAYS - below(style->day_count)) - date));
    }
    if (type_is_timestamp(type))
        buffer_put(out, style->has_signs ? 'T' : ' ');
    if (type->id == TYPE_TIME || type_is_timestamp(type)) {
        buffer_printf(out, "%02u:%02u:%02u", below(24), below(60), below(60));
        put_fraction(out, style);
    }
}

static void damage(silt_buffer *text, size_t start) {
    static const char bytes[] = "0123456789999--..+,:/ eTZ\x14\xb0\xff";
    size_t at = start + below((unsigned)(text->length - start));
    char byte = bytes[below(sizeof bytes)];
    unsigned kind = below(4);
    if (kind == 0)
        text->length = at;
    else if (kind == 1)
        buffer_put(text, byte);
    else
        text->data[at] = byte;
}

static void check_value(const silt_column *column, size_t row, const char *text, size_t length) {
    const silt_type *type = column->type;
    silt_value expected = {.i128 = 0};
    silt_value actual = column_get(column, row);
    if (type_is_string(type)) {
        expected.text = text_view(text, length);
        assert_in_range(length, 1, type->precision);
    } else if (parse_value(type, text, length, zone_utc(), &expected) != PARSE_OK) {
        fail_msg("type %d took \"%.*s\"", type->id, (int)length, text);
    }
    if (memcmp(&expected, &actual, type_width(type)) != 0)
        fail_msg("type %d misread \"%.*s\"", type->id, (int)length, text);
}

/* Returns how many fields were unusual. */
static size_t check_round(const silt_type *type, const field_style *style, silt_arena *arena) {
    SCOPED(buffer_free) silt_buffer text = {0};
    field_span spans[FIELDS];
    for (size_t i = 0; i < FIELDS; i++) {
        spans[i].start = (uint32_t)text.length;
        put_field(&text, type, style);
        if (below(100) < style->damage_percent)
            damage(&text, spans[i].start);
        spans[i].end = (uint32_t)text.length;
    }
    put_digits(&text, FORMAT_PADDING);

    size_t count = FIELDS - below(4);
    uint32_t unusual[2][FIELDS];
    size_t unusual_count[2];
    for (int path = 0; path < 2; path++) {
        silt_column column = column_new(arena, type, count);
        convert_kernel *kernel = convert_kernel_for(type, path && cpu_has_avx2());
        unusual_count[path] = kernel(text.data, spans, 1, NULL, count, &column, unusual[path]);
        for (size_t i = 0, next = 0; i < count; i++) {
            if (next < unusual_count[path] && unusual[path][next] == i)
                next++;
            else
                check_value(&column, i, text.data + spans[i].start, spans[i].end - spans[i].start);
        }
    }
    assert_int_equal(unusual_count[0], unusual_count[1]);
    assert_memory_equal(unusual[0], unusual[1], unusual_count[0] * sizeof(uint32_t));
    return unusual_count[0];
}

static void check_type(const silt_type *type, silt_arena *arena) {
    static const unsigned digits[] = {2, 4, 8, 12, 21};
    static const unsigned fractions[] = {0, 2, 3, 6, 10, 19};
    static const unsigned damages[] = {0, 2, 50};
    field_style plain = {.max_digits = 2, .max_fraction = 2, .day_count = 1000, .has_signs = true};
    plain.max_fraction = type->id == TYPE_DECIMAL ? MIN(2U, (unsigned)type->scale) : 2;
    assert_int_equal(check_round(type, &plain, arena), 0);
    for (int round = 0; round < ROUNDS; round++) {
        field_style style = {.max_digits = digits[below(COUNT_OF(digits))],
                             .max_fraction = fractions[below(COUNT_OF(fractions))],
                             .day_count = below(3) ? 1 : (unsigned)(CALENDAR_MAX_DAYS - CALENDAR_MIN_DAYS),
                             .damage_percent = damages[round % 3],
                             .has_signs = below(2)};
        check_round(type, &style, arena);
    }
}

static void numbers_agree_with_parse_value(void **state) {
    (void)state;
    SCOPED(arena_free) silt_arena arena = {0};
    const silt_type *types[] = {&type_tinyint, &type_smallint, &type_int, &type_bigint, &type_float, &type_double};
    for (size_t i = 0; i < COUNT_OF(types); i++)
        check_type(types[i], &arena);
    static const int shapes[][2] = {{2, 0}, {5, 2}, {10, 2}, {18, 0}, {18, 10}, {18, 16}, {20, 4}, {38, 30}};
    for (size_t i = 0; i < COUNT_OF(shapes); i++)
        check_type(type_decimal(&arena, shapes[i][0], shapes[i][1]), &arena);
}

static void times_agree_with_parse_value(void **state) {
    (void)state;
    SCOPED(arena_free) silt_arena arena = {0};
    check_type(&type_date, &arena);
    check_type(type_sized(&arena, TYPE_TIME, 0), &arena);
    check_type(type_sized(&arena, TYPE_TIME, 3), &arena);
    check_type(type_sized(&arena, TYPE_TIMESTAMP_LTZ, 3), &arena);
    for (int precision = 0; precision <= 9; precision++)
        check_type(type_sized(&arena, TYPE_TIMESTAMP, precision), &arena);
}

static void text_and_booleans_are_read(void **state) {
    (void)state;
    SCOPED(arena_free) silt_arena arena = {0};
    check_type(&type_boolean, &arena);
    check_type(&type_string, &arena);
    check_type(type_sized(&arena, TYPE_VARCHAR, 7), &arena);
}

static void strides_and_rows_pick_fields(void **state) {
    (void)state;
    static const char text[8 + FORMAT_PADDING] = "1x2x-x4x";
    const field_span spans[] = {{0, 1}, {1, 2}, {2, 3}, {3, 4}, {4, 5}, {5, 6}, {6, 7}, {7, 8}};
    int64_t values[3];
    uint32_t unusual[3];
    silt_column column = {&type_int, .i64 = values};
    convert_kernel *kernel = convert_kernel_for(&type_int, cpu_has_avx2());
    assert_int_equal(kernel(text, spans, 2, (uint32_t[]){0, 2, 3}, 3, &column, unusual), 1);
    assert_int_equal(unusual[0], 1);
    assert_int_equal(values[0], 1);
    assert_int_equal(values[2], 4);
}

static void utf8_check_agrees_with_utf8proc(void **state) {
    (void)state;
    static const unsigned ranges[] = {0x80, 0x800, 0x10000, 0x110000};
    static const uint8_t edges[] = {0x7f, 0x80, 0x8f, 0x90, 0x9f, 0xa0, 0xbf, 0xc0, 0xc1,
                                    0xc2, 0xe0, 0xed, 0xef, 0xf0, 0xf4, 0xf5, 0xff};
    for (int round = 0; round < 200000; round++) {
        uint8_t text[160];
        size_t length = below(2) ? below(140) : below(8);
        unsigned rarity = 1 + below(30);
        for (size_t at = 0; at < length;)
            at += (size_t)utf8proc_encode_char((int32_t)below(ranges[below(rarity) ? 0 : below(4)]), text + at);
        for (unsigned i = below(3); i > 0 && length > 0; i--)
            text[below((unsigned)length)] = edges[below(sizeof edges)];
        utf8proc_ssize_t step = 1;
        for (size_t at = 0; at < length && step > 0; at += (size_t)step)
            step = utf8proc_iterate(text + at, (utf8proc_ssize_t)(length - at), &(int32_t){0});
        assert_int_equal(convert_is_utf8((const char *)text, length), step > 0);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(numbers_agree_with_parse_value), cmocka_unit_test(times_agree_with_parse_value),
        cmocka_unit_test(text_and_booleans_are_read), cmocka_unit_test(strides_and_rows_pick_fields),
        cmocka_unit_test(utf8_check_agrees_with_utf8proc)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
