#include "operator/rank_changes.h"

typedef struct {
    const ranked_rows *ranked;
    rank_queue *queue;
    uint32_t cause;
    size_t pins;

    const state_list *items; /* The rest is for a change to one row. */
    uint64_t position;
    bool is_leaving;
} change_writer;

static inline void add(const change_writer *writer, uint8_t kind, state_ref row, uint64_t rank) {
    VECTOR_PUSH(writer->queue, ((rank_change){row, (int64_t)rank, writer->cause, kind}));
}

/* Either row may be 0, for none. */
static inline void replace_in_slot(const change_writer *writer, state_ref before, state_ref after, uint64_t rank) {
    if (before == after)
        return;
    if (before && (!after || writer->ranked->spec->emits_update_before))
        add(writer, after ? ROW_UPDATE_BEFORE : ROW_DELETE, before, rank);
    if (after)
        add(writer, before ? ROW_UPDATE_AFTER : ROW_INSERT, after, rank);
}

static inline void unpin(const change_writer *writer) {
    if (UNLIKELY(writer->ranked->heap->pager))
        heap_unpin(writer->ranked->heap, writer->pins);
}

/* 0 past the end. */
static state_ref row_at(const change_writer *writer, uint64_t position) {
    unpin(writer);
    return position < writer->items->count ? ranked_at(writer->ranked, writer->items, position).row : 0;
}

static void shift_slots(const change_writer *writer) {
    const top_n_spec *spec = writer->ranked->spec;
    uint64_t slot = MAX(writer->position, spec->first - 1);
    for (state_ref with = row_at(writer, slot); with && slot < spec->last; slot++) {
        state_ref without = row_at(writer, slot + 1);
        replace_in_slot(writer, writer->is_leaving ? with : without, writer->is_leaving ? without : with, slot + 1);
        with = without;
    }
}

/* With no number to renew, one row comes into the range and one goes out of it. */
static void swap_rows(const change_writer *writer) {
    const top_n_spec *spec = writer->ranked->spec;
    if (writer->position >= spec->last)
        return;
    state_ref with = row_at(writer, MAX(writer->position, spec->first - 1));
    state_ref without = row_at(writer, spec->last);
    replace_in_slot(writer, writer->is_leaving ? with : without, 0, 0);
    replace_in_slot(writer, 0, writer->is_leaving ? without : with, 0);
}

/* The rows [first, end) have one rank with the row that comes or goes, and another without it. 0 is none. */
static void rerank(const change_writer *writer, uint64_t first, uint64_t end, uint64_t with, uint64_t without) {
    const top_n_spec *spec = writer->ranked->spec;
    uint64_t before = writer->is_leaving ? with : without;
    uint64_t after = writer->is_leaving ? without : with;
    bool was_shown = before >= spec->first && before <= spec->last;
    bool is_shown = after >= spec->first && after <= spec->last;
    if (was_shown == is_shown && !(is_shown && spec->emits_number))
        return;
    for (uint64_t i = first; i < end; i++) {
        state_ref row = row_at(writer, i);
        if (was_shown)
            add(writer, ROW_DELETE, row, before);
        if (is_shown)
            add(writer, ROW_INSERT, row, after);
    }
}

/* RANK and DENSE_RANK go by groups of peers, of which only so many are within reach, however large each is. */
static void shift_peers(const change_writer *writer) {
    const top_n_spec *spec = writer->ranked->spec;
    const bool is_dense = spec->function == TOP_DENSE_RANK;
    uint64_t end = 0;
    for (uint64_t first = 0, group = 1; first < writer->items->count; first = end, group++) {
        uint64_t rank = is_dense ? group : first + 1;
        if (rank - 1 > spec->last)
            return;
        unpin(writer);
        end = ranked_peers_end(writer->ranked, writer->items, first);
        if (writer->position < first) {
            rerank(writer, first, end, rank, rank - 1);
        } else if (writer->position < end) {
            rerank(writer, writer->position, writer->position + 1, rank, 0);
            if (is_dense && end - first > 1)
                return;
        }
    }
}

void rank_changes_of_row(const ranked_rows *ranked, const state_list *items, uint64_t position, bool is_leaving,
                         uint32_t cause, rank_queue *out) {
    change_writer writer = {ranked, out, cause, heap_pins(ranked->heap), items, position, is_leaving};
    if (ranked->spec->function != TOP_ROW_NUMBER)
        shift_peers(&writer);
    else if (top_n_has_slots(ranked->spec))
        shift_slots(&writer);
    else
        swap_rows(&writer);
}

/* Adds the items of `side` that `other` lacks. */
static void add_difference(const change_writer *writer, uint8_t kind, shown_items side, shown_items other) {
    size_t next = 0;
    for (size_t i = 0; i < side.count; i++) {
        ranked_item item = side.items[i];
        while (next < other.count && other.items[next].row != item.row &&
               ranked_precedes(writer->ranked, other.items[next], item))
            next++;
        if (next < other.count && other.items[next].row == item.row)
            next++;
        else
            add(writer, kind, item.row, 0);
    }
}

void rank_changes_between(const ranked_rows *ranked, shown_items before, shown_items after, uint32_t cause,
                          rank_queue *out) {
    change_writer writer = {.ranked = ranked, .queue = out, .cause = cause};
    if (!top_n_has_slots(ranked->spec)) {
        add_difference(&writer, ROW_DELETE, before, after);
        add_difference(&writer, ROW_INSERT, after, before);
        return;
    }
    for (size_t i = 0; i < MAX(before.count, after.count); i++) {
        replace_in_slot(&writer, i < before.count ? before.items[i].row : 0, i < after.count ? after.items[i].row : 0,
                        ranked->spec->first + i);
    }
}
