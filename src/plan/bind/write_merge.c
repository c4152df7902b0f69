/* plan/bind/write_merge.c: MERGE. The source is joined to the table, each pair is given the number of the first action
 * that applies to it, and each field is a CASE on that number. */
#include "plan/bind/write_target.h"

#include "plan/bind/stored.h"
#include "plan/bind/subquery.h"
#include "plan/node/calc.h"

typedef struct {
    write_target *target;
    const ast_statement *ast;
    bind_scope sides[2]; /* The source and the table. */
    bind_scope joined;
    int *fields;       /* Where that has each field of the old row. */
    int source_marker; /* Its column that is NULL where there is no source row. */
    const silt_expr *action;
} merge_binder;

static bool call(const merge_binder *merge, const char *name, const silt_expr *const *args, size_t count,
                 const silt_expr **out, silt_error *err) {
    return expr_call(&merge->target->binder->plan.env, name, args, (int)count, merge->target->at, out, err);
}

static const silt_expr *joined_column(const merge_binder *merge, int column) {
    return plan_column(&merge->target->binder->plan, merge->joined.node, column);
}

static join_kind kind_of_join(const ast_statement *merge) {
    bool keeps_source = false;
    bool keeps_target = false;
    for (size_t i = 0; i < merge->actions.count; i++) {
        keeps_source |= merge->actions.items[i].when == AST_MERGE_NOT_MATCHED;
        keeps_target |= merge->actions.items[i].when == AST_MERGE_NOT_MATCHED_BY_SOURCE;
    }
    if (keeps_source)
        return keeps_target ? JOIN_FULL : JOIN_LEFT;
    return keeps_target ? JOIN_RIGHT : JOIN_INNER;
}

static bool join_sides(merge_binder *merge, silt_error *err) {
    write_target *target = merge->target;
    silt_binder *binder = target->binder;
    bind_scope *source = &merge->sides[0];
    const int *fields;
    TRY(bind_from(binder, merge->ast->from, source, err));
    TRY(bind_stored_target(binder, target->relation, merge->ast->alias, NULL, &merge->sides[1], &fields, err));
    const silt_expr *marker = target_number(target, 1);
    merge->source_marker =
        plan_materialize(&binder->plan, &source->node, (plan_exprs){.items = &marker, .count = 1}).items[0];
    scope_widen(binder, source);
    TRY(scope_join(binder, source, &merge->sides[1], merge->ast->from->at, &merge->joined, err));
    merge->fields = ARENA_ARRAY(binder->arena, int, target->table->width);
    for (int f = 0; f < target->table->width; f++)
        merge->fields[f] = source->width + fields[f];
    const silt_expr *condition;
    plan_exprs conjuncts = {0};
    TRY(bind_condition(binder, &merge->joined, "the ON of MERGE", merge->ast->where, &condition, err));
    exprs_add_conjuncts(binder->arena, &conjuncts, condition);
    merge->joined.node =
        bind_join_on(binder, kind_of_join(merge->ast), source->node, merge->sides[1].node, conjuncts, target->at);
    return true;
}

/* An action sees only the sides that have a row. */
static bind_scope scope_for(const merge_binder *merge, ast_merge_case when) {
    silt_binder *binder = merge->target->binder;
    bind_scope scope = merge->joined;
    scope.clause = "MERGE";
    if (when == AST_MERGE_MATCHED)
        return scope;
    const bool is_table = when == AST_MERGE_NOT_MATCHED_BY_SOURCE;
    const bind_scope *side = &merge->sides[is_table];
    const int first = is_table ? merge->sides[0].width : 0;
    scope.ranges.items += is_table ? merge->sides[0].ranges.count : 0;
    scope.ranges.count = scope.ranges.capacity = side->ranges.count;
    const int *shift = columns_range(binder->arena, first, side->width).items;
    scope_show(binder, &scope, columns_renumber(binder->arena, scope_shown(binder, side), shift));
    return scope;
}

static bool bind_applies(const merge_binder *merge, const ast_merge_action *action, const silt_expr **out,
                         silt_error *err) {
    const silt_expr *key = joined_column(merge, merge->fields[merge->target->table->layout.key.items[0]]);
    const silt_expr *marker = joined_column(merge, merge->source_marker);
    const silt_expr *parts[3];
    TRY(call(merge, action->when == AST_MERGE_NOT_MATCHED ? "IS NULL" : "IS NOT NULL", &key, 1, &parts[0], err));
    TRY(call(merge, action->when == AST_MERGE_NOT_MATCHED_BY_SOURCE ? "IS NULL" : "IS NOT NULL", &marker, 1, &parts[1],
             err));
    const bind_scope scope = scope_for(merge, action->when);
    if (action->condition)
        TRY(bind_condition(merge->target->binder, &scope, "WHEN", action->condition, &parts[2], err));
    return call(merge, "AND", parts, action->condition ? 3 : 2, out, err);
}

/* Keeps the pairs that an action changes, with the number of that action. */
static bool choose_action(merge_binder *merge, silt_error *err) {
    const write_target *target = merge->target;
    silt_binder *binder = target->binder;
    merge->joined.subqueries = ARENA_NEW(binder->arena, bind_subqueries);
    plan_exprs choice = {0};
    for (size_t i = 0; i < merge->ast->actions.count; i++) {
        const ast_merge_action *action = &merge->ast->actions.items[i];
        const silt_expr *applies;
        TRY(bind_applies(merge, action, &applies, err));
        ARENA_PUSH(binder->arena, &choice, applies);
        ARENA_PUSH(binder->arena, &choice,
                   action->effect == AST_MERGE_NOTHING ? target_null(target, &type_bigint)
                                                       : target_number(target, (int64_t)i));
    }
    ARENA_PUSH(binder->arena, &choice, target_null(target, &type_bigint));
    const expr_lists lists = {.items = &choice, .count = 1};
    TRY(bind_subquery_values(binder, &merge->joined, lists, lists, err));
    const silt_expr *number;
    TRY(call(merge, "CASE", choice.items, choice.count, &number, err));
    const silt_column_list column =
        plan_materialize(&binder->plan, &merge->joined.node, (plan_exprs){.items = &number, .count = 1});
    merge->action = joined_column(merge, column.items[0]);
    const silt_expr *acts;
    TRY(call(merge, "IS NOT NULL", &merge->action, 1, &acts, err));
    merge->joined.node = plan_filter(&binder->plan, merge->joined.node,
                                     exprs_copy(binder->arena, (plan_exprs){.items = &acts, .count = 1}));
    scope_widen(binder, &merge->joined);
    return true;
}

static bool bind_inserted_row(const write_target *target, const bind_scope *scope, const ast_merge_action *action,
                              plan_exprs row, silt_error *err) {
    ast_names listed = {0};
    for (size_t i = 0; i < action->values.count && action->values.items[i].alias.text; i++)
        ARENA_PUSH(target->binder->arena, &listed, action->values.items[i].alias);
    silt_column_list columns;
    TRY(target_list_columns(target, listed, action->values.count, action->at, &columns, err));
    for (int i = 0; i < columns.count; i++)
        TRY(target_bind_value(target, scope, columns.items[i], action->values.items[i].expr, row, err));
    return target_fill_defaults(target, row, err);
}

/* The fields of the row that an action writes, and then its kind of change. NULL where the old value will do. */
static bool bind_action_row(merge_binder *merge, const ast_merge_action *action, plan_exprs *row, silt_error *err) {
    static const silt_row_kind kinds[] = {[AST_MERGE_UPDATE] = ROW_UPDATE_AFTER,
                                          [AST_MERGE_DELETE] = ROW_DELETE,
                                          [AST_MERGE_INSERT] = ROW_INSERT,
                                          [AST_MERGE_NOTHING] = ROW_INSERT};
    write_target *target = merge->target;
    const bind_scope scope = scope_for(merge, action->when);
    *row = target_blank_row(target);
    if (action->effect == AST_MERGE_UPDATE)
        TRY(target_bind_set(target, &scope, merge->fields, action->values, row, err));
    if (action->effect == AST_MERGE_INSERT)
        TRY(bind_inserted_row(target, &scope, action, *row, err));
    ARENA_PUSH(target->binder->arena, row, target_number(target, kinds[action->effect]));
    return true;
}

static bool bind_new_rows(merge_binder *merge, silt_error *err) {
    write_target *target = merge->target;
    silt_binder *binder = target->binder;
    const size_t count = merge->ast->actions.count;
    plan_exprs *rows = ARENA_ARRAY(binder->arena, plan_exprs, count);
    const silt_expr **is_chosen = ARENA_ARRAY(binder->arena, const silt_expr *, count);
    merge->joined.subqueries = ARENA_NEW(binder->arena, bind_subqueries);
    for (size_t i = 0; i < count; i++) {
        TRY(bind_action_row(merge, &merge->ast->actions.items[i], &rows[i], err));
        TRY(call(merge, "=", (const silt_expr *[]){merge->action, target_number(target, (int64_t)i)}, 2, &is_chosen[i],
                 err));
    }
    for (int f = 0; f <= target->table->width; f++) {
        const silt_expr *value =
            f < target->table->width ? joined_column(merge, merge->fields[f]) : target_number(target, 0);
        plan_exprs choice = {0};
        for (size_t i = 0; i < count; i++) {
            if (!rows[i].items[f] || expr_equal(rows[i].items[f], value))
                continue;
            ARENA_PUSH(binder->arena, &choice, is_chosen[i]);
            ARENA_PUSH(binder->arena, &choice, rows[i].items[f]);
        }
        ARENA_PUSH(binder->arena, &choice, value);
        TRY(choice.count == 1 || call(merge, "CASE", choice.items, choice.count, &value, err));
        ARENA_PUSH(binder->arena, &target->inputs, value);
    }
    target->spec->kind_column = target->table->width;
    const expr_lists lists = {.items = &target->inputs, .count = 1};
    return bind_subquery_values(binder, &merge->joined, lists, lists, err);
}

bool target_bind_merge(write_target *target, const ast_statement *ast, plan_node **out, silt_error *err) {
    merge_binder merge = {target, ast};
    target->spec->action = TABLE_SINK_MERGE;
    TRY(join_sides(&merge, err) && choose_action(&merge, err) && bind_new_rows(&merge, err));
    target->spec->inserts_nothing = true;
    for (size_t i = 0; i < ast->actions.count; i++) {
        target->spec->inserts_nothing &= ast->actions.items[i].effect != AST_MERGE_INSERT;
        target->spec->may_repeat |= ast->actions.items[i].when == AST_MERGE_MATCHED;
    }
    const scope_range *range = &merge.joined.ranges.items[merge.joined.ranges.count - 1];
    TRY(target_bind_returning(target, ast, &merge.joined, range, err));
    target_carry_old(target, merge.joined.node, merge.fields);
    *out = target_sink(target, target_project(target, merge.joined.node));
    return true;
}
