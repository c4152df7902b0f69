#include "operator/window_time.h"

#include "base/clock.h"

enum { NS_PER_US = 1000 };

const int64_t *times_in_us(silt_arena *arena, const silt_column *column, size_t count) {
    bool is_wide = column->type->storage == STORAGE_I128;
    if (!is_wide && !column->nulls)
        return column->i64;
    int64_t *times = ARENA_ARRAY(arena, int64_t, count);
    int64_t time = 0;
    for (size_t i = 0; i < count; i++) {
        if (!column_is_null(column, i) && is_wide)
            time = (int64_t)(column->i128[i] / NS_PER_US) - (column->i128[i] % NS_PER_US < 0);
        else if (!column_is_null(column, i))
            time = column->i64[i];
        times[i] = time;
    }
    return times;
}

static int64_t offset_at(const silt_zone *zone, int64_t instant_us) {
    return zone ? zone_to_local_us(zone, instant_us) - instant_us : 0;
}

/* Evenly spaced marks on a wall clock. */
typedef struct {
    const silt_zone *zone;
    int64_t size_us, offset_us;
} time_grid;

static int64_t window_end(const time_grid *grid, int64_t local_us) {
    return (floor_divide(local_us - grid->offset_us, grid->size_us) + 1) * grid->size_us + grid->offset_us;
}

/* For times that are far apart. Only a row that is not in the window of the one before it costs a division. */
static void find_scattered(silt_arena *arena, const time_grid *grid, const int64_t *times, size_t count,
                           window_list *windows) {
    windows->ends = ARENA_ARRAY(arena, int64_t, count);
    int64_t end = 0;
    for (size_t i = 0; i < count; i++) {
        int64_t local = times[i] + offset_at(grid->zone, times[i]);
        if (i == 0 || local >= end || local < end - grid->size_us) {
            end = window_end(grid, local);
            windows->ends[windows->count++] = end;
        }
        windows->of_row[i] = (uint32_t)(windows->count - 1);
    }
}

/* Counts windows from `start`. The reciprocal is rounded down, so the product is right or one short. */
static void number_windows(const int64_t *times, size_t count, int64_t start, uint64_t size, uint32_t *restrict out) {
    const uint64_t reciprocal = UINT64_MAX / size;
    for (size_t i = 0; i < count; i++) {
        uint64_t distance = (uint64_t)(times[i] - start);
        uint64_t number = (uint64_t)(((uint128)distance * reciprocal) >> 64);
        out[i] = (uint32_t)(number + (distance - number * size >= size));
    }
}

static window_list find_in_grid(silt_arena *arena, const time_grid *grid, const int64_t *times_us, size_t count) {
    window_list windows = {.of_row = ARENA_ARRAY(arena, uint32_t, count)};
    int64_t earliest = count ? times_us[0] : 0;
    int64_t latest = earliest;
    for (size_t i = 0; i < count; i++) {
        earliest = MIN(earliest, times_us[i]);
        latest = MAX(latest, times_us[i]);
    }
    int64_t offset = offset_at(grid->zone, earliest);
    int64_t first_end = window_end(grid, earliest + offset);
    size_t spanned = (size_t)((window_end(grid, latest + offset) - first_end) / grid->size_us) + 1;
    /* No zone changes its offset and changes it back within a day. */
    bool has_one_offset = !grid->zone || zone_is_fixed(grid->zone) ||
                          (latest - earliest < US_PER_DAY && offset_at(grid->zone, latest) == offset);
    if (!has_one_offset || spanned > count) {
        find_scattered(arena, grid, times_us, count, &windows);
        return windows;
    }

    windows.count = spanned;
    windows.ends = ARENA_ARRAY(arena, int64_t, spanned);
    for (size_t w = 0; w < spanned; w++)
        windows.ends[w] = first_end + (int64_t)w * grid->size_us;
    if (spanned == 1)
        memset(windows.of_row, 0, count * sizeof(uint32_t));
    else
        number_windows(times_us, count, first_end - grid->size_us - offset, (uint64_t)grid->size_us, windows.of_row);
    return windows;
}

/* HOP's windows start on the marks of its slide, so they end there only if the size is a multiple of it. */
static time_grid grid_of_ends(const window_shape *shape) {
    return (time_grid){shape->zone, shape->step_us, shape->offset_us + shape->size_us % shape->step_us};
}

window_list windows_find(silt_arena *arena, const window_shape *shape, const int64_t *times_us, size_t count) {
    time_grid grid = grid_of_ends(shape);
    return find_in_grid(arena, &grid, times_us, count);
}

window_list windows_ending(silt_arena *arena, const window_shape *shape, const int64_t *ends, size_t count) {
    time_grid grid = shape->kind == WINDOW_SESSION ? (time_grid){.size_us = 1} : grid_of_ends(shape);
    grid.zone = NULL;
    int64_t *inside = ARENA_ARRAY(arena, int64_t, count);
    for (size_t i = 0; i < count; i++)
        inside[i] = ends[i] - 1;
    return find_in_grid(arena, &grid, inside, count);
}

int64_t *windows_find_last(silt_arena *arena, const window_shape *shape, const int64_t *times_us, size_t count) {
    time_grid starts = {shape->zone, shape->kind == WINDOW_HOP ? shape->step_us : shape->size_us, shape->offset_us};
    window_list next_starts = find_in_grid(arena, &starts, times_us, count);
    for (size_t w = 0; w < next_starts.count; w++)
        next_starts.ends[w] += shape->size_us - starts.size_us;
    return windows_spread(arena, &next_starts, next_starts.ends, count);
}

window_pairs window_fanout_next(window_fanout *fanout, const window_shape *shape, const operator_context *context,
                                operator_flow *flow) {
    const size_t capacity = context->batch_rows;
    window_pairs pairs = {.rows = ARENA_ARRAY(context->scratch, uint32_t, capacity),
                          .ends = ARENA_ARRAY(context->scratch, int64_t, capacity)};
    for (; fanout->row < fanout->row_count; fanout->row++, fanout->given = 0) {
        const int64_t first = fanout->firsts.ends[fanout->firsts.of_row[fanout->row]];
        const int64_t last = fanout->lasts[fanout->row];
        for (int64_t end = first + fanout->given * shape->step_us; end <= last; end += shape->step_us) {
            if (pairs.count == capacity) {
                fanout->given = (end - first) / shape->step_us;
                *flow = FLOW_MORE;
                return pairs;
            }
            pairs.rows[pairs.count] = (uint32_t)fanout->row;
            pairs.ends[pairs.count++] = end;
        }
    }
    return pairs;
}

int64_t *windows_spread(silt_arena *arena, const window_list *windows, const int64_t *by_window, size_t count) {
    int64_t *by_row = ARENA_ARRAY(arena, int64_t, count);
    items_gather(by_row, by_window, sizeof(int64_t), windows->of_row, count);
    return by_row;
}

int64_t window_closes_at(const window_shape *shape, int64_t end) {
    const silt_zone *zone = shape->zone;
    int64_t last = end - US_PER_MS;
    if (!zone)
        return last;
    if (zone_is_fixed(zone))
        return zone_to_instant_us(zone, last);
    int64_t by_old_offset = zone_to_instant_us(zone, last);
    int64_t by_new_offset = last - offset_at(zone, by_old_offset + US_PER_DAY);
    if (zone_to_local_us(zone, by_new_offset) == last)
        return by_new_offset; /* Of a repeated time, the second occurrence. */
    if (zone_to_local_us(zone, by_old_offset) == last)
        return by_old_offset;

    /* The clocks skip that millisecond, so the window's last is the one before they jump. */
    int64_t inside = by_new_offset;
    int64_t beyond = by_old_offset;
    while (beyond - inside > US_PER_MS) {
        int64_t middle = inside + (beyond - inside) / US_PER_MS / 2 * US_PER_MS;
        if (zone_to_local_us(zone, middle) <= last)
            inside = middle;
        else
            beyond = middle;
    }
    return inside;
}

bool window_shapes_match(const window_shape *a, const window_shape *b) {
    return a->kind == b->kind && a->zone == b->zone && a->is_processing_time == b->is_processing_time &&
           a->has_no_clock == b->has_no_clock && a->size_us == b->size_us && a->step_us == b->step_us &&
           a->offset_us == b->offset_us;
}

static silt_column time_column(silt_arena *arena, const silt_type *type, const int64_t *times_us, size_t count) {
    silt_column column = {.type = type, .values = (void *)times_us};
    if (type->storage == STORAGE_I128) {
        column.i128 = ARENA_ARRAY(arena, int128, count);
        for (size_t i = 0; i < count; i++)
            column.i128[i] = (int128)times_us[i] * NS_PER_US;
    }
    return column;
}

static const int64_t *starts_of(silt_arena *arena, const window_shape *shape, const int64_t *ends, size_t count) {
    int64_t *restrict starts = ARENA_ARRAY(arena, int64_t, count);
    const time_grid cycles = {NULL, shape->size_us, shape->offset_us};
    for (size_t i = 0; i < count; i++)
        starts[i] = (shape->kind == WINDOW_CUMULATE ? window_end(&cycles, ends[i] - 1) : ends[i]) - cycles.size_us;
    return starts;
}

void window_columns(silt_arena *arena, const window_shape *shape, const int64_t *starts, const int64_t *ends,
                    size_t count, const silt_field *fields, silt_column *out) {
    if (!starts)
        starts = starts_of(arena, shape, ends, count);
    int64_t *restrict times = ARENA_ARRAY(arena, int64_t, count);
    for (size_t i = 0; i < count; i++)
        times[i] = ends[i] - US_PER_MS;
    for (size_t i = 0; shape->zone && i < count; i++)
        times[i] = i > 0 && ends[i] == ends[i - 1] ? times[i - 1] : zone_to_instant_us(shape->zone, times[i]);
    out[0] = time_column(arena, fields[0].type, starts, count);
    out[1] = time_column(arena, fields[1].type, ends, count);
    out[2] = time_column(arena, fields[2].type, times, count);
}
