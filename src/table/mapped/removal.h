/* table/mapped/removal.h: taking entries out of a history. */
#pragma once

#include "table/mapped/mapped.h"

/* After ERASE: removes the tombstones of the keys that have no version left, as they still hold the key. */
MUST_USE bool mapped_erase_orphans(store_txn *txn, const mapped_history *mapping, silt_error *err);

/* For DELETE HISTORY. Counts the versions that were no longer an answer at `before_us`, an instant, and moves
 * *whole_from_us to the last time at which one stopped being so. Removes those that nothing depends on. */
MUST_USE bool mapped_delete_history(store_txn *txn, const mapped_history *mapping, int64_t before_us,
                                    uint64_t *version_count, int64_t *whole_from_us, silt_error *err);
