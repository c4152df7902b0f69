/* The clauses of the JSON functions. ast.h lists the arguments that they become. */
#include "sql/grammar.h"

static void parse_text_and_path(sql_parser *p, ast_expr *call) {
    add_argument(p, call, parse_expr(p));
    take(p, "FORMAT JSON");
    expect(p, ",");
    add_argument(p, call, parse_expr(p));
}

static void parse_returning(sql_parser *p, ast_expr *call) {
    silt_span at = span_here(p);
    const silt_type *type = take(p, "RETURNING") ? parse_type(p) : &type_string;
    add_argument(p, call, make_literal(p, type, NULL_VALUE, span_since(p, at)));
}

/* ON EMPTY and ON ERROR, in either order. The first behaviour is the default. */
static void parse_behaviours(sql_parser *p, ast_expr *call, const char *const *behaviours, bool has_defaults) {
    int chosen[2] = {0, 0};
    ast_expr *null = make_literal(p, &type_null, NULL_VALUE, call->at);
    ast_expr *defaults[2] = {null, null};
    for (int behaviour; (behaviour = take_any(p, behaviours)) >= 0;) {
        ast_expr *value = strcmp(behaviours[behaviour], "DEFAULT") == 0 ? parse_expr(p) : null;
        expect(p, "ON");
        int event = expect_any(p, PHRASES("EMPTY", "ERROR"));
        chosen[event] = behaviour;
        defaults[event] = value;
    }
    for (int event = 0; event < 2; event++) {
        add_argument(p, call, make_symbol(p, behaviours[chosen[event]]));
        if (has_defaults)
            add_argument(p, call, defaults[event]);
    }
}

void parse_json_exists(sql_parser *p, ast_expr *call) {
    static const char *const behaviours[] = {"FALSE", "TRUE", "UNKNOWN", "ERROR", NULL};
    parse_text_and_path(p, call);
    int behaviour = take_any(p, behaviours);
    add_argument(p, call, make_symbol(p, behaviours[MAX(behaviour, 0)]));
    if (behaviour >= 0)
        expect(p, "ON ERROR");
}

void parse_json_value(sql_parser *p, ast_expr *call) {
    parse_text_and_path(p, call);
    parse_returning(p, call);
    parse_behaviours(p, call, PHRASES("NULL", "ERROR", "DEFAULT"), true);
}

void parse_json_query(sql_parser *p, ast_expr *call) {
    static const char *const clauses[] = {"WITHOUT", "WITH CONDITIONAL", "WITH UNCONDITIONAL", "WITH", NULL};
    static const char *const wrappers[] = {"WITHOUT", "CONDITIONAL", "UNCONDITIONAL", "UNCONDITIONAL"};
    parse_text_and_path(p, call);
    parse_returning(p, call);
    int clause = take_any(p, clauses);
    add_argument(p, call, make_symbol(p, wrappers[MAX(clause, 0)]));
    if (clause >= 0) {
        take(p, "ARRAY");
        expect(p, "WRAPPER");
    }
    parse_behaviours(p, call, PHRASES("NULL", "ERROR", "EMPTY ARRAY", "EMPTY OBJECT"), false);
}

static void parse_element(sql_parser *p, ast_expr *call) {
    ast_expr *value = parse_expr(p);
    if (take(p, "FORMAT JSON")) {
        ast_expr *json = make_call(p, "JSON", value->at);
        add_argument(p, json, value);
        value = finish_expr(p, json);
    }
    add_argument(p, call, value);
}

static void parse_member(sql_parser *p, ast_expr *call) {
    bool is_column_named_key = is_at_any(p, 1, PHRASES("VALUE", ":", ",", ".", "||"));
    if (!is_column_named_key)
        take(p, "KEY");
    add_argument(p, call, parse_expr(p));
    expect_any(p, PHRASES("VALUE", ":", ","));
    parse_element(p, call);
}

static void parse_constructor(sql_parser *p, ast_expr *call, const char *on_null,
                              void (*parse_item)(sql_parser *, ast_expr *)) {
    static const char *const clauses[] = {"NULL ON NULL", "ABSENT ON NULL", NULL};
    add_argument(p, call, make_symbol(p, on_null));
    if (!is_at(p, 0, ")") && !is_at_any(p, 0, clauses)) {
        do {
            parse_item(p, call);
        } while (take(p, ","));
    }
    if (take(p, "ORDER BY"))
        call->order_by = parse_order_list(p);
    int clause = take_any(p, clauses);
    if (clause >= 0)
        call->args.items[0] = make_symbol(p, clause ? "ABSENT" : "NULL");
}

void parse_json_object(sql_parser *p, ast_expr *call) {
    parse_constructor(p, call, "NULL", parse_member);
}

void parse_json_array(sql_parser *p, ast_expr *call) {
    parse_constructor(p, call, "ABSENT", parse_element);
}
