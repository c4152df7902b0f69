/* column/packed.h: a ROW, ARRAY, MAP or MULTISET as pointer-free bytes, so that columns, hashing, exchanges and state
 * treat it as they treat a string. Equal items in equal order give equal bytes.
 *
 *     uint32 count | uint32 end of each item, with the top bit set for NULL | the items' bytes
 *
 * The items of a MAP or MULTISET alternate between key and value. Reading any item takes constant time. */
#pragma once

#include "column/value.h"

size_t packed_count(const silt_text *packed);
/* Long text is borrowed from the bytes that `packed` borrows. */
silt_value packed_get(const silt_text *packed, size_t index, const silt_type *item_type);
silt_text packed_make(silt_arena *arena, const silt_type *type, const silt_value *items, size_t count);

static inline const silt_type *packed_item_type(const silt_type *type, size_t index) {
    if (type->id == TYPE_ROW)
        return type->fields[index].type;
    return type->fields[type->id == TYPE_ARRAY ? 0 : index % 2].type;
}
