/* PERCENTILE. The values are kept sorted in a counted list, so a rank is found in logarithmic time. With frequencies,
 * it is found by adding them up. The values of a large group wait until a result is wanted, and go in sorted, which
 * spares cache misses. */
#include "column/packed.h"
#include "function/aggregate/accumulator.h"
#include "function/aggregate/cell.h"

enum { ARG_VALUE, ARG_SHARE, ARG_FREQUENCY };
enum { LARGE_GROUP = 32, MOST_WAITING = 1 << 16 };

typedef struct {
    int64_t key;
    int64_t frequency;
} ranked_item;

typedef struct {
    state_list sorted;  /* An item for each row or, with frequencies, for each value. */
    int64_t total;      /* Of their frequencies. */
    state_list waiting; /* In no order. */
    value_cell share;   /* A DOUBLE, or an array of them. */
} distribution;

/* Between a double's bits and an integer that sorts as it does, either way. */
static int64_t flip_negative(int64_t bits) {
    return bits < 0 ? bits ^ INT64_MAX : bits;
}

static void change_frequency(accumulator *acc, distribution *values, int64_t key, int64_t change) {
    uint64_t end = list_count_up_to(&acc->items, &values->sorted, key);
    ranked_item last = {0};
    if (end)
        last = *(const ranked_item *)list_read(&acc->items, &values->sorted, end - 1);
    int64_t present = last.key == key ? last.frequency : 0;
    if (change < 0 && present + change < 0) {
        acc->unmatched++;
        return;
    }
    if (change > INT64_MAX - values->total) {
        accumulator_fail(acc, SILT_OUT_OF_RANGE, "the frequencies add up to more than a BIGINT holds");
        return;
    }
    values->total += change;
    if (change > 0 && (!present || acc->call->args.count <= ARG_FREQUENCY))
        *(ranked_item *)list_insert(&acc->items, &values->sorted, end) = (ranked_item){key, change};
    else if (present + change == 0)
        list_erase(&acc->items, &values->sorted, end - 1, 1);
    else
        ((ranked_item *)list_write(&acc->items, &values->sorted, end - 1))->frequency += change;
}

/* A radix sort, which passes over the bytes in which all keys agree. Returns whichever array has the result. */
static ranked_item *sort_items(ranked_item *items, ranked_item *spare, size_t count) {
    uint64_t varying = 0;
    for (size_t i = 0; i < count; i++)
        varying |= (uint64_t)(items[i].key ^ items[0].key);
    for (unsigned shift = 0; shift < 64; shift += 8) {
        if (!(uint8_t)(varying >> shift))
            continue;
        size_t starts[UINT8_MAX + 2] = {0};
        for (size_t i = 0; i < count; i++)
            starts[(uint8_t)(((uint64_t)items[i].key ^ CELL_SIGN) >> shift) + 1]++;
        for (size_t i = 1; i <= UINT8_MAX; i++)
            starts[i] += starts[i - 1];
        for (size_t i = 0; i < count; i++)
            spare[starts[(uint8_t)(((uint64_t)items[i].key ^ CELL_SIGN) >> shift)]++] = items[i];
        ranked_item *sorted = spare;
        spare = items;
        items = sorted;
    }
    return items;
}

static void admit_waiting(accumulator *acc, distribution *values) {
    const size_t count = values->waiting.count;
    if (count == 0)
        return;
    const size_t pins = heap_pins(acc->heap);
    ranked_item *items = memory_resize(NULL, 2 * count * sizeof *items);
    for (size_t i = 0; i < count; i++)
        items[i] = *(const ranked_item *)list_read(&acc->items, &values->waiting, i);
    list_erase(&acc->items, &values->waiting, 0, count);
    const ranked_item *sorted = count > LARGE_GROUP ? sort_items(items, items + count, count) : items;
    for (size_t i = 0; i < count; i++) {
        change_frequency(acc, values, sorted[i].key, sorted[i].frequency);
        heap_unpin(acc->heap, pins);
    }
    free(items);
}

static void percentile_apply(accumulator *acc, void *state, const silt_column *args, size_t row, int weight) {
    distribution *values = state;
    int64_t frequency = acc->call->args.count > ARG_FREQUENCY ? args[ARG_FREQUENCY].i64[row] : 1;
    if (weight == WEIGHT_SKIP || frequency <= 0 || acc->failure)
        return;
    if (cell_is_empty(&values->share))
        values->share = cell_keep_nullable(acc->heap, &args[ARG_SHARE], row);
    int64_t key = isnan(args[ARG_VALUE].f64[row]) ? INT64_MAX : flip_negative(args[ARG_VALUE].i64[row]);
    if (weight == WEIGHT_RETRACT || values->waiting.count == MOST_WAITING)
        admit_waiting(acc, values);
    if (weight == WEIGHT_RETRACT || values->sorted.count < LARGE_GROUP)
        change_frequency(acc, values, key, frequency * weight);
    else
        *(ranked_item *)list_insert(&acc->items, &values->waiting, values->waiting.count) =
            (ranked_item){key, frequency};
}

static void percentile_release(accumulator *acc, void *state) {
    distribution *values = state;
    cell_release(acc->heap, &values->share, acc->call->type->storage);
    if (values->sorted.count)
        list_erase(&acc->items, &values->sorted, 0, values->sorted.count);
    if (values->waiting.count)
        list_erase(&acc->items, &values->waiting, 0, values->waiting.count);
}

static uint64_t index_of_rank(const accumulator *acc, const distribution *values, int64_t rank) {
    if ((uint64_t)values->total == values->sorted.count)
        return (uint64_t)rank;
    for (uint64_t first = 0;;) {
        size_t run = 0;
        state_ref ref = list_locate(&acc->items, &values->sorted, first, &run);
        const ranked_item *items = heap_read(acc->heap, ref, run * sizeof *items);
        for (size_t i = 0; i < run; i++) {
            rank -= items[i].frequency;
            if (rank < 0)
                return first + i;
        }
        first += run;
    }
}

static double value_at(const accumulator *acc, const distribution *values, double rank) {
    int64_t last = values->total - 1;
    uint64_t index = index_of_rank(acc, values, rank < (double)last ? (int64_t)rank : last);
    const ranked_item *item = list_read(&acc->items, &values->sorted, index);
    return (silt_value){.i64 = flip_negative(item->key)}.f64;
}

static bool is_share(silt_value share) {
    return !share.is_null && share.f64 >= 0 && share.f64 <= 1;
}

static silt_value interpolate(accumulator *acc, const distribution *values, silt_value share) {
    if (!is_share(share)) {
        accumulator_fail(acc, SILT_BAD_PARAMETER, "a percentage must be between 0.0 and 1.0");
        return NULL_VALUE;
    }
    double rank = (double)(values->total - 1) * share.f64;
    double below = value_at(acc, values, floor(rank));
    double above = value_at(acc, values, ceil(rank));
    if (below == above || floor(rank) == rank)
        return (silt_value){.f64 = below};
    return (silt_value){.f64 = (ceil(rank) - rank) * below + (rank - floor(rank)) * above};
}

static void percentile_read(accumulator *acc, const void *state, silt_column *out, size_t row) {
    distribution *values = (distribution *)state; /* Groups are open for writing also while they are read. */
    admit_waiting(acc, values);
    silt_value share = cell_value(acc->heap, &values->share, out->type->storage);
    if (out->type->id == TYPE_DOUBLE) {
        out->nulls[row] = values->total == 0;
        out->f64[row] = values->total ? interpolate(acc, values, share).f64 : 0;
        return;
    }
    size_t count = values->total ? packed_count(&share.text) : 0;
    silt_value *results = ARENA_ARRAY(acc->scratch, silt_value, count);
    for (size_t i = 0; i < count; i++)
        results[i] = interpolate(acc, values, packed_get(&share.text, i, &type_double));
    out->nulls[row] = count == 0;
    out->texts[row] = count ? packed_make(acc->scratch, out->type, results, count) : text_view("", 0);
}

ACCUMULATOR_KERNELS(percentile_kernels, distribution, percentile_apply, percentile_read, .release = percentile_release,
                    .item_size = sizeof(ranked_item));

static bool is_number(const silt_type *type) {
    return type_is_numeric(type) || type->id == TYPE_NULL;
}

static bool percentile_bind(aggregate_binding *bind) {
    const silt_expr **args = bind->args;
    const silt_type *share = args[ARG_SHARE]->type;
    bool is_array = share->id == TYPE_ARRAY;
    if (!is_number(args[ARG_VALUE]->type))
        return aggregate_mismatch(bind, ARG_VALUE, "a number");
    if (!is_number(is_array ? share->fields[0].type : share))
        return aggregate_mismatch(bind, ARG_SHARE, "a percentage that is a number or an array of numbers");
    if (bind->arg_count > ARG_FREQUENCY && !type_is_integer(args[ARG_FREQUENCY]->type))
        return aggregate_mismatch(bind, ARG_FREQUENCY, "a frequency that is an integer");

    bind->type = is_array ? type_array(bind->env->arena, &type_double) : &type_double;
    TRY(expr_cast(bind->env, args[ARG_VALUE], &type_double, CAST_EXPLICIT, bind->at, &args[ARG_VALUE], bind->err));
    return expr_cast(bind->env, args[ARG_SHARE], bind->type, CAST_EXPLICIT, bind->at, &args[ARG_SHARE], bind->err);
}

const aggregate_function percentile_aggregate = {
    .name = "PERCENTILE",
    .signature = "(x number, percentage DOUBLE | ARRAY<DOUBLE> [, frequency BIGINT]) -> DOUBLE | ARRAY<DOUBLE>",
    .summary =
        "The value below which that share of the values lies, from 0 to 1, interpolated between the nearest two. "
        "A row counts `frequency` times.",
    .example = "PERCENTILE(x, 0.25)",
    .example_result = "2.0",
    .min_args = 2,
    .max_args = 3,
    .bind = percentile_bind,
    .kernels = &percentile_kernels,
};
