#include "plan/bind/capture.h"

#include "catalog/mapped.h"
#include "catalog/materialized.h"
#include "function/parameter.h"
#include "plan/bind/mapped.h"
#include "plan/bind/table.h"
#include "plan/node/calc.h"
#include "table/mapped/resolve.h"

static bool check_rereadable(const bound_table *table, silt_span at, silt_error *err) {
    const char *connector = table->connector->name;
    if (!table->traits.is_unbounded && (strcmp(connector, "filesystem") == 0 || strcmp(connector, "jdbc") == 0))
        return true;
    error_set(err, SILT_BAD_DEFINITION, at, "table \"%s\" cannot have a version log, as it %s", table->io->name,
              table->traits.is_unbounded ? "never ends" : "cannot be read again");
    return silt_hint(err, "Put the 'history.' options on a materialized view over it.");
}

bool bind_table_history(silt_binder *binder, silt_arena *keep, const catalog_relation *old, const int *origins,
                        catalog_relation *table, silt_error *err) {
    const bool is_new = !old || !old->mapping;
    if (is_new && !table->stored && history_is_asked_for(table->options))
        table->zone = binder->plan.env.zone;
    TRY(catalog_remap_history(keep, catalog_txn(binder->catalog), old, origins, table, err));
    if (table->stored) {
        materialized_track_table(binder->catalog, table);
        return true;
    }
    if (!table->mapping)
        return true;
    if (is_new)
        ((mapped_history *)table->mapping)->first_capture_us = *binder->plan.settings->now_us;
    bound_table bound;
    return bind_table(binder, table, (ast_hints){0}, &bound, err) && check_rereadable(&bound, table->at, err);
}

/* A row without a recorded time is kept, to be refused by the sink. */
static bool keep_recent(silt_binder *binder, const mapped_history *mapping, const mapped_capture *capture,
                        plan_node **rows, silt_error *err) {
    const expr_env *env = &binder->plan.env;
    const silt_span at = (*rows)->at;
    const silt_expr *recorded = plan_column(&binder->plan, *rows, mapping->recorded);
    const silt_type_id clock = mapped_is_instant(mapping, mapping->recorded) ? TYPE_TIMESTAMP_LTZ : TYPE_TIMESTAMP;
    const silt_expr *from = expr_number_slot(
        env, ":position", type_sized(binder->arena, clock, TIMESTAMP_I64_PRECISION), &capture->recorded_from, at);
    const silt_expr *tests[2], *condition;
    TRY(expr_call(env, ">=", (const silt_expr *[]){recorded, from}, 2, at, &tests[0], err));
    TRY(expr_call(env, "IS NULL", &recorded, 1, at, &tests[1], err));
    TRY(expr_call(env, "OR", tests, 2, at, &condition, err));
    bind_filter(binder, condition, rows);
    return true;
}

static bool has_one_row_of_a_key(const bound_table *table, const mapped_history *mapping) {
    for (int i = 0; i < table->io->primary_key_count; i++)
        TRY(columns_contain(mapping->key, table->io->primary_key[i]));
    return table->io->primary_key_count > 0;
}

bool bind_capture(silt_binder *binder, const ast_statement *capture, plan_node **out, silt_error *err) {
    const silt_span at = ast_path_span(capture->name);
    const catalog_relation *relation;
    TRY(catalog_find(binder->catalog, binder->schema, capture->name, &relation, err));
    const mapped_history *mapping = relation->mapping;
    if (!mapping || !mapping->is_log) {
        error_set(err, "42809", at, "\"%s\" has no version log to capture", relation->name);
        if (relation->kind == RELATION_CONNECTOR_TABLE)
            return silt_hint(err, "Give it 'history.business-key', 'history.valid-time' and 'history.recorded-time'.");
        return silt_hint(err,
                         "Only a connector table has one. A materialized view reads its sources again with REFRESH.");
    }
    /* The rows must read the same in each capture, or they would count as changed. */
    binder->plan.env.zone = mapping->zone;
    binder->plan.is_single_use = true;
    bound_table table;
    plan_node *rows;
    TRY(bind_table(binder, relation, (ast_hints){0}, &table, err) && bind_table_rows(binder, &table, at, &rows, err));
    VECTOR(int) kept = {0};
    for (int i = 0; i < rows->width; i++) {
        if (relation->definition.columns.items[i].kind != AST_COLUMN_COMPUTED)
            ARENA_PUSH(binder->arena, &kept, i);
    }
    rows = plan_pick(&binder->plan, rows, (silt_column_list){kept.items, (int)kept.count});
    mapped_sink_spec spec = {.capture = ARENA_NEW(binder->arena, mapped_capture)};
    /* A changelog makes sense only from its start, and says itself what is gone. */
    spec.capture->is_full = capture->is_full || plan_updates(rows);
    spec.holds_one_row = has_one_row_of_a_key(&table, mapping);
    TRY(spec.capture->is_full || keep_recent(binder, mapping, spec.capture, &rows, err));
    *out = bind_mapped_sink_as(binder, relation, rows, spec);
    return true;
}
