/* From a piece of versions to changes. A version that a commit made is a row gained. One that it ended is the row that
 * it was while current, less the row that it is now; either of those may be outside the scan's window. */
#include "table/change_set.h"

#include "store/keys.h"
#include "table/mapped/read.h"
#include "table/source_parts.h"

typedef struct {
    uint32_t *versions;
    uint8_t *kinds;
    size_t count;
} change_list;

typedef struct {
    silt_reader reader;
    const change_set *set;
    silt_arena *arena;
    store_piece *piece; /* NULL if the versions are held. */
    size_t version_count;
    silt_column *columns; /* Of all the versions, at backlog_column, once they have been read. */
    change_list changes;  /* Without `versions`, each version is an insert. */
    size_t first, next;
} change_reader;

static const store_stamp open_end = {STORE_OPEN_TXN, STORE_OPEN_END_US};
static const store_stamp uncommitted = {STORE_OPEN_TXN - 1, STORE_OPEN_END_US - 1};

static bool is_end_column(int column) {
    return column == STORE_END_TXN || column == STORE_END_US || column == STORE_END_OP;
}

static int place_of(const change_reader *self, int column) {
    return column >= 0 && self->set->places ? self->set->places[column] : column;
}

static bool read_raw(const change_reader *self, int column, silt_column *out, silt_error *err) {
    const silt_batch *held = &self->set->held;
    column = place_of(self, column);
    if (self->piece)
        return store_piece_column(self->piece, column, 0, NULL, self->version_count, out, err);
    *out = held->columns[backlog_column(held->column_count - BACKLOG_HIDDEN_COLUMNS, column)];
    return true;
}

static void make_current(silt_arena *arena, int column, silt_column *ends, size_t count, size_t row) {
    if (column != STORE_END_US) {
        column_set_null(arena, ends, count, row);
        return;
    }
    ends->i64[row] = STORE_OPEN_END_US;
    if (ends->nulls)
        ends->nulls[row] = 0;
}

/* Takes back the ends that came after the feed's commit. */
static bool hide_later_ends(const change_reader *self, int column, silt_column *out, silt_error *err) {
    silt_column ends;
    TRY(read_raw(self, STORE_END_TXN, &ends, err));
    *out = column_clone(self->arena, out, self->version_count);
    for (size_t i = 0; i < self->version_count; i++) {
        if (!column_is_null(&ends, i) && ends.i64[i] > self->set->feed.stamp.txn)
            make_current(self->arena, column, out, self->version_count, i);
    }
    return true;
}

/* Gives the transaction's own starts and ends the stamp of its commit. */
static bool stamp_own(const change_reader *self, int column, silt_column *out, silt_error *err) {
    const store_stamp stamp = self->set->feed.stamp;
    if (!stamp.txn || !out->nulls || column == STORE_START_OP || column == STORE_END_OP)
        return true;
    silt_column endings = {0};
    TRY(!is_end_column(column) || read_raw(self, STORE_END_OP, &endings, err));
    *out = column_clone(self->arena, out, self->version_count);
    for (size_t i = 0; out->nulls && i < self->version_count; i++) {
        if (out->nulls[i] && !column_is_null(&endings, i)) {
            out->i64[i] = column == STORE_START_TXN || column == STORE_END_TXN ? stamp.txn : stamp.time_us;
            out->nulls[i] = 0;
        }
    }
    return true;
}

/* A column of every version, as it is just after the feed's commit. */
static bool read_whole(change_reader *self, int column, const silt_column **out, silt_error *err) {
    silt_column *known = &self->columns[backlog_column(self->set->read->stored->width, column)];
    *out = known;
    if (known->type)
        return true;
    silt_column values;
    TRY(read_raw(self, column, &values, err));
    const bool is_past = self->set->feed.kind == FEED_ROWS_AT || self->set->feed.kind == FEED_COMMIT;
    if (is_past && is_end_column(column))
        TRY(hide_later_ends(self, column, &values, err));
    else if (!is_past && column < 0)
        TRY(stamp_own(self, column, &values, err));
    *known = values;
    return true;
}

typedef struct {
    const silt_column *start_txn, *start_us, *end_txn, *end_us, *end_op;
} lifetimes;

static bool read_lifetimes(change_reader *self, lifetimes *out, silt_error *err) {
    return read_whole(self, STORE_START_TXN, &out->start_txn, err) &&
           read_whole(self, STORE_START_US, &out->start_us, err) &&
           read_whole(self, STORE_END_TXN, &out->end_txn, err) && read_whole(self, STORE_END_US, &out->end_us, err) &&
           read_whole(self, STORE_END_OP, &out->end_op, err);
}

static store_stamp stamp_at(const silt_column *txns, const silt_column *times, size_t row) {
    return column_is_null(txns, row) ? uncommitted : (store_stamp){txns->i64[row], times->i64[row]};
}

static bool is_between(store_range txns, store_range times, store_stamp stamp) {
    return txns.least <= stamp.txn && stamp.txn <= txns.most && times.least <= stamp.time_us &&
           stamp.time_us <= times.most;
}

/* Whether the scan gives the version, or would if it had not ended. */
static bool is_given(const change_reader *self, const lifetimes *lives, size_t row, bool as_current) {
    const store_window *window = &self->set->window;
    const bool is_current = as_current || column_is_null(lives->end_op, row);
    return is_between(window->start_txn, window->start_us, stamp_at(lives->start_txn, lives->start_us, row)) &&
           is_between(window->end_txn, window->end_us,
                      is_current ? open_end : stamp_at(lives->end_txn, lives->end_us, row));
}

static change_list list_new(silt_arena *arena, size_t capacity) {
    return (change_list){ARENA_ARRAY(arena, uint32_t, capacity + 1), ARENA_ARRAY(arena, uint8_t, capacity + 1)};
}

static void list_add(change_list *list, size_t version, silt_row_kind kind) {
    list->versions[list->count] = (uint32_t)version;
    list->kinds[list->count++] = (uint8_t)kind;
}

static bool choose_rows(change_reader *self, silt_error *err) {
    self->changes.count = self->version_count;
    if (self->set->read->time.form == READ_PRESENT)
        return true;
    lifetimes lives;
    TRY(read_lifetimes(self, &lives, err));
    self->changes = list_new(self->arena, self->version_count);
    for (size_t i = 0; i < self->version_count; i++) {
        if (is_given(self, &lives, i, false))
            list_add(&self->changes, i, ROW_INSERT);
    }
    self->changes.kinds = NULL;
    return true;
}

/* Whether the version after this one has the same key. */
static bool is_succeeded(change_reader *self, size_t row, bool *out, silt_error *err) {
    const silt_column_list key = self->set->read->stored->layout.key;
    *out = true;
    for (int c = 0; *out && c < key.count; c++) {
        const silt_column *values;
        TRY(read_whole(self, key.items[c], &values, err));
        *out = key_compare_cells(values, row, values, row + 1) == 0;
    }
    return true;
}

/* Whether the version after this one differs from it in anything that is read. */
static bool is_change_seen(change_reader *self, size_t row, bool *out, silt_error *err) {
    const stored_read *read = self->set->read;
    *out = false;
    for (int c = 0; !*out && c < read->table.column_count; c++) {
        const silt_column *values;
        if (!self->set->wanted[c])
            continue;
        TRY(read_whole(self, read_store_column(read->stored, c), &values, err));
        const bool is_number = !column_is_null(values, row) && values->type->storage == STORAGE_F64;
        *out = key_compare_cells(values, row, values, row + 1) != 0 ||
               (is_number && values->i64[row] != values->i64[row + 1]);
    }
    return true;
}

/* The commit has neither made nor ended it. */
static bool is_bystander(const change_reader *self, const lifetimes *lives, size_t row) {
    const stored_feed *feed = &self->set->feed;
    return feed->kind == FEED_COMMIT && column_is_null(lives->end_op, row) &&
           lives->start_txn->i64[row] != feed->stamp.txn;
}

/* Deletes come first and inserts last, so that rows which exclude one another are seldom there at once. */
static bool choose_changes(change_reader *self, silt_error *err) {
    const size_t count = self->version_count;
    lifetimes lives;
    TRY(read_lifetimes(self, &lives, err));
    change_list *changes = &self->changes;
    *changes = list_new(self->arena, 2 * count);
    change_list later[] = {list_new(self->arena, 2 * count), list_new(self->arena, count)};
    change_list *updates = &later[0];
    change_list *inserts = &later[1];
    for (size_t i = 0; i < count; i++) {
        if (is_bystander(self, &lives, i))
            continue;
        const bool was_given = !column_is_null(lives.end_op, i) && is_given(self, &lives, i, true);
        const bool is_now_given = is_given(self, &lives, i, false);
        bool is_update = was_given && is_now_given;
        bool is_seen = read_wants_end(self->set->read, self->set->wanted);
        const size_t old = i;
        if (was_given && !is_now_given && i + 1 < count && column_is_null(lives.end_op, i + 1) &&
            is_given(self, &lives, i + 1, false) && read_is_one_moment(self->set->read)) {
            TRY(is_succeeded(self, i, &is_update, err));
            TRY(!is_update || is_change_seen(self, i++, &is_seen, err));
        }
        if (is_update && is_seen) {
            list_add(updates, old, ROW_UPDATE_BEFORE);
            list_add(updates, i, ROW_UPDATE_AFTER);
        } else if (!is_update && was_given != is_now_given) {
            list_add(was_given ? changes : inserts, i, was_given ? ROW_DELETE : ROW_INSERT);
        }
    }
    const bool only_inserts = !changes->count && !updates->count;
    for (size_t l = 0; l < COUNT_OF(later); l++) {
        for (size_t i = 0; i < later[l].count; i++)
            list_add(changes, later[l].versions[i], later[l].kinds[i]);
    }
    if (only_inserts)
        changes->kinds = NULL;
    return true;
}

static bool next_run(silt_reader *base, size_t max_rows, size_t *count, uint8_t **kinds, silt_error *err) {
    (void)err;
    change_reader *self = (change_reader *)base;
    self->first = self->next;
    *count = MIN(max_rows, self->changes.count - self->first);
    *kinds = self->changes.kinds ? self->changes.kinds + self->first : NULL;
    *count += *count && *kinds && (*kinds)[*count - 1] == ROW_UPDATE_BEFORE;
    self->next += *count;
    return true;
}

static bool read_changed(change_reader *self, int column, const uint32_t *rows, size_t count, silt_column *out,
                         silt_error *err) {
    const change_list *changes = &self->changes;
    if (!changes->versions && column >= 0)
        return store_piece_column(self->piece, place_of(self, column), self->first, rows, count, out, err);
    const silt_column *whole;
    TRY(read_whole(self, column, &whole, err));
    uint32_t *versions = ARENA_ARRAY(self->arena, uint32_t, count);
    for (size_t i = 0; i < count; i++) {
        const size_t change = self->first + (rows ? rows[i] : i);
        versions[i] = changes->versions ? changes->versions[change] : (uint32_t)change;
    }
    *out = column_gather(self->arena, whole, versions, count);
    for (size_t i = 0; changes->kinds && is_end_column(column) && i < count; i++) {
        if (row_kind_retracts(changes->kinds[self->first + (rows ? rows[i] : i)]))
            make_current(self->arena, column, out, count, i);
    }
    return true;
}

static bool read_column(silt_reader *base, int column, const uint32_t *rows, size_t count, silt_column *out,
                        silt_error *err) {
    change_reader *self = (change_reader *)base;
    const stored_read *read = self->set->read;
    TRY(read_changed(self, read_store_column(read->stored, column), rows, count, out, err));
    read_present_column(read, column, count, self->arena, out);
    return true;
}

bool change_set_read(const change_set *set, size_t piece, silt_arena *arena, silt_reader **out, silt_error *err) {
    if (set->mapped)
        return mapped_set_read(set->mapped, piece, arena, out, err);
    change_reader *self = ARENA_NEW(arena, change_reader);
    *self = (change_reader){{.next = next_run, .column = read_column}, set, arena};
    *out = &self->reader;
    if (piece >= set->piece_count)
        return true;
    self->version_count = set->held.row_count;
    if (set->scans[0]) {
        const size_t first_count = store_piece_count(set->scans[0]);
        const bool is_first = piece < first_count;
        TRY(store_piece_open(set->scans[!is_first], is_first ? piece : piece - first_count, arena, &self->piece,
                             &self->version_count, err));
    }
    self->columns = ARENA_ZEROS(arena, silt_column, set->read->stored->width + BACKLOG_HIDDEN_COLUMNS);
    return !self->version_count || (feed_gives_rows(&set->feed) ? choose_rows : choose_changes)(self, err);
}
