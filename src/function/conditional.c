/* Functions that choose among their arguments. */
#include "function/function.h"
#include "function/mask.h"

/* Gives the rows with a 1 in `takes` the value of an argument. */
static bool take_argument(const silt_call *call, int arg, const uint8_t *takes, silt_column *out) {
    if (!memchr(takes, 1, call->row_count))
        return true;
    silt_column values;
    TRY(call_evaluate(call, arg, takes, &values));
    column_blend(call->arena, out, &values, takes, call->row_count);
    return true;
}

static bool choose_case(const silt_call *call, silt_column *out) {
    size_t count = call->row_count;
    uint8_t *restrict is_open = mask_new(call->arena, 1, count);
    uint8_t *restrict takes = arena_alloc(call->arena, count);
    memset(out->values, 0, type_width(out->type) * count);
    for (int arg = 0; arg + 1 < call->arg_count && memchr(is_open, 1, count); arg += 2) {
        silt_column condition;
        TRY(call_evaluate(call, arg, is_open, &condition));
        const uint8_t *values = condition.booleans;
        const uint8_t *nulls = condition.nulls;
        for (size_t i = 0; i < count; i++) {
            takes[i] = is_open[i] & values[i] & (nulls ? !nulls[i] : 1);
            is_open[i] ^= takes[i];
        }
        TRY(take_argument(call, arg + 1, takes, out));
    }
    return take_argument(call, call->arg_count - 1, is_open, out);
}

static bool is_result(const silt_bind *bind, int arg) {
    return arg % 2 == 1 || arg == bind->arg_count - 1;
}

static bool bind_case(silt_bind *bind) {
    if (bind->arg_count % 2 == 0)
        return bind_mismatch(bind);
    bind->type = &type_null;
    for (int i = 0; i < bind->arg_count; i++) {
        const silt_type *type = bind_type(bind, i);
        const silt_type *common = type_common(bind->arena, is_result(bind, i) ? bind->type : &type_boolean, type);
        silt_span at = bind->args[i]->at.length ? bind->args[i]->at : bind->at;
        if (!common && !is_result(bind, i))
            return silt_fail(bind->err, SILT_TYPE_MISMATCH, at, "a condition of CASE must be BOOLEAN, not %s",
                             type_name(bind->arena, type));
        if (!common) {
            error_set(bind->err, SILT_TYPE_MISMATCH, at, "results of CASE have no common type: %s and %s",
                      type_name(bind->arena, bind->type), type_name(bind->arena, type));
            return silt_hint(bind->err, "Cast one to the type of the other.");
        }
        if (is_result(bind, i))
            bind->type = common;
    }
    for (int i = 0; i < bind->arg_count; i++)
        TRY(bind_cast(bind, i, is_result(bind, i) ? bind->type : &type_boolean));
    return true;
}

static bool coalesce(const silt_call *call, silt_column *out) {
    size_t count = call->row_count;
    silt_column first;
    TRY(call_evaluate(call, 0, NULL, &first));
    if (!first.nulls || !memchr(first.nulls, 1, count)) {
        out->values = first.values;
        return true;
    }
    memcpy(out->values, first.values, type_width(out->type) * count);
    out->nulls = arena_copy(call->arena, first.nulls, count);
    uint8_t *is_missing = arena_alloc(call->arena, count);
    for (int arg = 1; arg < call->arg_count; arg++)
        TRY(take_argument(call, arg, memcpy(is_missing, out->nulls, count), out));
    if (!memchr(out->nulls, 1, count))
        out->nulls = NULL;
    return true;
}

static bool bind_nullif(silt_bind *bind) {
    const silt_expr *choice[] = {NULL, expr_constant(bind->arena, bind->type, NULL_VALUE, bind->at), bind->args[0]};
    if (!expr_call(bind->env, "=", bind->args, 2, bind->at, &choice[0], bind->err))
        return bind_mismatch(bind);
    return expr_call(bind->env, "CASE", choice, 3, bind->at, &bind->replacement, bind->err);
}

VECTORISED static void keep_extreme(int64_t *restrict best, const int64_t *values, bool is_greatest, size_t count) {
    for (size_t i = 0; i < count; i++)
        best[i] = is_greatest ? MAX(best[i], values[i]) : MIN(best[i], values[i]);
}

/* The variant is 1 for the greatest, and -1 for the least. */
static bool extreme(const silt_call *call, silt_column *out) {
    size_t count = call->row_count;
    memcpy(out->values, call->args[0].values, type_width(out->type) * count);
    for (int arg = 1; arg < call->arg_count; arg++) {
        if (out->type->storage == STORAGE_I64) {
            keep_extreme(out->i64, call->args[arg].i64, call_variant(call) > 0, count);
            continue;
        }
        for (size_t i = 0; i < count; i++) {
            silt_value best = column_get(out, i);
            silt_value value = column_get(&call->args[arg], i);
            int order = value_compare(out->type, &value, &best);
            if (call_variant(call) > 0 ? order > 0 : order < 0)
                call_set(call, out, i, value);
        }
    }
    return true;
}

static bool bind_extreme(silt_bind *bind) {
    bind->flags |= bind->type->storage == STORAGE_I64 ? 0 : FUNCTION_COSTLY;
    return true;
}

static bool require_value(const silt_call *call, silt_column *out) {
    if (call->args[0].nulls && memchr(call->args[0].nulls, 1, call->row_count)) {
        const silt_text *what = &call->expr->args[1]->value.text;
        return call_fail(call, SILT_NOT_NULL, "%.*s cannot be NULL", (int)what->length, text_data(what));
    }
    out->values = call->args[0].values;
    return true;
}

const silt_expr *expr_not_null(const expr_env *env, const silt_expr *input, const char *what) {
    static const silt_function not_null = {
        .name = "NOT_NULL", .flags = FUNCTION_TAKES_NULL | FUNCTION_CAN_FAIL, .kernel = require_value};
    silt_value text = {.text = text_view(what, strlen(what))};
    const silt_expr *args[] = {input, expr_constant(env->arena, &type_string, text, NO_SPAN)};
    silt_bind bind = bind_start(env, &not_null, args, 2, input->at, NULL);
    bind.type = input->type;
    bind.absorbed_count = 1;
    return bind_finish(&bind);
}

const silt_function conditional_functions[] = {
    {.name = "CASE",
     .signature = "(when ANY, then ANY, else ANY...) -> ANY",
     .flags = FUNCTION_LAZY,
     .kernel = choose_case,
     .bind = bind_case,
     .summary = "The result after the first condition that is TRUE. Results that are not chosen cannot fail.",
     .example = "CASE WHEN 1 > 2 THEN 'yes' ELSE 'no' END",
     .example_result = "no"},
    {.name = "IF",
     .signature = "(condition BOOLEAN, then T, else T) -> T",
     .flags = FUNCTION_LAZY,
     .kernel = choose_case,
     .summary = "The second argument if the condition is TRUE, and otherwise the third.",
     .example = "IF(1 < 2, 'yes', 'no')",
     .example_result = "yes"},
    {.name = "COALESCE",
     .signature = "(x T...) -> T",
     .flags = FUNCTION_LAZY,
     .kernel = coalesce,
     .summary = "The first argument that is not NULL.",
     .example = "COALESCE(NULL, 2, 3)",
     .example_result = "2"},
    {.name = "IFNULL",
     .signature = "(x T, fallback T) -> T",
     .flags = FUNCTION_LAZY,
     .kernel = coalesce,
     .summary = "x, or the fallback if x is NULL.",
     .example = "IFNULL(CAST(NULL AS INT), 0)",
     .example_result = "0"},
    {.name = "NULLIF",
     .signature = "(x ANY, unwanted ANY) -> x",
     .bind = bind_nullif,
     .summary = "x, or NULL if it equals the unwanted value.",
     .example = "NULLIF(5, 5)",
     .example_result = "NULL"},
    {.name = "GREATEST",
     .signature = "(x T...) -> T",
     .kernel = extreme,
     .bind = bind_extreme,
     .variant = 1,
     .summary = "The greatest argument. NULL if any is NULL.",
     .example = "GREATEST(1, 3, 2)",
     .example_result = "3"},
    {.name = "LEAST",
     .signature = "(x T...) -> T",
     .kernel = extreme,
     .bind = bind_extreme,
     .variant = -1,
     .summary = "The least argument. NULL if any is NULL.",
     .example = "LEAST('b', 'a')",
     .example_result = "a"},
    {0},
};
