/* Decimal arithmetic against long arithmetic on single digits. */
#include "checks.h"

#include "column/decimal.h"
#include "column/print.h"

enum { DIGITS = 160, ROUNDS = 4000 };

/* A magnitude, least significant digit first. */
typedef struct {
    int digits[DIGITS];
} longhand;

static longhand carried(longhand number) {
    for (int i = 0; i + 1 < DIGITS; i++) {
        int carry = (int)floor_divide(number.digits[i], 10);
        number.digits[i] -= 10 * carry;
        number.digits[i + 1] += carry;
    }
    return number;
}

static longhand long_of(int128 value, int zeros) {
    longhand number = {0};
    for (uint128 rest = decimal_magnitude(value); rest; rest /= 10)
        number.digits[zeros++] = (int)(rest % 10);
    return number;
}

/* Negative if the top digit is. */
static longhand long_add(longhand a, int sign, longhand b) {
    for (int i = 0; i < DIGITS; i++)
        a.digits[i] += sign * b.digits[i];
    return carried(a);
}

static bool is_negative(longhand number) {
    return number.digits[DIGITS - 1] < 0;
}

static longhand long_multiply(longhand a, longhand b) {
    longhand product = {0};
    for (int i = 0; i < DECIMAL_MAX_PRECISION; i++) {
        for (int j = 0; j < DECIMAL_MAX_PRECISION; j++)
            product.digits[i + j] += a.digits[i] * b.digits[j];
    }
    return carried(product);
}

static longhand long_divide(longhand dividend, longhand divisor, longhand *rest) {
    longhand quotient = {0};
    *rest = (longhand){0};
    for (int i = DIGITS - 2; i >= 0; i--) {
        memmove(rest->digits + 1, rest->digits, sizeof(int) * (DIGITS - 1));
        rest->digits[0] = dividend.digits[i];
        for (longhand less; !is_negative(less = long_add(*rest, -1, divisor)); quotient.digits[i]++)
            *rest = less;
    }
    return quotient;
}

static void expect(longhand exact, bool is_minus, int exact_scale, int scale, bool succeeded, int128 got) {
    int dropped = exact_scale - scale;
    if (dropped > 0)
        exact = long_add(exact, 1, long_of(5, dropped - 1));
    int128 wanted = 0;
    for (int i = DIGITS - 1; i >= dropped; i--) {
        if (wanted >= decimal_powers[DECIMAL_MAX_PRECISION - 1]) {
            assert_false(succeeded);
            return;
        }
        wanted = wanted * 10 + (i >= 0 ? exact.digits[i] : 0);
    }
    assert_true(succeeded);
    assert_true(got == (is_minus ? -wanted : wanted));
}

/* Runs of nines and zeros, and powers of two, find the carries and the corrections of long division. */
static int128 random_decimal(void) {
    int128 limit = decimal_powers[random_between(1, DECIMAL_MAX_PRECISION)];
    int128 shapes[] = {limit - 1, limit / 2, ((int128)1 << random_between(1, 126)) - random_between(0, 1),
                       (int128)(((uint128)random_bits() << 64 | random_bits()) % (uint128)limit)};
    int64_t shape = random_between(0, 6);
    return shapes[MIN(shape, 3)] * (random_bits() % 2 ? 1 : -1);
}

TEST(arithmetic_is_exact_and_rounds_once) {
    for (int round = 0; round < ROUNDS; round++) {
        int128 a = random_decimal();
        int128 b = random_decimal();
        int a_scale = (int)random_between(0, 38);
        int b_scale = (int)random_between(0, 38);
        int scale = (int)random_between(0, 38);
        int common = MAX(a_scale, b_scale);
        longhand left = long_of(a, common - a_scale);
        longhand right = long_of(b, common - b_scale);
        bool signs_differ = (a < 0) != (b < 0);
        int128 got = 0;

        bool ok = decimal_rescale(a, a_scale, scale, &got);
        expect(long_of(a, 0), a < 0, a_scale, scale, ok, got);

        bool b_leads = is_negative(long_add(left, -1, right));
        longhand sum = long_add(b_leads ? right : left, signs_differ ? -1 : 1, b_leads ? left : right);
        ok = decimal_add(a, a_scale, b, b_scale, scale, &got);
        expect(sum, (b_leads ? b : a) < 0, common, scale, ok, got);

        ok = decimal_add(a, a_scale, -b, b_scale, common, &got);
        if (ok)
            assert_int_equal(decimal_compare(a, a_scale, b, b_scale), (got > 0) - (got < 0));

        ok = decimal_multiply(a, a_scale, b, b_scale, scale, &got);
        expect(long_multiply(long_of(a, 0), long_of(b, 0)), signs_differ, a_scale + b_scale, scale, ok, got);
        if (b == 0 || round % 4)
            continue;

        longhand rest;
        ok = decimal_divide(a, a_scale, b, b_scale, scale, &got);
        expect(long_divide(long_of(a, common - a_scale + scale + 1), right, &rest), signs_differ, scale + 1, scale, ok,
               got);
        long_divide(left, right, &rest);
        ok = decimal_modulo(a, a_scale, b, b_scale, scale, &got);
        expect(rest, a < 0, common, scale, ok, got);
    }
}

TEST(a_double_is_taken_at_its_shortest_text) {
    int128 got;
    assert_true(decimal_from_double(1.005, 2, &got) && got == 101);
    assert_true(decimal_from_double(-2.5, 0, &got) && got == -3);
    assert_true(decimal_from_double(1250, -2, &got) && got == 13);
    assert_true(decimal_from_double(1e-300, 38, &got) && got == 0);
    assert_true(decimal_from_float(0.1F, 10, &got) && got == 1000000000);
    assert_false(decimal_from_double(1e38, 0, &got));
    assert_false(decimal_from_double(__builtin_nan(""), 0, &got));
}

TEST(conversion_to_floating_point_rounds_as_strtod) {
    for (int round = 0; round < 50 * ROUNDS; round++) {
        int128 unscaled = random_decimal();
        int scale = (int)random_between(0, 38);
        char text[PRINT_MAX_SCALAR + 1];
        *print_decimal(text, unscaled, scale) = '\0';
        if (decimal_to_double(unscaled, scale) != strtod(text, NULL) ||
            decimal_to_float(unscaled, scale) != strtof(text, NULL))
            fail_msg("%s", text);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(arithmetic_is_exact_and_rounds_once),
        cmocka_unit_test(a_double_is_taken_at_its_shortest_text),
        cmocka_unit_test(conversion_to_floating_point_rounds_as_strtod),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
