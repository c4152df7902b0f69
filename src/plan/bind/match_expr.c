/* Each part of the syntax that reads a match is replaced by the name of a term. The rest is then bound as usual. */
#include "plan/bind/match_expr.h"

#include "plan/bind/calls.h"
#include "plan/bind/user_function.h"

#include <strings.h>

enum { NO_VARIABLE_YET = -2, MAX_TERM_OFFSET = INT32_MAX };

typedef struct {
    match_binder *match;
    match_terms *terms;
    bool is_condition;
} term_rewriter;

/* The FIRST, LAST and PREV around a part. */
typedef struct {
    match_term model;
    bool is_logical, is_physical;
} navigation;

match_binder match_binder_new(silt_binder *binder, const bind_scope *input, const match_spec *spec) {
    const name_list variables = NAMES_OF(spec->variables, spec->variable_count, name);
    match_binder match = {.binder = binder, .variables = variables};
    match.input = (bind_scope){.fields = input->fields, .width = input->width, .clause = "an aggregate of a match"};
    for (size_t i = 0; i < variables.count; i++)
        ARENA_PUSH(binder->arena, &match.input.ranges, (scope_range){spec->variables[i].name, NULL, 0, input->width});
    for (size_t i = 0; i < input->ranges.count; i++) {
        if (input->ranges.items[i].name && name_find(variables, input->ranges.items[i].name) == NAME_MISSING)
            ARENA_PUSH(binder->arena, &match.input.ranges, input->ranges.items[i]);
    }
    return match;
}

bool bind_match_variable(const match_binder *match, ast_name name, int *out, silt_error *err) {
    *out = name_find(match->variables, name.text);
    if (*out >= 0)
        return true;
    error_set(err, SILT_UNDEFINED_OBJECT, name.at, "the pattern has no variable \"%s\"", name.text);
    name_suggest(match->variables, name.text, err);
    return false;
}

static int variable_of(const match_binder *match, const ast_expr *column) {
    bool is_qualified = column->path.count > (column->kind == AST_COLUMN ? 1 : 0);
    int variable = is_qualified ? name_find(match->variables, column->path.items[0].text) : NAME_MISSING;
    return variable >= 0 ? variable : MATCH_ALL_ROWS;
}

static bool is_call_of(const ast_expr *ast, const char *name) {
    return ast->kind == AST_CALL && !ast->path.count && !ast->over && strcasecmp(ast->name.text, name) == 0;
}

static bool is_navigation(const ast_expr *ast) {
    return is_call_of(ast, "FIRST") || is_call_of(ast, "LAST") || is_call_of(ast, "PREV") || is_call_of(ast, "NEXT");
}

static const char *term_name(silt_arena *arena, size_t position) {
    return arena_printf(arena, "$t%zu", position);
}

static bool same_row_term(const match_term *a, const match_term *b) {
    return a->kind == TERM_ROW && b->kind == TERM_ROW && a->variable == b->variable && a->column == b->column &&
           a->is_from_first == b->is_from_first && a->offset == b->offset && a->back == b->back;
}

static ast_expr *refer_to(const term_rewriter *rewriter, match_term term, silt_span at) {
    silt_arena *arena = rewriter->match->binder->arena;
    size_t position = 0;
    while (position < rewriter->terms->count && !same_row_term(&rewriter->terms->items[position], &term))
        position++;
    if (position == rewriter->terms->count)
        ARENA_PUSH(arena, rewriter->terms, term);
    ast_expr *column = ARENA_NEW(arena, ast_expr);
    *column = (ast_expr){.kind = AST_COLUMN, .at = at};
    ARENA_PUSH(arena, &column->path, (ast_name){term_name(arena, position), at});
    return column;
}

static bool rewrite_column(const term_rewriter *rewriter, const ast_expr *ast, match_term term, ast_expr **out,
                           silt_error *err) {
    match_binder *match = rewriter->match;
    const silt_expr *value;
    TRY(scope_resolve(match->binder, &match->input, ast->path, &value, err));
    term.type = value->type;
    term.variable = variable_of(match, ast);
    term.column = exprs_intern(match->binder->arena, &match->operands, value);
    *out = refer_to(rewriter, term, ast->at);
    return true;
}

static bool find_only_variable(const match_binder *match, const ast_expr *ast, int *variable, silt_error *err) {
    if (ast->query || is_navigation(ast))
        return silt_fail(err, SILT_SYNTAX, ast->at, "an aggregate of a match takes only the columns of its rows");
    if (ast->kind == AST_COLUMN || ast->kind == AST_STAR) {
        if (*variable != NO_VARIABLE_YET && *variable != variable_of(match, ast))
            return silt_fail(err, SILT_SYNTAX, ast->at, "an aggregate can read only one pattern variable");
        *variable = variable_of(match, ast);
    }
    for (size_t i = 0; i < ast->args.count; i++)
        TRY(find_only_variable(match, ast->args.items[i], variable, err));
    return true;
}

static bool rewrite_aggregate(const term_rewriter *rewriter, const ast_expr *ast, const aggregate_function *function,
                              ast_expr **out, silt_error *err) {
    const match_binder *match = rewriter->match;
    silt_arena *arena = match->binder->arena;
    match_term term = {.kind = TERM_AGGREGATE, .variable = NO_VARIABLE_YET};
    TRY(find_only_variable(match, ast, &term.variable, err));
    if (ast->filter)
        TRY(find_only_variable(match, ast->filter, &term.variable, err));
    term.variable = MAX(term.variable, MATCH_ALL_ROWS);
    ast_expr call = *ast;
    if (is_call_of(ast, "COUNT") && ast->args.count == 1 && ast->args.items[0]->kind == AST_STAR &&
        term.variable != MATCH_ALL_ROWS)
        call.args.count = 0; /* COUNT(A.*) */
    pending_aggregate aggregate;
    TRY(bind_aggregate_call(match->binder, &match->input, &call, function, &aggregate, err));
    term.call = aggregate.call;
    term.call.args = columns_range(arena, 0, (int)aggregate.args.count);
    term.call.filter = aggregate.filter ? term.call.args.count : -1;
    if (aggregate.filter)
        ARENA_PUSH(arena, &aggregate.args, aggregate.filter);
    term.type = term.call.type;
    term.operands = aggregate.args.items;
    term.operand_count = (int)aggregate.args.count;
    *out = refer_to(rewriter, term, ast->at);
    return true;
}

static bool rewrite_time(const term_rewriter *rewriter, const ast_expr *ast, ast_expr **out, silt_error *err) {
    const match_binder *match = rewriter->match;
    if (rewriter->is_condition || !match->time_type || ast->args.count > 1) {
        return silt_fail(err, SILT_SYNTAX, ast->at,
                         "MATCH_ROWTIME([time]) stands only in the MEASURES of a match that is ordered by event time");
    }
    match_term term = {.kind = TERM_TIME, .type = match->time_type};
    const silt_expr *named;
    if (ast->args.count)
        TRY(bind_expr(match->binder, &match->input, ast->args.items[0], &named, err));
    else if (term.type->id == TYPE_TIMESTAMP_LTZ)
        term.type = type_sized(match->binder->arena, TYPE_TIMESTAMP, term.type->precision);
    *out = refer_to(rewriter, term, ast->at);
    return true;
}

static bool enter_navigation(const term_rewriter *rewriter, const ast_expr *ast, navigation *around, silt_error *err) {
    const char *name = ast->name.text;
    const bool is_physical = is_call_of(ast, "PREV");
    if (is_call_of(ast, "NEXT"))
        return bind_unsupported(ast->at, "NEXT", err);
    if (around->is_logical || (is_physical && around->is_physical))
        return silt_fail(err, SILT_SYNTAX, ast->at, "%s cannot stand here: only PREV may hold FIRST or LAST", name);
    if (ast->args.count < 1 || ast->args.count > 2)
        return silt_fail(err, SILT_SYNTAX, ast->at, "%s takes a value, and may take an offset", name);
    int64_t offset = is_physical;
    if (ast->args.count == 2) {
        const silt_expr *count;
        TRY(bind_expr(rewriter->match->binder, &rewriter->match->input, ast->args.items[1], &count, err));
        if (count->kind != EXPR_CONSTANT || !type_is_integer(count->type) || count->value.is_null ||
            count->value.i64 < 0)
            return silt_fail(err, SILT_BAD_PARAMETER, count->at, "the offset of %s must be a constant from 0 up", name);
        offset = MIN(count->value.i64, MAX_TERM_OFFSET);
    }
    *(is_physical ? &around->model.back : &around->model.offset) = offset;
    *(is_physical ? &around->is_physical : &around->is_logical) = true;
    around->model.is_from_first = is_call_of(ast, "FIRST");
    return true;
}

static bool rewrite(const term_rewriter *rewriter, const ast_expr *ast, navigation around, ast_expr **out,
                    silt_error *err) {
    silt_binder *binder = rewriter->match->binder;
    if (ast->kind == AST_COLUMN)
        return rewrite_column(rewriter, ast, around.model, out, err);
    if (ast->query || is_call_of(ast, "CLASSIFIER") || is_call_of(ast, "MATCH_NUMBER"))
        return bind_unsupported(ast->at, ast->query ? "a subquery in MATCH_RECOGNIZE" : ast->name.text, err);
    if (is_call_of(ast, "FINAL") && rewriter->is_condition)
        return silt_fail(err, SILT_SYNTAX, ast->at, "FINAL is not allowed in DEFINE");
    if ((is_call_of(ast, "FINAL") || is_call_of(ast, "RUNNING")) && ast->args.count == 1)
        return rewrite(rewriter, ast->args.items[0], around, out, err);
    if (is_call_of(ast, "MATCH_ROWTIME"))
        return rewrite_time(rewriter, ast, out, err);
    if (is_navigation(ast))
        return enter_navigation(rewriter, ast, &around, err) && rewrite(rewriter, ast->args.items[0], around, out, err);
    const aggregate_function *function = ast->kind == AST_CALL && !ast->over ? bind_find_aggregate(binder, ast) : NULL;
    if (function && (around.is_logical || around.is_physical))
        return silt_fail(err, SILT_SYNTAX, ast->at, "FIRST, LAST and PREV cannot hold an aggregate");
    if (function)
        return rewrite_aggregate(rewriter, ast, function, out, err);

    ast_expr *copy = arena_copy(binder->arena, ast, sizeof *ast);
    if (is_call_of(ast, "MATCH_PROCTIME"))
        copy->name.text = "PROCTIME";
    copy->args.items = ARENA_ARRAY(binder->arena, ast_expr *, ast->args.count);
    for (size_t i = 0; i < ast->args.count; i++) {
        TRY(rewrite(rewriter, ast->args.items[i], around, &copy->args.items[i], err));
        copy->args.items[i]->argument_name = ast->args.items[i]->argument_name;
    }
    *out = copy;
    return true;
}

bool bind_match_expr(match_binder *match, const ast_expr *ast, bool is_condition, match_terms *terms,
                     const silt_expr **out, silt_error *err) {
    silt_binder *binder = match->binder;
    ast_expr *rewritten;
    TRY(rewrite(&(term_rewriter){match, terms, is_condition}, ast, (navigation){0}, &rewritten, err));
    TRY(bind_check_width(terms->count, ast->at, err));
    silt_field *fields = ARENA_ARRAY(binder->arena, silt_field, terms->count);
    for (size_t i = 0; i < terms->count; i++)
        fields[i] = (silt_field){term_name(binder->arena, i), terms->items[i].type};
    bind_scope scope = {.fields = fields, .width = (int)terms->count, .clause = "MEASURES"};
    return is_condition ? bind_condition(binder, &scope, "DEFINE", rewritten, out, err)
                        : bind_expr(binder, &scope, rewritten, out, err);
}
