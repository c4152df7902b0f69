/* base/memory.h: heap allocation that does not return failure.
 * Input is bounded by stated limits before memory is sized by it, so running out ends the process with a message. */
#pragma once

#include "base/macros.h"

#include <stdlib.h>
#include <string.h>

_Noreturn PRINTF_LIKE(1, 2) void silt_die(const char *format, ...);

/* Release with free(). */
__attribute__((returns_nonnull)) void *memory_new(size_t size); /* Zeroed. */
__attribute__((returns_nonnull)) void *memory_resize(void *memory, size_t size);

/* A growable array on the heap, empty when zeroed. Release with free(vector.items). */
#define VECTOR(T)                                                                                                      \
    struct {                                                                                                           \
        T *items;                                                                                                      \
        size_t count, capacity;                                                                                        \
    }

void *vector_grow(void *items, size_t *capacity, size_t item_size);

#define VECTOR_PUSH(vector, ...)                                                                                       \
    do {                                                                                                               \
        if ((vector)->count == (vector)->capacity)                                                                     \
            (vector)->items = vector_grow((vector)->items, &(vector)->capacity, sizeof(__typeof__(*(vector)->items))); \
        (vector)->items[(vector)->count] = __VA_ARGS__;                                                                \
        (vector)->count++;                                                                                             \
    } while (0)
