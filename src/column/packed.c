#include "column/packed.h"

#define NULL_BIT UINT32_C(0x80000000)

static uint32_t word_at(const char *bytes, size_t index) {
    uint32_t word;
    memcpy(&word, bytes + index * sizeof word, sizeof word);
    return word;
}

size_t packed_count(const silt_text *packed) {
    /* The empty view that fills a NULL row reads as no items. */
    return word_at(packed->prefix, 0);
}

silt_value packed_get(const silt_text *packed, size_t index, const silt_type *item_type) {
    const char *bytes = text_data(packed);
    uint32_t end = word_at(bytes, 1 + index);
    if (end & NULL_BIT)
        return NULL_VALUE;
    uint32_t start = index ? word_at(bytes, index) & ~NULL_BIT : 0;
    const char *item = bytes + (1 + packed_count(packed)) * sizeof(uint32_t) + start;
    silt_value value = {.i128 = 0};
    if (item_type->storage == STORAGE_TEXT)
        value.text = text_view(item, end - start);
    else
        memcpy(&value, item, end - start);
    return value;
}

static size_t item_size(const silt_type *type, const silt_value *item) {
    if (item->is_null)
        return 0;
    return type->storage == STORAGE_TEXT ? item->text.length : type_width(type);
}

silt_text packed_make(silt_arena *arena, const silt_type *type, const silt_value *items, size_t count) {
    size_t header_size = (1 + count) * sizeof(uint32_t);
    size_t size = header_size;
    for (size_t i = 0; i < count; i++)
        size += item_size(packed_item_type(type, i), &items[i]);
    if (size >= NULL_BIT)
        silt_die("a nested value of %zu bytes cannot be held", size);

    uint32_t *header = arena_alloc(arena, size);
    char *body = (char *)header + header_size;
    uint32_t end = 0;
    header[0] = (uint32_t)count;
    for (size_t i = 0; i < count; i++) {
        const silt_type *item_type = packed_item_type(type, i);
        size_t length = item_size(item_type, &items[i]);
        if (length) {
            bool is_text = item_type->storage == STORAGE_TEXT;
            memcpy(body + end, is_text ? text_data(&items[i].text) : (const char *)&items[i], length);
        }
        end += (uint32_t)length;
        header[1 + i] = end | (items[i].is_null ? NULL_BIT : 0);
    }
    return text_view((const char *)header, size);
}
