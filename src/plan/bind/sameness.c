#include "plan/bind/sameness.h"

#include "function/function.h"

#include <math.h>

static bool canonical_bits(const silt_call *call, silt_column *out) {
    for (size_t i = 0; i < call->row_count; i++) {
        double value = call->args[0].f64[i];
        value = isnan(value) ? NAN : value + 0.0; /* The sum turns -0.0 into 0.0. */
        memcpy(&out->i64[i], &value, sizeof value);
    }
    return true;
}

const silt_expr *bind_identity(const expr_env *env, const silt_expr *value) {
    static const silt_function bits_function = {.name = "BITS", .kernel = canonical_bits};
    if (value->type->id != TYPE_FLOAT && value->type->id != TYPE_DOUBLE)
        return value;
    silt_bind bind = bind_start(env, &bits_function, &value, 1, value->at, NULL);
    bind.type = &type_bigint;
    return bind_finish(&bind);
}
