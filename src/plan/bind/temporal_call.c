#include "plan/bind/temporal_call.h"

ast_names bind_called_path(silt_arena *arena, const ast_expr *call) {
    ast_names path = {0};
    for (size_t i = 0; i < call->path.count; i++)
        ARENA_PUSH(arena, &path, call->path.items[i]);
    ARENA_PUSH(arena, &path, call->name);
    return path;
}

const ast_from *bind_spell_as_of(silt_binder *binder, const ast_from *join) {
    const ast_from *from = join->right;
    if (from->kind != AST_FROM_FUNCTION || from->call->args.count != 1)
        return join;
    ast_names path = bind_called_path(binder->arena, from->call);
    const catalog_relation *relation;
    silt_error ignored;
    bool is_with = path.count == 1 && bind_find_with(binder->withs, from->call->name.text);
    if (!is_with && !catalog_find(binder->catalog, binder->schema, path, &relation, &ignored))
        return join;

    ast_from *respelled = arena_copy(binder->arena, join, sizeof *join);
    respelled->right = arena_copy(binder->arena, from, sizeof *from);
    respelled->right->kind = AST_FROM_TABLE;
    respelled->right->path = path;
    respelled->right->system_time = (ast_time){AST_TIME_AS_OF, from->at, .from = from->call->args.items[0]};
    return respelled;
}

static bool is_ast_call(const ast_expr *ast, const char *name) {
    return ast->kind == AST_CALL && strcmp(ast->name.text, name) == 0;
}

/* An equality that cannot be bound here names a table further right, or is wrong, which WHERE will report. */
static void add_keys(silt_binder *binder, const ast_expr *ast, const bind_scope *joined, int left_width,
                     plan_exprs *conjuncts) {
    for (size_t i = 0; is_ast_call(ast, "AND") && i < ast->args.count; i++)
        add_keys(binder, ast->args.items[i], joined, left_width, conjuncts);
    const silt_expr *equality;
    silt_error ignored;
    silt_binder trial = *binder;
    trial.outer = NULL;
    if (!is_ast_call(ast, "=") || !bind_condition(&trial, joined, "WHERE", ast, &equality, &ignored) ||
        !expr_is_call(equality, "=") || equality->is_volatile)
        return;
    for (int side = 0; side < 2; side++) {
        if (expr_reads_within(equality->args[side], 0, left_width) &&
            expr_reads_within(equality->args[!side], left_width, joined->width)) {
            ARENA_PUSH(binder->arena, conjuncts, equality);
            return;
        }
    }
}

void bind_keys_from_where(silt_binder *binder, const bind_scope *joined, int left_width, plan_exprs *conjuncts) {
    if (binder->where)
        add_keys(binder, binder->where, joined, left_width, conjuncts);
}
