#include "operator/kept_rows.h"

kept_rows kept_open(const operator_context *context, silt_column_list key) {
    const silt_schema *input = &context->inputs[0];
    kept_rows kept = {
        .context = context, .key = key, .layout = row_layout_all(context->arena, input->fields, input->count)};
    kept.table = table_open(context->heap, row_layout_pick(context->arena, input->fields, key), kept.layout.size);
    return kept;
}

kept_offers kept_offer(const kept_rows *kept, const silt_batch *input) {
    silt_arena *scratch = kept->context->scratch;
    const size_t count = input->row_count;
    state_ref *entries = ARENA_ARRAY(scratch, state_ref, count);
    table_upsert(&kept->table, batch_pick(scratch, input, kept->key), count, scratch, entries);
    for (size_t i = 0; i < count; i++)
        heap_prefetch(kept->table.heap, entries[i]);
    char *rows = arena_alloc(scratch, count * kept->layout.size);
    rows_encode(&kept->layout, input->columns, count, rows, kept->layout.size);
    return (kept_offers){.entries = entries, .rows = rows};
}

row_changes row_changes_new(const kept_rows *kept, size_t count) {
    silt_arena *scratch = kept->context->scratch;
    return (row_changes){.rows = ARENA_ARRAY(scratch, const char *, 2 * count),
                         .kinds = arena_alloc(scratch, 2 * count),
                         .causes = ARENA_ARRAY(scratch, uint32_t, 2 * count),
                         .spare = arena_alloc(scratch, count * kept->layout.size)};
}

silt_batch kept_decode(const kept_rows *kept, const char *const *rows, size_t count) {
    silt_batch batch = batch_new(kept->context->scratch, kept->layout.column_count, count);
    rows_decode(kept->table.heap, &kept->layout, rows, count, kept->context->scratch, batch.columns);
    return batch;
}

silt_batch row_changes_batch(const kept_rows *kept, const row_changes *changes, const silt_batch *input) {
    silt_arena *scratch = kept->context->scratch;
    silt_batch batch = *input;
    if (changes->has_retractions) {
        batch = kept_decode(kept, changes->rows, changes->count);
        batch_follow(scratch, &batch, input, changes->causes);
    } else if (changes->count < input->row_count) {
        batch = batch_gather(scratch, input, changes->causes, changes->count);
    }
    batch.kinds = changes->kinds;
    return batch;
}

bool kept_release(void *kept, state_ref entry) {
    const kept_rows *self = kept;
    row_release(self->table.heap, &self->layout, heap_read(self->table.heap, entry, self->layout.size));
    return true;
}
