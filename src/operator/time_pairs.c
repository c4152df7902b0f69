#include "operator/time_pairs.h"

#include "operator/agenda.h"
#include "operator/changes.h"

enum { PREFETCH_DISTANCE = 32 };

typedef struct {
    int64_t tick;
    state_ref item;
    uint64_t arrival; /* Stored only where order matters. */
} waiting_item;

static stored_side open_side(const time_join_spec *spec, const operator_context *context, int input,
                             bool judges_lateness) {
    const time_join_side *side = &spec->sides[input];
    int *columns = ARENA_ARRAY(context->arena, int, side->kept.count + side->key.count);
    int *key = ARENA_ZEROS(context->arena, int, side->key.count);
    int count = 0;
    for (; count < side->kept.count; count++)
        columns[count] = side->kept.items[count];
    for (int k = 0; k < side->key.count; k++) {
        columns[count] = side->key.items[k];
        while (columns[key[k]] != side->key.items[k])
            key[k]++;
        count += key[k] == count;
    }

    stored_side stored = {.columns = {columns, count}, .key = {key, side->key.count}};
    row_layout row = row_layout_pick(context->arena, context->inputs[input].fields, stored.columns);
    int64_t span_us = spec->sides[0].reach_us + spec->sides[1].reach_us;
    const bool counts_matches =
        spec->corrects && (join_shows_alone(spec->kind, input, false) || join_shows_alone(spec->kind, input, true));
    stored.slabs = slabs_open(context->heap, row, judges_lateness || counts_matches ? sizeof(int64_t) : 0, span_us);
    stored.matches_offset = counts_matches ? sizeof(slab_item) + row.size : 0;
    stored.watermark_offset = judges_lateness ? sizeof(slab_item) + row.size : 0;
    size_t waiting_size = context->emits_places ? sizeof(waiting_item) : offsetof(waiting_item, arrival);
    stored.waiting = timers_open(context->heap, waiting_size, context->emits_places);
    stored.padding = row_of_nulls(context->arena, &row);
    return stored;
}

time_pairs time_pairs_open(const time_join_spec *spec, operator_context *context, bool judges_lateness) {
    time_pairs join = {.spec = spec, .context = context};
    for (int side = 0; side < 2; side++)
        join.sides[side] = open_side(spec, context, side, judges_lateness);
    if (spec->condition)
        join.condition = evaluator_new(context->arena, &spec->condition, 1);
    return join;
}

int64_t *time_pairs_closing_times(const time_pairs *join, const int64_t *ends, size_t count) {
    int64_t *closes = ARENA_ARRAY(join->context->scratch, int64_t, count);
    for (size_t i = 0; i < count; i++)
        closes[i] = i && ends[i] == ends[i - 1] ? closes[i - 1] : window_closes_at(join->spec->window, ends[i]);
    return closes;
}

silt_batch side_columns(const time_pairs *join, int side, const silt_batch *input) {
    silt_batch stored = *input;
    stored.columns = batch_pick(join->context->scratch, input, join->sides[side].columns);
    stored.column_count = join->sides[side].columns.count;
    return stored;
}

static void mark_hopeless(silt_arena *scratch, side_rows *rows, const uint8_t *nulls) {
    if (nulls && !rows->is_hopeless)
        rows->is_hopeless = ARENA_ZEROS(scratch, bool, rows->batch.row_count);
    for (size_t i = 0; nulls && i < rows->batch.row_count; i++)
        rows->is_hopeless[i] |= nulls[i];
}

side_rows side_rows_of(const time_pairs *join, int side, silt_batch stored, const int64_t *times,
                       const uint8_t *time_nulls) {
    silt_arena *scratch = join->context->scratch;
    const silt_column_list key = join->sides[side].key;
    side_rows rows = {.side = side, .batch = stored, .times = times};
    rows.hashes = ARENA_ARRAY(scratch, uint64_t, stored.row_count);
    rows.is_matched = ARENA_ZEROS(scratch, bool, stored.row_count);
    const silt_column *keys = batch_pick(scratch, &stored, key);
    columns_hash(keys, key.count, stored.row_count, rows.hashes);
    mark_hopeless(scratch, &rows, time_nulls);
    for (int k = 0; k < key.count; k++)
        mark_hopeless(scratch, &rows, join->spec->matches_nulls[k] ? NULL : keys[k].nulls);
    return rows;
}

state_ref *time_pairs_store(const time_pairs *join, const side_rows *rows) {
    silt_arena *scratch = join->context->scratch;
    const stored_side *side = &join->sides[rows->side];
    const size_t count = rows->batch.row_count;
    const size_t size = side->slabs.item_size;
    char *items = arena_alloc(scratch, size * count);
    rows_encode(&side->slabs.row, rows->batch.columns, count, items + sizeof(slab_item), size);
    for (size_t i = 0; i < count; i++)
        *(slab_item *)(items + i * size) = (slab_item){.time = rows->times[i]};
    for (size_t i = 0; rows->is_hopeless && i < count; i++)
        ((slab_item *)(items + i * size))->is_hidden = rows->is_hopeless[i];
    for (size_t i = 0; side->watermark_offset && i < count; i++)
        *(int64_t *)(items + i * size + side->watermark_offset) = rows->batch.watermarks[i];
    for (size_t i = 0; side->matches_offset && i < count; i++)
        *(uint64_t *)(items + i * size + side->matches_offset) = 0;
    state_ref *refs = ARENA_ARRAY(scratch, state_ref, count);
    slabs_add(&side->slabs, items, rows->hashes, count, refs);
    return refs;
}

void time_pairs_search(const time_pairs *join, side_rows *rows) {
    const time_join_side *sides = join->spec->sides;
    rows->search = slabs_search(&join->sides[!rows->side].slabs, rows->hashes, rows->times, rows->is_hopeless,
                                rows->batch.row_count, -sides[!rows->side].reach_us, sides[rows->side].reach_us,
                                join->context->scratch);
    if (!join_emits_pairs(join->spec->kind) && !join->spec->corrects)
        slab_search_take_turns(&rows->search, rows->is_matched);
}

static silt_batch decode_rows(const time_pairs *join, int side, const char *const *rows, size_t count) {
    const stored_side *stored = &join->sides[side];
    silt_batch batch = batch_new(join->context->scratch, stored->columns.count, count);
    rows_decode(join->context->heap, &stored->slabs.row, rows, count, join->context->scratch, batch.columns);
    return batch;
}

silt_batch time_pairs_decode(const time_pairs *join, int side, const slab_item *const *items, size_t count) {
    const char **rows = ARENA_ARRAY(join->context->scratch, const char *, count);
    for (size_t i = 0; i < count; i++)
        rows[i] = slab_item_row(items[i]);
    return decode_rows(join, side, rows, count);
}

static silt_batch gather_own(const time_pairs *join, const side_rows *rows, join_pairs pairs) {
    silt_batch own = {rows->batch.row_count, rows->batch.column_count, rows->batch.columns};
    return batch_gather(join->context->scratch, &own, pairs.causes, pairs.count);
}

/* Both are in their sides' stored columns. */
static silt_batch put_together(const time_pairs *join, int side, const silt_batch *own, const silt_batch *other) {
    const time_join_side *sides = join->spec->sides;
    silt_batch joined = batch_new(join->context->scratch, sides[0].kept.count + sides[1].kept.count, own->row_count);
    silt_column *next = joined.columns;
    for (int s = 0; s < 2; s++) {
        for (int c = 0; c < sides[s].kept.count; c++)
            *next++ = (s == side ? own : other)->columns[c];
    }
    return joined;
}

silt_batch time_pairs_assemble(const time_pairs *join, const side_rows *rows, const found_pairs *found) {
    const join_pairs pairs = found->pairs;
    const char *padding = join->sides[!rows->side].padding;
    const char **partners = ARENA_ARRAY(join->context->scratch, const char *, pairs.count);
    for (size_t i = 0; i < pairs.count; i++)
        partners[i] = pairs.partners[i] == NO_PARTNER ? padding : slab_item_row(found->items[pairs.partners[i]]);
    silt_batch own = gather_own(join, rows, pairs);
    silt_batch other = decode_rows(join, !rows->side, partners, pairs.count);
    return put_together(join, rows->side, &own, &other);
}

/* Whether an expired row is still there depends on timing, so it never counts. */
static void mark_expired(const time_pairs *join, const side_rows *rows, const found_pairs *found, uint8_t *fails) {
    const stored_side other = join->sides[!rows->side];
    const time_join_side own_spec = join->spec->sides[rows->side];
    const time_join_side other_spec = join->spec->sides[!rows->side];
    for (size_t i = 0; i < found->pairs.count; i++) {
        uint32_t cause = found->pairs.causes[i];
        fails[i] = (side_expiry(&other_spec, found->items[i]->time) < rows->batch.watermarks[cause]) ||
                   (side_expiry(&own_spec, rows->times[cause]) < stored_watermark(&other, found->items[i]));
    }
}

/* Keeps the pairs at these positions, which rise. */
static void keep_pairs(silt_arena *scratch, found_pairs *found, const uint32_t *positions, size_t count) {
    if (count == found->pairs.count)
        return;
    for (size_t i = 0; i < count; i++) {
        found->pairs.causes[i] = found->pairs.causes[positions[i]];
        found->pairs.partners[i] = found->pairs.partners[positions[i]];
    }
    found->pairs.count = count;
    found->joined = batch_gather(scratch, &found->joined, positions, count);
}

/* Joins the rows that a search found, as far as their keys are equal and they were there at the same time. */
static void confirm_pairs(const time_pairs *join, const side_rows *rows, found_pairs *found, uint32_t *positions) {
    silt_arena *scratch = join->context->scratch;
    const stored_side *own_side = &join->sides[rows->side];
    const stored_side *other_side = &join->sides[!rows->side];
    const size_t count = found->pairs.count;
    silt_batch own = gather_own(join, rows, found->pairs);
    silt_batch other = time_pairs_decode(join, !rows->side, found->items, count);
    found->joined = put_together(join, rows->side, &own, &other);

    uint8_t *fails = arena_zeroed(scratch, count);
    if (other_side->watermark_offset)
        mark_expired(join, rows, found, fails);
    for (size_t i = 0; join->spec->sides[!rows->side].retracts && i < count; i++)
        fails[i] = found->items[i]->is_hidden;
    for (int k = 0; k < own_side->key.count; k++)
        column_mark_differences(&own.columns[own_side->key.items[k]], &other.columns[other_side->key.items[k]], count,
                                fails);
    size_t kept = 0;
    for (uint32_t i = 0; i < count; i++) {
        positions[kept] = i;
        kept += !fails[i];
    }
    keep_pairs(scratch, found, positions, kept);
}

bool time_pairs_next(const time_pairs *join, side_rows *rows, found_pairs *out, silt_error *err) {
    const operator_context *context = join->context;
    silt_arena *scratch = context->scratch;
    const time_slabs *slabs = &join->sides[!rows->side].slabs;
    state_ref *refs = ARENA_ARRAY(scratch, state_ref, context->batch_rows);
    *out = (found_pairs){.pairs.causes = ARENA_ARRAY(scratch, uint32_t, context->batch_rows)};
    size_t count = slabs_find(slabs, &rows->search, context->batch_rows, out->pairs.causes, refs);
    if (count == 0)
        return true;
    out->pairs.count = count;
    out->refs = refs;
    out->pairs.partners = ARENA_ARRAY(scratch, uint32_t, count);
    out->items = ARENA_ARRAY(scratch, const slab_item *, count);
    for (uint32_t i = 0; i < count; i++) {
        out->pairs.partners[i] = i;
        out->items[i] = heap_read(context->heap, refs[i], slabs->item_size);
    }

    uint32_t *positions = ARENA_ARRAY(scratch, uint32_t, count);
    confirm_pairs(join, rows, out, positions);
    if (join->condition && out->pairs.count > 0) {
        TRY(evaluator_select(join->condition, &out->joined, scratch, positions, &count, err));
        keep_pairs(scratch, out, positions, count);
    }
    if (join->spec->corrects)
        return true;
    const join_pairs pairs = out->pairs;
    for (size_t i = 0; i < pairs.count; i++)
        rows->is_matched[pairs.causes[i]] = true;
    for (size_t i = 0; join_pads(join->spec->kind, !rows->side) && i < pairs.count; i++)
        HEAP_WRITE(context->heap, slab_item, refs[pairs.partners[i]])->is_matched = true;
    return true;
}

void time_pairs_wait(const time_pairs *join, const side_rows *rows, const state_ref *refs, const int64_t *due_us) {
    const state_timers *waiting = &join->sides[rows->side].waiting;
    const silt_place *places = join->context->emits_places ? rows->batch.places : NULL;
    char *items = arena_alloc(join->context->scratch, rows->batch.row_count * sizeof(waiting_item));
    size_t count = 0;
    for (size_t i = 0; i < rows->batch.row_count; i++) {
        /* An arrival that is not stored is overwritten by the next item. */
        waiting_item item = {agenda_tick(due_us[i]), refs[i], places ? places[i].arrival : 0};
        memcpy(items + count * waiting->item_size, &item, sizeof item);
        count += !rows->is_matched[i];
    }
    timers_add(waiting, items, count);
}

due_rows time_pairs_take(const time_pairs *join, int side, int64_t millisecond) {
    const operator_context *context = join->context;
    const stored_side *stored = &join->sides[side];
    if (timers_next(&stored->waiting) > millisecond)
        return (due_rows){0};
    const char **taken = ARENA_ARRAY(context->scratch, const char *, context->batch_rows);
    due_rows due = {.taken = timers_take(&stored->waiting, millisecond, taken, context->batch_rows)};
    due.items = ARENA_ARRAY(context->scratch, const slab_item *, due.taken);
    due.due_us = ARENA_ARRAY(context->scratch, int64_t, due.taken);
    due.arrivals = ARENA_ARRAY(context->scratch, uint64_t, due.taken);
    for (size_t i = 0; i < due.taken; i++) {
        if (i + PREFETCH_DISTANCE < due.taken) {
            const char *ahead = heap_address(context->heap, ((const waiting_item *)taken[i + PREFETCH_DISTANCE])->item);
            __builtin_prefetch(ahead);
            __builtin_prefetch(ahead + sizeof(slab_item) + stored->slabs.row.size - 1);
        }
        const waiting_item *waiting = (const waiting_item *)taken[i];
        const slab_item *item = heap_read(context->heap, waiting->item, stored->slabs.item_size);
        due.items[due.count] = item;
        due.due_us[due.count] = waiting->tick * US_PER_MS;
        due.arrivals[due.count] = context->emits_places ? waiting->arrival : 0;
        due.count += !item->is_matched;
    }
    return due;
}

silt_batch time_pairs_pad(const time_pairs *join, int side, const due_rows *due) {
    silt_arena *scratch = join->context->scratch;
    const row_layout *absent = &join->sides[!side].slabs.row;
    silt_batch own = time_pairs_decode(join, side, due->items, due->count);
    silt_batch other = batch_new(scratch, absent->column_count, due->count);
    for (int c = 0; c < absent->column_count; c++)
        other.columns[c] = column_repeat(scratch, absent->types[c], NULL_VALUE, due->count);
    silt_batch padded = put_together(join, side, &own, &other);
    operator_label_due(join->context, &padded, due->due_us, due->arrivals);
    return padded;
}
