#include "operator/schedule.h"

#include "base/clock.h"
#include "operator/waiting.h"

typedef struct {
    int64_t tick;
    state_ref ref;
} timer_item;

state_schedule schedule_open(const operator_context *context) {
    state_schedule schedule = {.context = context};
    if (context->emits_places) {
        schedule.items = list_shape_of(context->heap, sizeof(schedule_item));
        schedule.sorted = heap_alloc_zeroed(context->heap, sizeof(state_list));
    } else {
        schedule.timers = timers_open(context->heap, sizeof(timer_item), false);
    }
    return schedule;
}

static bool comes_before(const void *listed, void *added) {
    const schedule_item *a = listed;
    const schedule_item *b = added;
    return a->due_us < b->due_us || (a->due_us == b->due_us && a->arrival <= b->arrival);
}

static void add_sorted(const state_schedule *schedule, schedule_item item) {
    state_list *sorted = HEAP_WRITE(schedule->context->heap, state_list, schedule->sorted);
    uint64_t index = list_search(&schedule->items, sorted, comes_before, &item);
    *(schedule_item *)list_insert(&schedule->items, sorted, index) = item;
}

void schedule_add(const state_schedule *schedule, const schedule_item *items, size_t count) {
    if (schedule->sorted) {
        for (size_t i = 0; i < count; i++)
            add_sorted(schedule, items[i]);
        return;
    }
    timer_item *timers = ARENA_ARRAY(schedule->context->scratch, timer_item, count);
    for (size_t i = 0; i < count; i++)
        timers[i] = (timer_item){items[i].due_us / US_PER_MS, items[i].ref};
    timers_add(&schedule->timers, timers, count);
}

static size_t take_sorted(const state_schedule *schedule, int64_t now_us, schedule_item *out, size_t capacity) {
    state_list *sorted = HEAP_WRITE(schedule->context->heap, state_list, schedule->sorted);
    size_t count = 0;
    while (count < MIN(capacity, sorted->count)) {
        const schedule_item *item = list_read(&schedule->items, sorted, count);
        if (item->due_us > now_us)
            break;
        now_us = item->due_us;
        out[count++] = *item;
    }
    if (count)
        list_erase(&schedule->items, sorted, 0, count);
    return count;
}

size_t schedule_take(const state_schedule *schedule, int64_t now_us, schedule_item *out, size_t capacity) {
    if (schedule->sorted)
        return take_sorted(schedule, now_us, out, capacity);
    int64_t tick = floor_divide(now_us, US_PER_MS);
    if (now_us == WATERMARK_NONE || timers_next(&schedule->timers) > tick)
        return 0;
    const char **items = ARENA_ARRAY(schedule->context->scratch, const char *, capacity);
    size_t count = timers_take(&schedule->timers, tick, items, capacity);
    for (size_t i = 0; i < count; i++) {
        const timer_item *item = (const timer_item *)items[i];
        out[i] = (schedule_item){.due_us = item->tick * US_PER_MS, .ref = item->ref};
        heap_prefetch(schedule->context->heap, item->ref);
    }
    return count;
}

operator_waiting schedule_waiting(const state_schedule *schedule) {
    if (!schedule->sorted)
        return waiting_in_timers(&schedule->timers, 1);
    const state_list *sorted = HEAP_READ(schedule->context->heap, state_list, schedule->sorted);
    const schedule_item *first = sorted->count ? list_read(&schedule->items, sorted, 0) : NULL;
    return (operator_waiting){sorted->count, first ? first->due_us : WATERMARK_END};
}
