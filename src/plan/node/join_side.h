/* plan/node/join_side.h: what the joins with time share in their plans. */
#pragma once

#include "plan/node.h"

/* For `prune`: leaves an input its key, its time unless that is NULL, and those `carried` columns that are marked in
 * `kept`, and renumbers them all. */
static inline void prune_join_input(const plan_context *context, plan_pruner *pruner, plan_node *node, int input,
                                    const bool *kept, silt_column_list *carried, silt_column_list *key, int *time) {
    bool *needed = ARENA_ZEROS(context->arena, bool, node->inputs[input]->width);
    *carried = columns_keep(context->arena, *carried, kept);
    columns_mark(*carried, needed);
    columns_mark(*key, needed);
    if (time)
        needed[*time] = true;
    const int *map = prune_input(pruner, node, input, needed);
    *carried = columns_renumber(context->arena, *carried, map);
    *key = columns_renumber(context->arena, *key, map);
    if (time)
        *time = map[*time];
}
