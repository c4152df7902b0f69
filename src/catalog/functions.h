/* catalog/functions.h: users' functions. Their names match in any case. A system function belongs to no schema, and
 * hides a temporary one, which hides a permanent one. */
#pragma once

#include "catalog/catalog.h"
#include "function/user/user_function.h"

typedef struct {
    const char *name;
    const catalog_schema *schema; /* NULL for a system function. */
    bool is_temporary;
    const ast_statement *create;
    const char *base_folder;
    const silt_error *fault; /* Why it cannot be called on this machine, or NULL. */
    user_function callable;

    /* Of a function in SQL. Its body is bound anew at each call, with the zone and current schema of its creation. */
    const ast_expr *body;
    const silt_zone *zone;
    const char *lookup_schema;
} catalog_function;

typedef VECTOR(const catalog_function *) catalog_functions;

/* All of them, in the order of creation. */
catalog_functions *catalog_functions_of(silt_catalog *catalog);

/* Counts through the functions that a bare name reaches in `schema`, and gives NULL after the last. *cursor starts at
 * 0. */
const catalog_function *catalog_next_function(silt_catalog *catalog, const catalog_schema *schema, size_t *cursor);
/* NULL if there is none. */
const catalog_function *catalog_find_function(silt_catalog *catalog, const char *current, ast_names path);

/* Sets the name, the schema, `is_temporary` and `create`. */
MUST_USE bool catalog_prepare_function(silt_catalog *catalog, const char *current, const ast_statement *create,
                                       catalog_function *out, bool *is_skipped, silt_error *err);
/* Adds a function that lives in the catalog's arena, in the place of the one that it replaces. */
MUST_USE bool catalog_put_function(silt_catalog *catalog, const catalog_function *function, silt_error *err);
MUST_USE bool catalog_drop_function(silt_catalog *catalog, const char *current, const ast_statement *drop,
                                    silt_error *err);

/* function_code.c. Parses the body of the function's `create`, or loads its library. */
MUST_USE bool catalog_build_function(catalog_function *function, silt_arena *keep, silt_error *err);
