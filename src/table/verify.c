#include "table/verify.h"

#include "base/hash.h"

/* Equal for the same rows in any order. */
typedef struct {
    uint64_t count, hash_sum;
} fingerprint;

static bool add_piece(const store_scan *scan, size_t index, silt_column_list columns, fingerprint *out,
                      silt_error *err) {
    SCOPED(arena_free) silt_arena arena = {0};
    store_piece *piece;
    size_t count;
    TRY(store_piece_open(scan, index, &arena, &piece, &count, err));
    if (!count)
        return true;
    silt_column *values = ARENA_ARRAY(&arena, silt_column, columns.count);
    for (int c = 0; c < columns.count; c++)
        TRY(store_piece_column(piece, columns.items ? columns.items[c] : c, 0, NULL, count, &values[c], err));
    uint64_t *hashes = ARENA_ARRAY(&arena, uint64_t, count);
    columns_hash(values, columns.count, count, hashes);
    for (size_t row = 0; row < count; row++)
        out->hash_sum += hash_word(HASH_SEED, hashes[row]);
    out->count += count;
    return true;
}

/* With no `items`, the columns are the first `count`. */
static bool take_fingerprint(store_txn *txn, store_table_id table, silt_column_list columns, fingerprint *out,
                             silt_error *err) {
    SCOPED(arena_free) silt_arena arena = {0};
    store_scan *scan;
    TRY(store_scan_open(txn, &(store_query){table, STORE_SEES_OWN, STORE_PRESENT}, false, &arena, &scan, err));
    *out = (fingerprint){0};
    for (size_t i = 0; i < store_piece_count(scan); i++)
        TRY(add_piece(scan, i, columns, out, err));
    return true;
}

static bool verify_index(store_txn *txn, const stored_table *table, const stored_index *index, silt_error *err) {
    SCOPED(arena_free) silt_arena arena = {0};
    silt_column_list columns = table_index_columns(&arena, table, index);
    store_table_facts facts;
    if (store_describe(txn, index->id, &facts) && facts.layout->column_count == columns.count) {
        fingerprint rows;
        fingerprint entries;
        TRY(take_fingerprint(txn, table->id, columns, &rows, err));
        TRY(take_fingerprint(txn, index->id, (silt_column_list){NULL, columns.count}, &entries, err));
        if (rows.count == entries.count && rows.hash_sum == entries.hash_sum)
            return true;
    }
    return silt_fail(err, SILT_DAMAGED, NO_SPAN, "index \"%s\" does not agree with the rows of table \"%s\"",
                     index->name, table->name);
}

bool table_verify(store_txn *txn, const stored_table *table, silt_error *err) {
    store_table_facts facts;
    if (!store_describe(txn, table->id, &facts) || facts.layout->column_count != table->layout.column_count)
        return silt_fail(err, SILT_DAMAGED, NO_SPAN, "table \"%s\" is not stored as it is defined", table->name);
    for (int i = 0; i < table->index_count; i++)
        TRY(verify_index(txn, table, &table->indexes[i], err));
    return true;
}
