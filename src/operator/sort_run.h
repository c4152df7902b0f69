/* operator/sort_run.h: sorts rows that are in memory. */
#pragma once

#include "operator/sort_order.h"

typedef struct {
    uint64_t prefix; /* From sort_prefixes, for the first key. */
    const char *row;
} sort_item;

/* Peers keep their order. `spare` has room for as many items. */
void sort_items(const sort_order *order, sort_item *items, sort_item *spare, size_t count);
