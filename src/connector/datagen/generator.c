#include "connector/datagen/generator.h"

#include "base/hash.h"
#include "column/decimal.h"
#include "column/packed.h"
#include "column/print.h"

/* A Weyl sequence, scrambled by multiplying it with itself. */
static inline uint64_t draw(uint64_t *state) {
    *state += UINT64_C(0x9e3779b97f4a7c15);
    uint128 product = (uint128)*state * (*state ^ UINT64_C(0xd1b54a32d192ed03));
    return hash_word((uint64_t)(product >> 64), (uint64_t)product);
}

/* From 0 up to, but not including, 1. */
static inline double draw_fraction(uint64_t *state) {
    return (double)(int64_t)(draw(state) >> 11) * 0x1p-53;
}

static inline int128 draw_between(uint64_t *state, int128 low, int128 high) {
    uint128 span = (uint128)high - (uint128)low;
    uint64_t bits = draw(state);
    if (LIKELY(span <= UINT64_MAX))
        return low + (int128)(bits * (span + 1) >> 64);
    return (int128)((uint128)low + ((uint128)bits << 64 | draw(state)) % (span + 1));
}

static double draw_real(const generator *plan, uint64_t *state) {
    double share = draw_fraction(state);
    double value = plan->real_low * (1 - share) + plan->real_high * share; /* high - low could overflow. */
    value = MIN(MAX(value, plan->real_low), plan->real_high);
    return plan->type->id == TYPE_FLOAT ? (float)value : value;
}

/* Eight hexadecimal digits from the low half of each byte. */
static inline uint64_t hex_digits(uint64_t bits) {
    const uint64_t ones = UINT64_C(0x0101010101010101);
    uint64_t nibbles = bits & ones * 15;
    uint64_t letters = (nibbles + ones * 6) >> 4 & ones;
    return nibbles + ones * '0' + letters * ('a' - '0' - 10);
}

static silt_text draw_text(const generator *plan, uint64_t *state, silt_arena *arena) {
    size_t length = (size_t)draw_between(state, plan->min_length, plan->max_length);
    char *bytes = arena_alloc(arena, length + 1);
    for (size_t i = 0; i < length; i += 2 * sizeof(uint64_t)) {
        uint64_t bits = draw(state);
        uint64_t words[2] = {hex_digits(bits), hex_digits(bits >> 4)};
        if (type_is_binary(plan->type)) {
            words[0] = bits;
            words[1] = draw(state);
        }
        memcpy(bytes + i, words, sizeof words);
    }
    return text_view_padded(bytes, length);
}

static silt_value draw_value(const generator *plan, const generator_context *context, uint64_t *state,
                             silt_arena *arena);

static int compare_keys(const void *a, const void *b, void *key_type) {
    return value_compare(key_type, a, b);
}

/* Keeps one entry for each key. Returns the items that are left. */
static size_t drop_repeated_keys(const silt_type *type, silt_value *items, size_t count) {
    const silt_type *key_type = type->fields[0].type;
    qsort_r(items, count / 2, 2 * sizeof *items, compare_keys, (void *)key_type);
    size_t kept = 0;
    for (size_t i = 0; i < count; i += 2) {
        if (kept && value_compare(key_type, &items[kept - 2], &items[i]) == 0)
            continue;
        items[kept] = items[i];
        items[kept + 1] = items[i + 1];
        kept += 2;
    }
    return kept;
}

static silt_text draw_nested(const generator *plan, const generator_context *context, uint64_t *state,
                             silt_arena *arena) {
    const silt_type *type = plan->type;
    size_t parts = (size_t)type->field_count;
    size_t count = type->id == TYPE_ROW ? parts : parts * (size_t)plan->max_length;
    silt_value *items = ARENA_ARRAY(arena, silt_value, count);
    for (size_t i = 0; i < count; i++)
        items[i] = draw_value(&plan->parts[i % parts], context, state, arena);
    for (size_t i = 1; type->id == TYPE_MULTISET && i < count; i += 2)
        items[i] = (silt_value){.i64 = (int64_t)draw_between(state, 1, 10)};
    if (type->id == TYPE_MAP || type->id == TYPE_MULTISET)
        count = drop_repeated_keys(type, items, count);
    return packed_make(arena, type, items, count);
}

static silt_value draw_value(const generator *plan, const generator_context *context, uint64_t *state,
                             silt_arena *arena) {
    const silt_type *type = plan->type;
    if (type->id == TYPE_NULL || (plan->null_rate > 0 && draw_fraction(state) < plan->null_rate))
        return NULL_VALUE;
    if (type->storage == STORAGE_TEXT)
        return (silt_value){.text = type_is_nested(type) ? draw_nested(plan, context, state, arena)
                                                         : draw_text(plan, state, arena)};
    switch (type->id) {
    case TYPE_BOOLEAN:
        return (silt_value){.boolean = draw(state) & 1};
    case TYPE_FLOAT:
    case TYPE_DOUBLE:
        return (silt_value){.f64 = draw_real(plan, state)};
    case TYPE_DATE:
        return (silt_value){.i64 = timestamp_days(context->local_now_us)};
    case TYPE_TIME:
        return timestamp_join(type, (timestamp_parts){timestamp_us_of_day(context->local_now_us), 0});
    case TYPE_TIMESTAMP: /* As in Flink, this is the clock in UTC. */
    case TYPE_TIMESTAMP_LTZ: {
        int64_t ms = context->now_us / US_PER_MS - (int64_t)draw_between(state, 0, plan->high);
        return timestamp_join(type, (timestamp_parts){ms * US_PER_MS, 0});
    }
    case TYPE_INTERVAL_TIME:
        return (silt_value){.i64 = (int64_t)draw_between(state, plan->low, plan->high) * US_PER_MS};
    default:
        return value_from_wide(type, draw_between(state, plan->low, plan->high));
    }
}

static silt_value sequence_value(const silt_type *type, int64_t number, silt_arena *arena) {
    char text[PRINT_MAX_SCALAR];
    if (type_is_string(type))
        return (silt_value){.text = text_copy(arena, text, (size_t)(print_integer(text, number) - text))};
    if (type_is_binary(type)) {
        uint64_t big_endian = __builtin_bswap64((uint64_t)number);
        return (silt_value){.text = text_copy(arena, (const char *)&big_endian, sizeof big_endian)};
    }
    if (type_is_floating(type))
        return (silt_value){.f64 = type->id == TYPE_FLOAT ? (float)number : (double)number};
    return value_from_wide(type, number * decimal_powers[type->scale]);
}

/* The usual columns, without a choice of type for each value. */
static void fill_exact_numbers(const generator *plan, uint64_t seed, uint64_t first_row, const uint32_t *rows,
                               size_t count, int64_t *out) {
    uint64_t low = (uint64_t)plan->low;
    uint64_t span = (uint64_t)plan->high - low;
    uint64_t unit = (uint64_t)decimal_powers[plan->type->scale];
    bool is_sequence = plan->is_sequence;
    for (size_t i = 0; i < count; i++) {
        uint64_t row = first_row + (rows ? rows[i] : i);
        if (is_sequence) {
            out[i] = (int64_t)((low + row) * unit);
        } else {
            uint64_t state = hash_word(seed, row);
            uint64_t bits = draw(&state);
            out[i] = (int64_t)(low + (uint64_t)(((uint128)bits * span + bits) >> 64));
        }
    }
}

silt_column generator_fill(const generator *plan, const generator_context *context, uint64_t first_row,
                           const uint32_t *rows, size_t count, silt_arena *arena) {
    silt_column column = column_new(arena, plan->type, count);
    if (type_is_numeric(plan->type) && plan->type->storage == STORAGE_I64 && plan->null_rate == 0) {
        fill_exact_numbers(plan, context->seed, first_row, rows, count, column.i64);
        return column;
    }
    for (size_t i = 0; i < count; i++) {
        uint64_t row = first_row + (rows ? rows[i] : i);
        uint64_t state = hash_word(context->seed, row);
        silt_value value = NULL_VALUE;
        if (!plan->is_sequence)
            value = draw_value(plan, context, &state, arena);
        else if (draw_fraction(&state) >= plan->null_rate)
            value = sequence_value(plan->type, (int64_t)(plan->low + row), arena);
        column_set(arena, &column, count, i, value);
    }
    return column;
}
