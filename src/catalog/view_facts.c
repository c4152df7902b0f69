/* The facts of a materialized view's record. */
#include "catalog/materialized.h"
#include "catalog/record.h"
#include "catalog/text.h"

typedef struct {
    const char *name;
    size_t offset;
} upkeep_fact;

#define FACT(name, member)                                                                                             \
    { name, offsetof(materialization, member) }

static const upkeep_fact flags[] = {
    FACT("job", is_job),
    FACT("unbounded", is_unbounded),
    FACT("valid-time", has_valid_time),
    FACT("corrects-late", settings.corrects_late),
    FACT("fails-on-late", settings.fails_on_late),
    FACT("batch", settings.is_batch),
    FACT("mini-batch", settings.has_mini_batch),
    FACT("splits-distinct", settings.splits_distinct),
};

static const upkeep_fact numbers[] = {
    FACT("generation", generation),           FACT("freshness", freshness_us),
    FACT("horizon", settings.horizon_us),     FACT("idle-timeout", settings.idle_timeout_us),
    FACT("state-ttl", settings.state_ttl_us), FACT("replaced", replaced_txn),
};

const char *view_shape_text(silt_arena *arena, const catalog_relation *view) {
    catalog_relation shape = {RELATION_STORED_TABLE, view->name, .schema = view->schema};
    shape.definition.columns = view->definition.columns;
    return definition_text(arena, &shape, SECRETS_KEPT);
}

void upkeep_add_facts(silt_buffer *facts, const catalog_relation *relation, silt_arena *arena) {
    const materialization *upkeep = relation->upkeep;
    if (!upkeep)
        return;
    const char *members = (const char *)upkeep;
    for (size_t i = 0; i < COUNT_OF(flags); i++)
        facts_add_number(facts, flags[i].name, *(const bool *)(members + flags[i].offset));
    for (size_t i = 0; i < COUNT_OF(numbers); i++)
        facts_add_number(facts, numbers[i].name, *(const uint64_t *)(members + numbers[i].offset));
    facts_add_number(facts, "keying", upkeep->keying);
    for (size_t i = 0; i < upkeep->input_count; i++)
        facts_add_number(facts, "input", upkeep->inputs[i]);
    for (size_t i = 0; i < upkeep->former_input_count; i++)
        facts_add_number(facts, "former-input", upkeep->former_inputs[i]);
    if (relation->query)
        facts_add(facts, "columns", view_shape_text(arena, relation));
}

static uint64_t first_number(record_facts facts, const char *name) {
    return facts_next_number(facts, name, &(size_t){0});
}

static const store_table_id *table_ids(silt_catalog *catalog, record_facts facts, const char *name, size_t *count) {
    VECTOR(store_table_id) ids = {0};
    size_t offset = 0;
    for (store_table_id id; (id = facts_next_number(facts, name, &offset));)
        ARENA_PUSH(&catalog->arena, &ids, id);
    *count = ids.count;
    return ids.items;
}

bool upkeep_load(silt_catalog *catalog, record_facts facts, catalog_relation *relation, silt_error *err) {
    const bool is_view = relation->kind == RELATION_MATERIALIZED_VIEW;
    const bool has_generation = first_number(facts, "generation") != 0;
    if (!is_view && !has_generation)
        return true;
    const char *columns = facts_next(facts, "columns", &(size_t){0});
    if (!has_generation || first_number(facts, "keying") > VIEW_BY_COPY || (is_view && !columns))
        return silt_fail(err, SILT_DAMAGED, NO_SPAN, "it does not say how the view is kept");
    materialization *upkeep = ARENA_NEW(&catalog->arena, materialization);
    char *members = (char *)upkeep;
    for (size_t i = 0; i < COUNT_OF(flags); i++)
        *(bool *)(members + flags[i].offset) = first_number(facts, flags[i].name) != 0;
    for (size_t i = 0; i < COUNT_OF(numbers); i++)
        *(uint64_t *)(members + numbers[i].offset) = first_number(facts, numbers[i].name);
    upkeep->keying = (view_keying)first_number(facts, "keying");
    upkeep->inputs = table_ids(catalog, facts, "input", &upkeep->input_count);
    upkeep->former_inputs = table_ids(catalog, facts, "former-input", &upkeep->former_input_count);
    relation->upkeep = upkeep;
    if (!is_view)
        return true;
    const ast_statement *shape = NULL;
    TRY(catalog_keep_text(catalog, relation->name, columns, &shape, err));
    relation->definition.columns = shape->schema.columns;
    return true;
}
