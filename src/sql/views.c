/* Materialized views, metrics, and the statements about what keeps them current. */
#include "sql/grammar.h"

/* Names alone, or with a PRIMARY KEY. */
static void parse_view_elements(sql_parser *p, ast_statement *view) {
    do {
        if (is_at_any(p, 1, PHRASES(",", ")")))
            ARENA_PUSH(p->arena, &view->columns, parse_name(p, "a column name"));
        else if (is_at_any(p, 0, PHRASES("PRIMARY KEY", "CONSTRAINT")))
            parse_schema_element(p, &view->schema, false);
        else
            fail_expected(p, "a column name or PRIMARY KEY");
    } while (expect_any(p, PHRASES(")", ",")));
}

static bool parse_view_clause(sql_parser *p, ast_statement *view) {
    if (parse_versioning(p, &view->schema, "WITH SYSTEM"))
        return true;
    if (!view->comment && take(p, "COMMENT")) {
        view->comment = parse_string(p, "a comment in single quotes").text;
    } else if (!view->options.count && take(p, "WITH")) {
        view->options = parse_properties(p);
    } else if (!view->freshness && take(p, "FRESHNESS")) {
        expect(p, "=");
        view->freshness = parse_interval(p);
        if (!view->freshness)
            fail_expected(p, "an interval");
    } else if (take(p, "REFRESH_MODE")) {
        expect(p, "=");
        expect_any(p, PHRASES("CONTINUOUS", "FULL"));
    } else {
        return false;
    }
    return true;
}

void parse_materialized_clauses(sql_parser *p, ast_statement *view) {
    if (take(p, "("))
        parse_view_elements(p, view);
    while (parse_view_clause(p, view))
        continue;
}

ast_query *parse_view_query(sql_parser *p, ast_names view_name) {
    silt_span at = span_here(p);
    if (!take(p, "METRICS ("))
        return parse_query(p);
    ast_query *query = make_query(p, AST_METRICS, at);
    query->view_name = view_name;
    do
        ARENA_PUSH(p->arena, &query->metrics, parse_path(p, "a metric"));
    while (expect_any(p, PHRASES(")", ",")));
    if (take(p, "BY") && !take(p, "( )")) {
        expect(p, "(");
        query->items = parse_items(p);
        expect(p, ")");
    }
    query->at = span_since(p, at);
    return query;
}

void parse_metric_body(sql_parser *p, ast_statement *metric) {
    metric->query = make_query(p, AST_SELECT, span_here(p));
    expect(p, "ON");
    metric->query->from = parse_table_name(p);
    expect(p, "AS");
    ast_item value = {parse_expr(p), metric->name.items[metric->name.count - 1]};
    ARENA_PUSH(p->arena, &metric->query->items, value);
    metric->query->at = span_since(p, metric->query->at);
}

void parse_refresh(sql_parser *p, ast_statement *statement) {
    statement->kind = AST_REFRESH;
    expect_any(p, PHRASES("MATERIALIZED VIEW", "MATERIALIZED TABLE"));
    if (is_at_name(p, 1))
        take(p, "CONCURRENTLY");
    statement->name = parse_path(p, "a materialized view");
}

void parse_capture(sql_parser *p, ast_statement *statement) {
    statement->kind = AST_CAPTURE;
    expect(p, "TABLE");
    statement->name = parse_path(p, "a table");
    statement->is_full = take(p, "FULL");
}

void parse_subscribe(sql_parser *p, ast_statement *statement) {
    statement->kind = AST_SUBSCRIBE;
    take(p, "TO");
    statement->query = is_at(p, 0, "(") ? parse_subquery(p) : make_select_all(p, parse_table_name(p));
    silt_span at = span_here(p);
    int start = take_any(p, PHRASES("AFTER", "FROM", "AS OF"));
    if (start < 0)
        return;
    expect(p, "TRANSACTION");
    statement->skips_rows = start == 0;
    statement->time = (ast_time){AST_TIME_AS_OF, .from = parse_arithmetic(p), .from_is_transaction = true};
    statement->time.at = span_since(p, at);
}

static void parse_job(sql_parser *p, ast_statement *statement, ast_job_action action) {
    statement->kind = AST_JOB;
    statement->job_action = action;
    if (parser_peek(p, 0).kind == TOKEN_STRING)
        ARENA_PUSH(p->arena, &statement->name, parse_string(p, "the name of a job"));
    else
        statement->name = parse_path(p, "the name of a job");
}

void parse_pause_job(sql_parser *p, ast_statement *statement) {
    parse_job(p, statement, AST_JOB_PAUSE);
}

void parse_resume_job(sql_parser *p, ast_statement *statement) {
    parse_job(p, statement, AST_JOB_RESUME);
    if (take(p, "SKIP ROW"))
        statement->job_action = AST_JOB_SKIP_ROW;
}

void parse_rebuild_job(sql_parser *p, ast_statement *statement) {
    parse_job(p, statement, AST_JOB_REBUILD);
}

void parse_stop_job(sql_parser *p, ast_statement *statement) {
    parse_job(p, statement, AST_JOB_STOP);
}
