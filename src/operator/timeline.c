#include "operator/timeline.h"

#include "operator/agenda.h"
#include "operator/fold.h"

enum { ALARM_BIT = 1, PREFETCH_DISTANCE = 8 };

/* After every time that a row can have. */
static const int64_t LAST_TICK = INT64_MAX / US_PER_MS;

typedef struct {
    int64_t tick;
    state_ref entry; /* With ALARM_BIT. */
    uint64_t arrival;
    int64_t through_us;
} turn_timer;

row_timeline timeline_open(const operator_context *context, const timeline_spec *spec, size_t record_size,
                           size_t note_size) {
    row_timeline timeline = {.spec = spec, .context = context};
    timeline.partitions = partitions_open(context, &spec->partitions, record_size, note_size);
    timeline.timers = timers_open(context->heap, sizeof(turn_timer), true);
    timeline.reached = heap_alloc_zeroed(context->heap, sizeof(int64_t));
    *HEAP_WRITE(context->heap, int64_t, timeline.reached) = WATERMARK_NONE;
    return timeline;
}

static int64_t reached_us(const row_timeline *timeline) {
    return *HEAP_READ(timeline->context->heap, int64_t, timeline->reached);
}

static void reset_turns(row_timeline *timeline, size_t count) {
    if (count > timeline->turn_capacity) {
        timeline->turn_capacity = MAX(count, 2 * timeline->turn_capacity);
        timeline->turns = ARENA_ARRAY(timeline->context->arena, timeline_turn, timeline->turn_capacity);
    }
    timeline->next_turn = 0;
    timeline->turn_count = count;
}

static void prefetch_last_row(const partition_table *partitions, state_ref entry) {
    const state_list *rows = &HEAP_READ(partitions->heap, row_partition, entry)->rows;
    if (rows->height == 0 && rows->count)
        heap_prefetch(partitions->heap, rows->root + (rows->count - 1) * partitions->shape.item_size);
}

typedef struct {
    const row_timeline *timeline;
    int64_t time_us;
} time_search;

static bool is_not_later(const void *row, void *context) {
    const time_search *search = context;
    return timeline_time(search->timeline, row) <= search->time_us;
}

static uint64_t end_of_time(const row_timeline *timeline, const row_partition *partition, int64_t time_us) {
    time_search search = {timeline, time_us};
    return partition->dropped + list_search(&timeline->partitions->shape, &partition->rows, is_not_later, &search);
}

/* Judged by the rows and the watermark alone, since how far the operator has got depends on where steps end. */
static bool admits_straggler(const row_timeline *timeline, timeline_record *record, int64_t time_us,
                             int64_t watermark) {
    const timeline_spec *spec = timeline->spec;
    const row_partition *partition = &record->partition;
    TRY(spec->admits_stragglers);
    if (record->straggler_watermark != due_after(watermark) || !partition->rows.count) {
        uint64_t end = end_of_time(timeline, partition, watermark);
        record->straggler_watermark = due_after(watermark);
        record->passed_us = end > partition->dropped
                                ? timeline_time(timeline, partition_row(timeline->partitions, partition, end - 1))
                                : WATERMARK_NONE;
    }
    /* The partition may have been dropped, so the row has to be out of reach of all that it held. */
    if (spec->reach_us && record->passed_us <= watermark - timeline_lifetime_us(spec))
        return time_us >= watermark - spec->reach_us / 2;
    return time_us > record->passed_us;
}

/* Returns whether the row, whose own turn is `turn`, has one. */
static bool make_row_alarm(const row_timeline *timeline, row_partition *partition, turn_timer turn, const char *row,
                           turn_timer *out) {
    const timeline_spec *spec = timeline->spec;
    if (!spec->alarm_after_us ||
        (spec->alarm_column >= 0 && !row_i64(&timeline->partitions->layout, row, spec->alarm_column)))
        return false;
    partition->turn_count++;
    *out = (turn_timer){agenda_tick(timeline_time(timeline, row) + spec->alarm_after_us), turn.entry | ALARM_BIT,
                        turn.arrival};
    return true;
}

static uint64_t arrival_of(const silt_batch *input, size_t row) {
    return input->places ? input->places[row].arrival : 0;
}

/* Of the entries of rows that were not stored. */
static void remove_unused(const partition_table *partitions, const state_ref *entries, const uint32_t *rows,
                          size_t count) {
    state_ref *unused = ARENA_ARRAY(partitions->context->scratch, state_ref, count);
    size_t unused_count = 0;
    for (size_t i = 0; i < count; i++) {
        row_partition *partition = partition_write(partitions, entries[rows[i]]);
        if (partition_end(partition) == 0 && !partition->turn_count && !partition->is_marked) {
            partition->is_marked = true;
            unused[unused_count++] = entries[rows[i]];
        }
    }
    for (size_t i = 0; i < unused_count; i++)
        partitions_remove(partitions, unused[i]);
}

/* Returns whether it needs a turn, which it does not if a row of the same time is waiting for one. */
static bool store_row(const row_timeline *timeline, row_partition *partition, const char *item, int64_t watermark) {
    const partition_table *partitions = timeline->partitions;
    const int64_t time_us = timeline_time(timeline, item);
    const uint64_t position = partition_place(partitions, partition, item);
    const bool has_turn = time_us > watermark && position > partition->dropped &&
                          timeline_time(timeline, partition_row(partitions, partition, position - 1)) == time_us;
    partition_insert(partitions, partition, position, item);
    partition->turn_count += !has_turn;
    return !has_turn;
}

static void take_back(const partition_table *partitions, row_partition *partition, const char *item) {
    uint64_t position;
    if (partition_find(partitions, partition, item, &position))
        partition_erase(partitions, partition, position);
}

static bool push_by_event_time(row_timeline *timeline, const silt_batch *input, partition_offers offers,
                               silt_error *err) {
    const partition_table *partitions = timeline->partitions;
    const size_t item_size = partitions->shape.item_size;
    const int64_t reached = reached_us(timeline);
    turn_timer *timers = ARENA_ARRAY(timeline->context->scratch, turn_timer, 2 * input->row_count);
    uint32_t *unstored = ARENA_ARRAY(timeline->context->scratch, uint32_t, input->row_count);
    size_t timer_count = 0;
    size_t unstored_count = 0;
    size_t late_count = 0;
    size_t first_late = 0;
    for (size_t i = 0; i < input->row_count; i++) {
        if (i + PREFETCH_DISTANCE < input->row_count)
            prefetch_last_row(partitions, offers.entries[i + PREFETCH_DISTANCE]);
        const char *item = offers.items + i * item_size;
        const int64_t time_us = timeline_time(timeline, item);
        const int64_t watermark = MAX(input->watermarks[i], reached);
        row_partition *partition = partition_write(partitions, offers.entries[i]);
        if (UNLIKELY(time_us <= watermark) &&
            !admits_straggler(timeline, (timeline_record *)partition, time_us, watermark)) {
            first_late = late_count++ ? first_late : i;
            operator_note_late(timeline->context, timeline->spec->table, "left out", input, i, time_us, watermark);
            unstored[unstored_count++] = (uint32_t)i;
        } else if (UNLIKELY(row_kind_retracts(batch_kind(input, i)))) {
            take_back(partitions, partition, item);
            unstored[unstored_count++] = (uint32_t)i;
        } else {
            const int64_t tick = agenda_tick(MAX(time_us, due_after(watermark)));
            const turn_timer turn = {tick, offers.entries[i], arrival_of(input, i), time_us};
            timers[timer_count] = turn;
            timer_count += store_row(timeline, partition, item, watermark);
            timer_count += make_row_alarm(timeline, partition, turn, item, &timers[timer_count]);
        }
    }
    timers_add(&timeline->timers, timers, timer_count);
    remove_unused(partitions, offers.entries, unstored, unstored_count);
    return operator_count_late(timeline->context, timeline->spec->table, "left out", late_count,
                               timeline_time(timeline, offers.items + first_late * item_size),
                               MAX(input->watermarks[first_late], reached), err);
}

static void push_by_arrival(row_timeline *timeline, const silt_batch *input, partition_offers offers) {
    const partition_table *partitions = timeline->partitions;
    reset_turns(timeline, input->row_count);
    for (size_t i = 0; i < input->row_count; i++) {
        if (i + PREFETCH_DISTANCE < input->row_count)
            prefetch_last_row(partitions, offers.entries[i + PREFETCH_DISTANCE]);
        const char *item = offers.items + i * partitions->shape.item_size;
        row_partition *partition = partition_write(partitions, offers.entries[i]);
        partition_insert(partitions, partition, partition_end(partition), item);
        partition->turn_count++;
        timeline->turns[i] = (timeline_turn){.entry = offers.entries[i],
                                             .due_us = timeline_time(timeline, item),
                                             .arrival = arrival_of(input, i),
                                             .end = partition_end(partition),
                                             .cause = (uint32_t)i};
        turn_timer timer = {.entry = offers.entries[i], .arrival = arrival_of(input, i)};
        if (make_row_alarm(timeline, partition, timer, item, &timer))
            timers_add(&timeline->timers, &timer, 1);
    }
}

static void push_until_end(row_timeline *timeline, const silt_batch *input, partition_offers offers) {
    const partition_table *partitions = timeline->partitions;
    for (size_t i = 0; i < input->row_count; i++) {
        if (i + PREFETCH_DISTANCE < input->row_count)
            prefetch_last_row(partitions, offers.entries[i + PREFETCH_DISTANCE]);
        const char *item = offers.items + i * partitions->shape.item_size;
        row_partition *partition = partition_write(partitions, offers.entries[i]);
        if (row_kind_retracts(batch_kind(input, i)))
            take_back(partitions, partition, item);
        else
            partition_insert(partitions, partition, partition_place(partitions, partition, item), item);
        if (!partition->turn_count) {
            partition->turn_count = 1;
            turn_timer timer = {LAST_TICK, offers.entries[i], arrival_of(input, i)};
            timers_add(&timeline->timers, &timer, 1);
        }
    }
}

bool timeline_push(row_timeline *timeline, const silt_batch *input, silt_error *err) {
    timeline->input = input;
    if (!input->row_count)
        return true;
    partition_offers offers = partitions_offer(timeline->partitions, input);
    if (timeline->spec->clock == TIMELINE_EVENT)
        return push_by_event_time(timeline, input, offers, err);
    if (timeline->spec->clock == TIMELINE_ARRIVAL)
        push_by_arrival(timeline, input, offers);
    else
        push_until_end(timeline, input, offers);
    return true;
}

void timeline_advance(row_timeline *timeline, const operator_progress *progress) {
    bool goes_by_clock = timeline->spec->clock == TIMELINE_ARRIVAL && progress->watermark != WATERMARK_END;
    int64_t now_us = goes_by_clock ? progress->clock_us : progress->watermark;
    if (now_us > reached_us(timeline))
        *HEAP_WRITE(timeline->context->heap, int64_t, timeline->reached) = now_us;
    timeline->watermark = progress->watermark;
    timeline->input = NULL;
}

static void take_turns(row_timeline *timeline) {
    const operator_context *context = timeline->context;
    const int64_t now_us = reached_us(timeline);
    const int64_t tick = floor_divide(now_us, US_PER_MS);
    if (now_us == WATERMARK_NONE || timers_next(&timeline->timers) > tick)
        return;
    const char **items = ARENA_ARRAY(context->scratch, const char *, context->batch_rows);
    reset_turns(timeline, timers_take(&timeline->timers, tick, items, context->batch_rows));
    for (size_t i = 0; i < timeline->turn_count; i++) {
        const turn_timer *timer = (const turn_timer *)items[i];
        state_ref entry = timer->entry & ~(state_ref)ALARM_BIT;
        heap_prefetch(context->heap, entry);
        heap_prefetch(context->heap, entry + timeline->partitions->record_size - 1);
        timeline->turns[i] = (timeline_turn){.entry = entry,
                                             .is_alarm = timer->entry & ALARM_BIT,
                                             .due_us = timer->tick * US_PER_MS,
                                             .arrival = timer->arrival,
                                             .through_us = timer->through_us};
    }
    for (size_t i = 0; i < timeline->turn_count; i++)
        prefetch_last_row(timeline->partitions, timeline->turns[i].entry);
}

const timeline_turn *timeline_turns(row_timeline *timeline, size_t *count, operator_flow *flow) {
    if (timeline->next_turn == timeline->turn_count && !timeline->input)
        take_turns(timeline);
    *count = timeline->turn_count - timeline->next_turn;
    if (!*count)
        return NULL;
    *flow = FLOW_MORE;
    return timeline->turns + timeline->next_turn;
}

uint64_t timeline_final_end(const row_timeline *timeline, const timeline_turn *turn, const row_partition *partition,
                            uint64_t from) {
    const uint64_t end = partition_end(partition);
    if (turn->is_alarm)
        return from;
    if (timeline->spec->clock != TIMELINE_EVENT)
        return timeline->spec->clock == TIMELINE_END ? end : turn->end;
    time_search search = {timeline, turn->through_us};
    return partition_search_from(timeline->partitions, partition, from, is_not_later, &search);
}

void timeline_label(const row_timeline *timeline, const timeline_turn *const *turns, silt_batch *out) {
    const operator_context *context = timeline->context;
    if (!context->emits_watermarks && !context->emits_places)
        return;
    if (timeline->input) {
        uint32_t *causes = ARENA_ARRAY(context->scratch, uint32_t, out->row_count);
        for (size_t i = 0; i < out->row_count; i++)
            causes[i] = turns[i]->cause;
        batch_follow(context->scratch, out, timeline->input, causes);
        return;
    }
    int64_t *due_us = ARENA_ARRAY(context->scratch, int64_t, out->row_count);
    uint64_t *arrivals = ARENA_ARRAY(context->scratch, uint64_t, out->row_count);
    for (size_t i = 0; i < out->row_count; i++) {
        due_us[i] = timeline->spec->clock == TIMELINE_EVENT ? turns[i]->due_us : due_after(timeline->watermark);
        arrivals[i] = turns[i]->arrival;
    }
    operator_label_due(context, out, due_us, arrivals);
}

bool timeline_close_turn(row_timeline *timeline, row_partition *partition) {
    timeline->next_turn++;
    return --partition->turn_count == 0;
}

bool timeline_expires(row_timeline *timeline, const timeline_turn *turn, row_partition *partition, int64_t time_us) {
    if (time_us <= turn->due_us)
        return true;
    partition->turn_count++;
    turn_timer timer = {agenda_tick(time_us), turn->entry | ALARM_BIT, turn->arrival};
    timers_add(&timeline->timers, &timer, 1);
    return false;
}
