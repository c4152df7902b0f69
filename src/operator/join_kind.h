/* operator/join_kind.h: which rows a join emits. */
#pragma once

#include <stdbool.h>

enum { JOIN_LEFT_SIDE, JOIN_RIGHT_SIDE };

typedef enum {
    JOIN_INNER,
    JOIN_LEFT,
    JOIN_RIGHT,
    JOIN_FULL,
    JOIN_SEMI, /* Each left row that has a match, once, without the right columns. */
    JOIN_ANTI, /* Each left row that has none. */
    JOIN_MARK, /* Each left row, and then a BOOLEAN: whether it has a match. */
} join_kind;

static inline bool join_emits_pairs(join_kind kind) {
    return kind <= JOIN_FULL;
}

/* Whether a row of that side that matches nothing comes out with NULL for the other side. */
static inline bool join_pads(join_kind kind, int side) {
    return kind == JOIN_FULL || kind == (side == JOIN_LEFT_SIDE ? JOIN_LEFT : JOIN_RIGHT);
}

/* Whether a row of that side can be in the output though it matches nothing. */
static inline bool join_keeps_unmatched(join_kind kind, int side) {
    return join_pads(kind, side) || (side == JOIN_LEFT_SIDE && kind >= JOIN_ANTI);
}

/* Whether a row of that side is in the output by itself, rather than in a pair. */
static inline bool join_shows_alone(join_kind kind, int side, bool has_match) {
    if (join_emits_pairs(kind))
        return !has_match && join_pads(kind, side);
    return side == JOIN_LEFT_SIDE && (kind == JOIN_MARK || has_match == (kind == JOIN_SEMI));
}

static inline const char *join_kind_name(join_kind kind) {
    static const char *const names[] = {"inner", "left", "right", "full", "semi", "anti", "mark"};
    return names[kind];
}
