/* plan/bind/group.c: the nodes of a GROUP BY: a calc for keys and arguments, an expand if there are several grouping
 * sets, and an aggregate, which is a window's if a window's bounds are among the keys. */
#include "plan/bind/calls.h"

#include "plan/bind/window.h"
#include "plan/node/calc.h"
#include "plan/node/expand.h"
#include "plan/node/group_aggregate.h"
#include "plan/node/set_operation.h"
#include "plan/node/window_aggregate.h"
#include "plan/revising.h"

typedef struct {
    silt_binder *binder;
    const select_calls *calls;
    const grouping_sets *sets;

    int *window_columns;  /* For each key: which window_column it is, or -1. */
    int key_count;        /* Without the window's. With the number of the set, which is last, if there are several. */
    plan_node *aggregate; /* The result, */
    int *key_columns;     /* where each key is in it, */
    plan_exprs groupings; /* and the value of each GROUPING. */
    const silt_expr *ungrouped;
} group_builder;

static bool has_several_sets(const group_builder *group) {
    return group->sets->sets.count > 1;
}

static bool is_total(const grouping_sets *sets, size_t set) {
    return !sets->keys.count || !memchr(sets->sets.items[set], true, sets->keys.count);
}

static const silt_expr *bigint_constant(silt_arena *arena, int64_t value) {
    return expr_constant(arena, &type_bigint, (silt_value){.i64 = value}, NO_SPAN);
}

/* `input` has the keys, a place for the number of the set, and then the arguments. */
static plan_node *expand_sets(const group_builder *group, plan_node *input) {
    silt_arena *arena = group->binder->arena;
    const grouping_sets *sets = group->sets;
    plan_exprs *projections = ARENA_ZEROS(arena, plan_exprs, sets->sets.count);
    for (size_t set = 0; set < sets->sets.count; set++) {
        for (int i = 0; i < input->width; i++)
            ARENA_PUSH(arena, &projections[set], plan_column(&group->binder->plan, input, i));
        for (size_t key = 0; key < sets->keys.count; key++) {
            const silt_type *type = sets->keys.items[key]->type;
            if (!sets->sets.items[set][key])
                projections[set].items[group->key_columns[key]] = expr_constant(arena, type, NULL_VALUE, NO_SPAN);
        }
        projections[set].items[group->key_count - 1] = bigint_constant(arena, (int64_t)set + 1);
    }
    return plan_expand(&group->binder->plan, input, projections, (int)sets->sets.count, input->fields);
}

static plan_exprs lay_out_keys(group_builder *group) {
    silt_arena *arena = group->binder->arena;
    plan_exprs keys = group->sets->keys;
    plan_exprs columns = {0};
    group->key_columns = ARENA_ARRAY(arena, int, keys.count);
    for (size_t i = 0; i < keys.count; i++) {
        group->key_columns[i] = (int)columns.count;
        if (group->window_columns[i] < 0)
            ARENA_PUSH(arena, &columns, keys.items[i]);
    }
    if (has_several_sets(group))
        ARENA_PUSH(arena, &columns, bigint_constant(arena, 0));
    group->key_count = (int)columns.count;
    return columns;
}

/* An argument shares a key's column only if no grouping set puts NULL there. */
static int argument_column(const group_builder *group, plan_exprs *columns, const silt_expr *expr) {
    size_t first = has_several_sets(group) ? (size_t)group->key_count : 0;
    int found =
        columns->count > first ? exprs_find((plan_exprs){columns->items + first, columns->count - first}, expr) : -1;
    if (found >= 0)
        return (int)first + found;
    ARENA_PUSH(group->binder->arena, columns, expr);
    return (int)columns->count - 1;
}

static bool is_window(plan_node *node) {
    window_column which;
    return node->width && plan_trace_window(node, node->width - 1, &which) == node;
}

/* plan_trace, also through window table functions. */
static plan_node *trace_column(plan_node *node, int *column) {
    node = plan_trace(node, column);
    return is_window(node) && *column < node->inputs[0]->width ? trace_column(node->inputs[0], column) : node;
}

/* The columns of `input` that hold the key of what is below its calcs and windows. None, unless all of it is there. */
static plan_exprs source_key(const plan_context *context, plan_node *input) {
    plan_node *source = input;
    while (plan_as_calc(source) || is_window(source))
        source = source->inputs[0];
    plan_exprs key = {0};
    for (int k = 0; source->has_key && k < source->key.count; k++) {
        for (int c = 0; c < input->width && key.count == (size_t)k; c++) {
            int column = c;
            if (trace_column(input, &column) == source && column == source->key.items[k])
                ARENA_PUSH(context->arena, &key, plan_column(context, input, c));
        }
        if (key.count == (size_t)k)
            return (plan_exprs){0};
    }
    return key;
}

/* The order of arrival would differ after a rebuild. So in a maintained plan a call that needs order goes by the key of
 * its rows, in which a stored table is read, and failing that by its values. NULL for any other call. */
static const silt_expr *rank_of(const plan_context *context, plan_node *input, const pending_aggregate *pending) {
    if (!plan_is_maintained(context) || !plan_updates(input) || !aggregate_takes_rank(pending->call.function))
        return NULL;
    plan_exprs parts = pending->call.is_distinct ? (plan_exprs){0} : source_key(context, input);
    ARENA_PUSH(context->arena, &parts, pending->args.items[0]);
    const silt_expr *rank;
    silt_error err;
    if (!expr_call(&context->env, "ROW", parts.items, (int)parts.count, pending->call.at, &rank, &err))
        return NULL; /* The value is nested as deeply as a type may be. */
    return rank;
}

static plan_grouping lay_out_calls(const group_builder *group, plan_node *input, plan_exprs *columns) {
    silt_arena *arena = group->binder->arena;
    plan_grouping grouping = {.key = columns_range(arena, 0, group->key_count)};
    grouping.call_count = (int)group->calls->aggregates.count;
    grouping.calls = ARENA_ARRAY(arena, aggregate_call, grouping.call_count);
    for (int i = 0; i < grouping.call_count; i++) {
        const pending_aggregate *pending = &group->calls->aggregates.items[i];
        int *args = ARENA_ARRAY(arena, int, pending->args.count + 1);
        for (size_t j = 0; j < pending->args.count; j++)
            args[j] = argument_column(group, columns, pending->args.items[j]);
        const silt_expr *rank = rank_of(&group->binder->plan, input, pending);
        if (rank)
            args[pending->args.count] = argument_column(group, columns, rank);
        grouping.calls[i] = pending->call;
        grouping.calls[i].is_ranked = rank != NULL;
        grouping.calls[i].args = (silt_column_list){args, (int)pending->args.count + (rank != NULL)};
        grouping.calls[i].filter = pending->filter ? argument_column(group, columns, pending->filter) : -1;
    }
    return grouping;
}

/* A set without keys has its row even if there is no input. So it gets one row that every aggregate passes over. */
static plan_node *add_totals(const group_builder *group, plan_node *expanded) {
    const plan_context *context = &group->binder->plan;
    VECTOR(plan_node *) inputs = {0};
    ARENA_PUSH(context->arena, &inputs, expanded);
    for (size_t set = 0; set < group->sets->sets.count; set++) {
        if (!is_total(group->sets, set))
            continue;
        plan_exprs row = {0};
        for (int i = 0; i < expanded->width; i++)
            ARENA_PUSH(context->arena, &row,
                       expr_constant(context->arena, expanded->fields[i].type, NULL_VALUE, NO_SPAN));
        row.items[group->key_count - 1] = bigint_constant(context->arena, (int64_t)set + 1);
        ARENA_PUSH(context->arena, &inputs,
                   plan_project(context, bind_one_empty_row(group->binder, expanded->at), row, NULL));
    }
    return plan_union_all(context, inputs.items, (int)inputs.count);
}

/* Flink gives no total of no rows, so only a query of stored tables does, or one whose result is kept. */
static bool needs_totals(const group_builder *group) {
    const plan_context *context = &group->binder->plan;
    TRY(has_several_sets(group) && (context->has_sizes || plan_keeps_totals(context)));
    for (size_t set = 0; set < group->sets->sets.count; set++) {
        if (is_total(group->sets, set))
            return true;
    }
    return false;
}

static void build_aggregate(group_builder *group, plan_node *input) {
    const plan_context *context = &group->binder->plan;
    group->window_columns = ARENA_ARRAY(context->arena, int, group->sets->keys.count);
    const grouped_window *window =
        bind_grouped_window(context, group->calls, group->sets, &input, group->window_columns);
    plan_exprs columns = lay_out_keys(group);
    plan_grouping grouping = lay_out_calls(group, input, &columns);
    int time = window ? argument_column(group, &columns, window->time) : -1;
    int start = window && window->start ? argument_column(group, &columns, window->start) : -1;
    const bool has_totals = !window && needs_totals(group);
    for (int i = 0; has_totals && i < grouping.call_count; i++) {
        const silt_expr *is_real = expr_constant(context->arena, &type_boolean, (silt_value){.boolean = true}, NO_SPAN);
        if (grouping.calls[i].filter < 0)
            grouping.calls[i].filter = argument_column(group, &columns, is_real);
    }
    input = plan_project(context, input, columns, NULL);
    if (has_several_sets(group))
        input = expand_sets(group, input);
    if (has_totals)
        input = add_totals(group, input);
    if (!window) {
        group->aggregate = plan_group_aggregate(context, input, grouping);
        return;
    }
    window_shape shape = window->shape;
    shape.time_column = time;
    group->aggregate = window->start ? plan_attached_aggregate(context, input, shape, start, time, grouping)
                                     : plan_window_aggregate(context, input, shape, grouping);
    for (size_t i = 0; i < group->sets->keys.count; i++) {
        if (group->window_columns[i] >= 0)
            group->key_columns[i] = group->aggregate->width - WINDOW_COLUMN_COUNT + group->window_columns[i];
    }
}

/* GROUPING: for each set, a bit for each argument that it leaves out. */
static bool mask_absent_keys(const grouping_sets *sets, plan_exprs args, int64_t *masks, silt_error *err) {
    for (size_t i = 0; i < args.count; i++) {
        int key = exprs_find(sets->keys, args.items[i]);
        if (key < 0)
            return silt_fail(err, SILT_GROUPING, args.items[i]->at, "an argument of GROUPING must be in GROUP BY");
        for (size_t set = 0; set < sets->sets.count; set++)
            masks[set] = masks[set] * 2 + !sets->sets.items[set][key];
    }
    return true;
}

/* GROUP_ID: for each set, how many before it have the same keys. */
static void count_repeats(const grouping_sets *sets, int64_t *repeats) {
    const size_t size = sets->keys.count * sizeof(bool);
    for (size_t set = 1; set < sets->sets.count; set++) {
        for (size_t earlier = 0; earlier < set; earlier++)
            repeats[set] += !size || memcmp(sets->sets.items[set], sets->sets.items[earlier], size) == 0;
    }
}

/* The value of GROUPING, or without arguments of GROUP_ID, is looked up by the number of the row's set. */
static bool grouping_value(const group_builder *group, plan_exprs args, const silt_expr **out, silt_error *err) {
    const plan_context *context = &group->binder->plan;
    const grouping_sets *sets = group->sets;
    int64_t *by_set = ARENA_ZEROS(context->arena, int64_t, sets->sets.count);
    if (args.count)
        TRY(mask_absent_keys(sets, args, by_set, err));
    else
        count_repeats(sets, by_set);
    *out = bigint_constant(context->arena, by_set[0]);
    if (!has_several_sets(group))
        return true;
    plan_exprs values = {0};
    for (size_t set = 0; set < sets->sets.count; set++)
        ARENA_PUSH(context->arena, &values, bigint_constant(context->arena, by_set[set]));
    const silt_expr *lookup[] = {NULL, plan_column(context, group->aggregate, group->key_count - 1)};
    TRY(expr_call(&context->env, "ARRAY", values.items, (int)values.count, NO_SPAN, &lookup[0], err));
    return expr_call(&context->env, "ITEM", lookup, COUNT_OF(lookup), NO_SPAN, out, err);
}

static const silt_expr *after_grouping(void *context, const silt_expr *part) {
    group_builder *group = context;
    silt_arena *arena = group->binder->arena;
    if (part->kind == EXPR_CONSTANT)
        return part;
    int key = exprs_find(group->sets->keys, part);
    if (key >= 0)
        return expr_column(arena, group->key_columns[key], part->type, part->at);
    if (part->kind != EXPR_COLUMN)
        return NULL;
    if (part->column >= FIRST_OVER_COLUMN)
        return part;
    if (part->column >= FIRST_WINDOW_COLUMN) {
        int first = group->aggregate->width - WINDOW_COLUMN_COUNT;
        return expr_column(arena, first + part->column - FIRST_WINDOW_COLUMN, part->type, part->at);
    }
    if (part->column >= FIRST_GROUPING_COLUMN)
        return group->groupings.items[part->column - FIRST_GROUPING_COLUMN];
    if (part->column >= FIRST_AGGREGATE_COLUMN)
        return expr_column(arena, group->key_count + part->column - FIRST_AGGREGATE_COLUMN, part->type, part->at);
    if (!group->ungrouped)
        group->ungrouped = part;
    return part;
}

bool bind_group(silt_binder *binder, const bind_scope *scope, const grouping_sets *sets, plan_node **node,
                silt_error *err) {
    group_builder group = {.binder = binder, .calls = scope->calls, .sets = sets};
    build_aggregate(&group, *node);
    for (size_t i = 0; i < scope->calls->groupings.count; i++) {
        const silt_expr *value;
        TRY(grouping_value(&group, scope->calls->groupings.items[i], &value, err));
        ARENA_PUSH(binder->arena, &group.groupings, value);
    }
    calls_rewrite(binder->arena, scope->calls, after_grouping, &group);
    if (group.ungrouped) {
        error_set(err, SILT_GROUPING, group.ungrouped->at, "column \"%s\" is neither grouped nor aggregated",
                  scope->fields[group.ungrouped->column].name);
        return silt_hint(err, "Add it to GROUP BY, or put it in an aggregate such as MAX or LAST_VALUE.");
    }
    *node = group.aggregate;
    return true;
}

/* SELECT DISTINCT groups by every column, so with a window's bounds among them it is a window aggregate too. */
bool bind_distinct(silt_binder *binder, plan_node **node, silt_error *err) {
    silt_arena *arena = binder->arena;
    const plan_node *input = *node;
    grouping_sets sets = {0};
    const char **names = ARENA_ARRAY(arena, const char *, input->width);
    bool *has_key = ARENA_ARRAY(arena, bool, input->width);
    for (int i = 0; i < input->width; i++) {
        ARENA_PUSH(arena, &sets.keys, plan_column(&binder->plan, input, i));
        names[i] = input->fields[i].name;
        has_key[i] = true;
    }
    ARENA_PUSH(arena, &sets.sets, has_key);
    plan_exprs outputs = exprs_copy(arena, sets.keys);
    select_calls calls = {0};
    ARENA_PUSH(arena, &calls.dependents, outputs);
    TRY(bind_group(binder, &(bind_scope){.fields = input->fields, .calls = &calls}, &sets, node, err));
    *node = plan_project(&binder->plan, *node, outputs, names);
    return true;
}
