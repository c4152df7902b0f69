/* Functions of doubles. Outside its domain a function gives NaN or an infinity. */
#include "function/function.h"

#include <math.h>

static double logarithm(double base, double x) {
    return log(x) / log(base);
}

/* Not log2, whose last digit often differs from Flink's. */
static double binary_logarithm(double x) {
    return logarithm(2, x);
}

static double cotangent(double x) {
    return 1 / tan(x);
}

static double to_degrees(double radians) {
    return radians * (180 / M_PI);
}

static double to_radians(double degrees) {
    return degrees * (M_PI / 180);
}

#define KERNEL(function, ...)                                                                                          \
    static bool each_##function(const silt_call *call, silt_column *out) {                                             \
        for (size_t i = 0; i < call->row_count; i++)                                                                   \
            out->f64[i] = function(__VA_ARGS__);                                                                       \
        return true;                                                                                                   \
    }
#define UNARY(function) KERNEL(function, call->args[0].f64[i])
#define BINARY(function) KERNEL(function, call->args[0].f64[i], call->args[1].f64[i])

UNARY(sqrt)
UNARY(exp)
UNARY(log)
UNARY(binary_logarithm)
UNARY(log10)
UNARY(sin)
UNARY(cos)
UNARY(tan)
UNARY(cotangent)
UNARY(asin)
UNARY(acos)
UNARY(atan)
UNARY(sinh)
UNARY(cosh)
UNARY(tanh)
UNARY(to_degrees)
UNARY(to_radians)
BINARY(pow)
BINARY(atan2)
BINARY(logarithm)

enum { PI, EULER };

static bool bind_number(silt_bind *bind) {
    silt_value value = {.f64 = bind->function->variant == PI ? M_PI : M_E};
    bind->replacement = expr_constant(bind->arena, &type_double, value, bind->at);
    return true;
}

const silt_function math_functions[] = {
    {.name = "POWER",
     .alias = "POW",
     .signature = "(base DOUBLE, exponent DOUBLE) -> DOUBLE",
     .flags = FUNCTION_COSTLY,
     .kernel = each_pow,
     .summary = "The base raised to the exponent.",
     .example = "POWER(2, 10)",
     .example_result = "1024.0"},
    {.name = "SQRT",
     .signature = "(x DOUBLE) -> DOUBLE",
     .kernel = each_sqrt,
     .summary = "The square root. NaN for a negative number.",
     .example = "SQRT(2.25)",
     .example_result = "1.5"},
    {.name = "EXP",
     .signature = "(x DOUBLE) -> DOUBLE",
     .flags = FUNCTION_COSTLY,
     .kernel = each_exp,
     .summary = "e raised to x.",
     .example = "EXP(0)",
     .example_result = "1.0"},
    {.name = "LN",
     .signature = "(x DOUBLE) -> DOUBLE",
     .flags = FUNCTION_COSTLY,
     .kernel = each_log,
     .summary = "The natural logarithm.",
     .example = "LN(1)",
     .example_result = "0.0"},
    {.name = "LOG",
     .signature = "(x DOUBLE) -> DOUBLE",
     .flags = FUNCTION_COSTLY,
     .kernel = each_log,
     .summary = "The natural logarithm.",
     .example = "LOG(E())",
     .example_result = "1.0"},
    {.name = "LOG",
     .signature = "(base DOUBLE, x DOUBLE) -> DOUBLE",
     .flags = FUNCTION_COSTLY,
     .kernel = each_logarithm,
     .summary = "The logarithm to that base.",
     .example = "LOG(3, 9)",
     .example_result = "2.0"},
    {.name = "LOG2",
     .signature = "(x DOUBLE) -> DOUBLE",
     .flags = FUNCTION_COSTLY,
     .kernel = each_binary_logarithm,
     .summary = "The logarithm to base 2.",
     .example = "LOG2(8)",
     .example_result = "3.0"},
    {.name = "LOG10",
     .signature = "(x DOUBLE) -> DOUBLE",
     .flags = FUNCTION_COSTLY,
     .kernel = each_log10,
     .summary = "The logarithm to base 10.",
     .example = "LOG10(1000)",
     .example_result = "3.0"},
    {.name = "SIN",
     .signature = "(x DOUBLE) -> DOUBLE",
     .flags = FUNCTION_COSTLY,
     .kernel = each_sin,
     .summary = "The sine of an angle in radians.",
     .example = "SIN(PI() / 2)",
     .example_result = "1.0"},
    {.name = "COS",
     .signature = "(x DOUBLE) -> DOUBLE",
     .flags = FUNCTION_COSTLY,
     .kernel = each_cos,
     .summary = "The cosine.",
     .example = "COS(0)",
     .example_result = "1.0"},
    {.name = "TAN",
     .signature = "(x DOUBLE) -> DOUBLE",
     .flags = FUNCTION_COSTLY,
     .kernel = each_tan,
     .summary = "The tangent.",
     .example = "TAN(0)",
     .example_result = "0.0"},
    {.name = "COT",
     .signature = "(x DOUBLE) -> DOUBLE",
     .flags = FUNCTION_COSTLY,
     .kernel = each_cotangent,
     .summary = "The cotangent.",
     .example = "ROUND(COT(1), 3)",
     .example_result = "0.642"},
    {.name = "ASIN",
     .signature = "(x DOUBLE) -> DOUBLE",
     .flags = FUNCTION_COSTLY,
     .kernel = each_asin,
     .summary = "The arc sine, in radians.",
     .example = "DEGREES(ASIN(1))",
     .example_result = "90.0"},
    {.name = "ACOS",
     .signature = "(x DOUBLE) -> DOUBLE",
     .flags = FUNCTION_COSTLY,
     .kernel = each_acos,
     .summary = "The arc cosine.",
     .example = "ACOS(1)",
     .example_result = "0.0"},
    {.name = "ATAN",
     .signature = "(x DOUBLE) -> DOUBLE",
     .flags = FUNCTION_COSTLY,
     .kernel = each_atan,
     .summary = "The arc tangent.",
     .example = "DEGREES(ATAN(1))",
     .example_result = "45.0"},
    {.name = "SINH",
     .signature = "(x DOUBLE) -> DOUBLE",
     .flags = FUNCTION_COSTLY,
     .kernel = each_sinh,
     .summary = "The hyperbolic sine.",
     .example = "SINH(0)",
     .example_result = "0.0"},
    {.name = "COSH",
     .signature = "(x DOUBLE) -> DOUBLE",
     .flags = FUNCTION_COSTLY,
     .kernel = each_cosh,
     .summary = "The hyperbolic cosine.",
     .example = "COSH(0)",
     .example_result = "1.0"},
    {.name = "TANH",
     .signature = "(x DOUBLE) -> DOUBLE",
     .flags = FUNCTION_COSTLY,
     .kernel = each_tanh,
     .summary = "The hyperbolic tangent.",
     .example = "TANH(100)",
     .example_result = "1.0"},
    {.name = "DEGREES",
     .signature = "(x DOUBLE) -> DOUBLE",
     .kernel = each_to_degrees,
     .summary = "Radians as degrees.",
     .example = "DEGREES(PI())",
     .example_result = "180.0"},
    {.name = "RADIANS",
     .signature = "(x DOUBLE) -> DOUBLE",
     .kernel = each_to_radians,
     .summary = "Degrees as radians.",
     .example = "RADIANS(180) = PI()",
     .example_result = "TRUE"},
    {.name = "ATAN2",
     .signature = "(y DOUBLE, x DOUBLE) -> DOUBLE",
     .flags = FUNCTION_COSTLY,
     .kernel = each_atan2,
     .summary = "The angle of the point (x, y), in radians.",
     .example = "DEGREES(ATAN2(1, 0))",
     .example_result = "90.0"},
    {.name = "PI",
     .signature = "() -> DOUBLE",
     .bind = bind_number,
     .variant = PI,
     .summary = "The ratio of a circle's circumference to its diameter.",
     .example = "PI()",
     .example_result = "3.141592653589793"},
    {.name = "E",
     .signature = "() -> DOUBLE",
     .bind = bind_number,
     .variant = EULER,
     .summary = "The base of the natural logarithm.",
     .example = "E()",
     .example_result = "2.718281828459045"},
    {0},
};
