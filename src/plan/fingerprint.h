/* plan/fingerprint.h: tells whether state that one plan's operator saved means the same to another's. */
#pragma once

#include "plan/dataflow.h"

/* One for each node, by id, and no two the same. It covers the node's operator, what EXPLAIN shows of it, its columns,
 * its TTL, how rows reach it, and the fingerprints of its inputs. What else shapes the state, such as the key group,
 * the time zone or which tables the names stand for, is the caller's to mix in with hash_word. */
const uint64_t *dataflow_fingerprints(const silt_dataflow *dataflow, silt_arena *arena);
