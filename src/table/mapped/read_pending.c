/* The entries that a transaction's commit would add. Their keys are left out of other pieces, and are the last one. */
#include "table/mapped/read_parts.h"

#include "store/keys.h"

static silt_batch pending_keys(const mapped_set *set, silt_arena *arena) {
    const marked_rows pending = set->read->mapped->pending;
    const silt_batch rows = {pending.count, set->mapping->width, (silt_column *)pending.columns};
    return (silt_batch){pending.count, set->mapping->key.count, batch_pick(arena, &rows, set->mapping->key)};
}

bool pending_has_key(const mapped_set *set, const silt_column *keys, size_t row) {
    const marked_rows pending = set->read->mapped->pending;
    const silt_column_list key = set->mapping->key;
    for (size_t low = 0, high = pending.count; low < high;) {
        const size_t middle = (low + high) / 2;
        int order = 0;
        for (int k = 0; k < key.count && !order; k++)
            order = key_compare_cells(&pending.columns[key.items[k]], middle, &keys[k], row);
        if (!order)
            return true;
        if (order < 0)
            low = middle + 1;
        else
            high = middle;
    }
    return false;
}

bool pending_open(entry_run *run, silt_error *err) {
    const mapped_set *set = run->set;
    const mapped_history *mapping = set->mapping;
    const marked_rows pending = set->read->mapped->pending;
    run->found = pending_keys(set, run->arena);
    run->count = pending.count;
    TRY(run_look_up_keys(run, err));

    silt_column *added = ARENA_ARRAY(run->arena, silt_column, set->fetched.count);
    for (int i = 0; i < set->fetched.count; i++) {
        const int column = set->fetched.items[i];
        if (column < 0)
            added[i] = column_repeat(run->arena, &type_bigint, NULL_VALUE, pending.count);
        else
            added[i] = column < mapping->width ? pending.columns[column] : rows_numbers((int64_t *)pending.kinds);
    }
    row_buffer all = rows_new(run->arena, set->fetched.count, run->count + pending.count);
    rows_append(&all, run->found.columns, NULL, run->count);
    rows_append(&all, added, NULL, pending.count);
    run->count = all.batch.row_count;
    silt_column *keys = ARENA_ARRAY(run->arena, silt_column, mapping->key.count);
    for (int k = 0; k < mapping->key.count; k++)
        keys[k] = all.batch.columns[set->places[mapping->key.items[k]]];
    run->found =
        batch_gather(run->arena, &all.batch, rows_sort(run->arena, keys, mapping->key.count, run->count), run->count);
    run->has_pending = true;
    return true;
}
