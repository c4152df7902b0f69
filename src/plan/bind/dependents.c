#include "plan/bind/dependents.h"

#include "catalog/functions.h"
#include "catalog/syntax.h"
#include "plan/bind/define.h"

static bool can_bind(const silt_binder *binder, const catalog_relation *relation, silt_error *err) {
    SCOPED(arena_free) silt_arena arena = {0};
    silt_binder fresh = binder_new(binder->catalog, binder->plan.settings, &arena);
    if (relation->stored)
        return bind_stored_rules(&fresh, relation, &(stored_rules){0}, err);
    plan_node *node = NULL;
    fresh.statement = &(ast_statement){.kind = AST_QUERY, .query = (ast_query *)relation->query};
    return bind_view(&fresh, relation, &node, err);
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
    dependents views = {0};
    views.items = catalog_list(binder->catalog, RELATION_VIEW, binder->arena, &views.count);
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
    size_t count = 0;
    if (!catalog_functions_of(binder->catalog)->count)
        return callers;
    const catalog_relation **tables = catalog_list(binder->catalog, RELATION_STORED_TABLE, binder->arena, &count);
    for (size_t i = 0; i < count; i++) {
        if (schema_exprs(binder->arena, &tables[i]->definition).count)
            ARENA_PUSH(binder->arena, &callers, tables[i]);
    }
    return keep_sound(binder, callers);
}

static bool is_broken(const silt_binder *binder, const catalog_relation *relation, silt_error *err) {
    return catalog_holds(binder->catalog, relation) && !can_bind(binder, relation, err);
}

bool dependents_check(silt_binder *binder, dependents list, silt_span at, silt_error *err) {
    for (size_t i = 0; i < list.count; i++) {
        const catalog_relation *relation = list.items[i];
        silt_error cause;
        if (!is_broken(binder, relation, &cause))
            continue;
        error_set(err, "2BP01", at, "this would break %s \"%s\": %s", relation->stored ? "table" : "view",
                  relation->name, cause.message);
        return silt_hint(err, relation->stored ? "Alter or drop the table first." : "Change or drop the view first.");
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
