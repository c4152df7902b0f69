/* Opening a data folder: the tables' records, and then the log. */
#include "base/clock.h"
#include "store/attach.h"
#include "store/commit.h"
#include "store/engine.h"
#include "store/keys.h"

typedef struct {
    silt_store *store;
    store_state *state; /* It is shared with nothing, and so is changed in place. */
    silt_arena scratch;
} recovery;

static bool load_head(silt_store *store, store_state *state, silt_error *err) {
    SCOPED(buffer_free) silt_buffer record = {0};
    bool is_found;
    TRY(kv_get(store->kv, KV_META, meta_key(META_HEAD, 0), &record, &is_found, err));
    if (is_found) {
        chunk_reader in = chunk_reader_of(record.data, record.length);
        store_head head = record_take_head(&in);
        if (!chunk_is_finished(&in))
            return record_damaged("record", META_HEAD, err);
        state->txn = store->upkeep.trimmed_txn = head.txn;
        store->clock_us = head.clock_us;
        store->next_table_id = head.next_table_id;
    }
    record.length = 0;
    TRY(kv_get(store->kv, KV_META, meta_key(META_CLOCK, 0), &record, &is_found, err));
    if (is_found) {
        chunk_reader in = chunk_reader_of(record.data, record.length);
        int64_t clock_us = chunk_take_signed(&in);
        if (!chunk_is_finished(&in))
            return record_damaged("record", META_CLOCK, err);
        store->clock_us = MAX(store->clock_us, clock_us);
    }
    TRY(kv_get(store->kv, KV_META, meta_key(META_ERASED, 0), &record, &is_found, err));
    store->upkeep.erase_txn = is_found;
    return true;
}

static bool load_table(void *context, kv_key key, const char *value, size_t length, silt_error *err) {
    recovery *self = context;
    chunk_reader in = chunk_reader_of(value, length);
    table_shape *shape;
    TRY(record_take_table(&in, key.parts[1], &self->store->pool, &shape, err));
    state_put(self->state, shape->id, shape);
    return true;
}

static bool replay_part(recovery *self, table_shape *base, chunk_reader *part, store_stamp stamp, silt_error *err) {
    silt_store *store = self->store;
    SCOPED(draft_drop) table_draft *draft = draft_new(base, STORE_OPEN_TXN - 1);
    table_tally tally;
    TRY(record_take_part(part, stamp.txn, &store->pool, draft, &tally, &self->scratch, err));
    uint64_t ended_count = draft->ended_count;
    TRY(ended_count == 0 || draft_find_marks(draft, stamp.txn - 1, &self->scratch, &self->scratch, err));
    if (draft->ended_count != ended_count)
        return record_damaged("a row that was changed by commit", (uint64_t)stamp.txn, err);
    TRY(draft_prepare(draft, &self->scratch, err));
    table_shape *shape = draft_apply(draft, stamp, &self->scratch);
    shape->tally = tally;
    state_put(self->state, shape->id, shape);
    store->upkeep.log_weight += commit_weight(draft, store->log_bytes);
    for (size_t i = 0; i < draft->removed.count; i++) {
        if (draft->removed.items[i]->segment)
            VECTOR_PUSH(&store->upkeep.logged, (logged_run){run_retain(draft->removed.items[i]), stamp.txn});
    }
    return true;
}

static bool replay_commit(void *context, kv_key key, const char *value, size_t length, silt_error *err) {
    recovery *self = context;
    silt_store *store = self->store;
    int64_t txn = self->state->txn + 1;
    chunk_reader in = chunk_reader_of(value, length);
    commit_header header = record_take_header(&in, txn);
    in.is_bad |= key.parts[0] != (uint64_t)txn;
    while (!in.is_bad && chunk_remaining(&in)) {
        store_table_id id;
        chunk_reader part = record_next_part(&in, &id);
        /* A table that has no record was dropped later. */
        table_shape *shape = state_find(self->state, id);
        if (shape && shape->saved_txn < txn)
            TRY(replay_part(self, shape, &part, header.stamp, err));
        arena_reset(&self->scratch);
    }
    if (in.is_bad)
        return record_damaged("the record of commit", (uint64_t)txn, err);
    if (state_find(self->state, STORE_TRANSACTIONS)->saved_txn < txn)
        commit_list_add(self->state, &header);
    self->state->txn = txn;
    store->clock_us = MAX(store->clock_us, header.stamp.time_us);
    store->next_table_id = MAX(store->next_table_id, header.next_table_id);
    store->upkeep.log_weight += COMMIT_WEIGHT;
    return true;
}

static bool check_complete(recovery *self, silt_error *err) {
    shape_vector shapes = state_list(self->state, 0, &self->scratch);
    for (size_t i = 0; i < shapes.count; i++) {
        int64_t needed = MAX(shapes.items[i]->saved_txn, shapes.items[i]->tally.last_change.txn);
        if (needed > self->state->txn)
            return record_damaged("the record of commit", (uint64_t)needed, err);
    }
    return true;
}

static int compare_ids(const void *a, const void *b) {
    return KEY_ORDER(*(const uint64_t *)a, *(const uint64_t *)b);
}

static bool note_orphan(void *id, kv_key key, const char *value, size_t length, silt_error *err) {
    (void)value;
    (void)length;
    (void)err;
    *(uint64_t *)id = key.parts[0];
    return false;
}

/* Discards the segments with ids from `first` up to `end`. That may have to wait, so new ones keep clear of them. */
static bool discard_orphans(silt_store *store, uint64_t first, uint64_t end, silt_error *err) {
    while (first < end) {
        uint64_t id = end;
        if (kv_scan(store->kv, KV_CHUNKS, (kv_key){{first}}, (kv_key){{end}}, note_orphan, &id, err))
            return true;
        TRY(id < end);
        first = id + 1;
        kv_discard(store->kv, KV_CHUNKS, (kv_key){{id}}, (kv_key){{first}});
        store->pool.next_id = MAX(store->pool.next_id, first);
    }
    return true;
}

/* Discards the chunks between those of the segments that were loaded. */
static bool sweep(recovery *self, silt_error *err) {
    silt_store *store = self->store;
    VECTOR(uint64_t) ids = {0};
    for (const store_run *run = store->pool.first; run; run = run->next)
        ARENA_PUSH(&self->scratch, &ids, segment_describe(run->segment).id);
    ARENA_PUSH(&self->scratch, &ids, STORE_FIRST_FOREIGN_CHUNK);
    qsort(ids.items, ids.count, sizeof *ids.items, compare_ids);
    uint64_t first = 0;
    for (size_t i = 0; i < ids.count; i++) {
        store->pool.next_id = MAX(store->pool.next_id, first);
        TRY(discard_orphans(store, first, ids.items[i], err));
        first = ids.items[i] + 1;
    }
    return true;
}

/* Waits out what a read of the past has added to the saved clock, so that no commit is stamped in the future. */
static void await_clock(const silt_store *store) {
    int64_t ahead_us = store->clock_us - clock_wall_us();
    if (ahead_us > 0 && ahead_us <= CLOCK_LEASE_US)
        nanosleep(&(struct timespec){.tv_nsec = ahead_us * 1000}, NULL);
}

bool recover(silt_store *store, silt_error *err) {
    recovery self = {store, store->published};
    bool is_done =
        load_head(store, self.state, err) &&
        kv_scan(store->kv, KV_META, meta_key(META_TABLE, 0), meta_key(META_TABLE + 1, 0), load_table, &self, err) &&
        kv_scan(store->kv, KV_META, meta_key(META_PIN, 0), meta_key(META_PIN + 1, 0), pins_take_record, store, err) &&
        kv_scan(store->kv, KV_LOG, log_key(self.state->txn + 1), log_key(INT64_MAX), replay_commit, &self, err) &&
        check_complete(&self, err) && sweep(&self, err);
    arena_free(&self.scratch);
    store->saved_clock_us = store->clock_us;
    await_clock(store);
    return is_done;
}
