#include "function/time_unit.h"

#include "column/calendar.h"

static const char *const names[] = {
    "NANOSECOND", "MICROSECOND", "MILLISECOND", "SECOND",     "MINUTE", "HOUR",   "DAY", "WEEK",    "MONTH", "QUARTER",
    "YEAR",       "DECADE",      "CENTURY",     "MILLENNIUM", "DOW",    "ISODOW", "DOY", "ISOYEAR", "EPOCH"};

int64_t time_unit_ns(time_unit unit) {
    static const int64_t lengths[] = {
        1,          NS_PER_US,     NS_PER_SECOND / 1000, NS_PER_SECOND, 60 * NS_PER_SECOND, 3600 * NS_PER_SECOND,
        NS_PER_DAY, 7 * NS_PER_DAY};
    assert(unit <= UNIT_WEEK);
    return lengths[unit];
}

int time_unit_months(time_unit unit) {
    static const int lengths[] = {1, 3, 12, 120, 1200, 12000};
    assert(unit >= UNIT_MONTH && unit <= UNIT_MILLENNIUM);
    return lengths[unit - UNIT_MONTH];
}

const char *time_unit_name(time_unit unit) {
    return names[unit];
}

bool bind_time_unit(silt_bind *bind, int arg, time_unit last, time_unit *unit) {
    const char *allowed[COUNT_OF(names) + 1] = {0};
    memcpy(allowed, names, (last + 1) * sizeof names[0]);
    int index;
    TRY(bind_keyword(bind, arg, allowed, &index));
    *unit = (time_unit)index;
    BIND_DATA(bind, *unit);
    return true;
}
