/* view/maintainer.h: changes the materialized views over stored relations in the same commit as those relations.
 * One serves a database, from any thread. README.md says how. */
#pragma once

#include "catalog/catalog.h"
#include "runtime/job.h"

#include <stdatomic.h>

typedef struct view_maintainer view_maintainer;

/* One transaction's dealings with the maintainer. The caller fills in the first part, and zeroes the rest. */
typedef struct {
    store_txn *txn;
    silt_catalog *catalog;        /* The one that made its changes of definitions. NULL if there are none. */
    job_options options;          /* For `budget`, `threads`, `batch_rows`, `tests_state` and `reporter`. */
    const atomic_bool *must_stop; /* May be NULL. */
    bool holds_inputs;            /* No one else is likely to commit to what its new views read. */

    struct view_work *work;
    int64_t txn_number; /* If it has run a view in the sequencer. */
} view_commit;

view_maintainer *maintainer_new(silt_store *store);
/* Before the store is closed. */
void maintainer_free(view_maintainer *self);

/* Before store_enter: fills the views that the transaction defines, as far as that needs no sequencer. */
MUST_USE bool maintainer_prepare(view_maintainer *self, view_commit *commit, silt_error *err);
/* After store_enter, and the transaction's last write of its own: writes the views' changes and their state. */
MUST_USE bool maintainer_apply(view_maintainer *self, view_commit *commit, store_stamp stamp, silt_error *err);
/* After either, whatever came of them and of store_commit. */
void maintainer_finish(view_maintainer *self, view_commit *commit, bool has_committed);
