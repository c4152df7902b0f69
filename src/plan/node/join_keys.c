/* plan/node/join_keys.c: finds the equalities in a join's condition. */
#include "plan/node/join.h"

typedef struct {
    silt_arena *arena;
    int first, by;
} column_shift;

static const silt_expr *shift_column(void *context, const silt_expr *part) {
    const column_shift *shift = context;
    if (part->kind != EXPR_COLUMN || part->column < shift->first || part->column >= FIRST_PLACEHOLDER_COLUMN)
        return NULL;
    return expr_column(shift->arena, part->column + shift->by, part->type, part->at);
}

const silt_expr *expr_shift(silt_arena *arena, const silt_expr *expr, int first, int by) {
    return expr_rewrite(arena, expr, shift_column, &(column_shift){arena, first, by});
}

static bool reads_a_column(const silt_expr *expr) {
    return !expr_reads_within(expr, 0, 0);
}

/* Adding zero makes -0.0 the same bits as 0.0. */
static bool to_key_type(const expr_env *env, const silt_expr *operand, const silt_type *type, const silt_expr **out) {
    silt_error ignored = {0};
    TRY(expr_cast(env, operand, type, CAST_EXPLICIT, operand->at, out, &ignored));
    if (type->storage != STORAGE_F64)
        return true;
    const silt_expr *terms[] = {*out, expr_constant(env->arena, type, (silt_value){.f64 = 0}, operand->at)};
    return expr_call(env, "+", terms, COUNT_OF(terms), operand->at, out, &ignored);
}

static bool as_key(const plan_context *context, const plan_join *join, const silt_expr *condition, plan_join_key *key) {
    int split = join->inputs[0]->width;
    int end = split + join->inputs[1]->width;
    key->matches_nulls = expr_is_call(condition, "IS NOT DISTINCT FROM");
    TRY((key->matches_nulls || expr_is_call(condition, "=")) && !condition->is_volatile);
    bool is_flipped = !expr_reads_within(condition->args[0], 0, split);
    const silt_expr *left = condition->args[is_flipped];
    const silt_expr *right = condition->args[!is_flipped];
    TRY(reads_a_column(left) && expr_reads_within(left, 0, split));
    TRY(reads_a_column(right) && expr_reads_within(right, split, end));

    const silt_type *type = type_common(context->arena, left->type, right->type);
    TRY(type);
    if (type_is_string(type) && !type_equal(left->type, right->type))
        type = &type_string; /* A longer CHAR would pad. */
    return to_key_type(&context->env, left, type, &key->sides[0]) &&
           to_key_type(&context->env, expr_shift(context->arena, right, split, -split), type, &key->sides[1]);
}

plan_join plan_join_of(const plan_context *context, join_kind kind, plan_node *left, plan_node *right,
                       plan_exprs conjuncts, silt_span at) {
    plan_join join = {.kind = kind, .inputs = {left, right}, .conjuncts = conjuncts, .at = at};
    for (size_t i = 0; i < conjuncts.count; i++) {
        plan_join_key key;
        bool is_key = as_key(context, &join, conjuncts.items[i], &key);
        if (is_key)
            ARENA_PUSH(context->arena, &join.keys, key);
        /* Keys are compared bit for bit, but NaN does not equal NaN. */
        if (!is_key || key.sides[0]->type->storage == STORAGE_F64)
            ARENA_PUSH(context->arena, &join.residual, conjuncts.items[i]);
    }
    return join;
}

static bool is_null_test_of(const silt_expr *test, const silt_expr *operand) {
    return expr_is_call(test, "IS NULL") && expr_equal(test->args[0], operand);
}

/* a = b OR (a IS NULL AND b IS NULL) */
static bool as_null_safe_equality(const expr_env *env, const silt_expr *either, const silt_expr **out) {
    TRY(either->arg_count == 2);
    bool is_flipped = expr_is_call(either->args[0], "AND");
    const silt_expr *equality = either->args[is_flipped];
    const silt_expr *both = either->args[!is_flipped];
    TRY(expr_is_call(equality, "=") && expr_is_call(both, "AND") && both->arg_count == 2);
    bool is_crossed = !is_null_test_of(both->args[0], equality->args[0]);
    TRY(is_null_test_of(both->args[is_crossed], equality->args[0]));
    TRY(is_null_test_of(both->args[!is_crossed], equality->args[1]));
    silt_error ignored = {0};
    return expr_call(env, "IS NOT DISTINCT FROM", equality->args, 2, either->at, out, &ignored);
}

/* Adds the equalities that every branch of an OR has. */
static void add_common_equalities(silt_arena *arena, const silt_expr *either, plan_exprs *conjuncts) {
    plan_exprs *branches = ARENA_ZEROS(arena, plan_exprs, either->arg_count);
    for (int i = 0; i < either->arg_count; i++)
        exprs_add_conjuncts(arena, &branches[i], either->args[i]);
    for (size_t j = 0; j < branches[0].count; j++) {
        const silt_expr *term = branches[0].items[j];
        bool is_common = expr_is_call(term, "=") && !expr_can_fail(term);
        for (int i = 1; is_common && i < either->arg_count; i++)
            is_common = exprs_find(branches[i], term) >= 0;
        if (is_common)
            exprs_intern(arena, conjuncts, term);
    }
}

plan_exprs exprs_factor_out(const expr_env *env, plan_exprs conjuncts) {
    plan_exprs factored = exprs_copy(env->arena, conjuncts);
    for (size_t i = 0; i < conjuncts.count; i++) {
        const silt_expr *condition = conjuncts.items[i];
        if (expr_is_call(condition, "OR") && !condition->is_volatile &&
            !as_null_safe_equality(env, condition, &factored.items[i]))
            add_common_equalities(env->arena, condition, &factored);
    }
    return factored;
}
