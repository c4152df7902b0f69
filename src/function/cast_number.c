/* Casts among numbers and booleans. */
#include "function/cast.h"
#include "function/coerce.h"

#include <math.h>

enum { DOUBLE_EXACT_DIGITS = 15 };

static bool fits(int128 number, const silt_type *type) {
    if (type->id == TYPE_DECIMAL)
        return decimal_fits(number, type->precision);
    return number <= type_integer_max(type) && number >= -type_integer_max(type) - 1;
}

static bool holds_all_of(const silt_type *to, const silt_type *from) {
    if (type_is_integer(to))
        return type_is_integer(from) ? to->id >= from->id : from->scale == 0 && from->precision < to->precision;
    return to->scale >= from->scale && type_whole_digits(to) >= type_whole_digits(from);
}

VECTORISED static bool widen_exact(const silt_call *call, silt_column *out) {
    const silt_column input = call->args[0];
    const silt_column result = *out;
    size_t count = call->row_count;
    int128 factor = decimal_powers[out->type->scale - input.type->scale];
    if (result.type->storage == STORAGE_I64) {
        for (size_t i = 0; i < count; i++)
            result.i64[i] = (int64_t)((uint64_t)input.i64[i] * (uint64_t)factor);
    } else if (input.type->storage == STORAGE_I64) {
        for (size_t i = 0; i < count; i++)
            result.i128[i] = (int128)((uint128)input.i64[i] * (uint128)factor);
    } else {
        for (size_t i = 0; i < count; i++)
            result.i128[i] = (int128)((uint128)input.i128[i] * (uint128)factor);
    }
    return true;
}

/* An explicit cast to an integer cuts the fraction. Everything else rounds it. */
static bool cuts_fraction(const silt_call *call, const silt_type *to) {
    return type_is_integer(to) && cast_mode_of(call->expr) != CAST_ASSIGN;
}

static bool rescale_slowly(int128 *number, int from_scale, int to_scale, bool cuts) {
    if (!cuts)
        return decimal_rescale(*number, from_scale, to_scale, number);
    *number /= decimal_powers[from_scale];
    return true;
}

static bool cast_exact(const silt_call *call, silt_column *out) {
    const silt_column input = call->args[0];
    const silt_type from = *input.type;
    const silt_type to = *out->type;
    const fixed_divisor unit = digit_divisor(from.scale - to.scale);
    const bool cuts = cuts_fraction(call, &to);
    for (size_t i = 0; i < call->row_count; i++) {
        int128 number = from.id == TYPE_BOOLEAN ? input.booleans[i] : column_wide(&input, i);
        bool is_valid = true;
        if (unit.value && divisor_can_round(number)) {
            number = cuts ? divisor_truncate(unit, (int64_t)number) : divisor_round(unit, (int64_t)number);
        } else if (from.scale != to.scale) {
            int128 rescaled = number;
            is_valid = rescale_slowly(&rescaled, from.scale, to.scale, cuts);
            number = rescaled;
        }
        column_set_wide(out, i, number);
        if (UNLIKELY(!is_valid || !fits(number, &to)))
            TRY(cast_reject(call, out, i, PARSE_OUT_OF_RANGE));
    }
    return true;
}

/* Both types are 64 bits wide and have one scale, so values that fit are handed on as they are. */
VECTORISED static bool narrow_exact(const silt_call *call, silt_column *out) {
    const silt_type *to = out->type;
    const int64_t *values = call->args[0].i64;
    int64_t largest = (int64_t)type_exact_max(to);
    size_t count = call->row_count;
    int64_t is_doubtful = 0;
    for (size_t i = 0; i < count; i++)
        is_doubtful |= (values[i] > largest) | (values[i] < -largest);
    if (is_doubtful)
        return cast_exact(call, out);
    out->values = call->args[0].values;
    return true;
}

static inline parse_status convert_floating_to_exact(const silt_call *call, const silt_type *from, const silt_value *in,
                                                     const silt_type *to, silt_value *out) {
    (void)from;
    int128 number;
    if (cuts_fraction(call, to)) {
        if (!(in->f64 >= -0x1p63 && in->f64 < 0x1p63))
            return PARSE_OUT_OF_RANGE;
        number = (int64_t)in->f64;
    } else if (!decimal_from_double(in->f64, to->scale, &number)) {
        return PARSE_OUT_OF_RANGE;
    }
    *out = value_from_wide(to, number);
    return fits(number, to) ? PARSE_OK : PARSE_OUT_OF_RANGE;
}

static bool cast_floating_to_exact(const silt_call *call, silt_column *out) {
    return cast_each(call, out, convert_floating_to_exact);
}

/* For integers, and for decimals that a double holds exactly, so that one division rounds correctly. */
VECTORISED static bool cast_short_to_double(const silt_call *call, silt_column *out) {
    const int64_t *values = call->args[0].i64;
    double *restrict result = out->f64;
    size_t count = call->row_count;
    int scale = call->args[0].type->scale;
    double unit = (double)(int64_t)decimal_powers[scale];
    for (size_t i = 0; i < count; i++)
        result[i] = (double)values[i];
    for (size_t i = 0; scale > 0 && i < count; i++)
        result[i] /= unit;
    return true;
}

static inline parse_status convert_to_floating(const silt_call *call, const silt_type *from, const silt_value *in,
                                               const silt_type *to, silt_value *out) {
    (void)call;
    if (from->id == TYPE_DOUBLE) {
        out->f64 = (float)in->f64;
        return isinf(out->f64) && !isinf(in->f64) ? PARSE_OUT_OF_RANGE : PARSE_OK;
    }
    int128 number = from->id == TYPE_BOOLEAN ? in->boolean : value_wide(from, in);
    out->f64 = to->id == TYPE_FLOAT ? decimal_to_float(number, from->scale) : decimal_to_double(number, from->scale);
    return PARSE_OK;
}

static bool cast_to_floating(const silt_call *call, silt_column *out) {
    return cast_each(call, out, convert_to_floating);
}

static bool cast_to_boolean(const silt_call *call, silt_column *out) {
    const silt_column *input = &call->args[0];
    for (size_t i = 0; i < call->row_count; i++)
        out->booleans[i] = type_is_floating(input->type) ? input->f64[i] != 0 : column_wide(input, i) != 0;
    return true;
}

static void choose_to_floating(silt_bind *bind, const silt_type *from) {
    bool is_short = type_is_integer(from) || (from->id == TYPE_DECIMAL && from->precision <= DOUBLE_EXACT_DIGITS);
    if (from->id == TYPE_FLOAT) {
        bind->kernel = kernel_pass;
    } else if (is_short && bind->type->id == TYPE_DOUBLE) {
        bind->kernel = cast_short_to_double;
    } else {
        bind->kernel = cast_to_floating;
        bind->flags = from->id == TYPE_DOUBLE ? FUNCTION_CAN_FAIL : FUNCTION_COSTLY;
    }
}

void cast_choose_number(silt_bind *bind) {
    const silt_type *from = bind_type(bind, 0);
    const silt_type *to = bind->type;
    if (to->id == TYPE_BOOLEAN) {
        bind->kernel = cast_to_boolean;
    } else if (type_is_floating(to)) {
        choose_to_floating(bind, from);
    } else if (type_is_floating(from)) {
        bind->kernel = cast_floating_to_exact;
        bind->flags = FUNCTION_CAN_FAIL | FUNCTION_COSTLY;
    } else if (from->id == TYPE_BOOLEAN) {
        bind->kernel = cast_exact;
        bind->flags = type_whole_digits(to) == 0 ? FUNCTION_CAN_FAIL : 0;
    } else if (holds_all_of(to, from)) {
        bind->kernel = types_held_alike(from, to) ? kernel_pass : widen_exact;
    } else {
        bind->kernel = types_held_alike(from, to) && to->storage == STORAGE_I64 ? narrow_exact : cast_exact;
        bind->flags = FUNCTION_CAN_FAIL | (bind->kernel == cast_exact ? FUNCTION_COSTLY : 0);
    }
}
