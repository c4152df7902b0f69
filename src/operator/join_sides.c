#include "operator/join_sides.h"

typedef enum { STORED_TESTED, STORED_FIXED, STORED_TEXT, STORED_GROUP_COUNT } stored_group;

static stored_group group_of(const silt_type *type, bool is_tested) {
    if (is_tested)
        return STORED_TESTED;
    return type->storage == STORAGE_TEXT ? STORED_TEXT : STORED_FIXED;
}

static join_side side_open(const regular_join_spec *spec, const operator_context *context, int input,
                           const bool *is_tested) {
    const silt_schema *schema = &context->inputs[input];
    silt_column_list key = spec->sides[input].key;
    int *stored = ARENA_ARRAY(context->arena, int, schema->count);
    int *tested = ARENA_ARRAY(context->arena, int, schema->count);
    join_side side = {.stored.items = stored, .tested.items = tested};
    side.places = ARENA_ZEROS(context->arena, int, schema->count);
    for (int k = 0; k < key.count; k++)
        side.places[key.items[k]] = ~k;
    bool *is_read = arena_copy(context->arena, is_tested, (size_t)schema->count);
    for (int i = 0; i < spec->sides[input].kept.count; i++)
        is_read[spec->sides[input].kept.items[i]] = true;
    int counts[STORED_GROUP_COUNT] = {0};
    for (stored_group group = 0; group < STORED_GROUP_COUNT; group++) {
        for (int c = 0; c < schema->count; c++) {
            if (is_read[c] && side.places[c] >= 0 && group_of(schema->fields[c].type, is_tested[c]) == group) {
                stored[side.stored.count++] = c;
                counts[group]++;
            }
        }
    }
    side.tested_count = counts[STORED_TESTED];
    for (int c = 0; c < schema->count; c++) {
        if (is_tested[c])
            tested[side.tested.count++] = c;
    }
    for (int i = 0; i < side.stored.count; i++)
        side.places[stored[i]] = i;

    side.tracks_matches = join_shows_alone(spec->kind, input, false) || join_shows_alone(spec->kind, input, true);
    row_layout layout = row_layout_pick(context->arena, schema->fields, side.stored);
    side.store = join_store_open(context->arena, context->heap, layout, counts[STORED_TEXT],
                                 spec->sides[input].retracts, side.tracks_matches && spec->condition);
    return side;
}

join_sides join_sides_open(const regular_join_spec *spec, const operator_context *context, size_t record_size) {
    const silt_schema *inputs = context->inputs;
    bool *is_tested = ARENA_ZEROS(context->arena, bool, inputs[0].count + inputs[1].count);
    if (spec->condition)
        expr_mark_columns(spec->condition, is_tested);
    join_sides sides = {.spec = spec, .context = context};
    row_layout key = row_layout_pick(context->arena, inputs[0].fields, spec->sides[0].key);
    sides.table = table_open(context->heap, key, record_size);
    sides.sides[0] = side_open(spec, context, 0, is_tested);
    sides.sides[1] = side_open(spec, context, 1, is_tested + inputs[0].count);
    return sides;
}

static bool causes_are_adjacent(const join_pairs *pairs) {
    uint32_t gaps = 0;
    for (size_t i = 1; i < pairs->count; i++)
        gaps |= pairs->causes[i] - pairs->causes[i - 1] - 1;
    return !gaps;
}

static void pad(silt_arena *scratch, silt_column *column, uint8_t *is_padding, size_t count) {
    if (!column->nulls) {
        column->nulls = is_padding;
        return;
    }
    uint8_t *nulls = arena_alloc(scratch, count);
    for (size_t i = 0; i < count; i++)
        nulls[i] = column->nulls[i] | is_padding[i];
    column->nulls = nulls;
}

/* Gives the `wanted` columns of one side, which are in the key or among the first `decoded_count` that are stored. */
static void side_columns(const join_sides *sides, const join_pairs *pairs, int input, silt_column_list wanted,
                         int decoded_count, silt_column *out) {
    silt_arena *scratch = sides->context->scratch;
    const join_side *side = &sides->sides[input];
    const char **rows = pairs->rows[input];
    silt_column *decoded = ARENA_ARRAY(scratch, silt_column, decoded_count);
    if (rows && wanted.count)
        join_store_decode(&side->store, rows, pairs->count, decoded_count, scratch, decoded);
    bool is_slice = causes_are_adjacent(pairs);
    for (int i = 0; i < wanted.count; i++) {
        int place = side->places[wanted.items[i]];
        if (rows && place >= 0) {
            out[i] = decoded[place];
            continue;
        }
        const silt_column *source = rows ? &pairs->keys[~place] : &pairs->input->columns[wanted.items[i]];
        out[i] = is_slice ? column_slice(source, pairs->causes[0])
                          : column_gather(scratch, source, pairs->causes, pairs->count);
        if (pairs->is_padding[input])
            pad(scratch, &out[i], pairs->is_padding[input], pairs->count);
    }
}

silt_batch join_pairs_to_test(const join_sides *sides, const join_pairs *pairs) {
    const operator_context *context = sides->context;
    const int split = context->inputs[0].count;
    silt_batch batch = batch_new(context->scratch, split + context->inputs[1].count, pairs->count);
    memset(batch.columns, 0, sizeof(silt_column) * (size_t)batch.column_count);
    for (int input = 0; input < 2; input++) {
        const join_side *side = &sides->sides[input];
        silt_column *columns = ARENA_ARRAY(context->scratch, silt_column, side->tested.count);
        side_columns(sides, pairs, input, side->tested, side->tested_count, columns);
        for (int i = 0; i < side->tested.count; i++)
            batch.columns[input * split + side->tested.items[i]] = columns[i];
    }
    return batch;
}

silt_batch join_pairs_to_emit(const join_sides *sides, const join_pairs *pairs) {
    silt_batch batch = batch_new(sides->context->scratch, sides->context->output.count, pairs->count);
    silt_column *next = batch.columns;
    for (int input = 0; input < 2; input++) {
        silt_column_list kept = sides->spec->sides[input].kept;
        side_columns(sides, pairs, input, kept, sides->sides[input].stored.count, next);
        next += kept.count;
    }
    if (sides->spec->kind == JOIN_MARK)
        *next = (silt_column){.type = &type_boolean, .booleans = pairs->marks};
    batch.kinds = pairs->kinds;
    return batch;
}
