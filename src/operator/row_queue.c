#include "operator/row_queue.h"

/* As large as a list's leaf, which can then reuse the chunks of the rows that move into it. */
enum { CHUNK_BYTES = 2048, LEAST_CHUNK_ROWS = 8 };

/* A chunk is the ref of the next, and then its rows. */
typedef struct {
    state_ref first, last;
    uint64_t taken, added; /* Of the first chunk's rows, and of the last's. */
} queue_root;

row_queue row_queue_open(state_heap *heap, row_layout row) {
    size_t chunk_rows = MAX((CHUNK_BYTES - sizeof(state_ref)) / row.size, (size_t)LEAST_CHUNK_ROWS);
    return (row_queue){heap, heap_alloc_zeroed(heap, sizeof(queue_root)), row, chunk_rows};
}

static size_t row_offset(const row_queue *queue, size_t row) {
    return sizeof(state_ref) + row * queue->row.size;
}

static void add_chunk(const row_queue *queue, queue_root *root) {
    const state_ref chunk = heap_alloc(queue->heap, row_offset(queue, queue->chunk_rows));
    *(root->last ? HEAP_WRITE(queue->heap, state_ref, root->last) : &root->first) = chunk;
    root->last = chunk;
    root->added = 0;
}

void row_queue_add(const row_queue *queue, const char *const *rows, size_t count) {
    const size_t size = queue->row.size;
    queue_root *root = HEAP_WRITE(queue->heap, queue_root, queue->root);
    for (size_t done = 0; done < count;) {
        if (!root->last || root->added == queue->chunk_rows)
            add_chunk(queue, root);
        const size_t run = MIN(count - done, queue->chunk_rows - root->added);
        char *target = heap_write(queue->heap, root->last + row_offset(queue, root->added), run * size);
        for (size_t i = 0; i < run; i++, target += size) {
            copy_words(target, rows[done + i], size);
            row_keep(queue->heap, &queue->row, target);
        }
        root->added += run;
        done += run;
    }
}

const char *row_queue_front(const row_queue *queue) {
    const queue_root *root = HEAP_READ(queue->heap, queue_root, queue->root);
    return root->first ? heap_read(queue->heap, root->first + row_offset(queue, root->taken), queue->row.size) : NULL;
}

static void drop_first_chunk(const row_queue *queue, queue_root *root) {
    const state_ref chunk = root->first;
    if (chunk == root->last)
        *root = (queue_root){0};
    else
        *root = (queue_root){*HEAP_READ(queue->heap, state_ref, chunk), root->last, 0, root->added};
    heap_free(queue->heap, chunk, row_offset(queue, queue->chunk_rows));
}

queued_rows row_queue_take(const row_queue *queue, size_t most, silt_arena *arena) {
    if (!row_queue_front(queue))
        return (queued_rows){0};
    const size_t size = queue->row.size;
    queue_root *root = HEAP_WRITE(queue->heap, queue_root, queue->root);
    queued_rows taken = {ARENA_ARRAY(arena, const char *, most)};
    while (root->first && taken.count < most) {
        const size_t held = root->first == root->last ? root->added : queue->chunk_rows;
        const size_t run = MIN(most - taken.count, held - root->taken);
        const state_ref first = root->first + row_offset(queue, root->taken);
        const char *copies = arena_copy(arena, heap_read(queue->heap, first, run * size), run * size);
        for (size_t i = 0; i < run; i++)
            taken.rows[taken.count++] = copies + i * size;
        root->taken += run;
        if (root->taken == held)
            drop_first_chunk(queue, root);
    }
    return taken;
}
