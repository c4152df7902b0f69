#include "column/zone_rules.h"

#include "column/spelling.h"

#include <ctype.h>

static zone_change *last_change(const zone_rules *rules) {
    return &rules->changes.items[rules->changes.count - 1];
}

static void add_change(zone_rules *rules, int64_t at_us, int64_t offset_us) {
    if (at_us == last_change(rules)->at_us) /* Daylight saving all year ends just as it starts again. */
        last_change(rules)->offset_us = offset_us;
    else if (at_us > last_change(rules)->at_us && offset_us != last_change(rules)->offset_us)
        VECTOR_PUSH(&rules->changes, (zone_change){at_us, offset_us});
}

void zone_rules_fixed(int64_t offset_us, zone_rules *out) {
    *out = (zone_rules){.repeats_from_us = INT64_MAX};
    VECTOR_PUSH(&out->changes, (zone_change){INT64_MIN, offset_us});
}

/* When in each year the clocks change: Mm.w.d, Jn or n, and a local time. */
typedef struct {
    char form; /* 'M', 'J' or 0 */
    int month, week, day;
    int64_t time_us;
} yearly_date;

typedef struct {
    int64_t standard_us, daylight_us;
    bool has_daylight;
    yearly_date start, end;
} posix_rule;

static bool take_abbreviation(spelling *in) {
    const char *start = in->next;
    if (take(in, '<')) {
        while (!at_end(in) && *in->next != '>')
            in->next++;
        return take(in, '>');
    }
    while (!at_end(in) && isalpha((unsigned char)*in->next))
        in->next++;
    return in->next - start >= 3;
}

static bool take_hours(spelling *in, int most, int64_t *us) {
    bool is_negative = !take(in, '+') && take(in, '-');
    int hours;
    int minutes = 0;
    int seconds = 0;
    TRY(take_number(in, 1, 3, &hours) && hours <= most);
    TRY(!take(in, ':') || take_number(in, 1, 2, &minutes));
    TRY(!take(in, ':') || take_number(in, 1, 2, &seconds));
    *us = (hours * US_PER_HOUR + minutes * US_PER_MINUTE + seconds * US_PER_SECOND) * (is_negative ? -1 : 1);
    return minutes < 60 && seconds < 60;
}

/* POSIX counts hours west of Greenwich. */
static bool take_posix_offset(spelling *in, int64_t *offset_us) {
    TRY(take_hours(in, 24, offset_us));
    *offset_us = -*offset_us;
    return true;
}

static bool take_yearly_date(spelling *in, yearly_date *date) {
    *date = (yearly_date){.time_us = 2 * US_PER_HOUR};
    TRY(take(in, ','));
    if (take(in, 'M')) {
        date->form = 'M';
        TRY(take_number(in, 1, 2, &date->month) && take(in, '.') && take_number(in, 1, 1, &date->week));
        TRY(take(in, '.') && take_number(in, 1, 1, &date->day));
        TRY(date->month >= 1 && date->month <= 12 && date->week >= 1 && date->week <= 5 && date->day <= 6);
    } else {
        date->form = take(in, 'J') ? 'J' : 0;
        TRY(take_number(in, 1, 3, &date->day) && date->day <= 365);
    }
    return !take(in, '/') || take_hours(in, 167, &date->time_us);
}

static bool read_posix_rule(spelling in, posix_rule *rule) {
    TRY(take_abbreviation(&in) && take_posix_offset(&in, &rule->standard_us));
    rule->has_daylight = !at_end(&in);
    if (!rule->has_daylight)
        return true;
    TRY(take_abbreviation(&in));
    rule->daylight_us = rule->standard_us + US_PER_HOUR;
    if (!at_end(&in) && *in.next != ',')
        TRY(take_posix_offset(&in, &rule->daylight_us));
    return take_yearly_date(&in, &rule->start) && take_yearly_date(&in, &rule->end) && at_end(&in);
}

static int64_t local_time_in_year(const yearly_date *date, int year) {
    int64_t days = calendar_days(year, 1, 1) + date->day;
    if (date->form == 'J') { /* Counts from 1, and never counts 29 February. */
        days += (calendar_is_leap(year) && date->day >= 60) - 1;
    } else if (date->form == 'M') {
        int64_t first = calendar_days(year, date->month, 1);
        int into_month = (date->day - calendar_day_of_week(first) + 7) % 7 + 7 * (date->week - 1);
        days = first + into_month - (into_month >= calendar_month_length(year, date->month) ? 7 : 0);
    }
    return days * US_PER_DAY + date->time_us;
}

/* Spells the rule out for one era after `after_us`, with a margin at both ends. */
static void follow_rule(zone_rules *rules, const posix_rule *rule, int64_t after_us) {
    if (!rule->has_daylight)
        return;
    int first_year = after_us == INT64_MIN ? 0 : calendar_date(timestamp_days(after_us)).year;
    for (int year = first_year; year <= first_year + 403; year++) {
        zone_change start = {local_time_in_year(&rule->start, year) - rule->standard_us, rule->daylight_us};
        zone_change end = {local_time_in_year(&rule->end, year) - rule->daylight_us, rule->standard_us};
        const zone_change *in_order[] = {start.at_us < end.at_us ? &start : &end,
                                         start.at_us < end.at_us ? &end : &start};
        for (int i = 0; i < 2; i++) {
            if (in_order[i]->at_us > after_us)
                add_change(rules, in_order[i]->at_us, in_order[i]->offset_us);
        }
    }
    rules->repeats_from_us = calendar_days(first_year + 402, 1, 1) * US_PER_DAY;
}

bool zone_rules_from_posix(const char *rule, zone_rules *out) {
    posix_rule parsed;
    *out = (zone_rules){0};
    TRY(read_posix_rule(spelling_trimmed(rule, strlen(rule)), &parsed));
    zone_rules_fixed(parsed.standard_us, out);
    follow_rule(out, &parsed, INT64_MIN);
    return true;
}

enum { TZIF_HEADER_SIZE = 44, TZIF_TYPE_SIZE = 6 };

typedef struct {
    size_t time_count, type_count, leap_count;
    const char *times, *type_of_time, *types;
} tzif_block;

static uint32_t big_endian(const char *bytes) {
    uint32_t word;
    memcpy(&word, bytes, sizeof word);
    return __builtin_bswap32(word);
}

static bool take_block(spelling *in, size_t time_size, tzif_block *block) {
    const char *header = in->next;
    TRY(in->end - header >= TZIF_HEADER_SIZE && memcmp(header, "TZif", 4) == 0);
    *block = (tzif_block){.leap_count = big_endian(header + 28),
                          .time_count = big_endian(header + 32),
                          .type_count = big_endian(header + 36)};
    size_t flags_and_names = (size_t)big_endian(header + 20) + big_endian(header + 24) + big_endian(header + 40);
    size_t size = TZIF_HEADER_SIZE + block->time_count * (time_size + 1) + block->type_count * TZIF_TYPE_SIZE +
                  block->leap_count * (time_size + 4) + flags_and_names;
    TRY(size <= (size_t)(in->end - header));
    block->times = header + TZIF_HEADER_SIZE;
    block->type_of_time = block->times + block->time_count * time_size;
    block->types = block->type_of_time + block->time_count;
    in->next += size;
    return true;
}

static bool type_offset(const tzif_block *block, size_t type, int64_t *offset_us) {
    TRY(type < block->type_count);
    *offset_us = (int32_t)big_endian(block->types + type * TZIF_TYPE_SIZE) * US_PER_SECOND;
    return llabs(*offset_us) < ZONE_MAX_OFFSET_HOURS * US_PER_HOUR;
}

bool zone_rules_from_tzif(const char *bytes, size_t length, zone_rules *out) {
    *out = (zone_rules){0};
    spelling in = {bytes, bytes + length};
    tzif_block block;
    int64_t offset_us;
    /* The first block repeats the second in 32 bits. Files that count leap seconds use another time scale. */
    TRY(take_block(&in, 4, &block) && take_block(&in, 8, &block) && block.leap_count == 0);
    TRY(type_offset(&block, 0, &offset_us));
    zone_rules_fixed(offset_us, out);

    int64_t last_us = INT64_MIN;
    for (size_t i = 0; i < block.time_count; i++) {
        const char *time = block.times + 8 * i;
        int64_t seconds = (int64_t)((uint64_t)big_endian(time) << 32 | big_endian(time + 4));
        TRY(type_offset(&block, (uint8_t)block.type_of_time[i], &offset_us));
        if (seconds > CALENDAR_MAX_US / US_PER_SECOND)
            return true;
        last_us = seconds < CALENDAR_MIN_US / US_PER_SECOND ? INT64_MIN : seconds * US_PER_SECOND;
        add_change(out, last_us, offset_us);
    }

    spelling footer = spelling_trimmed(in.next, (size_t)(in.end - in.next));
    if (at_end(&footer))
        return true;
    posix_rule rule;
    TRY(read_posix_rule(footer, &rule));
    follow_rule(out, &rule, last_us);
    return true;
}
