/* function/signature.h: a function's signature is both its line in the manual and its type check.
 *
 *     (text STRING, start INTEGER [, length INTEGER]) -> STRING
 *     (x DATE|TIMESTAMP, more T...) -> T
 *
 * Parameters after a `[` may be left out, and `...` repeats the last one. A parameter takes these kinds:
 *
 *   BOOLEAN INTEGER NUMERIC STRING BYTES DATE TIME TIMESTAMP INTERVAL ARRAY MAP MULTISET ROW KEYWORD ANY
 *             any type of that kind, as it is; a TIMESTAMP may be a TIMESTAMP_LTZ
 *   DOUBLE    any number, cast to DOUBLE
 *   T         anything; all such arguments are cast to their common type
 *
 * A bare NULL becomes a NULL of the parameter's first kind. The result is a type, or T, or the name of a parameter for
 * that argument's type. Any other word, such as NUMERIC, leaves it to the bind step. */
#pragma once

#include "function/function.h"

bool signature_accepts(const char *signature, const silt_expr *const *args, int arg_count);
/* Casts arguments that the signature accepts, and sets the result's type if the signature gives it. */
MUST_USE bool signature_apply(silt_bind *bind);
