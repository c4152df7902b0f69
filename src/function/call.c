/* Runs one kernel, so that a strict one need not think about NULL. */
#include "function/function.h"
#include "function/mask.h"

bool call_overflow(const silt_call *call) {
    const silt_expr *expr = call->expr;
    const char *noun = expr->function->flags & FUNCTION_OPERATOR ? "operator " : "";
    error_set(call->err, SILT_OUT_OF_RANGE, expr->at, "overflow: the result of %s%s is out of range for %s", noun,
              expr->function->name, type_name(call->arena, expr->type));
    if (type_is_integer(expr->type) || expr->type->id == TYPE_DECIMAL)
        return silt_hint(call->err, "Cast an argument to a wider type first.");
    return false;
}

bool call_division_by_zero(const silt_call *call) {
    error_set(call->err, SILT_DIVISION_BY_ZERO, call->expr->at, "division by zero");
    return silt_hint(call->err, "NULLIF(divisor, 0) makes the result NULL instead.");
}

bool kernel_pass(const silt_call *call, silt_column *out) {
    out->values = call->args[0].values;
    out->nulls = call->args[0].nulls;
    return true;
}

static bool run_on_all_rows(const silt_call *call, silt_column *out) {
    *out = column_new(call->arena, call->expr->type, call->row_count);
    return call->expr->binding->kernel(call, out);
}

static bool run_on_other_rows(const silt_call *call, const uint8_t *nulls, silt_column *out) {
    uint32_t *rows = ARENA_ARRAY(call->arena, uint32_t, call->row_count);
    silt_call part = *call;
    part.row_count = mask_list(nulls, 0, call->row_count, rows);
    *out = column_zeros(call->arena, call->expr->type, call->row_count);
    if (part.row_count == 0)
        return true;

    silt_column *args = ARENA_ARRAY(call->arena, silt_column, call->arg_count);
    for (int i = 0; i < call->arg_count; i++) {
        args[i] = call->args[i];
        args[i].nulls = NULL;
        if (call->expr->args[i]->kind != EXPR_CONSTANT)
            args[i] = column_gather(call->arena, &args[i], rows, part.row_count);
    }
    part.args = args;
    silt_column results;
    TRY(run_on_all_rows(&part, &results));
    column_scatter(call->arena, out, call->row_count, &results, rows, part.row_count);
    return true;
}

bool call_run(const silt_call *call, silt_column *out) {
    unsigned flags = call->expr->binding->flags;
    if (flags & (FUNCTION_TAKES_NULL | FUNCTION_LAZY))
        return run_on_all_rows(call, out);

    uint8_t *nulls = NULL;
    for (int i = 0; i < call->arg_count; i++)
        nulls = mask_union(call->arena, nulls, call->args[i].nulls, call->row_count);
    if (!nulls || !memchr(nulls, 1, call->row_count))
        return run_on_all_rows(call, out);

    /* A cheap kernel is tried on every row first. If it fails, the leftovers in a NULL row may be to blame. */
    if ((flags & FUNCTION_COSTLY) || !run_on_all_rows(call, out))
        TRY(run_on_other_rows(call, nulls, out));
    out->nulls = mask_union(call->arena, nulls, out->nulls, call->row_count);
    return true;
}
