/* operator/temporal_join.h: joins each probe row (input 0) to the version (input 1) that was in force at its time.
 * A probe row waits until the watermark reaches its time, and keeps its kind. Reads watermarks.
 * The versions must be ordered, and so must a probe side that updates. -U versions are ignored. */
#pragma once

#include "function/expr.h"
#include "operator/operator.h"

typedef struct {
    silt_column_list key; /* Of the same types on both sides. */
    int time_column;
    silt_column_list kept; /* The columns that are carried into the joined row. */
    const char *table;     /* Named in notices. */
} temporal_side;

/* The joined row is the probe's kept columns, then the version's. */
typedef struct {
    temporal_side probe, versions;
    const silt_expr *condition; /* On the joined row. May be NULL. */
    bool is_left_join;
    bool probe_retracts;
    bool corrects;          /* A late version revises the rows that were joined, as far back as the horizon. */
    bool versions_go_first; /* At equal watermarks: the versions' table is read before the probe's. */
    int64_t horizon_us;     /* How far behind the watermark replaced versions are kept. INT64_MAX for no limit. */
} temporal_join_spec;

extern const operator_type temporal_join_operator;
