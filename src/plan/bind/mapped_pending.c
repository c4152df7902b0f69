/* Versions are made by the commit. A read inside a transaction that has written works out what they would be. */
#include "plan/bind/mapped.h"

#include "catalog/materialized.h"
#include "catalog/uses.h"
#include "plan/bind/stored.h"
#include "plan/bind/time_subquery.h"
#include "plan/node/calc.h"
#include "table/mapped/reconcile.h"

typedef struct {
    silt_sink sink;
    const mapped_history *mapping;
    row_buffer rows;
} row_gatherer;

static bool gather_rows(silt_sink *sink, const silt_batch *rows, silt_error *err) {
    (void)err;
    row_gatherer *self = (row_gatherer *)sink;
    SCOPED(arena_free) silt_arena scratch = {0};
    const int64_t *inserts = ARENA_ZEROS(&scratch, int64_t, rows->row_count);
    marked_rows_append(self->mapping, &self->rows, rows->columns, inserts, NULL, rows->row_count);
    return true;
}

static bool bind_input(silt_binder *binder, const catalog_relation *relation, plan_node **out, silt_error *err) {
    if (!relation->query) {
        TRY(bind_stored_scan(binder, relation, (read_time){READ_PRESENT}, relation->at, out, err));
        *out = plan_pick(&binder->plan, *out, columns_range(binder->arena, 0, relation->mapping->width));
        return true;
    }
    const bool hid = catalog_hide_temporary(binder->catalog, true);
    const bool is_bound = bind_view(binder, relation, out, err);
    catalog_hide_temporary(binder->catalog, hid);
    return is_bound;
}

bool bind_pending_entries(silt_binder *binder, const catalog_relation *relation, marked_rows *out, silt_error *err) {
    const plan_settings *settings = binder->plan.settings;
    *out = (marked_rows){0};
    if (!relation->upkeep || settings->stored_mode != STORED_ONCE || !settings->run)
        return true;
    binder->plan.reads_views = true;
    if (!materialized_is_behind(binder->catalog, relation))
        return true;
    silt_binder separate = bind_separately(binder);
    separate.times.system = separate.times.valid = NULL;
    separate.is_in_materialized = true;
    plan_node *rows;
    TRY(bind_input(&separate, relation, &rows, err));
    SCOPED(arena_free) silt_arena scratch = {0};
    const mapped_history *mapping = relation->mapping;
    row_gatherer input = {{.write = gather_rows}, mapping, rows_new(&scratch, mapping->width + 1, 0)};
    TRY(bind_run_now(binder, &separate, rows, &input.sink, err));
    return reconcile_pending(catalog_txn(binder->catalog), mapping, marked_rows_of(mapping, &input.rows), binder->arena,
                             out, err);
}
