#include "plan/node/version_check.h"

#include "table/mapped/entries.h"

typedef struct {
    const mapped_history *mapping;
} check_detail;

typedef struct {
    const mapped_history *mapping;
    operator_context *context;
    silt_batch output;
} version_checker;

static bool open_checker(const void *spec, operator_context *context, void **state, silt_error *err) {
    (void)err;
    *state = arena_copy(context->arena, &(version_checker){spec, context}, sizeof(version_checker));
    return true;
}

static bool check_rows(void *state, int input, const silt_batch *changes, silt_error *err) {
    (void)input;
    version_checker *self = state;
    int64_t *kinds = ARENA_ARRAY(self->context->scratch, int64_t, changes->row_count);
    for (size_t i = 0; i < changes->row_count; i++)
        kinds[i] = row_kind_retracts(batch_kind(changes, i)) ? ENTRY_TAKEN_BACK : ENTRY_ADDED;
    self->output = *changes;
    return entries_check(self->mapping, (marked_rows){changes->columns, kinds, changes->row_count}, err);
}

static bool pull_rows(void *state, silt_batch *out, operator_flow *flow, silt_error *err) {
    (void)flow, (void)err;
    version_checker *self = state;
    *out = self->output;
    self->output = (silt_batch){0};
    return true;
}

static const operator_type version_check_operator = {
    .name = "VersionCheck", .is_stateless = true, .open = open_checker, .push = check_rows, .pull = pull_rows};

static void derive(const plan_context *context, plan_node *node) {
    (void)context;
    plan_derive_as_input(node);
}

static bool lower(const plan_context *context, const plan_node *node, dataflow_node *out, dataflow_input *inputs,
                  silt_error *err) {
    (void)context, (void)inputs, (void)err;
    out->type = &version_check_operator;
    out->spec = ((const check_detail *)node->detail)->mapping;
    return true;
}

static const plan_node_type version_check_node = {
    .name = "VersionCheck", .derive = derive, .prune = prune_nothing, .lower = lower};

plan_node *plan_version_check(const plan_context *context, plan_node *input, const mapped_history *mapping) {
    return plan_node_over(context, &version_check_node, input, &(check_detail){mapping}, sizeof(check_detail), NULL, 0);
}
