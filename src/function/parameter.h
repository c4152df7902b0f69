/* function/parameter.h: expressions that read a slot when they run, so that one plan serves many values.
 * A slot is never folded, and is not volatile: it holds still, and outlives its text, for a whole run. */
#pragma once

#include "function/expr.h"

/* `name`, such as "$1", is how EXPLAIN shows it. */
const silt_expr *expr_slot(const expr_env *env, const char *name, const silt_type *type, const silt_value *slot,
                           silt_span at);
/* The same for a value of 64 bits that is never NULL, such as plan_settings.now_us. */
const silt_expr *expr_number_slot(const expr_env *env, const char *name, const silt_type *type, const int64_t *slot,
                                  silt_span at);

bool expr_is_slot(const silt_expr *expr);
/* Whether evaluate_constant can be given it. It may still be volatile. */
bool expr_reads_no_column(const silt_expr *expr);
/* The value of a bare constant or slot, which borrows its text. False for any other expression. */
bool expr_peek(const silt_expr *expr, silt_value *out);
