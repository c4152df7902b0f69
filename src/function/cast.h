/* function/cast.h: what the files that make up CAST share. Each `choose` sets the kernel and flags for one kind of
 * cast, of the only argument to `bind->type`. */
#pragma once

#include "column/parse.h"
#include "function/function.h"

void cast_choose_number(silt_bind *bind);
void cast_choose_time(silt_bind *bind);
void cast_choose_to_text(silt_bind *bind);
void cast_choose_from_text(silt_bind *bind);

static inline cast_mode cast_mode_of(const silt_expr *cast) {
    return (cast_mode)cast->function->variant;
}

/* A row cannot be converted. That makes it NULL in a TRY_CAST, and is an error otherwise. */
MUST_USE bool cast_reject(const silt_call *call, silt_column *out, size_t row, parse_status why);

typedef parse_status (*value_converter)(const silt_call *call, const silt_type *from, const silt_value *in,
                                        const silt_type *to, silt_value *out);

/* The loop of a cast that goes value by value. Both it and the converter are inlined. */
ALWAYS_INLINE bool cast_each(const silt_call *call, silt_column *out, value_converter convert) {
    const silt_column input = call->args[0];
    const silt_type *to = out->type;
    for (size_t i = 0; i < call->row_count; i++) {
        silt_value value = column_get(&input, i);
        silt_value result = {.i128 = 0};
        parse_status status = convert(call, input.type, &value, to, &result);
        if (LIKELY(status == PARSE_OK))
            call_set(call, out, i, result);
        else
            TRY(cast_reject(call, out, i, status));
    }
    return true;
}

/* A CAST to the type that the input has, which changes no value, but is no longer the input itself. */
const silt_expr *expr_idle_cast(const expr_env *env, const silt_expr *input, silt_span at);
