/* ALTER, and the other spellings of its actions. */
#include "sql/grammar.h"

#include <string.h>

static void parse_rename(sql_parser *p, ast_statement *action) {
    if (take_any(p, PHRASES("TO", "AS")) >= 0 || (!is_at_name(p, 1) && !is_at(p, 0, "COLUMN"))) {
        action->alter = AST_ALTER_RENAME;
        action->new_name = parse_path(p, "the new name");
        return;
    }
    action->alter = AST_ALTER_RENAME_COLUMN;
    if (!is_at(p, 1, "TO"))
        take(p, "COLUMN");
    ARENA_PUSH(p->arena, &action->columns, parse_name(p, "a column name"));
    expect(p, "TO");
    ARENA_PUSH(p->arena, &action->columns, parse_name(p, "the new name"));
}

static ast_name parse_part(sql_parser *p, ast_statement *action, const char *what) {
    action->if_part_exists |= take(p, "IF EXISTS");
    return parse_name(p, what);
}

static void parse_drop_part(sql_parser *p, ast_statement *action) {
    bool has_name = is_at_name(p, 1);
    action->alter = AST_ALTER_DROP_COLUMNS;
    if (take(p, "PRIMARY KEY")) {
        action->alter = AST_ALTER_DROP_KEY;
    } else if (has_name && take_any(p, PHRASES("CONSTRAINT", "CHECK")) >= 0) {
        action->alter = AST_ALTER_DROP_KEY;
        action->schema.constraint = parse_part(p, action, "the name of the constraint");
    } else if (has_name && take_any(p, PHRASES("INDEX", "KEY")) >= 0) {
        action->alter = AST_ALTER_DROP_INDEX;
        action->schema.constraint = parse_part(p, action, "the name of the index");
    } else if (has_name && take(p, "PERIOD")) {
        action->alter = AST_ALTER_DROP_PERIOD;
        action->if_part_exists = take(p, "IF EXISTS");
        expect(p, "FOR");
        action->schema.period.name = parse_name(p, "the name of the period");
    } else if (take(p, "SYSTEM VERSIONING")) {
        action->alter = AST_ALTER_DROP_VERSIONING;
    } else if (take(p, "WATERMARK")) {
        action->alter = AST_ALTER_DROP_WATERMARK;
    } else if (is_at(p, 0, "(")) {
        action->columns = parse_name_list(p, "a column name");
    } else {
        take(p, "COLUMN");
        ARENA_PUSH(p->arena, &action->columns, parse_part(p, action, "a column name"));
    }
    take(p, "RESTRICT");
}

static void parse_elements(sql_parser *p, ast_statement *action) {
    take(p, "COLUMN");
    action->if_not_exists = action->alter == AST_ALTER_ADD && take(p, "IF NOT EXISTS");
    bool is_list = take(p, "(");
    do {
        parse_schema_element(p, &action->schema, true);
    } while (is_list && expect_any(p, PHRASES(")", ",")));
}

static bool is_at_plain_addition(sql_parser *p) {
    return is_at(p, 0, ", ADD") && !is_at_any(p, 2, PHRASES("IF NOT", "COLUMN IF NOT"));
}

/* A run of additions is one action, as a period and its columns make sense only together. */
static void parse_additions(sql_parser *p, ast_statement *action) {
    action->alter = AST_ALTER_ADD;
    do {
        if (!is_at(p, 1, "VERSIONING") || !parse_versioning(p, &action->schema, "SYSTEM"))
            parse_elements(p, action);
    } while (!action->if_not_exists && is_at_plain_addition(p) && take(p, ", ADD"));
}

static void parse_alter_column(sql_parser *p, ast_statement *action) {
    take(p, "COLUMN");
    ast_column column = {.name = parse_name(p, "a column name")};
    if (take_any(p, PHRASES("SET DATA TYPE", "TYPE")) >= 0) {
        action->alter = AST_ALTER_COLUMN_TYPE;
        column.type = parse_type(p);
    } else {
        bool is_set = expect_any(p, PHRASES("SET", "DROP", "TYPE")) == 0;
        bool is_default = expect_any(p, PHRASES("DEFAULT", "NOT NULL")) == 0;
        action->alter = is_default ? AST_ALTER_COLUMN_DEFAULT : AST_ALTER_COLUMN_NOT_NULL;
        column.is_not_null = is_set && !is_default;
        column.default_value = is_set && is_default ? parse_arithmetic(p) : NULL;
    }
    column.at = span_since(p, column.name.at);
    ARENA_PUSH(p->arena, &action->schema.columns, column);
}

static ast_statement *add_action(sql_parser *p, ast_statement *alter) {
    ast_statement *action = ARENA_NEW(p->arena, ast_statement);
    *action = (ast_statement){.kind = AST_ALTER,
                              .object = alter->object,
                              .name = alter->name,
                              .is_temporary = alter->is_temporary,
                              .if_exists = alter->if_exists};
    ARENA_PUSH(p->arena, &alter->statements, action);
    return action;
}

/* MariaDB's CHANGE renames a column, and then defines it anew. */
static void parse_change(sql_parser *p, ast_statement *alter) {
    take(p, "COLUMN");
    ast_name old_name = parse_name(p, "a column name");
    ast_schema schema = {0};
    parse_schema_element(p, &schema, true);
    if (schema.columns.count && strcmp(old_name.text, schema.columns.items[0].name.text) != 0) {
        ast_statement *rename = add_action(p, alter);
        rename->alter = AST_ALTER_RENAME_COLUMN;
        ARENA_PUSH(p->arena, &rename->columns, old_name);
        ARENA_PUSH(p->arena, &rename->columns, schema.columns.items[0].name);
    }
    ast_statement *modify = add_action(p, alter);
    modify->alter = AST_ALTER_MODIFY;
    modify->schema = schema;
}

static void parse_action(sql_parser *p, ast_statement *action) {
    bool is_table = action->object == AST_OBJECT_TABLE;
    bool is_materialized = action->object == AST_OBJECT_MATERIALIZED;
    if (take(p, "RENAME")) {
        parse_rename(p, action);
    } else if (action->object == AST_OBJECT_VIEW || (is_materialized && is_at(p, 0, "AS"))) {
        action->alter = AST_ALTER_AS;
        expect_any(p, PHRASES("AS", "RENAME"));
        action->query = parse_view_query(p, action->name);
    } else if (is_materialized && take(p, "REFRESH")) {
        action->kind = AST_REFRESH;
    } else if (is_materialized && is_at_any(p, 0, PHRASES("SUSPEND", "RESUME"))) {
        action->kind = AST_JOB;
        action->job_action = expect_any(p, PHRASES("SUSPEND", "RESUME")) ? AST_JOB_RESUME : AST_JOB_PAUSE;
    } else if (take(p, "SET")) {
        action->alter = AST_ALTER_SET;
        action->options = parse_properties(p);
    } else if (take(p, "RESET")) {
        action->alter = AST_ALTER_RESET;
        action->options = parse_property_keys(p);
    } else if (!is_table) {
        fail_expected(p, "RENAME, SET or RESET");
    } else if (take(p, "ADD")) {
        parse_additions(p, action);
    } else if (parse_versioning(p, &action->schema, "WITH SYSTEM") || parse_first_number(p, &action->schema)) {
        action->alter = AST_ALTER_ADD;
    } else if (take(p, "MODIFY")) {
        action->alter = AST_ALTER_MODIFY;
        parse_elements(p, action);
    } else if (take(p, "ALTER")) {
        parse_alter_column(p, action);
    } else if (take(p, "DROP")) {
        parse_drop_part(p, action);
    } else {
        fail_expected(p, "ADD, MODIFY, ALTER, DROP, RENAME, SET or RESET");
    }
}

void parse_alter(sql_parser *p, ast_statement *alter) {
    alter->kind = AST_ALTER;
    parse_existing_object(p, alter);
    if (alter->object == AST_OBJECT_FUNCTION) {
        alter->alter = AST_ALTER_AS;
        parse_function_body(p, alter);
        return;
    }
    bool is_table = alter->object == AST_OBJECT_TABLE;
    do {
        if (is_table && take(p, "CHANGE"))
            parse_change(p, alter);
        else
            parse_action(p, add_action(p, alter));
    } while (is_table && take(p, ","));
    if (alter->statements.count == 1)
        *alter = *alter->statements.items[0];
}

void parse_rename_table(sql_parser *p, ast_statement *alter) {
    alter->kind = AST_ALTER;
    alter->alter = AST_ALTER_RENAME;
    alter->name = parse_path(p, "a table");
    expect(p, "TO");
    alter->new_name = parse_path(p, "the new name");
}

void parse_drop_index(sql_parser *p, ast_statement *statement) {
    bool if_exists = take(p, "IF EXISTS");
    ast_names name = parse_path(p, "an index");
    if (name.count > 1 || !take(p, "ON")) {
        *statement =
            (ast_statement){.kind = AST_DROP, .object = AST_OBJECT_INDEX, .name = name, .if_exists = if_exists};
        return;
    }
    *statement = (ast_statement){.kind = AST_ALTER, .alter = AST_ALTER_DROP_INDEX, .if_part_exists = if_exists};
    statement->schema.constraint = name.items[0];
    statement->name = parse_path(p, "a table");
}
