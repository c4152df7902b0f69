/* ROUND, TRUNCATE, FLOOR and CEIL of numbers. */
#include "function/coerce.h"

#include <math.h>

typedef enum { NEAREST, TOWARDS_ZERO, DOWN, UP } direction;

/* Beyond this, no number has a digit to round. */
enum { MAX_DIGITS = 400 };

static int digits_at(const silt_call *call, size_t row) {
    int64_t digits = call->arg_count > 1 ? call->args[1].i64[row] : 0;
    return (int)MAX(-MAX_DIGITS, MIN(digits, MAX_DIGITS));
}

/* What is added to a magnitude before it is cut to a multiple of `unit`. */
static inline uint128 bias(direction way, bool is_negative, uint128 unit) {
    if (way == NEAREST)
        return unit / 2;
    return way == (is_negative ? DOWN : UP) ? unit - 1 : 0;
}

static bool round_exact(const silt_call *call, silt_column *out) {
    const silt_column x = call->args[0];
    const silt_type *type = out->type;
    direction way = (direction)call_variant(call);
    uint128 largest = (uint128)type_exact_max(type);
    fixed_divisor divisor = {0};
    for (size_t i = 0; i < call->row_count; i++) {
        int128 number = column_wide(&x, i);
        int digits = digits_at(call, i);
        int dropped = x.type->scale - digits;
        if (dropped <= 0 || dropped > DECIMAL_MAX_PRECISION) {
            column_set_wide(out, i, dropped <= 0 ? number : 0);
            continue;
        }
        uint128 unit = (uint128)decimal_powers[dropped];
        uint128 magnitude = decimal_magnitude(number) + bias(way, number < 0, unit);
        if ((magnitude | unit) > INT64_MAX) {
            magnitude /= unit;
        } else {
            if (divisor.value != unit)
                divisor = divisor_new((uint64_t)unit);
            magnitude = divisor_divide(divisor, (uint64_t)magnitude);
        }
        magnitude *= (uint128)decimal_powers[type->scale - digits];
        if (UNLIKELY(magnitude > largest))
            return call_overflow(call);
        column_set_wide(out, i, number < 0 ? -(int128)magnitude : (int128)magnitude);
    }
    return true;
}

/* From the shortest text of the double, so that 1.005 rounds to 1.01. */
static double round_double(double x, int digits, direction way) {
    if (digits == 0)
        return (way == NEAREST ? round(x) : trunc(x)) + 0.0;
    int128 unscaled;
    if (abs(digits) > DECIMAL_MAX_PRECISION)
        return digits < 0 && fabs(x) < pow(10, -digits) / 2 ? 0 : x;
    if (!decimal_from_double(x, digits, &unscaled))
        return x;
    double nearest = decimal_to_double(unscaled, digits);
    if (way == NEAREST || fabs(nearest) <= fabs(x))
        return nearest;
    return decimal_to_double(unscaled + (unscaled < 0 ? 1 : -1), digits);
}

static bool round_floating(const silt_call *call, silt_column *out) {
    for (size_t i = 0; i < call->row_count; i++) {
        double result = round_double(call->args[0].f64[i], digits_at(call, i), (direction)call_variant(call));
        out->f64[i] = out->type->id == TYPE_FLOAT ? (float)result : result;
    }
    return true;
}

VECTORISED static void floor_or_ceil(const double *x, double *restrict result, bool is_floor, size_t count) {
    for (size_t i = 0; i < count; i++)
        result[i] = is_floor ? floor(x[i]) : ceil(x[i]);
}

static bool floor_or_ceil_floating(const silt_call *call, silt_column *out) {
    floor_or_ceil(call->args[0].f64, out->f64, call_variant(call) == DOWN, call->row_count);
    return true;
}

static bool bind_round(silt_bind *bind) {
    const silt_type *type = bind->type;
    bind->kernel = type_is_floating(type) ? round_floating : round_exact;
    if (type_is_floating(type))
        return true;
    const silt_value *constant = bind->arg_count > 1 ? bind_constant(bind, 1) : &(const silt_value){.i64 = 0};
    if (constant && constant->i64 >= type->scale) {
        bind->replacement = bind->args[0];
        return true;
    }
    if (constant && type->id == TYPE_DECIMAL) {
        int scale = (int)MAX(constant->i64, 0);
        bind->type = type_decimal(bind->arena, MIN(1 + type_whole_digits(type) + scale, DECIMAL_MAX_PRECISION), scale);
    }
    bind->flags |= constant && constant->i64 >= 0 ? 0 : FUNCTION_CAN_FAIL;
    return true;
}

static bool bind_floor_or_ceil(silt_bind *bind) {
    const silt_type *type = bind_type(bind, 0);
    if (type_is_floating(type)) {
        bind->kernel = floor_or_ceil_floating;
    } else if (type->scale == 0) {
        bind->replacement = bind->args[0];
    } else {
        bind->type = type_decimal(bind->arena, type->precision, 0);
        bind->kernel = round_exact;
        bind->flags |= FUNCTION_COSTLY;
    }
    return true;
}

#define ROUNDING(way)                                                                                                  \
    .signature = "(x NUMERIC [, digits INTEGER]) -> x", .flags = FUNCTION_COSTLY, .bind = bind_round, .variant = (way)

const silt_function rounding_functions[] = {
    {.name = "ROUND",
     ROUNDING(NEAREST),
     .summary = "x to that many digits after the point, by default none. Halves go away from zero.",
     .example = "ROUND(2.345, 2)",
     .example_result = "2.35"},
    {.name = "TRUNCATE",
     ROUNDING(TOWARDS_ZERO),
     .summary = "x cut to that many digits after the point, by default none.",
     .example = "TRUNCATE(2.349, 2)",
     .example_result = "2.34"},
    {.name = "FLOOR",
     .signature = "(x NUMERIC) -> x",
     .bind = bind_floor_or_ceil,
     .variant = DOWN,
     .summary = "The greatest whole number that is at most x.",
     .example = "FLOOR(-2.5)",
     .example_result = "-3"},
    {.name = "CEIL",
     .alias = "CEILING",
     .signature = "(x NUMERIC) -> x",
     .bind = bind_floor_or_ceil,
     .variant = UP,
     .summary = "The least whole number that is at least x.",
     .example = "CEIL(2.1)",
     .example_result = "3"},
    {0},
};
