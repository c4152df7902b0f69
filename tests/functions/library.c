/* Functions for test_user_functions.py: some that take any type, and some that break the rules. */
#include <silt.h>

#include <stdatomic.h>

#define VERSION .version = SILT_FUNCTION_VERSION

static bool copy_argument(silt_function_call *call) {
    for (size_t row = 0; row < call->row_count; row++)
        call->results[row] = call->args[0][row];
    return true;
}

/* Declared with two different types, it gives bits that the result's type may not allow. */
const silt_user_function identity = {VERSION, .scalar = copy_argument};

static bool count_calls(silt_function_call *call) {
    static atomic_long next;
    for (size_t row = 0; row < call->row_count; row++)
        call->results[row].integer = next++;
    return true;
}

const silt_user_function ticket = {VERSION, .signature = "() RETURNS BIGINT", .is_volatile = true,
                                   .scalar = count_calls};

static bool count_up(silt_function_call *call) {
    for (; call->row < call->row_count; call->row++, call->position = 0) {
        for (; (int64_t)call->position < call->args[0][call->row].integer; call->position++) {
            silt_datum *fields = call->add_row(call);
            if (!fields)
                return true;
            fields[0].integer = (int64_t)call->position;
        }
    }
    return true;
}

const silt_user_function series = {VERSION, .signature = "(n INT) RETURNS TABLE(i INT)", .table = count_up};

enum { BUCKETS = SILT_MAX_STATE_BYTES / sizeof(int32_t) };

static bool add_to_buckets(silt_function_call *call) {
    for (size_t row = 0; row < call->row_count; row++) {
        int32_t *counts = call->states[row];
        counts[call->args[0][row].is_null ? BUCKETS - 1 : 0]++;
    }
    return true;
}

static bool read_buckets(silt_function_call *call) {
    for (size_t row = 0; row < call->row_count; row++) {
        const int32_t *counts = call->states[row];
        silt_datum *items = call->allocate(call, 2 * sizeof *items);
        items[0].integer = counts[0];
        items[1].integer = counts[BUCKETS - 1];
        call->results[row] = (silt_datum){.nested = {items, 2}};
    }
    return true;
}

/* How many values are known and how many NULL, in the largest state there can be. It cannot retract. */
const silt_user_function census = {VERSION, .signature = "(x INT) RETURNS ARRAY<INT>",
                                   .state_size = SILT_MAX_STATE_BYTES, .add = add_to_buckets, .result = read_buckets};

static bool do_nothing(silt_function_call *call) {
    (void)call;
    return true;
}

static bool give_up(silt_function_call *call) {
    (void)call;
    return false;
}

const silt_user_function stuck = {VERSION, .signature = "() RETURNS TABLE(i INT)", .table = do_nothing};
const silt_user_function silent = {VERSION, .signature = "() RETURNS INT", .scalar = give_up};
const silt_user_function unversioned = {.scalar = do_nothing};
const silt_user_function empty = {VERSION};
const silt_user_function stateless = {VERSION, .add = do_nothing, .result = do_nothing};
const silt_user_function misspelt = {VERSION, .signature = "(x INTEGR) RETURNS INT", .scalar = do_nothing};
