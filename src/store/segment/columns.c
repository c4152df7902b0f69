/* Decodes the columns and stamps of versions that were selected or looked up, a block at a time. */
#include "base/cpu.h"
#include "store/segment/reading.h"

/* Chosen versions that are in one block, which is pinned. They go to the output from row `at` on. */
typedef struct {
    segment_block *block;
    row_choice heads;
    const uint32_t *positions;
    size_t at;
} row_run;

typedef bool (*run_reader)(const segment_rows *versions, const row_run *run, void *context, silt_error *err);

static const uint32_t *pick(const uint32_t *items, row_choice choice, silt_arena *arena) {
    if (!choice.rows)
        return items + choice.first;
    uint32_t *picked = ARENA_ARRAY(arena, uint32_t, choice.count);
    for (size_t i = 0; i < choice.count; i++)
        picked[i] = items[choice.first + choice.rows[i]];
    return picked;
}

static const row_span *span_holding(const segment_rows *versions, size_t version) {
    const row_span *span = versions->spans;
    for (size_t count = versions->span_count; count > 1; count -= count / 2)
        span += span[count / 2 - 1].end <= version ? count / 2 : 0;
    return span;
}

/* How many of the chosen versions from number `from` on are in the span. */
static size_t count_in_span(row_choice choice, size_t from, const row_span *span) {
    if (choice_row(choice, choice.count - 1) < span->end)
        return choice.count - from;
    size_t end = from;
    while (choice_row(choice, end) < span->end)
        end++;
    return end - from;
}

ALWAYS_INLINE bool read_runs(const segment_rows *versions, row_choice choice, run_reader read, void *context,
                             silt_error *err) {
    if (choice.count == 0)
        return true;
    row_choice heads = {versions->heads.first + choice.first, choice.rows, choice.count};
    if (versions->heads.rows)
        heads = (row_choice){0, pick(versions->heads.rows, choice, versions->arena), choice.count};
    const uint32_t *positions = versions->positions ? pick(versions->positions, choice, versions->arena) : NULL;
    const row_span *span = span_holding(versions, choice_row(choice, 0));
    for (size_t at = 0; at < choice.count; span++) {
        size_t count = count_in_span(choice, at, span);
        if (count == 0)
            continue;
        row_run run = {span->block, choice_slice(heads, at, count), NULL, at};
        uint32_t common_bits = NOT_A_TAIL;
        for (size_t i = 0; positions && i < count; i++)
            common_bits &= positions[at + i];
        run.positions = common_bits == NOT_A_TAIL ? NULL : positions + at;
        if (!versions->is_pinned)
            block_pin(span->block);
        bool is_read = read(versions, &run, context, err);
        if (!versions->is_pinned)
            block_unpin(span->block);
        TRY(is_read);
        at += count;
    }
    return true;
}

/* Lists the versions whose value is among the tails' (`rows` of the output) and where (`sources`). A tail has the value
 * of the first version from it on that differs from its next, if that comes before the head. */
VECTORISED static size_t find_tail_values(const row_run *run, const tail_stamps *tails, const tail_values *values,
                                          uint32_t *restrict rows, uint32_t *restrict sources) {
    const uint32_t *heads = run->heads.rows;
    const uint32_t *positions = run->positions;
    size_t count = 0;
    if (values->changes == TAILS_ALWAYS_DIFFER) {
        for (size_t i = 0; i < run->heads.count; i++) {
            rows[count] = (uint32_t)(run->at + i);
            sources[count] = positions[i] - heads[i];
            count += positions[i] != NOT_A_TAIL;
        }
        return count;
    }
    for (size_t i = 0; i < run->heads.count; i++) {
        uint32_t head_position = tails->head_positions[heads[i]];
        uint32_t source = bits_rank(&values->differs, MIN(positions[i], head_position));
        rows[count] = (uint32_t)(run->at + i);
        sources[count] = source;
        count += source != bits_rank(&values->differs, head_position);
    }
    return count;
}

typedef struct {
    int column;
    value_target target;
} column_read;

static bool decode_values(const segment_rows *versions, const row_run *run, int column, const value_target *target,
                          silt_error *err) {
    store_segment *segment = versions->segment;
    const tail_values *changed = NULL;
    uint32_t *rows = NULL;
    row_choice sources = {0};
    if (run->positions)
        TRY(changed = block_tail_values(segment, run->block, column, err));
    if (changed && changed->changes != TAILS_NEVER_DIFFER) {
        const tail_stamps *tails = block_tail_stamps(segment, run->block, err);
        TRY(tails);
        rows = ARENA_ARRAY(target->arena, uint32_t, 2 * run->heads.count);
        sources.rows = rows + run->heads.count;
        sources.count = find_tail_values(run, tails, changed, rows, rows + run->heads.count);
    }
    if (sources.count == run->heads.count) {
        values_decode(&changed->values, sources, target);
        return true;
    }
    const value_chunk *heads = block_head_values(segment, run->block, column, err);
    TRY(heads);
    values_decode(heads, run->heads, target);
    if (sources.count) {
        silt_column older = column_new(target->arena, target->column->type, sources.count);
        values_decode(&changed->values, sources, &(value_target){target->arena, &older, sources.count});
        column_scatter(target->arena, target->column, target->row_count, &older, rows, sources.count);
    }
    return true;
}

static bool read_values(const segment_rows *versions, const row_run *run, void *context, silt_error *err) {
    column_read *read = context;
    read->target.at = run->at;
    TRY(decode_values(versions, run, read->column, &read->target, err));
    if (!versions->is_pinned && read->target.column->type->storage == STORAGE_TEXT) {
        silt_column part = column_slice(read->target.column, run->at);
        column_own_text(versions->arena, &part, run->heads.count);
    }
    return true;
}

/* Where to put the stamps of some versions. Any of them may be NULL. */
typedef struct {
    store_stamp *starts, *ends;
    uint8_t *ops;
} stamp_target;

static bool read_head_starts(const segment_rows *versions, const row_run *run, stamp_target out, silt_error *err) {
    const head_stamps *shared = block_head_stamps(versions->segment, run->block, err);
    TRY(shared);
    head_stamps heads = *shared;
    row_choice choice = run->heads;
    for (size_t i = 0; out.starts && i < choice.count; i++)
        out.starts[i] = heads.stamps.items[stamp_code(heads.starts, choice_row(choice, i))];
    for (size_t i = 0; out.ops && i < choice.count; i++)
        out.ops[i] = (uint8_t)integers_get(&heads.ops, choice_row(choice, i));
    return true;
}

static bool read_head_ends(const segment_rows *versions, const row_run *run, stamp_target out, silt_error *err) {
    row_choice choice = run->heads;
    if (!block_may_have_ends(run->block, versions->snapshot)) {
        for (size_t i = 0; out.ends && i < choice.count; i++)
            out.ends[i] = OPEN_STAMP;
        return true;
    }
    ends_look ends;
    TRY(block_look_at_ends(versions->segment, run->block, &ends, err));
    uint32_t open = 2 * stamps_until(ends.stamps, versions->snapshot);
    for (size_t i = 0; i < choice.count; i++) {
        uint32_t code = ends_code(&ends, choice_row(choice, i));
        if (out.ends)
            out.ends[i] = code < open ? ends.stamps.items[code / 2] : OPEN_STAMP;
        if (out.ops)
            out.ops[i] |= code < open && code % 2 ? VERSION_ENDED_BY_UPDATE : 0;
    }
    return true;
}

static bool read_tail_stamps(const segment_rows *versions, const row_run *run, stamp_target out, silt_error *err) {
    const tail_stamps *shared = block_tail_stamps(versions->segment, run->block, err);
    TRY(shared);
    tail_stamps tails = *shared;
    uint32_t open = stamps_until(tails.stamps, versions->snapshot);
    for (size_t i = 0; i < run->heads.count; i++) {
        uint32_t position = run->positions[i];
        if (position == NOT_A_TAIL)
            continue;
        uint32_t end = stamp_code(tails.ends, position);
        if (out.starts)
            out.starts[i] = tails.stamps.items[stamp_code(tails.starts, position)];
        if (out.ends)
            out.ends[i] = end < open ? tails.stamps.items[end] : OPEN_STAMP;
        if (out.ops)
            out.ops[i] = (uint8_t)integers_get(&tails.ops, position) & ~(end < open ? 0 : VERSION_ENDED_BY_UPDATE);
    }
    return true;
}

static bool read_stamps(const segment_rows *versions, const row_run *run, void *context, silt_error *err) {
    const stamp_target *whole = context;
    stamp_target out = {whole->starts ? whole->starts + run->at : NULL, whole->ends ? whole->ends + run->at : NULL,
                        whole->ops ? whole->ops + run->at : NULL};
    if (out.starts || out.ops)
        TRY(read_head_starts(versions, run, out, err));
    if (out.ends || out.ops)
        TRY(read_head_ends(versions, run, out, err));
    return !run->positions || read_tail_stamps(versions, run, out, err);
}

static bool read_all_stamps(const segment_rows *versions, row_choice choice, stamp_target out, silt_error *err) {
    const store_segment *segment = versions->segment;
    for (size_t i = 0; segment->is_restamped && out.starts && i < choice.count; i++)
        out.starts[i] = segment->restamp;
    if (segment->is_restamped)
        out.starts = NULL;
    return read_runs(versions, choice, read_stamps, &out, err);
}

static silt_value stamp_value(int column, store_stamp stamp, uint8_t ops) {
    bool is_open = stamp.txn == STORE_OPEN_TXN;
    bool is_uncommitted = stamp.txn == STORE_OPEN_TXN - 1;
    switch (column) {
    case STORE_START_TXN:
        return (silt_value){.i64 = stamp.txn, .is_null = is_uncommitted};
    case STORE_START_US:
        return (silt_value){.i64 = stamp.time_us, .is_null = is_uncommitted};
    case STORE_END_TXN:
        return (silt_value){.i64 = stamp.txn, .is_null = is_open};
    case STORE_END_US:
        return (silt_value){.i64 = stamp.time_us};
    case STORE_START_OP:
        return (silt_value){.i64 = ops & VERSION_BEGAN_BY_UPDATE ? ROW_UPDATE_AFTER : ROW_INSERT};
    default:
        return (silt_value){.i64 = ops & VERSION_ENDED_BY_UPDATE ? ROW_UPDATE_BEFORE : ROW_DELETE, .is_null = is_open};
    }
}

static bool stamp_column(const segment_rows *versions, int column, row_choice choice, silt_column *out,
                         silt_error *err) {
    silt_arena *arena = versions->arena;
    *out = column_new(arena, &type_bigint, choice.count);
    store_stamp *stamps = ARENA_ARRAY(arena, store_stamp, choice.count);
    bool is_of_start = column == STORE_START_TXN || column == STORE_START_US || column == STORE_START_OP;
    stamp_target target = {is_of_start ? stamps : NULL, is_of_start ? NULL : stamps};
    if (column == STORE_START_OP || column == STORE_END_OP)
        target.ops = arena_alloc(arena, choice.count);
    TRY(read_all_stamps(versions, choice, target, err));
    for (size_t i = 0; i < choice.count; i++) {
        silt_value value = stamp_value(column, stamps[i], target.ops ? target.ops[i] : 0);
        out->i64[i] = value.i64;
        if (value.is_null)
            column_set_null(arena, out, choice.count, i);
    }
    return true;
}

bool segment_column(segment_rows *versions, int column, size_t first, const uint32_t *rows, size_t count,
                    silt_column *out, silt_error *err) {
    row_choice choice = {first, rows, count};
    if (column < 0)
        return stamp_column(versions, column, choice, out, err);
    const store_column *wanted = &versions->layout->columns[column];
    const silt_type *type = store_type_of(wanted->storage);
    int own = segment_column_of(versions->segment, versions->layout, column);
    if (own < 0) {
        *out = column_repeat(versions->arena, type, value_copy(versions->arena, type, wanted->absent), count);
        return true;
    }
    if (versions->segment->layout.columns[own].storage != wanted->storage)
        return segment_damaged(versions->segment->id, "a column is not stored as its table says", err);
    *out = column_new(versions->arena, type, count);
    return read_runs(versions, choice, read_values, &(column_read){own, {versions->arena, out, count}}, err);
}

bool segment_rows_batch(const segment_rows *versions, size_t first, size_t count, silt_arena *arena, version_batch *out,
                        silt_error *err) {
    segment_rows in_arena = *versions;
    in_arena.arena = arena;
    stamp_target stamps = {ARENA_ARRAY(arena, store_stamp, count), ARENA_ARRAY(arena, store_stamp, count),
                           arena_alloc(arena, count)};
    *out = (version_batch){.rows = batch_new(arena, versions->layout->column_count, count),
                           .starts = stamps.starts,
                           .ends = stamps.ends,
                           .ops = stamps.ops};
    for (int c = 0; c < out->rows.column_count; c++)
        TRY(segment_column(&in_arena, c, first, NULL, count, &out->rows.columns[c], err));
    return read_all_stamps(&in_arena, (row_choice){first, NULL, count}, stamps, err);
}

bool segment_places(segment_rows *versions, const segment_place **out, __attribute__((unused)) silt_error *err) {
    segment_place *places = ARENA_ARRAY(versions->arena, segment_place, versions->heads.count);
    size_t i = 0;
    for (const row_span *span = versions->spans; i < versions->heads.count; span++) {
        for (; i < span->end; i++) {
            uint32_t row = (uint32_t)choice_row(versions->heads, i);
            if (versions->positions && versions->positions[i] != NOT_A_TAIL)
                row = span->block->head_count + versions->positions[i] - row;
            places[i] = (segment_place){span->block->number, row};
        }
    }
    *out = places;
    return true;
}
