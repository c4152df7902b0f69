#include "session/erase_jobs.h"

#include "catalog/materialized.h"
#include "connector/filesystem/listing.h"
#include "connector/filesystem/options.h"
#include "plan/views.h"

#include <sys/stat.h>

static bool can_read_again(const dataflow_scan *scan, silt_arena *arena) {
    if (scan->connector != &filesystem_connector)
        return !scan->is_unbounded || !properties_find(scan->table->properties, "connector");
    const char *root;
    struct stat status;
    silt_error ignored;
    return listing_root(scan->table, arena, &root, &ignored) && root && stat(root, &status) == 0 &&
           (S_ISDIR(status.st_mode) || S_ISREG(status.st_mode));
}

static bool plan_job(statement_run *run, const catalog_relation *view, silt_arena *arena, view_plan *out,
                     silt_error *err) {
    plan_settings settings = statement_planning(run);
    settings.stored_mode = STORED_FOLLOWED;
    return planner_view(run->session->catalog, &settings, view, arena, out, err);
}

static bool check_view(statement_run *run, const catalog_relation *view, silt_error *err) {
    SCOPED(arena_free) silt_arena arena = {0};
    view_plan planned;
    TRY(plan_job(run, view, &arena, &planned, err));
    const silt_dataflow *dataflow = &planned.plan.dataflow;
    for (int i = 0; i < dataflow->node_count; i++) {
        const dataflow_scan *scan = dataflow->nodes[i]->scan;
        if (scan && !can_read_again(scan, &arena))
            return silt_fail(err, SILT_NEEDS_REBUILD, NO_SPAN, "table \"%s\" cannot be read again", scan->table->name);
    }
    return true;
}

static bool check_job(statement_run *run, const job_user *job, silt_error *err) {
    silt_span at = ast_path_span(run->statement->name);
    if (job->view && !check_view(run, job->view, err)) {
        silt_prefix(err, "ERASE cannot rebuild materialized view \"%s\" from what remains: ", job->view->name);
        err->at = at;
        return silt_hint(err, "Drop the view, run ERASE, and create the view again.");
    }
    if (job->view || !job->is_unbounded)
        return true;
    error_set(err, SILT_NEEDS_REBUILD, at,
              "ERASE cannot rebuild job \"%s\" from what remains: it would write its rows a second time", job->name);
    return silt_hint(err, "End it with STOP JOB, and run ERASE again.");
}

bool erase_find_jobs(statement_run *run, const catalog_relation *relation, job_users *jobs, silt_error *err) {
    job_users users;
    TRY(job_find_users(run->session, relation, run->arena, &users, err));
    for (size_t u = 0; u < users.count; u++) {
        const job_user *job = &users.items[u];
        bool is_new = job->reads;
        for (size_t i = 0; is_new && i < jobs->count; i++)
            is_new = strcmp(jobs->items[i].name, job->name) != 0;
        if (!is_new)
            continue;
        TRY(check_job(run, job, err));
        ARENA_PUSH(run->arena, jobs, *job);
    }
    return true;
}

bool erase_own_job(statement_run *run, const catalog_relation *relation, silt_error *err) {
    if (!relation->upkeep || !relation->upkeep->is_job)
        return true;
    SCOPED(arena_free) silt_arena arena = {0};
    view_plan planned;
    TRY(plan_job(run, relation, &arena, &planned, err));
    const silt_dataflow *dataflow = &planned.plan.dataflow;
    for (int i = 0; i < dataflow->node_count; i++) {
        const operator_type *type = dataflow->nodes[i]->type;
        if (type && !type->is_stateless)
            return job_forget_own_state(run->session, relation, err);
    }
    return true;
}
