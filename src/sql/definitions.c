/* CREATE and DROP. */
#include "sql/grammar.h"

static void parse_like(sql_parser *p, ast_statement *table) {
    static const char *const modes[] = {"INCLUDING", "EXCLUDING", "OVERWRITING", NULL};
    static const char *const parts[] = {"ALL",     "CONSTRAINTS", "DISTRIBUTION", "GENERATED", "METADATA",
                                        "OPTIONS", "PARTITIONS",  "WATERMARKS",   NULL};
    table->like = parse_path(p, "a table");
    if (!take(p, "("))
        return;
    do {
        ast_like_option option = {.at = span_here(p)};
        option.mode = (ast_like_mode)expect_any(p, modes);
        option.part = (ast_like_part)expect_any(p, parts);
        option.at = span_since(p, option.at);
        ARENA_PUSH(p->arena, &table->like_options, option);
        take(p, ",");
    } while (!p->failed && !take(p, ")"));
}

static void parse_distribution(sql_parser *p, ast_statement *table) {
    if (take(p, "BY")) {
        take_any(p, PHRASES("HASH", "RANGE"));
        table->distributed_by = parse_name_list(p, "a column name");
    }
    if (take(p, "INTO")) {
        parse_integer(p, "the number of buckets", 1, INT32_MAX);
        expect(p, "BUCKETS");
    }
}

static void parse_new_name(sql_parser *p, ast_statement *statement, const char *what) {
    statement->if_not_exists = take(p, "IF NOT");
    if (statement->if_not_exists)
        expect(p, "EXISTS");
    statement->name = parse_path(p, what);
}

static void parse_comment(sql_parser *p, ast_statement *statement) {
    if (take(p, "COMMENT"))
        statement->comment = parse_string(p, "a comment in single quotes").text;
}

static void parse_options(sql_parser *p, ast_statement *statement) {
    if (take(p, "WITH"))
        statement->options = parse_properties(p);
}

/* One of the clauses after the columns, which may come in any order. */
static bool parse_table_clause(sql_parser *p, ast_statement *table) {
    if (is_at(p, 0, "PARTITION BY SYSTEM_TIME")) {
        parser_fail(p, SILT_UNSUPPORTED, span_here(p), "PARTITION BY SYSTEM_TIME is not supported");
        error_set_hint(p->err, "Leave it out: history does not slow reads of the present.");
    }
    if (parse_versioning(p, &table->schema, "WITH SYSTEM") || parse_first_number(p, &table->schema) ||
        parse_text_clause(p))
        return true;
    if (!table->comment && take(p, "COMMENT")) {
        take(p, "=");
        table->comment = parse_string(p, "a comment in single quotes").text;
    } else if (take(p, "DISTRIBUTED")) {
        parse_distribution(p, table);
    } else if (!table->partitioned_by.count && take(p, "PARTITIONED")) {
        expect(p, "BY");
        table->partitioned_by = parse_name_list(p, "a column name");
    } else if (take_any(p, PHRASES("ENGINE", "ROW_FORMAT")) >= 0) {
        take(p, "=");
        parse_name(p, "a name");
    } else if (!table->options.count && take(p, "WITH")) {
        table->options = parse_properties(p);
    } else {
        return false;
    }
    return true;
}

void parse_create_table(sql_parser *p, ast_statement *statement) {
    statement->kind = AST_CREATE_TABLE;
    parse_new_name(p, statement, "a name for the table");
    if (take(p, "(")) {
        do {
            if (is_at_any(p, 2, PHRASES(")", ".")) && take(p, "LIKE"))
                parse_like(p, statement);
            else
                parse_schema_element(p, &statement->schema, false);
        } while (expect_any(p, PHRASES(")", ",")));
    }
    while (parse_table_clause(p, statement))
        continue;
    if (take(p, "LIKE"))
        parse_like(p, statement);
    else if (take(p, "AS") || is_at(p, 0, "SELECT"))
        statement->query = parse_query(p);
    for (size_t i = 0; i < statement->schema.columns.count && !statement->query; i++) {
        const ast_column *column = &statement->schema.columns.items[i];
        if (!column->type && !column->expr)
            parser_fail(p, SILT_SYNTAX, column->at, "column \"%s\" has no type", column->name.text);
    }
}

static void parse_create_view(sql_parser *p, ast_statement *statement) {
    statement->kind = AST_CREATE_VIEW;
    parse_new_name(p, statement, "a name for the view");
    if (is_at(p, 0, "("))
        statement->columns = parse_name_list(p, "a column name");
    parse_comment(p, statement);
    expect(p, "AS");
    statement->query = parse_view_query(p, statement->name);
}

static void parse_create_materialized(sql_parser *p, ast_statement *statement) {
    statement->kind = AST_CREATE_MATERIALIZED;
    parse_new_name(p, statement, "a name for the view");
    parse_materialized_clauses(p, statement);
    expect(p, "AS");
    statement->query = parse_view_query(p, statement->name);
}

static void parse_create_metric(sql_parser *p, ast_statement *statement) {
    statement->kind = AST_CREATE_METRIC;
    parse_new_name(p, statement, "a name for the metric");
    parse_comment(p, statement);
    parse_metric_body(p, statement);
}

void parse_function_body(sql_parser *p, ast_statement *statement) {
    if (take(p, "LANGUAGE"))
        statement->language = parse_upper_name(p, "a language");
    expect(p, "AS");
    statement->body = parse_string(p, "the function's body in single quotes");
    if (take(p, "LANGUAGE"))
        statement->language = parse_upper_name(p, "a language");
    if (take(p, "USING")) {
        do {
            take_any(p, PHRASES("JAR", "ARTIFACT", "LIBRARY"));
            ARENA_PUSH(p->arena, &statement->libraries, parse_string(p, "a path in single quotes"));
        } while (take(p, ","));
    }
    parse_options(p, statement);
}

static void parse_create_function(sql_parser *p, ast_statement *statement) {
    statement->kind = AST_CREATE_FUNCTION;
    parse_new_name(p, statement, "a name for the function");
    statement->has_parameters = is_at(p, 0, "(");
    if (!take(p, "( )") && take(p, "(")) {
        do {
            ast_column parameter = {.name = parse_name(p, "the name of a parameter")};
            parameter.type = parse_type(p);
            parameter.at = span_since(p, parameter.name.at);
            ARENA_PUSH(p->arena, &statement->schema.columns, parameter);
        } while (expect_any(p, PHRASES(")", ",")));
    }
    statement->returns_table = take(p, "RETURNS TABLE");
    if (statement->returns_table)
        statement->returns = parse_row_fields(p);
    else if (take(p, "RETURNS"))
        statement->returns = parse_type(p);
    parse_comment(p, statement);
    parse_function_body(p, statement);
}

static void parse_object(sql_parser *p, ast_statement *statement) {
    static const ast_object objects[] = {AST_OBJECT_TABLE,        AST_OBJECT_VIEW,   AST_OBJECT_FUNCTION,
                                         AST_OBJECT_SCHEMA,       AST_OBJECT_SCHEMA, AST_OBJECT_MATERIALIZED,
                                         AST_OBJECT_MATERIALIZED, AST_OBJECT_METRIC};
    statement->is_temporary = take_any(p, PHRASES("TEMPORARY", "TEMP")) >= 0;
    statement->is_system = take(p, "SYSTEM");
    if (is_at_any(p, 0, PHRASES("CATALOG", "MODEL"))) {
        ast_name word = parse_upper_name(p, "a keyword");
        parser_fail(p, SILT_UNSUPPORTED, word.at, "%s statements are not supported", word.text);
    }
    statement->object = objects[expect_any(p, PHRASES("TABLE", "VIEW", "FUNCTION", "DATABASE", "SCHEMA",
                                                      "MATERIALIZED VIEW", "MATERIALIZED TABLE", "METRIC"))];
}

static void parse_create_index(sql_parser *p, ast_statement *statement) {
    statement->kind = AST_CREATE_INDEX;
    statement->object = AST_OBJECT_INDEX;
    ast_index index = {.at = span_here(p)};
    index.is_unique = take(p, "UNIQUE");
    expect(p, "INDEX");
    statement->if_not_exists = take(p, "IF NOT EXISTS");
    if (!is_at(p, 0, "ON"))
        index.name = parse_name(p, "a name for the index");
    expect(p, "ON");
    statement->name = parse_path(p, "a table");
    parse_key_columns(p, &index);
    add_index(p, &statement->schema, index);
}

void parse_create(sql_parser *p, ast_statement *statement) {
    if (is_at_any(p, 0, PHRASES("INDEX", "UNIQUE"))) {
        parse_create_index(p, statement);
        return;
    }
    statement->or_replace = take_any(p, PHRASES("OR REPLACE", "OR ALTER")) >= 0;
    parse_object(p, statement);
    if (statement->object == AST_OBJECT_TABLE) {
        parse_create_table(p, statement);
    } else if (statement->object == AST_OBJECT_VIEW) {
        parse_create_view(p, statement);
    } else if (statement->object == AST_OBJECT_MATERIALIZED) {
        parse_create_materialized(p, statement);
    } else if (statement->object == AST_OBJECT_METRIC) {
        parse_create_metric(p, statement);
    } else if (statement->object == AST_OBJECT_FUNCTION) {
        parse_create_function(p, statement);
    } else {
        statement->kind = AST_CREATE_SCHEMA;
        parse_new_name(p, statement, "a name for the schema");
        parse_comment(p, statement);
        parse_options(p, statement);
    }
}

void parse_existing_object(sql_parser *p, ast_statement *statement) {
    parse_object(p, statement);
    statement->if_exists = take(p, "IF EXISTS");
    statement->name = parse_path(p, "a name");
}

void parse_drop(sql_parser *p, ast_statement *statement) {
    statement->kind = AST_DROP;
    parse_existing_object(p, statement);
    while (take(p, ","))
        ARENA_PUSH(p->arena, &statement->tables, parse_path(p, "a name"));
    statement->is_cascade = take_any(p, PHRASES("CASCADE", "RESTRICT")) == 0;
}
