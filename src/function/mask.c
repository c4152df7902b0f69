#include "function/mask.h"

#include "function/byte_scan.h"

uint8_t *mask_new(silt_arena *arena, uint8_t value, size_t count) {
    return memset(arena_alloc(arena, count), value, count);
}

const uint8_t *mask_of_nulls(silt_arena *arena, const silt_column *column, size_t count) {
    return column->nulls ? column->nulls : mask_new(arena, 0, count);
}

uint8_t *mask_union(silt_arena *arena, uint8_t *a, uint8_t *b, size_t count) {
    if (!a || !b || a == b)
        return a ? a : b;
    uint8_t *restrict result = arena_alloc(arena, count);
    for (size_t i = 0; i < count; i++)
        result[i] = a[i] | b[i];
    return result;
}

size_t mask_list(const uint8_t *mask, uint8_t value, size_t count, uint32_t *rows) {
    size_t listed = 0;
    size_t i = 0;
    for (; i + 64 <= count; i += 64) {
        for (uint64_t bits = scan_block((text_span){(const char *)mask + i, 64}, 0, (char)value); bits;
             bits &= bits - 1)
            rows[listed++] = (uint32_t)i + (uint32_t)__builtin_ctzll(bits);
    }
    for (; i < count; i++) {
        rows[listed] = (uint32_t)i;
        listed += mask[i] == value;
    }
    return listed;
}

silt_column column_zeros(silt_arena *arena, const silt_type *type, size_t count) {
    return (silt_column){.type = type, .values = arena_zeroed(arena, type_width(type) * count)};
}

static void blend_bytes(uint8_t *restrict target, const uint8_t *source, const uint8_t *mask, size_t count) {
    for (size_t i = 0; i < count; i++)
        target[i] ^= (target[i] ^ source[i]) & (uint8_t)-mask[i];
}

ALWAYS_INLINE void blend_words(uint64_t *restrict target, const uint64_t *source, const uint8_t *mask, size_t count) {
    for (size_t i = 0; i < count; i++)
        target[i] ^= (target[i] ^ source[i]) & -(uint64_t)mask[i];
}

/* Wide values are cheaper to copy where they are wanted than to mix everywhere. */
ALWAYS_INLINE void blend_wide(silt_text *restrict target, const silt_text *source, const uint8_t *mask, size_t count) {
    text_span bytes = {(const char *)mask, count};
    for (size_t i = 0; i < count; i += 64) {
        for (uint64_t bits = scan_block(bytes, i, 1); bits; bits &= bits - 1)
            target[i + (size_t)__builtin_ctzll(bits)] = source[i + (size_t)__builtin_ctzll(bits)];
    }
}

VECTORISED static void blend_values(void *target, const void *source, size_t width, const uint8_t *mask, size_t count) {
    if (width == 8)
        blend_words(target, source, mask, count);
    else if (width == 16)
        blend_wide(target, source, mask, count);
    else
        blend_bytes(target, source, mask, count);
}

void column_blend(silt_arena *arena, silt_column *target, const silt_column *source, const uint8_t *mask,
                  size_t count) {
    blend_values(target->values, source->values, type_width(target->type), mask, count);
    if (source->nulls && !target->nulls)
        target->nulls = mask_new(arena, 0, count);
    if (target->nulls)
        blend_bytes(target->nulls, mask_of_nulls(arena, source, count), mask, count);
}
