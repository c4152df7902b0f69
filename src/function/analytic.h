/* function/analytic.h: the functions that exist only with OVER. They read a row's place among the rows of its
 * partition, so the OVER operators compute them. */
#pragma once

#include "base/macros.h"

typedef enum {
    ANALYTIC_ROW_NUMBER,
    ANALYTIC_RANK,
    ANALYTIC_DENSE_RANK,
    ANALYTIC_PERCENT_RANK,
    ANALYTIC_CUME_DIST,
    ANALYTIC_NTILE,
    ANALYTIC_LAG,
    ANALYTIC_LEAD,
} analytic_id;

typedef struct {
    const char *name, *signature, *summary;
    const char *example, *example_result; /* Over the rows x = 1, 3, 3, 7. The result lists a value for each. */
    analytic_id id;
    int min_args, max_args;
} analytic_function;

/* In any case. NULL if there is none. */
const analytic_function *analytic_find(const char *name);
/* Counts through all of them, and gives NULL after the last. */
const analytic_function *analytic_at(size_t index);
