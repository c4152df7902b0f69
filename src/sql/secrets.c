#include "sql/secrets.h"

#include "sql/lexer.h"

#include <strings.h>

bool key_names_secret(const char *key) {
    static const char *const words[] = {"password",     "secret",    "token",     "credential",   "access-key",
                                        "api-key",      "api.key",   "jaas",      "access.key",   "account.key",
                                        "keystore.key", "user.info", "user-info", "authorization"};
    for (size_t i = 0; i < COUNT_OF(words); i++) {
        if (strcasestr(key, words[i]))
            return true;
    }
    return false;
}

/* A copy of a script's text from `start` to `end`, in which secrets are to be hidden. */
typedef struct {
    const char *script;
    size_t start, end;
    char *copy;
} masked_text;

static void hide(const masked_text *text, size_t start, size_t end) {
    for (size_t i = MAX(start, text->start); i < MIN(end, text->end); i++)
        text->copy[i - text->start] = '*';
}

static bool names_secret(const masked_text *text, size_t start, size_t end) {
    SCOPED(arena_free) silt_arena arena = {0};
    return key_names_secret(arena_strndup(&arena, text->script + start, end - start));
}

static bool is_word(const masked_text *text, sql_token token, const char *word) {
    return token.length == strlen(word) && strncasecmp(text->script + token.start, word, token.length) == 0;
}

/* A URL may hold a password after the user's name, or as a parameter. */
static void mask_url(const masked_text *text, size_t start, size_t end) {
    const char *script = text->script;
    const char *scheme_end = memmem(script + start, end - start, "://", strlen("://"));
    if (!scheme_end)
        return;
    start = (size_t)(scheme_end - script) + strlen("://");
    const char *user_end = memrchr(script + start, '@', end - start);
    const char *colon = user_end ? memchr(script + start, ':', (size_t)(user_end - script) - start) : NULL;
    if (colon)
        hide(text, (size_t)(colon - script) + 1, (size_t)(user_end - script));
    while (start < end) {
        size_t stop = MIN(start + strcspn(script + start, "?&;'"), end);
        const char *equals = memchr(script + start, '=', stop - start);
        if (equals && names_secret(text, start, (size_t)(equals - script)))
            hide(text, (size_t)(equals - script) + 1, stop);
        start = stop + 1;
    }
}

static bool opens_options(const masked_text *text, sql_token previous, sql_token token) {
    if (is_word(text, token, "SET"))
        return previous.kind == TOKEN_END || is_word(text, previous, ";");
    return is_word(text, token, "(") &&
           (is_word(text, previous, "WITH") || is_word(text, previous, "SET") || is_word(text, previous, "OPTIONS"));
}

/* Hides the value of each 'password' = '...'. The text may have mistakes, so any string that a value could follow
 * counts as a key, also outside a list of options. */
static void mask_options(const masked_text *text, sql_lexer lexer) {
    bool is_in_options = false;
    bool is_secret = false;
    sql_token previous = {TOKEN_END};
    for (sql_token token; (token = lexer_next(&lexer)).kind != TOKEN_END && token.start < text->end; previous = token) {
        size_t end = token.start + token.length;
        size_t quote = token.kind == TOKEN_STRING;
        char first = text->script[token.start];
        if (first == ',' || first == ')' || first == ';') {
            is_secret = false;
            is_in_options &= first == ',';
        } else if (!is_secret) {
            sql_lexer ahead = lexer;
            bool may_be_key = is_in_options || (quote && lexer_next(&ahead).kind != TOKEN_WORD);
            is_secret = may_be_key && names_secret(text, token.start, end);
            is_in_options |= opens_options(text, previous, token);
            mask_url(text, token.start + quote, MAX(end - quote, token.start + quote));
        } else if (first != '=') {
            hide(text, token.start + quote, end - quote);
        }
    }
}

/* To the lexer a hint is a comment. */
static void mask_hints(const masked_text *text, sql_lexer lexer) {
    sql_token token;
    do {
        token = lexer_next(&lexer);
        if (token.hint_end > text->start)
            mask_options(text, (sql_lexer){text->script, token.hint_start, token.hint_end});
    } while (token.kind != TOKEN_END && token.start < text->end);
}

const char *secrets_mask(silt_arena *arena, const char *script, size_t length, size_t start, size_t end) {
    masked_text text = {script, start, end, arena_strndup(arena, script + start, end - start)};
    sql_lexer whole = {script, 0, length};
    mask_options(&text, whole);
    mask_hints(&text, whole);
    return text.copy;
}

const char *secrets_mask_query(silt_arena *arena, const char *sql) {
    masked_text text = {sql, 0, strlen(sql), arena_strdup(arena, sql)};
    mask_hints(&text, (sql_lexer){sql, 0, text.end});
    return text.copy;
}

const char *secrets_mask_option(silt_arena *arena, const char *key, const char *value) {
    if (key_names_secret(key))
        return "******";
    masked_text text = {value, 0, strlen(value), arena_strdup(arena, value)};
    mask_url(&text, 0, text.end);
    return text.copy;
}
