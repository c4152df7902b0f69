/* Equal subexpressions become one node, and a node is computed at most once for each row of a batch.
 * A lazy kernel narrows the rows, and what lies below it runs on gathered copies of those. */
#include "function/evaluate.h"

#include "function/expr_map.h"
#include "function/function.h"
#include "function/mask.h"
#include "function/parameter.h"

/* Some rows of the input. A number is never used again, in this run or a later one. */
typedef struct {
    const uint32_t *rows; /* NULL for all. */
    size_t count;
    uint64_t number;
} selection;

typedef struct node node;

struct node {
    const silt_expr *expr;
    node **operands;
    int use_count;
    kernel_state state;

    silt_column
        latest; /* For the selection numbered `latest_for`. A constant's serves all that it is long enough for. */
    uint64_t latest_for;
    size_t constant_rows;

    silt_column whole; /* The rows of the input that are computed so far, in the run numbered `whole_for`. */
    uint64_t whole_for;
    uint8_t *is_computed; /* Absent if all are. */
};

struct silt_evaluator {
    silt_arena *arena;
    node **roots;
    int root_count;
    uint64_t selection_count;
};

typedef struct {
    silt_evaluator *evaluator;
    const silt_batch *input;
    selection all;
    silt_arena *scratch;
    silt_error *err;
} evaluation;

struct lazy_arguments {
    const evaluation *run;
    const node *call;
    const selection *rows;
};

typedef struct {
    silt_arena *arena;
    expr_map by_address, by_hash;
} node_index;

/* Operands are interned first, so comparing their nodes settles whether two calls are equal. */
static bool is_same_node(const node *known, const silt_expr *expr, node *const *operands) {
    const silt_expr *other = known->expr;
    if (expr->kind != EXPR_CALL || other->kind != EXPR_CALL)
        return expr_equal(expr, other);
    const expr_binding *binding = expr->binding;
    if (expr->function != other->function || expr->arg_count != other->arg_count ||
        binding->operand_count != other->binding->operand_count || binding->zone != other->binding->zone ||
        (binding->flags & FUNCTION_RANDOM) || !type_equal(expr->type, other->type))
        return false;
    for (int i = 0; i < expr->arg_count; i++) {
        if (i < binding->operand_count ? operands[i] != known->operands[i] : !expr_equal(expr->args[i], other->args[i]))
            return false;
    }
    return true;
}

static node *intern(node_index *index, const silt_expr *expr) {
    node *result = (node *)expr_map_get(&index->by_address, (uintptr_t)expr);
    if (result)
        return result;
    int operand_count = expr->kind == EXPR_CALL ? expr->binding->operand_count : 0;
    node **operands = ARENA_ARRAY(index->arena, node *, operand_count);
    for (int i = 0; i < operand_count; i++)
        operands[i] = intern(index, expr->args[i]);

    uintptr_t key = expr_hash(expr) | 1;
    result = (node *)expr_map_get(&index->by_hash, key);
    while (result && !is_same_node(result, expr, operands)) {
        key += 2;
        result = (node *)expr_map_get(&index->by_hash, key);
    }
    if (!result) {
        result = ARENA_NEW(index->arena, node);
        *result = (node){.expr = expr, .operands = operands, .state.arena = index->arena};
        for (int i = 0; i < operand_count; i++)
            operands[i]->use_count++;
        expr_map_put(&index->by_hash, key, result);
    }
    expr_map_put(&index->by_address, (uintptr_t)expr, result);
    return result;
}

silt_evaluator *evaluator_new(silt_arena *arena, const silt_expr *const *exprs, int count) {
    silt_evaluator *evaluator = ARENA_NEW(arena, silt_evaluator);
    *evaluator = (silt_evaluator){.arena = arena, .roots = ARENA_ARRAY(arena, node *, count), .root_count = count};
    node_index index = {.arena = arena};
    for (int i = 0; i < count; i++) {
        evaluator->roots[i] = intern(&index, exprs[i]);
        evaluator->roots[i]->use_count++;
    }
    expr_map_free(&index.by_address);
    expr_map_free(&index.by_hash);
    return evaluator;
}

static bool evaluate(const evaluation *run, node *target, const selection *rows, silt_column *out);

/* The rows of `outer` at those positions. */
static selection narrow(const evaluation *run, const selection *outer, const uint32_t *positions, size_t count) {
    selection inner = {positions, count, ++run->evaluator->selection_count};
    if (outer->rows) {
        uint32_t *rows = ARENA_ARRAY(run->scratch, uint32_t, count);
        for (size_t i = 0; i < count; i++)
            rows[i] = outer->rows[positions[i]];
        inner.rows = rows;
    }
    return inner;
}

static silt_column pick(const evaluation *run, const silt_column *whole, const selection *rows) {
    return rows->rows ? column_gather(run->scratch, whole, rows->rows, rows->count) : *whole;
}

/* An outgrown column is left as it is, because batches downstream may still share it. */
static silt_column constant_column(const evaluation *run, node *constant, size_t count) {
    if (count > constant->constant_rows) {
        const silt_expr *expr = constant->expr;
        constant->constant_rows = MAX(count, 2 * constant->constant_rows);
        constant->latest = column_repeat(run->evaluator->arena, expr->type, expr->value, constant->constant_rows);
    }
    return constant->latest;
}

static bool compute(const evaluation *run, node *target, const selection *rows, silt_column *out) {
    const expr_binding *binding = target->expr->binding;
    lazy_arguments lazy = {run, target, rows};
    silt_call call = {.expr = target->expr,
                      .arg_count = binding->operand_count,
                      .row_count = rows->count,
                      .data = binding->data,
                      .zone = binding->zone,
                      .arena = run->scratch,
                      .state = &target->state,
                      .lazy = &lazy,
                      .err = run->err};
    if (!(binding->flags & FUNCTION_LAZY)) {
        silt_column *args = ARENA_ARRAY(run->scratch, silt_column, call.arg_count);
        for (int i = 0; i < call.arg_count; i++)
            TRY(evaluate(run, target->operands[i], rows, &args[i]));
        call.args = args;
    }
    return call_run(&call, out);
}

static void remember(const evaluation *run, node *target, const selection *rows, const silt_column *results) {
    if (target->whole_for != run->all.number) {
        target->whole_for = run->all.number;
        target->whole = rows->rows ? column_new(run->scratch, results->type, run->all.count) : *results;
        target->is_computed = rows->rows ? mask_new(run->scratch, 0, run->all.count) : NULL;
    }
    if (rows->rows) {
        column_scatter(run->scratch, &target->whole, run->all.count, results, rows->rows, rows->count);
        for (size_t i = 0; i < rows->count; i++)
            target->is_computed[rows->rows[i]] = 1;
    }
}

static bool compute_missing(const evaluation *run, node *target, const selection *rows) {
    uint32_t *missing = ARENA_ARRAY(run->scratch, uint32_t, rows->count);
    size_t count = 0;
    for (size_t i = 0; i < rows->count; i++) {
        missing[count] = rows->rows ? rows->rows[i] : (uint32_t)i;
        count += !target->is_computed[missing[count]];
    }
    if (count == 0)
        return true;
    selection rest = narrow(run, &run->all, missing, count);
    silt_column results;
    TRY(compute(run, target, &rest, &results));
    remember(run, target, &rest, &results);
    return true;
}

static bool evaluate_call(const evaluation *run, node *target, const selection *rows, silt_column *out) {
    if (target->whole_for != run->all.number) {
        TRY(compute(run, target, rows, out));
        if (target->use_count > 1)
            remember(run, target, rows, out);
        return true;
    }
    if (target->is_computed)
        TRY(compute_missing(run, target, rows));
    *out = pick(run, &target->whole, rows);
    return true;
}

static bool evaluate(const evaluation *run, node *target, const selection *rows, silt_column *out) {
    const silt_expr *expr = target->expr;
    if (expr->kind == EXPR_CONSTANT) {
        *out = constant_column(run, target, rows->count);
        return true;
    }
    if (target->latest_for != rows->number) {
        if (expr->kind == EXPR_COLUMN)
            target->latest = pick(run, &run->input->columns[expr->column], rows);
        else
            TRY(evaluate_call(run, target, rows, &target->latest));
        target->latest.type = expr->type;
        target->latest_for = rows->number;
    }
    *out = target->latest;
    return true;
}

/* Whether computing it for every row beats picking out the rows that want it. Looks `depth` calls down for costly
 * parts that are known already. */
static bool is_cheap(const evaluation *run, const node *target, int depth) {
    const unsigned dear = FUNCTION_CAN_FAIL | FUNCTION_COSTLY;
    if (!(expr_tree_flags(target->expr) & dear) || (target->whole_for == run->all.number && !target->is_computed))
        return true;
    const expr_binding *binding = target->expr->binding;
    TRY(depth > 0 && !(binding->flags & dear));
    for (int i = 0; i < binding->operand_count; i++)
        TRY(is_cheap(run, target->operands[i], depth - 1));
    return true;
}

bool call_evaluate(const silt_call *call, int arg, const uint8_t *wanted, silt_column *out) {
    const lazy_arguments *lazy = call->lazy;
    const evaluation *run = lazy->run;
    node *operand = lazy->call->operands[arg];
    if (!wanted || is_cheap(run, operand, 2) || !memchr(wanted, 0, call->row_count))
        return evaluate(run, operand, lazy->rows, out);

    *out = column_zeros(call->arena, operand->expr->type, call->row_count);
    uint32_t *positions = ARENA_ARRAY(call->arena, uint32_t, call->row_count);
    size_t count = mask_list(wanted, 1, call->row_count, positions);
    if (count == 0)
        return true;
    selection rows = narrow(run, lazy->rows, positions, count);
    silt_column results;
    TRY(evaluate(run, operand, &rows, &results));
    column_scatter(call->arena, out, call->row_count, &results, positions, count);
    return true;
}

bool evaluator_run(silt_evaluator *evaluator, const silt_batch *input, silt_arena *scratch, silt_column *out,
                   silt_error *err) {
    evaluation run = {evaluator, input, {NULL, input->row_count, ++evaluator->selection_count}, scratch, err};
    for (int i = 0; i < evaluator->root_count; i++) {
        if (input->row_count == 0)
            out[i] = column_new(scratch, evaluator->roots[i]->expr->type, 0);
        else
            TRY(evaluate(&run, evaluator->roots[i], &run.all, &out[i]));
    }
    return true;
}

bool evaluator_select(silt_evaluator *evaluator, const silt_batch *input, silt_arena *scratch, uint32_t *rows,
                      size_t *count, silt_error *err) {
    assert(evaluator->root_count == 1);
    silt_column condition;
    TRY(evaluator_run(evaluator, input, scratch, &condition, err));
    *count = column_select_true(&condition, input->row_count, rows);
    return true;
}

bool evaluate_constant(const silt_expr *expr, silt_arena *arena, silt_value *out, silt_error *err) {
    if (expr_peek(expr, out)) {
        *out = value_copy(arena, expr->type, *out);
        return true;
    }
    SCOPED(arena_free) silt_arena scratch = {0};
    silt_batch one_row = {.row_count = 1};
    silt_column result;
    TRY(evaluator_run(evaluator_new(&scratch, &expr, 1), &one_row, &scratch, &result, err));
    *out = value_copy(arena, expr->type, column_get(&result, 0));
    return true;
}
