#include "plan/bind/period.h"

#include "plan/bind/subquery.h"

enum { START, END };

typedef struct {
    int left;
    const char *comparison; /* NULL after the last. */
    int right;
} end_test;

typedef struct {
    const char *name;
    end_test tests[2];
} period_predicate;

static const period_predicate predicates[] = {
    {"PERIOD OVERLAPS", {{START, "<", END}, {END, ">", START}}},
    {"PERIOD EQUALS", {{START, "=", START}, {END, "=", END}}},
    {"PERIOD CONTAINS", {{START, "<=", START}, {END, ">=", END}}},
    {"PERIOD PRECEDES", {{END, "<=", START}}},
    {"PERIOD SUCCEEDS", {{START, ">=", END}}},
    {"PERIOD IMMEDIATELY PRECEDES", {{END, "=", START}}},
    {"PERIOD IMMEDIATELY SUCCEEDS", {{START, "=", END}}},
};

static const period_predicate contains_point = {"PERIOD CONTAINS", {{START, "<=", START}, {END, ">", START}}};

static int find_predicate(const ast_expr *call) {
    return name_find_exact(NAMES_OF(predicates, COUNT_OF(predicates), name), call->name.text);
}

static bool is_call_of(const ast_expr *ast, const char *name) {
    return ast->kind == AST_CALL && strcmp(ast->name.text, name) == 0;
}

bool bind_is_period_call(const ast_expr *call) {
    return is_call_of(call, "PERIOD") || find_predicate(call) >= 0;
}

/* The names of the columns at its ends, if the table has such a period. */
static bool period_of(const stored_table *table, const char *name, const char *ends[2]) {
    if (name_equal_in_any_case(name, "SYSTEM_TIME")) {
        ends[START] = "ROW_START";
        ends[END] = "ROW_END";
        return table->layout.keeps_history;
    }
    TRY(table->period.name);
    ends[START] = table->fields[table->period.start].name;
    ends[END] = table->fields[table->period.end].name;
    return name_equal_in_any_case(name, table->period.name) || name_equal_in_any_case(name, "VALID_TIME");
}

static const ast_expr *column_of(silt_arena *arena, const scope_range *range, const char *name, silt_span at) {
    ast_expr *column = ARENA_NEW(arena, ast_expr);
    *column = (ast_expr){.kind = AST_COLUMN, .at = at};
    if (range->name)
        ARENA_PUSH(arena, &column->path, (ast_name){range->name, at});
    ARENA_PUSH(arena, &column->path, (ast_name){name, at});
    return column;
}

static bool find_in_scope(silt_arena *arena, const bind_scope *scope, const ast_expr *ast, const ast_expr *ends[2],
                          silt_error *err) {
    ast_names path = ast->path;
    const char *name = path.items[path.count - 1].text;
    for (size_t i = 0; i < scope->ranges.count; i++) {
        const scope_range *range = &scope->ranges.items[i];
        const char *columns[2];
        if (path.count > 1 && !(range->name && name_equal_in_any_case(range->name, path.items[path.count - 2].text)))
            continue;
        if (!range->relation || !period_of(range->relation->stored, name, columns))
            continue;
        if (ends[START]) {
            error_set(err, SILT_AMBIGUOUS_COLUMN, ast->at, "period \"%s\" is ambiguous", name);
            return silt_hint(err, "Put its table's name or alias before it.");
        }
        for (int end = START; end <= END; end++)
            ends[end] = column_of(arena, range, columns[end], ast->at);
    }
    return true;
}

/* Leaves the ends NULL if the operand is no period. */
static bool find_ends(silt_binder *binder, const bind_scope *scope, const ast_expr *ast, const ast_expr *ends[2],
                      silt_error *err) {
    if (is_call_of(ast, "PERIOD") || is_call_of(ast, "ROW")) {
        if (ast->args.count != 2)
            return silt_fail(err, SILT_SYNTAX, ast->at, "a period has a start and an end");
        ends[START] = ast->args.items[0];
        ends[END] = ast->args.items[1];
    }
    if (ast->kind != AST_COLUMN)
        return true;
    TRY(find_in_scope(binder->arena, scope, ast, ends, err));
    for (const bind_outer *outer = binder->outer; outer && !ends[START]; outer = outer->parent)
        TRY(find_in_scope(binder->arena, outer->scope, ast, ends, err));
    return true;
}

static bool refuse_operand(const ast_expr *call, const ast_expr *operand, silt_error *err) {
    const char *predicate = call->name.text + strlen("PERIOD ");
    if (operand->kind == AST_COLUMN)
        error_set(err, SILT_UNDEFINED_OBJECT, operand->at, "%s needs a period, and no table here has one called \"%s\"",
                  predicate, operand->path.items[operand->path.count - 1].text);
    else
        error_set(err, SILT_TYPE_MISMATCH, operand->at, "%s needs a period here", predicate);
    return silt_hint(err, "Name a stored table's period or its SYSTEM_TIME, or write PERIOD(start, end).");
}

/* An end that is an interval counts from the start. */
static bool bind_ends(silt_binder *binder, const bind_scope *scope, const ast_expr *const ends[2],
                      const silt_expr *out[2], silt_error *err) {
    for (int end = START; end <= END && ends[end]; end++) {
        TRY(bind_expr(binder, scope, ends[end], &out[end], err));
        if (end == END && type_is_interval(out[END]->type))
            TRY(expr_call(&binder->plan.env, "+", (const silt_expr *[]){out[START], out[END]}, 2, ends[END]->at,
                          &out[END], err));
        const silt_type *type = out[end]->type;
        if (!type_is_timestamp(type) && !type_is_string(type) && type->id != TYPE_DATE && type->id != TYPE_TIME &&
            type->id != TYPE_NULL)
            return silt_fail(err, SILT_TYPE_MISMATCH, ends[end]->at, "a period is made of dates or times, not of %s",
                             type_name(binder->arena, type));
    }
    return true;
}

bool bind_period_call(silt_binder *binder, const bind_scope *scope, const ast_expr *call, const silt_expr **out,
                      silt_error *err) {
    if (find_predicate(call) < 0 || call->args.count != 2)
        return silt_fail(err, SILT_SYNTAX, call->at,
                         "a period is no value: it stands only beside OVERLAPS and its kin");
    const period_predicate *predicate = &predicates[find_predicate(call)];
    const silt_expr *periods[2][2] = {0};
    for (int side = 0; side < 2; side++) {
        const ast_expr *operand = call->args.items[side];
        const ast_expr *ends[2] = {0};
        TRY(find_ends(binder, scope, operand, ends, err));
        if (!ends[START]) {
            if (side == 0 || strcmp(predicate->name, contains_point.name) != 0)
                return refuse_operand(call, operand, err);
            predicate = &contains_point;
            ends[START] = operand;
        }
        TRY(bind_ends(binder, scope, ends, periods[side], err));
    }
    const silt_expr *results[2];
    int count = 0;
    for (; count < 2 && predicate->tests[count].comparison; count++) {
        end_test test = predicate->tests[count];
        const silt_expr *compared[] = {periods[0][test.left], periods[1][test.right]};
        TRY(expr_call(&binder->plan.env, test.comparison, compared, 2, call->at, &results[count], err));
    }
    *out = results[0];
    return count == 1 || expr_call(&binder->plan.env, "AND", results, count, call->at, out, err);
}
