#include "session/job/board.h"

#include "catalog/job_tables.h"
#include "store/follow.h"

#include <unistd.h>

job_board *job_board_new(silt_store *store) {
    job_board *board = memory_new(sizeof *board);
    pthread_mutex_init(&board->lock, NULL);
    pthread_mutex_init(&board->launching, NULL);
    pthread_mutex_init(&board->notice_lock, NULL);
    pthread_cond_init(&board->change, NULL);
    board->ballast = -1;
    board->process = job_new_token();
    store_txn *txn = store_begin(store, &(store_txn_options){.user = "silt"});
    store_table_facts facts;
    board->has_views = store_describe(txn, JOBS_TABLE_ID, &facts) && facts.last_change.txn;
    store_end(&txn);
    return board;
}

void board_drop_ballast(job_board *board) {
    int file = atomic_exchange(&board->ballast, -1);
    if (file >= 0)
        close(file);
}

void job_board_free(job_board *board) {
    board_drop_ballast(board);
    free(board->jobs.items);
    free(board->schedules.items);
    free(board->sessions.items);
    pthread_mutex_destroy(&board->lock);
    pthread_mutex_destroy(&board->launching);
    pthread_mutex_destroy(&board->notice_lock);
    pthread_cond_destroy(&board->change);
    free(board);
}

live_job *board_find(job_board *board, uint64_t id) {
    live_job *found = NULL;
    pthread_mutex_lock(&board->lock);
    for (size_t i = 0; i < board->jobs.count && !found; i++) {
        if (board->jobs.items[i]->id == id && !board->jobs.items[i]->has_ended)
            found = board->jobs.items[i];
    }
    if (found)
        found->holders++;
    pthread_mutex_unlock(&board->lock);
    return found;
}

void board_release_untyped(void *untyped) {
    live_job *job = untyped;
    board_release(&job);
}

live_jobs board_list(job_board *board, silt_arena *arena) {
    live_jobs list = {0};
    pthread_mutex_lock(&board->lock);
    for (size_t i = 0; i < board->jobs.count; i++) {
        live_job *job = board->jobs.items[i];
        if (job->has_ended)
            continue;
        job->holders++;
        arena_defer(arena, board_release_untyped, job);
        ARENA_PUSH(arena, &list, job);
    }
    pthread_mutex_unlock(&board->lock);
    return list;
}

void board_release(live_job **handle) {
    live_job *job = *handle;
    if (!job)
        return;
    *handle = NULL;
    job_board *board = job->database->jobs;
    pthread_mutex_lock(&board->lock);
    bool is_last = --job->holders == 0;
    pthread_mutex_unlock(&board->lock);
    if (!is_last)
        return;
    reporter_free(job->options.reporter);
    arena_free(&job->run_arena);
    arena_free(&job->arena);
    session_release(job->planner);
    free(job);
}

static live_job *take_ended(job_board *board) {
    live_job *ended = NULL;
    pthread_mutex_lock(&board->lock);
    for (size_t i = 0; i < board->jobs.count && !ended; i++) {
        if (board->jobs.items[i]->has_ended) {
            ended = board->jobs.items[i];
            board->jobs.items[i] = board->jobs.items[--board->jobs.count];
        }
    }
    pthread_mutex_unlock(&board->lock);
    return ended;
}

void board_reap(job_board *board) {
    for (live_job *ended; (ended = take_ended(board));) {
        pthread_join(ended->thread, NULL);
        board_release(&ended);
    }
}

void board_ask_to_stop(live_job *job, bool abandons) {
    job->must_stop = true;
    job->must_abandon |= abandons;
    if (job->run)
        (abandons ? job_abandon : job_stop)(job->run);
    pthread_cond_broadcast(&job->database->jobs->change);
}

bool board_halt(job_board *board, uint64_t id, bool abandons) {
    SCOPED(board_release) live_job *job = board_find(board, id);
    if (!job)
        return false;
    pthread_mutex_lock(&board->lock);
    board_ask_to_stop(job, abandons);
    while (!job->has_ended)
        pthread_cond_wait(&board->change, &board->lock);
    pthread_mutex_unlock(&board->lock);
    return true;
}

void board_set_watcher(live_job *job, silt_session *watcher, bool fails_watcher) {
    job_board *board = job->database->jobs;
    pthread_mutex_lock(&board->notice_lock);
    pthread_mutex_lock(&board->lock);
    job->watcher = watcher;
    job->fails_watcher = fails_watcher;
    pthread_cond_broadcast(&board->change);
    pthread_mutex_unlock(&board->lock);
    pthread_mutex_unlock(&board->notice_lock);
}

void board_notify(job_board *board, const live_job *job, const char *message) {
    pthread_mutex_lock(&board->notice_lock);
    const silt_session *hearer = job ? job->watcher : NULL;
    if (!hearer && board->sessions.count)
        hearer = board->sessions.items[0];
    if (hearer)
        report_notice(hearer->reporter, "%s", message);
    pthread_mutex_unlock(&board->notice_lock);
}

static void stop_watched(job_board *board, const silt_session *session) {
    for (size_t i = 0; i < board->jobs.count; i++) {
        live_job *job = board->jobs.items[i];
        if (job->watcher == session && (job->is_endless || !job->reached))
            board_ask_to_stop(job, false);
    }
    pthread_cond_broadcast(&board->change);
}

void board_fail_watcher(live_job *job) {
    silt_error failure = job->error;
    if (job->watcher != job->planner)
        failure.at = NO_SPAN;
    jobs_fail(&job->watcher->jobs, &failure);
    stop_watched(job->database->jobs, job->watcher);
}

/* Sessions */

job_client *job_client_new(void) {
    job_client *client = memory_new(sizeof *client);
    client->holders = 1;
    client->import_us = INT64_MIN;
    return client;
}

void job_client_free(job_client *client) {
    free(client->pending.items);
    free(client->inserts.items);
    free(client);
}

bool job_client_release(silt_session *session) {
    return atomic_fetch_sub(&session->client->holders, 1) == 1;
}

void job_client_join(silt_session *session) {
    job_board *board = board_of(session);
    pthread_mutex_lock(&board->notice_lock);
    VECTOR_PUSH(&board->sessions, session);
    pthread_mutex_unlock(&board->notice_lock);
}

/* The last stays listed, so that it hears what the jobs say as they end. */
static bool leave_unless_last(job_board *board, const silt_session *session) {
    pthread_mutex_lock(&board->notice_lock);
    size_t position = 0;
    while (position < board->sessions.count && board->sessions.items[position] != session)
        position++;
    bool is_listed = position < board->sessions.count;
    bool is_last = is_listed && board->sessions.count == 1;
    if (is_listed && !is_last) {
        silt_session **place = &board->sessions.items[position];
        memmove(place, place + 1, (--board->sessions.count - position) * sizeof(silt_session *));
    }
    pthread_mutex_unlock(&board->notice_lock);
    return is_last;
}

static void halt_all(job_board *board, const silt_session *pusher, bool only_endless) {
    SCOPED(arena_free) silt_arena arena = {0};
    live_jobs jobs = board_list(board, &arena);
    for (size_t i = 0; i < jobs.count; i++) {
        const live_job *job = jobs.items[i];
        if ((!pusher || (job->is_pushed && job->planner == pusher)) && (!only_endless || job->is_endless))
            board_halt(board, job->id, false);
    }
}

static void stop_watching(job_board *board, const silt_session *session) {
    pthread_mutex_lock(&board->notice_lock);
    pthread_mutex_lock(&board->lock);
    for (size_t i = 0; i < board->jobs.count; i++) {
        if (board->jobs.items[i]->watcher == session)
            board->jobs.items[i]->watcher = NULL;
    }
    pthread_mutex_unlock(&board->lock);
    pthread_mutex_unlock(&board->notice_lock);
}

void job_client_leave(silt_session *session) {
    job_board *board = board_of(session);
    halt_all(board, session, false);
    if (leave_unless_last(board, session)) {
        schedules_end(board);
        halt_all(board, NULL, true);
        job_catch_up_all(session);
        halt_all(board, NULL, false);
    }
    stop_watching(board, session);
    store_wake_followers(session->database->store);
    board_reap(board);
}

void job_stop_watched(silt_session *session) {
    job_board *board = board_of(session);
    pthread_mutex_lock(&board->lock);
    stop_watched(board, session);
    pthread_mutex_unlock(&board->lock);
}

/* One that a user has paused, or that only follows stored tables, has nothing to do by itself. */
static bool is_at_work(const live_job *job) {
    if (job->has_ended || job->must_stop)
        return !job->has_ended;
    return !(job->must_pause && job->is_parked) && (job->is_endless || !job->reached);
}

void job_await_watched(silt_session *session) {
    job_board *board = board_of(session);
    pthread_mutex_lock(&board->lock);
    for (size_t i = 0; i < board->jobs.count;) {
        if (board->jobs.items[i]->watcher == session && is_at_work(board->jobs.items[i])) {
            pthread_cond_wait(&board->change, &board->lock);
            i = 0;
        } else {
            i++;
        }
    }
    pthread_mutex_unlock(&board->lock);
    board_reap(board);
}

void job_add_progress(silt_session *session, silt_progress *total) {
    job_board *board = board_of(session);
    pthread_mutex_lock(&board->lock);
    for (size_t i = 0; i < board->jobs.count; i++) {
        const live_job *job = board->jobs.items[i];
        if (job->watcher == session && job->run && is_at_work(job))
            progress_add(total, job->run, &job->dataflow, job->run_started_us);
    }
    pthread_mutex_unlock(&board->lock);
}

bool job_others_may_commit(silt_session *session) {
    job_board *board = board_of(session);
    pthread_mutex_lock(&board->notice_lock);
    bool may_commit = board->sessions.count > 1;
    pthread_mutex_unlock(&board->notice_lock);
    pthread_mutex_lock(&board->lock);
    for (size_t i = 0; i < board->jobs.count; i++)
        may_commit |= is_at_work(board->jobs.items[i]);
    pthread_mutex_unlock(&board->lock);
    return may_commit;
}
