/* Each change is two edges: where its span starts, and just after it ends. A sweep over a key's edges sums them for
 * each distinct row. */
#include "operator/span_net.h"

typedef struct span_edge {
    int128 time;
    state_ref key;
    uint64_t hash;
    const char *row;
    size_t number; /* The same for equal rows of a key. */
    size_t turn;
    int step;
} span_edge;

void span_net_add(span_net *net, state_ref key, const spanned_row *row, bool retracts) {
    if (row->span.is_void || row->span.end < row->span.start)
        return;
    span_edge edge = {row->span.start, key, row->hash, row->row, .turn = net->edges.count, .step = retracts ? -1 : 1};
    ARENA_PUSH(net->arena, &net->edges, edge);
    edge.time = (int128)row->span.end + 1;
    edge.step = -edge.step;
    edge.turn++;
    ARENA_PUSH(net->arena, &net->edges, edge);
}

#define ORDER_OF(a, b) (((a) > (b)) - ((a) < (b)))

static int compare_rows(const void *left, const void *right) {
    const span_edge *a = left;
    const span_edge *b = right;
    return a->key != b->key ? ORDER_OF(a->key, b->key) : ORDER_OF(a->hash, b->hash);
}

static int compare_times(const void *left, const void *right) {
    const span_edge *a = left;
    const span_edge *b = right;
    if (a->key != b->key)
        return ORDER_OF(a->key, b->key);
    return a->time != b->time ? ORDER_OF(a->time, b->time) : ORDER_OF(a->turn, b->turn);
}

/* A row's number is the position of its first edge. */
static void number_rows(const span_net *net) {
    span_edge *edges = net->edges.items;
    for (size_t i = 0, first_of_hash = 0; i < net->edges.count; i++) {
        if (compare_rows(&edges[first_of_hash], &edges[i]) != 0)
            first_of_hash = i;
        size_t same = first_of_hash;
        while (same < i && !row_equal(net->heap, net->layout, edges[same].row, edges[i].row))
            same++;
        edges[i].number = same;
    }
}

void span_net_close(span_net *net) {
    const size_t count = net->edges.count;
    if (!count)
        return;
    qsort(net->edges.items, count, sizeof(span_edge), compare_rows);
    number_rows(net);
    qsort(net->edges.items, count, sizeof(span_edge), compare_times);
    net->changed = ARENA_ARRAY(net->arena, weighted_row, count);
    net->owners = ARENA_ARRAY(net->arena, size_t, count);
    net->places = ARENA_ZEROS(net->arena, size_t, count);
}

static void cross(span_net *net, const span_edge *edge) {
    if (!net->places[edge->number]) {
        net->changed[net->changed_count] = (weighted_row){edge->row, 0};
        net->owners[net->changed_count] = edge->number;
        net->places[edge->number] = ++net->changed_count;
    }
    const size_t place = net->places[edge->number] - 1;
    net->changed[place].weight += edge->step;
    if (net->changed[place].weight)
        return;
    const size_t last = --net->changed_count;
    net->changed[place] = net->changed[last];
    net->owners[place] = net->owners[last];
    net->places[net->owners[place]] = place + 1;
    net->places[edge->number] = 0;
}

bool span_net_next(span_net *net, changed_stretch *out) {
    while (net->next < net->edges.count) {
        const span_edge *edge = &net->edges.items[net->next++];
        cross(net, edge);
        /* A key's edges sum to nothing, so while anything differs the next edge is of the same key. */
        if (net->changed_count && edge[1].time > edge->time) {
            const time_span span = {(int64_t)edge->time, (int64_t)(edge[1].time - 1)};
            *out = (changed_stretch){edge->key, span, net->changed, net->changed_count};
            return true;
        }
    }
    return false;
}
