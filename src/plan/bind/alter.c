/* plan/bind/alter.c: ALTER TABLE and ALTER VIEW. The change is made on a copy, which must be a sound definition. */
#include "plan/bind/define.h"

#include "plan/bind/table.h"

typedef struct {
    silt_binder *binder;
    const ast_statement *statement;
    silt_arena *keep;
    catalog_relation *relation;
} alteration;

#define COPY_VECTOR(arena, vector)                                                                                     \
    do {                                                                                                               \
        (vector)->items = arena_copy(arena, (vector)->items, (vector)->count * sizeof *(vector)->items);               \
        (vector)->capacity = (vector)->count;                                                                          \
    } while (0)

static bool find_column(const alteration *change, ast_name name, int *column, silt_error *err) {
    const ast_schema *schema = &change->relation->definition;
    return bind_find_column(NAMES_OF(schema->columns.items, schema->columns.count, name.text), name,
                            arena_printf(change->binder->arena, "table \"%s\"", change->relation->name), column, err);
}

static void remove_column(ast_schema *schema, int column) {
    ast_column *removed = &schema->columns.items[column];
    memmove(removed, removed + 1, (--schema->columns.count - (size_t)column) * sizeof *removed);
}

/* At the place that the column asks for, or else at `position`. */
static bool insert_column(const alteration *change, ast_column column, int position, silt_error *err) {
    ast_schema *schema = &change->relation->definition;
    if (column.is_first)
        position = 0;
    if (column.after.text) {
        TRY(find_column(change, column.after, &position, err));
        position++;
    }
    ARENA_PUSH(change->keep, &schema->columns, column);
    ast_column *place = &schema->columns.items[position];
    memmove(place + 1, place, (schema->columns.count - 1 - (size_t)position) * sizeof *place);
    *place = column;
    return true;
}

static bool check_presence(const alteration *change, const char *what, bool is_there, bool must_be, silt_error *err) {
    if (is_there == must_be)
        return true;
    error_set(err, SILT_BAD_DEFINITION, ast_path_span(change->statement->name), "table \"%s\" %s %s",
              change->relation->name, is_there ? "already has a" : "has no", what);
    return silt_hint(err, is_there ? "Use MODIFY to change it." : "Use ADD to give it one.");
}

static bool add_or_modify(const alteration *change, silt_error *err) {
    const ast_schema *given = &change->statement->schema;
    ast_schema *schema = &change->relation->definition;
    bool modifies = change->statement->alter == AST_ALTER_MODIFY;
    for (size_t i = 0; i < given->columns.count; i++) {
        int position = (int)schema->columns.count;
        if (modifies) {
            TRY(find_column(change, given->columns.items[i].name, &position, err));
            remove_column(schema, position);
        }
        TRY(insert_column(change, given->columns.items[i], position, err));
    }
    if (given->primary_key.count) {
        TRY(check_presence(change, "primary key", schema->primary_key.count > 0, modifies, err));
        schema->primary_key = given->primary_key;
        schema->primary_key_at = given->primary_key_at;
        schema->constraint = given->constraint;
    }
    if (given->watermark) {
        TRY(check_presence(change, "watermark", schema->watermark != NULL, modifies, err));
        schema->watermark_column = given->watermark_column;
        schema->watermark = given->watermark;
    }
    return true;
}

static void rename_in(const alteration *change, ast_names *names, const char *old_name, ast_name new_name) {
    COPY_VECTOR(change->keep, names);
    int found = name_find(NAMES_OF(names->items, names->count, text), old_name);
    if (found >= 0)
        names->items[found] = new_name;
}

static bool rename_column(const alteration *change, silt_error *err) {
    ast_schema *schema = &change->relation->definition;
    ast_name new_name = change->statement->columns.items[1];
    int position = 0;
    TRY(find_column(change, change->statement->columns.items[0], &position, err));
    ast_column *column = &schema->columns.items[position];
    rename_in(change, &schema->primary_key, column->name.text, new_name);
    rename_in(change, &change->relation->partitioned_by, column->name.text, new_name);
    if (column->kind == AST_COLUMN_METADATA && !column->metadata_key.text)
        column->metadata_key = column->name;
    column->name = new_name;
    return true;
}

static bool drop_columns(const alteration *change, silt_error *err) {
    ast_schema *schema = &change->relation->definition;
    for (size_t i = 0; i < change->statement->columns.count; i++) {
        int position = 0;
        TRY(find_column(change, change->statement->columns.items[i], &position, err));
        remove_column(schema, position);
    }
    return schema->columns.count > 0 || silt_fail(err, SILT_BAD_DEFINITION, change->statement->at,
                                                  "table \"%s\" would have no columns", change->relation->name);
}

static bool drop_key(const alteration *change, silt_error *err) {
    ast_schema *schema = &change->relation->definition;
    ast_name named = change->statement->schema.constraint;
    TRY(check_presence(change, "primary key", schema->primary_key.count > 0, true, err));
    if (named.text && schema->constraint.text && !name_equal_in_any_case(named.text, schema->constraint.text)) {
        error_set(err, SILT_UNDEFINED_OBJECT, named.at, "there is no constraint \"%s\"", named.text);
        return silt_hint(err, "The primary key is named \"%s\".", schema->constraint.text);
    }
    schema->primary_key = (ast_names){0};
    schema->constraint = (ast_name){0};
    return true;
}

static void change_options(const alteration *change) {
    silt_properties given = ast_properties_view(change->statement->options);
    silt_properties old = change->relation->options;
    ast_properties options = {0};
    for (size_t i = 0; i < old.count; i++) {
        if (!properties_find(given, old.items[i].key))
            ARENA_PUSH(change->keep, &options, old.items[i]);
    }
    for (size_t i = 0; change->statement->alter == AST_ALTER_SET && i < given.count; i++)
        ARENA_PUSH(change->keep, &options, given.items[i]);
    change->relation->options = ast_properties_view(options);
}

static bool change_table(const alteration *change, silt_error *err) {
    ast_schema *schema = &change->relation->definition;
    COPY_VECTOR(change->keep, &schema->columns);
    switch (change->statement->alter) {
    case AST_ALTER_ADD:
    case AST_ALTER_MODIFY:
        return add_or_modify(change, err);
    case AST_ALTER_RENAME_COLUMN:
        return rename_column(change, err);
    case AST_ALTER_DROP_COLUMNS:
        return drop_columns(change, err);
    case AST_ALTER_DROP_KEY:
        return drop_key(change, err);
    case AST_ALTER_DROP_WATERMARK:
        TRY(check_presence(change, "watermark", schema->watermark != NULL, true, err));
        schema->watermark = NULL;
        schema->watermark_column = (ast_name){0};
        return true;
    case AST_ALTER_SET:
    case AST_ALTER_RESET:
        change_options(change);
        return true;
    default:
        return silt_fail(err, SILT_SYNTAX, change->statement->at, "only a view can be given a query");
    }
}

static bool alter_table(const alteration *change, silt_error *err) {
    TRY(change_table(change, err));
    bound_table bound;
    if (bind_table(change->binder, change->relation, (ast_hints){0}, &bound, err))
        return true;
    return silt_prefix(err, "table \"%s\" cannot be altered so: ", change->relation->name);
}

static bool rename_relation(const alteration *change, const catalog_relation *old, silt_error *err) {
    silt_catalog *catalog = change->binder->catalog;
    ast_statement create = {.name = change->statement->new_name, .is_temporary = old->is_temporary};
    catalog_relation target;
    bool is_skipped = false;
    TRY(catalog_prepare(catalog, catalog_schema_name(old->schema), &create, &target, &is_skipped, err));
    change->relation->name = target.name;
    change->relation->at = target.at;
    change->relation->schema = target.schema;
    catalog_remove(old);
    return true;
}

bool bind_alter(silt_binder *binder, const ast_statement *alter, silt_arena *keep, bound_definition *out,
                silt_error *err) {
    *out = (bound_definition){0};
    bool is_view = alter->object == AST_OBJECT_VIEW;
    if (!is_view && alter->object != AST_OBJECT_TABLE) {
        error_set(err, SILT_UNSUPPORTED, alter->at, "only a table or a view can be altered");
        return silt_hint(err, "A function is changed with CREATE OR REPLACE, and a schema has no options.");
    }
    const catalog_relation *old = NULL;
    if (!catalog_find(binder->catalog, binder->schema, alter->name, &old, err)) {
        out->is_skipped = true;
        return alter->if_exists;
    }
    if (is_view != (old->kind == RELATION_VIEW)) {
        error_set(err, "42809", ast_path_span(alter->name), "\"%s\" is not a %s", old->name,
                  is_view ? "view" : "table");
        return silt_hint(err, "Use ALTER %s.", is_view ? "TABLE" : "VIEW");
    }
    out->relation = *old;
    alteration change = {binder, alter, keep, &out->relation};
    if (alter->alter == AST_ALTER_RENAME)
        return rename_relation(&change, old, err);
    if (!is_view)
        return alter_table(&change, err);
    if (alter->alter != AST_ALTER_AS)
        return silt_fail(err, SILT_SYNTAX, alter->at, "a view can only be renamed, or given another query with AS");
    ast_statement replace = *alter;
    replace.kind = AST_CREATE_VIEW;
    replace.or_replace = true;
    replace.is_temporary = old->is_temporary;
    replace.comment = old->comment;
    return bind_definition(binder, &replace, keep, out, err);
}
