#include "plan/bind/dependents.h"

#include "catalog/functions.h"
#include "catalog/syntax.h"
#include "catalog/text.h"
#include "plan/bind/define.h"
#include "plan/bind/materialized.h"

static bool bind_alone(const silt_binder *binder, const catalog_relation *view, silt_arena *arena, plan_node **out,
                       silt_error *err) {
    if (view->upkeep) {
        plan_settings settings = *binder->plan.settings;
        settings.stored_mode = view->upkeep->is_job ? STORED_FOLLOWED : STORED_MAINTAINED;
        view_query query;
        TRY(bind_view_alone(binder->catalog, &settings, view, arena, &query, err));
        *out = query.rows;
        return true;
    }
    silt_binder fresh = binder_new(binder->catalog, binder->plan.settings, arena);
    fresh.statement = &(ast_statement){.kind = AST_QUERY, .query = (ast_query *)view->query};
    return bind_view(&fresh, view, out, err);
}

static bool can_bind(const silt_binder *binder, const catalog_relation *relation, silt_error *err) {
    SCOPED(arena_free) silt_arena arena = {0};
    if (relation->kind == RELATION_MATERIALIZED_VIEW)
        return true; /* bind_follow_changes has the last word on those. */
    if (!relation->stored)
        return bind_alone(binder, relation, &arena, &(plan_node *){NULL}, err);
    silt_binder fresh = binder_new(binder->catalog, binder->plan.settings, &arena);
    return bind_stored_rules(&fresh, relation, &(stored_rules){0}, err);
}

/* Never wrongly false. A name that is not plain ASCII has spellings that a search would miss. */
static bool may_mention(const catalog_relation *view, const char *name) {
    for (const char *byte = name; *byte; byte++) {
        if (*byte & 0x80 || strchr("`\"", *byte))
            return true;
    }
    return strcasestr(view->query->sql, name) != NULL;
}

static dependents keep_sound(silt_binder *binder, dependents list) {
    dependents sound = {0};
    silt_error ignored;
    for (size_t i = 0; i < list.count; i++) {
        if (!list.items[i]->fault && can_bind(binder, list.items[i], &ignored))
            ARENA_PUSH(binder->arena, &sound, list.items[i]);
    }
    return sound;
}

dependents dependents_of_relation(silt_binder *binder, const catalog_relation *relation) {
    dependents views = catalog_views(binder->catalog, binder->arena);
    /* The first `found` of them are the answer so far, and each of those is in turn looked for in the rest. */
    size_t found = relation ? 0 : views.count;
    for (size_t next = 0; relation; relation = next < found ? views.items[next++] : NULL) {
        for (size_t i = found; i < views.count; i++) {
            const catalog_relation *view = views.items[i];
            if (may_mention(view, relation->name)) {
                views.items[i] = views.items[found];
                views.items[found++] = view;
            }
        }
    }
    views.count = found;
    return keep_sound(binder, views);
}

dependents dependents_of_functions(silt_binder *binder) {
    dependents callers = {0};
    if (!catalog_functions_of(binder->catalog)->count)
        return callers;
    catalog_relations tables = catalog_stored_tables(binder->catalog, binder->arena);
    for (size_t i = 0; i < tables.count; i++) {
        if (schema_exprs(binder->arena, &tables.items[i]->definition).count)
            ARENA_PUSH(binder->arena, &callers, tables.items[i]);
    }
    return keep_sound(binder, callers);
}

/* None if it cannot be bound. */
static bind_names query_columns(silt_binder *binder, const catalog_relation *view) {
    SCOPED(arena_free) silt_arena arena = {0};
    catalog_relation unnamed = *view;
    unnamed.column_names = (ast_names){0};
    bind_names names = {0};
    plan_node *node = NULL;
    silt_error ignored;
    if (bind_alone(binder, &unnamed, &arena, &node, &ignored)) {
        for (int i = 0; i < node->width; i++)
            ARENA_PUSH(binder->arena, &names, arena_strdup(binder->arena, node->fields[i].name));
    }
    return names;
}

const bind_names *dependents_columns(silt_binder *binder, dependents views) {
    bind_names *columns = ARENA_ARRAY(binder->arena, bind_names, views.count);
    for (size_t i = 0; i < views.count; i++)
        columns[i] = query_columns(binder, views.items[i]);
    return columns;
}

static bool same_names(bind_names a, bind_names b) {
    TRY(a.count == b.count);
    for (size_t i = 0; i < a.count; i++)
        TRY(strcmp(a.items[i], b.items[i]) == 0);
    return true;
}

static bool select_columns(silt_catalog *catalog, const catalog_relation **view, bind_names columns, silt_error *err) {
    SCOPED(buffer_free) silt_buffer sql = {0};
    for (size_t i = 0; i < columns.count; i++) {
        buffer_puts(&sql, i ? ", " : "SELECT ");
        definition_put_name(&sql, columns.items[i]);
    }
    buffer_printf(&sql, " FROM (%s)", (*view)->query->sql);
    const ast_statement *parsed = NULL;
    TRY(catalog_keep_text(catalog, (*view)->name, buffer_string(&sql), &parsed, err));
    catalog_relation narrowed = **view;
    narrowed.query = parsed->query;
    TRY(catalog_put(catalog, *view, &narrowed, err));
    *view = catalog_current(catalog, *view);
    return true;
}

static name_list list_of(bind_names names) {
    return (name_list){names.items, names.count, sizeof *names.items};
}

/* A name that a query gives twice is numbered, so a new column could take the name of one that was there. */
static bool check_renumbering(const catalog_relation *table, const catalog_relation *view, bind_names before,
                              bind_names now, silt_error *err) {
    SCOPED(arena_free) silt_arena arena = {0};
    for (size_t i = 0; i < now.count; i++) {
        if (name_find_exact(list_of(before), now.items[i]) >= 0 ||
            schema_find_column(&table->definition, now.items[i]) >= 0)
            continue;
        char *stem = arena_strdup(&arena, now.items[i]);
        for (size_t length = strlen(stem); length && stem[length - 1] >= '0' && stem[length - 1] <= '9';) {
            stem[--length] = '\0';
            if (name_find(list_of(before), stem) != NAME_MISSING) {
                error_set(err, "2BP01", NO_SPAN, "this would break view \"%s\": it would have another column \"%s\"",
                          view->name, stem);
                return silt_hint(err, "Make the view list its columns first.");
            }
        }
    }
    return true;
}

bool dependents_keep_columns(silt_binder *binder, const catalog_relation *table, dependents views,
                             const bind_names *columns, silt_error *err) {
    for (size_t i = 0; i < views.count; i++) {
        bind_names now = query_columns(binder, views.items[i]);
        /* To other sessions, a permanent view reads another table of that name. */
        if (!now.count || same_names(now, columns[i]) || (table->is_temporary && !views.items[i]->is_temporary))
            continue;
        TRY(check_renumbering(table, views.items[i], columns[i], now, err));
        TRY(select_columns(binder->catalog, &views.items[i], columns[i], err));
    }
    return true;
}

static bool is_broken(const silt_binder *binder, const catalog_relation *relation, silt_error *err) {
    return catalog_current(binder->catalog, relation) == relation && !can_bind(binder, relation, err);
}

bool dependents_check(silt_binder *binder, dependents list, silt_span at, silt_error *err) {
    for (size_t i = 0; i < list.count; i++) {
        const catalog_relation *relation = list.items[i];
        silt_error cause;
        if (!is_broken(binder, relation, &cause))
            continue;
        error_set(err, "2BP01", at, "this would break %s \"%s\": %s", relation_kind_name(relation->kind),
                  relation->name, cause.message);
        return silt_hint(err, "%s or drop the %s first.", relation->stored ? "Alter" : "Change",
                         relation_kind_name(relation->kind));
    }
    return true;
}

bool dependents_drop(silt_binder *binder, dependents list, silt_error *err) {
    for (size_t i = 0; i < list.count; i++) {
        silt_error cause;
        if (is_broken(binder, list.items[i], &cause))
            TRY(catalog_drop_relation(binder->catalog, list.items[i], false, err));
    }
    return true;
}
