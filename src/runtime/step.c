/* The half of the feeder that makes steps. A step takes the rows of files up to a *cut* in their order, which is never
 * beyond a row that is yet to be decoded, and whatever live sources have brought. */
#include "runtime/split.h"

#include "base/clock.h"
#include "runtime/watermark.h"

typedef struct {
    feeder *feeder;
    shipment **shipments; /* By edge. */
    size_t row_count;
} step;

typedef VECTOR(feeder_split *) split_list;

static order_key first_key(const feeder_piece *piece) {
    const scanned_piece *scanned = &piece->scanned;
    int64_t first = scanned->marks.count ? scanned->marks.items[0] : scanned->last_row_watermark;
    return order_key_of(MAX(first, piece->least_left), scanned->origin);
}

void split_rank_to_ship(feeder *self, feeder_split *split) {
    if (split->settled.count)
        ranking_set(&self->to_ship, &split->to_ship, first_key(queue_at(&split->settled, 0)));
    else
        ranking_remove(&self->to_ship, &split->to_ship);
}

/* The greatest watermark of the piece's rows that are within the cut. Its first key must be. */
static int64_t most_within(const feeder_piece *piece, order_key cut) {
    return order_watermark(cut) - (piece->scanned.origin > (uint64_t)cut);
}

size_t marks_up_to(const scanned_piece *scanned, int64_t watermark) {
    size_t low = 0;
    for (size_t high = scanned->marks.count; low < high;) {
        size_t middle = (low + high) / 2;
        if (scanned->marks.items[middle] <= watermark)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

/* The piece's rows that are left, up to that watermark. It may be off by less than a mark. */
static size_t rows_up_to(const feeder_piece *piece, int64_t watermark) {
    size_t end = marks_up_to(&piece->scanned, watermark) * piece->scanned.mark_rows;
    size_t start = piece->marks_passed * piece->scanned.mark_rows;
    return MIN(end, piece->scanned.row_count) - MIN(start, piece->scanned.row_count);
}

static size_t rows_within(const split_list *splits, order_key cut) {
    size_t count = 0;
    for (size_t s = 0; s < splits->count; s++) {
        const silt_queue *settled = &splits->items[s]->settled;
        for (size_t p = 0; p < settled->count && first_key(queue_at(settled, p)) <= cut; p++)
            count += rows_up_to(queue_at(settled, p), most_within(queue_at(settled, p), cut));
    }
    return count;
}

/* An earlier cut that takes nearly `room` rows, or as few more as can be. */
static order_key narrow_cut(const split_list *splits, order_key low, order_key high, size_t room) {
    while (high - low > 1) {
        order_key middle = low + (high - low) / 2;
        size_t count = rows_within(splits, middle);
        if (count > room) {
            high = middle;
            continue;
        }
        low = middle;
        if (count >= room - room / 8)
            break;
    }
    return low;
}

static void ship_rows(step *made, const feeder_piece *piece, int64_t most) {
    const crate *holder = piece->scanned.crate;
    for (size_t p = 0; p < holder->parcels.count; p++) {
        parcel *packed = holder->parcels.items[p];
        shipment_add(made->shipments[packed->edge->id], (parcel_slice){packed, piece->least_left, most});
    }
    made->row_count += rows_up_to(piece, most);
    made->feeder->has_moved = true;
    piece->split->table->has_shipped = true;
}

static void ship_first_piece(step *made, feeder_split *split) {
    feeder_piece *piece = queue_pop(&split->settled);
    ship_rows(made, piece, INT64_MAX);
    split->shipped_watermark = piece->scanned.watermark_after;
    silt_source *source = split->table->source;
    if (source->shipped && !piece->scanned.error)
        source->shipped(source, piece->scanned.source_piece);
    split->table->is_torn |= source->shipped && piece->scanned.error;
    if (made->feeder->options->keeper)
        piece_note_shipped(made->feeder, piece);
    crate_release(piece->scanned.crate);
}

static void ship_split(step *made, feeder_split *split, order_key cut) {
    for (feeder_piece *piece; (piece = queue_at(&split->settled, 0)) && first_key(piece) <= cut;) {
        int64_t most = most_within(piece, cut);
        if (piece->scanned.last_row_watermark <= most) {
            ship_first_piece(made, split);
            continue;
        }
        ship_rows(made, piece, most);
        split->least_left = piece->least_left = most + 1;
        piece->marks_passed = marks_up_to(&piece->scanned, most);
    }
    split_rank_to_ship(made->feeder, split);
}

static order_key least_key(const silt_ranking *ranking) {
    return ranking->count ? ranking_first(ranking)->key : ORDER_END;
}

static order_key end_of_table(const feeder *self, const feeder_table *table) {
    const feeder_split *last = table->splits.items[table->splits.count - 1];
    return order_key_of(WATERMARK_NONE, last->first_origin + (UINT64_C(1) << (self->piece_bits + PIECE_ROW_BITS)) - 1);
}

/* The rows of later tables that are ready. */
static size_t rows_after_turn(const feeder *self) {
    feeder_split *next = self->to_ship.count ? ranking_first(&self->to_ship)->member : NULL;
    return next ? rows_within(&(split_list){&next, 1}, least_key(&self->frontiers) - 1) : 0;
}

/* Returns how many rows were ready but did not fit. */
static size_t ship_files(step *made) {
    feeder *self = made->feeder;
    order_key first = least_key(&self->to_ship);
    order_key cut = least_key(&self->frontiers) - 1;
    const feeder_split *leader = self->to_ship.count ? ranking_first(&self->to_ship)->member : NULL;
    const bool takes_turns = leader && leader->table->root->scan->turn;
    if (takes_turns)
        cut = MIN(cut, end_of_table(self, leader->table));
    split_list splits = {0};
    while (least_key(&self->to_ship) <= cut) {
        ranking_node *node = ranking_first(&self->to_ship);
        VECTOR_PUSH(&splits, node->member);
        ranking_remove(&self->to_ship, node);
    }
    size_t most_rows = self->step_rows - self->step_rows / 16; /* Leaves a margin for miscounting. */
    size_t room = most_rows - MIN(made->row_count, most_rows);
    size_t ready = rows_within(&splits, cut);
    size_t left = 0;
    if (ready > room) {
        cut = narrow_cut(&splits, first, cut, room);
        left = ready - rows_within(&splits, cut);
    }
    for (size_t s = 0; s < splits.count; s++)
        ship_split(made, splits.items[s], cut);
    free(splits.items);
    return takes_turns && !left ? rows_after_turn(self) : left;
}

/* Returns how many rows did not fit. */
static size_t ship_live(step *made) {
    feeder *self = made->feeder;
    size_t left = 0;
    self->has_live_news = false;
    for (size_t s = 0; s < self->live_splits.count; s++) {
        feeder_split *split = self->live_splits.items[(self->next_live_split + s) % self->live_splits.count];
        for (const feeder_piece *piece; (piece = queue_at(&split->settled, 0));) {
            if (made->row_count > 0 && made->row_count + piece->scanned.row_count > self->step_rows) {
                left += piece->scanned.row_count;
                self->has_live_news = true;
                break;
            }
            ship_first_piece(made, split);
        }
    }
    return left;
}

static void forget_ended_splits(feeder *self) {
    size_t kept = 0;
    for (size_t s = 0; s < self->live_splits.count; s++) {
        feeder_split *split = self->live_splits.items[s];
        if (!split_has_shipped_all(split))
            self->live_splits.items[kept++] = split;
        else
            split->table->ended_watermark = MAX(split->table->ended_watermark, split->watermark);
    }
    self->live_splits.count = kept;
}

/* Files share one watermark, the least of the rows that are still to come, as their rows are in one order. */
static operator_progress table_progress(feeder *self, feeder_table *table) {
    if (!table->source->is_live) {
        int64_t watermark = order_watermark(MIN(least_key(&self->to_ship), least_key(&self->frontiers)));
        /* Operators of a live job act on a watermark at once, so all the rows that were read at it must come first. */
        bool waits = self->is_live && watermark != WATERMARK_NONE && watermark != WATERMARK_END;
        return (operator_progress){watermark - waits};
    }
    watermark_combiner combined = watermark_combiner_new();
    const feeder_split *lookout = NULL;
    size_t split_count = 0;
    for (size_t s = 0; s < self->live_splits.count; s++) {
        const feeder_split *split = self->live_splits.items[s];
        if (split->table == table && split_is_lookout(split)) {
            lookout = split;
        } else if (split->table == table) {
            watermark_combine(&combined, split->shipped_watermark, split->is_idle);
            split_count++;
        }
    }
    if (lookout && split_count == 0)
        watermark_combine(&combined, table->ended_watermark, lookout->is_idle);
    int64_t before = table->watermark;
    operator_progress progress = watermark_combined(&combined, &table->watermark);
    self->has_moved |= table->watermark != before;
    return progress;
}

static bool split_is_loaded(const feeder_split *split) {
    if (split->has_blocked && split->table->root->scan->is_unbounded)
        return split->pieces_settled - split->settled.count >= split->backlog_pieces;
    return split_has_shipped_all(split);
}

/* A bounded table that is loaded first ends by itself, so that whatever waits for its watermark comes out. */
static void report_loading(feeder_table *table, operator_progress *progress) {
    while (table->loaded_splits < table->splits.count && split_is_loaded(table->splits.items[table->loaded_splits]))
        table->loaded_splits++;
    table->is_loaded |= table->loaded_splits == table->splits.count;
    progress->is_loading = !table->is_loaded;
    if (table->is_loaded && !table->root->scan->is_unbounded)
        progress->watermark = WATERMARK_END;
}

static bool has_read_all(const feeder *self) {
    if (self->unsettled_count > 0)
        return false;
    for (size_t s = 0; s < self->live_splits.count; s++) {
        if (!split_is_drained(self->live_splits.items[s]))
            return self->is_stopping;
    }
    return self->is_stopping || self->frontiers.count == 0;
}

static bool files_are_ready(const feeder *self) {
    return least_key(&self->to_ship) < least_key(&self->frontiers);
}

static bool step_is_due(const feeder *self) {
    if (self->has_live_news || feeder_has_a_step(self))
        return true;
    bool files_have_ended = self->frontiers.count == 0 && !self->has_ended_files;
    return files_have_ended || has_read_all(self);
}

static void start_shipments(step *made) {
    const feeder *self = made->feeder;
    for (size_t t = 0; t < self->tables.count; t++) {
        const edge_list *exits = &self->tables.items[t]->root->exits;
        for (size_t e = 0; e < exits->count; e++) {
            const edge *link = exits->items[e];
            made->shipments[link->id] =
                exchange_ship(self->exchanges[link->id], link->input, 0, true, (operator_progress){0});
        }
    }
}

static void label_shipments(const step *made) {
    feeder *self = made->feeder;
    int64_t clock_us = clock_wall_us();
    int64_t least = WATERMARK_END;
    for (size_t t = 0; t < self->tables.count; t++) {
        const vertex *root = self->tables.items[t]->root;
        operator_progress progress = table_progress(self, self->tables.items[t]);
        if (root->is_loaded_first || root->scan->turn)
            report_loading(self->tables.items[t], &progress);
        progress.is_loading &= root->is_loaded_first;
        if (feeder_has_ended(self))
            progress = (operator_progress){.watermark = WATERMARK_END};
        progress.clock_us = clock_us;
        for (size_t e = 0; e < root->exits.count; e++)
            made->shipments[root->exits.items[e]->id]->progress = progress;
        if (root->scan->watermark)
            least = MIN(least, progress.watermark);
    }
    if (self->graph->uses_watermarks && least != WATERMARK_END)
        atomic_store_explicit(&self->shown_watermark, least, memory_order_relaxed);
}

bool feeder_ship_step(feeder *self, bool clock_is_due) {
    if (self->has_shipped_all || !(clock_is_due || step_is_due(self)))
        return false;
    step made = {self, memory_new(sizeof(shipment *) * (size_t)self->graph->edge_count)};
    start_shipments(&made);
    self->fresh_rows = ship_live(&made);
    self->fresh_rows += ship_files(&made);
    self->fresh_bytes = 0;
    forget_ended_splits(self);
    self->has_ended_files = self->frontiers.count == 0 && self->to_ship.count == 0;
    self->has_shipped_all = has_read_all(self) && !self->has_live_news && !files_are_ready(self);
    label_shipments(&made);
    free(made.shipments);
    return true;
}
