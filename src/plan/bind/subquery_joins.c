/* plan/bind/subquery_joins.c: the joins that stand for a subquery.
 *
 * IN is `= SOME`, and `x < ALL` is NOT `x >= SOME`. SOME is TRUE if the comparison is TRUE for a row, and otherwise
 * NULL if it is NULL for one. Each of those two questions is a join of its own, so that neither compares all pairs. */
#include "plan/bind/subquery.h"

#include "plan/node/calc.h"
#include "plan/node/group_aggregate.h"

/* Asks whether `rows` has one that meets `condition`, besides the subquery's links. */
typedef struct {
    plan_node *rows;            /* With the columns of the subquery's node. */
    const silt_expr *condition; /* Like a link, but for reading all the subquery's inputs. May be NULL. */
} row_test;

static bool is_negated(const ast_expr *ast) {
    return ast->kind == AST_QUANTIFIED && ast->is_all;
}

static const char *comparison_name(const ast_expr *ast) {
    static const char *const opposites[][2] = {{"=", "<>"}, {"<", ">="}, {">", "<="}};
    if (ast->kind == AST_IN_QUERY)
        return "=";
    for (size_t i = 0; ast->is_all && i < 2 * COUNT_OF(opposites); i++) {
        if (strcmp(ast->name.text, opposites[i / 2][i % 2]) == 0)
            return opposites[i / 2][!(i % 2)];
    }
    return ast->name.text;
}

static bool call_one(silt_binder *binder, const char *name, const silt_expr *arg, const silt_expr **out,
                     silt_error *err) {
    return expr_call(&binder->plan.env, name, &arg, 1, arg->at, out, err);
}

static bool call_two(silt_binder *binder, const char *name, const silt_expr *a, const silt_expr *b,
                     const silt_expr **out, silt_error *err) {
    return expr_call(&binder->plan.env, name, (const silt_expr *[]){a, b}, 2, a->at, out, err);
}

/* A constant stays one, since a string literal compares with other types than a string column does. */
static const silt_expr *operand(silt_binder *binder, const pending_subquery *subquery, int column) {
    size_t input = subquery->parameter_count + (size_t)column;
    const silt_expr *value = subquery->inputs.items[input];
    if (value->kind == EXPR_CONSTANT)
        return value;
    return expr_column(binder->arena, FIRST_OUTER_COLUMN + (int)input, value->type, value->at);
}

static bool compare_with(silt_binder *binder, const pending_subquery *subquery, const plan_node *rows,
                         const silt_expr **out, silt_error *err) {
    plan_exprs comparisons = {0};
    for (int i = 0; i < subquery->rows.width; i++) {
        const silt_expr *column = expr_column(binder->arena, i, rows->fields[i].type, subquery->ast->at);
        TRY(call_two(binder, comparison_name(subquery->ast), operand(binder, subquery, i), column, out, err));
        ARENA_PUSH(binder->arena, &comparisons, *out);
    }
    return exprs_conjunction(&binder->plan.env, comparisons, out, err);
}

bool subquery_type(silt_binder *binder, const pending_subquery *subquery, const silt_type **out, silt_error *err) {
    ast_expr_kind kind = subquery->ast->kind;
    *out = kind == AST_SUBQUERY ? subquery->rows.node->fields[0].type : &type_boolean;
    const silt_expr *comparison;
    return kind == AST_SUBQUERY || kind == AST_EXISTS ||
           compare_with(binder, subquery, subquery->rows.node, &comparison, err);
}

/* The least or the greatest first column for each value of the others. `rows` itself if its type has no order. */
static plan_node *extreme_rows(silt_binder *binder, plan_node *rows, const char *name) {
    silt_arena *arena = binder->arena;
    aggregate_call call = {
        .function = aggregate_find(name), .args = columns_range(arena, 0, 1), .filter = -1, .at = rows->at};
    const silt_expr *arg = plan_column(&binder->plan, rows, 0);
    silt_error ignored = {0};
    if (!aggregate_bind(&binder->plan.env, call.function, &arg, 1, rows->at, &call.type, &ignored) ||
        arg->kind != EXPR_COLUMN)
        return rows;
    plan_grouping grouping = {columns_range(arena, 1, rows->width - 1), arena_copy(arena, &call, sizeof call), 1};
    int *order = ARENA_ARRAY(arena, int, rows->width);
    for (int i = 0; i < rows->width; i++)
        order[i] = (i ? i : rows->width) - 1;
    plan_node *extremes = plan_group_aggregate(&binder->plan, rows, grouping);
    return plan_pick(&binder->plan, extremes, (silt_column_list){order, rows->width});
}

static bool test_for_true(silt_binder *binder, const pending_subquery *subquery, row_test *test, silt_error *err) {
    *test = (row_test){subquery->rows.node};
    if (subquery->ast->kind == AST_EXISTS)
        return true;
    const char *name = comparison_name(subquery->ast);
    bool keeps_order = type_is_string(test->rows->fields[0].type) == type_is_string(operand(binder, subquery, 0)->type);
    if (strcmp(name, "=") != 0 && strcmp(name, "<>") != 0 && keeps_order)
        test->rows = extreme_rows(binder, test->rows, name[0] == '>' ? "MIN" : "MAX");
    return compare_with(binder, subquery, test->rows, &test->condition, err);
}

static bool test_for_not_false(silt_binder *binder, const pending_subquery *subquery, row_test *test, silt_error *err) {
    *test = (row_test){subquery->rows.node};
    return compare_with(binder, subquery, test->rows, &test->condition, err) &&
           call_one(binder, "IS NOT FALSE", test->condition, &test->condition, err);
}

/* For where the comparison is never TRUE. Of one column, it needs to know only whether there are NULLs and others. */
static bool test_for_null(silt_binder *binder, const pending_subquery *subquery, row_test *test, silt_error *err) {
    const plan_context *context = &binder->plan;
    plan_node *rows = subquery->rows.node;
    if (subquery->rows.width > 1)
        return test_for_not_false(binder, subquery, test, err);
    plan_exprs columns = {0};
    for (int i = 0; i < rows->width; i++)
        ARENA_PUSH(binder->arena, &columns, plan_column(context, rows, i));
    TRY(call_one(binder, "IS NULL", columns.items[0], &columns.items[0], err));
    plan_grouping all_columns = {.key = columns_range(binder->arena, 0, rows->width)};
    test->rows = plan_group_aggregate(context, plan_project(context, rows, columns, NULL), all_columns);
    return call_one(binder, "IS NULL", operand(binder, subquery, 0), &test->condition, err) &&
           call_two(binder, "OR", test->condition, plan_column(context, test->rows, 0), &test->condition, err);
}

static plan_node *join_test(silt_binder *binder, const pending_subquery *subquery, join_kind kind, plan_node *node,
                            row_test test) {
    plan_exprs links = exprs_copy(binder->arena, subquery->rows.links);
    if (test.condition)
        exprs_add_conjuncts(binder->arena, &links, test.condition);
    plan_exprs conditions = links_in_join(binder->arena, links, subquery->inputs, node->width, 0);
    return bind_join_on(binder, kind, node, test.rows, conditions, subquery->ast->at);
}

static const silt_expr *join_mark(silt_binder *binder, const pending_subquery *subquery, plan_node **node,
                                  row_test test) {
    *node = join_test(binder, subquery, JOIN_MARK, *node, test);
    return expr_column(binder->arena, (*node)->width - 1, &type_boolean, subquery->ast->at);
}

bool subquery_join_filter(silt_binder *binder, const pending_subquery *subquery, bool wanted, plan_node **node,
                          silt_error *err) {
    row_test test;
    bool is_semi = wanted != is_negated(subquery->ast);
    if (is_semi || subquery->ast->kind == AST_EXISTS) {
        TRY(test_for_true(binder, subquery, &test, err));
        *node = join_test(binder, subquery, is_semi ? JOIN_SEMI : JOIN_ANTI, *node, test);
        return true;
    }
    /* A join that time bounds has few pairs to compare, and must stay one join to stay bounded. */
    TRY(test_for_not_false(binder, subquery, &test, err));
    plan_node *at_once = join_test(binder, subquery, JOIN_ANTI, *node, test);
    if (subquery->rows.width > 1 || !plan_as_regular_join(at_once)) {
        *node = at_once;
        return true;
    }
    TRY(test_for_true(binder, subquery, &test, err));
    *node = join_test(binder, subquery, JOIN_ANTI, *node, test);
    TRY(test_for_null(binder, subquery, &test, err));
    *node = join_test(binder, subquery, JOIN_ANTI, *node, test);
    return true;
}

static bool has_one_row_for_each_key(const plan_join *join) {
    const plan_node *rows = join->inputs[JOIN_RIGHT_SIDE];
    TRY(rows->has_key);
    for (int i = 0; i < rows->key.count; i++) {
        bool is_fixed = false;
        for (size_t k = 0; k < join->keys.count; k++) {
            const silt_expr *key = join->keys.items[k].sides[JOIN_RIGHT_SIDE];
            is_fixed |= key->kind == EXPR_COLUMN && key->column == rows->key.items[i];
        }
        TRY(is_fixed);
    }
    return true;
}

static bool join_scalar(silt_binder *binder, const pending_subquery *subquery, plan_node **node,
                        const silt_expr **value, silt_error *err) {
    const plan_context *context = &binder->plan;
    const silt_span at = subquery->ast->at;
    const silt_expr *empty_value = subquery->rows.empty_value;
    const int split = (*node)->width;
    plan_node *rows = subquery->rows.node;
    if (empty_value) {
        const silt_expr *present = expr_constant(binder->arena, &type_boolean, (silt_value){.boolean = true}, at);
        plan_materialize(context, &rows, (plan_exprs){.items = &present, .count = 1});
    }
    plan_exprs conditions = links_in_join(binder->arena, subquery->rows.links, subquery->inputs, split, 0);
    plan_join join = plan_join_of(context, JOIN_LEFT, *node, rows, conditions, at);
    join.is_single = !has_one_row_for_each_key(&join);
    *node = plan_regular_join(context, join);
    *value = expr_column(binder->arena, split, rows->fields[0].type, at);
    if (!empty_value)
        return true;
    const silt_expr *choice[] = {plan_column(context, *node, (*node)->width - 1), *value, empty_value};
    return expr_call(&context->env, "CASE", choice, COUNT_OF(choice), at, value, err) &&
           expr_cast(&context->env, *value, rows->fields[0].type, CAST_EXPLICIT, at, value, err);
}

bool subquery_join_value(silt_binder *binder, const pending_subquery *subquery, bool only_truth, plan_node **node,
                         const silt_expr **value, silt_error *err) {
    const ast_expr *ast = subquery->ast;
    if (ast->kind == AST_SUBQUERY)
        return join_scalar(binder, subquery, node, value, err);
    row_test test;
    TRY(test_for_true(binder, subquery, &test, err));
    *value = join_mark(binder, subquery, node, test);
    if (ast->kind == AST_EXISTS || (only_truth && !is_negated(ast)))
        return true;
    TRY(test_for_null(binder, subquery, &test, err));
    const silt_expr *unknown = expr_constant(binder->arena, &type_boolean, NULL_VALUE, ast->at);
    TRY(call_two(binder, "AND", join_mark(binder, subquery, node, test), unknown, &unknown, err));
    TRY(call_two(binder, "OR", *value, unknown, value, err));
    return !is_negated(ast) || call_one(binder, "NOT", *value, value, err);
}
