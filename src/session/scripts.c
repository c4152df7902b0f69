#include "session/scripts.h"

#include "sql/lexer.h"

static void drop_last(script_store *store) {
    store->count--;
    free(store->items[store->count].text);
    free(store->items[store->count].name);
}

static char *copy_text(const char *text, size_t length) {
    char *copy = memory_new(length + 1);
    return length ? memcpy(copy, text, length) : copy;
}

bool scripts_add(script_store *store, const silt_script *script, sql_script *out, silt_error *err) {
    static const char byte_order_mark[] = "\xEF\xBB\xBF";
    if (store->count && !store->items[store->count - 1].is_kept)
        drop_last(store);
    size_t base = 0;
    if (store->count)
        base = store->items[store->count - 1].base + store->items[store->count - 1].length + 1;
    if (script->length > SQL_MAX_TEXT_BYTES)
        return silt_fail(err, SILT_LIMIT, NO_SPAN, "the script is longer than %d MB", SQL_MAX_TEXT_BYTES >> 20);
    if (base + script->length >= UINT32_MAX)
        return silt_fail(err, SILT_LIMIT, NO_SPAN, "the session holds more than 4 GB of definitions");
    size_t skipped = strlen(byte_order_mark);
    if (script->length < skipped || memcmp(script->text, byte_order_mark, skipped) != 0)
        skipped = 0;
    stored_script stored = {.length = script->length - skipped, .base = (uint32_t)base};
    stored.text = copy_text(script->text + skipped, stored.length);
    stored.name = script->name ? copy_text(script->name, strlen(script->name)) : NULL;
    VECTOR_PUSH(store, stored);
    *out = (sql_script){.text = stored.text, .length = stored.length, .base = stored.base};
    return true;
}

void scripts_keep_last(script_store *store) {
    store->items[store->count - 1].is_kept = true;
}

void scripts_free(script_store *store) {
    while (store->count)
        drop_last(store);
    free(store->items);
}

bool key_names_secret(const char *key) {
    static const char *const words[] = {"password",   "secret",  "token",   "credential",
                                        "access-key", "api-key", "api.key", "jaas"};
    for (size_t i = 0; i < COUNT_OF(words); i++) {
        if (strcasestr(key, words[i]))
            return true;
    }
    return false;
}

static bool names_secret(const char *text, sql_token token) {
    SCOPED(arena_free) silt_arena arena = {0};
    return key_names_secret(arena_strndup(&arena, text + token.start, token.length));
}

/* Hides the value of each 'password' = '...' in `line`, which is a copy of the script from `start` to `end`. */
static void mask_secrets(const stored_script *script, size_t start, size_t end, char *line) {
    sql_lexer lexer = {script->text, 0, script->length};
    bool is_secret = false;
    for (sql_token token; (token = lexer_next(&lexer)).kind != TOKEN_END && token.start < end;) {
        char first = script->text[token.start];
        if (first == ',' || first == ')' || first == ';') {
            is_secret = false;
        } else if (!is_secret) {
            is_secret = token.kind == TOKEN_STRING && names_secret(script->text, token);
        } else if (first != '=') {
            size_t quote = token.kind == TOKEN_STRING;
            for (size_t i = MAX(token.start + quote, start); i < MIN(token.start + token.length - quote, end); i++)
                line[i - start] = '*';
        }
    }
}

static bool ends_line(const char *text) {
    return text[0] == '\n' || (text[0] == '\r' && text[1] != '\n');
}

static const stored_script *script_at(const script_store *store, silt_span at) {
    const stored_script *script = NULL;
    for (size_t i = 0; i < store->count && store->items[i].base <= at.start; i++)
        script = &store->items[i];
    return script;
}

const char *scripts_excerpt(const script_store *store, silt_span at, silt_arena *arena) {
    const stored_script *script = script_at(store, at);
    size_t start = at.start - script->base;
    char *text = arena_strndup(arena, script->text + start, at.length);
    mask_secrets(script, start, start + at.length, text);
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
    mask_secrets(script, start, end, line);
    problem->script_name = script->name;
    problem->line_text = line;
    problem->offset = offset - start;
}
