#include "column/spelling.h"
#include "column/time_pattern_items.h"

/* What has been read so far: a value for each kind of number or name, and a bit for each kind that has one. */
typedef struct {
    spelling in;
    int values[ITEM_OFFSET];
    uint32_t seen;
    int64_t offset_us;
} reading;

static bool has(const reading *state, item_kind kind) {
    return state->seen >> kind & 1;
}

static int value_or(const reading *state, item_kind kind, int fallback) {
    return has(state, kind) ? state->values[kind] : fallback;
}

static bool take_name(spelling *in, item_kind kind, int *value) {
    item_names names = time_pattern_names(kind);
    for (int i = 0; i < names.count; i++) {
        if (take_word(in, names.names[i]) || take_letters(in, names.names[i], names.short_length)) {
            *value = i + 1;
            return true;
        }
    }
    return false;
}

/* Where another number follows at once, only the pattern's width tells where this one ends. */
static bool take_field(const time_pattern *pattern, size_t index, spelling *in, int *value) {
    const pattern_item *item = &pattern->items.items[index];
    bool is_packed = index + 1 < pattern->items.count && item_is_number(item[1].kind);
    int width = MIN(item->width, 9);
    if (item->kind == ITEM_FRACTION)
        return take_fraction(in, is_packed ? (size_t)width : SIZE_MAX, value);
    if (item->kind > ITEM_WEEK_YEAR)
        return take_number(in, is_packed ? width : 1, is_packed ? width : 9, value);
    if (width != 2)
        return take_number(in, MAX(width, 4), MAX(width, 4), value);
    TRY(take_number(in, 2, 2, value));
    *value = pattern->first_short_year + (*value + 100 - pattern->first_short_year % 100) % 100;
    return true;
}

static size_t end_of_optional(const time_pattern *pattern, size_t index) {
    for (int depth = 1; ++index < pattern->items.count;) {
        item_kind kind = pattern->items.items[index].kind;
        depth += (kind == ITEM_OPTIONAL_START) - (kind == ITEM_OPTIONAL_END);
        if (depth == 0)
            break;
    }
    return index;
}

static bool take_items(const time_pattern *pattern, size_t first, size_t end, reading *state) {
    for (size_t i = first; i < end; i++) {
        const pattern_item *item = &pattern->items.items[i];
        if (item->kind == ITEM_LITERAL) {
            TRY(take(&state->in, item->letter));
        } else if (item_is_number(item->kind)) {
            TRY(take_field(pattern, i, &state->in, &state->values[item->kind]));
        } else if (item->kind < ITEM_OFFSET) {
            TRY(take_name(&state->in, item->kind, &state->values[item->kind]));
        } else if (item->kind == ITEM_OFFSET) {
            TRY(take_offset(&state->in, &state->offset_us));
        } else {
            size_t section_end = end_of_optional(pattern, i);
            reading attempt = *state;
            if (take_items(pattern, i + 1, section_end, &attempt))
                *state = attempt;
            i = section_end;
        }
        state->seen |= UINT32_C(1) << item->kind;
    }
    return true;
}

static bool resolve_days(const reading *state, int64_t *days) {
    int year = value_or(state, ITEM_YEAR, value_or(state, ITEM_WEEK_YEAR, 1970));
    int quarter = value_or(state, ITEM_QUARTER, value_or(state, ITEM_QUARTER_NAME, 1));
    TRY(quarter <= 4);
    int month = value_or(state, ITEM_MONTH, value_or(state, ITEM_MONTH_NAME, 3 * quarter - 2));
    int day = value_or(state, ITEM_DAY, 1);
    TRY(calendar_is_date(year, month, day));
    *days = calendar_days(year, month, day);
    if (has(state, ITEM_DAY))
        return true;
    if (has(state, ITEM_DAY_OF_YEAR)) {
        int day_of_year = state->values[ITEM_DAY_OF_YEAR];
        *days = calendar_days(year, 1, 1) + day_of_year - 1;
        return day_of_year >= 1 && day_of_year <= 365 + calendar_is_leap(year);
    }
    if (has(state, ITEM_WEEK)) {
        int week = state->values[ITEM_WEEK];
        int from_monday = value_or(state, ITEM_WEEKDAY_FROM_MONDAY, value_or(state, ITEM_WEEKDAY_NAME, 7));
        int from_sunday = value_or(state, ITEM_WEEKDAY_FROM_SUNDAY, from_monday % 7 + 1);
        int64_t new_year = calendar_days(year, 1, 1);
        *days = new_year - calendar_day_of_week(new_year) % 7 + 7 * (int64_t)(week - 1) + from_sunday - 1;
        return week >= 1 && week <= 53 && from_monday <= 7 && from_sunday >= 1 && from_sunday <= 7;
    }
    return true;
}

static bool resolve_time(const reading *state, int64_t days, timestamp_parts *out) {
    int half_day_hour = value_or(state, ITEM_HALF_DAY_HOUR_FROM_1, value_or(state, ITEM_HALF_DAY_HOUR, 0));
    int hour_from_1 =
        value_or(state, ITEM_HOUR_FROM_1, half_day_hour % 12 + 12 * (value_or(state, ITEM_HALF_DAY, 1) - 1));
    int hour = value_or(state, ITEM_HOUR, hour_from_1 % 24);
    int minute = value_or(state, ITEM_MINUTE, 0);
    int second = value_or(state, ITEM_SECOND, 0);
    int millis = value_or(state, ITEM_MILLISECOND, 0);
    TRY(half_day_hour <= 12 && hour_from_1 <= 24 && hour < 24 && minute < 60 && second < 60 && millis < 1000);
    int nanos = value_or(state, ITEM_FRACTION, value_or(state, ITEM_NANOSECOND, millis * 1000000));
    out->us =
        days * US_PER_DAY + hour * US_PER_HOUR + minute * US_PER_MINUTE + second * US_PER_SECOND + nanos / NS_PER_US;
    out->extra_ns = (int)(nanos % NS_PER_US);
    return true;
}

static bool is_blank_literal(const pattern_item *item) {
    return item->kind == ITEM_LITERAL && is_blank(item->letter);
}

parse_status time_pattern_parse(const time_pattern *pattern, const char *text, size_t length, parsed_time *out) {
    size_t first = 0;
    size_t end = pattern->items.count;
    while (first < end && is_blank_literal(&pattern->items.items[first]))
        first++;
    while (first < end && is_blank_literal(&pattern->items.items[end - 1]))
        end--;
    reading state = {.in = spelling_trimmed(text, length)};
    if (!take_items(pattern, first, end, &state) || !at_end(&state.in))
        return PARSE_MALFORMED;
    *out = (parsed_time){.has_offset = has(&state, ITEM_OFFSET), .offset_us = state.offset_us};
    int64_t days;
    return resolve_days(&state, &days) && resolve_time(&state, days, &out->local) ? PARSE_OK : PARSE_OUT_OF_RANGE;
}

parse_status time_pattern_parse_value(const time_pattern *pattern, const silt_type *type, const char *text,
                                      size_t length, const silt_zone *zone, silt_value *out) {
    parsed_time time;
    parse_status status = time_pattern_parse(pattern, text, length, &time);
    return status == PARSE_OK ? parsed_time_value(&time, type, zone, out) : status;
}
