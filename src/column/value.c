#include "column/value.h"

#include "column/packed.h"

#include <math.h>

#define THREE_WAY(a, b) (((a) > (b)) - ((a) < (b)))

static int compare_nested(const silt_type *type, const silt_text *a, const silt_text *b) {
    size_t a_count = packed_count(a);
    size_t b_count = packed_count(b);
    for (size_t i = 0; i < MIN(a_count, b_count); i++) {
        const silt_type *item_type = packed_item_type(type, i);
        silt_value left = packed_get(a, i, item_type);
        silt_value right = packed_get(b, i, item_type);
        int order = value_compare(item_type, &left, &right);
        if (order)
            return order;
    }
    return THREE_WAY(a_count, b_count);
}

int value_compare(const silt_type *type, const silt_value *a, const silt_value *b) {
    if (a->is_null || b->is_null)
        return b->is_null - a->is_null;
    switch (type->storage) {
    case STORAGE_BOOL:
        return a->boolean - b->boolean;
    case STORAGE_I64:
        return THREE_WAY(a->i64, b->i64);
    case STORAGE_I128:
        return THREE_WAY(a->i128, b->i128);
    case STORAGE_F64:
        if (isnan(a->f64) || isnan(b->f64))
            return (isnan(a->f64) != 0) - (isnan(b->f64) != 0);
        return THREE_WAY(a->f64, b->f64);
    case STORAGE_TEXT:
        break;
    }
    return type_is_nested(type) ? compare_nested(type, &a->text, &b->text) : text_compare(&a->text, &b->text);
}

silt_value value_copy(silt_arena *arena, const silt_type *type, silt_value value) {
    if (!value.is_null && type->storage == STORAGE_TEXT && value.text.length > TEXT_INLINE)
        value.text.pointer = arena_copy(arena, value.text.pointer, value.text.length);
    return value;
}
