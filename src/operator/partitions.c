#include "operator/partitions.h"

partition_table *partitions_open(const operator_context *context, const partition_spec *spec, size_t record_size,
                                 size_t note_size) {
    const silt_schema *input = &context->inputs[0];
    silt_arena *arena = context->arena;
    state_heap *heap = context->heap;
    partition_table *partitions = ARENA_NEW(arena, partition_table);
    *partitions = (partition_table){.context = context, .heap = heap, .key = spec->key, .record_size = record_size};
    partitions->layout = row_layout_all(arena, input->fields, input->count);
    partitions->shape = list_shape_of(heap, partitions->layout.size + note_size);
    partitions->order = sort_order_of(heap, &partitions->layout, spec->order);
    partitions->storage = partitions->order;
    if (spec->retracts)
        partitions->storage = sort_order_of(
            heap, &partitions->layout, sort_keys_complete(arena, spec->order, spec->key, spec->row_key, input->count));
    if (spec->key.count)
        partitions->table = table_open(heap, row_layout_pick(arena, input->fields, spec->key), record_size);
    else
        partitions->only = heap_alloc_zeroed(heap, record_size);
    return partitions;
}

partition_offers partitions_offer(const partition_table *partitions, const silt_batch *input) {
    silt_arena *scratch = partitions->context->scratch;
    const size_t count = input->row_count;
    const size_t item_size = partitions->shape.item_size;
    state_ref *entries = ARENA_ARRAY(scratch, state_ref, count);
    if (partitions->only) {
        for (size_t i = 0; i < count; i++)
            entries[i] = partitions->only;
    } else {
        table_upsert(&partitions->table, batch_pick(scratch, input, partitions->key), count, scratch, entries);
    }
    bool has_notes = item_size > partitions->layout.size;
    char *items = has_notes ? arena_zeroed(scratch, count * item_size) : arena_alloc(scratch, count * item_size);
    rows_encode(&partitions->layout, input->columns, count, items, item_size);
    return (partition_offers){entries, items};
}

uint64_t partition_place(const partition_table *partitions, const row_partition *partition, const char *item) {
    const uint64_t end = partition_end(partition);
    if (partition->rows.count == 0 ||
        sort_compare(&partitions->storage, partition_row(partitions, partition, end - 1), item) <= 0)
        return end;
    return partition->dropped + sort_count_through(&partitions->storage, &partitions->shape, &partition->rows, 0, item);
}

void partition_insert(const partition_table *partitions, row_partition *partition, uint64_t position,
                      const char *item) {
    char *stored = list_insert(&partitions->shape, &partition->rows, position - partition->dropped);
    copy_words(stored, item, partitions->shape.item_size);
    row_keep(partitions->heap, &partitions->layout, stored);
}

bool partition_find(const partition_table *partitions, const row_partition *partition, const char *item,
                    uint64_t *position) {
    *position = partition_place(partitions, partition, item) - 1;
    if (*position + 1 > partition->dropped &&
        sort_compare(&partitions->storage, partition_row(partitions, partition, *position), item) == 0)
        return true;
    tally_add(report_tally(partitions->context->reporter,
                           "retractions left out, because their row is not in its partition",
                           "Start the change stream with a snapshot of its table, and send whole old rows."),
              1, NULL);
    return false;
}

static void erase_rows(const partition_table *partitions, row_partition *partition, uint64_t first, uint64_t count) {
    if (partitions->layout.text_count) {
        size_t pins = heap_pins(partitions->heap);
        for (uint64_t position = first; position < first + count; position++) {
            row_release(partitions->heap, &partitions->layout, partition_row(partitions, partition, position));
            heap_unpin(partitions->heap, pins);
        }
    }
    list_erase(&partitions->shape, &partition->rows, first - partition->dropped, count);
}

void partition_erase(const partition_table *partitions, row_partition *partition, uint64_t position) {
    erase_rows(partitions, partition, position, 1);
}

void partition_trim(const partition_table *partitions, row_partition *partition, uint64_t position) {
    if (!partition_would_trim(partition, position))
        return;
    erase_rows(partitions, partition, partition->dropped, position - partition->dropped);
    partition->dropped = position;
}

void partitions_remove(const partition_table *partitions, state_ref entry) {
    row_partition *partition = partition_write(partitions, entry);
    partition_trim(partitions, partition, partition_end(partition));
    if (partitions->only)
        memset(partition, 0, partitions->record_size);
    else
        table_remove(&partitions->table, entry);
}

silt_column partitions_column(const partition_table *partitions, const char *const *rows, size_t count, int column) {
    const row_layout *layout = &partitions->layout;
    silt_arena *scratch = partitions->context->scratch;
    silt_column out = column_new(scratch, layout->types[column], count);
    uint8_t *restrict nulls = arena_alloc(scratch, count);
    uint8_t has_nulls = false;
    if (type_width(out.type) == sizeof(int64_t)) {
        const size_t offset = layout->offsets[column];
        for (size_t i = 0; i < count; i++) {
            memcpy(&out.i64[i], rows[i] + offset, sizeof(int64_t));
            nulls[i] = row_is_null(rows[i], column);
            has_nulls |= nulls[i];
        }
    } else {
        for (size_t i = 0; i < count; i++) {
            silt_value value = row_get(partitions->heap, layout, rows[i], column);
            nulls[i] = value.is_null;
            has_nulls |= nulls[i];
            column_set(scratch, &out, count, i, value.is_null ? (silt_value){.i128 = 0} : value);
        }
    }
    out.nulls = has_nulls ? nulls : NULL;
    return out;
}
