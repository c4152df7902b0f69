#include "operator/groups.h"

enum { MARK_RUN = 8 };

group_table groups_open(const operator_context *context, row_layout key, const aggregator_spec *spec) {
    group_table groups = {.context = context, .key_count = key.column_count, .call_count = spec->call_count};
    groups.aggregator = aggregator_open(spec, context->arena, context->heap, context->reporter);
    size_t record_size = aggregator_record_size(groups.aggregator);
    if (key.column_count)
        groups.table = table_open(context->heap, key, record_size);
    else
        groups.only = heap_alloc_zeroed(context->heap, record_size);
    return groups;
}

/* As when the key is a day. It takes little time to find that they differ. */
static bool are_all_equal(const silt_column *keys, int key_count, size_t count) {
    for (int c = 0; c < key_count; c++) {
        const char *values = keys[c].values;
        size_t width = type_width(keys[c].type);
        TRY(count > 1 && !keys[c].nulls && memcmp(values, values + width, (count - 1) * width) == 0);
    }
    return true;
}

state_ref *groups_upsert(const group_table *groups, const silt_column *keys, size_t count) {
    silt_arena *scratch = groups->context->scratch;
    state_ref *restrict entries = ARENA_ARRAY(scratch, state_ref, count);
    if (are_all_equal(keys, groups->key_count, count)) {
        state_ref entry = groups->only;
        if (!entry)
            table_upsert(&groups->table, keys, 1, scratch, &entry);
        for (size_t i = 0; i < count; i++)
            entries[i] = entry;
    } else {
        arena_mark mark = arena_here(scratch);
        table_upsert(&groups->table, keys, count, scratch, entries);
        arena_rewind(scratch, mark);
    }
    return entries;
}

size_t groups_mark(const group_table *groups, const group_batch *batch, uint32_t **rows) {
    const size_t count = batch->is_one_group ? 1 : batch->count;
    char *const *records = batch->records;
    uint32_t *firsts = ARENA_ARRAY(groups->context->scratch, uint32_t, count);
    size_t found = 0;
    size_t i = 0;
    for (; i + MARK_RUN <= count; i += MARK_RUN) {
        /* With few groups nearly all are marked already, and reading alone finds that out. */
        uint64_t common = GROUP_MARK;
        for (size_t j = i; j < i + MARK_RUN; j++)
            common &= *(const uint64_t *)records[j];
        if (common)
            continue;
        bool was_clear[MARK_RUN];
        for (size_t j = 0; j < MARK_RUN; j++)
            was_clear[j] = group_mark(records[i + j]);
        for (size_t j = 0; j < MARK_RUN; j++) {
            firsts[found] = (uint32_t)(i + j);
            found += was_clear[j];
        }
    }
    for (; i < count; i++) {
        firsts[found] = (uint32_t)i;
        found += group_mark(records[i]);
    }
    *rows = firsts;
    return found;
}

silt_column *groups_keys(const group_table *groups, const state_ref *entries, size_t count) {
    silt_column *keys = ARENA_ARRAY(groups->context->scratch, silt_column, groups->key_count);
    if (!groups->only)
        table_decode_keys(&groups->table, entries, count, groups->context->scratch, keys);
    return keys;
}

void groups_remove(const group_table *groups, state_ref entry) {
    if (groups->only)
        group_unmark(heap_write(groups->context->heap, entry, sizeof(uint64_t)));
    else
        table_remove(&groups->table, entry);
}

bool groups_emit_due(const group_table *groups, due_entries *due, int key_count, silt_batch *out,
                     const silt_column **keys, silt_error *err) {
    const operator_context *context = groups->context;
    char **records = aggregator_groups(groups->aggregator, due->entries, due->count, context->scratch).records;
    uint32_t *positions = ARENA_ARRAY(context->scratch, uint32_t, due->count);
    size_t count = 0;
    for (size_t i = 0; i < due->count; i++) {
        char *record = records[i];
        positions[count] = (uint32_t)i;
        records[count] = record;
        count += group_rows(record) > 0 || groups->only;
    }
    if (count < due->count)
        due_entries_keep(due, positions, count);

    group_results results;
    TRY(aggregator_results(groups->aggregator, records, count, context->scratch, &results, err));
    *keys = groups_keys(groups, due->entries, count);
    *out = batch_new(context->scratch, context->output.count, count);
    memcpy(out->columns, *keys, sizeof(silt_column) * (size_t)key_count);
    memcpy(out->columns + key_count, results.columns, sizeof(silt_column) * (size_t)groups->call_count);
    return true;
}
