/* plan/bind/expr.c: expressions. Types are checked by function/expr.h; this resolves names and spells out shorthands.
 */
#include "plan/bind/subquery.h"

#include "base/suggest.h"
#include "function/analytic.h"
#include "function/cast.h"
#include "function/parameter.h"
#include "plan/bind/clock.h"
#include "plan/bind/period.h"
#include "plan/bind/synonyms.h"
#include "plan/bind/user_function.h"
#include "plan/parameters.h"

/* A shorthand that repeats its operand may not grow past this many parts, so that nesting cannot double it for ever. */
enum { MAX_REPEATED_PARTS = 200000 };

static bool call_two(silt_binder *binder, const char *name, const silt_expr *a, const silt_expr *b, silt_span at,
                     const silt_expr **out, silt_error *err) {
    return expr_call(&binder->plan.env, name, (const silt_expr *[]){a, b}, 2, at, out, err);
}

static bool check_repeats(const silt_expr *operand, size_t times, silt_error *err) {
    if (expr_size(operand, MAX_REPEATED_PARTS) * times <= MAX_REPEATED_PARTS)
        return true;
    error_set(err, SILT_LIMIT, operand->at, "the expression is too large to be compared this often");
    return silt_hint(err, "Compute it as a column of a subquery.");
}

static bool call_within(silt_binder *binder, const silt_expr *x, const silt_expr *low, const silt_expr *high,
                        silt_span at, const silt_expr **out, silt_error *err) {
    TRY(call_two(binder, ">=", x, low, at, &low, err));
    TRY(call_two(binder, "<=", x, high, at, &high, err));
    return call_two(binder, "AND", low, high, at, out, err);
}

static bool spell_between(silt_binder *binder, plan_exprs args, silt_span at, const silt_expr **out, silt_error *err) {
    TRY(check_repeats(args.items[0], 2, err));
    return call_within(binder, args.items[0], args.items[1], args.items[2], at, out, err);
}

static bool spell_symmetric(silt_binder *binder, plan_exprs args, silt_span at, const silt_expr **out,
                            silt_error *err) {
    for (size_t i = 0; i < args.count; i++)
        TRY(check_repeats(args.items[i], 4, err));
    const silt_expr *upwards;
    const silt_expr *downwards;
    TRY(call_within(binder, args.items[0], args.items[1], args.items[2], at, &upwards, err));
    TRY(call_within(binder, args.items[0], args.items[2], args.items[1], at, &downwards, err));
    return call_two(binder, "OR", upwards, downwards, at, out, err);
}

static bool spell_simple_case(silt_binder *binder, plan_exprs args, silt_span at, const silt_expr **out,
                              silt_error *err) {
    TRY(check_repeats(args.items[0], args.count / 2, err));
    for (size_t i = 1; i + 1 < args.count; i += 2)
        TRY(call_two(binder, "=", args.items[0], args.items[i], args.items[i]->at, &args.items[i], err));
    return expr_call(&binder->plan.env, "CASE", args.items + 1, (int)args.count - 1, at, out, err);
}

static bool spell_current_database(silt_binder *binder, silt_span at, const silt_expr **out) {
    bool is_default = !binder->schema || strcmp(binder->schema, CATALOG_DEFAULT_SCHEMA) == 0;
    const char *name = is_default ? "default_database" : binder->schema;
    *out = expr_constant(binder->arena, &type_string, (silt_value){.text = text_view(name, strlen(name))}, at);
    return true;
}

static const struct {
    const char *name;
    size_t least_args;
    bool (*spell)(silt_binder *binder, plan_exprs args, silt_span at, const silt_expr **out, silt_error *err);
} shorthands[] = {
    {"BETWEEN", 3, spell_between},
    {"BETWEEN SYMMETRIC", 3, spell_symmetric},
    {"SIMPLE CASE", 4, spell_simple_case},
};

static bool check_plain_call(const ast_expr *call, silt_error *err) {
    ast_name name = call->name;
    if (analytic_find(name.text))
        return silt_fail(err, SILT_SYNTAX, name.at, "%s needs an OVER clause", name.text);
    if (call->path.count)
        return silt_fail(err, SILT_UNDEFINED_FUNCTION, call->at, "the schema has no function \"%s\"", name.text);
    return true;
}

static void suggest_aggregate(const ast_expr *call, silt_error *err) {
    if (strcmp(err->sqlstate, SILT_UNDEFINED_FUNCTION) != 0 || err->hint[0])
        return;
    suggestion search = {.typed = call->name.text};
    for (size_t i = 0; aggregate_at(i); i++)
        suggest_offer(&search, aggregate_name(aggregate_at(i)));
    suggest_hint(&search, err);
}

static bool bind_call(silt_binder *binder, const bind_scope *scope, const ast_expr *call, const silt_expr **out,
                      silt_error *err) {
    const catalog_function *own = bind_find_function(binder, call);
    TRY(!own || catalog_check_fault(own->fault, call->at, err));
    if (call->over)
        return bind_over(binder, scope, call, out, err);
    if (own ? own->callable.kind == USER_AGGREGATE : bind_is_aggregate(call))
        return bind_aggregate(binder, scope, call, out, err);
    if (!own && bind_is_window_call(call))
        return bind_window_call(binder, scope, call, out, err);
    if (!own)
        TRY(check_plain_call(call, err));
    if (call->is_distinct || call->filter || call->order_by.count || call->ignores_nulls ||
        (call->args.count == 1 && call->args.items[0]->kind == AST_STAR)) {
        error_set(err, SILT_UNDEFINED_FUNCTION, call->name.at, "\"%s\" is not an aggregate function", call->name.text);
        suggest_aggregate(call, err);
        return false;
    }
    if (own)
        return bind_user_call(binder, scope, own, call, out, err);
    if (bind_is_clock(call))
        return bind_clock(binder, call, out, err);
    if (bind_is_period_call(call))
        return bind_period_call(binder, scope, call, out, err);
    if (call->args.count == 0 && name_equal_in_any_case(call->name.text, "CURRENT_DATABASE"))
        return spell_current_database(binder, call->at, out);
    plan_exprs args = {0};
    TRY(bind_exprs(binder, scope, call->args, &args, err));
    if (bind_is_synonym(call))
        return bind_synonym(binder, call, args, out, err);
    for (size_t i = 0; i < COUNT_OF(shorthands); i++) {
        if (strcmp(call->name.text, shorthands[i].name) == 0 && args.count >= shorthands[i].least_args)
            return shorthands[i].spell(binder, args, call->at, out, err);
    }
    if (expr_call(&binder->plan.env, call->name.text, args.items, (int)args.count, call->at, out, err))
        return true;
    suggest_aggregate(call, err);
    bind_suggest_function(binder, call, err);
    return false;
}

static bool is_time_attribute(const bind_scope *scope, const silt_expr *expr) {
    return expr->kind == EXPR_COLUMN && scope->node && expr->column < scope->node->width &&
           scope->node->times[expr->column] != TIME_NONE;
}

/* Casting a time attribute to its own type is how a query says that it is to be a plain timestamp. */
static bool bind_written_cast(silt_binder *binder, const bind_scope *scope, const ast_expr *ast, const silt_expr **out,
                              silt_error *err) {
    const silt_expr *input;
    TRY(bind_expr(binder, scope, ast->args.items[0], &input, err));
    TRY(expr_cast(&binder->plan.env, input, ast->type, ast->is_try ? CAST_TRY : CAST_EXPLICIT, ast->at, out, err));
    if (*out == input && is_time_attribute(scope, input))
        *out = expr_idle_cast(&binder->plan.env, input, ast->at);
    return true;
}

/* PI needs no parentheses, where no column has that name. Otherwise leaves the error as it is. */
static bool bind_bare_pi(silt_binder *binder, const ast_expr *ast, const silt_expr **out, silt_error *err) {
    return strcmp(err->sqlstate, SILT_UNDEFINED_COLUMN) == 0 && ast->path.count == 1 &&
           name_equal_in_any_case(ast->path.items[0].text, "PI") &&
           expr_call(&binder->plan.env, "PI", NULL, 0, ast->at, out, err);
}

static bool bind_parameter(silt_binder *binder, const ast_expr *ast, const silt_expr **out, silt_error *err) {
    const plan_parameters *parameters = binder->plan.settings->parameters;
    if (!parameters || ast->parameter > parameters->count) {
        error_set(err, "42P02", ast->at, "there is no parameter $%d", ast->parameter);
        return silt_hint(err, "Only a prepared query or change of rows takes parameters.");
    }
    plan_parameter *parameter = &parameters->items[ast->parameter - 1];
    parameter->is_pinned |= binder->pins_parameters;
    if (parameter->is_pinned || parameter->type->id == TYPE_NULL) {
        *out = expr_constant(binder->arena, parameter->type, parameter->value, ast->at);
        return true;
    }
    const char *name = arena_printf(binder->arena, "$%d", ast->parameter);
    *out = expr_slot(&binder->plan.env, name, parameter->type, &parameter->value, ast->at);
    return true;
}

bool bind_expr(silt_binder *binder, const bind_scope *scope, const ast_expr *ast, const silt_expr **out,
               silt_error *err) {
    switch (ast->kind) {
    case AST_LITERAL:
        *out = expr_constant(binder->arena, ast->type, ast->value, ast->at);
        return true;
    case AST_COLUMN:
        return scope_resolve(binder, scope, ast->path, out, err) || bind_bare_pi(binder, ast, out, err);
    case AST_CALL:
        TRY(bind_call(binder, scope, ast, out, err));
        if ((*out)->is_volatile && !binder->first_volatile)
            binder->first_volatile = *out;
        return true;
    case AST_CAST:
        return bind_written_cast(binder, scope, ast, out, err);
    case AST_FIELD:
        TRY(bind_expr(binder, scope, ast->args.items[0], out, err));
        return scope_field(binder, *out, ast->name, ast->at, out, err);
    case AST_STAR:
        return silt_fail(err, SILT_SYNTAX, ast->at, "* stands only in a select list and in COUNT(*)");
    case AST_TABLE:
        return silt_fail(err, SILT_SYNTAX, ast->at, "only a table function in FROM takes a table");
    case AST_PARAMETER:
        return bind_parameter(binder, ast, out, err);
    default:
        return bind_subquery(binder, scope, ast, out, err);
    }
}

bool bind_exprs(silt_binder *binder, const bind_scope *scope, ast_exprs asts, plan_exprs *out, silt_error *err) {
    for (size_t i = 0; i < asts.count; i++) {
        if (asts.items[i]->argument_name.text)
            return bind_unsupported(asts.items[i]->argument_name.at, "a named argument here", err);
        const silt_expr *expr;
        TRY(bind_expr(binder, scope, asts.items[i], &expr, err));
        ARENA_PUSH(binder->arena, out, expr);
    }
    return true;
}

bool bind_condition(silt_binder *binder, const bind_scope *scope, const char *clause, const ast_expr *ast,
                    const silt_expr **out, silt_error *err) {
    bind_scope named = *scope;
    named.clause = clause;
    TRY(bind_expr(binder, &named, ast, out, err));
    const silt_type *type = (*out)->type;
    if (type->id != TYPE_BOOLEAN && type->id != TYPE_NULL) {
        return silt_fail(err, SILT_TYPE_MISMATCH, ast->at, "%s needs a BOOLEAN condition, not %s", clause,
                         type_name(binder->arena, type));
    }
    return expr_cast(&binder->plan.env, *out, &type_boolean, CAST_EXPLICIT, ast->at, out, err);
}
