#include "plan/bind/over_call.h"

#include "base/suggest.h"
#include "plan/bind/user_function.h"
#include "plan/node/calc.h"

/* More rows than any partition has, and few enough that positions cannot overflow. */
static const int64_t MAX_OFFSET = INT64_C(1) << 60;

static int add_operand(silt_binder *binder, pending_over_call *pending, const silt_expr *expr) {
    ARENA_PUSH(binder->arena, &pending->operands, expr);
    return (int)pending->operands.count - 1;
}

static bool cast_to(silt_binder *binder, const silt_type *type, const silt_expr **expr, silt_error *err) {
    return expr_cast(&binder->plan.env, *expr, type, CAST_EXPLICIT, (*expr)->at, expr, err);
}

static bool whole_number(const silt_expr *expr, const char *what, int64_t least, int64_t *out, silt_error *err) {
    if (expr->kind != EXPR_CONSTANT || !type_is_integer(expr->type) || expr->value.is_null)
        return silt_fail(err, SILT_BAD_PARAMETER, expr->at, "%s must be a constant whole number", what);
    if (expr->value.i64 < least)
        return silt_fail(err, SILT_BAD_PARAMETER, expr->at, "%s must be at least %lld", what, (long long)least);
    *out = MAX(MIN(expr->value.i64, MAX_OFFSET), -MAX_OFFSET);
    return true;
}

static bool bind_neighbour(silt_binder *binder, plan_exprs args, pending_over_call *out, silt_error *err) {
    over_call *call = &out->call;
    const char *name = call->analytic->name;
    call->number = 1;
    if (args.count > 1) {
        const char *what = arena_printf(binder->arena, "the offset of %s", name);
        TRY(whole_number(args.items[1], what, INT64_MIN, &call->number, err));
    }
    if (call->number < 0) {
        call->analytic = analytic_find(call->analytic->id == ANALYTIC_LAG ? "LEAD" : "LAG");
        call->number = -call->number;
    }
    const silt_type *type = args.items[0]->type;
    if (args.count > 2)
        type = type_common(binder->arena, type, args.items[2]->type);
    if (!type) {
        error_set(err, SILT_TYPE_MISMATCH, args.items[2]->at, "the default of %s is %s, but its value is %s", name,
                  type_name(binder->arena, args.items[2]->type), type_name(binder->arena, args.items[0]->type));
        return silt_hint(err, "Convert one of them with CAST.");
    }
    call->call.type = type->id == TYPE_NULL ? &type_int : type;
    for (size_t i = 0; i < args.count; i += 2) {
        TRY(cast_to(binder, call->call.type, &args.items[i], err));
        add_operand(binder, out, args.items[i]);
    }
    call->call.args = columns_range(binder->arena, 0, (int)out->operands.count);
    return true;
}

static bool bind_analytic(silt_binder *binder, const bind_scope *scope, const ast_expr *ast, pending_over_call *out,
                          silt_error *err) {
    const analytic_function *function = out->call.analytic;
    const int count = (int)ast->args.count;
    if (count < function->min_args || count > function->max_args) {
        error_set(err, SILT_UNDEFINED_FUNCTION, ast->at, "%s cannot take %d argument%s", function->name, count,
                  count == 1 ? "" : "s");
        return silt_hint(err, "It is called as %s%s.", function->name, function->signature);
    }
    if (ast->filter || ast->is_distinct || ast->order_by.count || ast->ignores_nulls) {
        return silt_fail(err, SILT_SYNTAX, ast->at, "%s takes no DISTINCT, FILTER, WITHIN GROUP or IGNORE NULLS",
                         function->name);
    }
    plan_exprs args = {0};
    TRY(bind_exprs(binder, scope, ast->args, &args, err));
    bool is_share = function->id == ANALYTIC_PERCENT_RANK || function->id == ANALYTIC_CUME_DIST;
    out->call.call = (aggregate_call){.type = is_share ? &type_double : &type_bigint, .filter = -1, .at = ast->at};
    if (!args.count)
        return true;
    if (function->id == ANALYTIC_NTILE)
        return whole_number(args.items[0], "the number of buckets", 1, &out->call.number, err);
    return bind_neighbour(binder, args, out, err);
}

static bool check_range_offset(silt_binder *binder, const silt_expr *value, const silt_expr *offset, silt_error *err) {
    const silt_type *type = value->type;
    bool fits = type_is_numeric(type) && type_is_numeric(offset->type);
    fits |= type_is_timestamp(type) && offset->type->id == TYPE_INTERVAL_TIME;
    fits |= type->id == TYPE_DATE && type_is_interval(offset->type);
    if (!fits) {
        error_set(err, SILT_TYPE_MISMATCH, offset->at, "a RANGE over %s cannot have an offset of type %s",
                  type_name(binder->arena, type), type_name(binder->arena, offset->type));
        return silt_hint(err, "Give a number for numbers, an interval for dates, and an interval of days to seconds "
                              "for timestamps. To count rows, write ROWS.");
    }
    const silt_value zero = {.i128 = 0};
    if (offset->kind != EXPR_CONSTANT || offset->value.is_null ||
        value_compare(offset->type, &offset->value, &zero) < 0)
        return silt_fail(err, SILT_BAD_PARAMETER, offset->at, "a frame's offset must be a constant, and not negative");
    return true;
}

static bool bind_value_bound(silt_binder *binder, const silt_expr *value, const silt_expr *offset, bool is_lower,
                             pending_over_call *pending, over_bound *out, silt_error *err) {
    TRY(check_range_offset(binder, value, offset, err));
    if (type_is_integer(value->type))
        TRY(cast_to(binder, &type_bigint, &value, err));
    const silt_expr *limit;
    TRY(expr_call(&binder->plan.env, is_lower ? "-" : "+", (const silt_expr *[]){value, offset}, 2, offset->at, &limit,
                  err));
    const silt_type *type = type_common(binder->arena, value->type, limit->type);
    TRY(cast_to(binder, type, &value, err));
    TRY(cast_to(binder, type, &limit, err));
    *out = (over_bound){.kind = BOUND_VALUE, .offset = type_is_timestamp(type) ? offset->value.i64 : 1};
    out->value_column = add_operand(binder, pending, value);
    out->limit_column = add_operand(binder, pending, limit);
    return true;
}

static bool bind_bound(silt_binder *binder, const bind_scope *scope, const ast_window *window, plan_exprs order,
                       ast_bound bound, pending_over_call *pending, over_bound *out, silt_error *err) {
    const bool counts_rows = window->frame == AST_FRAME_ROWS;
    const bool precedes = bound.kind == AST_PRECEDING;
    *out = (over_bound){.kind = BOUND_NONE};
    if (bound.kind == AST_CURRENT_ROW && (counts_rows || order.count))
        out->kind = counts_rows ? BOUND_ROWS : BOUND_PEERS;
    if (!bound.offset)
        return true;
    const silt_expr *offset;
    TRY(bind_expr(binder, scope, bound.offset, &offset, err));
    if (counts_rows) {
        out->kind = BOUND_ROWS;
        TRY(whole_number(offset, "a number of rows", 0, &out->offset, err));
    } else if (order.count == 1) {
        bool is_lower = precedes != window->order_by.items[0].is_descending;
        TRY(bind_value_bound(binder, order.items[0], offset, is_lower, pending, out, err));
    } else {
        return silt_fail(err, "42P20", offset->at, "a RANGE with an offset needs an ORDER BY of exactly one key");
    }
    out->offset = precedes ? -out->offset : out->offset;
    return true;
}

static bool bind_frame(silt_binder *binder, const bind_scope *scope, const ast_window *window, plan_exprs order,
                       pending_over_call *out, silt_error *err) {
    ast_bound start = window->frame ? window->start : (ast_bound){AST_UNBOUNDED_PRECEDING};
    ast_bound end = window->frame ? window->end : (ast_bound){AST_CURRENT_ROW};
    if (start.kind > end.kind || start.kind == AST_UNBOUNDED_FOLLOWING || end.kind == AST_UNBOUNDED_PRECEDING)
        return silt_fail(err, "42P20", window->at, "the frame ends before it starts");
    TRY(bind_bound(binder, scope, window, order, start, out, &out->call.frame.start, err));
    return bind_bound(binder, scope, window, order, end, out, &out->call.frame.end, err);
}

static bool fail_unknown(const ast_expr *ast, silt_error *err) {
    error_set(err, SILT_UNDEFINED_FUNCTION, ast->name.at, "\"%s\" is neither an aggregate nor a window function",
              ast->name.text);
    suggestion search = {.typed = ast->name.text};
    for (size_t i = 0; aggregate_at(i); i++)
        suggest_offer(&search, aggregate_name(aggregate_at(i)));
    for (size_t i = 0; analytic_at(i); i++)
        suggest_offer(&search, analytic_at(i)->name);
    suggest_hint(&search, err);
    return false;
}

bool bind_over_call(silt_binder *binder, const bind_scope *scope, const ast_expr *ast, const ast_window *window,
                    plan_exprs order, pending_over_call *out, silt_error *err) {
    *out = (pending_over_call){.call.analytic = ast->path.count ? NULL : analytic_find(ast->name.text)};
    if (out->call.analytic)
        return bind_analytic(binder, scope, ast, out, err);
    const aggregate_function *function = bind_find_aggregate(binder, ast);
    if (!function)
        return fail_unknown(ast, err);
    pending_aggregate aggregate;
    TRY(bind_aggregate_call(binder, scope, ast, function, &aggregate, err));
    out->operands = aggregate.args;
    out->call.call = aggregate.call;
    out->call.call.args = columns_range(binder->arena, 0, (int)aggregate.args.count);
    out->call.call.filter = aggregate.filter ? add_operand(binder, out, aggregate.filter) : -1;
    return bind_frame(binder, scope, window, order, out, err);
}

static void renumber_bound(over_bound *bound, const int *map) {
    if (bound->kind == BOUND_VALUE) {
        bound->value_column = map[bound->value_column];
        bound->limit_column = map[bound->limit_column];
    }
}

over_call over_call_materialize(const plan_context *context, const pending_over_call *pending, plan_node **node) {
    const int *map = plan_materialize(context, node, pending->operands).items;
    over_call call = pending->call;
    call.call.args = columns_renumber(context->arena, call.call.args, map);
    if (call.call.filter >= 0)
        call.call.filter = map[call.call.filter];
    renumber_bound(&call.frame.start, map);
    renumber_bound(&call.frame.end, map);
    return call;
}
