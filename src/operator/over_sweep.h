/* operator/over_sweep.h: computes the calls of an OVER for runs of rows, of many partitions at once.
 *
 * A partition's record has a cursor and, for each distinct frame, accumulators that cover a range of its rows. A sweep
 * moves those ranges from one row's frame to the next. It only notes which rows enter and leave, and the aggregators
 * then apply all notes as one batch. Until sweep_finish the sweep points into the partitions, whose rows must not move.
 */
#pragma once

#include "operator/over.h"

typedef struct over_sweep over_sweep;

/* Its part of a record starts at `offset`. A sweep that `revises` may be set back, and rows may come and go anywhere.
 */
over_sweep *sweep_open(const over_spec *spec, const operator_context *context, size_t offset, bool revises);
size_t sweep_record_size(const over_sweep *sweep);
void sweep_attach(over_sweep *sweep, const partition_table *partitions);

/* The position of the partition's next row. */
uint64_t sweep_position(const over_sweep *sweep, const row_partition *partition);
/* Takes in the partition's rows from its cursor up to `end`. False if the sweep became full before that. */
bool sweep_run(over_sweep *sweep, state_ref entry, row_partition *partition, uint64_t end);
bool sweep_is_full(const over_sweep *sweep);
/* How many rows have been taken in. */
size_t sweep_count(const over_sweep *sweep);
/* Gives those rows and a column for each call, and leaves the sweep empty. */
MUST_USE bool sweep_finish(over_sweep *sweep, const char *const **rows, silt_column *results, silt_error *err);

/* The first row that later ones still need. */
uint64_t sweep_first_needed(const over_sweep *sweep, const row_partition *partition);
/* Frees what the record's accumulators own. */
void sweep_release(const over_sweep *sweep, row_partition *partition);

/* For a sweep that revises, and that holds nothing of this partition: `row` was just inserted at `position`, or erased
 * from there. It stays readable until sweep_finish. */
void sweep_change(over_sweep *sweep, state_ref entry, row_partition *partition, uint64_t position, const char *row,
                  bool is_insert);
/* As sweep_change for the partition's first row, which is about to be erased, but stays part of the frames that have no
 * start. False if it cannot, and then nothing has changed. */
bool sweep_forget_first(over_sweep *sweep, state_ref entry, row_partition *partition, const char *row);
/* Puts the cursor at a row. `dense_rank` is that of the row before it, if the calls have one. */
void sweep_seek(const over_sweep *sweep, row_partition *partition, uint64_t position, int64_t dense_rank);
