#include "operator/agenda.h"

typedef struct {
    int64_t tick;
    state_ref entry;
    uint64_t arrival; /* Stored only where order matters. */
} agenda_item;

entry_agenda agenda_open(const operator_context *context) {
    size_t item_size = context->emits_places ? sizeof(agenda_item) : offsetof(agenda_item, arrival);
    return (entry_agenda){.context = context, .timers = timers_open(context->heap, item_size, context->emits_places)};
}

void agenda_add(const entry_agenda *agenda, const silt_batch *input, const state_ref *entries, const uint32_t *rows,
                const int64_t *due_us, size_t count) {
    if (count == 0)
        return;
    const size_t size = agenda->timers.item_size;
    const silt_place *places = agenda->context->emits_places ? input->places : NULL;
    char *items = arena_alloc(agenda->context->scratch, count * sizeof(agenda_item));
    for (size_t i = 0; i < count; i++) {
        /* An arrival that is not stored is overwritten by the next item. */
        agenda_item item = {agenda_tick(due_us[i]), entries[rows[i]], places ? places[rows[i]].arrival : 0};
        memcpy(items + i * size, &item, sizeof item);
    }
    timers_add(&agenda->timers, items, count);
}

due_entries agenda_take(const entry_agenda *agenda, int64_t now_us, operator_flow *flow) {
    const operator_context *context = agenda->context;
    int64_t tick = now_us == WATERMARK_END ? INT64_MAX : floor_divide(now_us, US_PER_MS);
    if (now_us == WATERMARK_NONE || timers_next(&agenda->timers) > tick)
        return (due_entries){0};

    const char **items = ARENA_ARRAY(context->scratch, const char *, context->batch_rows);
    size_t count = timers_take(&agenda->timers, tick, items, context->batch_rows);
    due_entries due = {.count = count,
                       .entries = ARENA_ARRAY(context->scratch, state_ref, count),
                       .due_us = ARENA_ARRAY(context->scratch, int64_t, count),
                       .arrivals = ARENA_ARRAY(context->scratch, uint64_t, count)};
    for (size_t i = 0; i < count; i++) {
        const agenda_item *item = (const agenda_item *)items[i];
        due.entries[i] = item->entry;
        due.due_us[i] = item->tick * US_PER_MS;
        due.arrivals[i] = context->emits_places ? item->arrival : 0;
    }
    if (count)
        *flow = FLOW_MORE;
    return due;
}

void due_entries_keep(due_entries *due, const uint32_t *positions, size_t count) {
    for (size_t i = 0; i < count; i++) {
        due->entries[i] = due->entries[positions[i]];
        due->due_us[i] = due->due_us[positions[i]];
        due->arrivals[i] = due->arrivals[positions[i]];
    }
    due->count = count;
}
