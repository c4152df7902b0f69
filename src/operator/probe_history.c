#include "operator/probe_history.h"

#include "operator/recall.h"
#include "operator/row_queue.h"
#include "operator/spans.h"

enum { KEYS_SWEPT_IN_A_STEP = 256 };

typedef struct {
    span_walk walk;
    const char *versions[2];
    uint64_t arrival;
} revision;

struct probe_history {
    const operator_context *context;
    const waiting_room *probes;
    const version_store *versions;
    row_queue recent;
    state_table keys; /* A span_set for each. */
    span_shape shape;
    state_ref sweep; /* uint64_t: how far the keys have been looked through for old rows. */

    silt_arena arena; /* Holds the revisions from one pull to the next. */
    VECTOR(revision) revisions;
    size_t next_revision;
};

probe_history *probe_history_open(const operator_context *context, const waiting_room *probes,
                                  const version_store *versions) {
    probe_history *self = ARENA_NEW(context->arena, probe_history);
    *self = (probe_history){context, probes, versions, row_queue_open(context->heap, probes->row)};
    self->keys = table_open(context->heap, versions->keys.key, sizeof(span_set));
    self->shape = span_shape_of(context->heap, probes->row, true);
    self->sweep = heap_alloc_zeroed(context->heap, sizeof(uint64_t));
    arena_defer(context->arena, arena_free_untyped, &self->arena);
    return self;
}

static silt_batch decode(const probe_history *self, const char *const *rows, size_t count) {
    silt_batch batch = batch_new(self->context->scratch, self->probes->row.column_count, count);
    rows_decode(self->context->heap, &self->probes->row, rows, count, self->context->scratch, batch.columns);
    return batch;
}

static void remove_empty_keys(const probe_history *self, const state_ref *entries, size_t count) {
    for (size_t i = 0; i < count; i++) {
        if (HEAP_READ(self->context->heap, span_set, entries[i])->items.count)
            continue;
        /* Later rows may have the same entry, and must not find it empty. */
        HEAP_WRITE(self->context->heap, span_set, entries[i])->items.count = 1;
        table_remove(&self->keys, entries[i]);
    }
}

/* `kinds` and `is_left_out` are both NULL, or neither. */
static void index_rows(const probe_history *self, const char *const *rows, const uint8_t *kinds, size_t count,
                       bool *is_left_out) {
    silt_arena *scratch = self->context->scratch;
    const silt_batch batch = decode(self, rows, count);
    const int64_t *times = batch.columns[self->probes->time].i64;
    state_ref *entries = ARENA_ARRAY(scratch, state_ref, count);
    uint64_t *hashes = ARENA_ARRAY(scratch, uint64_t, count);
    table_upsert(&self->keys, batch_pick(scratch, &batch, self->probes->key), count, scratch, entries);
    columns_hash(batch.columns, batch.column_count, count, hashes);
    uint64_t unknown = 0;
    for (size_t i = 0; i < count; i++) {
        span_set *set = HEAP_WRITE(self->context->heap, span_set, entries[i]);
        const spanned_row row = {{times[i], times[i]}, hashes[i], rows[i]};
        if (kinds && is_left_out[i])
            continue;
        if (!kinds || !row_kind_retracts(kinds[i])) {
            spans_add(&self->shape, set, &row);
        } else if (!spans_remove(&self->shape, set, &row)) {
            is_left_out[i] = true;
            unknown++;
        }
    }
    if (kinds)
        remove_empty_keys(self, entries, count);
    recall_count_unknown(self->context->reporter, unknown);
}

static void release_rows(const probe_history *self, queued_rows taken) {
    for (size_t i = 0; i < taken.count; i++)
        row_release(self->context->heap, &self->probes->row, taken.rows[i]);
}

static void index_recent(const probe_history *self) {
    const operator_context *context = self->context;
    const arena_mark mark = arena_here(context->scratch);
    const size_t pins = heap_pins(context->heap);
    while (row_queue_front(&self->recent)) {
        const queued_rows taken = row_queue_take(&self->recent, context->batch_rows, context->scratch);
        index_rows(self, taken.rows, NULL, taken.count, NULL);
        release_rows(self, taken);
        arena_rewind(context->scratch, mark);
        heap_unpin(context->heap, pins);
    }
}

void probe_history_apply(probe_history *self, const char *const *rows, const uint8_t *kinds, size_t count,
                         bool *is_left_out) {
    for (size_t i = 0; kinds && i < count; i++) {
        if (row_kind_retracts(kinds[i])) {
            index_recent(self);
            index_rows(self, rows, kinds, count, is_left_out);
            return;
        }
    }
    for (size_t first = 0; first < count;) {
        const bool *gap = memchr(is_left_out + first, true, count - first);
        const size_t end = gap ? (size_t)(gap - is_left_out) : count;
        row_queue_add(&self->recent, rows + first, end - first);
        first = end + 1;
    }
}

/* A copy that outlasts changes to the versions. */
static const char *copy_version(probe_history *self, const char *version) {
    const row_layout *layout = &self->versions->row;
    if (!version)
        return NULL;
    char *copy = arena_copy(&self->arena, version, layout->size);
    if (!row_has_long_text(version))
        return copy;
    silt_column *columns = ARENA_ARRAY(&self->arena, silt_column, layout->column_count);
    rows_decode(self->context->heap, layout, &version, 1, &self->arena, columns);
    for (int c = 0; c < layout->column_count; c++)
        column_own_text(&self->arena, &columns[c], 1);
    rows_encode(layout, columns, 1, copy, layout->size);
    return copy;
}

static const silt_column *one_row_of(silt_arena *arena, const silt_column *columns, int count, size_t row) {
    silt_column *sliced = ARENA_ARRAY(arena, silt_column, count);
    for (int c = 0; c < count; c++)
        sliced[c] = column_slice(&columns[c], row);
    return sliced;
}

/* For one change, whose key has `entry` here. */
static void revise(probe_history *self, const version_changes *change, uint64_t arrival, state_ref entry,
                   int64_t horizon_us) {
    silt_arena *scratch = self->context->scratch;
    const int64_t from_us = MAX(change->times_us[0], horizon_us);
    revision noted = {.arrival = arrival};
    state_ref versioned = 0;
    for (int when = 0; when < 2; when++) {
        if (when)
            versions_apply(self->versions, change, horizon_us, scratch);
        versions_find(self->versions, change->keys, &from_us, 1, scratch, &versioned, &noted.versions[when]);
        noted.versions[when] = copy_version(self, noted.versions[when]);
    }
    if (!entry || versions_are_same(self->versions, noted.versions[0], noted.versions[1]))
        return;
    const time_span span = {from_us, versions_next_time(self->versions, versioned, from_us) - 1};
    noted.walk = span_walk_of(HEAP_READ(self->context->heap, span_set, entry), span);
    ARENA_PUSH(&self->arena, &self->revisions, noted);
}

void probe_history_revise(probe_history *self, const version_changes *changes, const uint64_t *arrivals,
                          int64_t horizon_us) {
    silt_arena *scratch = self->context->scratch;
    if (!changes->count)
        return;
    index_recent(self);
    arena_reset(&self->arena);
    memset(&self->revisions, 0, sizeof self->revisions);
    self->next_revision = 0;
    state_ref *entries = ARENA_ARRAY(scratch, state_ref, changes->count);
    table_find(&self->keys, changes->keys, changes->count, scratch, entries);
    const arena_mark mark = arena_here(scratch);
    for (size_t i = 0; i < changes->count; i++, arena_rewind(scratch, mark)) {
        const version_changes change = {one_row_of(scratch, changes->keys, self->keys.key.column_count, i),
                                        one_row_of(scratch, changes->values, self->versions->row.column_count, i),
                                        changes->times_us + i, changes->kinds + i, 1};
        revise(self, &change, arrivals[i], entries[i], horizon_us);
    }
}

bool probe_history_next(probe_history *self, revised_probes *out) {
    TRY(self->next_revision < self->revisions.count);
    const operator_context *context = self->context;
    const size_t most = context->batch_rows;
    state_ref *refs = ARENA_ARRAY(context->scratch, state_ref, most);
    const char **rows = ARENA_ARRAY(context->scratch, const char *, most);
    for (int when = 0; when < 2; when++)
        out->versions[when] = ARENA_ARRAY(context->scratch, const char *, most);
    out->arrivals = ARENA_ARRAY(context->scratch, uint64_t, most);
    size_t count = 0;
    while (count < most && self->next_revision < self->revisions.count) {
        revision *next = &self->revisions.items[self->next_revision];
        const size_t end = count + span_walk_next(&self->shape, &next->walk, refs + count, most - count);
        for (; count < end; count++) {
            rows[count] = heap_read(context->heap, refs[count], self->probes->row.size);
            out->versions[0][count] = next->versions[0];
            out->versions[1][count] = next->versions[1];
            out->arrivals[count] = next->arrival;
        }
        self->next_revision += span_walk_is_done(&next->walk);
    }
    out->probes = decode(self, rows, count);
    return count > 0;
}

static void sweep_keys(const probe_history *self, int64_t horizon_us) {
    state_heap *heap = self->context->heap;
    state_ref entries[KEYS_SWEPT_IN_A_STEP];
    uint64_t *cursor = HEAP_WRITE(heap, uint64_t, self->sweep);
    const size_t count = table_scan(&self->keys, cursor, entries, COUNT_OF(entries));
    if (count < COUNT_OF(entries))
        *cursor = 0;
    for (size_t i = 0; i < count; i++)
        spans_forget_before(&self->shape, HEAP_WRITE(heap, span_set, entries[i]), horizon_us);
    remove_empty_keys(self, entries, count);
}

bool probe_history_forget(probe_history *self, int64_t horizon_us) {
    TRY(horizon_us != INT64_MIN);
    for (size_t taken = 0; taken < self->context->batch_rows; taken++) {
        const char *oldest = row_queue_front(&self->recent);
        if (!oldest || row_i64(&self->probes->row, oldest, self->probes->time) >= horizon_us) {
            sweep_keys(self, horizon_us);
            return false;
        }
        release_rows(self, row_queue_take(&self->recent, 1, self->context->scratch));
    }
    return true;
}
