/* Compiling and formatting. Parsing is in time_pattern_parse.c. */
#include "column/time_pattern_items.h"

#include "column/decimal.h"

#include <ctype.h>

enum {
    LONGEST_PATTERN = 1024,
    LONGEST_FIELD = 12, /* Unless it is padded further. */
};

static const struct {
    char letter;
    item_kind kind;
} letters[] = {
    {'y', ITEM_YEAR},
    {'u', ITEM_YEAR},
    {'Y', ITEM_WEEK_YEAR},
    {'Q', ITEM_QUARTER},
    {'q', ITEM_QUARTER},
    {'M', ITEM_MONTH},
    {'L', ITEM_MONTH},
    {'w', ITEM_WEEK},
    {'W', ITEM_WEEK_OF_MONTH},
    {'F', ITEM_WEEKDAY_IN_MONTH},
    {'D', ITEM_DAY_OF_YEAR},
    {'d', ITEM_DAY},
    {'e', ITEM_WEEKDAY_FROM_SUNDAY},
    {'c', ITEM_WEEKDAY_FROM_SUNDAY},
    {'H', ITEM_HOUR},
    {'k', ITEM_HOUR_FROM_1},
    {'K', ITEM_HALF_DAY_HOUR},
    {'h', ITEM_HALF_DAY_HOUR_FROM_1},
    {'m', ITEM_MINUTE},
    {'s', ITEM_SECOND},
    {'n', ITEM_NANOSECOND},
    {'S', ITEM_FRACTION},
    {'G', ITEM_ERA},
    {'E', ITEM_WEEKDAY_NAME},
    {'a', ITEM_HALF_DAY},
    {'X', ITEM_OFFSET},
    {'x', ITEM_OFFSET},
    {'Z', ITEM_OFFSET},
    {'z', ITEM_OFFSET},
};

item_names time_pattern_names(item_kind kind) {
    static const char *const eras[] = {"AD"};
    static const char *const quarters[] = {"Q1", "Q2", "Q3", "Q4"};
    static const char *const halves[] = {"AM", "PM"};
    static const char *const weekdays[] = {"Monday", "Tuesday",  "Wednesday", "Thursday",
                                           "Friday", "Saturday", "Sunday"};
    static const char *const months[] = {"January", "February", "March",     "April",   "May",      "June",
                                         "July",    "August",   "September", "October", "November", "December"};
    switch (kind) {
    case ITEM_ERA:
        return (item_names){eras, COUNT_OF(eras), 2};
    case ITEM_QUARTER_NAME:
        return (item_names){quarters, COUNT_OF(quarters), 2};
    case ITEM_MONTH_NAME:
        return (item_names){months, COUNT_OF(months), 3};
    case ITEM_WEEKDAY_NAME:
        return (item_names){weekdays, COUNT_OF(weekdays), 3};
    default:
        return (item_names){halves, COUNT_OF(halves), 2};
    }
}

static bool choose_kind(pattern_item *item, pattern_dialect dialect) {
    size_t i = 0;
    while (i < COUNT_OF(letters) && letters[i].letter != item->letter)
        i++;
    TRY(i < COUNT_OF(letters));
    item->kind = letters[i].kind;
    if (dialect == PATTERN_SIMPLE_DATE && item->letter == 'S')
        item->kind = ITEM_MILLISECOND;
    else if (dialect == PATTERN_SIMPLE_DATE && item->letter == 'u')
        item->kind = ITEM_WEEKDAY_FROM_MONDAY;
    else if (item->width >= 3 && item->kind == ITEM_MONTH)
        item->kind = ITEM_MONTH_NAME;
    else if (item->width >= 3 && item->kind == ITEM_QUARTER)
        item->kind = ITEM_QUARTER_NAME;
    else if (item->width >= 3 && item->kind == ITEM_WEEKDAY_FROM_SUNDAY)
        item->kind = ITEM_WEEKDAY_NAME;
    if (dialect == PATTERN_SIMPLE_DATE && !item_is_number(item->kind))
        item->width = MIN(item->width, item->letter == 'Z' ? 3 : 4);
    return item->kind != ITEM_FRACTION || item->width <= 9;
}

bool time_pattern_compile(silt_arena *arena, const char *text, size_t length, pattern_dialect dialect, silt_span at,
                          const time_pattern **out, silt_error *err) {
    if (length > LONGEST_PATTERN)
        return silt_fail(err, SILT_LIMIT, at, "a date pattern is longer than %d bytes", LONGEST_PATTERN);
    time_pattern *pattern = ARENA_NEW(arena, time_pattern);
    pattern->first_short_year =
        dialect == PATTERN_JAVA_TIME ? 2000 : calendar_date(timestamp_days(clock_wall_us())).year - 80;
    bool is_quoted = false;
    int depth = 0;
    for (size_t i = 0; i < length && depth >= 0; i++) {
        pattern_item item = {ITEM_LITERAL, 1, text[i]};
        if (text[i] == '\'' && i + 1 < length && text[i + 1] == '\'') {
            i++;
        } else if (text[i] == '\'') {
            is_quoted = !is_quoted;
            continue;
        } else if (!is_quoted && dialect == PATTERN_JAVA_TIME && (text[i] == '[' || text[i] == ']')) {
            item.kind = text[i] == '[' ? ITEM_OPTIONAL_START : ITEM_OPTIONAL_END;
            depth += text[i] == '[' ? 1 : -1;
        } else if (!is_quoted && isascii(text[i]) && isalpha(text[i])) {
            for (; i + 1 < length && text[i + 1] == item.letter; i++)
                item.width++;
            if (!choose_kind(&item, dialect)) {
                error_set(err, SILT_BAD_DATETIME, at, "date pattern \"%.*s\" has the unknown field \"%.*s\"",
                          (int)length, text, item.width, text + i + 1 - item.width);
                return silt_hint(err,
                                 "Patterns read like yyyy-MM-dd HH:mm:ss.SSS. Put other letters in single quotes.");
            }
        }
        pattern->max_length += item.kind == ITEM_LITERAL ? 1 : (size_t)MAX(item.width, LONGEST_FIELD);
        ARENA_PUSH(arena, &pattern->items, item);
    }
    if (is_quoted || depth < 0)
        return silt_fail(err, SILT_BAD_DATETIME, at, "date pattern \"%.*s\" has an unmatched %s", (int)length, text,
                         is_quoted ? "quote" : "]");
    *out = pattern;
    return true;
}

size_t time_pattern_max_length(const time_pattern *pattern) {
    return pattern->max_length;
}

typedef struct {
    int64_t days;
    civil_date date;
    int second_of_day, nanos;
} moment;

static int days_since_sunday(int64_t days) {
    return calendar_day_of_week(days) % 7;
}

static int item_value(item_kind kind, const moment *time) {
    int hour = time->second_of_day / 3600;
    switch (kind) {
    case ITEM_YEAR:
        return time->date.year;
    case ITEM_WEEK_YEAR:
        return calendar_date(time->days + 6 - days_since_sunday(time->days)).year;
    case ITEM_QUARTER:
    case ITEM_QUARTER_NAME:
        return (time->date.month + 2) / 3;
    case ITEM_MONTH:
    case ITEM_MONTH_NAME:
        return time->date.month;
    case ITEM_WEEK:
        return (calendar_day_of_year(time->days + 6 - days_since_sunday(time->days)) + 6) / 7;
    case ITEM_WEEK_OF_MONTH:
        return (time->date.day + 12 - days_since_sunday(time->days)) / 7;
    case ITEM_WEEKDAY_IN_MONTH:
        return (time->date.day + 6) / 7;
    case ITEM_DAY_OF_YEAR:
        return calendar_day_of_year(time->days);
    case ITEM_DAY:
        return time->date.day;
    case ITEM_WEEKDAY_FROM_MONDAY:
    case ITEM_WEEKDAY_NAME:
        return calendar_day_of_week(time->days);
    case ITEM_WEEKDAY_FROM_SUNDAY:
        return days_since_sunday(time->days) + 1;
    case ITEM_HOUR:
        return hour;
    case ITEM_HOUR_FROM_1:
        return hour ? hour : 24;
    case ITEM_HALF_DAY_HOUR:
        return hour % 12;
    case ITEM_HALF_DAY_HOUR_FROM_1:
        return (hour + 11) % 12 + 1;
    case ITEM_HALF_DAY:
        return hour / 12 + 1;
    case ITEM_MINUTE:
        return time->second_of_day / 60 % 60;
    case ITEM_SECOND:
        return time->second_of_day % 60;
    case ITEM_MILLISECOND:
        return time->nanos / 1000000;
    case ITEM_NANOSECOND:
    case ITEM_FRACTION:
        return time->nanos;
    default:
        return 1;
    }
}

static inline char *put_number(char *out, unsigned number, int width) {
    if (width == 2 && number < 100) {
        out[0] = (char)('0' + number / 10);
        out[1] = (char)('0' + number % 10);
        return out + 2;
    }
    while (width < 10 && number >= decimal_powers[width])
        width++;
    for (int i = width - 1; i >= 0; i--, number /= 10)
        out[i] = (char)('0' + number % 10);
    return out + width;
}

static char *put_name(char *out, const pattern_item *item, int value) {
    item_names names = time_pattern_names(item->kind);
    const char *name = names.names[value - 1];
    if (item->width == 5 && names.short_length == 3)
        return mempcpy(out, name, 1);
    return mempcpy(out, name, item->width == 4 ? strlen(name) : names.short_length);
}

/* Only the offset is known here, so a zone's name is given as UTC or GMT+08:00. */
static char *put_offset(char *out, const pattern_item *item, int64_t offset_us) {
    bool is_named = item->letter == 'z' || (item->letter == 'Z' && item->width == 4);
    bool is_iso = item->letter == 'X' || (item->letter == 'Z' && item->width == 5);
    unsigned minutes = (unsigned)(llabs(offset_us) / US_PER_MINUTE);
    if (is_named)
        out = mempcpy(out, item->letter == 'z' && minutes == 0 ? "UTC" : "GMT", 3);
    if (minutes == 0 && (is_named || is_iso))
        return is_named ? out : mempcpy(out, "Z", 1);
    *out++ = offset_us < 0 ? '-' : '+';
    out = put_number(out, minutes / 60, 2);
    if (!is_named && item->letter != 'Z' && item->width == 1 && minutes % 60 == 0)
        return out;
    if (is_named || item->width == 5 || (item->letter != 'Z' && item->width == 3))
        *out++ = ':';
    return put_number(out, minutes % 60, 2);
}

char *time_pattern_format(const time_pattern *pattern, char *out, timestamp_parts local, int64_t offset_us) {
    int64_t days = timestamp_days(local.us);
    int64_t us = timestamp_us_of_day(local.us);
    moment time = {days, calendar_date(days), (int)(us / US_PER_SECOND),
                   (int)(us % US_PER_SECOND * NS_PER_US) + local.extra_ns};
    for (size_t i = 0; i < pattern->items.count; i++) {
        const pattern_item *item = &pattern->items.items[i];
        if (item->kind == ITEM_LITERAL) {
            *out++ = item->letter;
        } else if (item->kind == ITEM_OFFSET) {
            out = put_offset(out, item, offset_us);
        } else if (item->kind < ITEM_OFFSET) {
            unsigned value = (unsigned)item_value(item->kind, &time);
            if (item->kind == ITEM_FRACTION)
                value /= (unsigned)decimal_powers[9 - item->width];
            else if (item->kind <= ITEM_WEEK_YEAR && item->width == 2)
                value %= 100;
            out = item_is_number(item->kind) ? put_number(out, value, item->width) : put_name(out, item, (int)value);
        }
    }
    return out;
}
