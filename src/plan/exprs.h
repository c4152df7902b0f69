/* plan/exprs.h: lists of expressions and of columns, and what rewrites do to them.
 * A `map` gives each old column's new position, or -1 if it has none. */
#pragma once

#include "column/batch.h"
#include "function/expr.h"

typedef VECTOR(const silt_expr *) plan_exprs;

plan_exprs exprs_copy(silt_arena *arena, plan_exprs exprs);
/* Adds the operands of AND one by one, and leaves out TRUE. */
void exprs_add_conjuncts(silt_arena *arena, plan_exprs *conjuncts, const silt_expr *condition);
/* Their AND, in order. NULL if there are none. */
MUST_USE bool exprs_conjunction(const expr_env *env, plan_exprs conjuncts, const silt_expr **out, silt_error *err);
/* The position of an equal expression, or -1. */
int exprs_find(plan_exprs exprs, const silt_expr *expr);
/* The same, after adding it if there was none. */
int exprs_intern(silt_arena *arena, plan_exprs *exprs, const silt_expr *expr);
void exprs_mark_columns(plan_exprs exprs, bool *used);
/* The expressions whose entry in `kept` is set. */
plan_exprs exprs_keep(silt_arena *arena, plan_exprs exprs, const bool *kept);
/* Each column that they read has a new position. */
plan_exprs exprs_renumber(silt_arena *arena, plan_exprs exprs, const int *map);
/* The first part of them that reads a clock or a random value, or NULL. */
const silt_expr *exprs_find_volatile(plan_exprs exprs);

/* Offers each part to `replace`, outermost first, which returns what takes its place, or NULL to go on into it. */
typedef const silt_expr *(*expr_replacer)(void *context, const silt_expr *part);
const silt_expr *expr_rewrite(silt_arena *arena, const silt_expr *expr, expr_replacer replace, void *context);
/* NULL if it reads a column that has no new position. */
const silt_expr *expr_renumber(silt_arena *arena, const silt_expr *expr, const int *map);
/* Whether every column that it reads is at least `first` and below `end`. */
bool expr_reads_within(const silt_expr *expr, int first, int end);
bool expr_reads_only(const silt_expr *expr, silt_column_list columns);
/* Makes *expr NULL, without computing it, on the rows where `condition` is not TRUE. */
MUST_USE bool expr_guard(const expr_env *env, const silt_expr *condition, const silt_expr **expr, silt_error *err);
/* Whether it is cheap enough to compute twice. */
bool expr_is_trivial(const silt_expr *expr);
/* How many parts it has when written out. Stops counting soon after `limit`. */
size_t expr_size(const silt_expr *expr, size_t limit);

silt_column_list columns_range(silt_arena *arena, int first, int count);
bool columns_contain(silt_column_list columns, int column);
void columns_mark(silt_column_list columns, bool *used);
silt_column_list columns_renumber(silt_arena *arena, silt_column_list columns, const int *map);
/* The items whose entry in `kept` is set. */
silt_column_list columns_keep(silt_arena *arena, silt_column_list columns, const bool *kept);
/* The map that closes the gaps between the kept ones of `width` columns. */
const int *columns_compaction(silt_arena *arena, const bool *kept, int width);
