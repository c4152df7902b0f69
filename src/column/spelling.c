#include "column/spelling.h"

#include "column/decimal.h"

bool take_fraction(spelling *in, size_t most, int *nanos) {
    const char *start = in->next;
    TRY(take_number(in, 1, (int)MIN(most, 9), nanos));
    *nanos *= (int)decimal_powers[9 - (in->next - start)];
    while ((size_t)(in->next - start) < most && at_digit(in))
        in->next++;
    return true;
}

static bool take_signed_offset(spelling *in, int64_t *offset_us) {
    spelling rest = *in;
    bool is_west = take(&rest, '-');
    TRY(is_west || take(&rest, '+'));
    int hours;
    int minutes = 0;
    int seconds = 0;
    if (take_number(&rest, 4, 4, &hours)) {
        minutes = hours % 100;
        hours /= 100;
    } else {
        TRY(take_number(&rest, 1, 2, &hours));
        TRY(!take(&rest, ':') || take_number(&rest, 2, 2, &minutes));
        TRY(!take(&rest, ':') || take_number(&rest, 2, 2, &seconds));
    }
    int64_t size = hours * US_PER_HOUR + minutes * US_PER_MINUTE + seconds * US_PER_SECOND;
    TRY(minutes < 60 && seconds < 60 && size <= 18 * US_PER_HOUR);
    *offset_us = is_west ? -size : size;
    *in = rest;
    return true;
}

bool take_offset(spelling *in, int64_t *offset_us) {
    *offset_us = 0;
    if (take(in, 'Z') || take(in, 'z') || take_signed_offset(in, offset_us))
        return true;
    TRY(take_word(in, "UTC") || take_word(in, "GMT"));
    take_signed_offset(in, offset_us);
    return true;
}

parse_status parsed_time_value(const parsed_time *time, const silt_type *type, const silt_zone *zone, silt_value *out) {
    timestamp_parts parts = time->local;
    if (type->id == TYPE_TIMESTAMP_LTZ)
        parts.us = time->has_offset ? parts.us - time->offset_us : zone_to_instant_us(zone, parts.us);
    else if (type->id == TYPE_TIMESTAMP && time->has_offset)
        parts.us = zone_to_local_us(zone, parts.us - time->offset_us);
    else if (type->id == TYPE_TIME)
        parts.us = timestamp_us_of_day(parts.us);
    if (!calendar_us_in_range(parts.us))
        return PARSE_OUT_OF_RANGE;
    *out = type->id == TYPE_DATE ? (silt_value){.i64 = timestamp_days(parts.us)} : timestamp_join(type, parts);
    return PARSE_OK;
}
