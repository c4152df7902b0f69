#include "base/ranking.h"

static void put(silt_ranking *ranking, size_t position, ranking_node *node) {
    ranking->items[position - 1] = node;
    node->position = position;
}

static void sift(silt_ranking *ranking, size_t position, ranking_node *node) {
    ranking_node **items = ranking->items;
    for (; position > 1 && node->key < items[position / 2 - 1]->key; position /= 2)
        put(ranking, position, items[position / 2 - 1]);
    while (position * 2 <= ranking->count) {
        size_t child = position * 2;
        if (child < ranking->count && items[child]->key < items[child - 1]->key)
            child++;
        if (node->key <= items[child - 1]->key)
            break;
        put(ranking, position, items[child - 1]);
        position = child;
    }
    put(ranking, position, node);
}

void ranking_set(silt_ranking *ranking, ranking_node *node, uint128 key) {
    node->key = key;
    if (node->position == 0) {
        VECTOR_PUSH(ranking, node);
        node->position = ranking->count;
    }
    sift(ranking, node->position, node);
}

void ranking_remove(silt_ranking *ranking, ranking_node *node) {
    if (node->position == 0)
        return;
    ranking_node *last = ranking->items[--ranking->count];
    if (last != node)
        sift(ranking, node->position, last);
    node->position = 0;
}
