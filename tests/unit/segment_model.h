/* A list of versions that segments are checked against. A value is made from a small number, so the list holds those.
 */
#pragma once

#include "checks.h"
#include "store/keys.h"
#include "store/segment.h"

#include <math.h>

enum { MODEL_COLUMNS = 7, MODEL_MOST_KEY_COLUMNS = 2, NULL_SEED = -1, SHAPE_COUNT = 6 };

#define OK(call)                                                                                                       \
    do {                                                                                                               \
        silt_error err = {0};                                                                                          \
        if (!(call))                                                                                                   \
            fail_msg("%s", err.message);                                                                               \
    } while (0)

typedef struct {
    int64_t seeds[MODEL_COLUMNS];
    store_stamp start, end;
    uint8_t ops;
    uint32_t source;
} model_version;

typedef struct {
    store_column columns[MODEL_COLUMNS];
    int shapes[MODEL_COLUMNS];
    int key[MODEL_MOST_KEY_COLUMNS];
    store_layout layout;
    VECTOR(model_version) versions;
    int64_t last_txn;
    silt_arena arena;
} segment_model;

static const store_stamp still_open = {STORE_OPEN_TXN, STORE_OPEN_END_US};

static inline bool one_in(int64_t count) {
    return random_between(1, count) == 1;
}

static inline store_stamp stamp_at(int64_t txn) {
    return (store_stamp){txn, 1700000000000000 + txn * 1000 + txn % 7};
}

/* For each shape, values rise with their seeds, which are below 2^20. */
static inline int64_t integer_of(int shape, int64_t seed) {
    const int64_t shapes[SHAPE_COUNT] = {seed,
                                         seed * 86400000000 - 1000000000000,
                                         seed * seed * 7 + seed % 5,
                                         (int64_t)((uint64_t)INT64_MIN + (uint64_t)seed * ((UINT64_C(1) << 44) + 1)),
                                         INT64_MAX - (1 << 20) + seed,
                                         seed * 10 + (int64_t)(hash_word(1, (uint64_t)seed) % 10)};
    return shapes[shape];
}

static inline silt_text text_of(int shape, int64_t seed, silt_arena *arena) {
    static const char *const prefixes[SHAPE_COUNT] = {"", "id-", "customer", "a prefix of some length/", "", "\xff"};
    static const int most_padding[SHAPE_COUNT] = {1, 3, 1, 30, 150, 12};
    if (seed == 0 && shape % 2 == 0)
        return text_view("", 0);
    const char *text = arena_printf(arena, "%s%07d%*s", prefixes[shape], (int)seed,
                                    (int)(hash_word(2, (uint64_t)seed) % (uint64_t)most_padding[shape]), "");
    return text_view(text, strlen(text));
}

static inline silt_value model_value(const segment_model *model, int column, int64_t seed, silt_arena *arena) {
    int shape = model->shapes[column];
    silt_value value = {.i128 = 0, .is_null = seed == NULL_SEED};
    if (value.is_null)
        return value;
    switch (model->columns[column].storage) {
    case STORAGE_BOOL:
        value.boolean = seed % 2;
        break;
    case STORAGE_I64:
        value.i64 = integer_of(shape, seed);
        break;
    case STORAGE_F64:
        value.f64 = shape < 3 ? (double)(seed - 50) / 100 : seed == 0 ? -INFINITY : sqrt((double)seed) - 3;
        if (column >= model->layout.key.count && shape % 3 == 2 && seed % 50 < 2)
            value.f64 = seed % 50 ? -0.0 : NAN;
        break;
    case STORAGE_I128:
        value.i128 = (int128)integer_of(shape, seed) * (shape % 2 ? INT64_MAX / 3 : 1);
        break;
    case STORAGE_TEXT:
        value.text = text_of(shape, seed, arena);
    }
    return value;
}

static inline void model_choose_layout(segment_model *model) {
    int key_count = (int)random_between(1, MODEL_MOST_KEY_COLUMNS);
    for (int c = 0; c < MODEL_COLUMNS; c++) {
        silt_storage storage = random_between(c < key_count ? STORAGE_I64 : STORAGE_BOOL, STORAGE_TEXT);
        model->columns[c] = (store_column){100 + c, one_in(3) ? STORAGE_I64 : storage, NULL_VALUE};
        model->shapes[c] = (int)random_between(0, SHAPE_COUNT - 1);
    }
    model->key[1] = 1;
    model->layout = (store_layout){model->columns, MODEL_COLUMNS, {model->key, key_count}, true};
}

typedef struct {
    int64_t most_seed, change_odds, null_odds;
} column_habit;

static inline void model_add_key(segment_model *model, model_version version, const column_habit *habits,
                                 int64_t version_count, int64_t most_life) {
    int64_t txn = random_between(1, most_life);
    for (int64_t v = 0; v < version_count; v++) {
        for (int c = model->layout.key.count; c < MODEL_COLUMNS; c++) {
            if (v == 0 || one_in(habits[c].change_odds))
                version.seeds[c] = one_in(habits[c].null_odds) ? NULL_SEED : random_between(0, habits[c].most_seed);
        }
        bool is_current = v == version_count - 1 && !one_in(5);
        version.start = stamp_at(txn);
        txn += random_between(1, most_life);
        version.end = is_current ? still_open : stamp_at(txn);
        version.ops = (uint8_t)random_between(0, is_current ? VERSION_BEGAN_BY_UPDATE : 3);
        VECTOR_PUSH(&model->versions, version);
        txn += one_in(10);
    }
    model->last_txn = MAX(model->last_txn, txn);
}

static inline void model_fill(segment_model *model, int64_t key_count, int64_t most_versions, int64_t most_life) {
    static const int64_t seeds[] = {0, 3, 300, 1000000};
    static const int64_t odds[] = {1, 2, 30, INT32_MAX};
    model_choose_layout(model);
    column_habit habits[MODEL_COLUMNS];
    for (int c = 0; c < MODEL_COLUMNS; c++)
        habits[c] = (column_habit){seeds[random_between(0, 3)], odds[random_between(0, 3)],
                                   one_in(2) ? INT32_MAX : odds[random_between(0, 2)]};
    int64_t most_step = random_between(1, 4);
    int64_t group_odds = odds[random_between(1, 3)];
    model_version version = {{one_in(3) ? NULL_SEED : 0, NULL_SEED}};
    for (int64_t k = 0; k < key_count; k++) {
        model_add_key(model, version, habits, random_between(1, most_versions), most_life);
        if (model->layout.key.count == 1 || one_in(group_odds)) {
            version.seeds[0] += random_between(1, most_step);
            version.seeds[1] = random_between(NULL_SEED, 2);
        } else {
            version.seeds[1] += random_between(1, most_step);
        }
    }
}

static inline void model_free(segment_model *model) {
    free(model->versions.items);
    arena_free(&model->arena);
}

static inline silt_batch model_rows(const segment_model *model, const model_version *versions, size_t count,
                                    int column_count, silt_arena *arena) {
    silt_batch rows = batch_new(arena, column_count, count);
    for (int c = 0; c < column_count; c++) {
        rows.columns[c] = column_repeat(arena, store_type_of(model->columns[c].storage), (silt_value){0}, count);
        for (size_t i = 0; i < count; i++)
            column_set(arena, &rows.columns[c], count, i, model_value(model, c, versions[i].seeds[c], arena));
    }
    return rows;
}

/* Writes the versions that belong to `source`, in batches of any size. */
static inline store_segment *model_write(const segment_model *model, segment_cache *cache, uint32_t source) {
    static uint64_t last_id;
    SCOPED(segment_writer_free) segment_writer *writer = segment_writer_new(cache, ++last_id, &model->layout);
    for (size_t next = 0; next < model->versions.count;) {
        SCOPED(arena_free) silt_arena arena = {0};
        size_t most = (size_t)random_between(1, one_in(2) ? 3 : 5000);
        model_version *versions = ARENA_ARRAY(&arena, model_version, most);
        store_stamp *starts = ARENA_ARRAY(&arena, store_stamp, most);
        store_stamp *ends = ARENA_ARRAY(&arena, store_stamp, most);
        uint8_t *ops = arena_alloc(&arena, most);
        size_t count = 0;
        for (; next < model->versions.count && count < most; next++) {
            versions[count] = model->versions.items[next];
            starts[count] = versions[count].start;
            ends[count] = versions[count].end;
            ops[count] = versions[count].ops;
            count += versions[count].source == source;
        }
        version_batch batch = {model_rows(model, versions, count, MODEL_COLUMNS, &arena), starts, {0}, ends, ops};
        if (count == 1 && ends->txn == STORE_OPEN_TXN && !*ops)
            batch = (version_batch){batch.rows, .start = *starts};
        OK(segment_write(writer, &batch, &err));
    }
    store_segment *segment;
    OK(segment_writer_finish(writer, &segment, &err));
    return segment;
}

static inline model_version model_at_snapshot(model_version version, int64_t snapshot) {
    if (version.end.txn > snapshot) {
        version.end = still_open;
        version.ops &= ~VERSION_ENDED_BY_UPDATE;
    }
    return version;
}

static inline bool is_in(store_range range, int64_t number) {
    return number >= range.least && number <= range.most;
}

static inline bool model_sees(const segment_view *view, const model_version *version) {
    store_stamp end = model_at_snapshot(*version, view->snapshot).end;
    const store_window *window = &view->window;
    return version->start.txn <= view->snapshot && is_in(window->start_txn, version->start.txn) &&
           is_in(window->start_us, version->start.time_us) && is_in(window->end_txn, end.txn) &&
           is_in(window->end_us, end.time_us);
}

static inline segment_view model_random_view(const segment_model *model) {
    segment_view view = {&model->layout, one_in(2) ? model->last_txn : random_between(0, model->last_txn),
                         STORE_ALL_VERSIONS};
    store_stamp early = stamp_at(random_between(0, model->last_txn));
    store_stamp late = stamp_at(random_between(early.txn, model->last_txn));
    const store_window windows[] = {
        STORE_ALL_VERSIONS,
        STORE_PRESENT,
        {{INT64_MIN, early.txn}, STORE_ANY, {early.txn + 1, INT64_MAX}, STORE_ANY},
        {STORE_ANY, {INT64_MIN, early.time_us + 3}, STORE_ANY, {early.time_us + 4, INT64_MAX}},
        {STORE_ANY, {early.time_us, INT64_MAX}, STORE_ANY, {INT64_MIN, late.time_us}},
        {{early.txn, late.txn}, STORE_ANY, STORE_ANY, STORE_ANY},
        {STORE_ANY, STORE_ANY, {early.txn, late.txn}, STORE_ANY},
    };
    view.window = windows[random_between(0, COUNT_OF(windows) - 1)];
    return view;
}

static inline silt_value model_cell(const segment_model *model, const model_version *version, int column,
                                    silt_arena *arena) {
    bool is_current = version->end.txn == STORE_OPEN_TXN;
    if (column >= 0)
        return model_value(model, column, version->seeds[column], arena);
    const silt_value stamps[] = {
        {.i64 = version->start.txn},
        {.i64 = version->start.time_us},
        {.i64 = version->end.txn, .is_null = is_current},
        {.i64 = version->end.time_us},
        {.i64 = version->ops & VERSION_BEGAN_BY_UPDATE ? ROW_UPDATE_AFTER : ROW_INSERT},
        {.i64 = version->ops & VERSION_ENDED_BY_UPDATE ? ROW_UPDATE_BEFORE : ROW_DELETE, .is_null = is_current},
    };
    return stamps[-1 - column];
}

static inline void assert_cell(const silt_column *column, size_t row, silt_value expected) {
    silt_value found = column_get(column, row);
    assert_int_equal(found.is_null, expected.is_null);
    if (!found.is_null && column->type->storage == STORAGE_TEXT)
        assert_true(text_equal(&found.text, &expected.text));
    else if (!found.is_null)
        assert_memory_equal(&found.i128, &expected.i128, type_width(column->type));
}

/* Reads each column, of all the versions or of some. */
static inline void assert_rows(const segment_model *model, segment_rows *rows, const model_version *expected,
                               size_t count) {
    for (int c = STORE_END_OP; c < MODEL_COLUMNS; c++) {
        SCOPED(arena_free) silt_arena arena = {0};
        size_t first = one_in(2) ? 0 : (size_t)random_between(0, (int64_t)count);
        size_t step = one_in(2) ? 1 : 9;
        uint32_t *listed = ARENA_ARRAY(&arena, uint32_t, count);
        size_t listed_count = 0;
        for (size_t i = 0; first + i < count; i += (size_t)random_between(1, (int64_t)step))
            listed[listed_count++] = (uint32_t)i;
        silt_column column;
        OK(segment_column(rows, c, first, step == 1 ? NULL : listed, listed_count, &column, &err));
        for (size_t i = 0; i < listed_count; i++)
            assert_cell(&column, i, model_cell(model, &expected[first + listed[i]], c, &arena));
    }
}
