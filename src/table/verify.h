/* table/verify.h: what `silt check` asks of a table. */
#pragma once

#include "table/table.h"

/* Fails unless the store has the table, and each index has one entry for each row, and no other. */
MUST_USE bool table_verify(store_txn *txn, const stored_table *table, silt_error *err);
