/* plan/bind/view_read.c: whether a materialized view's table has the answer. */
#include "plan/bind/materialized.h"

#include "base/clock.h"
#include "function/evaluate.h"
#include "plan/bind/time_clause.h"

/* From when its history is whole. */
static store_stamp earliest_whole(const silt_binder *binder, const catalog_relation *view) {
    store_stamp earliest = view->created.txn ? view->created : (store_stamp){INT64_MAX, INT64_MAX};
    store_table_facts facts;
    if (!store_describe(catalog_txn(binder->catalog), view->stored->id, &facts))
        return earliest;
    earliest.txn = MAX(earliest.txn, facts.whole_from.txn);
    earliest.time_us = MAX(earliest.time_us, facts.whole_from.time_us);
    if (view->stored->retention_us) {
        const int64_t expired_us = clock_wall_us() - view->stored->retention_us;
        earliest.time_us = MAX(earliest.time_us, MIN(expired_us, facts.last_change.time_us));
    }
    return earliest;
}

/* A range lists the view's own versions, which its query could not, and so does a time that differs by row. */
static bool reaches_back(silt_binder *binder, const catalog_relation *view, bool *out, silt_error *err) {
    const bound_time *system = binder->times.system;
    *out = true;
    if (system->form != AST_TIME_AS_OF || time_is_correlated(system))
        return true;
    bound_time time;
    silt_value point;
    TRY(time_from_here(binder, system, &time, err));
    TRY(evaluate_constant(stored_point(&binder->plan.env, time.from), binder->arena, &point, err));
    binder->plan.is_single_use = true;
    const store_stamp earliest = earliest_whole(binder, view);
    *out = point.is_null || point.i64 >= (time.from->type->id == TYPE_BIGINT ? earliest.txn : earliest.time_us);
    return true;
}

bool bind_reads_view_table(silt_binder *binder, const catalog_relation *view, bool *out, silt_error *err) {
    *out = false;
    if (binder->times.valid && view->upkeep->has_valid_time)
        return true;
    if (binder->times.system)
        return !view->stored->layout.keeps_history || reaches_back(binder, view, out, err);
    const bool reads_now = binder->plan.settings->stored_mode == STORED_ONCE;
    *out = !reads_now || !materialized_is_behind(binder->catalog, view);
    binder->plan.reads_views = true;
    binder->plan.is_single_use |= !*out;
    return true;
}
