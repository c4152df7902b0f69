/* operator/rank_changes.h: what a change to a partition's list does to the output of a Top-N. */
#pragma once

#include "operator/ranked_rows.h"

typedef struct {
    state_ref row;
    int64_t rank;
    uint32_t cause;
    uint8_t kind;
} rank_change;

/* Changes that wait to be emitted. Release with free(queue.items). */
typedef VECTOR(rank_change) rank_queue;

/* For one row that comes or goes. `items` has that row, at `position`. */
void rank_changes_of_row(const ranked_rows *ranked, const state_list *items, uint64_t position, bool is_leaving,
                         uint32_t cause, rank_queue *out);

/* The items of a partition that a ROW_NUMBER shows. */
typedef struct {
    const ranked_item *items;
    size_t count;
} shown_items;

void rank_changes_between(const ranked_rows *ranked, shown_items before, shown_items after, uint32_t cause,
                          rank_queue *out);
