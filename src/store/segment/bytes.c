#include "store/segment/bytes.h"

struct chunk_allocation {
    struct chunk_allocation *previous;
    _Alignas(16) char bytes[];
};

void *chunk_alloc(chunk_memory *memory, size_t size) {
    size_t whole = sizeof(struct chunk_allocation) + size + CHUNK_SLACK;
    struct chunk_allocation *allocation = memory_resize(NULL, whole);
    memset(allocation->bytes + size, 0, CHUNK_SLACK);
    allocation->previous = memory->last;
    memory->last = allocation;
    memory->bytes += whole;
    return allocation->bytes;
}

void chunk_memory_free(chunk_memory *memory) {
    while (memory->last) {
        struct chunk_allocation *allocation = memory->last;
        memory->last = allocation->previous;
        free(allocation);
    }
    memory->bytes = 0;
}
