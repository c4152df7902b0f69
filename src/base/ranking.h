/* base/ranking.h: a priority queue whose members can change their key or leave. The least key is first. */
#pragma once

#include "base/memory.h"

/* Lives in its member. */
typedef struct {
    uint128 key;
    void *member;
    size_t position; /* From 1, and 0 while it is not in the ranking. */
} ranking_node;

/* Empty when zeroed. Release with free(ranking.items). */
typedef VECTOR(ranking_node *) silt_ranking;

static inline ranking_node *ranking_first(const silt_ranking *ranking) {
    return ranking->count ? ranking->items[0] : NULL;
}

/* Adds the node, or moves it. */
void ranking_set(silt_ranking *ranking, ranking_node *node, uint128 key);
/* Harmless if the node is not in it. */
void ranking_remove(silt_ranking *ranking, ranking_node *node);
