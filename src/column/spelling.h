/* column/spelling.h: the steps that the parsers of numbers, times and zones share. Each take_ function moves past
 * what it finds, and stays where it was if it fails. */
#pragma once

#include "column/time_pattern.h"

#include <strings.h>

typedef struct {
    const char *next, *end;
} spelling;

static inline bool is_blank(char character) {
    return character == ' ' || (character >= '\t' && character <= '\r');
}

static inline spelling spelling_trimmed(const char *text, size_t length) {
    spelling in = {text, text + length};
    while (in.next < in.end && is_blank(*in.next))
        in.next++;
    while (in.next < in.end && is_blank(in.end[-1]))
        in.end--;
    return in;
}

static inline bool at_end(const spelling *in) {
    return in->next == in->end;
}

static inline bool at_digit(const spelling *in) {
    return in->next < in->end && *in->next >= '0' && *in->next <= '9';
}

static inline bool take(spelling *in, char character) {
    bool found = in->next < in->end && *in->next == character;
    in->next += found;
    return found;
}

/* In any case. */
static inline bool take_letters(spelling *in, const char *letters, size_t length) {
    bool found = (size_t)(in->end - in->next) >= length && strncasecmp(in->next, letters, length) == 0;
    in->next += found ? length : 0;
    return found;
}

static inline bool take_word(spelling *in, const char *word) {
    return take_letters(in, word, strlen(word));
}

/* Between `least` and `most` digits, where `most` is at most 9. */
static inline bool take_number(spelling *in, int least, int most, int *out) {
    const char *start = in->next;
    int number = 0;
    while (in->next - start < most && at_digit(in))
        number = number * 10 + (*in->next++ - '0');
    if (in->next - start < least) {
        in->next = start;
        return false;
    }
    *out = number;
    return true;
}

/* Up to `most` digits of a fraction of a second. Those after the ninth are cut. */
bool take_fraction(spelling *in, size_t most, int *nanos);
/* Z, UTC, GMT, +8, +08:00, -0330, GMT+08:00: at most 18 hours. */
bool take_offset(spelling *in, int64_t *offset_us);

/* As a DATE, TIME or either timestamp. */
parse_status parsed_time_value(const parsed_time *time, const silt_type *type, const silt_zone *zone, silt_value *out);
