/* function/aggregate/accumulator.h: what an aggregate function provides, and the loops that make its kernels.
 *
 * An accumulator's state is a few words of a group's record. It is empty when zeroed, stands alone, and holds refs but
 * no pointers. A function writes `apply` and `read` for one state, and ACCUMULATOR_KERNELS turns them into loops. */
#pragma once

#include "function/aggregate.h"
#include "state/list.h"

/* What one row does to one accumulator. Its kind, its NULLs, FILTER and DISTINCT all come down to this. */
enum {
    WEIGHT_CLEAR = -2, /* The group's last row is taken back. `apply` never sees this. */
    WEIGHT_RETRACT = -1,
    WEIGHT_SKIP = 0,
    WEIGHT_ADD = 1,
};

typedef struct accumulator_kernels accumulator_kernels;

/* One call of one operator instance. */
typedef struct {
    const aggregate_call *call;
    const accumulator_kernels *kernels;
    const silt_type *input; /* Of the first argument. */
    state_heap *heap;
    size_t offset;       /* Of the state in a record. */
    list_shape items;    /* For a state that holds lists. */
    silt_arena *scratch; /* For results that are made when they are read. */

    /* Kernels leave these for the caller to report after the loop. */
    bool overflowed;
    uint64_t unmatched;  /* Retractions of values that are not there. */
    silt_error *failure; /* NULL, or the first one, in `scratch`. */
} accumulator;

PRINTF_LIKE(3, 4) void accumulator_fail(accumulator *acc, const char *sqlstate, const char *format, ...);

typedef struct {
    size_t count;
    char *const *records;
    bool is_one_group; /* And no row clears it. */
    const silt_column *args;
    const int8_t *weights; /* Absent when every row is added. */
    const uint8_t *reads;  /* If present, a trace gives just the results after these rows, side by side. */
} accumulator_rows;

/* Result columns come with `nulls`. A NULL result has a value of zeros, and long text is in the heap or `scratch`. */
struct accumulator_kernels {
    size_t state_size; /* A multiple of 8. */
    void (*update)(accumulator *acc, const accumulator_rows *rows);
    /* Updates, and gives the group's result on either side of each row. */
    void (*trace)(accumulator *acc, const accumulator_rows *rows, silt_column *before, silt_column *after);
    void (*results)(accumulator *acc, char *const *records, size_t count, silt_column *out);
    /* Frees what the state owns. NULL if it never owns anything. */
    void (*release)(accumulator *acc, void *state);
    size_t item_size; /* Of the state's lists, or 0. */
    /* Optional, and used only where nothing retracts and order does not matter. Adds to `state` what `other` has taken
     * in, and leaves that as it is. Without it, sliding windows and sessions take a slower route. */
    void (*merge)(accumulator *acc, void *state, const void *other);
};

/* A call that is being bound. */
typedef struct {
    const expr_env *env;
    const aggregate_function *function;
    const silt_expr **args;
    int arg_count;
    silt_span at;
    silt_error *err;
    const silt_type *type; /* Of the result. */
} aggregate_binding;

/* Says that the function does not take this argument, but `wanted`. Always false. */
bool aggregate_mismatch(const aggregate_binding *bind, int arg, const char *wanted);

struct aggregate_function {
    const char *name, *signature, *summary;
    const char *example, *example_result; /* Over the rows x = 3, NULL, 1, 3, in that order. */
    int min_args, max_args;
    bool needs_order;
    bool ignores_duplicates; /* DISTINCT changes nothing. */
    bool implies_distinct;
    bool cannot_retract;
    bool keeps_nulls;                         /* Otherwise a row with a NULL argument is skipped. */
    bool grows;                               /* The result may be as large as the group. */
    const aggregate_function *ignoring_nulls; /* What IGNORE NULLS makes of one that keeps them. */
    /* Instead of `result_type`: checks and replaces the arguments, and sets the type. */
    bool (*bind)(aggregate_binding *bind);
    /* The result's type, or NULL if the function cannot take this first argument, which is NULL for none. */
    const silt_type *(*result_type)(silt_arena *arena, const silt_type *input);
    const char *takes; /* What it can take, for a message. */
    const accumulator_kernels *(*choose)(const silt_type *input, bool retracts);
    const accumulator_kernels *kernels; /* Instead of `choose`. */
};

extern const aggregate_function count_aggregate, sum_aggregate, sum0_aggregate, avg_aggregate, min_aggregate,
    max_aggregate, first_value_aggregate, last_value_aggregate;
extern const aggregate_function approx_count_distinct_aggregate, array_agg_aggregate, collect_aggregate,
    json_arrayagg_aggregate, json_objectagg_aggregate, listagg_aggregate, percentile_aggregate, single_value_aggregate,
    stddev_aggregate, stddev_pop_aggregate, stddev_samp_aggregate, var_pop_aggregate, var_samp_aggregate,
    variance_aggregate;

typedef void accumulator_apply(accumulator *acc, void *state, const silt_column *args, size_t row, int weight);
typedef void accumulator_read(accumulator *acc, const void *state, silt_column *out, size_t row);

ALWAYS_INLINE void accumulator_step(accumulator *acc, void *state, size_t size, const silt_column *args, size_t row,
                                    int weight, accumulator_apply *apply) {
    if (LIKELY(weight != WEIGHT_CLEAR)) {
        apply(acc, state, args, row, weight);
        return;
    }
    if (acc->kernels->release)
        acc->kernels->release(acc, state);
    memset(state, 0, size);
}

/* `local` is room for one state, which can then stay in registers while all rows go to one group. */
ALWAYS_INLINE void accumulator_update(accumulator *acc, const accumulator_rows *rows, void *local, size_t size,
                                      accumulator_apply *apply) {
    const accumulator_rows in = *rows;
    const size_t offset = acc->offset;
    if (in.is_one_group) {
        memcpy(local, in.records[0] + offset, size);
        for (size_t i = 0; i < in.count; i++)
            apply(acc, local, in.args, i, in.weights ? in.weights[i] : WEIGHT_ADD);
        memcpy(in.records[0] + offset, local, size);
    } else if (in.weights) {
        for (size_t i = 0; i < in.count; i++)
            accumulator_step(acc, in.records[i] + offset, size, in.args, i, in.weights[i], apply);
    } else {
        size_t i = 0;
        for (; i + 4 <= in.count; i += 4) {
            /* Addresses that are loaded together do not wait for the stores between them. */
            char *const four[] = {in.records[i], in.records[i + 1], in.records[i + 2], in.records[i + 3]};
#pragma GCC unroll 4
            for (size_t j = 0; j < 4; j++)
                apply(acc, four[j] + offset, in.args, i + j, WEIGHT_ADD);
        }
        for (; i < in.count; i++)
            apply(acc, in.records[i] + offset, in.args, i, WEIGHT_ADD);
    }
}

ALWAYS_INLINE void accumulator_trace(accumulator *acc, const accumulator_rows *rows, size_t size, silt_column before,
                                     silt_column after, accumulator_apply *apply, accumulator_read *read) {
    const accumulator_rows in = *rows;
    const size_t offset = acc->offset;
    if (in.reads) {
        for (size_t i = 0, result = 0; i < in.count; i++) {
            void *state = in.records[i] + offset;
            accumulator_step(acc, state, size, in.args, i, in.weights ? in.weights[i] : WEIGHT_ADD, apply);
            if (in.reads[i])
                read(acc, state, &after, result++);
        }
        return;
    }
    for (size_t i = 0; i < in.count; i++) {
        void *state = in.records[i] + offset;
        read(acc, state, &before, i);
        accumulator_step(acc, state, size, in.args, i, in.weights ? in.weights[i] : WEIGHT_ADD, apply);
        read(acc, state, &after, i);
    }
}

ALWAYS_INLINE void accumulator_results(accumulator *acc, char *const *records, size_t count, silt_column out,
                                       accumulator_read *read) {
    const size_t offset = acc->offset;
    for (size_t i = 0; i < count; i++)
        read(acc, records[i] + offset, &out, i);
}

/* Defines `name`, the kernels for a state of type `State`. The last arguments are the members from `release` on. */
#define ACCUMULATOR_KERNELS(name, State, apply, read, ...)                                                             \
    static void name##_update(accumulator *acc, const accumulator_rows *rows) {                                        \
        State local;                                                                                                   \
        accumulator_update(acc, rows, &local, sizeof(State), apply);                                                   \
    }                                                                                                                  \
    static void name##_trace(accumulator *acc, const accumulator_rows *rows, silt_column *before,                      \
                             silt_column *after) {                                                                     \
        accumulator_trace(acc, rows, sizeof(State), *before, *after, apply, read);                                     \
    }                                                                                                                  \
    static void name##_results(accumulator *acc, char *const *records, size_t count, silt_column *out) {               \
        accumulator_results(acc, records, count, *out, read);                                                          \
    }                                                                                                                  \
    static const accumulator_kernels name = {sizeof(State), name##_update, name##_trace, name##_results, __VA_ARGS__}

/* Adds `weight` to a count of values. False, with the count unchanged, if there is none to take back. */
ALWAYS_INLINE bool accumulator_count(accumulator *acc, int64_t *count, int weight) {
    int64_t changed = *count + weight;
    if (UNLIKELY(changed < 0)) {
        acc->unmatched++;
        return false;
    }
    *count = changed;
    return true;
}
