#include "table/conflicts.h"

#include "store/keys.h"
#include "table/keys.h"
#include "table/seen_keys.h"

enum { LEAST_WINDOW = 8, MOST_WINDOW = 1 << 16 };

struct table_conflicts {
    table_edits *edits;
    const stored_table *table;
    const table_conflict *conflict;
    stored_key primary;
    stored_key *keys;
    int key_count;
    silt_evaluator *condition, *values;
    row_copies waiting;
    row_copies met;    /* The rows that the present window meets. */
    seen_keys written; /* For TABLE_CONFLICT_UPDATE_ONCE, and where it is one step. */
    bool is_one_step;  /* No row needs more of those before it than their keys, so runs are not settled. */
    int64_t unused_numbers;
};

typedef struct {
    uint64_t hash;
    uint32_t row; /* Plus one. */
} claim;

/* The rows that are being looked at. The run is as many of the first of them as do not depend on one another. */
typedef struct {
    silt_batch input, rows;
    size_t run;
    VECTOR(uint32_t) met_by; /* For each of the rows that are met. */
    uint32_t *first_met;     /* For each row. UINT32_MAX if it meets none. */
    claim *claims;
    size_t claim_mask;
} window;

static void release(void *context) {
    table_conflicts *self = context;
    row_copies_free(&self->waiting);
    row_copies_free(&self->met);
}

table_conflicts *conflicts_open(table_edits *edits, silt_arena *arena) {
    table_conflicts *self = ARENA_NEW(arena, table_conflicts);
    const stored_table *table = edits->spec->table;
    const table_conflict *conflict = &edits->spec->conflict;
    *self = (table_conflicts){edits, table, conflict, table_key_at(arena, table, TABLE_PRIMARY_KEY)};
    self->written = (seen_keys){table, edits->request.budget, arena};
    self->key_count = conflict->keys.count;
    self->keys = ARENA_ARRAY(arena, stored_key, self->key_count);
    for (int i = 0; i < self->key_count; i++)
        self->keys[i] = table_key_at(arena, table, conflict->keys.items[i]);
    const bool keeps_key =
        conflict->action == TABLE_CONFLICT_IGNORE || (conflict->action == TABLE_CONFLICT_UPDATE_ONCE &&
                                                      !table_key_is_touched(&self->primary, edits->spec->assigned));
    self->is_one_step = keeps_key && self->key_count == 1 && !self->keys[0].index && !table->is_key_without_overlaps &&
                        table->auto_increment < 0 && !edits->spec->is_rival;
    if (conflict->condition)
        self->condition = evaluator_new(arena, &conflict->condition, 1);
    if (conflict->values)
        self->values = evaluator_new(arena, conflict->values, table->width);
    arena_defer(arena, release, self);
    return self;
}

/* target[i] = source[rows[i]]. The target may be the source if the rows ascend. */
static void gather_rows(uint32_t *target, const uint32_t *source, const uint32_t *rows, size_t count) {
    for (size_t i = 0; i < count; i++)
        target[i] = source[rows[i]];
}

/* Finding the rows that are met */

/* `entries` has the key's `held` columns. Keeps those whose period overlaps that of the row that found them. */
static void keep_overlapping(const stored_key *key, const window *rows, silt_arena *scratch, silt_batch *entries,
                             uint32_t *found_by) {
    const silt_column *start = &entries->columns[key->compared.items[key->fields.count]];
    const silt_column *end = &entries->columns[key->compared.items[key->fields.count + 1]];
    const silt_column *own = rows->rows.columns;
    uint32_t *kept = ARENA_ARRAY(scratch, uint32_t, entries->row_count);
    size_t count = 0;
    for (size_t i = 0; i < entries->row_count; i++) {
        if (key_compare_cells(start, i, &own[key->table->period.end], found_by[i]) < 0 &&
            key_compare_cells(end, i, &own[key->table->period.start], found_by[i]) > 0) {
            found_by[count] = found_by[i];
            kept[count++] = (uint32_t)i;
        }
    }
    *entries = batch_filter(scratch, entries, NULL, kept, count);
}

static bool meet_by_key(table_conflicts *self, const stored_key *key, window *rows, silt_error *err) {
    silt_arena *scratch = &self->edits->scratch;
    store_txn *txn = self->edits->request.txn;
    silt_batch probes = rows_pick(scratch, &rows->rows, key->fields);
    uint32_t *asked = ARENA_ARRAY(scratch, uint32_t, probes.row_count);
    size_t count = 0;
    for (size_t i = 0; i < probes.row_count; i++) {
        bool is_decided = rows->first_met[i] != UINT32_MAX && self->conflict->action != TABLE_CONFLICT_REPLACE;
        asked[count] = (uint32_t)i;
        count += !is_decided && !keys_have_null(probes.columns, probes.column_count, i);
    }
    if (!count)
        return true;
    probes = batch_filter(scratch, &probes, NULL, asked, count);
    silt_batch found;
    const uint32_t *probe_of;
    TRY(table_look_up(txn, key->id, &probes, first_columns(scratch, key->held.count), scratch, &found, &probe_of, err));
    uint32_t *found_by = ARENA_ARRAY(scratch, uint32_t, found.row_count);
    gather_rows(found_by, asked, probe_of, found.row_count);
    if (key->is_without_overlaps && found.row_count)
        keep_overlapping(key, rows, scratch, &found, found_by);
    if (!found.row_count)
        return true;
    if (key->index) {
        probes = rows_pick(scratch, &found, table_key_columns(scratch, key, self->table->layout.key));
        TRY(table_look_up(txn, self->table->id, &probes, self->primary.held, scratch, &found, &probe_of, err));
        if (found.row_count != probes.row_count) {
            return silt_fail(err, SILT_DAMAGED, NO_SPAN, "index \"%s\" of table \"%s\" lists a row that is not there",
                             key->index->name, self->table->name);
        }
    }
    for (int c = 0; c < self->table->width; c++)
        found.columns[c].type = self->table->fields[c].type;
    for (size_t i = 0; i < found.row_count; i++) {
        rows->first_met[found_by[i]] = MIN(rows->first_met[found_by[i]], (uint32_t)rows->met_by.count);
        ARENA_PUSH(scratch, &rows->met_by, found_by[i]);
    }
    row_copies_append(&self->met, &found);
    return true;
}

/* Cutting the run */

/* Where two rows claim one value, the run ends before the later. Hashes that collide only make it shorter. */
static void claim_value(window *rows, uint64_t hash, uint32_t row) {
    size_t slot = hash & rows->claim_mask;
    while (rows->claims[slot].row && rows->claims[slot].hash != hash)
        slot = (slot + 1) & rows->claim_mask;
    const uint32_t other = rows->claims[slot].row;
    if (other && other != row + 1)
        rows->run = MIN(rows->run, MAX(other - 1, row));
    rows->claims[slot] = (claim){hash, other ? MIN(other, row + 1) : row + 1};
}

/* Row i of `values` belongs to the window's row owners[i]. */
static void claim_keys(table_conflicts *self, window *rows, const silt_batch *values, const uint32_t *owners) {
    silt_arena *scratch = &self->edits->scratch;
    const bool skips_met = self->conflict->action == TABLE_CONFLICT_IGNORE;
    for (int k = 0; k < self->key_count; k++) {
        silt_batch key = rows_pick(scratch, values, self->keys[k].fields);
        const uint64_t *hashes = keys_hash(scratch, &key);
        for (size_t i = 0; i < values->row_count; i++) {
            const uint32_t row = owners ? owners[i] : (uint32_t)i;
            if (row < rows->run && !keys_have_null(key.columns, key.column_count, i) &&
                !(skips_met && rows->first_met[row] != UINT32_MAX))
                claim_value(rows, hashes[i] * (2 * (uint64_t)k + 3), row);
        }
    }
}

/* A number that is given after one that is made could turn out to be the same. */
static void cut_at_given_number(const silt_column *numbers, window *rows) {
    for (size_t i = 1; i < rows->run; i++) {
        if (edits_wants_number(numbers, i - 1) && !edits_wants_number(numbers, i))
            rows->run = i;
    }
}

static void cut_run(table_conflicts *self, window *rows) {
    silt_arena *scratch = &self->edits->scratch;
    size_t slot_count = 4;
    while (slot_count < 3 * rows->run * (size_t)self->key_count + 2 * rows->met_by.count)
        slot_count *= 2;
    rows->claims = ARENA_ZEROS(scratch, claim, slot_count);
    rows->claim_mask = slot_count - 1;
    if (self->table->auto_increment >= 0)
        cut_at_given_number(&rows->rows.columns[self->table->auto_increment], rows);
    claim_keys(self, rows, &rows->rows, NULL);
    if (self->conflict->action == TABLE_CONFLICT_IGNORE || !rows->met_by.count)
        return;
    silt_batch keys = rows_pick(scratch, &self->met.rows, self->table->layout.key);
    const uint64_t *hashes = keys_hash(scratch, &keys);
    for (size_t i = 0; i < keys.row_count; i++)
        claim_value(rows, hashes[i], rows->met_by.items[i]);
}

/* Writing the run */

static bool note_written(table_conflicts *self, const silt_batch *rows, silt_error *err) {
    const bool *repeats;
    return seen_keys_add(&self->written, rows, &self->edits->scratch, &repeats, err);
}

static bool check_unwritten(table_conflicts *self, const silt_batch *old, silt_error *err) {
    const bool *is_written = seen_keys_find(&self->written, old, &self->edits->scratch);
    for (size_t i = 0; i < old->row_count; i++) {
        if (!is_written[i])
            continue;
        silt_arena *scratch = &self->edits->scratch;
        const silt_column_list key = self->keys[0].fields;
        error_set(err, SILT_CARDINALITY, NO_SPAN,
                  "ON CONFLICT DO UPDATE cannot affect the row with %s of table \"%s\" a second time",
                  keys_describe(scratch, self->table, key, batch_pick(scratch, old, key), i), self->table->name);
        return silt_hint(err, "Insert each key once, or use ON DUPLICATE KEY UPDATE, which applies one after another.");
    }
    return true;
}

/* The rows of earlier runs, which no lookup finds while they are not settled. */
static bool meet_unsettled(table_conflicts *self, window *rows, silt_error *err) {
    if (self->conflict->action == TABLE_CONFLICT_UPDATE_ONCE)
        return check_unwritten(self, &rows->rows, err);
    const bool *is_written = seen_keys_find(&self->written, &rows->rows, &self->edits->scratch);
    for (size_t i = 0; i < rows->rows.row_count; i++)
        rows->first_met[i] = is_written[i] ? 0 : rows->first_met[i]; /* Which row it meets is never asked. */
    return true;
}

/* Lists the rows of the run that meet a row, or those that do not. */
static uint32_t *list_rows(silt_arena *scratch, const window *rows, bool have_met, size_t *count) {
    uint32_t *listed = ARENA_ARRAY(scratch, uint32_t, rows->run);
    *count = 0;
    for (size_t i = 0; i < rows->run; i++) {
        listed[*count] = (uint32_t)i;
        *count += (rows->first_met[i] != UINT32_MAX) == have_met;
    }
    return listed;
}

/* May shorten the run, since an update can give a row a key that a later one asks for. */
static bool update_met(table_conflicts *self, window *rows, silt_batch *updated, silt_error *err) {
    silt_arena *scratch = &self->edits->scratch;
    size_t count;
    uint32_t *owners = list_rows(scratch, rows, true, &count);
    if (!count)
        return true;
    uint32_t *chosen = ARENA_ARRAY(scratch, uint32_t, count);
    gather_rows(chosen, rows->first_met, owners, count);
    silt_batch old = batch_gather(scratch, &self->met.rows, chosen, count);
    silt_batch input = batch_filter(scratch, &rows->input, NULL, owners, count);
    TRY(self->is_one_step || check_unwritten(self, &old, err));
    silt_batch both = rows_beside(scratch, &old, &input);
    if (self->condition) {
        TRY(evaluator_select(self->condition, &both, scratch, chosen, &count, err));
        if (!count)
            return true;
        both = batch_filter(scratch, &both, NULL, chosen, count);
        gather_rows(owners, owners, chosen, count);
    }
    const int width = self->table->width;
    *updated = batch_new(scratch, width, count);
    TRY(evaluator_run(self->values, &both, scratch, updated->columns, err));
    claim_keys(self, rows, updated, owners);
    while (count && owners[count - 1] >= rows->run)
        count--;
    updated->row_count = count;
    old = (silt_batch){count, width, both.columns};
    input = (silt_batch){count, both.column_count - width, both.columns + width};
    return edits_update(self->edits, &old, updated, &input, err);
}

static bool delete_met(table_conflicts *self, const window *rows, silt_error *err) {
    silt_arena *scratch = &self->edits->scratch;
    uint32_t *listed = ARENA_ARRAY(scratch, uint32_t, rows->met_by.count);
    size_t count = 0;
    for (size_t i = 0; i < rows->met_by.count; i++) {
        listed[count] = (uint32_t)i;
        count += rows->met_by.items[i] < rows->run;
    }
    if (!count)
        return true;
    silt_batch old = batch_filter(scratch, &self->met.rows, NULL, listed, count);
    if (self->key_count > 1) {
        silt_batch keys = rows_pick(scratch, &old, self->table->layout.key);
        const uint32_t *distinct = keys_last_rows(scratch, &keys, &count);
        old = batch_filter(scratch, &old, NULL, distinct, count);
    }
    return edits_delete(self->edits, &old, NULL, err);
}

/* As in MariaDB, a row that is not inserted leaves its number to the next, and the gap comes after the statement. */
static void count_unused_numbers(table_conflicts *self, const window *rows) {
    const silt_column *numbers = &rows->rows.columns[self->table->auto_increment];
    for (size_t i = 0; i < rows->run; i++)
        self->unused_numbers += rows->first_met[i] != UINT32_MAX && edits_wants_number(numbers, i);
}

/* `is_last` says that no rows follow the window. */
static bool write_run(table_conflicts *self, window *rows, bool is_last, silt_error *err) {
    silt_arena *scratch = &self->edits->scratch;
    silt_batch updated = {0};
    if (self->values)
        TRY(update_met(self, rows, &updated, err));
    if (self->conflict->action == TABLE_CONFLICT_REPLACE) {
        TRY(delete_met(self, rows, err));
        memset(rows->first_met, 0xFF, rows->run * sizeof *rows->first_met);
    }
    if (self->table->auto_increment >= 0)
        count_unused_numbers(self, rows);
    size_t count;
    const uint32_t *listed = list_rows(scratch, rows, false, &count);
    silt_batch input = batch_filter(scratch, &rows->input, NULL, listed, count);
    silt_batch inserted = {count, self->table->width, input.columns};
    TRY(edits_insert(self->edits, &inserted, &input, err));
    const bool notes = self->is_one_step || self->conflict->action == TABLE_CONFLICT_UPDATE_ONCE;
    if (notes && !(is_last && rows->run == rows->input.row_count))
        TRY(note_written(self, &updated, err) && note_written(self, &inserted, err));
    return self->is_one_step || table_writer_settle(self->edits->writer, err);
}

static bool write_waiting(table_conflicts *self, bool is_last, silt_error *err) {
    silt_arena *scratch = &self->edits->scratch;
    const silt_batch *waiting = &self->waiting.rows;
    for (size_t done = 0, size = BATCH_DEFAULT_ROWS; done < waiting->row_count;) {
        arena_reset(scratch);
        row_copies_clear(&self->met);
        window rows = {.run = MIN(size, waiting->row_count - done)};
        rows.input = batch_slice(scratch, waiting, done, rows.run);
        rows.input.kinds = NULL;
        rows.rows = (silt_batch){rows.run, self->table->width, rows.input.columns};
        rows.first_met = memset(ARENA_ARRAY(scratch, uint32_t, rows.run), 0xFF, rows.run * sizeof(uint32_t));
        TRY(!self->is_one_step || meet_unsettled(self, &rows, err));
        for (int k = 0; k < self->key_count; k++)
            TRY(meet_by_key(self, &self->keys[k], &rows, err));
        cut_run(self, &rows);
        TRY(write_run(self, &rows, is_last && done + rows.run == waiting->row_count, err));
        done += rows.run;
        size = MIN(MAX(2 * rows.run, LEAST_WINDOW), self->is_one_step ? BATCH_DEFAULT_ROWS : MOST_WINDOW);
    }
    row_copies_clear(&self->waiting);
    return true;
}

bool conflicts_write(table_conflicts *self, const silt_batch *input, silt_error *err) {
    silt_batch rows = {input->row_count, self->table->width, input->columns};
    TRY(edits_check(self->edits, &rows, true, err));
    row_copies_append(&self->waiting, input);
    return !row_copies_are_full(&self->waiting) || write_waiting(self, false, err);
}

bool conflicts_finish(table_conflicts *self, silt_error *err) {
    TRY(write_waiting(self, true, err));
    if (self->unused_numbers)
        store_take_numbers(self->edits->request.txn, self->table->id, STORE_AUTO_INCREMENT, 1, self->unused_numbers);
    return true;
}
