/* plan/bind/view_query.c: a materialized view's query, under the settings of its creation. */
#include "plan/bind/materialized.h"

#include "plan/bind/mapped.h"
#include "plan/node/calc.h"
#include "plan/node/view_rows.h"
#include "plan/passes.h"

static bool refuse_inner_plan(void *context, const silt_dataflow *dataflow, silt_sink *results, silt_error *err) {
    (void)dataflow;
    (void)results;
    const catalog_relation *view = context;
    error_set(err, SILT_UNSUPPORTED, view->at, "materialized view \"%s\" cannot take a time from a subquery",
              view->name);
    return silt_hint(err, "Write the time itself, or join the subquery and name its column.");
}

static silt_binder binder_of(silt_catalog *catalog, const plan_settings *outer, const catalog_relation *view,
                             silt_arena *arena) {
    const view_settings *own = &view->upkeep->settings;
    plan_settings settings = {.zone = view->zone,
                              .schema = view->lookup_schema,
                              .stored_mode = outer->stored_mode,
                              .corrects_late = true,
                              .is_materialized = true,
                              .threads = 1,
                              .horizon_us = INT64_MAX,
                              .run = refuse_inner_plan,
                              .run_context = (void *)view};
    if (view->upkeep->is_job) {
        settings.is_batch = own->is_batch;
        settings.has_mini_batch = own->has_mini_batch;
        settings.corrects_late = own->corrects_late;
        settings.threads = outer->threads;
        settings.splits_distinct = own->splits_distinct;
        settings.horizon_us = own->horizon_us;
        settings.idle_timeout_us = own->idle_timeout_us;
        settings.state_ttl_us = own->state_ttl_us;
        settings.now_us = outer->now_us;
    }
    silt_binder binder = binder_new(catalog, arena_copy(arena, &settings, sizeof settings), arena);
    binder_take_query(&binder, view->query);
    binder.depth = 1; /* A table has no order for an ORDER BY to give. */
    return binder;
}

table_survey bind_survey_view(silt_catalog *catalog, const plan_settings *outer, const catalog_relation *view,
                              silt_arena *arena) {
    plan_settings settings = *outer;
    settings.stored_mode = STORED_MAINTAINED;
    silt_binder binder = binder_of(catalog, &settings, view, arena);
    return *bind_survey(&binder);
}

/* A table's column needs a type, so a bare NULL is text, as in PostgreSQL. */
static plan_node *with_typed_nulls(const plan_context *context, plan_node *rows) {
    plan_exprs columns = {0};
    const char **names = ARENA_ARRAY(context->arena, const char *, rows->width);
    bool has_bare_null = false;
    for (int i = 0; i < rows->width; i++) {
        const bool is_bare = rows->fields[i].type->id == TYPE_NULL;
        has_bare_null |= is_bare;
        names[i] = rows->fields[i].name;
        ARENA_PUSH(context->arena, &columns,
                   is_bare ? expr_constant(context->arena, &type_string, NULL_VALUE, rows->at)
                           : plan_column(context, rows, i));
    }
    return has_bare_null ? plan_project(context, rows, columns, names) : rows;
}

bool bind_view_alone(silt_catalog *catalog, const plan_settings *outer, const catalog_relation *view, silt_arena *arena,
                     view_query *out, silt_error *err) {
    *out = (view_query){binder_of(catalog, outer, view, arena)};
    if (!view->query)
        return true;
    TRY(bind_view(&out->binder, view, &out->rows, err));
    out->rows = with_typed_nulls(&out->binder.plan, out->rows);
    const silt_expr *culprit = out->binder.first_volatile;
    if (!culprit || view->upkeep->is_job)
        return true;
    error_set(err, SILT_UNSUPPORTED, culprit->at, "materialized view \"%s\" cannot use a clock or a random function",
              view->name);
    return silt_hint(err, "Its rows change only when its tables do. Apply this in the query that reads the view.");
}

static bool check_columns(const catalog_relation *view, const plan_node *rows, silt_error *err) {
    const ast_schema *schema = &view->definition;
    bool agrees = (size_t)rows->width == schema->columns.count;
    for (int i = 0; agrees && i < rows->width; i++) {
        const silt_type *kept = schema->columns.items[i].type;
        agrees = kept->storage == rows->fields[i].type->storage && kept->scale == rows->fields[i].type->scale;
    }
    if (agrees)
        return true;
    error_set(err, SILT_BAD_DEFINITION, NO_SPAN, "the query of view \"%s\" no longer gives its columns", view->name);
    return silt_hint(err, "Define it again with CREATE OR REPLACE MATERIALIZED VIEW.");
}

bool bind_view_dataflow(view_query *query, const catalog_relation *view, const bool *replaces, silt_plan *out,
                        silt_error *err) {
    silt_binder *binder = &query->binder;
    plan_node *sink = NULL;
    TRY(!view->query || check_columns(view, query->rows, err));
    if (!view->query) {
        TRY(bind_mapped_table_sink(binder, view, replaces, &sink, err));
    } else if (view->mapping) {
        sink = bind_mapped_sink(binder, view, query->rows, replaces);
    } else {
        view_sink_spec spec = {.table = view->stored,
                               .keying = view->upkeep->keying,
                               .refuses_null_keys = view->definition.primary_key.count > 0,
                               .replaces = replaces};
        sink = plan_view_sink(&binder->plan, query->rows, spec, view->at);
    }
    plan_graph sinks = {0};
    ARENA_PUSH(binder->arena, &sinks, sink);
    TRY(plan_build(&binder->plan, sinks, out, err));
    ARENA_PUSH(binder->arena, &out->written, materialized_target(view)->id);
    return true;
}
