/* Finds the blocks and heads that a read needs: by time, by key and by the ranges of values. */
#include "store/keys.h"
#include "store/segment/reading.h"

static window_verdict judge_range(store_range held, store_range wanted) {
    if (MAX(held.least, wanted.least) > MIN(held.most, wanted.most))
        return TAKES_NONE;
    return held.least >= wanted.least && held.most <= wanted.most ? TAKES_ALL : TAKES_SOME;
}

static window_verdict judge_stamps(const stamp_ranges *held, const stamp_ranges *wanted) {
    window_verdict txn = judge_range(held->txn, wanted->txn);
    window_verdict time = judge_range(held->time_us, wanted->time_us);
    return MIN(txn, time);
}

static window_verdict judge_ends(const stamp_ranges *ended, bool has_current, const stamp_window *window) {
    bool may_look_open = has_current || ended->txn.most > window->snapshot;
    window_verdict open = window->takes_open ? TAKES_ALL : TAKES_NONE;
    if (ended->txn.least > MIN(window->snapshot, ended->txn.most))
        return open;
    window_verdict closed = judge_stamps(ended, &window->ends);
    return !may_look_open || closed == open ? closed : TAKES_SOME;
}

static window_verdict judge_head_ends(const end_summary *summary, uint64_t head_count, const stamp_window *window) {
    uint64_t count = summary->count;
    if (count == 0)
        return window->takes_open ? TAKES_ALL : TAKES_NONE;
    stamp_ranges ended = {{summary->least_txn, summary->most_txn}, {summary->least_us, summary->most_us}};
    return judge_ends(&ended, count < head_count, window);
}

bool segment_may_be_in(const store_segment *segment, const stamp_window *window) {
    return judge_stamps(&segment->starts, &window->starts) &&
           (judge_head_ends(&segment->head_ends, segment->head_count, window) ||
            (segment->tail_count && judge_ends(&segment->tail_ends, false, window)));
}

block_verdict block_judge(const segment_block *block, const stamp_window *window) {
    block_verdict verdict = {.head_starts = judge_stamps(&block->head_starts, &window->starts),
                             .head_ends = judge_head_ends(&block->head_ends, block->head_count, window)};
    verdict.has_heads = verdict.head_starts && verdict.head_ends;
    if (block->tail_count) {
        verdict.tail_starts = judge_stamps(&block->tail_starts, &window->starts);
        verdict.tail_ends = judge_ends(&block->tail_ends, false, window);
        verdict.has_tails = verdict.tail_starts && verdict.tail_ends;
    }
    return verdict;
}

bool block_may_have_ends(const segment_block *block, int64_t snapshot) {
    return block->head_ends.count > 0 && block->head_ends.least_txn <= snapshot;
}

static silt_storage key_storage(const store_segment *segment, int k) {
    return segment->layout.columns[segment->layout.key.items[k]].storage;
}

int key_compare_whole(const store_segment *segment, const silt_value *key, const key_prefix *prefix) {
    for (int k = 0; k < prefix->width; k++) {
        int order = key_compare_values(key_storage(segment, k), &key[k], &prefix->values[k]);
        if (order)
            return order;
    }
    return 0;
}

static void narrowest_bound(const segment_view *view, int column, silt_value *least, silt_value *most) {
    silt_storage storage = view->layout->columns[column].storage;
    *least = NULL_VALUE;
    *most = NULL_VALUE;
    for (int b = 0; b < view->bound_count; b++) {
        const store_bound *bound = &view->bounds[b];
        if (bound->column != column)
            continue;
        if (key_compare_values(storage, &bound->least, least) > 0)
            *least = bound->least;
        if (!bound->most.is_null && (most->is_null || key_compare_values(storage, &bound->most, most) < 0))
            *most = bound->most;
    }
}

/* Keys that are within limits in each column are within them as a whole, so each side goes as far as it has limits. */
key_limits key_limits_of(const store_segment *segment, const segment_view *view, silt_arena *arena) {
    if (view->bound_count == 0)
        return (key_limits){0};
    int width = segment->layout.key.count;
    silt_value *least = ARENA_ARRAY(arena, silt_value, width);
    silt_value *most = ARENA_ARRAY(arena, silt_value, width);
    key_limits limits = {{least}, {most}};
    for (int k = 0; k < width; k++) {
        narrowest_bound(view, view->layout->key.items[k], &least[k], &most[k]);
        limits.least.width += limits.least.width == k && !least[k].is_null;
        limits.most.width += limits.most.width == k && !most[k].is_null;
    }
    limits.least.mark = value_mark(key_storage(segment, 0), least);
    limits.most.mark = value_mark(key_storage(segment, 0), most);
    return limits;
}

uint32_t segment_seek_block(const store_segment *segment, const key_prefix *prefix) {
    uint32_t first = marks_below(segment->last_marks, segment->block_count, prefix->mark);
    if (first == segment->block_count || segment->last_marks[first] != prefix->mark)
        return first;
    for (uint32_t end = segment->block_count; first < end;) {
        uint32_t middle = first + (end - first) / 2;
        if (last_key_order(segment, middle, prefix) < 0)
            first = middle + 1;
        else
            end = middle;
    }
    return first;
}

typedef struct {
    int column;
    store_range marks;
} mark_bound;

static int list_mark_bounds(const store_segment *segment, const segment_view *view, mark_bound *out) {
    int count = 0;
    for (int b = 0; b < view->bound_count; b++) {
        const store_bound *bound = &view->bounds[b];
        int column = bound->column < 0 ? -1 : segment_column_of(segment, view->layout, bound->column);
        if (column < 0 || (bound->least.is_null && bound->most.is_null))
            continue;
        silt_storage storage = view->layout->columns[bound->column].storage;
        int64_t most = bound->most.is_null ? INT64_MAX : value_mark(storage, &bound->most);
        out[count++] = (mark_bound){column, {value_mark(storage, &bound->least), most}};
    }
    return count;
}

size_t segment_find_blocks(const store_segment *segment, const segment_view *view, silt_arena *arena, uint32_t **out) {
    stamp_window window = stamp_window_of(&view->window, view->snapshot);
    VECTOR(uint32_t) found = {0};
    *out = NULL;
    if (!segment_may_be_in(segment, &window))
        return 0;
    key_limits limits = key_limits_of(segment, view, arena);
    mark_bound *bounds = ARENA_ARRAY(arena, mark_bound, view->bound_count);
    int bound_count = list_mark_bounds(segment, view, bounds);
    for (uint32_t b = limits.least.width ? segment_seek_block(segment, &limits.least) : 0; b < segment->block_count;
         b++) {
        if (limits.most.width && first_key_order(segment, b, &limits.most) > 0)
            break;
        const segment_block *block = &segment->blocks[b];
        block_verdict verdict = block_judge(block, &window);
        bool is_wanted = verdict.has_heads || verdict.has_tails;
        for (int i = 0; i < bound_count && is_wanted; i++)
            is_wanted = judge_range(block->marks[bounds[i].column], bounds[i].marks) != TAKES_NONE;
        if (is_wanted)
            ARENA_PUSH(arena, &found, b);
    }
    *out = found.items;
    return found.count;
}

bool block_open_keys(store_segment *segment, segment_block *block, int width, head_keys *keys, silt_error *err) {
    keys->count = block->head_count;
    for (int k = 0; k < width; k++)
        TRY(keys->columns[k] = block_head_values(segment, block, segment->layout.key.items[k], err));
    return true;
}

/* Integers that are packed along a line say where a value must be, give or take the width of their bits. */
static uint32_t guess_head(const head_keys *keys, const key_prefix *prefix) {
    const value_chunk *column = keys->columns[0];
    const packed_integers *numbers = &column->numbers;
    if (!column->is_plain_integer || numbers->slope == 0 || prefix->values[0].is_null)
        return NO_HINT;
    double units = (double)(int64_t)((uint64_t)prefix->values[0].i64 - numbers->base) / (double)numbers->factor;
    double head = (units - (double)(numbers->mask >> 1)) * (1 << SLOPE_SHIFT) / (double)numbers->slope;
    return (uint32_t)MIN(MAX(head, 0), keys->count - 1);
}

ALWAYS_INLINE bool is_before(const head_keys *keys, uint32_t head, const key_prefix *prefix, bool is_after,
                             const packed_integers *plain) {
    if (!plain)
        return head_key_order(keys, head, prefix) < is_after;
    return integers_get(plain, head) < prefix->mark;
}

/* `plain` is for the usual case, a lower bound among plain integers. */
ALWAYS_INLINE uint32_t seek(const head_keys *keys, const key_prefix *prefix, bool is_after, uint32_t hint,
                            const packed_integers *plain) {
    enum { STEP_GROWTH = 4 };
    uint32_t first = 0;
    uint32_t end = keys->count;
    if (hint < end && is_before(keys, hint, prefix, is_after, plain)) {
        uint32_t step = 1;
        for (; hint + step < end && is_before(keys, hint + step, prefix, is_after, plain); step *= STEP_GROWTH)
            hint += step;
        first = hint + 1;
        end = MIN(end, hint + step);
    } else if (hint < end) {
        uint32_t step = 1;
        for (; hint >= step && !is_before(keys, hint - step, prefix, is_after, plain); step *= STEP_GROWTH)
            hint -= step;
        first = hint >= step ? hint - step + 1 : 0;
        end = hint;
    } else if (!plain) {
        values_narrow(keys->columns[0], prefix->values, &first, &end);
    }
    /* The answer is one of `count` places. Each step chooses without a branch. */
    for (uint32_t count = end - first + 1; count > 1; count -= count / 2)
        first += -(uint32_t)is_before(keys, first + count / 2 - 1, prefix, is_after, plain) & count / 2;
    return first;
}

uint32_t heads_seek(const head_keys *keys, const key_prefix *prefix, bool is_after, uint32_t hint) {
    if (hint == NO_HINT)
        hint = guess_head(keys, prefix);
    if (prefix->width > 1 || is_after || !keys->columns[0]->is_plain_integer || prefix->values[0].is_null)
        return seek(keys, prefix, is_after, hint, NULL);
    packed_integers plain = keys->columns[0]->numbers;
    return seek(keys, prefix, false, hint, &plain);
}
