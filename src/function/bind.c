/* Turns a name and arguments into a call: finds the form that fits, runs its bind step, and folds constants. */
#include "base/hash.h"
#include "base/suggest.h"
#include "function/evaluate.h"
#include "function/parameter.h"
#include "function/signature.h"

#include <strings.h>

silt_bind bind_start(const expr_env *env, const silt_function *function, const silt_expr *const *args, int arg_count,
                     silt_span at, silt_error *err) {
    const silt_expr **copy = ARENA_ARRAY(env->arena, const silt_expr *, arg_count);
    for (int i = 0; i < arg_count; i++)
        copy[i] = args[i];
    return (silt_bind){.env = env,
                       .arena = env->arena,
                       .function = function,
                       .at = at,
                       .err = err,
                       .args = copy,
                       .arg_count = arg_count,
                       .kernel = function->kernel,
                       .flags = function->flags};
}

const silt_expr *bind_make_call(const silt_bind *bind) {
    assert(bind->type && bind->kernel);
    expr_binding binding = {.kernel = bind->kernel,
                            .data = bind->data,
                            .zone = bind->env->zone,
                            .flags = bind->flags,
                            .operand_count = bind->arg_count - bind->absorbed_count,
                            .tree_flags = bind->flags,
                            .hash = hash_word((uintptr_t)bind->function, bind->type->id)};
    int depth = 0;
    for (int i = 0; i < bind->arg_count; i++) {
        depth = MAX(depth, bind->args[i]->depth);
        binding.tree_flags |= expr_tree_flags(bind->args[i]);
        binding.reads_column |= !expr_reads_no_column(bind->args[i]);
        binding.hash = hash_word(binding.hash, expr_hash(bind->args[i]));
    }
    silt_expr call = {.kind = EXPR_CALL,
                      .type = bind->type,
                      .at = bind->at,
                      .depth = depth + 1,
                      .is_volatile = (binding.tree_flags & (FUNCTION_VOLATILE | FUNCTION_RANDOM)) != 0,
                      .function = bind->function,
                      .binding = arena_copy(bind->arena, &binding, sizeof binding),
                      .args = bind->args,
                      .arg_count = bind->arg_count};
    return arena_copy(bind->arena, &call, sizeof call);
}

bool bind_unfolded(silt_bind *bind) {
    bind->replacement = bind_make_call(bind);
    return true;
}

const silt_expr *bind_finish(const silt_bind *bind) {
    if (bind->replacement)
        return bind->replacement;
    bool is_strict = !(bind->flags & (FUNCTION_TAKES_NULL | FUNCTION_LAZY));
    bool is_constant = true;
    for (int i = 0; i < bind->arg_count - bind->absorbed_count; i++) {
        const silt_expr *arg = bind->args[i];
        if (is_strict && arg->kind == EXPR_CONSTANT && arg->value.is_null)
            return expr_constant(bind->arena, bind->type, NULL_VALUE, bind->at);
        is_constant &= arg->kind == EXPR_CONSTANT;
    }
    const silt_expr *call = bind_make_call(bind);
    if (!is_constant || call->is_volatile)
        return call;
    silt_value value;
    silt_error ignored;
    if (!evaluate_constant(call, bind->arena, &value, &ignored))
        return call;
    return expr_constant(bind->arena, bind->type, value, bind->at);
}

bool bind_cast(silt_bind *bind, int arg, const silt_type *type) {
    const silt_expr *input = bind->args[arg];
    silt_span at = input->at.length ? input->at : bind->at;
    return expr_cast(bind->env, input, type, CAST_EXPLICIT, at, &bind->args[arg], bind->err);
}

bool bind_unify(silt_bind *bind, int first, int step, const silt_type **type) {
    const silt_type *common = &type_null;
    for (int i = first; i < bind->arg_count; i += step) {
        common = type_common(bind->arena, common, bind_type(bind, i));
        if (!common)
            return bind_mismatch(bind);
    }
    for (int i = first; i < bind->arg_count; i += step)
        TRY(bind_cast(bind, i, common));
    *type = common;
    return true;
}

bool bind_mismatch(const silt_bind *bind) {
    enum { MAX_TYPES_SHOWN = 12 };
    const char *name = bind->function->name;
    SCOPED(buffer_free) silt_buffer given = {0};
    for (int i = 0; i < MIN(bind->arg_count, MAX_TYPES_SHOWN); i++)
        buffer_printf(&given, "%s%s", i ? ", " : "", type_name(bind->arena, bind_type(bind, i)));
    if (bind->arg_count > MAX_TYPES_SHOWN)
        buffer_puts(&given, ", ...");

    SCOPED(buffer_free) silt_buffer accepted = {0};
    function_cursor cursor = {0};
    for (const silt_function *form = function_next(&cursor, name); form; form = function_next(&cursor, name)) {
        int length = (int)(strstr(form->signature, " -> ") - form->signature);
        buffer_printf(&accepted, "%s%.*s", accepted.length ? " or " : "", length, form->signature);
    }
    const char *noun = bind->function->flags & (FUNCTION_OPERATOR | FUNCTION_POSTFIX) ? "operator" : "function";
    error_set(bind->err, SILT_UNDEFINED_FUNCTION, bind->at, "%s %s cannot be applied to (%s)", noun, name,
              buffer_string(&given));
    const char *forms = buffer_string(&accepted);
    bool has_common_type = strstr(forms, " T,") || strstr(forms, " T)") || strstr(forms, " T.");
    return silt_hint(bind->err, "It takes %s%s.", forms, has_common_type ? ", where T is a type that they share" : "");
}

bool bind_keyword(const silt_bind *bind, int arg, const char *const *keywords, int *index) {
    const silt_value *value = bind_constant(bind, arg);
    const char *keyword = value ? arena_strndup(bind->arena, text_data(&value->text), value->text.length) : "";
    SCOPED(buffer_free) silt_buffer known = {0};
    for (int i = 0; keywords[i]; i++) {
        if (strcasecmp(keyword, keywords[i]) == 0) {
            *index = i;
            return true;
        }
        buffer_printf(&known, "%s%s", i ? ", " : "", keywords[i]);
    }
    error_set(bind->err, SILT_BAD_PARAMETER, bind->at, "function %s does not take %s", bind->function->name, keyword);
    return silt_hint(bind->err, "Use one of %s.", buffer_string(&known));
}

static bool fail_unknown(const char *name, silt_span at, silt_error *err) {
    suggestion search = {.typed = name};
    function_cursor cursor = {0};
    for (const silt_function *form = function_next(&cursor, NULL); form; form = function_next(&cursor, NULL)) {
        if (!(form->flags & (FUNCTION_OPERATOR | FUNCTION_POSTFIX)))
            suggest_offer(&search, form->name);
        if (form->alias)
            suggest_offer(&search, form->alias);
    }
    error_set(err, SILT_UNDEFINED_FUNCTION, at, "function \"%s\" does not exist", name);
    return suggest_hint(&search, err);
}

bool expr_call(const expr_env *env, const char *name, const silt_expr *const *args, int arg_count, silt_span at,
               const silt_expr **out, silt_error *err) {
    function_cursor cursor = {0};
    const silt_function *first = function_next(&cursor, name);
    if (!first)
        return fail_unknown(name, at, err);
    const silt_function *form = first;
    while (form && !signature_accepts(form->signature, args, arg_count))
        form = function_next(&cursor, name);

    silt_bind bind = bind_start(env, form ? form : first, args, arg_count, at, err);
    if (!form)
        return bind_mismatch(&bind);
    TRY(signature_apply(&bind));
    if (form->bind)
        TRY(form->bind(&bind));
    *out = bind_finish(&bind);
    if ((*out)->depth > EXPR_MAX_DEPTH)
        return silt_fail(err, SILT_LIMIT, at, "expression is nested more than %d deep", EXPR_MAX_DEPTH);
    return true;
}

/* Whether the bind step could have relied on an argument that is now another. */
static bool changes_a_constant(const silt_expr *call, const silt_expr *const *args) {
    for (int i = 0; i < call->arg_count; i++) {
        if (call->args[i]->kind == EXPR_CONSTANT && !expr_equal(call->args[i], args[i]))
            return true;
    }
    return false;
}

const silt_expr *expr_with_args(silt_arena *arena, const silt_expr *call, const silt_expr *const *args) {
    const expr_binding *binding = call->binding;
    expr_env env = {arena, binding->zone};
    silt_error err;
    silt_bind bind = bind_start(&env, call->function, args, call->arg_count, call->at, &err);
    bind.type = call->type;
    if (call->function->bind && changes_a_constant(call, args)) {
        const silt_expr *result;
        if (!call->function->bind(&bind) ||
            !expr_cast(&env, bind_finish(&bind), call->type, CAST_EXPLICIT, call->at, &result, &err))
            silt_die("%s was given arguments that it cannot take: %s", call->function->name, err.message);
        return result;
    }
    bind.kernel = binding->kernel;
    bind.data = binding->data;
    bind.flags = binding->flags;
    bind.absorbed_count = call->arg_count - binding->operand_count;
    return bind_make_call(&bind);
}
