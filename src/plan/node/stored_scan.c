#include "plan/node/stored_scan.h"

#include "function/parameter.h"
#include "plan/explain.h"
#include "plan/node/calc.h"
#include "plan/node/group_aggregate.h"
#include "table/mapped/read.h"
#include "table/probe.h"

/* A seek costs about as much as scanning this many rows for a join. */
enum { ROWS_PER_ROW_SEEK = 128, ROWS_PER_RANGE_SEEK = 4096 };
enum { MOST_KEY_PARTS = 16 };

typedef struct {
    stored_read read;
    uint64_t row_count;
    const silt_field *row; /* What the filter and the outputs refer to. */
    silt_column_list outputs;
    plan_exprs filter;
    silt_column_list probe_key; /* Of a probe, */
    silt_value *slots;          /* as are these. */
} stored_detail;

/* What tells its rows apart, among the columns of the source. */
static silt_column_list source_key(silt_arena *arena, const stored_read *read) {
    const silt_column_list key = read->stored->layout.key;
    if (read_is_one_moment(read))
        return key;
    int *items = ARENA_ARRAY(arena, int, key.count + 2);
    memcpy(items, key.items, sizeof *items * (size_t)key.count);
    items[key.count] = read->stored->width + (read->mapped ? HIDDEN_START_US : HIDDEN_START_TXN);
    items[key.count + 1] = read->stored->width + HIDDEN_VALID_FROM;
    return (silt_column_list){items, key.count + (read->mapped ? 2 : 1)};
}

/* A filter on other columns may remove the new row of an update, and leave the old. */
static void derive_key(const plan_context *context, plan_node *node) {
    const stored_detail *detail = node->detail;
    const silt_column_list key = source_key(context->arena, &detail->read);
    int *places = ARENA_ARRAY(context->arena, int, key.count);
    node->has_key = true;
    for (int k = 0; k < key.count; k++) {
        places[k] = node->width - 1;
        while (places[k] >= 0 && detail->outputs.items[places[k]] != key.items[k])
            places[k]--;
        node->has_key &= places[k] >= 0;
    }
    for (size_t i = 0; i < detail->filter.count; i++)
        node->has_key &= expr_reads_only(detail->filter.items[i], key);
    node->key = (silt_column_list){places, node->has_key ? key.count : 0};
}

static const bool *read_columns(silt_arena *arena, const stored_detail *detail) {
    bool *is_read = ARENA_ZEROS(arena, bool, detail->read.table.column_count);
    columns_mark(detail->outputs, is_read);
    exprs_mark_columns(detail->filter, is_read);
    return is_read;
}

/* Only a version's end changes, and only once. */
static bool only_grows(const plan_context *context, const stored_detail *detail) {
    const read_form form = detail->read.time.form;
    const bool keeps_ended = form == READ_ALL || form == READ_COMMITTED || form == READ_STARTED;
    return form == READ_ENDED || (keeps_ended && !read_wants_end(&detail->read, read_columns(context->arena, detail)));
}

static void derive(const plan_context *context, plan_node *node) {
    const stored_read *read = &((const stored_detail *)node->detail)->read;
    node->table = read->table.name;
    if (read->mode == READ_ONCE)
        return;
    node->changes = only_grows(context, node->detail) ? CHANGES_INSERT : CHANGES_ALL;
    node->is_unbounded = read->mode == READ_FOLLOWED;
    derive_key(context, node);
}

static bool push_filter(const plan_context *context, plan_node *node, const silt_expr *condition) {
    stored_detail *detail = node->detail;
    exprs_intern(context->arena, &detail->filter, expr_renumber(context->arena, condition, detail->outputs.items));
    return true;
}

static void prune(const plan_context *context, plan_pruner *pruner, plan_node *node, bool *kept) {
    (void)pruner;
    stored_detail *detail = node->detail;
    detail->outputs = columns_keep(context->arena, detail->outputs, kept);
}

/* Returns the conjuncts that are still to be applied. */
static plan_exprs plan_access(silt_arena *arena, stored_detail *detail) {
    bool *flags = ARENA_ARRAY(arena, bool, detail->filter.count);
    stored_read_plan(arena, &detail->read, detail->filter.items, detail->filter.count, detail->outputs, flags);
    for (size_t i = 0; i < detail->filter.count; i++)
        flags[i] = !flags[i];
    return exprs_keep(arena, detail->filter, flags);
}

static uint64_t estimate(const plan_context *context, const plan_node *node) {
    stored_detail detail = *(const stored_detail *)node->detail;
    plan_access(context->arena, &detail);
    return stored_read_estimate(&detail.read, context->txn, detail.row_count);
}

/* Whether all that the scan gives changes only by commits to its table. */
static bool check_followable(const plan_context *context, const stored_detail *detail, silt_error *err) {
    const stored_read *read = &detail->read;
    const char *reason = NULL;
    if (read_columns(context->arena, detail)[read->stored->width + HIDDEN_STATE])
        reason = "ROW_STATE changes without a commit";
    else if (read->stored->retention_us && read->time.form != READ_PRESENT)
        reason = "its past expires by 'history.retention'";
    else if (read->stored->id == STORE_TRANSACTIONS && context->settings->is_materialized)
        reason = "every commit adds to it";
    return !reason || silt_fail(err, SILT_UNSUPPORTED, read->table.at,
                                "this read of table \"%s\" cannot be kept current: %s", read->table.name, reason);
}

static bool lower(const plan_context *context, const plan_node *node, dataflow_node *out, dataflow_input *inputs,
                  silt_error *err) {
    (void)inputs;
    stored_detail *detail = node->detail;
    dataflow_scan *scan = ARENA_NEW(context->arena, dataflow_scan);
    *scan =
        (dataflow_scan){&stored_source_connector, &detail->read.table, .time_column = -1, .outputs = detail->outputs};
    scan->turn = node->read_turn;
    scan->is_unbounded = node->is_unbounded;
    TRY(detail->read.mode == READ_ONCE || check_followable(context, detail, err));
    out->kind = DATAFLOW_SCAN;
    out->scan = scan;
    return exprs_conjunction(&context->env, plan_access(context->arena, detail), &scan->filter, err);
}

static void explain_time(const read_time *time, plan_explainer *out) {
    static const char *const forms[] = {
        [READ_AS_OF] = "as of",         [READ_FROM_TO] = "from",      [READ_BETWEEN] = "between",
        [READ_STARTED] = "made after",  [READ_ENDED] = "ended after", [READ_LOST] = "lost since",
        [READ_GAINED] = "gained since",
    };
    explain_flag(out, "all versions", time->form == READ_ALL || time->form == READ_COMMITTED);
    if (time->from)
        expr_print(explain_attribute(out, forms[time->form]), time->from, NULL);
    if (time->to)
        expr_print(explain_attribute(out, time->form == READ_BETWEEN ? "and" : "to"), time->to, NULL);
}

static void explain(const plan_node *node, plan_explainer *out) {
    const stored_detail *detail = node->detail;
    buffer_puts(explain_attribute(out, "table"), detail->read.table.name);
    explain_time(&detail->read.time, out);
    if (detail->read.mapped && detail->read.mapped->valid.form != READ_PRESENT) {
        explain_flag(out, "valid", true);
        explain_time(&detail->read.mapped->valid, out);
    }
    const char *path = stored_read_path(&detail->read);
    if (path)
        buffer_puts(explain_attribute(out, "by"), path);
    explain_columns(out, "read", detail->outputs, detail->row);
    explain_filter(out, "where", detail->filter, detail->row);
    explain_flag(out, "in key order", detail->read.needs_key_order && !path);
}

static const plan_node_type stored_scan_node = {
    .name = "StoredScan",
    .derive = derive,
    .push_filter = push_filter,
    .takes_fallible_filters = true,
    .prune = prune,
    .estimate = estimate,
    .lower = lower,
    .explain = explain,
};

plan_node *plan_stored_scan(const plan_context *context, stored_read read, uint64_t row_count) {
    static const read_mode modes[] = {[STORED_MAINTAINED] = READ_MAINTAINED, [STORED_FOLLOWED] = READ_FOLLOWED};
    read.mode = MAX(read.mode, modes[context->settings->stored_mode]);
    const int width = read.table.column_count;
    silt_field *row = ARENA_ARRAY(context->arena, silt_field, width);
    for (int i = 0; i < width; i++)
        row[i] = (silt_field){read.table.columns[i].name, read.table.columns[i].type};
    stored_detail detail = {read, row_count, row, columns_range(context->arena, 0, width)};
    plan_node model = {
        .type = &stored_scan_node, .detail = &detail, .at = read.table.at, .fields = row, .width = width};
    return plan_node_new(context, model, sizeof detail);
}

const stored_read *plan_as_stored_scan(const plan_node *node) {
    return node->type == &stored_scan_node ? &((const stored_detail *)node->detail)->read : NULL;
}

bool plan_is_large_scan(const plan_node *node) {
    return plan_as_stored_scan(node) &&
           ((const stored_detail *)node->detail)->read.version_count > STORED_ORDERED_VERSIONS;
}

static bool lower_probe(const plan_context *context, const plan_node *node, dataflow_node *out, dataflow_input *inputs,
                        silt_error *err) {
    stored_detail *detail = node->detail;
    stored_probe_spec spec = {&detail->read, detail->probe_key, detail->slots, .outputs = detail->outputs};
    TRY(exprs_conjunction(&context->env, plan_access(context->arena, detail), &spec.filter, err));
    out->type = &stored_probe_operator;
    out->spec = arena_copy(context->arena, &spec, sizeof spec);
    lower_by_key(&inputs[0], (silt_column_list){0}, false);
    return true;
}

static const plan_node_type stored_probe_node = {
    .name = "StoredProbe",
    .derive = derive,
    .lower = lower_probe,
    .explain = explain,
};

/* A column of `node`, as an expression over the columns of what is under its calcs. NULL if that is costly. */
static const silt_expr *under_calcs(const plan_context *context, const plan_node *node, int column) {
    const silt_expr *expr = plan_column(context, node, column);
    for (; plan_as_calc(node) && expr_size(expr, MOST_KEY_PARTS) < MOST_KEY_PARTS; node = node->inputs[0])
        expr = expr_substitute(context->arena, expr, plan_as_calc(node)->outputs.items);
    return plan_as_calc(node) || expr->is_volatile || expr_can_fail(expr) ? NULL : expr;
}

/* Adds to the filter that each key column equals a slot. */
static void filter_by_slots(const plan_context *context, const plan_node *rows, silt_column_list key,
                            const plan_node *probes, silt_column_list probe_key, stored_detail *detail) {
    silt_arena *arena = context->arena;
    int *used = ARENA_ARRAY(arena, int, key.count);
    detail->probe_key = (silt_column_list){used, 0};
    detail->slots = ARENA_ZEROS(arena, silt_value, key.count);
    detail->filter = exprs_copy(arena, detail->filter);
    for (int k = 0; k < key.count; k++) {
        const silt_field *field = &probes->fields[probe_key.items[k]];
        const silt_expr *own = under_calcs(context, rows, key.items[k]);
        if (!own || type_is_floating(field->type) || type_is_nested(field->type))
            continue; /* A join tells such values apart by their bits, and = does not. */
        const silt_expr *pair[] = {
            expr_renumber(arena, own, detail->outputs.items),
            expr_slot(&context->env, arena_printf(arena, ":%s", field->name), field->type,
                      &detail->slots[detail->probe_key.count], rows->at),
        };
        const silt_expr *equality;
        silt_error ignored;
        if (!expr_call(&context->env, "=", pair, COUNT_OF(pair), rows->at, &equality, &ignored))
            continue;
        ARENA_PUSH(arena, &detail->filter, equality);
        used[detail->probe_key.count++] = probe_key.items[k];
    }
}

plan_node *plan_stored_probe(const plan_context *context, plan_node *rows, silt_column_list key, plan_node *probes,
                             silt_column_list probe_key) {
    plan_node *scan = rows;
    while (plan_as_calc(scan))
        scan = scan->inputs[0];
    if (!plan_as_stored_scan(scan) || scan->consumer_count > 1)
        return NULL;
    stored_detail detail = *(const stored_detail *)scan->detail;
    if (!context->may_probe || (context->settles_early && detail.read.stored == context->target))
        return NULL;
    if (detail.read.whole_from)
        return NULL; /* The probes' times are checked against it before any is sought. */
    const size_t own_count = detail.filter.count;
    filter_by_slots(context, rows, key, probes, probe_key, &detail);
    plan_access(context->arena, &detail);
    const read_seek seek = stored_read_seek(&detail.read, own_count);
    const uint64_t cost = seek == SEEK_ROW ? ROWS_PER_ROW_SEEK : ROWS_PER_RANGE_SEEK;
    /* A table that is small now may have grown when a prepared plan is run. */
    if (seek == SEEK_NONE || probes->row_estimate > MAX(detail.row_count / cost, 1))
        return NULL;
    plan_node model = *scan;
    model.type = &stored_probe_node;
    model.detail = &detail;
    model.inputs = &probes;
    model.input_count = 1;
    return plan_graft(context, rows, scan, plan_node_new(context, model, sizeof detail), -1);
}

void stored_scans_choose_order(const plan_context *context, plan_graph graph, const silt_dataflow *dataflow) {
    bool *shows_order = ARENA_ZEROS(context->arena, bool, graph.count);
    for (size_t i = graph.count; i-- > 0;) {
        const dataflow_node *node = dataflow->nodes[i];
        if (graph.items[i]->type == &stored_scan_node || graph.items[i]->type == &stored_probe_node)
            ((stored_detail *)graph.items[i]->detail)->read.needs_key_order = shows_order[i];
        bool passes_order = node->kind == DATAFLOW_SINK || (shows_order[i] && !plan_is_group_aggregate(graph.items[i]));
        for (int input = 0; input < node->input_count; input++)
            shows_order[node->inputs[input].node->id] |= passes_order || node->inputs[input].needs_order;
    }
}
