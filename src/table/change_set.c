/* Which versions a change set is made of, and the source that gives one. change_reader.c makes changes of them. */
#include "table/change_set.h"

#include "store/follow.h"
#include "store/rows.h"
#include "table/mapped/read.h"
#include "table/source_parts.h"

enum { SMALL_PIECE_COUNT = 4, ROWS_WORTH_A_PIECE = 1 << 15 };

static bool is_touched(const stored_read *read, store_txn *txn, const stored_feed *feed) {
    const store_table_id table = read->stored->id;
    if (feed_gives_rows(feed))
        return true;
    return (feed->kind == FEED_OWN_CHANGE ? store_own_events(txn, table)
                                          : store_events_since(txn, table, feed->stamp.txn - 1)) != 0;
}

static bool add_scan(change_set *set, const read_opening *opening, int side, store_query query, bool in_key_order,
                     silt_error *err) {
    TRY(store_scan_open(opening->txn, &query, in_key_order, opening->arena, &set->scans[side], err));
    set->piece_count += store_piece_count(set->scans[side]);
    return true;
}

/* A superset of the rows. The store's window cannot choose by a stamp that is still to be given, or to be undone. */
static bool open_rows(change_set *set, read_opening *opening, silt_error *err) {
    const stored_read *read = set->read;
    const bool is_present = read->time.form == READ_PRESENT;
    if (!set->places)
        read_apply_limits(opening);
    store_query query = opening->query;
    query.sight = STORE_SEES_OWN;
    query.window = is_present ? STORE_PRESENT : STORE_ALL_VERSIONS;
    if (set->feed.kind == FEED_ROWS_AT) {
        query.sight = is_present ? STORE_SEES_KEPT : STORE_SEES_SNAPSHOT;
        query.window.start_txn.most = set->feed.stamp.txn;
        query.window.end_txn.least = is_present ? set->feed.stamp.txn + 1 : INT64_MIN;
    } else if (!store_own_events(opening->txn, query.table)) {
        query.window = set->window;
    }
    const bool in_key_order = read->needs_key_order || opening->facts.version_count <= STORED_ORDERED_VERSIONS;
    return opening->is_empty || add_scan(set, opening, 0, query, in_key_order, err);
}

/* If it touches a fair part of the table, all the rows around it are read, in which each key's old and new row are
 * neighbours. Otherwise all its retractions come first. */
static bool open_large_commit(change_set *set, const read_opening *opening, silt_error *err) {
    const store_table_id table = set->read->stored->id;
    const int64_t commit = set->feed.stamp.txn;
    for (int side = 0; side < 2; side++)
        TRY(add_scan(set, opening, side, backlog_query(table, (store_range){commit, commit}, side == 0), false, err));
    if (!store_piece_count(set->scans[0]) || !store_piece_count(set->scans[1]) ||
        set->piece_count < opening->facts.row_estimate / ROWS_WORTH_A_PIECE)
        return true;
    store_query around = backlog_query(table, (store_range){INT64_MIN, commit}, false);
    around.window.end_txn.least = commit;
    set->scans[1] = NULL;
    set->piece_count = 0;
    return add_scan(set, opening, 0, around, true, err);
}

static bool open_commit(change_set *set, const read_opening *opening, silt_error *err) {
    store_table_id table = set->read->stored->id;
    const int64_t commit = set->feed.stamp.txn;
    SCOPED(backlog_free) feed_backlog *own = set->feed.backlog ? NULL : backlog_new((feed_tables){&table, 1});
    bool is_held;
    TRY(backlog_versions(own ? own : set->feed.backlog, opening->txn, table, commit, opening->arena, &set->held,
                         &is_held, err));
    if (own && set->held.row_count)
        change_set_own(set, opening->arena);
    set->piece_count = set->held.row_count > 0;
    return is_held || open_large_commit(set, opening, err);
}

static bool find_places(change_set *set, const read_opening *opening, silt_error *err) {
    const stored_table *stored = set->read->stored;
    const store_layout *now = opening->facts.layout;
    int *places = ARENA_ARRAY(opening->arena, int, stored->width);
    for (int c = 0; c < stored->width; c++) {
        places[c] = layout_find(now, stored->layout.columns[c].id, c);
        if (places[c] != c)
            set->places = places;
        if (places[c] < 0 && set->wanted[c]) {
            return silt_fail(err, SILT_UNDEFINED_COLUMN, NO_SPAN, "column \"%s\" of table \"%s\" is gone",
                             set->read->table.columns[c].name, stored->name);
        }
    }
    return true;
}

void change_set_own(change_set *set, silt_arena *arena) {
    set->held = batch_clone(arena, &set->held);
    if (set->places)
        set->places = arena_copy(arena, set->places, sizeof *set->places * (size_t)set->read->stored->width);
}

bool change_set_open(const stored_read *read, const bool *wanted, store_txn *txn, const stored_feed *feed,
                     silt_arena *arena, change_set *out, silt_error *err) {
    *out = (change_set){read, wanted, feed ? *feed : (stored_feed){FEED_ROWS}};
    feed = &out->feed;
    if (txn && !read->whole_from && !is_touched(read, txn, feed))
        return true;
    if (read->mapped)
        return mapped_set_open(read, wanted, txn, feed, NULL, arena, &out->mapped, &out->piece_count, err);
    store_table_id table = read->stored->id;
    read_opening opening = {read, txn, arena, .query.table = table, .is_following = true};
    opening.latest_start_txn = opening.latest_start_us = INT64_MAX;
    if (!txn || !store_describe(txn, table, &opening.facts))
        return silt_fail(err, SILT_UNDEFINED_TABLE, read->table.at, "table \"%s\" is gone", read->table.name);
    TRY(read->mode != READ_FOLLOWED || find_places(out, &opening, err));
    TRY(read_choose_window(&opening, err));
    out->window = opening.query.window;
    if (opening.is_empty)
        return true;
    if (!feed->backlog && (feed->kind == FEED_ROWS_AT || feed->kind == FEED_COMMIT))
        TRY(feed_check_whole(txn, (feed_tables){&table, 1}, feed->stamp.txn - (feed->kind == FEED_COMMIT), err));
    if (feed_gives_rows(feed))
        return open_rows(out, &opening, err);
    if (feed->kind == FEED_COMMIT)
        return open_commit(out, &opening, err);
    return add_scan(out, &opening, 0, (store_query){table, STORE_SEES_CHANGE, STORE_ALL_VERSIONS}, true, err);
}

typedef struct {
    silt_source source;
    change_set set;
    size_t claimed;
} maintained_source;

static bool claim_piece(silt_source *base, size_t split, size_t size_hint, silt_arena *arena, source_claim *out,
                        silt_error *err) {
    (void)split;
    (void)size_hint;
    (void)err;
    maintained_source *source = (maintained_source *)base;
    *out = (source_claim){.status = CLAIM_END, .wait_fd = -1};
    if (source->claimed == source->set.piece_count)
        return true;
    out->status = CLAIM_READY;
    out->piece = arena_copy(arena, &source->claimed, sizeof source->claimed);
    out->is_last = ++source->claimed == source->set.piece_count;
    return true;
}

static bool read_piece(silt_source *base, void *piece, silt_arena *arena, silt_reader **out, silt_error *err) {
    return change_set_read(&((maintained_source *)base)->set, *(const size_t *)piece, arena, out, err);
}

bool read_open_maintained(const stored_read *read, const source_request *request, silt_arena *arena, silt_source **out,
                          silt_error *err) {
    maintained_source *source = ARENA_NEW(arena, maintained_source);
    TRY(change_set_open(read, request->wanted, request->txn, request->changes, arena, &source->set, err));
    source->source = (silt_source){.split_count = 1, .claim = claim_piece, .read = read_piece};
    source->source.is_small = source->set.piece_count <= SMALL_PIECE_COUNT;
    *out = &source->source;
    return true;
}
