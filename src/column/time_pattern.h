/* column/time_pattern.h: Java's date patterns, such as 'yyyy-MM-dd HH:mm:ss.SSS', with English names.
 * A compiled pattern is immutable, so threads may share it. */
#pragma once

#include "column/calendar.h"
#include "column/parse.h"

typedef enum {
    PATTERN_JAVA_TIME,   /* DateTimeFormatter: S is a fraction, u the year, [ ] optional. DATE_FORMAT, TO_TIMESTAMP. */
    PATTERN_SIMPLE_DATE, /* SimpleDateFormat: S counts milliseconds, u is the weekday. FROM_UNIXTIME, UNIX_TIMESTAMP. */
} pattern_dialect;

typedef struct time_pattern time_pattern;

/* Copies what it needs of `text`. */
MUST_USE bool time_pattern_compile(silt_arena *arena, const char *text, size_t length, pattern_dialect dialect,
                                   silt_span at, const time_pattern **out, silt_error *err);

/* The room that time_pattern_format needs. */
size_t time_pattern_max_length(const time_pattern *pattern);
/* Writes the wall-clock time `local`, with no NUL, and returns the end. `offset_us` is how far that clock is ahead of
 * UTC, for the letters that show an offset or a zone. */
char *time_pattern_format(const time_pattern *pattern, char *out, timestamp_parts local, int64_t offset_us);

typedef struct {
    timestamp_parts local; /* What the pattern leaves out is as in 1970-01-01 00:00:00. */
    bool has_offset;
    int64_t offset_us;
} parsed_time;

/* The whole text must match, but for spaces around it. Leading zeros may be left out where a separator follows. */
parse_status time_pattern_parse(const time_pattern *pattern, const char *text, size_t length, parsed_time *out);
/* The same, as a DATE, TIME or either timestamp. `zone` serves as it does for parse_value. */
parse_status time_pattern_parse_value(const time_pattern *pattern, const silt_type *type, const char *text,
                                      size_t length, const silt_zone *zone, silt_value *out);
