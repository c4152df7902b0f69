/* Function calls: those with a syntax of their own, the arguments of table functions, and OVER windows. */
#include "sql/grammar.h"

#include <strings.h>

static void parse_cast(sql_parser *p, ast_expr *call) {
    call->kind = AST_CAST;
    call->is_try = strcmp(call->name.text, "TRY_CAST") == 0;
    add_argument(p, call, parse_expr(p));
    expect(p, "AS");
    call->type = parse_type(p);
    take_any(p, PHRASES("NOT NULL", "NULL"));
}

static void parse_extract(sql_parser *p, ast_expr *call) {
    add_argument(p, call, parse_time_unit(p));
    expect(p, "FROM");
    add_argument(p, call, parse_expr(p));
}

static void parse_rounding(sql_parser *p, ast_expr *call) {
    if (strcmp(call->name.text, "CEILING") == 0)
        call->name.text = "CEIL";
    add_argument(p, call, parse_expr(p));
    if (take(p, "TO"))
        add_argument(p, call, parse_time_unit(p));
}

static void parse_unit_first(sql_parser *p, ast_expr *call) {
    add_argument(p, call, parse_time_unit(p));
    while (take(p, ","))
        add_argument(p, call, parse_expr(p));
}

static void parse_trim(sql_parser *p, ast_expr *call) {
    static const char *const sides[] = {"BOTH", "LEADING", "TRAILING", NULL};
    int side = is_at(p, 1, ")") ? -1 : take_any(p, sides);
    add_argument(p, call, make_symbol(p, sides[MAX(side, 0)]));
    ast_expr *characters = make_text(p, type_sized(p->arena, TYPE_CHAR, 1), " ", call->at);
    take(p, "FROM");
    ast_expr *text = parse_expr(p);
    if (take(p, "FROM")) {
        characters = text;
        text = parse_expr(p);
    }
    add_argument(p, call, characters);
    add_argument(p, call, text);
}

/* Arguments with either these keywords or commas between them. */
static void parse_separated(sql_parser *p, ast_expr *call, const char *const *keywords) {
    add_argument(p, call, parse_arithmetic(p));
    for (; *keywords && (take(p, *keywords) || take(p, ",")); keywords++)
        add_argument(p, call, parse_arithmetic(p));
}

static void parse_substring(sql_parser *p, ast_expr *call) {
    parse_separated(p, call, PHRASES("FROM", "FOR"));
}

static void parse_position(sql_parser *p, ast_expr *call) {
    parse_separated(p, call, PHRASES("IN", "FROM"));
}

static void parse_overlay(sql_parser *p, ast_expr *call) {
    parse_separated(p, call, PHRASES("PLACING", "FROM", "FOR"));
}

/* The keys after PARTITION BY in a table argument, where a comma may also start the next argument. */
static ast_exprs parse_table_keys(sql_parser *p) {
    if (take(p, "(")) {
        ast_exprs keys = parse_expr_list(p);
        expect(p, ")");
        return keys;
    }
    ast_exprs keys = {0};
    do {
        ARENA_PUSH(p->arena, &keys, parse_expr(p));
    } while (is_at_name(p, 1) && is_at_any(p, 2, PHRASES(",", ")", "ORDER")) && take(p, ","));
    return keys;
}

static ast_order parse_order(sql_parser *p) {
    ast_order order = {.expr = parse_expr(p)};
    order.is_descending = take_any(p, PHRASES("DESC", "ASC")) == 0;
    if (take(p, "NULLS"))
        order.nulls = expect_any(p, PHRASES("FIRST", "LAST")) ? AST_NULLS_LAST : AST_NULLS_FIRST;
    return order;
}

ast_orders parse_order_list(sql_parser *p) {
    ast_orders orders = {0};
    do {
        ARENA_PUSH(p->arena, &orders, parse_order(p));
    } while (take(p, ","));
    return orders;
}

static ast_expr *parse_table_clauses(sql_parser *p, ast_expr *table) {
    table->kind = AST_TABLE;
    if (take(p, "PARTITION BY"))
        table->partition_by = parse_table_keys(p);
    if (take(p, "ORDER BY (")) {
        table->order_by = parse_order_list(p);
        expect(p, ")");
    } else if (take(p, "ORDER BY")) {
        ARENA_PUSH(p->arena, &table->order_by, parse_order(p));
    }
    return finish_expr(p, table);
}

static ast_expr *parse_table_argument(sql_parser *p) {
    ast_expr *table = make_expr(p, AST_TABLE, span_here(p));
    expect(p, "TABLE");
    if (is_at_subquery(p)) {
        table->query = parse_subquery(p);
    } else {
        bool has_parentheses = take(p, "(");
        table->query = make_select_all(p, parse_table_name(p));
        if (has_parentheses)
            expect(p, ")");
    }
    return parse_table_clauses(p, table);
}

static bool is_window_function(const char *name) {
    static const char *const names[] = {"TUMBLE", "HOP", "CUMULATE", "SESSION"};
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        if (strcasecmp(name, names[i]) == 0)
            return true;
    }
    return false;
}

static ast_expr *parse_argument(sql_parser *p, const ast_expr *call) {
    ast_name name = {0};
    if (is_at(p, 1, "=>")) {
        name = parse_name(p, "the name of a parameter");
        parser_take(p);
    }
    bool is_table = is_at(p, 0, "TABLE") && (is_at_name(p, 1) || is_at(p, 1, "("));
    ast_expr *argument = is_table ? parse_table_argument(p) : parse_expr(p);
    if (argument->kind == AST_SUBQUERY && (is_at(p, 0, "PARTITION BY") || is_window_function(call->name.text)))
        parse_table_clauses(p, argument);
    argument->argument_name = name;
    return argument;
}

static void parse_null_treatment(sql_parser *p, ast_expr *call) {
    if (take_any(p, PHRASES("IGNORE NULLS", "RESPECT NULLS")) == 0)
        call->ignores_nulls = true;
}

static void parse_plain(sql_parser *p, ast_expr *call) {
    if (is_at(p, 0, "* )")) {
        add_argument(p, call, make_expr(p, AST_STAR, token_span(p, parser_take(p))));
        return;
    }
    if (is_at(p, 0, ")"))
        return;
    call->is_distinct = take(p, "DISTINCT");
    if (!is_at_any(p, 1, PHRASES(")", ",")))
        take(p, "ALL");
    do {
        add_argument(p, call, parse_argument(p, call));
    } while (take(p, ","));
    parse_null_treatment(p, call);
    if (take(p, "ORDER BY"))
        call->order_by = parse_order_list(p);
}

static const struct {
    const char *name;
    void (*parse)(sql_parser *p, ast_expr *call);
} special_forms[] = {
    {"CAST", parse_cast},
    {"TRY_CAST", parse_cast},
    {"EXTRACT", parse_extract},
    {"FLOOR", parse_rounding},
    {"CEIL", parse_rounding},
    {"CEILING", parse_rounding},
    {"TIMESTAMPADD", parse_unit_first},
    {"TIMESTAMPDIFF", parse_unit_first},
    {"TRIM", parse_trim},
    {"SUBSTRING", parse_substring},
    {"POSITION", parse_position},
    {"OVERLAY", parse_overlay},
    {"JSON_EXISTS", parse_json_exists},
    {"JSON_VALUE", parse_json_value},
    {"JSON_QUERY", parse_json_query},
    {"JSON_OBJECT", parse_json_object},
    {"JSON_OBJECTAGG", parse_json_object},
    {"JSON_ARRAY", parse_json_array},
    {"JSON_ARRAYAGG", parse_json_array},
    {"ROW", parse_plain},
    {"PERIOD", parse_plain},
    {"DESCRIPTOR", parse_plain},
    {"ROLLUP", parse_plain},
    {"CUBE", parse_plain},
};

static ast_bound parse_bound(sql_parser *p) {
    if (take(p, "CURRENT ROW"))
        return (ast_bound){AST_CURRENT_ROW};
    ast_expr *offset = take(p, "UNBOUNDED") ? NULL : parse_arithmetic(p);
    if (expect_any(p, PHRASES("PRECEDING", "FOLLOWING")))
        return (ast_bound){offset ? AST_FOLLOWING : AST_UNBOUNDED_FOLLOWING, offset};
    return (ast_bound){offset ? AST_PRECEDING : AST_UNBOUNDED_PRECEDING, offset};
}

static void parse_frame(sql_parser *p, ast_window *window) {
    silt_span at = span_here(p);
    int frame = take_any(p, PHRASES("ROWS", "RANGE"));
    if (frame < 0)
        return;
    window->frame = frame ? AST_FRAME_RANGE : AST_FRAME_ROWS;
    bool has_end = take(p, "BETWEEN");
    window->start = parse_bound(p);
    window->end.kind = AST_CURRENT_ROW;
    if (has_end) {
        expect(p, "AND");
        window->end = parse_bound(p);
    }
    if (window->start.kind > window->end.kind || window->start.kind == AST_UNBOUNDED_FOLLOWING ||
        window->end.kind == AST_UNBOUNDED_PRECEDING)
        parser_fail(p, SILT_SYNTAX, span_since(p, at), "the window's frame ends before it starts");
}

ast_window *parse_window(sql_parser *p) {
    ast_window *window = ARENA_NEW(p->arena, ast_window);
    window->at = span_here(p);
    if (!take(p, "(")) {
        window->base = parse_name(p, "a window");
        return window;
    }
    if (is_at_name(p, 0) && is_at_any(p, 1, PHRASES(")", "PARTITION BY", "ORDER BY", "ROWS", "RANGE")))
        window->base = parse_name(p, "a window");
    if (take(p, "PARTITION")) {
        expect(p, "BY");
        window->partition_by = parse_expr_list(p);
    }
    if (take(p, "ORDER")) {
        expect(p, "BY");
        window->order_by = parse_order_list(p);
    }
    parse_frame(p, window);
    expect(p, ")");
    window->at = span_since(p, window->at);
    return window;
}

static void parse_aggregate_clauses(sql_parser *p, ast_expr *call) {
    if (take(p, "WITHIN GROUP")) {
        expect(p, "( ORDER BY");
        call->order_by = parse_order_list(p);
        expect(p, ")");
    }
    if (take(p, "FILTER (")) {
        expect(p, "WHERE");
        call->filter = parse_expr(p);
        expect(p, ")");
    }
    parse_null_treatment(p, call);
    if (take(p, "OVER"))
        call->over = parse_window(p);
}

ast_expr *parse_call(sql_parser *p, ast_names path) {
    ast_expr *call = make_expr(p, AST_CALL, path.items[0].at);
    call->name = path.items[--path.count];
    call->path = path;
    void (*parse)(sql_parser *, ast_expr *) = parse_plain;
    for (size_t i = 0; i < COUNT_OF(special_forms) && !path.count; i++) {
        if (strcasecmp(call->name.text, special_forms[i].name) == 0) {
            call->name.text = special_forms[i].name;
            parse = special_forms[i].parse;
        }
    }
    /* The call is also as deep as the expressions in its clauses. */
    int outer = p->deepest;
    p->deepest = 0;
    expect(p, "(");
    parse(p, call);
    expect(p, ")");
    if (call->kind == AST_CALL)
        parse_aggregate_clauses(p, call);
    call->depth = MAX(call->depth, p->deepest);
    p->deepest = MAX(outer, call->depth);
    return finish_expr(p, call);
}
