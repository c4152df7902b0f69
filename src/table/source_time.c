/* table/source_time.c: from a time clause to the versions that it reads, and whether they are all still there. */
#include "table/source_parts.h"

#include "base/clock.h"
#include "column/print.h"
#include "function/function.h"

typedef struct {
    int64_t number;
    bool is_txn;
} point;

static int64_t number_of(const silt_type *type, int64_t value, const silt_zone *zone) {
    if (type->id != TYPE_TIMESTAMP || value >= STORE_OPEN_END_US)
        return value;
    int64_t instant = zone_to_instant_us(zone, value);
    return MIN(instant, STORE_OPEN_END_US - 1);
}

static bool is_before(point time, store_stamp stamp) {
    return time.number < (time.is_txn ? stamp.txn : stamp.time_us);
}

static bool fail_partial(const stored_read *read, store_stamp whole, silt_span at, silt_error *err) {
    char time[PRINT_MAX_SCALAR + 1];
    *print_timestamp(time, (timestamp_parts){zone_to_local_us(read->table.zone, whole.time_us), 0}, 6) = '\0';
    error_set(err, SILT_TOO_OLD, at, "the history of table \"%s\" is whole only from %s", read->table.name, time);
    return silt_hint(err, "What came before was deleted, has expired or was never kept. FOR SYSTEM_TIME ALL lists the "
                          "versions that are left.");
}

/* Versions that ended before this have expired, whether or not they have been deleted yet. */
static int64_t expiry_us(const read_opening *opening) {
    int64_t retention_us = opening->read->stored->retention_us;
    return retention_us ? clock_wall_us() - retention_us : INT64_MIN;
}

/* A table that has not changed since a time has lost nothing of that time. */
static store_stamp whole_from(const read_opening *opening) {
    store_stamp whole = opening->facts.whole_from;
    int64_t expired_us = expiry_us(opening);
    whole.time_us = MAX(whole.time_us, MIN(expired_us, opening->facts.last_change.time_us));
    return whole;
}

/* INT64_MAX if there has been no such commit. */
static bool time_of_txn(const read_opening *opening, int64_t txn, int64_t *time_us, silt_error *err) {
    static const int system_time = 1;
    int64_t first = MAX(txn, 1);
    silt_batch key = {.row_count = 1, .column_count = 1, .columns = &(silt_column){&type_bigint, .i64 = &first}};
    store_query query = {STORE_TRANSACTIONS, STORE_SEES_SNAPSHOT, STORE_PRESENT};
    silt_batch found;
    const uint32_t *probes;
    TRY(store_lookup(opening->txn, &query, &key, (silt_column_list){&system_time, 1}, opening->arena, &found, &probes,
                     err));
    *time_us = found.row_count ? found.columns[0].i64[0] : INT64_MAX;
    return true;
}

static bool check_whole(const read_opening *opening, point time, silt_span at, silt_error *err) {
    store_stamp whole = whole_from(opening);
    bool is_partial = is_before(time, whole);
    if (!is_partial && time.is_txn && opening->read->stored->retention_us) {
        int64_t time_us;
        TRY(time_of_txn(opening, time.number, &time_us, err));
        is_partial = time_us < whole.time_us && is_before(time, opening->facts.last_change);
    }
    return !is_partial || fail_partial(opening->read, whole, at, err);
}

/* Chooses a sight that has every commit up to `time`. A time to come has only those of the snapshot. */
static void see_until(read_opening *opening, point time) {
    store_query *query = &opening->query;
    bool is_in_snapshot =
        time.is_txn ? time.number <= store_snapshot(opening->txn) : time.number <= opening->facts.last_change.time_us;
    bool is_past = !is_in_snapshot && !opening->is_following && (time.is_txn || time.number <= clock_wall_us());
    query->sight = is_past ? STORE_SEES_PAST : STORE_SEES_SNAPSHOT;
    range_narrow(time.is_txn ? &query->window.start_txn : &query->window.start_us, INT64_MIN, time.number);
}

static void start_after(store_window *window, point time) {
    range_narrow(time.is_txn ? &window->start_txn : &window->start_us, time.number + 1, INT64_MAX);
}

static void end_after(store_window *window, point time) {
    range_narrow(time.is_txn ? &window->end_txn : &window->end_us, time.number + 1, INT64_MAX);
}

static void end_by(store_window *window, point time) {
    range_narrow(&window->end_txn, INT64_MIN, time.is_txn ? time.number : STORE_OPEN_TXN - 1);
    range_narrow(&window->end_us, INT64_MIN, time.is_txn ? INT64_MAX : time.number);
}

/* The versions that hold at one point and not at the other, which is of the same kind. */
static bool choose_difference(read_opening *opening, point held, point not_held, silt_error *err) {
    store_window *window = &opening->query.window;
    see_until(opening, held.number > not_held.number ? held : not_held);
    end_after(window, held);
    if (held.number > not_held.number) {
        start_after(window, not_held);
        return true;
    }
    /* The latest start says which commits to wait for, so a scan of nothing waits for those that only end versions. */
    store_query nothing = opening->query;
    store_scan *unread;
    nothing.window.end_txn = (store_range){0, -1};
    TRY(nothing.sight != STORE_SEES_PAST ||
        store_scan_open(opening->txn, &nothing, false, opening->arena, &unread, err));
    end_by(window, not_held);
    range_narrow(held.is_txn ? &window->start_txn : &window->start_us, INT64_MIN, held.number);
    return true;
}

static void choose_range(read_opening *opening, point from, point to) {
    store_window *window = &opening->query.window;
    read_form form = opening->read->time.form;
    to.number -= form == READ_FROM_TO;
    opening->is_empty |= from.is_txn == to.is_txn && from.number > to.number;
    see_until(opening, to);
    if (form == READ_STARTED)
        start_after(window, from);
    else
        end_after(window, from);
    if (form == READ_ENDED)
        end_by(window, to);
}

static bool evaluate_point(read_opening *opening, const silt_expr *expr, point *out, silt_error *err) {
    silt_value value;
    TRY(read_evaluate(opening, expr, &value, err));
    opening->is_empty |= value.is_null;
    out->is_txn = expr->type->id == TYPE_BIGINT;
    int64_t number = value.is_null ? 0 : number_of(expr->type, value.i64, opening->read->table.zone);
    out->number = out->is_txn ? MAX(MIN(number, STORE_OPEN_TXN - 2), -1) : number;
    return true;
}

bool read_choose_window(read_opening *opening, silt_error *err) {
    const read_time *time = &opening->read->time;
    store_query *query = &opening->query;
    query->sight = time->form == READ_COMMITTED ? STORE_SEES_SNAPSHOT : STORE_SEES_OWN;
    query->window = time->form == READ_PRESENT ? STORE_PRESENT : STORE_ALL_VERSIONS;
    if (time->form == READ_ALL || time->form == READ_FROM_TO || time->form == READ_BETWEEN)
        query->window.end_us.least = expiry_us(opening);
    if (opening->read->whole_from)
        *opening->read->whole_from = whole_from(opening);
    if (!time->from)
        return true;

    point from;
    TRY(evaluate_point(opening, time->from, &from, err));
    point to = from;
    if (time->to)
        TRY(evaluate_point(opening, time->to, &to, err));
    if (opening->is_empty)
        return true;
    if (time->form != READ_FROM_TO && time->form != READ_BETWEEN)
        TRY(check_whole(opening, from, time->from->at, err));
    if (time->form != READ_LOST && time->form != READ_GAINED) {
        choose_range(opening, from, to);
        return true;
    }
    TRY(choose_difference(opening, time->form == READ_LOST ? from : to, time->form == READ_LOST ? to : from, err));
    return check_whole(opening, to, time->to->at, err);
}

static bool convert_points(const silt_call *call, silt_column *out) {
    const silt_column *points = &call->args[0];
    const stored_read *read = call->data;
    for (size_t i = 0; i < call->row_count; i++) {
        out->i64[i] = number_of(points->type, points->i64[i], call->zone);
        if (read && !column_is_null(points, i) &&
            is_before((point){out->i64[i], points->type->id == TYPE_BIGINT}, *read->whole_from))
            return fail_partial(read, *read->whole_from, call->expr->at, call->err);
    }
    return true;
}

static const silt_function point_function = {.name = "SYSTEM_TIME", .flags = FUNCTION_COSTLY, .kernel = convert_points};

const silt_expr *stored_point(const expr_env *env, const silt_expr *time) {
    if (time->type->id == TYPE_BIGINT)
        return time;
    silt_bind bind = bind_start(env, &point_function, &time, 1, time->at, NULL);
    bind.type = &type_bigint;
    return bind_finish(&bind);
}

static bool copy_instants(const silt_call *call, silt_column *out) {
    memcpy(out->i64, call->args[0].i64, call->row_count * sizeof *out->i64);
    return true;
}

const silt_expr *stored_instant(const expr_env *env, const silt_expr *number) {
    static const silt_function instant_function = {.name = "INSTANT", .kernel = copy_instants};
    silt_bind bind = bind_start(env, &instant_function, &number, 1, number->at, NULL);
    bind.type = type_sized(env->arena, TYPE_TIMESTAMP_LTZ, TIMESTAMP_I64_PRECISION);
    return bind_finish(&bind);
}

const silt_expr *stored_checked_point(const expr_env *env, const silt_expr *time, const stored_read *read) {
    /* The table is an argument, so that the checks for two tables are not taken for equal expressions. */
    silt_value table = {.i64 = (int64_t)read->stored->id};
    const silt_expr *args[] = {time, expr_constant(env->arena, &type_bigint, table, time->at)};
    silt_bind bind = bind_start(env, &point_function, args, COUNT_OF(args), time->at, NULL);
    bind.type = &type_bigint;
    bind.data = arena_copy(env->arena, read, sizeof *read);
    bind.flags |= FUNCTION_CAN_FAIL;
    bind.absorbed_count = 1;
    return bind_make_call(&bind);
}
