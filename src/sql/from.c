/* The FROM clause. */
#include "sql/grammar.h"

ast_from *make_from(sql_parser *p, ast_from_kind kind, silt_span at) {
    ast_from *from = ARENA_NEW(p->arena, ast_from);
    from->kind = kind;
    from->at = at;
    return from;
}

ast_from *parse_table_name(sql_parser *p) {
    ast_from *table = make_from(p, AST_FROM_TABLE, span_here(p));
    if (!is_at_name(p, 0))
        fail_expected(p, "a table");
    table->path = parse_path(p, "a table");
    table->at = span_since(p, table->at);
    parse_hints(p, &table->hints);
    return table;
}

static ast_from *parse_table_function(sql_parser *p, ast_names path) {
    ast_from *function = make_from(p, AST_FROM_FUNCTION, path.items[0].at);
    function->call = parse_call(p, path);
    if (function->call->kind != AST_CALL)
        parser_fail(p, SILT_SYNTAX, function->call->at, "syntax error: expected a table function");
    return function;
}

static ast_from *parse_source(sql_parser *p) {
    silt_span at = span_here(p);
    if (is_at_subquery(p)) {
        ast_from *derived = make_from(p, AST_FROM_QUERY, at);
        derived->query = parse_subquery(p);
        return derived;
    }
    if (take(p, "(")) {
        ast_from *inner = parse_from(p);
        expect(p, ")");
        return inner;
    }
    if (take(p, "UNNEST (")) {
        ast_from *unnest = make_from(p, AST_FROM_UNNEST, at);
        unnest->call = make_call(p, "UNNEST", at);
        parse_arguments(p, unnest->call, ")");
        unnest->has_ordinality = take(p, "WITH ORDINALITY");
        return unnest;
    }
    if (take(p, "TABLE (")) {
        ast_from *function = parse_table_function(p, parse_path(p, "a table function"));
        expect(p, ")");
        return function;
    }
    ast_from *table = parse_table_name(p);
    return is_at(p, 0, "(") ? parse_table_function(p, table->path) : table;
}

static void parse_table_alias(sql_parser *p, ast_from *from) {
    ast_name alias = parse_alias(p);
    if (!alias.text)
        return;
    from->alias = alias;
    if (is_at(p, 0, "("))
        from->column_aliases = parse_name_list(p, "a column name");
}

ast_from *parse_table(sql_parser *p) {
    silt_span at = span_here(p);
    bool is_lateral = (is_at(p, 1, "(") || is_at(p, 2, "(")) && take(p, "LATERAL");
    ast_from *from = parse_source(p);
    from->is_lateral |= is_lateral;
    from->at = span_since(p, at);
    parse_time_clauses(p, from);
    parse_table_alias(p, from);
    if (from->kind == AST_FROM_TABLE)
        parse_hints(p, &from->hints);
    parse_time_clauses(p, from);
    if (!take(p, "MATCH_RECOGNIZE"))
        return from;
    ast_from *matches = make_from(p, AST_FROM_MATCH, at);
    matches->left = from;
    matches->match = parse_match(p);
    matches->at = span_since(p, at);
    parse_table_alias(p, matches);
    return matches;
}

ast_from *make_join(sql_parser *p, ast_join_kind kind, ast_from *left) {
    count_join(p);
    ast_from *join = make_from(p, AST_FROM_JOIN, left->at);
    join->join = kind;
    join->left = left;
    return join;
}

/* CROSS APPLY and OUTER APPLY are lateral joins. */
static ast_from *parse_apply(sql_parser *p, ast_from *left, bool is_outer) {
    ast_from *join = make_join(p, is_outer ? AST_JOIN_LEFT : AST_JOIN_CROSS, left);
    join->right = parse_table(p);
    join->right->is_lateral = true;
    if (is_outer)
        join->on = make_literal(p, &type_boolean, (silt_value){.boolean = 1}, join->right->at);
    return join;
}

/* NULL if no join follows. */
static ast_from *parse_join(sql_parser *p, ast_from *left) {
    static const char *const kinds[] = {"INNER", "LEFT", "RIGHT", "FULL", "CROSS", NULL}; /* As ast_join_kind. */
    int apply = take_any(p, PHRASES("CROSS APPLY", "OUTER APPLY"));
    if (apply >= 0)
        return parse_apply(p, left, apply);
    if (take(p, ",")) {
        ast_from *product = make_join(p, AST_JOIN_CROSS, left);
        product->right = parse_table(p);
        return product;
    }
    bool is_natural = take(p, "NATURAL");
    int kind = take_any(p, kinds);
    if (kind >= AST_JOIN_LEFT && kind <= AST_JOIN_FULL)
        take(p, "OUTER");
    if (is_natural || kind >= 0)
        expect(p, "JOIN");
    else if (!take(p, "JOIN"))
        return NULL;
    ast_from *join = make_join(p, kind < 0 ? AST_JOIN_INNER : (ast_join_kind)kind, left);
    join->is_natural = is_natural;
    join->right = parse_table(p);
    if (is_natural || join->join == AST_JOIN_CROSS)
        return join;
    if (expect_any(p, PHRASES("ON", "USING")))
        join->using = parse_name_list(p, "a column name");
    else
        join->on = parse_expr(p);
    return join;
}

/* As in Flink, a comma binds as tightly as JOIN, so that a later ON sees every table before it. */
ast_from *parse_from(sql_parser *p) {
    ast_from *from = parse_table(p);
    for (ast_from *join; (join = parse_join(p, from)); from = join)
        join->at = span_since(p, join->at);
    return from;
}
