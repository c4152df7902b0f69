/* function/coerce.h: the implicit casts that let two values be compared. type_common, in expr.h, is defined beside
 * them. */
#pragma once

#include "function/function.h"

static inline bool type_is_exact(const silt_type *type) {
    return type_is_integer(type) || type->id == TYPE_DECIMAL;
}

/* Digits before the point, of an exact number. */
static inline int type_whole_digits(const silt_type *type) {
    return type->precision - type->scale;
}

/* Whether two values of these types are equal just when they are held alike, so that neither needs a cast. */
bool types_held_alike(const silt_type *a, const silt_type *b);

/* Casts two arguments as a comparison does. Afterwards they are held alike, unless they are exact numbers that no type
 * holds both of. Text is compared with a number only if it is a constant or `text_may_be_number`. */
MUST_USE bool bind_comparable(silt_bind *bind, int left, int right, bool text_may_be_number);

/* The constant as one of `type`, or NULL if that would change its value or is not known to be safe. */
const silt_expr *constant_as(silt_arena *arena, const silt_expr *constant, const silt_type *type);
