/* operator/over_bounds.h: where a row's frame lies in its partition, and which rows a change reaches. */
#pragma once

#include "operator/over.h"

typedef struct {
    uint64_t first, end;
} row_range;

/* The position of the first row that is not before the bound, for the frame of `row`. For the frame's end it is that of
 * the first row after the bound. `hint` is where to look first. */
uint64_t bound_search(const partition_table *partitions, const row_partition *partition, const over_bound *bound,
                      bool is_end, const char *row, uint64_t hint);

/* The rows whose results may differ now that `row` has been inserted at `position`, or erased from there. */
row_range over_reach(const over_spec *spec, const partition_table *partitions, const row_partition *partition,
                     uint64_t position, const char *row, bool is_insert);
/* For calls that do not look ahead, in event time: whether results can do without the partition's first row from now
 * on, if all rows before position `settled` that are no later than `final_us` have theirs for good. */
bool over_can_forget_first(const over_spec *spec, const partition_table *partitions, const row_partition *partition,
                           uint64_t settled, int64_t final_us);
