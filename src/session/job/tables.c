/* SHOW JOBS, silt.jobs, silt.operators and silt.late_rows. A running job is asked; of the others, the record tells. */
#include "base/clock.h"
#include "catalog/job_tables.h"
#include "session/job/parts.h"
#include "sql/secrets.h"

static const silt_type type_instant = {TYPE_TIMESTAMP_LTZ, STORAGE_I64, TIMESTAMP_I64_PRECISION};
static const silt_type type_event_time = {TYPE_TIMESTAMP, STORAGE_I64, 3};

const char *job_state_text(job_board *board, const job_entry *record, silt_arena *arena, const char **problem) {
    static const char *const states[] = {[JOB_UNFINISHED] = "interrupted",
                                         [JOB_FINISHED] = "finished",
                                         [JOB_PAUSED] = "paused",
                                         [JOB_STOPPED] = "stopped",
                                         [JOB_FAILED] = "failed"};
    *problem = record->problem;
    SCOPED(board_release) live_job *job = record->state == JOB_UNFINISHED ? board_find(board, record->id) : NULL;
    if (!job)
        return states[record->state];
    pthread_mutex_lock(&board->lock);
    const char *state = job->lacks_room ? "paused" : job->is_retrying ? "retrying" : "running";
    *problem = job->lacks_room ? JOB_DISK_PROBLEM : job->is_retrying ? arena_strdup(arena, job->error.message) : NULL;
    pthread_mutex_unlock(&board->lock);
    return state;
}

static job_report report_of(job_board *board, job_entry *record, silt_arena *arena) {
    SCOPED(board_release) live_job *job = board_find(board, record->id);
    job_report report = job_report_decode(record->report, arena);
    pthread_mutex_lock(&board->lock);
    if (job && job->run) {
        job_report now = job_report_take(job->run, job->dataflow.node_count, &job->earlier, arena);
        report = job_report_decode(job_report_encode(&now, arena), arena);
        record->rows_read = MAX(record->rows_read, job_get_progress(job->run).rows_read);
    }
    pthread_mutex_unlock(&board->lock);
    return report;
}

static silt_value cell_of_count(uint64_t count) {
    return (silt_value){.i64 = (int64_t)count};
}

static silt_value cell_of_instant(int64_t time_us) {
    return (silt_value){.i64 = time_us, .is_null = !time_us};
}

static silt_value cell_of_watermark(int64_t time_us) {
    if (time_us == WATERMARK_NONE || time_us == WATERMARK_END)
        return NULL_VALUE;
    return (silt_value){.i64 = time_us - (time_us % US_PER_MS + US_PER_MS) % US_PER_MS};
}

static const char *kind_of(const job_entry *record) {
    return record->view ? "materialized view" : "insert";
}

typedef struct {
    job_board *board;
    const job_entry *record;
    job_report report;
    silt_arena *arena;
    catalog_cells *cells;
} job_facts;

static void add_row(const job_facts *job, const silt_value *row, size_t width) {
    for (size_t i = 0; i < width; i++)
        ARENA_PUSH(job->arena, job->cells, row[i]);
}

static const silt_field job_fields[] = {
    {"name", &type_string},          {"kind", &type_string},
    {"state", &type_string},         {"error", &type_string},
    {"rows_read", &type_bigint},     {"rows_held", &type_bigint},
    {"late_rows", &type_bigint},     {"state_bytes", &type_bigint},
    {"watermark", &type_event_time}, {"awaited_watermark", &type_event_time},
    {"held_back_by", &type_string},  {"held_since", &type_instant},
    {"waiting_for", &type_string},   {"started_at", &type_instant},
    {"committed_at", &type_instant}, {"definition", &type_string},
};

static void add_job(const job_facts *job) {
    const job_entry *record = job->record;
    job_node_status total = {.watermark = WATERMARK_END};
    for (size_t i = 0; i < job->report.nodes.count; i++) {
        const job_node_status *node = &job->report.nodes.items[i];
        total.rows_held += node->rows_held;
        total.late_rows += node->late_rows;
        total.state_bytes += node->state_bytes;
        if (node->watermark != WATERMARK_NONE)
            total.watermark = MIN(total.watermark, node->watermark);
    }
    const job_node_status *held = job_report_most_held(&job->report);
    const char *problem = NULL;
    const char *state = job_state_text(job->board, record, job->arena, &problem);
    size_t length = strlen(record->sql);
    silt_value row[COUNT_OF(job_fields)] = {
        cell_of_text(record->name),
        cell_of_text(kind_of(record)),
        cell_of_text(state),
        cell_of_text(problem),
        cell_of_count(record->rows_read),
        cell_of_count(total.rows_held),
        cell_of_count(total.late_rows),
        cell_of_count(total.state_bytes),
        cell_of_watermark(held ? held->watermark : total.watermark),
        cell_of_watermark(held ? held->awaited : WATERMARK_NONE),
        cell_of_text(held ? held->holding_table : NULL),
        cell_of_instant(held ? held->held_since_us : 0),
        cell_of_text(held ? job_report_describe_wait(held, job->arena) : NULL),
        cell_of_instant(record->started_us),
        cell_of_instant(record->committed_us),
        cell_of_text(secrets_mask(job->arena, record->sql, length, 0, length)),
    };
    add_row(job, row, COUNT_OF(row));
}

static const silt_field operator_fields[] = {
    {"job", &type_string},           {"id", &type_int},
    {"operator", &type_string},      {"rows_in", &type_bigint},
    {"rows_out", &type_bigint},      {"rows_held", &type_bigint},
    {"late_rows", &type_bigint},     {"state_bytes", &type_bigint},
    {"watermark", &type_event_time}, {"awaited_watermark", &type_event_time},
    {"held_back_by", &type_string},  {"held_back_by_file", &type_string},
    {"held_since", &type_instant},
};

static void add_operators(const job_facts *job) {
    for (size_t i = 0; i < job->report.nodes.count; i++) {
        const job_node_status *node = &job->report.nodes.items[i];
        silt_value row[COUNT_OF(operator_fields)] = {
            cell_of_text(job->record->name),
            cell_of_count(i),
            cell_of_text(node->name),
            cell_of_count(node->rows_in),
            cell_of_count(node->rows_out),
            cell_of_count(node->rows_held),
            cell_of_count(node->late_rows),
            cell_of_count(node->state_bytes),
            cell_of_watermark(node->watermark),
            cell_of_watermark(node->awaited),
            cell_of_text(node->holding_table),
            cell_of_text(node->holding_file),
            cell_of_instant(node->held_since_us),
        };
        add_row(job, row, COUNT_OF(row));
    }
}

static const silt_field late_row_fields[] = {
    {"job", &type_string},           {"table_name", &type_string}, {"row_time", &type_event_time},
    {"watermark", &type_event_time}, {"fate", &type_string},       {"row_text", &type_string},
    {"seen_at", &type_instant},
};

static void add_late_rows(const job_facts *job) {
    for (size_t i = 0; i < job->report.late_rows.count; i++) {
        const job_late_row *late = &job->report.late_rows.items[i];
        silt_value row[COUNT_OF(late_row_fields)] = {
            cell_of_text(job->record->name),    cell_of_text(late->table), cell_of_watermark(late->time_us),
            cell_of_watermark(late->watermark), cell_of_text(late->fate),  cell_of_text(late->text),
            cell_of_instant(late->seen_us),
        };
        add_row(job, row, COUNT_OF(row));
    }
}

static bool list(silt_catalog *catalog, void (*add)(const job_facts *job), silt_arena *arena, catalog_cells *out,
                 silt_error *err) {
    job_board *board = board_of(catalog_host(catalog));
    job_entries records;
    TRY(job_entries_read(catalog_txn(catalog), arena, &records, err));
    for (size_t i = 0; i < records.count; i++)
        add(&(job_facts){board, &records.items[i], report_of(board, &records.items[i], arena), arena, out});
    return true;
}

static bool list_jobs(silt_catalog *catalog, silt_arena *arena, catalog_cells *out, silt_error *err) {
    return list(catalog, add_job, arena, out, err);
}

static bool list_operators(silt_catalog *catalog, silt_arena *arena, catalog_cells *out, silt_error *err) {
    return list(catalog, add_operators, arena, out, err);
}

static bool list_late_rows(silt_catalog *catalog, silt_arena *arena, catalog_cells *out, silt_error *err) {
    return list(catalog, add_late_rows, arena, out, err);
}

void job_define_tables(silt_session *session) {
    silt_catalog *catalog = session->catalog;
    catalog_set_host(catalog, session);
    catalog_define_computed(catalog, "jobs", job_fields, COUNT_OF(job_fields), list_jobs);
    catalog_define_computed(catalog, "operators", operator_fields, COUNT_OF(operator_fields), list_operators);
    catalog_define_computed(catalog, "late_rows", late_row_fields, COUNT_OF(late_row_fields), list_late_rows);
}

bool job_show(const statement_run *run, const char ***cells, size_t *count, silt_error *err) {
    job_entries records;
    TRY(job_entries_read(run->session->transaction.txn, run->arena, &records, err));
    job_texts texts = {0};
    for (size_t i = 0; i < records.count; i++) {
        const job_entry *record = &records.items[i];
        const char *problem = NULL;
        const char *state = job_state_text(board_of(run->session), record, run->arena, &problem);
        const char *row[] = {record->name, kind_of(record), state, problem};
        for (size_t c = 0; c < COUNT_OF(row); c++)
            ARENA_PUSH(run->arena, &texts, row[c]);
    }
    *cells = texts.items;
    *count = texts.count;
    return true;
}
