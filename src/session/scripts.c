#include "session/scripts.h"

#include "sql/lexer.h"

#include <strings.h>

static void drop(script_store *store, size_t position) {
    stored_script *script = &store->texts.items[position];
    free(script->text);
    free(script->name);
    memmove(script, script + 1, (--store->texts.count - position) * sizeof *script);
}

static char *copy_text(const char *text, size_t length) {
    char *copy = memory_new(length + 1);
    return length ? memcpy(copy, text, length) : copy;
}

static size_t base_at(const script_store *store, size_t position) {
    const stored_script *before = position ? &store->texts.items[position - 1] : NULL;
    return before ? before->base + before->length + 1 : 0;
}

/* After the others until offsets grow scarce, and then in the first gap that a released text has left. */
static size_t position_for(const script_store *store, size_t length) {
    size_t count = store->texts.count;
    for (size_t i = 0; base_at(store, count) > UINT32_MAX / 4 && i < count; i++) {
        if (base_at(store, i) + length < store->texts.items[i].base)
            return i;
    }
    return count;
}

static stored_script *insert(script_store *store, size_t position, const char *name, const char *text, size_t length) {
    stored_script stored = {
        .text = copy_text(text, length), .length = length, .base = (uint32_t)base_at(store, position)};
    stored.name = name ? copy_text(name, strlen(name)) : NULL;
    VECTOR_PUSH(&store->texts, stored);
    stored_script *place = &store->texts.items[position];
    memmove(place + 1, place, (store->texts.count - 1 - position) * sizeof *place);
    *place = stored;
    store->running += store->running > position;
    return place;
}

bool scripts_add(script_store *store, const silt_script *script, sql_script *out, silt_error *err) {
    static const char byte_order_mark[] = "\xEF\xBB\xBF";
    if (store->running && !store->texts.items[store->running - 1].is_kept)
        drop(store, store->running - 1);
    store->running = 0;
    if (script->length > SQL_MAX_TEXT_BYTES)
        return silt_fail(err, SILT_LIMIT, NO_SPAN, "the script is longer than %d MB", SQL_MAX_TEXT_BYTES >> 20);
    /* The other half of the offsets is room for the definitions that the script makes the session load. */
    size_t position = position_for(store, script->length);
    if (base_at(store, position) + script->length >= UINT32_MAX / 2)
        return silt_fail(err, SILT_LIMIT, NO_SPAN, "the session holds more than 2 GB of definitions");
    size_t skipped = strlen(byte_order_mark);
    if (script->length < skipped || memcmp(script->text, byte_order_mark, skipped) != 0)
        skipped = 0;
    const stored_script *stored =
        insert(store, position, script->name, script->text + skipped, script->length - skipped);
    store->running = position + 1;
    *out = (sql_script){.text = stored->text, .length = stored->length, .base = stored->base};
    return true;
}

void scripts_keep_last(script_store *store) {
    if (store->running)
        store->texts.items[store->running - 1].is_kept = true;
}

uint32_t scripts_keep(script_store *store, const char *name, const char *text, size_t length) {
    stored_script *stored = insert(store, position_for(store, length), name, text, length);
    stored->is_kept = true;
    return stored->base;
}

void scripts_release(script_store *store, uint32_t base) {
    size_t position = store->texts.count - 1;
    while (store->texts.items[position].base != base)
        position--;
    drop(store, position);
    if (store->running > position)
        store->running = store->running == position + 1 ? 0 : store->running - 1;
}

void scripts_free(script_store *store) {
    while (store->texts.count)
        drop(store, store->texts.count - 1);
    free(store->texts.items);
}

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

static bool ends_line(const char *text) {
    return text[0] == '\n' || (text[0] == '\r' && text[1] != '\n');
}

static const stored_script *script_at(const script_store *store, silt_span at) {
    const stored_script *script = NULL;
    for (size_t i = 0; i < store->texts.count && store->texts.items[i].base <= at.start; i++)
        script = &store->texts.items[i];
    return script;
}

const char *scripts_excerpt(const script_store *store, silt_span at, silt_arena *arena) {
    const stored_script *script = script_at(store, at);
    size_t start = at.start - script->base;
    char *text = arena_strndup(arena, script->text + start, at.length);
    size_t end = start + at.length;
    /* Only its hints can give a query or an expression options. */
    mask_hints(&(masked_text){script->text, start, end, text}, (sql_lexer){script->text, start, end});
    return text;
}

void scripts_locate(const script_store *store, silt_span at, silt_arena *arena, silt_problem *problem) {
    const stored_script *script = script_at(store, at);
    if (!at.length || !script || at.start - script->base > script->length)
        return;
    size_t offset = at.start - script->base;
    size_t start = 0;
    problem->line = 1;
    for (size_t i = 0; i < offset; i++) {
        if (ends_line(script->text + i)) {
            problem->line++;
            start = i + 1;
        }
    }
    size_t end = offset + strcspn(script->text + offset, "\r\n");
    char *line = arena_strndup(arena, script->text + start, end - start);
    masked_text masked = {script->text, start, end, line};
    sql_lexer whole = {script->text, 0, script->length};
    mask_options(&masked, whole);
    mask_hints(&masked, whole);
    problem->script_name = script->name;
    problem->line_text = line;
    problem->offset = offset - start;
}
