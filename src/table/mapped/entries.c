#include "table/mapped/entries.h"

#include "column/print.h"
#include "store/groups.h"
#include "store/keys.h"

enum { FEW_ROWS = 8 };

void marked_rows_append(const mapped_history *mapping, row_buffer *buffer, const silt_column *columns,
                        const int64_t *kinds, const uint32_t *rows, size_t count) {
    if (!count)
        return;
    SCOPED(arena_free) silt_arena scratch = {0};
    silt_column *all = ARENA_ARRAY(&scratch, silt_column, mapping->width + 1);
    memcpy(all, columns, sizeof *all * (size_t)mapping->width);
    all[mapping->width] = rows_numbers((int64_t *)kinds);
    const size_t first = buffer->batch.row_count;
    rows_append(buffer, all, rows, count);
    rows_own_text(buffer, first);
}

marked_rows marked_rows_of(const mapped_history *mapping, const row_buffer *buffer) {
    const silt_batch *batch = &buffer->batch;
    return (marked_rows){batch->columns, batch->row_count ? batch->columns[mapping->width].i64 : NULL,
                         batch->row_count};
}

bool marked_rows_equal(const mapped_history *mapping, const silt_column *a, size_t i, const silt_column *b, size_t j) {
    for (int c = 0; c < mapping->width; c++) {
        const bool is_double = a[c].type->storage == STORAGE_F64 && !column_is_null(&a[c], i);
        TRY(key_compare_cells(&a[c], i, &b[c], j) == 0 && (!is_double || a[c].i64[i] == b[c].i64[j]));
    }
    return true;
}

const uint32_t *entries_key_starts(silt_arena *arena, const silt_column *keys, int width, size_t count,
                                   size_t *key_count) {
    uint8_t *is_new = arena_zeroed(arena, count + 1);
    for (int c = 0; c < width; c++) {
        const silt_column *key = &keys[c];
        if (key->type->storage == STORAGE_I64) {
            for (size_t i = 1; i < count; i++)
                is_new[i] |= key->i64[i] != key->i64[i - 1];
        } else if (key->type->storage == STORAGE_TEXT) {
            for (size_t i = 1; i < count; i++)
                is_new[i] |= !text_equal(&key->texts[i], &key->texts[i - 1]);
        } else {
            for (size_t i = 1; i < count; i++)
                is_new[i] |= key_compare_cells(key, i, key, i - 1) != 0;
        }
    }
    is_new[0] = true;
    uint32_t *starts = ARENA_ARRAY(arena, uint32_t, count + 1);
    size_t found = 0;
    for (size_t i = 0; i < count; i++) {
        starts[found] = (uint32_t)i;
        found += is_new[i];
    }
    starts[found] = (uint32_t)count;
    *key_count = found;
    return starts;
}

/* Netting */

typedef struct {
    const mapped_history *mapping;
    const silt_column *columns;
} row_order;

static int compare_rows(const void *left, const void *right, void *context) {
    const row_order *self = context;
    const uint32_t a = *(const uint32_t *)left, b = *(const uint32_t *)right;
    for (int c = 0; c < self->mapping->width; c++) {
        const int order = key_compare_cells(&self->columns[c], a, &self->columns[c], b);
        if (order)
            return order;
    }
    return KEY_ORDER(a, b);
}

static int compare_numbers(const void *a, const void *b) {
    return KEY_ORDER(*(const uint32_t *)a, *(const uint32_t *)b);
}

/* Drops from the ascending `rows` each pair of equal ones of which one is taken back, as the low bit of its kind says
 * if `taken` is -1, and otherwise its kind being `taken`. The earliest rows go first. Gives how many are left. */
static size_t cancel_pairs(const mapped_history *mapping, marked_rows all, int64_t taken, uint32_t *rows,
                           size_t count) {
#define IS_TAKEN(row) (taken < 0 ? row_kind_retracts((uint8_t)all.kinds[row]) : all.kinds[row] == taken)
    row_order order = {mapping, all.columns};
    const bool is_sorted = count > FEW_ROWS;
    if (is_sorted)
        qsort_r(rows, count, sizeof *rows, compare_rows, &order);
    size_t kept = 0;
    for (size_t i = 0, search_from = 0; i < count; i++) {
        const uint32_t row = rows[i];
        if (row == UINT32_MAX)
            continue;
        bool is_cancelled = false;
        size_t j = is_sorted ? MAX(search_from, i + 1) : i + 1;
        for (; j < count && !is_cancelled; j++) {
            if (rows[j] == UINT32_MAX)
                continue;
            const bool is_equal = marked_rows_equal(mapping, all.columns, row, all.columns, rows[j]);
            if (is_sorted && !is_equal)
                break;
            is_cancelled = is_equal && IS_TAKEN(row) != IS_TAKEN(rows[j]);
            rows[j] = is_cancelled ? UINT32_MAX : rows[j];
        }
        search_from = j;
        if (!is_cancelled)
            rows[kept++] = row;
    }
    if (is_sorted)
        qsort(rows, kept, sizeof *rows, compare_numbers);
    return kept;
#undef IS_TAKEN
}

size_t entries_held(const mapped_history *mapping, marked_rows entries, size_t first, size_t end, uint32_t *out) {
    size_t count = 0;
    bool has_taken = false;
    for (size_t i = first; i < end; i++) {
        const int64_t kind = entries.kinds[i];
        if (kind == ENTRY_REPLACED || kind == ENTRY_LOST_ALL)
            count = 0;
        if (kind <= ENTRY_TAKEN_BACK)
            out[count++] = (uint32_t)i;
        has_taken |= kind == ENTRY_TAKEN_BACK;
    }
    if (!has_taken)
        return count;
    const size_t left = cancel_pairs(mapping, entries, ENTRY_TAKEN_BACK, out, count);
    count = 0;
    for (size_t i = 0; i < left; i++) {
        if (entries.kinds[out[i]] != ENTRY_TAKEN_BACK)
            out[count++] = out[i];
    }
    return count;
}

/* Judging */

typedef struct {
    const mapped_history *mapping;
    marked_rows changes;
    bool takes_all;
    uint32_t *rows; /* Of each entry. */
    int64_t *kinds;
    size_t count;
} change_judge;

static void add_entry(change_judge *self, uint32_t row, entry_kind kind) {
    self->rows[self->count] = row;
    self->kinds[self->count++] = kind;
}

static size_t count_kind(const change_judge *self, const uint32_t *rows, size_t count, unsigned kinds) {
    size_t found = 0;
    for (size_t i = 0; i < count; i++)
        found += kinds >> self->changes.kinds[rows[i]] & 1;
    return found;
}

/* `rows` are one unit's changes to one key. What is gained comes first, so the key is empty only if it ends so. */
static void judge_key(change_judge *self, uint32_t *rows, size_t count) {
    enum { RETRACTIONS = CHANGES_UPDATE_BEFORE | CHANGES_DELETE };
    const int64_t *kinds = self->changes.kinds;
    const size_t all_taken = count_kind(self, rows, count, RETRACTIONS);
    if (all_taken && all_taken < count)
        count = cancel_pairs(self->mapping, self->changes, -1, rows, count);
    const size_t taken = count_kind(self, rows, count, RETRACTIONS);
    const bool is_emptied = self->takes_all && taken && taken == all_taken;
    const bool has_updates = count_kind(self, rows, count, CHANGES_UPDATE_AFTER);
    size_t overwritten = 0;
    for (size_t i = 0; i < count; i++) {
        if (row_kind_retracts((uint8_t)kinds[rows[i]]))
            continue;
        const bool overwrites =
            overwritten < taken && (is_emptied || !has_updates || kinds[rows[i]] == ROW_UPDATE_AFTER);
        const entry_kind replacing = is_emptied && !overwritten ? ENTRY_REPLACED : ENTRY_OVERWROTE;
        add_entry(self, rows[i], overwrites ? replacing : ENTRY_ADDED);
        overwritten += overwrites;
    }
    for (size_t i = 0; taken && !is_emptied && i < count; i++) {
        if (row_kind_retracts((uint8_t)kinds[rows[i]]))
            add_entry(self, rows[i], ENTRY_TAKEN_BACK);
    }
    if (count && taken == count)
        add_entry(self, rows[0], is_emptied ? ENTRY_LOST_ALL : ENTRY_LOST_SOME);
}

/* A tombstone holds nothing of a row but its key, so erasing the row leaves it in place. */
static void blank_tombstones(const change_judge *self, silt_column *columns, silt_arena *arena) {
    uint8_t *is_key = arena_zeroed(arena, (size_t)self->mapping->width);
    for (int k = 0; k < self->mapping->key.count; k++)
        is_key[self->mapping->key.items[k]] = true;
    for (size_t i = 0; i < self->count; i++) {
        for (int c = 0; self->kinds[i] >= ENTRY_LOST_SOME && c < self->mapping->width; c++) {
            if (is_key[c])
                continue;
            const size_t width = type_width(columns[c].type);
            memset((char *)columns[c].values + i * width, 0, width);
            column_set_null(arena, &columns[c], self->count, i);
        }
    }
}

marked_rows entries_of_changes(const mapped_history *mapping, marked_rows changes, const uint32_t *units,
                               bool takes_all, silt_arena *arena) {
    if (!changes.count)
        return changes;
    const silt_batch batch = {changes.count, mapping->width, (silt_column *)changes.columns};
    const silt_column *keys = batch_pick(arena, &batch, mapping->key);
    uint32_t *order = rows_sort(arena, keys, mapping->key.count, changes.count);
    change_judge self = {mapping, changes, takes_all, ARENA_ARRAY(arena, uint32_t, 2 * changes.count),
                         ARENA_ARRAY(arena, int64_t, 2 * changes.count)};
    for (size_t first = 0, end = 1; first < changes.count; first = end++) {
        while (end < changes.count && (!units || units[order[first]] == units[order[end]]) &&
               key_compare(keys, order[first], keys, order[end], mapping->key.count) == 0)
            end++;
        judge_key(&self, order + first, end - first);
    }
    silt_column *columns = batch_gather(arena, &batch, self.rows, self.count).columns;
    blank_tombstones(&self, columns, arena);
    return (marked_rows){columns, self.kinds, self.count};
}

/* Storing */

const char *entries_key_text(const mapped_history *mapping, const silt_column *columns, size_t row, silt_arena *arena) {
    SCOPED(buffer_free) silt_buffer text = {0};
    for (int k = 0; k < mapping->key.count; k++) {
        const int column = mapping->key.items[k];
        const silt_field *field = &mapping->versions.fields[column];
        const silt_value value = column_get(&columns[column], row);
        buffer_printf(&text, "%s%s = ", k ? ", " : "", field->name);
        print_value(&text, field->type, &value, mapping->zone);
    }
    return arena_strdup(arena, buffer_string(&text));
}

static bool check_not_null(const mapped_history *mapping, marked_rows entries, int column, const char *option,
                           silt_arena *arena, silt_error *err) {
    const uint8_t *nulls = entries.columns[column].nulls;
    for (size_t i = 0; nulls && i < entries.count; i++) {
        if (!nulls[i] || !entry_is_version(entries.kinds[i]))
            continue;
        error_set(err, SILT_NOT_NULL, NO_SPAN, "column \"%s\" is NULL in a row with %s, but it is the '%s' of \"%s\"",
                  mapping->versions.fields[column].name, entries_key_text(mapping, entries.columns, i, arena), option,
                  mapping->versions.name);
        return silt_hint(err,
                         "Give the row a value there. A view can do so with COALESCE, or leave it out with WHERE.");
    }
    return true;
}

bool entries_check(const mapped_history *mapping, marked_rows entries, silt_error *err) {
    SCOPED(arena_free) silt_arena arena = {0};
    for (int k = 0; k < mapping->key.count; k++)
        TRY(check_not_null(mapping, entries, mapping->key.items[k], "history.business-key", &arena, err));
    TRY(check_not_null(mapping, entries, mapping->valid, "history.valid-time", &arena, err));
    return check_not_null(mapping, entries, mapping->recorded, "history.recorded-time", &arena, err);
}

bool entries_write(store_txn *txn, const mapped_history *mapping, marked_rows entries, silt_error *err) {
    if (!entries.count)
        return true;
    TRY(entries_check(mapping, entries, err));
    SCOPED(arena_free) silt_arena arena = {0};
    const stored_table *table = &mapping->versions;
    const int64_t first_arrival = store_take_numbers(txn, table->id, STORE_ROW_IDS, 1, (int64_t)entries.count);
    int64_t *arrivals = ARENA_ARRAY(&arena, int64_t, MIN(entries.count, BATCH_DEFAULT_ROWS));
    silt_batch batch = batch_new(&arena, table->width, 0);
    for (size_t first = 0; first < entries.count; first += batch.row_count) {
        batch.row_count = MIN(entries.count - first, BATCH_DEFAULT_ROWS);
        for (int c = 0; c < mapping->width; c++)
            batch.columns[c] = column_slice(&entries.columns[c], first);
        for (size_t i = 0; i < batch.row_count; i++)
            arrivals[i] = first_arrival + (int64_t)(first + i);
        batch.columns[mapping->width + ENTRY_ARRIVAL] = rows_numbers(arrivals);
        batch.columns[mapping->width + ENTRY_KIND] = rows_numbers((int64_t *)entries.kinds + first);
        TRY(store_write(txn, table->id, STORE_STRICT, &batch, err));
    }
    return true;
}

bool entries_settle(store_txn *txn, const mapped_history *mapping, silt_error *err) {
    SCOPED(arena_free) silt_arena arena = {0};
    const silt_value *duplicate = NULL;
    TRY(store_settle(txn, mapping->versions.id, &arena, &duplicate, err));
    return !duplicate ||
           silt_fail(err, SILT_DAMAGED, NO_SPAN, "two versions of \"%s\" have one number", mapping->versions.name);
}

bool entries_visit(store_txn *txn, const mapped_history *mapping, entries_visitor visit, void *context,
                   silt_error *err) {
    SCOPED(arena_free) silt_arena arena = {0};
    const int width = mapping->versions.width;
    const store_query query = {mapping->versions.id, STORE_SEES_OWN, STORE_PRESENT};
    store_scan *scan;
    TRY(store_scan_open_grouped(txn, &query, mapping->key.count, &arena, &scan, err));
    for (size_t p = 0; p < store_piece_count(scan); p++) {
        SCOPED(arena_free) silt_arena scratch = {0};
        store_piece *piece;
        size_t count = 0;
        TRY(store_piece_open(scan, p, &scratch, &piece, &count, err));
        if (!count)
            continue;
        silt_column *columns = ARENA_ARRAY(&scratch, silt_column, width + 2);
        for (int c = 0; c < width + 2; c++) {
            const int stamp = c == width ? STORE_START_TXN : STORE_START_US;
            TRY(store_piece_column(piece, c < width ? c : stamp, 0, NULL, count, &columns[c], err));
            columns[c].type = c < width ? mapping->versions.fields[c].type : &type_bigint;
        }
        TRY(visit(context, (marked_rows){columns, columns[mapping->width + ENTRY_KIND].i64, count}, &scratch, err));
    }
    return true;
}
