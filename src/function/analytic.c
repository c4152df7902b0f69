#include "function/analytic.h"

#include <strings.h>

static const analytic_function functions[] = {
    {.name = "ROW_NUMBER",
     .signature = "() -> BIGINT",
     .summary = "The row's position in its partition, from 1.",
     .example = "ROW_NUMBER() OVER (ORDER BY x)",
     .example_result = "1, 2, 3, 4",
     .id = ANALYTIC_ROW_NUMBER},
    {.name = "RANK",
     .signature = "() -> BIGINT",
     .summary = "The position of the first row that ties with this one, so ties leave gaps.",
     .example = "RANK() OVER (ORDER BY x)",
     .example_result = "1, 2, 2, 4",
     .id = ANALYTIC_RANK},
    {.name = "DENSE_RANK",
     .signature = "() -> BIGINT",
     .summary = "The rank without gaps.",
     .example = "DENSE_RANK() OVER (ORDER BY x)",
     .example_result = "1, 2, 2, 3",
     .id = ANALYTIC_DENSE_RANK},
    {.name = "PERCENT_RANK",
     .signature = "() -> DOUBLE",
     .summary = "The share of the partition's other rows that come before this row and its ties.",
     .example = "ROUND(PERCENT_RANK() OVER (ORDER BY x), 2)",
     .example_result = "0.0, 0.33, 0.33, 1.0",
     .id = ANALYTIC_PERCENT_RANK},
    {.name = "CUME_DIST",
     .signature = "() -> DOUBLE",
     .summary = "The share of the partition's rows that come before this row or tie with it.",
     .example = "CUME_DIST() OVER (ORDER BY x)",
     .example_result = "0.25, 0.75, 0.75, 1.0",
     .id = ANALYTIC_CUME_DIST},
    {.name = "NTILE",
     .signature = "(buckets INT) -> BIGINT",
     .summary = "The row's bucket, from 1, when the partition is cut evenly. The first buckets get the spare rows.",
     .example = "NTILE(3) OVER (ORDER BY x)",
     .example_result = "1, 1, 2, 3",
     .id = ANALYTIC_NTILE,
     .min_args = 1,
     .max_args = 1},
    {.name = "LAG",
     .signature = "(x T [, offset INT [, default T]]) -> T",
     .summary =
         "The value one row, or `offset` rows, before this one. Where there is no such row, the default or NULL.",
     .example = "LAG(x) OVER (ORDER BY x)",
     .example_result = "NULL, 1, 3, 3",
     .id = ANALYTIC_LAG,
     .min_args = 1,
     .max_args = 3},
    {.name = "LEAD",
     .signature = "(x T [, offset INT [, default T]]) -> T",
     .summary = "The value one row, or `offset` rows, after this one. Where there is no such row, the default or NULL.",
     .example = "LEAD(x, 2, 0) OVER (ORDER BY x)",
     .example_result = "3, 7, 0, 0",
     .id = ANALYTIC_LEAD,
     .min_args = 1,
     .max_args = 3},
};

const analytic_function *analytic_find(const char *name) {
    for (size_t i = 0; i < COUNT_OF(functions); i++) {
        if (strcasecmp(functions[i].name, name) == 0)
            return &functions[i];
    }
    return NULL;
}

const analytic_function *analytic_at(size_t index) {
    return index < COUNT_OF(functions) ? &functions[index] : NULL;
}
