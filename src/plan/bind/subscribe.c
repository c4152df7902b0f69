#include "plan/bind/subscribe.h"

#include "function/evaluate.h"
#include "plan/bind/stored.h"
#include "plan/bind/survey.h"
#include "plan/node/calc.h"

const ast_statement *subscribed_query(silt_arena *arena, const ast_statement *subscribe) {
    ast_statement query = {.kind = AST_QUERY, .at = subscribe->at, .text = subscribe->text, .query = subscribe->query};
    return arena_copy(arena, &query, sizeof query);
}

bool subscribe_reads_outside(silt_catalog *catalog, const plan_settings *settings, const ast_statement *subscribe,
                             silt_arena *arena) {
    silt_binder binder = binder_new(catalog, settings, arena);
    binder_take_query(&binder, subscribe->query);
    return bind_survey(&binder)->has_outside_rows;
}

static bool find_start(silt_catalog *catalog, const plan_settings *settings, const ast_statement *subscribe,
                       silt_arena *arena, int64_t *start, silt_error *err) {
    const ast_expr *ast = subscribe->time.from;
    *start = -1;
    if (!ast)
        return true;
    silt_binder binder = binder_new(catalog, settings, arena);
    binder_take_query(&binder, subscribe->query);
    const silt_expr *point;
    silt_value value;
    TRY(bind_system_point(&binder, ast, true, &point, err) && evaluate_constant(point, arena, &value, err));
    if (value.is_null || value.i64 < 0)
        return silt_fail(err, SILT_BAD_PARAMETER, ast->at, "a transaction's number cannot be NULL or negative");
    *start = value.i64;
    return true;
}

bool subscribe_plan(silt_catalog *catalog, plan_settings *settings, const ast_statement *subscribe, silt_arena *arena,
                    silt_plan *out, int64_t *start, silt_error *err) {
    TRY(find_start(catalog, settings, subscribe, arena, start, err));
    settings->stored_mode = STORED_MAINTAINED;
    settings->corrects_late = settings->is_materialized = settings->has_mini_batch = true;
    settings->is_batch = false;
    settings->state_ttl_us = 0;
    settings->horizon_us = -1;
    settings->threads = 1;
    return planner_plan(catalog, settings, subscribed_query(arena, subscribe), arena, out, err);
}

/* Unlike the key of a node's updates, this survives any filter. */
const silt_column_list *plan_unique_key(silt_arena *arena, const plan_node *node) {
    if (node->has_key)
        return arena_copy(arena, &node->key, sizeof node->key);
    const plan_calc *calc = plan_as_calc(node);
    const silt_column_list *below = calc ? plan_unique_key(arena, node->inputs[0]) : NULL;
    if (!below)
        return NULL;
    int *places = ARENA_ARRAY(arena, int, below->count);
    for (int k = 0; k < below->count; k++) {
        const silt_expr *const *outputs = calc->outputs.items;
        int at = 0;
        while (at < node->width && (outputs[at]->kind != EXPR_COLUMN || outputs[at]->column != below->items[k]))
            at++;
        if (at == node->width)
            return NULL;
        places[k] = at;
    }
    return arena_copy(arena, &(silt_column_list){places, below->count}, sizeof(silt_column_list));
}
