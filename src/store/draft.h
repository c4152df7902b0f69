/* store/draft.h: a transaction's net change to one table, after some of its steps.
 *
 * Its own versions are stamped with step numbers in place of commits, so a draft reads the same whatever later steps
 * add to the runs that it shares with them. A draft itself does not change once it is installed. */
#pragma once

#include "store/shape.h"

enum {
    DRAFT_REFORMED = 1,       /* More than rows has changed, so it conflicts with any other commit to the table. */
    DRAFT_REBUILT = 2,        /* No run of `base` is the committed table's. */
    DRAFT_STARTS_HISTORY = 4, /* History is whole from this commit. */
    DRAFT_ERASES = 8,
    DRAFT_ALTERS = 16,
};

typedef struct table_draft {
    _Atomic size_t references;
    struct table_draft *earlier; /* The one that a savepoint needs. */
    int64_t step;
    int64_t erased_step; /* The last call of store_erase that it has taken in. */
    unsigned flags;
    table_shape *base;      /* The table under the change. NULL if it is dropped. */
    run_list made;          /* Their current versions are the rows that it adds. */
    run_list removed;       /* Likewise the keys of the base that it leaves without a row. Other columns are NULL. */
    const mark_list *marks; /* Where the keys of those two have their current versions in the base. */
    uint64_t made_count, ended_count;
} table_draft;

/* Both give a draft that may be changed. This one retains `base`. */
table_draft *draft_new(table_shape *base, int64_t step);
table_draft *draft_copy(const table_draft *draft, int64_t step);
table_draft *draft_retain(table_draft *draft);
void draft_release(table_draft *draft);
/* draft_release, for SCOPED. */
void draft_drop(table_draft **handle);
/* Gives the draft a base of its own, to change. */
table_shape *draft_reform(table_draft *draft);

static inline bool draft_has_rows(const table_draft *draft) {
    return draft->made_count || draft->ended_count;
}

/* For reading `made` and `removed`. */
segment_view draft_view(const table_draft *draft);

/* Finds `marks` again, by key, after the runs of the base have changed. They are put in `arena`. */
MUST_USE bool draft_find_marks(table_draft *draft, int64_t snapshot, silt_arena *arena, silt_arena *scratch,
                               silt_error *err);
/* Whether `shape` has a version of one of its keys that started after `since`. */
MUST_USE bool draft_find_clash(const table_draft *draft, const table_shape *shape, int64_t since, int64_t snapshot,
                               silt_arena *scratch, bool *is_found, silt_error *err);

/* Replaces some of the runs in `made` or `removed`, one delta or any segments, with a segment of their current rows. */
MUST_USE bool draft_rewrite(table_draft *draft, run_list *own, const run_list *chosen, run_pool *pool, silt_error *err);
/* Keeps its deltas under `most_bytes`, and its segments few. */
MUST_USE bool draft_tidy(table_draft *draft, run_pool *pool, size_t most_bytes, silt_error *err);

/* Committing. Its segments must have no ends, and those of `made` must have the commit's stamp. */

MUST_USE bool draft_prepare(const table_draft *draft, silt_arena *scratch, silt_error *err);
/* The base's tally after the commit. */
table_tally draft_tally(const table_draft *draft, store_stamp commit);
/* What the table's versions are stamped with. Its time is the commit's, unless that would go back. */
store_stamp draft_stamp(const table_draft *draft, store_stamp commit);
/* Ends and adds versions in the runs of the base, and gives the table's next shape. Follows draft_prepare. */
table_shape *draft_apply(const table_draft *draft, store_stamp commit, silt_arena *scratch);
/* The current rows of one of its deltas. */
version_batch draft_read_delta(const table_draft *draft, const store_delta *delta, silt_arena *arena);
