/* A session's content is a group's record. */
#include "operator/sessions.h"

typedef struct {
    window_gate gate;
    aggregator *aggregator;
    session_set sessions;
} session_aggregate;

static bool add_rows(void *owner, const silt_batch *rows, const state_ref *contents, silt_error *err) {
    const session_aggregate *op = owner;
    silt_arena *scratch = op->gate.context->scratch;
    group_batch groups = aggregator_groups(op->aggregator, contents, rows->row_count, scratch);
    return aggregator_update(op->aggregator, &groups, rows, scratch, err);
}

static bool merge_groups(void *owner, state_ref into, state_ref from, silt_error *err) {
    const session_aggregate *op = owner;
    silt_arena *scratch = op->gate.context->scratch;
    TRY(aggregator_merge(op->aggregator, &into, &from, 1, scratch, err));
    aggregator_release(op->aggregator, aggregator_groups(op->aggregator, &from, 1, scratch).records, 1);
    return true;
}

static bool session_aggregate_open(const void *spec, operator_context *context, void **self, silt_error *err) {
    (void)err;
    session_aggregate *op = ARENA_NEW(context->arena, session_aggregate);
    op->gate = gate_open(spec, context);
    aggregator_spec calls = gate_calls(&op->gate);
    op->aggregator = aggregator_open(&calls, context->arena, context->heap, context->reporter);
    session_content content = {aggregator_record_size(op->aggregator), add_rows, merge_groups, op};
    op->sessions = sessions_open(&op->gate, content);
    *self = op;
    return true;
}

static bool session_aggregate_push(void *self, int input, const silt_batch *changes, silt_error *err) {
    (void)input;
    return sessions_add(&((const session_aggregate *)self)->sessions, changes, err);
}

static bool session_aggregate_pull(void *self, silt_batch *out, operator_flow *flow, silt_error *err) {
    session_aggregate *op = self;
    if (!op->gate.is_closing)
        return true;
    closed_sessions closed = sessions_take(&op->sessions);
    const size_t count = closed.windows.count;
    *flow = op->gate.is_closing ? FLOW_MORE : FLOW_DONE;
    if (count == 0)
        return true;
    char **records = aggregator_groups(op->aggregator, closed.contents, count, op->gate.context->scratch).records;
    const silt_column *keys = key_records_keys(&op->sessions.keys, closed.keys, count);
    TRY(gate_emit(&op->gate, &closed.windows, keys, op->aggregator, records, out, err));
    aggregator_release(op->aggregator, records, count);
    return true;
}

const operator_type session_aggregate_operator = {
    .name = "SessionAggregate",
    .open = session_aggregate_open,
    .push = session_aggregate_push,
    .advance = gate_advance,
    .pull = session_aggregate_pull,
    .hold_back = gate_hold_back,
};
