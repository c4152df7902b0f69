/* column/print.h: the text of a value. */
#pragma once

#include "base/buffer.h"
#include "column/calendar.h"
#include "column/zone.h"

enum { PRINT_MAX_SCALAR = 64 };

/* Each writes at most PRINT_MAX_SCALAR bytes, with no NUL, and returns the end. */
char *print_integer(char *out, int64_t value);
char *print_decimal(char *out, int128 unscaled, int scale);
/* Java's form with the shortest digits that read back: 1.5, 1.0E7, NaN, -Infinity. */
char *print_double(char *out, double value);
char *print_float(char *out, float value);
char *print_date(char *out, int64_t days);
/* With exactly `digits` fraction digits. */
char *print_time(char *out, int64_t nanos_of_day, int digits);
char *print_timestamp(char *out, timestamp_parts time, int digits);
/* The fewest fraction digits that show all of `nanos`. */
int print_fraction_digits(int64_t nanos);
/* As print_value, for a type that is not held as text and a value that is not NULL. */
char *print_scalar(char *out, const silt_type *type, const silt_value *value, const silt_zone *zone);

/* As CAST to STRING gives it, for any type: TRUE, [3, NULL], a timestamp padded to its precision. */
void print_value(silt_buffer *out, const silt_type *type, const silt_value *value, const silt_zone *zone);
