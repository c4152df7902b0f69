#include "runtime/exchange.h"

#include "runtime/watermark.h"

enum { MOST_DELIVERIES = 4, MOST_WAITING_ROWS = 1 << 20 };

static size_t list_count(const exchange *self) {
    return (size_t)self->consumer->group_count * (size_t)merge_lists_per_group(self->consumer);
}

static size_t producer_count(const edge *link) {
    return link->from->root->scan ? 1 : (size_t)link->from->root->group_count;
}

void exchange_init(exchange *self, const vertex *consumer, bool is_live, silt_arena *arena) {
    *self = (exchange){
        .consumer = consumer, .is_live = is_live, .first_lanes = ARENA_ARRAY(arena, size_t, consumer->input_count)};
    for (int i = 0; i < consumer->input_count; i++) {
        self->first_lanes[i] = self->lane_count;
        self->lane_count += producer_count(&consumer->inputs[i]);
    }
    self->watermark = WATERMARK_NONE;
    self->lanes = ARENA_ZEROS(arena, lane, self->lane_count);
    for (int i = 0; i < consumer->input_count; i++) {
        for (size_t group = 0; group < producer_count(&consumer->inputs[i]); group++) {
            lane *way = &self->lanes[self->first_lanes[i] + group];
            way->is_ordered = consumer->inputs[i].is_ordered;
            way->is_loaded_first = consumer->inputs[i].is_loaded_first;
        }
    }
}

static void shipment_free(shipment *shipped) {
    free(shipped->slices.items);
    free(shipped);
}

static void free_deliveries(const exchange *self, silt_queue *deliveries) {
    while (deliveries->count) {
        delivery *made = queue_pop(deliveries);
        for (size_t i = 0; i < list_count(self); i++)
            free(made->ordered.lists[i].items);
        free(made->ordered.lists);
        free(made->ordered.parcels.items);
        free(made->unordered.items);
        free(made);
    }
    queue_free(deliveries);
}

void exchange_destroy(exchange *self) {
    for (size_t i = 0; i < self->lane_count; i++) {
        while (self->lanes[i].shipments.count)
            shipment_free(queue_pop(&self->lanes[i].shipments));
        queue_free(&self->lanes[i].shipments);
    }
    free_deliveries(self, &self->deliveries);
    free_deliveries(self, &self->spare_deliveries);
    free(self->merger.runs.items);
}

shipment *exchange_ship(exchange *self, int input, int group, bool ends_step, operator_progress progress) {
    shipment *shipped = memory_new(sizeof *shipped);
    shipped->ends_step = ends_step;
    shipped->progress = progress;
    queue_push(&self->lanes[self->first_lanes[input] + (size_t)group].shipments, shipped);
    return shipped;
}

void shipment_add(shipment *into, parcel_slice slice) {
    crate_hold(slice.parcel->owner);
    VECTOR_PUSH(&into->slices, slice);
}

bool exchange_is_backed_up(const exchange *self, int input, int group) {
    const silt_queue *shipments = &self->lanes[self->first_lanes[input] + (size_t)group].shipments;
    const shipment *latest = shipments->count ? queue_at(shipments, shipments->count - 1) : NULL;
    return latest && !latest->ends_step;
}

static bool has_enough_shipments(const exchange *self, bool is_stalled) {
    bool has_any = false;
    for (size_t i = 0; i < self->lane_count; i++) {
        const lane *way = &self->lanes[i];
        if (way->has_ended_step)
            continue;
        if (way->shipments.count == 0 && !is_stalled)
            return false;
        has_any |= way->shipments.count > 0;
    }
    return has_any;
}

static uint32_t ended_inputs(const exchange *self) {
    uint32_t ended = 0;
    for (int i = 0; i < MIN(self->consumer->input_count, 32); i++) {
        const lane *ways = &self->lanes[self->first_lanes[i]];
        bool has_ended = true;
        for (size_t group = 0; group < producer_count(&self->consumer->inputs[i]); group++)
            has_ended &= ways[group].progress.watermark == WATERMARK_END && !ways[group].progress.is_loading;
        ended |= (uint32_t)has_ended << i;
    }
    return ended;
}

static operator_progress combine_progress(exchange *self) {
    watermark_combiner combined = watermark_combiner_new();
    bool is_loading = false;
    for (size_t i = 0; i < self->lane_count; i++) {
        const lane *way = &self->lanes[i];
        if (!way->is_loaded_first)
            watermark_combine(&combined, way->progress.watermark, way->progress.is_idle);
        is_loading |= way->progress.is_loading;
    }
    operator_progress progress = watermark_combined(&combined, &self->watermark);
    progress.is_loading = is_loading;
    progress.ended_inputs = ended_inputs(self);
    progress.clock_us = self->lanes[0].progress.clock_us;
    return progress;
}

delivery *exchange_start_routing(exchange *self, bool is_stalled) {
    if (self->is_routing || self->deliveries.count >= MOST_DELIVERIES || !has_enough_shipments(self, is_stalled))
        return NULL;
    delivery *made = queue_pop(&self->spare_deliveries);
    if (!made) {
        made = memory_new(sizeof *made);
        made->ordered.lists = memory_new(list_count(self) * sizeof(row_refs));
    }
    made->groups_left = self->consumer->group_count;
    made->ends_step = true;
    for (size_t i = 0; i < self->lane_count; i++) {
        lane *way = &self->lanes[i];
        way->taken = way->has_ended_step ? NULL : queue_pop(&way->shipments);
        if (way->taken && way->taken->ends_step) {
            way->has_ended_step = true;
            way->progress = way->taken->progress;
        }
        made->ends_step &= way->has_ended_step;
    }
    if (made->ends_step)
        made->progress = combine_progress(self);
    self->is_routing = true;
    return made;
}

static void unload(exchange *self, lane *way, delivery *made) {
    for (size_t s = 0; s < way->taken->slices.count; s++) {
        const parcel_slice *slice = &way->taken->slices.items[s];
        if (!way->is_ordered) {
            VECTOR_PUSH(&made->unordered, *slice);
            continue;
        }
        if (!way->has_last)
            way->last = (merge_key){.watermark = WATERMARK_NONE};
        way->has_last = true;
        merger_add(&self->merger, slice, &way->last);
    }
    shipment_free(way->taken);
}

/* An input whose watermark is held back, as by an interval join, has yet to ship rows that come before those of the
 * others. On files these wait for it, up to a limit as they cannot go to disk. Gives the last key that need not wait.
 */
static bool waits_for_lagging_input(const exchange *self, merge_key *bound) {
    int64_t least = WATERMARK_END;
    int64_t most = WATERMARK_NONE;
    for (size_t i = 0; i < self->lane_count; i++) {
        int64_t watermark = self->lanes[i].progress.watermark;
        if (self->lanes[i].is_ordered && watermark != WATERMARK_END) {
            least = MIN(least, watermark);
            most = MAX(most, watermark);
        }
    }
    *bound = (merge_key){.watermark = least}; /* No row has origin 0. */
    bool interleaves = !self->is_live && !self->consumer->type->inputs_commute;
    return interleaves && least < most && self->merger.row_count <= MOST_WAITING_ROWS;
}

void exchange_route(exchange *self, delivery *made) {
    /* A paused producer has yet to ship rows that come just after its last, so no later row can go out before them. */
    const merge_key *bound = NULL;
    bool can_merge = true;
    for (size_t i = 0; i < self->lane_count; i++) {
        lane *way = &self->lanes[i];
        if (way->taken)
            unload(self, way, made);
        if (way->is_ordered && !way->has_ended_step) {
            can_merge &= way->has_last;
            bound = !bound || merge_key_precedes(&way->last, bound) ? &way->last : bound;
        }
    }
    merge_key lagging;
    if (!bound && waits_for_lagging_input(self, &lagging))
        bound = &lagging;
    if (can_merge)
        merger_take(&self->merger, self->consumer, bound, &made->ordered);
}

void exchange_finish_routing(exchange *self, delivery *made) {
    for (size_t i = 0; made->ends_step && i < self->lane_count; i++) {
        self->lanes[i].has_ended_step = false;
        self->lanes[i].has_last = false;
    }
    queue_push(&self->deliveries, made);
    self->is_routing = false;
}

void exchange_drop_delivery(exchange *self) {
    delivery *made = queue_pop(&self->deliveries);
    for (size_t i = 0; i < made->unordered.count; i++)
        crate_release(made->unordered.items[i].parcel->owner);
    made->unordered.count = 0;
    merged_rows_clear(&made->ordered, list_count(self));
    queue_push(&self->spare_deliveries, made);
}
