/* table/mapped/read_parts.h: what the files of the mapped source ask of one another. */
#pragma once

#include "table/mapped/read.h"
#include "table/mapped/resolve.h"

struct mapped_set {
    const stored_read *read;
    const mapped_history *mapping;
    const bool *wanted;
    store_txn *txn;
    history_question question;
    int64_t whole_from; /* On the recorded clock. What stopped being the answer by then was deleted. */
    store_stamp own;    /* Stands for the stamp of entries that are not yet committed. */
    int64_t changed_in; /* The commit whose changes are read, or 0 for rows. */

    store_query query;
    silt_column_list fetched; /* The store's columns that a lookup gets, */
    const int *places;        /* and where each is among them. Hidden ones have negative positions. */
    store_scan *scan;         /* Of the entries, or for changes, of the commit's. If it is NULL, */
    silt_batch found;         /* these are the entries, or the commit's keys. */
    size_t piece_count;
};

/* The entries of some whole keys. */
typedef struct {
    const mapped_set *set;
    silt_arena *arena;
    store_piece *piece; /* NULL if they were looked up, */
    silt_batch found;   /* and are these. */
    size_t count;
    bool has_pending;
} entry_run;

/* read_rows.c. A column of the store, of the listed entries or else of all. The list ascends, but may repeat. */
MUST_USE bool run_fetch(const entry_run *run, int column, const uint32_t *rows, size_t count, silt_column *out,
                        silt_error *err);
/* A column of the source. */
MUST_USE bool run_present(const entry_run *run, int column, const history_stretch *stretches, size_t count,
                          silt_column *out, silt_error *err);
/* The run has some entries, or in `found` their keys. Puts all entries of those keys in their place. */
MUST_USE bool run_look_up_keys(entry_run *run, silt_error *err);
/* Whether the source gives the same row for both. */
bool stretches_equal(const mapped_set *set, const history_stretch *a, const history_stretch *b);

/* read_pending.c */
bool pending_has_key(const mapped_set *set, const silt_column *keys, size_t row);
/* Makes it the run of those keys. */
MUST_USE bool pending_open(entry_run *run, silt_error *err);

/* read_doubts.c. Keys to which the two kinds give different stretches. The entries of each list ascend. */
typedef struct {
    history_stretches answers[2];
} history_doubts;

/* Fails if that shows in the rows that pass the filter. `starts` are those of the run's keys. */
MUST_USE bool doubts_check(const entry_run *run, const history_doubts *doubts, const uint32_t *starts, silt_error *err);
