#include "function/user/invocation.h"

#include <ctype.h>

static bool scalar_kernel(const silt_call *call, silt_column *out) {
    const user_function *function = call->data;
    invocation run = invocation_start(function, call->arena, call->expr->at, call->err);
    invocation_set_args(&run, call->args, 0, call->row_count);
    silt_datum *results = ARENA_ZEROS(call->arena, silt_datum, call->row_count);
    run.call.results = results;
    return invocation_run(&run, function->code->scalar) &&
           invocation_take_column(&run, results, 1, call->row_count, out);
}

void user_scalar_prepare(user_function *function, silt_arena *arena) {
    /* The planner knows built-in functions by their names, which are in upper case. */
    char *name = arena_strdup(arena, function->name);
    for (char *letter = name; *letter; letter++)
        *letter = (char)tolower((unsigned char)*letter);
    function->scalar = (silt_function){
        .name = name,
        .flags = FUNCTION_CAN_FAIL | FUNCTION_COSTLY | FUNCTION_TAKES_NULL |
                 (function->code->is_volatile ? FUNCTION_VOLATILE | FUNCTION_RANDOM : 0),
        .kernel = scalar_kernel,
    };
}

const silt_expr *user_scalar_call(const user_function *function, const expr_env *env, const silt_expr *const *args,
                                  silt_span at) {
    silt_bind bind = bind_start(env, &function->scalar, args, function->parameter_count, at, NULL);
    bind.type = function->returns;
    bind.data = function;
    return bind_finish(&bind);
}
