#include "function/aggregate.h"

#include "function/aggregate/sum.h"

#include <stdarg.h>
#include <stdio.h>
#include <strings.h>

static const aggregate_function *const functions[] = {
    &avg_aggregate,
    &count_aggregate,
    &first_value_aggregate,
    &last_value_aggregate,
    &max_aggregate,
    &min_aggregate,
    &sum_aggregate,
    &sum0_aggregate,
    &approx_count_distinct_aggregate,
    &array_agg_aggregate,
    &collect_aggregate,
    &json_arrayagg_aggregate,
    &json_objectagg_aggregate,
    &listagg_aggregate,
    &percentile_aggregate,
    &single_value_aggregate,
    &stddev_aggregate,
    &stddev_pop_aggregate,
    &stddev_samp_aggregate,
    &var_pop_aggregate,
    &var_samp_aggregate,
    &variance_aggregate,
};

const aggregate_function *aggregate_find(const char *name) {
    for (size_t i = 0; i < COUNT_OF(functions); i++) {
        if (strcasecmp(functions[i]->name, name) == 0)
            return functions[i];
    }
    return NULL;
}

const aggregate_function *aggregate_at(size_t index) {
    return index < COUNT_OF(functions) ? functions[index] : NULL;
}

const char *aggregate_name(const aggregate_function *function) {
    return function->name;
}

bool aggregate_needs_order(const aggregate_function *function) {
    return function->needs_order;
}

bool aggregate_takes_rank(const aggregate_function *function) {
    return function->needs_order && function->choose;
}

bool aggregate_check_retracts(const aggregate_call *call, silt_error *err) {
    if (!call->function->cannot_retract)
        return true;
    error_set(err, SILT_UNSUPPORTED, call->at, "function %s cannot take rows back, as it must here",
              call->function->name);
    return silt_hint(err, "Give it a retract step.");
}

bool aggregate_drops_duplicates(const aggregate_call *call) {
    const aggregate_function *function = call->function;
    return (call->is_distinct || function->implies_distinct) && call->args.count && !function->ignores_duplicates;
}

const aggregate_function *aggregate_ignoring_nulls(const aggregate_function *function) {
    return function->keeps_nulls ? function->ignoring_nulls : function;
}

bool aggregate_split(silt_arena *arena, const aggregate_call *call, const silt_field *input, aggregate_parts *out) {
    const aggregate_function *function = call->function;
    *out = (aggregate_parts){.partials = {*call, *call},
                             .partial_count = 1,
                             .final = {.function = function, .type = call->type, .filter = -1, .at = call->at}};
    if (function == &min_aggregate || function == &max_aggregate)
        return true;
    if (function == &count_aggregate || function == &approx_count_distinct_aggregate) {
        out->final.function = &sum0_aggregate;
        return true;
    }
    TRY(function == &sum_aggregate || function == &sum0_aggregate || function == &avg_aggregate);
    /* Sums of floats depend on their order, and a share of 128-bit numbers may overflow where the whole does not. */
    const silt_type *type = input[call->args.items[0]].type;
    TRY(type->storage == STORAGE_I64);
    out->partials[0].type = type_decimal(arena, DECIMAL_MAX_PRECISION, type->scale);
    if (function == &avg_aggregate) {
        out->partials[0].function = &sum_aggregate;
        out->partials[1].function = &count_aggregate;
        out->partials[1].type = &type_bigint;
        out->partial_count = 2;
        out->final.function = &avg_of_sums_aggregate;
    }
    return true;
}

void accumulator_fail(accumulator *acc, const char *sqlstate, const char *format, ...) {
    if (acc->failure)
        return;
    char message[sizeof acc->failure->message];
    va_list args;
    va_start(args, format);
    (void)vsnprintf(message, sizeof message, format, args);
    va_end(args);
    acc->failure = ARENA_NEW(acc->scratch, silt_error);
    error_set(acc->failure, sqlstate, acc->call->at, "%s: %s", acc->call->function->name, message);
}

bool aggregate_mismatch(const aggregate_binding *bind, int arg, const char *wanted) {
    error_set(bind->err, SILT_TYPE_MISMATCH, bind->at, "%s takes %s, not %s", bind->function->name, wanted,
              type_name(bind->env->arena, bind->args[arg]->type));
    return silt_hint(bind->err, "Convert the argument with CAST.");
}

bool aggregate_bind(const expr_env *env, const aggregate_function *function, const silt_expr **args, int arg_count,
                    silt_span at, const silt_type **type, silt_error *err) {
    if (arg_count < function->min_args || arg_count > function->max_args) {
        error_set(err, SILT_UNDEFINED_FUNCTION, at, "%s cannot take %d argument%s", function->name, arg_count,
                  arg_count == 1 ? "" : "s");
        return silt_hint(err, "It is called as %s%s.", function->name, function->signature);
    }
    aggregate_binding bind = {env, function, args, arg_count, at, err};
    if (function->bind) {
        TRY(function->bind(&bind));
        *type = bind.type;
        return true;
    }
    for (int i = 0; i < arg_count; i++) {
        if (args[i]->type->id == TYPE_NULL)
            TRY(expr_cast(env, args[i], &type_int, CAST_EXPLICIT, args[i]->at, &args[i], err));
    }
    const silt_type *input = arg_count ? args[0]->type : NULL;
    *type = function->result_type(env->arena, input);
    return *type || aggregate_mismatch(&bind, 0, function->takes);
}
