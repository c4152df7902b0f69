#include "base/arena.h"

#include <stdarg.h>
#include <stdio.h>

enum { FIRST_BLOCK_BYTES = 16 << 10, USUAL_BLOCK_BYTES = 512 << 10 };

struct arena_block {
    arena_block *next;
    size_t size, used_before;
    _Alignas(16) char bytes[];
};

struct arena_cleanup {
    arena_cleanup *previous;
    void (*release)(void *);
    void *resource;
};

void *arena_alloc_slow(silt_arena *arena, size_t size) {
    arena_block *previous = arena->current;
    arena_block **link = previous ? &previous->next : &arena->first;
    size_t used_before = previous ? previous->used_before + previous->size : 0;
    arena_block *block = *link;
    if (!block || block->size < size) {
        /* A spare block that is too small is replaced, so an arena that is reused does not creep. */
        arena_block *rest = block ? block->next : NULL;
        size_t usual = MIN(FIRST_BLOCK_BYTES + used_before, (size_t)USUAL_BLOCK_BYTES);
        size_t capacity = MAX(round_up(size + size / 8, 16), usual);
        free(block);
        block = memory_resize(NULL, sizeof *block + capacity + ARENA_SLACK);
        block->next = rest;
        block->size = capacity;
        memset(block->bytes + capacity, 0, ARENA_SLACK);
        *link = block;
    }
    block->used_before = used_before;
    arena->current = block;
    arena->next = block->bytes + size;
    arena->end = block->bytes + block->size;
    return block->bytes;
}

void *arena_zeroed(silt_arena *arena, size_t size) {
    return memset(arena_alloc(arena, size), 0, size);
}

void *arena_copy(silt_arena *arena, const void *memory, size_t size) {
    void *copy = arena_alloc(arena, size);
    return size ? memcpy(copy, memory, size) : copy;
}

char *arena_strndup(silt_arena *arena, const char *text, size_t length) {
    char *copy = arena_alloc(arena, length + 1);
    if (length)
        memcpy(copy, text, length);
    copy[length] = '\0';
    return copy;
}

char *arena_strdup(silt_arena *arena, const char *text) {
    return arena_strndup(arena, text, strlen(text));
}

char *arena_printf(silt_arena *arena, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    size_t size = (size_t)vsnprintf(NULL, 0, format, arguments) + 1;
    va_end(arguments);
    char *text = arena_alloc(arena, size);
    va_start(arguments, format);
    vsnprintf(text, size, format, arguments);
    va_end(arguments);
    return text;
}

void *arena_vector_grow(silt_arena *arena, void *items, size_t *capacity, size_t item_size) {
    size_t old_size = *capacity * item_size;
    *capacity = MAX(*capacity * 2, 4);
    void *grown = arena_alloc(arena, *capacity * item_size);
    return old_size ? memcpy(grown, items, old_size) : grown;
}

void arena_defer(silt_arena *arena, void (*release)(void *), void *resource) {
    arena_cleanup *cleanup = ARENA_NEW(arena, arena_cleanup);
    *cleanup = (arena_cleanup){arena->cleanups, release, resource};
    arena->cleanups = cleanup;
}

arena_mark arena_here(const silt_arena *arena) {
    return (arena_mark){arena->current, arena->next, arena->cleanups};
}

void arena_rewind(silt_arena *arena, arena_mark mark) {
    while (arena->cleanups != mark.cleanups) {
        arena_cleanup *cleanup = arena->cleanups;
        arena->cleanups = cleanup->previous;
        cleanup->release(cleanup->resource);
    }
    arena->current = mark.block;
    arena->next = mark.next;
    arena->end = mark.block ? mark.block->bytes + mark.block->size : NULL;
}

void arena_reset(silt_arena *arena) {
    arena_rewind(arena, (arena_mark){0});
}

size_t arena_used(const silt_arena *arena) {
    return arena->current ? arena->current->used_before + (size_t)(arena->next - arena->current->bytes) : 0;
}

void arena_free(silt_arena *arena) {
    arena_reset(arena);
    while (arena->first) {
        arena_block *block = arena->first;
        arena->first = block->next;
        free(block);
    }
}

void arena_free_untyped(void *arena) {
    arena_free(arena);
}
