#include "catalog/uses.h"

#include "catalog/record.h"

static const char *key_text(silt_arena *arena, record_key key) {
    return arena_printf(arena, "%s %zu %s.%s", key.kind, strlen(key.schema), key.schema, key.name);
}

/* NULL unless it is a relation or a function that has a record. */
static const char *key_of(silt_arena *arena, change_kind kind, const void *object) {
    record_key key;
    bool has_key =
        object && (kind == CHANGE_RELATION || kind == CHANGE_FUNCTION) && record_find_key(kind, object, arena, &key);
    return has_key ? key_text(arena, key) : NULL;
}

static bool keys_contain(catalog_keys keys, const char *key) {
    return key && name_find_exact((name_list){keys.items, keys.count, sizeof *keys.items}, key) >= 0;
}

catalog_trace *catalog_use_trace(silt_catalog *catalog, catalog_trace *trace) {
    catalog_trace *before = catalog->trace;
    catalog->trace = trace;
    return before;
}

void catalog_note_use(const silt_catalog *catalog, change_kind kind, const void *object, const char *name) {
    catalog_trace *trace = catalog->trace;
    if (!trace || (kind == CHANGE_RELATION && ((const catalog_relation *)object)->is_system))
        return;
    const char *key = key_of(trace->arena, kind, object);
    if (!key)
        trace->temporary = name;
    else if (!keys_contain(trace->found, key))
        ARENA_PUSH(trace->arena, &trace->found, key);
}

bool catalog_hide_temporary(silt_catalog *catalog, bool hides) {
    const bool before = catalog->hides_temporary;
    catalog->hides_temporary = hides;
    return before;
}

catalog_keys catalog_keys_copy(silt_arena *arena, catalog_keys keys) {
    catalog_keys copy = {0};
    for (size_t i = 0; i < keys.count; i++)
        ARENA_PUSH(arena, &copy, arena_strdup(arena, keys.items[i]));
    return copy;
}

relation_changes catalog_changed_relations(const silt_catalog *catalog, size_t savepoint, silt_arena *arena) {
    relation_changes net = {0};
    for (size_t i = savepoint; i < catalog->changes.count; i++) {
        const catalog_change change = catalog->changes.items[i];
        if (change.kind != CHANGE_RELATION)
            continue;
        size_t earlier = change.before ? 0 : net.count;
        while (earlier < net.count && net.items[earlier].after != change.before)
            earlier++;
        if (earlier < net.count)
            net.items[earlier].after = change.after;
        else
            ARENA_PUSH(arena, &net, (relation_change){change.before, change.after});
    }
    return net;
}

bool catalog_has_changed(const silt_catalog *catalog, size_t savepoint, catalog_keys keys) {
    SCOPED(arena_free) silt_arena arena = {0};
    for (size_t i = savepoint; i < catalog->changes.count; i++) {
        const catalog_change change = catalog->changes.items[i];
        if (keys_contain(keys, key_of(&arena, change.kind, change.before)) ||
            keys_contain(keys, key_of(&arena, change.kind, change.after)))
            return true;
    }
    return false;
}

bool catalog_has_new_function(const silt_catalog *catalog, size_t savepoint) {
    for (size_t i = savepoint; i < catalog->changes.count; i++) {
        if (catalog->changes.items[i].kind == CHANGE_FUNCTION && !catalog->changes.items[i].before)
            return true;
    }
    return false;
}

/* Races */

typedef struct {
    silt_arena arena;
    catalog_keys changed; /* What this transaction has replaced, altered or dropped. */
    catalog_keys needed;  /* What its views use, and it has not itself defined. */
    catalog_keys defined;
    size_t found_count;
} race_check;

static bool fail_race(const char *what, silt_error *err) {
    error_set(err, SILT_CONFLICT, NO_SPAN, "another transaction has %s", what);
    return silt_hint(err, "Run the transaction again.");
}

static bool check_newer_record(void *context, const definition_record *record, silt_error *err) {
    race_check *self = context;
    const char *key = key_text(&self->arena, record->key);
    if (keys_contain(self->defined, key))
        return true;
    if (keys_contain(self->needed, key))
        return fail_race(arena_printf(&self->arena, "changed \"%s\", which a new view uses", record->key.name), err);
    size_t offset = 0;
    for (const char *used; (used = facts_next(record->facts, "uses", &offset));) {
        if (keys_contain(self->changed, used))
            return fail_race(
                arena_printf(&self->arena, "made view \"%s\" use what this one has changed", record->key.name), err);
    }
    return true;
}

static bool count_needed(void *context, const definition_record *record, silt_error *err) {
    (void)err;
    race_check *self = context;
    self->found_count += keys_contain(self->needed, key_text(&self->arena, record->key));
    return true;
}

static void gather_keys(const silt_catalog *catalog, race_check *self) {
    silt_arena *arena = &self->arena;
    for (size_t i = 0; i < catalog->changes.count; i++) {
        const catalog_change change = catalog->changes.items[i];
        const char *before = key_of(arena, change.kind, change.before);
        const char *after = key_of(arena, change.kind, change.after);
        if (before)
            ARENA_PUSH(arena, &self->changed, before);
        if (after)
            ARENA_PUSH(arena, &self->defined, after);
    }
    relation_changes net = catalog_changed_relations(catalog, 0, arena);
    for (size_t i = 0; i < net.count; i++) {
        const catalog_relation *view = net.items[i].after;
        for (size_t u = 0; view && !view->is_temporary && u < view->uses.count; u++) {
            const char *used = view->uses.items[u];
            if (!keys_contain(self->changed, used) && !keys_contain(self->defined, used) &&
                !keys_contain(self->needed, used))
                ARENA_PUSH(arena, &self->needed, used);
        }
    }
}

bool catalog_check_uses(const silt_catalog *catalog, silt_error *err) {
    race_check self = {0};
    gather_keys(catalog, &self);
    bool is_sound = records_visit(catalog->txn, catalog->synced.txn, false, check_newer_record, &self, err) &&
                    (!self.needed.count || records_visit(catalog->txn, 0, true, count_needed, &self, err));
    arena_free(&self.arena);
    TRY(is_sound);
    return self.found_count == self.needed.count || fail_race("dropped what a new view uses", err);
}
