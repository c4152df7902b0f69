/* plan/bind/join_order.c: tables are joined in the order written, except that one with no condition to join on waits
 * for a later one that has. Streams have no sizes to choose a better order by. */
#include "plan/bind/join.h"

#include "plan/node/calc.h"

typedef struct {
    plan_node *node;
    int first; /* Its columns' place as written. */
    bool is_joined;
} join_table;

typedef struct {
    silt_binder *binder;
    VECTOR(join_table) tables;
    plan_exprs conjuncts; /* Over the columns as written. Each is removed when it is used. */
    int width;
    plan_node *joined;
    int *places; /* Of each column in `joined`, or -1. */
} join_planner;

static const plan_join *as_inner_join(const plan_node *node) {
    const plan_join *join = plan_as_regular_join(node);
    return join && join->kind == JOIN_INNER ? join : NULL;
}

static bool has_cross_join(const plan_node *node) {
    for (const plan_join *join = as_inner_join(node); join; join = as_inner_join(join->inputs[0])) {
        if (!join->keys.count)
            return true;
    }
    return false;
}

static void add_table(join_planner *planner, plan_node *node) {
    ARENA_PUSH(planner->binder->arena, &planner->tables, (join_table){.node = node, .first = planner->width});
    planner->width += node->width;
}

static void take_apart(join_planner *planner, plan_node *node) {
    const plan_join *join = as_inner_join(node);
    if (!join) {
        add_table(planner, node);
        return;
    }
    take_apart(planner, join->inputs[0]);
    add_table(planner, join->inputs[1]);
    for (size_t i = 0; i < join->conjuncts.count; i++)
        ARENA_PUSH(planner->binder->arena, &planner->conjuncts, join->conjuncts.items[i]);
}

static void place_table(const join_planner *planner, const join_table *table, int at) {
    for (int i = 0; i < table->node->width; i++)
        planner->places[table->first + i] = at < 0 ? -1 : at + i;
}

static bool is_placed(const join_planner *planner, const silt_expr *expr) {
    for (int i = 0; i < expr->arg_count; i++)
        TRY(is_placed(planner, expr->args[i]));
    return expr->kind != EXPR_COLUMN || planner->places[expr->column] >= 0;
}

/* The conjuncts that read only the columns that have places, in those places. */
static plan_exprs ready_conjuncts(join_planner *planner, bool takes_them) {
    silt_arena *arena = planner->binder->arena;
    plan_exprs ready = {0};
    size_t stays = 0;
    for (size_t i = 0; i < planner->conjuncts.count; i++) {
        const silt_expr *condition = planner->conjuncts.items[i];
        bool is_ready = is_placed(planner, condition);
        if (is_ready)
            ARENA_PUSH(arena, &ready, expr_renumber(arena, condition, planner->places));
        if (!is_ready || !takes_them)
            planner->conjuncts.items[stays++] = condition;
    }
    planner->conjuncts.count = stays;
    return ready;
}

typedef enum { LINK_NONE, LINK_CONDITION, LINK_KEY } table_link;

static table_link link_to(join_planner *planner, const join_table *table) {
    const int split = planner->joined->width;
    place_table(planner, table, split);
    plan_exprs ready = ready_conjuncts(planner, false);
    place_table(planner, table, -1);
    if (plan_join_of(&planner->binder->plan, JOIN_INNER, planner->joined, table->node, ready, NO_SPAN).keys.count)
        return LINK_KEY;
    for (size_t i = 0; i < ready.count; i++) {
        if (!expr_reads_within(ready.items[i], 0, split) && !expr_reads_within(ready.items[i], split, INT32_MAX))
            return LINK_CONDITION;
    }
    return LINK_NONE;
}

static join_table *next_table(join_planner *planner) {
    join_table *best = NULL;
    table_link best_link = LINK_NONE;
    for (size_t i = 0; i < planner->tables.count && best_link != LINK_KEY; i++) {
        join_table *table = &planner->tables.items[i];
        if (table->is_joined)
            continue;
        table_link link = link_to(planner, table);
        if (!best || link > best_link) {
            best = table;
            best_link = link;
        }
    }
    return best;
}

plan_node *bind_join_in_order(silt_binder *binder, plan_node *left, plan_node *right, plan_exprs conjuncts,
                              silt_span at) {
    if (!conjuncts.count || !has_cross_join(left))
        return bind_join_on(binder, JOIN_INNER, left, right, conjuncts, at);
    join_planner planner = {.binder = binder};
    take_apart(&planner, left);
    add_table(&planner, right);
    conjuncts = exprs_factor_out(&binder->plan.env, conjuncts);
    for (size_t i = 0; i < conjuncts.count; i++)
        ARENA_PUSH(binder->arena, &planner.conjuncts, conjuncts.items[i]);
    planner.places = ARENA_ARRAY(binder->arena, int, planner.width);
    for (size_t i = 0; i < planner.tables.count; i++)
        place_table(&planner, &planner.tables.items[i], i ? -1 : 0);
    planner.joined = planner.tables.items[0].node;
    planner.tables.items[0].is_joined = true;

    bool is_as_written = true;
    for (join_table *table = next_table(&planner); table; table = next_table(&planner)) {
        is_as_written &= table->first == planner.joined->width;
        table->is_joined = true;
        place_table(&planner, table, planner.joined->width);
        planner.joined =
            bind_join_on(binder, JOIN_INNER, planner.joined, table->node, ready_conjuncts(&planner, true), at);
    }
    if (is_as_written)
        return planner.joined;
    return plan_pick(&binder->plan, planner.joined, (silt_column_list){planner.places, planner.width});
}
