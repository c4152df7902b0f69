#include "view/maintainer.h"

#include "catalog/materialized.h"
#include "catalog/uses.h"
#include "state/archive.h"
#include "view/instance.h"

#include <pthread.h>

typedef struct {
    const catalog_relation *view;
    view_instance *instance; /* NULL until a commit needs it. */
    int64_t last_txn;        /* The last commit that ran it. */
} maintained_view;

typedef VECTOR(maintained_view) maintained_views;

struct view_maintainer {
    pthread_mutex_t lock; /* Commits wait for the sequencer first, so this is nearly always free. */
    silt_store *store;
    silt_catalog *catalog;
    silt_reporter *reporter;
    uint64_t listed_version; /* Of the catalog, when `views` was made. */
    maintained_views views;  /* Each after those that it reads. */
    int64_t last_txn;
};

/* A generation that the transaction has made. */
typedef struct {
    uint64_t generation;
    view_instance *instance; /* If it was built before the sequencer. */
} new_view;

typedef struct view_work {
    silt_arena arena;
    relation_changes changes;
    VECTOR(new_view) new_views;
} view_work;

/* A maintained view reads no outside rows and has none that are late, so it has nothing to report. */
static void ignore_notice(void *context, const char *message) {
    (void)context;
    (void)message;
}

view_maintainer *maintainer_new(silt_store *store) {
    view_maintainer *self = memory_new(sizeof *self);
    pthread_mutex_init(&self->lock, NULL);
    self->store = store;
    self->catalog = catalog_new(NULL, NULL);
    self->reporter = reporter_new(ignore_notice, NULL);
    return self;
}

static void free_views(maintained_views *views) {
    for (size_t i = 0; i < views->count; i++)
        instance_free(&views->items[i].instance);
    free(views->items);
}

void maintainer_free(view_maintainer *self) {
    free_views(&self->views);
    catalog_free(self->catalog);
    reporter_free(self->reporter);
    pthread_mutex_destroy(&self->lock);
    free(self);
}

static bool is_maintained(const catalog_relation *relation) {
    return relation && relation->upkeep && !relation->upkeep->is_job;
}

static uint64_t generation_of(const catalog_relation *relation) {
    return is_maintained(relation) ? relation->upkeep->generation : 0;
}

static new_view *find_new(const view_commit *commit, const catalog_relation *view) {
    for (size_t i = 0; commit->work && i < commit->work->new_views.count; i++) {
        if (commit->work->new_views.items[i].generation == view->upkeep->generation)
            return &commit->work->new_views.items[i];
    }
    return NULL;
}

static bool reads_written(const catalog_relation *view, const store_txn *txn) {
    size_t count = 0;
    const store_table_id *written = store_written_tables(txn, &count);
    return materialized_reads_any(view, written, count);
}

/* Its spans are in the maintainer's copy of the definition, which no script has. */
static bool blame(const catalog_relation *view, silt_error *err) {
    err->at = NO_SPAN;
    if (strcmp(err->sqlstate, SILT_CANCELED) == 0)
        return false;
    return silt_prefix(err, "%s \"%s\": ", view->query ? "materialized view" : "the history of table", view->name);
}

static bool plan(view_maintainer *self, const view_commit *commit, const catalog_relation *view, view_instance **out,
                 silt_error *err) {
    const job_options *given = &commit->options;
    const job_options options = {.threads = 1,
                                 .batch_rows = given->batch_rows,
                                 .budget = given->budget,
                                 .tests_state = given->tests_state,
                                 .reporter = self->reporter};
    return instance_new(self->catalog, view, &options, out, err);
}

/* A transaction's own definitions are in the maintainer's catalog only until catalog_end takes them back. */
static bool begin_catalog(view_maintainer *self, const view_commit *commit, silt_error *err) {
    if (!commit->work)
        return catalog_begin(self->catalog, commit->txn, err);
    store_txn *latest = store_begin(self->store, &(store_txn_options){""});
    bool is_current = catalog_begin(self->catalog, latest, err);
    catalog_end(self->catalog, false);
    store_end(&latest);
    return is_current && catalog_borrow(self->catalog, commit->txn, err);
}

/* Before the sequencer */

/* Plans the new views that read nothing that the transaction is still to change. */
static bool plan_early(view_maintainer *self, const view_commit *commit, catalog_relations *out, silt_error *err) {
    silt_arena *arena = &commit->work->arena;
    TRY(begin_catalog(self, commit, err));
    catalog_relations views = catalog_materialized(self->catalog, arena);
    VECTOR(store_table_id) changing = {0};
    for (size_t i = 0; i < views.count; i++) {
        const catalog_relation *view = views.items[i];
        if (!is_maintained(view))
            continue;
        const store_table_id target = materialized_target(view)->id;
        new_view *made = find_new(commit, view);
        const bool must_wait =
            reads_written(view, commit->txn) || materialized_reads_any(view, changing.items, changing.count);
        if (made || must_wait)
            ARENA_PUSH(arena, &changing, target);
        if (!made || must_wait || (view->created.txn && !commit->holds_inputs))
            continue;
        TRY(plan(self, commit, view, &made->instance, err) || blame(view, err));
        ARENA_PUSH(arena, out, view);
    }
    return true;
}

bool maintainer_prepare(view_maintainer *self, view_commit *commit, silt_error *err) {
    if (!commit->catalog || !catalog_savepoint(commit->catalog))
        return true;
    view_work *work = commit->work = memory_new(sizeof *work);
    work->changes = catalog_changed_relations(commit->catalog, 0, &work->arena);
    for (size_t i = 0; i < work->changes.count; i++) {
        const uint64_t generation = generation_of(work->changes.items[i].after);
        if (generation && generation != generation_of(work->changes.items[i].before))
            ARENA_PUSH(&work->arena, &work->new_views, (new_view){generation});
    }
    if (!work->new_views.count)
        return true;
    catalog_relations early = {0};
    pthread_mutex_lock(&self->lock);
    bool is_planned = plan_early(self, commit, &early, err);
    catalog_end(self->catalog, false);
    pthread_mutex_unlock(&self->lock);
    TRY(is_planned);
    for (size_t i = 0; i < early.count; i++) {
        const catalog_relation *view = early.items[i];
        TRY(instance_build(find_new(commit, view)->instance, commit, (store_stamp){0}, err) || blame(view, err));
    }
    return true;
}

/* In the sequencer */

/* An instance lasts as long as its generation. */
static void list_views(view_maintainer *self) {
    if (self->listed_version == catalog_version(self->catalog))
        return;
    self->listed_version = catalog_version(self->catalog);
    SCOPED(arena_free) silt_arena arena = {0};
    SCOPED(free_views) maintained_views old = self->views;
    catalog_relations views = catalog_materialized(self->catalog, &arena);
    self->views = (maintained_views){0};
    for (size_t v = 0; v < views.count; v++) {
        maintained_view entry = {views.items[v]};
        if (!is_maintained(entry.view))
            continue;
        for (size_t i = 0; i < old.count; i++) {
            if (generation_of(old.items[i].view) != generation_of(entry.view))
                continue;
            entry = (maintained_view){entry.view, old.items[i].instance, old.items[i].last_txn};
            old.items[i].instance = NULL;
        }
        VECTOR_PUSH(&self->views, entry);
    }
}

static bool has_missed_input(const catalog_relation *view, const store_txn *txn) {
    for (size_t i = 0; i < view->upkeep->input_count; i++) {
        if (store_has_missed(txn, view->upkeep->inputs[i]))
            return true;
    }
    return false;
}

static bool maintain(view_maintainer *self, const view_commit *commit, maintained_view *entry, store_stamp stamp,
                     silt_error *err) {
    new_view *made = find_new(commit, entry->view);
    const bool is_touched = reads_written(entry->view, commit->txn);
    if (!made && !is_touched)
        return true;
    entry->last_txn = self->last_txn = stamp.txn;
    const bool is_built = made && made->instance && !is_touched && !has_missed_input(entry->view, commit->txn);
    if (made) {
        instance_free(&entry->instance);
        entry->instance = made->instance;
        made->instance = NULL;
    }
    TRY(entry->instance || plan(self, commit, entry->view, &entry->instance, err));
    TRY(is_built || (made ? instance_build : instance_follow)(entry->instance, commit, stamp, err));
    return instance_attach(entry->instance, commit->txn, err);
}

/* The state of the views that such commits ran is ahead of their tables. It is loaded or built again. */
static void forget_runs(view_maintainer *self, int64_t first_txn) {
    for (size_t i = 0; i < self->views.count; i++) {
        if (self->views.items[i].last_txn >= first_txn)
            instance_free(&self->views.items[i].instance);
    }
    self->last_txn = first_txn - 1;
}

static bool apply(view_maintainer *self, const view_commit *commit, store_stamp stamp, silt_error *err) {
    /* A number is given again only if the commit that had it has failed. */
    if (stamp.txn <= self->last_txn)
        forget_runs(self, stamp.txn);
    if (commit->catalog && !catalog_may_change_views(commit->catalog))
        return true;
    TRY(begin_catalog(self, commit, err));
    list_views(self);
    for (size_t i = 0; commit->work && i < commit->work->changes.count; i++) {
        const uint64_t generation = generation_of(commit->work->changes.items[i].before);
        if (generation && generation != generation_of(commit->work->changes.items[i].after))
            archive_drop(commit->txn, generation);
    }
    for (size_t i = 0; i < self->views.count; i++) {
        maintained_view *entry = &self->views.items[i];
        TRY(maintain(self, commit, entry, stamp, err) || blame(entry->view, err));
    }
    return true;
}

bool maintainer_apply(view_maintainer *self, view_commit *commit, store_stamp stamp, silt_error *err) {
    pthread_mutex_lock(&self->lock);
    bool is_done = apply(self, commit, stamp, err);
    commit->txn_number = self->last_txn == stamp.txn ? stamp.txn : 0;
    catalog_end(self->catalog, false);
    pthread_mutex_unlock(&self->lock);
    return is_done;
}

void maintainer_finish(view_maintainer *self, view_commit *commit, bool has_committed) {
    if (!has_committed && commit->txn_number) {
        pthread_mutex_lock(&self->lock);
        for (size_t i = 0; i < self->views.count; i++) {
            if (self->views.items[i].last_txn == commit->txn_number)
                instance_free(&self->views.items[i].instance);
        }
        pthread_mutex_unlock(&self->lock);
    }
    view_work *work = commit->work;
    if (!work)
        return;
    for (size_t i = 0; i < work->new_views.count; i++)
        instance_free(&work->new_views.items[i].instance);
    arena_free(&work->arena);
    free(work);
    commit->work = NULL;
}
