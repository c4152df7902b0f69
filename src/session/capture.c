#include "session/capture.h"

#include "catalog/materialized.h"
#include "catalog/text.h"
#include "column/calendar.h"
#include "session/execution.h"
#include "session/job/requests.h"
#include "table/mapped/position.h"
#include "table/mapped/removal.h"
#include "table/mapped/sink.h"

#include <inttypes.h>

static bool find_window(const statement_run *run, const mapped_sink_spec *spec, silt_error *err) {
    silt_session *session = run->session;
    const mapped_history *mapping = spec->mapping;
    const int64_t max_future_us = session->settings.values.max_future_us;
    const int64_t limit_us = session->transaction.now_us + MIN(max_future_us, STORE_OPEN_END_US);
    log_position position;
    TRY(mapped_log_position(session->transaction.txn, mapping, limit_us, &position, err));
    if (position.future_count) {
        report_notice(session->reporter,
                      "table \"%s\" has %" PRIu64
                      " version%s recorded further ahead of the clock than silt.max-future; "
                      "captures go on from the latest before that",
                      mapping->versions.name, position.future_count, position.future_count == 1 ? "" : "s");
    }
    const int64_t latest = MAX(position.latest, CALENDAR_MIN_US);
    spec->capture->recorded_from = latest - MIN(mapping->allowed_lateness_us, latest - CALENDAR_MIN_US);
    return true;
}

bool statement_capture(statement_run *run, silt_error *err) {
    plan_settings settings = statement_planning(run);
    settings.is_batch = false;
    statement_plan planned;
    TRY(execution_plan(run, &settings, &planned, err));
    const silt_dataflow *dataflow = &planned.plan.dataflow;
    const mapped_sink_spec *spec = (const mapped_sink_spec *)dataflow->nodes[dataflow->node_count - 1]->sink_table;
    ARENA_PUSH(run->arena, &planned.plan.written, spec->mapping->versions.id);
    spec->capture->spares_most_keys = job_is_scheduled(run->session);
    TRY(spec->capture->is_full || find_window(run, spec, err));
    TRY(execution_run(run, &planned, err));
    run->changed_rows = spec->capture->versions + spec->capture->tombstones;
    return true;
}

bool capture_if_first(statement_run *run, silt_error *err) {
    silt_session *session = run->session;
    const catalog_relation *table = NULL;
    silt_error ignored; /* The statement has renamed it, or found none. */
    if (!catalog_find(session->catalog, session->schema, run->statement->name, &table, &ignored) || !table->mapping ||
        !table->mapping->is_log)
        return true;
    store_table_facts facts;
    if (!store_describe(session->transaction.txn, table->mapping->versions.id, &facts) || facts.last_change.txn ||
        facts.row_estimate)
        return true;
    const ast_statement *definition = run->statement;
    run->statement = &(ast_statement){
        .kind = AST_CAPTURE, .at = definition->at, .text = definition->text, .name = definition->name, .is_full = true};
    const bool is_done = statement_capture(run, err);
    run->statement = definition;
    return is_done;
}

static void schedule(silt_session *session, const catalog_relation *table, bool is_full, int64_t interval_us) {
    SCOPED(buffer_free) silt_buffer sql = {0};
    buffer_puts(&sql, "CAPTURE TABLE ");
    definition_put_name(&sql, catalog_schema_name(table->schema));
    buffer_puts(&sql, ".");
    definition_put_name(&sql, table->name);
    buffer_puts(&sql, is_full ? " FULL" : "");
    job_schedule(session, buffer_string(&sql), buffer_string(&sql), interval_us);
}

static bool schedule_all(void *context, silt_error *err) {
    (void)err;
    silt_session *session = context;
    const catalog_schema *schema;
    for (size_t i = 0; (schema = catalog_schema_at(session->catalog, i)); i++) {
        const catalog_relation *table;
        for (size_t j = 0; (table = catalog_relation_at(schema, j)); j++) {
            if (!table->mapping || !table->mapping->is_log)
                continue;
            schedule(session, table, false, table->mapping->capture_interval_us);
            schedule(session, table, true, table->mapping->full_capture_interval_us);
        }
    }
    return true;
}

bool capture_schedule_all(silt_session *session, silt_error *err) {
    return transaction_run(session, schedule_all, session, err);
}

bool mapped_history_delete(silt_session *session, const catalog_relation *relation, int64_t before_us,
                           silt_error *err) {
    silt_catalog *catalog = session->catalog;
    store_txn *txn = session->transaction.txn;
    mapped_history mapping = *relation->mapping;
    uint64_t count = 0;
    TRY(mapped_delete_history(txn, relation->mapping, before_us, &count, &mapping.whole_from_us, err));
    SCOPED(buffer_free) silt_buffer detail = {0};
    buffer_printf(&detail, "%" PRIu64 " version%s", count, count == 1 ? "" : "s");
    catalog_audit(catalog, "DELETE HISTORY", relation, buffer_string(&detail));
    if (!count)
        return true;
    store_table_facts facts = {0};
    mapping.whole_from_txn = store_describe(txn, mapping.versions.id, &facts) ? facts.last_change.txn : 0;
    catalog_relation pruned = *relation;
    pruned.mapping = arena_copy(catalog_arena(catalog), &mapping, sizeof mapping);
    return catalog_put(catalog, relation, &pruned, err) && catalog_rebuild_readers(catalog, mapping.versions.id, err);
}
