/* Finds the versions of keys. A block stays open from one probe to the next, so sorted probes cost about what a merge
 * does. No block stays pinned afterwards: scattered probes would hold the whole table in the cache. */
#include "store/segment/reading.h"

#define EVERY_CODE ((code_filter){0, 0, 0})

/* The block that is open. Its stamps are read when a key is first found in it. */
typedef struct {
    segment_block *block;
    block_verdict verdict;
    bool is_pinned, has_stamps;
    uint32_t next_head;
    stamp_codes head_starts;
    ends_look head_ends;
    const tail_stamps *tails;
    code_filter head_start_filter, head_end_filter, tail_start_filter, tail_end_filter;
} open_block;

typedef struct {
    uint32_t *heads, *positions, *found_by;
    size_t count, capacity;
    bool has_tails;
    VECTOR(row_span) spans;
} lookup_results;

typedef struct {
    store_segment *segment;
    const stamp_window *window;
    silt_arena *arena;
    head_keys keys;
    open_block open;
    size_t probes_left;
    lookup_results found;
} key_lookup;

static void close_block(key_lookup *lookup) {
    if (!lookup->open.is_pinned)
        return;
    block_unpin(lookup->open.block);
    lookup->open.is_pinned = false;
    size_t earlier = lookup->found.spans.count ? lookup->found.spans.items[lookup->found.spans.count - 1].end : 0;
    if (lookup->found.count > earlier)
        ARENA_PUSH(lookup->arena, &lookup->found.spans, (row_span){lookup->open.block, lookup->found.count});
}

static bool move_to_block(key_lookup *lookup, segment_block *block, int width, silt_error *err) {
    close_block(lookup);
    open_block *open = &lookup->open;
    open->block = block;
    open->verdict = block_judge(block, lookup->window);
    open->has_stamps = false;
    open->next_head = NO_HINT;
    if (!open->verdict.has_heads && !open->verdict.has_tails)
        return true;
    block_pin(block);
    open->is_pinned = true;
    return block_open_keys(lookup->segment, block, width, &lookup->keys, err);
}

static bool open_stamps(key_lookup *lookup, silt_error *err) {
    open_block *open = &lookup->open;
    open->head_starts = (stamp_codes){0};
    open->head_start_filter = EVERY_CODE;
    open->head_ends.codes = NULL;
    open->has_stamps = true;
    if (open->verdict.has_heads && open->verdict.head_starts == TAKES_SOME) {
        const head_stamps *heads = block_head_stamps(lookup->segment, open->block, err);
        TRY(heads);
        open->head_starts = heads->starts;
        open->head_start_filter = filter_of_starts(heads->stamps, lookup->window);
    }
    if (open->verdict.has_heads && open->verdict.head_ends == TAKES_SOME) {
        TRY(block_look_at_ends(lookup->segment, open->block, &open->head_ends, err));
        open->head_end_filter = filter_of_head_ends(&open->head_ends, lookup->window);
    }
    if (open->verdict.has_tails) {
        TRY(open->tails = block_tail_stamps(lookup->segment, open->block, err));
        open->tail_start_filter = open->verdict.tail_starts == TAKES_ALL
                                      ? (code_filter){0, NO_CODE, NO_CODE}
                                      : filter_of_starts(open->tails->stamps, lookup->window);
        open->tail_end_filter = filter_of_ends(open->tails->stamps, lookup->window);
    }
    return true;
}

static uint32_t *grown(const key_lookup *lookup, const uint32_t *items) {
    uint32_t *more = ARENA_ARRAY(lookup->arena, uint32_t, lookup->found.capacity);
    return items ? memcpy(more, items, lookup->found.count * sizeof *items) : more;
}

static void grow_results(key_lookup *lookup) {
    lookup->found.capacity = 2 * lookup->found.capacity + lookup->probes_left;
    lookup->found.heads = grown(lookup, lookup->found.heads);
    lookup->found.positions = grown(lookup, lookup->found.positions);
    lookup->found.found_by = grown(lookup, lookup->found.found_by);
}

ALWAYS_INLINE void add_version(key_lookup *lookup, uint32_t probe, uint32_t head, uint32_t position) {
    if (UNLIKELY(lookup->found.count == lookup->found.capacity))
        grow_results(lookup);
    size_t at = lookup->found.count++;
    lookup->found.heads[at] = head;
    lookup->found.positions[at] = position;
    lookup->found.found_by[at] = probe;
}

/* The first position in [first, end) whose code is at least `least`. Within a key, codes rise. */
static uint32_t seek_code(stamp_codes codes, uint32_t first, uint32_t end, uint32_t least) {
    if (least == 0)
        return first;
    for (uint32_t count = end - first + 1; count > 1; count -= count / 2)
        first += -(uint32_t)(stamp_code(codes, first + count / 2 - 1) < least) & count / 2;
    return first;
}

static void add_tails(key_lookup *lookup, uint32_t probe, uint32_t head) {
    const tail_stamps *tails = lookup->open.tails;
    code_filter starts = lookup->open.tail_start_filter;
    code_filter ends = lookup->open.tail_end_filter;
    /* These would otherwise be three cache misses, one after another. */
    const segment_block *block = lookup->open.block;
    size_t likely = head + (size_t)head * block->tail_count / block->head_count;
    __builtin_prefetch(tails->starts.bytes + likely * tails->starts.width);
    __builtin_prefetch(tails->ends.bytes + likely * tails->ends.width);
    uint32_t end = tails->head_positions[head];
    uint32_t position = seek_code(tails->starts, tail_first_position(tails, head), end, starts.first);
    __builtin_prefetch(tails->starts.bytes + (size_t)position * tails->starts.width);
    position = seek_code(tails->ends, position, end, ends.first < ends.end ? ends.first : ends.open);
    for (; position < end && stamp_code(tails->starts, position) < starts.end; position++) {
        if (filter_takes(ends, stamp_code(tails->ends, position))) {
            add_version(lookup, probe, head, position);
            lookup->found.has_tails = true;
        }
    }
}

ALWAYS_INLINE bool takes_head(const open_block *open, uint32_t head) {
    return open->verdict.has_heads && filter_takes(open->head_start_filter, stamp_code(open->head_starts, head)) &&
           (!open->head_ends.codes || filter_takes(open->head_end_filter, ends_code(&open->head_ends, head)));
}

ALWAYS_INLINE bool add_head(key_lookup *lookup, uint32_t probe, uint32_t head, silt_error *err) {
    open_block *open = &lookup->open;
    if (!open->has_stamps)
        TRY(open_stamps(lookup, err));
    if (open->verdict.has_tails)
        add_tails(lookup, probe, head);
    if (takes_head(open, head))
        add_version(lookup, probe, head, NOT_A_TAIL);
    return true;
}

static bool find_in_block(key_lookup *lookup, uint32_t probe, const key_prefix *prefix, silt_error *err) {
    const head_keys *keys = &lookup->keys;
    uint32_t head = heads_seek(keys, prefix, false, lookup->open.next_head);
    for (; head < keys->count && head_key_order(keys, head, prefix) == 0; head++)
        TRY(add_head(lookup, probe, head, err));
    lookup->open.next_head = MIN(head, keys->count - 1);
    return true;
}

static bool find_key(key_lookup *lookup, uint32_t probe, const key_prefix *prefix, silt_error *err) {
    store_segment *segment = lookup->segment;
    uint32_t b = lookup->open.block ? lookup->open.block->number : 0;
    if (lookup->open.block && first_key_order(segment, b, prefix) < 0 && last_key_order(segment, b, prefix) > 0)
        return !lookup->open.is_pinned || find_in_block(lookup, probe, prefix, err);
    if (last_key_order(segment, b, prefix) < 0 || (b > 0 && last_key_order(segment, b - 1, prefix) >= 0))
        b = segment_seek_block(segment, prefix);
    for (; b < segment->block_count && first_key_order(segment, b, prefix) <= 0; b++) {
        if (lookup->open.block != &segment->blocks[b])
            TRY(move_to_block(lookup, &segment->blocks[b], prefix->width, err));
        if (lookup->open.is_pinned)
            TRY(find_in_block(lookup, probe, prefix, err));
    }
    return true;
}

/* Integer probes that are inside the open block are found a tile at a time. Their binary searches go in step, so none
 * waits for a load or for a branch. */

enum { TILE_PROBES = 32 };

typedef struct {
    int64_t keys[TILE_PROBES];
    store_range range;
    size_t count;
} probe_tile;

static void fill_tile(const key_lookup *lookup, const int64_t *keys, row_choice probes, probe_tile *tile) {
    uint32_t number = lookup->open.block->number;
    int64_t first = lookup->segment->first_marks[number];
    int64_t last = lookup->segment->last_marks[number];
    store_range range = EMPTY_RANGE;
    size_t count = 0;
    for (; count < probes.count; count++) {
        int64_t key = keys[choice_row(probes, count)];
        if (key <= first || key >= last)
            break;
        tile->keys[count] = key;
        range_widen(&range, (store_range){key, key});
    }
    tile->range = range;
    tile->count = count;
}

static uint32_t seek_integer(const key_lookup *lookup, int64_t key, uint32_t hint) {
    return heads_seek(&lookup->keys, &(key_prefix){&(silt_value){.i64 = key}, 1, key}, false, hint);
}

static bool find_tile(key_lookup *lookup, const probe_tile *tile, row_choice probes, silt_error *err) {
    const packed_integers keys = lookup->keys.columns[0]->numbers;
    uint32_t first = seek_integer(lookup, tile->range.least, lookup->open.next_head);
    uint32_t last = seek_integer(lookup, tile->range.most, NO_HINT);
    uint32_t head_count = lookup->keys.count;
    last = MIN(MAX(first, last), head_count - 1);
    first = MIN(first, last);
    lookup->open.next_head = last;
    /* Where keys have no gaps, a key's distance from the first is its place. */
    bool is_dense = keys.width == 0 && keys.factor == 1 && keys.slope == 1 << SLOPE_SHIFT;
    uint32_t heads[TILE_PROBES];
    for (size_t i = 0; i < tile->count; i++)
        heads[i] = is_dense ? (uint32_t)MIN((uint64_t)tile->keys[i] - keys.base, last) : first;
    for (uint32_t count = is_dense ? 1 : last - first + 1; count > 1; count -= count / 2) {
        for (size_t i = 0; i < tile->count; i++)
            heads[i] += -(uint32_t)(integers_get(&keys, heads[i] + count / 2 - 1) < tile->keys[i]) & count / 2;
    }
    uint32_t hits[TILE_PROBES];
    size_t hit_count = 0;
    for (uint32_t i = 0; i < tile->count; i++) {
        hits[hit_count] = i;
        hit_count += integers_get(&keys, heads[i]) == tile->keys[i];
    }
    for (size_t h = 0; h < hit_count; h++) {
        uint32_t head = heads[hits[h]];
        do
            TRY(add_head(lookup, (uint32_t)choice_row(probes, hits[h]), head, err));
        while (++head < head_count && integers_get(&keys, head) == tile->keys[hits[h]]);
    }
    return true;
}

static bool find_keys(key_lookup *lookup, const silt_batch *keys, row_choice probes, silt_error *err) {
    silt_value *values = ARENA_ARRAY(lookup->arena, silt_value, keys->column_count);
    lookup->keys.columns = ARENA_ARRAY(lookup->arena, const value_chunk *, keys->column_count);
    key_prefix prefix = {values, keys->column_count};
    silt_storage storage = keys->columns[0].type->storage;
    bool are_integers = prefix.width == 1 && storage == STORAGE_I64 && !keys->columns[0].nulls;
    for (size_t i = 0; i < probes.count;) {
        const open_block *open = &lookup->open;
        lookup->probes_left = probes.count - i;
        if (are_integers && open->block && (!open->is_pinned || lookup->keys.columns[0]->is_plain_integer)) {
            probe_tile tile;
            row_choice next = choice_slice(probes, i, TILE_PROBES);
            fill_tile(lookup, keys->columns[0].i64, next, &tile);
            if (tile.count && open->is_pinned)
                TRY(find_tile(lookup, &tile, next, err));
            i += tile.count;
            if (tile.count)
                continue;
        }
        uint32_t probe = (uint32_t)choice_row(probes, i++);
        for (int k = 0; k < prefix.width; k++)
            values[k] = column_get(&keys->columns[k], probe);
        prefix.mark = storage == STORAGE_I64 && !values->is_null ? values->i64 : value_mark(storage, values);
        TRY(find_key(lookup, probe, &prefix, err));
    }
    return true;
}

bool segment_lookup(store_segment *segment, const segment_view *view, const silt_batch *keys, const uint32_t *probes,
                    size_t probe_count, silt_arena *arena, segment_rows **out, size_t *count, const uint32_t **found_by,
                    silt_error *err) {
    assert(keys->column_count > 0 && keys->column_count <= segment->layout.key.count);
    TRY(segment_check_not_erased(segment, err));
    stamp_window window = stamp_window_of(&view->window, view->snapshot);
    key_lookup lookup; /* Zeroing all of it would take as long as a search. */
    lookup.segment = segment;
    lookup.window = &window;
    lookup.arena = arena;
    lookup.open.block = NULL;
    lookup.open.is_pinned = false;
    lookup.found = (lookup_results){0};
    if (segment_may_be_in(segment, &window)) {
        bool is_done = find_keys(&lookup, keys, (row_choice){0, probes, probes ? probe_count : keys->row_count}, err);
        close_block(&lookup);
        TRY(is_done);
    }
    const lookup_results *found = &lookup.found;
    *out = segment_rows_new(segment, view, arena);
    (*out)->heads = (row_choice){0, found->heads, found->count};
    (*out)->positions = found->has_tails ? found->positions : NULL;
    (*out)->spans = found->spans.items;
    (*out)->span_count = found->spans.count;
    *count = found->count;
    *found_by = found->found_by;
    return true;
}
