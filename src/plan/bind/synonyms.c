#include "plan/bind/synonyms.h"

typedef enum { SHIFT, DAYS_BETWEEN, DAY_OF } synonym_kind;

static const struct {
    const char *name;
    size_t arg_count;
    synonym_kind kind;
    const char *function;
} synonyms[] = {
    {"DATE_ADD", 2, SHIFT, "+"}, {"ADDDATE", 2, SHIFT, "+"},    {"DATE_SUB", 2, SHIFT, "-"},
    {"SUBDATE", 2, SHIFT, "-"},  {"DATEDIFF", 2, DAYS_BETWEEN}, {"DATE", 1, DAY_OF},
};

static int find_synonym(const ast_expr *call) {
    int found = name_find(NAMES_OF(synonyms, COUNT_OF(synonyms), name), call->name.text);
    return found >= 0 && synonyms[found].arg_count == call->args.count ? found : -1;
}

bool bind_is_synonym(const ast_expr *call) {
    return find_synonym(call) >= 0;
}

static bool day_of(const expr_env *env, const silt_expr *time, const silt_expr **out, silt_error *err) {
    return expr_cast(env, time, &type_date, CAST_EXPLICIT, time->at, out, err);
}

static bool days_between(const expr_env *env, plan_exprs args, silt_span at, const silt_expr **out, silt_error *err) {
    const silt_expr *operands[3] = {
        expr_constant(env->arena, &type_symbol, (silt_value){.text = text_view("DAY", 3)}, at)};
    TRY(day_of(env, args.items[1], &operands[1], err) && day_of(env, args.items[0], &operands[2], err));
    return expr_call(env, "TIMESTAMPDIFF", operands, 3, at, out, err);
}

bool bind_synonym(silt_binder *binder, const ast_expr *call, plan_exprs args, const silt_expr **out, silt_error *err) {
    const expr_env *env = &binder->plan.env;
    int found = find_synonym(call);
    synonym_kind kind = synonyms[found].kind;
    if (kind == DAY_OF)
        return day_of(env, args.items[0], out, err);
    if (kind == DAYS_BETWEEN)
        return days_between(env, args, call->at, out, err);
    if (kind == SHIFT && !type_is_interval(args.items[1]->type))
        return silt_fail(err, SILT_TYPE_MISMATCH, args.items[1]->at, "%s needs an interval, such as INTERVAL 1 DAY",
                         synonyms[found].name);
    if (kind == SHIFT && type_is_string(args.items[0]->type))
        TRY(expr_cast(env, args.items[0], type_sized(env->arena, TYPE_TIMESTAMP, 6), CAST_EXPLICIT, args.items[0]->at,
                      &args.items[0], err));
    return expr_call(env, synonyms[found].function, args.items, (int)args.count, call->at, out, err);
}
