/* Segments against a list of versions: any layout, history, window, snapshot and size of cache. */
#include "segment_model.h"
#include "store/store.h"

#include <pthread.h>
#include <stdatomic.h>

static silt_kv *kv;

typedef struct {
    model_version *items;
    size_t count, capacity;
} version_list;

static segment_cache *any_cache(void) {
    return segment_cache_new(kv, one_in(2) ? 64 << 20 : 20 << 10);
}

static void fill_any(segment_model *model) {
    if (one_in(6))
        model_fill(model, random_between(8000, 20000), random_between(1, 3), one_in(2) ? 2 : 5000);
    else
        model_fill(model, random_between(1, one_in(3) ? 5 : 300), random_between(1, 20), one_in(2) ? 1 : 100);
}

static const model_version *any_version(const segment_model *model) {
    return &model->versions.items[random_between(0, (int64_t)model->versions.count - 1)];
}

static void check_scan(const segment_model *model, store_segment *segment, const segment_view *view) {
    SCOPED(arena_free) silt_arena arena = {0};
    version_list expected = {0};
    for (size_t i = 0; i < model->versions.count; i++) {
        if (model_sees(view, &model->versions.items[i]))
            ARENA_PUSH(&arena, &expected, model_at_snapshot(model->versions.items[i], view->snapshot));
    }
    uint32_t *blocks;
    size_t block_count = segment_find_blocks(segment, view, &arena, &blocks);
    size_t done = 0;
    for (size_t b = 0; b < block_count; b++) {
        SCOPED(arena_free) silt_arena piece = {0};
        segment_rows *rows;
        size_t count;
        OK(segment_select(segment, view, blocks[b], &piece, &rows, &count, &err));
        assert_in_range(count, 0, expected.count - done);
        if (count)
            assert_rows(model, rows, expected.items + done, count);
        done += count;
    }
    assert_int_equal(done, expected.count);
}

static void check_lookup(const segment_model *model, store_segment *segment, const segment_view *view) {
    SCOPED(arena_free) silt_arena arena = {0};
    int width = (int)random_between(1, model->layout.key.count);
    size_t key_count = (size_t)random_between(1, width == model->layout.key.count ? 100 : 3);
    model_version *keys = ARENA_ARRAY(&arena, model_version, key_count);
    VECTOR(uint32_t) probes = {0}, finders = {0};
    version_list expected = {0};
    bool probes_all = one_in(2);
    int64_t jump_odds = one_in(2) ? 2 : 50;
    for (uint32_t k = 0; k < key_count; k++) {
        keys[k] = k == 0 || one_in(jump_odds) ? *any_version(model) : keys[k - 1];
        keys[k].seeds[width - 1] += random_between(0, 2);
        if (!probes_all && k && one_in(3))
            continue;
        ARENA_PUSH(&arena, &probes, k);
        for (size_t i = 0; i < model->versions.count; i++) {
            const model_version *version = &model->versions.items[i];
            if (memcmp(version->seeds, keys[k].seeds, width * sizeof(int64_t)) != 0 || !model_sees(view, version))
                continue;
            ARENA_PUSH(&arena, &expected, model_at_snapshot(*version, view->snapshot));
            ARENA_PUSH(&arena, &finders, k);
        }
    }
    silt_batch batch = model_rows(model, keys, key_count, width, &arena);
    segment_rows *rows;
    size_t count;
    const uint32_t *found_by;
    OK(segment_lookup(segment, view, &batch, probes_all ? NULL : probes.items, probes.count, &arena, &rows, &count,
                      &found_by, &err));
    assert_int_equal(count, expected.count);
    for (size_t i = 0; i < count; i++)
        assert_int_equal(found_by[i], finders.items[i]);
    assert_rows(model, rows, expected.items, count);
}

static bool is_within_bounds(const segment_view *view, const silt_value *values) {
    for (int b = 0; b < view->bound_count; b++) {
        const store_bound *bound = &view->bounds[b];
        silt_storage storage = view->layout->columns[bound->column].storage;
        if (values[b].is_null || key_compare_values(storage, &values[b], &bound->least) < 0 ||
            (!bound->most.is_null && key_compare_values(storage, &values[b], &bound->most) > 0))
            return false;
    }
    return true;
}

/* Bounds may leave out what is outside them, and nothing else. */
static void check_bounds(const segment_model *model, store_segment *segment, segment_view view) {
    enum { MOST_BOUNDS = 3 };
    SCOPED(arena_free) silt_arena arena = {0};
    store_bound bounds[MOST_BOUNDS];
    silt_value values[MOST_BOUNDS];
    view.bounds = bounds;
    view.bound_count = (int)random_between(1, MOST_BOUNDS);
    const model_version *least = any_version(model);
    for (int b = 0; b < view.bound_count; b++) {
        int c = one_in(3) ? (int)random_between(0, MODEL_COLUMNS - 1) : b;
        bounds[b] = (store_bound){c, one_in(4) ? NULL_VALUE : model_cell(model, least, c, &arena),
                                  model_cell(model, one_in(2) ? least : any_version(model), c, &arena)};
    }
    size_t missing_count = 0;
    for (size_t i = 0; i < model->versions.count; i++) {
        for (int b = 0; b < view.bound_count; b++)
            values[b] = model_cell(model, &model->versions.items[i], bounds[b].column, &arena);
        missing_count += model_sees(&view, &model->versions.items[i]) && is_within_bounds(&view, values);
    }
    SCOPED(segment_merger_free) segment_merger *merger = segment_merger_new(&segment, 1, &view);
    version_batch batch;
    do {
        OK(segment_merger_next(merger, &batch, NULL, &err));
        for (size_t i = 0; i < batch.rows.row_count; i++) {
            for (int b = 0; b < view.bound_count; b++)
                values[b] = column_get(&batch.rows.columns[bounds[b].column], i);
            missing_count -= is_within_bounds(&view, values);
        }
    } while (batch.rows.row_count);
    assert_int_equal(missing_count, 0);
}

static void check_reads(const segment_model *model, store_segment *segment, int round_count) {
    for (int round = 0; round < round_count; round++) {
        segment_view view = model_random_view(model);
        check_scan(model, segment, &view);
        check_lookup(model, segment, &view);
        check_bounds(model, segment, view);
    }
    size_t current_count = 0;
    for (size_t i = 0; i < model->versions.count; i++)
        current_count += model->versions.items[i].end.txn == STORE_OPEN_TXN;
    assert_int_equal(segment_describe(segment).current_count, current_count);
    assert_int_equal(segment_describe(segment).version_count, model->versions.count);
}

static void discard(store_segment *segment) {
    segment_retire(segment, false);
    segment_release(segment);
}

static store_segment *reload(segment_cache *cache, store_segment *segment, int64_t txn) {
    SCOPED(buffer_free) silt_buffer handle = {0};
    OK(segment_save(segment, txn, &handle, &err));
    segment_forget_saved(segment);
    segment_release(segment);
    OK(segment_load(cache, handle.data, handle.length, &segment, &err));
    return segment;
}

TEST(reads_match_the_model) {
    for (int i = 0; i < 120; i++) {
        segment_cache *cache = any_cache();
        SCOPED(model_free) segment_model model = {0};
        fill_any(&model);
        store_segment *segment = model_write(&model, cache, 0);
        OK(segment_verify(segment, &model.layout, &err));
        check_reads(&model, segment, 5);
        discard(segment);
        segment_cache_free(cache);
    }
}

TEST(a_key_with_many_versions_spans_blocks) {
    segment_cache *cache = any_cache();
    SCOPED(model_free) segment_model model = {0};
    while (model.versions.count < 150000) {
        model.versions.count = 0;
        model_fill(&model, 2, 120000, 2);
    }
    store_segment *segment = model_write(&model, cache, 0);
    assert_true(segment_describe(segment).head_count > 2);
    OK(segment_verify(segment, &model.layout, &err));
    check_scan(&model, segment, &(segment_view){&model.layout, model.last_txn, STORE_ALL_VERSIONS});
    for (int i = 0; i < 4; i++) {
        store_window as_of = {{INT64_MIN, random_between(1, model.last_txn)}, STORE_ANY, STORE_ANY, STORE_ANY};
        as_of.end_txn.least = as_of.start_txn.most + 1;
        check_lookup(&model, segment, &(segment_view){&model.layout, model.last_txn, as_of});
    }
    discard(segment);
    segment_cache_free(cache);
}

/* Ends one in `odds` of the current versions, in a new commit. */
static void end_some(segment_model *model, store_segment *segment, int64_t odds) {
    SCOPED(arena_free) silt_arena arena = {0};
    segment_view view = {&model->layout, model->last_txn, STORE_PRESENT};
    store_stamp end = stamp_at(++model->last_txn);
    model_version *version = model->versions.items;
    VECTOR(segment_place) chosen[2] = {0};
    for (uint32_t b = 0; b < segment_describe(segment).block_count; b++) {
        segment_rows *rows;
        size_t count;
        const segment_place *places;
        OK(segment_select(segment, &view, b, &arena, &rows, &count, &err) && segment_places(rows, &places, &err));
        for (size_t i = 0; i < count; i++, version++) {
            while (version->end.txn != STORE_OPEN_TXN)
                version++;
            if (!one_in(odds))
                continue;
            bool is_update = one_in(2);
            version->end = end;
            version->ops |= is_update ? VERSION_ENDED_BY_UPDATE : 0;
            ARENA_PUSH(&arena, &chosen[is_update], places[i]);
        }
    }
    for (int is_update = 0; is_update < 2; is_update++)
        OK(segment_prepare_ends(segment, chosen[is_update].items, chosen[is_update].count, &err));
    for (int is_update = 0; is_update < 2; is_update++)
        segment_end(segment, chosen[is_update].items, chosen[is_update].count, end, is_update);
}

static void go_back_to(segment_model *model, int64_t txn) {
    for (size_t i = 0; i < model->versions.count; i++)
        model->versions.items[i] = model_at_snapshot(model->versions.items[i], txn);
    model->last_txn = txn;
}

TEST(ends_are_seen_saved_and_taken_back) {
    for (int i = 0; i < 40; i++) {
        segment_cache *cache = any_cache();
        SCOPED(model_free) segment_model model = {0};
        fill_any(&model);
        store_segment *segment = model_write(&model, cache, 0);
        int64_t saved_txn = model.last_txn;
        for (int step = 0; step < 8; step++) {
            for (int64_t commits = random_between(1, 4); commits > 0; commits--)
                end_some(&model, segment, one_in(20) ? 1 : random_between(5, 100));
            int64_t txn = random_between(saved_txn, model.last_txn);
            int64_t action = random_between(0, 3);
            SCOPED(buffer_free) silt_buffer handle = {0};
            if (action == 0)
                segment_undo_ends(segment, txn);
            else if (action == 1)
                segment = reload(cache, segment, saved_txn = txn);
            else if (action == 2)
                OK(segment_save(segment, saved_txn = txn, &handle, &err));
            if (action < 2)
                go_back_to(&model, txn);
            check_reads(&model, segment, 1);
        }
        segment = reload(cache, segment, model.last_txn);
        assert_int_equal(segment_describe(segment).unsaved_end_count, 0);
        OK(segment_verify(segment, &model.layout, &err));
        discard(segment);
        segment_cache_free(cache);
    }
}

TEST(restamping_outlives_a_reload) {
    segment_cache *cache = any_cache();
    SCOPED(model_free) segment_model model = {0};
    model_fill(&model, 10000, 1, 1);
    go_back_to(&model, 1);
    store_segment *segment = model_write(&model, cache, 0);
    segment_restamp(segment, stamp_at(model.last_txn = 3));
    for (size_t i = 0; i < model.versions.count; i++)
        model.versions.items[i].start = stamp_at(3);
    end_some(&model, segment, 3);
    segment = reload(cache, segment, model.last_txn);
    check_reads(&model, segment, 20);
    discard(segment);
    segment_cache_free(cache);
}

static void check_merge(const segment_model *model, store_segment **segments, size_t count) {
    segment_view view = model_random_view(model);
    SCOPED(segment_merger_free) segment_merger *merger = segment_merger_new(segments, count, &view);
    SCOPED(arena_free) silt_arena arena = {0};
    version_batch batch = {0};
    const uint32_t *sources = NULL;
    size_t row = 0;
    for (size_t i = 0; i < model->versions.count; i++) {
        model_version expected = model_at_snapshot(model->versions.items[i], view.snapshot);
        if (!model_sees(&view, &expected))
            continue;
        if (row == batch.rows.row_count) {
            OK(segment_merger_next(merger, &batch, &sources, &err));
            assert_true(batch.rows.row_count > 0);
            row = 0;
        }
        assert_int_equal(sources[row], expected.source);
        assert_memory_equal(&batch.starts[row], &expected.start, sizeof(store_stamp));
        assert_memory_equal(&batch.ends[row], &expected.end, sizeof(store_stamp));
        assert_int_equal(batch.ops[row], expected.ops);
        for (int c = 0; c < MODEL_COLUMNS; c++)
            assert_cell(&batch.rows.columns[c], row, model_cell(model, &expected, c, &arena));
        row++;
    }
    assert_int_equal(row, batch.rows.row_count);
    OK(segment_merger_next(merger, &batch, NULL, &err));
    assert_int_equal(batch.rows.row_count, 0);
}

TEST(merging_restores_the_order) {
    enum { MOST_SEGMENTS = 9 };
    for (int i = 0; i < 60; i++) {
        segment_cache *cache = any_cache();
        SCOPED(model_free) segment_model model = {0};
        fill_any(&model);
        uint32_t count = (uint32_t)random_between(1, MIN(MOST_SEGMENTS, (int64_t)model.versions.count));
        int64_t switch_odds = one_in(3) ? 3000 : 1;
        uint32_t source = 0;
        for (size_t v = 0; v < model.versions.count; v++) {
            source = one_in(switch_odds) ? (uint32_t)random_between(0, count - 1) : source;
            model.versions.items[v].source = v < count ? (uint32_t)v : source;
        }
        store_segment *segments[MOST_SEGMENTS];
        for (uint32_t s = 0; s < count; s++)
            segments[s] = model_write(&model, cache, s);
        for (int round = 0; round < 3; round++)
            check_merge(&model, segments, count);
        for (uint32_t s = 0; s < count; s++)
            discard(segments[s]);
        segment_cache_free(cache);
    }
}

TEST(columns_are_matched_by_id) {
    segment_cache *cache = any_cache();
    SCOPED(model_free) segment_model model = {0};
    model_fill(&model, 50, 3, 3);
    store_segment *segment = model_write(&model, cache, 0);
    const char *absent = "what older versions hold";
    store_column columns[] = {{7, STORAGE_TEXT, {.text = text_view(absent, strlen(absent))}},
                              model.columns[5],
                              model.columns[1],
                              model.columns[0]};
    store_layout layout = {columns, COUNT_OF(columns), {(int[]){3, 2}, model.layout.key.count}};
    OK(segment_verify(segment, &layout, &err));
    segment_rows *rows;
    size_t count;
    silt_column added;
    silt_column moved;
    OK(segment_select(segment, &(segment_view){&layout, model.last_txn, STORE_ALL_VERSIONS}, 0, &model.arena, &rows,
                      &count, &err));
    OK(segment_column(rows, 0, 0, NULL, count, &added, &err) && segment_column(rows, 1, 0, NULL, count, &moved, &err));
    assert_int_equal(count, model.versions.count);
    for (size_t i = 0; i < count; i++) {
        assert_cell(&added, i, columns[0].absent);
        assert_cell(&moved, i, model_cell(&model, &model.versions.items[i], 5, &model.arena));
    }
    arena_reset(&model.arena);
    discard(segment);
    segment_cache_free(cache);
}

/* Rows of a key, a number that changes in each version, and text that does not and cannot be compressed. */
static uint64_t bytes_of_history(size_t key_count, size_t version_count, size_t text_length) {
    static uint64_t last_id = 1 << 20;
    segment_cache *cache = any_cache();
    store_column columns[] = {{1, STORAGE_I64}, {2, STORAGE_I64}, {3, STORAGE_TEXT}};
    store_layout layout = {columns, COUNT_OF(columns), {(int[]){0}, 1}, true};
    SCOPED(segment_writer_free) segment_writer *writer = segment_writer_new(cache, ++last_id, &layout);
    SCOPED(arena_free) silt_arena arena = {0};
    silt_text *texts = ARENA_ARRAY(&arena, silt_text, key_count);
    int64_t txn = 0;
    for (int64_t key = 0; key < (int64_t)key_count; key++) {
        char *bytes = arena_alloc(&arena, text_length);
        for (size_t i = 0; i < text_length; i++)
            bytes[i] = (char)random_bits();
        texts[key] = text_view(bytes, text_length);
        for (size_t v = 1; v <= version_count; v++) {
            int64_t number = (int64_t)random_bits();
            silt_column row[] = {{&type_bigint, {&key}}, {&type_bigint, {&number}}, {&type_bytes, {&texts[key]}}};
            store_stamp start = stamp_at(++txn);
            store_stamp end = v == version_count ? still_open : stamp_at(txn + 1);
            OK(segment_write(writer, &(version_batch){{1, COUNT_OF(row), row}, NULL, start, &end}, &err));
        }
    }
    store_segment *segment;
    OK(segment_writer_finish(writer, &segment, &err) && segment_verify(segment, &layout, &err));
    int64_t key = random_between(0, (int64_t)key_count - 1);
    segment_rows *rows;
    size_t count;
    const uint32_t *found_by;
    silt_column found;
    OK(segment_lookup(segment, &(segment_view){&layout, txn, STORE_ALL_VERSIONS},
                      &(silt_batch){1, 1, &(silt_column){&type_bigint, {&key}}}, NULL, 0, &arena, &rows, &count,
                      &found_by, &err));
    assert_int_equal(count, version_count);
    OK(segment_column(rows, 2, 0, NULL, count, &found, &err));
    uint64_t stored_bytes = segment_describe(segment).stored_bytes;
    discard(segment);
    segment_cache_free(cache);
    for (size_t i = 0; i < count; i++)
        assert_true(text_equal(&found.texts[i], &texts[key]));
    return stored_bytes;
}

TEST(a_version_costs_what_changed) {
    enum { KEYS = 5000, CHANGES = 4, HUGE_TEXT = 3 << 20 };
    assert_in_range(bytes_of_history(KEYS, 1 + CHANGES, 1000) - bytes_of_history(KEYS, 1, 1000), 0,
                    KEYS * CHANGES * 20);
    assert_in_range(bytes_of_history(3, 1 + CHANGES, HUGE_TEXT), 3 * HUGE_TEXT, 3 * HUGE_TEXT + 2000);
}

typedef struct {
    kv_key *items;
    size_t count, capacity;
    silt_arena *arena;
} key_list;

static bool note_key(void *context, kv_key key, __attribute__((unused)) const char *value,
                     __attribute__((unused)) size_t length, __attribute__((unused)) silt_error *err) {
    key_list *keys = context;
    ARENA_PUSH(keys->arena, keys, key);
    return true;
}

static key_list stored_keys(uint64_t id, silt_arena *arena) {
    key_list keys = {.arena = arena};
    OK(kv_scan(kv, KV_CHUNKS, (kv_key){{id}}, (kv_key){{id + 1}}, note_key, &keys, &err));
    return keys;
}

TEST(retiring_deletes_the_chunks) {
    for (int is_urgent = 0; is_urgent < 2; is_urgent++) {
        segment_cache *cache = any_cache();
        SCOPED(model_free) segment_model model = {0};
        model_fill(&model, 50, 3, 3);
        store_segment *segment = model_write(&model, cache, 0);
        uint64_t id = segment_describe(segment).id;
        segment_retire(segment, is_urgent);
        silt_error err = {0};
        assert_int_equal(segment_verify(segment, &model.layout, &err), !is_urgent);
        assert_string_equal(err.sqlstate, is_urgent ? SILT_TOO_OLD : "");
        assert_int_equal(stored_keys(id, &model.arena).count == 0, is_urgent);
        segment_release(segment);
        assert_int_equal(stored_keys(id, &model.arena).count, 0);
        segment_cache_free(cache);
    }
}

static void put_value(kv_key key, const char *value, size_t length) {
    SCOPED(kv_batch_free) kv_batch *batch = kv_batch_new(kv);
    kv_put(batch, KV_CHUNKS, key, value, length);
    OK(kv_write(kv, batch, KV_UNLOGGED, &err));
}

/* Checksums are below this layer, so a changed value may well be read. It must be read within bounds. */
TEST(damage_is_an_error_or_harmless) {
    for (int i = 0; i < 60; i++) {
        segment_cache *cache = any_cache();
        SCOPED(model_free) segment_model model = {0};
        model_fill(&model, random_between(1, 30), 4, 5);
        store_segment *segment = model_write(&model, cache, 0);
        key_list keys = stored_keys(segment_describe(segment).id, &model.arena);
        SCOPED(buffer_free) silt_buffer handle = {0};
        OK(segment_save(segment, model.last_txn, &handle, &err));
        segment_release(segment);
        for (int round = 0; round < 100; round++) {
            kv_key key = keys.items[random_between(0, (int64_t)keys.count - 1)];
            SCOPED(buffer_free) silt_buffer value = {0};
            bool is_found;
            OK(kv_get(kv, KV_CHUNKS, key, &value, &is_found, &err));
            char *damaged = arena_copy(&model.arena, value.data, value.length);
            size_t at = (size_t)random_between(0, (int64_t)value.length - 1);
            damaged[at] = (char)(damaged[at] ^ 1 << random_between(0, 7));
            bool is_cut = one_in(5);
            put_value(key, damaged, is_cut ? at : value.length);
            silt_error failure = {0};
            segment = NULL;
            bool is_good = segment_load(cache, handle.data, handle.length, &segment, &failure) &&
                           segment_verify(segment, &model.layout, &failure);
            assert_false(is_good && is_cut);
            assert_string_equal(failure.sqlstate, is_good ? "" : SILT_DAMAGED);
            segment_release(segment);
            put_value(key, value.data, value.length);
        }
        segment_cache_free(cache);
    }
}

typedef struct {
    store_segment *segment;
    segment_view view;
    size_t expected_count;
    _Atomic bool must_stop, has_failed;
} snapshot_reader;

static void *count_again_and_again(void *context) {
    snapshot_reader *reader = context;
    do {
        SCOPED(segment_merger_free) segment_merger *merger = segment_merger_new(&reader->segment, 1, &reader->view);
        version_batch batch = {0};
        silt_error err;
        size_t count = 0;
        while (segment_merger_next(merger, &batch, NULL, &err) && batch.rows.row_count) {
            for (size_t i = 0; i < batch.rows.row_count; i++)
                count += batch.ends[i].txn == STORE_OPEN_TXN;
        }
        reader->has_failed = reader->has_failed || count != reader->expected_count;
    } while (!reader->must_stop);
    return NULL;
}

TEST(a_snapshot_holds_while_heads_end) {
    segment_cache *cache = segment_cache_new(kv, 20 << 10);
    SCOPED(model_free) segment_model model = {0};
    model_fill(&model, 20000, 2, 3);
    store_segment *segment = model_write(&model, cache, 0);
    snapshot_reader reader = {
        segment, {&model.layout, model.last_txn, STORE_PRESENT}, segment_describe(segment).current_count};
    pthread_t threads[2];
    for (size_t t = 0; t < COUNT_OF(threads); t++)
        pthread_create(&threads[t], NULL, count_again_and_again, &reader);
    for (int commit = 0; commit < 200; commit++) {
        SCOPED(buffer_free) silt_buffer handle = {0};
        end_some(&model, segment, 100);
        if (one_in(5)) {
            go_back_to(&model, model.last_txn - 1);
            segment_undo_ends(segment, model.last_txn);
        } else if (one_in(3)) {
            OK(segment_save(segment, model.last_txn, &handle, &err));
            segment_forget_saved(segment);
        }
    }
    reader.must_stop = true;
    for (size_t t = 0; t < COUNT_OF(threads); t++)
        pthread_join(threads[t], NULL);
    assert_false(reader.has_failed);
    check_reads(&model, segment, 3);
    discard(segment);
    segment_cache_free(cache);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(reads_match_the_model),
        cmocka_unit_test(a_key_with_many_versions_spans_blocks),
        cmocka_unit_test(ends_are_seen_saved_and_taken_back),
        cmocka_unit_test(restamping_outlives_a_reload),
        cmocka_unit_test(merging_restores_the_order),
        cmocka_unit_test(columns_are_matched_by_id),
        cmocka_unit_test(a_version_costs_what_changed),
        cmocka_unit_test(retiring_deletes_the_chunks),
        cmocka_unit_test(damage_is_an_error_or_harmless),
        cmocka_unit_test(a_snapshot_holds_while_heads_end),
    };
    silt_error err;
    if (!kv_open(NULL, &kv, &err))
        return 1;
    int failed_count = cmocka_run_group_tests(tests, NULL, NULL);
    kv_close(&kv);
    return failed_count;
}
