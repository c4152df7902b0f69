/* table/source_lookup.c: finds rows by their key, which a filter gives or a secondary index holds. */
#include "table/source_parts.h"

#include "store/keys.h"

/* Looking a row up costs about as much as scanning this many. */
enum { ROWS_PER_LOOKUP = 32, ALWAYS_LOOKED_UP = 256, MOST_LOOKED_UP = 1 << 17, MOST_INDEX_SCANS = 256 };

typedef VECTOR(silt_value) value_list;

/* Rows of values, one after another. */
typedef struct {
    value_list values;
    const silt_type **types;
    int width;
} key_list;

static int compare_keys(const void *a, const void *b, void *context) {
    const key_list *keys = context;
    int order = 0;
    for (int c = 0; c < keys->width && !order; c++)
        order = key_compare_values(keys->types[c]->storage, (const silt_value *)a + c, (const silt_value *)b + c);
    return order;
}

static key_list key_list_new(const read_opening *opening, const int *columns, int width) {
    key_list keys = {.types = ARENA_ARRAY(opening->arena, const silt_type *, width), .width = width};
    for (int c = 0; c < width; c++)
        keys.types[c] = store_type_of(opening->read->stored->fields[columns[c]].type->storage);
    return keys;
}

/* In order, and each once. */
static silt_batch key_batch(silt_arena *arena, key_list *keys) {
    const size_t width = (size_t)keys->width;
    const size_t count = keys->values.count / width;
    if (count > 1)
        qsort_r(keys->values.items, count, width * sizeof(silt_value), compare_keys, keys);
    silt_batch batch = batch_new(arena, keys->width, 0);
    for (size_t c = 0; c < width; c++)
        batch.columns[c] = column_new(arena, keys->types[c], count);
    for (size_t i = 0; i < count; i++) {
        const silt_value *key = keys->values.items + i * width;
        if (i && compare_keys(key - width, key, keys) == 0)
            continue;
        for (size_t c = 0; c < width; c++)
            column_set(arena, &batch.columns[c], count, batch.row_count, key[c]);
        batch.row_count++;
    }
    return batch;
}

/* Every combination of the pinned values, as they are stored. False if one cannot be computed. */
static bool pinned_keys(const read_opening *opening, read_pins pins, const int *columns, silt_batch *out) {
    const size_t width = (size_t)pins.count;
    size_t combinations = 1;
    for (size_t c = 0; c < width; c++)
        combinations *= pins.items[c]->values.count;
    key_list keys = key_list_new(opening, columns, pins.count);
    keys.values.items = ARENA_ARRAY(opening->arena, silt_value, combinations * width);
    for (size_t combination = 0; combination < combinations; combination++) {
        silt_value *key = keys.values.items + keys.values.count;
        bool has_null = false;
        for (size_t c = 0, rest = combination; c < width && !has_null; c++) {
            const read_limit *limit = pins.items[c];
            const silt_expr *value = limit->values.items[rest % limit->values.count];
            rest /= limit->values.count;
            silt_error ignored;
            TRY(read_evaluate(opening, value, &key[c], &ignored));
            has_null = key[c].is_null;
            if (!has_null)
                key[c] = limit_bound(opening->read, limit, value->type, key[c]).most;
        }
        keys.values.count += has_null ? 0 : width;
    }
    *out = key_batch(opening->arena, &keys);
    return true;
}

/* Where the table's key is in the index. */
static silt_column_list key_in_index(const read_opening *opening) {
    silt_column_list key = opening->read->stored->layout.key;
    int *places = ARENA_ZEROS(opening->arena, int, key.count);
    for (int i = 0; i < key.count; i++) {
        while (opening->read->access->index_columns.items[places[i]] != key.items[i])
            places[i]++;
    }
    return (silt_column_list){places, key.count};
}

static void add_keys(silt_arena *arena, const silt_column *columns, const uint8_t *is_outside, size_t count,
                     key_list *keys) {
    for (size_t i = 0; i < count; i++) {
        for (int c = 0; c < keys->width && !(is_outside && is_outside[i]); c++)
            ARENA_PUSH(arena, &keys->values, value_copy(arena, keys->types[c], column_get(&columns[c], i)));
    }
}

static void mark_outside(const silt_column *column, const store_bound *bound, size_t count, uint8_t *is_outside) {
    for (size_t i = 0; i < count; i++) {
        silt_value value = column_get(column, i);
        is_outside[i] |= value.is_null || key_compare_values(column->type->storage, &value, &bound->least) < 0 ||
                         (!bound->most.is_null && key_compare_values(column->type->storage, &value, &bound->most) > 0);
    }
}

static bool add_piece_keys(const read_opening *opening, const store_query *query, const store_scan *scan, size_t index,
                           key_list *keys, silt_error *err) {
    SCOPED(arena_free) silt_arena scratch = {0};
    store_piece *piece;
    size_t count;
    TRY(store_piece_open(scan, index, &scratch, &piece, &count, err));
    if (!count)
        return true;
    uint8_t *is_outside = ARENA_ZEROS(&scratch, uint8_t, count);
    for (int b = 0; b < query->bound_count; b++) {
        silt_column column;
        TRY(store_piece_column(piece, query->bounds[b].column, 0, NULL, count, &column, err));
        mark_outside(&column, &query->bounds[b], count, is_outside);
    }
    silt_column_list places = key_in_index(opening);
    silt_column *columns = ARENA_ARRAY(&scratch, silt_column, places.count);
    for (int c = 0; c < places.count; c++)
        TRY(store_piece_column(piece, places.items[c], 0, NULL, count, &columns[c], err));
    add_keys(opening->arena, columns, is_outside, count, keys);
    return true;
}

/* Row `row` of the pinned values, and what the filter says of the column after them. */
static store_query index_query(const read_opening *opening, const silt_batch *pinned, size_t row) {
    const read_access *access = opening->read->access;
    store_bound *bounds = ARENA_ARRAY(opening->arena, store_bound, pinned->column_count + 1);
    int count = 0;
    for (; count < pinned->column_count; count++) {
        silt_value value = column_get(&pinned->columns[count], row);
        bounds[count] = (store_bound){count, value, value};
    }
    for (int b = 0; b < opening->query.bound_count && pinned->column_count < access->index_columns.count; b++) {
        store_bound bound = opening->query.bounds[b];
        if (bound.column == access->index_columns.items[pinned->column_count])
            bounds[count++] = (store_bound){pinned->column_count, bound.least, bound.most};
    }
    return (store_query){access->index->id, STORE_SEES_OWN, STORE_PRESENT, bounds, count};
}

/* Gives up, with *is_found false, once the index has more rows than are worth looking up. */
static bool scan_index(const read_opening *opening, const silt_batch *pinned, key_list *keys, bool *is_found,
                       silt_error *err) {
    const uint64_t worthwhile = MIN(opening->facts.row_estimate / ROWS_PER_LOOKUP + ALWAYS_LOOKED_UP, MOST_LOOKED_UP);
    *is_found = pinned->row_count <= MOST_INDEX_SCANS;
    for (size_t row = 0; *is_found && row < pinned->row_count; row++) {
        store_query query = index_query(opening, pinned, row);
        store_scan *scan;
        TRY(store_scan_open(opening->txn, &query, false, opening->arena, &scan, err));
        /* Pieces have a thousand rows or more, but each segment can add a few that have hardly any. */
        *is_found = store_piece_count(scan) <= worthwhile / 1024 + 64;
        for (size_t piece = 0; *is_found && piece < store_piece_count(scan); piece++) {
            TRY(add_piece_keys(opening, &query, scan, piece, keys, err));
            *is_found = keys->values.count / (size_t)keys->width <= worthwhile;
        }
    }
    return true;
}

static bool indexed_keys(const read_opening *opening, silt_batch *out, bool *is_found, silt_error *err) {
    const read_access *access = opening->read->access;
    const silt_column_list key = opening->read->stored->layout.key;
    silt_batch pinned = {.row_count = 1};
    *is_found = !access->indexed.count || pinned_keys(opening, access->indexed, access->index_columns.items, &pinned);
    if (!*is_found)
        return true;
    key_list keys = key_list_new(opening, key.items, key.count);
    if (!access->index->is_unique || access->indexed.count < access->index->columns.count) {
        TRY(scan_index(opening, &pinned, &keys, is_found, err));
    } else if (pinned.row_count) {
        store_query query = {access->index->id, STORE_SEES_OWN, STORE_PRESENT};
        silt_batch found;
        const uint32_t *probes;
        TRY(store_lookup(opening->txn, &query, &pinned, key_in_index(opening), opening->arena, &found, &probes, err));
        add_keys(opening->arena, found.columns, NULL, found.row_count, &keys);
    }
    if (*is_found)
        *out = key_batch(opening->arena, &keys);
    return true;
}

/* A lookup gives all of a key's periods, of which a rate can have millions. A scan skips to those that are wanted. */
static bool seeks_period(const read_opening *opening) {
    enum { FEW_VERSIONS = 1024 };
    const read_access *access = opening->read->access;
    const stored_table *stored = opening->read->stored;
    TRY(access->key.count < stored->layout.key.count && opening->facts.version_count > FEW_VERSIONS);
    for (int i = 0; i < access->key.count; i++)
        TRY(access->key.items[i]->values.count == 1);
    for (size_t i = 0; i < access->limits.count; i++) {
        int column = access->limits.items[i].column;
        if (column == stored->period.start || column == stored->period.end)
            return true;
    }
    return false;
}

bool read_look_up(read_opening *opening, silt_batch *rows, bool *is_found, silt_error *err) {
    const read_access *access = opening->read->access;
    silt_batch keys = {0};
    *is_found = access->key.count && !seeks_period(opening) &&
                pinned_keys(opening, access->key, opening->read->stored->layout.key.items, &keys);
    if (!*is_found) {
        read_apply_limits(opening);
        *is_found = opening->is_empty;
    }
    if (!*is_found && access->index)
        TRY(indexed_keys(opening, &keys, is_found, err));
    if (!*is_found || !keys.row_count)
        return true;
    const uint32_t *probes;
    return store_lookup(opening->txn, &opening->query, &keys, access->fetched, opening->arena, rows, &probes, err);
}
