/* function/time_unit.h: the keywords that name a length of time or a part of a date. */
#pragma once

#include "function/function.h"

typedef enum {
    UNIT_NANOSECOND,
    UNIT_MICROSECOND,
    UNIT_MILLISECOND,
    UNIT_SECOND,
    UNIT_MINUTE,
    UNIT_HOUR,
    UNIT_DAY,
    UNIT_WEEK,
    UNIT_MONTH,
    UNIT_QUARTER,
    UNIT_YEAR,
    UNIT_DECADE,
    UNIT_CENTURY,
    UNIT_MILLENNIUM,
    UNIT_DOW, /* From here on they are parts of a date, but not lengths. */
    UNIT_ISODOW,
    UNIT_DOY,
    UNIT_ISOYEAR,
    UNIT_EPOCH,
} time_unit;

/* Of a unit up to WEEK. */
int64_t time_unit_ns(time_unit unit);
/* Of a unit from MONTH to MILLENNIUM. */
int time_unit_months(time_unit unit);
const char *time_unit_name(time_unit unit);

/* Reads a keyword argument, which may name any unit up to `last`, and makes it the kernel's data. */
MUST_USE bool bind_time_unit(silt_bind *bind, int arg, time_unit last, time_unit *unit);

static inline time_unit call_time_unit(const silt_call *call) {
    return *(const time_unit *)call->data;
}
