/* A join's bags give back the rows that they were given, and then all their memory. */
#include "operator/join_store.h"

#include <setjmp.h>
#include <stdarg.h>

#include <cmocka.h>

enum { ROWS = 600 };

/* Row i has the number i, and text of i bytes or NULL. */
static void make_rows(silt_arena *arena, silt_column columns[2]) {
    const char *letters = memset(arena_alloc(arena, ROWS), 'x', ROWS);
    columns[0] = column_new(arena, &type_bigint, ROWS);
    columns[1] = column_new(arena, &type_string, ROWS);
    for (size_t i = 0; i < ROWS; i++) {
        columns[0].i64[i] = (int64_t)i;
        columns[1].texts[i] = text_view(letters, i);
        if (i % 7 == 3)
            column_set_null(arena, &columns[1], ROWS, i);
    }
}

static void check_bag(const join_store *store, join_bag bag, const silt_column *texts, silt_arena *arena) {
    state_ref refs[ROWS];
    const char *rows[ROWS];
    assert_int_equal(bag_walk_next(store, &(bag_walk){bag}, refs, ROWS), ROWS);
    for (size_t i = 0; i < ROWS; i++)
        rows[i] = join_store_row(store, refs[i]);
    silt_column decoded[2];
    join_store_decode(store, rows, ROWS, 2, arena, decoded);
    bool is_seen[ROWS] = {0};
    for (size_t i = 0; i < ROWS; i++) {
        size_t row = (size_t)decoded[0].i64[i];
        assert_false(is_seen[row]);
        is_seen[row] = true;
        assert_int_equal(column_is_null(&decoded[1], i), column_is_null(texts, row));
        assert_true(column_is_null(texts, row) || text_equal(&decoded[1].texts[i], &texts->texts[row]));
    }
}

static void check_store(int packable_count, bool retracts, bool counts_matches) {
    SCOPED(arena_free) silt_arena arena = {0};
    state_heap *heap = heap_new(NULL);
    const size_t empty_size = heap_size(heap);
    silt_column columns[2];
    make_rows(&arena, columns);
    row_layout layout = row_layout_of(&arena, (const silt_type *[]){&type_bigint, &type_string}, 2);
    join_store store = join_store_open(&arena, heap, layout, packable_count, retracts, counts_matches);
    join_offers offers = join_store_offer(&store, columns, ROWS, &arena);
    join_bag bag = {0};
    for (size_t i = 0; i < ROWS; i++)
        join_store_add(&store, &bag, &offers, i);
    check_bag(&store, bag, &columns[1], &arena);
    join_store_clear(&store, &bag);
    heap_settle(heap);
    assert_int_equal(heap_size(heap), empty_size);
    heap_destroy(heap);
}

static void every_form_keeps_and_frees_its_rows(void **unused) {
    (void)unused;
    for (int form = 0; form < 8; form++)
        check_store(form & 1, form & 2, form & 4);
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(every_form_keeps_and_frees_its_rows)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
