/* Opening a read: its times, and where its entries are. */
#include "table/mapped/read_parts.h"

#include "base/clock.h"
#include "column/print.h"
#include "store/groups.h"
#include "table/source_parts.h"

enum { STORE_HIDDEN_COLUMNS = -STORE_END_OP };

stored_read mapped_read_of(const expr_env *env, mapped_read mapped, read_time system, silt_span at) {
    const mapped_history *mapping = mapped.mapping;
    stored_table *rows = arena_copy(env->arena, &mapping->versions, sizeof *rows);
    rows->width = rows->layout.column_count = mapping->width;
    rows->layout.key = mapping->key;
    stored_read read = stored_read_of(env, rows, at);
    io_column *hidden = (io_column *)read.table.columns + mapping->width;
    hidden[HIDDEN_VALID_FROM] = (io_column){"VALID_FROM", hidden[HIDDEN_ROW_START].type};
    hidden[HIDDEN_VALID_TO] = (io_column){"VALID_TO", hidden[HIDDEN_ROW_START].type};
    read.time = system;
    read.mapped = arena_copy(env->arena, &mapped, sizeof mapped);
    read.spans_valid_time = read_time_spans(mapped.valid);
    return read;
}

static bool evaluate_point(read_opening *opening, const silt_expr *point, bool to_instant, int64_t *out,
                           silt_error *err) {
    silt_value value;
    TRY(read_evaluate(opening, point, &value, err));
    opening->is_empty |= value.is_null;
    if (value.is_null)
        return true;
    const silt_column column = column_repeat(opening->arena, point->type, value, 1);
    const int64_t time = history_times_of(opening->arena, point->type, &column, 1)[0];
    *out = history_convert(opening->read->table.zone, time, point->type->id == TYPE_TIMESTAMP_LTZ, to_instant);
    return true;
}

static bool evaluate_range(read_opening *opening, read_time time, int column, store_range *out, silt_error *err) {
    const bool is_instant = mapped_is_instant(opening->read->mapped->mapping, column);
    *out = read_time_spans(time) ? STORE_ANY : MAPPED_NO_LIMIT;
    if (!time.from)
        return true;
    TRY(evaluate_point(opening, time.from, is_instant, &out->least, err));
    out->most = out->least;
    TRY(!time.to || evaluate_point(opening, time.to, is_instant, &out->most, err));
    out->most -= !opening->is_empty && time.form == READ_FROM_TO;
    opening->is_empty |= out->least > out->most;
    return true;
}

static const char *local_text(const mapped_set *set, int64_t instant_us, silt_arena *arena) {
    char *text = arena_alloc(arena, PRINT_MAX_SCALAR + 1);
    *print_timestamp(text, (timestamp_parts){zone_to_local_us(set->read->table.zone, instant_us)}, 6) = '\0';
    return text;
}

static bool fail_deleted(const mapped_set *set, const char *whole_from, silt_error *err) {
    error_set(err, SILT_TOO_OLD, set->read->time.from->at, "the history of \"%s\" is whole only from %s",
              set->read->table.name, whole_from);
    return silt_hint(err, "What came before was deleted. FOR SYSTEM_TIME ALL lists the versions that are left.");
}

static bool limit_to_transaction(mapped_set *set, read_opening *opening, bool is_followed, silt_error *err) {
    silt_value txn;
    TRY(read_evaluate(opening, set->read->time.from, &txn, err));
    opening->is_empty |= txn.is_null;
    const int64_t whole_from = set->mapping->whole_from_txn;
    if (!txn.is_null && whole_from && txn.i64 < whole_from)
        return fail_deleted(set, arena_printf(opening->arena, "transaction %lld", (long long)whole_from), err);
    set->query.window.start_txn.most = MIN(txn.i64, STORE_OPEN_TXN - 2);
    set->query.sight = is_followed || txn.i64 <= store_snapshot(set->txn) ? STORE_SEES_SNAPSHOT : STORE_SEES_PAST;
    set->question.recorded = MAPPED_NO_LIMIT;
    return true;
}

static bool choose_times(mapped_set *set, read_opening *opening, bool is_followed, silt_reporter *reporter,
                         silt_error *err) {
    const mapped_history *mapping = set->mapping;
    const stored_read *read = set->read;
    const bool is_instant = mapped_is_instant(mapping, mapping->recorded);
    history_question *question = &set->question;
    set->whole_from = history_convert(mapping->zone, mapping->whole_from_us, true, is_instant);
    if (read->whole_from)
        *read->whole_from = (store_stamp){INT64_MIN, mapping->whole_from_us};
    question->spans_valid = read->spans_valid_time;
    question->spans_recorded = read_time_spans(read->time);
    TRY(evaluate_range(opening, read->mapped->valid, mapping->valid, &question->valid, err));
    if (read->time.from && read->time.from->type->id == TYPE_BIGINT)
        return limit_to_transaction(set, opening, is_followed, err);
    TRY(evaluate_range(opening, read->time, mapping->recorded, &question->recorded, err));
    if (!read->time.from || opening->is_empty)
        return true;
    if (!question->spans_recorded && question->recorded.least < set->whole_from)
        return fail_deleted(set, local_text(set, mapping->whole_from_us, opening->arena), err);
    if (reporter && mapping->is_log &&
        question->recorded.least < history_convert(mapping->zone, mapping->first_capture_us, true, is_instant)) {
        report_notice(reporter,
                      "table \"%s\" was first captured at %s, so before then each row has only the version that it had "
                      "at that time",
                      read->table.name, local_text(set, mapping->first_capture_us, opening->arena));
    }
    return true;
}

static void choose_columns(mapped_set *set, silt_arena *arena) {
    const mapped_history *mapping = set->mapping;
    const int width = mapping->versions.width;
    bool *is_needed = ARENA_ZEROS(arena, bool, STORE_HIDDEN_COLUMNS + width) + STORE_HIDDEN_COLUMNS;
    memcpy(is_needed, set->wanted, (size_t)mapping->width);
    for (int k = 0; k < mapping->key.count; k++)
        is_needed[mapping->key.items[k]] = true;
    is_needed[mapping->valid] = is_needed[mapping->recorded] = is_needed[mapping->width + ENTRY_KIND] = true;
    is_needed[STORE_START_TXN] = is_needed[STORE_START_US] = true;
    int *fetched = ARENA_ARRAY(arena, int, STORE_HIDDEN_COLUMNS + width);
    int *places = ARENA_ARRAY(arena, int, STORE_HIDDEN_COLUMNS + width) + STORE_HIDDEN_COLUMNS;
    int count = 0;
    for (int c = -STORE_HIDDEN_COLUMNS; c < width; c++) {
        places[c] = count;
        if (is_needed[c])
            fetched[count++] = c;
    }
    set->fetched = (silt_column_list){fetched, count};
    set->places = places;
    for (int c = 0; c < HIDDEN_COUNT; c++)
        set->question.needs_periods |= c != HIDDEN_START_TXN && set->wanted[mapping->width + c];
}

/* The read's limits are all on the business key. */
static bool open_rows(mapped_set *set, const read_opening *opening, silt_error *err) {
    stored_read read = *set->read;
    read_access access = *read.access;
    access.fetched = set->fetched;
    access.reads_current = false;
    read.access = &access;
    read_opening seeking = {&read, set->txn, opening->arena, opening->facts, set->query, INT64_MAX, INT64_MAX};
    bool is_found = false;
    TRY(read_look_up(&seeking, &set->found, &is_found, err));
    set->piece_count = set->found.row_count > 0;
    if (is_found)
        return true;
    TRY(store_scan_open_grouped(set->txn, &seeking.query, set->mapping->key.count, opening->arena, &set->scan, err));
    set->piece_count = store_piece_count(set->scan);
    return true;
}

static bool open_changes(mapped_set *set, const stored_feed *feed, silt_arena *arena, silt_error *err) {
    const mapped_history *mapping = set->mapping;
    const int64_t commit = set->changed_in = feed->stamp.txn;
    store_query made = {mapping->versions.id, STORE_SEES_CHANGE, STORE_ALL_VERSIONS};
    if (feed->kind == FEED_COMMIT) {
        made = (store_query){mapping->versions.id, STORE_SEES_SNAPSHOT, STORE_ALL_VERSIONS};
        made.window.start_txn = (store_range){commit, commit};
    }
    bool is_held = false;
    silt_batch held;
    if (feed->kind == FEED_COMMIT && feed->backlog)
        TRY(backlog_versions(feed->backlog, set->txn, made.table, commit, arena, &held, &is_held, err));
    if (is_held) {
        set->piece_count = held.row_count > 0;
        if (held.row_count)
            set->found = (silt_batch){held.row_count, mapping->key.count, batch_pick(arena, &held, mapping->key)};
        return true;
    }
    TRY(store_scan_open_grouped(set->txn, &made, mapping->key.count, arena, &set->scan, err));
    set->piece_count = store_piece_count(set->scan);
    return true;
}

bool mapped_set_open(const stored_read *read, const bool *wanted, store_txn *txn, const stored_feed *feed,
                     silt_reporter *reporter, silt_arena *arena, mapped_set **out, size_t *piece_count,
                     silt_error *err) {
    const mapped_history *mapping = read->mapped->mapping;
    mapped_set *set = *out = ARENA_NEW(arena, mapped_set);
    *set = (mapped_set){read, mapping, wanted, txn, .query = {mapping->versions.id, STORE_SEES_OWN, STORE_PRESENT}};
    set->own = feed && feed->stamp.txn ? feed->stamp : (store_stamp){0, clock_wall_us()};
    read_opening opening = {read, txn, arena};
    *piece_count = 0;
    if (!txn || !store_describe(txn, mapping->versions.id, &opening.facts))
        return silt_fail(err, SILT_UNDEFINED_TABLE, read->table.at, "table \"%s\" is gone", read->table.name);
    TRY(choose_times(set, &opening, feed != NULL, reporter, err));
    if (opening.is_empty)
        return true;
    if (feed && (feed->kind == FEED_ROWS_AT || feed->kind == FEED_COMMIT)) {
        set->query.sight = STORE_SEES_SNAPSHOT;
        range_narrow(&set->query.window.start_txn, INT64_MIN, feed->stamp.txn);
    }
    choose_columns(set, arena);
    if (set->question.spans_recorded && set->question.recorded.most < set->whole_from)
        return true;
    set->question.recorded.least = MAX(set->question.recorded.least, set->whole_from);
    TRY(feed_gives_rows(feed) ? open_rows(set, &opening, err) : open_changes(set, feed, arena, err));
    set->piece_count += read->mapped->pending.count > 0;
    *piece_count = set->piece_count;
    return true;
}
