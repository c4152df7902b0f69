#include "base/memory.h"

#include <stdarg.h>
#include <stdio.h>
#include <unistd.h>

void silt_die(const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    fputs("FATAL:  ", stderr);
    vfprintf(stderr, format, arguments);
    fputc('\n', stderr);
    va_end(arguments);
    _exit(EXIT_FAILURE);
}

static void *checked(void *memory, size_t size) {
    if (!memory)
        silt_die("out of memory, asking for %zu bytes", size);
    return memory;
}

void *memory_new(size_t size) {
    return checked(calloc(1, MAX(size, 1)), size);
}

void *memory_resize(void *memory, size_t size) {
    return checked(realloc(memory, MAX(size, 1)), size);
}

void *vector_grow(void *items, size_t *capacity, size_t item_size) {
    *capacity = MAX(*capacity * 2, 8);
    return memory_resize(items, *capacity * item_size);
}
