/* operator/slab_finder.h: finds the stored row that a retraction takes back, in a join that keeps slabs. It has slabs
 * of its own, which go by a hash of the whole row, so nothing is indexed before the first retraction. */
#pragma once

#include "operator/time_pairs.h"

time_slabs slab_finder_open(const operator_context *context);

/* For rows that were just stored at `refs`. */
void slab_finder_add(const time_slabs *finder, const time_pairs *join, const side_rows *rows, const state_ref *refs);
/* For each row, takes a stored one that equals it out of searches and waits. Sets is_found[i] if there is one. */
void slab_finder_remove(const time_slabs *finder, const time_pairs *join, const side_rows *rows, bool *is_found);
