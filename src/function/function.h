/* function/function.h: how a scalar function is declared, bound and run. README.md shows how to add one. */
#pragma once

#include "base/cpu.h"
#include "column/column.h"
#include "function/expr.h"

/* Without flags a function is strict (NULL in, NULL out), cheap, and safe on any value. */
enum {
    FUNCTION_CAN_FAIL = 1 << 0,
    FUNCTION_COSTLY = 1 << 1,     /* Worth running only on rows that need it. If strict, it never sees a NULL row. */
    FUNCTION_TAKES_NULL = 1 << 2, /* The kernel deals with NULL arguments itself. */
    FUNCTION_LAZY = 1 << 3,       /* So does this one, and it asks for each argument with call_evaluate. */
    FUNCTION_VOLATILE = 1 << 4,   /* Reads a clock or a random value, so it is never folded. */
    FUNCTION_RANDOM = 1 << 5,     /* Volatile, and two calls that are spelt alike still differ. */
    FUNCTION_OPERATOR = 1 << 6,   /* Written between its arguments, or before the only one. */
    FUNCTION_POSTFIX = 1 << 7,    /* Written after its argument. */
};

/* What a kernel keeps from one batch to the next, in one evaluator. */
typedef struct {
    silt_arena *arena; /* Lives as long as the evaluator. */
    void *data;        /* NULL at first. */
} kernel_state;

typedef struct lazy_arguments lazy_arguments;

/* One run of a kernel, over at least one row. */
typedef struct {
    const silt_expr *expr;
    const silt_column *args;
    int arg_count;
    size_t row_count;
    const void *data; /* What the bind step left. */
    const silt_zone *zone;
    silt_arena *arena; /* For the result, and anything temporary. */
    kernel_state *state;
    const lazy_arguments *lazy;
    silt_error *err;
} silt_call;

/* `out` comes with its type and with room for the values. A kernel that hands on an argument's values instead must
 * leave them as they are. */
typedef bool (*silt_kernel)(const silt_call *call, silt_column *out);

/* A call that is being bound. It starts with what the function's declaration says, and a bind step changes the rest. */
typedef struct {
    const expr_env *env;
    silt_arena *arena;
    const silt_function *function;
    silt_span at;
    silt_error *err;

    const silt_expr **args;
    int arg_count;
    const silt_type *type;
    silt_kernel kernel;
    const void *data; /* Must follow from the function, the types, the zone and the constant arguments alone. */
    unsigned flags;
    int absorbed_count;           /* This many last arguments are constants that live on in `data`, not in columns. */
    const silt_expr *replacement; /* Another expression to use instead of the call. */
} silt_bind;

/* One form of a function. Forms that share a name are tried in turn. A table ends with an entry that has no name. */
struct silt_function {
    const char *name; /* In upper case. */
    const char *alias;
    const char *signature; /* See signature.h. */
    unsigned flags;
    silt_kernel kernel;
    bool (*bind)(silt_bind *bind); /* Optional. Runs once the arguments fit the signature. */
    int variant;                   /* Tells apart functions that share a bind step or a kernel. */
    const char *summary, *example, *example_result;
};

typedef struct {
    const char *title;
    const silt_function *functions;
} function_family;

/* Counts through the families, and gives NULL after the last. */
const function_family *function_family_at(size_t index);

typedef struct {
    size_t family, index;
} function_cursor;

/* The next form of that name or alias, in any case, or of any name if `name` is NULL. A cursor starts zeroed. */
const silt_function *function_next(function_cursor *cursor, const char *name);

struct expr_binding {
    silt_kernel kernel;
    const void *data;
    const silt_zone *zone;
    unsigned flags;
    int operand_count;   /* The arguments that are evaluated. */
    unsigned tree_flags; /* Those of this call and of every call below it. */
    bool reads_column;   /* It or a call below it does. */
    uint64_t hash;       /* Equal expressions hash alike. */
};

static inline unsigned expr_tree_flags(const silt_expr *expr) {
    return expr->kind == EXPR_CALL ? expr->binding->tree_flags : 0;
}

uint64_t expr_hash(const silt_expr *expr);

/* For bind steps. */

silt_bind bind_start(const expr_env *env, const silt_function *function, const silt_expr *const *args, int arg_count,
                     silt_span at, silt_error *err);
/* The call as it stands. */
const silt_expr *bind_make_call(const silt_bind *bind);
/* A bind step for a call that the calls around it must recognise, even if its arguments are constants. */
bool bind_unfolded(silt_bind *bind);
/* The replacement, or the call, or its value if that is known. */
const silt_expr *bind_finish(const silt_bind *bind);

MUST_USE bool bind_cast(silt_bind *bind, int arg, const silt_type *type);
/* Casts the arguments first, first + step, ... to the type that they have in common. */
MUST_USE bool bind_unify(silt_bind *bind, int first, int step, const silt_type **type);
/* Says that the function does not take these arguments. Always false. */
bool bind_mismatch(const silt_bind *bind);
/* The place of a keyword argument in `keywords`, which ends with NULL. */
MUST_USE bool bind_keyword(const silt_bind *bind, int arg, const char *const *keywords, int *index);

static inline const silt_type *bind_type(const silt_bind *bind, int arg) {
    return bind->args[arg]->type;
}

/* NULL unless the argument is a constant other than NULL. */
static inline const silt_value *bind_constant(const silt_bind *bind, int arg) {
    const silt_expr *expr = bind->args[arg];
    return expr->kind == EXPR_CONSTANT && !expr->value.is_null ? &expr->value : NULL;
}

/* Gives the kernel a copy of `value`. */
#define BIND_DATA(bind, value) ((bind)->data = arena_copy((bind)->arena, &(value), sizeof(value)))

/* For kernels. */

#define call_fail(call, sqlstate, ...) silt_fail((call)->err, sqlstate, (call)->expr->at, __VA_ARGS__)
/* Each is false. */
bool call_overflow(const silt_call *call);
bool call_division_by_zero(const silt_call *call);

static inline int call_variant(const silt_call *call) {
    return call->expr->function->variant;
}

static inline void call_set_null(const silt_call *call, silt_column *out, size_t row) {
    column_set_null(call->arena, out, call->row_count, row);
}

static inline void call_set(const silt_call *call, silt_column *out, size_t row, silt_value value) {
    column_set(call->arena, out, call->row_count, row, value);
}

/* An integer, decimal or time of either width. */
static inline int128 column_wide(const silt_column *column, size_t row) {
    return column->type->storage == STORAGE_I128 ? column->i128[row] : column->i64[row];
}

static inline void column_set_wide(silt_column *column, size_t row, int128 number) {
    if (column->type->storage == STORAGE_I128)
        column->i128[row] = number;
    else
        column->i64[row] = (int64_t)number;
}

/* For a lazy kernel: an argument, of which only the rows with a 1 in `wanted` mean anything. NULL wants them all. */
MUST_USE bool call_evaluate(const silt_call *call, int arg, const uint8_t *wanted, silt_column *out);
/* Runs the kernel of `call->expr`, and keeps NULL rows from a strict one. */
MUST_USE bool call_run(const silt_call *call, silt_column *out);
/* The kernel that hands on its first argument. */
bool kernel_pass(const silt_call *call, silt_column *out);
