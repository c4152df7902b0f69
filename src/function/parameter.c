#include "function/parameter.h"

#include "function/function.h"

enum { SLOT_VALUE, SLOT_NUMBER };

static silt_value slot_value(const silt_expr *slot) {
    const void *data = slot->binding->data;
    if (slot->function->variant == SLOT_NUMBER)
        return (silt_value){.i64 = *(const int64_t *)data};
    return *(const silt_value *)data;
}

static bool read_slot(const silt_call *call, silt_column *out) {
    silt_value value = slot_value(call->expr);
    if (call->row_count == 1 && !value.is_null)
        call_set(call, out, 0, value);
    else
        *out = column_repeat(call->arena, out->type, value, call->row_count);
    return true;
}

static const silt_function slots[] = {
    [SLOT_VALUE] = {.name = "SLOT", .flags = FUNCTION_TAKES_NULL, .kernel = read_slot, .variant = SLOT_VALUE},
    [SLOT_NUMBER] = {.name = "SLOT", .flags = FUNCTION_TAKES_NULL, .kernel = read_slot, .variant = SLOT_NUMBER},
};

/* The address is an argument, so that two slots are never taken for equal expressions. */
static const silt_expr *make_slot(const expr_env *env, int variant, const char *name, const silt_type *type,
                                  const void *slot, silt_span at) {
    const silt_expr *args[] = {
        expr_constant(env->arena, &type_symbol, (silt_value){.text = text_view(name, strlen(name))}, at),
        expr_constant(env->arena, &type_bigint, (silt_value){.i64 = (int64_t)(intptr_t)slot}, at),
    };
    silt_bind bind = bind_start(env, &slots[variant], args, COUNT_OF(args), at, NULL);
    bind.type = type;
    bind.data = slot;
    bind.absorbed_count = bind.arg_count;
    return bind_make_call(&bind);
}

const silt_expr *expr_slot(const expr_env *env, const char *name, const silt_type *type, const silt_value *slot,
                           silt_span at) {
    return make_slot(env, SLOT_VALUE, name, type, slot, at);
}

const silt_expr *expr_number_slot(const expr_env *env, const char *name, const silt_type *type, const int64_t *slot,
                                  silt_span at) {
    assert(type->storage == STORAGE_I64);
    return make_slot(env, SLOT_NUMBER, name, type, slot, at);
}

bool expr_is_slot(const silt_expr *expr) {
    return expr->kind == EXPR_CALL && expr->binding->kernel == read_slot;
}

bool expr_reads_no_column(const silt_expr *expr) {
    return !(expr->kind == EXPR_COLUMN || (expr->kind == EXPR_CALL && expr->binding->reads_column));
}

bool expr_peek(const silt_expr *expr, silt_value *out) {
    if (expr->kind == EXPR_CONSTANT)
        *out = expr->value;
    else if (expr_is_slot(expr))
        *out = slot_value(expr);
    else
        return false;
    return true;
}
