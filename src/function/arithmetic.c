/* Arithmetic on numbers. Where NULL rows are computed too, it is unsigned, so that their leftovers may wrap. */
#include "function/coerce.h"

#include <math.h>

typedef enum { ADD, SUBTRACT, MULTIPLY, DIVIDE, MODULO } operation;

enum { MIN_SHRUNK_SCALE = 6 };

/* Integers. */

/* Nonzero if a 64-bit result is outside the range of a narrower type, whose largest value is `largest`. */
static inline uint64_t outside(uint64_t result, uint64_t largest) {
    return (result + largest + 1) & ~(2 * largest + 1);
}

ALWAYS_INLINE bool combine_integers(const silt_call *call, silt_column *out, operation op) {
    const uint64_t *a = call->args[0].values;
    const uint64_t *b = call->args[1].values;
    uint64_t *restrict result = out->values;
    uint64_t largest = (uint64_t)type_integer_max(out->type);
    uint64_t overflow = 0;
    size_t count = call->row_count;
    for (size_t i = 0; i < count; i++) {
        if (op == MULTIPLY) {
            int64_t product;
            overflow |= __builtin_mul_overflow((int64_t)a[i], (int64_t)b[i], &product);
            result[i] = (uint64_t)product;
        } else {
            result[i] = op == ADD ? a[i] + b[i] : a[i] - b[i];
            overflow |= ((a[i] ^ result[i]) & (op == ADD ? b[i] ^ result[i] : a[i] ^ b[i])) >> 63;
        }
        overflow |= outside(result[i], largest);
    }
    return !overflow || call_overflow(call);
}

VECTORISED static bool integer_arithmetic(const silt_call *call, silt_column *out) {
    if (call_variant(call) == ADD)
        return combine_integers(call, out, ADD);
    if (call_variant(call) == SUBTRACT)
        return combine_integers(call, out, SUBTRACT);
    return combine_integers(call, out, MULTIPLY);
}

static bool divide_integers(const silt_call *call, silt_column *out) {
    const int64_t *a = call->args[0].i64;
    const int64_t *b = call->args[1].i64;
    int64_t *restrict result = out->i64;
    int64_t smallest = -type_integer_max(out->type) - 1;
    bool wants_remainder = call_variant(call) == MODULO;
    size_t count = call->row_count;
    for (size_t i = 0; i < count; i++) {
        if (UNLIKELY(b[i] == 0))
            return call_division_by_zero(call);
        if (UNLIKELY(b[i] == -1)) {
            if (!wants_remainder && a[i] <= smallest)
                return call_overflow(call);
            result[i] = wants_remainder ? 0 : -a[i];
        } else {
            result[i] = wants_remainder ? a[i] % b[i] : a[i] / b[i];
        }
    }
    return true;
}

static bool divide_by_constant(const silt_call *call, silt_column *out) {
    const fixed_divisor divisor = *(const fixed_divisor *)call->data;
    const int64_t *a = call->args[0].i64;
    int64_t *restrict result = out->i64;
    bool wants_remainder = call_variant(call) == MODULO;
    size_t count = call->row_count;
    for (size_t i = 0; i < count; i++) {
        int64_t quotient = divisor_truncate(divisor, a[i]);
        result[i] = wants_remainder ? a[i] - quotient * (int64_t)divisor.value : quotient;
    }
    return true;
}

static void bind_integers(silt_bind *bind, operation op) {
    const silt_value *constant = bind_constant(bind, 1);
    bind->type = op == MODULO ? bind_type(bind, 1) : type_common(bind->arena, bind_type(bind, 0), bind_type(bind, 1));
    if (op >= DIVIDE && constant && constant->i64 >= 2) {
        fixed_divisor divisor = divisor_new((uint64_t)constant->i64);
        BIND_DATA(bind, divisor);
        bind->kernel = divide_by_constant;
        bind->absorbed_count = 1;
    } else {
        bind->kernel = op >= DIVIDE ? divide_integers : integer_arithmetic;
        bind->flags |= FUNCTION_CAN_FAIL;
    }
}

/* Decimals. An integer takes part as it is, as a decimal of scale 0. */

/* These two are for results whose type has room for every digit, so nothing need be checked. */
VECTORISED static bool add_decimals(const silt_call *call, silt_column *out) {
    const silt_column a = call->args[0];
    const silt_column b = call->args[1];
    const silt_column result = *out;
    uint128 a_factor = (uint128)decimal_powers[result.type->scale - a.type->scale];
    uint128 b_factor = (uint128)decimal_powers[result.type->scale - b.type->scale];
    if (call_variant(call) == SUBTRACT)
        b_factor = -b_factor;
    bool is_a_wide = a.type->storage == STORAGE_I128;
    bool is_b_wide = b.type->storage == STORAGE_I128;
    size_t count = call->row_count;
    if (result.type->storage == STORAGE_I64) {
        for (size_t i = 0; i < count; i++)
            result.i64[i] =
                (int64_t)((uint64_t)a.i64[i] * (uint64_t)a_factor + (uint64_t)b.i64[i] * (uint64_t)b_factor);
        return true;
    }
    for (size_t i = 0; i < count; i++) {
        uint128 left = (uint128)(is_a_wide ? a.i128[i] : a.i64[i]);
        uint128 right = (uint128)(is_b_wide ? b.i128[i] : b.i64[i]);
        result.i128[i] = (int128)(left * a_factor + right * b_factor);
    }
    return true;
}

VECTORISED static bool multiply_decimals(const silt_call *call, silt_column *out) {
    /* The precisions add up to less than 38, so at most one side is wide. */
    bool is_first_wide = call->args[0].type->storage == STORAGE_I128;
    const int64_t *narrow = call->args[is_first_wide].i64;
    const silt_column other = call->args[!is_first_wide];
    const silt_column result = *out;
    size_t count = call->row_count;
    if (result.type->storage == STORAGE_I64) {
        for (size_t i = 0; i < count; i++)
            result.i64[i] = (int64_t)((uint64_t)narrow[i] * (uint64_t)other.i64[i]);
    } else if (other.type->storage == STORAGE_I64) {
        for (size_t i = 0; i < count; i++)
            result.i128[i] = (int128)narrow[i] * other.i64[i];
    } else {
        for (size_t i = 0; i < count; i++)
            result.i128[i] = (int128)((uint128)narrow[i] * (uint128)other.i128[i]);
    }
    return true;
}

ALWAYS_INLINE bool combine_decimals(const silt_call *call, silt_column *out, operation op) {
    const silt_column a = call->args[0];
    const silt_column b = call->args[1];
    const int a_scale = a.type->scale;
    const int b_scale = b.type->scale;
    const int scale = out->type->scale;
    const int precision = out->type->precision;
    const int dropped = a_scale + b_scale - scale;
    const fixed_divisor unit = digit_divisor(dropped);
    for (size_t i = 0; i < call->row_count; i++) {
        int128 left = column_wide(&a, i);
        int128 right = column_wide(&b, i);
        /* A wide type mostly holds small values, and a product of two of those fits in 38 digits. */
        if (op == MULTIPLY && divisor_can_round(left) && divisor_can_round(right)) {
            int128 product = (int128)(int64_t)left * (int64_t)right;
            if (dropped == 0 || (unit.value && divisor_can_round(product))) {
                out->i128[i] = dropped ? divisor_round(unit, (int64_t)product) : product;
                continue;
            }
        }
        if (op >= DIVIDE && UNLIKELY(right == 0))
            return call_division_by_zero(call);
        int128 result = 0;
        bool is_valid;
        if (op == ADD || op == SUBTRACT)
            is_valid = decimal_add(left, a_scale, op == ADD ? right : -right, b_scale, scale, &result);
        else if (op == MULTIPLY)
            is_valid = decimal_multiply(left, a_scale, right, b_scale, scale, &result);
        else if (op == DIVIDE)
            is_valid = decimal_divide(left, a_scale, right, b_scale, scale, &result);
        else
            is_valid = decimal_modulo(left, a_scale, right, b_scale, scale, &result);
        if (UNLIKELY(!is_valid || !decimal_fits(result, precision)))
            return call_overflow(call);
        column_set_wide(out, i, result);
    }
    return true;
}

static bool checked_decimal_arithmetic(const silt_call *call, silt_column *out) {
    switch ((operation)call_variant(call)) {
    case ADD:
        return combine_decimals(call, out, ADD);
    case SUBTRACT:
        return combine_decimals(call, out, SUBTRACT);
    case MULTIPLY:
        return combine_decimals(call, out, MULTIPLY);
    case DIVIDE:
        return combine_decimals(call, out, DIVIDE);
    case MODULO:
        break;
    }
    return combine_decimals(call, out, MODULO);
}

/* The precision and scale that would lose nothing, which may be more than a type can have. */
static silt_type ideal_decimal(operation op, const silt_type *a, const silt_type *b) {
    int scale = MAX(a->scale, b->scale);
    int whole = MAX(type_whole_digits(a), type_whole_digits(b)) + 1;
    if (op == MULTIPLY) {
        scale = a->scale + b->scale;
        whole = type_whole_digits(a) + type_whole_digits(b) + 1;
    } else if (op == DIVIDE) {
        scale = MAX(MIN_SHRUNK_SCALE, a->scale + b->precision + 1);
        whole = type_whole_digits(a) + b->scale;
    } else if (op == MODULO) {
        whole = scale == 0 ? b->precision : MIN(type_whole_digits(a), type_whole_digits(b));
    }
    return (silt_type){.precision = whole + scale, .scale = scale};
}

static void bind_decimals(silt_bind *bind, operation op) {
    silt_type ideal = ideal_decimal(op, bind_type(bind, 0), bind_type(bind, 1));
    bool has_room = ideal.precision <= DECIMAL_MAX_PRECISION;
    int shrunk_scale = MAX(DECIMAL_MAX_PRECISION - type_whole_digits(&ideal), MIN(ideal.scale, MIN_SHRUNK_SCALE));
    bind->type = has_room ? type_decimal(bind->arena, ideal.precision, ideal.scale)
                          : type_decimal(bind->arena, DECIMAL_MAX_PRECISION, shrunk_scale);
    if (op == MODULO && ideal.scale == 0)
        bind->type = bind_type(bind, 1);
    if (has_room && op < DIVIDE) {
        bind->kernel = op == MULTIPLY ? multiply_decimals : add_decimals;
    } else {
        bind->kernel = checked_decimal_arithmetic;
        bind->flags |= FUNCTION_CAN_FAIL | FUNCTION_COSTLY;
    }
}

/* Floating point. A double has enough digits that rounding its result once more gives that of the float operation. */

ALWAYS_INLINE void combine_doubles(const silt_call *call, double *restrict result, operation op) {
    const double *a = call->args[0].f64;
    const double *b = call->args[1].f64;
    size_t count = call->row_count;
    for (size_t i = 0; i < count; i++) {
        if (op == ADD || op == SUBTRACT)
            result[i] = op == ADD ? a[i] + b[i] : a[i] - b[i];
        else if (op == MODULO)
            result[i] = fmod(a[i], b[i]);
        else
            result[i] = op == MULTIPLY ? a[i] * b[i] : a[i] / b[i];
    }
}

VECTORISED static bool floating_arithmetic(const silt_call *call, silt_column *out) {
    double *result = out->f64;
    operation op = (operation)call_variant(call);
    if (op == ADD)
        combine_doubles(call, result, ADD);
    else if (op == SUBTRACT)
        combine_doubles(call, result, SUBTRACT);
    else if (op == MULTIPLY)
        combine_doubles(call, result, MULTIPLY);
    else if (op == DIVIDE)
        combine_doubles(call, result, DIVIDE);
    else
        combine_doubles(call, result, MODULO);
    size_t float_count = out->type->id == TYPE_FLOAT ? call->row_count : 0;
    for (size_t i = 0; i < float_count; i++)
        result[i] = (float)result[i];
    return true;
}

static bool bind_arithmetic(silt_bind *bind) {
    operation op = (operation)bind->function->variant;
    const silt_type *a = bind_type(bind, 0);
    const silt_type *b = bind_type(bind, 1);
    if (type_is_floating(a) || type_is_floating(b)) {
        bind->kernel = floating_arithmetic;
        return bind_unify(bind, 0, 1, &bind->type);
    }
    if (type_is_integer(a) && type_is_integer(b))
        bind_integers(bind, op);
    else
        bind_decimals(bind, op);
    return true;
}

/* Signs. */

typedef enum { NEGATE, ABSOLUTE } sign_change;

VECTORISED static bool change_sign(const silt_call *call, silt_column *out) {
    const silt_column x = call->args[0];
    const silt_column result = *out;
    bool negates_all = call_variant(call) == NEGATE;
    size_t count = call->row_count;
    if (x.type->storage == STORAGE_F64) {
        for (size_t i = 0; i < count; i++)
            result.f64[i] = negates_all ? -x.f64[i] : fabs(x.f64[i]);
        return true;
    }
    if (x.type->storage == STORAGE_I128) {
        for (size_t i = 0; i < count; i++)
            result.i128[i] = negates_all || x.i128[i] < 0 ? (int128)(0 - (uint128)x.i128[i]) : x.i128[i];
        return true;
    }
    int64_t smallest = type_is_integer(x.type) ? -type_integer_max(x.type) - 1 : INT64_MIN;
    int64_t overflow = 0;
    for (size_t i = 0; i < count; i++) {
        overflow |= x.i64[i] == smallest;
        result.i64[i] = negates_all || x.i64[i] < 0 ? (int64_t)(0 - (uint64_t)x.i64[i]) : x.i64[i];
    }
    return !overflow || call_overflow(call);
}

static bool bind_sign_change(silt_bind *bind) {
    bind->flags |= type_is_integer(bind->type) || type_is_interval(bind->type) ? FUNCTION_CAN_FAIL : 0;
    return true;
}

static bool bind_unary_plus(silt_bind *bind) {
    bind->replacement = bind->args[0];
    return true;
}

static bool sign(const silt_call *call, silt_column *out) {
    const silt_column *x = &call->args[0];
    for (size_t i = 0; i < call->row_count; i++) {
        if (x->type->storage == STORAGE_F64) {
            out->f64[i] = x->f64[i] == 0 || isnan(x->f64[i]) ? x->f64[i] : copysign(1, x->f64[i]);
        } else {
            int128 number = column_wide(x, i);
            column_set_wide(out, i, ((number > 0) - (number < 0)) * decimal_powers[out->type->scale]);
        }
    }
    return true;
}

static bool bind_sign(silt_bind *bind) {
    const silt_type *type = bind->type;
    if (type->id == TYPE_DECIMAL && type_whole_digits(type) == 0) {
        int scale = MIN(type->scale, DECIMAL_MAX_PRECISION - 1);
        bind->type = type_decimal(bind->arena, scale + 1, scale);
    }
    return true;
}

#define ARITHMETIC(op) .signature = "(a NUMERIC, b NUMERIC) -> NUMERIC", .bind = bind_arithmetic, .variant = (op)
#define SIGN_CHANGE(how)                                                                                               \
    .signature = "(x NUMERIC|INTERVAL) -> x", .kernel = change_sign, .bind = bind_sign_change, .variant = (how)

const silt_function arithmetic_functions[] = {
    {.name = "+",
     ARITHMETIC(ADD),
     .flags = FUNCTION_OPERATOR,
     .summary = "The sum. A result that does not fit its type is an error.",
     .example = "1 + 0.25",
     .example_result = "1.25"},
    {.name = "-",
     ARITHMETIC(SUBTRACT),
     .flags = FUNCTION_OPERATOR,
     .summary = "The difference.",
     .example = "1 - 3",
     .example_result = "-2"},
    {.name = "*",
     ARITHMETIC(MULTIPLY),
     .flags = FUNCTION_OPERATOR,
     .summary = "The product. The scales of decimals add up.",
     .example = "1.5 * 0.20",
     .example_result = "0.300"},
    {.name = "/",
     ARITHMETIC(DIVIDE),
     .flags = FUNCTION_OPERATOR,
     .summary = "The quotient. That of integers is cut towards zero.",
     .example = "-7 / 2",
     .example_result = "-3"},
    {.name = "%",
     ARITHMETIC(MODULO),
     .flags = FUNCTION_OPERATOR,
     .summary = "The remainder, which has the sign of a.",
     .example = "-7 % 2",
     .example_result = "-1"},
    {.name = "MOD",
     ARITHMETIC(MODULO),
     .summary = "The remainder, as a % b.",
     .example = "MOD(19.99, 2)",
     .example_result = "1.99"},
    {.name = "+",
     .signature = "(x NUMERIC|INTERVAL) -> x",
     .flags = FUNCTION_OPERATOR,
     .bind = bind_unary_plus,
     .summary = "x itself.",
     .example = "+7",
     .example_result = "7"},
    {.name = "-",
     SIGN_CHANGE(NEGATE),
     .flags = FUNCTION_OPERATOR,
     .summary = "x with the other sign.",
     .example = "-(1 + 1)",
     .example_result = "-2"},
    {.name = "ABS",
     SIGN_CHANGE(ABSOLUTE),
     .summary = "The distance of x from zero.",
     .example = "ABS(-7)",
     .example_result = "7"},
    {.name = "SIGN",
     .signature = "(x NUMERIC) -> x",
     .kernel = sign,
     .bind = bind_sign,
     .summary = "-1, 0 or 1, as x is negative, zero or positive.",
     .example = "SIGN(-7)",
     .example_result = "-1"},
    {0},
};
