/* Expressions, from the loosest operator to the tightest. Precedence is Flink's, where || binds as * does. */
#include "sql/grammar.h"

enum { MAX_PARAMETER = 65535 };

static const char *const comparisons[] = {"=", "<>", "!=", "<", "<=", ">", ">=", NULL};

ast_expr *make_expr(sql_parser *p, ast_expr_kind kind, silt_span at) {
    ast_expr *expr = ARENA_NEW(p->arena, ast_expr);
    expr->kind = kind;
    expr->at = at;
    expr->depth = 1;
    return expr;
}

ast_expr *make_call(sql_parser *p, const char *name, silt_span at) {
    ast_expr *call = make_expr(p, AST_CALL, at);
    call->name = (ast_name){name, at};
    return call;
}

void add_argument(sql_parser *p, ast_expr *call, ast_expr *argument) {
    ARENA_PUSH(p->arena, &call->args, argument);
    call->depth = MAX(call->depth, argument->depth + 1);
    p->deepest = MAX(p->deepest, call->depth);
    if (call->depth > SQL_MAX_EXPR_DEPTH)
        parser_fail(p, SILT_LIMIT, span_here(p), "expression is more than %d operations deep", SQL_MAX_EXPR_DEPTH);
}

ast_expr *finish_expr(sql_parser *p, ast_expr *expr) {
    expr->at = span_since(p, expr->at);
    return expr;
}

/* A node that starts where its first operand does. */
static ast_expr *make_around(sql_parser *p, ast_expr_kind kind, ast_expr *operand) {
    ast_expr *expr = make_expr(p, kind, operand->at);
    add_argument(p, expr, operand);
    return finish_expr(p, expr);
}

/* The operator has been taken, and began at `at`. */
static ast_expr *make_operator(sql_parser *p, const char *name, silt_span at, ast_expr *left) {
    ast_expr *call = make_around(p, AST_CALL, left);
    call->name = (ast_name){name, span_since(p, at)};
    return call;
}

static ast_expr *negate_if(sql_parser *p, bool is_negated, ast_expr *predicate) {
    finish_expr(p, predicate);
    return is_negated ? make_operator(p, "NOT", predicate->at, predicate) : predicate;
}

/* The query is as deep as its deepest expression. */
static void attach_subquery(sql_parser *p, ast_expr *expr) {
    int outer = p->deepest;
    p->deepest = 0;
    expr->query = parse_subquery(p);
    expr->depth = MAX(expr->depth, p->deepest + 1);
    p->deepest = MAX(outer, expr->depth);
    finish_expr(p, expr);
}

ast_expr *parse_value_or_default(sql_parser *p) {
    silt_span at = span_here(p);
    if (is_at(p, 0, "DEFAULT") && !is_at_any(p, 1, PHRASES("(", ".")) && take(p, "DEFAULT"))
        return make_call(p, "DEFAULT", at);
    return parse_expr(p);
}

ast_exprs parse_expr_list(sql_parser *p) {
    ast_exprs list = {0};
    do {
        ARENA_PUSH(p->arena, &list, parse_expr(p));
    } while (take(p, ","));
    return list;
}

void parse_arguments(sql_parser *p, ast_expr *call, const char *closer) {
    if (!take(p, closer)) {
        do {
            add_argument(p, call, parse_expr(p));
        } while (expect_any(p, PHRASES(closer, ",")));
    }
    finish_expr(p, call);
}

static ast_expr *parse_case(sql_parser *p, silt_span at) {
    bool is_simple = !is_at(p, 0, "WHEN");
    ast_expr *call = make_call(p, is_simple ? "SIMPLE CASE" : "CASE", at);
    if (is_simple)
        add_argument(p, call, parse_expr(p));
    expect(p, "WHEN");
    do {
        ast_exprs tests = {0};
        do {
            ARENA_PUSH(p->arena, &tests, parse_expr(p));
        } while (is_simple && take(p, ","));
        expect(p, "THEN");
        ast_expr *result = parse_expr(p);
        for (size_t i = 0; i < tests.count; i++) {
            add_argument(p, call, tests.items[i]);
            add_argument(p, call, result);
        }
    } while (take(p, "WHEN"));
    add_argument(p, call, take(p, "ELSE") ? parse_expr(p) : make_literal(p, &type_null, NULL_VALUE, at));
    expect(p, "END");
    return finish_expr(p, call);
}

static ast_expr *parse_parenthesized(sql_parser *p, silt_span at) {
    if (is_at_subquery(p)) {
        ast_expr *subquery = make_expr(p, AST_SUBQUERY, at);
        attach_subquery(p, subquery);
        return subquery;
    }
    expect(p, "(");
    ast_expr *first = parse_expr(p);
    if (expect_any(p, PHRASES(")", ",")) == 0) {
        first->at = span_since(p, at);
        return first;
    }
    ast_expr *row = make_call(p, "ROW", at);
    add_argument(p, row, first);
    do {
        add_argument(p, row, parse_expr(p));
    } while (expect_any(p, PHRASES(")", ",")));
    return finish_expr(p, row);
}

static ast_expr *parse_parameter(sql_parser *p, silt_span at) {
    ast_expr *parameter = make_expr(p, AST_PARAMETER, at);
    sql_token token = parser_take(p);
    long number = ++p->parameter_count;
    if (token.kind == TOKEN_PARAMETER)
        number = strtol(arena_strndup(p->arena, token_bytes(p, token) + 1, token.length - 1), NULL, 10);
    if (number < 1 || number > MAX_PARAMETER)
        parser_fail(p, SILT_SYNTAX, at, "parameters are numbered from 1 to %d", MAX_PARAMETER);
    parameter->parameter = (int)number;
    p->last_parameter = MAX(p->last_parameter, parameter->parameter);
    return parameter;
}

static ast_expr *parse_proposed_value(sql_parser *p, silt_span at) {
    ast_expr *column = make_expr(p, AST_COLUMN, at);
    ARENA_PUSH(p->arena, &column->path, (ast_name){"excluded", at});
    ARENA_PUSH(p->arena, &column->path, parse_name(p, "a column name"));
    expect(p, ")");
    return finish_expr(p, column);
}

static ast_expr *parse_named(sql_parser *p, silt_span at) {
    static const char *const clocks[] = {"CURRENT_DATE", "CURRENT_TIME",   "CURRENT_TIMESTAMP",
                                         "LOCALTIME",    "LOCALTIMESTAMP", NULL};
    static const char *const collections[] = {"ARRAY", "MAP", "MULTISET", NULL};
    if (p->values_names_column && take_any(p, PHRASES("VALUES (", "VALUE (")) >= 0)
        return parse_proposed_value(p, at);
    int index = is_at(p, 1, "(") ? -1 : take_any(p, clocks);
    if (index >= 0)
        return make_call(p, clocks[index], at);
    index = is_at(p, 1, "[") ? take_any(p, collections) : -1;
    if (index >= 0) {
        ast_expr *call = make_call(p, collections[index], at);
        expect(p, "[");
        parse_arguments(p, call, "]");
        return call;
    }
    ast_names path = parse_path(p, "a name");
    if (is_at(p, 0, "("))
        return parse_call(p, path);
    ast_expr *column = make_expr(p, take(p, ". *") ? AST_STAR : AST_COLUMN, at);
    column->path = path;
    return finish_expr(p, column);
}

static ast_expr *parse_primary(sql_parser *p) {
    silt_span at = span_here(p);
    ast_expr *literal = parse_literal(p);
    if (literal)
        return literal;
    if (is_at(p, 0, "("))
        return parse_parenthesized(p, at);
    if (parser_peek(p, 0).kind == TOKEN_PARAMETER || is_at(p, 0, "?"))
        return parse_parameter(p, at);
    if (take(p, "CASE"))
        return parse_case(p, at);
    if (is_at(p, 0, "EXISTS (")) {
        parser_take(p);
        ast_expr *exists = make_expr(p, AST_EXISTS, at);
        attach_subquery(p, exists);
        return exists;
    }
    if (is_at_name(p, 0))
        return parse_named(p, at);
    fail_expected(p, "an expression");
    return make_literal(p, &type_null, NULL_VALUE, at);
}

static ast_expr *parse_postfix(sql_parser *p) {
    ast_expr *expr = parse_primary(p);
    for (;;) {
        silt_span at = span_here(p);
        if (take(p, "[")) {
            expr = make_operator(p, "ITEM", at, expr);
            add_argument(p, expr, parse_expr(p));
            expect(p, "]");
        } else if (take(p, ".")) {
            expr = make_around(p, AST_FIELD, expr);
            expr->name = parse_name(p, "the name of a field");
        } else if (take(p, "::")) {
            expr = make_around(p, AST_CAST, expr);
            expr->type = parse_type(p);
        } else {
            return expr;
        }
        finish_expr(p, expr);
    }
}

static ast_expr *parse_prefixed(sql_parser *p, const char *name, ast_expr *(*parse_operand)(sql_parser *)) {
    ast_expr *call = make_call(p, name, span_here(p));
    parser_take(p);
    parser_enter(p);
    add_argument(p, call, parse_operand(p));
    parser_leave(p);
    return finish_expr(p, call);
}

static ast_expr *parse_unary(sql_parser *p) {
    if (is_at(p, 0, "+"))
        return parse_prefixed(p, "+", parse_unary);
    if (is_at(p, 0, "-") && (parser_peek(p, 1).kind != TOKEN_NUMBER || is_at(p, 2, "::")))
        return parse_prefixed(p, "-", parse_unary);
    if (is_at_any(p, 0, PHRASES("RUNNING", "FINAL")) && is_at_name(p, 1) && is_at(p, 2, "(") &&
        !is_at_any(p, 1, PHRASES("IN", "LIKE", "BETWEEN")))
        return parse_prefixed(p, is_at(p, 0, "FINAL") ? "FINAL" : "RUNNING", parse_unary);
    return parse_postfix(p);
}

static ast_expr *parse_chain(sql_parser *p, const char *const *operators, ast_expr *(*parse_operand)(sql_parser *)) {
    ast_expr *expr = parse_operand(p);
    for (;;) {
        silt_span at = span_here(p);
        int index = take_any(p, operators);
        if (index < 0)
            return expr;
        expr = make_operator(p, operators[index], at, expr);
        add_argument(p, expr, parse_operand(p));
        finish_expr(p, expr);
    }
}

static ast_expr *parse_product(sql_parser *p) {
    return parse_chain(p, PHRASES("*", "/", "%", "||"), parse_unary);
}

ast_expr *parse_arithmetic(sql_parser *p) {
    return parse_chain(p, PHRASES("+", "-"), parse_product);
}

static ast_expr *parse_in(sql_parser *p, silt_span at, ast_expr *left) {
    ast_expr *in = make_operator(p, "IN", at, left);
    if (is_at_subquery(p)) {
        in->kind = AST_IN_QUERY;
        attach_subquery(p, in);
        return in;
    }
    expect(p, "(");
    if (is_at(p, 0, ")"))
        fail_expected(p, "an expression");
    parse_arguments(p, in, ")");
    return in;
}

static ast_expr *parse_between(sql_parser *p, silt_span at, ast_expr *left) {
    bool is_symmetric = take_any(p, PHRASES("SYMMETRIC", "ASYMMETRIC")) == 0;
    ast_expr *between = make_operator(p, is_symmetric ? "BETWEEN SYMMETRIC" : "BETWEEN", at, left);
    add_argument(p, between, parse_arithmetic(p));
    expect(p, "AND");
    add_argument(p, between, parse_arithmetic(p));
    return between;
}

static bool is_pair(const ast_expr *expr) {
    return expr->kind == AST_CALL && strcmp(expr->name.text, "ROW") == 0 && expr->args.count == 2;
}

/* NULL if there is none. Between two plain pairs, OVERLAPS is Flink's function and not SQL:2011's predicate. */
static ast_expr *parse_period_predicate(sql_parser *p, silt_span at, ast_expr *left) {
    static const char *const predicates[] = {
        "OVERLAPS", "EQUALS", "CONTAINS", "PRECEDES", "SUCCEEDS", "IMMEDIATELY PRECEDES", "IMMEDIATELY SUCCEEDS", NULL};
    int index = parser_peek(p, 0).kind == TOKEN_WORD && is_at_any(p, 0, predicates) && is_at_operand(p, 1)
                    ? take_any(p, predicates)
                    : -1;
    if (index < 0)
        return NULL;
    ast_expr *call = make_operator(p, arena_printf(p->arena, "PERIOD %s", predicates[index]), at, left);
    ast_expr *right = parse_arithmetic(p);
    if (index == 0 && is_pair(left) && is_pair(right)) {
        call->name.text = "OVERLAPS";
        call->args.count = 0;
        for (size_t i = 0; i < 4; i++)
            add_argument(p, call, (i < 2 ? left : right)->args.items[i % 2]);
    } else {
        add_argument(p, call, right);
    }
    return finish_expr(p, call);
}

static ast_expr *parse_predicate(sql_parser *p) {
    static const char *const matchers[] = {"LIKE", "ILIKE", "SIMILAR TO", NULL};
    ast_expr *left = parse_arithmetic(p);
    silt_span at = span_here(p);
    ast_expr *of_periods = parse_period_predicate(p, at, left);
    if (of_periods)
        return of_periods;
    bool is_negated = take(p, "NOT");
    if (take(p, "IN"))
        return negate_if(p, is_negated, parse_in(p, at, left));
    if (take(p, "BETWEEN"))
        return negate_if(p, is_negated, parse_between(p, at, left));
    int matcher = take_any(p, matchers);
    if (matcher < 0) {
        if (is_negated)
            fail_expected(p, "IN, BETWEEN, LIKE or SIMILAR TO");
        return left;
    }
    ast_expr *call = make_operator(p, matchers[matcher], at, left);
    add_argument(p, call, parse_arithmetic(p));
    if (take(p, "ESCAPE"))
        add_argument(p, call, parse_arithmetic(p));
    return negate_if(p, is_negated, call);
}

static ast_expr *parse_quantified(sql_parser *p, ast_expr *comparison) {
    comparison->is_all = is_at(p, 0, "ALL");
    parser_take(p);
    attach_subquery(p, comparison);
    bool is_membership = strcmp(comparison->name.text, comparison->is_all ? "<>" : "=") == 0;
    comparison->kind = is_membership ? AST_IN_QUERY : AST_QUANTIFIED;
    return negate_if(p, is_membership && comparison->is_all, comparison);
}

static ast_expr *parse_is(sql_parser *p, silt_span at, ast_expr *left) {
    static const char *const json_kinds[] = {"VALUE", "SCALAR", "ARRAY", "OBJECT", NULL};
    static const char *const tests[] = {"NULL", "TRUE", "FALSE", "DISTINCT FROM", "UNKNOWN", "JSON", NULL};
    bool is_negated = take(p, "NOT");
    const char *test = tests[expect_any(p, tests)];
    if (strcmp(test, "JSON") == 0) {
        ast_expr *call = make_operator(p, "IS JSON", at, left);
        int kind = take_any(p, json_kinds);
        add_argument(p, call, make_symbol(p, json_kinds[MAX(kind, 0)]));
        return negate_if(p, is_negated, call);
    }
    if (strcmp(test, "UNKNOWN") == 0)
        test = "NULL";
    ast_expr *call = make_operator(p, arena_printf(p->arena, "IS %s%s", is_negated ? "NOT " : "", test), at, left);
    if (strcmp(test, "DISTINCT FROM") == 0)
        add_argument(p, call, parse_predicate(p));
    return finish_expr(p, call);
}

static ast_expr *parse_comparison(sql_parser *p) {
    ast_expr *expr = parse_predicate(p);
    for (;;) {
        silt_span at = span_here(p);
        if (take(p, "IS")) {
            expr = parse_is(p, at, expr);
            continue;
        }
        if (take(p, "<=>")) {
            expr = make_operator(p, "IS NOT DISTINCT FROM", at, expr);
            add_argument(p, expr, parse_predicate(p));
            finish_expr(p, expr);
            continue;
        }
        int index = take_any(p, comparisons);
        if (index < 0)
            return expr;
        expr = make_operator(p, comparisons[index][0] == '!' ? "<>" : comparisons[index], at, expr);
        if (is_at_any(p, 0, PHRASES("ANY (", "SOME (", "ALL ("))) {
            expr = parse_quantified(p, expr);
        } else {
            add_argument(p, expr, parse_predicate(p));
            finish_expr(p, expr);
        }
    }
}

static ast_expr *parse_not(sql_parser *p) {
    return is_at(p, 0, "NOT") ? parse_prefixed(p, "NOT", parse_not) : parse_comparison(p);
}

/* One call for the whole chain, so that a long one is not deep. */
static ast_expr *parse_connective(sql_parser *p, const char *name, ast_expr *(*parse_operand)(sql_parser *)) {
    ast_expr *first = parse_operand(p);
    silt_span at = span_here(p);
    if (!take(p, name))
        return first;
    ast_expr *call = make_operator(p, name, at, first);
    do {
        add_argument(p, call, parse_operand(p));
    } while (take(p, name));
    return finish_expr(p, call);
}

static ast_expr *parse_and(sql_parser *p) {
    return parse_connective(p, "AND", parse_not);
}

ast_expr *parse_expr(sql_parser *p) {
    parser_enter(p);
    ast_expr *expr = parse_connective(p, "OR", parse_and);
    parser_leave(p);
    return expr;
}
