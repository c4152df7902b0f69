/* function/expr.h: typed expressions over the columns of a batch. Immutable once built, and shared by threads.
 *
 * Every operator and special form is a call, under these names. A <unit> or <keyword> is a constant of type_symbol, in
 * upper case, with single spaces between its words.
 *
 *   + - * / % || = <> < <= > >=                 `-` and `+` also take one argument
 *   AND, OR (two or more), NOT                  IS NULL, IS NOT NULL, IS [NOT] TRUE, IS [NOT] FALSE
 *   IS DISTINCT FROM, IS NOT DISTINCT FROM      IN (x, candidate, ...)
 *   CASE (when, then, ..., else)                LIKE, SIMILAR TO (text, pattern [, escape])
 *   ARRAY (...), MAP (k, v, ...), ROW (...)     ITEM (array or map, index or key)
 *   EXTRACT (<unit>, x)                         FLOOR, CEIL (x [, <unit>])
 *   TIMESTAMPADD, TIMESTAMPDIFF (<unit>, a, b)  TRIM (<BOTH, LEADING or TRAILING>, characters, text)
 *   SUBSTRING (text, from [, count])            POSITION (needle, text [, from])
 *   OVERLAY (text, with, from [, count])        OVERLAPS (start, end, start, end)
 *
 * The binder spells BETWEEN, a simple CASE, NOT IN and NOT LIKE with those. */
#pragma once

#include "base/buffer.h"
#include "base/error.h"
#include "column/value.h"
#include "column/zone.h"

enum { EXPR_MAX_DEPTH = 1000 };

typedef enum { EXPR_COLUMN, EXPR_CONSTANT, EXPR_CALL } expr_kind;

typedef struct silt_function silt_function;
typedef struct expr_binding expr_binding;
typedef struct silt_expr silt_expr;

struct silt_expr {
    expr_kind kind;
    const silt_type *type;
    silt_span at;
    int depth;
    bool is_volatile; /* It or an argument reads a clock or a random value. */

    int column;       /* EXPR_COLUMN */
    silt_value value; /* EXPR_CONSTANT */

    const silt_function *function; /* EXPR_CALL */
    const expr_binding *binding;   /* The kernel that was chosen, and its data. */
    const silt_expr *const *args;
    int arg_count;
};

typedef struct {
    silt_arena *arena; /* Holds the expressions. */
    const silt_zone *zone;
} expr_env;

const silt_expr *expr_column(silt_arena *arena, int column, const silt_type *type, silt_span at);
/* Copies the value's bytes. */
const silt_expr *expr_constant(silt_arena *arena, const silt_type *type, silt_value value, silt_span at);

/* Finds the function in any case, checks and casts its arguments, and folds a call on constants. A constant call that
 * fails is left as it is, to fail only if a row reaches it. */
MUST_USE bool expr_call(const expr_env *env, const char *name, const silt_expr *const *args, int arg_count,
                        silt_span at, const silt_expr **out, silt_error *err);

typedef enum {
    CAST_EXPLICIT,
    CAST_TRY,    /* NULL where the explicit cast would fail. */
    CAST_ASSIGN, /* Into a column: only between like types, and text that does not fit is an error. */
} cast_mode;

/* Gives `input` itself if it already has the type. */
MUST_USE bool expr_cast(const expr_env *env, const silt_expr *input, const silt_type *type, cast_mode mode,
                        silt_span at, const silt_expr **out, silt_error *err);
/* A field of a ROW, counted from 0. */
const silt_expr *expr_field(const expr_env *env, const silt_expr *row, int field, silt_span at);
/* Passes `input` on, but NULL is an error that names `what`, as in `column "id" of table "t"`. */
const silt_expr *expr_not_null(const expr_env *env, const silt_expr *input, const char *what);

/* The narrowest type that holds both, as for UNION and CASE. NULL if there is none. */
const silt_type *type_common(silt_arena *arena, const silt_type *a, const silt_type *b);

/* Whether this is a call of that function, named in upper case. Casts are CAST and TRY_CAST; expr_field is FIELD. */
bool expr_is_call(const silt_expr *expr, const char *name);
bool expr_equal(const silt_expr *a, const silt_expr *b);
/* Whether evaluating it can be an error, so that it must not be moved to rows that it would not have seen. */
bool expr_can_fail(const silt_expr *expr);
/* Sets used[c] for each column c that it reads. */
void expr_mark_columns(const silt_expr *expr, bool *used);
/* The same call on other arguments of the same types. */
const silt_expr *expr_with_args(silt_arena *arena, const silt_expr *call, const silt_expr *const *args);
/* Puts replacements[c], of the same type, in the place of each column c. */
const silt_expr *expr_substitute(silt_arena *arena, const silt_expr *expr, const silt_expr *const *replacements);
/* As SQL, for EXPLAIN. */
void expr_print(silt_buffer *out, const silt_expr *expr, const silt_field *columns);
