#include "session/job/staging.h"

#include "operator/late_log.h"
#include "table/row_copies.h"
#include "table/sink.h"

typedef struct {
    table_sink_spec spec; /* First, since the connector is handed its io_table. */
    job_staging *staging;
} staged_spec;

typedef struct {
    silt_sink sink;
    const staged_spec *spec;
    sink_request request;
    row_copies waiting;
    VECTOR(uint64_t) origins; /* Of those rows. */
} staged_sink;

static bool keep_rows(silt_sink *sink, const silt_batch *changes, silt_error *err) {
    (void)err;
    staged_sink *self = (staged_sink *)sink;
    row_copies_append(&self->waiting, changes);
    for (size_t i = 0; i < changes->row_count; i++)
        VECTOR_PUSH(&self->origins, changes->places ? changes->places[i].origin : ORIGIN_TIMER);
    if (row_copies_are_full(&self->waiting))
        self->spec->staging->ask_for_commit(self->spec->staging->context);
    return true;
}

static store_txn *hold_tables(job_staging *staging) {
    job_keeper *keeper = staging->keeper;
    if (!staging->replaced) {
        staging->replaced = keeper->txn;
        store_txn_options options = {staging->user, staging->ids.items, staging->ids.count};
        keeper->txn = store_begin(store_of(staging->replaced), &options);
    }
    return keeper->txn;
}

/* The first `count` rows, as one statement. */
static bool write_rows(const staged_sink *self, store_txn *txn, size_t count, silt_error *err) {
    SCOPED(arena_free) silt_arena arena = {0};
    SCOPED(arena_free) silt_arena scratch = {0};
    sink_request request = self->request;
    request.txn = txn;
    silt_sink *table = NULL;
    TRY(table_sink_connector.open_sink(&self->spec->spec.io, &request, &arena, &table, err));
    for (size_t first = 0; first < count; first += BATCH_DEFAULT_ROWS) {
        arena_reset(&scratch);
        silt_batch part =
            batch_slice(&scratch, &self->waiting.rows, first, MIN(count - first, (size_t)BATCH_DEFAULT_ROWS));
        TRY(table->write(table, &part, err));
    }
    return table->prepare(table, WATERMARK_END, true, NULL, err);
}

/* Keys are checked for all rows at once, so the first that is refused is found by halving, in trial transactions. */
static void find_refused(const staged_sink *self, silt_error *err) {
    job_staging *staging = self->spec->staging;
    size_t good = 0;
    size_t bad = self->waiting.rows.row_count + 1;
    while (bad - good > 1) {
        size_t count = good + (bad - good) / 2;
        SCOPED(store_end)
        store_txn *trial = store_begin(store_of(staging->replaced), &(store_txn_options){staging->user});
        silt_error failure;
        if (write_rows(self, trial, count, &failure)) {
            good = count;
        } else {
            bad = count;
            *err = failure;
        }
    }
    if (bad > self->waiting.rows.row_count)
        return;
    silt_batch fields = self->waiting.rows;
    const stored_table *table = self->spec->spec.table;
    fields.column_count = table->width - table->has_row_number;
    row_describe(&staging->refused, &fields, bad - 1);
    staging->refused_origin = self->origins.items[bad - 1];
}

static bool write_waiting(silt_sink *sink, int64_t watermark, bool is_last, silt_buffer *pending, silt_error *err) {
    (void)watermark, (void)is_last, (void)pending;
    staged_sink *self = (staged_sink *)sink;
    size_t count = self->waiting.rows.row_count;
    if (count && !write_rows(self, hold_tables(self->spec->staging), count, err)) {
        if (!job_error_is_outage(err))
            find_refused(self, err);
        return false;
    }
    row_copies_clear(&self->waiting);
    self->origins.count = 0;
    return true;
}

/* The transaction is the keeper's to commit. */
static bool commit(silt_sink *sink, const char *pending, size_t length, silt_error *err) {
    (void)sink, (void)pending, (void)length, (void)err;
    return true;
}

static bool use_txn(silt_sink *sink, struct store_txn *txn, silt_error *err) {
    (void)sink, (void)txn, (void)err;
    return true;
}

static void free_sink(void *untyped) {
    staged_sink *self = untyped;
    row_copies_free(&self->waiting);
    free(self->origins.items);
}

static bool open_sink(const io_table *table, const sink_request *request, silt_arena *arena, silt_sink **out,
                      silt_error *err) {
    (void)err;
    staged_sink *self = ARENA_NEW(arena, staged_sink);
    self->sink = (silt_sink){
        .write = keep_rows, .prepare = write_waiting, .commit = commit, .use_txn = use_txn, .reads_causes = true};
    self->spec = (const staged_spec *)table;
    self->request = *request;
    arena_defer(arena, free_sink, self);
    *out = &self->sink;
    return true;
}

static const silt_connector staged_connector = {
    .name = "stored",
    .summary = "Writes a stored table at each commit point.",
    .open_sink = open_sink,
};

/* Which rows share a commit is a matter of timing, so none may be refused for meeting another of its commit. */
static const io_table *stage_spec(job_staging *staging, const table_sink_spec *given, silt_arena *arena) {
    staged_spec *staged = arena_copy(arena, &(staged_spec){*given, staging}, sizeof *staged);
    table_sink_spec *spec = &staged->spec;
    spec->is_shared = spec->is_rival = false;
    spec->may_repeat &= spec->action != TABLE_SINK_UPSERT;
    if (spec->conflict.action == TABLE_CONFLICT_UPDATE_ONCE)
        spec->conflict.action = TABLE_CONFLICT_UPDATE;
    size_t known = 0;
    while (known < staging->ids.count && staging->ids.items[known] != spec->table->id)
        known++;
    if (known == staging->ids.count) {
        ARENA_PUSH(arena, &staging->ids, spec->table->id);
        ARENA_PUSH(arena, &staging->tables, spec->table);
    }
    return &spec->io;
}

silt_dataflow staging_apply(job_staging *staging, const silt_dataflow *dataflow, silt_arena *arena) {
    const dataflow_node **nodes = ARENA_ARRAY(arena, const dataflow_node *, dataflow->node_count);
    for (int i = 0; i < dataflow->node_count; i++) {
        nodes[i] = dataflow->nodes[i];
        if (nodes[i]->sink_connector != &table_sink_connector)
            continue;
        dataflow_node *sink = arena_copy(arena, nodes[i], sizeof *sink);
        sink->sink_connector = &staged_connector;
        sink->sink_table = stage_spec(staging, (const table_sink_spec *)sink->sink_table, arena);
        nodes[i] = sink;
    }
    return (silt_dataflow){nodes, dataflow->node_count};
}
