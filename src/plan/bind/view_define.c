/* plan/bind/view_define.c: creating a materialized view, and defining it anew when what it uses has changed. */
#include "plan/bind/materialized.h"

#include "base/suggest.h"
#include "catalog/mapped.h"
#include "catalog/syntax.h"
#include "catalog/text.h"
#include "catalog/uses.h"
#include "plan/bind/define.h"
#include "plan/bind/dependents.h"
#include "plan/node/stored_scan.h"

#define STILL_USED "2BP01"

typedef struct {
    silt_binder *binder;
    silt_arena *keep;
    const catalog_relation *old; /* May be NULL. */
    catalog_relation *view;
    materialization *upkeep; /* The view's. */
    plan_settings settings;
    view_query query;
} view_definer;

static view_definer definer_of(silt_binder *binder, const catalog_relation *old, catalog_relation *view) {
    silt_arena *keep = catalog_arena(binder->catalog);
    materialization *upkeep = arena_copy(keep, view->upkeep, sizeof *upkeep);
    view->upkeep = upkeep;
    return (view_definer){binder, keep, old, view, upkeep, *binder->plan.settings};
}

static bool bind_rows(view_definer *self, bool hides_temporary, catalog_trace *trace, silt_error *err) {
    silt_catalog *catalog = self->binder->catalog;
    silt_arena *arena = self->binder->arena;
    catalog_trace *outer = catalog_use_trace(catalog, trace);
    const bool hid = catalog_hide_temporary(catalog, hides_temporary);
    const table_survey survey = bind_survey_view(catalog, &self->settings, self->view, arena);
    self->upkeep->is_job = survey.has_outside_rows;
    /* A batch gives nothing before its input has ended, and that of a followed table never does. */
    self->upkeep->settings.is_batch &= !survey.reads_stored_table;
    self->settings.stored_mode = self->upkeep->is_job ? STORED_FOLLOWED : STORED_MAINTAINED;
    bool is_bound = bind_view_alone(catalog, &self->settings, self->view, arena, &self->query, err);
    catalog_hide_temporary(catalog, hid);
    catalog_use_trace(catalog, outer);
    TRY(is_bound);
    if (!trace->temporary)
        return true;
    error_set(err, SILT_BAD_DEFINITION, self->view->at,
              "materialized view \"%s\" cannot use \"%s\", which is temporary", self->view->name, trace->temporary);
    return silt_hint(err, "The view outlives the session. Create \"%s\" without TEMPORARY.", trace->temporary);
}

static const catalog_relation *find_writer(catalog_relations views, store_table_id table) {
    for (size_t i = 0; i < views.count; i++) {
        if (materialized_target(views.items[i])->id == table)
            return views.items[i];
    }
    return NULL;
}

static bool take_inputs(const view_definer *self, catalog_relations views, silt_error *err) {
    materialization *upkeep = self->upkeep;
    plan_node *rows = self->query.rows;
    plan_graph graph = plan_graph_of(&self->query.binder.plan, (plan_graph){&rows, 1});
    VECTOR(store_table_id) inputs = {0};
    upkeep->input_count = 0;
    upkeep->has_valid_time = upkeep->is_unbounded = false;
    for (size_t i = 0; i < graph.count; i++) {
        const stored_read *read = plan_as_stored_scan(graph.items[i]);
        upkeep->is_unbounded |= !read && !graph.items[i]->input_count && graph.items[i]->is_unbounded;
        if (!read || materialized_reads(self->view, read->stored->id))
            continue;
        if (read->stored->id < STORE_FIRST_FREE_ID)
            return silt_fail(err, SILT_UNSUPPORTED, read->table.at,
                             "table \"%s\" is Silt's own, so a materialized view cannot follow it", read->stored->name);
        ARENA_PUSH(self->keep, &inputs, read->stored->id);
        upkeep->inputs = inputs.items;
        upkeep->input_count = inputs.count;
        const catalog_relation *writer = find_writer(views, read->stored->id);
        const catalog_relation *table = catalog_find_stored(self->binder->catalog, read->stored->id);
        upkeep->has_valid_time |=
            read->stored->period.name || !table || table->mapping || (writer && writer->upkeep->has_valid_time);
    }
    return true;
}

/* `views` has each after those that it reads. */
static bool check_no_cycle(const view_definer *self, catalog_relations views, silt_error *err) {
    if (!self->old)
        return true;
    VECTOR(store_table_id) downstream = {0};
    ARENA_PUSH(self->binder->arena, &downstream, materialized_target(self->old)->id);
    for (size_t v = 0; v < views.count; v++) {
        if (materialized_reads_any(views.items[v], downstream.items, downstream.count))
            ARENA_PUSH(self->binder->arena, &downstream, materialized_target(views.items[v])->id);
    }
    return !materialized_reads_any(self->view, downstream.items, downstream.count) ||
           silt_fail(err, SILT_BAD_DEFINITION, self->view->at, "view \"%s\" refers to itself", self->view->name);
}

static bool take_columns(const view_definer *self, silt_error *err) {
    const plan_node *rows = self->query.rows;
    ast_schema *schema = &self->view->definition;
    memset(&schema->columns, 0, sizeof schema->columns);
    for (int i = 0; i < rows->width; i++) {
        ast_column column = {.name = {arena_strdup(self->keep, rows->fields[i].name), self->view->at},
                             .type = bind_keep_type(self->keep, rows->fields[i].type)};
        ARENA_PUSH(self->keep, &schema->columns, column);
    }
    COPY_VECTOR(self->keep, &schema->primary_key);
    for (size_t i = 0; i < schema->primary_key.count; i++) {
        ast_name *name = &schema->primary_key.items[i];
        int column = 0;
        TRY(bind_find_column(NAMES_OF(rows->fields, rows->width, name), *name, "the view", &column, err));
        if (schema->columns.items[column].is_not_null)
            return silt_fail(err, SILT_DUPLICATE_COLUMN, name->at, "the primary key has column \"%s\" twice",
                             name->text);
        name->text = schema->columns.items[column].name.text;
        schema->columns.items[column].is_not_null = true;
    }
    return !schema->key_period.text ||
           silt_fail(err, SILT_BAD_DEFINITION, schema->key_period.at, "a materialized view has no period");
}

static bool check_options(const catalog_relation *view, silt_error *err) {
    for (size_t i = 0; i < view->options.count; i++) {
        const silt_property *option = &view->options.items[i];
        if (history_owns_option(option->key) || strcmp(option->key, RETENTION_OPTION) == 0)
            continue;
        error_set(err, SILT_UNDEFINED_OBJECT, option->key_at, "a materialized view has no option \"%s\"", option->key);
        suggestion search = {.typed = option->key};
        suggest_offer(&search, RETENTION_OPTION);
        return suggest_hint(&search, err);
    }
    return true;
}

/* Whether it would take no row back if none came late. */
static bool mostly_inserts(const view_definer *self) {
    if (!plan_updates(self->query.rows))
        return true;
    TRY(self->upkeep->is_job && self->upkeep->settings.corrects_late && !self->upkeep->input_count);
    materialization upkeep = *self->upkeep;
    upkeep.settings.corrects_late = false;
    catalog_relation view = *self->view;
    view.upkeep = &upkeep;
    view_query punctual;
    silt_error ignored;
    return bind_view_alone(self->binder->catalog, &self->settings, &view, self->binder->arena, &punctual, &ignored) &&
           !plan_updates(punctual.rows);
}

static bool give_storage(const view_definer *self, silt_error *err) {
    silt_catalog *catalog = self->binder->catalog;
    const catalog_relation *old = self->old;
    catalog_relation *view = self->view;
    view->stored = NULL;
    view->mapping = NULL;
    TRY(check_options(view, err));
    TRY(catalog_map_history(self->keep, catalog_txn(catalog), old, view, err));
    if (!view->mapping) {
        self->upkeep->keying = mostly_inserts(self) ? VIEW_BY_NUMBER : VIEW_BY_COPY;
        return bind_view_table(self->binder, old, view, self->query.rows, &self->upkeep->keying, err);
    }
    if (old && old->stored && old->stored->layout.keeps_history) {
        error_set(err, SILT_BAD_DEFINITION, view->at,
                  "view \"%s\" keeps a history, which a mapped one cannot take over", view->name);
        return silt_hint(err, "Create a view with another name, or drop this one first.");
    }
    TRY(!old || !old->stored || catalog_drop_rows(catalog_txn(catalog), old->stored, err));
    return catalog_keep_versions(catalog, old, view, err);
}

/* Makes the dataflow only to see that there is one. */
static bool install(view_definer *self, const catalog_trace *trace, silt_error *err) {
    silt_binder *binder = self->binder;
    catalog_relations views = catalog_materialized(binder->catalog, binder->arena);
    dependents readers = self->old ? dependents_of_relation(binder, self->old) : (dependents){0};
    self->view->uses = catalog_keys_copy(self->keep, trace->found);
    TRY(take_inputs(self, views, err) && check_no_cycle(self, views, err));
    TRY(take_columns(self, err) && give_storage(self, err));
    TRY(bind_view_dataflow(&self->query, self->view, &(bool){false}, &(silt_plan){0}, err));
    TRY(catalog_put(binder->catalog, self->old, self->view, err));
    return dependents_check(binder, readers, self->view->at, err);
}

static bool define(silt_binder *binder, const catalog_relation *old, catalog_relation *view, bool is_rebuilt,
                   bool hides_temporary, silt_error *err) {
    view_definer self = definer_of(binder, old, view);
    if (is_rebuilt)
        self.upkeep->generation = store_new_table_id(catalog_txn(binder->catalog));
    if (is_rebuilt && old && old->upkeep)
        materialized_note_replaced(binder->catalog, old->upkeep, self.upkeep);
    catalog_trace trace = {binder->arena};
    return bind_rows(&self, hides_temporary, &trace, err) && install(&self, &trace, err);
}

bool bind_redefine_materialized(silt_binder *binder, const catalog_relation *old, catalog_relation *view,
                                bool is_rebuilt, silt_error *err) {
    return define(binder, old, view, is_rebuilt, view->query == old->query, err);
}

/* Creating */

static view_settings settings_to_keep(const plan_settings *settings) {
    return (view_settings){.corrects_late = settings->corrects_late,
                           .fails_on_late = settings->fails_on_late,
                           .is_batch = settings->is_batch,
                           .has_mini_batch = settings->has_mini_batch,
                           .splits_distinct = settings->splits_distinct,
                           .horizon_us = settings->horizon_us,
                           .idle_timeout_us = settings->idle_timeout_us,
                           .state_ttl_us = settings->state_ttl_us};
}

bool bind_sketch_materialized(silt_binder *binder, const ast_statement *create, plan_node **out, silt_error *err) {
    const ast_name name = create->name.items[create->name.count - 1];
    const materialization upkeep = {.settings = settings_to_keep(binder->plan.settings)};
    catalog_relation *view = ARENA_NEW(binder->arena, catalog_relation);
    *view = (catalog_relation){
        RELATION_MATERIALIZED_VIEW,     name.text, name.at, .upkeep = &upkeep, .query = create->query,
        .column_names = create->columns};
    bind_keep_surroundings(binder, binder->arena, view);
    view_definer self = definer_of(binder, NULL, view);
    TRY(bind_rows(&self, false, &(catalog_trace){binder->arena}, err));
    *binder = self.query.binder;
    *out = self.query.rows;
    return true;
}

static bool take_freshness(const ast_expr *freshness, int64_t *out, silt_error *err) {
    if (!freshness)
        return true;
    if (freshness->kind != AST_LITERAL || freshness->type->id == type_interval_months.id || freshness->value.i64 <= 0)
        return silt_fail(err, SILT_BAD_PARAMETER, freshness->at,
                         "FRESHNESS must be a number of seconds, minutes, hours or days that is above zero");
    *out = freshness->value.i64;
    return true;
}

static bool same_settings(const materialization *old, const view_settings *now) {
    const view_settings *then = &old->settings;
    return !old->is_job || (then->corrects_late == now->corrects_late && then->fails_on_late == now->fails_on_late &&
                            then->horizon_us == now->horizon_us && then->idle_timeout_us == now->idle_timeout_us &&
                            then->state_ttl_us == now->state_ttl_us);
}

bool bind_create_materialized(silt_binder *binder, const ast_statement *create, const catalog_relation **repeated,
                              silt_error *err) {
    silt_arena *keep = catalog_arena(binder->catalog);
    catalog_relation view;
    const catalog_relation *old = NULL;
    if (create->is_temporary)
        return silt_fail(err, SILT_UNSUPPORTED, create->at, "a materialized view cannot be temporary");
    TRY(bind_prepare_repeatable(binder, create, &view, &old, err));
    materialization upkeep = {.settings = settings_to_keep(binder->plan.settings)};
    TRY(take_freshness(create->freshness, &upkeep.freshness_us, err));
    view.upkeep = &upkeep;
    view.query = create->query;
    view.column_names = create->columns;
    view.definition = create->schema;
    view.options = ast_properties_view(create->options);
    bind_keep_surroundings(binder, keep, &view);
    if (old && create->if_not_exists) {
        *repeated = old->kind == RELATION_MATERIALIZED_VIEW ? old : NULL;
        return true;
    }
    if (old && create->or_replace && old->definition.versioning_at.length)
        view.definition.versioning_at = old->definition.versioning_at;
    if (old && definitions_equal(old, &view) && (!create->or_replace || same_settings(old->upkeep, &upkeep.settings))) {
        *repeated = old;
        return true;
    }
    TRY(!old || bind_check_replaceable(binder, create, err));
    view.created = old ? old->created : view.created;
    catalog_audit(binder->catalog, "CREATE MATERIALIZED VIEW", &view,
                  definition_text(binder->arena, &view, SECRETS_MASKED));
    return define(binder, old, &view, true, false, err);
}

/* Following */

typedef struct {
    store_table_id target;
    size_t savepoint; /* Its definition takes account of all before this. */
} followed_view;

typedef struct {
    silt_binder *binder;
    const ast_statement *statement;
    size_t savepoint;
    VECTOR(followed_view) followed;
} follower;

static bool has_come_to_use(const follower *self, const catalog_relation *view, size_t since) {
    catalog_relation copy = *view;
    view_definer trial = definer_of(self->binder, view, &copy);
    catalog_trace trace = {self->binder->arena};
    silt_error ignored;
    bool is_bound = bind_rows(&trial, true, &trace, &ignored);
    (void)is_bound;
    return catalog_has_changed(self->binder->catalog, since, trace.found);
}

static bool is_affected(const follower *self, const catalog_relation *view) {
    const silt_catalog *catalog = self->binder->catalog;
    size_t since = self->savepoint;
    for (size_t i = 0; i < self->followed.count; i++) {
        if (self->followed.items[i].target == materialized_target(view)->id)
            since = self->followed.items[i].savepoint;
    }
    return catalog_has_changed(catalog, since, view->uses) ||
           (catalog_has_new_function(catalog, since) && has_come_to_use(self, view, since));
}

/* What a statement on a table means to the views over it. */
typedef enum {
    EFFECT_NONE,     /* It adds columns, or changes indexes: a running query can go on. */
    EFFECT_NEW_PLAN, /* It drops or renames columns: a query that still has its columns gives the same rows. */
    EFFECT_NEW_ROWS,
} view_effect;

static view_effect effect_of(const ast_statement *statement) {
    if (statement->kind == AST_CREATE_INDEX || (statement->kind == AST_DROP && statement->object == AST_OBJECT_INDEX))
        return EFFECT_NONE;
    if (statement->kind != AST_ALTER || statement->object != AST_OBJECT_TABLE)
        return EFFECT_NEW_ROWS;
    view_effect effect = EFFECT_NONE;
    for (size_t i = 0; i < statement->statements.count; i++)
        effect = MAX(effect, effect_of(statement->statements.items[i]));
    if (statement->statements.count)
        return effect;
    switch (statement->alter) {
    case AST_ALTER_ADD:
        return statement->schema.primary_key.count || statement->schema.period.name.text ? EFFECT_NEW_ROWS
                                                                                         : EFFECT_NONE;
    case AST_ALTER_DROP_INDEX:
        return EFFECT_NONE;
    case AST_ALTER_DROP_COLUMNS:
    case AST_ALTER_RENAME_COLUMN:
    case AST_ALTER_COLUMN_DEFAULT:
    case AST_ALTER_COLUMN_NOT_NULL:
        return EFFECT_NEW_PLAN;
    default:
        return EFFECT_NEW_ROWS;
    }
}

static bool alters_connector_table(const follower *self) {
    relation_changes changes = catalog_changed_relations(self->binder->catalog, self->savepoint, self->binder->arena);
    for (size_t i = 0; i < changes.count; i++) {
        const catalog_relation *after = changes.items[i].after;
        if (after && !after->query && !after->stored)
            return true;
    }
    return false;
}

/* A new column that another input has too may change what a NATURAL JOIN or a correlated name means. */
static bool adds_shared_name(const ast_statement *alter, plan_graph graph) {
    for (size_t i = 0; i < alter->statements.count; i++) {
        if (adds_shared_name(alter->statements.items[i], graph))
            return true;
    }
    for (size_t c = 0; c < alter->schema.columns.count; c++) {
        const char *added = alter->schema.columns.items[c].name.text;
        int holders = 0;
        for (size_t i = 0; i < graph.count; i++) {
            const plan_node *node = graph.items[i];
            for (int f = 0; !node->input_count && f < node->width; f++)
                holders += node->fields[f].name && name_equal_in_any_case(node->fields[f].name, added);
        }
        if (holders > 1)
            return true;
    }
    return false;
}

/* A view whose rows stay the same is not replaced, so ERASE can still make its history again. */
static bool redefine(const follower *self, const catalog_relation *old, catalog_relation *view, silt_error *err) {
    const view_effect effect = alters_connector_table(self) ? EFFECT_NEW_ROWS : effect_of(self->statement);
    silt_catalog *catalog = self->binder->catalog;
    view_definer definer = definer_of(self->binder, old, view);
    catalog_trace trace = {self->binder->arena};
    TRY(bind_rows(&definer, true, &trace, err));
    plan_node *rows = definer.query.rows;
    const plan_graph graph = plan_graph_of(&definer.query.binder.plan, (plan_graph){&rows, 1});
    const bool keeps_rows = effect != EFFECT_NEW_ROWS && (size_t)rows->width == old->definition.columns.count &&
                            !adds_shared_name(self->statement, graph);
    if (!keeps_rows || effect != EFFECT_NONE || !old->upkeep->is_job)
        definer.upkeep->generation = store_new_table_id(catalog_txn(catalog));
    if (!keeps_rows)
        materialized_note_replaced(catalog, old->upkeep, definer.upkeep);
    return install(&definer, &trace, err);
}

static bool follow(follower *self, const catalog_relation *view, silt_error *err) {
    silt_binder *binder = self->binder;
    const ast_statement *statement = self->statement;
    catalog_relation changed = *view;
    silt_error cause;
    if (redefine(self, view, &changed, &cause)) {
        followed_view done = {materialized_target(&changed)->id, catalog_savepoint(binder->catalog)};
        ARENA_PUSH(binder->arena, &self->followed, done);
        return true;
    }
    if (statement->kind == AST_DROP && statement->is_cascade) {
        dependents readers = dependents_of_relation(binder, view);
        return catalog_drop_relation(binder->catalog, catalog_current(binder->catalog, view), false, err) &&
               dependents_drop(binder, readers, err);
    }
    error_set(err, STILL_USED, statement->name.count ? ast_path_span(statement->name) : statement->at,
              "this would break materialized view \"%s\": %s", view->name, cause.message);
    return silt_hint(err, statement->kind == AST_DROP ? "Add CASCADE to drop the views that use it too."
                                                      : "Change or drop the view first.");
}

bool bind_follow_changes(silt_binder *binder, size_t savepoint, const ast_statement *statement, silt_error *err) {
    follower self = {binder, statement, savepoint};
    /* A view that is defined anew may come to read one that is later in the order. */
    for (size_t mark = savepoint; mark != catalog_savepoint(binder->catalog);) {
        mark = catalog_savepoint(binder->catalog);
        catalog_relations views = catalog_materialized(binder->catalog, binder->arena);
        for (size_t i = 0; i < views.count; i++) {
            const catalog_relation *view = views.items[i];
            if (view->query && is_affected(&self, view))
                TRY(follow(&self, view, err));
        }
    }
    return true;
}
