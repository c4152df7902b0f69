#include "table/constraints.h"

#include "store/keys.h"
#include "table/row_copies.h"

enum {
    SCANNED_PER_LOOKUP = 16, /* Reading this many entries in order costs about as much as finding one. */
    FOUND_AT_ONCE = 1 << 16,
    MOST_PERIODS_SOUGHT = 32,
};

/* `columns` starts with the key's fields. */
static bool fail_clash(const stored_key *key, const silt_column *columns, size_t row, silt_error *err) {
    SCOPED(arena_free) silt_arena arena = {0};
    const stored_table *table = key->table;
    const char *values = keys_describe(&arena, table, key->fields, columns, row);
    const char *name = key->index ? arena_printf(&arena, "unique key \"%s\"", key->index->name) : "the primary key";
    if (key->is_without_overlaps) {
        return silt_fail(err, SILT_EXCLUSION, NO_SPAN,
                         "two rows with %s overlap in period \"%s\", which violates %s of table \"%s\"", values,
                         table->period.name, name, table->name);
    }
    return silt_fail(err, SILT_UNIQUE, NO_SPAN, "duplicate key %s violates %s of table \"%s\"", values, name,
                     table->name);
}

bool table_settle_key(store_txn *txn, const stored_key *key, silt_arena *arena, silt_error *err) {
    const silt_value *duplicate;
    TRY(store_settle(txn, key->id, arena, &duplicate, err));
    if (!duplicate)
        return true;
    silt_column *columns = ARENA_ARRAY(arena, silt_column, key->fields.count);
    for (int i = 0; i < key->fields.count; i++)
        columns[i] = column_repeat(arena, key->table->fields[key->fields.items[i]].type, duplicate[i], 1);
    return fail_clash(key, columns, 0, err);
}

/* Row `i` of `before` comes just before row `j` of `after`. Both have the key's `compared` columns. */
static bool check_pair(const stored_key *key, const silt_column *before, size_t i, const silt_column *after, size_t j,
                       silt_error *err) {
    const int width = key->fields.count;
    if (key->is_without_overlaps && key_compare_cells(&before[width + 1], i, &after[width], j) <= 0)
        return true;
    if (key_compare(before, i, after, j, width) != 0 || keys_have_null(after, width, j))
        return true;
    return fail_clash(key, after, j, err);
}

static bool check_neighbours(const stored_key *key, const silt_batch *entries, silt_error *err) {
    for (size_t i = 1; i < entries->row_count; i++)
        TRY(check_pair(key, entries->columns, i - 1, entries->columns, i, err));
    return true;
}

typedef struct {
    store_txn *txn;
    const stored_key *key;
    row_copies held;
} key_check;

static bool check_piece(void *context, const silt_batch *entries, silt_arena *arena, silt_error *err) {
    key_check *check = context;
    if (check->held.rows.row_count)
        TRY(check_pair(check->key, check->held.rows.columns, 0, entries->columns, 0, err));
    silt_batch last = batch_slice(arena, entries, entries->row_count - 1, 1);
    row_copies_clear(&check->held);
    row_copies_append(&check->held, &last);
    return check_neighbours(check->key, entries, err);
}

static bool check_within(store_txn *txn, const stored_key *key, const store_bound *bounds, int bound_count,
                         silt_error *err) {
    key_check check = {txn, key};
    store_query query = {key->id, STORE_SEES_OWN, STORE_PRESENT, bounds, bound_count};
    bool is_sound = table_visit(txn, &query, true, key->compared, check_piece, &check, err);
    row_copies_free(&check.held);
    return is_sound;
}

bool table_check_all(store_txn *txn, const stored_key *key, silt_error *err) {
    return check_within(txn, key, NULL, 0, err);
}

/* Reads only around one period, however many its key has. */
static bool check_period(store_txn *txn, const stored_key *key, const silt_batch *entries, size_t row,
                         silt_error *err) {
    const int width = key->fields.count;
    if (keys_have_null(entries->columns, width, row))
        return true;
    SCOPED(arena_free) silt_arena arena = {0};
    store_bound *bounds = ARENA_ARRAY(&arena, store_bound, width + 2);
    for (int i = 0; i < width; i++) {
        silt_value value = column_get(&entries->columns[i], row);
        bounds[i] = (store_bound){key->compared.items[i], value, value};
    }
    silt_value start = column_get(&entries->columns[width], row);
    silt_value end = column_get(&entries->columns[width + 1], row);
    bounds[width] = (store_bound){key->compared.items[width], NULL_VALUE, end};
    bounds[width + 1] = (store_bound){key->compared.items[width + 1], start, NULL_VALUE};
    return check_within(txn, key, bounds, width + 2, err);
}

static bool is_scan_cheaper(store_txn *txn, const stored_key *key, uint64_t lookups) {
    store_table_facts facts;
    return lookups >= BATCH_DEFAULT_ROWS && store_describe(txn, key->id, &facts) &&
           lookups * SCANNED_PER_LOOKUP >= facts.row_estimate;
}

/* Checks the entries with these values of the key's fields. */
static bool check_values(store_txn *txn, const stored_key *key, const silt_batch *values, silt_error *err) {
    if (is_scan_cheaper(txn, key, values->row_count))
        return table_check_all(txn, key, err);
    SCOPED(arena_free) silt_arena arena = {0};
    size_t distinct_count;
    const uint32_t *distinct = keys_last_rows(&arena, values, &distinct_count);
    uint32_t *rows = ARENA_ARRAY(&arena, uint32_t, distinct_count);
    size_t count = 0;
    for (size_t i = 0; i < distinct_count; i++) {
        rows[count] = distinct[i];
        count += !keys_have_null(values->columns, values->column_count, distinct[i]);
    }
    const arena_mark start = arena_here(&arena);
    /* One key may have any number of periods, so the lookups grow only while they find little. */
    for (size_t done = 0, step = 1; done < count;) {
        silt_batch probes = batch_gather(&arena, values, rows + done, MIN(step, count - done));
        probes.kinds = NULL;
        silt_batch entries;
        const uint32_t *found_by;
        TRY(table_look_up(txn, key->id, &probes, key->compared, &arena, &entries, &found_by, err));
        TRY(check_neighbours(key, &entries, err));
        done += probes.row_count;
        step = entries.row_count < FOUND_AT_ONCE / 4 ? MIN(4 * step, BATCH_DEFAULT_ROWS) : MAX(step / 2, 1);
        arena_rewind(&arena, start);
    }
    return true;
}

bool table_check_entries(store_txn *txn, const stored_key *key, const silt_batch *entries, silt_error *err) {
    if (!key->is_without_overlaps || entries->row_count > MOST_PERIODS_SOUGHT)
        return check_values(txn, key, &(silt_batch){entries->row_count, key->fields.count, entries->columns}, err);
    for (size_t row = 0; row < entries->row_count; row++)
        TRY(check_period(txn, key, entries, row, err));
    return true;
}

static bool check_held(key_check *check, silt_error *err) {
    TRY(!check->held.rows.row_count || check_values(check->txn, check->key, &check->held.rows, err));
    row_copies_clear(&check->held);
    return true;
}

static bool check_changed_piece(void *context, const silt_batch *values, silt_arena *arena, silt_error *err) {
    key_check *check = context;
    size_t count;
    const uint32_t *rows = keys_last_rows(arena, values, &count);
    silt_batch distinct = batch_filter(arena, values, NULL, rows, count);
    row_copies_append(&check->held, &distinct);
    return !row_copies_are_full(&check->held) || check_held(check, err);
}

bool table_check_change(store_txn *txn, const stored_key *key, uint64_t estimate, silt_error *err) {
    if (is_scan_cheaper(txn, key, estimate))
        return table_check_all(txn, key, err);
    key_check check = {txn, key};
    store_query query = {.table = key->id, .sight = STORE_SEES_CHANGE, .window = STORE_ALL_VERSIONS};
    silt_column_list fields = {key->compared.items, key->fields.count};
    bool is_sound =
        table_visit(txn, &query, false, fields, check_changed_piece, &check, err) && check_held(&check, err);
    row_copies_free(&check.held);
    return is_sound;
}

static bool has_written(const store_txn *txn, store_table_id id) {
    size_t count;
    const store_table_id *written = store_written_tables(txn, &count);
    for (size_t i = 0; i < count; i++) {
        if (written[i] == id)
            return true;
    }
    return false;
}

bool table_recheck(store_txn *txn, const stored_table *table, silt_error *err) {
    SCOPED(arena_free) silt_arena arena = {0};
    for (int i = table->is_key_without_overlaps ? TABLE_PRIMARY_KEY : 0; i < table->index_count; i++) {
        stored_key key = table_key_at(&arena, table, i);
        if (table_key_needs_check(&key) && store_has_missed(txn, key.id) && has_written(txn, key.id))
            TRY(table_check_change(txn, &key, 0, err));
    }
    return true;
}
