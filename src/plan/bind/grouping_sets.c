/* plan/bind/grouping_sets.c: the items of GROUP BY, as a list of sets of keys. */
#include "plan/bind/calls.h"

#include <strings.h>

enum { MAX_CUBE_ITEMS = 12, MAX_GROUPING_SETS = 1 << MAX_CUBE_ITEMS, MAX_KEYS_OF_SETS = 256 };

typedef VECTOR(int) key_set;
typedef VECTOR(key_set) set_list;

typedef struct {
    silt_binder *binder;
    const bind_scope *scope;
    plan_exprs items, keys;
} set_binder;

static bool is_form(const ast_expr *ast, const char *name) {
    return ast->kind == AST_CALL && strcasecmp(ast->name.text, name) == 0;
}

static void add_keys(silt_arena *arena, key_set *set, key_set more) {
    for (size_t i = 0; i < more.count; i++)
        ARENA_PUSH(arena, set, more.items[i]);
}

static bool check_size(const set_binder *state, size_t set_count, silt_span at, silt_error *err) {
    if (set_count <= 1 || (set_count <= MAX_GROUPING_SETS && state->keys.count <= MAX_KEYS_OF_SETS))
        return true;
    return silt_fail(err, SILT_LIMIT, at, "GROUP BY may have at most %d grouping sets, of %d expressions",
                     MAX_GROUPING_SETS, MAX_KEYS_OF_SETS);
}

/* One expression, or a list of them in parentheses. */
static bool bind_set(set_binder *state, const ast_expr *ast, key_set *set, silt_error *err) {
    if (is_form(ast, "ROW")) {
        for (size_t i = 0; i < ast->args.count; i++)
            TRY(bind_set(state, ast->args.items[i], set, err));
        return true;
    }
    const silt_expr *key;
    TRY(bind_expr(state->binder, state->scope, ast, &key, err));
    if (ast->kind == AST_LITERAL && ast->type->id == TYPE_INT && ast->value.i64 >= 1 &&
        (size_t)ast->value.i64 <= state->items.count &&
        expr_reads_within(state->items.items[ast->value.i64 - 1], 0, FIRST_AGGREGATE_COLUMN))
        key = state->items.items[ast->value.i64 - 1];
    ARENA_PUSH(state->binder->arena, set, exprs_intern(state->binder->arena, &state->keys, key));
    return bind_check_width(MAX(set->count, state->keys.count), ast->at, err);
}

static bool bind_rollup_or_cube(set_binder *state, const ast_expr *ast, set_list *sets, silt_error *err) {
    silt_arena *arena = state->binder->arena;
    size_t count = ast->args.count;
    bool is_cube = is_form(ast, "CUBE");
    size_t set_count = is_cube ? (size_t)1 << MIN(count, MAX_CUBE_ITEMS + 1) : count + 1;
    key_set *parts = ARENA_ZEROS(arena, key_set, count);
    for (size_t i = 0; i < count; i++)
        TRY(bind_set(state, ast->args.items[i], &parts[i], err));
    TRY(check_size(state, sets->count + set_count, ast->at, err));
    for (size_t omitted = 0; omitted < set_count; omitted++) {
        key_set set = {0};
        for (size_t i = 0; i < count; i++) {
            size_t from_end = count - 1 - i;
            if (is_cube ? !(omitted >> from_end & 1) : from_end >= omitted)
                add_keys(arena, &set, parts[i]);
        }
        ARENA_PUSH(arena, sets, set);
    }
    return true;
}

static bool bind_item(set_binder *state, const ast_expr *ast, set_list *sets, silt_error *err) {
    if (is_form(ast, "ROLLUP") || is_form(ast, "CUBE"))
        return bind_rollup_or_cube(state, ast, sets, err);
    if (is_form(ast, "GROUPING SETS")) {
        for (size_t i = 0; i < ast->args.count; i++)
            TRY(bind_item(state, ast->args.items[i], sets, err));
        return true;
    }
    key_set set = {0};
    TRY(bind_set(state, ast, &set, err));
    ARENA_PUSH(state->binder->arena, sets, set);
    return true;
}

/* Every set takes one choice from each item. */
bool bind_grouping_sets(silt_binder *binder, const bind_scope *scope, ast_exprs group_by, plan_exprs items,
                        grouping_sets *out, silt_error *err) {
    set_binder state = {binder, scope, items};
    set_list *choices = ARENA_ZEROS(binder->arena, set_list, group_by.count);
    size_t set_count = 1;
    for (size_t i = 0; i < group_by.count; i++) {
        TRY(bind_item(&state, group_by.items[i], &choices[i], err));
        set_count *= MAX(choices[i].count, 1);
        TRY(check_size(&state, set_count, group_by.items[i]->at, err));
    }
    for (size_t number = 0; number < set_count; number++) {
        bool *has_key = ARENA_ZEROS(binder->arena, bool, state.keys.count);
        size_t rest = number;
        for (size_t i = group_by.count; i-- > 0;) {
            if (!choices[i].count)
                continue;
            key_set chosen = choices[i].items[rest % choices[i].count];
            columns_mark((silt_column_list){chosen.items, (int)chosen.count}, has_key);
            rest /= choices[i].count;
        }
        ARENA_PUSH(binder->arena, &out->sets, has_key);
    }
    out->keys = state.keys;
    return true;
}
