#include "plan/bind/correlate.h"

#include "plan/bind/subquery.h"
#include "plan/bind/user_function.h"
#include "plan/node/calc.h"
#include "plan/node/correlate.h"

/* NULL if there is none. */
static const table_function *find_table_function(const silt_binder *binder, const ast_expr *call) {
    const catalog_function *own = bind_find_function(binder, call);
    if (own)
        return own->callable.kind == USER_TABLE || own->fault ? &own->callable.table : NULL;
    return table_function_find(call->name.text);
}

bool bind_is_correlate(const silt_binder *binder, const ast_from *from) {
    return from->kind == AST_FROM_UNNEST ||
           (from->kind == AST_FROM_FUNCTION && find_table_function(binder, from->call));
}

static bool bind_call(silt_binder *binder, const ast_expr *call, bind_scope *left, table_binding *out,
                      silt_error *err) {
    const table_function *function = find_table_function(binder, call);
    plan_exprs args = {0};
    const bind_scope names = scope_for_arguments(binder, left);
    const catalog_function *own = bind_find_function(binder, call);
    TRY(!own || catalog_check_fault(own->fault, call->at, err));
    TRY(own ? bind_user_arguments(binder, &names, &own->callable, call, &args, err)
            : bind_exprs(binder, &names, call->args, &args, err));
    TRY(bind_argument_parameters(binder, left, args, err));
    *out = (table_binding){.name = function->name, .args = args.items, .arg_count = (int)args.count, .at = call->at};
    return function->bind(function, &binder->plan.env, out, err);
}

/* The function's columns, as the query calls them. A lone column without a name takes the table's. */
static bool name_columns(silt_binder *binder, const ast_from *from, const table_binding *function, bind_scope *out,
                         silt_error *err) {
    const int width = function->field_count + from->has_ordinality;
    silt_field *fields = ARENA_ARRAY(binder->arena, silt_field, width);
    for (int i = 0; i < width; i++)
        fields[i] = i < function->field_count ? function->fields[i] : (silt_field){"ORDINALITY", &type_int};
    if (function->field_count == 1 && from->alias.text && strcmp(fields[0].name, "EXPR$0") == 0)
        fields[0].name = from->alias.text;
    TRY(bind_name_fields(from->column_aliases, from->alias.text, fields, width, err));
    *out = (bind_scope){.fields = fields, .width = width};
    ARENA_PUSH(binder->arena, &out->ranges, (scope_range){.name = from->alias.text, .count = width});
    return true;
}

bool bind_correlate(silt_binder *binder, const ast_from *join, const bind_scope *left, bind_scope *out,
                    silt_error *err) {
    const ast_from *from = join->right;
    if (join->join == AST_JOIN_RIGHT || join->join == AST_JOIN_FULL || join->is_natural || join->using.count) {
        error_set(err, SILT_UNSUPPORTED, from->at, "%s needs a cross, inner or left join with ON",
                  from->call->name.text);
        return silt_hint(err, "If it reads nothing to its left, put it in a subquery.");
    }
    table_binding function;
    bind_scope right;
    bind_scope input = *left;
    left = &input;
    TRY(bind_call(binder, from->call, &input, &function, err));
    TRY(name_columns(binder, from, &function, &right, err));
    TRY(scope_join(binder, left, &right, from->at, out, err));
    out->links = left->links;
    plan_exprs conjuncts = {0};
    if (join->on) {
        const silt_expr *condition;
        TRY(bind_condition(binder, out, "ON", join->on, &condition, err));
        exprs_add_conjuncts(binder->arena, &conjuncts, condition);
    }
    out->node = plan_correlate(&binder->plan, left->node, &function, out->fields, out->width, conjuncts,
                               join->join == AST_JOIN_LEFT);
    return true;
}

bool bind_lone_correlate(silt_binder *binder, const ast_from *from, bind_scope *out, silt_error *err) {
    const bind_scope nothing = {.node = bind_one_empty_row(binder, from->at)};
    const ast_from join = {.kind = AST_FROM_JOIN, .join = AST_JOIN_CROSS, .right = (ast_from *)from};
    return bind_correlate(binder, &join, &nothing, out, err);
}
