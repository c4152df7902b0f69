/* MIN, MAX, FIRST_VALUE and LAST_VALUE, and their kernels for insert-only input, which keep just the answer. */
#include "function/aggregate/pick.h"

#include "function/aggregate/cell.h"

ALWAYS_INLINE void replace(accumulator *acc, value_cell *cell, const silt_column *values, size_t row,
                           silt_storage storage) {
    cell_release(acc->heap, cell, storage);
    *cell = cell_keep(acc->heap, values, row, storage);
}

ALWAYS_INLINE void keep_extreme(accumulator *acc, value_cell *cell, const silt_column *values, size_t row, int weight,
                                pick_rule rule, silt_storage storage) {
    value_cell offer = cell_of(values, row, storage);
    if (storage == STORAGE_TEXT && UNLIKELY(cell_has_long_text(cell, storage) || cell_has_long_text(&offer, storage) ||
                                            type_is_nested(values->type))) {
        if (weight == WEIGHT_SKIP)
            return;
        int direction = rule == PICK_LEAST ? 1 : -1;
        if (cell_is_empty(cell) || cell_compare(acc->heap, cell, values, row, storage) * direction > 0)
            replace(acc, cell, values, row, storage);
        return;
    }
    /* No branch: in a small group a new extreme is too frequent to predict. */
    uint128 held = cell_rank(cell, storage);
    uint128 offered = cell_rank(&offer, storage);
    uint64_t wins = cell_is_empty(cell) | (rule == PICK_LEAST ? offered < held : offered > held);
    uint64_t mask = -(wins & (uint64_t)weight);
    cell->words[0] ^= (cell->words[0] ^ offer.words[0]) & mask;
    cell->words[1] ^= (cell->words[1] ^ offer.words[1]) & mask;
}

ALWAYS_INLINE void pick_apply(accumulator *acc, value_cell *cell, const silt_column *values, size_t row, int weight,
                              pick_rule rule, silt_storage storage) {
    if (rule == PICK_LEAST || rule == PICK_GREATEST)
        keep_extreme(acc, cell, values, row, weight, rule, storage);
    else if (weight != WEIGHT_SKIP && (rule == PICK_LAST || cell_is_empty(cell)))
        replace(acc, cell, values, row, storage);
}

ALWAYS_INLINE void pick_merge(accumulator *acc, value_cell *cell, const value_cell *other, pick_rule rule,
                              silt_storage storage) {
    silt_value value = cell_value(acc->heap, other, storage);
    if (!value.is_null)
        pick_apply(acc, cell, &(silt_column){.type = acc->input, .values = &value.text}, 0, WEIGHT_ADD, rule, storage);
}

static void release_text(accumulator *acc, void *state) {
    cell_release(acc->heap, state, STORAGE_TEXT);
}

#define PICK_KERNELS(name, rule, storage, release)                                                                     \
    ALWAYS_INLINE void name##_apply(accumulator *acc, void *state, const silt_column *args, size_t row, int weight) {  \
        pick_apply(acc, state, args, row, weight, rule, storage);                                                      \
    }                                                                                                                  \
    ALWAYS_INLINE void name##_read(accumulator *acc, const void *state, silt_column *out, size_t row) {                \
        cell_write(acc->heap, state, storage, out, row);                                                               \
    }                                                                                                                  \
    static void name##_merge(accumulator *acc, void *state, const void *other) {                                       \
        pick_merge(acc, state, other, rule, storage);                                                                  \
    }                                                                                                                  \
    ACCUMULATOR_KERNELS(name, value_cell, name##_apply, name##_read, release, .merge = name##_merge)

/* Defines name_choose, over kernels for each storage class. */
#define PICK_FUNCTION(name, rule)                                                                                      \
    PICK_KERNELS(name##_bool, rule, STORAGE_BOOL, NULL);                                                               \
    PICK_KERNELS(name##_i64, rule, STORAGE_I64, NULL);                                                                 \
    PICK_KERNELS(name##_f64, rule, STORAGE_F64, NULL);                                                                 \
    PICK_KERNELS(name##_i128, rule, STORAGE_I128, NULL);                                                               \
    PICK_KERNELS(name##_text, rule, STORAGE_TEXT, release_text);                                                       \
    static const accumulator_kernels *name##_choose(const silt_type *input, bool retracts) {                           \
        static const accumulator_kernels *const by_storage[] = {                                                       \
            [STORAGE_BOOL] = &name##_bool, [STORAGE_I64] = &name##_i64,   [STORAGE_F64] = &name##_f64,                 \
            [STORAGE_I128] = &name##_i128, [STORAGE_TEXT] = &name##_text,                                              \
        };                                                                                                             \
        return retracts ? revocable_pick_kernels(rule) : by_storage[input->storage];                                   \
    }

PICK_FUNCTION(min, PICK_LEAST)
PICK_FUNCTION(max, PICK_GREATEST)
PICK_FUNCTION(first, PICK_FIRST)
PICK_FUNCTION(last, PICK_LAST)

static const silt_type *any_type(silt_arena *arena, const silt_type *input) {
    (void)arena;
    return input;
}

static const silt_type *ordered_type(silt_arena *arena, const silt_type *input) {
    (void)arena;
    return input->id == TYPE_MAP || input->id == TYPE_MULTISET ? NULL : input;
}

const aggregate_function min_aggregate = {
    .name = "MIN",
    .signature = "(x T) -> T",
    .summary = "The least value.",
    .example = "MIN(x)",
    .example_result = "1",
    .min_args = 1,
    .max_args = 1,
    .ignores_duplicates = true,
    .result_type = ordered_type,
    .takes = "a value that can be sorted",
    .choose = min_choose,
};

const aggregate_function max_aggregate = {
    .name = "MAX",
    .signature = "(x T) -> T",
    .summary = "The greatest value.",
    .example = "MAX(x)",
    .example_result = "3",
    .min_args = 1,
    .max_args = 1,
    .ignores_duplicates = true,
    .result_type = ordered_type,
    .takes = "a value that can be sorted",
    .choose = max_choose,
};

const aggregate_function first_value_aggregate = {
    .name = "FIRST_VALUE",
    .signature = "(x T) -> T",
    .summary = "The first value to arrive that is not NULL.",
    .example = "FIRST_VALUE(x)",
    .example_result = "3",
    .min_args = 1,
    .max_args = 1,
    .needs_order = true,
    .result_type = any_type,
    .choose = first_choose,
};

const aggregate_function last_value_aggregate = {
    .name = "LAST_VALUE",
    .signature = "(x T) -> T",
    .summary = "The last value to arrive that is not NULL.",
    .example = "LAST_VALUE(x) FILTER (WHERE x < 3)",
    .example_result = "1",
    .min_args = 1,
    .max_args = 1,
    .needs_order = true,
    .result_type = any_type,
    .choose = last_choose,
};
