/* Spilling, undo and checkpoints, mixed at random over a heap whose contents are known. */
#include "state/list.h"
#include "state/pager.h"

#include <setjmp.h>
#include <stdarg.h>

#include <cmocka.h>

enum { BLOCKS = 60, LIMIT_BYTES = 1 << 20, MOST_PAGES = 1 << 17 };

static uint64_t random_state = 7;

static uint64_t random_below(uint64_t bound) {
    random_state = random_state * UINT64_C(6364136223846793005) + UINT64_C(1442695040888963407);
    return (random_state >> 20) % bound;
}

typedef struct {
    heap_block blocks[BLOCKS];
    uint8_t fills[BLOCKS];
} contents;

static void change_blocks(state_heap *heap, contents *known) {
    for (uint64_t changes = 1 + random_below(8); changes > 0; changes--) {
        size_t index = random_below(BLOCKS);
        heap_block *block = &known->blocks[index];
        if (block->ref && random_below(2)) {
            heap_retire(heap, block->ref, block->size);
            block->ref = 0;
        }
        if (!block->ref) {
            block->size = 1 + random_below(UINT64_C(1) << (random_below(25) ? 17 : 22));
            block->ref = heap_alloc_zeroed(heap, block->size);
            known->fills[index] = 0;
        }
        if (random_below(4)) {
            known->fills[index] = (uint8_t)random_below(256);
            memset(heap_write(heap, block->ref, block->size), known->fills[index], block->size);
        }
    }
}

static void check_blocks(state_heap *heap, const contents *known) {
    for (size_t i = 0; i < BLOCKS; i++) {
        for (size_t offset = 0; offset < known->blocks[i].size; offset += 3001)
            assert_int_equal(*HEAP_READ(heap, uint8_t, known->blocks[i].ref + offset), known->fills[i]);
    }
}

static bool put_page(void *image, uint64_t page, const char *bytes, silt_error *err) {
    (void)err;
    char **pages = image;
    assert_true(page < MOST_PAGES);
    free(pages[page]);
    pages[page] = bytes ? memcpy(memory_new(PAGE_BYTES), bytes, PAGE_BYTES) : NULL;
    return true;
}

static state_heap *restored(state_heap *old, state_budget *budget, char **pages) {
    silt_error err;
    heap_destroy(old);
    state_heap *heap = heap_new(budget);
    for (uint64_t page = 0; page < MOST_PAGES; page++) {
        if (pages[page])
            assert_true(heap_load_page(heap, page, pages[page], &err));
    }
    return heap;
}

static void contents_survive_in_any_mix(void **unused) {
    (void)unused;
    silt_error err;
    state_budget *budget = budget_new(LIMIT_BYTES, NULL);
    state_heap *heap = heap_new(budget);
    char **pages = memory_new(MOST_PAGES * sizeof *pages);
    page_writer writer = {pages, put_page};
    contents known = {0};
    for (int round = 0; round < 50; round++) {
        contents before = known;
        uint64_t action = random_below(6);
        if (action <= 1)
            heap_savepoint(heap);
        if (action == 2)
            assert_true(heap_checkpoint(heap, &writer, &err));
        for (int call = 0; call < 2; call++) {
            change_blocks(heap, &known);
            assert_true(random_below(8) ? heap_rest(heap, &err) : heap_evict_all(heap, &err));
        }
        if (action == 0)
            heap_keep_changes(heap);
        if (action == 1)
            heap_undo(heap);
        if (action == 2)
            heap = restored(heap, budget, pages);
        if (action == 1 || action == 2)
            known = before;
        check_blocks(heap, &known);
        assert_true(heap_rest(heap, &err));
        assert_true(heap->counted_bytes <= LIMIT_BYTES || heap->segment_count == 1);
    }
    heap_destroy(heap);
    assert_true(budget_pressure(budget) == 0);
    budget_free(budget);
    for (uint64_t page = 0; page < MOST_PAGES; page++)
        free(pages[page]);
    free(pages);
}

static void one_list_outgrows_the_limit(void **unused) {
    (void)unused;
    enum { ITEMS = 100000, ITEM_BYTES = 128 };
    silt_error err;
    state_budget *budget = budget_new(LIMIT_BYTES, NULL);
    state_heap *heap = heap_new(budget);
    list_shape shape = list_shape_of(heap, ITEM_BYTES);
    state_list list = {0};
    for (int64_t i = 0; i < ITEMS; i++) {
        *(int64_t *)list_insert(&shape, &list, list.count) = 3 * i;
        assert_true(heap_rest(heap, &err));
    }
    assert_true(heap->counted_bytes <= LIMIT_BYTES);
    for (int64_t i = 0; i < ITEMS; i += 97)
        assert_int_equal(list_count_up_to(&shape, &list, 3 * i + 1), i + 1);
    heap_destroy(heap);
    budget_free(budget);
}

static void a_folder_that_cannot_be_written_is_an_error(void **unused) {
    (void)unused;
    silt_error err;
    state_budget *budget = budget_new(LIMIT_BYTES, "/no/such/folder");
    state_heap *heap = heap_new(budget);
    assert_false(heap_evict_all(heap, &err));
    assert_non_null(strstr(err.message, "/no/such/folder"));
    heap_destroy(heap);
    budget_free(budget);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(contents_survive_in_any_mix),
        cmocka_unit_test(one_list_outgrows_the_limit),
        cmocka_unit_test(a_folder_that_cannot_be_written_is_an_error),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
