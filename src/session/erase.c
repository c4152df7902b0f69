#include "session/erase.h"

#include "catalog/materialized.h"
#include "session/erase_jobs.h"
#include "store/replay.h"
#include "table/mapped/removal.h"
#include "view/replay.h"

#define NEVER STORE_OPEN_TXN

/* A table that has lost versions, or was made from one that has. */
typedef struct {
    store_table_id table;
    int64_t first_txn; /* What it held before this commit owes nothing to them. */
} tainted_table;

typedef struct {
    const catalog_relation *relation;
    const stored_table *target;
    bool is_tainted;
    bool is_erased;       /* The statement itself has removed the matching versions of its target. */
    int64_t replayed_txn; /* From where its history is to be made again, or NEVER. */
} dependent_view;

typedef struct {
    statement_run *run;
    silt_catalog *catalog;
    store_txn *txn;
    VECTOR(tainted_table) tainted;
    VECTOR(dependent_view) views; /* All, each after those that it reads. */
} erasure;

static const tainted_table *find_taint(const erasure *self, store_table_id table) {
    for (size_t i = 0; i < self->tainted.count; i++) {
        if (self->tainted.items[i].table == table)
            return &self->tainted.items[i];
    }
    return NULL;
}

static int64_t whole_from(const erasure *self, store_table_id table) {
    store_table_facts facts;
    return store_describe(self->txn, table, &facts) ? facts.whole_from.txn : INT64_MIN;
}

/* Versions that a table has given up, or never kept, may have matched as well. */
static void taint_erased(erasure *self, store_table_id table) {
    int64_t first_txn = whole_from(self, table) == INT64_MIN ? store_first_erased(self->txn, table) : 0;
    ARENA_PUSH(self->run->arena, &self->tainted, (tainted_table){table, first_txn});
}

static bool taint_of(const erasure *self, const store_table_id *tables, size_t count, int64_t *first_txn) {
    bool is_tainted = false;
    for (size_t i = 0; i < count; i++) {
        const tainted_table *taint = find_taint(self, tables[i]);
        is_tainted |= taint != NULL;
        *first_txn = MIN(*first_txn, taint ? taint->first_txn : NEVER);
    }
    return is_tainted;
}

static bool refuse(const erasure *self, const catalog_relation *view, const char *reason, silt_error *err) {
    error_set(err, SILT_NEEDS_REBUILD, ast_path_span(self->run->statement->name),
              "ERASE cannot rebuild materialized view \"%s\" from what remains: %s", view->name, reason);
    return silt_hint(err, "Drop the view, run ERASE, and create the view again.");
}

static int64_t history_start(const erasure *self, const dependent_view *view) {
    return MAX(view->relation->created.txn, whole_from(self, view->target->id));
}

static bool add_view(erasure *self, const catalog_relation *relation, silt_error *err) {
    const materialization *upkeep = relation->upkeep;
    dependent_view view = {relation, materialized_target(relation), .replayed_txn = NEVER};
    int64_t first_txn = NEVER, former_txn = NEVER;
    view.is_erased = find_taint(self, view.target->id) != NULL;
    view.is_tainted = taint_of(self, upkeep->inputs, upkeep->input_count, &first_txn);
    bool has_history = view.target->layout.keeps_history && relation->created.txn;
    taint_of(self, upkeep->former_inputs, upkeep->former_input_count, &former_txn);
    if (has_history && !view.is_erased && MAX(former_txn, history_start(self, &view)) < upkeep->replaced_txn)
        return refuse(self, relation, "some of its history was made by an earlier definition", err);
    if (view.is_tainted && !view.is_erased) {
        ARENA_PUSH(self->run->arena, &self->tainted, (tainted_table){view.target->id, first_txn});
        if (has_history)
            view.replayed_txn = MAX(first_txn, history_start(self, &view));
    }
    ARENA_PUSH(self->run->arena, &self->views, view);
    return true;
}

/* A view without history is replayed too, if a reader needs the rows that it had. */
static void extend_replays(erasure *self) {
    for (size_t i = self->views.count; i-- > 0;) {
        const dependent_view *reader = &self->views.items[i];
        for (dependent_view *view = self->views.items; reader->replayed_txn != NEVER && view < reader; view++) {
            if (!view->target->layout.keeps_history && materialized_reads(reader->relation, view->target->id) &&
                (view->is_tainted || whole_from(self, view->target->id) > reader->replayed_txn))
                view->replayed_txn = MIN(view->replayed_txn, reader->replayed_txn);
        }
    }
}

static bool replay(const erasure *self, const dependent_view *view, silt_error *err) {
    const catalog_relation *relation = view->relation;
    if (relation->upkeep->is_job)
        return refuse(self, relation, "its past rows are needed, and a connector table cannot give them", err);
    if (view->replayed_txn < relation->upkeep->replaced_txn)
        return refuse(self, relation, "some of its history was made by an earlier definition", err);
    job_options options = statement_job_options(self->run);
    if (view_replay(self->catalog, relation, view->replayed_txn, &options, &self->run->session->jobs.is_stopping, err))
        return true;
    TRY(strcmp(err->sqlstate, SILT_CANCELED) != 0);
    return refuse(self, relation, arena_strdup(self->run->arena, err->message), err);
}

/* The commit fills it again. Only an empty table is sure to hold no version that the view has had. */
static bool reset(const erasure *self, const dependent_view *view, silt_error *err) {
    const catalog_relation *relation = view->relation;
    if (!view->target->layout.keeps_history)
        TRY(store_copy_versions(self->txn, self->txn, view->target->id, false, 0, err));
    return relation->upkeep->is_job || catalog_rebuild_view(self->catalog, relation, err);
}

static bool find_jobs(const erasure *self, job_users *out, silt_error *err) {
    const catalog_relation *erased;
    TRY(catalog_find(self->catalog, self->run->session->schema, self->run->statement->name, &erased, err));
    TRY(erase_own_job(self->run, erased, err) && erase_find_jobs(self->run, erased, out, err));
    for (const dependent_view *view = self->views.items; view < self->views.items + self->views.count; view++)
        TRY((!view->is_tainted && view->replayed_txn == NEVER) || erase_find_jobs(self->run, view->relation, out, err));
    return true;
}

/* A version log is not among the views. */
static bool erase_orphans(const erasure *self, catalog_relations views, silt_error *err) {
    const catalog_relation *named;
    TRY(catalog_find(self->catalog, self->run->session->schema, self->run->statement->name, &named, err));
    TRY(!named->mapping || named->upkeep || mapped_erase_orphans(self->txn, named->mapping, err));
    for (size_t i = 0; i < views.count; i++) {
        const mapped_history *mapping = views.items[i]->mapping;
        TRY(!mapping || !find_taint(self, mapping->versions.id) || mapped_erase_orphans(self->txn, mapping, err));
    }
    return true;
}

bool erase_dependents(statement_run *run, const silt_plan *plan, silt_error *err) {
    silt_session *session = run->session;
    erasure self = {run, session->catalog, session->transaction.txn};
    session->transaction.must_purge = true;
    for (size_t i = 0; i < plan->written.count; i++)
        taint_erased(&self, plan->written.items[i]);
    catalog_relations all = catalog_materialized(self.catalog, run->arena);
    TRY(erase_orphans(&self, all, err));
    for (size_t i = 0; i < all.count; i++)
        TRY(add_view(&self, all.items[i], err));
    extend_replays(&self);
    job_users jobs = {0};
    TRY(find_jobs(&self, &jobs, err));

    const dependent_view *end = self.views.items + self.views.count;
    for (const dependent_view *view = self.views.items; view < end; view++)
        TRY(view->replayed_txn == NEVER || replay(&self, view, err));
    for (size_t i = 0; i < jobs.count; i++)
        TRY(job_forget_state(session, jobs.items[i].name, err));
    for (const dependent_view *view = self.views.items; view < end; view++)
        TRY((!view->is_tainted && view->replayed_txn == NEVER) || reset(&self, view, err));
    return true;
}
