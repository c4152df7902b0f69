/* INSERT as a job: which record a statement stands for, and when a finished one is forgotten. */
#include "session/job/launch.h"
#include "session/job/parts.h"
#include "session/job/reruns.h"
#include "table/source.h"

bool job_takes_insert(const statement_run *run, const silt_plan *plan) {
    const silt_session *session = run->session;
    ast_statement_kind kind = run->statement->kind;
    if (plan->is_unbounded)
        return !plan->has_result;
    bool is_of_script = !run->parameters && !session->transaction.is_explicit;
    return (kind == AST_INSERT || kind == AST_STATEMENT_SET) && is_of_script && plan->reads_outside &&
           !plan->written.count && !kv_is_temporary(store_kv(session->database->store));
}

/* What the statement itself says of its job. */
static job_entry describe(const statement_run *run, const silt_plan *plan, silt_arena *arena) {
    const silt_session *session = run->session;
    const char *given = session->settings.values.pipeline_name;
    job_entry record = {.name = arena_strdup(arena, given && given[0] ? given : plan->sink_name),
                        .sql = arena_strndup(arena, run->statement->text, run->statement->at.length),
                        .folder = rerun_absolute_folder(run->folder, arena),
                        .sink = arena_strdup(arena, plan->sink_name),
                        .is_unbounded = plan->is_unbounded,
                        .script = session->client->script};
    launch_take_settings(session, &record, arena);
    record.basis = rerun_basis(record.sql, &plan->dataflow, arena);
    for (size_t i = 0; i < plan->written.count; i++)
        ARENA_PUSH(arena, &record.writes, plan->written.items[i]);
    for (int i = 0; i < plan->dataflow.node_count; i++) {
        const dataflow_node *node = plan->dataflow.nodes[i];
        if (node->scan && node->scan->connector == &stored_source_connector)
            ARENA_PUSH(arena, &record.reads, ((const stored_read *)node->scan->table)->stored->id);
    }
    return record;
}

/* Jobs that would have one name are numbered: sink, sink_2, and so on. */
static bool is_in_family(const char *name, const char *base) {
    size_t length = strlen(base);
    if (strncmp(name, base, length) != 0)
        return false;
    const char *rest = name + length;
    return !rest[0] || (rest[0] == '_' && rest[1] && !rest[1 + strspn(rest + 1, "0123456789")]);
}

static bool is_running(job_board *board, const job_entry *record) {
    SCOPED(board_release) live_job *job = board_find(board, record->id);
    return job != NULL;
}

static bool has_fingerprint(const job_entry *record) {
    return record->state == JOB_FINISHED && record->fingerprint.plan;
}

/* An unbounded source that has ended, such as a socket, has other rows the next time. */
static bool is_forgotten(const job_entry *record) {
    return record->state == JOB_FINISHED && (!record->script || record->is_unbounded);
}

/* The job that this very statement began in another run of a script. Failing that, *outdated may be one that has
 * finished and is to be run anew. */
static job_entry *find_same(const job_board *board, job_entries records, const job_entry *wanted,
                            const silt_dataflow *dataflow, const job_entry **outdated) {
    for (size_t i = 0; i < records.count; i++) {
        job_entry *record = &records.items[i];
        if (record->view || record->script == wanted->script || !is_in_family(record->name, wanted->name))
            continue;
        if (!has_fingerprint(record)) {
            if (record->basis == wanted->basis && !is_forgotten(record))
                return record;
        } else if (record->fingerprint.plan == wanted->fingerprint.plan) {
            bool is_meant_again = record->process == board->process && is_forgotten(record);
            if (!is_meant_again && record->fingerprint.input == wanted->fingerprint.input &&
                rerun_output_remains(record, dataflow))
                return record;
            *outdated = *outdated ? *outdated : record;
        }
    }
    return NULL;
}

/* Names the job, and gives the record that has had that name so far, if any. A finished job that is remembered
 * keeps its name, as its statement may be yet to come. */
static job_entry *choose_name(job_board *board, job_entries records, job_entry *wanted, bool is_durable,
                              silt_arena *arena) {
    const char *base = wanted->name;
    for (int number = 2;; number++) {
        job_entry *record = job_entries_named(records, wanted->name);
        if (!record)
            return NULL;
        bool is_remembered =
            is_durable && record->state == JOB_FINISHED && (has_fingerprint(record) || !is_forgotten(record));
        if (!record->view && record->script != wanted->script && !is_remembered && !is_running(board, record))
            return record;
        wanted->name = arena_printf(arena, "%s_%d", base, number);
    }
}

static void go_on_from(job_entry *wanted, const job_entry *old) {
    job_entry described = *wanted;
    *wanted = *old;
    wanted->sql = described.sql;
    wanted->schema = described.schema;
    wanted->folder = described.folder;
    wanted->sink = described.sink;
    wanted->settings = described.settings;
    wanted->reads = described.reads;
    wanted->writes = described.writes;
    wanted->is_unbounded = described.is_unbounded;
    wanted->basis = described.basis;
    wanted->script = described.script;
    if (old->state != JOB_FINISHED)
        wanted->fingerprint = (job_fingerprint){described.fingerprint.plan,
                                                (old->checkpoint.length ? old : &described)->fingerprint.input};
    if (old->state == JOB_FAILED || old->state == JOB_STOPPED)
        job_entry_revive(wanted);
}

static bool settle_record(silt_session *session, job_entry *wanted, const silt_dataflow *dataflow, silt_arena *arena,
                          silt_error *err) {
    store_txn *txn = session->transaction.txn;
    bool is_durable = !kv_is_temporary(store_kv(session->database->store));
    job_entries records;
    TRY(job_entries_read(txn, arena, &records, err));
    job_board *board = board_of(session);
    const job_entry *outdated = NULL;
    const job_entry *same = is_durable ? find_same(board, records, wanted, dataflow, &outdated) : NULL;
    const job_entry *old = same ? same : outdated;
    if (old)
        wanted->name = old->name;
    else
        old = choose_name(board, records, wanted, is_durable, arena);
    bool is_changed = old && old->checkpoint.length && old->state != JOB_FINISHED && old->state != JOB_STOPPED;
    if (old && (same || is_changed)) {
        go_on_from(wanted, old);
    } else {
        TRY(!old || job_entry_delete(txn, old, err));
        wanted->id = store_new_table_id(txn);
        job_entry_reset(txn, wanted);
    }
    return job_entry_write(txn, wanted, err);
}

bool job_run_insert(statement_run *run, const statement_plan *planned, silt_error *err) {
    silt_session *session = run->session;
    job_client *client = session->client;
    if (session->transaction.is_explicit) {
        error_set(err, "25001", run->statement->at, "a statement that never ends cannot be part of a transaction");
        return silt_hint(err, "End the transaction first, with COMMIT.");
    }
    if (!client->script)
        client->script = job_new_token();
    SCOPED(arena_free) silt_arena arena = {0};
    job_entry record = describe(run, &planned->plan, &arena);
    const silt_dataflow *dataflow = &planned->plan.dataflow;
    TRY(rerun_take_fingerprint(&record, dataflow, &record.fingerprint, err));
    TRY(settle_record(session, &record, dataflow, &arena, err));
    TRY(transaction_release(session, err));
    VECTOR_PUSH(&client->inserts, record.id);
    if (has_fingerprint(&record))
        report_notice(session->reporter,
                      "job \"%s\" is not repeated, as it has finished and neither its statement nor its input files "
                      "have changed. REBUILD JOB \"%s\" writes all its rows again.",
                      record.name, record.name);
    else if (record.state == JOB_FINISHED)
        report_notice(session->reporter,
                      "job \"%s\" is not repeated, as it finished in an earlier run of a script that did not end",
                      record.name);
    if (record.state != JOB_UNFINISHED)
        return job_repeat(session, &record, err);
    live_job *job = NULL;
    bool is_done = launch_planned(run, &record, &planned->plan, &job, err) && launch_await(run, job, err);
    /* The job has taken the statement's memory, which the caller still reads. */
    arena_defer(run->arena, board_release_untyped, job);
    return is_done;
}

bool job_repeats_create(statement_run *run, bool *out, silt_error *err) {
    silt_session *session = run->session;
    const ast_statement *create = run->statement;
    const catalog_relation *table = NULL;
    *out = false;
    if (!catalog_find(session->catalog, session->schema, create->name, &table, err) || !table->stored)
        return true;
    job_entries records;
    TRY(job_entries_read(session->transaction.txn, run->arena, &records, err));
    const char *sql = arena_strndup(run->arena, create->text, create->at.length);
    for (size_t i = 0; i < records.count; i++) {
        job_entry *record = &records.items[i];
        *out = record->state != JOB_FINISHED && job_table_ids_have(record->writes, table->stored->id) &&
               strcmp(record->sql, sql) == 0;
        if (*out)
            return job_repeat(session, record, err);
    }
    return true;
}

void job_script_begin(silt_session *session) {
    session->client->script = 0;
}

typedef struct {
    silt_session *session;
    bool has_ended;
} script_end;

static bool forget_inserts(void *context, silt_error *err) {
    script_end *self = context;
    store_txn *txn = self->session->transaction.txn;
    const job_client *client = self->session->client;
    SCOPED(arena_free) silt_arena arena = {0};
    job_entry *records = ARENA_ARRAY(&arena, job_entry, client->inserts.count);
    self->has_ended = true;
    for (size_t i = 0; i < client->inserts.count; i++) {
        TRY(job_entry_read(txn, client->inserts.items[i], &arena, &records[i], err));
        self->has_ended &= !records[i].id || records[i].state != JOB_UNFINISHED || records[i].script != client->script;
    }
    for (size_t i = 0; self->has_ended && i < client->inserts.count; i++) {
        if (records[i].state != JOB_FINISHED || is_forgotten(&records[i]))
            continue;
        if (self->session->config.runs_one_script) {
            self->session->database->ended_script = client->script;
            continue;
        }
        records[i].script = 0;
        TRY(job_entry_write(txn, &records[i], err));
    }
    return true;
}

bool job_script_end(silt_session *session, silt_error *err) {
    if (!session->client->inserts.count || session->transaction.is_explicit)
        return true;
    script_end end = {session};
    TRY(transaction_run(session, forget_inserts, &end, err));
    if (end.has_ended)
        session->client->inserts.count = 0;
    return true;
}
