/* A record's mark says that it is in this step's fold. The fold's note then owns the row that the step began with. */
#include "operator/deduplicate.h"

#include "operator/expiry.h"
#include "operator/fold.h"
#include "operator/kept_rows.h"

typedef struct {
    const deduplicate_spec *spec;
    const operator_context *context;
    bool keeps_keys_only; /* The first row to arrive is never replaced, so it need not be kept. */
    state_table keys;
    kept_rows kept;
    step_fold *fold;
    silt_batch pending; /* Worked on in `pull`, because the output may point into the heap. */
} deduplicate;

static bool deduplicate_open(const void *untyped, operator_context *context, void **self, silt_error *err) {
    (void)err;
    const deduplicate_spec *spec = untyped;
    deduplicate *op = ARENA_NEW(context->arena, deduplicate);
    op->spec = spec;
    op->context = context;
    op->keeps_keys_only = spec->time_column < 0 && !spec->keeps_last;
    if (op->keeps_keys_only) {
        row_layout key = row_layout_pick(context->arena, context->inputs[0].fields, spec->key);
        op->keys = table_open(context->heap, key, sizeof(uint64_t));
        expiry_watch(context, &op->keys, NULL, NULL);
    } else {
        op->kept = kept_open(context, spec->key);
        expiry_watch(context, &op->kept.table, kept_release, &op->kept);
        op->fold = spec->folds ? fold_new(context, 1) : NULL;
    }
    *self = op;
    return true;
}

static silt_batch first_arrivals(const deduplicate *op, const silt_batch *input) {
    silt_arena *scratch = op->context->scratch;
    state_ref *entries = ARENA_ARRAY(scratch, state_ref, input->row_count);
    table_upsert(&op->keys, batch_pick(scratch, input, op->spec->key), input->row_count, scratch, entries);
    uint32_t *rows = ARENA_ARRAY(scratch, uint32_t, input->row_count);
    size_t count = 0;
    for (size_t i = 0; i < input->row_count; i++) {
        if (!*HEAP_READ(op->keys.heap, uint64_t, entries[i])) {
            *HEAP_WRITE(op->keys.heap, uint64_t, entries[i]) = true;
            rows[count++] = (uint32_t)i;
        }
    }
    return count == input->row_count ? *input : batch_gather(scratch, input, rows, count);
}

ALWAYS_INLINE bool replaces(const deduplicate *op, const char *row, const char *record) {
    const row_layout *layout = &op->kept.layout;
    const int time = op->spec->time_column;
    if (!kept_is_present(record))
        return true;
    if (time < 0)
        return !row_equal(op->context->heap, layout, row, record);
    bool is_earlier = row_i64(layout, row, time) < row_i64(layout, record, time);
    return is_earlier != op->spec->keeps_last;
}

static silt_batch every_change(const deduplicate *op, const silt_batch *input) {
    const kept_rows *kept = &op->kept;
    kept_offers offers = kept_offer(kept, input);
    row_changes changes = row_changes_new(kept, input->row_count);
    for (size_t i = 0; i < input->row_count; i++) {
        char *record = kept_write(kept, offers.entries[i]);
        const char *row = offers.rows + i * kept->layout.size;
        if (replaces(op, row, record))
            kept_replace(kept, record, row, op->spec->emits_update_before, &changes, i);
    }
    return row_changes_batch(kept, &changes, input);
}

static void fold_batch(const deduplicate *op, const silt_batch *input) {
    const kept_rows *kept = &op->kept;
    const size_t size = kept->layout.size;
    kept_offers offers = kept_offer(kept, input);
    char *old_rows = buffer_reserve(op->fold->notes, input->row_count * size);
    uint32_t *firsts = ARENA_ARRAY(op->context->scratch, uint32_t, input->row_count);
    size_t count = 0;
    for (size_t i = 0; i < input->row_count; i++) {
        char *record = kept_write(kept, offers.entries[i]);
        const char *row = offers.rows + i * size;
        if (!replaces(op, row, record))
            continue;
        if (record[0] & KEPT_MARKED) {
            row_release(op->context->heap, &kept->layout, record);
        } else {
            copy_words(old_rows + count * size, record, size);
            firsts[count++] = (uint32_t)i;
            record[0] |= KEPT_MARKED;
        }
        kept_store(kept, record, row);
    }
    op->fold->notes->length += count * size;
    fold_add(op->fold, input, offers.entries, firsts, count);
}

static silt_batch folded_changes(const deduplicate *op, const fold_run *run) {
    const kept_rows *kept = &op->kept;
    state_heap *heap = op->context->heap;
    for (size_t i = 0; i < run->count; i++)
        heap_prefetch(heap, run->entries[i]);

    row_changes changes = row_changes_new(kept, run->count);
    for (size_t i = 0; i < run->count; i++) {
        char *record = kept_write(kept, run->entries[i]);
        const char *old = op->fold->notes->data + (run->first + i) * kept->layout.size;
        record[0] &= ~KEPT_MARKED;
        if (!kept_is_present(old)) {
            row_changes_add(&changes, ROW_INSERT, record, i);
        } else if (op->spec->time_column >= 0 || !row_equal(heap, &kept->layout, old, record)) {
            if (op->spec->emits_update_before)
                row_changes_add(&changes, ROW_UPDATE_BEFORE, old, i);
            row_changes_add(&changes, ROW_UPDATE_AFTER, record, i);
        }
        row_release(heap, &kept->layout, old);
    }
    silt_batch batch = kept_decode(kept, changes.rows, changes.count);
    batch.kinds = changes.kinds;
    fold_label(op->fold, run, changes.causes, &batch);
    return batch;
}

static bool deduplicate_push(void *self, int input, const silt_batch *changes, silt_error *err) {
    (void)input, (void)err;
    deduplicate *op = self;
    if (op->fold)
        fold_batch(op, changes);
    else
        op->pending = *changes;
    return true;
}

static bool deduplicate_advance(void *self, const operator_progress *progress, silt_error *err) {
    (void)err;
    deduplicate *op = self;
    if (op->fold)
        fold_close(op->fold, progress->watermark);
    return true;
}

static bool deduplicate_pull(void *self, silt_batch *out, operator_flow *flow, silt_error *err) {
    (void)err;
    deduplicate *op = self;
    fold_run run;
    if (op->fold && fold_next(op->fold, &run, flow))
        *out = folded_changes(op, &run);
    else if (op->pending.row_count)
        *out = op->keeps_keys_only ? first_arrivals(op, &op->pending) : every_change(op, &op->pending);
    op->pending.row_count = 0;
    return true;
}

const operator_type deduplicate_operator = {
    .name = "Deduplicate",
    .open = deduplicate_open,
    .push = deduplicate_push,
    .advance = deduplicate_advance,
    .pull = deduplicate_pull,
};
