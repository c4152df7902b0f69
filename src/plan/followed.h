/* plan/followed.h: what table/changes.h says of one scan, for all the stored scans of a dataflow. */
#pragma once

#include "plan/dataflow.h"
#include "table/changes.h"

/* The tables that the dataflow scans, each once. */
feed_tables feed_tables_of(const silt_dataflow *dataflow, silt_arena *arena);
feed_effect feed_own_effect(const silt_dataflow *dataflow, store_txn *txn);
MUST_USE bool feed_check_unaltered(const silt_dataflow *dataflow, store_txn *txn, int64_t after, silt_error *err);
