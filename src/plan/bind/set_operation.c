/* plan/bind/set_operation.c: UNION, INTERSECT and EXCEPT. */
#include "plan/bind/binder.h"

#include "plan/node/calc.h"
#include "plan/node/group_aggregate.h"
#include "plan/node/set_operation.h"

static const char *name_of(const ast_query *query) {
    return query->kind == AST_UNION ? "UNION" : query->kind == AST_EXCEPT ? "EXCEPT" : "INTERSECT";
}

/* Widens `types` to hold the columns of one more input. */
static bool widen_types(silt_binder *binder, const ast_query *query, silt_span at, const plan_node *first,
                        const plan_node *input, const silt_type **types, silt_error *err) {
    if (input->width != first->width) {
        return silt_fail(err, SILT_SYNTAX, at, "this side of %s has %d column%s, but the first has %d", name_of(query),
                         input->width, input->width == 1 ? "" : "s", first->width);
    }
    for (int c = 0; c < first->width; c++) {
        const silt_type *own = input->fields[c].type;
        const silt_type *common = types[c] ? type_common(binder->arena, types[c], own) : own;
        if (!common) {
            error_set(err, SILT_TYPE_MISMATCH, at, "column \"%s\" of %s has both %s and %s", first->fields[c].name,
                      name_of(query), type_name(binder->arena, types[c]), type_name(binder->arena, own));
            return silt_hint(err, "CAST them to one type.");
        }
        types[c] = common;
    }
    return true;
}

static bool cast_columns(silt_binder *binder, const silt_type *const *types, silt_span at, plan_node **node,
                         silt_error *err) {
    const char **names = ARENA_ARRAY(binder->arena, const char *, (*node)->width);
    plan_exprs columns = {0};
    for (int c = 0; c < (*node)->width; c++) {
        const silt_expr *column = plan_column(&binder->plan, *node, c);
        TRY(expr_cast(&binder->plan.env, column, types[c], CAST_EXPLICIT, at, &column, err));
        ARENA_PUSH(binder->arena, &columns, column);
        names[c] = (*node)->fields[c].name;
    }
    *node = plan_project(&binder->plan, *node, columns, names);
    return true;
}

bool bind_set_operation(silt_binder *binder, const ast_query *query, plan_node **out, silt_error *err) {
    const plan_context *context = &binder->plan;
    const int count = (int)query->inputs.count;
    if (query->kind != AST_UNION && count > PLAN_MAX_HEIGHT)
        return silt_fail(err, SILT_LIMIT, query->at, "%s may join at most %d queries", name_of(query), PLAN_MAX_HEIGHT);
    plan_node **inputs = ARENA_ARRAY(binder->arena, plan_node *, count);
    for (int i = 0; i < count; i++)
        TRY(bind_query(binder, query->inputs.items[i], &inputs[i], err));
    const silt_type **types = ARENA_ZEROS(binder->arena, const silt_type *, inputs[0]->width);
    for (int i = 0; i < count; i++)
        TRY(widen_types(binder, query, query->inputs.items[i]->at, inputs[0], inputs[i], types, err));
    for (int i = 0; i < count; i++)
        TRY(cast_columns(binder, types, query->inputs.items[i]->at, &inputs[i], err));

    if (query->kind == AST_UNION) {
        *out = plan_union_all(context, inputs, count);
        if (!query->is_all)
            *out = plan_group_aggregate(context, *out, (plan_grouping){columns_range(binder->arena, 0, (*out)->width)});
        return true;
    }
    *out = inputs[0];
    for (int i = 1; i < count; i++)
        *out = plan_set_operation(context, *out, inputs[i],
                                  (set_operation_spec){query->kind == AST_EXCEPT, query->is_all});
    return true;
}
