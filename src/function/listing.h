/* function/listing.h: every built-in function, for SHOW FUNCTIONS, completion and the reference page. */
#pragma once

#include "base/arena.h"

/* One form of a function, under one of its names. No string is NULL. */
typedef struct {
    const char *name;
    const char *family;
    const char *signature, *summary;
    const char *example, *result; /* The result is empty where the example is only part of a query. */
    const char *alias_of;         /* Empty unless this is a second name. */
    size_t position;              /* In the order of declaration. */
} listed_function;

typedef VECTOR(listed_function) function_listing;

#define AGGREGATE_FAMILY "Aggregates"
#define ANALYTIC_FAMILY "Ranks and offsets"

/* Sorted by name. The forms of one name are neighbours. */
function_listing function_list_all(silt_arena *arena);
