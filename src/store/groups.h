/* store/groups.h: scans that keep together the rows whose keys start alike. */
#pragma once

#include "store/store.h"

/* store_scan_open in key order, where rows that agree in the key's first `width` columns are in one piece. */
MUST_USE bool store_scan_open_grouped(store_txn *txn, const store_query *query, int width, silt_arena *arena,
                                      store_scan **out, silt_error *err);
