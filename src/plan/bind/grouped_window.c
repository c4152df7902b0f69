/* plan/bind/grouped_window.c: a GROUP BY whose keys hold a window's bounds.
 * Where it can, the aggregate does the work of the table function below it, and so sees each row once. Otherwise rows
 * come to it with their windows attached. */
#include "plan/bind/window.h"

#include "plan/node/calc.h"

static bool is_in_every_set(const grouping_sets *sets, size_t key) {
    for (size_t i = 0; i < sets->sets.count; i++)
        TRY(sets->sets.items[i][key]);
    return true;
}

static bool reads_any(const silt_expr *expr, const bool *columns) {
    for (int i = 0; i < expr->arg_count; i++) {
        if (reads_any(expr->args[i], columns))
            return true;
    }
    return expr->kind == EXPR_COLUMN && columns[expr->column];
}

static bool any_reads_any(plan_exprs exprs, const bool *columns) {
    for (size_t i = 0; i < exprs.count; i++) {
        if (reads_any(exprs.items[i], columns))
            return true;
    }
    return false;
}

/* Which columns of `node` depend on those that `window`, below its calcs, appends. NULL if a filter does. */
static const bool *columns_from_window(silt_arena *arena, const plan_node *node, const plan_node *window) {
    bool *depends = ARENA_ZEROS(arena, bool, node->width);
    if (node == window) {
        memset(depends + node->width - WINDOW_COLUMN_COUNT, true, WINDOW_COLUMN_COUNT);
        return depends;
    }
    const plan_calc *calc = plan_as_calc(node);
    const bool *below = columns_from_window(arena, node->inputs[0], window);
    if (!below || any_reads_any(calc->filter, below))
        return NULL;
    for (int i = 0; i < node->width; i++)
        depends[i] = reads_any(calc->outputs.items[i], below);
    return depends;
}

static bool reads_window(silt_arena *arena, const select_calls *calls, plan_exprs keys, const plan_node *input,
                         const plan_node *window) {
    const bool *depends = columns_from_window(arena, input, window);
    if (!depends || any_reads_any(keys, depends))
        return true;
    for (size_t i = 0; i < calls->aggregates.count; i++) {
        const pending_aggregate *call = &calls->aggregates.items[i];
        if (any_reads_any(call->args, depends) || (call->filter && reads_any(call->filter, depends)))
            return true;
    }
    return false;
}

static bool keys_are_partition(silt_arena *arena, plan_exprs keys, plan_node *input, const plan_node *window) {
    const silt_column_list partition = plan_window_partition(window);
    bool *is_key = ARENA_ZEROS(arena, bool, window->width);
    for (size_t i = 0; i < keys.count; i++) {
        int column = keys.items[i]->column;
        TRY(keys.items[i]->kind == EXPR_COLUMN && plan_trace(input, &column) == window);
        TRY(columns_contain(partition, column));
        is_key[column] = true;
    }
    for (int i = 0; i < partition.count; i++)
        TRY(is_key[partition.items[i]]);
    return true;
}

/* The window's input, with NULLs for the columns that it appends. */
static plan_node *without_window(const plan_context *context, const plan_node *window) {
    plan_node *input = window->inputs[0];
    plan_exprs outputs = {0};
    for (int i = 0; i < window->width; i++) {
        const silt_expr *null = expr_constant(context->arena, window->fields[i].type, NULL_VALUE, NO_SPAN);
        ARENA_PUSH(context->arena, &outputs, i < input->width ? plan_column(context, input, i) : null);
    }
    return plan_project(context, input, outputs, NULL);
}

/* What can stand for the table function if the aggregate does its work, or NULL. `keys` are without the window's. */
static plan_node *replace_window(const plan_context *context, const select_calls *calls, const grouping_sets *sets,
                                 plan_exprs keys, plan_node *input, plan_node *window) {
    const window_kind kind = plan_window_shape(window).kind;
    if (kind == WINDOW_TUMBLE)
        return window; /* Pruning removes it if nothing else reads its columns. */
    if (kind == WINDOW_SESSION && (sets->sets.count > 1 || !keys_are_partition(context->arena, keys, input, window)))
        return NULL;
    /* As in Flink, a filter in between then comes before sessions are formed. */
    return reads_window(context->arena, calls, keys, input, window) ? NULL : without_window(context, window);
}

const grouped_window *bind_grouped_window(const plan_context *context, const select_calls *calls,
                                          const grouping_sets *sets, plan_node **input, int *window_columns) {
    silt_arena *arena = context->arena;
    int *columns = ARENA_ARRAY(arena, int, sets->keys.count);
    int count = 0;
    for (size_t i = 0; i < sets->keys.count; i++) {
        window_columns[i] = -1;
        if (sets->keys.items[i]->kind == EXPR_COLUMN && is_in_every_set(sets, i))
            columns[count++] = sets->keys.items[i]->column;
    }
    int bounds[WINDOW_COLUMN_COUNT];
    const window_shape *shape = plan_window_among(*input, (silt_column_list){columns, count}, bounds);
    if (calls->group_window || !shape)
        return calls->group_window;

    plan_exprs other_keys = {0};
    for (size_t i = 0; i < sets->keys.count; i++) {
        const silt_expr *key = sets->keys.items[i];
        if (key->kind == EXPR_COLUMN && is_in_every_set(sets, i) && (*input)->windows[key->column].shape == shape)
            window_columns[i] = (int)(*input)->windows[key->column].which;
        else
            ARENA_PUSH(arena, &other_keys, key);
    }
    grouped_window *grouped = ARENA_NEW(arena, grouped_window);
    grouped->shape = *shape;
    window_column which;
    plan_node *window = plan_trace_window(*input, bounds[WINDOW_START], &which);
    plan_node *replacement = window ? replace_window(context, calls, sets, other_keys, *input, window) : NULL;
    if (shape->has_no_clock && (!replacement || shape->kind != WINDOW_SESSION)) {
        memset(window_columns, -1, sizeof(int) * sets->keys.count);
        return NULL; /* Windows that never close are keys like any others. */
    }
    if (replacement) {
        *input = plan_graft(context, *input, window, replacement, shape->time_column);
        grouped->time = plan_column(context, *input, (*input)->width - 1);
    } else {
        grouped->time = plan_column(context, *input, bounds[WINDOW_END]);
        grouped->start = plan_column(context, *input, bounds[WINDOW_START]);
    }
    return grouped;
}
