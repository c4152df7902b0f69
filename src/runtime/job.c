#include "runtime/job.h"

#include "base/clock.h"
#include "base/cpu.h"
#include "runtime/poller.h"
#include "runtime/stage.h"

#include <errno.h>
#include <sys/eventfd.h>
#include <unistd.h>

enum { MOST_STEPS_UNDER_WAY = 3, MOST_KEPT_PIECE_BYTES = 1 << 20, THREAD_STACK_BYTES = 8 << 20 };

typedef struct {
    silt_job *job;
    int number;
    pthread_t thread;
    silt_arena scratch;
} worker;

struct silt_job {
    job_options options;
    silt_arena arena;
    job_graph graph;
    crate_pool pool;
    feeder *feeder;
    VECTOR(stage *) stages; /* Each after those that feed it. */
    worker *workers;
    poller poller;
    atomic_bool must_stop, is_abandoned;

    pthread_mutex_t lock;
    pthread_cond_t news;
    int started_workers, idle_workers, running_tasks;
    uint64_t steps_shipped;
    bool has_ended, has_failed;
    silt_error error;
};

/* One of: a key group's turn, a delivery to route, or the feeder's. */
typedef struct {
    instance *instance;
    exchange *exchange;
    delivery *delivery;
    feeder_task reading;
} task;

static int64_t tick_us(const silt_job *job) {
    if (job->graph.needs_clock)
        return 10 * US_PER_MS;
    return job->graph.committing_sinks.count ? 100 * US_PER_MS : 0;
}

static bool open_parts(silt_job *job, const silt_dataflow *dataflow, silt_error *err) {
    TRY(graph_build(dataflow, &job->options, &job->arena, &job->arena, &job->graph, err));
    exchange **exchanges = ARENA_ZEROS(&job->arena, exchange *, job->graph.edge_count);
    TRY(feeder_open(&job->graph, &job->options, &job->pool, exchanges, &job->arena, &job->feeder, err));
    bool is_live = feeder_is_live(job->feeder);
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

job_options job_options_settled(const job_options *options) {
    job_options settled = *options;
    int threads = options->threads ? options->threads : cpu_count();
    settled.threads = MIN(threads, JOB_MAX_THREADS);
    settled.batch_rows = options->batch_rows ? MIN(options->batch_rows, JOB_MAX_BATCH_ROWS) : BATCH_DEFAULT_ROWS;
    return settled;
}

bool job_open(const silt_dataflow *dataflow, const job_options *options, silt_job **out, silt_error *err) {
    silt_job *job = memory_new(sizeof *job);
    job->options = job_options_settled(options);
    job->poller.wake_fd = -1;
    pthread_mutex_init(&job->lock, NULL);
    pthread_cond_init(&job->news, NULL);
    crate_pool_init(&job->pool, MOST_KEPT_PIECE_BYTES);
    job->workers = ARENA_ZEROS(&job->arena, worker, job->options.threads);
    for (int i = 0; i < job->options.threads; i++)
        job->workers[i] = (worker){.job = job, .number = i};
    if (!open_parts(job, dataflow, err)) {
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

static void ship_steps(silt_job *job) {
    if (atomic_load_explicit(&job->must_stop, memory_order_relaxed))
        feeder_stop(job->feeder);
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
    if (start_stage_task(job, self->number, job->options.threads, false, next) ||
        feeder_start_task(job->feeder, &next->reading) || start_stage_task(job, 0, 1, false, next))
        return true;
    /* Where two paths meet again, a paused producer can be waiting for the very stage that waits for the other path. */
    return job->running_tasks == 0 && start_stage_task(job, 0, 1, true, next);
}

static bool run_task(worker *self, task *current, silt_error *err) {
    if (current->instance)
        return instance_run(current->instance, err);
    if (current->delivery)
        exchange_route(current->exchange, current->delivery);
    else
        feeder_run_task(&current->reading, self->number, &self->scratch);
    return true;
}

static void finish_task(silt_job *job, task *current) {
    if (current->instance) {
        instance_finish(current->instance);
        const stage *owner = current->instance->stage;
        if (!owner->root->is_finished && stage_is_finished(owner) && graph_finish(&job->graph, owner->root))
            feeder_end_early(job->feeder);
    } else if (current->delivery) {
        exchange_finish_routing(current->exchange, current->delivery);
    } else {
        feeder_finish_task(job->feeder, &current->reading);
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

static void *work(void *untyped) {
    worker *self = untyped;
    silt_job *job = self->job;
    pthread_mutex_lock(&job->lock);
    while (!job->has_ended) {
        task current;
        if (atomic_load_explicit(&job->is_abandoned, memory_order_relaxed)) {
            end_job(job, &(silt_error){SILT_CANCELED, "the query was abandoned"});
        } else if (start_task(job, self, &current)) {
            job->running_tasks++;
            call_for_help(job);
            pthread_mutex_unlock(&job->lock);
            silt_error err;
            bool went_well = run_task(self, &current, &err);
            pthread_mutex_lock(&job->lock);
            job->running_tasks--;
            if (went_well)
                finish_task(job, &current);
            else
                end_job(job, &err);
        } else if (feeder_has_shipped_all(job->feeder) && steps_under_way(job) == 0) {
            end_job(job, NULL);
        } else {
            job->idle_workers++;
            pthread_cond_wait(&job->news, &job->lock);
            job->idle_workers--;
        }
    }
    pthread_mutex_unlock(&job->lock);
    return NULL;
}

bool job_run(silt_job *job, silt_error *err) {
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
    if (job->has_failed) {
        *err = job->error;
        return false;
    }
    TRY(feeder_check(job->feeder, err));
    /* A live job ends by being stopped. A bounded one that is stopped is unfinished, and shows nothing. */
    if (!is_live && !feeder_has_ended(job->feeder))
        return true;
    return sinks_commit(job->graph.committing_sinks.items, job->graph.committing_sinks.count, true, err);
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

void job_stop(silt_job *job) {
    atomic_store(&job->must_stop, true);
    if (job->poller.wake_fd >= 0)
        poller_wake(&job->poller);
}

void job_abandon(silt_job *job) {
    atomic_store(&job->is_abandoned, true);
    job_stop(job);
}

job_progress job_get_progress(const silt_job *job) {
    return feeder_progress(job->feeder);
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
