/* plan/bind/join_using.c: USING and NATURAL. */
#include "plan/bind/join.h"

#include "plan/node/calc.h"

static name_list bare_names(const bind_scope *scope) {
    return NAMES_OF(scope->bare_fields ? scope->bare_fields : scope->fields, scope->width, name);
}

static ast_names common_names(silt_binder *binder, const bind_scope *left, const bind_scope *right, silt_span at) {
    ast_names names = {0};
    silt_column_list shown = scope_shown(binder, left);
    for (int i = 0; i < shown.count; i++) {
        const char *name = left->fields[shown.items[i]].name;
        if (name_find(bare_names(right), name) != NAME_MISSING)
            ARENA_PUSH(binder->arena, &names, (ast_name){name, at});
    }
    return names;
}

static bool find_shared(const bind_scope *side, ast_name name, const char *owner, int *out, silt_error *err) {
    *out = name_find(bare_names(side), name.text) == NAME_MISSING ? scope_find_hidden(side, NULL, name.text) : -1;
    return *out >= 0 || bind_find_column(bare_names(side), name, owner, out, err);
}

bool bind_using(silt_binder *binder, const ast_from *join, const bind_scope *left, const bind_scope *right,
                using_columns *shared, plan_exprs *conjuncts, silt_error *err) {
    ast_names names = join->is_natural ? common_names(binder, left, right, join->right->at) : join->using;
    for (size_t i = 0; i < names.count; i++) {
        ast_name name = names.items[i];
        int columns[2];
        TRY(find_shared(left, name, "the left side of the join", &columns[0], err));
        TRY(find_shared(right, name, "the right side of the join", &columns[1], err));
        const silt_expr *pair[] = {
            expr_column(binder->arena, columns[0], left->fields[columns[0]].type, name.at),
            expr_column(binder->arena, left->width + columns[1], right->fields[columns[1]].type, name.at),
        };
        if (exprs_find(*shared, pair[0]) >= 0)
            return silt_fail(err, SILT_DUPLICATE_COLUMN, name.at, "USING names \"%s\" twice", name.text);
        const silt_expr *equality;
        TRY(expr_call(&binder->plan.env, "=", pair, COUNT_OF(pair), name.at, &equality, err));
        ARENA_PUSH(binder->arena, conjuncts, equality);
        ARENA_PUSH(binder->arena, shared, pair[0]);
        ARENA_PUSH(binder->arena, shared, pair[1]);
    }
    return true;
}

static bool merged_value(silt_binder *binder, const ast_from *join, const silt_expr *const *pair, const silt_expr **out,
                         silt_error *err) {
    TRY(expr_call(&binder->plan.env, "COALESCE", pair, 2, pair[0]->at, out, err));
    if (join->join == AST_JOIN_FULL)
        return true;
    const silt_expr *present = pair[join->join == AST_JOIN_RIGHT];
    return expr_cast(&binder->plan.env, present, (*out)->type, CAST_EXPLICIT, present->at, out, err);
}

bool bind_merge_using(silt_binder *binder, const ast_from *join, using_columns shared, bind_scope *scope,
                      silt_error *err) {
    if (!shared.count)
        return true;
    silt_arena *arena = binder->arena;
    plan_exprs values = {0};
    for (size_t i = 0; i < shared.count; i += 2) {
        const silt_expr *value;
        TRY(merged_value(binder, join, &shared.items[i], &value, err));
        ARENA_PUSH(arena, &values, value);
    }
    silt_column_list merged = plan_materialize(&binder->plan, &scope->node, values);
    silt_column_list before = scope_shown(binder, scope);
    silt_field *fields = ARENA_ARRAY(arena, silt_field, scope->node->width);
    memcpy(fields, scope->fields, sizeof(silt_field) * (size_t)scope->width);
    int *shown = ARENA_ARRAY(arena, int, before.count + merged.count);
    int count = 0;
    for (; count < merged.count; count++) {
        shown[count] = merged.items[count];
        const char *name = scope->fields[shared.items[2 * (size_t)count]->column].name;
        if (shown[count] >= scope->width)
            fields[shown[count]] = (silt_field){name, values.items[count]->type};
    }
    bool *is_shared = ARENA_ZEROS(arena, bool, scope->width);
    exprs_mark_columns(shared, is_shared);
    for (int i = 0; i < before.count; i++) {
        if (!is_shared[before.items[i]])
            shown[count++] = before.items[i];
    }
    scope->fields = fields;
    scope->width = scope->node->width;
    scope_show(binder, scope, (silt_column_list){shown, count});
    return true;
}
