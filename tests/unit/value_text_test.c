/* Values to text and back. */
#include "checks.h"

#include "column/decimal.h"
#include "column/packed.h"
#include "column/parse.h"
#include "column/print.h"
#include "column/shortest.h"

#include <float.h>
#include <inttypes.h>
#include <math.h>

static silt_arena arena;

static const char *printed(const silt_type *type, silt_value value) {
    SCOPED(buffer_free) silt_buffer text = {0};
    print_value(&text, type, &value, zone_utc());
    return arena_strdup(&arena, buffer_string(&text));
}

/* The text as it prints once parsed, or why it does not parse. */
static const char *reread(const silt_type *type, const char *text) {
    static const char *const faults[] = {NULL, "malformed", "out of range", "ambiguous"};
    const silt_zone *zone;
    silt_error err;
    assert_true(zone_find("+08:00", 6, NO_SPAN, &zone, &err));
    silt_value value;
    parse_status status = parse_value(type, text, strlen(text), zone, &value);
    return status == PARSE_OK ? printed(type, value) : faults[status];
}

TEST(every_plain_spelling_is_read_and_no_other_is_guessed) {
    const silt_type *money = type_decimal(&arena, 5, 2);
    const silt_type *wide = type_decimal(&arena, 38, 37);
    const silt_type *stamp = type_sized(&arena, TYPE_TIMESTAMP, 3);
    const silt_type *instant = type_sized(&arena, TYPE_TIMESTAMP_LTZ, 0);
    const struct {
        const silt_type *type;
        const char *text, *wanted;
    } cases[] = {
        {&type_boolean, " tRuE ", "TRUE"},
        {&type_boolean, "0", "FALSE"},
        {&type_boolean, "truth", "malformed"},
        {&type_int, " +7\t", "7"},
        {&type_int, "007.00", "7"},
        {&type_int, "7.5", "malformed"},
        {&type_int, "", "malformed"},
        {&type_int, "-", "malformed"},
        {&type_int, "1,234", "ambiguous"},
        {&type_bigint, "1.23457E+11", "malformed"},
        {&type_tinyint, "-128", "-128"},
        {&type_tinyint, "128", "out of range"},
        {&type_bigint, "9223372036854775808", "out of range"},
        {&type_bigint, "1000000000000000000000000000000000000000000", "out of range"},
        {money, "-1.005", "-1.01"},
        {money, ".5", "0.50"},
        {money, "1.5e2", "150.00"},
        {money, "999.995", "out of range"},
        {money, "1e-99999999999", "0.00"},
        {money, "1e99999999999", "out of range"},
        {money, "1.234,5", "ambiguous"},
        {money, ".", "malformed"},
        {wide, "1.00000000000000000000000000000000000005", "1.0000000000000000000000000000000000001"},
        {&type_double, "nan", "NaN"},
        {&type_double, "-Infinity", "-Infinity"},
        {&type_double, "-0", "-0.0"},
        {&type_double, "1e7", "1.0E7"},
        {&type_double, "9999999", "9999999.0"},
        {&type_double, ".001", "0.001"},
        {&type_double, "0.00099", "9.9E-4"},
        {&type_double, "5e-324", "4.9E-324"},
        {&type_double, "1e23", "1.0E23"},
        {&type_double, "1e999", "out of range"},
        {&type_double, "0x10", "malformed"},
        {&type_double, "9007199254740993.00000000000000000000000000000001", "9.007199254740994E15"},
        {&type_float, "0.1", "0.1"},
        {&type_float, "1e39", "out of range"},
        {&type_float, "1e-45", "1.4E-45"},
        {&type_date, "2026/10/4", "2026-10-04"},
        {&type_date, "2026-10-04 00:00:00", "2026-10-04"},
        {&type_date, "2026-10-04 10:00", "malformed"},
        {&type_date, "2026-02-29", "out of range"},
        {&type_date, "0000-01-01", "out of range"},
        {&type_date, "03/10/2026", "ambiguous"},
        {&type_date, "26-10-03", "ambiguous"},
        {type_sized(&arena, TYPE_TIME, 0), "9:5", "09:05:00"},
        {type_sized(&arena, TYPE_TIME, 0), "24:00", "out of range"},
        {stamp, "2026-10-03", "2026-10-03 00:00:00.000"},
        {stamp, "2026-10-03T9:02", "2026-10-03 09:02:00.000"},
        {stamp, "1969-12-31 23:59:59.9999999999", "1969-12-31 23:59:59.999"},
        {stamp, "2026-10-03 12:30 am", "2026-10-03 00:30:00.000"},
        {stamp, "2026-10-03T10:00:00Z", "2026-10-03 18:00:00.000"},
        {stamp, "2026-10-03 10:00 x", "malformed"},
        {stamp, "3.10.2026 10:00", "ambiguous"},
        {stamp, "9999-12-31 23:00Z", "out of range"},
        {instant, "2026-10-03 10:00", "2026-10-03 02:00:00"},
        {instant, "2026-10-03 10:00:00 -0330", "2026-10-03 13:30:00"},
        {instant, "2026-10-03 10:00:00+02", "2026-10-03 08:00:00"},
        {instant, "2026-10-03 10:00+19:00", "malformed"},
        {type_sized(&arena, TYPE_TIMESTAMP, 8), "0001-01-01 00:00:00.123456789", "0001-01-01 00:00:00.12345678"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        const char *got = reread(cases[i].type, cases[i].text);
        if (strcmp(got, cases[i].wanted) != 0)
            fail_msg("\"%s\" gives %s, not %s", cases[i].text, got, cases[i].wanted);
    }
}

static void expect_round_trip(const silt_type *type, silt_value value) {
    char text[PRINT_MAX_SCALAR];
    size_t length = (size_t)(print_scalar(text, type, &value, zone_utc()) - text);
    silt_value back;
    if (parse_value(type, text, length, zone_utc(), &back) != PARSE_OK || value_compare(type, &value, &back) != 0)
        fail_msg("%.*s does not read back", (int)length, text);
}

TEST(integers_decimals_and_timestamps_read_back) {
    for (int round = 0; round < 20000; round++) {
        int64_t integer = round ? (int64_t)random_bits() >> round % 64 : INT64_MIN;
        assert_string_equal(printed(&type_bigint, (silt_value){.i64 = integer}),
                            arena_printf(&arena, "%" PRId64, integer));
        expect_round_trip(&type_bigint, (silt_value){.i64 = integer});

        int precision = (int)random_between(1, 38);
        const silt_type *type = type_decimal(&arena, precision, (int)random_between(0, precision));
        int128 bits = (int128)((uint128)random_bits() << 64 | random_bits()) >> round % 128;
        expect_round_trip(type, value_from_wide(type, bits % decimal_powers[precision]));

        type = type_sized(&arena, TYPE_TIMESTAMP, round % 10);
        expect_round_trip(type, timestamp_join(type, (timestamp_parts){random_between(CALENDAR_MIN_US, CALENDAR_MAX_US),
                                                                       round % 1000}));
    }
}

/* The C library's nearest decimal of one digit less must not read back, and that of the same length must be ours. */
static void expect_shortest(double value, bool is_float) {
    if (!isfinite(value) || value == 0)
        return;
    expect_round_trip(is_float ? &type_float : &type_double, (silt_value){.f64 = value});
    shortest_decimal ours = is_float ? shortest_of_float((float)value) : shortest_of_double(value);
    char digits[32];
    int length = snprintf(digits, sizeof digits, "%" PRIu64, ours.digits);
    for (int tried = MAX(length - 1, 2); tried <= length; tried++) {
        char text[40];
        snprintf(text, sizeof text, "%.*e", tried - 1, fabs(value));
        bool reads_back = (is_float ? strtof(text, NULL) : strtod(text, NULL)) == fabs(value);
        if (reads_back && (tried < length || strncmp(text + 2, digits + 1, (size_t)length - 1) != 0))
            fail_msg("%a is %s, not %s", value, text, digits);
    }
}

TEST(floating_point_prints_the_shortest_digits_that_read_back) {
    for (int power = -1074; power <= 1023; power++) {
        expect_shortest(ldexp(1, power), false);
        expect_shortest(nextafter(ldexp(1, power), 0), false);
        expect_shortest(ldexpf(1, power), true);
    }
    expect_shortest(DBL_MAX, false);
    for (int round = 0; round < 30000; round++) {
        union {
            uint64_t bits;
            double wide;
            float narrow;
        } any = {random_bits()};
        expect_shortest(any.wide, false);
        expect_shortest(any.narrow, true);
        expect_shortest(ldexp((double)any.bits, (int)random_between(-110, 10)), false);
        expect_shortest((double)random_between(-1000000, 1000000) / (double)decimal_powers[round % 9], false);
    }
}

TEST(other_types_print_as_cast_gives_them) {
    assert_string_equal(printed(&type_interval_months, (silt_value){.i64 = -14}), "-1-02");
    assert_string_equal(printed(&type_interval_time, (silt_value){.i64 = 93784500000}), "+1 02:03:04.500");
    assert_string_equal(printed(&type_bytes, (silt_value){.text = text_view("A\xff", 2)}), "A\uFFFD");
    const silt_type *array = type_array(&arena, &type_int);
    const silt_type *map = type_map(&arena, &type_int, &type_int);
    const silt_type *row = type_row(&arena, (silt_field[]){{"a", array}, {"m", map}}, 2);
    silt_value items[] = {{.i64 = 3}, NULL_VALUE};
    silt_value fields[] = {{.text = packed_make(&arena, array, items, 2)},
                           {.text = packed_make(&arena, map, items, 2)}};
    assert_string_equal(printed(row, (silt_value){.text = packed_make(&arena, row, fields, 2)}),
                        "([3, NULL], {3=NULL})");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_plain_spelling_is_read_and_no_other_is_guessed),
        cmocka_unit_test(integers_decimals_and_timestamps_read_back),
        cmocka_unit_test(floating_point_prints_the_shortest_digits_that_read_back),
        cmocka_unit_test(other_types_print_as_cast_gives_them),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
