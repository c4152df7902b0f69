/* view/replay.h: makes a maintained view's history again, from what the histories of its inputs now hold. */
#pragma once

#include "catalog/catalog.h"
#include "runtime/job.h"

#include <stdatomic.h>

/* Replaces all that the view's table has recorded since commit `first_txn`, that one included, in the catalog's
 * transaction. The versions get the stamps of the commits that cause them. A view that keeps no history has one from
 * then on, for its readers to be replayed from, until the caller empties it. Its state is left as it is.
 * Fails with SILT_TOO_OLD if an input no longer has that history. */
MUST_USE bool view_replay(silt_catalog *catalog, const catalog_relation *view, int64_t first_txn,
                          const job_options *options, const atomic_bool *must_stop, silt_error *err);
