#include "plan/node/join_range.h"

#include "function/coerce.h"
#include "plan/node/calc.h"
#include "plan/node/join.h"

static bool is_time(const silt_type *type) {
    return type_is_timestamp(type) || type->id == TYPE_DATE;
}

static bool moves_time(const silt_expr *expr) {
    return expr_is_call(expr, "TIMESTAMPADD") || (expr_is_call(expr, "CAST") && is_time(expr->args[0]->type));
}

/* An operand is computed for every row, where the condition sees only those of a matching key. Times are let through
 * all the same: they fail only outside the calendar, or before a table's history. */
static bool may_compute_early(const silt_expr *operand) {
    TRY(!operand->is_volatile);
    if (!expr_can_fail(operand) || expr_is_call(operand, "SYSTEM_TIME"))
        return true;
    TRY(is_time(operand->type) && (expr_is_call(operand, "+") || expr_is_call(operand, "-") || moves_time(operand)));
    for (int i = 0; i < operand->arg_count; i++)
        TRY(may_compute_early(operand->args[i]));
    return true;
}

static bool as_range_test(plan_exprs condition, size_t conjunct, int split, range_test *out) {
    const silt_expr *test = condition.items[conjunct];
    const bool is_less = expr_is_call(test, "<") || expr_is_call(test, "<=");
    const bool is_strict = expr_is_call(test, "<") || expr_is_call(test, ">");
    TRY(is_less || is_strict || expr_is_call(test, ">="));
    TRY(test->args[0]->type->storage == STORAGE_I64 && types_held_alike(test->args[0]->type, test->args[1]->type));
    const int left_arg = !expr_reads_within(test->args[0], 0, split);
    const silt_expr *left = test->args[left_arg];
    const silt_expr *right = test->args[!left_arg];
    TRY(expr_reads_within(left, 0, split) && !expr_reads_within(left, 0, 0));
    TRY(expr_reads_within(right, split, INT32_MAX) && !expr_reads_within(right, 0, 0));
    const int lesser_side = is_less == (left_arg == 0) ? JOIN_LEFT_SIDE : JOIN_RIGHT_SIDE;
    *out = (range_test){conjunct, {left, right}, left_arg, lesser_side, is_strict};
    return may_compute_early(left) && may_compute_early(right);
}

range_tests range_tests_of(silt_arena *arena, plan_exprs condition, int split) {
    range_tests tests = {0};
    range_test test;
    for (size_t i = 0; i < condition.count; i++) {
        if (as_range_test(condition, i, split, &test))
            ARENA_PUSH(arena, &tests, test);
    }
    return tests;
}

/* limits[side] is a comparison in which that side is the lesser: the first for axis 0, and the next for axis 1. */
static bool find_limits(plan_exprs condition, int split, int axis, range_test limits[2]) {
    limits[0] = limits[1] = (range_test){0};
    range_test test;
    int seen[2] = {0};
    for (size_t i = 0; i < condition.count; i++) {
        if (as_range_test(condition, i, split, &test) && seen[test.lesser_side]++ == axis)
            limits[test.lesser_side] = test;
    }
    return limits[0].operands[0] && limits[1].operands[0];
}

/* Sets columns[side] to where that side's operands of the two limits are. *condition becomes a copy. */
static void append_operands(const plan_context *context, plan_node *inputs[2], plan_exprs *condition,
                            const range_test limits[2], silt_column_list columns[2]) {
    silt_arena *arena = context->arena;
    const int split = inputs[0]->width;
    for (int side = 0; side < 2; side++) {
        plan_exprs operands = {0};
        for (int i = 0; i < 2; i++)
            ARENA_PUSH(arena, &operands, expr_shift(arena, limits[i].operands[side], 0, -side * split));
        columns[side] = plan_materialize(context, &inputs[side], operands);
    }
    *condition = exprs_copy(arena, *condition);
    for (size_t i = 0; i < condition->count; i++)
        condition->items[i] = expr_shift(arena, condition->items[i], split, inputs[0]->width - split);
}

static void prepare_axis(const plan_context *context, plan_node *inputs[2], plan_exprs *condition, int axis) {
    silt_arena *arena = context->arena;
    const int split = inputs[0]->width;
    range_test limits[2];
    if (!find_limits(*condition, split, axis, limits))
        return;
    silt_column_list columns[2];
    append_operands(context, inputs, condition, limits, columns);
    for (int i = 0; i < 2; i++) {
        const silt_expr *args[2];
        for (int side = 0; side < 2; side++) {
            const silt_expr *operand = limits[i].operands[side];
            int column = side * inputs[0]->width + columns[side].items[i];
            args[side ^ limits[i].left_arg] = expr_column(arena, column, operand->type, operand->at);
        }
        const silt_expr **test = &condition->items[limits[i].conjunct];
        *test = expr_with_args(arena, *test, args);
    }
}

void join_range_prepare(const plan_context *context, plan_node *inputs[2], plan_exprs *condition) {
    for (int axis = 0; axis < 2; axis++)
        prepare_axis(context, inputs, condition, axis);
}

static join_range find_axis(plan_exprs condition, int split, int stored_side, int axis) {
    range_test limits[2];
    if (!find_limits(condition, split, axis, limits))
        return (join_range){0};
    int columns[2][2]; /* By the lesser side, and then by side. */
    for (int i = 0; i < 4; i++) {
        const silt_expr *operand = limits[i / 2].operands[i % 2];
        if (operand->kind != EXPR_COLUMN)
            return (join_range){0};
        columns[i / 2][i % 2] = operand->column - i % 2 * split;
    }
    return (join_range){.is_set = true,
                        .start = columns[stored_side][stored_side],
                        .latest = columns[stored_side][!stored_side],
                        .end = columns[!stored_side][stored_side],
                        .earliest = columns[!stored_side][!stored_side]};
}

join_range join_range_find(plan_exprs condition, int split, int stored_side) {
    join_range range = find_axis(condition, split, stored_side, 0);
    const join_range second = find_axis(condition, split, stored_side, 1);
    range.second.is_set = range.is_set && second.is_set;
    range.second.start = second.start;
    range.second.end = second.end;
    range.second.latest = second.latest;
    range.second.earliest = second.earliest;
    return range;
}

/* A point serves best, and valid time better than system time, at which many periods of a key hold at once. */
static int worth_of(const range_test *left_lesser, const range_test *right_lesser) {
    int worth = 1 + is_time(left_lesser->operands[0]->type);
    for (int side = 0; side < 2; side++)
        worth += expr_equal(left_lesser->operands[side], right_lesser->operands[side]) ? 4 >> side : 0;
    return worth;
}

static bool choose_limits(range_tests tests, range_test limits[2]) {
    int best = 0;
    for (const range_test *a = tests.items; a < tests.items + tests.count; a++) {
        for (const range_test *b = tests.items; b < tests.items + tests.count; b++) {
            if (a->lesser_side != JOIN_LEFT_SIDE || b->lesser_side != JOIN_RIGHT_SIDE || worth_of(a, b) <= best)
                continue;
            best = worth_of(a, b);
            limits[JOIN_LEFT_SIDE] = *a;
            limits[JOIN_RIGHT_SIDE] = *b;
        }
    }
    return best > 0;
}

bool join_range_take(const plan_context *context, plan_node *inputs[2], plan_exprs *condition, range_bounds bounds[2]) {
    range_test limits[2];
    TRY(choose_limits(range_tests_of(context->arena, *condition, inputs[0]->width), limits));
    silt_column_list columns[2];
    append_operands(context, inputs, condition, limits, columns);
    for (int side = 0; side < 2; side++)
        bounds[side] = (range_bounds){columns[side].items[side], columns[side].items[!side]};
    const int narrowed =
        range_bounds_are_points(&bounds[JOIN_LEFT_SIDE]) || !range_bounds_are_points(&bounds[JOIN_RIGHT_SIDE])
            ? JOIN_RIGHT_SIDE
            : JOIN_LEFT_SIDE;
    bounds[narrowed].start_offset = limits[narrowed].is_strict;
    bounds[narrowed].end_offset = -(int64_t)limits[!narrowed].is_strict;

    bool *stays = ARENA_ARRAY(context->arena, bool, condition->count);
    for (size_t i = 0; i < condition->count; i++)
        stays[i] = i != limits[0].conjunct && i != limits[1].conjunct;
    *condition = exprs_keep(context->arena, *condition, stays);
    return true;
}
