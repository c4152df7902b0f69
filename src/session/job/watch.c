#include "session/job/watch.h"

#include "base/deadline.h"
#include "session/job/report.h"

#define TICK_US (50 * US_PER_MS)
#define LOOKS_PER_PATIENCE 8

struct job_watch {
    watch_request request;
    int64_t started_us;  /* By the wall clock. */
    int64_t reported_us; /* When the wait that was last reported began. */
    pthread_t thread;
    pthread_mutex_t lock;
    pthread_cond_t change;
    bool has_thread, must_end;
};

static void look(job_watch *self) {
    const watch_request *request = &self->request;
    SCOPED(arena_free) silt_arena arena = {0};
    job_report report = {{job_get_status(request->job, &arena), (size_t)request->node_count}};
    const job_node_status *node = job_report_most_held(&report);
    if (!node || node->held_since_us == self->reported_us)
        return;
    int64_t waited_us = clock_wall_us() - MAX(node->held_since_us, self->started_us);
    if (waited_us < request->patience_us)
        return;
    self->reported_us = node->held_since_us;
    report_notice(request->reporter,
                  "%s has been held back for %.1f s: %s. A watermark moves only when rows arrive; "
                  "table.exec.source.idle-timeout lets the other inputs go on without a quiet one.",
                  request->subject, (double)waited_us / US_PER_SECOND, job_report_describe_wait(node, &arena));
}

static void *keep_watch(void *untyped) {
    job_watch *self = untyped;
    const watch_request *request = &self->request;
    int64_t next_look_us = 0;
    pthread_mutex_lock(&self->lock);
    while (!self->must_end) {
        if (deadline_wait(&self->change, &self->lock, clock_steady_us() + TICK_US))
            continue;
        pthread_mutex_unlock(&self->lock);
        if (request->tick)
            request->tick(request->context);
        if (request->patience_us && clock_steady_us() >= next_look_us) {
            look(self);
            next_look_us = clock_steady_us() + MIN(request->patience_us / LOOKS_PER_PATIENCE, US_PER_SECOND);
        }
        pthread_mutex_lock(&self->lock);
    }
    pthread_mutex_unlock(&self->lock);
    return NULL;
}

job_watch *watch_start(const watch_request *request) {
    job_watch *self = memory_new(sizeof *self);
    self->request = *request;
    self->started_us = clock_wall_us();
    pthread_mutex_init(&self->lock, NULL);
    pthread_cond_init(&self->change, NULL);
    self->has_thread = pthread_create(&self->thread, NULL, keep_watch, self) == 0;
    return self;
}

void watch_end(job_watch **handle) {
    job_watch *self = *handle;
    if (!self)
        return;
    pthread_mutex_lock(&self->lock);
    self->must_end = true;
    pthread_cond_signal(&self->change);
    pthread_mutex_unlock(&self->lock);
    if (self->has_thread)
        pthread_join(self->thread, NULL);
    pthread_mutex_destroy(&self->lock);
    pthread_cond_destroy(&self->change);
    free(self);
    *handle = NULL;
}
