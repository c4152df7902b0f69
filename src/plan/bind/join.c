/* plan/bind/join.c: the sides and the condition of a join, and the choice of its kind. */
#include "plan/bind/join.h"

#include "plan/bind/correlate.h"
#include "plan/bind/subquery.h"
#include "plan/bind/survey.h"
#include "plan/bind/temporal_call.h"
#include "plan/bind/time_clause.h"
#include "plan/node/calc.h"
#include "plan/node/join_range.h"
#include "plan/node/latest_join.h"
#include "plan/node/time_join.h"

plan_node *bind_join_node(silt_binder *binder, plan_join join) {
    plan_node *bounded = plan_time_join(&binder->plan, join);
    return bounded ? bounded : plan_regular_join(&binder->plan, join);
}

static join_kind kind_of(const ast_from *join) {
    static const join_kind kinds[] = {[AST_JOIN_INNER] = JOIN_INNER,
                                      [AST_JOIN_LEFT] = JOIN_LEFT,
                                      [AST_JOIN_RIGHT] = JOIN_RIGHT,
                                      [AST_JOIN_FULL] = JOIN_FULL,
                                      [AST_JOIN_CROSS] = JOIN_INNER};
    return kinds[join->join];
}

typedef struct {
    const ast_from *ast;
    join_kind kind;
    bind_scope sides[2];
    /* One side may read the other's columns, as parameters: it is LATERAL, or has taken a subquery of ON. */
    int reader;
    bind_outer read;
    bool follows_stream; /* FOR SYSTEM_TIME chooses among the versions of a stream, or says that it is the latest. */
    bool is_timed;       /* A time clause on stored tables reads the left side. */
} join_parts;

/* An outer join's subqueries in ON filter the side that is not kept, which may read the other like a LATERAL one. */
static bool bind_nested_conditions(silt_binder *binder, join_parts *join, ast_exprs nested, silt_error *err) {
    if (join->kind == JOIN_FULL || join->follows_stream) {
        return silt_fail(err, SILT_UNSUPPORTED, nested.items[0]->at, "a subquery is not allowed in ON of a %s join",
                         join->kind == JOIN_FULL ? "full" : "temporal left");
    }
    binder->outer = &join->read;
    bool is_bound = true;
    for (size_t i = 0; is_bound && i < nested.count; i++)
        is_bound = bind_where(binder, &join->sides[join->reader], "ON", nested.items[i], err);
    binder->outer = join->read.parent;
    return is_bound;
}

static bool follows_stream(silt_binder *binder, const join_parts *join) {
    const ast_from *right = join->ast->right;
    TRY(right->system_time.form == AST_TIME_AS_OF && !right->system_time.from_is_transaction);
    if (bind_is_processing_time(binder, &right->system_time, &join->sides[JOIN_LEFT_SIDE]))
        return true;
    table_survey survey = bind_survey_from(binder, right);
    TRY(survey.has_outside_rows || !survey.reads_stored_table);
    return !binder->times.system || !bind_is_present(&right->system_time);
}

/* Its time clauses may read the left side, which makes it LATERAL. */
static bool bind_right_rows(silt_binder *binder, join_parts *join, bool *is_lateral, silt_error *err) {
    ast_from right = *join->ast->right;
    /* In a view of stored relations, the time at which a row is processed is always now. */
    const bool is_present = binder->plan.settings->stored_mode == STORED_MAINTAINED &&
                            bind_is_processing_time(binder, &right.system_time, &join->sides[JOIN_LEFT_SIDE]);
    join->follows_stream = !is_present && follows_stream(binder, join);
    if (join->follows_stream || is_present)
        right.system_time = (ast_time){0};
    join->read = (bind_outer){.scope = &join->sides[JOIN_LEFT_SIDE], .parent = binder->outer};
    binder->outer = &join->read;
    bind_times times;
    bool is_bound = bind_times_of(binder, &right, &times, err);
    if (join->follows_stream || is_present)
        times.system = NULL;
    join->is_timed = join->read.parameters.count > 0;
    *is_lateral = join->is_timed || (right.kind == AST_FROM_QUERY && right.is_lateral);
    if (!*is_lateral)
        binder->outer = join->read.parent;
    is_bound = is_bound && bind_from_at(binder, &right, times, &join->sides[JOIN_RIGHT_SIDE], err);
    binder->outer = join->read.parent;
    return is_bound;
}

static bool bind_right(silt_binder *binder, join_parts *join, silt_error *err) {
    const ast_from *right = join->ast->right;
    bool is_lateral;
    join->reader = join->kind == JOIN_RIGHT ? JOIN_LEFT_SIDE : JOIN_RIGHT_SIDE;
    TRY(bind_right_rows(binder, join, &is_lateral, err));
    if (join->read.parameters.count && (join_pads(join->kind, JOIN_RIGHT_SIDE) || join->follows_stream))
        return silt_fail(err, SILT_SYNTAX, right->at, "%s that reads the left side needs an inner or a left join",
                         join->is_timed ? "a time clause" : "a LATERAL subquery");
    join->read.scope = &join->sides[!join->reader];
    for (int side = 0; side < 2; side++) {
        const bind_scope *scope = &join->sides[side];
        bool is_padded = join_pads(join->kind, !side) || (side == JOIN_RIGHT_SIDE && join->follows_stream);
        if (scope->links.count && is_padded && !(is_lateral && side == JOIN_RIGHT_SIDE))
            return fail_correlated(scope->links.items[0]->at, "the optional side of an outer join", err);
    }
    return true;
}

/* Links to the other side become conditions. Those to an outer query pass on to `out`. */
static void take_links(silt_binder *binder, const join_parts *join, plan_exprs *conjuncts, bind_scope *out) {
    const int starts[] = {0, join->sides[0].width};
    for (int side = 0; side < 2; side++) {
        plan_exprs links = join->sides[side].links;
        bool reads_partner = side == join->reader && join->read.parameters.count;
        if (reads_partner)
            links = links_in_join(binder->arena, links, join->read.parameters, starts[side], starts[!side]);
        for (size_t i = 0; i < links.count; i++) {
            if (reads_partner)
                ARENA_PUSH(binder->arena, conjuncts, links.items[i]);
            else
                ARENA_PUSH(binder->arena, &out->links, expr_shift(binder->arena, links.items[i], 0, starts[side]));
        }
    }
}

static bool is_stored(const silt_binder *binder, const ast_from *from) {
    table_survey survey = bind_survey_from(binder, from);
    return survey.reads_stored_table && !survey.has_outside_rows;
}

/* Stored rows stand still, so once they are loaded a stream need not be kept, nothing that it was joined to is
 * revised, and it keeps its time attributes. Changes to followed rows serve only later ones, unless late rows correct.
 * NULL for any other join. */
static plan_node *join_stream_to_stored(silt_binder *binder, const join_parts *join, plan_exprs conjuncts) {
    const plan_context *context = &binder->plan;
    const table_survey *survey = bind_survey(binder);
    if (context->settings->stored_mode == STORED_FOLLOWED && plan_corrects(context))
        return NULL;
    if (!survey || !survey->reads_stored_table || !survey->has_outside_rows || join_pads(join->kind, JOIN_RIGHT_SIDE) ||
        !is_stored(binder, join->ast->right) || is_stored(binder, join->ast->left))
        return NULL;
    plan_node *left = join->sides[JOIN_LEFT_SIDE].node;
    plan_node *right = join->sides[JOIN_RIGHT_SIDE].node;
    plan_join loaded = plan_join_of(context, join->kind, left, right, conjuncts, join->ast->at);
    if (!loaded.keys.count && join->ast->join == AST_JOIN_CROSS)
        return NULL; /* WHERE may yet give it a key. */
    join_range_prepare(context, loaded.inputs, &loaded.residual);
    int *columns = ARENA_ARRAY(binder->arena, int, left->width + right->width);
    for (int i = 0; i < left->width + right->width; i++)
        columns[i] = i < left->width ? i : i - left->width + loaded.inputs[JOIN_LEFT_SIDE]->width;
    return plan_pick(context, plan_latest_join(context, loaded),
                     (silt_column_list){columns, left->width + right->width});
}

static bool make_node(silt_binder *binder, const join_parts *join, plan_exprs conjuncts, bind_scope *out,
                      silt_error *err) {
    const bind_scope *left = &join->sides[JOIN_LEFT_SIDE];
    const bind_scope *right = &join->sides[JOIN_RIGHT_SIDE];
    plan_exprs local = {0};
    for (size_t i = 0; i < conjuncts.count; i++) {
        const silt_expr *condition = conjuncts.items[i];
        if (reads_outer(condition) && join->kind != JOIN_INNER)
            return fail_correlated(condition->at, "the condition of an outer join", err);
        ARENA_PUSH(binder->arena, reads_outer(condition) ? &out->links : &local, condition);
    }
    if (join->follows_stream)
        return bind_temporal_join(binder, join->ast, left, right, local, &out->node, err);
    out->node = join_stream_to_stored(binder, join, local);
    if (out->node)
        return true;
    if (join->kind == JOIN_INNER)
        out->node = bind_join_in_order(binder, left->node, right->node, local, join->ast->at);
    else
        out->node = bind_join_on(binder, join->kind, left->node, right->node, local, join->ast->at);
    return true;
}

bool bind_join(silt_binder *binder, const ast_from *ast, bind_scope *out, silt_error *err) {
    join_parts join = {.ast = ast, .kind = kind_of(ast)};
    const bind_scope *left = &join.sides[JOIN_LEFT_SIDE];
    const bind_scope *right = &join.sides[JOIN_RIGHT_SIDE];
    TRY(bind_from_linked(binder, ast->left, &join.sides[JOIN_LEFT_SIDE], err));
    if (bind_is_correlate(binder, ast->right))
        return bind_correlate(binder, ast, left, out, err);
    ast = join.ast = bind_spell_as_of(binder, ast);
    TRY(bind_right(binder, &join, err));
    ast_exprs plain = {0};
    ast_exprs nested = {0};
    if (ast->on)
        split_by_subqueries(binder->arena, ast->on, &plain, &nested);
    if (nested.count && join.kind != JOIN_INNER)
        TRY(bind_nested_conditions(binder, &join, nested, err));
    TRY(scope_join(binder, left, right, ast->right->at, out, err));

    plan_exprs conjuncts = {0};
    using_columns shared = {0};
    take_links(binder, &join, &conjuncts, out);
    if (ast->is_natural || ast->using.count)
        TRY(bind_using(binder, ast, left, right, &shared, &conjuncts, err));
    bind_scope on = *out;
    on.subqueries = ARENA_NEW(binder->arena, bind_subqueries);
    for (size_t i = 0; i < plain.count; i++) {
        const silt_expr *condition;
        TRY(bind_condition(binder, &on, "ON", plain.items[i], &condition, err));
        exprs_add_conjuncts(binder->arena, &conjuncts, condition);
    }
    if (join.follows_stream && (ast->right->call || ast->join == AST_JOIN_CROSS))
        bind_keys_from_where(binder, out, left->width, &conjuncts);
    TRY(make_node(binder, &join, conjuncts, out, err));
    for (size_t i = 0; join.kind == JOIN_INNER && i < nested.count; i++)
        TRY(bind_where(binder, out, "ON", nested.items[i], err));
    return bind_merge_using(binder, ast, shared, out, err);
}
