#include "plan/node/join.h"

#include "operator/join.h"
#include "plan/explain.h"
#include "plan/node/calc.h"
#include "plan/node/join_range.h"
#include "plan/node/join_stored.h"
#include "plan/node/stored_scan.h"

typedef struct {
    plan_join origin; /* The rewrites keep only its kind and `is_single` true. */
    regular_join_side sides[2];
    VECTOR(bool) matches_nulls;
    plan_exprs condition; /* Over the columns of both inputs. */
    bool waits_for_end, has_first_side;
    int first_side;

    /* Where stored relations go on changing: */
    int followed_side; /* That of stored rows, if the other is a stream. Otherwise -1. */
    bool may_use_range, matches_once;
    bool uses_range; /* It is a range join, with these bounds. */
    range_bounds bounds[2];
} join_detail;

static const plan_node_type join_node;

const plan_join *plan_as_regular_join(const plan_node *node) {
    return node->type == &join_node ? &((const join_detail *)node->detail)->origin : NULL;
}

bool plan_was_processing_time(plan_node *node, int column) {
    for (;;) {
        node = plan_trace(node, &column);
        if (node->times[column] == TIME_PROCESSING)
            return true;
        const plan_join *join = plan_as_regular_join(node);
        if (join && column >= join->inputs[0]->width && join_emits_pairs(join->kind)) {
            column -= join->inputs[0]->width;
            node = join->inputs[1];
            continue;
        }
        /* Every other kind of join starts with its left input's columns too. */
        TRY(node->input_count == 2 && column < node->inputs[0]->width);
        node = node->inputs[0];
    }
}

static int position_in(silt_column_list columns, int column) {
    for (int i = 0; i < columns.count; i++) {
        if (columns.items[i] == column)
            return i;
    }
    return -1;
}

static bool has_one_row_for_each_key(const plan_node *node, int side) {
    const plan_node *input = node->inputs[side];
    TRY(input->has_key);
    for (int i = 0; i < input->key.count; i++)
        TRY(columns_contain(((const join_detail *)node->detail)->sides[side].key, input->key.items[i]));
    return true;
}

/* Where a column of an input is in the output, or -1. In an inner join its partner in the key will do. */
static int output_column(const join_detail *join, int side, int column) {
    const int starts[] = {0, join->sides[0].kept.count};
    int found = position_in(join->sides[side].kept, column);
    if (found >= 0)
        return starts[side] + found;
    int in_key = join->origin.kind == JOIN_INNER ? position_in(join->sides[side].key, column) : -1;
    found = in_key < 0 ? -1 : position_in(join->sides[!side].kept, join->sides[!side].key.items[in_key]);
    return found < 0 ? -1 : starts[!side] + found;
}

/* Makes the keys of the chosen inputs the node's, if they have keys and those are in the output. */
static bool take_keys(const plan_context *context, plan_node *node, const bool chosen[2]) {
    int *key = ARENA_ARRAY(context->arena, int, node->inputs[0]->key.count + node->inputs[1]->key.count);
    int count = 0;
    for (int side = 0; side < 2; side++) {
        const plan_node *input = node->inputs[side];
        TRY(!chosen[side] || input->has_key);
        for (int i = 0; chosen[side] && i < input->key.count; i++) {
            int column = output_column(node->detail, side, input->key.items[i]);
            TRY(column >= 0);
            if (!columns_contain((silt_column_list){key, count}, column))
                key[count++] = column;
        }
    }
    node->key = (silt_column_list){key, count};
    return true;
}

/* A full join has no key: a left row and a right row whose own keys are NULL both come out as all NULL. */
static bool derive_key(const plan_context *context, plan_node *node) {
    const plan_join *join = plan_as_regular_join(node);
    if (!join_emits_pairs(join->kind) || join->is_single)
        return take_keys(context, node, (bool[]){true, false});
    if (((const join_detail *)node->detail)->matches_once && take_keys(context, node, (bool[]){true, false}))
        return true;
    TRY(join->kind != JOIN_FULL);
    for (int side = 0; side < 2; side++) {
        if (!join_pads(join->kind, !side) && has_one_row_for_each_key(node, !side) &&
            take_keys(context, node, (bool[]){side == 0, side == 1}))
            return true;
    }
    return take_keys(context, node, (bool[]){true, true});
}

/* The stream's rows are revised as if by late rows, and its watermark is the join's. */
static void keep_stream_times(plan_node *node) {
    const join_detail *join = node->detail;
    const int stream = !join->followed_side;
    const silt_column_list kept = join->sides[stream].kept;
    const int first = stream == JOIN_LEFT_SIDE ? 0 : join->sides[JOIN_LEFT_SIDE].kept.count;
    for (int i = 0; i < kept.count && !join_pads(join->origin.kind, join->followed_side); i++) {
        node->times[first + i] = node->inputs[stream]->times[kept.items[i]] == TIME_EVENT ? TIME_EVENT : TIME_NONE;
        node->windows[first + i] = node->inputs[stream]->windows[kept.items[i]];
    }
}

/* Only where the left row's key is the node's can a new match be called an update. */
static bool emits_updates(const plan_node *node) {
    const join_detail *join = node->detail;
    const plan_node *left = node->inputs[JOIN_LEFT_SIDE];
    TRY(join->matches_once && node->has_key && left->has_key);
    for (int i = 0; i < left->key.count; i++)
        TRY(output_column(join, JOIN_LEFT_SIDE, left->key.items[i]) >= 0);
    return true;
}

static void derive(const plan_context *context, plan_node *node) {
    join_detail *join = node->detail;
    bool inputs_update = plan_updates(node->inputs[0]) || plan_updates(node->inputs[1]);
    bool revises = join->origin.kind != JOIN_INNER && join->origin.kind != JOIN_SEMI;
    join->waits_for_end = revises && context->settings->is_batch && !inputs_update;
    if (inputs_update || (revises && !join->waits_for_end))
        node->changes |= CHANGES_DELETE;
    node->has_key = derive_key(context, node);
    if (emits_updates(node))
        node->changes |= plan_update_changes(node);
    if (join->followed_side >= 0)
        keep_stream_times(node);
}

static silt_column_list appended(silt_arena *arena, silt_column_list columns, int column) {
    int *items = ARENA_ARRAY(arena, int, columns.count + 1);
    for (int i = 0; i < columns.count; i++)
        items[i] = columns.items[i];
    items[columns.count] = column;
    return (silt_column_list){items, columns.count + 1};
}

/* Adds the keys and the residual of `added` to the join. Keys that are not columns are appended to the inputs. */
static void add_conditions(const plan_context *context, join_detail *join, plan_node **inputs, const plan_join *added) {
    silt_arena *arena = context->arena;
    const int split = inputs[0]->width;
    for (int side = 0; side < 2; side++) {
        plan_exprs operands = {0};
        for (size_t i = 0; i < added->keys.count; i++)
            ARENA_PUSH(arena, &operands, added->keys.items[i].sides[side]);
        silt_column_list columns = plan_materialize(context, &inputs[side], operands);
        for (int i = 0; i < columns.count; i++)
            join->sides[side].key = appended(arena, join->sides[side].key, columns.items[i]);
    }
    for (size_t i = 0; i < added->keys.count; i++)
        ARENA_PUSH(arena, &join->matches_nulls, added->keys.items[i].matches_nulls);
    for (size_t i = 0; i < added->residual.count; i++)
        ARENA_PUSH(arena, &join->condition, added->residual.items[i]);
    for (size_t i = 0; i < join->condition.count; i++)
        join->condition.items[i] = expr_shift(arena, join->condition.items[i], split, inputs[0]->width - split);
}

/* A condition on one side's key holds for its partners too. */
static void filter_side(const plan_context *context, plan_node *node, int side, const silt_expr *condition) {
    const join_detail *join = node->detail;
    int *partners = ARENA_ARRAY(context->arena, int, node->inputs[side]->width);
    for (int i = 0; i < node->inputs[side]->width; i++) {
        int in_key = position_in(join->sides[side].key, i);
        partners[i] = in_key < 0 ? -1 : join->sides[!side].key.items[in_key];
    }
    plan_filter_input(context, node, side, condition);
    const silt_expr *mirrored = expr_renumber(context->arena, condition, partners);
    if (mirrored)
        plan_filter_input(context, node, !side, mirrored);
}

static bool push_filter(const plan_context *context, plan_node *node, const silt_expr *condition) {
    silt_arena *arena = context->arena;
    join_detail *join = node->detail;
    const int split = node->inputs[0]->width;
    const int starts[] = {0, join->sides[0].kept.count};
    int *in_inputs = ARENA_ARRAY(arena, int, node->width);
    for (int side = 0; side < 2; side++) {
        silt_column_list kept = join->sides[side].kept;
        if (!join_pads(join->origin.kind, !side) &&
            expr_reads_within(condition, starts[side], starts[side] + kept.count)) {
            condition = expr_shift(arena, condition, 0, -starts[side]);
            filter_side(context, node, side, expr_renumber(arena, condition, kept.items));
            return true;
        }
        for (int i = 0; i < kept.count; i++)
            in_inputs[starts[side] + i] = side * split + kept.items[i];
    }
    TRY(join->origin.kind == JOIN_INNER);
    plan_exprs conjuncts = {0};
    ARENA_PUSH(arena, &conjuncts, expr_renumber(arena, condition, in_inputs));
    plan_join added = plan_join_of(context, JOIN_INNER, node->inputs[0], node->inputs[1], conjuncts, node->at);
    add_conditions(context, join, node->inputs, &added);
    return true;
}

static void prune(const plan_context *context, plan_pruner *pruner, plan_node *node, bool *kept) {
    silt_arena *arena = context->arena;
    join_detail *join = node->detail;
    const int starts[] = {0, node->inputs[0]->width};
    const int width = starts[1] + node->inputs[1]->width;
    bool *needed = ARENA_ZEROS(arena, bool, width);
    exprs_mark_columns(join->condition, needed);
    for (int input = 0; input < 2; input++) {
        regular_join_side *side = &join->sides[input];
        const bool *own = kept;
        kept += side->kept.count;
        side->kept = columns_keep(arena, side->kept, own);
        columns_mark(side->kept, needed + starts[input]);
        columns_mark(side->key, needed + starts[input]);
        const int *map = prune_input(pruner, node, input, needed + starts[input]);
        side->kept = columns_renumber(arena, side->kept, map);
        side->key = columns_renumber(arena, side->key, map);
    }
    if (join->origin.kind == JOIN_MARK)
        *kept = true;
    join->condition = exprs_renumber(arena, join->condition, columns_compaction(arena, needed, width));
}

void plan_size_join(const plan_context *context, plan_node *node) {
    join_detail *join = node->detail;
    plan_node **inputs = node->inputs;
    if (plan_updates(inputs[0]) || plan_updates(inputs[1]))
        return;
    uint64_t sizes[] = {inputs[0]->row_estimate, inputs[1]->row_estimate};
    const int first = sizes[JOIN_LEFT_SIDE] < sizes[JOIN_RIGHT_SIDE] ? JOIN_LEFT_SIDE : JOIN_RIGHT_SIDE;
    join->has_first_side = true;
    join->first_side = first;
    if (!join_keeps_unmatched(join->origin.kind, !first)) {
        bool *is_equality = ARENA_ARRAY(context->arena, bool, join->matches_nulls.count);
        for (size_t k = 0; k < join->matches_nulls.count; k++)
            is_equality[k] = !join->matches_nulls.items[k];
        plan_node *probe = plan_stored_probe(
            context, inputs[!first], columns_keep(context->arena, join->sides[!first].key, is_equality), inputs[first],
            columns_keep(context->arena, join->sides[first].key, is_equality));
        inputs[!first] = probe ? probe : inputs[!first];
        sizes[!first] = probe ? sizes[first] : sizes[!first];
    }
    join_range_prepare(context, inputs, &join->condition);
    for (int side = 0; side < 2; side++)
        inputs[side]->row_estimate = sizes[side];
}

int plan_join_first_side(const plan_node *node) {
    const join_detail *join = node->type == &join_node ? node->detail : NULL;
    return join && join->has_first_side ? join->first_side : -1;
}

static uint64_t estimate(const plan_context *context, const plan_node *node) {
    (void)context;
    const join_detail *join = node->detail;
    const uint64_t left = node->inputs[0]->row_estimate;
    const uint64_t right = node->inputs[1]->row_estimate;
    if (!join_emits_pairs(join->origin.kind) || join->origin.is_single)
        return left;
    uint128 rows = join->sides[0].key.count ? MAX(left, right) : (uint128)left * MAX(right, 1);
    return (uint64_t)MIN(rows, PLAN_MOST_ROWS);
}

static join_range find_range(const plan_node *node) {
    const join_detail *join = node->detail;
    if (!join->has_first_side)
        return (join_range){0};
    join_range range = join_range_find(join->condition, node->inputs[0]->width, join->first_side);
    const silt_column_list key = join->sides[join->first_side].key;
    range.is_set &= !columns_contain(key, range.start) && !columns_contain(key, range.end);
    range.second.is_set &= !columns_contain(key, range.second.start) && !columns_contain(key, range.second.end);
    return range;
}

static void prepare(const plan_context *context, plan_node *node) {
    join_detail *join = node->detail;
    if (!join->may_use_range)
        return;
    join->bounds[0] = join->bounds[1] = (range_bounds){-1, -1};
    join->uses_range =
        join_range_take(context, node->inputs, &join->condition, join->bounds) || join->followed_side >= 0;
    if (join->uses_range)
        join_range_prepare(context, node->inputs, &join->condition);
    assert(!join->matches_once || range_bounds_are_points(&join->bounds[JOIN_LEFT_SIDE]));
}

static void demand(const plan_node *node, int input, plan_demand *asked) {
    (void)input;
    asked->allows_folding = node->demand.allows_folding;
}

static join_range second_axis(const plan_context *context, const plan_node *node, int side) {
    const join_detail *join = node->detail;
    const int split = node->inputs[0]->width;
    join_range axis = join_range_find(join->condition, split, side);
    int readers = columns_contain(join->sides[side].kept, axis.end) + columns_contain(join->sides[side].key, axis.end);
    for (size_t i = 0; axis.is_set && i < join->condition.count; i++) {
        bool *is_read = ARENA_ZEROS(context->arena, bool, split + node->inputs[1]->width);
        expr_mark_columns(join->condition.items[i], is_read);
        readers += is_read[side * split + axis.end];
    }
    axis.is_set &= readers == 1;
    return axis;
}

static void lower_by_range(const plan_context *context, const plan_node *node, regular_join_spec regular,
                           dataflow_node *out, dataflow_input *inputs) {
    const join_detail *join = node->detail;
    range_join_spec spec = {regular, {join->bounds[0], join->bounds[1]}, emits_updates(node)};
    spec.emits_update_before = node->changes & CHANGES_UPDATE_BEFORE;
    spec.join.first_side = range_bounds_are_points(&join->bounds[JOIN_LEFT_SIDE]) ? JOIN_RIGHT_SIDE : JOIN_LEFT_SIDE;
    if (join->followed_side >= 0) {
        spec.join.first_side = join->followed_side;
        inputs[join->followed_side].is_loaded_first = true;
    }
    spec.join.range = second_axis(context, node, spec.join.first_side);
    spec.keeps_order = !spec.matches_once && has_one_row_for_each_key(node, !spec.join.first_side);
    out->type = &range_join_operator;
    out->spec = arena_copy(context->arena, &spec, sizeof spec);
}

static bool lower(const plan_context *context, const plan_node *node, dataflow_node *out, dataflow_input *inputs,
                  silt_error *err) {
    const join_detail *join = node->detail;
    regular_join_spec spec = {
        .kind = join->origin.kind,
        .matches_nulls = join->matches_nulls.items,
        .is_single = join->origin.is_single,
        .at = node->at,
        .waits_for_end = join->waits_for_end,
        .has_first_side = join->has_first_side,
        .first_side = join->first_side,
        .range = find_range(node),
    };
    for (int side = 0; side < 2; side++) {
        spec.sides[side] = join->sides[side];
        spec.sides[side].retracts = plan_updates(node->inputs[side]);
        TRY(lower_check_repeatable(node->inputs[side], join->condition, err));
    }
    /* Whether two matches are ever there at once depends on the order of their changes. */
    bool needs_order =
        spec.is_single && spec.sides[JOIN_RIGHT_SIDE].retracts && !has_one_row_for_each_key(node, JOIN_RIGHT_SIDE);
    for (int side = 0; side < 2; side++)
        lower_by_key(&inputs[side], spec.sides[side].key, needs_order);
    TRY(exprs_conjunction(&context->env, join->condition, &spec.condition, err));
    out->type = &regular_join_operator;
    out->spec = arena_copy(context->arena, &spec, sizeof spec);
    if (join->uses_range)
        lower_by_range(context, node, spec, out, inputs);
    return true;
}

static void explain(const plan_node *node, plan_explainer *out) {
    static const char *const key_labels[] = {"left key", "right key"};
    static const char *const kept_labels[] = {"left keep", "right keep"};
    const join_detail *join = node->detail;
    const size_t split = (size_t)node->inputs[0]->width;
    const size_t width = split + (size_t)node->inputs[1]->width;
    silt_field *fields = memory_new(sizeof(silt_field) * (width + 1));
    for (size_t i = 0; i < width; i++)
        fields[i] = i < split ? node->inputs[0]->fields[i] : node->inputs[1]->fields[i - split];
    explain_flag(out, join_kind_name(join->origin.kind), true);
    explain_flag(out, "single", join->origin.is_single);
    for (int side = 0; side < 2; side++) {
        explain_columns(out, key_labels[side], join->sides[side].key, node->inputs[side]->fields);
        explain_columns(out, kept_labels[side], join->sides[side].kept, node->inputs[side]->fields);
    }
    explain_filter(out, "on", join->condition, fields);
    explain_flag(out, "final", join->waits_for_end);
    explain_flag(out, join->first_side ? "right first" : "left first", join->has_first_side);
    explain_flag(out, "by range", find_range(node).is_set);
    for (int side = 0; side < 2 && join->uses_range && join->bounds[side].start >= 0; side++) {
        const range_bounds *bounds = &join->bounds[side];
        const silt_column_list columns = {(int[]){bounds->start, bounds->end}, bounds->start == bounds->end ? 1 : 2};
        explain_columns(out, side ? "right span" : "left span", columns, node->inputs[side]->fields);
    }
    explain_flag(out, "one match", join->matches_once);
    free(fields);
}

static const plan_node_type join_node = {
    .name = "Join",
    .derive = derive,
    .push_filter = push_filter,
    .prune = prune,
    .estimate = estimate,
    .prepare = prepare,
    .demand = demand,
    .lower = lower,
    .explain = explain,
};

static void note_stored_inputs(const plan_context *context, join_detail *detail) {
    const plan_join *join = &detail->origin;
    if (context->settings->stored_mode == STORED_ONCE || join->is_single)
        return;
    if (context->settings->stored_mode == STORED_MAINTAINED) {
        detail->may_use_range = true;
        detail->matches_once = join_matches_once(context, join);
        return;
    }
    const plan_sources sources[] = {plan_sources_of(context, join->inputs[0]),
                                    plan_sources_of(context, join->inputs[1])};
    detail->may_use_range = sources[0].has_stored || sources[1].has_stored;
    for (int side = 0; side < 2 && plan_corrects(context); side++) {
        if (sources[side].has_stored && !sources[side].has_outside && sources[!side].has_outside)
            detail->followed_side = side;
    }
}

plan_node *plan_regular_join(const plan_context *context, plan_join join) {
    join_detail detail = {.origin = join, .followed_side = -1};
    note_stored_inputs(context, &detail);
    plan_node model = {.type = &join_node, .detail = &detail, .at = join.at, .inputs = join.inputs, .input_count = 2};
    model.fields = ARENA_ARRAY(context->arena, silt_field, join.inputs[0]->width + join.inputs[1]->width + 1);
    for (int side = 0; side < (join_emits_pairs(join.kind) ? 2 : 1); side++) {
        detail.sides[side].kept = columns_range(context->arena, 0, join.inputs[side]->width);
        for (int i = 0; i < join.inputs[side]->width; i++)
            model.fields[model.width++] = join.inputs[side]->fields[i];
    }
    if (join.kind == JOIN_MARK)
        model.fields[model.width++] = (silt_field){"$matched", &type_boolean};
    add_conditions(context, &detail, join.inputs, &detail.origin);
    return plan_node_new(context, model, sizeof detail);
}
