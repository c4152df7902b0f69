/* The parser's place in the tokens, and its errors. */
#include "sql/grammar.h"

#include "base/buffer.h"
#include "base/suggest.h"
#include "base/utf8.h"

#include <ctype.h>
#include <stdarg.h>
#include <stdio.h>
#include <strings.h>

enum { SHOWN_BYTES = 40 };

void parser_close(sql_parser *p) {
    free(p->tokens.items);
}

static char symbol_of(const sql_parser *p, sql_token token) {
    if (token.kind != TOKEN_SYMBOL)
        return '\0';
    return p->lexer.text[token.start];
}

/* Parentheses are paired here, so that the grammar can look past them without backtracking. */
static void read_to_semicolon(sql_parser *p) {
    size_t openers[SQL_MAX_NESTING];
    size_t depth = 0;
    for (;;) {
        sql_token token = lexer_next(&p->lexer);
        char symbol = symbol_of(p, token);
        bool is_too_deep = symbol == '(' && depth == SQL_MAX_NESTING;
        bool is_past_limit = is_too_deep || p->tokens.count >= SQL_MAX_TOKENS;
        if (is_past_limit) {
            token.kind = TOKEN_INVALID;
            token.fault = is_too_deep ? FAULT_NESTING : FAULT_LENGTH;
            p->lexer.offset = p->lexer.end;
        } else if (symbol == '(') {
            openers[depth++] = p->tokens.count;
        } else if (symbol == ')' && depth) {
            p->tokens.items[openers[--depth]].closer = (uint32_t)p->tokens.count;
        }
        VECTOR_PUSH(&p->tokens, token);
        if (symbol == ';' || token.kind == TOKEN_END || is_past_limit)
            return;
    }
}

sql_token parser_peek(sql_parser *p, size_t ahead) {
    if (p->failed)
        return (sql_token){.kind = TOKEN_END};
    while (p->position + ahead >= p->tokens.count)
        read_to_semicolon(p);
    return p->tokens.items[p->position + ahead];
}

sql_token parser_take(sql_parser *p) {
    sql_token token = parser_peek(p, 0);
    p->position += token.kind != TOKEN_END;
    p->tried_count = 0;
    return token;
}

const char *token_bytes(const sql_parser *p, sql_token token) {
    return p->lexer.text + token.start;
}

silt_span token_span(const sql_parser *p, sql_token token) {
    return p->only_span.length ? p->only_span : (silt_span){p->base + token.start, token.length};
}

silt_span span_here(sql_parser *p) {
    return token_span(p, parser_peek(p, 0));
}

silt_span span_since(const sql_parser *p, silt_span first) {
    if (p->failed || !p->position)
        return first;
    silt_span last = token_span(p, p->tokens.items[p->position - 1]);
    return last.start < first.start ? first : (silt_span){first.start, last.start + last.length - first.start};
}

/* The number of tokens that the phrase covers, or 0. */
static size_t match(sql_parser *p, size_t ahead, const char *phrase) {
    for (size_t count = 1;; count++) {
        sql_token token = parser_peek(p, ahead + count - 1);
        if (token.kind != TOKEN_WORD && token.kind != TOKEN_SYMBOL)
            return 0;
        const char *bytes = token_bytes(p, token);
        if (toupper((unsigned char)*bytes) != *phrase || strncasecmp(bytes, phrase, token.length) != 0)
            return 0;
        phrase += token.length;
        if (*phrase != ' ')
            return *phrase ? 0 : count;
        phrase++;
    }
}

bool is_at(sql_parser *p, size_t ahead, const char *phrase) {
    return match(p, ahead, phrase) > 0;
}

bool is_at_any(sql_parser *p, size_t ahead, const char *const *phrases) {
    while (*phrases && !is_at(p, ahead, *phrases))
        phrases++;
    return *phrases != NULL;
}

bool take(sql_parser *p, const char *phrase) {
    size_t count = match(p, 0, phrase);
    if (count) {
        p->position += count;
        p->tried_count = 0;
    } else if (p->tried_count < PARSER_MAX_TRIED) {
        p->tried[p->tried_count++] = phrase;
    }
    return count > 0;
}

static void describe_phrase(silt_buffer *out, const char *phrase) {
    if (isalpha((unsigned char)*phrase))
        buffer_puts(out, phrase);
    else
        buffer_printf(out, "\"%s\"", phrase);
}

void expect(sql_parser *p, const char *phrase) {
    if (take(p, phrase))
        return;
    /* Blame the first word that differs. */
    for (size_t length; phrase[length = strcspn(phrase, " ")]; phrase += length + 1) {
        if (!take(p, arena_strndup(p->arena, phrase, length)))
            break;
    }
    expect_any(p, PHRASES(phrase));
}

int take_any(sql_parser *p, const char *const *phrases) {
    for (int i = 0; phrases[i]; i++) {
        if (take(p, phrases[i]))
            return i;
    }
    return -1;
}

int expect_any(sql_parser *p, const char *const *phrases) {
    int index = take_any(p, phrases);
    if (index >= 0)
        return index;
    SCOPED(buffer_free) silt_buffer list = {0};
    for (int i = 0; phrases[i]; i++) {
        if (i)
            buffer_puts(&list, phrases[i + 1] ? ", " : " or ");
        describe_phrase(&list, phrases[i]);
    }
    fail_expected(p, buffer_string(&list));
    return 0;
}

void parser_fail(sql_parser *p, const char *sqlstate, silt_span at, const char *format, ...) {
    if (p->failed)
        return;
    char message[sizeof p->err->message];
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);
    if (!at.length) { /* The end of the text: point just after its last token. */
        const sql_token *last = &p->tokens.items[p->position ? p->position - 1 : 0];
        at = token_span(p, (sql_token){.start = last->start + last->length, .length = 1});
    }
    error_set(p->err, sqlstate, at, "%s", message);
    p->failed = true;
}

/* The start of the token's first line, cut between characters. */
static const char *token_excerpt(sql_parser *p, sql_token token) {
    const char *bytes = token_bytes(p, token);
    uint32_t length = 0;
    while (length < token.length && (unsigned char)bytes[length] >= ' ' &&
           (length < SHOWN_BYTES || byte_continues_character(bytes[length])))
        length++;
    return arena_printf(p->arena, "%.*s%s", (int)length, bytes, length < token.length ? "..." : "");
}

static void fail_nesting(sql_parser *p, silt_span at) {
    parser_fail(p, SILT_LIMIT, at, "statement is nested more than %d levels deep", SQL_MAX_NESTING);
}

static void fail_character(sql_parser *p, sql_token token) {
    const char *bytes = token_bytes(p, token);
    if (iscntrl((unsigned char)*bytes))
        parser_fail(p, SILT_SYNTAX, token_span(p, token), "syntax error: unexpected control character 0x%02X", *bytes);
    else
        parser_fail(p, SILT_SYNTAX, token_span(p, token), "syntax error: unexpected \"%s\"", token_excerpt(p, token));
    if (token.length > 1)
        error_set_hint(p->err, "Quotes and punctuation must be plain ASCII; a name like this needs backticks.");
}

static void fail_invalid(sql_parser *p, sql_token token) {
    silt_span at = token_span(p, token);
    switch (token.fault) {
    case FAULT_CHARACTER:
        fail_character(p, token);
        break;
    case FAULT_ENCODING:
        parser_fail(p, SILT_BAD_ENCODING, at, "the SQL is not UTF-8 text: it has the byte 0x%02X",
                    (unsigned char)*token_bytes(p, token));
        error_set_hint(p->err, "Save the script as UTF-8.");
        break;
    case FAULT_NUMBER:
        parser_fail(p, SILT_SYNTAX, at, "syntax error: \"%s\" is not a number", token_excerpt(p, token));
        error_set_hint(p->err, "A name that starts with a digit needs backticks.");
        break;
    case FAULT_OPEN_STRING:
        parser_fail(p, SILT_SYNTAX, at, "syntax error: this string has no closing quote");
        break;
    case FAULT_OPEN_NAME:
        parser_fail(p, SILT_SYNTAX, at, "syntax error: this name has no closing quote");
        break;
    case FAULT_OPEN_COMMENT:
        parser_fail(p, SILT_SYNTAX, at, "syntax error: this comment has no closing */");
        break;
    case FAULT_NESTING:
        fail_nesting(p, at);
        break;
    case FAULT_LENGTH:
        parser_fail(p, SILT_LIMIT, at, "statement has more than %d words and symbols", SQL_MAX_TOKENS);
        break;
    }
}

/* The keyword that `token` may be a misspelling of, among those that could have come here. */
static const char *nearest_keyword(sql_parser *p, sql_token token) {
    if (token.kind != TOKEN_WORD || token.length < 3)
        return NULL;
    suggestion search = {.typed = token_excerpt(p, token)};
    for (size_t i = 0; i < p->tried_count; i++) {
        if (isalpha((unsigned char)*p->tried[i]))
            suggest_offer(&search, arena_strndup(p->arena, p->tried[i], strcspn(p->tried[i], " ")));
    }
    return search.distance ? search.best : NULL;
}

void fail_expected(sql_parser *p, const char *what) {
    if (p->failed)
        return;
    sql_token token = parser_peek(p, 0);
    if (token.kind == TOKEN_INVALID) {
        fail_invalid(p, token);
        return;
    }
    const char *keyword = NULL;
    if (p->position && p->after_alias == p->position)
        keyword = nearest_keyword(p, p->tokens.items[p->position - 1]);
    if (keyword) {
        token = p->tokens.items[p->position - 1];
        parser_fail(p, SILT_SYNTAX, token_span(p, token), "syntax error: unexpected \"%s\"", token_excerpt(p, token));
    } else if (token.kind == TOKEN_END) {
        parser_fail(p, SILT_SYNTAX, token_span(p, token), "syntax error: expected %s, but the text ends", what);
    } else if (token.kind == TOKEN_STRING) { /* It may be a secret. */
        parser_fail(p, SILT_SYNTAX, token_span(p, token), "syntax error: expected %s, found a string", what);
    } else {
        keyword = nearest_keyword(p, token);
        const char *quote = token.kind == TOKEN_QUOTED_NAME ? "" : "\"";
        parser_fail(p, SILT_SYNTAX, token_span(p, token), "syntax error: expected %s, found %s%s%s", what, quote,
                    token_excerpt(p, token), quote);
    }
    if (keyword)
        error_set_hint(p->err, "Did you mean \"%s\"?", keyword);
}

void parser_enter(sql_parser *p) {
    if (++p->nesting > SQL_MAX_NESTING)
        fail_nesting(p, span_here(p));
}

void parser_leave(sql_parser *p) {
    p->nesting--;
}

void count_join(sql_parser *p) {
    if (++p->join_count > SQL_MAX_JOINS)
        parser_fail(p, SILT_LIMIT, span_here(p), "query has more than %d joins and set operations", SQL_MAX_JOINS);
}
