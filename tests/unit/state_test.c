/* The containers against plain arrays, on seeded random operations. */
#include "state/list.h"
#include "state/table.h"
#include "state/timers.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stdio.h>

#include <cmocka.h>

static uint64_t random_state = 1;

static uint64_t random_below(uint64_t bound) {
    random_state = random_state * UINT64_C(6364136223846793005) + UINT64_C(1442695040888963407);
    return (random_state >> 20) % bound;
}

static void blocks_of_every_size_keep_their_bytes(void **unused) {
    (void)unused;
    enum { BLOCKS = 300 };
    state_heap *heap = heap_new(NULL);
    heap_block blocks[BLOCKS] = {0};
    for (int round = 0; round < 6000 + BLOCKS; round++) {
        size_t index = round < 6000 ? random_below(BLOCKS) : (size_t)round - 6000;
        heap_block *block = &blocks[index];
        if (block->ref) {
            const uint8_t *bytes = heap_read(heap, block->ref, block->size);
            assert_int_equal(bytes[0], (uint8_t)index);
            assert_int_equal(bytes[block->size - 1], (uint8_t)index);
            heap_free(heap, block->ref, block->size);
        }
        if (round >= 6000)
            continue;
        block->size = 1 + random_below(UINT64_C(1) << random_below(round % 50 ? 16 : 24));
        block->ref = heap_alloc(heap, block->size);
        memset(heap_write(heap, block->ref, block->size), (uint8_t)index, block->size);
    }
    assert_int_equal(heap_size(heap), 0);
    heap_destroy(heap);
}

/* Key 0 has a NULL, and every third a short text. */
static void set_key(silt_arena *arena, silt_column *keys, size_t count, size_t row, int64_t key) {
    const char *text = arena_printf(arena, key % 3 ? "a rather long key, number %ld" : "k%ld", (long)key / 2);
    keys[0].texts[row] = text_view(text, strlen(text));
    column_set(arena, &keys[1], count, row, key ? (silt_value){.i64 = key % 2} : NULL_VALUE);
}

static void table_matches_an_array(void **unused) {
    (void)unused;
    enum { KEYS = 5000, ROWS = 200 };
    SCOPED(arena_free) silt_arena arena = {0};
    state_heap *heap = heap_new(NULL);
    const silt_type *types[] = {&type_string, &type_bigint};
    state_table table = table_open(heap, row_layout_of(&arena, types, 2), sizeof(int64_t));
    int64_t *expected = ARENA_ZEROS(&arena, int64_t, KEYS);
    for (int round = 0; round < 400; round++) {
        silt_column keys[] = {column_new(&arena, types[0], ROWS), column_new(&arena, types[1], ROWS)};
        int64_t numbers[ROWS];
        state_ref entries[ROWS];
        for (size_t i = 0; i < ROWS; i++) {
            numbers[i] = (int64_t)random_below(KEYS);
            set_key(&arena, keys, ROWS, i, numbers[i]);
        }
        bool inserts = random_below(5) < 3;
        (inserts ? table_upsert : table_find)(&table, keys, ROWS, &arena, entries);
        for (size_t i = 0; i < ROWS; i++) {
            if (inserts) {
                assert_int_equal(++*HEAP_WRITE(heap, int64_t, entries[i]), ++expected[numbers[i]]);
                silt_column decoded[2];
                table_decode_keys(&table, &entries[i], 1, &arena, decoded);
                assert_true(text_equal(decoded[0].texts, &keys[0].texts[i]));
                assert_int_equal(column_is_null(&decoded[1], 0), numbers[i] == 0);
            } else {
                assert_int_equal(entries[i] ? *HEAP_READ(heap, int64_t, entries[i]) : 0, expected[numbers[i]]);
            }
        }
        for (size_t i = 0; !inserts && i < ROWS; i++) {
            if (expected[numbers[i]])
                table_remove(&table, entries[i]);
            expected[numbers[i]] = 0;
        }
        heap_settle(heap);
    }
    size_t present = 0;
    for (size_t key = 0; key < KEYS; key++)
        present += expected[key] > 0;
    uint64_t cursor = 0;
    assert_int_equal(table_scan(&table, &cursor, ARENA_ARRAY(&arena, state_ref, KEYS), KEYS), present);
    assert_int_equal(table_count(&table), present);
    heap_destroy(heap);
}

static void check_sorted_list(size_t item_size, bool appends) {
    enum { MOST = 12000 };
    static int64_t expected[MOST];
    state_heap *heap = heap_new(NULL);
    list_shape shape = list_shape_of(heap, item_size);
    state_list list = {0};
    size_t count = 0;
    for (int64_t round = 0; round < MOST || count > 0; round++) {
        if (round < MOST && random_below(20) > 0) {
            int64_t value = appends ? round : (int64_t)random_below(5000);
            size_t index = count;
            while (index > 0 && expected[index - 1] > value)
                index--;
            assert_int_equal(list_count_up_to(&shape, &list, value), index);
            *(int64_t *)list_insert(&shape, &list, index) = value;
            memmove(&expected[index + 1], &expected[index], (count++ - index) * sizeof value);
            expected[index] = value;
        } else if (count > 0) {
            size_t first = random_below(count);
            size_t most = round % 97 ? 4 : 300;
            size_t erased = 1 + random_below(MIN(count - first, most));
            list_erase(&shape, &list, first, erased);
            count -= erased;
            memmove(&expected[first], &expected[first + erased], (count - first) * sizeof(int64_t));
        }
        assert_int_equal(list.count, count);
        for (size_t i = 0; round % 500 == 0 && i < count; i++)
            assert_int_equal(*(const int64_t *)list_read(&shape, &list, i), expected[i]);
    }
    assert_int_equal(heap_size(heap), 0);
    heap_destroy(heap);
}

static void list_matches_an_array(void **unused) {
    (void)unused;
    check_sorted_list(8, false);
    check_sorted_list(512, false);
    check_sorted_list(512, true);
}

typedef struct {
    int64_t tick, number;
} timer_item;

static void check_timers(bool in_order, uint64_t spread) {
    enum { ITEMS = 6000, CAPACITY = 7 };
    static int64_t due[ITEMS];
    state_heap *heap = heap_new(NULL);
    state_timers timers = timers_open(heap, sizeof(timer_item), in_order);
    size_t empty_size = heap_size(heap);
    int64_t now = -(int64_t)spread * 3;
    timer_item last = {INT64_MIN, 0};
    for (int64_t number = 0; number < ITEMS; number++) {
        due[number] = now + 1 + (int64_t)random_below(spread);
        timers_add(&timers, &(timer_item){due[number], number}, 1);
        if (random_below(40) > 0 && number < ITEMS - 1)
            continue;
        now = number < ITEMS - 1 ? now + (int64_t)random_below(spread / 4) : INT64_MAX;
        const char *items[CAPACITY];
        for (size_t count = 1; count > 0; heap_settle(heap)) {
            count = timers_take(&timers, now, items, CAPACITY);
            for (size_t i = 0; i < count; i++) {
                timer_item item = *(const timer_item *)items[i];
                assert_true(item.tick <= now && item.tick == due[item.number]);
                assert_true(!in_order || item.tick > last.tick ||
                            (item.tick == last.tick && item.number > last.number));
                due[item.number] = INT64_MAX;
                last = item;
            }
        }
        for (int64_t i = 0; i <= number; i++)
            assert_true(due[i] == INT64_MAX || (due[i] > now && due[i] >= timers_next(&timers)));
    }
    assert_int_equal(timers_count(&timers), 0);
    assert_int_equal(heap_size(heap), empty_size);
    heap_destroy(heap);
}

static void timers_come_due_once_and_on_time(void **unused) {
    (void)unused;
    for (uint64_t spread = 10; spread < UINT64_C(1) << 42; spread *= 37) {
        check_timers(true, spread);
        check_timers(false, spread);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(blocks_of_every_size_keep_their_bytes),
        cmocka_unit_test(table_matches_an_array),
        cmocka_unit_test(list_matches_an_array),
        cmocka_unit_test(timers_come_due_once_and_on_time),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
