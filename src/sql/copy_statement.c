/* COPY, with PostgreSQL's two spellings of options and Flink's one. */
#include "sql/grammar.h"

#include <ctype.h>

static ast_name parse_lower_word(sql_parser *p, const char *what) {
    ast_name word = parse_name(p, what);
    char *lower = arena_strdup(p->arena, word.text);
    for (char *c = lower; *c; c++)
        *c = (char)tolower((unsigned char)*c);
    return (ast_name){lower, word.at};
}

static ast_name parse_option_value(sql_parser *p) {
    sql_token token = parser_peek(p, 0);
    if (token.kind == TOKEN_STRING)
        return parse_string(p, "a value");
    if (token.kind != TOKEN_NUMBER)
        return parse_lower_word(p, "the option's value");
    parser_take(p);
    return (ast_name){arena_strndup(p->arena, token_bytes(p, token), token.length), token_span(p, token)};
}

static void add_option(sql_parser *p, ast_statement *copy, ast_name key, ast_name value) {
    ARENA_PUSH(p->arena, &copy->options, (silt_property){key.text, value.text, key.at, value.at});
}

static void parse_option_list(sql_parser *p, ast_statement *copy) {
    do {
        bool is_quoted = parser_peek(p, 0).kind == TOKEN_STRING;
        ast_name key = is_quoted ? parse_string(p, "an option") : parse_lower_word(p, "an option");
        bool has_value = take(p, "=") || !is_at_any(p, 0, PHRASES(",", ")"));
        add_option(p, copy, key, has_value ? parse_option_value(p) : (ast_name){"true", key.at});
    } while (expect_any(p, PHRASES(")", ",")));
}

static void parse_bare_options(sql_parser *p, ast_statement *copy) {
    for (;;) {
        if (is_at_any(p, 0, PHRASES("CSV", "BINARY"))) {
            ast_name format = parse_lower_word(p, "a format");
            add_option(p, copy, (ast_name){"format", format.at}, format);
        } else if (is_at(p, 0, "HEADER")) {
            ast_name key = parse_lower_word(p, "an option");
            add_option(p, copy, key, (ast_name){"true", key.at});
        } else if (is_at_any(p, 0, PHRASES("DELIMITER", "NULL", "QUOTE", "ESCAPE", "ENCODING"))) {
            ast_name key = parse_lower_word(p, "an option");
            take(p, "AS");
            add_option(p, copy, key, parse_string(p, "the option's value in single quotes"));
        } else {
            return;
        }
    }
}

static ast_query *select_columns(sql_parser *p, ast_from *table, ast_names columns) {
    ast_query *select = make_select_all(p, table);
    if (columns.count)
        select->items.count = 0;
    for (size_t i = 0; i < columns.count; i++) {
        ast_expr *column = make_expr(p, AST_COLUMN, columns.items[i].at);
        ARENA_PUSH(p->arena, &column->path, columns.items[i]);
        ARENA_PUSH(p->arena, &select->items, (ast_item){column});
    }
    return select;
}

void parse_copy(sql_parser *p, ast_statement *copy) {
    copy->kind = AST_COPY_TO;
    if (is_at(p, 0, "(")) {
        copy->query = parse_subquery(p);
        expect(p, "TO");
    } else {
        ast_from *table = parse_table_name(p);
        ast_names columns = is_at(p, 0, "(") ? parse_name_list(p, "a column name") : (ast_names){0};
        if (expect_any(p, PHRASES("FROM", "TO"))) {
            copy->query = select_columns(p, table, columns);
        } else {
            copy->kind = AST_COPY_FROM;
            copy->name = table->path;
            copy->columns = columns;
        }
    }
    if (!take(p, copy->query ? "STDOUT" : "STDIN"))
        copy->file =
            parse_string(p, copy->query ? "a path in single quotes, or STDOUT" : "a path in single quotes, or STDIN");
    take(p, "WITH");
    if (take(p, "("))
        parse_option_list(p, copy);
    else
        parse_bare_options(p, copy);
}
