#include "function/aggregate/distinct.h"

enum { RELEASE_RUN = 256 };

/* An entry starts with as much of this as the set needs: nothing, `next`, or all of it if the input retracts. */
typedef struct {
    state_ref next;
    uint64_t previous : 62;
    uint64_t is_linked : 1; /* Some lane counts it. */
    uint64_t is_doomed : 1; /* It is listed, to be removed after the batch unless it is linked again. */
} chain_links;

typedef struct {
    distinct_set *set;
    char *const *records;
    int8_t *const *weights;
    silt_arena *scratch;
    VECTOR(state_ref) doomed;
} distinct_batch;

void distinct_open(distinct_set *set, silt_arena *arena, state_heap *heap, const silt_field *input) {
    if (!set->is_chained && !set->keeps_nulls && set->lane_count <= SEEN_MAX_LANES && set->args.count == 1 &&
        type_width(input[set->args.items[0]].type) == sizeof(int64_t)) {
        set->numbers = seen_open(heap, set->lane_count);
        return;
    }
    const silt_type **types = ARENA_ARRAY(arena, const silt_type *, set->args.count + 1);
    types[0] = &type_bigint;
    for (int i = 0; i < set->args.count; i++)
        types[i + 1] = input[set->args.items[i]].type;

    if (set->is_chained)
        set->lanes_offset = set->retracts ? sizeof(chain_links) : sizeof(state_ref);
    size_t lanes_size = sizeof(uint64_t) * (size_t)(set->retracts ? set->lane_count : 1);
    set->table = table_open(heap, row_layout_of(arena, types, set->args.count + 1), set->lanes_offset + lanes_size);
}

static state_ref *chain_of(const distinct_set *set, char *record) {
    return (state_ref *)(record + set->chain_offset);
}

static char *write_entry(const distinct_set *set, state_ref entry) {
    return heap_write(set->table.heap, entry, set->table.record_size);
}

static chain_links *write_links(const distinct_set *set, state_ref entry) {
    return HEAP_WRITE(set->table.heap, chain_links, entry);
}

/* Lists the rows whose value some lane needs. */
static size_t select_rows(const distinct_batch *batch, size_t count, uint32_t *rows) {
    int8_t *any = arena_zeroed(batch->scratch, count);
    for (int lane = 0; lane < batch->set->lane_count; lane++) {
        const int8_t *weights = batch->weights[lane];
        for (size_t i = 0; i < count; i++)
            any[i] = (int8_t)(any[i] | weights[i]);
    }
    size_t selected = 0;
    for (size_t i = 0; i < count; i++) {
        rows[selected] = (uint32_t)i;
        selected += any[i] != WEIGHT_SKIP && any[i] != WEIGHT_CLEAR;
    }
    return selected;
}

static state_ref *find_entries(const distinct_batch *batch, const state_ref *groups, const silt_batch *input,
                               const uint32_t *rows, size_t count) {
    const distinct_set *set = batch->set;
    silt_column *keys = ARENA_ARRAY(batch->scratch, silt_column, set->args.count + 1);
    keys[0] = (silt_column){.type = &type_bigint, .values = (void *)groups};
    for (int i = 0; i < set->args.count; i++)
        keys[i + 1] = input->columns[set->args.items[i]];
    for (int i = 0; i <= set->args.count && count < input->row_count; i++)
        keys[i] = column_gather(batch->scratch, &keys[i], rows, count);

    state_ref *entries = ARENA_ARRAY(batch->scratch, state_ref, count);
    table_upsert(&set->table, keys, count, batch->scratch, entries);
    return entries;
}

static void filter_inserts(const distinct_batch *batch, size_t row_count, const uint32_t *rows,
                           const state_ref *entries, size_t count) {
    const distinct_set *set = batch->set;
    uint64_t *restrict offered = ARENA_ZEROS(batch->scratch, uint64_t, row_count);
    for (int lane = 0; lane < set->lane_count; lane++) {
        int8_t *weights = batch->weights[lane];
        for (size_t i = 0; i < row_count; i++)
            offered[i] |= (uint64_t)(uint8_t)weights[i] << lane;
        memset(weights, WEIGHT_SKIP, row_count);
    }
    for (size_t i = 0; i < count; i++) {
        uint32_t row = rows[i];
        uint64_t seen = *HEAP_READ(set->table.heap, uint64_t, entries[i] + set->lanes_offset);
        uint64_t fresh = offered[row] & ~seen;
        if (!fresh)
            continue;
        char *entry = write_entry(set, entries[i]);
        *(uint64_t *)(entry + set->lanes_offset) = seen | fresh;
        if (set->is_chained && !seen) {
            state_ref *chain = chain_of(set, batch->records[row]);
            *(state_ref *)entry = *chain;
            *chain = entries[i];
        }
        for (; fresh; fresh &= fresh - 1)
            batch->weights[__builtin_ctzll(fresh)][row] = WEIGHT_ADD;
    }
}

static void link_entry(const distinct_set *set, state_ref *chain, state_ref entry) {
    chain_links *links = write_links(set, entry);
    links->next = *chain;
    links->previous = 0;
    links->is_linked = true;
    if (*chain)
        write_links(set, *chain)->previous = entry;
    *chain = entry;
}

static void doom_entry(distinct_batch *batch, state_ref *chain, state_ref entry) {
    const distinct_set *set = batch->set;
    chain_links *links = write_links(set, entry);
    if (links->is_linked) {
        if (links->previous)
            write_links(set, links->previous)->next = links->next;
        else
            *chain = links->next;
        if (links->next)
            write_links(set, links->next)->previous = links->previous;
    }
    if (!links->is_doomed)
        ARENA_PUSH(batch->scratch, &batch->doomed, entry);
    memset(write_entry(set, entry), 0, set->table.record_size);
    links->is_doomed = true;
}

static void count_change(distinct_batch *batch, size_t row, state_ref entry) {
    distinct_set *set = batch->set;
    char *bytes = write_entry(set, entry);
    int64_t *counts = (int64_t *)(bytes + set->lanes_offset);
    bool is_counted = false;
    for (int lane = 0; lane < set->lane_count; lane++) {
        int8_t *weight = &batch->weights[lane][row];
        int64_t before = counts[lane];
        int64_t after = MAX(before + *weight, 0);
        set->unmatched += before + *weight < 0;
        *weight = (int8_t)((after > 0) - (before > 0));
        counts[lane] = after;
        is_counted |= after > 0;
    }
    state_ref *chain = chain_of(set, batch->records[row]);
    if (!is_counted)
        doom_entry(batch, chain, entry);
    else if (!((const chain_links *)bytes)->is_linked)
        link_entry(set, chain, entry);
}

static void filter_changes(distinct_batch *batch, size_t row_count, const uint32_t *rows, const state_ref *entries,
                           size_t count) {
    distinct_set *set = batch->set;
    size_t next = 0;
    for (size_t row = 0; row < row_count; row++) {
        if (next < count && rows[next] == row) {
            count_change(batch, row, entries[next++]);
        } else if (batch->weights[0][row] == WEIGHT_CLEAR) {
            state_ref *chain = chain_of(set, batch->records[row]);
            while (*chain)
                doom_entry(batch, chain, *chain);
        }
    }
    for (size_t i = 0; i < batch->doomed.count; i++) {
        chain_links *links = write_links(set, batch->doomed.items[i]);
        links->is_doomed = false;
        if (!links->is_linked)
            table_remove(&set->table, batch->doomed.items[i]);
    }
}

static void filter_numbers(const distinct_set *set, const state_ref *groups, const silt_batch *input,
                           int8_t *const *weights, silt_arena *scratch) {
    const size_t count = input->row_count;
    uint32_t *restrict lanes = ARENA_ZEROS(scratch, uint32_t, count);
    for (int lane = 0; lane < set->lane_count; lane++) {
        const int8_t *restrict offered = weights[lane];
        for (size_t i = 0; i < count; i++)
            lanes[i] |= (uint32_t)(uint8_t)offered[i] << lane;
    }
    seen_add(&set->numbers, groups, input->columns[set->args.items[0]].i64, lanes, count, scratch);
    for (int lane = 0; lane < set->lane_count; lane++) {
        int8_t *restrict fresh = weights[lane];
        for (size_t i = 0; i < count; i++)
            fresh[i] = (int8_t)(lanes[i] >> lane & 1);
    }
}

void distinct_filter(distinct_set *set, const state_ref *groups, char *const *records, const silt_batch *input,
                     int8_t *const *weights, silt_arena *scratch) {
    if (set->numbers.heap) {
        filter_numbers(set, groups, input, weights, scratch);
        return;
    }
    distinct_batch batch = {.set = set, .records = records, .weights = weights, .scratch = scratch};
    uint32_t *rows = ARENA_ARRAY(scratch, uint32_t, input->row_count);
    size_t count = select_rows(&batch, input->row_count, rows);
    const state_ref *entries = find_entries(&batch, groups, input, rows, count);
    if (set->retracts)
        filter_changes(&batch, input->row_count, rows, entries, count);
    else
        filter_inserts(&batch, input->row_count, rows, entries, count);
}

/* Lists a batch of the entries to merge, and the group that each goes to. */
static size_t list_entries(const distinct_set *set, distinct_merge *merge, state_ref *entries, state_ref *groups) {
    state_heap *heap = set->table.heap;
    size_t count = 0;
    while (count < BATCH_DEFAULT_ROWS && (merge->entry || merge->started < merge->count)) {
        if (!merge->entry) {
            merge->entry = *HEAP_READ(heap, state_ref, merge->from[merge->started++] + set->chain_offset);
            continue;
        }
        entries[count] = merge->entry;
        groups[count++] = merge->into[merge->started - 1];
        merge->entry = *HEAP_READ(heap, state_ref, merge->entry);
    }
    return count;
}

bool distinct_merge_next(distinct_set *set, distinct_merge *merge, size_t record_size, silt_arena *scratch,
                         distinct_values *out) {
    state_heap *heap = set->table.heap;
    state_ref *entries = ARENA_ARRAY(scratch, state_ref, BATCH_DEFAULT_ROWS);
    state_ref *groups = ARENA_ARRAY(scratch, state_ref, BATCH_DEFAULT_ROWS);
    const size_t count = list_entries(set, merge, entries, groups);
    TRY(count > 0);
    silt_column *keys = ARENA_ARRAY(scratch, silt_column, set->args.count + 1);
    table_decode_keys(&set->table, entries, count, scratch, keys);
    keys[0].values = groups;

    *out = (distinct_values){count, ARENA_ARRAY(scratch, char *, count), keys + 1,
                             ARENA_ARRAY(scratch, int8_t *, set->lane_count)};
    for (int lane = 0; lane < set->lane_count; lane++)
        out->weights[lane] = arena_alloc(scratch, count);
    uint32_t *rows = ARENA_ARRAY(scratch, uint32_t, count);
    for (size_t i = 0; i < count; i++) {
        uint64_t seen = *HEAP_READ(heap, uint64_t, entries[i] + set->lanes_offset);
        for (int lane = 0; lane < set->lane_count; lane++)
            out->weights[lane][i] = (int8_t)(seen >> lane & 1);
        out->records[i] = heap_write(heap, groups[i], record_size);
        rows[i] = (uint32_t)i;
    }
    table_upsert(&set->table, keys, count, scratch, entries);
    distinct_batch batch = {.set = set, .records = out->records, .weights = out->weights, .scratch = scratch};
    filter_inserts(&batch, count, rows, entries, count);
    return true;
}

void distinct_release(distinct_set *set, char *record) {
    state_heap *heap = set->table.heap;
    state_ref *chain = chain_of(set, record);
    state_ref entries[RELEASE_RUN];
    for (const size_t pins = heap_pins(heap); *chain; heap_unpin(heap, pins)) {
        size_t count = 0;
        for (; *chain && count < RELEASE_RUN; count++) {
            entries[count] = *chain;
            *chain = *HEAP_READ(heap, state_ref, *chain);
        }
        table_remove_all(&set->table, entries, count);
    }
}
