/* What each kind of statement does. */
#include "session/capture.h"
#include "session/execution.h"
#include "session/history.h"
#include "session/job/hooks.h"
#include "session/subscription.h"
#include "session/views.h"

#include <strings.h>

static int threads_for(const silt_session *session) {
    int64_t most = session->settings.values.parallelism;
    if (session->config.threads)
        return session->config.threads;
    return (int)MIN(most ? most : JOB_MAX_THREADS, MIN(session->core_count, JOB_MAX_THREADS));
}

/* With less, the pages that one batch touches would go to disk and back for every batch. */
enum { LEAST_MEMORY_LIMIT = 48 << 20 };

static bool run_inner_plan(void *context, const silt_dataflow *dataflow, silt_sink *results, silt_error *err) {
    const statement_run *run = context;
    job_options options = statement_job_options(run);
    options.result_sink = results;
    session_job *job = NULL;
    TRY(jobs_open(&run->session->jobs, dataflow, options, &job, err));
    return jobs_run(&run->session->jobs, job, err);
}

static bool defines_view(const ast_statement *statement) {
    if (statement && statement->kind == AST_EXPLAIN)
        statement = statement->statements.items[0];
    return statement && statement->kind == AST_CREATE_MATERIALIZED;
}

plan_settings statement_planning(const statement_run *run) {
    const session_settings *settings = &run->session->settings;
    return (plan_settings){
        .zone = settings_zone(settings),
        .schema = run->session->schema,
        .base_folder = run->folder ? arena_strdup(run->arena, run->folder) : NULL,
        .is_batch = settings->values.runtime_mode == MODE_BATCH,
        .has_mini_batch = settings->values.has_mini_batch,
        .corrects_late = settings_correct_late(settings, defines_view(run->statement)),
        .fails_on_late = settings->values.late_rows == LATE_ROWS_FAIL,
        .threads = threads_for(run->session),
        .splits_distinct = settings->values.splits_distinct,
        .horizon_us = settings->values.horizon_us,
        .idle_timeout_us = settings->values.idle_timeout_us,
        .state_ttl_us = settings->values.state_ttl_us,
        .has_as_of = settings->values.as_of.is_set,
        .has_as_recorded = settings->values.as_recorded.is_set,
        .as_of_us = settings->values.as_of.us,
        .as_recorded_us = settings->values.as_recorded.us,
        .now_us = &run->session->transaction.now_us,
        .parameters = run->parameters,
        .run = run_inner_plan,
        .run_context = (void *)run,
    };
}

job_options statement_job_options(const statement_run *run) {
    const silt_session *session = run->session;
    const setting_values *values = &session->settings.values;
    size_t memory_limit = values->memory_limit ? (size_t)values->memory_limit : session->default_memory_limit;
    budget_set_limit(session->database->budget, MAX(memory_limit, (size_t)LEAST_MEMORY_LIMIT));
    return (job_options){
        .budget = session->database->budget,
        .commit_interval_us = values->commit_interval_us,
        .tests_state = getenv("SILT_TEST_STATE") != NULL,
        .threads = threads_for(session),
        .batch_rows = (size_t)(session->config.batch_size ? session->config.batch_size : values->batch_size),
        .fails_on_late = values->late_rows == LATE_ROWS_FAIL,
        .max_future_us = values->max_future_us,
        .reporter = session->reporter,
        .pushes = session->pushes,
        .txn = session->transaction.txn,
    };
}

result_shape statement_shape(const statement_run *run, silt_schema schema) {
    const session_settings *settings = &run->session->settings;
    return (result_shape){schema, settings_zone(settings), .guards_formulas = settings->values.guards_formulas};
}

/* In automatic mode, a statement whose sources all end is run as a batch. Creating a table cannot be planned twice. */
plan_settings statement_planning_in_mode(const statement_run *run, const ast_statement *statement) {
    plan_settings settings = statement_planning(run);
    if (run->session->settings.values.runtime_mode == MODE_AUTOMATIC) {
        ast_statement query = {
            .kind = AST_QUERY, .at = statement->at, .text = statement->text, .query = statement->query};
        const ast_statement *trial = query.query ? &query : statement;
        silt_plan plan = {0};
        silt_error ignored; /* Planning it as a stream meets any fault again. */
        settings.is_batch = true;
        settings.is_batch =
            planner_plan(run->session->catalog, &settings, trial, run->arena, &plan, &ignored) && !plan.is_unbounded;
    }
    return settings;
}

static bool run_dataflow(statement_run *run, silt_error *err) {
    plan_settings settings = statement_planning_in_mode(run, run->statement);
    statement_plan planned;
    return execution_plan(run, &settings, &planned, err) && execution_run(run, &planned, err);
}

static bool create_table_as(statement_run *run, silt_error *err) {
    bool is_repeated = false;
    return job_repeats_create(run, &is_repeated, err) && (is_repeated || run_dataflow(run, err));
}

static bool define(statement_run *run, silt_error *err) {
    run->parameters = NULL; /* A definition outlives them. */
    scripts_keep_last(&run->session->scripts);
    const size_t savepoint = catalog_savepoint(run->session->catalog);
    const plan_settings settings = statement_planning(run);
    if (run->statement->kind == AST_CREATE_TABLE && run->statement->query)
        TRY(create_table_as(run, err));
    else if (run->statement->kind == AST_CREATE_MATERIALIZED)
        TRY(statement_create_materialized(run, err));
    else
        TRY(planner_define(run->session->catalog, &settings, run->statement, err));
    if (run->statement->kind == AST_CREATE_TABLE || run->statement->kind == AST_ALTER)
        TRY(capture_if_first(run, err));
    return views_after_definition(run, savepoint, err);
}

static bool explain(const statement_run *run, silt_error *err) {
    plan_settings settings = statement_planning_in_mode(run, run->statement->statements.items[0]);
    return statement_explain(run, &settings, err);
}

static bool show_settings(const statement_run *run, silt_error *err) {
    static const silt_field fields[] = {{"name", &type_string}, {"value", &type_string}};
    const session_settings *settings = &run->session->settings;
    result_shape shape = statement_shape(run, (silt_schema){fields, 2});
    if (run->statement->options.count) {
        size_t index = 0;
        TRY(settings_find(&run->statement->options.items[0], &index, err));
        silt_field field = {settings_name(index), &type_string};
        const char *value = settings_text(settings, index);
        shape.schema = (silt_schema){&field, 1};
        return result_send_strings(run->arena, run->output, &shape, &value, 1, err);
    }
    const char *cells[2 * SETTING_COUNT];
    for (size_t i = 0; i < SETTING_COUNT; i++) {
        cells[2 * i] = settings_name(i);
        cells[2 * i + 1] = settings_text(settings, i);
    }
    return result_send_strings(run->arena, run->output, &shape, cells, SETTING_COUNT, err);
}

static bool use(const statement_run *run, silt_error *err) {
    ast_names name = run->statement->name;
    if (run->statement->object == AST_OBJECT_CATALOG) {
        if (name.count == 1 && strcasecmp(name.items[0].text, "default_catalog") == 0)
            return true;
        error_set(err, SILT_UNDEFINED_OBJECT, ast_path_span(name), "there is no catalog \"%s\"", name.items[0].text);
        return silt_hint(err, "The only catalog is default_catalog.");
    }
    catalog_schema *schema = NULL;
    TRY(catalog_find_schema(run->session->catalog, name, &schema, err));
    run->session->schema = catalog_schema_name(schema);
    return true;
}

static bool changes_anything(const ast_statement *statement) {
    switch (statement->kind) {
    case AST_EXPLAIN:
        return (statement->explain & AST_EXPLAIN_ANALYZE) && changes_anything(statement->statements.items[0]);
    case AST_QUERY:
    case AST_COPY_TO:
    case AST_SUBSCRIBE:
    case AST_COMPACT:
    case AST_USE:
    case AST_SET:
    case AST_RESET:
    case AST_SHOW:
    case AST_SHOW_CREATE:
    case AST_SHOW_CURRENT:
    case AST_SHOW_SETTING:
    case AST_DESCRIBE:
        return false;
    default:
        return !statement->is_temporary || (statement->kind == AST_CREATE_TABLE && statement->query);
    }
}

static bool execute_in_transaction(void *context, silt_error *err) {
    statement_run *run = context;
    const ast_statement *statement = run->statement;
    const silt_property *setting = statement->options.items;
    if (changes_anything(statement))
        TRY(transaction_check_writable(run->session, statement->at, err));
    switch (statement->kind) {
    case AST_QUERY:
    case AST_INSERT:
    case AST_UPDATE:
    case AST_DELETE:
    case AST_MERGE:
    case AST_COPY_FROM:
    case AST_COPY_TO:
    case AST_ERASE:
    case AST_FLASHBACK:
    case AST_STATEMENT_SET:
        return run_dataflow(run, err);
    case AST_CREATE_TABLE:
    case AST_CREATE_VIEW:
    case AST_CREATE_MATERIALIZED:
    case AST_CREATE_METRIC:
    case AST_CREATE_FUNCTION:
    case AST_CREATE_SCHEMA:
    case AST_CREATE_INDEX:
    case AST_DROP:
    case AST_ALTER:
        return statement->kind == AST_CREATE_TABLE && statement->query ? define(run, err)
                                                                       : job_guard_definitions(run, define, err);
    case AST_SUBSCRIBE:
        return statement_subscribe(run, err);
    case AST_REFRESH:
        return statement_refresh(run, err);
    case AST_CAPTURE:
        return statement_capture(run, err);
    case AST_DELETE_HISTORY:
        return statement_delete_history(run, err);
    case AST_USE:
        run->session->settings_version++;
        return use(run, err);
    case AST_SET:
        run->session->settings_version++;
        return setting ? settings_set(&run->session->settings, setting, err) : show_settings(run, err);
    case AST_RESET:
        run->session->settings_version++;
        return settings_reset(&run->session->settings, setting, err);
    case AST_SHOW_SETTING:
        return show_settings(run, err);
    case AST_EXPLAIN:
        return explain(run, err);
    default:
        return statement_show(run, err);
    }
}

static bool execute(statement_run *run, silt_error *err) {
    switch (run->statement->kind) {
    case AST_BEGIN:
    case AST_COMMIT:
    case AST_ROLLBACK:
    case AST_SAVEPOINT:
    case AST_RELEASE:
        return transaction_control(run->session, run->statement, err);
    case AST_JOB:
        return job_control(run, err);
    case AST_COMPACT:
        return statement_compact(run, err);
    default:
        return transaction_run(run->session, execute_in_transaction, run, err);
    }
}

bool statement_execute(statement_run *run, silt_error *err) {
    job_before_statement(run);
    return job_after_statement(run, execute(run, err), err);
}
