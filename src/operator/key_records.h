/* operator/key_records.h: a record for each key of the input, or just one if the key has no columns. */
#pragma once

#include "operator/operator.h"
#include "state/table.h"

typedef struct {
    const operator_context *context;
    silt_column_list key;
    state_table table;
    state_ref only; /* Instead of a table. It is never removed. */
} key_records;

static inline key_records key_records_open(const operator_context *context, silt_column_list key, size_t size) {
    key_records records = {.context = context, .key = key};
    if (key.count)
        records.table =
            table_open(context->heap, row_layout_pick(context->arena, context->inputs[0].fields, key), size);
    else
        records.only = heap_alloc_zeroed(context->heap, size);
    return records;
}

/* Each row's record. A new one is zeroed. */
static inline state_ref *key_records_upsert(const key_records *records, const silt_batch *input) {
    silt_arena *scratch = records->context->scratch;
    state_ref *entries = ARENA_ARRAY(scratch, state_ref, input->row_count);
    if (!records->only)
        table_upsert(&records->table, batch_pick(scratch, input, records->key), input->row_count, scratch, entries);
    for (size_t i = 0; records->only && i < input->row_count; i++)
        entries[i] = records->only;
    return entries;
}

static inline silt_column *key_records_keys(const key_records *records, const state_ref *entries, size_t count) {
    silt_column *keys = ARENA_ARRAY(records->context->scratch, silt_column, records->key.count);
    if (!records->only)
        table_decode_keys(&records->table, entries, count, records->context->scratch, keys);
    return keys;
}

/* Their keys stay readable until the output has been consumed. */
static inline void key_records_remove(const key_records *records, const state_ref *entries, size_t count) {
    if (!records->only)
        table_remove_all(&records->table, entries, count);
}
