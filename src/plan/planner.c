#include "plan/planner.h"

#include "connector/push/given.h"
#include "connector/values/values.h"
#include "plan/bind/capture.h"
#include "plan/bind/copy.h"
#include "plan/bind/define.h"
#include "plan/bind/history.h"
#include "plan/bind/materialized.h"
#include "plan/bind/subscribe.h"
#include "plan/bind/survey.h"
#include "plan/bind/table.h"
#include "plan/bind/user_function.h"
#include "plan/bind/write.h"
#include "plan/node/sink.h"
#include "plan/passes.h"
#include "table/erase.h"
#include "table/probe.h"
#include "table/sink.h"
#include "table/source.h"

static bool bind_sinks(silt_binder *binder, const ast_statement *statement, plan_graph *sinks, silt_error *err) {
    plan_node *node = NULL;
    bound_definition definition;
    switch (statement->kind) {
    case AST_QUERY:
        TRY(bind_query(binder, statement->query, &node, err));
        node = plan_result(&binder->plan, node);
        break;
    case AST_CREATE_MATERIALIZED:
        TRY(bind_sketch_materialized(binder, statement, &node, err));
        node = plan_result(&binder->plan, node);
        break;
    case AST_INSERT:
        TRY(bind_insert(binder, statement, &node, err));
        break;
    case AST_UPDATE:
    case AST_DELETE:
    case AST_MERGE:
        TRY(bind_write(binder, statement, &node, err));
        break;
    case AST_COPY_FROM:
    case AST_COPY_TO:
        TRY(bind_copy(binder, statement, &node, err));
        break;
    case AST_ERASE:
        return bind_erase(binder, statement, sinks, err);
    case AST_CAPTURE:
        TRY(bind_capture(binder, statement, &node, err));
        break;
    case AST_FLASHBACK:
        return bind_flashback(binder, statement, sinks, err);
    case AST_STATEMENT_SET:
        for (size_t i = 0; i < statement->statements.count; i++) {
            const ast_statement *insert = statement->statements.items[i];
            if (insert->returning.count)
                return silt_fail(err, SILT_SYNTAX, insert->at, "an INSERT in a statement set cannot have RETURNING");
            TRY(bind_sinks(binder, insert, sinks, err));
        }
        break;
    default:
        if (statement->kind != AST_CREATE_TABLE || !statement->query)
            return silt_fail(err, SILT_SYNTAX, statement->at, "only a query, an INSERT or CREATE TABLE AS has a plan");
        TRY(bind_definition(binder, statement, binder->arena, &definition, err));
        node = definition.sink;
    }
    if (node)
        ARENA_PUSH(binder->arena, sinks, node);
    return true;
}

/* Notes the stored tables that are written, and tells their sinks of one another. */
static bool gather_stored_sinks(silt_arena *arena, silt_plan *plan, silt_error *err) {
    VECTOR(table_sink_spec *) specs = {0};
    for (int i = 0; i < plan->dataflow.node_count; i++) {
        if (plan->dataflow.nodes[i]->sink_connector == &table_sink_connector)
            ARENA_PUSH(arena, &specs, (table_sink_spec *)plan->dataflow.nodes[i]->sink_table);
        if (plan->dataflow.nodes[i]->sink_connector == &table_erase_connector)
            ARENA_PUSH(arena, &plan->written,
                       ((const table_erase_spec *)plan->dataflow.nodes[i]->sink_table)->table->id);
    }
    for (size_t i = 0; i < specs.count; i++) {
        table_sink_spec *spec = specs.items[i];
        spec->is_shared = specs.count > 1;
        for (size_t j = 0; j < i; j++) {
            if (specs.items[j]->table->id == spec->table->id)
                specs.items[j]->is_rival = spec->is_rival = true;
        }
        if (!spec->is_rival)
            ARENA_PUSH(arena, &plan->written, spec->table->id);
        if (spec->returning_count) {
            plan->has_result = true;
            plan->result = (silt_schema){spec->returned, spec->returning_count};
        }
    }
    if (plan->is_unbounded && specs.count && plan->has_result) {
        error_set(err, SILT_UNSUPPORTED, specs.items[0]->io.at, "a statement that never ends cannot have RETURNING");
        return silt_hint(err, "Follow the table with SUBSCRIBE instead.");
    }
    return true;
}

/* Each commit of the job would be the cause of another. */
static bool check_no_feedback(const silt_plan *plan, silt_error *err) {
    for (int i = 0; i < plan->dataflow.node_count; i++) {
        const dataflow_scan *scan = plan->dataflow.nodes[i]->scan;
        if (!scan || scan->connector != &stored_source_connector || !scan->is_unbounded)
            continue;
        for (size_t w = 0; w < plan->written.count; w++) {
            if (plan->written.items[w] == ((const stored_read *)scan->table)->stored->id)
                return silt_fail(err, SILT_UNSUPPORTED, scan->table->at,
                                 "a job cannot follow table \"%s\", which it also writes", scan->table->name);
        }
    }
    return true;
}

bool plan_build(const plan_context *context, plan_graph sinks, silt_plan *out, silt_error *err) {
    *out = (silt_plan){.is_single_use = context->is_single_use, .reads_views = context->reads_views};
    if (context->settings->stored_mode == STORED_MAINTAINED && sinks.count == 1)
        out->result_key = plan_unique_key(context->arena, sinks.items[0]->inputs[0]);
    TRY(plan_make_dataflow(context, sinks, &out->dataflow, err));
    for (int i = 0; i < out->dataflow.node_count; i++) {
        const dataflow_scan *scan = out->dataflow.nodes[i]->scan;
        out->reads_store |=
            scan ? scan->connector == &stored_source_connector : out->dataflow.nodes[i]->type == &stored_probe_operator;
        out->reads_outside |= scan && scan->connector != &stored_source_connector &&
                              scan->connector != &values_connector && scan->connector != &given_connector;
    }
    for (size_t i = 0; i < sinks.count; i++) {
        const dataflow_node *sink = out->dataflow.nodes[sinks.items[i]->position];
        out->is_updating |= plan_updates(sinks.items[i]) && sink->sink_connector != &table_sink_connector;
        out->is_unbounded |= sinks.items[i]->is_unbounded;
        if (!sink->sink_table) {
            out->has_result = true;
            out->result = sink->schema;
        } else if (!out->sink_name) {
            out->sink_name = sink->sink_table->name;
        }
    }
    return gather_stored_sinks(context->arena, out, err) && check_no_feedback(out, err);
}

/* `out` may be NULL, unless the statement has a query to run. */
static bool create(silt_binder *binder, const ast_statement *statement, silt_plan *out, silt_error *err) {
    silt_arena *keep = catalog_arena(binder->catalog);
    arena_mark before = arena_here(keep);
    bound_definition definition;
    plan_graph sinks = {.items = &definition.sink};
    bool is_sound = catalog_keep(binder->catalog, statement, &statement, err) &&
                    bind_definition(binder, statement, keep, &definition, err);
    if (is_sound && out) {
        sinks.count = definition.sink != NULL;
        is_sound = plan_build(&binder->plan, sinks, out, err);
    }
    if (is_sound && !definition.is_skipped)
        return bind_apply_definition(binder, &definition, err);
    if (!is_sound || !definition.sink)
        arena_rewind(keep, before);
    return is_sound;
}

static bool define(silt_binder *binder, const ast_statement *statement, silt_error *err) {
    if (statement->kind == AST_CREATE_FUNCTION)
        return bind_create_function(binder, statement, err);
    if (statement->kind == AST_DROP)
        return bind_drop(binder, statement, err);
    if (statement->kind == AST_ALTER || statement->kind == AST_CREATE_INDEX)
        return bind_alter(binder, statement, err);
    if (statement->kind != AST_CREATE_TABLE && statement->kind != AST_CREATE_VIEW &&
        statement->kind != AST_CREATE_METRIC)
        return bind_unsupported(statement->at, "this statement", err);
    return create(binder, statement, NULL, err);
}

bool planner_define(silt_catalog *catalog, const plan_settings *settings, const ast_statement *statement,
                    silt_error *err) {
    if (statement->kind == AST_CREATE_SCHEMA)
        return catalog_create_schema(catalog, statement->name, statement->if_not_exists, err);
    SCOPED(arena_free) silt_arena arena = {0};
    silt_binder binder = binder_new(catalog, settings, &arena);
    binder_take_statement(&binder, statement);
    const size_t savepoint = catalog_savepoint(catalog);
    return define(&binder, statement, err) && bind_follow_changes(&binder, savepoint, statement, err);
}

bool planner_plan(silt_catalog *catalog, const plan_settings *settings, const ast_statement *statement,
                  silt_arena *arena, silt_plan *out, silt_error *err) {
    silt_binder binder = binder_new(catalog, settings, arena);
    binder_take_statement(&binder, statement);
    const size_t savepoint = catalog_savepoint(catalog);
    if (statement->kind == AST_CREATE_TABLE)
        return create(&binder, statement, out, err) && bind_follow_changes(&binder, savepoint, statement, err);
    plan_graph sinks = {0};
    TRY(bind_sinks(&binder, statement, &sinks, err));
    return plan_build(&binder.plan, sinks, out, err);
}

struct plan_sketch {
    plan_context context;
    plan_graph sinks;
};

bool planner_sketch(silt_catalog *catalog, const plan_settings *settings, const ast_statement *statement,
                    silt_arena *arena, silt_plan *out, silt_error *err) {
    silt_binder binder = binder_new(catalog, settings, arena);
    binder_take_statement(&binder, statement);
    struct plan_sketch *sketch = ARENA_NEW(arena, struct plan_sketch);
    TRY(bind_sinks(&binder, statement, &sketch->sinks, err));
    TRY(plan_build(&binder.plan, sketch->sinks, out, err));
    sketch->context = binder.plan;
    out->sketch = sketch;
    return true;
}

const char *planner_explain(const silt_plan *plan, bool shows_changes, const char *const *notes) {
    return plan_explain(&plan->sketch->context, plan->sketch->sinks, shows_changes, notes);
}
