/* operator/window_groups.h: aggregates by the user's key and a window's end, and how late rows revise those of windows
 * that have closed. A group's mark says that it is on an agenda, or has closed. */
#pragma once

#include "operator/groups.h"
#include "operator/window_gate.h"

typedef struct {
    const window_gate *gate;
    group_table groups;
    entry_agenda closed; /* Until they are beyond the horizon. Only if there is one. */
} window_groups;

window_groups window_groups_open(const window_gate *gate);
/* The group of each row in the window that ends at ends[i]. */
state_ref *window_groups_find(const window_groups *self, const silt_batch *rows, const int64_t *ends);
void window_groups_remove(const window_groups *self, const state_ref *entries, size_t count);

/* Keeps groups that have been emitted for late rows. */
void window_groups_keep(const window_groups *self, const state_ref *entries, const int64_t *closed_at, size_t count);
/* Applies each row to the closed window that ends at ends[i], and gives one change for each result that differs. */
MUST_USE bool window_groups_revise(const window_groups *self, const silt_batch *rows, const int64_t *ends,
                                   silt_batch *out, silt_error *err);
/* Frees a batch of those that are beyond the horizon. Asks for another pull if there may be more. */
void window_groups_expire(const window_groups *self, operator_flow *flow);
