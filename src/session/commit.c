#include "session/commit.h"

#include "view/maintainer.h"

static bool recheck(const commit_request *request, silt_error *err) {
    for (size_t i = 0; i < request->table_count; i++)
        TRY(table_recheck(request->txn, request->tables[i], err));
    size_t count = 0;
    const store_table_id *written = store_written_tables(request->txn, &count);
    for (size_t i = 0; request->catalog && i < count; i++) {
        const catalog_relation *relation = catalog_find_stored(request->catalog, written[i]);
        TRY(!relation || table_recheck(request->txn, relation->stored, err));
    }
    return true;
}

static bool publish(view_maintainer *maintainer, const commit_request *request, view_commit *views, store_stamp *stamp,
                    silt_error *err) {
    TRY(maintainer_prepare(maintainer, views, err));
    TRY(store_enter(request->txn, request->has_time ? request->time_us : INT64_MIN, stamp, err));
    TRY(recheck(request, err));
    TRY(!request->entered || request->entered(request->context, *stamp, err));
    TRY(!request->catalog || catalog_enter(request->catalog, *stamp, request->user, err));
    return maintainer_apply(maintainer, views, *stamp, err) && store_commit(request->txn, err);
}

bool database_commit(silt_database *database, const commit_request *request, store_stamp *stamp, silt_error *err) {
    view_commit views = {request->txn, request->catalog, request->options, request->must_stop, request->holds_tables};
    views.options.budget = database->budget;
    bool has_committed = publish(database->maintainer, request, &views, stamp ? stamp : &(store_stamp){0}, err);
    maintainer_finish(database->maintainer, &views, has_committed);
    return has_committed;
}
