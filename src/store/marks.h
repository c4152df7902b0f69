/* store/marks.h: the current versions that a transaction is going to end, by their places in a list of runs.
 * A list of marks never changes: a longer one shares its parts, so scans and savepoints just keep a pointer. */
#pragma once

#include "store/segment.h"

/* Sorts by run, block and row. */
typedef uint64_t end_mark;

enum { MARK_ROW_SHIFT = 1, MARK_BLOCK_SHIFT = 21, MARK_RUN_SHIFT = 48 };

static inline end_mark mark_of(size_t run, segment_place place, bool is_update) {
    return (uint64_t)run << MARK_RUN_SHIFT | (uint64_t)place.block << MARK_BLOCK_SHIFT |
           (uint64_t)place.row << MARK_ROW_SHIFT | is_update;
}

static inline size_t mark_run(end_mark mark) {
    return mark >> MARK_RUN_SHIFT;
}

static inline segment_place mark_place(end_mark mark) {
    mark &= (UINT64_C(1) << MARK_RUN_SHIFT) - 1;
    return (segment_place){(uint32_t)(mark >> MARK_BLOCK_SHIFT),
                           (uint32_t)(mark & ((1U << MARK_BLOCK_SHIFT) - 1)) >> MARK_ROW_SHIFT};
}

static inline bool mark_is_update(end_mark mark) {
    return mark & 1;
}

/* In order, with at most one for a place. */
typedef struct {
    const end_mark *items;
    size_t count;
} mark_span;

typedef VECTOR(end_mark) mark_vector;
typedef struct mark_list mark_list; /* NULL is empty. */

/* Fastest if each run's marks are in order. `run_count` is above every run. */
mark_span marks_sort(silt_arena *arena, const end_mark *marks, size_t count, size_t run_count);
/* A new mark replaces an older one for its place. `marks` must last as long as the list. */
const mark_list *marks_add(silt_arena *arena, const mark_list *older, mark_span marks);

/* NULL if the place is not marked. */
const end_mark *marks_find(const mark_list *list, size_t run, segment_place place);
mark_span marks_of_block(silt_arena *arena, const mark_list *list, size_t run, uint32_t block);
mark_span marks_of_run(silt_arena *arena, const mark_list *list, size_t run);
bool marks_touch(const mark_list *list, size_t run);
