#include "plan/views.h"

#include "catalog/uses.h"
#include "plan/bind/materialized.h"

bool planner_view(silt_catalog *catalog, const plan_settings *settings, const catalog_relation *view, silt_arena *arena,
                  view_plan *out, silt_error *err) {
    TRY(catalog_check_fault(view->fault, NO_SPAN, err));
    out->replaces = ARENA_NEW(arena, bool);
    view_query *query = ARENA_NEW(arena, view_query);
    const bool hid = catalog_hide_temporary(catalog, true);
    bool is_planned = bind_view_alone(catalog, settings, view, arena, query, err) &&
                      bind_view_dataflow(query, view, out->replaces, &out->plan, err);
    catalog_hide_temporary(catalog, hid);
    return is_planned;
}

bool planner_create_view(silt_catalog *catalog, const plan_settings *settings, const ast_statement *create,
                         const catalog_relation **repeated, silt_error *err) {
    SCOPED(arena_free) silt_arena arena = {0};
    silt_binder binder = binder_new(catalog, settings, &arena);
    const size_t savepoint = catalog_savepoint(catalog);
    *repeated = NULL;
    return catalog_keep(catalog, create, &create, err) && bind_create_materialized(&binder, create, repeated, err) &&
           bind_follow_changes(&binder, savepoint, create, err);
}
