/* Scripts, and the statements that are neither queries nor definitions. */
#include "sql/grammar.h"

static ast_statement *parse_statement(sql_parser *p);

static bool is_at_end(sql_parser *p) {
    return parser_peek(p, 0).kind == TOKEN_END || is_at(p, 0, ";");
}

static void parse_statement_set(sql_parser *p, ast_statement *set) {
    set->kind = AST_STATEMENT_SET;
    do {
        if (!is_at(p, 0, "INSERT"))
            expect_any(p, set->statements.count ? PHRASES("INSERT", "END") : PHRASES("INSERT"));
        if (p->failed)
            return;
        ARENA_PUSH(p->arena, &set->statements, parse_statement(p));
        expect(p, ";");
    } while (!take(p, "END"));
}

/* In quotes, or else the text as it stands. A name stops at a space, and a value at the end of the statement. */
static ast_name parse_setting_text(sql_parser *p, bool is_value) {
    const char *what = is_value ? "a value" : "the name of a setting";
    sql_token first = parser_peek(p, 0);
    if (first.kind == TOKEN_STRING)
        return parse_string(p, what);
    if (first.kind == TOKEN_QUOTED_NAME)
        return parse_name(p, what);
    uint32_t end = first.start;
    while (!is_at_end(p)) {
        sql_token token = parser_peek(p, 0);
        if (is_value ? memchr(p->lexer.text + end, '\n', token.start - end) != NULL
                     : token.start != end || is_at(p, 0, "="))
            break;
        if (token.kind == TOKEN_INVALID && token.fault > FAULT_NUMBER)
            fail_expected(p, what);
        parser_take(p);
        end = token.start + token.length;
    }
    if (end == first.start)
        fail_expected(p, what);
    return (ast_name){arena_strndup(p->arena, token_bytes(p, first), end - first.start),
                      span_since(p, token_span(p, first))};
}

static void parse_setting_name(sql_parser *p, ast_statement *statement) {
    ast_name key = {"TimeZone", span_here(p)};
    if (!take(p, "TIME ZONE"))
        key = parse_setting_text(p, false);
    ARENA_PUSH(p->arena, &statement->options, (silt_property){.key = key.text, .key_at = key.at});
}

static void parse_set(sql_parser *p, ast_statement *statement) {
    statement->kind = AST_SET;
    if (is_at_end(p))
        return;
    if (is_at_name(p, 1))
        take(p, "SESSION");
    bool is_time_zone = is_at(p, 0, "TIME ZONE");
    parse_setting_name(p, statement);
    if (!is_time_zone)
        expect_any(p, PHRASES("=", "TO"));
    if ((is_at(p, 1, ";") || parser_peek(p, 1).kind == TOKEN_END) && take(p, "DEFAULT")) {
        statement->kind = AST_RESET;
        return;
    }
    ast_name value = parse_setting_text(p, true);
    statement->options.items[0].value = value.text;
    statement->options.items[0].value_at = value.at;
}

static void parse_reset(sql_parser *p, ast_statement *statement) {
    statement->kind = AST_RESET;
    if (!is_at_end(p) && !take(p, "ALL"))
        parse_setting_name(p, statement);
}

/* In Flink this adds to the setting, which tells where Java's classes are. */
static void parse_jar(sql_parser *p, ast_statement *statement) {
    statement->kind = AST_SET;
    ast_name path = parse_string(p, "a path in single quotes");
    ARENA_PUSH(p->arena, &statement->options,
               (silt_property){.key = "pipeline.jars", .value = path.text, .key_at = path.at, .value_at = path.at});
}

static void parse_explain(sql_parser *p, ast_statement *statement) {
    static const char *const details[] = {"CHANGELOG_MODE",      "ANALYZE",     "ESTIMATED_COST",
                                          "JSON_EXECUTION_PLAN", "PLAN_ADVICE", NULL};
    statement->kind = AST_EXPLAIN;
    bool has_parentheses = is_at_any(p, 1, details) && take(p, "(");
    for (int detail; (detail = take_any(p, details)) >= 0; take(p, ","))
        statement->explain |= MIN(1U << detail, (unsigned)AST_EXPLAIN_OTHER);
    if (has_parentheses)
        expect(p, ")");
    take(p, "PLAN FOR");
    parser_enter(p);
    ast_statement *inner = parse_statement(p);
    parser_leave(p);
    bool is_write = inner->kind == AST_UPDATE || inner->kind == AST_DELETE || inner->kind == AST_MERGE;
    if (!inner->query && !is_write && inner->kind != AST_STATEMENT_SET)
        parser_fail(p, SILT_SYNTAX, inner->at, "EXPLAIN needs a statement that runs a query");
    ARENA_PUSH(p->arena, &statement->statements, inner);
}

typedef struct {
    const char *phrase;
    ast_object object;
} object_word;

static const object_word singulars[] = {
    {"TABLE", AST_OBJECT_TABLE},
    {"VIEW", AST_OBJECT_VIEW},
    {"MATERIALIZED VIEW", AST_OBJECT_MATERIALIZED},
    {"MATERIALIZED TABLE", AST_OBJECT_MATERIALIZED},
    {"METRIC", AST_OBJECT_METRIC},
    {"FUNCTION", AST_OBJECT_FUNCTION},
    {"DATABASE", AST_OBJECT_SCHEMA},
    {"SCHEMA", AST_OBJECT_SCHEMA},
    {"CATALOG", AST_OBJECT_CATALOG},
    {NULL},
};

static const object_word plurals[] = {
    {"TABLES", AST_OBJECT_TABLE},
    {"VIEWS", AST_OBJECT_VIEW},
    {"MATERIALIZED VIEWS", AST_OBJECT_MATERIALIZED},
    {"MATERIALIZED TABLES", AST_OBJECT_MATERIALIZED},
    {"METRICS", AST_OBJECT_METRIC},
    {"FUNCTIONS", AST_OBJECT_FUNCTION},
    {"USER FUNCTIONS", AST_OBJECT_USER_FUNCTION},
    {"FULL FUNCTIONS", AST_OBJECT_FULL_FUNCTION},
    {"DATABASES", AST_OBJECT_SCHEMA},
    {"SCHEMAS", AST_OBJECT_SCHEMA},
    {"CATALOGS", AST_OBJECT_CATALOG},
    {"COLUMNS", AST_OBJECT_COLUMN},
    {"INDEXES", AST_OBJECT_INDEX},
    {"INDEX", AST_OBJECT_INDEX},
    {"PARTITIONS", AST_OBJECT_PARTITION},
    {"JOBS", AST_OBJECT_JOB},
    {"MODULES", AST_OBJECT_MODULE},
    {"FULL MODULES", AST_OBJECT_MODULE},
    {NULL},
};

static bool take_object(sql_parser *p, const object_word *words, ast_statement *statement) {
    for (; words->phrase; words++) {
        if (take(p, words->phrase)) {
            statement->object = words->object;
            return true;
        }
    }
    return false;
}

static void parse_listing(sql_parser *p, ast_statement *statement) {
    statement->kind = AST_SHOW;
    bool has_preposition = take_any(p, PHRASES("FROM", "IN")) >= 0;
    if (has_preposition || statement->object == AST_OBJECT_COLUMN || statement->object == AST_OBJECT_PARTITION)
        statement->name = parse_path(p, "a name");
    statement->is_pattern_negated = take(p, "NOT");
    if (!statement->is_pattern_negated && is_at_end(p))
        return;
    statement->is_pattern_caseless = expect_any(p, PHRASES("LIKE", "ILIKE"));
    statement->pattern = parse_string(p, "a pattern in single quotes");
}

static void parse_show(sql_parser *p, ast_statement *statement) {
    if (take(p, "CREATE")) {
        statement->kind = AST_SHOW_CREATE;
        if (!take_object(p, singulars, statement))
            fail_expected(p, "TABLE, VIEW or FUNCTION");
        statement->name = parse_path(p, "a name");
    } else if (take(p, "CURRENT")) {
        statement->kind = AST_SHOW_CURRENT;
        bool is_catalog = expect_any(p, PHRASES("CATALOG", "DATABASE", "SCHEMA")) == 0;
        statement->object = is_catalog ? AST_OBJECT_CATALOG : AST_OBJECT_SCHEMA;
    } else if (take_object(p, plurals, statement)) {
        parse_listing(p, statement);
    } else {
        statement->kind = AST_SHOW_SETTING;
        if (!take(p, "ALL"))
            parse_setting_name(p, statement);
    }
}

static void parse_describe(sql_parser *p, ast_statement *statement) {
    statement->kind = AST_DESCRIBE;
    if (is_at_name(p, 1))
        take_object(p, singulars, statement);
    if (is_at_name(p, 1))
        take(p, "EXTENDED");
    if (is_at_query(p, 0))
        statement->query = parse_query(p);
    else
        statement->name = parse_path(p, "a table");
}

static void parse_use(sql_parser *p, ast_statement *statement) {
    statement->kind = AST_USE;
    if (is_at(p, 0, "MODULES") && is_at_name(p, 1))
        parser_fail(p, SILT_UNSUPPORTED, span_here(p), "USE MODULES statements are not supported");
    statement->object = is_at_name(p, 1) && take(p, "CATALOG") ? AST_OBJECT_CATALOG : AST_OBJECT_SCHEMA;
    statement->name = parse_path(p, "a name");
}

static void parse_replace_table(sql_parser *p, ast_statement *statement) {
    statement->or_replace = true;
    statement->if_exists = true;
    parse_create_table(p, statement);
}

static const struct {
    const char *phrase;
    void (*parse)(sql_parser *p, ast_statement *statement);
} statement_forms[] = {
    {"CREATE", parse_create},
    {"REPLACE TABLE", parse_replace_table},
    {"INSERT", parse_insert},
    {"EXECUTE INSERT", parse_insert},
    {"EXECUTE STATEMENT SET BEGIN", parse_statement_set},
    {"STATEMENT SET BEGIN", parse_statement_set},
    {"BEGIN STATEMENT SET ;", parse_statement_set},
    {"SET", parse_set},
    {"RESET", parse_reset},
    {"ADD JAR", parse_jar},
    {"REMOVE JAR", parse_jar},
    {"EXPLAIN", parse_explain},
    {"SHOW", parse_show},
    {"DESCRIBE", parse_describe},
    {"DESC", parse_describe},
    {"USE", parse_use},
    {"DROP INDEX", parse_drop_index},
    {"DROP", parse_drop},
    {"ALTER", parse_alter},
    {"RENAME TABLE", parse_rename_table},
    {"REPLACE", parse_replace},
    {"UPDATE", parse_update},
    {"DELETE HISTORY", parse_delete_history},
    {"DELETE", parse_delete},
    {"TRUNCATE", parse_truncate},
    {"MERGE", parse_merge},
    {"COPY", parse_copy},
    {"ERASE", parse_erase},
    {"FLASHBACK", parse_flashback},
    {"COMPACT", parse_compact},
    {"REFRESH", parse_refresh},
    {"CAPTURE", parse_capture},
    {"SUBSCRIBE", parse_subscribe},
    {"PAUSE JOB", parse_pause_job},
    {"RESUME JOB", parse_resume_job},
    {"REBUILD JOB", parse_rebuild_job},
    {"STOP JOB", parse_stop_job},
    {"BEGIN", parse_begin},
    {"START TRANSACTION", parse_begin},
    {"COMMIT", parse_commit},
    {"END", parse_commit},
    {"ROLLBACK", parse_rollback},
    {"ABORT", parse_rollback},
    {"SAVEPOINT", parse_savepoint},
    {"RELEASE", parse_release},
};

/* Whether a WITH clause is here, and a statement that writes comes after it. */
static bool is_at_write_with(sql_parser *p) {
    if (!is_at(p, 0, "WITH"))
        return false;
    size_t ahead = 1;
    while (is_at_name(p, ahead + 1) || is_at_any(p, ahead + 1, PHRASES("(", "AS", ","))) {
        if (is_at_any(p, ahead + 1, PHRASES("INSERT", "UPDATE", "DELETE", "MERGE")) && is_at(p, ahead, ")"))
            return true;
        size_t closer = parser_peek(p, ++ahead).closer;
        if (closer)
            ahead = closer - p->position;
    }
    return false;
}

static void parse_write_with(sql_parser *p, ast_statement *statement) {
    ast_query clauses = {0};
    expect(p, "WITH");
    parse_with(p, &clauses);
    if (!is_at(p, 0, "INSERT"))
        parser_fail(p, SILT_UNSUPPORTED, span_here(p), "WITH can come before only a query or INSERT; use a subquery");
    expect(p, "INSERT");
    parse_insert(p, statement);
    for (size_t i = 0; i < statement->query->with.count; i++)
        ARENA_PUSH(p->arena, &clauses.with, statement->query->with.items[i]);
    statement->query->with = clauses.with;
}

static void parse_statement_body(sql_parser *p, ast_statement *statement) {
    if (is_at_write_with(p)) {
        parse_write_with(p, statement);
        return;
    }
    for (size_t i = 0; i < COUNT_OF(statement_forms); i++) {
        if (take(p, statement_forms[i].phrase)) {
            statement_forms[i].parse(p, statement);
            return;
        }
    }
    static const char *const unsupported[] = {"CALL", "LOAD", "UNLOAD", "ANALYZE", "COMPILE", NULL};
    for (const char *const *phrase = unsupported; *phrase; phrase++) {
        if (is_at(p, 0, *phrase))
            parser_fail(p, SILT_UNSUPPORTED, span_here(p), "%s statements are not supported", *phrase);
    }
    if (!is_at(p, 0, "(") && !is_at_query(p, 0)) {
        take_any(p, PHRASES("SELECT", "WITH", "VALUES"));
        fail_expected(p, "a statement");
    }
    statement->kind = AST_QUERY;
    statement->query = parse_query(p);
}

static ast_statement *parse_statement(sql_parser *p) {
    ast_statement *statement = ARENA_NEW(p->arena, ast_statement);
    sql_token first = parser_peek(p, 0);
    p->join_count = 0;
    parse_statement_body(p, statement);
    statement->at = span_since(p, token_span(p, first));
    statement->text = arena_strndup(p->arena, token_bytes(p, first), statement->at.length);
    for (size_t i = 0; statement->kind == AST_ALTER && i < statement->statements.count; i++) {
        statement->statements.items[i]->at = statement->at;
        statement->statements.items[i]->text = statement->text;
    }
    return statement;
}

bool sql_parse_next(sql_script *script, silt_arena *arena, ast_statement **out, silt_error *err) {
    if (script->length > SQL_MAX_TEXT_BYTES)
        return silt_fail(err, SILT_LIMIT, NO_SPAN, "the SQL is longer than %d MB", SQL_MAX_TEXT_BYTES >> 20);
    SCOPED(parser_close)
    sql_parser p = {
        .lexer = {script->text, script->offset, script->length}, .base = script->base, .arena = arena, .err = err};
    while (take(&p, ";"))
        continue;
    bool quits = is_at_any(&p, 0, PHRASES("QUIT", "EXIT"));
    if (quits)
        parser_take(&p);
    *out = quits || is_at_end(&p) ? NULL : parse_statement(&p);
    if (!is_at_end(&p))
        fail_expected(&p, "the end of the statement");
    if (p.failed)
        return false;
    sql_token last = parser_peek(&p, 0);
    script->parameter_count = p.last_parameter;
    script->offset = quits ? script->length : last.start + last.length;
    return true;
}

bool sql_parse_expression(const char *text, silt_span at, silt_arena *arena, ast_expr **out, silt_error *err) {
    SCOPED(parser_close) sql_parser p = {.lexer = {text, 0, strlen(text)}, .only_span = at, .arena = arena, .err = err};
    *out = parse_expr(&p);
    if (parser_peek(&p, 0).kind != TOKEN_END)
        fail_expected(&p, "the end of the expression");
    return !p.failed;
}

bool sql_parse_type(const char *text, silt_arena *arena, const silt_type **out, silt_error *err) {
    SCOPED(parser_close) sql_parser p = {.lexer = {text, 0, strlen(text)}, .arena = arena, .err = err};
    *out = parse_type(&p);
    if (parser_peek(&p, 0).kind != TOKEN_END)
        fail_expected(&p, "the end of the type");
    return !p.failed;
}
