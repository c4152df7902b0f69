/* What a job tells of itself: its progress, what holds it back, and why it failed. */
#include "runtime/job_parts.h"

#include "operator/late_log.h"

_Static_assert((int)JOB_LATE_ROWS_KEPT == (int)LATE_LOG_ROWS, "job.h promises what the log keeps");

job_progress job_get_progress(const silt_job *job) {
    return job->feeder ? feeder_progress(job->feeder) : (job_progress){.watermark = WATERMARK_NONE};
}

int64_t job_get_followed(silt_job *job) {
    pthread_mutex_lock(&job->lock);
    int64_t followed = job->feeder && feeder_is_whole(job->feeder) ? feeder_followed(job->feeder) : 0;
    pthread_mutex_unlock(&job->lock);
    return followed;
}

job_statistics job_get_statistics(const silt_job *job, const dataflow_node *node) {
    job_statistics total = {.watermark = WATERMARK_NONE};
    for (size_t v = 0; v < job->graph.vertices.count; v++) {
        const vertex *candidate = job->graph.vertices.items[v];
        for (size_t i = 0; candidate->node == node && i < candidate->statistics.count; i++) {
            const job_statistics *part = candidate->statistics.items[i];
            total.rows_in += part->rows_in;
            total.rows_out += part->rows_out;
            total.late_rows += part->late_rows;
            total.time_us += part->time_us;
            total.state_bytes += part->state_bytes;
            total.watermark = MAX(total.watermark, part->watermark);
        }
    }
    return total;
}

static const char *copy_of(const char *text, silt_arena *arena) {
    return text ? arena_strdup(arena, text) : NULL;
}

/* An input that is being loaded holds back everything. Otherwise it is the one with the least watermark. */
static int slowest_input(const exchange *entrance) {
    int slowest = 0;
    int64_t least = WATERMARK_END;
    int input = 0;
    for (size_t i = 0; i < entrance->lane_count; i++) {
        const lane *way = &entrance->lanes[i];
        input += input + 1 < entrance->consumer->input_count && entrance->first_lanes[input + 1] == i;
        if (way->progress.is_loading)
            return input;
        if (!way->is_loaded_first && !way->progress.is_idle && way->progress.watermark < least) {
            least = way->progress.watermark;
            slowest = input;
        }
    }
    return slowest;
}

static void find_holder(const silt_job *job, const vertex *waiting, silt_arena *arena, job_node_status *status) {
    status->holding_input = slowest_input(job->exchanges[waiting->inputs[0].id]);
    const vertex *holder = waiting;
    while (!holder->scan)
        holder = holder->inputs[slowest_input(job->exchanges[holder->inputs[0].id])].from->root;
    status->holding_table = copy_of(holder->scan->table->name, arena);
    status->holding_file = copy_of(feeder_slowest_file(job->feeder, holder), arena);
}

static const char *name_of(const vertex *node) {
    if (node->scan)
        return node->scan->table->name;
    return node->sink && node->node->sink_table ? node->node->sink_table->name : node->type->name;
}

static job_node_status status_of(const silt_job *job, const vertex *node, silt_arena *arena) {
    job_node_status total = {copy_of(name_of(node), arena), .watermark = WATERMARK_NONE, .awaited = WATERMARK_NONE,
                             .holding_input = -1};
    for (size_t i = 0; i < node->statuses.count; i++) {
        const instance_status *part = node->statuses.items[i];
        total.rows_in += part->statistics.rows_in;
        total.rows_out += part->statistics.rows_out;
        total.late_rows += part->statistics.late_rows;
        total.state_bytes += part->state_bytes;
        total.watermark = MAX(total.watermark, part->statistics.watermark);
        if (part->waiting.rows == 0)
            continue;
        bool is_first = total.rows_held == 0;
        total.rows_held += part->waiting.rows;
        total.awaited = is_first ? part->waiting.awaited : MIN(total.awaited, part->waiting.awaited);
        total.held_since_us = is_first ? part->waiting_since_us : MIN(total.held_since_us, part->waiting_since_us);
    }
    if (total.rows_held > 0)
        find_holder(job, node, arena, &total);
    return total;
}

job_node_status *job_get_status(silt_job *job, silt_arena *arena) {
    job_node_status *statuses = ARENA_ZEROS(arena, job_node_status, job->dataflow->node_count);
    pthread_mutex_lock(&job->lock);
    for (size_t v = 0; v < job->graph.vertices.count; v++) {
        const vertex *node = job->graph.vertices.items[v];
        if (node->node)
            statuses[node->node->id] = status_of(job, node, arena);
    }
    pthread_mutex_unlock(&job->lock);
    return statuses;
}

job_late_row *job_get_late_rows(silt_job *job, silt_arena *arena, size_t *count) {
    job_late_row *rows = ARENA_ARRAY(arena, job_late_row, LATE_LOG_ROWS);
    late_log *log = job->options.late_log;
    *count = 0;
    if (!log)
        return rows;
    pthread_mutex_lock(&log->lock);
    for (uint64_t i = log->count - MIN(log->count, (uint64_t)LATE_LOG_ROWS); i < log->count; i++) {
        late_entry *entry = &log->entries[i % LATE_LOG_ROWS];
        rows[(*count)++] = (job_late_row){.table = copy_of(entry->table, arena),
                                          .fate = copy_of(entry->fate, arena),
                                          .text = copy_of(buffer_string(&entry->text), arena),
                                          .time_us = entry->time_us,
                                          .watermark = entry->watermark,
                                          .seen_us = entry->seen_us};
    }
    pthread_mutex_unlock(&log->lock);
    return rows;
}

job_fault job_blame_instance(silt_job *job, instance *failed) {
    silt_batch row;
    if (!pipeline_blame(failed->pipeline, &failed->stage->pool, &row))
        return (job_fault){0};
    job_fault fault = row.places ? feeder_trace_row(job->feeder, row.places[0].origin, &job->arena) : (job_fault){0};
    SCOPED(buffer_free) silt_buffer text = {0};
    row_describe(&text, &row, 0);
    fault.kind = JOB_FAULT_BAD_ROW;
    fault.text = arena_strdup(&job->arena, buffer_string(&text));
    return fault;
}

job_fault job_trace_row(silt_job *job, uint64_t origin) {
    return feeder_trace_row(job->feeder, origin, &job->arena);
}

job_fault job_get_fault(const silt_job *job) {
    return job->fault;
}

bool job_error_is_outage(const silt_error *err) {
    /* The classes are connections, and resources such as disk space. */
    return strcmp(err->sqlstate, SILT_IO) == 0 || strncmp(err->sqlstate, "08", 2) == 0 ||
           strncmp(err->sqlstate, "53", 2) == 0;
}
