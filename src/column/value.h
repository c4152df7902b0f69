/* column/value.h: one value outside a column: a constant, an element of a nested value, a slow path's operand. */
#pragma once

#include "column/text.h"
#include "column/type.h"

typedef struct {
    union {
        uint8_t boolean;
        int64_t i64;
        double f64;
        int128 i128;
        silt_text text;
    };
    bool is_null;
} silt_value;

#define NULL_VALUE ((silt_value){.i128 = 0, .is_null = true})

/* A total order. NULL is least, NaN is greatest, and nested values go element by element. */
int value_compare(const silt_type *type, const silt_value *a, const silt_value *b);
/* The same value, with any borrowed bytes copied. */
silt_value value_copy(silt_arena *arena, const silt_type *type, silt_value value);

/* An integer, decimal or time of either width. */
static inline int128 value_wide(const silt_type *type, const silt_value *value) {
    return type->storage == STORAGE_I128 ? value->i128 : value->i64;
}

static inline silt_value value_from_wide(const silt_type *type, int128 number) {
    return type->storage == STORAGE_I128 ? (silt_value){.i128 = number} : (silt_value){.i64 = (int64_t)number};
}
