#include "table/mapped/sink.h"

#include "table/mapped/reconcile.h"

/* Changes wait until there are about this many, and the last one ends a unit. */
enum { WAITING_ROWS = 1 << 16 };

typedef struct {
    silt_sink sink;
    const mapped_sink_spec *spec;
    store_txn *txn;
    silt_arena *lasting;
    silt_arena arena; /* Of the changes that wait. */
    row_buffer waiting;
    VECTOR(uint32_t) units;
    bool has_retractions;
    uint8_t last_kind;
    uint64_t last_origin;
    bool awaits_end;      /* The whole input is to be compared with the history. */
    known_entries *known; /* May be NULL. */
    bool has_written;
} mapped_sink;

static void forget_waiting(mapped_sink *self) {
    arena_free(&self->arena);
    self->arena = (silt_arena){0};
    self->waiting = rows_new(&self->arena, self->spec->mapping->width + 1, 0);
    memset(&self->units, 0, sizeof self->units);
    self->has_retractions = false;
}

static bool write_entries(mapped_sink *self, marked_rows entries, silt_arena *arena, silt_error *err) {
    if (self->known)
        entries = known_entries_skip(self->known, entries, arena);
    if (self->spec->capture)
        capture_count(self->spec->capture, entries);
    self->has_written |= entries.count > 0;
    return entries_write(self->txn, self->spec->mapping, entries, err);
}

static bool judge_waiting(mapped_sink *self, silt_error *err) {
    const mapped_sink_spec *spec = self->spec;
    _Static_assert((int)ROW_INSERT == (int)ENTRY_ADDED, "inserts are entries as they stand");
    marked_rows entries = marked_rows_of(spec->mapping, &self->waiting);
    if (self->has_retractions || self->awaits_end)
        entries = entries_of_changes(spec->mapping, entries, self->units.items, spec->holds_one_row, &self->arena);
    else if (entries.count)
        memset((int64_t *)entries.kinds, 0, entries.count * sizeof *entries.kinds);
    self->has_written |= self->awaits_end;
    TRY(self->awaits_end ? reconcile_whole(self->txn, spec, entries, err)
                         : write_entries(self, entries, &self->arena, err));
    self->awaits_end = false;
    forget_waiting(self);
    return true;
}

static uint64_t origin_of(const silt_batch *changes, size_t row) {
    return changes->places ? changes->places[row].origin : ORIGIN_TIMER;
}

/* Rows that an operator held back have no cause. There a unit is some retractions, and the rows that follow them. */
static bool starts_unit(const mapped_sink *self, const silt_batch *changes, size_t row) {
    const uint8_t kind = batch_kind(changes, row);
    if (self->spec->unit == UNIT_UPDATE)
        return self->last_kind != ROW_UPDATE_BEFORE || kind != ROW_UPDATE_AFTER;
    const uint64_t origin = origin_of(changes, row);
    if (origin != ORIGIN_TIMER || self->last_origin != ORIGIN_TIMER)
        return origin != self->last_origin;
    return row_kind_retracts(kind) && !row_kind_retracts(self->last_kind);
}

static bool write_changes(silt_sink *sink, const silt_batch *changes, silt_error *err) {
    mapped_sink *self = (mapped_sink *)sink;
    const mapped_sink_spec *spec = self->spec;
    SCOPED(arena_free) silt_arena scratch = {0};
    int64_t *kinds = ARENA_ZEROS(&scratch, int64_t, changes->row_count);
    if (spec->only_adds && !self->awaits_end)
        return write_entries(self, (marked_rows){changes->columns, kinds, changes->row_count}, &scratch, err);
    const bool has_units = spec->unit != UNIT_STEP && !spec->only_adds;
    if (has_units && !self->awaits_end && self->units.count >= WAITING_ROWS && changes->row_count &&
        starts_unit(self, changes, 0))
        TRY(judge_waiting(self, err));
    for (size_t i = 0; i < changes->row_count; i++) {
        const uint8_t kind = batch_kind(changes, i);
        kinds[i] = kind;
        self->has_retractions |= row_kind_retracts(kind);
        if (!has_units)
            continue;
        const uint32_t last_unit = self->units.count ? self->units.items[self->units.count - 1] : 0;
        ARENA_PUSH(&self->arena, &self->units, last_unit + starts_unit(self, changes, i));
        self->last_kind = kind;
        self->last_origin = origin_of(changes, i);
    }
    marked_rows_append(spec->mapping, &self->waiting, changes->columns, kinds, NULL, changes->row_count);
    return true;
}

static bool prepare(silt_sink *sink, int64_t watermark, bool is_last, silt_buffer *pending, silt_error *err) {
    (void)watermark;
    mapped_sink *self = (mapped_sink *)sink;
    if (self->awaits_end && !is_last && self->spec->unit != UNIT_STEP)
        return true;
    TRY(judge_waiting(self, err));
    if (self->known)
        known_entries_save(self->known, pending);
    const bool has_written = self->has_written;
    self->has_written = false;
    return !has_written || entries_settle(self->txn, self->spec->mapping, err);
}

/* The transaction's owner commits. */
static bool commit(silt_sink *sink, const char *pending, size_t length, silt_error *err) {
    (void)sink;
    (void)pending;
    (void)length;
    (void)err;
    return true;
}

/* Goes on with a rebuild that an earlier run began. */
static bool recover(silt_sink *sink, const char *pending, size_t length, silt_error *err) {
    mapped_sink *self = (mapped_sink *)sink;
    field_reader saved = {.bytes = pending, .length = length};
    return !length || known_entries_load(self->txn, self->spec->mapping, &saved, self->lasting, &self->known, err);
}

static bool use_txn(silt_sink *sink, store_txn *txn, silt_error *err) {
    (void)err;
    ((mapped_sink *)sink)->txn = txn;
    return true;
}

static void close_sink(silt_sink *sink) {
    arena_free(&((mapped_sink *)sink)->arena);
}

static bool open_sink(const io_table *table, const sink_request *request, silt_arena *arena, silt_sink **out,
                      silt_error *err) {
    const mapped_sink_spec *spec = (const mapped_sink_spec *)table;
    mapped_sink *self = ARENA_NEW(arena, mapped_sink);
    *self = (mapped_sink){
        .sink = {.write = write_changes,
                 .prepare = prepare,
                 .commit = commit,
                 .recover = recover,
                 .use_txn = use_txn,
                 .close = close_sink},
        .spec = spec,
        .txn = request->txn,
        .lasting = arena,
    };
    self->sink.reads_causes = spec->unit == UNIT_RECORD && !spec->only_adds;
    store_table_facts facts = {0};
    const bool has_entries = store_describe(self->txn, spec->mapping->versions.id, &facts) && facts.row_estimate;
    const bool starts_anew = has_entries && spec->replaces && *spec->replaces;
    self->awaits_end = (has_entries && spec->capture) || (starts_anew && !spec->is_unbounded);
    TRY(!starts_anew || self->awaits_end ||
        known_entries_load(self->txn, spec->mapping, NULL, arena, &self->known, err));
    forget_waiting(self);
    *out = &self->sink;
    return true;
}

const silt_connector mapped_sink_connector = {.name = "history", .open_sink = open_sink};
