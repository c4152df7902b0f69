#include "operator/ranked_rows.h"

#include "operator/recall.h"

typedef struct {
    uint64_t sequence; /* Counts the rows that were inserted. */
    char row[];
} row_block;

typedef struct {
    state_list rows; /* Their refs, oldest first. */
    bool is_listed;  /* In `emptied_hashes`. */
} hash_record;

static void ranked_free(void *resource) {
    ranked_rows *ranked = resource;
    free(ranked->emptied_hashes.items);
    free(ranked->dropped.items);
}

ranked_rows *ranked_open(const top_n_spec *spec, const operator_context *context) {
    const silt_schema *input = &context->inputs[0];
    ranked_rows *ranked = ARENA_NEW(context->arena, ranked_rows);
    *ranked = (ranked_rows){.spec = spec, .context = context, .heap = context->heap};
    ranked->layout = row_layout_all(context->arena, input->fields, input->count);
    ranked->order = sort_order_of(ranked->heap, &ranked->layout, spec->order);
    ranked->has_whole_prefix = ranked->order.lead_offset != 0;
    ranked->shape = list_shape_of(ranked->heap, sizeof(ranked_item));
    row_layout key = row_layout_pick(context->arena, input->fields, spec->partition);
    ranked->partitions = table_open(ranked->heap, key, sizeof(ranked_partition));
    ranked->next_sequence = heap_alloc_zeroed(ranked->heap, sizeof(uint64_t));
    if (spec->input_retracts) {
        const silt_type *hash_type = &type_bigint;
        ranked->by_hash = table_open(ranked->heap, row_layout_of(context->arena, &hash_type, 1), sizeof(hash_record));
        ranked->ref_shape = list_shape_of(ranked->heap, sizeof(state_ref));
    }
    arena_defer(context->arena, ranked_free, ranked);
    return ranked;
}

/* If rows can be taken back, the entry of a row's hash follows it. */
static inline size_t block_size(const ranked_rows *ranked) {
    return sizeof(row_block) + ranked->layout.size + (ranked->spec->input_retracts ? sizeof(state_ref) : 0);
}

static inline const row_block *block_at(const ranked_rows *ranked, state_ref row) {
    return heap_read(ranked->heap, row, block_size(ranked));
}

static state_ref *find_partitions(const ranked_rows *ranked, const silt_batch *input) {
    silt_arena *scratch = ranked->context->scratch;
    const silt_column_list key = ranked->spec->partition;
    state_ref *entries = ARENA_ARRAY(scratch, state_ref, input->row_count);
    size_t looked_up = key.count ? input->row_count : MIN(input->row_count, 1);
    table_upsert(&ranked->partitions, batch_pick(scratch, input, key), looked_up, scratch, entries);
    for (size_t i = looked_up; i < input->row_count; i++)
        entries[i] = entries[0];
    return entries;
}

static void reject_by_prefix(const ranked_rows *ranked, ranked_offers *offers) {
    silt_arena *scratch = ranked->context->scratch;
    const size_t total = offers->batch.row_count;
    uint32_t *rows = ARENA_ARRAY(scratch, uint32_t, total);
    size_t count = 0;
    for (size_t i = 0; i < total; i++) {
        const ranked_partition *partition = HEAP_READ(ranked->heap, ranked_partition, offers->entries[i]);
        heap_prefetch(ranked->heap, partition->items.root);
        rows[count] = (uint32_t)i;
        offers->entries[count] = offers->entries[i];
        offers->prefixes[count] = offers->prefixes[i];
        count += ~offers->prefixes[i] >= partition->cutoff;
    }
    if (count < total)
        offers->batch = batch_gather(scratch, &offers->batch, rows, count);
}

static state_ref *find_hashes(const ranked_rows *ranked, const silt_batch *input) {
    silt_arena *scratch = ranked->context->scratch;
    silt_column hashes = column_new(scratch, &type_bigint, input->row_count);
    columns_hash(input->columns, input->column_count, input->row_count, hashes.values);
    state_ref *entries = ARENA_ARRAY(scratch, state_ref, input->row_count);
    table_upsert(&ranked->by_hash, &hashes, input->row_count, scratch, entries);
    return entries;
}

ranked_offers ranked_offer(const ranked_rows *ranked, const silt_batch *input) {
    silt_arena *scratch = ranked->context->scratch;
    ranked_offers offers = {.batch = *input, .entries = find_partitions(ranked, input)};
    offers.prefixes = ARENA_ZEROS(scratch, uint64_t, input->row_count);
    if (ranked->spec->order.count)
        sort_prefixes(ranked->spec->order.items[0], input, offers.prefixes);
    if (ranked->spec->input_retracts)
        offers.hash_entries = find_hashes(ranked, input);
    else
        reject_by_prefix(ranked, &offers);
    if (ranked->spec->order.count > 1) {
        offers.second_prefixes = ARENA_ARRAY(scratch, uint64_t, offers.batch.row_count);
        sort_prefixes(ranked->spec->order.items[1], &offers.batch, offers.second_prefixes);
    }
    offers.rows = arena_alloc(scratch, offers.batch.row_count * ranked->layout.size);
    rows_encode(&ranked->layout, offers.batch.columns, offers.batch.row_count, offers.rows, ranked->layout.size);
    return offers;
}

/* A row to search for. Its peers come before it if they have a lesser sequence number. */
typedef struct {
    const ranked_rows *ranked;
    uint64_t prefix, sequence;
    const char *row;
    uint64_t second_prefix;
} row_probe;

static bool precedes_peer_of_prefix(const ranked_item *item, const row_probe *probe) {
    /* Where many rows tie, as counts do, this saves a cache miss at each turn of the search. */
    uint64_t second = probe->ranked->spec->order.count > 1 ? probe->second_prefix : probe->sequence;
    if (probe->ranked->has_whole_prefix && item->prefix != 0 && item->prefix != UINT64_MAX && item->second != second)
        return item->second < second;
    const row_block *block = block_at(probe->ranked, item->row);
    int sign = sort_compare(&probe->ranked->order, block->row, probe->row);
    return sign ? sign < 0 : block->sequence < probe->sequence;
}

static bool precedes_probe(const void *untyped, void *context) {
    const ranked_item *item = untyped;
    const row_probe *probe = context;
    return item->prefix == probe->prefix ? precedes_peer_of_prefix(item, probe) : item->prefix < probe->prefix;
}

static uint64_t count_preceding(const state_list *items, row_probe probe) {
    enum { SHORT_LIST = 16 };
    const ranked_rows *ranked = probe.ranked;
    if (items->count == 0)
        return 0;
    if (items->height > 0 || items->count > SHORT_LIST)
        return list_search(&ranked->shape, items, precedes_probe, &probe);
    /* Counting has no branch to mispredict. */
    const ranked_item *all = heap_read(ranked->heap, items->root, items->count * sizeof(ranked_item));
    uint64_t position = 0;
    for (uint64_t i = 0; i < items->count; i++)
        position += all[i].prefix < probe.prefix;
    while (position < items->count && precedes_probe(&all[position], &probe))
        position++;
    return position;
}

static row_probe probe_for(const ranked_rows *ranked, ranked_item item, uint64_t sequence) {
    return (row_probe){ranked, item.prefix, sequence, block_at(ranked, item.row)->row, item.second};
}

bool ranked_precedes(const ranked_rows *ranked, ranked_item a, ranked_item b) {
    if (a.prefix != b.prefix)
        return a.prefix < b.prefix;
    const row_block *left = block_at(ranked, a.row);
    const row_block *right = block_at(ranked, b.row);
    int sign = sort_compare(&ranked->order, left->row, right->row);
    return sign ? sign < 0 : (left->sequence < right->sequence) != ranked->spec->later_wins_ties;
}

bool ranked_are_peers(const ranked_rows *ranked, ranked_item a, ranked_item b) {
    return a.prefix == b.prefix &&
           sort_compare(&ranked->order, block_at(ranked, a.row)->row, block_at(ranked, b.row)->row) == 0;
}

static bool is_peer_of_next(const ranked_rows *ranked, const state_list *items, uint64_t position) {
    return position + 1 < items->count &&
           ranked_are_peers(ranked, ranked_at(ranked, items, position), ranked_at(ranked, items, position + 1));
}

uint64_t ranked_peers_end(const ranked_rows *ranked, const state_list *items, uint64_t position) {
    if (!is_peer_of_next(ranked, items, position))
        return position + 1;
    return count_preceding(items, probe_for(ranked, ranked_at(ranked, items, position), UINT64_MAX));
}

static const char *offered_row(const ranked_rows *ranked, const ranked_offers *offers, size_t offer) {
    return offers->rows + offer * ranked->layout.size;
}

/* Takes the oldest row that equals this one out of the entry of its hash. 0 if there is none. */
static state_ref take_equal_row(ranked_rows *ranked, state_ref hash_entry, const char *row) {
    hash_record *record = HEAP_WRITE(ranked->heap, hash_record, hash_entry);
    state_ref found = 0;
    for (uint64_t i = 0; !found && i < record->rows.count; i++) {
        state_ref candidate = *(const state_ref *)list_read(&ranked->ref_shape, &record->rows, i);
        if (row_equal(ranked->heap, &ranked->layout, block_at(ranked, candidate)->row, row)) {
            list_erase(&ranked->ref_shape, &record->rows, i, 1);
            found = candidate;
        }
    }
    if (record->rows.count == 0 && !record->is_listed) {
        record->is_listed = true;
        VECTOR_PUSH(&ranked->emptied_hashes, hash_entry);
    }
    return found;
}

bool ranked_locate(ranked_rows *ranked, const ranked_offers *offers, size_t offer, uint64_t *position) {
    const top_n_spec *spec = ranked->spec;
    const ranked_partition *partition = HEAP_READ(ranked->heap, ranked_partition, offers->entries[offer]);
    row_probe probe = {ranked, offers->prefixes[offer], spec->later_wins_ties ? 0 : UINT64_MAX,
                       offered_row(ranked, offers, offer)};
    if (offers->second_prefixes)
        probe.second_prefix = offers->second_prefixes[offer];
    if (~probe.prefix < partition->cutoff)
        return false;
    if (row_kind_retracts(batch_kind(&offers->batch, offer))) {
        state_ref row = take_equal_row(ranked, offers->hash_entries[offer], probe.row);
        if (!row) {
            recall_count_unknown(ranked->context->reporter, 1);
            return false;
        }
        probe.sequence = block_at(ranked, row)->sequence;
    }
    *position = count_preceding(&partition->items, probe);
    return spec->input_retracts || spec->function != TOP_ROW_NUMBER || *position < spec->last;
}

void ranked_insert(ranked_rows *ranked, const ranked_offers *offers, size_t offer, uint64_t position) {
    state_ref row = heap_alloc(ranked->heap, block_size(ranked));
    row_block *block = heap_write(ranked->heap, row, block_size(ranked));
    block->sequence = (*HEAP_WRITE(ranked->heap, uint64_t, ranked->next_sequence))++;
    copy_words(block->row, offered_row(ranked, offers, offer), ranked->layout.size);
    row_keep(ranked->heap, &ranked->layout, block->row);
    state_list *items = &ranked_write(ranked, offers->entries[offer])->items;
    uint64_t second = offers->second_prefixes ? offers->second_prefixes[offer] : block->sequence;
    *(ranked_item *)list_insert(&ranked->shape, items, position) = (ranked_item){offers->prefixes[offer], second, row};
    if (ranked->spec->input_retracts) {
        *(state_ref *)(block->row + ranked->layout.size) = offers->hash_entries[offer];
        state_list *rows = &HEAP_WRITE(ranked->heap, hash_record, offers->hash_entries[offer])->rows;
        *(state_ref *)list_insert(&ranked->ref_shape, rows, rows->count) = row;
    }
}

static void drop_range(ranked_rows *ranked, state_list *items, uint64_t first, uint64_t end) {
    size_t pins = heap_pins(ranked->heap);
    for (uint64_t i = first; i < end; i++) {
        VECTOR_PUSH(&ranked->dropped, ranked_at(ranked, items, i).row);
        if (UNLIKELY(ranked->heap->pager))
            heap_unpin(ranked->heap, pins);
    }
    list_erase(&ranked->shape, items, first, end - first);
}

/* After an insertion at `position`: how many rows have a rank up to the last. 0 while that rank is not taken. */
static uint64_t count_within_reach(const ranked_rows *ranked, ranked_partition *partition, uint64_t position) {
    const state_list *items = &partition->items;
    const uint64_t last = ranked->spec->last;
    if (ranked->spec->function != TOP_DENSE_RANK) {
        if (items->count < last)
            return 0;
        return ranked->spec->function == TOP_RANK ? ranked_peers_end(ranked, items, last - 1) : last;
    }
    partition->peer_groups += position == 0 || !is_peer_of_next(ranked, items, position - 1);
    if (partition->peer_groups <= last)
        return partition->peer_groups == last ? items->count : 0;
    partition->peer_groups--;
    return count_preceding(items, probe_for(ranked, ranked_at(ranked, items, items->count - 1), 0));
}

void ranked_drop(ranked_rows *ranked, const ranked_offers *offers, size_t offer, uint64_t position) {
    ranked_partition *partition = ranked_write(ranked, offers->entries[offer]);
    if (ranked->spec->input_retracts) {
        if (row_kind_retracts(batch_kind(&offers->batch, offer)))
            drop_range(ranked, &partition->items, position, position + 1);
        return;
    }
    uint64_t count = count_within_reach(ranked, partition, position);
    if (count == 0)
        return;
    drop_range(ranked, &partition->items, count, partition->items.count);
    partition->cutoff = ~ranked_at(ranked, &partition->items, count - 1).prefix;
}

void ranked_end_batch(ranked_rows *ranked) {
    for (size_t i = 0; i < ranked->emptied_hashes.count; i++) {
        hash_record *record = HEAP_WRITE(ranked->heap, hash_record, ranked->emptied_hashes.items[i]);
        record->is_listed = false;
        if (record->rows.count == 0)
            table_remove(&ranked->by_hash, ranked->emptied_hashes.items[i]);
    }
    ranked->emptied_hashes.count = 0;
}

void ranked_clear_partition(ranked_rows *ranked, state_ref entry) {
    state_list *items = &ranked_write(ranked, entry)->items;
    size_t pins = heap_pins(ranked->heap);
    for (uint64_t i = 0; ranked->spec->input_retracts && i < items->count; i++) {
        const char *row = block_at(ranked, ranked_at(ranked, items, i).row)->row;
        take_equal_row(ranked, *(const state_ref *)(row + ranked->layout.size), row);
        ranked_end_batch(ranked);
        heap_unpin(ranked->heap, pins);
    }
    drop_range(ranked, items, 0, items->count);
}

void ranked_release(ranked_rows *ranked, uint64_t first_sequence) {
    state_refs *dropped = &ranked->dropped;
    size_t spared = first_sequence ? ranked->spared : 0;
    size_t pins = heap_pins(ranked->heap);
    for (size_t i = spared; i < dropped->count; i++) {
        const row_block *block = block_at(ranked, dropped->items[i]);
        if (block->sequence < first_sequence) {
            dropped->items[spared++] = dropped->items[i];
        } else {
            row_release(ranked->heap, &ranked->layout, block->row);
            heap_retire(ranked->heap, dropped->items[i], block_size(ranked));
        }
        if (UNLIKELY(ranked->heap->pager))
            heap_unpin(ranked->heap, pins);
    }
    dropped->count = ranked->spared = spared;
}

silt_batch ranked_decode(const ranked_rows *ranked, const state_ref *rows, int64_t *ranks, size_t count) {
    silt_arena *scratch = ranked->context->scratch;
    const char **addresses = ARENA_ARRAY(scratch, const char *, count);
    for (size_t i = 0; i < count; i++) {
        addresses[i] = block_at(ranked, rows[i])->row;
        __builtin_prefetch(addresses[i] + ranked->layout.size - 1);
    }
    silt_batch batch = batch_new(scratch, ranked->context->output.count, count);
    rows_decode(ranked->heap, &ranked->layout, addresses, count, scratch, batch.columns);
    if (ranked->spec->emits_number)
        batch.columns[ranked->layout.column_count] = (silt_column){.type = &type_bigint, .i64 = ranks};
    return batch;
}
