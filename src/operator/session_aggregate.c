/* A session's content is a group's record. */
#include "operator/sessions.h"

typedef struct {
    window_gate gate;
    aggregator *aggregator;
    session_set sessions;

    silt_batch input; /* If late rows correct, it is added in `pull`, which takes back what it reopens. */
} session_aggregate;

static bool add_rows(void *owner, const silt_batch *rows, const state_ref *contents, silt_error *err) {
    const session_aggregate *op = owner;
    silt_arena *scratch = op->gate.context->scratch;
    group_batch groups = aggregator_groups(op->aggregator, contents, rows->row_count, scratch);
    return aggregator_update(op->aggregator, &groups, rows, scratch, err);
}

static void release_group(void *owner, state_ref content) {
    const session_aggregate *op = owner;
    aggregator_release(op->aggregator,
                       aggregator_groups(op->aggregator, &content, 1, op->gate.context->scratch).records, 1);
}

static bool merge_groups(void *owner, state_ref into, state_ref from, silt_error *err) {
    const session_aggregate *op = owner;
    TRY(aggregator_merge(op->aggregator, &into, &from, 1, op->gate.context->scratch, err));
    release_group(owner, from);
    return true;
}

static bool session_aggregate_open(const void *spec, operator_context *context, void **self, silt_error *err) {
    (void)err;
    session_aggregate *op = ARENA_NEW(context->arena, session_aggregate);
    op->gate = gate_open(spec, context);
    aggregator_spec calls = gate_calls(&op->gate);
    op->aggregator = aggregator_open(&calls, context->arena, context->heap, context->reporter);
    session_content content = {aggregator_record_size(op->aggregator), add_rows, merge_groups, release_group, op};
    op->sessions = sessions_open(&op->gate, content);
    *self = op;
    return true;
}

static bool session_aggregate_push(void *self, int input, const silt_batch *changes, silt_error *err) {
    (void)input;
    session_aggregate *op = self;
    if (!op->gate.spec->late.corrects)
        return sessions_add(&op->sessions, changes, err);
    op->input = *changes;
    return true;
}

static bool emit(const session_aggregate *op, const closed_sessions *closed, silt_batch *out, silt_error *err) {
    const size_t count = closed->windows.count;
    char **records = aggregator_groups(op->aggregator, closed->contents, count, op->gate.context->scratch).records;
    const silt_column *keys = key_records_keys(&op->sessions.keys, closed->keys, count);
    TRY(gate_emit(&op->gate, &closed->windows, keys, op->aggregator, records, out, err));
    out->kinds = closed->kinds;
    if (!op->gate.spec->late.corrects)
        aggregator_release(op->aggregator, records, count);
    return true;
}

static bool add_with_revisions(session_aggregate *op, silt_batch *out, silt_error *err) {
    silt_arena *scratch = op->gate.context->scratch;
    silt_batch rows = op->input;
    op->input.row_count = 0;
    closed_sessions reopened;
    uint32_t *causes = NULL;
    TRY(sessions_reopen(&op->sessions, &rows, &reopened, &causes, err));
    if (reopened.windows.count) {
        TRY(emit(op, &reopened, out, err));
        batch_follow(scratch, out, &rows, causes);
        *out = batch_clone(scratch, out);
    }
    return sessions_add(&op->sessions, &rows, err);
}

static bool session_aggregate_pull(void *self, silt_batch *out, operator_flow *flow, silt_error *err) {
    session_aggregate *op = self;
    if (op->input.row_count)
        return add_with_revisions(op, out, err);
    if (!op->gate.is_closing)
        return true;
    const closed_sessions closed = sessions_take(&op->sessions);
    TRY(closed.windows.count == 0 || emit(op, &closed, out, err));
    if (op->gate.spec->late.corrects) {
        sessions_shelve(&op->sessions, &closed, out->columns);
        op->gate.is_closing |= sessions_expire(&op->sessions);
    }
    *flow = op->gate.is_closing ? FLOW_MORE : FLOW_DONE;
    return true;
}

static operator_waiting session_aggregate_waiting(void *self) {
    return schedule_waiting(&((session_aggregate *)self)->sessions.schedule);
}

const operator_type session_aggregate_operator = {
    .name = "SessionAggregate",
    .open = session_aggregate_open,
    .push = session_aggregate_push,
    .advance = gate_advance,
    .pull = session_aggregate_pull,
    .hold_back = gate_hold_back,
    .waiting = session_aggregate_waiting,
};
