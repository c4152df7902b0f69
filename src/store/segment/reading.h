/* store/segment/reading.h: what selecting, looking up and merging share. */
#pragma once

#include "store/segment/internal.h"

/* What is known of some versions against a window, without reading them. */
typedef enum { TAKES_NONE, TAKES_SOME, TAKES_ALL } window_verdict;

typedef struct {
    window_verdict head_starts, head_ends, tail_starts, tail_ends;
    bool has_heads, has_tails; /* That may be in the window. */
} block_verdict;

/* search.c */

bool segment_may_be_in(const store_segment *segment, const stamp_window *window);
block_verdict block_judge(const segment_block *block, const stamp_window *window);
/* Whether any head of the block may have ended by the snapshot. */
bool block_may_have_ends(const segment_block *block, int64_t snapshot);

/* The first columns of a key. With none, every key equals it. */
typedef struct {
    const silt_value *values;
    int width;
    int64_t mark; /* Of the first. */
} key_prefix;

typedef struct {
    key_prefix least, most;
} key_limits;

key_limits key_limits_of(const store_segment *segment, const segment_view *view, silt_arena *arena);
int key_compare_whole(const store_segment *segment, const silt_value *key, const key_prefix *prefix);

/* The order of a block's first or last key against a prefix that is not empty. */
static inline int first_key_order(const store_segment *segment, uint32_t block, const key_prefix *prefix) {
    int64_t mark = segment->first_marks[block];
    if (mark != prefix->mark)
        return mark < prefix->mark ? -1 : 1;
    return key_compare_whole(segment, segment->blocks[block].first_key, prefix);
}

static inline int last_key_order(const store_segment *segment, uint32_t block, const key_prefix *prefix) {
    int64_t mark = segment->last_marks[block];
    if (mark != prefix->mark)
        return mark < prefix->mark ? -1 : 1;
    return key_compare_whole(segment, segment->blocks[block].last_key, prefix);
}

/* The first block whose last key is not before the prefix. */
uint32_t segment_seek_block(const store_segment *segment, const key_prefix *prefix);

/* The first columns of the keys of a pinned block's heads. */
typedef struct {
    const value_chunk **columns;
    uint32_t count;
} head_keys;

MUST_USE bool block_open_keys(store_segment *segment, segment_block *block, int width, head_keys *keys,
                              silt_error *err);

ALWAYS_INLINE int head_key_order(const head_keys *keys, uint32_t head, const key_prefix *prefix) {
    for (int k = 0; k < prefix->width; k++) {
        const value_chunk *column = keys->columns[k];
        const silt_value *value = &prefix->values[k];
        if (column->is_plain_integer && !value->is_null) {
            int64_t own = integers_get(&column->numbers, head);
            if (own != value->i64)
                return own < value->i64 ? -1 : 1;
            continue;
        }
        int order = values_compare(column, head, value);
        if (order)
            return order;
    }
    return 0;
}

enum { NO_HINT = UINT32_MAX };

/* The first head whose key is not before the prefix, or with `is_after`, that is after it. It is found faster if it is
 * near `hint`. */
uint32_t heads_seek(const head_keys *keys, const key_prefix *prefix, bool is_after, uint32_t hint);

/* columns.c */

enum { NOT_A_TAIL = UINT32_MAX };

/* Versions that follow one another and are in one block. They end before version `end`. */
typedef struct {
    segment_block *block;
    size_t end;
} row_span;

struct segment_rows {
    store_segment *segment;
    const store_layout *layout;
    int64_t snapshot;
    silt_arena *arena;
    bool is_pinned;            /* By the arena. Otherwise long text is copied. */
    row_choice heads;          /* The head of each version's key, in its block. */
    const uint32_t *positions; /* Or NOT_A_TAIL. NULL if none is a tail. */
    const row_span *spans;
    size_t span_count;
};

/* With no versions yet. */
static inline segment_rows *segment_rows_new(store_segment *segment, const segment_view *view, silt_arena *arena) {
    segment_rows *rows = ARENA_ARRAY(arena, segment_rows, 1);
    *rows = (segment_rows){segment, view->layout, view->snapshot, arena, false, {0, NULL, 0}, NULL, NULL, 0};
    return rows;
}

/* Some versions with all their columns and stamps, in `arena`. */
MUST_USE bool segment_rows_batch(const segment_rows *versions, size_t first, size_t count, silt_arena *arena,
                                 version_batch *out, silt_error *err);
