/* runtime/exchange.h: the way into a keyed stage. Each producer ships parcels down a lane of its own. Routing takes a
 * shipment from each lane and makes a delivery, which every key group then reads its share of.
 * All but exchange_route is called under the job's lock. */
#pragma once

#include "base/queue.h"
#include "runtime/merge.h"

typedef VECTOR(parcel_slice) slice_list;

typedef struct {
    slice_list slices;
    bool ends_step; /* Otherwise its producer was paused, and has more. */
    operator_progress progress;
} shipment;

typedef struct {
    slice_list unordered;
    merged_rows ordered;
    bool ends_step;
    operator_progress progress;
    int groups_left;
} delivery;

typedef struct {
    silt_queue shipments;
    shipment *taken; /* By the routing that is under way. */
    bool is_ordered, is_loaded_first, has_ended_step;
    bool has_last;
    merge_key last;             /* Of the rows that it has shipped in this step. */
    operator_progress progress; /* Of the last step that it ended. */
} lane;

typedef struct {
    const vertex *consumer;
    lane *lanes;
    size_t lane_count;
    size_t *first_lanes; /* For each input. */
    row_merger merger;
    int64_t watermark;
    bool is_live, is_routing;
    silt_queue deliveries, spare_deliveries;
} exchange;

void exchange_init(exchange *self, const vertex *consumer, bool is_live, silt_arena *arena);
/* Leaves the crates to their pool. */
void exchange_destroy(exchange *self);

/* Starts a shipment from one key group of the input's producer, or from the feeder, which is group 0. */
shipment *exchange_ship(exchange *self, int input, int group, bool ends_step, operator_progress progress);
/* Holds the parcel's crate. */
void shipment_add(shipment *into, parcel_slice slice);
/* Whether that producer must wait, because what it shipped when it was paused has not been taken. */
bool exchange_is_backed_up(const exchange *self, int input, int group);

/* The delivery to route now, or NULL. It waits for a shipment in every lane, unless the job would then stall. */
delivery *exchange_start_routing(exchange *self, bool is_stalled);
void exchange_route(exchange *self, delivery *made);
void exchange_finish_routing(exchange *self, delivery *made);

/* Drops the oldest delivery, which every key group has read. */
void exchange_drop_delivery(exchange *self);
