/* INSERT, REPLACE, UPDATE, DELETE, TRUNCATE and MERGE. */
#include "sql/grammar.h"

#include <strings.h>

static void parse_returning(sql_parser *p, ast_statement *statement) {
    if (take(p, "RETURNING"))
        statement->returning = parse_items(p);
}

static const char *target_label(const ast_statement *statement) {
    return statement->alias.text ? statement->alias.text : statement->name.items[statement->name.count - 1].text;
}

/* A column of the statement's table, which may be qualified. */
static ast_name parse_target_column(sql_parser *p, const ast_statement *statement) {
    ast_names path = parse_path(p, "a column name");
    if (path.count > 1 && strcasecmp(path.items[path.count - 2].text, target_label(statement)) != 0)
        parser_fail(p, SILT_UNSUPPORTED, ast_path_span(path), "this statement can set only whole columns of \"%s\"",
                    target_label(statement));
    return path.items[path.count - 1];
}

/* (a, b) = (x, y) */
static void parse_row_assignment(sql_parser *p, ast_items *assignments) {
    ast_names columns = parse_name_list(p, "a column name");
    expect(p, "=");
    if (is_at_subquery(p))
        parser_fail(p, SILT_UNSUPPORTED, span_here(p), "a subquery can set only one column");
    take(p, "ROW");
    expect(p, "(");
    for (size_t i = 0; i < columns.count; i++) {
        ARENA_PUSH(p->arena, assignments, (ast_item){parse_value_or_default(p), columns.items[i]});
        expect(p, i + 1 < columns.count ? "," : ")");
    }
}

static ast_items parse_assignments(sql_parser *p, const ast_statement *statement) {
    ast_items assignments = {0};
    do {
        if (is_at(p, 0, "(")) {
            parse_row_assignment(p, &assignments);
            continue;
        }
        ast_name column = parse_target_column(p, statement);
        expect(p, "=");
        ARENA_PUSH(p->arena, &assignments, (ast_item){parse_value_or_default(p), column});
    } while (take(p, ","));
    return assignments;
}

/* INSERT */

static void parse_partition(sql_parser *p, ast_statement *insert) {
    do {
        ast_item part = {.alias = parse_name(p, "a column name")};
        if (take(p, "="))
            part.expr = parse_expr(p);
        ARENA_PUSH(p->arena, &insert->partition, part);
    } while (expect_any(p, PHRASES(")", ",")));
}

static void parse_insert_target(sql_parser *p, ast_statement *insert) {
    insert->kind = AST_INSERT;
    if (is_at_name(p, 1) && !is_at_query(p, 1) && !is_at(p, 1, "SET"))
        take(p, "TABLE");
    insert->name = parse_path(p, "a table");
    parse_hints(p, &insert->hints);
    if (take(p, "AS"))
        insert->alias = parse_name(p, "a name after AS");
    if (take(p, "PARTITION ("))
        parse_partition(p, insert);
    if (!take(p, "( )") && is_at(p, 0, "(") && !is_at_query(p, 0))
        insert->columns = parse_name_list(p, "a column name");
    if (take(p, "PARTITION ("))
        parse_partition(p, insert);
}

static void parse_insert_rows(sql_parser *p, ast_statement *insert) {
    silt_span at = span_here(p);
    if (take(p, "VALUE")) {
        insert->query = parse_values(p, at);
        return;
    }
    bool has_assignments = !insert->columns.count && take(p, "SET");
    if (!has_assignments && (insert->columns.count || take_any(p, PHRASES("DEFAULT VALUES", "VALUES ( )")) < 0)) {
        insert->query = parse_query(p);
        return;
    }
    ast_expr *row = make_call(p, "ROW", at);
    ast_items assignments = has_assignments ? parse_assignments(p, insert) : (ast_items){0};
    for (size_t i = 0; i < assignments.count; i++) {
        ARENA_PUSH(p->arena, &insert->columns, assignments.items[i].alias);
        add_argument(p, row, assignments.items[i].expr);
    }
    insert->query = make_query(p, AST_VALUES, span_since(p, at));
    ARENA_PUSH(p->arena, &insert->query->rows, finish_expr(p, row));
}

static void parse_on_conflict(sql_parser *p, ast_statement *insert) {
    ast_conflict *conflict = &insert->conflict;
    if (take(p, "ON CONSTRAINT"))
        conflict->constraint = parse_name(p, "the name of the constraint");
    else if (is_at(p, 0, "("))
        conflict->columns = parse_name_list(p, "a column name");
    expect(p, "DO");
    conflict->action = expect_any(p, PHRASES("NOTHING", "UPDATE")) ? AST_CONFLICT_UPDATE : AST_CONFLICT_IGNORE;
    if (conflict->action == AST_CONFLICT_IGNORE)
        return;
    expect(p, "SET");
    conflict->assignments = parse_assignments(p, insert);
    if (take(p, "WHERE"))
        conflict->where = parse_expr(p);
}

static void parse_duplicate_key(sql_parser *p, ast_statement *insert) {
    expect(p, "KEY UPDATE");
    insert->conflict.action = AST_CONFLICT_DUPLICATE_KEY;
    p->values_names_column = true;
    insert->conflict.assignments = parse_assignments(p, insert);
    p->values_names_column = false;
}

void parse_insert(sql_parser *p, ast_statement *insert) {
    bool ignores = take(p, "IGNORE");
    insert->is_overwrite = !ignores && take(p, "OVERWRITE");
    bool omits_into = is_at_any(p, 1, PHRASES("(", "VALUES", "VALUE", "SET", "SELECT")) && !is_at(p, 0, "INTO");
    if (!insert->is_overwrite && !omits_into)
        expect_any(p, PHRASES("INTO", "OVERWRITE"));
    parse_insert_target(p, insert);
    parse_insert_rows(p, insert);
    if (ignores)
        insert->conflict.action = AST_CONFLICT_IGNORE;
    else if (take(p, "ON CONFLICT"))
        parse_on_conflict(p, insert);
    else if (take(p, "ON DUPLICATE"))
        parse_duplicate_key(p, insert);
    parse_returning(p, insert);
}

void parse_replace(sql_parser *p, ast_statement *insert) {
    take(p, "INTO");
    parse_insert_target(p, insert);
    parse_insert_rows(p, insert);
    insert->conflict.action = AST_CONFLICT_REPLACE;
    parse_returning(p, insert);
}

/* UPDATE and DELETE */

static void parse_portion(sql_parser *p, ast_statement *statement) {
    silt_span at = span_here(p);
    if (statement->portion.form != AST_TIME_NONE || !take(p, "FOR"))
        return;
    if (is_at_any(p, 0, PHRASES("SYSTEM_TIME", "PORTION OF SYSTEM_TIME"))) {
        parser_fail(p, SILT_SYNTAX, span_here(p), "only current rows can be changed, so SYSTEM_TIME cannot stand here");
        error_set_hint(p->err, "FLASHBACK puts rows back; DELETE HISTORY and ERASE remove past versions.");
    }
    expect(p, "PORTION OF");
    ast_time *portion = &statement->portion;
    portion->form = AST_TIME_FROM_TO;
    if (!take(p, "VALID_TIME"))
        portion->period = parse_name(p, "the name of a period");
    expect(p, "FROM");
    portion->from = parse_arithmetic(p);
    expect(p, "TO");
    portion->to = parse_arithmetic(p);
    portion->at = span_since(p, at);
}

static void parse_target(sql_parser *p, ast_statement *statement) {
    if (!is_at_name(p, 0))
        fail_expected(p, "a table");
    statement->name = parse_path(p, "a table");
    parse_portion(p, statement);
    if (!is_at(p, 0, "SET"))
        statement->alias = parse_alias(p);
    parse_portion(p, statement);
}

static void add_condition(sql_parser *p, ast_statement *statement, ast_expr *condition) {
    if (statement->where) {
        ast_expr *both = make_call(p, "AND", condition->at);
        add_argument(p, both, statement->where);
        add_argument(p, both, condition);
        condition = both;
    }
    statement->where = condition;
}

/* MariaDB joins other tables to the target, where PostgreSQL lists them in FROM or USING. Inner joins mean the same. */
static void parse_joined_tables(sql_parser *p, ast_statement *statement) {
    while (take_any(p, PHRASES(",", "JOIN", "INNER JOIN", "CROSS JOIN")) >= 0) {
        ast_from *table = parse_table(p);
        if (statement->from) {
            statement->from = make_join(p, AST_JOIN_CROSS, statement->from);
            statement->from->right = table;
        } else {
            statement->from = table;
        }
        if (take(p, "ON"))
            add_condition(p, statement, parse_expr(p));
    }
    if (is_at_any(p, 0, PHRASES("LEFT", "RIGHT", "FULL", "NATURAL"))) {
        parser_fail(p, SILT_UNSUPPORTED, span_here(p), "a table that is written can have only inner joins with ON");
        error_set_hint(p->err, "Use MERGE, or a subquery with NOT EXISTS.");
    }
}

/* MariaDB needs an order to shift keys one row at a time. Keys are checked after the statement, so it is dropped. */
static void parse_where(sql_parser *p, ast_statement *statement) {
    if (take(p, "WHERE"))
        add_condition(p, statement, parse_expr(p));
    if (statement->kind == AST_UPDATE && take(p, "ORDER BY"))
        parse_order_list(p);
    if (is_at_any(p, 0, PHRASES("ORDER BY", "LIMIT"))) {
        parser_fail(p, SILT_UNSUPPORTED, span_here(p), "UPDATE and DELETE cannot take only the first rows of an order");
        error_set_hint(p->err, "Choose the rows in a subquery, as in WHERE id IN (SELECT id FROM t LIMIT 10).");
    }
}

void parse_update(sql_parser *p, ast_statement *update) {
    update->kind = AST_UPDATE;
    parse_target(p, update);
    parse_joined_tables(p, update);
    expect(p, "SET");
    update->assignments = parse_assignments(p, update);
    if (!update->from && take(p, "FROM"))
        update->from = parse_from(p);
    parse_where(p, update);
    parse_returning(p, update);
}

void parse_delete(sql_parser *p, ast_statement *delete) {
    delete->kind = AST_DELETE;
    ast_name named = is_at(p, 1, "FROM") ? parse_name(p, "a table") : (ast_name){0};
    expect(p, "FROM");
    parse_target(p, delete);
    if (named.text && strcasecmp(named.text, target_label(delete)) != 0)
        parser_fail(p, SILT_UNSUPPORTED, named.at, "the table to delete from must come first after FROM");
    if (named.text)
        parse_joined_tables(p, delete);
    else if (take(p, "USING"))
        delete->from = parse_from(p);
    parse_where(p, delete);
    parse_returning(p, delete);
}

void parse_truncate(sql_parser *p, ast_statement *delete) {
    delete->kind = AST_DELETE;
    take(p, "TABLE");
    delete->name = parse_path(p, "a table");
}

/* MERGE */

static ast_items parse_merge_insert(sql_parser *p) {
    ast_items values = {0};
    if (take(p, "DEFAULT VALUES"))
        return values;
    ast_names columns = is_at(p, 0, "(") ? parse_name_list(p, "a column name") : (ast_names){0};
    silt_span at = span_here(p);
    expect(p, "VALUES (");
    do {
        ast_name column = values.count < columns.count ? columns.items[values.count] : (ast_name){0};
        ARENA_PUSH(p->arena, &values, (ast_item){parse_value_or_default(p), column});
    } while (expect_any(p, PHRASES(")", ",")));
    if (columns.count && columns.count != values.count)
        parser_fail(p, SILT_SYNTAX, span_since(p, at), "INSERT names %zu columns, but has %zu values", columns.count,
                    values.count);
    return values;
}

static ast_merge_action parse_merge_action(sql_parser *p, const ast_statement *merge) {
    ast_merge_action action = {.at = span_here(p)};
    expect(p, "WHEN");
    bool is_matched = !take(p, "NOT");
    expect(p, "MATCHED");
    if (!is_matched)
        action.when =
            take_any(p, PHRASES("BY SOURCE", "BY TARGET")) ? AST_MERGE_NOT_MATCHED : AST_MERGE_NOT_MATCHED_BY_SOURCE;
    if (take(p, "AND"))
        action.condition = parse_expr(p);
    expect(p, "THEN");
    if (action.when == AST_MERGE_NOT_MATCHED) {
        action.effect = expect_any(p, PHRASES("INSERT", "DO NOTHING")) ? AST_MERGE_NOTHING : AST_MERGE_INSERT;
    } else {
        static const ast_merge_effect effects[] = {AST_MERGE_UPDATE, AST_MERGE_DELETE, AST_MERGE_NOTHING};
        action.effect = effects[expect_any(p, PHRASES("UPDATE SET", "DELETE", "DO NOTHING"))];
    }
    if (action.effect == AST_MERGE_INSERT)
        action.values = parse_merge_insert(p);
    else if (action.effect == AST_MERGE_UPDATE)
        action.values = parse_assignments(p, merge);
    action.at = span_since(p, action.at);
    return action;
}

void parse_merge(sql_parser *p, ast_statement *merge) {
    merge->kind = AST_MERGE;
    expect(p, "INTO");
    merge->name = parse_path(p, "a table");
    merge->alias = parse_alias(p);
    expect(p, "USING");
    merge->from = parse_from(p);
    expect(p, "ON");
    merge->where = parse_expr(p);
    do {
        ARENA_PUSH(p->arena, &merge->actions, parse_merge_action(p, merge));
    } while (is_at(p, 0, "WHEN"));
    parse_returning(p, merge);
}
