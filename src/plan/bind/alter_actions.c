/* plan/bind/alter_actions.c: what each action of ALTER TABLE does to the definition. */
#include "plan/bind/alter.h"

#include "catalog/syntax.h"

#define REMOVE_AT(vector, index)                                                                                       \
    memmove((vector)->items + (index), (vector)->items + (index) + 1,                                                  \
            (--(vector)->count - (size_t)(index)) * sizeof *(vector)->items)

#define INSERT_AT(arena, vector, index, item)                                                                          \
    do {                                                                                                               \
        ARENA_PUSH(arena, vector, item);                                                                               \
        memmove((vector)->items + (index) + 1, (vector)->items + (index),                                              \
                ((vector)->count - 1 - (size_t)(index)) * sizeof *(vector)->items);                                    \
        (vector)->items[index] = (item);                                                                               \
    } while (0)

static bool find_column(const alteration *change, ast_name name, int *column, silt_error *err) {
    const ast_schema *schema = &change->relation->definition;
    return bind_find_column(NAMES_OF(schema->columns.items, schema->columns.count, name.text), name,
                            arena_printf(change->binder->arena, "table \"%s\"", change->relation->name), column, err);
}

static int find_index(const ast_schema *schema, const char *name) {
    return name_find(NAMES_OF(schema->indexes.items, schema->indexes.count, name.text), name);
}

static bool check_presence(const alteration *change, const char *what, bool is_there, bool must_be, silt_error *err) {
    return is_there == must_be || silt_fail(err, SILT_BAD_DEFINITION, change->at, "table \"%s\" %s %s",
                                            change->relation->name, is_there ? "already has a" : "has no", what);
}

/* For the parts that both ADD and MODIFY take. */
static bool check_modifiable(const alteration *change, const char *what, bool is_there, bool must_be, silt_error *err) {
    return check_presence(change, what, is_there, must_be, err) ||
           silt_hint(err, is_there ? "Use MODIFY to change it." : "Use ADD to give it one.");
}

/* Columns */

static void remove_column(alteration *change, int column) {
    REMOVE_AT(&change->relation->definition.columns, column);
    REMOVE_AT(&change->origins, column);
}

/* At the place that the column asks for, or else at `position`. */
static bool insert_column(alteration *change, ast_column column, int origin, int position, silt_error *err) {
    if (column.is_first)
        position = 0;
    if (column.after.text) {
        TRY(find_column(change, column.after, &position, err));
        position++;
    }
    INSERT_AT(change->keep, &change->relation->definition.columns, position, column);
    INSERT_AT(change->binder->arena, &change->origins, position, origin);
    return true;
}

static bool reads_only(const alteration *change, ast_expr *condition, int column) {
    ast_exprs reads = {0};
    expr_gather(change->binder->arena, condition, AST_COLUMN, &reads);
    for (size_t i = 0; i < reads.count; i++)
        TRY(schema_find_column(&change->relation->definition, reads.items[i]->path.items[0].text) == column);
    return reads.count > 0;
}

/* Drops the checks of that column alone whose names end so. */
static void drop_column_checks(const alteration *change, int column, const char *suffix) {
    ast_schema *schema = &change->relation->definition;
    for (size_t i = schema->checks.count; i--;) {
        const char *name = schema->checks.items[i].name.text ? schema->checks.items[i].name.text : "";
        bool has_suffix = strlen(name) >= strlen(suffix) && strcmp(name + strlen(name) - strlen(suffix), suffix) == 0;
        if (has_suffix && reads_only(change, schema->checks.items[i].condition, column))
            REMOVE_AT(&schema->checks, i);
    }
}

static bool modify_column(alteration *change, ast_column column, silt_error *err) {
    int position = 0;
    TRY(find_column(change, column.name, &position, err));
    const ast_column *old = &change->relation->definition.columns.items[position];
    if (change->old->stored && old->kind != column.kind) {
        error_set(err, SILT_BAD_DEFINITION, column.name.at,
                  "column \"%s\" cannot change whether or how it is generated", old->name.text);
        return silt_hint(err, "Drop it and add another.");
    }
    int origin = change->origins.items[position];
    column.name.text = old->name.text;
    drop_column_checks(change, position, UNSIGNED_CHECK_SUFFIX);
    remove_column(change, position);
    return insert_column(change, column, origin, position, err);
}

static bool alter_column(const alteration *change, const ast_statement *action, silt_error *err) {
    const ast_column *given = &action->schema.columns.items[0];
    ast_schema *schema = &change->relation->definition;
    int position = 0;
    TRY(find_column(change, given->name, &position, err));
    ast_column *column = &schema->columns.items[position];
    if (action->alter == AST_ALTER_COLUMN_DEFAULT) {
        column->default_value = given->default_value;
    } else if (action->alter == AST_ALTER_COLUMN_TYPE) {
        drop_column_checks(change, position, UNSIGNED_CHECK_SUFFIX);
        column->type = given->type;
    } else {
        const ast_name bounds[] = {schema->period.start, schema->period.end};
        bool must_be_there =
            column->is_auto_increment || name_find(NAMES_OF(bounds, 2, text), column->name.text) >= 0 ||
            name_find(NAMES_OF(schema->primary_key.items, schema->primary_key.count, text), column->name.text) >= 0;
        if (must_be_there && !given->is_not_null) {
            return silt_fail(
                err, SILT_BAD_DEFINITION, given->name.at,
                "column \"%s\" cannot be NULL, as it is in the primary key or a period, or is AUTO_INCREMENT",
                column->name.text);
        }
        column->is_not_null = given->is_not_null;
    }
    return true;
}

typedef struct {
    const alteration *change;
    int column;
    ast_name new_name;
} column_renaming;

static void rename_one(const column_renaming *renaming, ast_name *name) {
    if (name->text && schema_find_column(&renaming->change->relation->definition, name->text) == renaming->column)
        *name = renaming->new_name;
}

static void rename_among(const column_renaming *renaming, ast_names *names) {
    COPY_VECTOR(renaming->change->keep, names);
    for (size_t i = 0; i < names->count; i++)
        rename_one(renaming, &names->items[i]);
}

static bool rename_within(const column_renaming *renaming, ast_expr **expr, silt_error *err) {
    const alteration *change = renaming->change;
    return expr_rename_column(change->keep, &change->relation->definition, renaming->column, renaming->new_name.text,
                              expr, err);
}

static bool rename_column(const alteration *change, ast_name old_name, ast_name new_name, silt_error *err) {
    ast_schema *schema = &change->relation->definition;
    column_renaming renaming = {change, 0, new_name};
    TRY(find_column(change, old_name, &renaming.column, err));
    ast_name *mentions[] = {&schema->period.start, &schema->period.end, &schema->system_period.start,
                            &schema->system_period.end, &schema->watermark_column};
    for (size_t i = 0; i < COUNT_OF(mentions); i++)
        rename_one(&renaming, mentions[i]);
    rename_among(&renaming, &schema->primary_key);
    rename_among(&renaming, &change->relation->partitioned_by);
    for (size_t i = 0; i < schema->indexes.count; i++)
        rename_among(&renaming, &schema->indexes.items[i].columns);
    for (size_t i = 0; i < schema->checks.count; i++)
        TRY(rename_within(&renaming, &schema->checks.items[i].condition, err));
    for (size_t i = 0; i < schema->columns.count; i++)
        TRY(rename_within(&renaming, &schema->columns.items[i].expr, err));
    TRY(rename_within(&renaming, &schema->watermark, err));

    ast_column *column = &schema->columns.items[renaming.column];
    if (column->kind == AST_COLUMN_METADATA && !column->metadata_key.text)
        column->metadata_key = column->name;
    column->name = new_name;
    return true;
}

/* A unique key of several columns stays, and so refuses the change: without one of them it would be another rule. */
static void drop_from_indexes(const alteration *change, const char *name) {
    ast_schema *schema = &change->relation->definition;
    for (size_t i = schema->indexes.count; i--;) {
        ast_index *index = &schema->indexes.items[i];
        int found = name_find_exact(NAMES_OF(index->columns.items, index->columns.count, text), name);
        if (found < 0 || (index->is_unique && index->columns.count > 1))
            continue;
        COPY_VECTOR(change->keep, &index->columns);
        REMOVE_AT(&index->columns, found);
        if (!index->columns.count)
            REMOVE_AT(&schema->indexes, i);
    }
}

static bool drop_columns(alteration *change, const ast_statement *action, silt_error *err) {
    ast_schema *schema = &change->relation->definition;
    for (size_t i = 0; i < action->columns.count; i++) {
        int position = 0;
        if (action->if_part_exists && schema_find_column(schema, action->columns.items[i].text) == NAME_MISSING)
            continue;
        TRY(find_column(change, action->columns.items[i], &position, err));
        const ast_column *column = &schema->columns.items[position];
        if (column->kind == AST_COLUMN_ROW_START || column->kind == AST_COLUMN_ROW_END)
            schema->system_period = (ast_period){0};
        drop_column_checks(change, position, "");
        drop_from_indexes(change, column->name.text);
        remove_column(change, position);
    }
    return schema->columns.count > 0 || silt_fail(err, SILT_BAD_DEFINITION, change->at,
                                                  "table \"%s\" would have no columns", change->relation->name);
}

/* The other parts */

static bool add_periods(const alteration *change, const ast_schema *given, silt_error *err) {
    ast_schema *schema = &change->relation->definition;
    if (given->period.start.text) {
        TRY(check_presence(change, "period", schema->period.start.text != NULL, false, err));
        schema->period = given->period;
    }
    if (given->system_period.start.text) {
        TRY(check_presence(change, "PERIOD FOR SYSTEM_TIME", schema->system_period.start.text != NULL, false, err));
        schema->system_period = given->system_period;
    }
    if (given->versioning_at.length) {
        TRY(check_presence(change, "history", schema->versioning_at.length > 0, false, err));
        schema->versioning_at = given->versioning_at;
    }
    return true;
}

/* Whether IF NOT EXISTS finds the column, the index or the period. */
static bool is_there(const ast_schema *schema, const ast_schema *given) {
    if (given->columns.count)
        return schema_find_column(schema, given->columns.items[0].name.text) >= 0;
    if (given->indexes.count)
        return given->indexes.items[0].name.text && find_index(schema, given->indexes.items[0].name.text) >= 0;
    return given->period.start.text && schema->period.start.text;
}

static bool add_or_modify(alteration *change, const ast_statement *action, bool modifies, silt_error *err) {
    const ast_schema *given = &action->schema;
    ast_schema *schema = &change->relation->definition;
    if (action->if_not_exists && given->columns.count <= 1 && is_there(schema, given))
        return true;
    for (size_t i = 0; i < given->columns.count; i++) {
        const ast_column *column = &given->columns.items[i];
        if (modifies)
            TRY(modify_column(change, *column, err));
        else if (!action->if_not_exists || schema_find_column(schema, column->name.text) < 0)
            TRY(insert_column(change, *column, -1, (int)schema->columns.count, err));
    }
    if (given->primary_key.count) {
        TRY(check_modifiable(change, "primary key", schema->primary_key.count > 0, modifies, err));
        schema->primary_key = given->primary_key;
        schema->primary_key_at = given->primary_key_at;
        schema->key_period = given->key_period;
        schema->constraint = given->constraint;
    }
    if (given->watermark) {
        TRY(check_modifiable(change, "watermark", schema->watermark != NULL, modifies, err));
        schema->watermark_column = given->watermark_column;
        schema->watermark = given->watermark;
    }
    for (size_t i = 0; i < given->indexes.count; i++)
        ARENA_PUSH(change->keep, &schema->indexes, given->indexes.items[i]);
    for (size_t i = 0; i < given->checks.count; i++)
        ARENA_PUSH(change->keep, &schema->checks, given->checks.items[i]);
    schema->first_number = MAX(schema->first_number, given->first_number);
    return add_periods(change, given, err);
}

static bool fail_no_part(const alteration *change, const char *what, ast_name name, silt_error *err) {
    error_set(err, SILT_UNDEFINED_OBJECT, name.at, "table \"%s\" has no %s \"%s\"", change->relation->name, what,
              name.text);
    return silt_hint(err, "SHOW CREATE TABLE gives the names.");
}

/* DROP PRIMARY KEY, CONSTRAINT or INDEX. A connector table's key that has no name answers to any. */
static bool drop_constraint(const alteration *change, const ast_statement *action, silt_error *err) {
    ast_schema *schema = &change->relation->definition;
    ast_name name = action->schema.constraint;
    bool is_index = action->alter == AST_ALTER_DROP_INDEX;
    if (name.text) {
        int index = find_index(schema, name.text);
        int check =
            is_index ? -1 : name_find(NAMES_OF(schema->checks.items, schema->checks.count, name.text), name.text);
        if (index >= 0)
            REMOVE_AT(&schema->indexes, index);
        else if (check >= 0)
            REMOVE_AT(&schema->checks, check);
        if (index >= 0 || check >= 0)
            return true;
        bool is_key =
            name_equal_in_any_case(name.text, schema->constraint.text ? schema->constraint.text : "PRIMARY") ||
            (!change->old->stored && !schema->constraint.text && !is_index);
        if (!is_key || !schema->primary_key.count)
            return action->if_part_exists || fail_no_part(change, is_index ? "index" : "constraint", name, err);
    }
    TRY(check_presence(change, "primary key", schema->primary_key.count > 0, true, err));
    schema->primary_key = (ast_names){0};
    schema->constraint = schema->key_period = (ast_name){0};
    return true;
}

static bool drop_period(const alteration *change, const ast_statement *action, silt_error *err) {
    ast_schema *schema = &change->relation->definition;
    ast_name name = action->schema.period.name;
    if (name_equal_in_any_case(name.text, "SYSTEM_TIME"))
        schema->system_period = (ast_period){0}; /* It comes back, unless its columns go too. */
    else if (schema->period.name.text && name_equal_in_any_case(schema->period.name.text, name.text))
        schema->period = (ast_period){0};
    else
        return action->if_part_exists || fail_no_part(change, "period", name, err);
    return true;
}

static void change_options(const alteration *change, silt_properties given, bool sets) {
    catalog_relation *table = change->relation;
    ast_properties options = {0};
    for (size_t i = 0; i < table->options.count; i++) {
        if (!properties_find(given, table->options.items[i].key))
            ARENA_PUSH(change->keep, &options, table->options.items[i]);
    }
    for (size_t i = 0; sets && i < given.count; i++)
        ARENA_PUSH(change->keep, &options, given.items[i]);
    table->options = ast_properties_view(options);
    const char *folder = change->binder->plan.settings->base_folder;
    if (properties_find(given, "path"))
        table->base_folder = folder ? arena_strdup(change->keep, folder) : NULL;
}

/* What makes sense only with a history goes with it. */
static bool drop_versioning(alteration *change, silt_error *err) {
    ast_schema *schema = &change->relation->definition;
    TRY(check_presence(change, "history", schema->versioning_at.length > 0, true, err));
    schema->versioning_at = NO_SPAN;
    schema->system_period = (ast_period){0};
    for (int i = (int)schema->columns.count; i--;) {
        if (schema->columns.items[i].kind == AST_COLUMN_ROW_START ||
            schema->columns.items[i].kind == AST_COLUMN_ROW_END)
            remove_column(change, i);
    }
    change_options(change, (silt_properties){&(silt_property){RETENTION_OPTION}, 1}, false);
    return true;
}

bool alter_definition(alteration *change, const ast_statement *action, silt_error *err) {
    ast_schema *schema = &change->relation->definition;
    switch (action->kind == AST_CREATE_INDEX ? AST_ALTER_ADD : action->alter) {
    case AST_ALTER_ADD:
        return add_or_modify(change, action, false, err);
    case AST_ALTER_MODIFY:
        return add_or_modify(change, action, true, err);
    case AST_ALTER_RENAME_COLUMN:
        return rename_column(change, action->columns.items[0], action->columns.items[1], err);
    case AST_ALTER_DROP_COLUMNS:
        return drop_columns(change, action, err);
    case AST_ALTER_DROP_KEY:
    case AST_ALTER_DROP_INDEX:
        return drop_constraint(change, action, err);
    case AST_ALTER_DROP_PERIOD:
        return drop_period(change, action, err);
    case AST_ALTER_DROP_VERSIONING:
        return drop_versioning(change, err);
    case AST_ALTER_DROP_WATERMARK:
        TRY(check_modifiable(change, "watermark", schema->watermark != NULL, true, err));
        schema->watermark = NULL;
        schema->watermark_column = (ast_name){0};
        return true;
    case AST_ALTER_COLUMN_DEFAULT:
    case AST_ALTER_COLUMN_NOT_NULL:
    case AST_ALTER_COLUMN_TYPE:
        return alter_column(change, action, err);
    case AST_ALTER_SET:
    case AST_ALTER_RESET:
        change_options(change, ast_properties_view(action->options), action->alter == AST_ALTER_SET);
        return true;
    default:
        return silt_fail(err, SILT_SYNTAX, change->at, "only a view can be given a query");
    }
}
