/* plan/bind/write_target.c: the table that a statement writes, its constraints, RETURNING, and its sink. */
#include "plan/bind/write_target.h"

#include "plan/bind/stored.h"
#include "plan/bind/subquery.h"
#include "plan/bind/table.h"
#include "plan/node/calc.h"
#include "plan/node/sink.h"

static bool check_writable(const catalog_relation *relation, silt_span at, silt_error *err) {
    if (relation->query)
        return silt_fail(err, "42809", at, "\"%s\" is a %s, which cannot be written to", relation->name,
                         relation_kind_name(relation->kind));
    if (relation->kind != RELATION_STORED_TABLE && !relation->is_system) {
        error_set(err, "42809", at, "\"%s\" is a connector table, which takes only a plain INSERT", relation->name);
        return silt_hint(err, "Rows can be changed in a stored table: one that is created without a connector.");
    }
    return !relation->is_system ||
           silt_fail(err, "42501", at, "\"%s\" is one of Silt's own tables, which cannot be written to",
                     relation->name);
}

static void map_columns(write_target *target) {
    silt_arena *arena = target->binder->arena;
    const ast_schema *schema = &target->relation->definition;
    const stored_table *table = target->table;
    bool *not_null = ARENA_ZEROS(arena, bool, table->width);
    target->field_of = ARENA_ARRAY(arena, int, schema->columns.count);
    target->columns = ARENA_ZEROS(arena, const ast_column *, table->width);
    int field = 0;
    for (size_t i = 0; i < schema->columns.count; i++) {
        const ast_column *column = &schema->columns.items[i];
        target->field_of[i] = column->kind == AST_COLUMN_PHYSICAL ? field : -1;
        if (column->kind != AST_COLUMN_PHYSICAL)
            continue;
        not_null[field] = column->is_not_null || field == table->auto_increment;
        target->columns[field++] = column;
    }
    if (!table->has_row_number)
        columns_mark(table->layout.key, not_null);
    if (table->period.name)
        not_null[table->period.start] = not_null[table->period.end] = true;
    target->spec->not_null = not_null;
}

static bind_scope declared_scope(const write_target *target, const char *name, const char *clause) {
    bind_scope scope = {.fields = target->declared_fields, .width = (int)target->declared.count, .clause = clause};
    const char *schema = name || !target->relation->schema ? NULL : catalog_schema_name(target->relation->schema);
    ARENA_PUSH(target->binder->arena, &scope.ranges,
               (scope_range){name ? name : target->relation->name, schema, 0, scope.width});
    return scope;
}

/* A version has no start until it is committed. */
static bool bind_declared(write_target *target, silt_error *err) {
    silt_arena *arena = target->binder->arena;
    const stored_table *table = target->table;
    const silt_type *time = type_sized(arena, TYPE_TIMESTAMP, TIMESTAMP_I64_PRECISION);
    plan_exprs source = {ARENA_ZEROS(arena, const silt_expr *, table->width + HIDDEN_COUNT)};
    for (int f = 0; f < table->width; f++)
        source.items[f] = expr_column(arena, f, table->fields[f].type, target->at);
    source.items[table->width + HIDDEN_ROW_START] = target_null(target, time);
    source.items[table->width + HIDDEN_ROW_END] =
        expr_constant(arena, time, (silt_value){.i64 = STORE_OPEN_END_US}, target->at);
    source.items[table->width + HIDDEN_START_US] = target_null(target, &type_bigint);
    source.items[table->width + HIDDEN_END_US] =
        expr_constant(arena, &type_bigint, (silt_value){.i64 = STORE_OPEN_END_US}, target->at);
    bind_names names = {0};
    TRY(bind_declared_columns(target->binder, target->relation, source, &target->declared, &names, err));
    target->declared_fields = ARENA_ARRAY(arena, silt_field, names.count);
    for (size_t i = 0; i < names.count; i++)
        target->declared_fields[i] = (silt_field){names.items[i], target->declared.items[i]->type};
    return true;
}

static bool bind_checks(write_target *target, silt_error *err) {
    silt_binder *binder = target->binder;
    const ast_schema *schema = &target->relation->definition;
    table_check *checks = ARENA_ARRAY(binder->arena, table_check, schema->checks.count);
    const bind_scope scope = declared_scope(target, NULL, "CHECK");
    for (size_t i = 0; i < schema->checks.count; i++) {
        const ast_check *check = &schema->checks.items[i];
        const silt_expr *condition;
        TRY(bind_condition(binder, &scope, "CHECK", check->condition, &condition, err));
        checks[i].name = check->name.text ? check->name.text : arena_printf(binder->arena, "check_%zu", i + 1);
        checks[i].condition = expr_substitute(binder->arena, condition, target->declared.items);
    }
    target->spec->checks = checks;
    target->spec->check_count = (int)schema->checks.count;
    return true;
}

bool target_open(silt_binder *binder, const catalog_relation *relation, silt_span at, write_target *out,
                 silt_error *err) {
    TRY(check_writable(relation, at, err));
    const stored_table *table = relation->stored;
    *out = (write_target){binder, relation, table, at, ARENA_NEW(binder->arena, table_sink_spec)};
    out->assigned = ARENA_ZEROS(binder->arena, bool, table->width);
    *out->spec = (table_sink_spec){
        .io = {.name = relation->name, .at = at, .zone = binder->plan.env.zone},
        .table = table,
        .kind_column = -1,
        .portion_column = -1,
    };
    map_columns(out);
    bind_surroundings outside = bind_enter_table(binder, relation);
    bool is_bound = bind_declared(out, err) && bind_checks(out, err);
    bind_leave_table(binder, outside);
    return is_bound;
}

bool target_find(const write_target *target, ast_name name, int *column, silt_error *err) {
    const name_list names = NAMES_OF(target->declared_fields, target->declared.count, name);
    *column = name_find(names, name.text);
    if (*column == NAME_MISSING &&
        (name_equal_in_any_case(name.text, "ROW_START") || name_equal_in_any_case(name.text, "ROW_END")))
        return silt_fail(err, "428C9", name.at, "column \"%s\" is set by the commit, so it cannot be given a value",
                         name.text);
    return *column >= 0 ||
           bind_find_column(names, name, arena_printf(target->binder->arena, "table \"%s\"", target->relation->name),
                            column, err);
}

plan_exprs target_blank_row(const write_target *target) {
    const size_t width = (size_t)target->table->width;
    return (plan_exprs){ARENA_ZEROS(target->binder->arena, const silt_expr *, width), width, width};
}

const silt_expr *target_null(const write_target *target, const silt_type *type) {
    return expr_constant(target->binder->arena, type, NULL_VALUE, target->at);
}

const silt_expr *target_number(const write_target *target, int64_t number) {
    return expr_constant(target->binder->arena, &type_bigint, (silt_value){.i64 = number}, target->at);
}

int target_carry(write_target *target, const silt_expr *expr) {
    return exprs_intern(target->binder->arena, &target->inputs, expr);
}

void target_carry_old(write_target *target, const plan_node *rows, const int *fields) {
    silt_binder *binder = target->binder;
    const int width = target->table->width;
    bool *needed = ARENA_ZEROS(binder->arena, bool, width);
    int *positions = ARENA_ARRAY(binder->arena, int, width);
    table_sink_needs_old(target->spec, needed);
    for (int f = 0; f < width; f++)
        positions[f] = needed[f] ? target_carry(target, plan_column(&binder->plan, rows, fields[f])) : -1;
    target->spec->old_columns = positions;
}

typedef struct {
    write_target *target;
    const scope_range *range;
    const silt_expr *hidden; /* The first use of a hidden column that the written row does not have yet. */
} returning_reader;

static const silt_expr *read_in_sink(void *context, const silt_expr *part) {
    returning_reader *reader = context;
    write_target *target = reader->target;
    if (part->kind != EXPR_COLUMN)
        return NULL;
    const int own = part->column - reader->range->first;
    if (target->spec->action != TABLE_SINK_DELETE && own >= 0) {
        if (own < reader->range->count)
            return target->declared.items[own];
        if (own < reader->range->count + reader->range->hidden_count && !reader->hidden)
            reader->hidden = part;
    }
    return expr_column(target->binder->arena, target->table->width + target_carry(target, part), part->type, part->at);
}

bool target_bind_returning(write_target *target, const ast_statement *statement, const bind_scope *scope,
                           const scope_range *range, silt_error *err) {
    if (!statement->returning.count)
        return true;
    silt_binder *binder = target->binder;
    bind_scope names = scope ? *scope : declared_scope(target, statement->alias.text, NULL);
    names.clause = "RETURNING";
    names.subqueries = NULL;
    plan_exprs values = {0};
    bind_names titles = {0};
    TRY(bind_items(binder, &names, statement->returning, &values, &titles, err));
    returning_reader reader = {target, scope ? range : &names.ranges.items[0]};
    silt_field *fields = ARENA_ARRAY(binder->arena, silt_field, values.count);
    for (size_t i = 0; i < values.count; i++) {
        values.items[i] = expr_rewrite(binder->arena, values.items[i], read_in_sink, &reader);
        fields[i] = (silt_field){titles.items[i], values.items[i]->type};
    }
    if (reader.hidden) {
        return silt_fail(err, SILT_UNSUPPORTED, reader.hidden->at,
                         "RETURNING cannot read a hidden column of a version that is not yet committed");
    }
    target->spec->returning = values.items;
    target->spec->returned = fields;
    target->spec->returning_count = (int)values.count;
    return true;
}

plan_node *target_project(const write_target *target, plan_node *rows) {
    const char **names = ARENA_ZEROS(target->binder->arena, const char *, target->inputs.count);
    for (int f = 0; target->spec->action != TABLE_SINK_DELETE && f < target->table->width; f++)
        names[f] = target->columns[f] ? target->table->fields[f].name : "$row";
    return plan_project(&target->binder->plan, rows, target->inputs, names);
}

plan_node *target_sink(const write_target *target, plan_node *input) {
    table_sink_spec *spec = target->spec;
    io_traits traits = {.sink_changes = CHANGES_INSERT};
    if (spec->action == TABLE_SINK_UPSERT && spec->io.primary_key_count)
        traits = (io_traits){.sink_changes = CHANGES_ALL, .sink_keeps_latest = true};
    return plan_sink(&target->binder->plan, input, &table_sink_connector, &spec->io, &traits, target->at);
}

bool bind_write(silt_binder *binder, const ast_statement *statement, plan_node **out, silt_error *err) {
    const catalog_relation *relation;
    TRY(catalog_find(binder->catalog, binder->schema, statement->name, &relation, err));
    /* These act once on each row, so they read the final rows of whatever they read. */
    if (statement->kind != AST_INSERT && !binder->plan.settings->is_batch) {
        plan_settings *settings = arena_copy(binder->arena, binder->plan.settings, sizeof *settings);
        settings->is_batch = true;
        binder->plan.settings = settings;
    }
    write_target target;
    TRY(target_open(binder, relation, ast_path_span(statement->name), &target, err));
    if (statement->kind == AST_INSERT)
        return target_bind_insert(&target, statement, out, err);
    return (statement->kind == AST_MERGE ? target_bind_merge : target_bind_update)(&target, statement, out, err);
}

bool bind_stored_changes(silt_binder *binder, const catalog_relation *relation, plan_node *changes, silt_span at,
                         plan_node **out, silt_error *err) {
    write_target target;
    TRY(target_open(binder, relation, at, &target, err));
    const int width = target.table->width;
    for (int f = 0; f < width; f++)
        ARENA_PUSH(binder->arena, &target.inputs, plan_column(&binder->plan, changes, f));
    const silt_expr *choice[] = {plan_column(&binder->plan, changes, width), target_number(&target, ROW_DELETE),
                                 target_number(&target, ROW_INSERT)};
    const silt_expr *kind;
    TRY(expr_call(&binder->plan.env, "CASE", choice, COUNT_OF(choice), at, &kind, err));
    target.spec->action = TABLE_SINK_UPSERT;
    target.spec->kind_column = target_carry(&target, kind);
    *out = target_sink(&target, target_project(&target, changes));
    return true;
}
