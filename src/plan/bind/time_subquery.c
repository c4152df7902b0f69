#include "plan/bind/time_subquery.h"

#include "plan/node/sink.h"
#include "plan/passes.h"

typedef struct {
    silt_sink sink;
    silt_arena *arena;
    silt_value value;
} value_sink;

static bool keep_value(silt_sink *sink, const silt_batch *rows, silt_error *err) {
    (void)err;
    value_sink *self = (value_sink *)sink;
    if (rows->row_count)
        self->value = value_copy(self->arena, rows->columns[0].type, column_get(&rows->columns[0], 0));
    return true;
}

silt_binder bind_separately(silt_binder *binder) {
    silt_binder separate = *binder;
    separate.relations.items = NULL;
    separate.relations.count = separate.relations.capacity = 0;
    separate.outer = NULL;
    separate.times.plan_number = ++binder->separate_plans;
    separate.separate_plans = binder->separate_plans;
    separate.depth++;
    binder_make_batch(&separate);
    return separate;
}

bool bind_run_now(silt_binder *binder, silt_binder *separate, plan_node *rows, silt_sink *results, silt_error *err) {
    binder->copies = separate->copies;
    binder->separate_plans = separate->separate_plans;
    binder->plan.is_single_use = true;
    const plan_settings *settings = binder->plan.settings;
    if (!settings->run)
        return true;
    plan_node *root = plan_result(&separate->plan, rows);
    silt_dataflow dataflow;
    TRY(plan_make_dataflow(&separate->plan, (plan_graph){.items = &root, .count = 1}, &dataflow, err));
    return settings->run(settings->run_context, &dataflow, results, err);
}

bool bind_computed_now(silt_binder *binder, const ast_expr *ast, const silt_expr **out, silt_error *err) {
    if (binder->plan.settings->is_materialized)
        return silt_fail(err, SILT_UNSUPPORTED, ast->at, "a time clause with a subquery cannot be kept current");
    silt_binder separate = bind_separately(binder);
    ast_item item = {.expr = (ast_expr *)ast};
    const ast_query query = {.kind = AST_SELECT, .at = ast->at, .items = {&item, 1}};
    plan_node *node;
    TRY(bind_query(&separate, &query, &node, err));
    const silt_type *type = node->fields[0].type;
    value_sink result = {{.write = keep_value}, binder->arena, NULL_VALUE};
    TRY(bind_run_now(binder, &separate, node, &result.sink, err));
    *out = expr_constant(binder->arena, type, result.value, ast->at);
    return true;
}
