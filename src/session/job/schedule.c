/* Statements that run at intervals, each on a thread and in a session of its own. */
#include "base/deadline.h"
#include "session/job/launch.h"
#include "session/job/requests.h"

typedef struct schedule {
    job_board *board;
    silt_arena arena;
    const char *key, *sql;
    int64_t interval_us;
    silt_session *session;
    pthread_t thread;
    bool must_end, has_ended; /* Guarded by the board's lock. */
} schedule;

static void pass_on_notice(void *board, const char *message) {
    board_notify(board, NULL, message);
}

static bool await_turn(schedule *self) {
    job_board *board = self->board;
    int64_t until_us = clock_steady_us() + self->interval_us;
    pthread_mutex_lock(&board->lock);
    while (!self->must_end && deadline_wait(&board->change, &board->lock, until_us))
        continue;
    self->has_ended = self->must_end;
    bool goes_on = !self->must_end;
    pthread_mutex_unlock(&board->lock);
    return goes_on;
}

static void *keep_schedule(void *untyped) {
    schedule *self = untyped;
    while (await_turn(self)) {
        if (silt_run(self->session, &(silt_script){self->sql, strlen(self->sql)}) != SILT_FAILED)
            continue;
        const silt_problem *problem = silt_last_problem(self->session);
        report_notice(self->session->reporter, "the scheduled %s has failed: %s", self->sql, problem->message);
        /* As when its CREATE was rolled back. */
        pthread_mutex_lock(&self->board->lock);
        self->must_end |= strcmp(problem->sqlstate, SILT_UNDEFINED_TABLE) == 0;
        pthread_mutex_unlock(&self->board->lock);
    }
    return NULL;
}

static void schedule_free(schedule *self) {
    silt_close(self->session);
    arena_free(&self->arena);
    free(self);
}

/* Takes one off the board that has ended or, with `is_closing`, any. */
static schedule *take(job_board *board, bool is_closing) {
    schedule *taken = NULL;
    pthread_mutex_lock(&board->lock);
    for (size_t i = 0; i < board->schedules.count && !taken; i++) {
        if (is_closing || board->schedules.items[i]->has_ended) {
            taken = board->schedules.items[i];
            taken->must_end = true;
            board->schedules.items[i] = board->schedules.items[--board->schedules.count];
        }
    }
    pthread_cond_broadcast(&board->change);
    pthread_mutex_unlock(&board->lock);
    return taken;
}

static void reap(job_board *board, bool is_closing) {
    for (schedule *taken; (taken = take(board, is_closing));) {
        silt_interrupt(taken->session);
        pthread_join(taken->thread, NULL);
        schedule_free(taken);
    }
}

void schedules_end(job_board *board) {
    reap(board, true);
}

/* Ends any other schedule with this key, and gives whether this very one is there. */
static bool is_kept(job_board *board, const char *key, const char *sql, int64_t interval_us) {
    bool is_there = false;
    pthread_mutex_lock(&board->lock);
    for (size_t i = 0; i < board->schedules.count; i++) {
        schedule *other = board->schedules.items[i];
        if (other->must_end || strcmp(other->key, key) != 0)
            continue;
        other->must_end = other->interval_us != interval_us || strcmp(other->sql, sql) != 0;
        is_there |= !other->must_end;
    }
    pthread_mutex_unlock(&board->lock);
    return is_there;
}

static silt_session *open_session(const silt_session *model, job_board *board) {
    silt_config config = {.threads = model->config.threads, .batch_size = model->config.batch_size};
    config.callbacks = (silt_callbacks){.context = board, .on_notice = pass_on_notice};
    silt_session *session = session_open_internal(model, &config);
    session->client->is_scheduled = true;
    SCOPED(arena_free) silt_arena arena = {0};
    job_entry carrier = {0};
    silt_error ignored; /* They were checked when they were set. */
    launch_take_settings(model, &carrier, &arena);
    (void)!launch_load_settings(&carrier, &session->settings, &arena, &ignored);
    return session;
}

void job_schedule(silt_session *session, const char *key, const char *sql, int64_t interval_us) {
    job_board *board = board_of(session);
    if (session->client->is_scheduled || is_kept(board, key, sql ? sql : "", interval_us))
        return;
    reap(board, false);
    if (!interval_us)
        return;
    schedule *self = memory_new(sizeof *self);
    *self = (schedule){board, .interval_us = interval_us, .session = open_session(session, board)};
    self->key = arena_strdup(&self->arena, key);
    self->sql = arena_strdup(&self->arena, sql);
    pthread_mutex_lock(&board->lock);
    int failure = pthread_create(&self->thread, NULL, keep_schedule, self);
    if (!failure)
        VECTOR_PUSH(&board->schedules, self);
    pthread_mutex_unlock(&board->lock);
    if (failure) {
        report_notice(session->reporter, "cannot start a thread for the scheduled %s: %s", sql, strerror(failure));
        schedule_free(self);
    }
}
