#include "plan/node/join_range.h"

#include "function/coerce.h"
#include "plan/node/calc.h"
#include "plan/node/join.h"

/* An operand is computed for every row, where the condition sees only those of a matching key. Times are let through
 * all the same: they fail only outside the calendar, or before a table's history. */
static bool may_compute_early(const silt_expr *operand) {
    bool is_time = type_is_timestamp(operand->type) || operand->type->id == TYPE_DATE;
    TRY(!operand->is_volatile);
    if (!expr_can_fail(operand) || expr_is_call(operand, "SYSTEM_TIME"))
        return true;
    TRY(is_time && (expr_is_call(operand, "+") || expr_is_call(operand, "-")));
    for (int i = 0; i < operand->arg_count; i++)
        TRY(may_compute_early(operand->args[i]));
    return true;
}

/* For a comparison of the two sides: which argument is the left side's, and which side has the lesser value. */
static bool compares_sides(const silt_expr *test, int split, int *left_arg, int *lesser_side) {
    bool is_less = expr_is_call(test, "<") || expr_is_call(test, "<=");
    TRY(is_less || expr_is_call(test, ">") || expr_is_call(test, ">="));
    TRY(test->args[0]->type->storage == STORAGE_I64 && types_held_alike(test->args[0]->type, test->args[1]->type));
    *left_arg = !expr_reads_within(test->args[0], 0, split);
    const silt_expr *left = test->args[*left_arg];
    const silt_expr *right = test->args[!*left_arg];
    TRY(expr_reads_within(left, 0, split) && !expr_reads_within(left, 0, 0));
    TRY(expr_reads_within(right, split, INT32_MAX) && !expr_reads_within(right, 0, 0));
    *lesser_side = is_less == (*left_arg == 0) ? JOIN_LEFT_SIDE : JOIN_RIGHT_SIDE;
    return may_compute_early(left) && may_compute_early(right);
}

typedef struct {
    size_t conjunct;
    const silt_expr *operands[2]; /* By side. */
    int left_arg;
} range_limit;

/* limits[side] is the first comparison in which that side is the lesser. */
static bool find_limits(plan_exprs condition, int split, range_limit limits[2]) {
    limits[0] = limits[1] = (range_limit){0};
    for (size_t i = condition.count; i-- > 0;) {
        const silt_expr *test = condition.items[i];
        int left_arg;
        int side;
        if (compares_sides(test, split, &left_arg, &side))
            limits[side] = (range_limit){i, {test->args[left_arg], test->args[!left_arg]}, left_arg};
    }
    return limits[0].operands[0] && limits[1].operands[0];
}

void join_range_prepare(const plan_context *context, plan_node *inputs[2], plan_exprs *condition) {
    silt_arena *arena = context->arena;
    const int split = inputs[0]->width;
    range_limit limits[2];
    if (!find_limits(*condition, split, limits))
        return;
    silt_column_list columns[2];
    for (int side = 0; side < 2; side++) {
        plan_exprs operands = {0};
        for (int i = 0; i < 2; i++)
            ARENA_PUSH(arena, &operands, expr_shift(arena, limits[i].operands[side], 0, -side * split));
        columns[side] = plan_materialize(context, &inputs[side], operands);
    }
    *condition = exprs_copy(arena, *condition);
    for (size_t i = 0; i < condition->count; i++)
        condition->items[i] = expr_shift(arena, condition->items[i], split, inputs[0]->width - split);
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

join_range join_range_find(plan_exprs condition, int split, int stored_side) {
    range_limit limits[2];
    if (!find_limits(condition, split, limits))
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
