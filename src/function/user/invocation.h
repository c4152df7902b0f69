/* function/user/invocation.h: one call into a library. Columns go in as datums, and the datums that come back are held
 * to their types, so that a library's mistake is an error rather than a value that the engine takes on trust. */
#pragma once

#include "function/user/user_function.h"

typedef struct {
    silt_function_call call; /* First, so that the library's callbacks lead back here. */
    const user_function *function;
    silt_arena *arena;
    silt_span at;
    silt_error *err;
    bool has_failed;
} invocation;

invocation invocation_start(const user_function *function, silt_arena *arena, silt_span at, silt_error *err);
/* The arguments are `count` rows of these columns, from `first` on. */
void invocation_set_args(invocation *run, const silt_column *args, size_t first, size_t count);
MUST_USE bool invocation_run(invocation *run, silt_function_step step);
/* A copy of a result, in the arena. */
MUST_USE bool invocation_take(const invocation *run, const silt_type *type, const silt_datum *datum, silt_value *out);
/* Fills a column that has its type and room, from every `stride`th datum. */
MUST_USE bool invocation_take_column(const invocation *run, const silt_datum *datums, size_t stride, size_t count,
                                     silt_column *out);
