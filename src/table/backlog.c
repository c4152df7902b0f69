#include "table/backlog.h"

#include "store/rows.h"

enum { MOST_COUNTED_COMMITS = 1 << 16, MOST_HELD_BYTES = 32 << 20, CELL_BYTES = 24 };

typedef struct {
    int64_t time_us;
    uint64_t weight; /* About what its versions take in memory. 0 if it has none. */
} counted_commit;

/* The versions of the held commits. One that both starts and ends in them is there twice. */
typedef struct {
    store_table_id id;
    silt_batch versions;
    const int64_t *commits; /* For each of `versions`, the commit that it is there for. */
    const uint32_t *order;  /* By commit, key and start. */
} held_table;

struct feed_backlog {
    silt_arena counts_arena, held_arena, scratch;
    store_range counted, held;
    counted_commit *counts;
    size_t table_count;
    held_table tables[];
};

static const store_range no_commits = {0, -1};

static bool is_within(store_range range, int64_t commit) {
    return range.least <= commit && commit <= range.most;
}

feed_backlog *backlog_new(feed_tables tables) {
    feed_backlog *self = memory_new(sizeof *self + tables.count * sizeof *self->tables);
    self->counted = self->held = no_commits;
    self->table_count = tables.count;
    for (size_t i = 0; i < tables.count; i++)
        self->tables[i].id = tables.items[i];
    return self;
}

void backlog_free(feed_backlog **handle) {
    feed_backlog *self = *handle;
    if (!self)
        return;
    arena_free(&self->counts_arena);
    arena_free(&self->held_arena);
    arena_free(&self->scratch);
    free(self);
    *handle = NULL;
}

store_query backlog_query(store_table_id table, store_range commits, bool are_ended) {
    store_query query = {table, STORE_SEES_KEPT, STORE_ALL_VERSIONS};
    *(are_ended ? &query.window.end_txn : &query.window.start_txn) = commits;
    return query;
}

typedef struct {
    store_piece *piece;
    size_t count;
    bool are_ended;
} found_versions;

typedef bool (*found_visitor)(void *context, const found_versions *found, silt_arena *scratch, silt_error *err);

/* The ended versions come first. */
static bool visit_versions(feed_backlog *self, store_txn *txn, store_table_id table, store_range commits,
                           found_visitor visit, void *context, silt_error *err) {
    for (int side = 0; side < 2; side++) {
        found_versions found = {.are_ended = side == 0};
        const store_query query = backlog_query(table, commits, found.are_ended);
        store_scan *scan;
        arena_reset(&self->scratch);
        TRY(store_scan_open(txn, &query, false, &self->scratch, &scan, err));
        const arena_mark mark = arena_here(&self->scratch);
        for (size_t i = 0; i < store_piece_count(scan); i++) {
            TRY(store_piece_open(scan, i, &self->scratch, &found.piece, &found.count, err));
            TRY(!found.count || visit(context, &found, &self->scratch, err));
            arena_rewind(&self->scratch, mark);
        }
    }
    arena_reset(&self->scratch);
    return true;
}

static bool read_all(const found_versions *found, int column, silt_column *out, silt_error *err) {
    return store_piece_column(found->piece, column, 0, NULL, found->count, out, err);
}

typedef struct {
    feed_backlog *backlog;
    int64_t first;
    uint64_t version_weight;
    bool has_exact_times; /* Without history, a version's time is kept from going back. */
} counter;

static bool count_versions(void *context, const found_versions *found, silt_arena *scratch, silt_error *err) {
    (void)scratch;
    const counter *self = context;
    silt_column commits;
    silt_column times;
    TRY(read_all(found, found->are_ended ? STORE_END_TXN : STORE_START_TXN, &commits, err));
    TRY(read_all(found, found->are_ended ? STORE_END_US : STORE_START_US, &times, err));
    for (size_t i = 0; i < found->count; i++) {
        counted_commit *commit = &self->backlog->counts[commits.i64[i] - self->first];
        if (self->has_exact_times || !commit->weight)
            commit->time_us = times.i64[i];
        commit->weight += self->version_weight;
    }
    return true;
}

static bool has_commits(store_txn *txn, store_table_id table, int64_t first, store_table_facts *facts) {
    return store_describe(txn, table, facts) && facts->last_change.txn >= first;
}

static bool count_commits(feed_backlog *self, store_txn *txn, int64_t first, silt_error *err) {
    const store_range commits = {first, MIN(store_snapshot(txn), first + MOST_COUNTED_COMMITS - 1)};
    self->counted = no_commits;
    arena_reset(&self->counts_arena);
    self->counts = ARENA_ZEROS(&self->counts_arena, counted_commit, commits.most - first + 1);
    for (size_t t = 0; t < self->table_count; t++) {
        store_table_facts facts;
        if (!has_commits(txn, self->tables[t].id, first, &facts))
            continue;
        const uint64_t cells = CELL_BYTES * (uint64_t)(facts.layout->column_count + BACKLOG_HIDDEN_COLUMNS);
        const uint64_t text = facts.version_count ? facts.stored_bytes / facts.version_count : 0;
        counter context = {self, first, cells + MIN(text, MOST_HELD_BYTES / 1024), facts.layout->keeps_history};
        TRY(visit_versions(self, txn, self->tables[t].id, commits, count_versions, &context, err));
    }
    self->counted = commits;
    return true;
}

bool backlog_next(feed_backlog *self, store_txn *txn, int64_t after, store_stamp *out, silt_error *err) {
    int64_t last = 0;
    for (size_t t = 0; t < self->table_count; t++) {
        store_table_facts facts;
        if (has_commits(txn, self->tables[t].id, after + 1, &facts))
            last = MAX(last, facts.last_change.txn);
    }
    *out = (store_stamp){0};
    for (int64_t commit = after + 1; commit <= last && !out->txn; commit++) {
        TRY(is_within(self->counted, commit) || count_commits(self, txn, commit, err));
        const counted_commit *counted = &self->counts[commit - self->counted.least];
        if (counted->weight)
            *out = (store_stamp){commit, counted->time_us};
    }
    return true;
}

/* The last column has the commit that each version is there for. */
static bool hold_versions(void *context, const found_versions *found, silt_arena *scratch, silt_error *err) {
    row_buffer *rows = context;
    const int width = rows->batch.column_count - BACKLOG_HIDDEN_COLUMNS - 1;
    silt_column *columns = ARENA_ARRAY(scratch, silt_column, rows->batch.column_count);
    for (int c = -BACKLOG_HIDDEN_COLUMNS; c < width; c++)
        TRY(read_all(found, c, &columns[backlog_column(width, c)], err));
    columns[rows->batch.column_count - 1] =
        columns[backlog_column(width, found->are_ended ? STORE_END_TXN : STORE_START_TXN)];
    const size_t first = rows->batch.row_count;
    rows_append(rows, columns, NULL, found->count);
    rows_own_text(rows, first);
    return true;
}

static bool hold_table(feed_backlog *self, store_txn *txn, held_table *table, store_range commits, silt_error *err) {
    store_table_facts facts;
    table->versions = (silt_batch){0};
    if (!has_commits(txn, table->id, commits.least, &facts))
        return true;
    silt_arena *arena = &self->held_arena;
    row_buffer rows = rows_new(arena, facts.layout->column_count + BACKLOG_HIDDEN_COLUMNS + 1, 0);
    TRY(visit_versions(self, txn, table->id, commits, hold_versions, &rows, err));
    if (!rows.batch.row_count)
        return true;
    const silt_column_list key = facts.layout->key;
    silt_column *order = ARENA_ARRAY(arena, silt_column, key.count + 1);
    order[0] = rows.batch.columns[--rows.batch.column_count];
    for (int c = 0; c < key.count; c++)
        order[c + 1] = rows.batch.columns[key.items[c]];
    table->versions = rows.batch;
    table->commits = order[0].i64;
    table->order = rows_sort(arena, order, key.count + 1, rows.batch.row_count);
    return true;
}

/* Holds as many commits from `first` on as fit, which may be none. */
static bool hold_commits(feed_backlog *self, store_txn *txn, int64_t first, silt_error *err) {
    TRY(is_within(self->counted, first) || count_commits(self, txn, first, err));
    store_range commits = {first, first - 1};
    for (uint64_t weight = 0; commits.most < self->counted.most; commits.most++) {
        weight += self->counts[commits.most + 1 - self->counted.least].weight;
        if (weight > MOST_HELD_BYTES)
            break;
    }
    self->held = no_commits;
    arena_reset(&self->held_arena);
    for (size_t t = 0; t < self->table_count && commits.most >= first; t++)
        TRY(hold_table(self, txn, &self->tables[t], commits, err));
    self->held = commits;
    return true;
}

/* How many of the held versions are there for commits before this one. */
static size_t count_before(const held_table *table, int64_t commit) {
    size_t low = 0;
    size_t high = table->versions.row_count;
    while (low < high) {
        const size_t middle = (low + high) / 2;
        if (table->commits[table->order[middle]] < commit)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

bool backlog_versions(feed_backlog *self, store_txn *txn, store_table_id table, int64_t commit, silt_arena *arena,
                      silt_batch *out, bool *is_held, silt_error *err) {
    TRY(is_within(self->held, commit) || hold_commits(self, txn, commit, err));
    *is_held = is_within(self->held, commit);
    *out = (silt_batch){0};
    for (size_t t = 0; *is_held && t < self->table_count; t++) {
        const held_table *held = &self->tables[t];
        const size_t first = held->id == table ? count_before(held, commit) : 0;
        const size_t end = held->id == table ? count_before(held, commit + 1) : 0;
        if (end > first)
            *out = batch_gather(arena, &held->versions, held->order + first, end - first);
    }
    return true;
}
