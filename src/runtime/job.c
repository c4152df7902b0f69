#include "runtime/job_parts.h"

#include "base/clock.h"
#include "base/cpu.h"
#include "operator/late_log.h"

#include <errno.h>
#include <sys/eventfd.h>
#include <unistd.h>

enum { MOST_STEPS_UNDER_WAY = 3, MOST_KEPT_PIECE_BYTES = 1 << 20, THREAD_STACK_BYTES = 8 << 20 };

/* One of: a key group's turn, a delivery to route, part of a commit point, or the feeder's. */
#define STOP_GRACE_US (500 * US_PER_MS)
#define KEPT_STOP_GRACE_US (3 * US_PER_SECOND)

typedef struct {
    instance *instance;
    exchange *exchange;
    delivery *delivery;
    commit_task committing;
    feeder_task reading;
} task;

static int64_t tick_us(const silt_job *job) {
    if (job->graph.needs_clock)
        return 10 * US_PER_MS;
    return job->graph.committing_sinks.count ? 100 * US_PER_MS : 0;
}

static bool open_stages(silt_job *job, job_record *record, silt_error *err) {
    exchange **exchanges = job->exchanges = ARENA_ZEROS(&job->arena, exchange *, job->graph.edge_count);
    TRY(feeder_open(&job->graph, &job->options, record, &job->pool, exchanges, &job->arena, &job->feeder, err));
    bool is_live = feeder_is_live(job->feeder);
    if (is_live || job->options.keeper)
        job->options.late_log = late_log_new(&job->arena);
    for (size_t v = 0; v < job->graph.vertices.count; v++) {
        vertex *root = job->graph.vertices.items[v];
        stage *opened = NULL;
        if (root->scan || root->root != root)
            continue;
        TRY(stage_open(root, &job->options, is_live, exchanges, &job->arena, &opened, err));
        ARENA_PUSH(&job->arena, &job->stages, opened);
    }
    if (!is_live)
        return true;
    job->poller = (poller){job->feeder, &job->lock, &job->news, tick_us(job)};
    job->poller.wake_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
    if (job->poller.wake_fd < 0)
        return silt_fail(err, SILT_IO, NO_SPAN, "cannot start the job: %s", strerror(errno));
    return true;
}

static bool open_parts(silt_job *job, silt_error *err) {
    const job_keeper *keeper = job->options.keeper;
    job_record *record = NULL;
    if (keeper && keeper->is_durable && keeper->record) {
        record = ARENA_NEW(&job->arena, job_record);
        const char *bytes = arena_copy(&job->arena, keeper->record, keeper->record_length);
        TRY(job_record_read(bytes, keeper->record_length, &job->arena, record, err));
        job->options.key_groups = record->key_groups;
    }
    TRY(graph_build(job->dataflow, &job->options, &job->arena, &job->arena, &job->graph, err));
    if (!record || !record->has_ended)
        TRY(open_stages(job, record, err));
    job_parts parts = {job->dataflow, &job->options, &job->graph, job->feeder, job->stages};
    return !keeper || committer_open(&parts, record, &job->arena, &job->committer, err);
}

job_options job_options_settled(const job_options *options) {
    job_options settled = *options;
    int threads = options->threads ? options->threads : cpu_count();
    settled.threads = MIN(threads, JOB_MAX_THREADS);
    settled.key_groups = options->key_groups ? MIN(options->key_groups, JOB_MAX_THREADS) : settled.threads;
    settled.batch_rows = options->batch_rows ? MIN(options->batch_rows, JOB_MAX_BATCH_ROWS) : BATCH_DEFAULT_ROWS;
    return settled;
}

bool job_open(const silt_dataflow *dataflow, const job_options *options, silt_job **out, silt_error *err) {
    silt_job *job = memory_new(sizeof *job);
    job->dataflow = dataflow;
    job->options = job_options_settled(options);
    job->poller.wake_fd = -1;
    pthread_mutex_init(&job->lock, NULL);
    pthread_cond_init(&job->news, NULL);
    crate_pool_init(&job->pool, MOST_KEPT_PIECE_BYTES);
    job->workers = ARENA_ZEROS(&job->arena, worker, job->options.threads);
    for (int i = 0; i < job->options.threads; i++)
        job->workers[i] = (worker){.job = job, .number = i};
    if (!open_parts(job, err)) {
        job_close(&job);
        return false;
    }
    *out = job;
    return true;
}

static uint64_t steps_under_way(const silt_job *job) {
    uint64_t done = job->steps_shipped;
    for (size_t s = 0; s < job->stages.count; s++)
        done = MIN(done, job->stages.items[s]->steps_done);
    return job->steps_shipped - done;
}

static bool is_committing(silt_job *job) {
    return job->committer && committer_holds_steps(job->committer, steps_under_way(job) == 0);
}

static void ship_steps(silt_job *job) {
    if (atomic_load_explicit(&job->must_stop, memory_order_relaxed))
        feeder_stop(job->feeder);
    if (is_committing(job))
        return;
    while (steps_under_way(job) < MOST_STEPS_UNDER_WAY && feeder_ship_step(job->feeder, job->poller.clock_is_due)) {
        job->steps_shipped++;
        job->poller.clock_is_due = false;
    }
}

/* Later stages go first, so that rows leave the job before more enter it. */
static bool start_stage_task(silt_job *job, int first_group, int stride, bool is_stalled, task *next) {
    for (size_t s = job->stages.count; s-- > 0;) {
        stage *candidate = job->stages.items[s];
        next->exchange = &candidate->entrance;
        next->delivery = exchange_start_routing(next->exchange, is_stalled);
        if (!next->delivery)
            next->instance = stage_start_instance(candidate, first_group, stride);
        if (next->delivery || next->instance)
            return true;
    }
    return false;
}

/* A worker prefers its own key groups, whose state is in its core's cache, and takes another's only if it would idle.
 */
static bool start_task(silt_job *job, const worker *self, task *next) {
    *next = (task){0};
    ship_steps(job);
    if (job->committer && steps_under_way(job) == 0 && committer_start_task(job->committer, &next->committing))
        return true;
    if (start_stage_task(job, self->number, job->options.threads, false, next) ||
        feeder_start_task(job->feeder, &next->reading) || start_stage_task(job, 0, 1, false, next))
        return true;
    /* Where two paths meet again, a paused producer can be waiting for the very stage that waits for the other path. */
    return job->running_tasks == 0 && start_stage_task(job, 0, 1, true, next);
}

static bool run_task(worker *self, task *current, silt_error *err) {
    if (current->instance)
        return instance_run(current->instance, err);
    if (current->committing.kind)
        return committer_run_task(self->job->committer, &current->committing, err);
    if (current->delivery)
        exchange_route(current->exchange, current->delivery);
    else
        feeder_run_task(&current->reading, self->number, &self->scratch);
    return true;
}

static void finish_task(silt_job *job, const worker *self, task *current) {
    if (current->instance) {
        instance_finish(current->instance);
        const stage *owner = current->instance->stage;
        if (!owner->root->is_finished && stage_is_finished(owner) && graph_finish(&job->graph, owner->root))
            feeder_end_early(job->feeder);
    } else if (current->delivery) {
        exchange_finish_routing(current->exchange, current->delivery);
    } else if (current->committing.kind) {
        committer_finish_task(job->committer, &current->committing);
    } else {
        feeder_finish_task(job->feeder, &current->reading, self->number);
        if (current->reading.is_claim && current->reading.claim.status == CLAIM_BLOCKED)
            poller_wake(&job->poller);
    }
}

static void end_job(silt_job *job, const silt_error *failure) {
    if (failure && !job->has_failed) {
        job->has_failed = true;
        job->error = *failure;
    }
    job->has_ended = true;
    pthread_cond_broadcast(&job->news);
}

static void *work(void *untyped);

static bool start_thread(pthread_t *thread, void *(*body)(void *), void *argument) {
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, THREAD_STACK_BYTES);
    bool has_started = pthread_create(thread, &attributes, body, argument) == 0;
    pthread_attr_destroy(&attributes);
    return has_started;
}

/* Each worker that finds a task calls one more, so a small job starts few threads. Any thread can take any task, so one
 * that cannot be started is done without. */
static void call_for_help(silt_job *job) {
    if (job->idle_workers > 0) {
        pthread_cond_signal(&job->news);
    } else if (job->started_workers < job->options.threads && job->running_tasks == job->started_workers) {
        worker *added = &job->workers[job->started_workers];
        job->started_workers += start_thread(&added->thread, work, added);
    }
}

static void await_news(silt_job *job) {
    bool is_idle = job->committer && job->running_tasks == 0 && steps_under_way(job) == 0;
    int64_t until_us = is_idle ? committer_hasten(job->committer) : INT64_MAX;
    struct timespec until = {until_us / US_PER_SECOND, until_us % US_PER_SECOND * 1000};
    job->idle_workers++;
    if (until_us == INT64_MAX)
        pthread_cond_wait(&job->news, &job->lock);
    else
        pthread_cond_clockwait(&job->news, &job->lock, CLOCK_MONOTONIC, &until);
    job->idle_workers--;
}

/* What such a job wrote since its last commit point is taken back whole, so going on from there repeats nothing. */
static bool writes_only_to_store(const silt_job *job) {
    for (size_t v = 0; v < job->graph.vertices.count; v++) {
        const vertex *end = job->graph.vertices.items[v];
        TRY(!end->sink || end->sink->sink->use_txn);
    }
    return true;
}

/* The rows under way of a stopped bounded job get only a moment to come out, and longer if they would be committed. */
static bool has_outstayed_stop(silt_job *job) {
    TRY(atomic_load_explicit(&job->must_stop, memory_order_relaxed));
    TRY(!feeder_is_live(job->feeder) && steps_under_way(job) > 0);
    TRY(!job->committer || writes_only_to_store(job));
    if (!job->give_up_us)
        job->give_up_us = clock_steady_us() + (job->committer ? KEPT_STOP_GRACE_US : STOP_GRACE_US);
    return clock_steady_us() > job->give_up_us;
}

static void *work(void *untyped) {
    worker *self = untyped;
    silt_job *job = self->job;
    pthread_mutex_lock(&job->lock);
    while (!job->has_ended) {
        task current;
        if (atomic_load_explicit(&job->is_abandoned, memory_order_relaxed)) {
            end_job(job, &(silt_error){SILT_CANCELED, "the query was abandoned"});
        } else if (has_outstayed_stop(job)) {
            end_job(job, &(silt_error){SILT_CANCELED, "the statement was interrupted"});
        } else if (start_task(job, self, &current)) {
            job->running_tasks++;
            call_for_help(job);
            pthread_mutex_unlock(&job->lock);
            silt_error err;
            bool went_well = run_task(self, &current, &err);
            pthread_mutex_lock(&job->lock);
            job->running_tasks--;
            if (!went_well && !job->has_failed)
                job->failed_instance = current.instance;
            if (went_well)
                finish_task(job, self, &current);
            else
                end_job(job, &err);
        } else if (feeder_has_shipped_all(job->feeder) && steps_under_way(job) == 0) {
            end_job(job, NULL);
        } else {
            await_news(job);
        }
    }
    pthread_mutex_unlock(&job->lock);
    return NULL;
}

static bool run_threads(silt_job *job, silt_error *err) {
    bool is_live = feeder_is_live(job->feeder);
    pthread_t polling;
    if (is_live && !start_thread(&polling, poller_run, &job->poller))
        return silt_fail(err, SILT_LIMIT, NO_SPAN, "cannot start a thread for the job");
    job->started_workers = 1;
    work(&job->workers[0]);
    for (int i = 1; i < job->started_workers; i++)
        pthread_join(job->workers[i].thread, NULL);
    if (is_live) {
        pthread_mutex_lock(&job->lock);
        job->poller.must_end = true;
        pthread_mutex_unlock(&job->lock);
        poller_wake(&job->poller);
        pthread_join(polling, NULL);
    }
    report_totals(job->options.reporter);
    if (!job->has_failed)
        return true;
    *err = job->error;
    if (job->failed_instance && job->committer && !job_error_is_outage(err))
        job->fault = job_blame_instance(job, job->failed_instance);
    return false;
}

/* What came before a fault in the input is committed all the same. */
static bool finish_kept(silt_job *job, silt_error *err) {
    silt_error of_input;
    bool has_read_well = !job->feeder || feeder_check(job->feeder, &of_input);
    job_fault fault = has_read_well ? (job_fault){0} : feeder_name_fault(job->feeder, &job->arena);
    TRY(committer_finish(job->committer, err));
    if (has_read_well)
        return true;
    job->fault = fault;
    *err = of_input;
    return false;
}

static bool finish(silt_job *job, silt_error *err) {
    if (job->committer)
        return finish_kept(job, err);
    TRY(feeder_check(job->feeder, err));
    /* A live job ends by being stopped. A bounded one that is stopped is unfinished, and shows nothing. */
    if (!feeder_is_live(job->feeder) && !feeder_has_ended(job->feeder))
        return true;
    return sinks_commit(job->graph.committing_sinks.items, job->graph.committing_sinks.count, true, err);
}

bool job_run(silt_job *job, silt_error *err) {
    if ((!job->feeder || run_threads(job, err)) && finish(job, err))
        return true;
    if (job_error_is_outage(err))
        job->fault.kind = JOB_FAULT_OUTAGE;
    return false;
}

void job_request_commit(silt_job *job) {
    pthread_mutex_lock(&job->lock);
    if (job->committer && !job->has_ended)
        committer_request(job->committer);
    pthread_cond_signal(&job->news);
    pthread_mutex_unlock(&job->lock);
}

void job_stop(silt_job *job) {
    atomic_store(&job->must_stop, true);
    if (job->poller.wake_fd >= 0)
        poller_wake(&job->poller);
}

void job_abandon(silt_job *job) {
    atomic_store(&job->is_abandoned, true);
    job_stop(job);
}

void job_close(silt_job **handle) {
    silt_job *job = *handle;
    if (!job)
        return;
    for (int i = 0; i < job->options.threads; i++)
        arena_free(&job->workers[i].scratch);
    crate_pool_destroy(&job->pool); /* Abandoned pieces go before their sources do. */
    arena_free(&job->arena);
    if (job->poller.wake_fd >= 0)
        close(job->poller.wake_fd);
    pthread_mutex_destroy(&job->lock);
    pthread_cond_destroy(&job->news);
    free(job);
    *handle = NULL;
}
