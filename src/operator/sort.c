/* The rows of a step are sorted in memory and written to the heap as a run, with their text beside them. At the end of
 * the input the runs are merged. Each is written and read once, from front to back, so spilling is sequential. */
#include "operator/sort.h"

#include "operator/sort_run.h"

enum { RUN_BYTES = 16 << 20, CHUNK_BYTES = 16 << 10 };

/* A stretch of a run. Each row follows its prefix. */
typedef struct {
    state_ref next;
    uint64_t count;
    char items[];
} run_chunk;

typedef struct {
    state_ref item; /* 0 once the run has ended. */
    uint64_t left;  /* In its chunk, counting that item. */
    state_ref next_chunk;
} run_cursor;

/* A run's next row, in the tournament. */
typedef struct {
    uint64_t prefix;
    size_t run;
} contender;

typedef struct {
    const operator_context *context;
    row_layout layout;
    sort_order order;
    size_t item_size;
    list_shape run_shape;
    state_ref runs; /* A state_list of the first chunk of each. */

    silt_arena held; /* The rows of the next run, or the merge. */
    VECTOR(sort_item) unsorted;

    size_t run_count; /* Not 0 while merging. */
    run_cursor *cursors;
    contender *losers; /* A tree with the runs for leaves. Each node has the loser of its match, and 0 the winner. */
} sorter;

static void sorter_free(void *resource) {
    sorter *op = resource;
    arena_free(&op->held);
    free(op->unsorted.items);
}

static bool sort_open(const void *spec, operator_context *context, void **self, silt_error *err) {
    (void)err;
    sorter *op = ARENA_NEW(context->arena, sorter);
    op->context = context;
    op->layout = row_layout_all(context->arena, context->output.fields, context->output.count);
    op->order = sort_order_of(context->heap, &op->layout, ((const sort_spec *)spec)->order);
    op->item_size = sizeof(uint64_t) + op->layout.size;
    op->run_shape = list_shape_of(context->heap, sizeof(state_ref));
    op->runs = heap_alloc_zeroed(context->heap, sizeof(state_list));
    arena_defer(context->arena, sorter_free, op);
    *self = op;
    return true;
}

static state_ref write_chunk(const sorter *op, const sort_item *items, size_t count) {
    enum { AHEAD = 8 };
    state_heap *heap = op->context->heap;
    const size_t size = sizeof(run_chunk) + count * op->item_size;
    state_ref ref = heap_alloc(heap, size);
    run_chunk *chunk = heap_write(heap, ref, size);
    *chunk = (run_chunk){.count = count};
    for (size_t i = 0; i < count; i++) {
        char *item = chunk->items + i * op->item_size;
        __builtin_prefetch(items[MIN(i + AHEAD, count - 1)].row);
        *(uint64_t *)item = items[i].prefix;
        copy_words(item + sizeof(uint64_t), items[i].row, op->layout.size);
    }
    for (size_t i = 0; op->layout.text_count && i < count; i++)
        row_keep(heap, &op->layout, chunk->items + i * op->item_size + sizeof(uint64_t));
    return ref;
}

static void write_run(sorter *op) {
    state_heap *heap = op->context->heap;
    const size_t count = op->unsorted.count;
    const size_t chunk_rows = MAX((CHUNK_BYTES - sizeof(run_chunk)) / op->item_size, 1);
    sort_items(&op->order, op->unsorted.items, ARENA_ARRAY(&op->held, sort_item, count), count);
    state_list *runs = HEAP_WRITE(heap, state_list, op->runs);
    size_t pins = heap_pins(heap);
    state_ref previous = 0;
    for (size_t first = 0; first < count; first += chunk_rows) {
        state_ref chunk = write_chunk(op, op->unsorted.items + first, MIN(chunk_rows, count - first));
        if (previous)
            HEAP_WRITE(heap, run_chunk, previous)->next = chunk;
        else
            *(state_ref *)list_insert(&op->run_shape, runs, runs->count) = chunk;
        previous = chunk;
        heap_unpin(heap, pins);
    }
    op->unsorted.count = 0;
    arena_reset(&op->held);
}

static bool sort_push(void *self, int input, const silt_batch *changes, silt_error *err) {
    (void)input, (void)err;
    sorter *op = self;
    silt_arena *scratch = op->context->scratch;
    const size_t count = changes->row_count;
    silt_column *columns = ARENA_ARRAY(scratch, silt_column, changes->column_count);
    for (int c = 0; c < changes->column_count; c++) {
        columns[c] = changes->columns[c];
        if (columns[c].type->storage == STORAGE_TEXT) {
            columns[c].texts = arena_copy(scratch, columns[c].texts, count * sizeof(silt_text));
            column_own_text(&op->held, &columns[c], count);
        }
    }
    char *rows = arena_alloc(&op->held, count * op->layout.size);
    rows_encode(&op->layout, columns, count, rows, op->layout.size);
    uint64_t *prefixes = ARENA_ARRAY(scratch, uint64_t, count);
    sort_prefixes(op->order.keys.items[0], changes, prefixes);
    for (size_t i = 0; i < count; i++)
        VECTOR_PUSH(&op->unsorted, ((sort_item){prefixes[i], rows + i * op->layout.size}));
    if (arena_used(&op->held) >= RUN_BYTES)
        write_run(op);
    return true;
}

static const char *item_of(const sorter *op, size_t run) {
    return heap_read(op->context->heap, op->cursors[run].item, op->item_size);
}

static void enter_chunk(const sorter *op, size_t run, state_ref ref) {
    op->cursors[run] = (run_cursor){0};
    if (ref) {
        const run_chunk *chunk = HEAP_READ(op->context->heap, run_chunk, ref);
        op->cursors[run] = (run_cursor){ref + sizeof(run_chunk), chunk->count, chunk->next};
    }
}

static contender contender_of(const sorter *op, size_t run) {
    return (contender){op->cursors[run].item ? *(const uint64_t *)item_of(op, run) : UINT64_MAX, run};
}

static bool wins_tie(const sorter *op, size_t run, size_t other) {
    if (!op->cursors[run].item || !op->cursors[other].item)
        return op->cursors[run].item;
    int sign = sort_compare(&op->order, item_of(op, run) + sizeof(uint64_t), item_of(op, other) + sizeof(uint64_t));
    return sign ? sign < 0 : run < other;
}

/* Leaves the loser at the node, and gives the winner. */
static inline contender play(const sorter *op, size_t node, contender climber) {
    contender pair[2] = {climber, op->losers[node]};
    bool holder_wins = pair[1].prefix < climber.prefix;
    if (UNLIKELY(pair[1].prefix == climber.prefix))
        holder_wins = wins_tie(op, pair[1].run, climber.run);
    op->losers[node] = pair[!holder_wins];
    return pair[holder_wins];
}

static contender play_subtree(const sorter *op, size_t node, size_t pins) {
    heap_unpin(op->context->heap, pins);
    if (node >= op->run_count)
        return contender_of(op, node - op->run_count);
    op->losers[node] = play_subtree(op, 2 * node, pins);
    return play(op, node, play_subtree(op, 2 * node + 1, pins));
}

static void start_merge(sorter *op) {
    state_heap *heap = op->context->heap;
    state_list *runs = HEAP_WRITE(heap, state_list, op->runs);
    if (runs->count == 0)
        return;
    op->run_count = runs->count;
    op->cursors = ARENA_ARRAY(&op->held, run_cursor, op->run_count);
    op->losers = ARENA_ARRAY(&op->held, contender, op->run_count);
    size_t pins = heap_pins(heap);
    for (size_t run = 0; run < op->run_count; run++) {
        enter_chunk(op, run, *(const state_ref *)list_read(&op->run_shape, runs, run));
        heap_unpin(heap, pins);
    }
    list_erase(&op->run_shape, runs, 0, runs->count);
    op->losers[0] = play_subtree(op, 1, pins);
}

static bool sort_advance(void *self, const operator_progress *progress, silt_error *err) {
    (void)err;
    sorter *op = self;
    if (op->unsorted.count)
        write_run(op);
    if (progress->watermark == WATERMARK_END)
        start_merge(op);
    return true;
}

static const char *take_least(const sorter *op) {
    enum { AHEAD_BYTES = 256 };
    const size_t run = op->losers[0].run;
    run_cursor *cursor = &op->cursors[run];
    const char *item = item_of(op, run);
    __builtin_prefetch(item + op->item_size + AHEAD_BYTES);
    cursor->item += op->item_size;
    if (--cursor->left == 0)
        enter_chunk(op, run, cursor->next_chunk);
    contender winner = contender_of(op, run);
    for (size_t node = (run + op->run_count) / 2; node > 0; node /= 2)
        winner = play(op, node, winner);
    op->losers[0] = winner;
    return item + sizeof(uint64_t);
}

static bool sort_pull(void *self, silt_batch *out, operator_flow *flow, silt_error *err) {
    (void)err;
    sorter *op = self;
    const operator_context *context = op->context;
    if (op->run_count == 0)
        return true;
    const char **rows = ARENA_ARRAY(context->scratch, const char *, context->batch_rows);
    int64_t *due_us = ARENA_ARRAY(context->scratch, int64_t, context->batch_rows);
    size_t count = 0;
    for (; count < context->batch_rows && op->cursors[op->losers[0].run].item; count++) {
        rows[count] = take_least(op);
        due_us[count] = WATERMARK_END;
    }
    if (count == 0) {
        op->run_count = 0;
        return true;
    }
    *out = batch_new(context->scratch, op->layout.column_count, count);
    rows_decode(context->heap, &op->layout, rows, count, context->scratch, out->columns);
    operator_label_due(context, out, due_us, ARENA_ZEROS(context->scratch, uint64_t, count));
    *flow = FLOW_MORE;
    return true;
}

const operator_type sort_operator = {
    .name = "Sort",
    .open = sort_open,
    .push = sort_push,
    .advance = sort_advance,
    .pull = sort_pull,
};
