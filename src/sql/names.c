/* Names, aliases, properties and hints. */
#include "sql/grammar.h"

#include <ctype.h>

/* These cannot start an expression or a table's name without quotes. */
static const char *const reserved[] = {
    "AND", "AS",   "CASE", "DISTINCT", "ELSE",     "EXCEPT", "FALSE", "FROM", "GROUP BY", "HAVING", "INTERSECT", "JOIN",
    "NOT", "NULL", "ON",   "OR",       "ORDER BY", "SELECT", "THEN",  "TRUE", "UNION",    "WHEN",   "WHERE",     NULL,
};

/* These may follow a select item or a table, so they are aliases only after AS. */
static const char *const followers[] = {
    "CROSS",  "FETCH", "FOR",   "FULL",    "GROUP", "INNER", "LEFT",   "LIMIT", "MATCH_RECOGNIZE", "MINUS", "NATURAL",
    "OFFSET", "ORDER", "OUTER", "QUALIFY", "RIGHT", "USING", "WINDOW", "WITH",  "RETURNING",       NULL,
};

bool is_at_name(sql_parser *p, size_t ahead) {
    token_kind kind = parser_peek(p, ahead).kind;
    return kind == TOKEN_QUOTED_NAME || (kind == TOKEN_WORD && !is_at_any(p, ahead, reserved));
}

bool is_at_operand(sql_parser *p, size_t ahead) {
    token_kind kind = parser_peek(p, ahead).kind;
    return kind == TOKEN_STRING || kind == TOKEN_NUMBER || kind == TOKEN_PARAMETER ||
           is_at_any(p, ahead, PHRASES("(", "?", "CASE", "NULL")) ||
           (is_at_name(p, ahead) && !is_at_any(p, ahead, followers));
}

ast_name parse_name(sql_parser *p, const char *what) {
    sql_token token = parser_peek(p, 0);
    ast_name name = {"", token_span(p, token)};
    size_t length = token.length;
    if (token.kind == TOKEN_WORD)
        name.text = arena_strndup(p->arena, token_bytes(p, token), length);
    else if (token.kind == TOKEN_QUOTED_NAME)
        name.text = token_unquote(p, token, &length);
    else
        fail_expected(p, what);
    if (!length)
        parser_fail(p, SILT_SYNTAX, name.at, "syntax error: a name cannot be empty");
    if (length > SQL_MAX_NAME_BYTES)
        parser_fail(p, SILT_LIMIT, name.at, "name is longer than %d bytes", SQL_MAX_NAME_BYTES);
    parser_take(p);
    return name;
}

ast_name parse_upper_name(sql_parser *p, const char *what) {
    ast_name name = parse_name(p, what);
    char *upper = arena_strdup(p->arena, name.text);
    for (char *c = upper; *c; c++)
        *c = (char)toupper((unsigned char)*c);
    return (ast_name){upper, name.at};
}

ast_names parse_path(sql_parser *p, const char *what) {
    ast_names path = {0};
    do {
        ARENA_PUSH(p->arena, &path, parse_name(p, what));
        if (path.count > SQL_MAX_NESTING)
            parser_fail(p, SILT_LIMIT, path.items[0].at, "name has more than %d parts", SQL_MAX_NESTING);
    } while (!is_at(p, 1, "*") && take(p, "."));
    return path;
}

ast_names parse_name_list(sql_parser *p, const char *what) {
    ast_names names = {0};
    expect(p, "(");
    do {
        ARENA_PUSH(p->arena, &names, parse_name(p, what));
    } while (expect_any(p, PHRASES(")", ",")));
    return names;
}

ast_name parse_alias(sql_parser *p) {
    if (take(p, "AS"))
        return parse_name(p, "a name after AS");
    if (!is_at_name(p, 0) || is_at_any(p, 0, followers))
        return (ast_name){0};
    /* A statement that follows a forgotten semicolon. */
    if (is_at_any(p, 0, PHRASES("CREATE TABLE", "CREATE VIEW", "CREATE TEMPORARY", "INSERT INTO")))
        return (ast_name){0};
    if (is_at(p, 0, "SET") && is_at_any(p, 2, PHRASES("=", "."))) /* UPDATE t JOIN u SET */
        return (ast_name){0};
    p->after_alias = p->position + 1;
    return parse_name(p, "a name");
}

/* An error never repeats what stands in a value's place, which may be a secret. */
static ast_name parse_property_value(sql_parser *p) {
    if (!take(p, "="))
        parser_fail(p, SILT_SYNTAX, span_here(p), "syntax error: expected \"=\" after the option's name");
    sql_token token = parser_peek(p, 0);
    if (token.kind != TOKEN_STRING && (token.kind != TOKEN_INVALID || token.fault == FAULT_NUMBER))
        parser_fail(p, SILT_SYNTAX, span_here(p), "syntax error: expected the option's value in single quotes");
    return parse_string(p, "the option's value");
}

static ast_properties parse_property_list(sql_parser *p, bool has_values) {
    ast_properties properties = {0};
    expect(p, "(");
    if (take(p, ")"))
        return properties;
    do {
        ast_name key = parse_string(p, "an option's name in single quotes");
        ast_name value = {0};
        if (has_values) {
            value = parse_property_value(p);
        }
        ARENA_PUSH(p->arena, &properties, (silt_property){key.text, value.text, key.at, value.at});
    } while (expect_any(p, PHRASES(")", ",")));
    return properties;
}

ast_properties parse_properties(sql_parser *p) {
    return parse_property_list(p, true);
}

ast_properties parse_property_keys(sql_parser *p) {
    return parse_property_list(p, false);
}

static ast_name parse_hint_word(sql_parser *p) {
    sql_token token = parser_peek(p, 0);
    if (token.kind == TOKEN_STRING)
        return parse_string(p, "a string");
    if (token.kind != TOKEN_NUMBER)
        return parse_name(p, "a name or a string");
    parser_take(p);
    return (ast_name){arena_strndup(p->arena, token_bytes(p, token), token.length), token_span(p, token)};
}

static ast_hint parse_hint(sql_parser *p) {
    ast_hint hint = {.name = parse_upper_name(p, "the name of a hint")};
    if (take(p, "( )") || !take(p, "("))
        return hint;
    do {
        ast_name key = parse_hint_word(p);
        ast_name value = {0};
        if (is_at(p, 0, "=") || strcmp(hint.name.text, "OPTIONS") == 0) {
            expect(p, "=");
            value = parse_hint_word(p);
        }
        ARENA_PUSH(p->arena, &hint.options, (silt_property){key.text, value.text, key.at, value.at});
    } while (expect_any(p, PHRASES(")", ",")));
    return hint;
}

void parse_hints(sql_parser *p, ast_hints *hints) {
    sql_token token = parser_peek(p, 0);
    if (!token.hint_end)
        return;
    p->tokens.items[p->position].hint_end = 0;
    SCOPED(parser_close)
    sql_parser inner = {.lexer = {p->lexer.text, token.hint_start, token.hint_end},
                        .base = p->base,
                        .only_span = p->only_span,
                        .arena = p->arena,
                        .err = p->err};
    while (parser_peek(&inner, 0).kind != TOKEN_END) {
        ARENA_PUSH(p->arena, hints, parse_hint(&inner));
        take(&inner, ",");
    }
    p->failed = inner.failed;
}
