/* Reading a piece: each key's entries are resolved from their times, and only then are other columns decoded. */
#include "table/mapped/read_parts.h"

#include "store/keys.h"
#include "table/mapped/entries.h"

typedef struct {
    silt_reader reader;
    entry_run run;
    history_stretches answers;
    VECTOR(uint8_t) kinds; /* Of changes. */
    size_t first, next;    /* The rows that are being handed out. */
} mapped_reader;

bool run_fetch(const entry_run *run, int column, const uint32_t *rows, size_t count, silt_column *out,
               silt_error *err) {
    if (!run->piece) {
        const silt_column *all = &run->found.columns[run->set->places[column]];
        *out = rows ? column_gather(run->arena, all, rows, count) : *all;
        return true;
    }
    bool repeats = false;
    for (size_t i = 1; rows && i < count; i++)
        repeats |= rows[i] == rows[i - 1];
    if (!repeats)
        return store_piece_column(run->piece, column, 0, rows, count, out, err);
    uint32_t *distinct = ARENA_ARRAY(run->arena, uint32_t, count);
    uint32_t *places = ARENA_ARRAY(run->arena, uint32_t, count);
    size_t distinct_count = 0;
    for (size_t i = 0; i < count; i++) {
        if (!i || rows[i] != rows[i - 1])
            distinct[distinct_count++] = rows[i];
        places[i] = (uint32_t)distinct_count - 1;
    }
    silt_column values;
    TRY(store_piece_column(run->piece, column, 0, distinct, distinct_count, &values, err));
    *out = column_gather(run->arena, &values, places, count);
    return true;
}

/* An entry that is not yet committed has no stamp in the store. */
static silt_column with_own_stamp(const entry_run *run, silt_column stamps, size_t count, int64_t own) {
    if (!stamps.nulls)
        return stamps;
    silt_column filled = column_new(run->arena, &type_bigint, count);
    for (size_t i = 0; i < count; i++)
        filled.i64[i] = stamps.nulls[i] ? own : stamps.i64[i];
    return filled;
}

static void present_period(const entry_run *run, int hidden, const history_stretch *stretches, size_t count,
                           silt_column *out) {
    const mapped_history *mapping = run->set->mapping;
    const bool is_valid = hidden == HIDDEN_VALID_FROM || hidden == HIDDEN_VALID_TO;
    const bool is_end = hidden == HIDDEN_VALID_TO || hidden == HIDDEN_ROW_END || hidden == HIDDEN_END_US;
    const bool is_instant = mapped_is_instant(mapping, is_valid ? mapping->valid : mapping->recorded);
    const bool to_instant = hidden >= HIDDEN_START_US;
    *out = column_new(run->arena, &type_bigint, count);
    for (size_t i = 0; i < count; i++) {
        const history_stretch *stretch = &stretches[i];
        if (is_valid)
            out->i64[i] = is_end ? stretch->valid_to : stretch->valid_from;
        else
            out->i64[i] = is_end ? stretch->row_end : stretch->row_start;
    }
    for (size_t i = 0; is_instant != to_instant && i < count; i++)
        out->i64[i] = history_convert(run->set->read->table.zone, out->i64[i], is_instant, to_instant);
}

bool run_present(const entry_run *run, int column, const history_stretch *stretches, size_t count, silt_column *out,
                 silt_error *err) {
    const mapped_set *set = run->set;
    const int hidden = column - set->mapping->width;
    if (!count || (hidden >= 0 && hidden != HIDDEN_START_TXN)) {
        present_period(run, hidden, stretches, count, out);
    } else {
        uint32_t *rows = ARENA_ARRAY(run->arena, uint32_t, count);
        for (size_t i = 0; i < count; i++)
            rows[i] = stretches[i].entry;
        TRY(run_fetch(run, hidden < 0 ? column : STORE_START_TXN, rows, count, out, err));
        if (hidden >= 0 && set->own.txn)
            *out = with_own_stamp(run, *out, count, set->own.txn);
    }
    out->type = set->read->table.columns[column].type;
    return true;
}

bool stretches_equal(const mapped_set *set, const history_stretch *a, const history_stretch *b) {
    const bool *wanted = set->wanted + set->mapping->width;
    return a->entry == b->entry && (!wanted[HIDDEN_VALID_TO] || a->valid_to == b->valid_to) &&
           (!(wanted[HIDDEN_ROW_START] || wanted[HIDDEN_START_US]) || a->row_start == b->row_start) &&
           (!(wanted[HIDDEN_ROW_END] || wanted[HIDDEN_END_US]) || a->row_end == b->row_end);
}

/* Resolving */

typedef struct {
    const entry_run *run;
    const silt_column *keys;
    entry_times times;
    const uint32_t *starts;
    size_t key_count;
    history_event *events;
    silt_arena scratch;
    history_doubts doubts;
} key_resolver;

/* The sink has not checked a pending entry, nor a column that became the recorded time while its job ran. */
static bool fetch_times(const entry_run *run, int column, const int64_t *kinds, const int64_t **out, silt_error *err) {
    silt_column values;
    TRY(run_fetch(run, column, NULL, run->count, &values, err));
    const stored_table *table = &run->set->mapping->versions;
    for (size_t i = 0; values.nulls && i < run->count; i++) {
        if (values.nulls[i] && entry_is_version(kinds[i]))
            return silt_fail(err, SILT_NOT_NULL, run->set->read->table.at,
                             "mapped column \"%s\" is NULL in a version of \"%s\"", table->fields[column].name,
                             table->name);
    }
    *out = history_times_of(run->arena, table->fields[column].type, &values, run->count);
    return true;
}

static bool open_resolver(const entry_run *run, key_resolver *out, silt_error *err) {
    const mapped_history *mapping = run->set->mapping;
    silt_column *keys = ARENA_ARRAY(run->arena, silt_column, mapping->key.count);
    for (int k = 0; k < mapping->key.count; k++)
        TRY(run_fetch(run, mapping->key.items[k], NULL, run->count, &keys[k], err));
    *out = (key_resolver){run, keys, .events = ARENA_ARRAY(run->arena, history_event, run->count)};
    out->starts = entries_key_starts(run->arena, keys, mapping->key.count, run->count, &out->key_count);
    silt_column kinds, stamps;
    TRY(run_fetch(run, mapping->width + ENTRY_KIND, NULL, run->count, &kinds, err));
    out->times.kinds = kinds.i64;
    int64_t any_kind = ENTRY_ADDED;
    for (size_t i = 0; i < run->count; i++)
        any_kind |= kinds.i64[i];
    if (any_kind != ENTRY_ADDED) {
        TRY(run_fetch(run, STORE_START_US, NULL, run->count, &stamps, err));
        out->times.committed = with_own_stamp(run, stamps, run->count, run->set->own.time_us).i64;
    }
    return fetch_times(run, mapping->valid, kinds.i64, &out->times.valid, err) &&
           fetch_times(run, mapping->recorded, kinds.i64, &out->times.recorded, err);
}

/* `first` is where the key's answer as events starts in `answers`. */
static void compare_kinds(key_resolver *self, size_t event_count, const history_stretches *answers, size_t first) {
    const mapped_set *set = self->run->set;
    silt_arena *arena = self->run->arena;
    history_stretches *other = &self->doubts.answers[HISTORY_TIMELINE];
    const size_t other_first = other->count;
    history_resolve(HISTORY_TIMELINE, &set->question, self->events, event_count, &self->scratch, arena, other);
    bool agree = other->count - other_first == answers->count - first;
    for (size_t i = first; agree && i < answers->count; i++)
        agree = stretches_equal(set, &answers->items[i], &other->items[other_first + i - first]);
    if (agree)
        other->count = other_first;
    for (size_t i = first; !agree && i < answers->count; i++)
        ARENA_PUSH(arena, &self->doubts.answers[HISTORY_EVENTS], answers->items[i]);
}

static void resolve_key(key_resolver *self, size_t first, size_t end, bool may_doubt, history_stretches *out) {
    const mapped_set *set = self->run->set;
    const size_t count = history_events_of(set->mapping, &self->times, first, end, self->events);
    const bool is_undecided = set->mapping->kind == HISTORY_UNDECIDED;
    const size_t answer_first = out->count;
    history_resolve(is_undecided ? HISTORY_EVENTS : set->mapping->kind, &set->question, self->events, count,
                    &self->scratch, self->run->arena, out);
    if (is_undecided && may_doubt && !history_kinds_agree(self->events, count))
        compare_kinds(self, count, out, answer_first);
}

/* Removes what both have. Each is in order of entries, and then of recorded time. */
static void drop_common(const mapped_set *set, history_stretches *before, history_stretches *after) {
    size_t b = 0, a = 0, kept_before = 0, kept_after = 0;
    while (b < before->count || a < after->count) {
        const history_stretch *old = b < before->count ? &before->items[b] : NULL;
        const history_stretch *new = a < after->count ? &after->items[a] : NULL;
        if (old && new &&stretches_equal(set, old, new)) {
            b++;
            a++;
        } else if (!new ||
                   (old && (old->entry != new->entry ? old->entry < new->entry : old->row_start <= new->row_start))) {
            before->items[kept_before++] = before->items[b++];
        } else {
            after->items[kept_after++] = after->items[a++];
        }
    }
    before->count = kept_before;
    after->count = kept_after;
}

static void add_changes(mapped_reader *reader, history_stretches rows, silt_row_kind kind) {
    for (size_t i = 0; i < rows.count; i++) {
        ARENA_PUSH(reader->run.arena, &reader->answers, rows.items[i]);
        ARENA_PUSH(reader->run.arena, &reader->kinds, (uint8_t)kind);
    }
}

static bool resolve_changes(key_resolver *self, mapped_reader *reader, silt_error *err) {
    const mapped_set *set = reader->run.set;
    silt_column commits;
    TRY(run_fetch(&reader->run, STORE_START_TXN, NULL, reader->run.count, &commits, err));
    history_stretches before = {0}, after = {0};
    for (size_t k = 0; k < self->key_count; k++) {
        const size_t first = self->starts[k], end = self->starts[k + 1];
        size_t old_end = end;
        while (old_end > first &&
               (column_is_null(&commits, old_end - 1) || commits.i64[old_end - 1] == set->changed_in))
            old_end--;
        before.count = after.count = 0;
        resolve_key(self, first, old_end, false, &before);
        resolve_key(self, first, end, true, &after);
        drop_common(set, &before, &after);
        const bool is_update = before.count == 1 && after.count == 1 && read_is_one_moment(set->read);
        add_changes(reader, before, is_update ? ROW_UPDATE_BEFORE : ROW_DELETE);
        add_changes(reader, after, is_update ? ROW_UPDATE_AFTER : ROW_INSERT);
    }
    return true;
}

static bool resolve_run(mapped_reader *reader, silt_error *err) {
    key_resolver self;
    TRY(open_resolver(&reader->run, &self, err));
    const bool gives_changes = reader->run.set->changed_in != 0;
    const bool skips_pending = reader->run.set->read->mapped->pending.count && !reader->run.has_pending;
    for (size_t k = 0; !gives_changes && k < self.key_count; k++) {
        if (!skips_pending || !pending_has_key(reader->run.set, self.keys, self.starts[k]))
            resolve_key(&self, self.starts[k], self.starts[k + 1], true, &reader->answers);
    }
    const bool is_resolved = !gives_changes || resolve_changes(&self, reader, err);
    arena_free(&self.scratch);
    return is_resolved && doubts_check(&reader->run, &self.doubts, self.starts, err);
}

/* The reader */

static bool next_rows(silt_reader *base, size_t max_rows, size_t *count, uint8_t **kinds, silt_error *err) {
    (void)err;
    mapped_reader *reader = (mapped_reader *)base;
    reader->first = reader->next;
    reader->next = MIN(reader->first + max_rows, reader->answers.count);
    if (reader->kinds.count && reader->next)
        reader->next += reader->kinds.items[reader->next - 1] == ROW_UPDATE_BEFORE;
    *count = reader->next - reader->first;
    *kinds = reader->kinds.count ? reader->kinds.items + reader->first : NULL;
    return true;
}

static bool read_column(silt_reader *base, int column, const uint32_t *rows, size_t count, silt_column *out,
                        silt_error *err) {
    const mapped_reader *reader = (mapped_reader *)base;
    const history_stretch *stretches = reader->answers.items + reader->first;
    if (!rows)
        return run_present(&reader->run, column, stretches, count, out, err);
    history_stretch *listed = ARENA_ARRAY(reader->run.arena, history_stretch, count);
    for (size_t i = 0; i < count; i++)
        listed[i] = stretches[rows[i]];
    return run_present(&reader->run, column, listed, count, out, err);
}

bool run_look_up_keys(entry_run *run, silt_error *err) {
    const mapped_set *set = run->set;
    const silt_column_list key = set->mapping->key;
    silt_batch keys = run->piece ? batch_new(run->arena, key.count, run->count) : run->found;
    for (int k = 0; run->piece && k < key.count; k++)
        TRY(run_fetch(run, key.items[k], NULL, run->count, &keys.columns[k], err));
    size_t key_count = 0;
    const uint32_t *starts = entries_key_starts(run->arena, keys.columns, key.count, run->count, &key_count);
    keys = batch_gather(run->arena, &keys, starts, key_count);
    const uint32_t *probes;
    TRY(store_lookup(set->txn, &set->query, &keys, set->fetched, run->arena, &run->found, &probes, err));
    run->piece = NULL;
    run->count = run->found.row_count;
    return true;
}

bool mapped_set_read(const mapped_set *set, size_t piece, silt_arena *arena, silt_reader **out, silt_error *err) {
    mapped_reader *reader = ARENA_NEW(arena, mapped_reader);
    *reader = (mapped_reader){{.next = next_rows, .column = read_column}, {set, arena, .found = set->found}};
    *out = &reader->reader;
    entry_run *run = &reader->run;
    if (piece >= set->piece_count)
        return true;
    if (set->read->mapped->pending.count && piece + 1 == set->piece_count)
        return pending_open(run, err) && resolve_run(reader, err);
    run->count = set->found.row_count;
    TRY(!set->scan || store_piece_open(set->scan, piece, arena, &run->piece, &run->count, err));
    TRY(!set->changed_in || !run->count || run_look_up_keys(run, err));
    return !run->count || resolve_run(reader, err);
}
