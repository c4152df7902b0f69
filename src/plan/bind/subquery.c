/* plan/bind/subquery.c: a subquery in an expression is bound as a placeholder, and joined when its rows are known. */
#include "plan/bind/subquery.h"

enum { MAX_SUBQUERIES = 256 }; /* Directly in one SELECT. */

bool bind_linked_query(silt_binder *binder, const ast_query *query, linked_query *out, silt_error *err) {
    linked_query *enclosing = binder->linked;
    out->query = query;
    binder->linked = out;
    bool is_bound = bind_query(binder, query, &out->node, err);
    binder->linked = enclosing;
    if (is_bound && !out->links.count)
        out->width = out->node->width;
    return is_bound;
}

static bool bind_operands(silt_binder *binder, const bind_scope *scope, pending_subquery *subquery, silt_error *err) {
    const ast_expr *ast = subquery->ast;
    const int width = subquery->rows.width;
    if (ast->kind == AST_EXISTS)
        return true;
    if (ast->kind == AST_SUBQUERY) {
        return width == 1 || silt_fail(err, SILT_SYNTAX, ast->at,
                                       "a subquery that is used as a value must have one column, not %d", width);
    }
    ast_exprs operands = ast->args;
    const ast_expr *first = operands.items[0];
    if (first->kind == AST_CALL && strcmp(first->name.text, "ROW") == 0 &&
        (width > 1 || first->args.count == 1 || subquery->rows.node->fields[0].type->id != TYPE_ROW))
        operands = first->args;
    if (operands.count != (size_t)width) {
        return silt_fail(err, SILT_SYNTAX, ast->at, "the subquery has %d column%s, but is compared with %zu", width,
                         width == 1 ? "" : "s", operands.count);
    }
    if (width > 1 && ast->kind == AST_QUANTIFIED)
        return silt_fail(err, SILT_UNSUPPORTED, ast->at, "SOME and ALL compare one column, and IN several");
    bind_scope inner = *scope;
    inner.clause = scope->allows_over ? "what a subquery is compared with" : scope->clause;
    inner.allows_over = false;
    return bind_exprs(binder, &inner, operands, &subquery->inputs, err);
}

bool bind_subquery(silt_binder *binder, const bind_scope *scope, const ast_expr *ast, const silt_expr **out,
                   silt_error *err) {
    if (!scope->subqueries || !scope->node)
        return silt_fail(err, SILT_UNSUPPORTED, ast->at, "a subquery is not allowed in %s", scope->clause);
    if (scope->subqueries->pending.count == MAX_SUBQUERIES)
        return silt_fail(err, SILT_LIMIT, ast->at, "a SELECT may have at most %d subqueries", MAX_SUBQUERIES);
    pending_subquery subquery = {.ast = ast, .rows.is_value = ast->kind == AST_SUBQUERY};
    bind_outer outer = {.scope = scope, .parent = binder->outer};
    binder->outer = &outer;
    bool is_bound = bind_linked_query(binder, ast->query, &subquery.rows, err);
    binder->outer = outer.parent;
    TRY(is_bound);
    subquery.inputs = outer.parameters;
    subquery.parameter_count = outer.parameters.count;
    const silt_type *type;
    TRY(bind_operands(binder, scope, &subquery, err));
    TRY(subquery_type(binder, &subquery, &type, err));
    *out = expr_column(binder->arena, FIRST_SUBQUERY_COLUMN + (int)scope->subqueries->pending.count, type, ast->at);
    ARENA_PUSH(binder->arena, &scope->subqueries->pending, subquery);
    return true;
}

static bool has_subquery(const ast_expr *ast) {
    for (size_t i = 0; i < ast->args.count; i++) {
        if (has_subquery(ast->args.items[i]))
            return true;
    }
    return ast->query != NULL;
}

void split_by_subqueries(silt_arena *arena, ast_expr *condition, ast_exprs *plain, ast_exprs *nested) {
    if (!has_subquery(condition)) {
        ARENA_PUSH(arena, plain, condition);
    } else if (condition->kind == AST_CALL && strcmp(condition->name.text, "AND") == 0) {
        for (size_t i = 0; i < condition->args.count; i++)
            split_by_subqueries(arena, condition->args.items[i], plain, nested);
    } else {
        ARENA_PUSH(arena, nested, condition);
    }
}

/* NULL unless it is a subquery's placeholder. */
static pending_subquery *as_subquery(const bind_scope *scope, const silt_expr *expr) {
    if (expr->kind != EXPR_COLUMN || expr->column < FIRST_SUBQUERY_COLUMN || expr->column >= FIRST_OUTER_COLUMN)
        return NULL;
    return &scope->subqueries->pending.items[expr->column - FIRST_SUBQUERY_COLUMN];
}

typedef struct {
    silt_binder *binder;
    bind_scope *scope;
    expr_lists rewritten; /* With the inputs of every subquery. */
    const pending_subquery *placed;
    const silt_expr *value;
} subquery_placer;

static subquery_placer placer_new(silt_binder *binder, bind_scope *scope, expr_lists rewritten) {
    subquery_placer placer = {binder, scope};
    for (size_t i = 0; i < rewritten.count; i++)
        ARENA_PUSH(binder->arena, &placer.rewritten, rewritten.items[i]);
    for (size_t i = 0; i < scope->subqueries->pending.count; i++)
        ARENA_PUSH(binder->arena, &placer.rewritten, scope->subqueries->pending.items[i].inputs);
    return placer;
}

static const silt_expr *placed_value(void *context, const silt_expr *part) {
    const subquery_placer *placer = context;
    return as_subquery(placer->scope, part) == placer->placed ? placer->value : NULL;
}

static bool place_within(subquery_placer *placer, const silt_expr *expr, bool only_truth, silt_error *err);

/* Leaves no placeholder among the subquery's inputs. */
static bool prepare_inputs(subquery_placer *placer, pending_subquery *subquery, silt_error *err) {
    subquery->is_placed = true;
    for (size_t i = 0; i < subquery->inputs.count; i++)
        TRY(place_within(placer, subquery->inputs.items[i], false, err));
    expr_lists needy = {.items = &subquery->inputs, .count = 1};
    if (any_reads_outer(needy))
        TRY(bind_parameter_columns(placer->binder, placer->scope, JOIN_INNER, needy, placer->rewritten, err));
    size_t width = (size_t)placer->scope->node->width + (size_t)subquery->rows.node->width;
    return bind_check_width(width, subquery->ast->at, err);
}

static bool place_within(subquery_placer *placer, const silt_expr *expr, bool only_truth, silt_error *err) {
    bool is_connective = expr_is_call(expr, "AND") || expr_is_call(expr, "OR");
    for (int i = 0; i < expr->arg_count; i++)
        TRY(place_within(placer, expr->args[i], only_truth && is_connective, err));
    pending_subquery *subquery = as_subquery(placer->scope, expr);
    if (!subquery || subquery->is_placed)
        return true;
    TRY(prepare_inputs(placer, subquery, err));
    TRY(subquery_join_value(placer->binder, subquery, only_truth, &placer->scope->node, &placer->value, err));
    placer->placed = subquery;
    for (size_t i = 0; i < placer->rewritten.count; i++) {
        plan_exprs exprs = placer->rewritten.items[i];
        for (size_t j = 0; j < exprs.count; j++)
            exprs.items[j] = expr_rewrite(placer->binder->arena, exprs.items[j], placed_value, placer);
    }
    return true;
}

bool bind_subquery_values(silt_binder *binder, bind_scope *scope, expr_lists needy, expr_lists rewritten,
                          silt_error *err) {
    if (!scope->subqueries->pending.count)
        return true;
    subquery_placer placer = placer_new(binder, scope, rewritten);
    for (size_t i = 0; i < needy.count; i++) {
        for (size_t j = 0; j < needy.items[i].count; j++)
            TRY(place_within(&placer, needy.items[i].items[j], false, err));
    }
    return true;
}

/* A condition that is just a subquery, or its negation, is a semi or an anti join. */
static bool filter_by_subqueries(silt_binder *binder, bind_scope *scope, const silt_expr *condition, silt_error *err) {
    plan_exprs conditions = {.items = &condition, .count = 1};
    subquery_placer placer = placer_new(binder, scope, (expr_lists){.items = &conditions, .count = 1});
    const silt_expr *core = condition;
    bool wanted = true;
    for (; expr_is_call(core, "NOT"); core = core->args[0])
        wanted = !wanted;
    pending_subquery *subquery = as_subquery(scope, core);
    if (subquery && subquery->ast->kind != AST_SUBQUERY)
        return prepare_inputs(&placer, subquery, err) &&
               subquery_join_filter(binder, subquery, wanted, &scope->node, err);
    TRY(place_within(&placer, condition, true, err));
    plan_exprs conjuncts = {0};
    exprs_add_conjuncts(binder->arena, &conjuncts, condition);
    bind_filter_or_link(binder, scope, conjuncts);
    return true;
}

/* The plain conditions come first, as they may be what joins the tables of FROM. */
bool bind_where(silt_binder *binder, bind_scope *scope, const char *clause, ast_expr *condition, silt_error *err) {
    bind_subqueries *enclosing = scope->subqueries;
    scope->subqueries = ARENA_NEW(binder->arena, bind_subqueries);
    ast_exprs plain = {0};
    ast_exprs nested = {0};
    split_by_subqueries(binder->arena, condition, &plain, &nested);
    plan_exprs conjuncts = {0};
    const silt_expr *bound;
    for (size_t i = 0; i < plain.count; i++) {
        TRY(bind_condition(binder, scope, clause, plain.items[i], &bound, err));
        exprs_add_conjuncts(binder->arena, &conjuncts, bound);
    }
    bind_filter_or_link(binder, scope, conjuncts);
    for (size_t i = 0; i < nested.count; i++) {
        TRY(bind_condition(binder, scope, clause, nested.items[i], &bound, err));
        TRY(filter_by_subqueries(binder, scope, bound, err));
    }
    scope->subqueries = enclosing;
    scope_widen(binder, scope);
    return true;
}
