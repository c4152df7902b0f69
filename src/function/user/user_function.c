#include "function/user/user_function.h"

#include <dlfcn.h>

static bool fail_arguments(const user_function *function, const expr_env *env, const silt_expr *const *args,
                           int arg_count, silt_span at, silt_error *err) {
    SCOPED(buffer_free) silt_buffer given = {0};
    SCOPED(buffer_free) silt_buffer wanted = {0};
    for (int i = 0; i < arg_count; i++)
        buffer_printf(&given, "%s%s", i ? ", " : "", type_name(env->arena, args[i]->type));
    for (int i = 0; i < function->parameter_count; i++) {
        const silt_field *parameter = &function->parameters[i];
        buffer_printf(&wanted, "%s%s %s", i ? ", " : "", parameter->name, type_name(env->arena, parameter->type));
    }
    error_set(err, SILT_UNDEFINED_FUNCTION, at, "function %s cannot be applied to (%s)", function->name,
              buffer_string(&given));
    return silt_hint(err, "It takes (%s).", buffer_string(&wanted));
}

static bool drops_fraction(const silt_type *from, const silt_type *to) {
    if (type_is_integer(to))
        return type_is_floating(from) || (from->id == TYPE_DECIMAL && from->scale > 0);
    for (int i = 0; i < MIN(from->field_count, to->field_count); i++) {
        if (drops_fraction(from->fields[i].type, to->fields[i].type))
            return true;
    }
    return false;
}

bool user_function_check(const user_function *function, const expr_env *env, const silt_expr **args, int arg_count,
                         silt_span at, silt_error *err) {
    if (arg_count != function->parameter_count)
        return fail_arguments(function, env, args, arg_count, at, err);
    const silt_expr **cast = ARENA_ARRAY(env->arena, const silt_expr *, arg_count);
    for (int i = 0; i < arg_count; i++) {
        const silt_type *type = function->parameters[i].type;
        if (drops_fraction(args[i]->type, type) || !expr_cast(env, args[i], type, CAST_ASSIGN, at, &cast[i], err))
            return fail_arguments(function, env, args, arg_count, at, err);
    }
    for (int i = 0; i < arg_count; i++)
        args[i] = cast[i];
    return true;
}

static void close_library(void *library) {
    dlclose(library);
}

static bool classify(user_function *function, const char *symbol, silt_span at, silt_error *err) {
    const silt_user_function *code = function->code;
    if (code->version != SILT_FUNCTION_VERSION) {
        error_set(err, SILT_BAD_DEFINITION, at, "\"%s\" is not a silt_user_function of version %d", symbol,
                  SILT_FUNCTION_VERSION);
        return silt_hint(err, "Name the struct, not a C function, and set its version to SILT_FUNCTION_VERSION.");
    }
    if (!!code->scalar + !!code->table + !!code->add != 1 || !code->add != !code->result)
        return silt_fail(err, SILT_BAD_DEFINITION, at, "\"%s\" must have scalar, or table, or add and result", symbol);
    if (code->add && (code->state_size == 0 || code->state_size > SILT_MAX_STATE_BYTES)) {
        return silt_fail(err, SILT_BAD_DEFINITION, at, "the state_size of \"%s\" must be from 1 to %d", symbol,
                         SILT_MAX_STATE_BYTES);
    }
    function->kind = code->table ? USER_TABLE : USER_SCALAR;
    if (code->add)
        function->kind = USER_AGGREGATE;
    return true;
}

bool user_function_load(user_function *function, const char *path, const char *symbol, silt_arena *arena, silt_span at,
                        silt_error *err) {
    void *library = dlopen(path, RTLD_NOW | RTLD_LOCAL);
    if (!library)
        return silt_fail(err, SILT_IO, at, "cannot load the library: %s", dlerror());
    arena_defer(arena, close_library, library);
    function->code = dlsym(library, symbol);
    if (!function->code) {
        error_set(err, SILT_UNDEFINED_FUNCTION, at, "\"%s\" does not export \"%s\"", path, symbol);
        return silt_hint(err, "Define it as a const silt_user_function that is not static.");
    }
    return classify(function, symbol, at, err);
}
