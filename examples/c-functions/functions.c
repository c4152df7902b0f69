/* A scalar, a table and an aggregate function for Silt. job.sql uses them.
 *
 *     cc -shared -fPIC -O2 -I ../../include functions.c -o libfunctions.so */
#include <silt.h>

#include <string.h>

static silt_datum text_between(const char *start, const char *end) {
    return (silt_datum){.text = {start, (size_t)(end - start)}};
}

static bool split_addresses(silt_function_call *call) {
    for (size_t row = 0; row < call->row_count; row++) {
        const silt_datum *address = &call->args[0][row];
        if (address->is_null) {
            call->results[row].is_null = true;
            continue;
        }
        const char *start = address->text.bytes;
        const char *at = memchr(start, '@', address->text.length);
        if (!at)
            return call->fail(call, "an address has no @");
        silt_datum *fields = call->allocate(call, 2 * sizeof *fields);
        fields[0] = text_between(start, at);
        fields[1] = text_between(at + 1, start + address->text.length);
        call->results[row] = (silt_datum){.nested = {fields, 2}};
    }
    return true;
}

const silt_user_function split_address = {
    .version = SILT_FUNCTION_VERSION,
    .signature = "(address STRING) RETURNS ROW<mailbox STRING, domain STRING>",
    .scalar = split_addresses,
};

/* The call's position is the byte at which the next word is looked for. */
static bool list_words(silt_function_call *call) {
    for (; call->row < call->row_count; call->row++, call->position = 0) {
        const silt_datum *line = &call->args[0][call->row];
        while (call->position < line->text.length) {
            const char *start = line->text.bytes + call->position;
            const char *space = memchr(start, ' ', line->text.length - call->position);
            const char *end = space ? space : line->text.bytes + line->text.length;
            if (end > start) {
                silt_datum *fields = call->add_row(call);
                if (!fields)
                    return true;
                fields[0] = text_between(start, end);
                fields[1].integer = (int64_t)call->position;
            }
            call->position += (size_t)(end - start) + 1;
        }
    }
    return true;
}

const silt_user_function words = {
    .version = SILT_FUNCTION_VERSION,
    .signature = "(line STRING) RETURNS TABLE(word STRING, byte_offset INT)",
    .table = list_words,
};

typedef struct {
    double total;
    int64_t weight;
} weighted_sum;

static bool change_sums(silt_function_call *call, int sign) {
    for (size_t row = 0; row < call->row_count; row++) {
        weighted_sum *sum = call->states[row];
        const silt_datum *value = &call->args[0][row];
        int64_t weight = value->is_null ? 0 : sign * call->args[1][row].integer;
        sum->total += value->floating * (double)weight;
        sum->weight += weight;
    }
    return true;
}

static bool add_values(silt_function_call *call) {
    return change_sums(call, 1);
}

static bool retract_values(silt_function_call *call) {
    return change_sums(call, -1);
}

static bool divide_sums(silt_function_call *call) {
    for (size_t row = 0; row < call->row_count; row++) {
        const weighted_sum *sum = call->states[row];
        if (sum->weight)
            call->results[row].floating = sum->total / (double)sum->weight;
        else
            call->results[row].is_null = true;
    }
    return true;
}

static void merge_sums(void *state, const void *other) {
    weighted_sum *sum = state;
    const weighted_sum *more = other;
    sum->total += more->total;
    sum->weight += more->weight;
}

const silt_user_function weighted_avg = {
    .version = SILT_FUNCTION_VERSION,
    .signature = "(x DOUBLE, weight INT) RETURNS DOUBLE",
    .state_size = sizeof(weighted_sum),
    .ignores_order = true,
    .add = add_values,
    .retract = retract_values,
    .result = divide_sums,
    .merge = merge_sums,
};
