/* A feed holds nothing of its session's, so any thread may use it, also after that has closed. */
#include "connector/push/push.h"
#include "base/deadline.h"
#include "connector/push/stream.h"
#include "plan/bind/table.h"
#include "session/input.h"
#include "session/session.h"

struct silt_feed {
    push_stream *stream;
    unsigned changes;
    int time_column; /* Among its columns, or -1. */
    silt_result columns;
    silt_arena arena, scratch;
    silt_error error;
    silt_problem problem;
};

typedef struct {
    silt_session *session;
    silt_table_name table;
    silt_feed *feed;
} feed_request;

static bool join_stream(void *context, silt_error *err) {
    const feed_request *request = context;
    silt_session *session = request->session;
    silt_feed *self = request->feed;
    const catalog_relation *relation = NULL;
    ast_names path;
    TRY(input_find_table(session, request->table, &self->scratch, &path, &relation, err));
    bound_table table = {0};
    if (relation->kind == RELATION_CONNECTOR_TABLE) {
        statement_run run = {session, .arena = &self->scratch};
        plan_settings settings = statement_planning(&run);
        silt_binder binder = binder_new(session->catalog, &settings, &self->scratch);
        TRY(bind_table(&binder, relation, (ast_hints){0}, &table, err));
    }
    if (table.connector != &push_connector) {
        error_set(err, "42809", NO_SPAN, "\"%s\" is not a table with 'connector' = 'push'", relation->name);
        return relation->kind == RELATION_STORED_TABLE && silt_hint(err, "A stored table takes an appender.");
    }
    const silt_expr *time = table.watermark ? table.columns.items[table.time_column] : NULL;
    self->time_column = time && time->kind == EXPR_COLUMN ? time->column : -1;
    self->changes = table.traits.source_changes;
    self->stream = push_stream_join(session->pushes, table.io);
    self->columns = input_describe(&self->arena, push_stream_table(self->stream), self->changes);
    self->columns.is_unbounded = true;
    return true;
}

silt_status silt_feed_open(silt_session *session, silt_table_name table, silt_feed **out) {
    *out = NULL;
    silt_feed *self = memory_new(sizeof *self);
    if (!session_enter(session) ||
        !transaction_run(session, join_stream, &(feed_request){session, table, self}, &session->error)) {
        silt_feed_close(self);
        return session_fail(session);
    }
    arena_reset(&self->scratch);
    *out = self;
    return SILT_DONE;
}

const silt_result *silt_feed_columns(const silt_feed *feed) {
    return &feed->columns;
}

/* A reader would fail at such a row, and the program could then not put it right. */
static bool check_times(const silt_feed *self, const silt_batch *rows, silt_error *err) {
    const io_table *table = push_stream_table(self->stream);
    const uint8_t *nulls = self->time_column < 0 ? NULL : rows->columns[self->time_column].nulls;
    for (size_t i = 0; nulls && i < rows->row_count; i++) {
        if (nulls[i] && !row_kind_retracts(batch_kind(rows, i)))
            return silt_fail(err, SILT_NOT_NULL, NO_SPAN,
                             "row %zu: column \"%s\" is the event time of table \"%s\", and is NULL", i,
                             table->columns[self->time_column].name, table->name);
    }
    return true;
}

static silt_status feed_fail(silt_feed *self) {
    const silt_error *err = &self->error;
    self->problem = (silt_problem){err->sqlstate, err->message, err->hint[0] ? err->hint : NULL};
    return SILT_FAILED;
}

silt_status silt_push(silt_feed *feed, const silt_input *rows, int timeout_ms) {
    const io_table *table = push_stream_table(feed->stream);
    silt_batch batch;
    arena_reset(&feed->scratch);
    if (!input_take(rows, table, feed->changes, &feed->scratch, &batch, &feed->error) ||
        !check_times(feed, &batch, &feed->error))
        return feed_fail(feed);
    switch (push_stream_add(feed->stream, &batch, deadline_after_ms(timeout_ms))) {
    case PUSH_TAKEN:
        return SILT_DONE;
    case PUSH_FULL:
        return SILT_TIMED_OUT;
    case PUSH_UNWANTED:
        return SILT_STOPPED;
    default:
        error_set(&feed->error, "55000", NO_SPAN, "the stream of table \"%s\" has ended", table->name);
        return feed_fail(feed);
    }
}

void silt_push_end(silt_feed *feed) {
    push_stream_end(feed->stream);
}

const silt_problem *silt_feed_problem(const silt_feed *feed) {
    return &feed->problem;
}

void silt_feed_close(silt_feed *feed) {
    if (!feed)
        return;
    if (feed->stream)
        push_stream_leave(feed->stream);
    arena_free(&feed->arena);
    arena_free(&feed->scratch);
    free(feed);
}
