/* operator/padding.h: puts the rows of a left join that found no partner in their places among those that did. */
#pragma once

#include "base/arena.h"

#define NO_PARTNER UINT32_MAX

/* Rows of a join: row i is made of causes[i] and partners[i]. The causes never fall. */
typedef struct {
    uint32_t *causes, *partners;
    size_t count;
} join_pairs;

/* Adds a pair with NO_PARTNER for each row from *settled up to `finished` that has none, and moves *settled on. */
static inline join_pairs pairs_pad(silt_arena *arena, join_pairs pairs, size_t *settled, size_t finished) {
    size_t most = pairs.count + (finished > *settled ? finished - *settled : 0);
    join_pairs padded = {ARENA_ARRAY(arena, uint32_t, most), ARENA_ARRAY(arena, uint32_t, most), 0};
    for (size_t i = 0; i <= pairs.count; i++) {
        for (size_t next = i < pairs.count ? pairs.causes[i] : finished; *settled < next; ++*settled) {
            padded.causes[padded.count] = (uint32_t)*settled;
            padded.partners[padded.count++] = NO_PARTNER;
        }
        if (i < pairs.count) {
            padded.causes[padded.count] = pairs.causes[i];
            padded.partners[padded.count++] = pairs.partners[i];
            *settled = pairs.causes[i] + 1;
        }
    }
    return padded;
}
