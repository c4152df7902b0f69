/* connector/records/lines.h: line numbers, for messages. A line ends with LF, CR LF or CR. */
#pragma once

#include "base/macros.h"

/* A place in a text that is seen a part at a time. Zeroed, it is the start. */
typedef struct {
    uint64_t lines_passed;
    char last_byte;
} line_counter;

line_counter lines_after(line_counter counter, const char *bytes, size_t length);

/* The number of the line that the next byte is on. */
static inline uint64_t line_number_of(line_counter counter) {
    return counter.lines_passed + 1;
}
