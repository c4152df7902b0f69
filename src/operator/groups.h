/* operator/groups.h: aggregates by key: what GROUP BY and the windows share. */
#pragma once

#include "function/aggregate/aggregator.h"
#include "operator/agenda.h"
#include "state/table.h"

typedef struct {
    const operator_context *context;
    aggregator *aggregator;
    int key_count, call_count;
    state_table table;
    state_ref only; /* The one group, when there are no key columns and so no table. */
} group_table;

group_table groups_open(const operator_context *context, row_layout key, const aggregator_spec *spec);

/* Each row's group, which is made if it is new. */
state_ref *groups_upsert(const group_table *groups, const silt_column *keys, size_t count);
/* Marks the groups, and lists the rows that found theirs unmarked. */
size_t groups_mark(const group_table *groups, const group_batch *batch, uint32_t **rows);
silt_column *groups_keys(const group_table *groups, const state_ref *entries, size_t count);
/* The group owns nothing: it has no rows, or has been released. */
void groups_remove(const group_table *groups, state_ref entry);

/* Gives +I for each of these groups that has rows, and leaves only those in `due`. The columns of `out` are the first
 * `key_count` of the key, the aggregates, and any that the caller fills in. *keys gets the whole key. */
MUST_USE bool groups_emit_due(const group_table *groups, due_entries *due, int key_count, silt_batch *out,
                              const silt_column **keys, silt_error *err);
