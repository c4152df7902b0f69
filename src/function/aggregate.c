#include "function/aggregate.h"

#include "function/aggregate/accumulator.h"

#include <strings.h>

static const aggregate_function *const functions[] = {
    &avg_aggregate, &count_aggregate, &first_value_aggregate, &last_value_aggregate,
    &max_aggregate, &min_aggregate,   &sum_aggregate,         &sum0_aggregate,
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

bool aggregate_bind(const expr_env *env, const aggregate_function *function, const silt_expr **args, int arg_count,
                    silt_span at, const silt_type **type, silt_error *err) {
    if (arg_count < function->min_args || arg_count > function->max_args) {
        error_set(err, SILT_UNDEFINED_FUNCTION, at, "%s cannot take %d argument%s", function->name, arg_count,
                  arg_count == 1 ? "" : "s");
        return silt_hint(err, "It is called as %s%s.", function->name, function->signature);
    }
    for (int i = 0; i < arg_count; i++) {
        if (args[i]->type->id == TYPE_NULL)
            TRY(expr_cast(env, args[i], &type_int, CAST_EXPLICIT, args[i]->at, &args[i], err));
    }
    const silt_type *input = arg_count ? args[0]->type : NULL;
    *type = function->result_type(env->arena, input);
    if (*type)
        return true;
    error_set(err, SILT_TYPE_MISMATCH, at, "%s takes %s, not %s", function->name, function->takes,
              type_name(env->arena, input));
    return silt_hint(err, "Convert the argument with CAST.");
}
