#include "table/sink.h"

#include "store/keys.h"
#include "table/conflicts.h"
#include "table/keys.h"
#include "table/seen_keys.h"

#include <pthread.h>

typedef struct {
    silt_sink sink;
    const table_sink_spec *spec;
    table_edits *edits;
    table_conflicts *conflicts; /* NULL where a conflict is an error. */
    seen_keys seen;
} table_sink;

/* One thread at a time drives a transaction, so the sinks of a statement set take turns. */
static pthread_mutex_t shared_lock = PTHREAD_MUTEX_INITIALIZER;

static void mark_fields(silt_column_list fields, bool *marks) {
    for (int i = 0; i < fields.count; i++)
        marks[fields.items[i]] = true;
}

void table_sink_needs_old(const table_sink_spec *spec, bool *needed) {
    SCOPED(arena_free) silt_arena arena = {0};
    const stored_table *table = spec->table;
    const bool is_update = spec->action == TABLE_SINK_UPDATE;
    for (int i = TABLE_PRIMARY_KEY; i < table->index_count; i++) {
        stored_key key = table_key_at(&arena, table, i);
        if (!is_update || table_key_is_touched(&key, spec->assigned))
            mark_fields(key.index ? key.held : table->layout.key, needed);
    }
    if (spec->may_repeat)
        mark_fields(table->layout.key, needed);
    if (spec->portion_column >= 0 || (!is_update && spec->returning_count))
        memset(needed, true, (size_t)table->width);
}

static silt_batch new_rows(const table_sink *self, const silt_batch *input) {
    return (silt_batch){input->row_count, self->spec->table->width, input->columns};
}

/* The fields that nothing reads are NULL. Has no columns if that is all of them. */
static silt_batch old_rows(const table_sink *self, const silt_batch *input) {
    const stored_table *table = self->spec->table;
    const int *positions = self->spec->old_columns;
    silt_arena *scratch = &self->edits->scratch;
    if (positions[table->layout.key.items[0]] < 0)
        return (silt_batch){0};
    silt_batch old = batch_new(scratch, table->width, input->row_count);
    silt_column absent = {0};
    for (int c = 0; c < table->width; c++) {
        if (positions[c] < 0 && !absent.values)
            absent = column_repeat(scratch, &type_bytes, NULL_VALUE, input->row_count);
        absent.type = table->fields[c].type;
        old.columns[c] = positions[c] < 0 ? absent : input->columns[positions[c]];
    }
    return old;
}

/* Inserts the parts of each old row that lie before and after the portion. */
static bool keep_outside_portion(table_sink *self, const silt_batch *old, const silt_batch *input, silt_error *err) {
    const stored_table *table = self->spec->table;
    silt_arena *scratch = &self->edits->scratch;
    const silt_column *from = &input->columns[self->spec->portion_column];
    const silt_column *to = from + 1;
    uint32_t *rows = ARENA_ARRAY(scratch, uint32_t, 2 * old->row_count);
    bool *is_after = ARENA_ZEROS(scratch, bool, 2 * old->row_count);
    size_t count = 0;
    for (size_t i = 0; i < old->row_count; i++) {
        if (key_compare_cells(&old->columns[table->period.start], i, from, i) < 0)
            rows[count++] = (uint32_t)i;
        if (key_compare_cells(&old->columns[table->period.end], i, to, i) > 0) {
            is_after[count] = true;
            rows[count++] = (uint32_t)i;
        }
    }
    silt_batch kept = batch_gather(scratch, old, rows, count);
    for (size_t i = 0; i < count; i++) {
        silt_column *cut = &kept.columns[is_after[i] ? table->period.start : table->period.end];
        column_set(scratch, cut, count, i, column_get(is_after[i] ? to : from, rows[i]));
    }
    const int renewed[] = {table->auto_increment, table->has_row_number ? table->width - 1 : -1};
    for (size_t i = 0; i < COUNT_OF(renewed); i++) {
        if (renewed[i] >= 0)
            kept.columns[renewed[i]] = column_repeat(scratch, table->fields[renewed[i]].type, NULL_VALUE, count);
    }
    return edits_insert(self->edits, &kept, NULL, err);
}

static bool fail_repeat(table_sink *self, const silt_batch *rows, size_t row, silt_error *err) {
    const stored_table *table = self->spec->table;
    silt_arena *scratch = &self->edits->scratch;
    const silt_column_list key = table->layout.key;
    const char *values = keys_describe(scratch, table, key, batch_pick(scratch, rows, key), row);
    if (self->spec->action == TABLE_SINK_UPSERT)
        return silt_fail(err, SILT_UNIQUE, NO_SPAN, "duplicate key %s violates the primary key of table \"%s\"", values,
                         table->name);
    error_set(err, SILT_CARDINALITY, NO_SPAN, "MERGE cannot affect the row%s%s of table \"%s\" a second time",
              table->has_row_number ? "" : " with ", table->has_row_number ? "" : values, table->name);
    return silt_hint(err, "Let at most one row of the source match each row of the table.");
}

/* `rows` has the key that each row of *input acts on. Refuses those that have been acted on, or leaves them out. */
static bool act_once(table_sink *self, const silt_batch *rows, silt_batch *input, silt_error *err) {
    silt_arena *scratch = &self->edits->scratch;
    const bool refuses = self->spec->action == TABLE_SINK_MERGE || self->spec->action == TABLE_SINK_UPSERT;
    const bool *repeats;
    TRY(seen_keys_add(&self->seen, rows, scratch, &repeats, err));
    uint32_t *first = ARENA_ARRAY(scratch, uint32_t, rows->row_count);
    size_t count = 0;
    for (size_t i = 0; i < rows->row_count; i++) {
        if (repeats[i] && refuses)
            return fail_repeat(self, rows, i, err);
        first[count] = (uint32_t)i;
        count += !repeats[i];
    }
    *input = batch_filter(scratch, input, NULL, first, count);
    return true;
}

static bool write_kind(table_sink *self, silt_row_kind kind, const silt_batch *given, silt_error *err) {
    silt_batch acting = *given;
    const silt_batch *input = &acting;
    if (self->spec->may_repeat && kind != ROW_INSERT) {
        const silt_batch matched = old_rows(self, given);
        TRY(act_once(self, &matched, &acting, err));
    }
    silt_batch rows = new_rows(self, input);
    if (kind == ROW_INSERT)
        return edits_insert(self->edits, &rows, input, err);
    const silt_batch old = old_rows(self, input);
    if (kind == ROW_DELETE)
        TRY(edits_delete(self->edits, &old, input, err));
    else
        TRY(edits_update(self->edits, old.columns ? &old : NULL, &rows, input, err));
    return self->spec->portion_column < 0 || keep_outside_portion(self, &old, input, err);
}

static bool write_merge(table_sink *self, const silt_batch *input, silt_error *err) {
    static const silt_row_kind kinds[] = {ROW_DELETE, ROW_UPDATE_AFTER, ROW_INSERT};
    const int64_t *wanted = input->columns[self->spec->kind_column].i64;
    uint32_t *rows = ARENA_ARRAY(&self->edits->scratch, uint32_t, input->row_count);
    for (size_t k = 0; k < COUNT_OF(kinds); k++) {
        size_t count = 0;
        for (size_t i = 0; i < input->row_count; i++) {
            rows[count] = (uint32_t)i;
            count += wanted[i] == kinds[k];
        }
        silt_batch part = batch_filter(&self->edits->scratch, input, NULL, rows, count);
        TRY(!count || write_kind(self, kinds[k], &part, err));
    }
    return true;
}

static bool check_added_once(table_sink *self, const silt_batch *changes, silt_error *err) {
    silt_batch added = rows_of_kinds(&self->edits->scratch, changes, CHANGES_INSERT);
    const silt_batch rows = added;
    return !rows.row_count || act_once(self, &rows, &added, err);
}

static bool write_upserts(table_sink *self, const silt_batch *input, silt_error *err) {
    silt_arena *scratch = &self->edits->scratch;
    const silt_column *wanted = self->spec->kind_column < 0 ? NULL : &input->columns[self->spec->kind_column];
    uint32_t *rows = ARENA_ARRAY(scratch, uint32_t, input->row_count);
    uint8_t *kinds = arena_alloc(scratch, input->row_count);
    size_t count = 0;
    for (size_t i = 0; i < input->row_count; i++) {
        const bool retracts = row_kind_retracts(batch_kind(input, i));
        rows[count] = (uint32_t)i;
        kinds[count] = retracts || (wanted && wanted->i64[i] == ROW_DELETE) ? ROW_DELETE : ROW_INSERT;
        count += retracts || !wanted || !column_is_null(wanted, i);
    }
    const silt_batch acting = batch_filter(scratch, input, NULL, rows, count);
    silt_batch changes = new_rows(self, &acting);
    changes.kinds = kinds;
    TRY(!self->spec->may_repeat || check_added_once(self, &changes, err));
    return edits_upsert(self->edits, &changes, &acting, err);
}

static bool write_input(table_sink *self, const silt_batch *input, silt_error *err) {
    arena_reset(&self->edits->scratch);
    switch (self->spec->action) {
    case TABLE_SINK_INSERT:
        return self->conflicts ? conflicts_write(self->conflicts, input, err)
                               : write_kind(self, ROW_INSERT, input, err);
    case TABLE_SINK_UPDATE:
        return write_kind(self, ROW_UPDATE_AFTER, input, err);
    case TABLE_SINK_DELETE:
        return write_kind(self, ROW_DELETE, input, err);
    case TABLE_SINK_MERGE:
        return write_merge(self, input, err);
    default:
        return write_upserts(self, input, err);
    }
}

static bool sink_write(silt_sink *sink, const silt_batch *input, silt_error *err) {
    table_sink *self = (table_sink *)sink;
    if (!input->row_count)
        return true;
    if (!self->spec->is_shared)
        return write_input(self, input, err);
    pthread_mutex_lock(&shared_lock);
    bool is_written =
        write_input(self, input, err) && (!self->spec->is_rival || table_writer_settle(self->edits->writer, err));
    pthread_mutex_unlock(&shared_lock);
    return is_written;
}

static bool sink_prepare(silt_sink *sink, int64_t watermark, bool is_last, silt_buffer *pending, silt_error *err) {
    (void)watermark, (void)pending;
    table_sink *self = (table_sink *)sink;
    if (!is_last)
        return true;
    return (!self->conflicts || conflicts_finish(self->conflicts, err)) && edits_finish(self->edits, err);
}

/* The transaction is the session's to commit. */
static bool sink_commit(silt_sink *sink, const char *pending, size_t length, silt_error *err) {
    (void)sink, (void)pending, (void)length, (void)err;
    return true;
}

static bool open_sink(const io_table *table, const sink_request *request, silt_arena *arena, silt_sink **out,
                      silt_error *err) {
    const table_sink_spec *spec = (const table_sink_spec *)table;
    if (!request->txn)
        return silt_fail(err, "25P01", table->at, "table \"%s\" can be written only in a transaction", table->name);
    table_sink *self = ARENA_NEW(arena, table_sink);
    self->sink = (silt_sink){.write = sink_write, .prepare = sink_prepare, .commit = sink_commit};
    self->spec = spec;
    self->seen = (seen_keys){spec->table, request->budget, arena};
    self->edits = edits_open(spec, request, arena);
    if (spec->conflict.action != TABLE_CONFLICT_FAIL)
        self->conflicts = conflicts_open(self->edits, arena);
    *out = &self->sink;
    return true;
}

const silt_connector table_sink_connector = {
    .name = "stored",
    .summary = "Writes a stored table.",
    .open_sink = open_sink,
};
