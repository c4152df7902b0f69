#include "plan/describe.h"

#include "plan/bind/survey.h"
#include "plan/bind/table.h"

static described_columns columns_of(silt_arena *arena, const plan_node *node) {
    described_columns columns = {0};
    for (int i = 0; i < node->width; i++) {
        described_column column = {node->fields[i], node->times[i] == TIME_EVENT, node->times[i] == TIME_PROCESSING};
        ARENA_PUSH(arena, &columns, column);
    }
    return columns;
}

static described_columns declared_columns(silt_arena *arena, const ast_schema *schema) {
    const name_list key = NAMES_OF(schema->primary_key.items, schema->primary_key.count, text);
    described_columns columns = {0};
    for (size_t i = 0; i < schema->columns.count; i++) {
        const ast_column *declared = &schema->columns.items[i];
        described_column column = {.field = {declared->name.text, declared->type},
                                   .is_in_key = name_find_exact(key, declared->name.text) >= 0,
                                   .declared = declared};
        ARENA_PUSH(arena, &columns, column);
    }
    return columns;
}

bool describe_relation(silt_catalog *catalog, const plan_settings *settings, const catalog_relation *relation,
                       silt_arena *arena, described_columns *out, silt_error *err) {
    silt_binder binder = binder_new(catalog, settings, arena);
    if (relation->kind == RELATION_VIEW || relation->kind == RELATION_METRIC) {
        plan_node *node = NULL;
        binder.schema = relation->lookup_schema;
        binder_take_query(&binder, relation->query);
        TRY(bind_view(&binder, relation, &node, err));
        *out = columns_of(arena, node);
        return true;
    }
    if (relation->kind == RELATION_MATERIALIZED_VIEW) {
        *out = declared_columns(arena, &relation->definition);
        return true;
    }
    bound_table table;
    TRY(bind_table(&binder, relation, (ast_hints){0}, &table, err));
    *out = (described_columns){0};
    for (int i = 0; i < (int)table.columns.count; i++) {
        const silt_expr *value = table.columns.items[i];
        described_column column = {.field = {table.names[i], value->type},
                                   .is_event_time = i == table.time_column,
                                   .is_processing_time = expr_is_call(value, "PROCTIME"),
                                   .is_in_key = columns_contain(table.primary_key, i),
                                   .declared = &relation->definition.columns.items[i]};
        ARENA_PUSH(arena, out, column);
    }
    return true;
}

bool describe_query(silt_catalog *catalog, const plan_settings *settings, const ast_query *query, silt_arena *arena,
                    described_columns *out, silt_error *err) {
    silt_binder binder = binder_new(catalog, settings, arena);
    plan_node *node = NULL;
    binder_take_query(&binder, query);
    TRY(bind_query(&binder, query, &node, err));
    *out = columns_of(arena, node);
    return true;
}
