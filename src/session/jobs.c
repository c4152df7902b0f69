#include "session/jobs.h"

#include "base/clock.h"
#include "session/job/watch.h"
#include "store/follow.h"

#include <strings.h>

struct session_job {
    job_set *set;
    silt_job *job; /* NULL once it has ended. Changed under the set's lock. */
    silt_reporter *reporter;
    const silt_dataflow *dataflow;
    int64_t started_us;
    job_watch *watch;
};

void jobs_init(job_set *set) {
    *set = (job_set){0};
    pthread_mutex_init(&set->lock, NULL);
}

void jobs_free(job_set *set) {
    free(set->jobs.items);
    pthread_mutex_destroy(&set->lock);
}

static void pass_on_notice(void *reporter, const char *message) {
    report_notice(reporter, "%s", message);
}

static void note_printing(silt_progress *total, const silt_dataflow *dataflow) {
    for (int i = 0; i < dataflow->node_count; i++) {
        const dataflow_node *node = dataflow->nodes[i];
        if (!node->sink_connector || strcmp(node->sink_connector->name, "print") != 0)
            continue;
        const silt_property *to_error = properties_find(node->sink_table->properties, "standard-error");
        if (to_error && strcasecmp(to_error->value, "false") != 0)
            total->prints_to_error = true;
        else
            total->prints_to_output = true;
    }
}

static void free_job(session_job *job) {
    reporter_free(job->reporter);
    free(job);
}

bool jobs_open(job_set *set, const silt_dataflow *dataflow, job_options options, session_job **out, silt_error *err) {
    session_job *job = memory_new(sizeof *job);
    job->set = set;
    /* Its own, so that the totals at its end are not those of other jobs. */
    job->reporter = reporter_new(pass_on_notice, options.reporter);
    job->started_us = clock_steady_us();
    job->dataflow = dataflow;
    options.reporter = job->reporter;
    if (!job_open(dataflow, &options, &job->job, err)) {
        free_job(job);
        return false;
    }
    pthread_mutex_lock(&set->lock);
    VECTOR_PUSH(&set->jobs, job);
    if (set->is_stopping)
        job_stop(job->job);
    pthread_mutex_unlock(&set->lock);
    *out = job;
    return true;
}

void jobs_watch(session_job *job, int64_t patience_us) {
    if (patience_us)
        job->watch =
            watch_start(&(watch_request){job->job, job->dataflow->node_count, "the query", patience_us, job->reporter});
}

static void close_job(session_job *job) {
    watch_end(&job->watch);
    pthread_mutex_lock(&job->set->lock);
    silt_job *ended = job->job;
    job->job = NULL;
    if (job->set->follower)
        store_pin_wake(job->set->follower);
    pthread_mutex_unlock(&job->set->lock);
    job_close(&ended);
}

/* Only ever the last one that was opened. */
void jobs_discard(job_set *set, session_job *job) {
    close_job(job);
    pthread_mutex_lock(&set->lock);
    set->jobs.count--;
    pthread_mutex_unlock(&set->lock);
    free_job(job);
}

bool jobs_measure(job_set *set, session_job *job, const silt_dataflow *dataflow, job_statistics *out, silt_error *err) {
    bool is_done = job_run(job->job, err);
    for (int i = 0; i < dataflow->node_count; i++)
        out[i] = job_get_statistics(job->job, dataflow->nodes[i]);
    jobs_discard(set, job);
    return is_done;
}

bool jobs_run(job_set *set, session_job *job, silt_error *err) {
    bool is_done = job_run(job->job, err);
    jobs_discard(set, job);
    return is_done;
}

bool jobs_settle(job_set *set, bool *was_stopped, silt_error *err) {
    pthread_mutex_lock(&set->lock);
    bool has_failed = set->has_failed;
    if (has_failed)
        *err = set->failure;
    *was_stopped = set->is_stopping;
    set->has_failed = false;
    set->is_stopping = false;
    pthread_mutex_unlock(&set->lock);
    return !has_failed;
}

static void stop_each(job_set *set, void (*stop)(silt_job *job)) {
    pthread_mutex_lock(&set->lock);
    set->is_stopping = true;
    if (set->follower)
        store_pin_wake(set->follower);
    for (size_t i = 0; i < set->jobs.count; i++) {
        if (set->jobs.items[i]->job)
            stop(set->jobs.items[i]->job);
    }
    pthread_mutex_unlock(&set->lock);
}

void jobs_fail(job_set *set, const silt_error *failure) {
    pthread_mutex_lock(&set->lock);
    if (!set->has_failed)
        set->failure = *failure;
    set->has_failed = true;
    pthread_mutex_unlock(&set->lock);
    stop_each(set, job_stop);
}

void jobs_stop(job_set *set) {
    stop_each(set, job_stop);
    if (set->on_stop)
        set->on_stop(set->context);
}

void jobs_abandon(job_set *set) {
    stop_each(set, job_abandon);
}

void jobs_set_follower(job_set *set, store_pin *pin) {
    pthread_mutex_lock(&set->lock);
    set->follower = pin;
    pthread_mutex_unlock(&set->lock);
}

bool jobs_are_stopping(job_set *set) {
    return atomic_load(&set->is_stopping);
}

void progress_add(silt_progress *total, const silt_job *job, const silt_dataflow *dataflow, int64_t started_us) {
    job_progress progress = job_get_progress(job);
    total->running++;
    total->rows_read += progress.rows_read;
    total->elapsed_us = MAX(total->elapsed_us, clock_steady_us() - started_us);
    note_printing(total, dataflow);
    if (progress.watermark == WATERMARK_NONE || progress.watermark == WATERMARK_END)
        return;
    if (!total->has_watermark || progress.watermark < total->watermark_us)
        total->watermark_us = progress.watermark;
    total->has_watermark = true;
}

silt_progress jobs_progress(job_set *set) {
    silt_progress total = {0};
    pthread_mutex_lock(&set->lock);
    for (size_t i = 0; i < set->jobs.count; i++) {
        const session_job *job = set->jobs.items[i];
        if (job->job)
            progress_add(&total, job->job, job->dataflow, job->started_us);
    }
    pthread_mutex_unlock(&set->lock);
    return total;
}
