#include "view/instance.h"

#include "base/hash.h"
#include "plan/fingerprint.h"
#include "plan/followed.h"
#include "plan/views.h"
#include "runtime/direct.h"
#include "state/archive.h"

struct view_instance {
    silt_arena arena;
    view_plan planned;
    uint64_t generation;
    uint64_t fingerprint; /* Of the whole plan: its heaps are good together or not at all. */
    job_options options;
    silt_direct *direct;
    state_archive *archive; /* Open while the operators hold the view's state. */
    bool is_stateless;
    bool is_unattached;
};

static const silt_dataflow *dataflow_of(const view_instance *self) {
    return &self->planned.plan.dataflow;
}

bool instance_new(silt_catalog *catalog, const catalog_relation *view, const job_options *options, view_instance **out,
                  silt_error *err) {
    view_instance *self = *out = memory_new(sizeof *self);
    const plan_settings settings = {.stored_mode = STORED_MAINTAINED};
    if (!planner_view(catalog, &settings, view, &self->arena, &self->planned, err)) {
        instance_free(out);
        return false;
    }
    self->generation = view->upkeep->generation;
    self->options = *options;
    self->is_stateless = true;
    const silt_dataflow *dataflow = dataflow_of(self);
    const uint64_t *fingerprints = dataflow_fingerprints(dataflow, &self->arena);
    for (int i = 0; i < dataflow->node_count; i++) {
        const dataflow_node *node = dataflow->nodes[i];
        self->fingerprint = hash_word(self->fingerprint, fingerprints[i]);
        self->is_stateless &= node->kind != DATAFLOW_OPERATOR || node->type->is_stateless;
    }
    return true;
}

static void close_state(view_instance *self) {
    direct_free(&self->direct);
    archive_close(&self->archive);
}

void instance_free(view_instance **handle) {
    view_instance *self = *handle;
    if (!self)
        return;
    close_state(self);
    arena_free(&self->arena);
    free(self);
    *handle = NULL;
}

static uint64_t heap_fingerprint(const view_instance *self, size_t index) {
    return hash_word(self->fingerprint, index + 1);
}

static bool open_state(view_instance *self, store_txn *txn, silt_error *err) {
    self->direct = direct_new(dataflow_of(self), &self->options, NULL);
    return self->is_stateless || archive_open(txn, self->generation, ARCHIVE_SMALL_COMMITS, &self->archive, err);
}

static bool visit_heaps(view_instance *self, bool (*visit)(state_archive *, uint64_t, state_heap *, silt_error *),
                        silt_error *err) {
    state_heap *heap;
    for (size_t i = 0; self->archive && (heap = direct_heap_at(self->direct, i)); i++)
        TRY(visit(self->archive, heap_fingerprint(self, i), heap, err));
    return true;
}

static bool run(view_instance *self, const view_commit *commit, stored_feed feed, bool loads, silt_error *err) {
    silt_direct *direct = self->direct;
    *self->planned.replaces = feed.kind == FEED_ROWS;
    direct_watch(direct, commit->must_stop);
    bool is_done = direct_begin(direct, &(job_options){.txn = commit->txn, .changes = &feed}, err) &&
                   direct_open_operators(direct, err) && (!loads || visit_heaps(self, archive_load, err)) &&
                   direct_feed(direct, err) && direct_advance(direct, false, err);
    direct_end(direct);
    self->is_unattached = true;
    return is_done && visit_heaps(self, archive_save, err);
}

bool instance_build(view_instance *self, const view_commit *commit, store_stamp stamp, silt_error *err) {
    close_state(self);
    archive_drop(commit->txn, self->generation);
    TRY(open_state(self, commit->txn, err));
    TRY(run(self, commit, (stored_feed){FEED_ROWS, stamp}, true, err));
    return !self->archive || archive_flush(self->archive, err);
}

bool instance_follow(view_instance *self, const view_commit *commit, store_stamp stamp, silt_error *err) {
    const feed_effect effect = feed_own_effect(dataflow_of(self), commit->txn);
    if (effect == FEED_UNTOUCHED)
        return true;
    if (self->archive && !archive_is_current(self->archive, commit->txn))
        close_state(self);
    const bool loads = !self->direct;
    TRY(!loads || open_state(self, commit->txn, err));
    const bool is_missing = loads && self->archive && !archive_has(self->archive, heap_fingerprint(self, 0));
    if (effect == FEED_NEEDS_REBUILD || is_missing)
        return instance_build(self, commit, stamp, err);
    return run(self, commit, (stored_feed){FEED_OWN_CHANGE, stamp}, loads, err);
}

bool instance_attach(view_instance *self, store_txn *txn, silt_error *err) {
    const bool is_due = self->is_unattached && self->archive;
    self->is_unattached = false;
    return !is_due || archive_attach(self->archive, txn, "", 0, err);
}
