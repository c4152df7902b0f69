/* catalog/syntax.h: the expressions of a table's definition, as syntax. None of them has a subquery. */
#pragma once

#include "catalog/catalog.h"

/* Makes a vector of a definition its own, so that it can be changed. */
#define COPY_VECTOR(arena, vector)                                                                                     \
    do {                                                                                                               \
        (vector)->items = arena_copy(arena, (vector)->items, (vector)->count * sizeof(__typeof__(*(vector)->items)));  \
        (vector)->capacity = (vector)->count;                                                                          \
    } while (0)

/* Its defaults, computed columns, checks and watermark. */
ast_exprs schema_exprs(silt_arena *arena, const ast_schema *schema);
/* Appends the parts of `expr` that are of this kind. */
void expr_gather(silt_arena *arena, ast_expr *expr, ast_expr_kind kind, ast_exprs *out);
/* The position of the declared column that `name` means, NAME_MISSING or NAME_AMBIGUOUS. */
int schema_find_column(const ast_schema *schema, const char *name);
/* Replaces *expr, if it reads that column of `schema`, with one that calls it `new_name`. *expr may be NULL. */
MUST_USE bool expr_rename_column(silt_arena *keep, const ast_schema *schema, int column, const char *new_name,
                                 ast_expr **expr, silt_error *err);
