#include "plan/bind/user_function.h"

#include "base/suggest.h"
#include "function/evaluate.h"

enum {
    MAX_INLINED_CALLS = 100000,  /* In one statement. */
    MAX_INLINED_PARTS = 2000000, /* Of one call, with each argument counted wherever it is used. */
};

typedef struct inlined_call {
    const catalog_function *function;
    const struct inlined_call *caller;
    int depth; /* Of this body and those of its callers, together. */
} inlined_call;

static bool is_built_in(const char *name) {
    return function_next(&(function_cursor){0}, name) != NULL;
}

const catalog_function *bind_find_function(const silt_binder *binder, const ast_expr *call) {
    if (!catalog_functions_of(binder->catalog)->count)
        return NULL;
    /* In the body of a function that hides a built-in one, its name means that one. */
    const inlined_call *inner = binder->inlining;
    if (inner && !call->path.count && name_equal_in_any_case(inner->function->name, call->name.text) &&
        is_built_in(call->name.text))
        return NULL;
    ast_names path = {0};
    for (size_t i = 0; i < call->path.count; i++)
        ARENA_PUSH(binder->arena, &path, call->path.items[i]);
    ARENA_PUSH(binder->arena, &path, call->name);
    return catalog_find_function(binder->catalog, binder->schema, path);
}

const aggregate_function *bind_find_aggregate(const silt_binder *binder, const ast_expr *call) {
    const catalog_function *own = bind_find_function(binder, call);
    if (own)
        return own->callable.kind == USER_AGGREGATE ? &own->callable.aggregate : NULL;
    return call->path.count ? NULL : aggregate_find(call->name.text);
}

void bind_suggest_function(const silt_binder *binder, const ast_expr *call, silt_error *err) {
    if (strcmp(err->sqlstate, SILT_UNDEFINED_FUNCTION) != 0 || is_built_in(call->name.text))
        return;
    if (binder->inlining && name_equal_in_any_case(binder->inlining->function->name, call->name.text)) {
        error_set_hint(err, "A function cannot call itself.");
        return;
    }
    const catalog_functions *all = catalog_functions_of(binder->catalog);
    suggestion search = {.typed = call->name.text};
    for (size_t i = 0; i < all->count; i++) {
        if (!name_equal_in_any_case(all->items[i]->name, call->name.text))
            suggest_offer(&search, all->items[i]->name);
    }
    suggest_hint(&search, err);
}

bool bind_user_arguments(silt_binder *binder, const bind_scope *scope, const user_function *function,
                         const ast_expr *call, plan_exprs *out, silt_error *err) {
    name_list parameters = NAMES_OF(function->parameters, function->parameter_count, name);
    size_t count = call->args.count;
    *out = (plan_exprs){ARENA_ZEROS(binder->arena, const silt_expr *, count), count, count};
    for (size_t i = 0; i < count; i++) {
        const ast_expr *arg = call->args.items[i];
        ast_name name = arg->argument_name;
        int position = name.text && count == parameters.count ? name_find(parameters, name.text) : (int)i;
        if (position < 0) {
            error_set(err, SILT_UNDEFINED_FUNCTION, name.at, "function %s has no parameter \"%s\"", function->name,
                      name.text);
            return name_suggest(parameters, name.text, err);
        }
        if (out->items[position]) {
            return silt_fail(err, SILT_SYNTAX, arg->at, "parameter \"%s\" is given twice",
                             function->parameters[position].name);
        }
        TRY(bind_expr(binder, scope, arg, &out->items[position], err));
    }
    return true;
}

/* A function that is being created stands for the one that it will replace. */
static bool check_inlining(const silt_binder *binder, const inlined_call *call, silt_span at, silt_error *err) {
    const catalog_function *function = call->function;
    for (const inlined_call *caller = call->caller; caller; caller = caller->caller) {
        if (caller->function->schema == function->schema &&
            name_equal_in_any_case(caller->function->name, function->name))
            return silt_fail(err, "42P19", at, "function %s calls itself, which a function cannot", function->name);
    }
    if (call->depth > EXPR_MAX_DEPTH)
        return silt_fail(err, SILT_LIMIT, at, "functions' bodies are nested more than %d deep", EXPR_MAX_DEPTH);
    if (binder->inlined_count > MAX_INLINED_CALLS)
        return silt_fail(err, SILT_LIMIT, at, "the statement has more than %d calls of functions", MAX_INLINED_CALLS);
    return true;
}

bool bind_function_body(silt_binder *binder, const catalog_function *function, silt_span at, const silt_expr **out,
                        silt_error *err) {
    const user_function *callable = &function->callable;
    const inlined_call *caller = binder->inlining;
    inlined_call call = {function, caller, (caller ? caller->depth : 0) + function->body->depth + 1};
    binder->inlined_count++;
    TRY(check_inlining(binder, &call, at, err));

    silt_binder inner = binder_new(binder->catalog, binder->plan.settings, binder->arena);
    inner.plan.env.zone = function->zone;
    inner.schema = function->lookup_schema;
    inner.inlining = &call;
    inner.inlined_count = binder->inlined_count;
    bind_scope scope = {
        .fields = callable->parameters, .width = callable->parameter_count, .clause = "the body of a function"};
    TRY(bind_expr(&inner, &scope, function->body, out, err));
    binder->inlined_count = inner.inlined_count;
    const silt_type *type = (*out)->type;
    if (!callable->returns || expr_cast(&inner.plan.env, *out, callable->returns, CAST_ASSIGN, (*out)->at, out, err))
        return true;
    error_set(err, SILT_TYPE_MISMATCH, function->body->at, "function %s returns %s, but its body is %s", function->name,
              type_name(binder->arena, callable->returns), type_name(binder->arena, type));
    return silt_hint(err, "Convert the body with CAST.");
}

static bool inline_call(silt_binder *binder, const catalog_function *function, plan_exprs args, silt_span at,
                        const silt_expr **out, silt_error *err) {
    const silt_expr *body = NULL;
    TRY(bind_function_body(binder, function, at, &body, err));
    *out = expr_substitute(binder->arena, body, args.items);
    if ((*out)->depth > EXPR_MAX_DEPTH || expr_size(*out, MAX_INLINED_PARTS) > MAX_INLINED_PARTS)
        return silt_fail(err, SILT_LIMIT, at, "the call of %s is too large once its body is put in", function->name);

    /* A call on constants is a constant, as that of a built-in function is. */
    silt_value value;
    silt_error left_for_rows;
    if ((*out)->kind == EXPR_CALL && !(*out)->is_volatile && expr_reads_within(*out, 0, 0) &&
        evaluate_constant(*out, binder->arena, &value, &left_for_rows))
        *out = expr_constant(binder->arena, (*out)->type, value, at);
    return true;
}

bool bind_user_call(silt_binder *binder, const bind_scope *scope, const catalog_function *function,
                    const ast_expr *call, const silt_expr **out, silt_error *err) {
    const user_function *callable = &function->callable;
    if (callable->kind == USER_TABLE) {
        error_set(err, SILT_UNDEFINED_FUNCTION, call->at, "%s is a table function", function->name);
        return silt_hint(err, "Call it in FROM, as LATERAL TABLE(%s(...)).", function->name);
    }
    plan_exprs args;
    TRY(bind_user_arguments(binder, scope, callable, call, &args, err));
    TRY(user_function_check(callable, &binder->plan.env, args.items, (int)args.count, call->at, err));
    if (function->body)
        return inline_call(binder, function, args, call->at, out, err);
    *out = user_scalar_call(callable, &binder->plan.env, args.items, call->at);
    return (*out)->depth <= EXPR_MAX_DEPTH ||
           silt_fail(err, SILT_LIMIT, call->at, "expression is nested more than %d deep", EXPR_MAX_DEPTH);
}
