/* function/table_function.h: functions that give any number of rows for each row of their arguments.
 * A kernel works on a batch of arguments, and is called again and again until it has got through them all. */
#pragma once

#include "column/batch.h"
#include "function/expr.h"

typedef struct table_call table_call;

/* Rows that one call of a kernel made. */
typedef struct {
    size_t row_count;
    silt_column *columns; /* An array for the kernel to fill, with one for each field. */
    uint32_t *causes;     /* The row of the arguments that each stems from. They never fall. */
} table_rows;

/* Makes about `capacity` rows at most, in `scratch`, and moves the call's cursor on. */
typedef bool (*table_kernel)(table_call *call, table_rows *out, silt_error *err);

/* A function with its arguments checked. Immutable, and shared by threads. */
typedef struct {
    const char *name;
    const silt_expr *const *args; /* What the kernel gets, which need not be what was written. */
    int arg_count;
    const silt_field *fields;
    int field_count;
    table_kernel kernel;
    const void *data; /* The kernel's own. */
    bool is_volatile; /* The same arguments may give other rows. */
    silt_span at;
} table_binding;

struct table_call {
    const table_binding *binding;
    const silt_column *args; /* NULLs are the kernel's to deal with. */
    size_t row_count;
    const bool *wanted; /* The fields that are read. The others' columns may be left unset. */
    size_t capacity;
    silt_arena *scratch; /* Lasts until the next call of the kernel. */

    /* The cursor, which is zero at the start of each batch. Every row before `row` is finished. */
    size_t row;
    uint64_t position, repeat; /* The kernel's own: how far it is within that row. */
};

typedef struct table_function table_function;

struct table_function {
    const char *name;
    /* *out has the name, the arguments as written and their place. Sets the rest, and may replace the arguments. */
    bool (*bind)(const table_function *function, const expr_env *env, table_binding *out, silt_error *err);
    const void *data;
};

/* A built-in function, in any case, or NULL. The binder looks for users' functions in find_table_function. */
const table_function *table_function_find(const char *name);

/* Binds UNNEST of the one argument in *out: an ARRAY, a MAP or a MULTISET. Elements that are ROWs are spread into their
 * fields. So a function that can be written as an expression that gives an ARRAY needs no kernel of its own. */
MUST_USE bool table_bind_unnest(const expr_env *env, table_binding *out, silt_error *err);
