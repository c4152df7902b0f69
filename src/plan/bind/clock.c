#include "plan/bind/clock.h"

#include "function/parameter.h"
#include "plan/bind/survey.h"

enum { FLINK_PRECISION = 3, SYSTEM_TIME_PRECISION = 6 };

typedef struct {
    const char *name;
    silt_type_id type;
    bool is_utc;
} clock_reading;

static const clock_reading readings[] = {
    {"CURRENT_TIMESTAMP", TYPE_TIMESTAMP_LTZ},
    {"NOW", TYPE_TIMESTAMP_LTZ},
    {"TRANSACTION_TIMESTAMP", TYPE_TIMESTAMP_LTZ},
    {"LOCALTIMESTAMP", TYPE_TIMESTAMP},
    {"CURRENT_DATE", TYPE_DATE},
    {"CURDATE", TYPE_DATE},
    {"CURRENT_TIME", TYPE_TIME},
    {"CURTIME", TYPE_TIME},
    {"LOCALTIME", TYPE_TIME},
    {"UTC_TIMESTAMP", TYPE_TIMESTAMP, .is_utc = true},
    {"UTC_DATE", TYPE_DATE, .is_utc = true},
    {"UTC_TIME", TYPE_TIME, .is_utc = true},
};

static int find_reading(const ast_expr *call) {
    return name_find(NAMES_OF(readings, COUNT_OF(readings), name), call->name.text);
}

bool bind_is_clock(const ast_expr *call) {
    return find_reading(call) >= 0;
}

static bool read_precision(const ast_expr *call, silt_type_id type, int *precision, silt_error *err) {
    if (!call->args.count)
        return true;
    if (type == TYPE_DATE)
        return silt_fail(err, SILT_UNDEFINED_FUNCTION, call->at, "%s takes no arguments", call->name.text);
    const ast_expr *digits = call->args.items[0];
    if (call->args.count > 1 || digits->kind != AST_LITERAL || digits->type->id != TYPE_INT || digits->value.i64 < 0 ||
        digits->value.i64 > SYSTEM_TIME_PRECISION) {
        return silt_fail(err, SILT_BAD_PARAMETER, call->at, "the precision of %s must be a whole number from 0 to %d",
                         call->name.text, SYSTEM_TIME_PRECISION);
    }
    *precision = (int)digits->value.i64;
    return true;
}

bool bind_clock(silt_binder *binder, const ast_expr *call, const silt_expr **out, silt_error *err) {
    const clock_reading *reading = &readings[find_reading(call)];
    const table_survey *survey = bind_survey(binder);
    const int64_t *now_us = binder->plan.settings->now_us;
    bool is_stable = now_us && (binder->is_in_time_clause || (survey && !survey->has_outside_rows));
    /* Cut to milliseconds, the present could come before a row that has just been committed. */
    bool meets_system_time = is_stable && (binder->is_in_time_clause || survey->has_stored_table);
    int precision = meets_system_time ? SYSTEM_TIME_PRECISION : FLINK_PRECISION;
    if (reading->type == TYPE_TIME)
        precision = 0;
    TRY(read_precision(call, reading->type, &precision, err));

    expr_env env = {binder->arena, reading->is_utc ? zone_utc() : binder->plan.env.zone};
    if (is_stable) {
        const silt_type *instant = type_sized(binder->arena, TYPE_TIMESTAMP_LTZ, SYSTEM_TIME_PRECISION);
        *out = expr_number_slot(&env, "CURRENT_TIMESTAMP", instant, now_us, call->at);
    } else {
        TRY(expr_call(&env, "CURRENT_TIMESTAMP", NULL, 0, call->at, out, err));
    }
    const silt_type *type =
        reading->type == TYPE_DATE ? &type_date : type_sized(binder->arena, reading->type, precision);
    return expr_cast(&env, *out, type, CAST_EXPLICIT, call->at, out, err);
}
