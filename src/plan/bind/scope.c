/* plan/bind/scope.c: what a name in an expression means. */
#include "plan/bind/subquery.h"
#include "table/source.h"

bind_scope scope_of(silt_binder *binder, plan_node *node, const char *name, const char *schema) {
    bind_scope scope = {.node = node, .fields = node->fields, .width = node->width};
    ARENA_PUSH(binder->arena, &scope.ranges, (scope_range){name, schema, 0, node->width});
    return scope;
}

static name_list range_names(const bind_scope *scope) {
    return NAMES_OF(scope->ranges.items, scope->ranges.count, name);
}

static name_list column_names(const bind_scope *scope, const scope_range *range) {
    return range ? NAMES_OF(scope->fields + range->first, range->count, name)
                 : NAMES_OF(scope->bare_fields ? scope->bare_fields : scope->fields, scope->width, name);
}

silt_column_list scope_shown(silt_binder *binder, const bind_scope *scope) {
    return scope->bare_fields ? scope->shown : columns_range(binder->arena, 0, scope->width);
}

void scope_show(silt_binder *binder, bind_scope *scope, silt_column_list shown) {
    silt_field *bare_fields = ARENA_ZEROS(binder->arena, silt_field, scope->width);
    for (int i = 0; i < shown.count; i++)
        bare_fields[shown.items[i]] = scope->fields[shown.items[i]];
    scope->shown = shown;
    scope->bare_fields = bare_fields;
}

void scope_widen(silt_binder *binder, bind_scope *scope) {
    if (scope->width == scope->node->width)
        return;
    silt_column_list shown = scope_shown(binder, scope);
    silt_field *fields = ARENA_ARRAY(binder->arena, silt_field, scope->node->width);
    for (int i = 0; i < scope->node->width; i++)
        fields[i] = i < scope->width ? scope->fields[i] : scope->node->fields[i];
    scope->fields = fields;
    scope->width = scope->node->width;
    scope_show(binder, scope, shown);
}

static void show_both(silt_binder *binder, const bind_scope *left, const bind_scope *right, bind_scope *out) {
    silt_column_list first = scope_shown(binder, left);
    silt_column_list second = scope_shown(binder, right);
    int *shown = ARENA_ARRAY(binder->arena, int, first.count + second.count);
    for (int i = 0; i < first.count + second.count; i++)
        shown[i] = i < first.count ? first.items[i] : left->width + second.items[i - first.count];
    scope_show(binder, out, (silt_column_list){shown, first.count + second.count});
}

static bool clashes(const scope_range *a, const scope_range *b) {
    bool schemas_differ = a->schema && b->schema && strcmp(a->schema, b->schema) != 0;
    return a->name && b->name && strcmp(a->name, b->name) == 0 && !schemas_differ;
}

bool scope_join(silt_binder *binder, const bind_scope *left, const bind_scope *right, silt_span at, bind_scope *out,
                silt_error *err) {
    int width = left->width + right->width;
    TRY(bind_check_width((size_t)width, at, err));
    silt_field *fields = ARENA_ARRAY(binder->arena, silt_field, width);
    for (int i = 0; i < width; i++)
        fields[i] = i < left->width ? left->fields[i] : right->fields[i - left->width];
    *out = (bind_scope){.fields = fields, .width = width};
    if (left->bare_fields || right->bare_fields)
        show_both(binder, left, right, out);
    for (size_t i = 0; i < left->ranges.count; i++)
        ARENA_PUSH(binder->arena, &out->ranges, left->ranges.items[i]);
    for (size_t i = 0; i < right->ranges.count; i++) {
        scope_range range = right->ranges.items[i];
        for (size_t j = 0; j < left->ranges.count; j++) {
            if (clashes(&range, &left->ranges.items[j])) {
                error_set(err, "42712", at, "FROM names \"%s\" twice", range.name);
                return silt_hint(err, "Give one of them an alias with AS.");
            }
        }
        range.first += left->width;
        ARENA_PUSH(binder->arena, &out->ranges, range);
    }
    return true;
}

static bool fail_ambiguous(ast_name name, silt_error *err) {
    error_set(err, SILT_AMBIGUOUS_COLUMN, name.at, "column \"%s\" is ambiguous", name.text);
    return silt_hint(err, "Put its table's name or alias before it, and write it in the case that it was declared in.");
}

bool bind_find_column(name_list columns, ast_name name, const char *owner, int *out, silt_error *err) {
    *out = name_find(columns, name.text);
    if (*out >= 0)
        return true;
    if (*out == NAME_AMBIGUOUS)
        return fail_ambiguous(name, err);
    if (owner)
        error_set(err, SILT_UNDEFINED_COLUMN, name.at, "%s has no column \"%s\"", owner, name.text);
    else
        error_set(err, SILT_UNDEFINED_COLUMN, name.at, "column \"%s\" does not exist", name.text);
    name_suggest(columns, name.text, err);
    return false;
}

bool scope_field(silt_binder *binder, const silt_expr *row, ast_name name, silt_span at, const silt_expr **out,
                 silt_error *err) {
    if (row->type->id != TYPE_ROW) {
        return silt_fail(err, SILT_TYPE_MISMATCH, name.at, "a value of type %s has no field \"%s\"",
                         type_name(binder->arena, row->type), name.text);
    }
    name_list fields = NAMES_OF(row->type->fields, row->type->field_count, name);
    int field = name_find(fields, name.text);
    if (field < 0) {
        error_set(err, SILT_UNDEFINED_COLUMN, name.at, "field \"%s\" %s in %s", name.text,
                  field == NAME_MISSING ? "does not exist" : "is ambiguous", type_name(binder->arena, row->type));
        name_suggest(fields, name.text, err);
        return false;
    }
    *out = expr_field(&binder->plan.env, row, field, at);
    return true;
}

/* The item of FROM that the path starts with, as t, schema.t or catalog.schema.t, in at most `limit` parts. */
static const scope_range *find_range(const bind_scope *scope, ast_names path, size_t limit, size_t *parts) {
    int found = limit ? name_find(range_names(scope), path.items[0].text) : NAME_MISSING;
    *parts = 1;
    if (found >= 0)
        return &scope->ranges.items[found];
    for (*parts = 2; *parts <= MIN(limit, 3); ++*parts) {
        const char *schema = path.items[*parts - 2].text;
        if (name_equal_in_any_case(schema, "default_database"))
            schema = CATALOG_DEFAULT_SCHEMA;
        for (size_t i = 0; i < scope->ranges.count; i++) {
            const scope_range *range = &scope->ranges.items[i];
            if (range->schema && name_equal_in_any_case(range->schema, schema) &&
                name_equal_in_any_case(range->name, path.items[*parts - 1].text))
                return range;
        }
    }
    *parts = 0;
    return NULL;
}

/* Whether it needs nothing that is computed from `end` on. A subquery is joined straight after grouping. */
static bool is_ready(const silt_expr *expr, int end) {
    for (int i = 0; i < expr->arg_count; i++)
        TRY(is_ready(expr->args[i], end));
    if (expr->kind != EXPR_COLUMN || expr->column < end || expr->column >= FIRST_OUTER_COLUMN)
        return true;
    return expr->column >= FIRST_SUBQUERY_COLUMN && end > FIRST_AGGREGATE_COLUMN;
}

static bool resolve_alias(const bind_scope *scope, int alias, ast_name name, const silt_expr **out, silt_error *err) {
    int end = FIRST_AGGREGATE_COLUMN;
    if (scope->allows_aggregates)
        end = scope->allows_over ? INT32_MAX : FIRST_OVER_COLUMN;
    *out = scope->aliased.items[alias];
    return is_ready(*out, end) ||
           silt_fail(err, SILT_GROUPING, name.at, "\"%s\" is computed after %s, so it cannot be used there", name.text,
                     scope->clause);
}

static bool fail_unknown_qualifier(const bind_scope *scope, ast_name name, silt_error *err) {
    if (name_find(range_names(scope), name.text) == NAME_AMBIGUOUS)
        return silt_fail(err, SILT_AMBIGUOUS_COLUMN, name.at, "table name \"%s\" is ambiguous", name.text);
    error_set(err, SILT_UNDEFINED_TABLE, name.at, "\"%s\" is neither a table in FROM nor a column", name.text);
    name_suggest(column_names(scope, NULL), name.text, err);
    name_suggest(range_names(scope), name.text, err);
    return false;
}

int scope_find_hidden(const bind_scope *scope, const scope_range *only, const char *name) {
    int column = NAME_MISSING;
    for (size_t i = 0; i < scope->ranges.count; i++) {
        const scope_range *range = &scope->ranges.items[i];
        if (!range->hidden_count || (only && range != only))
            continue;
        const int first = range->first + range->count;
        int found = name_find(NAMES_OF(scope->fields + first, range->hidden_count, name), name);
        if (found >= 0)
            column = column == NAME_MISSING ? first + found : NAME_AMBIGUOUS;
    }
    return column;
}

/* In a time clause, and in its subqueries, ROW_START and ROW_END are instants, as a local time can repeat. A select
 * list around the clause may be grouped by the local time, so there that is all that can be read. */
static const silt_expr *read_hidden(silt_binder *binder, const bind_scope *scope, int column, silt_span at) {
    const silt_type *type = scope->fields[column].type;
    bool is_for_time = binder->times.plan_number || (binder->is_in_time_clause && !scope->allows_aggregates);
    if (!is_for_time || type->id != TYPE_TIMESTAMP || strncmp(scope->fields[column].name, "ROW_", 4) != 0)
        return expr_column(binder->arena, column, type, at);
    column += HIDDEN_START_US - HIDDEN_ROW_START;
    return stored_instant(&binder->plan.env, expr_column(binder->arena, column, &type_bigint, at));
}

/* Resolves the start of a path to a column, and says how many parts that took. */
static bool resolve_column(silt_binder *binder, const bind_scope *scope, ast_names path, size_t *parts,
                           const silt_expr **out, silt_error *err) {
    const scope_range *range = find_range(scope, path, path.count - 1, parts);
    bool starts_with_column = name_find(column_names(scope, NULL), path.items[0].text) != NAME_MISSING;
    if (range && starts_with_column && name_find(column_names(scope, range), path.items[*parts].text) == NAME_MISSING) {
        range = NULL; /* A ROW column has the name of a table. */
        *parts = 0;
    }
    ast_name name = path.items[(*parts)++];
    int column = scope_find_hidden(scope, range, name.text);
    if (column != NAME_MISSING && name_find(column_names(scope, range), name.text) == NAME_MISSING) {
        TRY(column >= 0 || fail_ambiguous(name, err));
        *out = read_hidden(binder, scope, column, ast_path_span(path));
        return true;
    }
    if (!range && !starts_with_column) {
        int alias = name_find((name_list){scope->aliases, scope->aliased.count, sizeof(const char *), 0}, name.text);
        if (alias >= 0)
            return resolve_alias(scope, alias, name, out, err);
        if (path.count > 1)
            return fail_unknown_qualifier(scope, name, err);
    }
    const char *owner = range ? arena_printf(binder->arena, "\"%s\"", range->name) : NULL;
    TRY(bind_find_column(column_names(scope, range), name, owner, &column, err));
    column += range ? range->first : 0;
    *out = expr_column(binder->arena, column, scope->fields[column].type, ast_path_span(path));
    return true;
}

static bool knows_start(const bind_scope *scope, ast_names path) {
    size_t parts;
    return find_range(scope, path, path.count - 1, &parts) ||
           scope_find_hidden(scope, NULL, path.items[0].text) != NAME_MISSING ||
           name_find(column_names(scope, NULL), path.items[0].text) != NAME_MISSING;
}

/* Leaves *out NULL if no query around this one has the name. */
static bool resolve_outer(silt_binder *binder, bind_outer *outer, ast_names path, size_t *parts, const silt_expr **out,
                          silt_error *err) {
    if (!outer)
        return true;
    if (knows_start(outer->scope, path))
        TRY(resolve_column(binder, outer->scope, path, parts, out, err));
    else
        TRY(resolve_outer(binder, outer->parent, path, parts, out, err));
    if (*out)
        *out = outer_parameter(binder, outer, *out);
    return true;
}

bool scope_resolve(silt_binder *binder, const bind_scope *scope, ast_names path, const silt_expr **out,
                   silt_error *err) {
    size_t parts;
    *out = NULL;
    name_list aliases = {scope->aliases, scope->aliased.count, sizeof(const char *), 0};
    if (binder->outer && !knows_start(scope, path) && name_find(aliases, path.items[0].text) < 0)
        TRY(resolve_outer(binder, binder->outer, path, &parts, out, err));
    if (*out && !scope->subqueries)
        return fail_correlated(ast_path_span(path), scope->clause, err);
    if (!*out)
        TRY(resolve_column(binder, scope, path, &parts, out, err));
    for (; parts < path.count; parts++)
        TRY(scope_field(binder, *out, path.items[parts], ast_path_span(path), out, err));
    return true;
}

static bool expand_row(silt_binder *binder, const bind_scope *scope, const ast_expr *star, plan_exprs *exprs,
                       bind_names *names, silt_error *err) {
    if (star->path.count == 1 && name_find(column_names(scope, NULL), star->path.items[0].text) == NAME_MISSING)
        return fail_unknown_qualifier(scope, star->path.items[0], err);
    const silt_expr *row;
    TRY(scope_resolve(binder, scope, star->path, &row, err));
    if (row->type->id != TYPE_ROW) {
        return silt_fail(err, SILT_TYPE_MISMATCH, star->at, "a value of type %s has no fields",
                         type_name(binder->arena, row->type));
    }
    for (int i = 0; i < row->type->field_count; i++) {
        ARENA_PUSH(binder->arena, exprs, expr_field(&binder->plan.env, row, i, star->at));
        ARENA_PUSH(binder->arena, names, row->type->fields[i].name);
    }
    return true;
}

bool scope_expand(silt_binder *binder, const bind_scope *scope, const ast_expr *star, plan_exprs *exprs,
                  bind_names *names, silt_error *err) {
    size_t parts;
    const scope_range *range = find_range(scope, star->path, star->path.count, &parts);
    if (parts < star->path.count)
        return expand_row(binder, scope, star, exprs, names, err);
    if (!scope_shown(binder, scope).count)
        return silt_fail(err, SILT_SYNTAX, star->at, "SELECT * needs a FROM");
    silt_column_list columns =
        range ? columns_range(binder->arena, range->first, range->count) : scope_shown(binder, scope);
    for (int i = 0; i < columns.count; i++) {
        const silt_field *field = &scope->fields[columns.items[i]];
        ARENA_PUSH(binder->arena, exprs, expr_column(binder->arena, columns.items[i], field->type, star->at));
        ARENA_PUSH(binder->arena, names, field->name);
    }
    return true;
}
