#include "plan/time_bounds.h"

#include "base/clock.h"
#include "column/calendar.h"

/* Longer than any two times are apart, and short enough that no sum of a few overflows. */
#define LONGEST_OFFSET_US (INT64_C(10000) * 366 * US_PER_DAY)
#define UNBOUNDED INT64_MAX

typedef struct {
    int column;
    int64_t offset_us;
} shifted_time;

/* What one condition says about two columns. */
typedef struct {
    bool is_bound;
    int columns[2];
    int64_t reach_us[2];
} stated_bound;

static bool is_known(const silt_expr *expr) {
    return expr->kind == EXPR_CONSTANT && !expr->value.is_null;
}

static bool as_interval(const silt_expr *expr, int64_t *out_us) {
    TRY(is_known(expr) && expr->type->id == TYPE_INTERVAL_TIME);
    *out_us = expr->value.i64;
    return true;
}

/* The distance of TIMESTAMPADD, if it is fixed. */
static bool as_added_units(const silt_expr *call, int64_t *out_us) {
    static const struct {
        const char *name;
        int64_t us;
    } units[] = {{"MILLISECOND", US_PER_MS}, {"SECOND", US_PER_SECOND}, {"MINUTE", 60 * US_PER_SECOND},
                 {"HOUR", US_PER_DAY / 24},  {"DAY", US_PER_DAY},       {"WEEK", 7 * US_PER_DAY}};
    TRY(is_known(call->args[0]) && is_known(call->args[1]));
    const silt_text *unit = &call->args[0]->value.text;
    for (size_t i = 0; i < COUNT_OF(units); i++) {
        if (unit->length == strlen(units[i].name) && memcmp(text_data(unit), units[i].name, unit->length) == 0)
            return !__builtin_mul_overflow(call->args[1]->value.i64, units[i].us, out_us);
    }
    return false;
}

/* Whether the expression is a column plus a constant, exactly. */
static bool as_shifted_time(const silt_expr *expr, shifted_time *out) {
    TRY(type_is_timestamp(expr->type));
    if (expr->kind == EXPR_COLUMN) {
        *out = (shifted_time){expr->column, 0};
        return expr->type->storage == STORAGE_I64;
    }
    const silt_expr *time = NULL;
    int64_t shift_us = 0;
    if (expr_is_call(expr, "CAST")) {
        time = expr->args[0];
    } else if (expr_is_call(expr, "TIMESTAMPADD")) {
        time = expr->args[2];
        TRY(as_added_units(expr, &shift_us));
    } else {
        TRY(expr->arg_count == 2 && (expr_is_call(expr, "+") || expr_is_call(expr, "-")));
        int position = !type_is_timestamp(expr->args[0]->type);
        time = expr->args[position];
        TRY(as_interval(expr->args[!position], &shift_us));
    }
    TRY(shift_us > -LONGEST_OFFSET_US && shift_us < LONGEST_OFFSET_US);
    TRY(time->type->id == expr->type->id && time->type->precision <= expr->type->precision);
    TRY(as_shifted_time(time, out));
    out->offset_us += expr_is_call(expr, "-") ? -shift_us : shift_us;
    return out->offset_us > -LONGEST_OFFSET_US && out->offset_us < LONGEST_OFFSET_US;
}

/* `lesser`, of that side, is at most `greater` minus the gap. */
static stated_bound bound_between(int side, shifted_time lesser, shifted_time greater, int64_t gap_us) {
    stated_bound bound = {.is_bound = true};
    bound.columns[side] = lesser.column;
    bound.columns[!side] = greater.column;
    bound.reach_us[side] = UNBOUNDED;
    bound.reach_us[!side] = greater.offset_us - lesser.offset_us - gap_us;
    return bound;
}

static stated_bound bound_of_key(const plan_join_key *key) {
    shifted_time left;
    shifted_time right;
    if (key->matches_nulls || !as_shifted_time(key->sides[0], &left) || !as_shifted_time(key->sides[1], &right))
        return (stated_bound){0};
    stated_bound bound = bound_between(JOIN_LEFT_SIDE, left, right, 0);
    bound.reach_us[JOIN_LEFT_SIDE] = -bound.reach_us[JOIN_RIGHT_SIDE];
    return bound;
}

static stated_bound bound_of_condition(const silt_expr *condition, int left_width) {
    bool is_negated = expr_is_call(condition, "NOT");
    if (is_negated)
        condition = condition->args[0];
    bool is_strict = expr_is_call(condition, "<") || expr_is_call(condition, ">");
    bool is_less = expr_is_call(condition, "<") || expr_is_call(condition, "<=");
    if (!is_strict && !is_less && !expr_is_call(condition, ">="))
        return (stated_bound){0};
    shifted_time lesser;
    shifted_time greater;
    if (!as_shifted_time(condition->args[is_less == is_negated], &lesser) ||
        !as_shifted_time(condition->args[is_less != is_negated], &greater) ||
        (lesser.column < left_width) == (greater.column < left_width))
        return (stated_bound){0};
    int side = lesser.column >= left_width;
    (side == JOIN_RIGHT_SIDE ? &lesser : &greater)->column -= left_width;
    return bound_between(side, lesser, greater, is_strict != is_negated);
}

/* Gathers the bounds on two columns. `stated` has the keys' and then the other conditions'. */
static time_bounds gather(silt_arena *arena, const plan_join *join, const stated_bound *stated, const int columns[2]) {
    time_bounds found = {{columns[0], columns[1]}, {UNBOUNDED, UNBOUNDED}};
    found.rest = (plan_join){.kind = join->kind, .inputs = {join->inputs[0], join->inputs[1]}, .at = join->at};
    for (size_t i = 0; i < join->keys.count + join->residual.count; i++) {
        if (stated[i].is_bound && stated[i].columns[0] == columns[0] && stated[i].columns[1] == columns[1]) {
            for (int side = 0; side < 2; side++)
                found.reach_us[side] = MIN(found.reach_us[side], stated[i].reach_us[side]);
        } else if (i < join->keys.count) {
            ARENA_PUSH(arena, &found.rest.keys, join->keys.items[i]);
        } else {
            ARENA_PUSH(arena, &found.rest.residual, join->residual.items[i - join->keys.count]);
        }
    }
    return found;
}

bool time_bounds_find(const plan_context *context, const plan_join *join,
                      bool (*accepts)(const plan_context *context, const plan_join *join, const int columns[2]),
                      time_bounds *out) {
    const size_t count = join->keys.count + join->residual.count;
    stated_bound *stated = ARENA_ARRAY(context->arena, stated_bound, count);
    for (size_t i = 0; i < join->keys.count; i++)
        stated[i] = bound_of_key(&join->keys.items[i]);
    for (size_t i = 0; i < join->residual.count; i++)
        stated[join->keys.count + i] = bound_of_condition(join->residual.items[i], join->inputs[0]->width);
    for (size_t i = 0; i < count; i++) {
        if (!stated[i].is_bound || !accepts(context, join, stated[i].columns))
            continue;
        *out = gather(context->arena, join, stated, stated[i].columns);
        if (out->reach_us[0] != UNBOUNDED && out->reach_us[1] != UNBOUNDED)
            return true;
    }
    return false;
}
