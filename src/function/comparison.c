/* Comparisons. Doubles compare as in Java: NaN is neither equal to anything, nor less, nor greater. */
#include "column/decimal.h"
#include "function/coerce.h"
#include "function/mask.h"
#include "function/nested.h"

/* An operator's variant is a relation, perhaps with its sides swapped or its answer negated. */
enum { EQUAL, LESS, AT_MOST, RELATION = 3, SWAPPED = 4, NEGATED = 8 };

#define RELATE(relation, a, b) ((relation) == EQUAL ? (a) == (b) : (relation) == LESS ? (a) < (b) : (a) <= (b))

ALWAYS_INLINE bool relate(silt_storage storage, int relation, const silt_column *a, const silt_column *b, size_t i) {
    switch (storage) {
    case STORAGE_BOOL:
        return RELATE(relation, a->booleans[i], b->booleans[i]);
    case STORAGE_I64:
        return RELATE(relation, a->i64[i], b->i64[i]);
    case STORAGE_F64:
        return RELATE(relation, a->f64[i], b->f64[i]);
    case STORAGE_I128:
        return RELATE(relation, a->i128[i], b->i128[i]);
    case STORAGE_TEXT:
        break;
    }
    if (relation == EQUAL)
        return text_equal(&a->texts[i], &b->texts[i]);
    int order = text_compare(&a->texts[i], &b->texts[i]);
    return RELATE(relation, order, 0);
}

ALWAYS_INLINE void relate_rows(silt_storage storage, int relation, const silt_call *call, uint8_t *restrict result) {
    bool is_swapped = call_variant(call) & SWAPPED;
    uint8_t is_negated = (call_variant(call) & NEGATED) != 0;
    const silt_column a = call->args[is_swapped];
    const silt_column b = call->args[!is_swapped];
    size_t count = call->row_count;
    for (size_t i = 0; i < count; i++)
        result[i] = relate(storage, relation, &a, &b, i) ^ is_negated;
}

ALWAYS_INLINE void compare_stored(silt_storage storage, const silt_call *call, uint8_t *result) {
    int relation = call_variant(call) & RELATION;
    if (relation == EQUAL)
        relate_rows(storage, EQUAL, call, result);
    else if (relation == LESS)
        relate_rows(storage, LESS, call, result);
    else
        relate_rows(storage, AT_MOST, call, result);
}

VECTORISED static bool compare_alike(const silt_call *call, silt_column *out) {
    switch (call->args[0].type->storage) {
    case STORAGE_BOOL:
        compare_stored(STORAGE_BOOL, call, out->booleans);
        break;
    case STORAGE_I64:
        compare_stored(STORAGE_I64, call, out->booleans);
        break;
    case STORAGE_F64:
        compare_stored(STORAGE_F64, call, out->booleans);
        break;
    case STORAGE_I128:
        compare_stored(STORAGE_I128, call, out->booleans);
        break;
    case STORAGE_TEXT:
        compare_stored(STORAGE_TEXT, call, out->booleans);
        break;
    }
    return true;
}

/* A short text equals only a view with the same bits, so there is no pointer to follow and no branch. */
VECTORISED static bool equals_short_text(const silt_call *call, silt_column *out) {
    const silt_text *texts = call->args[0].texts;
    const silt_text wanted = call->args[1].texts[0];
    uint8_t is_negated = (call_variant(call) & NEGATED) != 0;
    uint8_t *restrict result = out->booleans;
    for (size_t i = 0, count = call->row_count; i < count; i++)
        result[i] = (((texts[i].words[0] ^ wanted.words[0]) | (texts[i].words[1] ^ wanted.words[1])) == 0) ^ is_negated;
    return true;
}

static bool is_equality_with_short_text(const silt_bind *bind) {
    const silt_value *constant = bind_constant(bind, 1);
    return (bind->function->variant & RELATION) == EQUAL && bind_type(bind, 1)->storage == STORAGE_TEXT && constant &&
           constant->text.length <= TEXT_INLINE;
}

/* For nested values, and for decimals that no type holds both of. */
static bool compare_values(const silt_call *call, silt_column *out) {
    int variant = call_variant(call);
    const silt_column *a = &call->args[(variant & SWAPPED) != 0];
    const silt_column *b = &call->args[(variant & SWAPPED) == 0];
    for (size_t i = 0; i < call->row_count; i++) {
        silt_value left = column_get(a, i);
        silt_value right = column_get(b, i);
        int order;
        if (left.is_null || right.is_null)
            order = 0;
        else if (!type_is_nested(a->type))
            order = decimal_compare(column_wide(a, i), a->type->scale, column_wide(b, i), b->type->scale);
        else if ((variant & RELATION) == EQUAL)
            order = !values_equal(a->type, &left, &right);
        else
            order = value_compare(a->type, &left, &right);
        out->booleans[i] = RELATE(variant & RELATION, order, 0) != ((variant & NEGATED) != 0);
    }
    return true;
}

static bool bind_comparison(silt_bind *bind) {
    TRY(bind_comparable(bind, 0, 1, (bind->function->variant & RELATION) != EQUAL));
    const silt_type *type = bind_type(bind, 0);
    bool is_plain = !type_is_nested(type) && types_held_alike(type, bind_type(bind, 1));
    silt_kernel plain = is_equality_with_short_text(bind) ? equals_short_text : compare_alike;
    bind->kernel = is_plain ? plain : compare_values;
    bind->flags |= is_plain ? 0 : FUNCTION_COSTLY;
    return true;
}

static bool compare_with_nulls(const silt_call *call, silt_column *out) {
    const silt_kernel *compare = call->data;
    TRY((*compare)(call, out));
    size_t count = call->row_count;
    const uint8_t *left = mask_of_nulls(call->arena, &call->args[0], count);
    const uint8_t *right = mask_of_nulls(call->arena, &call->args[1], count);
    uint8_t *restrict result = out->booleans;
    uint8_t is_negated = (call_variant(call) & NEGATED) != 0;
    for (size_t i = 0; i < count; i++)
        result[i] = left[i] | right[i] ? (left[i] & right[i]) ^ is_negated : result[i];
    return true;
}

static bool bind_distinct(silt_bind *bind) {
    TRY(bind_comparison(bind));
    BIND_DATA(bind, bind->kernel);
    bind->kernel = compare_with_nulls;
    return true;
}

static bool is_null(const silt_call *call, silt_column *out) {
    size_t count = call->row_count;
    const uint8_t *nulls = mask_of_nulls(call->arena, &call->args[0], count);
    uint8_t *restrict result = out->booleans;
    uint8_t is_negated = call_variant(call) == NEGATED;
    for (size_t i = 0; i < count; i++)
        result[i] = nulls[i] ^ is_negated;
    return true;
}

#define COMPARISON(how)                                                                                                \
    .signature = "(a ANY, b ANY) -> BOOLEAN", .flags = FUNCTION_OPERATOR, .bind = bind_comparison, .variant = (how)
#define DISTINCTION(how)                                                                                               \
    .signature = "(a ANY, b ANY) -> BOOLEAN", .flags = FUNCTION_OPERATOR | FUNCTION_TAKES_NULL, .bind = bind_distinct, \
    .variant = (how)
#define NULL_TEST(how)                                                                                                 \
    .signature = "(x ANY) -> BOOLEAN", .flags = FUNCTION_POSTFIX | FUNCTION_TAKES_NULL, .kernel = is_null,             \
    .variant = (how)

const silt_function comparison_functions[] = {
    {.name = "=",
     COMPARISON(EQUAL),
     .summary = "Whether a equals b. Both must be of like types.",
     .example = "1 = 1.0",
     .example_result = "TRUE"},
    {.name = "<>",
     .alias = "!=",
     COMPARISON(EQUAL | NEGATED),
     .summary = "Whether a differs from b.",
     .example = "'a' <> 'A'",
     .example_result = "TRUE"},
    {.name = "<",
     COMPARISON(LESS),
     .summary = "Whether a is less than b. Strings go by code points.",
     .example = "'B' < 'a'",
     .example_result = "TRUE"},
    {.name = "<=",
     COMPARISON(AT_MOST),
     .summary = "Whether a is at most b.",
     .example = "2 <= 2",
     .example_result = "TRUE"},
    {.name = ">",
     COMPARISON(LESS | SWAPPED),
     .summary = "Whether a is greater than b.",
     .example = "DATE '2026-05-02' > '2026-05-01'",
     .example_result = "TRUE"},
    {.name = ">=",
     COMPARISON(AT_MOST | SWAPPED),
     .summary = "Whether a is at least b.",
     .example = "1 >= 2",
     .example_result = "FALSE"},
    {.name = "IS DISTINCT FROM",
     DISTINCTION(EQUAL | NEGATED),
     .summary = "Whether a differs from b, with NULL as a value like any other.",
     .example = "1 IS DISTINCT FROM NULL",
     .example_result = "TRUE"},
    {.name = "IS NOT DISTINCT FROM",
     DISTINCTION(EQUAL),
     .summary = "Whether a equals b, with NULL as a value like any other.",
     .example = "1 IS NOT DISTINCT FROM NULL",
     .example_result = "FALSE"},
    {.name = "IS NULL",
     .alias = "IS UNKNOWN",
     NULL_TEST(0),
     .summary = "Whether x is NULL.",
     .example = "1 IS NULL",
     .example_result = "FALSE"},
    {.name = "IS NOT NULL",
     .alias = "IS NOT UNKNOWN",
     NULL_TEST(NEGATED),
     .summary = "Whether x has a value.",
     .example = "1 IS NOT NULL",
     .example_result = "TRUE"},
    {0},
};
