/* Stages call one another depth first. Rows wait only on an ordered edge, to be merged as an exchange would. */
#include "runtime/direct.h"

#include "base/clock.h"
#include "runtime/pipeline.h"
#include "runtime/scan.h"
#include "runtime/unpack.h"
#include "table/changes.h"

enum { PIECE_BYTES = 256 << 10, STAGE_OUTPUT_BYTES = 4 << 20, MOST_WAITING_ROWS = 65536 };

typedef struct {
    const dataflow_node *node;
    source_request request;
    silt_source *source; /* During a run. */
    silt_arena arena;    /* The source's. */
    vertex *root;
    scanner *scanner;
} direct_table;

typedef struct {
    vertex *root;
    pipeline *pipeline;
    row_merger merger;
    delivery merged;
    silt_arena scratch;
} direct_stage;

struct silt_direct {
    const silt_dataflow *dataflow;
    job_options options;
    const atomic_bool *must_stop;
    silt_arena arena, scratch;
    silt_arena run_arena; /* Closes the sinks. */
    VECTOR(direct_table *) tables;

    /* From when the operators are opened. */
    silt_arena graph_arena;
    job_graph graph;
    crate_pool pool;
    crate no_output;
    VECTOR(direct_stage *) stages; /* Each after those that feed it. */
    direct_stage **stage_of;       /* By edge. */

    uint64_t piece_count;
    bool has_operators, has_sinks;
    bool is_stale;    /* The operators hold state that is to be forgotten. */
    bool is_halfway;  /* A step failed or was given up, and may have left rows under way. */
    bool wants_input; /* Otherwise all that reaches a sink has finished. */
};

bool direct_can_run(const silt_dataflow *dataflow) {
    for (int i = 0; i < dataflow->node_count; i++) {
        const dataflow_node *node = dataflow->nodes[i];
        TRY(!node->needs_clock && !node->ttl_us);
        TRY(node->kind != DATAFLOW_SCAN || !(node->scan->watermark || node->scan->is_unbounded));
    }
    return true;
}

silt_direct *direct_new(const silt_dataflow *dataflow, const job_options *options, const atomic_bool *must_stop) {
    silt_direct *self = memory_new(sizeof *self);
    self->dataflow = dataflow;
    self->options = job_options_settled(options);
    self->options.threads = self->options.key_groups = 1;
    self->must_stop = must_stop;
    for (int i = 0; i < dataflow->node_count; i++) {
        const dataflow_node *node = dataflow->nodes[i];
        if (node->kind != DATAFLOW_SCAN)
            continue;
        direct_table *table = ARENA_NEW(&self->arena, direct_table);
        table->node = node;
        table->request = scan_request(node->scan, options, &self->arena);
        arena_defer(&self->arena, arena_free_untyped, &table->arena);
        ARENA_PUSH(&self->arena, &self->tables, table);
    }
    return self;
}

void direct_watch(silt_direct *self, const atomic_bool *must_stop) {
    self->must_stop = must_stop;
}

static void close_operators(silt_direct *self) {
    if (!self->has_operators)
        return;
    crate_pool_destroy(&self->pool);
    arena_free(&self->graph_arena);
    self->stages = (__typeof__(self->stages)){0};
    self->has_operators = false;
}

void direct_free(silt_direct **handle) {
    silt_direct *self = *handle;
    if (!self)
        return;
    arena_free(&self->run_arena);
    close_operators(self);
    arena_free(&self->scratch);
    arena_free(&self->arena);
    free(self);
    *handle = NULL;
}

bool direct_begin(silt_direct *self, const job_options *options, silt_error *err) {
    self->options.txn = options->txn;
    self->options.changes = options->changes;
    self->options.result_sink = options->result_sink;
    self->options.changed_rows = options->changed_rows;
    for (size_t t = 0; t < self->tables.count; t++) {
        direct_table *table = self->tables.items[t];
        const dataflow_scan *scan = table->node->scan;
        silt_source *source = NULL;
        table->request.txn = options->txn;
        table->request.changes = options->changes;
        table->request.wants_only_changes = !feed_gives_rows(options->changes);
        TRY(scan->connector->open_source(scan->table, &table->request, &table->arena, &source, err));
        table->source = source;
    }
    return true;
}

bool direct_is_small(const silt_direct *self) {
    for (size_t t = 0; t < self->tables.count; t++)
        TRY(self->tables.items[t]->source->is_small);
    return true;
}

static void close_stage(void *untyped) {
    direct_stage *stage = untyped;
    for (int i = 0; i < merge_lists_per_group(stage->root); i++)
        free(stage->merged.ordered.lists[i].items);
    free(stage->merged.ordered.parcels.items);
    free(stage->merger.runs.items);
    arena_free(&stage->scratch);
}

static bool open_stage(silt_direct *self, vertex *root, silt_error *err) {
    silt_arena *arena = &self->graph_arena;
    direct_stage *stage = ARENA_NEW(arena, direct_stage);
    stage->root = root;
    stage->merged.ordered.lists = ARENA_ZEROS(arena, row_refs, merge_lists_per_group(root));
    arena_defer(arena, close_stage, stage);
    for (int i = 0; i < root->input_count; i++)
        self->stage_of[root->inputs[i].id] = stage;
    ARENA_PUSH(arena, &self->stages, stage);
    return pipeline_open(root, &self->options, false, arena, &stage->pipeline, err);
}

/* Also moves the table to its place among the first `opened`, which are in the order of reading. */
static bool open_scanner(silt_direct *self, vertex *root, size_t opened, silt_error *err) {
    direct_table **tables = self->tables.items;
    size_t at = opened;
    while (tables[at]->node != root->node)
        at++;
    direct_table *table = tables[at];
    for (; at > opened || (at > 0 && !scan_is_read_before(tables[at - 1]->root, root)); at--)
        tables[at] = tables[at - 1];
    tables[at] = table;
    table->root = root;
    return scanner_open(root, table->source, &self->options, false, &self->graph_arena, &table->scanner, err);
}

static bool build_operators(silt_direct *self, silt_error *err) {
    self->has_operators = true;
    crate_pool_init(&self->pool, PIECE_BYTES);
    TRY(graph_build(self->dataflow, &self->options, &self->graph_arena, &self->run_arena, &self->graph, err));
    self->stage_of = ARENA_ZEROS(&self->graph_arena, direct_stage *, self->graph.edge_count);
    size_t scan_count = 0;
    for (size_t v = 0; v < self->graph.vertices.count; v++) {
        vertex *root = self->graph.vertices.items[v];
        if (root->scan)
            TRY(open_scanner(self, root, scan_count++, err));
        else if (root->root == root)
            TRY(open_stage(self, root, err));
    }
    return true;
}

static bool restart_operators(silt_direct *self, silt_error *err) {
    for (size_t v = 0; v < self->graph.vertices.count; v++)
        self->graph.vertices.items[v]->is_finished = false;
    for (size_t s = 0; s < self->stages.count; s++) {
        self->stages.items[s]->merger.arrivals = 0;
        TRY(pipeline_restart(self->stages.items[s]->pipeline, err));
    }
    return true;
}

bool direct_open_operators(silt_direct *self, silt_error *err) {
    if (self->has_sinks)
        return true;
    if (self->is_halfway)
        close_operators(self);
    bool starts_afresh = self->is_stale || !self->has_operators;
    self->is_halfway = true;
    if (!self->has_operators) {
        TRY(build_operators(self, err));
    } else {
        TRY(graph_reopen_sinks(&self->graph, &self->options, &self->run_arena, err));
        TRY(!self->is_stale || restart_operators(self, err));
    }
    if (starts_afresh) {
        self->piece_count = 0;
        self->wants_input = true;
    }
    self->is_stale = false;
    self->has_sinks = true;
    return true;
}

static bool deliver(silt_direct *self, const crate *rows, silt_error *err);

static bool check_going(const silt_direct *self, silt_error *err) {
    if (self->must_stop && atomic_load_explicit(self->must_stop, memory_order_relaxed))
        return silt_fail(err, SILT_CANCELED, NO_SPAN, "the statement was interrupted");
    return true;
}

/* Takes all that the stage has to give to the stages after it, unless they want no more. */
static bool run_stage(silt_direct *self, direct_stage *stage, silt_error *err) {
    while (pipeline_is_busy(stage->pipeline) && !stage->root->is_finished) {
        TRY(check_going(self, err));
        if (!stage->root->exits.count) {
            TRY(pipeline_run(stage->pipeline, &self->no_output, STAGE_OUTPUT_BYTES, err));
            continue;
        }
        crate *output = crate_new(&self->pool);
        TRY(pipeline_run(stage->pipeline, output, STAGE_OUTPUT_BYTES, err));
        TRY(deliver(self, output, err));
        crate_release(output);
    }
    if (!stage->root->is_finished && pipeline_is_finished(stage->pipeline))
        self->wants_input = !graph_finish(&self->graph, stage->root);
    return true;
}

static bool push(silt_direct *self, direct_stage *stage, int input, const silt_batch *changes, silt_error *err) {
    if (stage->root->is_finished)
        return true;
    return pipeline_push(stage->pipeline, input, changes, err) && run_stage(self, stage, err);
}

static bool push_waiting_rows(silt_direct *self, direct_stage *stage, silt_error *err) {
    if (!stage->merger.runs.count)
        return true;
    merged_rows *merged = &stage->merged.ordered;
    merger_take(&stage->merger, stage->root, NULL, merged);
    unpack_cursor cursor = {0};
    int input = 0;
    silt_batch changes;
    while (unpack_next(&stage->merged, stage->root, 0, self->options.batch_rows, &cursor, &stage->scratch, &input,
                       &changes)) {
        TRY(push(self, stage, input, &changes, err));
        arena_reset(&stage->scratch);
    }
    arena_reset(&stage->scratch);
    merged_rows_clear(merged, (size_t)merge_lists_per_group(stage->root));
    return true;
}

static bool deliver(silt_direct *self, const crate *rows, silt_error *err) {
    for (size_t p = 0; p < rows->parcels.count; p++) {
        parcel *packed = rows->parcels.items[p];
        direct_stage *stage = self->stage_of[packed->edge->id];
        if (!packed->edge->is_ordered) {
            TRY(push(self, stage, packed->edge->input, &packed->batch, err));
            continue;
        }
        merge_key last = {0};
        crate_hold(packed->owner);
        merger_add(&stage->merger, &(parcel_slice){packed, INT64_MIN, INT64_MAX}, &last);
        if (stage->merger.row_count > MOST_WAITING_ROWS || arena_used(&rows->arena) > STAGE_OUTPUT_BYTES)
            TRY(push_waiting_rows(self, stage, err));
    }
    return true;
}

static bool advance_stages(silt_direct *self, int64_t watermark, silt_error *err) {
    operator_progress progress = {.watermark = watermark, .clock_us = clock_wall_us()};
    for (size_t s = 0; s < self->stages.count; s++) {
        direct_stage *stage = self->stages.items[s];
        TRY(push_waiting_rows(self, stage, err));
        if (stage->root->is_finished)
            continue;
        TRY(pipeline_advance(stage->pipeline, &progress, err) && run_stage(self, stage, err));
        if (watermark != WATERMARK_END && !pipeline_is_busy(stage->pipeline))
            TRY(pipeline_end_step(stage->pipeline, watermark, err));
    }
    return true;
}

/* The rows before a bad one still come out, and it is no error if they were all that was wanted. */
static bool fail_at_piece(silt_direct *self, silt_source *source, const scanned_piece *piece, silt_error *err) {
    TRY(advance_stages(self, WATERMARK_NONE, err));
    if (!self->wants_input)
        return true;
    *err = *piece->error;
    if (source->locate)
        source->locate(source, piece->source_piece, err);
    return false;
}

static bool feed_split(silt_direct *self, const direct_table *table, size_t split, silt_error *err) {
    silt_source *source = table->source;
    for (bool has_ended = false; !has_ended && self->wants_input;) {
        TRY(check_going(self, err));
        crate *holder = crate_new(&self->pool);
        source_claim claim = {0};
        TRY(source->claim(source, split, PIECE_BYTES, &holder->arena, &claim, err));
        assert(claim.status != CLAIM_BLOCKED);
        has_ended = claim.status == CLAIM_END || claim.is_last;
        if (claim.status == CLAIM_READY) {
            scanned_piece piece = {holder, claim.piece, ++self->piece_count << PIECE_ROW_BITS, 1 << PIECE_ROW_BITS};
            do
                scanner_run(table->scanner, &piece, &self->scratch);
            while (source->settle && !source->settle(source, split, claim.piece));
            TRY(deliver(self, holder, err));
            TRY(!piece.error || fail_at_piece(self, source, &piece, err));
        }
        crate_release(holder);
    }
    return true;
}

/* Tells the operators which of their inputs have ended with the scan of this turn. */
static bool end_turn(silt_direct *self, int turn, silt_error *err) {
    for (size_t s = 0; s < self->stages.count; s++) {
        direct_stage *stage = self->stages.items[s];
        const vertex *root = stage->root;
        operator_progress progress = {.watermark = root->last_turn <= turn ? WATERMARK_END : WATERMARK_NONE};
        bool is_news = false;
        for (int i = 0; i < root->input_count; i++) {
            is_news |= root->inputs[i].from->last_turn == turn;
            progress.ended_inputs |= i < 32 ? (uint32_t)(root->inputs[i].from->last_turn <= turn) << i : 0;
        }
        /* What an end has released is placed after every source row, so it must not wait for those of later turns. */
        TRY(push_waiting_rows(self, stage, err));
        if (is_news && !root->sink && !root->is_finished)
            TRY(pipeline_advance(stage->pipeline, &progress, err) && run_stage(self, stage, err));
    }
    return true;
}

bool direct_feed(silt_direct *self, silt_error *err) {
    TRY(direct_open_operators(self, err));
    for (size_t t = 0; t < self->tables.count; t++) {
        const direct_table *table = self->tables.items[t];
        scanner_set_source(table->scanner, table->source);
        for (size_t split = 0; split < table->source->split_count; split++)
            TRY(feed_split(self, table, split, err));
        if (table->node->scan->turn && t + 1 < self->tables.count)
            TRY(end_turn(self, table->node->scan->turn, err));
    }
    return true;
}

bool direct_advance(silt_direct *self, bool ends_input, silt_error *err) {
    TRY(advance_stages(self, ends_input ? WATERMARK_END : WATERMARK_NONE, err));
    if (self->graph.committing_sinks.count)
        TRY(sinks_commit(self->graph.committing_sinks.items, self->graph.committing_sinks.count, true, err));
    self->is_halfway = false;
    return true;
}

/* Crates that a failure left behind may hold pieces, which must go before their sources do. */
static void drop_rows_under_way(silt_direct *self) {
    for (size_t s = 0; s < self->stages.count; s++) {
        direct_stage *stage = self->stages.items[s];
        stage->merger.runs.count = 0;
        stage->merger.row_count = 0;
        stage->merged.ordered.parcels.count = 0;
        merged_rows_clear(&stage->merged.ordered, (size_t)merge_lists_per_group(stage->root));
    }
    crate_pool_destroy(&self->pool);
    crate_pool_init(&self->pool, PIECE_BYTES);
}

void direct_end(silt_direct *self) {
    if (self->is_halfway && self->has_operators)
        drop_rows_under_way(self);
    self->is_stale |= self->is_halfway;
    arena_reset(&self->run_arena);
    self->has_sinks = false;
    for (size_t t = 0; t < self->tables.count; t++) {
        direct_table *table = self->tables.items[t];
        if (table->source && table->source->close)
            table->source->close(table->source);
        table->source = NULL;
        arena_reset(&table->arena);
    }
}

void direct_forget(silt_direct *self) {
    self->is_stale = true;
}

state_heap *direct_heap_at(const silt_direct *self, size_t index) {
    for (size_t s = 0; s < self->stages.count; s++) {
        state_heap *heap = pipeline_heap(self->stages.items[s]->pipeline);
        if (heap && index-- == 0)
            return heap;
    }
    return NULL;
}
