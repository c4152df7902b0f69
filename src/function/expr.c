/* Leaves, and the walks over an expression. Arguments may be shared, so each walk remembers where it has been. */
#include "base/hash.h"
#include "function/expr_map.h"
#include "function/function.h"

const silt_expr *expr_column(silt_arena *arena, int column, const silt_type *type, silt_span at) {
    silt_expr expr = {.kind = EXPR_COLUMN, .type = type, .at = at, .depth = 1, .column = column};
    return arena_copy(arena, &expr, sizeof expr);
}

const silt_expr *expr_constant(silt_arena *arena, const silt_type *type, silt_value value, silt_span at) {
    silt_expr expr = {.kind = EXPR_CONSTANT, .type = type, .at = at, .depth = 1};
    expr.value = value.is_null || type->id == TYPE_NULL ? NULL_VALUE : value_copy(arena, type, value);
    return arena_copy(arena, &expr, sizeof expr);
}

bool expr_is_call(const silt_expr *expr, const char *name) {
    return expr->kind == EXPR_CALL && strcmp(expr->function->name, name) == 0;
}

bool expr_can_fail(const silt_expr *expr) {
    return (expr_tree_flags(expr) & FUNCTION_CAN_FAIL) != 0;
}

/* The bytes by which constants are told apart, so that 0.0 and -0.0 stay two. */
static silt_text constant_bytes(const silt_expr *expr) {
    if (expr->type->storage == STORAGE_TEXT)
        return expr->value.text;
    return text_view((const char *)&expr->value, type_width(expr->type));
}

uint64_t expr_hash(const silt_expr *expr) {
    if (expr->kind == EXPR_CALL)
        return expr->binding->hash;
    if (expr->kind == EXPR_COLUMN)
        return hash_word(HASH_SEED, (uint64_t)expr->column);
    silt_text bytes = constant_bytes(expr);
    return hash_word(hash_bytes(text_data(&bytes), bytes.length), expr->type->id);
}

static bool constants_equal(const silt_expr *a, const silt_expr *b) {
    silt_text left = constant_bytes(a);
    silt_text right = constant_bytes(b);
    return a->value.is_null == b->value.is_null && text_equal(&left, &right);
}

/* Expressions that are known to be equal form a chain in `same`, and the last one stands for them all. */
static const silt_expr *representative(const expr_map *same, const silt_expr *expr) {
    for (const silt_expr *next = expr; next; next = expr_map_get(same, (uintptr_t)expr))
        expr = next;
    return expr;
}

static bool equal(expr_map *same, const silt_expr *a, const silt_expr *b) {
    a = representative(same, a);
    b = representative(same, b);
    if (a == b)
        return true;
    if (a->kind != b->kind || !type_equal(a->type, b->type))
        return false;
    if (a->kind == EXPR_COLUMN)
        return a->column == b->column;
    if (a->kind == EXPR_CONSTANT)
        return constants_equal(a, b);
    if (a->binding->hash != b->binding->hash || a->function != b->function || a->arg_count != b->arg_count ||
        a->binding->zone != b->binding->zone || (a->binding->flags & FUNCTION_RANDOM))
        return false;
    for (int i = 0; i < a->arg_count; i++) {
        if (!equal(same, a->args[i], b->args[i]))
            return false;
    }
    expr_map_put(same, (uintptr_t)a, b);
    return true;
}

bool expr_equal(const silt_expr *a, const silt_expr *b) {
    SCOPED(expr_map_free) expr_map same = {0};
    return equal(&same, a, b);
}

static void mark_columns(expr_map *seen, const silt_expr *expr, bool *used) {
    if (expr->kind == EXPR_COLUMN)
        used[expr->column] = true;
    if (expr->kind != EXPR_CALL || expr_map_get(seen, (uintptr_t)expr))
        return;
    expr_map_put(seen, (uintptr_t)expr, expr);
    for (int i = 0; i < expr->arg_count; i++)
        mark_columns(seen, expr->args[i], used);
}

void expr_mark_columns(const silt_expr *expr, bool *used) {
    SCOPED(expr_map_free) expr_map seen = {0};
    mark_columns(&seen, expr, used);
}

static const silt_expr *substitute(silt_arena *arena, expr_map *done, const silt_expr *expr,
                                   const silt_expr *const *replacements) {
    if (expr->kind != EXPR_CALL)
        return expr->kind == EXPR_COLUMN ? replacements[expr->column] : expr;
    const silt_expr *result = expr_map_get(done, (uintptr_t)expr);
    if (result)
        return result;
    const silt_expr **args = ARENA_ARRAY(arena, const silt_expr *, expr->arg_count);
    bool is_changed = false;
    for (int i = 0; i < expr->arg_count; i++) {
        args[i] = substitute(arena, done, expr->args[i], replacements);
        is_changed |= args[i] != expr->args[i];
    }
    result = is_changed ? expr_with_args(arena, expr, args) : expr;
    expr_map_put(done, (uintptr_t)expr, result);
    return result;
}

const silt_expr *expr_substitute(silt_arena *arena, const silt_expr *expr, const silt_expr *const *replacements) {
    SCOPED(expr_map_free) expr_map done = {0};
    return substitute(arena, &done, expr, replacements);
}
