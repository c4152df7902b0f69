/* CREATE, ALTER and DROP. */
#include "sql/grammar.h"

static void set_primary_key(sql_parser *p, ast_schema *schema, ast_names columns, silt_span at) {
    if (schema->primary_key.count)
        parser_fail(p, SILT_BAD_DEFINITION, at, "a table can have only one primary key");
    schema->primary_key = columns;
    schema->is_key_enforced = take_any(p, PHRASES("NOT ENFORCED", "ENFORCED")) != 0;
    schema->primary_key_at = span_since(p, at);
}

/* Takes [CONSTRAINT name] PRIMARY KEY, if it is there. */
static bool parse_key_words(sql_parser *p, ast_schema *schema) {
    if (is_at_any(p, 2, PHRASES("PRIMARY KEY", "UNIQUE")) && take(p, "CONSTRAINT"))
        schema->constraint = parse_name(p, "a name for the constraint");
    if (is_at_any(p, 0, PHRASES("UNIQUE (", "UNIQUE NOT", "UNIQUE ,", "UNIQUE )")))
        parser_fail(p, SILT_UNSUPPORTED, span_here(p), "UNIQUE constraints are not supported");
    return take(p, "PRIMARY KEY");
}

static bool parse_column_clause(sql_parser *p, ast_schema *schema, ast_column *column) {
    silt_span at = span_here(p);
    if (take(p, "COMMENT")) {
        column->comment = parse_string(p, "a comment in single quotes").text;
    } else if (parse_key_words(p, schema)) {
        ast_names key = {0};
        ARENA_PUSH(p->arena, &key, column->name);
        set_primary_key(p, schema, key, at);
    } else if (take(p, "NOT")) {
        expect(p, "NULL");
        column->is_not_null = true;
    } else if (column->kind == AST_COLUMN_PHYSICAL && take(p, "METADATA")) {
        column->kind = AST_COLUMN_METADATA;
        if (take(p, "FROM"))
            column->metadata_key = parse_string(p, "a metadata key in single quotes");
        column->is_virtual = take(p, "VIRTUAL");
    } else {
        return take(p, "NULL");
    }
    return true;
}

static void parse_column(sql_parser *p, ast_schema *schema, bool is_altering) {
    ast_column column = {.name = parse_name(p, "a column name")};
    if (take(p, "AS")) {
        column.kind = AST_COLUMN_COMPUTED;
        column.expr = parse_expr(p);
    } else if (is_altering || !is_at_any(p, 0, PHRASES(",", ")"))) {
        column.type = parse_type(p);
    }
    while (parse_column_clause(p, schema, &column))
        continue;
    column.at = span_since(p, column.name.at);
    if (is_altering && take(p, "AFTER"))
        column.after = parse_name(p, "a column name");
    else if (is_altering)
        column.is_first = take(p, "FIRST");
    ARENA_PUSH(p->arena, &schema->columns, column);
}

static void parse_schema_element(sql_parser *p, ast_schema *schema, bool is_altering) {
    silt_span at = span_here(p);
    /* No column's type is FOR or KEY, so the word before one can only be the keyword. */
    if (is_at(p, 1, "FOR")) {
        expect(p, "WATERMARK FOR");
        if (schema->watermark)
            parser_fail(p, SILT_BAD_DEFINITION, at, "a table can have only one watermark");
        schema->watermark_column = parse_name(p, "a column name");
        if (is_at(p, 0, "."))
            parser_fail(p, SILT_BAD_DEFINITION, span_here(p),
                        "a watermark cannot be for a nested field; declare a computed column for the field first");
        expect(p, "AS");
        schema->watermark = parse_expr(p);
    } else if (parse_key_words(p, schema)) {
        set_primary_key(p, schema, parse_name_list(p, "a column name"), at);
    } else if (is_at(p, 1, "KEY")) {
        expect(p, "PRIMARY");
    } else {
        parse_column(p, schema, is_altering);
    }
}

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
    parse_comment(p, statement);
    if (take(p, "DISTRIBUTED"))
        parse_distribution(p, statement);
    if (take(p, "PARTITIONED")) {
        expect(p, "BY");
        statement->partitioned_by = parse_name_list(p, "a column name");
    }
    parse_options(p, statement);
    if (take(p, "LIKE"))
        parse_like(p, statement);
    else if (take(p, "AS"))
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
    statement->query = parse_query(p);
}

static void parse_function_body(sql_parser *p, ast_statement *statement) {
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
    static const ast_object objects[] = {AST_OBJECT_TABLE, AST_OBJECT_VIEW, AST_OBJECT_FUNCTION, AST_OBJECT_SCHEMA,
                                         AST_OBJECT_SCHEMA};
    statement->is_temporary = take_any(p, PHRASES("TEMPORARY", "TEMP")) >= 0;
    statement->is_system = take(p, "SYSTEM");
    if (is_at(p, 0, "MATERIALIZED"))
        parser_fail(p, SILT_UNSUPPORTED, span_here(p), "materialized views and tables are not supported yet");
    if (is_at_any(p, 0, PHRASES("CATALOG", "MODEL"))) {
        ast_name word = parse_upper_name(p, "a keyword");
        parser_fail(p, SILT_UNSUPPORTED, word.at, "%s statements are not supported", word.text);
    }
    statement->object = objects[expect_any(p, PHRASES("TABLE", "VIEW", "FUNCTION", "DATABASE", "SCHEMA"))];
}

void parse_create(sql_parser *p, ast_statement *statement) {
    statement->or_replace = take(p, "OR REPLACE");
    parse_object(p, statement);
    if (statement->object == AST_OBJECT_TABLE) {
        parse_create_table(p, statement);
    } else if (statement->object == AST_OBJECT_VIEW) {
        parse_create_view(p, statement);
    } else if (statement->object == AST_OBJECT_FUNCTION) {
        parse_create_function(p, statement);
    } else {
        statement->kind = AST_CREATE_SCHEMA;
        parse_new_name(p, statement, "a name for the schema");
        parse_comment(p, statement);
        parse_options(p, statement);
    }
}

static void parse_existing_object(sql_parser *p, ast_statement *statement) {
    parse_object(p, statement);
    statement->if_exists = take(p, "IF EXISTS");
    statement->name = parse_path(p, "a name");
}

void parse_drop(sql_parser *p, ast_statement *statement) {
    statement->kind = AST_DROP;
    parse_existing_object(p, statement);
    statement->is_cascade = take_any(p, PHRASES("CASCADE", "RESTRICT")) == 0;
}

static void parse_rename(sql_parser *p, ast_statement *statement) {
    if (take(p, "TO")) {
        statement->alter = AST_ALTER_RENAME;
        statement->new_name = parse_path(p, "the new name");
        return;
    }
    statement->alter = AST_ALTER_RENAME_COLUMN;
    if (!is_at(p, 1, "TO"))
        take(p, "COLUMN");
    ARENA_PUSH(p->arena, &statement->columns, parse_name(p, "a column name"));
    expect(p, "TO");
    ARENA_PUSH(p->arena, &statement->columns, parse_name(p, "the new name"));
}

static void parse_alter_drop(sql_parser *p, ast_statement *statement) {
    statement->alter = AST_ALTER_DROP_COLUMNS;
    if (take(p, "PRIMARY KEY")) {
        statement->alter = AST_ALTER_DROP_KEY;
    } else if (take(p, "CONSTRAINT")) {
        statement->alter = AST_ALTER_DROP_KEY;
        statement->schema.constraint = parse_name(p, "the name of the constraint");
    } else if (take(p, "WATERMARK")) {
        statement->alter = AST_ALTER_DROP_WATERMARK;
    } else if (is_at(p, 0, "(")) {
        statement->columns = parse_name_list(p, "a column name");
    } else {
        take(p, "COLUMN");
        ARENA_PUSH(p->arena, &statement->columns, parse_name(p, "a column name"));
    }
}

static void parse_alter_schema(sql_parser *p, ast_statement *statement, ast_alter alter) {
    statement->alter = alter;
    take(p, "COLUMN");
    bool is_list = take(p, "(");
    do {
        parse_schema_element(p, &statement->schema, true);
    } while (is_list && expect_any(p, PHRASES(")", ",")));
}

void parse_alter(sql_parser *p, ast_statement *statement) {
    statement->kind = AST_ALTER;
    parse_existing_object(p, statement);
    bool is_table = statement->object == AST_OBJECT_TABLE;
    if (statement->object == AST_OBJECT_FUNCTION) {
        statement->alter = AST_ALTER_AS;
        parse_function_body(p, statement);
    } else if (take(p, "RENAME")) {
        parse_rename(p, statement);
    } else if (statement->object == AST_OBJECT_VIEW) {
        statement->alter = AST_ALTER_AS;
        expect_any(p, PHRASES("AS", "RENAME"));
        statement->query = parse_query(p);
    } else if (take(p, "SET")) {
        statement->alter = AST_ALTER_SET;
        statement->options = parse_properties(p);
    } else if (take(p, "RESET")) {
        statement->alter = AST_ALTER_RESET;
        statement->options = parse_property_keys(p);
    } else if (is_table && take(p, "ADD")) {
        parse_alter_schema(p, statement, AST_ALTER_ADD);
    } else if (is_table && take(p, "MODIFY")) {
        parse_alter_schema(p, statement, AST_ALTER_MODIFY);
    } else if (is_table && take(p, "DROP")) {
        parse_alter_drop(p, statement);
    } else {
        fail_expected(p, is_table ? "ADD, MODIFY, DROP, RENAME, SET or RESET" : "RENAME, SET or RESET");
    }
}
