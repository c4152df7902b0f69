/* Functions of doubles. */
#include "function/function.h"

#include <math.h>

static bool power(const silt_call *call, silt_column *out) {
    for (size_t i = 0; i < call->row_count; i++)
        out->f64[i] = pow(call->args[0].f64[i], call->args[1].f64[i]);
    return true;
}

static bool square_root(const silt_call *call, silt_column *out) {
    for (size_t i = 0; i < call->row_count; i++)
        out->f64[i] = sqrt(call->args[0].f64[i]);
    return true;
}

const silt_function math_functions[] = {
    {.name = "POWER",
     .alias = "POW",
     .signature = "(base DOUBLE, exponent DOUBLE) -> DOUBLE",
     .flags = FUNCTION_COSTLY,
     .kernel = power,
     .summary = "The base raised to the exponent.",
     .example = "POWER(2, 10)",
     .example_result = "1024.0"},
    {.name = "SQRT",
     .signature = "(x DOUBLE) -> DOUBLE",
     .kernel = square_root,
     .summary = "The square root. NaN for a negative number.",
     .example = "SQRT(2.25)",
     .example_result = "1.5"},
    {0},
};
