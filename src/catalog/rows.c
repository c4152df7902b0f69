#include "catalog/rows.h"

#include "table/keys.h"

typedef struct {
    const stored_table *table;
    silt_column_list columns;
    rows_visitor visit;
    void *context;
} typed_visit;

static bool visit_typed(void *context, const silt_batch *rows, silt_arena *arena, silt_error *err) {
    const typed_visit *plan = context;
    for (size_t first = 0; first < rows->row_count; first += BATCH_DEFAULT_ROWS) {
        silt_batch part = batch_slice(arena, rows, first, MIN(rows->row_count - first, (size_t)BATCH_DEFAULT_ROWS));
        for (int i = 0; i < plan->columns.count; i++) {
            if (plan->columns.items[i] >= 0)
                part.columns[i].type = plan->table->fields[plan->columns.items[i]].type;
        }
        TRY(plan->visit(plan->context, &part, arena, err));
    }
    return true;
}

bool rows_visit(store_txn *txn, const stored_table *table, store_window window, silt_column_list columns,
                rows_visitor visit, void *context, silt_error *err) {
    store_query query = {.table = table->id, .sight = STORE_SEES_OWN, .window = window};
    return table_visit(txn, &query, true, columns, visit_typed, &(typed_visit){table, columns, visit, context}, err);
}

bool rows_exist(store_txn *txn, const stored_table *table, store_window window, bool *out, silt_error *err) {
    SCOPED(arena_free) silt_arena arena = {0};
    store_scan *scan = NULL;
    store_query query = {.table = table->id, .sight = STORE_SEES_OWN, .window = window};
    TRY(store_scan_open(txn, &query, false, &arena, &scan, err));
    size_t row_count = 0;
    for (size_t i = 0; !row_count && i < store_piece_count(scan); i++) {
        SCOPED(arena_free) silt_arena scratch = {0};
        store_piece *piece = NULL;
        TRY(store_piece_open(scan, i, &scratch, &piece, &row_count, err));
    }
    *out = row_count > 0;
    return true;
}

silt_batch rows_batch(silt_arena *arena, const stored_table *table, int width, const silt_value *cells,
                      size_t row_count) {
    silt_batch batch = batch_new(arena, width, row_count);
    for (int i = 0; i < width; i++) {
        batch.columns[i] = column_repeat(arena, table->fields[i].type, (silt_value){.i128 = 0}, row_count);
        for (size_t row = 0; row < row_count; row++)
            column_set(arena, &batch.columns[i], row_count, row, cells[row * (size_t)width + (size_t)i]);
    }
    return batch;
}

bool rows_write(store_txn *txn, const stored_table *table, silt_row_kind kind, const silt_value *cells,
                size_t row_count, silt_error *err) {
    SCOPED(arena_free) silt_arena arena = {0};
    silt_batch batch = rows_batch(&arena, table, table->width, cells, row_count);
    batch.kinds = memset(arena_alloc(&arena, row_count), (int)kind, row_count);
    const silt_value *duplicate = NULL;
    TRY(store_write(txn, table->id, STORE_LAST_WINS, &batch, err));
    return store_settle(txn, table->id, &arena, &duplicate, err);
}
