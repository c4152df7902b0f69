/* SELECT, VALUES, WITH and set operations. */
#include "sql/grammar.h"

/* Whether the "(" here opens a query, as opposed to an expression or a join that only starts with one. */
static bool holds_query(sql_parser *p, size_t ahead) {
    static const char *const continuations[] = {")",     "UNION", "INTERSECT", "EXCEPT", "MINUS",
                                                "ORDER", "LIMIT", "OFFSET",    "FETCH",  NULL};
    for (ahead++; is_at(p, ahead, "("); ahead++) {
        size_t closer = parser_peek(p, ahead).closer;
        if (closer && !is_at_any(p, closer + 1 - p->position, continuations))
            return false;
    }
    return is_at_query(p, ahead);
}

bool is_at_query(sql_parser *p, size_t ahead) {
    while (is_at(p, ahead, "("))
        ahead++;
    if (is_at(p, ahead, "VALUES") && !p->values_names_column)
        return parser_peek(p, ahead + 1).kind != TOKEN_SYMBOL || is_at_any(p, ahead + 1, PHRASES("(", "-"));
    return is_at(p, ahead, "SELECT") || (is_at_any(p, ahead, PHRASES("WITH", "TABLE")) && is_at_name(p, ahead + 1));
}

bool is_at_subquery(sql_parser *p) {
    return is_at(p, 0, "(") && holds_query(p, 0);
}

ast_query *parse_subquery(sql_parser *p) {
    expect(p, "(");
    ast_query *query = parse_query(p);
    expect(p, ")");
    return query;
}

ast_query *make_query(sql_parser *p, ast_query_kind kind, silt_span at) {
    ast_query *query = ARENA_NEW(p->arena, ast_query);
    query->kind = kind;
    query->at = at;
    return query;
}

ast_query *make_select_all(sql_parser *p, ast_from *from) {
    ast_query *select = make_query(p, AST_SELECT, from->at);
    ARENA_PUSH(p->arena, &select->items, (ast_item){make_expr(p, AST_STAR, from->at)});
    select->from = from;
    return select;
}

static ast_item parse_item(sql_parser *p) {
    silt_span at = span_here(p);
    if (take(p, "*"))
        return (ast_item){make_expr(p, AST_STAR, at)};
    ast_item item = {parse_expr(p)};
    if (item.expr->kind != AST_STAR)
        item.alias = parse_alias(p);
    return item;
}

ast_items parse_items(sql_parser *p) {
    ast_items items = {0};
    do {
        ARENA_PUSH(p->arena, &items, parse_item(p));
    } while (take(p, ","));
    return items;
}

static ast_expr *parse_grouping(sql_parser *p) {
    silt_span at = span_here(p);
    if (take(p, "( )"))
        return make_call(p, "ROW", span_since(p, at));
    if (!take(p, "GROUPING SETS"))
        return parse_expr(p);
    ast_expr *sets = make_call(p, "GROUPING SETS", span_since(p, at));
    expect(p, "(");
    do {
        add_argument(p, sets, parse_grouping(p));
    } while (expect_any(p, PHRASES(")", ",")));
    return finish_expr(p, sets);
}

static void parse_window_clause(sql_parser *p, ast_query *select) {
    do {
        ast_name name = parse_name(p, "the name of a window");
        expect(p, "AS");
        ast_window *window = parse_window(p);
        window->name = name;
        ARENA_PUSH(p->arena, &select->windows, window);
    } while (take(p, ","));
}

static void parse_select(sql_parser *p, ast_query *select) {
    parse_hints(p, &select->hints);
    select->is_distinct = take_any(p, PHRASES("DISTINCT", "ALL")) == 0;
    select->items = parse_items(p);
    if (take(p, "FROM"))
        select->from = parse_from(p);
    if (take(p, "WHERE"))
        select->where = parse_expr(p);
    if (take(p, "GROUP")) {
        expect(p, "BY");
        select->has_group_by = true;
        do {
            ARENA_PUSH(p->arena, &select->group_by, parse_grouping(p));
        } while (take(p, ","));
    }
    if (take(p, "HAVING"))
        select->having = parse_expr(p);
    if (take(p, "WINDOW"))
        parse_window_clause(p, select);
    if (take(p, "QUALIFY"))
        select->qualify = parse_expr(p);
}

/* (a, b), ROW(a, b), or one value without parentheses. */
static ast_expr *parse_values_row(sql_parser *p) {
    ast_expr *row = make_call(p, "ROW", span_here(p));
    if (is_at(p, 0, "ROW ("))
        parser_take(p);
    if (!is_at_subquery(p) && !is_at(p, 1, ")") && take(p, "(")) {
        do {
            add_argument(p, row, parse_value_or_default(p));
        } while (expect_any(p, PHRASES(")", ",")));
    } else {
        add_argument(p, row, parse_expr(p));
    }
    return finish_expr(p, row);
}

ast_query *parse_values(sql_parser *p, silt_span at) {
    ast_query *values = make_query(p, AST_VALUES, at);
    do {
        ARENA_PUSH(p->arena, &values->rows, parse_values_row(p));
    } while (take(p, ","));
    values->at = span_since(p, at);
    return values;
}

static ast_query *parse_simple_query(sql_parser *p) {
    if (is_at(p, 0, "("))
        return parse_subquery(p);
    ast_query *query = make_query(p, AST_SELECT, span_here(p));
    if (take(p, "SELECT")) {
        parse_select(p, query);
    } else if (take(p, "VALUES")) {
        return parse_values(p, query->at);
    } else if (take(p, "TABLE")) {
        return make_select_all(p, parse_table_name(p));
    } else {
        fail_expected(p, "a query");
    }
    query->at = span_since(p, query->at);
    return query;
}

/* A run of one operation is one node, so that a long one is not deep. */
static ast_query *parse_set_chain(sql_parser *p, const char *const *keywords, const ast_query_kind *kinds,
                                  ast_query *(*parse_operand)(sql_parser *)) {
    silt_span at = span_here(p);
    ast_query *query = parse_operand(p);
    bool is_open = false;
    for (int index; (index = take_any(p, keywords)) >= 0; is_open = true) {
        bool is_all = take_any(p, PHRASES("ALL", "DISTINCT")) == 0;
        if (!is_open || query->kind != kinds[index] || query->is_all != is_all) {
            count_join(p);
            ast_query *operation = make_query(p, kinds[index], at);
            operation->is_all = is_all;
            ARENA_PUSH(p->arena, &operation->inputs, query);
            query = operation;
        }
        ARENA_PUSH(p->arena, &query->inputs, parse_operand(p));
        query->at = span_since(p, at);
    }
    return query;
}

static ast_query *parse_intersection(sql_parser *p) {
    static const ast_query_kind kinds[] = {AST_INTERSECT};
    return parse_set_chain(p, PHRASES("INTERSECT"), kinds, parse_simple_query);
}

static ast_query *parse_union(sql_parser *p) {
    static const ast_query_kind kinds[] = {AST_UNION, AST_EXCEPT, AST_EXCEPT};
    return parse_set_chain(p, PHRASES("UNION", "EXCEPT", "MINUS"), kinds, parse_intersection);
}

void parse_with(sql_parser *p, ast_query *clauses) {
    if (is_at(p, 0, "RECURSIVE") && is_at_name(p, 1))
        parser_fail(p, SILT_UNSUPPORTED, span_here(p), "WITH RECURSIVE is not supported");
    do {
        ast_with with = {.name = parse_name(p, "a name for the query")};
        if (is_at(p, 0, "("))
            with.columns = parse_name_list(p, "a column name");
        expect(p, "AS");
        with.query = parse_subquery(p);
        ARENA_PUSH(p->arena, &clauses->with, with);
    } while (take(p, ","));
}

static void parse_limits(sql_parser *p, ast_query *clauses) {
    for (;;) {
        if (!clauses->limit && take(p, "LIMIT")) {
            clauses->limit = take(p, "ALL") ? NULL : parse_arithmetic(p);
            if (clauses->limit && !clauses->offset && parser_peek(p, 1).kind == TOKEN_NUMBER && take(p, ",")) {
                clauses->offset = clauses->limit;
                clauses->limit = parse_arithmetic(p);
            }
        } else if (!clauses->offset && take(p, "OFFSET")) {
            clauses->offset = parse_arithmetic(p);
            take_any(p, PHRASES("ROWS", "ROW"));
        } else if (!clauses->limit && take(p, "FETCH")) {
            expect_any(p, PHRASES("FIRST", "NEXT"));
            if (is_at_any(p, 0, PHRASES("ROWS", "ROW")))
                clauses->limit = make_literal(p, &type_int, (silt_value){.i64 = 1}, span_here(p));
            else
                clauses->limit = parse_arithmetic(p);
            expect_any(p, PHRASES("ROWS", "ROW"));
            expect(p, "ONLY");
        } else {
            return;
        }
    }
}

static bool has_clauses(const ast_query *query) {
    return query->with.count || query->order_by.count || query->limit || query->offset;
}

ast_query *parse_query(sql_parser *p) {
    parser_enter(p);
    silt_span at = span_here(p);
    ast_query *clauses = make_query(p, AST_SELECT, at);
    if (take(p, "WITH"))
        parse_with(p, clauses);
    ast_query *query = parse_union(p);
    if (take(p, "ORDER")) {
        expect(p, "BY");
        clauses->order_by = parse_order_list(p);
    }
    parse_limits(p, clauses);
    if (has_clauses(clauses)) {
        /* A limit outside the parentheses counts rows in the order that is given inside them. */
        if (!clauses->order_by.count && !query->limit && !query->offset) {
            clauses->order_by = query->order_by;
            query->order_by = (ast_orders){0};
        }
        if (has_clauses(query)) {
            ast_from *inner = make_from(p, AST_FROM_QUERY, query->at);
            inner->query = query;
            query = make_select_all(p, inner);
        }
        query->with = clauses->with;
        query->order_by = clauses->order_by;
        query->limit = clauses->limit;
        query->offset = clauses->offset;
    }
    query->at = span_since(p, at);
    parser_leave(p);
    return query;
}
