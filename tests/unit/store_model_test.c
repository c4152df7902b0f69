/* Random work on the store, beside a model. SILT_SEED gives other work, and SILT_TRACE prints it. */
#include "store_model.h"

#include "folders.h"
#include "store/keys.h"
#include "store/store.h"

enum { TABLE_COUNT = 3, FIRST_TIME_US = 1000000000, LEAST_COLUMN = STORE_END_OP };

/* A transaction, with a copy of the model from when it began. */
typedef struct {
    silt_arena arena;
    store_txn *txn;
    model_table tables[TABLE_COUNT];
    model_key *keys[TABLE_COUNT];
    bool has_written, may_be_too_old;
} model_txn;

static struct {
    const char *folder;
    silt_store *store;
    int32_t key_count;
    store_table_id ids[TABLE_COUNT];
    model_table tables[TABLE_COUNT];
    store_stamp last;
    uint32_t last_column_id;
    model_txn old_reader;
} world;

#define TRACE(format, ...) (void)(getenv("SILT_TRACE") && fprintf(stderr, format "\n", ##__VA_ARGS__))

static bool one_in(int count) {
    return random_between(1, count) == 1;
}

static int32_t random_cell(void) {
    return (int32_t)(one_in(8) ? NULL_CELL : random_between(1, one_in(2) ? 4 : 100000));
}

static void begin(model_txn *self) {
    *self = (model_txn){.txn = store_begin(world.store, &(store_txn_options){"tester"})};
    for (int t = 0; t < TABLE_COUNT; t++) {
        self->tables[t] = world.tables[t];
        version_list *versions = &self->tables[t].versions;
        versions->items = arena_copy(&self->arena, versions->items, versions->count * sizeof(model_version));
        self->keys[t] = ARENA_ZEROS(&self->arena, model_key, world.key_count);
        for (const model_version *version = versions->items; version < versions->items + versions->count; version++)
            if (version->end.txn == STORE_OPEN_TXN)
                self->keys[t][version->key] = (model_key){.had_row = true, .has_row = true, .row = version->row};
    }
}

static void end(model_txn *self) {
    store_end(&self->txn);
    arena_free(&self->arena);
}

static bool try_commit(model_txn *self) {
    store_stamp stamp;
    int64_t time_us = world.last.time_us + random_between(1, 1000);
    TRY(store_enter(self->txn, time_us, &stamp, &err));
    SUCCEEDS(store_commit(self->txn, &err));
    TRACE("commit %lld", (long long)stamp.txn);
    assert_true(stamp.txn > world.last.txn && stamp.time_us == time_us);
    for (int t = 0; t < TABLE_COUNT; t++)
        model_commit(&world.tables[t], self->keys[t], world.key_count, stamp);
    world.last = stamp;
    return true;
}

/* Reading */

static store_window random_window(const model_table *table) {
    store_window window = STORE_ALL_VERSIONS;
    if (!table->keeps_history || !table->versions.count || one_in(5))
        return STORE_PRESENT;
    const model_version *version = &table->versions.items[random_between(0, (int64_t)table->versions.count - 1)];
    store_stamp at = version->end.txn != STORE_OPEN_TXN && one_in(2) ? version->end : version->start;
    at.time_us += random_between(-1, 1);
    switch (random_between(0, 4)) {
    case 0:
        window.start_txn.most = at.txn;
        window.end_txn.least = at.txn + 1;
        break;
    case 1:
        window.start_us.most = at.time_us + (one_in(2) ? 0 : random_between(0, 5000));
        window.end_us.least = at.time_us + 1;
        break;
    case 2:
        window.start_txn = (store_range){at.txn, at.txn + random_between(0, 9)};
        break;
    case 3:
        window.end_us = (store_range){at.time_us, at.time_us + random_between(0, 5000)};
        break;
    default:
        break;
    }
    return window;
}

static version_list expected_versions(const model_txn *self, int t, const store_query *query, silt_arena *arena) {
    version_list versions = {0};
    const model_key *keys = self->keys[t];
    bool sees_own = query->sight == STORE_SEES_OWN;
    for (size_t i = 0; i < self->tables[t].versions.count; i++) {
        const model_version *version = &self->tables[t].versions.items[i];
        if (window_has(&query->window, version) && !(sees_own && keys[version->key].is_changed))
            ARENA_PUSH(arena, &versions, *version);
    }
    for (int32_t key = 0; sees_own && key < world.key_count; key++)
        if (keys[key].is_changed && keys[key].has_row)
            ARENA_PUSH(arena, &versions, model_new_version(key, &keys[key], (store_stamp){-1, -1}));
    model_sort(&versions);
    return versions;
}

/* Every column, from the hidden ones on. */
static silt_column_list all_columns(silt_arena *arena, const model_table *table) {
    int count = model_layout(arena, table).column_count - LEAST_COLUMN;
    int *items = ARENA_ARRAY(arena, int, count);
    for (int i = 0; i < count; i++)
        items[i] = LEAST_COLUMN + i;
    return (silt_column_list){items, count};
}

static silt_column *expected_columns(silt_arena *arena, const model_table *table, const version_list *versions) {
    silt_column_list list = all_columns(arena, table);
    silt_column *columns = ARENA_ARRAY(arena, silt_column, list.count);
    for (int c = 0; c < list.count; c++)
        columns[c] = model_column(arena, table, versions, list.items[c]);
    return columns;
}

static void check_row(const silt_column *found, size_t i, const silt_column *expected, size_t j, int count,
                      int32_t key) {
    for (int c = 0; c < count; c++)
        if (key_compare_cells(&found[c], i, &expected[c], j) != 0)
            fail_msg("key %d differs in column %d", key, c + LEAST_COLUMN);
}

/* The place of a row among the expected ones, which are in order. */
static size_t find_row(const silt_column *found, size_t row, const silt_column *expected, size_t count) {
    const int start = STORE_START_TXN - LEAST_COLUMN;
    size_t low = 0;
    for (size_t high = count; low < high;) {
        size_t middle = (low + high) / 2;
        int order = key_compare(found - LEAST_COLUMN, row, expected - LEAST_COLUMN, middle, KEY_WIDTH);
        order = order ? order : key_compare_cells(&found[start], row, &expected[start], middle);
        if (order == 0)
            return middle;
        if (order < 0)
            high = middle;
        else
            low = middle + 1;
    }
    fail_msg("a version from commit %lld is not in the model", (long long)found[start].i64[row]);
    return 0;
}

static bool check_scan(const model_txn *self, int t, store_query query, silt_arena *arena) {
    const model_table *table = &self->tables[t];
    store_layout layout = model_layout(arena, table);
    int bounded = one_in(2) ? 0 : (int)random_between(0, layout.column_count - 1);
    silt_storage storage = layout.columns[bounded].storage;
    int32_t least = (int32_t)random_between(1, bounded == 0 ? world.key_count / KEYS_PER_GROUP : 4);
    int32_t most = least + (one_in(2) ? 0 : (int32_t)random_between(0, world.key_count / 10));
    store_bound bound = {bounded, model_value(arena, storage, least), model_value(arena, storage, most)};
    query.bounds = &bound;
    query.bound_count = store_type_of(storage) != &type_boolean && one_in(2);
    bool in_key_order = one_in(2);
    TRACE("scan %d, bounds %d on %d, in order %d", t, query.bound_count, bounded, in_key_order);

    version_list versions = expected_versions(self, t, &query, arena);
    silt_column *expected = expected_columns(arena, table, &versions);
    silt_column_list list = all_columns(arena, table);
    bool *is_seen = ARENA_ZEROS(arena, bool, versions.count);
    size_t previous = 0;
    store_scan *scan;
    TRY(store_scan_open(self->txn, &query, in_key_order, arena, &scan, &err));
    for (size_t p = 0; p < store_piece_count(scan); p++) {
        store_piece *piece;
        size_t count;
        TRY(store_piece_open(scan, p, arena, &piece, &count, &err));
        silt_column *found = ARENA_ARRAY(arena, silt_column, list.count);
        for (int c = 0; count && c < list.count; c++)
            TRY(store_piece_column(piece, list.items[c], 0, NULL, count, &found[c], &err));
        for (size_t row = 0; row < count; row++) {
            size_t place = find_row(found, row, expected, versions.count);
            check_row(found, row, expected, place, list.count, versions.items[place].key);
            assert_false(is_seen[place] || (in_key_order && place < previous));
            is_seen[previous = place] = true;
        }
    }
    for (size_t i = 0; i < versions.count; i++) {
        int32_t cell = model_cell(table, &versions.items[i], bounded);
        if (!is_seen[i] && (!query.bound_count || (cell >= least && cell <= most)))
            fail_msg("key %d from commit %lld is missing", versions.items[i].key,
                     (long long)versions.items[i].start.txn);
    }
    return true;
}

static bool check_lookup(const model_txn *self, int t, const store_query *query, silt_arena *arena) {
    const model_table *table = &self->tables[t];
    int width = (int)random_between(1, KEY_WIDTH);
    int32_t keys_per_probe = width == 1 ? KEYS_PER_GROUP : 1;
    version_list probes = {0};
    for (int64_t count = random_between(1, one_in(2) ? 1 : 40); count > 0; count--)
        ARENA_PUSH(arena, &probes, (model_version){(int32_t)random_between(0, world.key_count + 5)});
    if (one_in(2))
        model_sort(&probes);
    TRACE("look up %zu keys of width %d in %d", probes.count, width, t);
    silt_batch keys = model_batch(arena, table, &probes, width);
    silt_column_list list = all_columns(arena, table);
    silt_batch found;
    const uint32_t *found_by;
    TRY(store_lookup(self->txn, query, &keys, list, arena, &found, &found_by, &err));

    version_list all = expected_versions(self, t, query, arena);
    version_list versions = {0};
    for (size_t probe = 0; probe < probes.count; probe++) {
        for (size_t i = 0; i < all.count; i++) {
            if (all.items[i].key / keys_per_probe != probes.items[probe].key / keys_per_probe)
                continue;
            assert_true(versions.count < found.row_count && found_by[versions.count] == probe);
            ARENA_PUSH(arena, &versions, all.items[i]);
        }
    }
    assert_int_equal(found.row_count, versions.count);
    silt_column *expected = expected_columns(arena, table, &versions);
    for (size_t row = 0; row < versions.count; row++)
        check_row(found.columns, row, expected, row, list.count, versions.items[row].key);
    return true;
}

static void check_read(const model_txn *self) {
    SCOPED(arena_free) silt_arena arena = {0};
    int t = (int)random_between(0, TABLE_COUNT - 1);
    store_query query = {world.ids[t], one_in(2) ? STORE_SEES_OWN : STORE_SEES_SNAPSHOT,
                         random_window(&self->tables[t])};
    if (query.sight == STORE_SEES_OWN && self->has_written)
        query.window = STORE_PRESENT;
    TRACE("read at %lld with sight %d", (long long)store_snapshot(self->txn), query.sight);
    bool is_read = one_in(2) ? check_scan(self, t, query, &arena) : check_lookup(self, t, &query, &arena);
    SUCCEEDS(is_read || (self->may_be_too_old && strcmp(err.sqlstate, SILT_TOO_OLD) == 0));
}

/* Writing */

typedef struct {
    silt_arena arena;
    store_write_mode mode;
    version_list rows;
    VECTOR(uint8_t) kinds;
} write_step;

static void add_change(write_step *step, int32_t key, model_row row, uint8_t kind) {
    ARENA_PUSH(&step->arena, &step->rows, (model_version){key, row});
    ARENA_PUSH(&step->arena, &step->kinds, kind);
}

static bool rows_are_equal(const model_table *table, const model_row *a, const model_row *b) {
    for (int slot = 0; slot < SLOT_COUNT; slot++)
        TRY(!table->slots[slot].id || a->cells[slot] == b->cells[slot]);
    return true;
}

static void change_key(write_step *step, const model_table *table, int32_t key, model_key *state, bool deletes) {
    model_row row = state->row;
    for (int slot = 0; slot < SLOT_COUNT; slot++) {
        int32_t cell = random_cell();
        if (!state->has_row || one_in(4))
            row.cells[slot] = store_type_of(table->slots[slot].storage) == &type_boolean ? cell % 3 : cell;
    }
    state->is_touched = true;
    if (deletes) {
        if (state->has_row || step->mode != STORE_STRICT)
            add_change(step, key, state->row, ROW_DELETE);
        state->has_row = false;
        state->is_changed = state->had_row;
        return;
    }
    if (state->has_row && step->mode == STORE_STRICT)
        add_change(step, key, state->row, ROW_UPDATE_BEFORE);
    add_change(step, key, row, state->has_row ? ROW_UPDATE_AFTER : ROW_INSERT);
    state->is_changed |=
        step->mode != STORE_IF_DIFFERENT || !state->has_row || !rows_are_equal(table, &row, &state->row);
    state->has_row = true;
    state->row = row;
}

static void write_some(model_txn *self) {
    int t = (int)random_between(0, TABLE_COUNT - 1);
    const model_table *table = &self->tables[t];
    write_step step = {.mode = random_between(STORE_STRICT, STORE_IF_DIFFERENT)};
    int64_t count = random_between(1, one_in(3) ? world.key_count : 4);
    int64_t first = random_between(0, world.key_count - 1);
    int64_t stride = one_in(2) ? 1 : 7919; /* A prime, so that no key comes twice. */
    int deletes_one_in = one_in(8) ? 1 : 6;
    for (int64_t i = 0; i < count; i++) {
        int32_t key = (int32_t)((first + i * stride) % world.key_count);
        change_key(&step, table, key, &self->keys[t][key], one_in(deletes_one_in));
    }
    TRACE("write %zu changes to %d from key %lld by %lld, mode %d", step.rows.count, t, (long long)first,
          (long long)stride, step.mode);
    silt_batch all = model_batch(&step.arena, table, &step.rows, model_layout(&step.arena, table).column_count);
    all.kinds = step.kinds.items;
    for (size_t done = 0; done < all.row_count; done += BATCH_DEFAULT_ROWS) {
        silt_batch part = batch_slice(&step.arena, &all, done, MIN(all.row_count - done, (size_t)BATCH_DEFAULT_ROWS));
        SUCCEEDS(store_write(self->txn, world.ids[t], step.mode, &part, &err));
    }
    const silt_value *duplicate;
    SUCCEEDS(store_settle(self->txn, world.ids[t], &step.arena, &duplicate, &err));
    assert_null(duplicate);
    self->has_written = true;
    arena_free(&step.arena);
}

static void write_and_take_back(model_txn *self) {
    model_key *saved[TABLE_COUNT];
    for (int t = 0; t < TABLE_COUNT; t++)
        saved[t] = arena_copy(&self->arena, self->keys[t], world.key_count * sizeof(model_key));
    int64_t savepoint = store_savepoint(self->txn);
    TRACE("savepoint");
    do {
        write_some(self);
    } while (one_in(2));
    TRACE("back to the savepoint");
    SUCCEEDS(store_rollback_to(self->txn, savepoint, &err));
    memcpy(self->keys, saved, sizeof saved);
}

static void tidy(void) {
    store_table_id table = one_in(2) ? 0 : world.ids[random_between(0, TABLE_COUNT - 1)];
    bool compacts = one_in(3);
    TRACE("%s %llu", compacts ? "compact" : "flush", (unsigned long long)table);
    SUCCEEDS(compacts ? store_compact(world.store, table, &err) : store_flush(world.store, table, &err));
}

static void transact(void) {
    SCOPED(end) model_txn self;
    begin(&self);
    do {
        write_some(&self);
        if (one_in(6))
            write_and_take_back(&self);
        if (one_in(12))
            tidy();
        if (one_in(3))
            check_read(&self);
    } while (one_in(2));
    if (!one_in(8))
        SUCCEEDS(try_commit(&self));
}

static void race(void) {
    SCOPED(end) model_txn first;
    SCOPED(end) model_txn second;
    TRACE("race");
    begin(&first);
    begin(&second);
    write_some(&first);
    write_some(&second);
    SUCCEEDS(try_commit(&first));
    if (one_in(3))
        tidy();
    bool must_conflict = false;
    bool may_conflict = false;
    for (int t = 0; t < TABLE_COUNT; t++) {
        for (int32_t key = 0; key < world.key_count; key++) {
            must_conflict |= first.keys[t][key].is_changed && second.keys[t][key].is_changed;
            may_conflict |= first.keys[t][key].is_changed && second.keys[t][key].is_touched;
        }
    }
    if (try_commit(&second))
        assert_false(must_conflict);
    else
        SUCCEEDS(may_conflict && strcmp(err.sqlstate, SILT_CONFLICT) == 0);
}

static void change_slot(model_table *table, int slot, silt_arena *arena) {
    silt_storage storage = random_between(0, STORAGE_TEXT);
    int32_t absent = (int32_t)random_between(0, 2);
    table->slots[slot] = (store_column){table->slots[slot].id ? 0 : ++world.last_column_id, storage,
                                        model_value(arena, storage, absent)};
    for (size_t i = 0; i < table->versions.count; i++)
        table->versions.items[i].row.cells[slot] = absent;
}

static void alter(void) {
    SCOPED(end) model_txn self;
    begin(&self);
    int t = (int)random_between(0, TABLE_COUNT - 1);
    TRACE("alter %d", t);
    change_slot(&world.tables[t], (int)random_between(0, SLOT_COUNT - 1), &self.arena);
    store_layout layout = model_layout(&self.arena, &world.tables[t]);
    SUCCEEDS(store_alter_table(self.txn, world.ids[t], "t", &layout, &err) && try_commit(&self));
}

/* Deletes history, or erases versions. */
static void prune(void) {
    SCOPED(end) model_txn self;
    begin(&self);
    int t = (int)random_between(0, TABLE_COUNT - 1);
    model_table *table = &world.tables[t];
    bool erases = !table->keeps_history || one_in(2);
    int64_t before_us = random_between(FIRST_TIME_US, world.last.time_us);
    int64_t group = random_between(0, world.key_count / KEYS_PER_GROUP);
    version_list gone = {0};
    size_t kept = 0;
    for (size_t i = 0; i < table->versions.count; i++) {
        model_version version = table->versions.items[i];
        if (erases ? version.key / KEYS_PER_GROUP == group || one_in(30) : version.end.time_us < before_us)
            ARENA_PUSH(&self.arena, &gone, version);
        else
            table->versions.items[kept++] = version;
    }
    table->versions.count = kept;
    TRACE("%s %zu versions of %d", erases ? "erase" : "delete", gone.count, t);
    silt_batch versions = batch_new(&self.arena, KEY_WIDTH + 1, gone.count);
    for (int c = 0; c <= KEY_WIDTH; c++)
        versions.columns[c] = model_column(&self.arena, table, &gone, c < KEY_WIDTH ? c : STORE_START_TXN);
    SUCCEEDS(erases ? store_erase(self.txn, world.ids[t], &versions, &err)
                    : store_delete_history(self.txn, world.ids[t], before_us, &err));
    SUCCEEDS(try_commit(&self));
    end(&self);
    world.old_reader.may_be_too_old |= erases;
    if (erases && one_in(2))
        SUCCEEDS(store_purge(world.store, &err));
}

static void restart(void) {
    if (!world.folder)
        return;
    TRACE("restart");
    end(&world.old_reader);
    store_close(&world.store);
    SUCCEEDS(store_open(world.folder, &world.store, &err));
}

static void read_now(void) {
    SCOPED(end) model_txn self;
    begin(&self);
    for (int i = 0; i < 3; i++)
        check_read(&self);
}

static void read_old_snapshot(void) {
    if (!world.old_reader.txn)
        begin(&world.old_reader);
    check_read(&world.old_reader);
    if (one_in(5))
        end(&world.old_reader);
}

static void create_tables(void) {
    SCOPED(end) model_txn self;
    begin(&self);
    for (int t = 0; t < TABLE_COUNT; t++) {
        model_table *table = &world.tables[t];
        *table = (model_table){.keeps_history = t > 0, .group_storage = t == 1 ? STORAGE_TEXT : STORAGE_I64};
        for (int slot = 1; slot < SLOT_COUNT; slot++)
            change_slot(table, slot, &self.arena);
        store_layout layout = model_layout(&self.arena, table);
        world.ids[t] = store_new_table_id(self.txn);
        SUCCEEDS(store_create_table(self.txn, world.ids[t], "t", &layout, &err));
    }
    SUCCEEDS(try_commit(&self));
}

static void run_model(const char *folder, int32_t key_count, int step_count) {
    static void (*const actions[])(void) = {
        transact, transact, transact,          transact,          transact, transact, transact, race,  race,   read_now,
        read_now, read_now, read_old_snapshot, read_old_snapshot, tidy,     tidy,     alter,    prune, restart};
    world = (__typeof__(world)){
        .folder = folder, .key_count = key_count, .last = {0, FIRST_TIME_US}, .last_column_id = KEY_WIDTH};
    SUCCEEDS(store_open(folder, &world.store, &err));
    create_tables();
    for (int step = 0; step < step_count; step++)
        actions[random_between(0, COUNT_OF(actions) - 1)]();
    restart();
    read_now();
    SUCCEEDS(store_verify(world.store, &err));
    end(&world.old_reader);
    store_close(&world.store);
    for (int t = 0; t < TABLE_COUNT; t++)
        free(world.tables[t].versions.items);
}

TEST(few_keys_with_deep_histories) {
    run_model(test_folder, 30, 800);
}

TEST(a_temporary_store) {
    run_model(NULL, 300, 500);
}

TEST(tables_of_several_blocks) {
    run_model(test_folder, 12000, 150);
}

TEST(writes_that_are_staged) {
    run_model(test_folder, 150000, 30);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        FOLDER_TEST(few_keys_with_deep_histories),
        FOLDER_TEST(a_temporary_store),
        FOLDER_TEST(tables_of_several_blocks),
        FOLDER_TEST(writes_that_are_staged),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
