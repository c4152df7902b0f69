#include "table/mapped/removal.h"

#include "table/mapped/entries.h"
#include "table/mapped/resolve.h"

typedef struct entry_remover entry_remover;

struct entry_remover {
    const mapped_history *mapping;
    /* How many of a key's first entries go. */
    size_t (*count_removed)(entry_remover *self, marked_rows entries, size_t first, size_t end, silt_arena *arena);
    row_buffer identities;

    /* For DELETE HISTORY. Times are on the recorded clock. */
    entry_times times;
    int64_t before, was_whole_from, whole_from;
    uint64_t version_count;
};

static bool choose_entries(void *context, marked_rows entries, silt_arena *arena, silt_error *err) {
    entry_remover *self = context;
    const mapped_history *mapping = self->mapping;
    const silt_column_list key = mapping->versions.layout.key;
    const silt_column *commits = &entries.columns[mapping->versions.width];
    const silt_column *valid = &entries.columns[mapping->valid], *recorded = &entries.columns[mapping->recorded];
    for (size_t i = 0; commits->nulls && i < entries.count; i++) {
        if (commits->nulls[i]) {
            error_set(err, SILT_UNSUPPORTED, NO_SPAN, "\"%s\" has versions that are not yet committed",
                      mapping->versions.name);
            return silt_hint(err, "Remove history in a transaction of its own.");
        }
    }
    self->times = (entry_times){entries.kinds, history_times_of(arena, valid->type, valid, entries.count),
                                history_times_of(arena, recorded->type, recorded, entries.count), commits[1].i64};
    silt_column *identity = ARENA_ARRAY(arena, silt_column, key.count + 1);
    for (int k = 0; k <= key.count; k++)
        identity[k] = k < key.count ? entries.columns[key.items[k]] : *commits;
    size_t key_count = 0, count = 0;
    const uint32_t *starts = entries_key_starts(arena, identity, mapping->key.count, entries.count, &key_count);
    uint32_t *rows = ARENA_ARRAY(arena, uint32_t, entries.count);
    for (size_t k = 0; k < key_count; k++) {
        const size_t removed = self->count_removed(self, entries, starts[k], starts[k + 1], arena);
        for (uint32_t i = 0; i < removed; i++)
            rows[count++] = starts[k] + i;
    }
    const size_t first = self->identities.batch.row_count;
    rows_append(&self->identities, identity, rows, count);
    if (count)
        rows_own_text(&self->identities, first);
    return true;
}

static bool remove_entries(store_txn *txn, entry_remover *self, silt_error *err) {
    SCOPED(arena_free) silt_arena arena = {0};
    const stored_table *table = &self->mapping->versions;
    self->identities = rows_new(&arena, table->layout.key.count + 1, 0);
    TRY(entries_visit(txn, self->mapping, choose_entries, self, err));
    return !self->identities.batch.row_count || store_erase(txn, table->id, &self->identities.batch, err);
}

static size_t count_orphans(entry_remover *self, marked_rows entries, size_t first, size_t end, silt_arena *arena) {
    (void)self;
    (void)arena;
    size_t i = first;
    while (i < end && !entry_is_version(entries.kinds[i]))
        i++;
    return i - first;
}

bool mapped_erase_orphans(store_txn *txn, const mapped_history *mapping, silt_error *err) {
    return remove_entries(txn, &(entry_remover){mapping, count_orphans}, err);
}

/* For each of a key's entries, the recorded time from which it is no answer under any kind that the history may have.
 */
static int64_t *find_ends(const entry_remover *self, size_t first, size_t end, history_event *events, size_t count,
                          silt_arena *arena) {
    const history_question everything = {STORE_ANY, STORE_ANY, true, true, true};
    int64_t *ends = ARENA_ARRAY(arena, int64_t, end - first);
    for (size_t i = 0; i < count; i++)
        ends[events[i].entry - first] = events[i].recorded;
    SCOPED(arena_free) silt_arena scratch = {0};
    history_stretches stretches = {0};
    for (history_kind kind = HISTORY_EVENTS; kind <= HISTORY_TIMELINE; kind++) {
        if (self->mapping->kind == kind || self->mapping->kind == HISTORY_UNDECIDED)
            history_resolve(kind, &everything, events, count, &scratch, arena, &stretches);
    }
    for (size_t i = 0; i < stretches.count; i++) {
        int64_t *known = &ends[stretches.items[i].entry - first];
        *known = MAX(*known, stretches.items[i].row_end);
    }
    return ends;
}

/* What is left must still say which rows the input holds, and when each version counts as recorded. So it starts with
 * a version that took the place of all before it, at its own recorded time. */
static size_t count_dead(entry_remover *self, marked_rows entries, size_t first, size_t end, silt_arena *arena) {
    const arena_mark mark = arena_here(arena);
    history_event *events = ARENA_ARRAY(arena, history_event, end - first);
    const size_t count = history_events_of(self->mapping, &self->times, first, end, events);
    const int64_t *ends = find_ends(self, first, end, arena_copy(arena, events, count * sizeof *events), count, arena);
    size_t removed = 0;
    bool are_all_dead = true;
    for (size_t i = 0; i < count; i++) {
        const history_event *event = &events[i];
        const bool starts_anew = entries.kinds[event->entry] == ENTRY_REPLACED || (i && events[i - 1].is_tombstone);
        if (are_all_dead && starts_anew && !event->is_tombstone &&
            event->recorded == self->times.recorded[event->entry])
            removed = event->entry - first;
        const int64_t ended = ends[event->entry - first];
        are_all_dead &= ended < self->before;
        if (event->is_tombstone || ended >= self->before || ended <= self->was_whole_from)
            continue;
        self->version_count++;
        self->whole_from = MAX(self->whole_from, ended);
    }
    if (are_all_dead && count && events[count - 1].is_tombstone)
        removed = end - first;
    arena_rewind(arena, mark);
    return removed;
}

bool mapped_delete_history(store_txn *txn, const mapped_history *mapping, int64_t before_us, uint64_t *version_count,
                           int64_t *whole_from_us, silt_error *err) {
    const bool is_instant = mapped_is_instant(mapping, mapping->recorded);
    entry_remover self = {mapping, count_dead};
    self.before = history_convert(mapping->zone, MIN(before_us, STORE_OPEN_END_US), true, is_instant);
    self.whole_from = self.was_whole_from = history_convert(mapping->zone, *whole_from_us, true, is_instant);
    TRY(remove_entries(txn, &self, err));
    *version_count = self.version_count;
    *whole_from_us = history_convert(mapping->zone, self.whole_from, is_instant, true);
    return true;
}
