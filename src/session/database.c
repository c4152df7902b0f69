#include "session/database.h"

#include "catalog/catalog.h"
#include "session/job/ending.h"
#include "session/job/hooks.h"
#include "view/maintainer.h"

bool database_open(const char *folder, silt_database **out, silt_error *err) {
    silt_store *store = NULL;
    TRY(catalog_open_store(folder, &store, err));
    silt_database *database = memory_new(sizeof *database);
    database->store = store;
    database->budget = budget_new(budget_default_limit(), kv_scratch_folder(store_kv(store)));
    database->maintainer = maintainer_new(store);
    ending_apply(store);
    database->jobs = job_board_new(store);
    *out = database_join(database);
    return true;
}

silt_database *database_join(silt_database *database) {
    atomic_fetch_add(&database->session_count, 1);
    return database;
}

void database_leave(silt_database *database) {
    if (atomic_fetch_sub(&database->session_count, 1) > 1)
        return;
    maintainer_free(database->maintainer);
    budget_free(database->budget);
    ending_close_store(&database->store, database->ended_script);
    job_board_free(database->jobs);
    free(database);
}
