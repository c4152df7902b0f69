/* base/arena.h: memory that shares one lifetime and is freed whole. One thread at a time.
 * A zeroed arena is ready for use. Allocations are 16-byte aligned, and ARENA_SLACK bytes past the end of each may be
 * read, so that vector loads need no tail case. */
#pragma once

#include "base/memory.h"

enum { ARENA_SLACK = 64 };

typedef struct arena_block arena_block;
typedef struct arena_cleanup arena_cleanup;

typedef struct silt_arena {
    char *next, *end;
    arena_block *first, *current;
    arena_cleanup *cleanups;
} silt_arena;

__attribute__((returns_nonnull)) void *arena_alloc_slow(silt_arena *arena, size_t size);

/* Not zeroed. */
__attribute__((returns_nonnull)) static inline void *arena_alloc(silt_arena *arena, size_t size) {
    size = round_up(size, 16);
    if (UNLIKELY(!arena->next || size >= (size_t)(arena->end - arena->next)))
        return arena_alloc_slow(arena, size);
    char *memory = arena->next;
    arena->next += size;
    return memory;
}

__attribute__((returns_nonnull)) void *arena_zeroed(silt_arena *arena, size_t size);
__attribute__((returns_nonnull)) void *arena_copy(silt_arena *arena, const void *memory, size_t size);
char *arena_strndup(silt_arena *arena, const char *text, size_t length);
char *arena_strdup(silt_arena *arena, const char *text);
PRINTF_LIKE(2, 3) char *arena_printf(silt_arena *arena, const char *format, ...);

#define ARENA_NEW(arena, T) ((T *)arena_zeroed(arena, sizeof(T)))
#define ARENA_ZEROS(arena, T, count) ((T *)arena_zeroed(arena, sizeof(T) * (size_t)(count)))
#define ARENA_ARRAY(arena, T, count) ((T *)arena_alloc(arena, sizeof(T) * (size_t)(count))) /* Not zeroed. */

/* VECTOR_PUSH for a vector whose items live in an arena. */
void *arena_vector_grow(silt_arena *arena, void *items, size_t *capacity, size_t item_size);
#define ARENA_PUSH(arena, vector, ...)                                                                                 \
    do {                                                                                                               \
        if ((vector)->count == (vector)->capacity)                                                                     \
            (vector)->items =                                                                                          \
                arena_vector_grow(arena, (vector)->items, &(vector)->capacity, sizeof(__typeof__(*(vector)->items)));  \
        (vector)->items[(vector)->count] = __VA_ARGS__;                                                                \
        (vector)->count++;                                                                                             \
    } while (0)

/* Calls release(resource) when the memory allocated at this point is given up, the latest first. */
void arena_defer(silt_arena *arena, void (*release)(void *), void *resource);

typedef struct {
    arena_block *block;
    char *next;
    arena_cleanup *cleanups;
} arena_mark;

arena_mark arena_here(const silt_arena *arena);
/* Gives up what was allocated since `mark`, or everything. The blocks are kept for reuse. */
void arena_rewind(silt_arena *arena, arena_mark mark);
void arena_reset(silt_arena *arena);
/* Bytes handed out, with the unused ends of blocks. */
size_t arena_used(const silt_arena *arena);
/* Leaves the arena empty and ready for use. */
void arena_free(silt_arena *arena);
/* arena_free, for arena_defer. */
void arena_free_untyped(void *arena);
