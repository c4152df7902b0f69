/* plan/bind/group_window.c: the older form of windows: GROUP BY TUMBLE(time, size), with TUMBLE_START and its like. */
#include "plan/bind/window.h"

#include <strings.h>

typedef enum { PART_START, PART_END, PART_ROWTIME, PART_PROCTIME, PART_WINDOW } window_part;

static bool parse_call_name(const ast_expr *call, window_kind *kind, window_part *part) {
    static const window_kind kinds[] = {WINDOW_TUMBLE, WINDOW_HOP, WINDOW_SESSION};
    static const char *const suffixes[] = {"_START", "_END", "_ROWTIME", "_PROCTIME", ""};
    TRY(call->kind == AST_CALL && !call->path.count && !call->over);
    for (size_t k = 0; k < COUNT_OF(kinds); k++) {
        const char *name = window_kind_name(kinds[k]);
        if (strncasecmp(call->name.text, name, strlen(name)) != 0)
            continue;
        *kind = kinds[k];
        for (*part = PART_START; *part <= PART_WINDOW; ++*part) {
            if (strcasecmp(call->name.text + strlen(name), suffixes[*part]) == 0)
                return true;
        }
    }
    return false;
}

bool bind_is_window_call(const ast_expr *call) {
    window_kind kind;
    window_part part;
    return parse_call_name(call, &kind, &part);
}

static const char *parameters_of(window_kind kind) {
    if (kind == WINDOW_HOP)
        return "time_column, slide, size";
    return kind == WINDOW_SESSION ? "time_column, gap" : "time_column, size";
}

static bool bind_arguments(silt_binder *binder, const bind_scope *scope, const ast_expr *call, window_kind kind,
                           grouped_window *out, silt_error *err) {
    const size_t count = kind == WINDOW_HOP ? 3 : 2;
    if (call->args.count != count || call->is_distinct || call->filter) {
        error_set(err, SILT_SYNTAX, call->at, "%s takes (%s)", call->name.text, parameters_of(kind));
        return silt_hint(err, "For an offset or named arguments, use the table function in FROM.");
    }
    bind_scope plain = *scope;
    plain.clause = "a group window";
    plain.allows_aggregates = plain.allows_over = false;
    plain.aliases = NULL;
    plain.aliased = (plan_exprs){0};
    *out = (grouped_window){0};
    TRY(bind_expr(binder, &plain, call->args.items[0], &out->time, err));
    window_arguments args = {.step = kind == WINDOW_HOP ? call->args.items[1] : NULL,
                             .size = call->args.items[count - 1]};
    return bind_window_shape(binder, kind, scope->node, out->time, args, &out->shape, err);
}

/* Parentheses around items of GROUP BY change nothing. */
static bool sort_items(silt_binder *binder, const bind_scope *scope, ast_exprs items, ast_exprs *others,
                       silt_error *err) {
    for (size_t i = 0; i < items.count; i++) {
        const ast_expr *item = items.items[i];
        window_kind kind;
        window_part part;
        if (item->kind == AST_CALL && strcasecmp(item->name.text, "ROW") == 0) {
            TRY(sort_items(binder, scope, item->args, others, err));
        } else if (!parse_call_name(item, &kind, &part) || part != PART_WINDOW) {
            ARENA_PUSH(binder->arena, others, items.items[i]);
        } else if (scope->calls->group_window) {
            return silt_fail(err, SILT_GROUPING, item->at, "GROUP BY can have only one group window");
        } else {
            grouped_window *window = ARENA_NEW(binder->arena, grouped_window);
            TRY(bind_arguments(binder, scope, item, kind, window, err));
            scope->calls->group_window = window;
        }
    }
    return true;
}

bool bind_group_window(silt_binder *binder, const bind_scope *scope, ast_exprs *group_by, silt_error *err) {
    ast_exprs others = {0};
    TRY(sort_items(binder, scope, *group_by, &others, err));
    if (scope->calls->group_window)
        *group_by = others;
    return true;
}

bool bind_window_call(silt_binder *binder, const bind_scope *scope, const ast_expr *call, const silt_expr **out,
                      silt_error *err) {
    window_kind kind = WINDOW_TUMBLE;
    window_part part = PART_WINDOW;
    parse_call_name(call, &kind, &part);
    const char *name = window_kind_name(kind);
    if (part == PART_WINDOW) {
        error_set(err, SILT_GROUPING, call->at, "%s stands only in FROM, or as an item of GROUP BY", name);
        return silt_hint(err, "Its bounds are %s_START and %s_END, with the same arguments.", name, name);
    }
    if (!scope->allows_aggregates)
        return silt_fail(err, SILT_GROUPING, call->at, "%s is not allowed in %s", call->name.text, scope->clause);
    grouped_window named;
    TRY(bind_arguments(binder, scope, call, kind, &named, err));
    const grouped_window *grouped = scope->calls->group_window;
    if (!grouped || !window_shapes_match(&named.shape, &grouped->shape) || !expr_equal(named.time, grouped->time)) {
        error_set(err, SILT_GROUPING, call->at, "%s has no matching window in GROUP BY", call->name.text);
        return silt_hint(err, "GROUP BY %s(%s), with the same arguments.", name, parameters_of(kind));
    }
    if (part == PART_ROWTIME && named.shape.is_processing_time) {
        error_set(err, SILT_BAD_DEFINITION, call->at, "a processing-time window has no %s", call->name.text);
        return silt_hint(err, "Use %s_PROCTIME.", name);
    }
    if (part == PART_PROCTIME && !named.shape.is_processing_time)
        return expr_call(&binder->plan.env, "PROCTIME", NULL, 0, call->at, out, err);

    silt_field fields[WINDOW_COLUMN_COUNT];
    window_fields(binder->arena, &named.shape, fields);
    int which = MIN((int)part, (int)WINDOW_TIME);
    *out = expr_column(binder->arena, FIRST_WINDOW_COLUMN + which, fields[which].type, call->at);
    return true;
}
