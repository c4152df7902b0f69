/* Changes are queued by ref, and dropped rows are released only when the queue is empty.
 * When folding, a partition's mark says that the fold has noted what it showed at the start of the step. Otherwise it
 * says that the partition is on the list of those that may be empty. */
#include "operator/top_n.h"

#include "operator/expiry.h"
#include "operator/fold.h"
#include "operator/rank_changes.h"

enum { NOTE_ITEMS, NOTE_ENDS, NOTE_COUNT }; /* The items that partitions showed, and where those of each one end. */

typedef struct {
    const operator_context *context;
    ranked_rows *ranked;
    rank_queue queue;
    size_t emitted; /* Of the queue. */
    bool has_more;  /* After the queue. */

    ranked_offers offers; /* Without a fold, they are worked on in `pull`. */
    size_t next_offer;

    step_fold *fold;
    fold_run run;
    size_t next_in_run;
    uint64_t step_sequence; /* Rows from here on came in this step, so nobody has seen them. */
    silt_buffer shown_now;
} top_n;

static void top_n_free(void *resource) {
    top_n *op = resource;
    free(op->queue.items);
    buffer_free(&op->shown_now);
}

static bool release_expired(void *ranked, state_ref entry) {
    ranked_clear_partition(ranked, entry);
    ranked_release(ranked, 0);
    return true;
}

void *top_n_over(ranked_rows *ranked) {
    const operator_context *context = ranked->context;
    top_n *op = ARENA_NEW(context->arena, top_n);
    op->context = context;
    op->ranked = ranked;
    op->fold = ranked->spec->folds ? fold_new(context, NOTE_COUNT) : NULL;
    arena_defer(context->arena, top_n_free, op);
    return op;
}

static bool top_n_open(const void *spec, operator_context *context, void **self, silt_error *err) {
    (void)err;
    ranked_rows *ranked = ranked_open(spec, context);
    expiry_watch(context, &ranked->partitions, release_expired, ranked);
    *self = top_n_over(ranked);
    return true;
}

static void append_shown(const ranked_rows *ranked, const state_list *items, silt_buffer *out) {
    const uint64_t end = MIN(ranked->spec->last, items->count);
    size_t run = 0;
    for (uint64_t i = ranked->spec->first - 1; i < end; i += run) {
        state_ref ref = list_locate(&ranked->shape, items, i, &run);
        size_t size = MIN(run, end - i) * sizeof(ranked_item);
        memcpy(buffer_reserve(out, size), heap_read(ranked->heap, ref, size), size);
        out->length += size;
    }
}

static void note_partition(const top_n *op, ranked_partition *partition) {
    silt_buffer *notes = op->fold->notes;
    partition->is_marked = true;
    append_shown(op->ranked, &partition->items, &notes[NOTE_ITEMS]);
    *(size_t *)buffer_reserve(&notes[NOTE_ENDS], sizeof(size_t)) = notes[NOTE_ITEMS].length / sizeof(ranked_item);
    notes[NOTE_ENDS].length += sizeof(size_t);
}

static void fold_batch(top_n *op, const ranked_offers *offers) {
    ranked_rows *ranked = op->ranked;
    if (op->fold->count == 0)
        op->step_sequence = ranked_sequence(ranked);
    uint32_t *firsts = ARENA_ARRAY(op->context->scratch, uint32_t, offers->batch.row_count);
    size_t count = 0;
    for (size_t i = 0; i < offers->batch.row_count; i++) {
        uint64_t position = 0;
        bool has_effect = ranked_locate(ranked, offers, i, &position);
        if (!has_effect && !ranked->spec->input_retracts)
            continue;
        ranked_partition *partition = ranked_write(ranked, offers->entries[i]);
        if (!partition->is_marked) {
            note_partition(op, partition);
            firsts[count++] = (uint32_t)i;
        }
        if (has_effect)
            ranked_apply(ranked, offers, i, position);
    }
    fold_add(op->fold, &offers->batch, offers->entries, firsts, count);
    ranked_end_batch(ranked);
    ranked_release(ranked, op->step_sequence);
}

static bool top_n_push(void *self, int input, const silt_batch *changes, silt_error *err) {
    (void)input, (void)err;
    top_n *op = self;
    op->offers = ranked_offer(op->ranked, changes);
    op->next_offer = 0;
    if (op->fold)
        fold_batch(op, &op->offers);
    return true;
}

static bool top_n_advance(void *self, const operator_progress *progress, silt_error *err) {
    (void)err;
    top_n *op = self;
    op->offers = (ranked_offers){0};
    op->next_offer = 0;
    if (op->fold)
        fold_close(op->fold, progress->watermark);
    return true;
}

static void remove_empty_partitions(const top_n *op) {
    const ranked_offers *offers = &op->offers;
    state_ref *empty = ARENA_ARRAY(op->context->scratch, state_ref, offers->batch.row_count);
    size_t count = 0;
    for (size_t i = 0; i < offers->batch.row_count; i++) {
        const ranked_partition *partition = HEAP_READ(op->ranked->heap, ranked_partition, offers->entries[i]);
        if (partition->items.count == 0 && !partition->is_marked) {
            ranked_write(op->ranked, offers->entries[i])->is_marked = true;
            empty[count++] = offers->entries[i];
        }
    }
    for (size_t i = 0; i < count; i++)
        table_remove(&op->ranked->partitions, empty[i]);
}

/* Returns whether offers are left. */
static bool queue_offers(top_n *op) {
    ranked_rows *ranked = op->ranked;
    const ranked_offers *offers = &op->offers;
    while (op->next_offer < offers->batch.row_count && op->queue.count < op->context->batch_rows) {
        size_t offer = op->next_offer++;
        uint64_t position = 0;
        if (!ranked_locate(ranked, offers, offer, &position))
            continue;
        bool is_leaving = row_kind_retracts(batch_kind(&offers->batch, offer));
        if (!is_leaving)
            ranked_insert(ranked, offers, offer, position);
        const state_list *items = &HEAP_READ(ranked->heap, ranked_partition, offers->entries[offer])->items;
        rank_changes_of_row(ranked, items, position, is_leaving, (uint32_t)offer, &op->queue);
        ranked_drop(ranked, offers, offer, position);
    }
    if (op->next_offer < offers->batch.row_count)
        return true;
    if (ranked->spec->input_retracts) {
        ranked_end_batch(ranked);
        remove_empty_partitions(op);
    }
    return false;
}

static void queue_partition(top_n *op, size_t in_run) {
    const silt_buffer *notes = op->fold->notes;
    const size_t *ends = (const size_t *)notes[NOTE_ENDS].data;
    const size_t noted = op->run.first + in_run;
    const size_t start = noted ? ends[noted - 1] : 0;
    shown_items before = {.count = ends[noted] - start};
    if (before.count)
        before.items = (const ranked_item *)notes[NOTE_ITEMS].data + start;

    ranked_partition *partition = ranked_write(op->ranked, op->run.entries[in_run]);
    partition->is_marked = false;
    op->shown_now.length = 0;
    append_shown(op->ranked, &partition->items, &op->shown_now);
    shown_items after = {(const ranked_item *)op->shown_now.data, op->shown_now.length / sizeof(ranked_item)};
    rank_changes_between(op->ranked, before, after, (uint32_t)in_run, &op->queue);
    if (partition->items.count == 0)
        table_remove(&op->ranked->partitions, op->run.entries[in_run]);
}

/* Returns whether the step may have more to give. */
static bool queue_folded(top_n *op) {
    if (!op->fold->is_emitting)
        return false;
    operator_flow flow = FLOW_DONE;
    if (op->next_in_run == op->run.count) {
        op->next_in_run = 0;
        op->run.count = 0;
        if (!fold_next(op->fold, &op->run, &flow)) {
            ranked_release(op->ranked, 0);
            return false;
        }
    }
    while (op->next_in_run < op->run.count && op->queue.count < op->context->batch_rows)
        queue_partition(op, op->next_in_run++);
    return true;
}

static silt_batch take_changes(top_n *op) {
    silt_arena *scratch = op->context->scratch;
    const rank_change *changes = op->queue.items + op->emitted;
    size_t count = MIN(op->queue.count - op->emitted, 2 * op->context->batch_rows);
    count += changes[count - 1].kind == ROW_UPDATE_BEFORE; /* An update stays in one batch. */
    state_ref *rows = ARENA_ARRAY(scratch, state_ref, count);
    int64_t *ranks = ARENA_ARRAY(scratch, int64_t, count);
    uint32_t *causes = ARENA_ARRAY(scratch, uint32_t, count);
    uint8_t *kinds = arena_alloc(scratch, count);
    for (size_t i = 0; i < count; i++) {
        rows[i] = changes[i].row;
        ranks[i] = changes[i].rank;
        causes[i] = changes[i].cause;
        kinds[i] = changes[i].kind;
    }
    op->emitted += count;

    silt_batch batch = ranked_decode(op->ranked, rows, ranks, count);
    batch.kinds = kinds;
    if (op->fold)
        fold_label(op->fold, &op->run, causes, &batch);
    else
        batch_follow(scratch, &batch, &op->offers.batch, causes);
    return batch;
}

static bool top_n_pull(void *self, silt_batch *out, operator_flow *flow, silt_error *err) {
    (void)err;
    top_n *op = self;
    if (op->queue.count == 0)
        op->has_more = op->fold ? queue_folded(op) : queue_offers(op);
    if (op->queue.count)
        *out = take_changes(op);
    if (op->emitted == op->queue.count) {
        op->queue.count = op->emitted = 0;
        if (!op->fold)
            ranked_release(op->ranked, 0);
    }
    if (op->has_more || op->queue.count)
        *flow = FLOW_MORE;
    return true;
}

const operator_type top_n_operator = {
    .name = "TopN",
    .open = top_n_open,
    .push = top_n_push,
    .advance = top_n_advance,
    .pull = top_n_pull,
};
