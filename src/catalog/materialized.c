#include "catalog/materialized.h"

#include "catalog/state.h"
#include "table/mapped/mapped.h"

const stored_table *materialized_target(const catalog_relation *view) {
    return view->mapping ? &view->mapping->versions : view->stored;
}

bool materialized_reads(const catalog_relation *view, store_table_id table) {
    for (size_t i = 0; i < view->upkeep->input_count; i++) {
        if (view->upkeep->inputs[i] == table)
            return true;
    }
    return false;
}

bool materialized_reads_any(const catalog_relation *view, const store_table_id *tables, size_t count) {
    for (size_t i = 0; i < count; i++) {
        if (materialized_reads(view, tables[i]))
            return true;
    }
    return false;
}

typedef struct {
    store_table_id target; /* First, for compare_targets. */
    const catalog_relation *view;
    bool is_seen;
} graph_member;

typedef VECTOR(graph_member) view_graph;

static int compare_targets(const void *a, const void *b) {
    store_table_id left = *(const store_table_id *)a;
    store_table_id right = *(const store_table_id *)b;
    return (left > right) - (left < right);
}

static view_graph graph_of(const silt_catalog *catalog, silt_arena *arena) {
    view_graph graph = {0};
    for (size_t i = 0; i < catalog->materialized.count; i++) {
        const catalog_relation *view = catalog->materialized.items[i];
        ARENA_PUSH(arena, &graph, (graph_member){materialized_target(view)->id, view});
    }
    if (graph.count)
        qsort(graph.items, graph.count, sizeof *graph.items, compare_targets);
    return graph;
}

/* Lists the view that writes the table, unless it is listed, after those that it reads. */
static void list_writer(view_graph graph, store_table_id table, silt_arena *arena, catalog_relations *out) {
    graph_member *member = bsearch(&table, graph.items, graph.count, sizeof *member, compare_targets);
    if (!member || member->is_seen)
        return;
    member->is_seen = true;
    const materialization *upkeep = member->view->upkeep;
    for (size_t i = 0; i < upkeep->input_count; i++)
        list_writer(graph, upkeep->inputs[i], arena, out);
    ARENA_PUSH(arena, out, member->view);
}

catalog_relations catalog_materialized(const silt_catalog *catalog, silt_arena *arena) {
    view_graph graph = graph_of(catalog, arena);
    catalog_relations ordered = {0};
    for (size_t i = 0; i < graph.count; i++)
        list_writer(graph, graph.items[i].target, arena, &ordered);
    return ordered;
}

static bool has_upkeep(const catalog_relation *relation) {
    return relation && relation->upkeep;
}

bool catalog_may_change_views(const silt_catalog *catalog) {
    if (catalog_last_change(catalog->txn).txn != catalog->synced.txn)
        return true;
    for (size_t i = 0; i < catalog->changes.count; i++) {
        const catalog_change change = catalog->changes.items[i];
        if (change.kind == CHANGE_RELATION && (has_upkeep(change.before) || has_upkeep(change.after)))
            return true;
    }
    size_t count = 0;
    const store_table_id *written = catalog->materialized.count ? store_written_tables(catalog->txn, &count) : NULL;
    for (size_t v = 0; v < catalog->materialized.count; v++) {
        if (materialized_reads_any(catalog->materialized.items[v], written, count))
            return true;
    }
    return false;
}

static bool has_changed(const silt_catalog *catalog, const catalog_relation *view, const store_table_id *written,
                        size_t written_count) {
    if (materialized_reads_any(view, written, written_count))
        return true;
    for (size_t i = 0; i < catalog->changes.count; i++) {
        if (catalog->changes.items[i].after == view)
            return true;
    }
    return false;
}

bool materialized_is_behind(const silt_catalog *catalog, const catalog_relation *view) {
    size_t written_count = 0;
    const store_table_id *written = catalog->txn ? store_written_tables(catalog->txn, &written_count) : NULL;
    TRY(written_count && !view->upkeep->is_job);
    SCOPED(arena_free) silt_arena arena = {0};
    view_graph graph = graph_of(catalog, &arena);
    for (size_t i = 0; i < graph.count; i++)
        graph.items[i].is_seen = graph.items[i].view->upkeep->is_job;
    catalog_relations sources = {0};
    list_writer(graph, materialized_target(view)->id, &arena, &sources);
    for (size_t i = 0; i < sources.count; i++) {
        if (has_changed(catalog, sources.items[i], written, written_count))
            return true;
    }
    return false;
}

bool catalog_rebuild_view(silt_catalog *catalog, const catalog_relation *view, silt_error *err) {
    materialization *upkeep = arena_copy(&catalog->arena, view->upkeep, sizeof *upkeep);
    upkeep->generation = store_new_table_id(catalog->txn);
    catalog_relation renewed = *view;
    renewed.upkeep = upkeep;
    return catalog_put(catalog, view, &renewed, err);
}

void materialized_note_replaced(silt_catalog *catalog, const materialization *old, materialization *upkeep) {
    VECTOR(store_table_id) tables = {0};
    for (size_t i = 0; i < old->input_count + old->former_input_count; i++) {
        store_table_id table = i < old->input_count ? old->inputs[i] : old->former_inputs[i - old->input_count];
        bool is_new = true;
        for (size_t earlier = 0; earlier < tables.count; earlier++)
            is_new &= tables.items[earlier] != table;
        if (is_new)
            ARENA_PUSH(&catalog->arena, &tables, table);
    }
    upkeep->replaced_txn = store_snapshot(catalog->txn) + 1;
    upkeep->former_inputs = tables.items;
    upkeep->former_input_count = tables.count;
}

bool catalog_rebuild_readers(silt_catalog *catalog, store_table_id table, silt_error *err) {
    SCOPED(arena_free) silt_arena arena = {0};
    catalog_relations views = catalog_materialized(catalog, &arena);
    VECTOR(store_table_id) changed = {0};
    ARENA_PUSH(&arena, &changed, table);
    for (size_t v = 0; v < views.count; v++) {
        const catalog_relation *view = views.items[v];
        if (view->upkeep->is_job || !materialized_reads_any(view, changed.items, changed.count))
            continue;
        ARENA_PUSH(&arena, &changed, materialized_target(view)->id);
        TRY(catalog_rebuild_view(catalog, view, err));
    }
    return true;
}

bool outline_view(silt_arena *keep, catalog_relation *view, silt_column_list key, table_outline *out, silt_error *err) {
    const ast_names declared_key = view->definition.primary_key;
    view->definition.primary_key = (ast_names){0};
    TRY(outline_table(keep, view, out, err));
    view->kind = RELATION_MATERIALIZED_VIEW;
    view->definition.primary_key = declared_key;
    stored_table *table = out->table;
    table->has_row_number = key.items[key.count - 1] == table->width - 1;
    table->width -= !table->has_row_number;
    table->layout.column_count = table->width;
    table->layout.key = (silt_column_list){arena_copy(keep, key.items, sizeof(int) * (size_t)key.count), key.count};
    return true;
}

void materialized_track_table(silt_catalog *catalog, catalog_relation *table) {
    table->upkeep = NULL;
    if (!table->mapping)
        return;
    materialization upkeep = {.generation = store_new_table_id(catalog->txn), &table->stored->id, 1};
    table->upkeep = arena_copy(&catalog->arena, &upkeep, sizeof upkeep);
}
