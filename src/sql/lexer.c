#include "sql/lexer.h"

#include <string.h>
#include <strings.h>
#include <utf8proc.h>

enum { BYTE_ORDER_MARK = 0xFEFF };

static char peek(const sql_lexer *lexer, size_t ahead) {
    if (lexer->offset + ahead >= lexer->end)
        return '\0';
    return lexer->text[lexer->offset + ahead];
}

static bool looking_at(const sql_lexer *lexer, const char *text) {
    size_t length = strlen(text);
    return length <= lexer->end - lexer->offset && strncasecmp(lexer->text + lexer->offset, text, length) == 0;
}

static bool is_digit(char c) {
    return c >= '0' && c <= '9';
}

/* The width of the character at `offset`, or 0 at the end, at a NUL and at bytes that are not UTF-8. */
static size_t decode(const sql_lexer *lexer, size_t offset, int32_t *code) {
    const uint8_t *bytes = (const uint8_t *)lexer->text + offset;
    utf8proc_ssize_t width = utf8proc_iterate(bytes, (utf8proc_ssize_t)(lexer->end - offset), code);
    return width > 0 && *code ? (size_t)width : 0;
}

static bool is_space(int32_t code) {
    return (code >= '\t' && code <= '\r') || code == BYTE_ORDER_MARK || utf8proc_category(code) == UTF8PROC_CATEGORY_ZS;
}

static bool is_name_character(int32_t code) {
    utf8proc_category_t category = utf8proc_category(code);
    return code == '_' || code == '$' || (category >= UTF8PROC_CATEGORY_LU && category <= UTF8PROC_CATEGORY_NL);
}

static bool skip_while(sql_lexer *lexer, bool (*belongs)(int32_t)) {
    size_t start = lexer->offset;
    int32_t code = 0;
    for (size_t width; (width = decode(lexer, lexer->offset, &code)) && belongs(code);)
        lexer->offset += width;
    return lexer->offset > start;
}

/* Skips a two-byte opener and everything up to the end of `closer`. */
static bool skip_past(sql_lexer *lexer, const char *closer) {
    size_t from = lexer->offset + 2;
    const char *found = memmem(lexer->text + from, lexer->end - from, closer, strlen(closer));
    lexer->offset = found ? (size_t)(found - lexer->text) + strlen(closer) : lexer->end;
    return found != NULL;
}

static token_kind invalid(sql_token *token, token_fault fault) {
    token->fault = fault;
    return TOKEN_INVALID;
}

/* False in a comment that never ends, where the token then starts. */
static bool skip_trivia(sql_lexer *lexer, sql_token *token) {
    for (;;) {
        skip_while(lexer, is_space);
        token->start = (uint32_t)lexer->offset;
        if (looking_at(lexer, "--") || looking_at(lexer, "//")) {
            while (lexer->offset < lexer->end && peek(lexer, 0) != '\n' && peek(lexer, 0) != '\r')
                lexer->offset++;
        } else if (looking_at(lexer, "/*")) {
            bool is_hint = peek(lexer, 2) == '+';
            if (!skip_past(lexer, "*/"))
                return false;
            if (is_hint) {
                token->hint_start = token->start + 3;
                token->hint_end = (uint32_t)lexer->offset - 2;
            }
        } else {
            return true;
        }
    }
}

static bool skip_quoted(sql_lexer *lexer, bool has_escapes) {
    char quote = lexer->text[lexer->offset++];
    while (lexer->offset < lexer->end) {
        char c = lexer->text[lexer->offset++];
        bool is_pair = (c == quote && peek(lexer, 0) == quote) || (c == '\\' && has_escapes && peek(lexer, 0));
        if (is_pair)
            lexer->offset++;
        else if (c == quote)
            return true;
    }
    return false;
}

static void skip_digits(sql_lexer *lexer) {
    while (is_digit(peek(lexer, 0)))
        lexer->offset++;
}

static token_kind scan_number(sql_lexer *lexer, sql_token *token) {
    skip_digits(lexer);
    if (peek(lexer, 0) == '.') {
        lexer->offset++;
        skip_digits(lexer);
    }
    size_t exponent = peek(lexer, 1) == '+' || peek(lexer, 1) == '-' ? 2 : 1;
    if (looking_at(lexer, "e") && is_digit(peek(lexer, exponent))) {
        lexer->offset += exponent;
        skip_digits(lexer);
    }
    /* 0x1F and 1_000 must not be read as a number with an alias. */
    return skip_while(lexer, is_name_character) ? invalid(token, FAULT_NUMBER) : TOKEN_NUMBER;
}

static token_kind scan_symbol(sql_lexer *lexer, sql_token *token) {
    static const char *const pairs[] = {"<=", ">=", "<>", "!=", "||", "::", "=>"};
    if (looking_at(lexer, "<=>")) {
        lexer->offset += 3;
        return TOKEN_SYMBOL;
    }
    for (size_t i = 0; i < COUNT_OF(pairs); i++) {
        if (peek(lexer, 0) == pairs[i][0] && peek(lexer, 1) == pairs[i][1]) {
            lexer->offset += 2;
            return TOKEN_SYMBOL;
        }
    }
    int32_t code = 0;
    size_t width = decode(lexer, lexer->offset, &code);
    lexer->offset += MAX(width, 1);
    return width == 1 && strchr("()[]{},;.+-*/%=<>|?:^", code) ? TOKEN_SYMBOL : invalid(token, FAULT_CHARACTER);
}

static token_kind scan(sql_lexer *lexer, sql_token *token) {
    static const char *const string_starts[] = {"'", "X'", "E'", "N'", "U&'", "_UTF8'", "_UTF16'"};
    if (lexer->offset == lexer->end)
        return TOKEN_END;
    char first = peek(lexer, 0);
    if (is_digit(first) || (first == '.' && is_digit(peek(lexer, 1))))
        return scan_number(lexer, token);
    if (first == '"' || first == '`')
        return skip_quoted(lexer, false) ? TOKEN_QUOTED_NAME : invalid(token, FAULT_OPEN_NAME);
    for (size_t i = 0; i < COUNT_OF(string_starts); i++) {
        if (looking_at(lexer, string_starts[i])) {
            lexer->offset += strlen(string_starts[i]) - 1;
            return skip_quoted(lexer, string_starts[i][0] == 'E') ? TOKEN_STRING : invalid(token, FAULT_OPEN_STRING);
        }
    }
    if (looking_at(lexer, "$$"))
        return skip_past(lexer, "$$") ? TOKEN_STRING : invalid(token, FAULT_OPEN_STRING);
    if (first == '$' && is_digit(peek(lexer, 1))) {
        lexer->offset++;
        skip_digits(lexer);
        return TOKEN_PARAMETER;
    }
    return skip_while(lexer, is_name_character) ? TOKEN_WORD : scan_symbol(lexer, token);
}

sql_token lexer_next(sql_lexer *lexer) {
    size_t from = lexer->offset;
    sql_token token = {0};
    token.kind = skip_trivia(lexer, &token) ? scan(lexer, &token) : invalid(&token, FAULT_OPEN_COMMENT);
    token.length = (uint32_t)lexer->offset - token.start;
    while (from < lexer->offset) {
        int32_t code = 0;
        size_t width = decode(lexer, from, &code);
        if (!width)
            return (sql_token){.kind = TOKEN_INVALID, .fault = FAULT_ENCODING, .start = (uint32_t)from, .length = 1};
        from += width;
    }
    return token;
}
