#include "session/scripts.h"

#include "sql/secrets.h"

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

static bool ends_line(const char *text) {
    return text[0] == '\n' || (text[0] == '\r' && text[1] != '\n');
}

static const stored_script *script_at(const script_store *store, silt_span at) {
    const stored_script *script = NULL;
    for (size_t i = 0; i < store->texts.count && store->texts.items[i].base <= at.start; i++)
        script = &store->texts.items[i];
    return script;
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
    problem->script_name = script->name;
    problem->line_text = secrets_mask(arena, script->text, script->length, start, end);
    problem->offset = offset - start;
}
