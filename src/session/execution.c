#include "session/execution.h"

#include "session/erase.h"
#include "session/job/hooks.h"

static void free_direct(void *untyped) {
    silt_direct *direct = untyped;
    direct_free(&direct);
}

bool execution_plan(statement_run *run, const plan_settings *settings, statement_plan *out, silt_error *err) {
    silt_session *session = run->session;
    *out = (statement_plan){.options = statement_job_options(run)};
    const silt_plan *plan = &out->plan;
    TRY(planner_plan(session->catalog, settings, run->statement, run->arena, &out->plan, err));
    if (plan->has_result) {
        result_shape shape = statement_shape(run, plan->result);
        shape.is_updating = plan->is_updating;
        shape.is_unbounded = plan->is_unbounded;
        out->options.result_sink = result_sink_new(run->arena, run->output, &shape);
    }
    /* A source is opened to learn its size, and once more for a job, which an outside one might not bear. */
    if (plan->dataflow.node_count && !plan->reads_outside && direct_can_run(&plan->dataflow)) {
        out->direct = direct_new(&plan->dataflow, &out->options, &session->jobs.is_stopping);
        arena_defer(run->arena, free_direct, out->direct);
    }
    return true;
}

static bool run_directly(const statement_plan *planned, silt_error *err) {
    silt_direct *direct = planned->direct;
    silt_sink *results = planned->options.result_sink;
    TRY(direct_open_operators(direct, err));
    bool is_done =
        (!results || result_begin(results, err)) && direct_feed(direct, err) && direct_advance(direct, true, err);
    report_totals(planned->options.reporter);
    return results ? result_end(results, !is_done, err) : is_done;
}

/* An interrupt undoes a statement that has an end, even if it came too late to stop any work. */
static bool conclude(statement_run *run, const silt_plan *plan, bool is_done, silt_error *err) {
    if (!is_done && strcmp(err->sqlstate, SILT_CANCELED) != 0)
        return false;
    run->is_cut_short = !plan->is_unbounded && jobs_are_stopping(&run->session->jobs);
    if (run->is_cut_short)
        return silt_fail(err, SILT_CANCELED, NO_SPAN, "the statement was interrupted");
    return is_done && (run->statement->kind != AST_ERASE || erase_dependents(run, plan, err));
}

bool execution_run_if_small(statement_run *run, statement_plan *planned, bool *has_run, silt_error *err) {
    const silt_plan *plan = &planned->plan;
    run->changed_rows = 0;
    *has_run = !plan->dataflow.node_count;
    if (*has_run)
        return true;
    TRY(transaction_admit(run->session, plan, err));
    if (!plan->reads_store && !plan->written.count && (plan->is_unbounded || run->statement->kind != AST_CREATE_TABLE))
        TRY(transaction_release(run->session, err));
    planned->options.txn = run->session->transaction.txn;
    planned->options.changed_rows = plan->is_unbounded ? NULL : &run->changed_rows;
    if (!planned->direct)
        return true;

    bool is_done = direct_begin(planned->direct, &planned->options, err);
    *has_run = !is_done || direct_is_small(planned->direct);
    if (is_done && *has_run)
        is_done = run_directly(planned, err);
    direct_end(planned->direct);
    direct_forget(planned->direct);
    return !*has_run || conclude(run, plan, is_done, err);
}

static bool run_query(silt_session *session, const statement_plan *planned, silt_error *err) {
    silt_sink *results = planned->options.result_sink;
    session_job *job = NULL;
    TRY(jobs_open(&session->jobs, &planned->plan.dataflow, planned->options, &job, err));
    if (planned->plan.is_unbounded)
        jobs_watch(job, session->settings.values.held_back_us);
    bool is_done = result_begin(results, err);
    if (is_done)
        is_done = jobs_run(&session->jobs, job, err);
    else
        jobs_discard(&session->jobs, job);
    return result_end(results, !is_done, err);
}

static bool run_writes(silt_session *session, const statement_plan *planned, silt_error *err) {
    session_job *job = NULL;
    TRY(jobs_open(&session->jobs, &planned->plan.dataflow, planned->options, &job, err));
    return jobs_run(&session->jobs, job, err);
}

bool execution_run(statement_run *run, statement_plan *planned, silt_error *err) {
    if (job_takes_insert(run, &planned->plan))
        return job_run_insert(run, planned, err);
    bool has_run = false;
    TRY(execution_run_if_small(run, planned, &has_run, err));
    if (has_run)
        return true;
    bool is_done =
        planned->plan.has_result ? run_query(run->session, planned, err) : run_writes(run->session, planned, err);
    return conclude(run, &planned->plan, is_done, err);
}
