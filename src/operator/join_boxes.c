#include "operator/join_boxes.h"

#include "base/hash.h"

#include <math.h>

enum { AXES = 2, STARTS = 0, ENDS = AXES, EDGES = 2 * AXES, MOST_UNSPLIT_ROWS = 4, MOST_SAMPLED_ROWS = 64 };

/* The tree is stored in preorder, so a search needs no stack. */
typedef struct {
    int64_t edges[EDGES];
    state_ref row;  /* 0 for a box around others. */
    uint64_t below; /* How many of the nodes after it lie within it. */
} box;

typedef struct {
    state_heap *heap;
    state_ref nodes;
    uint64_t node_count;
    box whole;
    int64_t last_starts[AXES];
} box_builder;

static box box_around(const box *boxes, size_t count) {
    box around = {{INT64_MAX, INT64_MAX, INT64_MIN, INT64_MIN}};
    for (size_t i = 0; i < count; i++) {
        for (int axis = 0; axis < AXES; axis++) {
            around.edges[STARTS + axis] = MIN(around.edges[STARTS + axis], boxes[i].edges[STARTS + axis]);
            around.edges[ENDS + axis] = MAX(around.edges[ENDS + axis], boxes[i].edges[ENDS + axis]);
        }
    }
    return around;
}

/* Moves the boxes whose edge is below `limit`, or equal if that counts, to the front. Gives their count. */
static size_t partition(box *boxes, size_t count, int edge, int64_t limit, bool counts_equal) {
    size_t front = 0;
    for (size_t i = 0; i < count; i++) {
        const box moved = boxes[i];
        if (moved.edges[edge] < limit || (counts_equal && moved.edges[edge] == limit)) {
            boxes[i] = boxes[front];
            boxes[front++] = moved;
        }
    }
    return front;
}

/* Splits near the median of an edge, and keeps equal edges together. Gives the size of the first part, or 0 if all are
 * equal. The pivots depend on places alone, so the order is the same in each run. */
static size_t split_by(box *boxes, size_t count, int edge) {
    const size_t middle = count / 2;
    for (size_t low = 0, high = count;;) {
        const int64_t pivot = boxes[low + hash_word(low, high) % (high - low)].edges[edge];
        const size_t less = low + partition(boxes + low, high - low, edge, pivot, false);
        if (less > middle) {
            high = less;
            continue;
        }
        low = less + partition(boxes + less, high - less, edge, pivot, true);
        if (low > middle)
            return low < count && (less == 0 || low - middle < middle - less) ? low : less;
    }
}

/* How many rows a probe at a random point would have to look at. An open period counts up to the last start. */
static double cost_of(const box_builder *self, const box *boxes, size_t count) {
    const box around = box_around(boxes, count);
    double cost = (double)count;
    for (int axis = 0; axis < AXES; axis++) {
        const int64_t end = MIN(around.edges[ENDS + axis], self->last_starts[axis]);
        cost *= 1 + MAX(0, (double)end - (double)around.edges[STARTS + axis]);
    }
    return cost;
}

/* Judged by a sample. */
static int best_edge(const box_builder *self, const box *boxes, size_t count) {
    box sample[MOST_SAMPLED_ROWS];
    const size_t taken = MIN(count, COUNT_OF(sample));
    for (size_t i = 0; i < taken; i++)
        sample[i] = boxes[i * count / taken];
    int best = 0;
    double least = INFINITY;
    for (int edge = 0; edge < EDGES; edge++) {
        const size_t first = split_by(sample, taken, edge);
        const double cost = first ? cost_of(self, sample, first) + cost_of(self, sample + first, taken - first) : least;
        best = cost < least ? edge : best;
        least = MIN(least, cost);
    }
    return best;
}

/* Periods that are still open go apart first, since one of them would stretch any box that it shared. */
static size_t split(const box_builder *self, box *boxes, size_t count) {
    for (int end = ENDS; end < EDGES; end++) {
        const size_t closed = partition(boxes, count, end, self->whole.edges[end], false);
        if (closed > 0 && closed < count)
            return closed;
    }
    const int best = best_edge(self, boxes, count);
    size_t first = 0;
    for (int i = 0; !first && i < EDGES; i++)
        first = split_by(boxes, count, (best + i) % EDGES);
    return first;
}

static void write_node(const box_builder *self, uint64_t place, box node) {
    const size_t pins = heap_pins(self->heap);
    *HEAP_WRITE(self->heap, box, self->nodes + place * sizeof node) = node;
    heap_unpin(self->heap, pins);
}

static void add_tree(box_builder *self, box *boxes, size_t count) {
    if (count == 1) {
        write_node(self, self->node_count++, boxes[0]);
        return;
    }
    const uint64_t place = self->node_count++;
    box around = box_around(boxes, count);
    const size_t first = count > MOST_UNSPLIT_ROWS ? split(self, boxes, count) : 0;
    if (first) {
        add_tree(self, boxes, first);
        add_tree(self, boxes + first, count - first);
    }
    for (size_t i = 0; !first && i < count; i++)
        write_node(self, self->node_count++, boxes[i]);
    around.below = self->node_count - place - 1;
    write_node(self, place, around);
}

/* Leaves out the rows with a NULL, which match nothing. */
static size_t list_boxes(const range_search *search, const join_bag *bag, box *boxes) {
    const join_store *store = search->store;
    const join_range *range = &search->range;
    const int columns[EDGES] = {range->start, range->second.start, range->end, range->second.end};
    const size_t pins = heap_pins(store->heap);
    size_t count = 0;
    bag_walk walk = {*bag};
    for (state_ref ref = 0; bag_walk_next(store, &walk, &ref, 1); heap_unpin(store->heap, pins)) {
        const char *row = join_store_row(store, ref);
        bool has_null = false;
        boxes[count].row = ref;
        for (int edge = 0; edge < EDGES; edge++) {
            has_null |= row_is_null(row, columns[edge]);
            boxes[count].edges[edge] = row_i64(&store->layout, row, columns[edge]);
        }
        count += !has_null;
    }
    return count;
}

static state_ref build_tree(const range_search *search, const join_bag *bag) {
    state_heap *heap = search->store->heap;
    box *boxes = memory_new(sizeof *boxes * bag->count);
    const size_t count = list_boxes(search, bag, boxes);
    box_builder builder = {heap, heap_alloc(heap, (2 * count + 1) * sizeof(box)), .whole = box_around(boxes, count)};
    for (int axis = 0; axis < AXES; axis++) {
        builder.last_starts[axis] = INT64_MIN;
        for (size_t i = 0; i < count; i++)
            builder.last_starts[axis] = MAX(builder.last_starts[axis], boxes[i].edges[STARTS + axis]);
    }
    add_tree(&builder, boxes, count);
    free(boxes);
    return builder.nodes;
}

range_walk boxes_walk_start(const range_search *search, const join_bag *bag, state_ref index, const silt_batch *probes,
                            size_t row) {
    state_heap *heap = search->store->heap;
    const join_range *range = &search->range;
    const silt_column *latest = &probes->columns[range->second.latest];
    const silt_column *earliest = &probes->columns[range->second.earliest];
    if (column_is_null(latest, row) || column_is_null(earliest, row))
        return (range_walk){0};
    state_ref root = HEAP_READ(heap, range_index, index)->starts;
    if (!root) {
        root = build_tree(search, bag);
        HEAP_WRITE(heap, range_index, index)->starts = root;
    }
    return (range_walk){root,
                        root + (HEAP_READ(heap, box, root)->below + 1) * sizeof(box),
                        {probes->columns[range->latest].i64[row], latest->i64[row]},
                        {probes->columns[range->earliest].i64[row], earliest->i64[row]}};
}

size_t boxes_walk_next(const range_search *search, range_walk *walk, state_ref *rows, size_t capacity) {
    state_heap *heap = search->store->heap;
    const size_t pins = heap_pins(heap);
    size_t count = 0;
    for (; count < capacity && walk->next < walk->end; heap_unpin(heap, pins)) {
        const box *node = HEAP_READ(heap, box, walk->next);
        bool meets = true;
        for (int axis = 0; axis < AXES; axis++)
            meets &=
                (node->edges[STARTS + axis] <= walk->latest[axis]) & (node->edges[ENDS + axis] >= walk->earliest[axis]);
        if (meets && node->row)
            rows[count++] = node->row;
        walk->next += (meets ? 1 : 1 + node->below) * sizeof *node;
    }
    return count;
}
