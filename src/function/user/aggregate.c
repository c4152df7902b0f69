/* A user's aggregate as an accumulator. Its state is the bytes that the library asks for, in the group's record. */
#include "function/user/invocation.h"

#include <limits.h>

static const user_function *owner_of(const aggregate_function *aggregate) {
    return (const user_function *)((const char *)aggregate - offsetof(user_function, aggregate));
}

static invocation start(const accumulator *acc) {
    return invocation_start(owner_of(acc->call->function), acc->scratch, acc->call->at,
                            ARENA_NEW(acc->scratch, silt_error));
}

static void **states_of(const accumulator *acc, char *const *records, size_t count) {
    void **states = ARENA_ARRAY(acc->scratch, void *, count);
    for (size_t i = 0; i < count; i++)
        states[i] = records[i] + acc->offset;
    return states;
}

/* A batch that is applied a run of rows at a time. */
typedef struct {
    accumulator *acc;
    invocation run;
    const silt_datum *const *all_args;
    const silt_datum **args;
    void **states;
} user_batch;

static user_batch batch_start(accumulator *acc, const accumulator_rows *rows) {
    user_batch batch = {.acc = acc, .run = start(acc), .states = states_of(acc, rows->records, rows->count)};
    invocation_set_args(&batch.run, rows->args, 0, rows->count);
    batch.all_args = batch.run.call.args;
    batch.args = ARENA_ARRAY(acc->scratch, const silt_datum *, batch.run.call.arg_count);
    return batch;
}

static bool apply_run(user_batch *batch, size_t first, size_t count, int weight) {
    const user_function *function = batch->run.function;
    for (size_t i = 0; weight == WEIGHT_CLEAR && i < count; i++)
        memset(batch->states[first + i], 0, function->kernels.state_size);
    if (weight == WEIGHT_CLEAR || weight == WEIGHT_SKIP)
        return true;
    if (weight == WEIGHT_RETRACT)
        TRY(aggregate_check_retracts(batch->acc->call, batch->run.err));
    for (int i = 0; i < function->parameter_count; i++)
        batch->args[i] = batch->all_args[i] + first;
    silt_function_call *call = &batch->run.call;
    call->args = batch->args;
    call->arg_count = function->parameter_count;
    call->states = batch->states + first;
    call->row_count = count;
    return invocation_run(&batch->run, weight == WEIGHT_ADD ? function->code->add : function->code->retract);
}

static int weight_at(const accumulator_rows *rows, size_t row) {
    return rows->weights ? rows->weights[row] : WEIGHT_ADD;
}

static void user_update(accumulator *acc, const accumulator_rows *rows) {
    user_batch batch = batch_start(acc, rows);
    for (size_t first = 0, end = 0; first < rows->count && !acc->failure; first = end) {
        int weight = weight_at(rows, first);
        while (end < rows->count && weight_at(rows, end) == weight)
            end++;
        if (!apply_run(&batch, first, end - first, weight))
            acc->failure = batch.run.err;
    }
}

/* `out` has its `nulls`. */
static bool read_results(invocation *run, void *const *states, size_t count, silt_column out) {
    silt_datum *results = ARENA_ZEROS(run->arena, silt_datum, count);
    run->call.arg_count = 0;
    run->call.states = states;
    run->call.results = results;
    run->call.row_count = count;
    memset(out.nulls, false, count);
    return invocation_run(run, run->function->code->result) && invocation_take_column(run, results, 1, count, &out);
}

static void user_trace(accumulator *acc, const accumulator_rows *rows, silt_column *before, silt_column *after) {
    user_batch batch = batch_start(acc, rows);
    for (size_t i = 0, result = 0; i < rows->count && !acc->failure; i++) {
        bool is_sound = rows->reads || read_results(&batch.run, batch.states + i, 1, column_slice(before, i));
        is_sound = is_sound && apply_run(&batch, i, 1, weight_at(rows, i));
        if (is_sound && (!rows->reads || rows->reads[i]))
            is_sound = read_results(&batch.run, batch.states + i, 1, column_slice(after, result++));
        if (!is_sound)
            acc->failure = batch.run.err;
    }
}

static void user_results(accumulator *acc, char *const *records, size_t count, silt_column *out) {
    invocation run = start(acc);
    if (count && !read_results(&run, states_of(acc, records, count), count, *out))
        acc->failure = run.err;
}

static void user_merge(accumulator *acc, void *state, const void *other) {
    owner_of(acc->call->function)->code->merge(state, other);
}

static bool user_bind(aggregate_binding *bind) {
    const user_function *function = owner_of(bind->function);
    bind->type = function->returns;
    return user_function_check(function, bind->env, bind->args, bind->arg_count, bind->at, bind->err);
}

void user_aggregate_prepare(user_function *function) {
    const silt_user_function *code = function->code;
    function->kernels = (accumulator_kernels){.state_size = round_up(code->state_size, sizeof(uint64_t)),
                                              .update = user_update,
                                              .trace = user_trace,
                                              .results = user_results,
                                              .merge = code->merge ? user_merge : NULL};
    function->aggregate = (aggregate_function){.name = function->name,
                                               .max_args = INT_MAX,
                                               .needs_order = !code->ignores_order,
                                               .cannot_retract = !code->retract,
                                               .keeps_nulls = true,
                                               .grows = function->returns->storage == STORAGE_TEXT,
                                               .bind = user_bind,
                                               .kernels = &function->kernels};
}
