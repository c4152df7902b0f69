#include "plan/bind/time_clause.h"

#include "plan/bind/stored.h"
#include "plan/bind/time_subquery.h"

typedef enum { POINT_VALID, POINT_SYSTEM, POINT_TRANSACTION, POINT_SYSTEM_OR_TRANSACTION } point_kind;

static const silt_type *timestamp_type(const silt_binder *binder, silt_type_id id) {
    return type_sized(binder->arena, id, TIMESTAMP_I64_PRECISION);
}

static const bound_time *setting_time(silt_binder *binder, silt_type_id type, int64_t time_us) {
    bound_time time = {AST_TIME_AS_OF, NO_SPAN, .zone = binder->plan.env.zone};
    time.from = expr_constant(binder->arena, timestamp_type(binder, type), (silt_value){.i64 = time_us}, NO_SPAN);
    return arena_copy(binder->arena, &time, sizeof time);
}

void bind_setting_times(silt_binder *binder) {
    const plan_settings *settings = binder->plan.settings;
    if (settings->has_as_of)
        binder->times.valid = setting_time(binder, TYPE_TIMESTAMP, settings->as_of_us);
    if (settings->has_as_recorded)
        binder->times.system = setting_time(binder, TYPE_TIMESTAMP_LTZ, settings->as_recorded_us);
}

static bool bind_point_value(silt_binder *binder, const ast_expr *ast, const silt_expr **out, silt_error *err) {
    ast_exprs plain = {0};
    ast_exprs nested = {0};
    split_by_subqueries(binder->arena, (ast_expr *)ast, &plain, &nested);
    if (nested.count)
        return bind_computed_now(binder, ast, out, err);
    bind_scope scope = {.clause = "a time clause", .subqueries = ARENA_NEW(binder->arena, bind_subqueries)};
    bool was_in_time_clause = binder->is_in_time_clause;
    binder->is_in_time_clause = true;
    bool is_bound = bind_expr(binder, &scope, ast, out, err);
    binder->is_in_time_clause = was_in_time_clause;
    return is_bound;
}

/* Text may have an offset, which only an instant keeps through a repeated hour. The calendar's last hours fit no
 * instant in the west. */
static const silt_type *system_type_for(silt_binder *binder, const silt_expr *value) {
    const silt_type *instant = timestamp_type(binder, TYPE_TIMESTAMP_LTZ);
    const silt_expr *tried;
    silt_error ignored;
    bool is_instant = type_is_string(value->type) &&
                      expr_cast(&binder->plan.env, value, instant, CAST_TRY, value->at, &tried, &ignored) &&
                      !(tried->kind == EXPR_CONSTANT && tried->value.is_null);
    return is_instant || value->type->id == TYPE_TIMESTAMP_LTZ ? instant : timestamp_type(binder, TYPE_TIMESTAMP);
}

static bool bind_point(silt_binder *binder, const ast_expr *ast, point_kind kind, const silt_expr **out,
                       silt_error *err) {
    TRY(bind_point_value(binder, ast, out, err));
    const silt_type *type = (*out)->type;
    bool is_whole = type_is_integer(type) || (type->id == TYPE_DECIMAL && !type->scale);
    bool is_time = type->id == TYPE_DATE || type_is_timestamp(type);
    bool is_transaction = kind == POINT_TRANSACTION || (kind == POINT_SYSTEM_OR_TRANSACTION && is_whole);
    if (type->id != TYPE_NULL && !type_is_string(type) && !(is_transaction ? is_whole : is_time)) {
        error_set(err, SILT_TYPE_MISMATCH, ast->at, "%s is needed here, not %s",
                  is_transaction ? "a transaction's number" : "a date or a timestamp", type_name(binder->arena, type));
        return is_whole && kind == POINT_SYSTEM && silt_hint(err, "Put TRANSACTION before a transaction's number.");
    }
    if (is_transaction)
        type = &type_bigint;
    else if (kind != POINT_VALID)
        type = system_type_for(binder, *out);
    else if (!is_time)
        type = timestamp_type(binder, TYPE_TIMESTAMP);
    /* Every coarser timestamp is held as it is, and a bare parameter is the quickest to read. */
    if (type_is_timestamp(type) && type->id == (*out)->type->id && type->storage == (*out)->type->storage)
        return true;
    return expr_cast(&binder->plan.env, *out, type, CAST_EXPLICIT, ast->at, out, err);
}

static bool bind_fixed_point(silt_binder *binder, const ast_expr *ast, point_kind kind, const silt_expr **out,
                             silt_error *err) {
    TRY(bind_point(binder, ast, kind, out, err));
    return !reads_outer(*out) || silt_fail(err, SILT_UNSUPPORTED, ast->at, "this time cannot depend on a column");
}

bool bind_any_point(silt_binder *binder, const ast_expr *ast, const silt_expr **out, silt_error *err) {
    return bind_fixed_point(binder, ast, POINT_SYSTEM_OR_TRANSACTION, out, err);
}

bool bind_system_point(silt_binder *binder, const ast_expr *ast, bool is_transaction, const silt_expr **out,
                       silt_error *err) {
    TRY(bind_fixed_point(binder, ast, is_transaction ? POINT_TRANSACTION : POINT_SYSTEM, out, err));
    *out = stored_point(&binder->plan.env, *out);
    return true;
}

static bool bind_clause(silt_binder *binder, const ast_time *ast, point_kind kind, const bound_time **out,
                        silt_error *err) {
    bound_time time = {ast->form, ast->at, .outer = binder->outer, .zone = binder->plan.env.zone,
                       .period = ast->period};
    time.has_met_period = ARENA_NEW(binder->arena, bool);
    if (kind == POINT_VALID && (ast->from_is_transaction || ast->to_is_transaction))
        return silt_fail(err, SILT_SYNTAX, ast->at, "only system time can be given as a transaction");
    if (ast->from)
        TRY(bind_point(binder, ast->from, ast->from_is_transaction ? POINT_TRANSACTION : kind, &time.from, err));
    if (ast->to)
        TRY(bind_point(binder, ast->to, ast->to_is_transaction ? POINT_TRANSACTION : kind, &time.to, err));
    *out = arena_copy(binder->arena, &time, sizeof time);
    return true;
}

bool bind_is_present(const ast_time *ast) {
    static const char *const clocks[] = {"CURRENT_TIMESTAMP", "NOW", "LOCALTIMESTAMP", "PROCTIME"};
    for (size_t i = 0; ast->form == AST_TIME_AS_OF && ast->from->kind == AST_CALL && i < COUNT_OF(clocks); i++) {
        if (name_equal_in_any_case(ast->from->name.text, clocks[i]))
            return !ast->from_is_transaction;
    }
    return false;
}

bool bind_is_processing_time(const silt_binder *binder, const ast_time *ast, const bind_scope *rows) {
    TRY(ast->form == AST_TIME_AS_OF);
    if (ast->from->kind != AST_COLUMN)
        return ast->from->kind == AST_CALL && name_equal_in_any_case(ast->from->name.text, "PROCTIME");
    silt_binder trial = *binder;
    trial.outer = NULL;
    const silt_expr *time;
    silt_error ignored;
    return scope_resolve(&trial, rows, ast->from->path, &time, &ignored) && time->kind == EXPR_COLUMN &&
           plan_was_processing_time(rows->node, time->column);
}

bool bind_system_time(silt_binder *binder, const ast_time *ast, const bound_time **out, silt_error *err) {
    *out = NULL;
    return ast->form == AST_TIME_NONE || bind_is_present(ast) || bind_clause(binder, ast, POINT_SYSTEM, out, err);
}

bool bind_times_of(silt_binder *binder, const ast_from *from, bind_times *out, silt_error *err) {
    *out = binder->times;
    if (from->system_time.form != AST_TIME_NONE)
        TRY(bind_system_time(binder, &from->system_time, &out->system, err));
    return from->valid_time.form == AST_TIME_NONE ||
           bind_clause(binder, &from->valid_time, POINT_VALID, &out->valid, err);
}

bool bind_check_period_met(const ast_from *from, bind_times times, silt_error *err) {
    ast_name period = from->valid_time.period;
    return !period.text || *times.valid->has_met_period ||
           silt_fail(err, SILT_UNDEFINED_OBJECT, period.at, "no table here has a period \"%s\"", period.text);
}

bool time_is_correlated(const bound_time *time) {
    return time && ((time->from && reads_outer(time->from)) || (time->to && reads_outer(time->to)));
}

static const silt_expr *as_parameter(void *context, const silt_expr *part) {
    silt_binder *binder = context;
    return part->kind == EXPR_COLUMN ? outer_parameter(binder, binder->outer, part) : NULL;
}

/* Hands the parameters of `home` down through the subqueries that have begun since. */
static bool carry_parameters(silt_binder *binder, const bind_outer *home, const silt_expr **point, silt_error *err) {
    bind_outer *outer = binder->outer;
    if (outer == home)
        return true;
    if (!outer)
        return fail_correlated((*point)->at, "a time clause that reaches this far", err);
    binder->outer = outer->parent;
    bool is_carried = carry_parameters(binder, home, point, err);
    binder->outer = outer;
    *point = is_carried ? expr_rewrite(binder->arena, *point, as_parameter, binder) : *point;
    return is_carried;
}

bool time_from_here(silt_binder *binder, const bound_time *time, bound_time *out, silt_error *err) {
    *out = *time;
    const expr_env written = {binder->arena, time->zone};
    const silt_expr **points[] = {&out->from, &out->to};
    for (size_t i = 0; i < COUNT_OF(points) && *points[i]; i++) {
        const silt_expr **point = points[i];
        if (reads_outer(*point))
            TRY(carry_parameters(binder, time->outer, point, err));
        if (time == binder->times.system && time->zone != binder->plan.env.zone && (*point)->type->id == TYPE_TIMESTAMP)
            TRY(expr_cast(&written, *point, timestamp_type(binder, TYPE_TIMESTAMP_LTZ), CAST_EXPLICIT, (*point)->at,
                          point, err));
    }
    return true;
}

static bool add_comparison(const expr_env *env, const silt_expr *a, const char *name, const silt_expr *b,
                           plan_exprs *out, silt_error *err) {
    const silt_expr *condition;
    TRY(expr_call(env, name, (const silt_expr *[]){a, b}, 2, b->at, &condition, err));
    exprs_add_conjuncts(env->arena, out, condition);
    return true;
}

/* Gives the point the column's type wherever that changes no answer, so that the column is compared as it is stored. A
 * day starts at or before a time, or ends after it, exactly if it does so for that time's date. */
static bool add_limit(const expr_env *env, const silt_expr *column, const char *name, const silt_expr *point,
                      plan_exprs *out, silt_error *err) {
    const silt_type *type = point->type;
    if (column->type->id == TYPE_DATE && strcmp(name, "<") != 0)
        type = &type_date;
    else if (type_is_timestamp(column->type) && column->type->id != type->id)
        type = type_sized(env->arena, column->type->id, MAX(type->precision, column->type->precision));
    TRY(expr_cast(env, point, type, CAST_EXPLICIT, point->at, &point, err));
    return add_comparison(env, column, name, point, out, err);
}

bool time_conditions(const expr_env *env, const bound_time *time, const silt_expr *start, const silt_expr *end,
                     plan_exprs *out, silt_error *err) {
    if (time->form == AST_TIME_ALL)
        return true;
    const char *up_to = time->form == AST_TIME_FROM_TO ? "<" : "<=";
    TRY(add_limit(env, start, up_to, time->to ? time->to : time->from, out, err));
    TRY(add_limit(env, end, ">", time->from, out, err));
    return !time->to || add_comparison(env, time->from, up_to, time->to, out, err);
}

bool fail_no_history(const char *table, const bound_time *time, silt_span at, silt_error *err) {
    bool is_setting = time && !time->at.length;
    error_set(err, SILT_BAD_DEFINITION, at, "table \"%s\" keeps no history, so it cannot be read at %s", table,
              is_setting ? "the time of silt.as_recorded" : "another system time");
    return silt_hint(err,
                     "Only a stored table WITH SYSTEM VERSIONING does. For today's rows, put FOR SYSTEM_TIME AS OF "
                     "CURRENT_TIMESTAMP after it.");
}
