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
    store_segment *segment;
    stamp_window window;
    silt_arena *arena;
    head_keys keys;
    open_block open;
    uint32_t probe;
    size_t probes_left;
    uint32_t *heads, *positions, *found_by;
    size_t count, capacity;
    bool has_tails;
    VECTOR(row_span) spans;
} key_lookup;

static void close_block(key_lookup *lookup) {
    if (!lookup->open.is_pinned)
        return;
    block_unpin(lookup->open.block);
    lookup->open.is_pinned = false;
    size_t earlier = lookup->spans.count ? lookup->spans.items[lookup->spans.count - 1].end : 0;
    if (lookup->count > earlier)
        ARENA_PUSH(lookup->arena, &lookup->spans, (row_span){lookup->open.block, lookup->count});
}

static bool move_to_block(key_lookup *lookup, segment_block *block, int width, silt_error *err) {
    close_block(lookup);
    open_block *open = &lookup->open;
    open->block = block;
    open->verdict = block_judge(block, &lookup->window);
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
        open->head_start_filter = filter_of_starts(heads->stamps, &lookup->window);
    }
    if (open->verdict.has_heads && open->verdict.head_ends == TAKES_SOME) {
        TRY(block_look_at_ends(lookup->segment, open->block, &open->head_ends, err));
        open->head_end_filter = filter_of_head_ends(&open->head_ends, &lookup->window);
    }
    if (open->verdict.has_tails) {
        TRY(open->tails = block_tail_stamps(lookup->segment, open->block, err));
        open->tail_start_filter = open->verdict.tail_starts == TAKES_ALL
                                      ? (code_filter){0, NO_CODE, NO_CODE}
                                      : filter_of_starts(open->tails->stamps, &lookup->window);
        open->tail_end_filter = filter_of_ends(open->tails->stamps, &lookup->window);
    }
    return true;
}

static uint32_t *grown(const key_lookup *lookup, const uint32_t *items) {
    uint32_t *more = ARENA_ARRAY(lookup->arena, uint32_t, lookup->capacity);
    return items ? memcpy(more, items, lookup->count * sizeof *items) : more;
}

static void grow_results(key_lookup *lookup) {
    lookup->capacity = 2 * lookup->capacity + lookup->probes_left;
    lookup->heads = grown(lookup, lookup->heads);
    lookup->positions = grown(lookup, lookup->positions);
    lookup->found_by = grown(lookup, lookup->found_by);
}

ALWAYS_INLINE void add_version(key_lookup *lookup, uint32_t head, uint32_t position) {
    if (UNLIKELY(lookup->count == lookup->capacity))
        grow_results(lookup);
    size_t at = lookup->count++;
    lookup->heads[at] = head;
    lookup->positions[at] = position;
    lookup->found_by[at] = lookup->probe;
}

/* The first position in [first, end) whose code is at least `least`. Within a key, codes rise. */
static uint32_t seek_code(stamp_codes codes, uint32_t first, uint32_t end, uint32_t least) {
    if (least == 0)
        return first;
    for (uint32_t count = end - first + 1; count > 1; count -= count / 2)
        first += -(uint32_t)(stamp_code(codes, first + count / 2 - 1) < least) & count / 2;
    return first;
}

static void add_tails(key_lookup *lookup, uint32_t head) {
    const tail_stamps *tails = lookup->open.tails;
    code_filter starts = lookup->open.tail_start_filter;
    code_filter ends = lookup->open.tail_end_filter;
    uint32_t end = tails->head_positions[head];
    uint32_t position = seek_code(tails->starts, tail_first_position(tails, head), end, starts.first);
    position = seek_code(tails->ends, position, end, ends.first < ends.end ? ends.first : ends.open);
    for (; position < end && stamp_code(tails->starts, position) < starts.end; position++) {
        if (filter_takes(ends, stamp_code(tails->ends, position))) {
            add_version(lookup, head, position);
            lookup->has_tails = true;
        }
    }
}

ALWAYS_INLINE bool takes_head(const open_block *open, uint32_t head) {
    return open->verdict.has_heads && filter_takes(open->head_start_filter, stamp_code(open->head_starts, head)) &&
           (!open->head_ends.codes || filter_takes(open->head_end_filter, ends_code(&open->head_ends, head)));
}

ALWAYS_INLINE bool find_in_block(key_lookup *lookup, const key_prefix *prefix, silt_error *err) {
    open_block *open = &lookup->open;
    const head_keys *keys = &lookup->keys;
    uint32_t head = heads_seek(keys, prefix, false, open->next_head);
    for (; head < keys->count && head_key_order(keys, head, prefix) == 0; head++) {
        if (!open->has_stamps)
            TRY(open_stamps(lookup, err));
        if (open->verdict.has_tails)
            add_tails(lookup, head);
        if (takes_head(open, head))
            add_version(lookup, head, NOT_A_TAIL);
    }
    open->next_head = MIN(head, keys->count - 1);
    return true;
}

ALWAYS_INLINE bool find_key(key_lookup *lookup, const key_prefix *prefix, silt_error *err) {
    store_segment *segment = lookup->segment;
    uint32_t b = lookup->open.block ? lookup->open.block->number : 0;
    if (lookup->open.block && segment->first_marks[b] < prefix->mark && prefix->mark < segment->last_marks[b])
        return !lookup->open.is_pinned || find_in_block(lookup, prefix, err);
    if (last_key_order(segment, b, prefix) < 0 || (b > 0 && last_key_order(segment, b - 1, prefix) >= 0))
        b = segment_seek_block(segment, prefix);
    for (; b < segment->block_count && first_key_order(segment, b, prefix) <= 0; b++) {
        if (lookup->open.block != &segment->blocks[b])
            TRY(move_to_block(lookup, &segment->blocks[b], prefix->width, err));
        if (lookup->open.is_pinned)
            TRY(find_in_block(lookup, prefix, err));
    }
    return true;
}

static bool find_keys(key_lookup *lookup, const silt_batch *keys, const uint32_t *probes, size_t probe_count,
                      silt_error *err) {
    silt_value *values = ARENA_ARRAY(lookup->arena, silt_value, keys->column_count);
    lookup->keys.columns = ARENA_ARRAY(lookup->arena, const value_chunk *, keys->column_count);
    key_prefix prefix = {values, keys->column_count};
    silt_storage storage = keys->columns[0].type->storage;
    for (size_t i = 0; i < probe_count; i++) {
        lookup->probe = probes ? probes[i] : (uint32_t)i;
        lookup->probes_left = probe_count - i;
        for (int k = 0; k < prefix.width; k++)
            values[k] = column_get(&keys->columns[k], lookup->probe);
        prefix.mark = storage == STORAGE_I64 && !values->is_null ? values->i64 : value_mark(storage, values);
        TRY(find_key(lookup, &prefix, err));
    }
    return true;
}

bool segment_lookup(store_segment *segment, const segment_view *view, const silt_batch *keys, const uint32_t *probes,
                    size_t probe_count, silt_arena *arena, segment_rows **out, size_t *count, const uint32_t **found_by,
                    silt_error *err) {
    assert(keys->column_count > 0 && keys->column_count <= segment->layout.key.count);
    TRY(segment_check_not_erased(segment, err));
    key_lookup lookup = {segment, stamp_window_of(&view->window, view->snapshot), arena};
    if (segment_may_be_in(segment, &lookup.window)) {
        bool is_done = find_keys(&lookup, keys, probes, probes ? probe_count : keys->row_count, err);
        close_block(&lookup);
        TRY(is_done);
    }
    *out = ARENA_ARRAY(arena, segment_rows, 1);
    **out = (segment_rows){.segment = segment,
                           .layout = view->layout,
                           .snapshot = view->snapshot,
                           .arena = arena,
                           .heads = {0, lookup.heads, lookup.count},
                           .positions = lookup.has_tails ? lookup.positions : NULL,
                           .spans = lookup.spans.items,
                           .span_count = lookup.spans.count};
    *count = lookup.count;
    *found_by = lookup.found_by;
    return true;
}
