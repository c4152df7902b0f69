/* Opening, closing and verifying a store. */
#include "store/commit.h"
#include "store/engine.h"
#include "store/keys.h"
#include "store/rows.h"

enum {
    CACHE_BYTES = 256 << 20,
    SMALL_BYTES = 2 << 20,
    LOG_BYTES = 8 << 20,
    TEMPORARY_FACTOR = 3, /* A temporary store has no log to replay, and its first segment costs it a folder. */
};

static void store_free(silt_store *store) {
    state_release(store->published);
    state_release(store->tip);
    for (size_t i = 0; i < store->upkeep.logged.count; i++)
        run_release(store->upkeep.logged.items[i].run);
    free(store->upkeep.logged.items);
    pins_free(store);
    segment_cache_free(store->pool.cache);
    kv_close(&store->kv);
    pthread_mutex_destroy(&store->lock);
    pthread_mutex_destroy(&store->pool.lock);
    pthread_mutex_destroy(&store->upkeep.turn);
    pthread_cond_destroy(&store->settled);
    pthread_cond_destroy(&store->upkeep.wanted);
    pthread_cond_destroy(&store->upkeep.progress);
    sem_destroy(&store->sequencer);
    free(store);
}

bool store_open(const char *folder, silt_store **out, silt_error *err) {
    return store_open_with(folder, NULL, 0, out, err);
}

bool store_open_with(const char *folder, const store_given_table *tables, size_t table_count, silt_store **out,
                     silt_error *err) {
    silt_kv *kv;
    TRY(kv_open(folder, &kv, err));
    silt_store *store = memory_new(sizeof *store);
    size_t factor = folder ? 1 : TEMPORARY_FACTOR;
    store->kv = kv;
    store->is_temporary = !folder;
    store->small_bytes = SMALL_BYTES * factor;
    store->log_bytes = LOG_BYTES * factor;
    store->pool.cache = segment_cache_new(kv, CACHE_BYTES);
    store->pool.next_id = 1;
    store->next_table_id = STORE_FIRST_FREE_ID;
    pthread_mutex_init(&store->lock, NULL);
    pthread_mutex_init(&store->pool.lock, NULL);
    pthread_mutex_init(&store->upkeep.turn, NULL);
    pthread_cond_init(&store->settled, NULL);
    pthread_cond_init(&store->upkeep.wanted, NULL);
    pthread_cond_init(&store->upkeep.progress, NULL);
    sem_init(&store->sequencer, 0, 1);
    store->published = state_new(NULL, 0);
    state_put(store->published, STORE_TRANSACTIONS, commit_list_new());
    for (size_t i = 0; i < table_count; i++)
        state_put(store->published, tables[i].id,
                  shape_new(tables[i].id, form_new(tables[i].name, tables[i].layout, NULL)));
    store->tip = state_retain(store->published);
    if (folder && !recover(store, err)) {
        store_free(store);
        return false;
    }
    /* A purge that fails, as on a full disk, is still due at the next open. It must not keep the folder shut. */
    silt_error ignored;
    bool is_purged = store->upkeep.erase_txn && store_purge(store, &ignored);
    (void)is_purged;
    *out = store;
    return true;
}

void store_close(silt_store **handle) {
    silt_store *store = *handle;
    if (!store)
        return;
    assert(!store->open);
    upkeep_stop(store);
    store_free(store);
    *handle = NULL;
}

silt_kv *store_kv(silt_store *store) {
    return store->kv;
}

typedef struct {
    const table_shape *shape;
    uint64_t row_count, version_count;
} table_check;

/* A key's versions are all in one piece. */
static bool check_piece(table_check *check, const store_scan *scan, size_t index, silt_arena *arena, silt_error *err) {
    silt_column_list key = check->shape->form->layout.key;
    silt_column *keys = ARENA_ARRAY(arena, silt_column, key.count), starts, ends;
    store_piece *piece;
    size_t count;
    TRY(store_piece_open(scan, index, arena, &piece, &count, err));
    for (int c = 0; c < key.count; c++)
        TRY(store_piece_column(piece, key.items[c], 0, NULL, count, &keys[c], err));
    TRY(store_piece_column(piece, STORE_START_TXN, 0, NULL, count, &starts, err));
    TRY(store_piece_column(piece, STORE_END_TXN, 0, NULL, count, &ends, err));
    for (size_t i = 0; i < count; i++) {
        int rise = i ? key_compare(keys, i, keys, i - 1, key.count) : 1;
        if (rise < 0 || (rise == 0 && (column_is_null(&ends, i - 1) || ends.i64[i - 1] > starts.i64[i])))
            return silt_fail(err, SILT_DAMAGED, NO_SPAN, "table \"%s\" has versions that overlap or are out of order",
                             check->shape->form->name);
        check->row_count += column_is_null(&ends, i);
    }
    check->version_count += count;
    return true;
}

static bool check_table(store_txn *txn, const table_shape *shape, silt_error *err) {
    for (size_t i = 0; i < shape->runs.count; i++) {
        store_segment *segment = shape->runs.items[i]->segment;
        if (segment && !segment_verify(segment, &shape->form->layout, err))
            return silt_prefix(err, "table \"%s\": ", shape->form->name);
    }
    SCOPED(arena_free) silt_arena arena = {0};
    store_query query = {.table = shape->id, .sight = STORE_SEES_SNAPSHOT, .window = STORE_ALL_VERSIONS};
    store_scan *scan;
    TRY(store_scan_open(txn, &query, true, &arena, &scan, err));
    table_check check = {shape};
    arena_mark mark = arena_here(&arena);
    for (size_t i = 0; i < store_piece_count(scan); i++) {
        TRY(check_piece(&check, scan, i, &arena, err));
        arena_rewind(&arena, mark);
    }
    if (check.row_count == shape->tally.row_count && check.version_count == shape->tally.version_count)
        return true;
    return silt_fail(err, SILT_DAMAGED, NO_SPAN,
                     "table \"%s\" has %llu rows in %llu versions, but should have %llu in %llu", shape->form->name,
                     (unsigned long long)check.row_count, (unsigned long long)check.version_count,
                     (unsigned long long)shape->tally.row_count, (unsigned long long)shape->tally.version_count);
}

bool store_verify(silt_store *store, silt_error *err) {
    TRY(kv_verify(store->kv, err));
    SCOPED(store_end) store_txn *txn = store_begin(store, NULL);
    shape_vector shapes = state_list(txn->state, 0, &txn->arena);
    for (size_t i = 0; i < shapes.count; i++)
        TRY(check_table(txn, shapes.items[i], err));
    return true;
}
