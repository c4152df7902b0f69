/* plan/bind/write_values.c: the values that go into a stored table's columns: casts, defaults and SET. */
#include "plan/bind/write_target.h"

#include "function/parameter.h"

static bool is_date_or_time(const silt_type *type) {
    return type->id >= TYPE_DATE && type->id <= TYPE_TIMESTAMP_LTZ;
}

/* The type to cast a value to explicitly, before it is assigned. NULL where Flink's rules for assignment hold. */
static const silt_type *lenient_step(silt_arena *arena, const silt_expr *value, const silt_type *to) {
    const silt_type *from = value->type;
    if (type_is_string(from) && type_is_integer(to))
        return type_decimal(arena, DECIMAL_MAX_PRECISION, DECIMAL_I64_PRECISION);
    if (type_is_string(from) && type_is_binary(to))
        return &type_bytes;
    if (type_is_string(from))
        return type_is_numeric(to) || is_date_or_time(to) || to->id == TYPE_BOOLEAN ? to : NULL;
    if (type_is_string(to))
        return type_is_numeric(from) || is_date_or_time(from) || from->id == TYPE_BOOLEAN ? &type_string : NULL;
    if (type_is_timestamp(from))
        return to->id == TYPE_DATE || to->id == TYPE_TIME ? to : NULL;
    if (from->id == TYPE_BOOLEAN)
        return type_is_integer(to) ? to : NULL;
    const bool is_flag = expr_is_slot(value) || (value->kind == EXPR_CONSTANT && (uint64_t)value->value.i64 <= 1);
    return to->id == TYPE_BOOLEAN && type_is_integer(from) && is_flag ? to : NULL;
}

static bool convert(const expr_env *env, const silt_type *type, const silt_expr **value, silt_error *err) {
    const silt_span at = (*value)->at;
    const silt_type *step = lenient_step(env->arena, *value, type);
    if (step)
        TRY(expr_cast(env, *value, step, CAST_EXPLICIT, at, value, err));
    if (type_is_integer(type) && (type_is_floating((*value)->type) || (*value)->type->scale > 0))
        TRY(expr_call(env, "ROUND", (const silt_expr *[]){*value}, 1, at, value, err));
    return expr_cast(env, *value, type, CAST_ASSIGN, at, value, err);
}

bool target_assign(const write_target *target, int field, const silt_expr **value, silt_error *err) {
    const silt_field *column = &target->table->fields[field];
    return convert(&target->binder->plan.env, column->type, value, err) ||
           silt_prefix(err, "column \"%s\" of table \"%s\": ", column->name, target->relation->name);
}

static bool bind_declared_value(const write_target *target, int field, const ast_expr *ast, const char *clause,
                                const silt_expr **out, silt_error *err) {
    /* Its functions are the table's, but its zone is that of the session, like that of any value that is written. */
    const char *schema = target->binder->schema;
    target->binder->schema = target->relation->lookup_schema;
    bool is_bound = bind_expr(target->binder, &(bind_scope){.clause = clause}, ast, out, err);
    target->binder->schema = schema;
    return is_bound && target_assign(target, field, out, err);
}

bool target_default(const write_target *target, int field, const silt_expr **out, silt_error *err) {
    const ast_column *column = target->columns[field];
    if (column && column->default_value)
        return bind_declared_value(target, field, column->default_value, "DEFAULT", out, err);
    *out = target_null(target, target->table->fields[field].type);
    return true;
}

bool target_fill_defaults(const write_target *target, plan_exprs row, silt_error *err) {
    for (int f = 0; f < target->table->width; f++)
        TRY(row.items[f] || target_default(target, f, &row.items[f], err));
    return true;
}

bool target_fail_generated(const write_target *target, int column, silt_span at, silt_error *err) {
    const ast_column *declared = &target->relation->definition.columns.items[column];
    const char *source = declared->kind == AST_COLUMN_COMPUTED    ? "computed"
                         : declared->kind == AST_COLUMN_ROW_START ? "GENERATED ALWAYS AS ROW START"
                                                                  : "GENERATED ALWAYS AS ROW END";
    error_set(err, "428C9", at, "column \"%s\" of table \"%s\" is %s, so it cannot be given a value",
              declared->name.text, target->relation->name, source);
    return silt_hint(err, "Leave it out, or write DEFAULT.");
}

bool target_bind_value(const write_target *target, const bind_scope *scope, int column, const ast_expr *ast,
                       plan_exprs row, silt_error *err) {
    const bool is_default = ast->kind == AST_CALL && !ast->args.count && strcmp(ast->name.text, "DEFAULT") == 0;
    const int field = target->field_of[column];
    if (field < 0)
        return is_default || target_fail_generated(target, column, ast->at, err);
    if (is_default)
        return target_default(target, field, &row.items[field], err);
    TRY(bind_expr(target->binder, scope, ast, &row.items[field], err));
    return target_assign(target, field, &row.items[field], err);
}

static bool find_once(const write_target *target, ast_name name, bool *is_listed, int *column, silt_error *err) {
    TRY(target_find(target, name, column, err));
    if (is_listed[*column])
        return silt_fail(err, SILT_DUPLICATE_COLUMN, name.at, "column \"%s\" is listed twice", name.text);
    is_listed[*column] = true;
    return true;
}

bool target_list_columns(const write_target *target, ast_names listed, size_t width, silt_span at,
                         silt_column_list *out, silt_error *err) {
    silt_arena *arena = target->binder->arena;
    const size_t declared_count = target->declared.count;
    int *columns = ARENA_ARRAY(arena, int, MAX(declared_count, listed.count));
    bool *is_listed = ARENA_ZEROS(arena, bool, declared_count);
    *out = (silt_column_list){columns, 0};
    for (size_t i = 0; i < listed.count; i++)
        TRY(find_once(target, listed.items[i], is_listed, &columns[out->count++], err));
    for (size_t i = 0; !listed.count && width && i < declared_count; i++) {
        if (target->field_of[i] >= 0 || width == declared_count)
            columns[out->count++] = (int)i;
    }
    return (size_t)out->count == width ||
           silt_fail(err, SILT_SYNTAX, at, "there %s %zu value%s for %d column%s of table \"%s\"",
                     width == 1 ? "is" : "are", width, width == 1 ? "" : "s", out->count, out->count == 1 ? "" : "s",
                     target->relation->name);
}

/* Whether SET changes the row. NULL where ON UPDATE acts anyway: as in MariaDB, wherever a version is made. */
static bool bind_is_changed(const write_target *target, plan_exprs row, plan_exprs old, const silt_expr **out,
                            silt_error *err) {
    const expr_env *env = &target->binder->plan.env;
    plan_exprs differences = {0};
    *out = NULL;
    if (target->table->layout.keeps_history || target->spec->portion_column >= 0)
        return true;
    for (size_t f = 0; f < row.count; f++) {
        if (!row.items[f])
            continue;
        const silt_expr *differs;
        if (row.items[f]->is_volatile || type_is_nested(row.items[f]->type))
            return true;
        TRY(expr_call(env, "IS DISTINCT FROM", (const silt_expr *[]){row.items[f], old.items[f]}, 2, target->at,
                      &differs, err));
        ARENA_PUSH(env->arena, &differences, differs);
    }
    if (differences.count < 2) {
        *out = differences.count ? differences.items[0] : NULL;
        return true;
    }
    return expr_call(env, "OR", differences.items, (int)differences.count, target->at, out, err);
}

static bool bind_on_update(const write_target *target, plan_exprs row, plan_exprs old, silt_error *err) {
    const silt_expr *is_changed = NULL;
    bool is_first = true;
    for (int f = 0; f < target->table->width; f++) {
        if (row.items[f] || !target->columns[f] || !target->columns[f]->on_update)
            continue;
        TRY(!is_first || bind_is_changed(target, row, old, &is_changed, err));
        is_first = false;
        TRY(bind_declared_value(target, f, target->columns[f]->on_update, "ON UPDATE", &row.items[f], err));
        const silt_expr *choice[] = {is_changed, row.items[f], old.items[f]};
        if (is_changed)
            TRY(expr_call(&target->binder->plan.env, "CASE", choice, COUNT_OF(choice), target->at, &row.items[f], err));
    }
    return true;
}

bool target_bind_set(write_target *target, const bind_scope *scope, const int *fields, ast_items assignments,
                     plan_exprs *out, silt_error *err) {
    silt_arena *arena = target->binder->arena;
    const stored_table *table = target->table;
    bind_scope names = *scope;
    names.clause = "SET";
    bool *is_listed = ARENA_ZEROS(arena, bool, target->declared.count);
    *out = target_blank_row(target);
    for (size_t i = 0; i < assignments.count; i++) {
        const ast_item *item = &assignments.items[i];
        int column;
        TRY(find_once(target, item->alias, is_listed, &column, err));
        const int field = target->field_of[column];
        if (target->spec->portion_column >= 0 && (field == table->period.start || field == table->period.end)) {
            return silt_fail(err, SILT_SYNTAX, item->alias.at,
                             "column \"%s\" is part of period \"%s\", so UPDATE FOR PORTION OF cannot set it",
                             item->alias.text, table->period.name);
        }
        TRY(target_bind_value(target, &names, column, item->expr, *out, err));
    }
    plan_exprs old = target_blank_row(target);
    for (int f = 0; f < table->width; f++)
        old.items[f] = expr_column(arena, fields[f], table->fields[f].type, target->at);
    TRY(bind_on_update(target, *out, old, err));
    for (int f = 0; f < table->width; f++) {
        out->items[f] = out->items[f] ? out->items[f] : old.items[f];
        target->assigned[f] |= !expr_equal(out->items[f], old.items[f]);
    }
    target->spec->assigned = target->assigned;
    return true;
}
