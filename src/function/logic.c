/* Three-valued logic. */
#include "function/function.h"
#include "function/mask.h"

/* The variant is the value that settles the answer: FALSE for AND, TRUE for OR. */
static bool connect(const silt_call *call, silt_column *out) {
    size_t count = call->row_count;
    uint8_t settling = (uint8_t)call_variant(call);
    uint8_t *restrict is_open = mask_new(call->arena, 1, count);
    uint8_t *has_null = NULL;
    for (int arg = 0; arg < call->arg_count; arg++) {
        silt_column term;
        TRY(call_evaluate(call, arg, is_open, &term));
        const uint8_t *values = term.booleans;
        const uint8_t *nulls = term.nulls;
        for (size_t i = 0; i < count; i++)
            is_open[i] &= (values[i] ^ settling) | (nulls ? nulls[i] : 0);
        has_null = mask_union(call->arena, has_null, term.nulls, count);
    }
    uint8_t *restrict result = out->booleans;
    for (size_t i = 0; i < count; i++)
        result[i] = is_open[i] ^ settling;
    if (has_null) {
        for (size_t i = 0; i < count; i++)
            is_open[i] &= has_null[i];
        out->nulls = is_open;
    }
    return true;
}

/* Leaves out constant terms that cannot change the answer, and gives the answer if one settles it. */
static bool bind_connective(silt_bind *bind) {
    const silt_expr *first = bind->args[0];
    int kept = 0;
    for (int i = 0; i < bind->arg_count; i++) {
        const silt_value *constant = bind_constant(bind, i);
        if (!constant)
            bind->args[kept++] = bind->args[i];
        else if (constant->boolean == bind->function->variant)
            bind->replacement = bind->args[i];
    }
    bind->arg_count = kept;
    if (!bind->replacement && kept < 2)
        bind->replacement = kept ? bind->args[0] : first;
    return true;
}

static bool negate(const silt_call *call, silt_column *out) {
    const uint8_t *values = call->args[0].booleans;
    uint8_t *restrict result = out->booleans;
    size_t count = call->row_count;
    for (size_t i = 0; i < count; i++)
        result[i] = !values[i];
    return true;
}

enum { IS_FALSE = 0, IS_TRUE = 1, IS_NOT = 2 };

static bool test_truth(const silt_call *call, silt_column *out) {
    size_t count = call->row_count;
    const uint8_t *values = call->args[0].booleans;
    const uint8_t *nulls = mask_of_nulls(call->arena, &call->args[0], count);
    uint8_t *restrict result = out->booleans;
    uint8_t wanted = call_variant(call) & IS_TRUE;
    uint8_t is_negated = (call_variant(call) & IS_NOT) != 0;
    for (size_t i = 0; i < count; i++)
        result[i] = ((values[i] == wanted) & !nulls[i]) ^ is_negated;
    return true;
}

#define CONNECTIVE(settling)                                                                                           \
    .signature = "(a BOOLEAN, b BOOLEAN...) -> BOOLEAN", .flags = FUNCTION_OPERATOR | FUNCTION_LAZY,                   \
    .kernel = connect, .bind = bind_connective, .variant = (settling)
#define TRUTH_TEST(how)                                                                                                \
    .signature = "(x BOOLEAN) -> BOOLEAN", .flags = FUNCTION_POSTFIX | FUNCTION_TAKES_NULL, .kernel = test_truth,      \
    .variant = (how)

const silt_function logic_functions[] = {
    {.name = "AND",
     CONNECTIVE(false),
     .summary = "Whether both hold. Where a is FALSE, b cannot fail.",
     .example = "TRUE AND FALSE",
     .example_result = "FALSE"},
    {.name = "OR",
     CONNECTIVE(true),
     .summary = "Whether either holds. Where a is TRUE, b cannot fail.",
     .example = "TRUE OR FALSE",
     .example_result = "TRUE"},
    {.name = "NOT",
     .signature = "(x BOOLEAN) -> BOOLEAN",
     .flags = FUNCTION_OPERATOR,
     .kernel = negate,
     .summary = "The opposite of x.",
     .example = "NOT TRUE",
     .example_result = "FALSE"},
    {.name = "IS TRUE",
     TRUTH_TEST(IS_TRUE),
     .summary = "Whether x is TRUE. Never NULL.",
     .example = "TRUE IS TRUE",
     .example_result = "TRUE"},
    {.name = "IS NOT TRUE",
     TRUTH_TEST(IS_NOT | IS_TRUE),
     .summary = "Whether x is FALSE or NULL.",
     .example = "TRUE IS NOT TRUE",
     .example_result = "FALSE"},
    {.name = "IS FALSE",
     TRUTH_TEST(IS_FALSE),
     .summary = "Whether x is FALSE. Never NULL.",
     .example = "TRUE IS FALSE",
     .example_result = "FALSE"},
    {.name = "IS NOT FALSE",
     TRUTH_TEST(IS_NOT | IS_FALSE),
     .summary = "Whether x is TRUE or NULL.",
     .example = "TRUE IS NOT FALSE",
     .example_result = "TRUE"},
    {0},
};
