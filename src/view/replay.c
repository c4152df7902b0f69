#include "view/replay.h"

#include "plan/followed.h"
#include "plan/views.h"
#include "runtime/direct.h"
#include "store/replay.h"

typedef struct {
    io_table io; /* First, since the connector is handed this. */
    const dataflow_node *sink;
    store_txn *const *txn;
} diverted_sink;

typedef struct {
    silt_arena arena;
    store_txn *txn; /* The sources read in this, */
    silt_store *scratch;
    store_txn *scratch_txn; /* and the sink writes in this. */
    store_table_id target;
    plan_settings settings;
    view_plan plan;
    silt_dataflow dataflow;
    job_options options;
    feed_backlog *backlog;
    silt_direct *direct;
} replayer;

static void replayer_free(replayer *self) {
    direct_free(&self->direct);
    backlog_free(&self->backlog);
    store_end(&self->scratch_txn);
    store_close(&self->scratch);
    arena_free(&self->arena);
}

static bool open_diverted(const io_table *table, const sink_request *request, silt_arena *arena, silt_sink **out,
                          silt_error *err) {
    const diverted_sink *self = (const diverted_sink *)table;
    sink_request diverted = *request;
    diverted.txn = *self->txn;
    return self->sink->sink_connector->open_sink(self->sink->sink_table, &diverted, arena, out, err);
}

static void divert_sinks(replayer *self) {
    static const silt_connector diverting = {.name = "replay", .open_sink = open_diverted};
    const silt_dataflow *planned = &self->plan.plan.dataflow;
    const dataflow_node **nodes = ARENA_ARRAY(&self->arena, const dataflow_node *, planned->node_count);
    for (int i = 0; i < planned->node_count; i++) {
        nodes[i] = planned->nodes[i];
        if (nodes[i]->kind != DATAFLOW_SINK)
            continue;
        diverted_sink *sink = ARENA_NEW(&self->arena, diverted_sink);
        *sink = (diverted_sink){*nodes[i]->sink_table, nodes[i], &self->scratch_txn};
        dataflow_node *copy = arena_copy(&self->arena, nodes[i], sizeof *copy);
        copy->sink_connector = &diverting;
        copy->sink_table = &sink->io;
        nodes[i] = copy;
    }
    self->dataflow = (silt_dataflow){nodes, planned->node_count};
}

static bool find_stamp(replayer *self, int64_t number, store_stamp *out, silt_error *err) {
    store_query query = {.table = STORE_TRANSACTIONS, .sight = STORE_SEES_SNAPSHOT, .window = STORE_PRESENT};
    silt_batch key = {.row_count = 1, .column_count = 1, .columns = &(silt_column){&type_bigint, .i64 = &number}};
    silt_batch found;
    const uint32_t *probes;
    TRY(store_lookup(self->txn, &query, &key, (silt_column_list){(const int[]){1}, 1}, &self->arena, &found, &probes,
                     err));
    if (!found.row_count)
        return silt_fail(err, SILT_DAMAGED, NO_SPAN, "transaction %lld is missing", (long long)number);
    *out = (store_stamp){number, found.columns[0].i64[0]};
    return true;
}

static void begin_as(replayer *self, store_stamp stamp) {
    store_end(&self->scratch_txn);
    store_skip_to(self->scratch, stamp.txn);
    self->scratch_txn = store_begin(self->scratch, NULL);
}

static bool run_commit(replayer *self, feed_kind kind, store_stamp stamp, silt_error *err) {
    stored_feed feed = {kind, stamp, self->backlog};
    self->options.changes = &feed;
    *self->plan.replaces = kind == FEED_ROWS_AT;
    store_stamp given;
    TRY(store_enter(self->scratch_txn, stamp.time_us, &given, err));
    bool is_done = direct_begin(self->direct, &self->options, err) && direct_feed(self->direct, err) &&
                   direct_advance(self->direct, false, err);
    direct_end(self->direct);
    return is_done && store_commit(self->scratch_txn, err);
}

static bool run_commits(replayer *self, int64_t first_txn, bool keeps_past, silt_error *err) {
    store_stamp stamp;
    TRY(find_stamp(self, first_txn, &stamp, err));
    TRY(store_open(NULL, &self->scratch, err));
    begin_as(self, stamp);
    TRY(store_copy_versions(self->scratch_txn, self->txn, self->target, true, keeps_past ? first_txn - 1 : 0, err));
    for (feed_kind kind = FEED_ROWS_AT; stamp.txn; kind = FEED_COMMIT) {
        TRY(run_commit(self, kind, stamp, err));
        store_stamp last = stamp;
        TRY(backlog_next(self->backlog, self->txn, last.txn, &stamp, err));
        begin_as(self, stamp.txn ? stamp : (store_stamp){last.txn + 1});
    }
    return store_copy_versions(self->txn, self->scratch_txn, self->target, true, STORE_OPEN_TXN, err);
}

bool view_replay(silt_catalog *catalog, const catalog_relation *view, int64_t first_txn, const job_options *options,
                 const atomic_bool *must_stop, silt_error *err) {
    const stored_table *target = materialized_target(view);
    SCOPED(replayer_free) replayer self = {.txn = catalog_txn(catalog), .target = target->id, .options = *options};
    self.settings = (plan_settings){.stored_mode = STORED_MAINTAINED, .threads = 1};
    self.options.txn = self.txn;
    self.options.changed_rows = NULL;
    TRY(planner_view(catalog, &self.settings, view, &self.arena, &self.plan, err));
    divert_sinks(&self);
    feed_tables inputs = feed_tables_of(&self.dataflow, &self.arena);
    TRY(feed_check_whole(self.txn, inputs, first_txn, err));
    for (size_t i = 0; i < inputs.count; i++)
        store_depend_on(self.txn, inputs.items[i]);
    self.backlog = backlog_new(inputs);
    self.direct = direct_new(&self.dataflow, &self.options, must_stop);
    return run_commits(&self, first_txn, target->layout.keeps_history, err);
}
