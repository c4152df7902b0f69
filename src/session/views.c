#include "session/views.h"

#include "catalog/uses.h"
#include "plan/views.h"
#include "session/job/requests.h"

static bool is_job_view(const catalog_relation *relation) {
    return relation && relation->upkeep && relation->upkeep->is_job;
}

static bool is_new_generation(relation_change change) {
    const materialization *before = change.before ? change.before->upkeep : NULL;
    const materialization *after = change.after ? change.after->upkeep : NULL;
    return after && (!before || before->generation != after->generation);
}

/* With the tables below a view to itself, a statement fills the view before it takes the sequencer, and misses no
 * commit meanwhile. So only the writers of those tables wait. */
static bool hold_sources(const statement_run *run, relation_changes changes, silt_error *err) {
    silt_session *session = run->session;
    catalog_relations views = catalog_materialized(session->catalog, run->arena);
    VECTOR(store_table_id) tables = {0};
    for (size_t v = views.count; v--;) {
        const catalog_relation *view = views.items[v];
        bool is_needed = false;
        for (size_t i = 0; i < changes.count; i++)
            is_needed |= changes.items[i].after == view && is_new_generation(changes.items[i]);
        for (size_t i = 0; i < tables.count; i++)
            is_needed |= tables.items[i] == materialized_target(view)->id;
        for (size_t i = 0; is_needed && !is_job_view(view) && i < view->upkeep->input_count; i++)
            ARENA_PUSH(run->arena, &tables, view->upkeep->inputs[i]);
    }
    return transaction_hold(session, tables.items, tables.count, err);
}

bool views_after_definition(statement_run *run, size_t savepoint, silt_error *err) {
    silt_session *session = run->session;
    relation_changes changes = catalog_changed_relations(session->catalog, savepoint, run->arena);
    const ast_statement *statement = run->statement;
    const bool changes_tables = statement->kind == AST_CREATE_TABLE || statement->kind == AST_CREATE_INDEX ||
                                statement->kind == AST_DROP ||
                                (statement->kind == AST_ALTER && statement->object == AST_OBJECT_TABLE);
    for (size_t i = 0; i < changes.count; i++) {
        const relation_change change = changes.items[i];
        if (is_job_view(change.before) && !is_job_view(change.after))
            TRY(job_request(session, JOB_DROP, change.before, err));
        else if (is_job_view(change.after) && is_new_generation(change))
            TRY(job_request(session, changes_tables ? JOB_FOLLOW : JOB_DEFINE, change.after, err));
    }
    /* Only now, as jobs cannot be halted while tables are held. */
    return !changes.count || changes_tables || hold_sources(run, changes, err);
}

bool statement_create_materialized(statement_run *run, silt_error *err) {
    silt_session *session = run->session;
    const plan_settings settings = statement_planning(run);
    const catalog_relation *repeated = NULL;
    TRY(planner_create_view(session->catalog, &settings, run->statement, &repeated, err));
    return !is_job_view(repeated) || job_request(session, JOB_REPEAT, repeated, err);
}

bool statement_refresh(statement_run *run, silt_error *err) {
    silt_session *session = run->session;
    const ast_names name = run->statement->name;
    const catalog_relation *view = NULL;
    TRY(catalog_find(session->catalog, session->schema, name, &view, err));
    if (view->kind != RELATION_MATERIALIZED_VIEW)
        return silt_fail(err, "42809", ast_path_span(name), "\"%s\" is not a materialized view", view->name);
    if (is_job_view(view))
        return job_request(session, JOB_REFRESH, view, err);
    const size_t savepoint = catalog_savepoint(session->catalog);
    return catalog_rebuild_view(session->catalog, view, err) && views_after_definition(run, savepoint, err);
}
