#include "plan/exprs.h"

plan_exprs exprs_copy(silt_arena *arena, plan_exprs exprs) {
    plan_exprs copy = {0};
    for (size_t i = 0; i < exprs.count; i++)
        ARENA_PUSH(arena, &copy, exprs.items[i]);
    return copy;
}

void exprs_add_conjuncts(silt_arena *arena, plan_exprs *conjuncts, const silt_expr *condition) {
    if (expr_is_call(condition, "AND")) {
        for (int i = 0; i < condition->arg_count; i++)
            exprs_add_conjuncts(arena, conjuncts, condition->args[i]);
    } else if (condition->kind != EXPR_CONSTANT || condition->value.is_null || !condition->value.boolean) {
        ARENA_PUSH(arena, conjuncts, condition);
    }
}

bool exprs_conjunction(const expr_env *env, plan_exprs conjuncts, const silt_expr **out, silt_error *err) {
    if (conjuncts.count > 1)
        return expr_call(env, "AND", conjuncts.items, (int)conjuncts.count, conjuncts.items[0]->at, out, err);
    *out = conjuncts.count ? conjuncts.items[0] : NULL;
    return true;
}

int exprs_find(plan_exprs exprs, const silt_expr *expr) {
    for (size_t i = 0; i < exprs.count; i++) {
        if (expr_equal(exprs.items[i], expr))
            return (int)i;
    }
    return -1;
}

int exprs_intern(silt_arena *arena, plan_exprs *exprs, const silt_expr *expr) {
    int found = exprs_find(*exprs, expr);
    if (found >= 0)
        return found;
    ARENA_PUSH(arena, exprs, expr);
    return (int)exprs->count - 1;
}

void exprs_mark_columns(plan_exprs exprs, bool *used) {
    for (size_t i = 0; i < exprs.count; i++)
        expr_mark_columns(exprs.items[i], used);
}

plan_exprs exprs_keep(silt_arena *arena, plan_exprs exprs, const bool *kept) {
    plan_exprs result = {0};
    for (size_t i = 0; i < exprs.count; i++) {
        if (kept[i])
            ARENA_PUSH(arena, &result, exprs.items[i]);
    }
    return result;
}

plan_exprs exprs_renumber(silt_arena *arena, plan_exprs exprs, const int *map) {
    plan_exprs result = {0};
    for (size_t i = 0; i < exprs.count; i++)
        ARENA_PUSH(arena, &result, expr_renumber(arena, exprs.items[i], map));
    return result;
}

static const silt_expr *innermost_volatile(const silt_expr *expr) {
    for (int i = 0; i < expr->arg_count; i++) {
        if (expr->args[i]->is_volatile)
            return innermost_volatile(expr->args[i]);
    }
    return expr;
}

const silt_expr *exprs_find_volatile(plan_exprs exprs) {
    for (size_t i = 0; i < exprs.count; i++) {
        if (exprs.items[i]->is_volatile)
            return innermost_volatile(exprs.items[i]);
    }
    return NULL;
}

const silt_expr *expr_rewrite(silt_arena *arena, const silt_expr *expr, expr_replacer replace, void *context) {
    const silt_expr *replacement = replace(context, expr);
    if (replacement)
        return replacement;
    const silt_expr **args = NULL;
    for (int i = 0; i < expr->arg_count; i++) {
        const silt_expr *arg = expr_rewrite(arena, expr->args[i], replace, context);
        if (arg == expr->args[i])
            continue;
        if (!args)
            args = arena_copy(arena, expr->args, sizeof(const silt_expr *) * (size_t)expr->arg_count);
        args[i] = arg;
    }
    return args ? expr_with_args(arena, expr, args) : expr;
}

typedef struct {
    silt_arena *arena;
    const int *map;
    bool has_gap;
} renumbering;

static const silt_expr *renumber_column(void *context, const silt_expr *part) {
    renumbering *state = context;
    if (part->kind != EXPR_COLUMN)
        return NULL;
    int column = state->map[part->column];
    state->has_gap |= column < 0;
    return column < 0 || column == part->column ? part : expr_column(state->arena, column, part->type, part->at);
}

const silt_expr *expr_renumber(silt_arena *arena, const silt_expr *expr, const int *map) {
    renumbering state = {arena, map, false};
    const silt_expr *result = expr_rewrite(arena, expr, renumber_column, &state);
    return state.has_gap ? NULL : result;
}

bool expr_reads_within(const silt_expr *expr, int first, int end) {
    for (int i = 0; i < expr->arg_count; i++)
        TRY(expr_reads_within(expr->args[i], first, end));
    return expr->kind != EXPR_COLUMN || (expr->column >= first && expr->column < end);
}

bool expr_reads_only(const silt_expr *expr, silt_column_list columns) {
    for (int i = 0; i < expr->arg_count; i++)
        TRY(expr_reads_only(expr->args[i], columns));
    return expr->kind != EXPR_COLUMN || columns_contain(columns, expr->column);
}

bool expr_guard(const expr_env *env, const silt_expr *condition, const silt_expr **expr, silt_error *err) {
    const silt_expr *args[] = {condition, *expr, expr_constant(env->arena, (*expr)->type, NULL_VALUE, (*expr)->at)};
    return expr_call(env, "CASE", args, COUNT_OF(args), (*expr)->at, expr, err);
}

bool expr_is_trivial(const silt_expr *expr) {
    while (expr_is_call(expr, "FIELD"))
        expr = expr->args[0];
    return expr->kind != EXPR_CALL;
}

size_t expr_size(const silt_expr *expr, size_t limit) {
    size_t size = 1;
    for (int i = 0; i < expr->arg_count && size <= limit; i++)
        size += expr_size(expr->args[i], limit - size);
    return size;
}

silt_column_list columns_range(silt_arena *arena, int first, int count) {
    int *items = ARENA_ARRAY(arena, int, count);
    for (int i = 0; i < count; i++)
        items[i] = first + i;
    return (silt_column_list){items, count};
}

bool columns_contain(silt_column_list columns, int column) {
    for (int i = 0; i < columns.count; i++) {
        if (columns.items[i] == column)
            return true;
    }
    return false;
}

void columns_mark(silt_column_list columns, bool *used) {
    for (int i = 0; i < columns.count; i++)
        used[columns.items[i]] = true;
}

silt_column_list columns_renumber(silt_arena *arena, silt_column_list columns, const int *map) {
    int *items = ARENA_ARRAY(arena, int, columns.count);
    for (int i = 0; i < columns.count; i++)
        items[i] = map[columns.items[i]];
    return (silt_column_list){items, columns.count};
}

silt_column_list columns_keep(silt_arena *arena, silt_column_list columns, const bool *kept) {
    int *items = ARENA_ARRAY(arena, int, columns.count);
    int count = 0;
    for (int i = 0; i < columns.count; i++) {
        if (kept[i])
            items[count++] = columns.items[i];
    }
    return (silt_column_list){items, count};
}

const int *columns_compaction(silt_arena *arena, const bool *kept, int width) {
    int *map = ARENA_ARRAY(arena, int, width);
    int count = 0;
    for (int i = 0; i < width; i++)
        map[i] = kept[i] ? count++ : -1;
    return map;
}
