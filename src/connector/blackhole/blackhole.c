/* The blackhole connector: every row is computed, and none is kept. */
#include "connector/common_options.h"
#include "io/connector.h"

extern const silt_connector blackhole_connector;

static const silt_option blackhole_options[] = {{0}};

static bool describe(const io_table *table, silt_arena *arena, io_traits *out, silt_error *err) {
    (void)arena;
    *out = (io_traits){
        .sink_changes = CHANGES_ALL & ~CHANGES_UPDATE_BEFORE, .sink_discards = true, .sink_keeps_latest = true};
    return options_fill(table->properties, &common_options, 1, "connector \"blackhole\"", table->at, err);
}

static bool open_sink(const io_table *table, const sink_request *request, silt_arena *arena, silt_sink **out,
                      silt_error *err) {
    (void)table, (void)request, (void)err;
    *out = ARENA_NEW(arena, silt_sink);
    return true;
}

const silt_connector blackhole_connector = {
    .name = "blackhole",
    .summary = "Computes every row and discards it.",
    .options = blackhole_options,
    .describe = describe,
    .open_sink = open_sink,
};
