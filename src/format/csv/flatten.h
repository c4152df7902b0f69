/* format/csv/flatten.h: from a bitmap to the offsets of its bits, with no branch on how many a word has. */
#pragma once

#include "base/cpu.h"

enum {
    FLATTEN_GROUP = 4,  /* Words are taken this many at a time, so zeros follow the last up to a multiple of it. */
    FLATTEN_SLACK = 32, /* Offsets that may be written beyond the end. */
};

/* Writes `base` plus the position of each set bit, in ascending order, and returns the end. */
uint32_t *flatten_portable(const uint64_t *words, size_t word_count, uint32_t base, uint32_t *out);
#if HAVE_AVX2_PATH
uint32_t *flatten_avx2(const uint64_t *words, size_t word_count, uint32_t base, uint32_t *out);
#endif
