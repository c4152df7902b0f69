/* session/database.h: what the sessions of one data folder share. Safe from any thread. */
#pragma once

#include "state/budget.h"
#include "store/store.h"

#include <stdatomic.h>

typedef struct {
    silt_store *store;
    state_budget *budget; /* Of all jobs. */
    struct view_maintainer *maintainer;
    struct job_board *jobs;
    uint64_t ended_script; /* See job/ending.h. */
    atomic_int session_count;
} silt_database;

/* For one session. `folder` is NULL for a temporary one. */
MUST_USE bool database_open(const char *folder, silt_database **out, silt_error *err);
silt_database *database_join(silt_database *database);
/* The last session to leave closes it. */
void database_leave(silt_database *database);
