#include "table/owed_rows.h"

#include "state/pager.h"
#include "table/keys.h"

enum { FIRST_STRETCH_ROWS = 1 << 15, STRETCH_GROWTH = 4 };

static void start(owed_rows *self) {
    const stored_table *table = self->table;
    row_layout row = row_layout_all(&self->arena, table->fields, table->width - 1);
    self->counts = table_open(heap_new(self->budget), row, sizeof(uint64_t));
    self->bounds = ARENA_ARRAY(&self->arena, store_bound, table->width);
    for (int c = 0; c < table->width - 1; c++) {
        const bool is_bounded = table->fields[c].type->storage == STORAGE_I64;
        self->bounds[c] = (store_bound){c, {.i64 = INT64_MAX, .is_null = !is_bounded}, {.i64 = INT64_MIN}};
    }
}

bool owed_rows_add(owed_rows *self, const silt_batch *rows, silt_arena *scratch, silt_error *err) {
    if (!rows->row_count)
        return true;
    if (!self->counts.heap)
        start(self);
    state_ref *entries = ARENA_ARRAY(scratch, state_ref, rows->row_count);
    table_upsert(&self->counts, rows->columns, rows->row_count, scratch, entries);
    for (size_t i = 0; i < rows->row_count; i++)
        ++*HEAP_WRITE(self->counts.heap, uint64_t, entries[i]);
    self->count += rows->row_count;
    for (int c = 0; c < rows->column_count; c++) {
        store_bound *bound = &self->bounds[c];
        for (size_t i = 0; !bound->least.is_null && i < rows->row_count; i++) {
            bound->least.is_null = column_is_null(&rows->columns[c], i);
            bound->least.i64 = MIN(bound->least.i64, rows->columns[c].i64[i]);
            bound->most.i64 = MAX(bound->most.i64, rows->columns[c].i64[i]);
        }
    }
    return heap_rest(self->counts.heap, err);
}

typedef struct {
    int64_t number;
    state_ref entry;
} candidate;

typedef struct {
    owed_rows *owed;
    silt_arena *arena;
    VECTOR(candidate) found;
} stretch_search;

static bool find_candidates(void *context, const silt_batch *rows, silt_arena *arena, silt_error *err) {
    stretch_search *search = context;
    const state_table *counts = &search->owed->counts;
    state_ref *entries = ARENA_ARRAY(arena, state_ref, rows->row_count);
    table_find(counts, rows->columns, rows->row_count, arena, entries);
    const int64_t *numbers = rows->columns[rows->column_count - 1].i64;
    for (size_t i = 0; i < rows->row_count; i++) {
        if (entries[i] && *HEAP_READ(counts->heap, uint64_t, entries[i]))
            ARENA_PUSH(search->arena, &search->found, (candidate){numbers[i], entries[i]});
    }
    return heap_rest(counts->heap, err);
}

static int newest_first(const void *a, const void *b) {
    const int64_t left = ((const candidate *)a)->number;
    const int64_t right = ((const candidate *)b)->number;
    return (left < right) - (left > right);
}

static bool remove_from_stretch(owed_rows *self, store_txn *txn, store_range numbers, silt_error *err) {
    const stored_table *table = self->table;
    const int last = table->width - 1;
    SCOPED(arena_free) silt_arena arena = {0};
    VECTOR(store_bound) bounds = {0};
    ARENA_PUSH(&arena, &bounds, (store_bound){last, {.i64 = numbers.least}, {.i64 = numbers.most}});
    for (int c = 0; c < last; c++) {
        if (!self->bounds[c].least.is_null)
            ARENA_PUSH(&arena, &bounds, self->bounds[c]);
    }
    const store_query query = {table->id, STORE_SEES_OWN, STORE_PRESENT, bounds.items, (int)bounds.count};
    stretch_search search = {self, &arena};
    TRY(table_visit(txn, &query, false, first_columns(&arena, table->width), find_candidates, &search, err));
    if (!search.found.count)
        return true;
    qsort(search.found.items, search.found.count, sizeof *search.found.items, newest_first);
    silt_batch removals = batch_new(&arena, table->width, 0);
    removals.columns[last] = column_new(&arena, &type_bigint, search.found.count);
    removals.kinds = memset(arena_alloc(&arena, search.found.count), ROW_DELETE, search.found.count);
    for (size_t i = 0; i < search.found.count; i++) {
        const candidate found = search.found.items[i];
        uint64_t *owed = HEAP_WRITE(self->counts.heap, uint64_t, found.entry);
        /* A scan may give rows that are outside its bounds. */
        if (!*owed || found.number < numbers.least || found.number > numbers.most)
            continue;
        --*owed;
        removals.columns[last].i64[removals.row_count++] = found.number;
    }
    self->count -= removals.row_count;
    return store_write(txn, table->id, STORE_LAST_WINS, &removals, err);
}

bool owed_rows_remove(owed_rows *self, store_txn *txn, silt_error *err) {
    if (!self->count)
        return true;
    int64_t end = store_take_numbers(txn, self->table->id, STORE_ROW_IDS, 1, 0);
    for (int64_t length = FIRST_STRETCH_ROWS; self->count && end > INT64_MIN; length *= STRETCH_GROWTH) {
        const int64_t first = end > length ? end - length : INT64_MIN;
        TRY(remove_from_stretch(self, txn, (store_range){first, end - 1}, err));
        end = first;
    }
    TRY(store_settle(txn, self->table->id, &self->arena, &(const silt_value *){NULL}, err));
    owed_rows_free(self);
    return true;
}

void owed_rows_free(owed_rows *self) {
    if (self->counts.heap)
        heap_destroy(self->counts.heap);
    arena_free(&self->arena);
    *self = (owed_rows){self->table, self->budget};
}
