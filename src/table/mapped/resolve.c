#include "table/mapped/resolve.h"

#include "column/calendar.h"
#include "store/keys.h"
#include "table/mapped/sweep.h"

int64_t history_convert(const silt_zone *zone, int64_t time, bool is_instant, bool to_instant) {
    if (is_instant == to_instant || time >= STORE_OPEN_END_US - 1 || time == INT64_MIN)
        return time;
    const int64_t moved = to_instant ? zone_to_instant_us(zone, time) : zone_to_local_us(zone, time);
    return MIN(moved, STORE_OPEN_END_US - 1);
}

const int64_t *history_times_of(silt_arena *arena, const silt_type *type, const silt_column *column, size_t count) {
    if (type->id != TYPE_DATE && type->precision < TIMESTAMP_I64_PRECISION)
        return column->i64;
    int64_t *times = ARENA_ARRAY(arena, int64_t, count);
    if (type->storage == STORAGE_I128) {
        for (size_t i = 0; i < count; i++) {
            const int128 ns = column->i128[i];
            const int64_t us = (int64_t)(ns / NS_PER_US - (ns % NS_PER_US < 0));
            times[i] = MIN(us, STORE_OPEN_END_US - 1);
        }
    } else if (type->id == TYPE_DATE) {
        /* Unsigned, as a NULL row holds any value. */
        for (size_t i = 0; i < count; i++)
            times[i] = (int64_t)((uint64_t)column->i64[i] * (uint64_t)US_PER_DAY);
    } else {
        for (size_t i = 0; i < count; i++)
            times[i] = MIN(column->i64[i], STORE_OPEN_END_US - 1);
    }
    return times;
}

/* What is recorded by a commit must count after what it replaces, also if the source's clock is ahead. */
static int64_t commit_time(const mapped_history *mapping, int64_t instant_us, int64_t latest) {
    const int64_t time =
        history_convert(mapping->zone, instant_us, true, mapped_is_instant(mapping, mapping->recorded));
    return MAX(time, latest);
}

size_t history_events_of(const mapped_history *mapping, const entry_times *entries, size_t first, size_t end,
                         history_event *events) {
    if (!entries->committed) {
        for (size_t i = first; i < end; i++)
            events[i - first] = (history_event){entries->valid[i], entries->recorded[i], (uint32_t)i};
        return end - first;
    }
    size_t count = 0;
    int64_t held = 0, latest = INT64_MIN;
    int64_t returned_at = INT64_MIN; /* The commit in which the key came back. */
    for (size_t i = first; i < end; i++) {
        const int64_t kind = entries->kinds[i];
        const int64_t committed = entries->committed[i];
        const bool is_gone = count && events[count - 1].is_tombstone;
        history_event event = {entries->valid[i], entries->recorded[i], (uint32_t)i};
        if (entry_is_version(kind)) {
            held = kind == ENTRY_REPLACED ? 1 : held + 1;
            returned_at = is_gone ? committed : returned_at;
            if ((kind != ENTRY_ADDED || returned_at == committed) && event.recorded <= latest)
                event.recorded = commit_time(mapping, committed, latest);
        } else {
            held = kind == ENTRY_LOST_ALL ? 0 : MAX(held - (kind == ENTRY_TAKEN_BACK), 0);
            if (kind == ENTRY_TAKEN_BACK || held || is_gone)
                continue;
            event.is_tombstone = true;
            event.recorded = commit_time(mapping, committed, latest);
            event.valid = history_convert(mapping->zone, event.recorded, mapped_is_instant(mapping, mapping->recorded),
                                          mapped_is_instant(mapping, mapping->valid));
        }
        latest = MAX(latest, event.recorded);
        events[count++] = event;
    }
    return count;
}

bool history_kinds_agree(const history_event *events, size_t count) {
    for (size_t i = 0; i < count; i++) {
        if (events[i].is_tombstone || events[i].valid != events[0].valid)
            return false;
    }
    return true;
}

/* In arithmetic, as a branch on times in no order is mispredicted half the time. */
static inline int64_t choose(bool condition, int64_t if_true, int64_t if_false) {
    return if_false ^ ((if_true ^ if_false) & -(int64_t)condition);
}

/* The next two take events in order of arrival, or in recorded order. They give NULL for no row. */

static const history_event *last_event(const history_question *question, const history_event *events, size_t count) {
    const int64_t limit = question->recorded.most;
    int64_t last = 0, latest = INT64_MIN;
    for (size_t i = 0; i < count; i++) {
        const int64_t recorded = choose(events[i].recorded <= limit, events[i].recorded, INT64_MIN);
        last = choose(recorded >= latest, (int64_t)i, last);
        latest = MAX(latest, recorded);
    }
    const bool holds = latest != INT64_MIN && !events[last].is_tombstone && events[last].valid <= question->valid.most;
    return holds ? &events[last] : NULL;
}

/* False if a tombstone has a say. */
static bool latest_step(const history_question *question, const history_event *events, size_t count,
                        const history_event **out) {
    const int64_t valid_limit = question->valid.most, recorded_limit = question->recorded.most;
    int64_t best = 0, best_valid = INT64_MIN, best_recorded = INT64_MIN;
    bool meets_tombstone = false;
    for (size_t i = 0; i < count; i++) {
        const history_event *event = &events[i];
        const bool counts = (event->valid <= valid_limit) & (event->recorded <= recorded_limit);
        const int64_t valid = choose(counts, event->valid, INT64_MIN);
        const bool wins_tie = (valid == best_valid) & (event->recorded >= best_recorded);
        const bool is_better = (valid > best_valid) | wins_tie;
        best = choose(is_better, (int64_t)i, best);
        best_recorded = choose(is_better, event->recorded, best_recorded);
        best_valid = MAX(best_valid, valid);
        meets_tombstone |= counts & event->is_tombstone;
    }
    *out = best_valid != INT64_MIN ? &events[best] : NULL;
    return !meets_tombstone;
}

static int compare_events(const void *left, const void *right) {
    const history_event *a = left, *b = right;
    return a->recorded != b->recorded ? KEY_ORDER(a->recorded, b->recorded) : KEY_ORDER(a->entry, b->entry);
}

static int compare_stretches(const void *left, const void *right) {
    const history_stretch *a = left, *b = right;
    return a->entry != b->entry ? KEY_ORDER(a->entry, b->entry) : KEY_ORDER(a->row_start, b->row_start);
}

static void sort_unless_sorted(void *items, size_t count, size_t size, int (*compare)(const void *, const void *)) {
    const char *bytes = items;
    for (size_t i = 1; i < count; i++) {
        if (compare(bytes + (i - 1) * size, bytes + i * size) > 0) {
            qsort(items, count, size, compare);
            return;
        }
    }
}

static history_stretches sweep_events(const history_event *events, size_t count, silt_arena *arena) {
    history_stretches found = {0};
    for (size_t i = 0; i < count; i++) {
        const history_event *event = &events[i];
        const int64_t end = i + 1 < count ? events[i + 1].recorded : STORE_OPEN_END_US;
        if (!event->is_tombstone && event->recorded < end)
            ARENA_PUSH(arena, &found,
                       (history_stretch){event->entry, event->valid, STORE_OPEN_END_US, event->recorded, end});
    }
    return found;
}

static bool overlaps(int64_t start, int64_t end, store_range range) {
    return start <= range.most && end > range.least;
}

/* A version's stretches meet where only the end of its valid time changes. Unless both axes are spanned, those that
 * meet are one row, with the valid time of the last that is read. */
static void choose_stretches(const history_question *question, history_stretches all, silt_arena *arena,
                             history_stretches *out) {
    const bool joins = !question->spans_valid || !question->spans_recorded;
    for (size_t i = 0; i < all.count;) {
        history_stretch whole = all.items[i];
        bool is_read = false;
        const size_t first = i;
        for (; i < all.count; i++) {
            const history_stretch *part = &all.items[i];
            if (i > first && !(joins && part->entry == whole.entry && part->row_start == whole.row_end))
                break;
            if (!overlaps(part->valid_from, part->valid_to, question->valid)) {
                i++;
                break;
            }
            whole.row_end = part->row_end;
            if (overlaps(part->row_start, part->row_end, question->recorded)) {
                whole.valid_to = part->valid_to;
                is_read = true;
            }
        }
        if (is_read)
            ARENA_PUSH(arena, out, whole);
    }
}

void history_resolve(history_kind kind, const history_question *question, history_event *events, size_t count,
                     silt_arena *scratch, silt_arena *arena, history_stretches *out) {
    if (!question->needs_periods && !question->spans_valid && !question->spans_recorded) {
        const history_event *chosen = kind == HISTORY_EVENTS ? last_event(question, events, count) : NULL;
        if (kind == HISTORY_EVENTS || latest_step(question, events, count, &chosen)) {
            if (chosen)
                ARENA_PUSH(arena, out, (history_stretch){chosen->entry});
            return;
        }
    }
    const arena_mark mark = arena_here(scratch);
    sort_unless_sorted(events, count, sizeof *events, compare_events);
    history_stretches all = (kind == HISTORY_EVENTS ? sweep_events : sweep_timeline)(events, count, scratch);
    sort_unless_sorted(all.items, all.count, sizeof *all.items, compare_stretches);
    choose_stretches(question, all, arena, out);
    arena_rewind(scratch, mark);
}
