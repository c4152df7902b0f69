/* EXPLAIN, and EXPLAIN ANALYZE, which runs the statement and adds what each operator did. */
#include "session/session.h"

#include "column/print.h"

#include <inttypes.h>

static bool discard_rows(silt_sink *sink, const silt_batch *changes, silt_error *err) {
    (void)sink;
    (void)changes;
    (void)err;
    return true;
}

static void put_size(silt_buffer *out, size_t bytes) {
    if (bytes < 1 << 20)
        buffer_printf(out, "%zu KB", round_up(bytes, 1 << 10) >> 10);
    else
        buffer_printf(out, "%.1f MB", (double)bytes / (1 << 20));
}

static const char *note_for(const statement_run *run, const dataflow_node *node, job_statistics did) {
    SCOPED(buffer_free) silt_buffer note = {0};
    buffer_printf(&note, "%s=%" PRIu64, node->kind == DATAFLOW_SCAN ? "read" : "in", did.rows_in);
    if (node->kind != DATAFLOW_SINK)
        buffer_printf(&note, ", out=%" PRIu64, did.rows_out);
    buffer_printf(&note, ", time=%.1f ms", (double)did.time_us / 1000);
    if (node->kind == DATAFLOW_OPERATOR && !node->type->is_stateless) {
        buffer_puts(&note, ", state=");
        put_size(&note, did.state_bytes);
    }
    if (did.watermark != WATERMARK_NONE && node->kind != DATAFLOW_SINK) {
        buffer_puts(&note, ", watermark=");
        print_value(&note, type_sized(run->arena, TYPE_TIMESTAMP, 3), &(silt_value){.i64 = did.watermark}, zone_utc());
    }
    if (node->reads_watermarks)
        buffer_printf(&note, ", late=%" PRIu64, did.late_rows);
    return arena_strndup(run->arena, note.data, note.length);
}

/* Gives a note for each node of the dataflow. A job on an endless source runs until it is interrupted. */
static bool analyze(const statement_run *run, const silt_dataflow *dataflow, const char ***notes, silt_error *err) {
    job_set *jobs = &run->session->jobs;
    job_options options = statement_job_options(run);
    options.result_sink = &(silt_sink){.write = discard_rows};
    options.measures_time = true;
    job_statistics *statistics = ARENA_ZEROS(run->arena, job_statistics, dataflow->node_count);
    session_job *job = NULL;
    TRY(jobs_open(jobs, dataflow, options, &job, err));
    TRY(jobs_measure(jobs, job, dataflow, statistics, err));
    *notes = ARENA_ARRAY(run->arena, const char *, dataflow->node_count);
    for (int i = 0; i < dataflow->node_count; i++)
        (*notes)[i] = note_for(run, dataflow->nodes[i], statistics[i]);
    return true;
}

bool statement_explain(const statement_run *run, const plan_settings *settings, silt_error *err) {
    static const silt_field fields[] = {{"plan", &type_string}};
    const ast_statement *explained = run->statement->statements.items[0];
    silt_plan plan = {0};
    const char **notes = NULL;
    if ((run->statement->explain & AST_EXPLAIN_ANALYZE) && explained->kind == AST_CREATE_MATERIALIZED)
        return silt_fail(err, SILT_UNSUPPORTED, explained->at, "EXPLAIN ANALYZE cannot create a materialized view");
    if ((run->statement->explain & AST_EXPLAIN_ANALYZE) && explained->kind == AST_CREATE_TABLE) {
        error_set(err, SILT_UNSUPPORTED, explained->at, "EXPLAIN ANALYZE cannot create a table");
        return silt_hint(err, "Create it first, and analyze an INSERT into it.");
    }
    TRY(planner_sketch(run->session->catalog, settings, explained, run->arena, &plan, err));
    if (run->statement->explain & AST_EXPLAIN_ANALYZE) {
        TRY(transaction_admit(run->session, &plan, err));
        TRY(analyze(run, &plan.dataflow, &notes, err));
    }

    const char *text = planner_explain(&plan, run->statement->explain & AST_EXPLAIN_CHANGELOG_MODE, notes);
    VECTOR(const char *) lines = {0};
    while (*text) {
        size_t length = strcspn(text, "\n");
        ARENA_PUSH(run->arena, &lines, arena_strndup(run->arena, text, length));
        text += length + (text[length] == '\n');
    }
    result_shape shape = statement_shape(run, (silt_schema){fields, 1});
    shape.is_prose = true;
    return result_send_strings(run->arena, run->output, &shape, lines.items, lines.count, err);
}
