/* store/commit.h: what a commit and its replay from the log both do. */
#pragma once

#include "store/records.h"

/* STORE_TRANSACTIONS, without rows. */
table_shape *commit_list_new(void);
/* Adds the commit's row to STORE_TRANSACTIONS, in a state that is not yet shared. */
void commit_list_add(store_state *state, const commit_header *header);
/* What a commit weighs in the log: by the memory that it holds, and the time that it takes to replay. */
size_t commit_weight(const table_draft *draft, size_t most);

enum { COMMIT_WEIGHT = 256 };
