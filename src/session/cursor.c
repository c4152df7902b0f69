/* The query fills one page while the reader has the other, and they swap when the reader is through. */
#include "session/cursor.h"

#include "base/deadline.h"
#include "session/subscription.h"

enum { PAGE_BYTES = 2 << 20 };

void cursors_init(cursor_set *set) {
    *set = (cursor_set){0};
    pthread_mutex_init(&set->lock, NULL);
}

void cursors_free(cursor_set *set) {
    free(set->running.items);
    pthread_mutex_destroy(&set->lock);
}

void cursors_stop(cursor_set *set) {
    pthread_mutex_lock(&set->lock);
    for (size_t i = 0; i < set->running.count; i++)
        jobs_stop(&set->running.items[i]->jobs);
    pthread_mutex_unlock(&set->lock);
}

static void page_add(cursor_page *page, const silt_rows *rows) {
    const silt_batch *batch = rows->batch;
    silt_batch plain = {batch->row_count, batch->column_count, batch->columns, batch->kinds};
    VECTOR_PUSH(&page->batches, (cursor_batch){batch_clone(&page->arena, &plain), rows->commit});
}

static bool page_is_full(const cursor_page *page) {
    return arena_used(&page->arena) >= PAGE_BYTES;
}

static void page_clear(cursor_page *page) {
    if (!page->batches.count)
        return;
    if (arena_used(&page->arena) > (size_t)2 * PAGE_BYTES)
        arena_free(&page->arena);
    else
        arena_reset(&page->arena);
    page->batches.count = 0;
}

static void take_beginning(void *context, const silt_result *result) {
    ((result_cursor *)context)->result = result;
}

static bool take_rows(void *context, silt_rows *rows) {
    result_cursor *self = context;
    if (!self->has_thread) {
        self->rows.zone = rows->zone;
        self->has_overflowed = self->refuses_overflow && page_is_full(&self->reading);
        if (!self->has_overflowed)
            page_add(&self->reading, rows);
        return !self->has_overflowed;
    }
    pthread_mutex_lock(&self->lock);
    while (page_is_full(&self->filling) && !self->has_no_limit && !self->is_abandoned)
        pthread_cond_wait(&self->change, &self->lock);
    bool is_wanted = !self->is_abandoned;
    if (is_wanted)
        page_add(&self->filling, rows);
    pthread_cond_signal(&self->change);
    pthread_mutex_unlock(&self->lock);
    return is_wanted;
}

void cursor_init(result_cursor *self, silt_session *session) {
    *self = (result_cursor){.session = session};
    self->output.callbacks = (silt_callbacks){.context = self, .on_begin = take_beginning, .on_rows = take_rows};
    pthread_mutex_init(&self->lock, NULL);
    pthread_cond_init(&self->change, NULL);
}

static void raise_flag(result_cursor *self, bool *flag) {
    pthread_mutex_lock(&self->lock);
    *flag = true;
    pthread_cond_signal(&self->change);
    pthread_mutex_unlock(&self->lock);
}

static void *run_query(void *untyped) {
    result_cursor *self = untyped;
    if (self->subscription) {
        self->has_failed = !subscription_follow(self->subscription, &self->jobs, true, &self->error);
        subscription_close(self->subscription);
    } else {
        self->has_failed = !jobs_run(&self->jobs, self->job, &self->error);
    }
    self->was_stopped = jobs_are_stopping(&self->jobs);
    store_end(&self->own_txn);
    raise_flag(self, &self->has_ended);
    return NULL;
}

static bool start_thread(result_cursor *self, const silt_sink *results, silt_error *err) {
    cursor_set *set = &self->session->cursors;
    self->has_ended = self->is_abandoned = self->has_no_limit = false;
    self->has_thread = true;
    int failure = pthread_create(&self->thread, NULL, run_query, self);
    if (failure) {
        self->has_thread = false;
        return silt_fail(err, SILT_LIMIT, NO_SPAN, "cannot start a thread for the query: %s", strerror(failure));
    }
    self->result = result_of(results);
    self->rows.zone = settings_zone(&self->session->settings);
    pthread_mutex_lock(&set->lock);
    VECTOR_PUSH(&set->running, self);
    pthread_mutex_unlock(&set->lock);
    if (jobs_are_stopping(&self->session->jobs))
        jobs_stop(&self->jobs);
    return true;
}

bool cursor_start(result_cursor *self, const silt_dataflow *dataflow, const job_options *options, bool is_borrowed,
                  silt_error *err) {
    self->own_txn = is_borrowed ? NULL : options->txn;
    self->subscription = NULL;
    jobs_init(&self->jobs);
    if (jobs_open(&self->jobs, dataflow, *options, &self->job, err)) {
        if (result_of(options->result_sink)->is_unbounded)
            jobs_watch(self->job, self->session->settings.values.held_back_us);
        if (start_thread(self, options->result_sink, err)) {
            if (is_borrowed)
                self->session->cursors.borrower = self;
            return true;
        }
        jobs_discard(&self->jobs, self->job);
    }
    jobs_free(&self->jobs);
    store_end(&self->own_txn);
    return false;
}

bool cursor_subscribe(result_cursor *self, subscription *followed, const silt_sink *results, silt_error *err) {
    TRY(subscription_open(followed, err));
    self->subscription = followed;
    jobs_init(&self->jobs);
    if (start_thread(self, results, err))
        return true;
    jobs_free(&self->jobs);
    subscription_close(followed);
    return false;
}

static void join_thread(result_cursor *self) {
    cursor_set *set = &self->session->cursors;
    pthread_join(self->thread, NULL);
    self->has_thread = false;
    pthread_mutex_lock(&set->lock);
    size_t position = 0;
    while (set->running.items[position] != self)
        position++;
    set->running.items[position] = set->running.items[--set->running.count];
    pthread_mutex_unlock(&set->lock);
    jobs_free(&self->jobs);
    if (set->borrower == self) {
        set->borrower = NULL;
        self->session->transaction.is_aborted |= !self->is_abandoned && (self->has_failed || self->was_stopped);
    }
}

void cursor_return_transaction(result_cursor *self) {
    raise_flag(self, &self->has_no_limit);
    join_thread(self);
}

void cursor_clear(result_cursor *self) {
    if (self->has_thread) {
        jobs_abandon(&self->jobs);
        raise_flag(self, &self->is_abandoned);
        join_thread(self);
    }
    page_clear(&self->reading);
    page_clear(&self->filling);
    self->next_batch = 0;
    self->result = NULL;
    self->has_failed = self->was_stopped = self->has_overflowed = false;
}

void cursor_free(result_cursor *self) {
    cursor_clear(self);
    arena_free(&self->reading.arena);
    arena_free(&self->filling.arena);
    free(self->reading.batches.items);
    free(self->filling.batches.items);
    rows_free(&self->rows);
    pthread_mutex_destroy(&self->lock);
    pthread_cond_destroy(&self->change);
}

static void swap_pages(result_cursor *self) {
    cursor_page emptied = self->reading;
    self->reading = self->filling;
    self->filling = emptied;
}

/* False if the time passes with neither rows nor an end. */
static bool await_page(result_cursor *self, int timeout_ms) {
    int64_t until_us = deadline_after_ms(timeout_ms);
    pthread_mutex_lock(&self->lock);
    while (!self->filling.batches.count && !self->has_ended && deadline_wait(&self->change, &self->lock, until_us))
        continue;
    swap_pages(self);
    bool has_ended = self->has_ended;
    pthread_cond_signal(&self->change);
    pthread_mutex_unlock(&self->lock);
    if (has_ended)
        join_thread(self);
    return has_ended || self->reading.batches.count;
}

static silt_status status_at_end(result_cursor *self) {
    silt_session *session = self->session;
    if (self->has_failed) {
        session->error = self->error;
        return session_fail(session);
    }
    if (!self->was_stopped)
        return SILT_DONE;
    silt_status status = self->result->is_unbounded ? SILT_STOPPED : SILT_CUT_SHORT;
    return jobs_are_stopping(&session->jobs) ? session_end_early(session, status) : status;
}

silt_status cursor_fetch(result_cursor *self, int timeout_ms, silt_rows **out) {
    if (self->next_batch == self->reading.batches.count) {
        page_clear(&self->reading);
        self->next_batch = 0;
        if (!self->has_thread)
            swap_pages(self);
        else if (!await_page(self, timeout_ms))
            return SILT_TIMED_OUT;
        if (!self->reading.batches.count)
            return status_at_end(self);
    }
    const cursor_batch *next = &self->reading.batches.items[self->next_batch++];
    self->rows.batch = &next->rows;
    self->rows.commit = next->commit;
    *out = &self->rows;
    return SILT_DONE;
}
