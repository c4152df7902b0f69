#include "plan/node/aggregate_split.h"

#include "plan/node/calc.h"
#include "plan/node/group_aggregate.h"
#include "plan/node/set_operation.h"

/* With fewer threads, reading the input keeps the others busy, and a split only adds work. */
enum { MIN_THREADS = 4, MAX_BRANCHES = 8 };

/* Whether few of the column's values are likely to be in use at a time. A split multiplies the groups, so it would be
 * a loss where there are many. */
static bool is_coarse(const plan_context *context, plan_node *node, int column) {
    node = plan_trace(node, &column);
    const plan_calc *calc = plan_as_calc(node);
    silt_type_id type = node->fields[column].type->id;
    if (type == TYPE_BOOLEAN || type == TYPE_DATE)
        return true;
    TRY(calc);
    const plan_node *input = node->inputs[0];
    bool *used = ARENA_ZEROS(context->arena, bool, input->width);
    expr_mark_columns(calc->outputs.items[column], used);
    for (int i = 0; i < input->width; i++)
        TRY(!used[i] || input->times[i] != TIME_NONE);
    return true;
}

static bool is_worth_splitting(const plan_context *context, plan_node *input, const plan_grouping *grouping) {
    const plan_settings *settings = context->settings;
    TRY(settings->threads >= MIN_THREADS && !plan_updates(input) && grouping->call_count);
    for (int i = 0; settings->splits_distinct && i < grouping->call_count; i++) {
        if (aggregate_drops_duplicates(&grouping->calls[i]))
            return true;
    }
    for (int i = 0; i < grouping->key.count; i++)
        TRY(is_coarse(context, input, grouping->key.items[i]));
    return true;
}

typedef struct {
    aggregate_call call;
    int branch;
} partial_call;

typedef struct {
    VECTOR(partial_call) calls;
    VECTOR(silt_column_list) routes; /* Of each branch: the arguments of its DISTINCT calls. */
} partial_plan;

static int branch_for(silt_arena *arena, partial_plan *plan, const aggregate_call *call) {
    if (!aggregate_drops_duplicates(call))
        return 0;
    for (size_t i = 0; i < plan->routes.count; i++) {
        silt_column_list route = plan->routes.items[i];
        if (route.count == call->args.count &&
            memcmp(route.items, call->args.items, sizeof(int) * (size_t)route.count) == 0)
            return (int)i;
    }
    ARENA_PUSH(arena, &plan->routes, call->args);
    return (int)plan->routes.count - 1;
}

/* The key, and a column for each partial call, which is NULL for those of other branches. */
static plan_node *build_branch(const plan_context *context, plan_node *input, silt_column_list key,
                               const partial_plan *plan, int branch) {
    silt_arena *arena = context->arena;
    plan_grouping grouping = {key, ARENA_ARRAY(arena, aggregate_call, plan->calls.count + 1), 0};
    plan_exprs outputs = {0};
    for (int i = 0; i < key.count; i++)
        ARENA_PUSH(arena, &outputs, expr_column(arena, i, input->fields[key.items[i]].type, input->at));
    for (size_t i = 0; i < plan->calls.count; i++) {
        aggregate_call call = plan->calls.items[i].call;
        if (plan->calls.items[i].branch != branch) {
            ARENA_PUSH(arena, &outputs, expr_constant(arena, call.type, NULL_VALUE, call.at));
            continue;
        }
        ARENA_PUSH(arena, &outputs, expr_column(arena, key.count + grouping.call_count, call.type, call.at));
        grouping.calls[grouping.call_count++] = call;
    }
    /* So that every row changes a result, and the final groups are touched in the order that they would have been. */
    grouping.calls[grouping.call_count++] =
        (aggregate_call){.function = aggregate_find("COUNT"), .type = &type_bigint, .filter = -1, .at = input->at};
    plan_node *partial = plan_partial_aggregate(context, input, grouping, plan->routes.items[branch]);
    return plan_project(context, partial, outputs, NULL);
}

plan_node *grouping_split(const plan_context *context, plan_node *input, plan_grouping *grouping) {
    silt_arena *arena = context->arena;
    if (!is_worth_splitting(context, input, grouping))
        return NULL;
    partial_plan plan = {0};
    aggregate_call *finals = ARENA_ARRAY(arena, aggregate_call, grouping->call_count);
    for (int i = 0; i < grouping->call_count; i++) {
        aggregate_parts parts;
        if (!aggregate_split(arena, &grouping->calls[i], input->fields, &parts))
            return NULL;
        finals[i] = parts.final;
        finals[i].args = columns_range(arena, grouping->key.count + (int)plan.calls.count, parts.partial_count);
        int branch = branch_for(arena, &plan, &grouping->calls[i]);
        for (int j = 0; j < parts.partial_count; j++)
            ARENA_PUSH(arena, &plan.calls, (partial_call){parts.partials[j], branch});
    }
    if (plan.routes.count > MAX_BRANCHES)
        return NULL;
    if (plan.routes.count == 0)
        ARENA_PUSH(arena, &plan.routes, (silt_column_list){0});

    plan_node *branches[MAX_BRANCHES];
    int branch_count = (int)plan.routes.count;
    for (int i = 0; i < branch_count; i++)
        branches[i] = build_branch(context, input, grouping->key, &plan, i);
    *grouping = (plan_grouping){columns_range(arena, 0, grouping->key.count), finals, grouping->call_count};
    return branch_count == 1 ? branches[0] : plan_union_all(context, branches, branch_count);
}
