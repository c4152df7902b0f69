#include "operator/expiry.h"

#include "base/clock.h"
#include "state/pager.h"

enum { SWEEP_BATCH = 256 };

struct expiring_table {
    const state_table *table;
    expiry_release release;
    void *owner;
};

void expiry_watch(operator_context *context, state_table *table, expiry_release release, void *owner) {
    if (!context->ttl_us)
        return;
    table->is_stamped = true;
    context->expiring = arena_copy(context->arena, &(expiring_table){table, release, owner}, sizeof(expiring_table));
}

bool expiry_sweep(const operator_context *context, int64_t *next_sweep_us, silt_error *err) {
    const expiring_table *watched = context->expiring;
    int64_t start_us = watched ? clock_wall_us() : 0;
    if (!watched || start_us < *next_sweep_us)
        return true;
    /* A removal can move another key back behind the cursor. That one is left for the next sweep. */
    state_ref entries[SWEEP_BATCH];
    uint64_t cursor = 0;
    uint64_t expired = 0;
    for (size_t count; (count = table_scan(watched->table, &cursor, entries, SWEEP_BATCH));) {
        for (size_t i = 0; i < count; i++) {
            if (start_us - table_stamp(watched->table, entries[i]) < context->ttl_us)
                continue;
            if (!watched->release || watched->release(watched->owner, entries[i])) {
                table_remove(watched->table, entries[i]);
                expired++;
            }
        }
        TRY(heap_rest(context->heap, err));
    }
    if (expired) {
        tally_add(report_tally(context->reporter, "keys whose state was forgotten under table.exec.state.ttl",
                               "Later rows of such a key start afresh."),
                  expired, NULL);
    }
    int64_t end_us = clock_wall_us();
    *next_sweep_us = end_us + MAX(context->ttl_us / 8, (end_us - start_us) * 10);
    return true;
}
