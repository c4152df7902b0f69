/* plan/bind/write_conflict.c: ON CONFLICT, ON DUPLICATE KEY UPDATE, INSERT IGNORE and REPLACE. */
#include "plan/bind/write_target.h"

#include "plan/bind/subquery.h"
#include "plan/node/calc.h"
#include "plan/node/sink.h"
#include "table/keys.h"

static bool is_named_key(const write_target *target, const stored_key *key, const char *name) {
    if (key->index)
        return name_equal_in_any_case(key->index->name, name);
    const char *own = target->relation->definition.constraint.text;
    own = own ? own : arena_printf(target->binder->arena, "%s_pkey", target->relation->name);
    return name_equal_in_any_case(own, name) || name_equal_in_any_case("PRIMARY", name);
}

static bool has_fields(const stored_key *key, const bool *is_listed) {
    for (int f = 0; f < key->table->width; f++)
        TRY(is_listed[f] == columns_contain(key->fields, f));
    return true;
}

static bool choose_keys(const write_target *target, const ast_conflict *ast, silt_column_list *out, silt_error *err) {
    silt_arena *arena = target->binder->arena;
    const stored_table *table = target->table;
    bool *is_listed = ARENA_ZEROS(arena, bool, table->width);
    for (size_t i = 0; i < ast->columns.count; i++) {
        int column;
        TRY(target_find(target, ast->columns.items[i], &column, err));
        TRY(target->field_of[column] >= 0 || target_fail_generated(target, column, ast->columns.items[i].at, err));
        is_listed[target->field_of[column]] = true;
    }
    int *chosen = ARENA_ARRAY(arena, int, table->index_count + 1);
    *out = (silt_column_list){chosen, 0};
    for (int i = table->has_row_number ? 0 : TABLE_PRIMARY_KEY; i < table->index_count; i++) {
        const stored_key key = table_key_at(arena, table, i);
        if (key.is_unique && (!ast->constraint.text || is_named_key(target, &key, ast->constraint.text)) &&
            (!ast->columns.count || has_fields(&key, is_listed)))
            chosen[out->count++] = i;
    }
    if (!out->count && ast->constraint.text) {
        return silt_fail(err, SILT_UNDEFINED_OBJECT, ast->constraint.at, "table \"%s\" has no unique key \"%s\"",
                         table->name, ast->constraint.text);
    }
    if (!out->count && ast->columns.count) {
        return silt_fail(err, "42P10", ast_path_span(ast->columns),
                         "table \"%s\" has no primary or unique key on just these columns", table->name);
    }
    return true;
}

#define SOURCE_RANGE "$source"

static const char *source_column_name(silt_arena *arena, size_t position) {
    return arena_printf(arena, "%zu", position);
}

static bool names_source(const write_target *target, ast_name alias, ast_names path) {
    const char *first = path.items[0].text;
    TRY(name_find(NAMES_OF(target->declared_fields, target->declared.count, name), first) == NAME_MISSING);
    if (path.count == 1)
        return true;
    const char *qualifier = path.items[path.count - 2].text;
    const char *own = alias.text ? alias.text : target->relation->name;
    return !name_equal_in_any_case(first, "excluded") && !name_equal_in_any_case(first, own) &&
           !name_equal_in_any_case(qualifier, own);
}

/* Moves each column of the query's FROM to the end of its select list, and names that item in its place. */
static ast_expr *select_source_columns(write_target *target, ast_name alias, ast_expr *ast, ast_items *items) {
    silt_arena *arena = target->binder->arena;
    ast_expr *copy = arena_copy(arena, ast, sizeof *ast);
    if (ast->kind == AST_COLUMN && names_source(target, alias, ast->path)) {
        ARENA_PUSH(arena, items, (ast_item){ast});
        copy->path = (ast_names){0};
        ARENA_PUSH(arena, &copy->path, (ast_name){SOURCE_RANGE, ast->at});
        ARENA_PUSH(arena, &copy->path, (ast_name){source_column_name(arena, (size_t)target->source_count++), ast->at});
    }
    copy->args = (ast_exprs){0};
    for (size_t i = 0; i < ast->args.count; i++) {
        ast_expr *arg = select_source_columns(target, alias, ast->args.items[i], items);
        ARENA_PUSH(arena, &copy->args, arg);
    }
    return copy;
}

const ast_statement *target_select_sources(write_target *target, const ast_statement *insert) {
    const ast_query *query = insert->query;
    if (insert->conflict.action != AST_CONFLICT_DUPLICATE_KEY || !query->from || query->is_distinct)
        return insert;
    silt_arena *arena = target->binder->arena;
    ast_statement *copy = arena_copy(arena, insert, sizeof *insert);
    copy->query = arena_copy(arena, query, sizeof *query);
    copy->query->items.capacity = query->items.count; /* So that it is copied before it grows. */
    copy->conflict.assignments = (ast_items){0};
    for (size_t i = 0; i < insert->conflict.assignments.count; i++) {
        ast_item item = insert->conflict.assignments.items[i];
        item.expr = select_source_columns(target, insert->alias, item.expr, &copy->query->items);
        ARENA_PUSH(arena, &copy->conflict.assignments, item);
    }
    return copy;
}

/* The update is bound over the proposed row's fields and declared columns, and then those of the row that is met. The
 * latter are NULL in the plan, since only the sink knows them. Any columns of the source follow. */
typedef struct {
    write_target *target;
    int side_width;
    const silt_expr *row_start; /* A use of the start of the row that is met, which the sink does not have. */
} update_layout;

static void add_side(const update_layout *layout, const plan_node *rows, plan_exprs *outputs, silt_field *fields) {
    const write_target *target = layout->target;
    const int width = target->table->width;
    for (int i = 0; i < layout->side_width; i++) {
        const silt_expr *value = i < width ? NULL : target->declared.items[i - width];
        fields[i] = value ? target->declared_fields[i - width] : (silt_field){NULL, target->table->fields[i].type};
        if (!rows)
            value = target_null(target, fields[i].type);
        ARENA_PUSH(target->binder->arena, outputs, value ? value : plan_column(&target->binder->plan, rows, i));
    }
}

static bind_scope update_scope(const update_layout *layout, ast_name alias, plan_node *rows) {
    const write_target *target = layout->target;
    silt_binder *binder = target->binder;
    const int width = target->table->width;
    const int count = (int)target->declared.count;
    silt_field *fields = ARENA_ARRAY(binder->arena, silt_field, 2 * layout->side_width + target->source_count);
    plan_exprs outputs = {0};
    add_side(layout, rows, &outputs, fields);
    add_side(layout, NULL, &outputs, fields + layout->side_width);
    for (int i = 0; i < target->source_count; i++) {
        fields[outputs.count] =
            (silt_field){source_column_name(binder->arena, (size_t)i), rows->fields[width + i].type};
        ARENA_PUSH(binder->arena, &outputs, plan_column(&binder->plan, rows, width + i));
    }
    bind_scope scope = {plan_project(&binder->plan, rows, outputs, NULL), fields, (int)outputs.count};
    ARENA_PUSH(binder->arena, &scope.ranges,
               (scope_range){SOURCE_RANGE, NULL, 2 * layout->side_width, target->source_count});
    const char *schema = alias.text ? NULL : catalog_schema_name(target->relation->schema);
    const int first = layout->side_width + width;
    ARENA_PUSH(binder->arena, &scope.ranges, (scope_range){"excluded", NULL, width, count});
    ARENA_PUSH(binder->arena, &scope.ranges,
               (scope_range){alias.text ? alias.text : target->relation->name, schema, first, count});
    scope_show(binder, &scope, columns_range(binder->arena, first, count));
    scope.subqueries = ARENA_NEW(binder->arena, bind_subqueries);
    return scope;
}

static const silt_expr *read_in_sink(void *context, const silt_expr *part) {
    update_layout *layout = context;
    write_target *target = layout->target;
    if (part->kind != EXPR_COLUMN)
        return NULL;
    const int width = target->table->width;
    const int own = part->column - layout->side_width;
    if (own >= width && own < layout->side_width) {
        if (target->relation->definition.columns.items[own - width].kind == AST_COLUMN_ROW_START)
            layout->row_start = part;
        return target->declared.items[own - width];
    }
    const int column = own >= 0 && own < width ? own : width + target_carry(target, part);
    return expr_column(target->binder->arena, column, part->type, part->at);
}

static bool check_subqueries(const update_layout *layout, const bind_subqueries *subqueries, silt_error *err) {
    for (size_t i = 0; i < subqueries->pending.count; i++) {
        const pending_subquery *subquery = &subqueries->pending.items[i];
        for (size_t j = 0; j < subquery->inputs.count; j++) {
            if (expr_reads_within(subquery->inputs.items[j], 0, layout->side_width))
                continue;
            error_set(err, SILT_UNSUPPORTED, subquery->ast->at,
                      "a subquery in an upsert can depend on \"excluded\", but not on the row that is there");
            return silt_hint(err, "Use MERGE.");
        }
    }
    return true;
}

static bool bind_update(write_target *target, const ast_statement *insert, plan_node **rows, silt_error *err) {
    silt_binder *binder = target->binder;
    const int width = target->table->width;
    update_layout layout = {target, width + (int)target->declared.count};
    bind_scope scope = update_scope(&layout, insert->alias, *rows);
    plan_exprs values;
    const int *fields = columns_range(binder->arena, layout.side_width, width).items;
    TRY(target_bind_set(target, &scope, fields, insert->conflict.assignments, &values, err));
    if (insert->conflict.where) {
        const silt_expr *condition;
        TRY(bind_condition(binder, &scope, "WHERE", insert->conflict.where, &condition, err));
        ARENA_PUSH(binder->arena, &values, condition);
    }
    TRY(check_subqueries(&layout, scope.subqueries, err));
    const expr_lists lists = {.items = &values, .count = 1};
    TRY(bind_subquery_values(binder, &scope, lists, lists, err));

    target->inputs = target_blank_row(target);
    for (int f = 0; f < width; f++)
        target->inputs.items[f] = plan_column(&binder->plan, scope.node, f);
    for (size_t i = 0; i < values.count; i++)
        values.items[i] = expr_rewrite(binder->arena, values.items[i], read_in_sink, &layout);
    if (layout.row_start) {
        error_set(err, SILT_UNSUPPORTED, layout.row_start->at,
                  "an upsert cannot read the ROW START of the row that is there");
        return silt_hint(err, "Use MERGE.");
    }
    target->spec->conflict.values = values.items;
    target->spec->conflict.condition = insert->conflict.where ? values.items[width] : NULL;
    *rows = target_project(target, scope.node);
    if (plan_updates(*rows))
        *rows = plan_final_rows(&binder->plan, *rows);
    return true;
}

bool target_bind_conflict(write_target *target, const ast_statement *insert, plan_node **rows, silt_error *err) {
    static const table_conflict_action actions[] = {
        [AST_CONFLICT_IGNORE] = TABLE_CONFLICT_IGNORE,
        [AST_CONFLICT_UPDATE] = TABLE_CONFLICT_UPDATE_ONCE,
        [AST_CONFLICT_DUPLICATE_KEY] = TABLE_CONFLICT_UPDATE,
        [AST_CONFLICT_REPLACE] = TABLE_CONFLICT_REPLACE,
    };
    table_conflict *conflict = &target->spec->conflict;
    TRY(choose_keys(target, &insert->conflict, &conflict->keys, err));
    if (conflict->keys.count)
        conflict->action = actions[insert->conflict.action];
    return !insert->conflict.assignments.count || bind_update(target, insert, rows, err);
}
