/* function/coerce.h: the implicit casts that let two values be compared. type_common, in expr.h, is defined beside
 * them. */
#pragma once

#include "column/decimal.h"
#include "function/divisor.h"
#include "function/function.h"

static inline bool type_is_exact(const silt_type *type) {
    return type_is_integer(type) || type->id == TYPE_DECIMAL;
}

/* Digits before the point, of an exact number. */
static inline int type_whole_digits(const silt_type *type) {
    return type->precision - type->scale;
}

/* The largest unscaled value of an exact type. */
static inline int128 type_exact_max(const silt_type *type) {
    return type_is_integer(type) ? type_integer_max(type) : decimal_powers[type->precision] - 1;
}

/* Divides by that power of ten. Its value is 0 unless there are from 1 to 18 digits. */
static inline fixed_divisor digit_divisor(int digits) {
    bool is_possible = digits > 0 && digits <= DECIMAL_I64_PRECISION;
    return is_possible ? divisor_new((uint64_t)decimal_powers[digits]) : (fixed_divisor){0};
}

/* Whether two values of these types are equal just when they are held alike, so that neither needs a cast. */
bool types_held_alike(const silt_type *a, const silt_type *b);

/* Casts two arguments as a comparison does. Afterwards they are held alike, unless they are exact numbers that no type
 * holds both of. Text is compared with a number only if it is a constant or `text_may_be_number`. */
MUST_USE bool bind_comparable(silt_bind *bind, int left, int right, bool text_may_be_number);

/* The constant as one of `type`, or NULL if that would change its value or is not known to be safe. */
const silt_expr *constant_as(silt_arena *arena, const silt_expr *constant, const silt_type *type);
