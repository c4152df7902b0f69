/* function/user/user_function.h: a function that a user has declared, and what makes one from a shared library look
 * like a built-in one. silt.h has the library's side. */
#pragma once

#include "function/aggregate/accumulator.h"
#include "function/function.h"
#include "function/table_function.h"

#include <silt.h>

typedef enum { USER_SCALAR, USER_TABLE, USER_AGGREGATE } user_function_kind;

typedef struct {
    const char *name;
    user_function_kind kind;
    const silt_field *parameters;
    int parameter_count;
    const silt_type *returns; /* Of a table function, a ROW. NULL if a body in SQL decides. */

    const silt_user_function *code; /* NULL for a function in SQL, which has none of the following either. */
    silt_function scalar;
    table_function table;
    aggregate_function aggregate;
    accumulator_kernels kernels;
} user_function;

/* Casts the arguments to the parameters' types, where that loses no more than storing them in such columns would. */
MUST_USE bool user_function_check(const user_function *function, const expr_env *env, const silt_expr **args,
                                  int arg_count, silt_span at, silt_error *err);

/* Sets `code` and `kind`. The library stays loaded as long as `arena` lives. */
MUST_USE bool user_function_load(user_function *function, const char *path, const char *symbol, silt_arena *arena,
                                 silt_span at, silt_error *err);

/* Each sets up its member of a function that has its code and its types, and will not move. */
void user_scalar_prepare(user_function *function, silt_arena *arena);
void user_table_prepare(user_function *function);
void user_aggregate_prepare(user_function *function);

/* A call of a scalar function from a library, on checked arguments. */
const silt_expr *user_scalar_call(const user_function *function, const expr_env *env, const silt_expr *const *args,
                                  silt_span at);
