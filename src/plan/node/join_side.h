/* plan/node/join_side.h: what the joins with time share in their plans. */
#pragma once

#include "plan/node.h"

/* For `prune`: leaves an input its key, its time unless that is -1, and those `carried` columns that are marked in
 * `kept`, and renumbers them all. */
void prune_join_input(const plan_context *context, plan_pruner *pruner, plan_node *node, int input, const bool *kept,
                      silt_column_list *carried, silt_column_list *key, int *time);

/* A join of each probe row, from input 0, to what input 1 holds for it. It has the kept columns of the one and then of
 * the other. The detail of such a node starts with this. */
typedef struct {
    struct {
        silt_column_list key, kept;
        int time_column; /* -1 if it has none. */
    } sides[2];
    plan_exprs condition; /* On the joined row. */
    bool is_left_join;
} plan_probe_join;

/* Methods of such a node. */
bool probe_join_push_filter(const plan_context *context, plan_node *node, const silt_expr *condition);
void probe_join_prune(const plan_context *context, plan_pruner *pruner, plan_node *node, bool *kept);
/* The labels are those of the other side's key and columns. */
void probe_join_explain(const plan_node *node, const char *key_label, const char *kept_label, plan_explainer *out);
