#include "operator/time_changes.h"

#include "operator/agenda.h"

/* Rows of the output: a change's row, a partner, or both. */
typedef struct {
    join_pairs pairs;
    uint8_t *kinds;
    uint8_t *lacks_own;
    bool any_lacks_own;
} change_rows;

static void add_row(change_rows *rows, uint32_t cause, uint32_t partner, bool retracts, bool lacks_own) {
    const size_t at = rows->pairs.count++;
    rows->pairs.causes[at] = cause;
    rows->pairs.partners[at] = partner;
    rows->kinds[at] = retracts ? ROW_DELETE : ROW_INSERT;
    rows->lacks_own[at] = lacks_own;
    rows->any_lacks_own |= lacks_own;
}

static bool has_had_turn(const time_pairs *join, const time_changes *changes, int side, int64_t time_us) {
    return agenda_tick(time_change_due(join->spec, side, time_us)) <= changes->released_ms;
}

static uint64_t *matches_of(const time_pairs *join, int side, state_ref item) {
    return HEAP_WRITE(join->context->heap, uint64_t, item + join->sides[side].matches_offset);
}

static void add_match(const time_pairs *join, const time_changes *changes, const found_pairs *found, size_t pair,
                      change_rows *rows) {
    const join_kind kind = join->spec->kind;
    const int other = !changes->rows.side;
    const uint32_t cause = found->pairs.causes[pair];
    const uint32_t partner = found->pairs.partners[pair];
    const bool retracts = row_kind_retracts(batch_kind(&changes->rows.batch, cause));
    bool flips = false;
    if (join->sides[other].matches_offset) {
        uint64_t *matches = matches_of(join, other, found->refs[partner]);
        flips = retracts ? --*matches == 0 : (*matches)++ == 0;
        flips = flips && has_had_turn(join, changes, other, found->items[partner]->time);
    }
    if (flips && join_shows_alone(kind, other, retracts))
        add_row(rows, cause, partner, true, true);
    if (join_emits_pairs(kind))
        add_row(rows, cause, partner, retracts, false);
    if (flips && join_shows_alone(kind, other, !retracts))
        add_row(rows, cause, partner, false, true);
}

/* Finishes the changes before `end`. */
static void settle(const time_pairs *join, time_changes *changes, size_t end, change_rows *rows) {
    const int side = changes->rows.side;
    if (!join->sides[side].matches_offset)
        changes->settled = MAX(changes->settled, end);
    for (; changes->settled < end; changes->settled++, changes->matches = 0) {
        const size_t row = changes->settled;
        const bool retracts = row_kind_retracts(batch_kind(&changes->rows.batch, row));
        const bool has_had_its_turn = has_had_turn(join, changes, side, changes->rows.times[row]);
        const bool shows = join_shows_alone(join->spec->kind, side, changes->matches);
        if (has_had_its_turn && shows)
            add_row(rows, (uint32_t)row, NO_PARTNER, retracts, false);
        if (!retracts && changes->matches)
            *matches_of(join, side, changes->refs[row]) = changes->matches;
        const bool stays_matched = changes->matches && !join->spec->sides[!side].retracts;
        changes->rows.is_matched[row] = retracts || has_had_its_turn || (stays_matched && !shows);
    }
}

static void wait_for_turns(const time_pairs *join, const time_changes *changes) {
    const side_rows *rows = &changes->rows;
    int64_t *due_us = ARENA_ARRAY(join->context->scratch, int64_t, rows->batch.row_count);
    for (size_t i = 0; i < rows->batch.row_count; i++)
        due_us[i] = time_change_due(join->spec, rows->side, rows->times[i]);
    time_pairs_wait(join, rows, changes->refs, due_us);
}

static void blank_own_columns(const time_pairs *join, int side, const change_rows *rows, silt_batch *joined) {
    const int first = side == JOIN_LEFT_SIDE ? 0 : join->spec->sides[JOIN_LEFT_SIDE].kept.count;
    for (int c = first; c < first + join->spec->sides[side].kept.count; c++) {
        uint8_t *nulls = arena_copy(join->context->scratch, rows->lacks_own, joined->row_count);
        for (size_t i = 0; joined->columns[c].nulls && i < joined->row_count; i++)
            nulls[i] |= joined->columns[c].nulls[i];
        joined->columns[c].nulls = nulls;
    }
}

bool time_changes_next(const time_pairs *join, time_changes *changes, silt_batch *out, silt_error *err) {
    silt_arena *scratch = join->context->scratch;
    side_rows *own = &changes->rows;
    found_pairs found = {0};
    TRY(slab_search_is_done(&own->search) || time_pairs_next(join, own, &found, err));
    const size_t finished = slab_search_finished(&own->search);
    const size_t capacity = 2 * found.pairs.count + finished - changes->settled;
    change_rows rows = {{ARENA_ARRAY(scratch, uint32_t, capacity), ARENA_ARRAY(scratch, uint32_t, capacity)},
                        arena_alloc(scratch, capacity),
                        arena_alloc(scratch, capacity)};
    for (size_t i = 0; i < found.pairs.count; i++, changes->matches++) {
        settle(join, changes, found.pairs.causes[i], &rows);
        add_match(join, changes, &found, i, &rows);
    }
    settle(join, changes, finished, &rows);
    if (time_changes_are_done(changes) && join->sides[own->side].matches_offset)
        wait_for_turns(join, changes);
    if (!rows.pairs.count)
        return true;

    const bool are_just_pairs = join_emits_pairs(join->spec->kind) && rows.pairs.count == found.pairs.count;
    found.pairs = rows.pairs;
    *out = are_just_pairs ? found.joined : time_pairs_assemble(join, own, &found);
    if (rows.any_lacks_own)
        blank_own_columns(join, own->side, &rows, out);
    out->column_count = join->context->output.count;
    out->kinds = memchr(rows.kinds, ROW_DELETE, out->row_count) ? rows.kinds : NULL;
    if (join->context->emits_watermarks)
        batch_follow(scratch, out, &own->batch, rows.pairs.causes);
    return true;
}

silt_batch time_changes_show_due(const time_pairs *join, int side, due_rows *due) {
    size_t count = 0;
    for (size_t i = 0; i < due->count; i++) {
        const uint64_t matches = *(const uint64_t *)((const char *)due->items[i] + join->sides[side].matches_offset);
        due->items[count] = due->items[i];
        due->due_us[count] = due->due_us[i];
        due->arrivals[count] = due->arrivals[i];
        count += join_shows_alone(join->spec->kind, side, matches);
    }
    due->count = count;
    if (!count)
        return (silt_batch){0};
    silt_batch shown = time_pairs_pad(join, side, due);
    shown.column_count = join->context->output.count;
    return shown;
}
