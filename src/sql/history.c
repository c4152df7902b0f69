/* Time clauses, and the statements that work on history. */
#include "sql/grammar.h"

/* [TIMESTAMP | TRANSACTION] expression. Either word may also be a column of the other side of a join. */
static ast_expr *parse_point(sql_parser *p, bool *is_transaction) {
    if (is_at_operand(p, 1) && !is_at(p, 1, "TO") && !(is_at_name(p, 1) && is_at(p, 2, "ON"))) {
        *is_transaction = take(p, "TRANSACTION");
        if (!*is_transaction && parser_peek(p, 1).kind != TOKEN_STRING && !is_at(p, 1, "WITHOUT"))
            take(p, "TIMESTAMP");
    }
    return parse_arithmetic(p);
}

static void parse_time_form(sql_parser *p, ast_time *time) {
    static const ast_time_form forms[] = {AST_TIME_AS_OF, AST_TIME_FROM_TO, AST_TIME_BETWEEN, AST_TIME_ALL};
    time->form = forms[expect_any(p, PHRASES("AS OF", "FROM", "BETWEEN", "ALL"))];
    if (time->form == AST_TIME_ALL)
        return;
    if (time->form == AST_TIME_BETWEEN)
        take(p, "ASYMMETRIC");
    time->from = parse_point(p, &time->from_is_transaction);
    if (time->form == AST_TIME_AS_OF)
        return;
    expect(p, time->form == AST_TIME_BETWEEN ? "AND" : "TO");
    time->to = parse_point(p, &time->to_is_transaction);
}

void parse_time_clauses(sql_parser *p, ast_from *from) {
    for (silt_span at = span_here(p); take(p, "FOR"); at = span_here(p)) {
        if (is_at_any(p, 0, PHRASES("UPDATE", "SHARE")))
            parser_fail(p, SILT_UNSUPPORTED, span_here(p), "a query cannot lock rows; it reads a snapshot");
        bool is_system = take(p, "SYSTEM_TIME");
        ast_time *time = is_system ? &from->system_time : &from->valid_time;
        const char *axis = is_system ? "system" : "valid";
        if (time->form != AST_TIME_NONE)
            parser_fail(p, SILT_SYNTAX, span_since(p, at), "a table can have only one clause for %s time", axis);
        if (!is_system && !take(p, "VALID_TIME"))
            time->period = parse_name(p, "SYSTEM_TIME, VALID_TIME or the name of a period");
        parse_time_form(p, time);
        time->at = span_since(p, at);
        if (from->kind != AST_FROM_TABLE && from->kind != AST_FROM_QUERY)
            parser_fail(p, SILT_SYNTAX, time->at, "a clause for %s time must follow a table or a subquery", axis);
        if (!is_system && (time->from_is_transaction || time->to_is_transaction))
            parser_fail(p, SILT_SYNTAX, time->at, "TRANSACTION is a point in system time, not in valid time");
    }
}

static void parse_moment(sql_parser *p, ast_statement *statement) {
    ast_time *time = &statement->time;
    *time = (ast_time){.form = AST_TIME_AS_OF, .at = span_here(p)};
    time->from = parse_point(p, &time->from_is_transaction);
    time->at = span_since(p, time->at);
}

static void parse_tables(sql_parser *p, ast_statement *statement) {
    do {
        ARENA_PUSH(p->arena, &statement->tables, parse_path(p, "a table"));
    } while (take(p, ","));
}

void parse_delete_history(sql_parser *p, ast_statement *statement) {
    statement->kind = AST_DELETE_HISTORY;
    expect(p, "FROM");
    statement->name = parse_path(p, "a table");
    if (take(p, "BEFORE")) {
        expect(p, "SYSTEM_TIME");
        parse_moment(p, statement);
    }
}

void parse_erase(sql_parser *p, ast_statement *statement) {
    statement->kind = AST_ERASE;
    expect(p, "FROM");
    statement->name = parse_path(p, "a table");
    statement->alias = parse_alias(p);
    expect(p, "WHERE");
    statement->where = parse_expr(p);
}

void parse_flashback(sql_parser *p, ast_statement *statement) {
    statement->kind = AST_FLASHBACK;
    if (expect_any(p, PHRASES("DATABASE", "TABLE")))
        parse_tables(p, statement);
    expect(p, "TO");
    parse_moment(p, statement);
}

void parse_compact(sql_parser *p, ast_statement *statement) {
    statement->kind = AST_COMPACT;
    if (take(p, "TABLE"))
        parse_tables(p, statement);
}
