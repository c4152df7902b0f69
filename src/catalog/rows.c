#include "catalog/rows.h"

typedef struct {
    const stored_table *table;
    silt_column_list columns;
    rows_visitor visit;
    void *context;
} rows_visit_plan;

static bool visit_piece(const rows_visit_plan *plan, const store_scan *scan, size_t index, silt_error *err) {
    SCOPED(arena_free) silt_arena arena = {0};
    SCOPED(arena_free) silt_arena scratch = {0};
    store_piece *piece = NULL;
    size_t row_count = 0;
    TRY(store_piece_open(scan, index, &arena, &piece, &row_count, err));
    for (size_t first = 0; first < row_count; first += BATCH_DEFAULT_ROWS) {
        arena_reset(&scratch);
        silt_batch rows = batch_new(&scratch, plan->columns.count, MIN(row_count - first, (size_t)BATCH_DEFAULT_ROWS));
        for (int i = 0; i < plan->columns.count; i++) {
            int column = plan->columns.items[i];
            TRY(store_piece_column(piece, column, first, NULL, rows.row_count, &rows.columns[i], err));
            rows.columns[i].type = column < 0 ? &type_bigint : plan->table->fields[column].type;
        }
        TRY(plan->visit(plan->context, &rows, &scratch, err));
    }
    return true;
}

static bool open_scan(store_txn *txn, const stored_table *table, store_window window, silt_arena *arena,
                      store_scan **out, silt_error *err) {
    store_query query = {.table = table->id, .sight = STORE_SEES_OWN, .window = window};
    return store_scan_open(txn, &query, false, arena, out, err);
}

bool rows_visit(store_txn *txn, const stored_table *table, store_window window, silt_column_list columns,
                rows_visitor visit, void *context, silt_error *err) {
    SCOPED(arena_free) silt_arena arena = {0};
    rows_visit_plan plan = {table, columns, visit, context};
    store_scan *scan = NULL;
    TRY(open_scan(txn, table, window, &arena, &scan, err));
    for (size_t i = 0; i < store_piece_count(scan); i++)
        TRY(visit_piece(&plan, scan, i, err));
    return true;
}

bool rows_exist(store_txn *txn, const stored_table *table, store_window window, bool *out, silt_error *err) {
    SCOPED(arena_free) silt_arena arena = {0};
    store_scan *scan = NULL;
    TRY(open_scan(txn, table, window, &arena, &scan, err));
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
