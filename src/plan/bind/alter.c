/* plan/bind/alter.c: ALTER TABLE, ALTER VIEW and CREATE INDEX, as statements. */
#include "plan/bind/alter.h"

#include "catalog/mapped.h"
#include "catalog/syntax.h"
#include "plan/bind/capture.h"
#include "plan/bind/dependents.h"
#include "plan/bind/materialized.h"
#include "sql/secrets.h"

static bool rename_relation(const alteration *change, ast_names new_name, silt_error *err) {
    ast_statement create = {.name = new_name, .is_temporary = change->old->is_temporary};
    catalog_relation target;
    const catalog_relation *absent = NULL;
    TRY(catalog_prepare(change->binder->catalog, catalog_schema_name(change->old->schema), &create, &target, &absent,
                        err));
    if (target.schema != change->old->schema && change->old->query && change->old->query->kind == AST_METRICS) {
        error_set(err, SILT_UNSUPPORTED, target.at,
                  "view \"%s\" finds its metrics by its schema, so it cannot leave it", change->old->name);
        return silt_hint(err, "Create it anew in the other schema.");
    }
    change->relation->name = target.name;
    change->relation->at = target.at;
    change->relation->schema = target.schema;
    return true;
}

static bool replace_query(const alteration *change, const ast_statement *alter, silt_error *err) {
    if (alter->alter != AST_ALTER_AS)
        return silt_fail(err, SILT_SYNTAX, alter->at, "a view can only be renamed, or given another query with AS");
    const catalog_relation *old = change->old;
    ast_statement replace = *alter;
    replace.kind = AST_CREATE_VIEW;
    replace.name =
        (ast_names){(ast_name[]){{catalog_schema_name(old->schema), change->at}, {old->name, change->at}}, 2};
    replace.or_replace = true;
    replace.is_temporary = old->is_temporary;
    replace.comment = old->comment;
    bound_definition definition;
    TRY(bind_definition(change->binder, &replace, change->keep, &definition, err));
    *change->relation = *definition.relation;
    change->relation->created = old->created;
    return true;
}

static bool alter_materialized(alteration *change, const ast_statement *action, silt_error *err) {
    if (action->kind == AST_ALTER && (action->alter == AST_ALTER_SET || action->alter == AST_ALTER_RESET))
        return alter_definition(change, action, err);
    if (action->kind != AST_ALTER || action->alter != AST_ALTER_AS) {
        error_set(err, "42809", change->at, "materialized view \"%s\" can only be renamed, or given other options",
                  change->old->name);
        return silt_hint(err, "Change its query with CREATE OR REPLACE MATERIALIZED VIEW.");
    }
    change->relation->query = action->query;
    change->relation->column_names = (ast_names){0};
    bind_keep_surroundings(change->binder, change->keep, change->relation);
    return true;
}

static bool check_table(const alteration *change, table_outline *outline, stored_rules *rules, silt_error *err) {
    catalog_relation *table = change->relation;
    if (table_has_connector(table) != table_has_connector(change->old)) {
        error_set(err, SILT_BAD_DEFINITION, change->at, "its connector cannot be %s", table->stored ? "set" : "reset");
        return silt_hint(err, "Copy the rows to a new table with CREATE TABLE ... AS.");
    }
    if (!table->stored)
        return bind_table(change->binder, table, (ast_hints){0}, &(bound_table){0}, err);
    return outline_table(change->keep, table, outline, err) && bind_stored_rules(change->binder, table, rules, err);
}

static bool alter_history(const alteration *change, silt_error *err) {
    return bind_table_history(change->binder, change->keep, change->old, change->origins.items, change->relation,
                              err) &&
           catalog_keep_versions(change->binder->catalog, change->old, change->relation, err);
}

static bool alter_table(const alteration *change, silt_error *err) {
    table_outline outline;
    stored_rules rules;
    if (check_table(change, &outline, &rules, err) &&
        (!change->old->stored || alter_rows(change, &outline, &rules, err)) && alter_history(change, err))
        return true;
    if (!err->at.length)
        err->at = change->at;
    bool has_lost_columns = change->relation->definition.columns.count < change->old->definition.columns.count;
    if (has_lost_columns && strcmp(err->sqlstate, SILT_UNDEFINED_COLUMN) == 0)
        error_set_hint(err, "A dropped column is still used here. Drop what uses it too, or keep the column.");
    return silt_prefix(err, "table \"%s\" cannot be altered so: ", change->old->name);
}

static const char *audited_action(const ast_statement *statement) {
    if (statement->kind != AST_ALTER)
        return statement->kind == AST_DROP ? "DROP INDEX" : "CREATE INDEX";
    if (statement->object == AST_OBJECT_MATERIALIZED)
        return "ALTER MATERIALIZED VIEW";
    return statement->object == AST_OBJECT_VIEW ? "ALTER VIEW" : "ALTER TABLE";
}

bool bind_alter_relation(silt_binder *binder, const catalog_relation *old, const ast_statement *statement,
                         const ast_statement *const *actions, size_t action_count, silt_error *err) {
    catalog_relation relation = *old;
    alteration change = {binder, catalog_arena(binder->catalog), ast_path_span(statement->name), old, &relation};
    if (old->is_system)
        return silt_fail(err, "42501", change.at, "table \"%s\" is Silt's own, and cannot be altered", old->name);
    COPY_VECTOR(change.keep, &relation.definition.columns);
    COPY_VECTOR(change.keep, &relation.definition.indexes);
    COPY_VECTOR(change.keep, &relation.definition.checks);
    for (size_t i = 0; i < old->definition.columns.count; i++)
        ARENA_PUSH(binder->arena, &change.origins, (int)i);
    dependents readers = old->stored || old->mapping ? dependents_of_relation(binder, old) : (dependents){0};
    const bind_names *columns = dependents_columns(binder, readers);
    for (size_t i = 0; i < action_count; i++) {
        if (actions[i]->kind == AST_ALTER && actions[i]->alter == AST_ALTER_RENAME)
            TRY(rename_relation(&change, actions[i]->new_name, err));
        else if (old->kind == RELATION_VIEW)
            TRY(replace_query(&change, actions[i], err));
        else if (old->kind == RELATION_MATERIALIZED_VIEW)
            TRY(alter_materialized(&change, actions[i], err));
        else
            TRY(alter_definition(&change, actions[i], err));
    }
    if (!old->query)
        TRY(alter_table(&change, err));
    if (!old->is_temporary) {
        size_t length = strlen(statement->text);
        catalog_audit(binder->catalog, audited_action(statement), old,
                      secrets_mask(binder->arena, statement->text, length, 0, length));
    }
    if (old->kind == RELATION_MATERIALIZED_VIEW) {
        /* Reading a job's versions in another way is no reason to read its sources again. */
        bool is_remapped = history_is_asked_for(relation.options) && relation.options.items != old->options.items;
        bool is_rebuilt = relation.query != old->query || (is_remapped && !(old->mapping && old->upkeep->is_job));
        TRY(bind_redefine_materialized(binder, old, &relation, is_rebuilt, err));
    } else {
        TRY(catalog_put(binder->catalog, old, &relation, err));
    }
    TRY(dependents_keep_columns(binder, &relation, readers, columns, err));
    return dependents_check(binder, readers, change.at, err);
}

bool bind_alter(silt_binder *binder, const ast_statement *statement, silt_error *err) {
    bool is_view = statement->object == AST_OBJECT_VIEW;
    bool is_materialized = statement->object == AST_OBJECT_MATERIALIZED;
    if (!is_view && !is_materialized && statement->object != AST_OBJECT_TABLE && statement->kind == AST_ALTER) {
        error_set(err, SILT_UNSUPPORTED, statement->at, "only a table or a view can be altered");
        return silt_hint(err, "A function is changed with CREATE OR REPLACE, and a schema has no options.");
    }
    const catalog_relation *old = NULL;
    if (!catalog_find(binder->catalog, binder->schema, statement->name, &old, err))
        return statement->if_exists;
    if (old->kind != RELATION_MATERIALIZED_VIEW && (is_materialized || is_view != (old->query != NULL))) {
        error_set(err, "42809", ast_path_span(statement->name), "\"%s\" is not a %s", old->name,
                  is_materialized ? "materialized view"
                  : is_view       ? "view"
                                  : "table");
        return statement->kind == AST_ALTER && silt_hint(err, "Use ALTER %s.", relation_keyword(old->kind));
    }
    TRY(catalog_keep(binder->catalog, statement, &statement, err));
    if (!statement->statements.count)
        return bind_alter_relation(binder, old, statement, &statement, 1, err);
    const ast_statement *const *actions = (const ast_statement *const *)statement->statements.items;
    return bind_alter_relation(binder, old, statement, actions, statement->statements.count, err);
}
