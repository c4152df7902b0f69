#include "runtime/graph.h"

#include "base/hash.h"

#include <inttypes.h>

typedef struct {
    job_graph *graph;
    const job_options *options;
    silt_arena *arena, *sink_arena;
} builder;

static vertex *add_vertex(const builder *build, const operator_type *type, const void *spec, silt_schema schema,
                          int input_count) {
    vertex *added = ARENA_NEW(build->arena, vertex);
    *added = (vertex){.type = type, .spec = spec, .schema = schema, .input_count = input_count, .root = added};
    added->inputs = ARENA_ZEROS(build->arena, edge, input_count);
    added->group_count = build->options->key_groups ? build->options->key_groups : build->options->threads;
    ARENA_PUSH(build->arena, &build->graph->vertices, added);
    return added;
}

static void connect(const builder *build, vertex *from, vertex *to, int input, dataflow_input how) {
    edge *link = &to->inputs[input];
    *link = (edge){.from = from, .to = to, .input = input, .key = how.key, .is_local = how.route == ROUTE_LOCAL};
    assert(link->is_local == to->type->is_stateless);
    ARENA_PUSH(build->arena, &from->outputs, link);
    to->last_turn = MAX(to->last_turn, from->last_turn);
    if (link->is_local) {
        assert(to->input_count == 1);
        to->root = from->root;
        return;
    }
    link->id = build->graph->edge_count++;
    link->is_ordered = how.needs_order;
    link->is_loaded_first = how.is_loaded_first;
    ARENA_PUSH(build->arena, &from->root->exits, link);
    link->is_spread = how.route == ROUTE_SPREAD;
    if (how.key.count == 0 && !link->is_spread)
        to->group_count = 1;
}

static void close_sink(void *untyped) {
    sink_spec *spec = untyped;
    if (spec->sink && spec->sink->close)
        spec->sink->close(spec->sink);
    arena_reset(&spec->arena);
}

static bool open_sink(const dataflow_node *node, const job_options *options, silt_arena *sink_arena, sink_spec *spec,
                      silt_error *err) {
    if (!node->sink_connector) {
        spec->sink = options->result_sink;
        return true;
    }
    spec->sink = NULL;
    arena_defer(sink_arena, close_sink, spec);
    sink_request request = {.reporter = options->reporter,
                            .txn = options->keeper ? options->keeper->txn : options->txn,
                            .results = options->result_sink,
                            .changed_rows = options->changed_rows,
                            .budget = options->budget,
                            .durable_name = spec->durable_name};
    silt_sink *sink = NULL;
    TRY(node->sink_connector->open_sink(node->sink_table, &request, &spec->arena, &sink, err));
    spec->sink = sink;
    return true;
}

bool graph_reopen_sinks(const job_graph *graph, const job_options *options, silt_arena *sink_arena, silt_error *err) {
    for (size_t v = 0; v < graph->vertices.count; v++) {
        const vertex *end = graph->vertices.items[v];
        if (end->sink)
            TRY(open_sink(end->node, options, sink_arena, end->sink, err));
    }
    return true;
}

/* By its table, so that it stays the same when the job gains or loses another sink. */
static uint64_t sink_identity(const job_graph *graph, const dataflow_node *node) {
    uint64_t identity = node->sink_table ? table_identity(node->sink_table) : 0;
    for (size_t v = 0; v < graph->vertices.count; v++) {
        const sink_spec *earlier = graph->vertices.items[v]->sink;
        if (earlier && earlier->identity == identity)
            identity = hash_word(identity, HASH_SEED);
    }
    return identity;
}

uint64_t table_identity(const io_table *table) {
    const char *schema = table->schema ? table->schema : "";
    return hash_word(hash_bytes(schema, strlen(schema)), hash_bytes(table->name, strlen(table->name)));
}

static bool add_sink(const builder *build, const dataflow_node *node, vertex *from, silt_error *err) {
    const job_keeper *keeper = build->options->keeper;
    sink_spec *spec = ARENA_NEW(build->arena, sink_spec);
    *spec = (sink_spec){.commit_interval_us = build->options->commit_interval_us,
                        .is_kept = keeper != NULL,
                        .watermark = WATERMARK_NONE};
    if (keeper && keeper->is_durable) {
        spec->identity = sink_identity(build->graph, node);
        spec->durable_name = arena_printf(build->arena, "%s-%08" PRIx32, keeper->name, (uint32_t)spec->identity);
    }
    arena_defer(build->arena, arena_free_untyped, &spec->arena);
    TRY(open_sink(node, build->options, build->sink_arena, spec, err));
    const silt_sink *sink = spec->sink;
    if (!sink->write) {
        vertex *discard = add_vertex(build, &discard_operator, NULL, (silt_schema){0}, 1);
        discard->node = node;
        discard->sink = spec;
        connect(build, from, discard, 0, (dataflow_input){.route = ROUTE_LOCAL});
        return true;
    }
    if (sink->encoder) {
        static const silt_field encoded[] = {{"line", &type_bytes}, {"address", &type_bytes}};
        silt_schema schema = {encoded, 1 + sink->encoder->gives_address};
        vertex *encode = add_vertex(build, &encode_operator, spec, schema, 1);
        connect(build, from, encode, 0, (dataflow_input){.route = ROUTE_LOCAL});
        from = encode;
    }
    if (sink->prepare)
        ARENA_PUSH(build->arena, &build->graph->committing_sinks, spec);
    vertex *write = add_vertex(build, &write_operator, spec, (silt_schema){0}, 1);
    write->node = node;
    write->sink = spec;
    write->emits_places = sink->reads_causes;
    for (size_t v = 0; sink->reads_causes && v < build->graph->vertices.count; v++)
        build->graph->vertices.items[v]->labels_records = true;
    connect(build, from, write, 0, (dataflow_input){.route = ROUTE_BY_KEY, .needs_order = !sink->ignores_order});
    return true;
}

/* Without a watermark a table's files are read one after another, so there is nothing to merge. */
static bool arrives_in_order(const edge *link) {
    const dataflow_scan *scan = link->from->root->scan;
    return scan && !scan->watermark && link->to->input_count == 1;
}

/* What a consumer needs to know of each row, its producers must pass on. */
static void propagate_needs(job_graph *graph) {
    for (size_t v = graph->vertices.count; v-- > 0;) {
        vertex *consumer = graph->vertices.items[v];
        for (int i = 0; i < consumer->input_count; i++) {
            edge *link = &consumer->inputs[i];
            const bool passes_labels = !consumer->node || !consumer->node->sets_order;
            link->is_ordered =
                (passes_labels && consumer->emits_places) || (link->is_ordered && !arrives_in_order(link));
            link->carries_watermarks =
                link->is_ordered || consumer->reads_watermarks || (passes_labels && consumer->emits_watermarks);
            link->from->is_loaded_first |= link->is_loaded_first || consumer->is_loaded_first;
            link->from->emits_places |= link->is_ordered;
            link->from->emits_watermarks |= link->carries_watermarks;
            graph->uses_watermarks |= link->carries_watermarks;
        }
    }
    /* A step may end within a piece, and its rows are then told apart by their watermarks. */
    for (size_t v = graph->vertices.count; graph->uses_watermarks && v-- > 0;) {
        vertex *consumer = graph->vertices.items[v];
        for (int i = 0; i < consumer->input_count; i++) {
            edge *link = &consumer->inputs[i];
            const dataflow_scan *scan = link->from->root->scan;
            if (scan && scan->watermark && (!link->is_local || consumer->emits_watermarks)) {
                link->carries_watermarks = true;
                link->from->emits_watermarks = true;
            }
        }
    }
}

bool graph_build(const silt_dataflow *dataflow, const job_options *options, silt_arena *arena, silt_arena *sink_arena,
                 job_graph *out, silt_error *err) {
    *out = (job_graph){0};
    builder build = {out, options, arena, sink_arena};
    vertex **vertex_of = ARENA_ZEROS(arena, vertex *, dataflow->node_count);
    for (int n = 0; n < dataflow->node_count; n++) {
        const dataflow_node *node = dataflow->nodes[n];
        if (node->kind == DATAFLOW_SINK) {
            TRY(add_sink(&build, node, vertex_of[node->inputs[0].node->id], err));
            continue;
        }
        vertex *added = add_vertex(&build, node->type, node->spec, node->schema, node->input_count);
        added->node = node;
        added->scan = node->kind == DATAFLOW_SCAN ? node->scan : NULL;
        added->last_turn = added->scan ? added->scan->turn : 0;
        added->reads_watermarks = node->reads_watermarks;
        out->needs_clock |= node->needs_clock || node->ttl_us;
        for (int i = 0; i < node->input_count; i++)
            connect(&build, vertex_of[node->inputs[i].node->id], added, i, node->inputs[i]);
        vertex_of[node->id] = added;
    }
    propagate_needs(out);
    return true;
}

bool graph_finish(const job_graph *graph, vertex *finished) {
    finished->is_finished = true;
    /* A vertex is still needed if it reaches a sink by a path on which nothing has finished. */
    bool needs_any_scan = false;
    for (size_t v = graph->vertices.count; v-- > 0;) {
        vertex *node = graph->vertices.items[v];
        bool is_needed = node->outputs.count == 0;
        for (size_t i = 0; i < node->outputs.count; i++)
            is_needed |= !node->outputs.items[i]->to->is_finished;
        node->is_finished |= !is_needed;
        needs_any_scan |= node->scan && is_needed;
    }
    return !needs_any_scan;
}
