/* operator/match_terms.h: attempts at a match, and the values that conditions and measures read from them. */
#pragma once

#include "operator/match.h"

/* Rows from `start` on that fit the beginning of the pattern, or all of it. */
typedef struct {
    uint64_t start;
    state_ref totals;  /* Its accumulators, if it has needed any. They catch up when they are read. */
    uint32_t length;   /* In rows. */
    uint32_t variable; /* The one that took its last row. Once it is complete, their count. */
    uint32_t ends[];   /* For each variable before that, the length when it had ended. */
} match_attempt;

static inline uint32_t attempt_begin(const match_attempt *attempt, uint32_t variable) {
    if (variable == 0)
        return 0;
    return variable <= attempt->variable ? attempt->ends[variable - 1] : attempt->length;
}

static inline uint32_t attempt_end(const match_attempt *attempt, uint32_t variable) {
    return attempt_begin(attempt, variable + 1);
}

typedef struct {
    const row_partition *partition;
    match_attempt *attempt;
    int64_t time_us; /* For TERM_TIME. */
} match_view;

typedef struct term_reader term_reader;

term_reader *terms_open(const match_spec *spec, const partition_table *partitions);
/* How far before an attempt's start a term may read. */
int64_t terms_reach_back(const term_reader *reader);

/* Sets fits[i] to whether the variable's condition holds if the row after attempt i is added to that variable. */
MUST_USE bool terms_test(term_reader *reader, int variable, const match_view *views, size_t count, bool *fits,
                         silt_error *err);
/* The output columns of complete attempts. */
MUST_USE bool terms_measure(term_reader *reader, const match_view *views, size_t count, silt_column *out,
                            silt_error *err);

void terms_free_totals(const term_reader *reader, state_ref totals);

static inline void attempt_release(const term_reader *reader, const match_attempt *attempt) {
    if (attempt->totals)
        terms_free_totals(reader, attempt->totals);
}
