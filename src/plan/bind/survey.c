#include "plan/bind/survey.h"

#include "catalog/materialized.h"
#include "plan/bind/metrics.h"
#include "plan/bind/streaming_hint.h"
#include "plan/bind/temporal_call.h"
#include "plan/bind/time_clause.h"

typedef struct {
    const ast_query *query;
    const char *schema;
    const bound_with *bound_withs;
    bool is_timed;
} seen_view;

typedef struct {
    const silt_binder *binder;
    table_survey found;
    const char *schema;
    bind_names withs;
    bool is_timed;                 /* A time is in force, so a table with a version log is read from that. */
    bool has_valid_time;           /* A clause has been met. */
    const bound_with *bound_withs; /* The names that were given before the part that is surveyed. */
    VECTOR(seen_view) views;       /* Each is looked into once, after the statement. */
} surveyor;

static void survey_query(surveyor *self, const ast_query *query);

static const catalog_relation *find_relation(surveyor *self, ast_names path) {
    const catalog_relation *relation = NULL;
    silt_error ignored; /* Binding meets the fault again. */
    if (!path.count || !catalog_find(self->binder->catalog, self->schema, path, &relation, &ignored))
        return NULL;
    self->found.has_stored_table |= relation->stored || relation->upkeep;
    return relation;
}

static void see_view(surveyor *self, seen_view view) {
    for (size_t i = 0; i < self->views.count; i++) {
        if (self->views.items[i].query == view.query && self->views.items[i].is_timed == self->is_timed)
            return;
    }
    view.is_timed = self->is_timed;
    ARENA_PUSH(self->binder->arena, &self->views, view);
}

static void survey_read(surveyor *self, ast_names path) {
    name_list withs = {self->withs.items, self->withs.count, sizeof(const char *), 0};
    if (path.count == 1 && name_find(withs, path.items[0].text) >= 0)
        return;
    const bound_with *with = path.count == 1 ? bind_find_with(self->bound_withs, path.items[0].text) : NULL;
    if (with) {
        see_view(self, (seen_view){with->ast->query, self->schema, with->outer});
        return;
    }
    const catalog_relation *relation = find_relation(self, path);
    const bool reads_log =
        relation && relation->mapping && (self->is_timed || self->binder->plan.settings->is_materialized);
    self->found.has_stored_table |= reads_log;
    self->found.reads_stored_table |= reads_log;
    self->found.has_outside_rows |= relation && relation->kind == RELATION_CONNECTOR_TABLE && !reads_log;
    if (relation && relation->upkeep)
        ARENA_PUSH(self->binder->arena, &self->found.materialized, relation);
    self->found.reads_stored_table |= relation && (relation->stored || relation->upkeep);
    /* At a valid time a materialized view may be its query. */
    const bool may_expand = relation && relation->query && relation->stored && relation->upkeep->has_valid_time &&
                            (self->has_valid_time || self->binder->plan.settings->has_as_of);
    if (may_expand || (relation && relation->kind == RELATION_VIEW))
        see_view(self, (seen_view){relation->query, relation->lookup_schema});
}

static void survey_expr(surveyor *self, const ast_expr *expr) {
    if (!expr)
        return;
    survey_query(self, expr->query);
    survey_expr(self, expr->filter);
    for (size_t i = 0; i < expr->args.count; i++)
        survey_expr(self, expr->args.items[i]);
}

static void survey_items(surveyor *self, ast_items items) {
    for (size_t i = 0; i < items.count; i++)
        survey_expr(self, items.items[i].expr);
}

static void survey_from(surveyor *self, const ast_from *from) {
    if (!from)
        return;
    const bool was_timed = self->is_timed;
    if (from->system_time.form != AST_TIME_NONE)
        self->is_timed = !bind_is_present(&from->system_time);
    self->is_timed |= from->valid_time.form != AST_TIME_NONE;
    self->has_valid_time |= from->valid_time.form != AST_TIME_NONE;
    survey_read(self, from->path);
    self->found.asks_streaming |= hints_ask_streaming(from->hints);
    if (from->kind == AST_FROM_FUNCTION && from->call->args.count == 1)
        survey_read(self, bind_called_path(self->binder->arena, from->call));
    survey_query(self, from->query);
    survey_expr(self, from->call);
    survey_expr(self, from->on);
    survey_from(self, from->left);
    survey_from(self, from->right);
    self->is_timed = was_timed;
}

static void survey_query(surveyor *self, const ast_query *query) {
    silt_error ignored; /* Binding meets the fault again. */
    if (!query || (query->kind == AST_METRICS && !metrics_expand(self->binder, self->schema, query, &query, &ignored)))
        return;
    size_t outer_withs = self->withs.count;
    for (size_t i = 0; i < query->with.count; i++) {
        survey_query(self, query->with.items[i].query);
        ARENA_PUSH(self->binder->arena, &self->withs, query->with.items[i].name.text);
    }
    survey_items(self, query->items);
    survey_from(self, query->from);
    survey_expr(self, query->where);
    survey_expr(self, query->having);
    survey_expr(self, query->qualify);
    for (size_t i = 0; i < query->order_by.count; i++)
        survey_expr(self, query->order_by.items[i].expr);
    for (size_t i = 0; i < query->rows.count; i++)
        survey_expr(self, query->rows.items[i]);
    for (size_t i = 0; i < query->inputs.count; i++)
        survey_query(self, query->inputs.items[i]);
    self->withs.count = outer_withs;
}

static void survey_statement(surveyor *self, const ast_statement *statement) {
    if (statement->kind == AST_CREATE_TABLE) {
        bool has_connector = properties_find(ast_properties_view(statement->options), "connector");
        self->found.has_outside_rows |= has_connector && !statement->query;
        self->found.has_stored_table |= !has_connector;
        survey_read(self, statement->like);
    } else if (statement->kind == AST_ALTER) {
        survey_read(self, statement->name);
    } else {
        find_relation(self, statement->name);
    }
    self->found.asks_streaming |= hints_ask_streaming(statement->hints);
    survey_query(self, statement->query);
    survey_from(self, statement->from);
    survey_expr(self, statement->where);
    survey_items(self, statement->assignments);
    for (size_t i = 0; i < statement->actions.count; i++) {
        survey_expr(self, statement->actions.items[i].condition);
        survey_items(self, statement->actions.items[i].values);
    }
    for (size_t i = 0; i < statement->statements.count; i++)
        survey_statement(self, statement->statements.items[i]);
}

static void survey_views(surveyor *self) {
    for (size_t i = 0; i < self->views.count; i++) {
        const seen_view view = self->views.items[i];
        self->schema = view.schema;
        self->is_timed = view.is_timed;
        self->bound_withs = view.bound_withs;
        survey_query(self, view.query);
    }
}

const table_survey *bind_survey(silt_binder *binder) {
    if (binder->survey || !binder->statement)
        return binder->survey;
    surveyor self = {.binder = binder, .schema = binder->schema};
    const plan_settings *settings = binder->plan.settings;
    self.is_timed = settings->has_as_of || settings->has_as_recorded;
    survey_statement(&self, binder->statement);
    survey_views(&self);
    binder->survey = arena_copy(binder->arena, &self.found, sizeof self.found);
    return binder->survey;
}

table_survey bind_survey_from(const silt_binder *binder, const ast_from *from) {
    surveyor self = {.binder = binder, .schema = binder->schema, .bound_withs = binder->withs};
    self.is_timed = binder->times.system || binder->times.valid;
    survey_from(&self, from);
    survey_views(&self);
    return self.found;
}

static void choose_mode(silt_binder *binder) {
    const table_survey *survey = bind_survey(binder);
    if (survey->asks_streaming && survey->reads_stored_table)
        binder_follow_stored(binder, survey->has_outside_rows);
    const bool is_batch =
        survey->has_stored_table && !survey->has_outside_rows && binder->plan.settings->stored_mode == STORED_ONCE;
    if (is_batch)
        binder_make_batch(binder);
    binder->plan.txn = catalog_txn(binder->catalog);
    binder->plan.has_sizes = is_batch;
}

static void allow_probes(silt_binder *binder, const ast_statement *statement) {
    const ast_statement_kind kind = statement->kind;
    const bool changes_rows = kind == AST_INSERT || kind == AST_UPDATE || kind == AST_DELETE || kind == AST_MERGE;
    surveyor names = {.binder = binder, .schema = binder->schema};
    const catalog_relation *target = changes_rows ? find_relation(&names, statement->name) : NULL;
    binder->plan.may_probe = changes_rows || kind == AST_QUERY || kind == AST_COPY_TO;
    binder->plan.target = target ? target->stored : NULL;
    binder->plan.settles_early = kind == AST_INSERT;
}

void binder_take_statement(silt_binder *binder, const ast_statement *statement) {
    binder->statement = statement;
    choose_mode(binder);
    if (binder->plan.settings->stored_mode == STORED_ONCE)
        allow_probes(binder, statement);
    if (statement->kind == AST_QUERY || statement->kind == AST_COPY_TO)
        bind_setting_times(binder);
}

void binder_take_query(silt_binder *binder, const ast_query *query) {
    ast_statement statement = {.kind = AST_QUERY, .query = (ast_query *)query};
    binder->statement = arena_copy(binder->arena, &statement, sizeof statement);
    choose_mode(binder);
}
