#include "state/list.h"

/* A leaf is just its items; its parent knows how many. Inner nodes hold no keys: a search reads the first item under a
 * child instead, so the tree never keeps a copy of an item that has been erased. */
enum { FANOUT = 32, LEAF_BYTES = 2048, MIN_LEAF_ITEMS = 8 };

typedef struct {
    state_ref ref, first_leaf;
    uint64_t count;
} subtree;

typedef struct {
    uint64_t child_count;
    subtree children[FANOUT];
} inner_node;

list_shape list_shape_of(state_heap *heap, size_t item_size) {
    assert(item_size > 0 && item_size % 8 == 0);
    return (list_shape){heap, item_size, MAX(LEAF_BYTES / item_size, (size_t)MIN_LEAF_ITEMS)};
}

/* The child that holds item *index of the `count` under this node. *index becomes a position in that child. */
static size_t child_at(const inner_node *node, uint64_t count, uint64_t *index) {
    size_t child = 0;
    if (*index < count / 2) {
        while (*index >= node->children[child].count)
            *index -= node->children[child++].count;
        return child;
    }
    child = node->child_count;
    do
        count -= node->children[--child].count;
    while (*index < count);
    *index -= count;
    return child;
}

state_ref list_locate(const list_shape *shape, const state_list *list, uint64_t index, size_t *run) {
    assert(index < list->count);
    subtree tree = {.ref = list->root, .count = list->count};
    for (unsigned height = list->height; height > 0; height--) {
        const inner_node *node = HEAP_READ(shape->heap, inner_node, tree.ref);
        tree = node->children[child_at(node, tree.count, &index)];
    }
    if (run)
        *run = tree.count - index;
    return tree.ref + index * shape->item_size;
}

static size_t leaf_bytes(const list_shape *shape) {
    return shape->leaf_capacity * shape->item_size;
}

static void move_items(const list_shape *shape, state_ref to, uint64_t to_index, state_ref from, uint64_t from_index,
                       uint64_t count) {
    if (count == 0)
        return;
    size_t size = count * shape->item_size;
    const void *source = heap_read(shape->heap, from + from_index * shape->item_size, size);
    memmove(heap_write(shape->heap, to + to_index * shape->item_size, size), source, size);
}

static void resize_root_leaf(const list_shape *shape, state_list *list, size_t capacity) {
    state_ref resized = capacity ? heap_alloc(shape->heap, capacity * shape->item_size) : 0;
    move_items(shape, resized, 0, list->root, 0, list->count);
    if (list->root)
        heap_free(shape->heap, list->root, list->root_capacity * shape->item_size);
    list->root = resized;
    list->root_capacity = capacity;
}

static state_ref open_gap(const list_shape *shape, subtree *leaf, uint64_t index) {
    move_items(shape, leaf->ref, index + 1, leaf->ref, index, leaf->count - index);
    leaf->count++;
    return leaf->ref + index * shape->item_size;
}

static state_ref insert_in_leaf(const list_shape *shape, subtree *leaf, uint64_t index, subtree *sibling) {
    if (leaf->count < shape->leaf_capacity)
        return open_gap(shape, leaf, index);
    /* Appending leaves full leaves behind. */
    uint64_t kept = index == leaf->count ? leaf->count : leaf->count / 2;
    state_ref ref = heap_alloc(shape->heap, leaf_bytes(shape));
    *sibling = (subtree){ref, ref, leaf->count - kept};
    move_items(shape, ref, 0, leaf->ref, kept, sibling->count);
    leaf->count = kept;
    return index >= kept ? open_gap(shape, sibling, index - kept) : open_gap(shape, leaf, index);
}

static subtree summarise(state_ref ref, const inner_node *node) {
    subtree tree = {ref, node->children[0].first_leaf, 0};
    for (size_t child = 0; child < node->child_count; child++)
        tree.count += node->children[child].count;
    return tree;
}

/* If `tree` splits, *sibling gets the half that follows it. A node splits as it fills, so there is always room in it.
 */
static state_ref insert_in(const list_shape *shape, subtree *tree, unsigned height, uint64_t index, subtree *sibling) {
    if (height == 0)
        return insert_in_leaf(shape, tree, index, sibling);
    inner_node *node = HEAP_WRITE(shape->heap, inner_node, tree->ref);
    size_t child = child_at(node, tree->count, &index);
    subtree added = {0};
    state_ref item = insert_in(shape, &node->children[child], height - 1, index, &added);
    tree->count++;
    if (added.ref) {
        subtree *next = &node->children[child + 1];
        memmove(next + 1, next, (node->child_count - child - 1) * sizeof *next);
        *next = added;
        node->child_count++;
    }
    if (node->child_count == FANOUT) {
        state_ref ref = heap_alloc(shape->heap, sizeof(inner_node));
        inner_node *right = HEAP_WRITE(shape->heap, inner_node, ref);
        node->child_count = FANOUT / 2;
        right->child_count = FANOUT / 2;
        memcpy(right->children, &node->children[FANOUT / 2], FANOUT / 2 * sizeof(subtree));
        *sibling = summarise(ref, right);
        tree->count -= sibling->count;
    }
    return item;
}

static subtree whole_tree(const list_shape *shape, const state_list *list) {
    subtree tree = {list->root, list->root, list->count};
    if (list->height > 0)
        tree.first_leaf = HEAP_READ(shape->heap, inner_node, list->root)->children[0].first_leaf;
    return tree;
}

void *list_insert(const list_shape *shape, state_list *list, uint64_t index) {
    assert(index <= list->count);
    if (list->height == 0 && list->count == list->root_capacity && list->count < shape->leaf_capacity) {
        size_t capacity = list->count < 4 ? list->count * 2 : list->count + list->count / 2;
        resize_root_leaf(shape, list, MIN(MAX(capacity, 1), shape->leaf_capacity));
    }
    subtree tree = whole_tree(shape, list);
    subtree sibling = {0};
    state_ref item = insert_in(shape, &tree, list->height, index, &sibling);
    if (sibling.ref) {
        list->root = heap_alloc(shape->heap, sizeof(inner_node));
        list->height++;
        *HEAP_WRITE(shape->heap, inner_node, list->root) = (inner_node){2, {tree, sibling}};
    }
    list->count++;
    return heap_write(shape->heap, item, shape->item_size);
}

static void free_tree(const list_shape *shape, state_ref ref, unsigned height) {
    size_t pins = heap_pins(shape->heap);
    if (height > 0) {
        const inner_node *node = HEAP_READ(shape->heap, inner_node, ref);
        for (size_t child = 0; child < node->child_count; child++)
            free_tree(shape, node->children[child].ref, height - 1);
    }
    heap_free(shape->heap, ref, height > 0 ? sizeof(inner_node) : leaf_bytes(shape));
    heap_unpin(shape->heap, pins);
}

/* Folds a leaf into the one before it if both are sparse, so that memory follows the number of items. */
static bool absorb_leaf(const list_shape *shape, subtree *into, const subtree *leaf) {
    if (into->count + leaf->count > shape->leaf_capacity / 2)
        return false;
    move_items(shape, into->ref, into->count, leaf->ref, 0, leaf->count);
    into->count += leaf->count;
    free_tree(shape, leaf->ref, 0);
    return true;
}

/* Erases the items [first, end), which are not all that the tree has. */
static void erase_in(const list_shape *shape, subtree *tree, unsigned height, uint64_t first, uint64_t end) {
    if (height == 0) {
        move_items(shape, tree->ref, first, tree->ref, end, tree->count - end);
        tree->count -= end - first;
        return;
    }
    inner_node *node = HEAP_WRITE(shape->heap, inner_node, tree->ref);
    size_t kept = 0;
    uint64_t start = 0;
    for (size_t i = 0; i < node->child_count; i++) {
        subtree child = node->children[i];
        uint64_t from = MAX(first, start) - start;
        uint64_t to = MIN(MAX(end, start) - start, child.count);
        start += child.count;
        if (from == 0 && to == child.count) {
            free_tree(shape, child.ref, height - 1);
            continue;
        }
        if (from < to)
            erase_in(shape, &child, height - 1, from, to);
        if (height > 1 || kept == 0 || !absorb_leaf(shape, &node->children[kept - 1], &child))
            node->children[kept++] = child;
    }
    node->child_count = kept;
    tree->first_leaf = node->children[0].first_leaf;
    tree->count -= end - first;
}

void list_erase(const list_shape *shape, state_list *list, uint64_t first, uint64_t count) {
    assert(first + count <= list->count);
    if (count == 0)
        return;
    if (count == list->count && list->height > 0) {
        free_tree(shape, list->root, list->height);
        *list = (state_list){0};
        return;
    }
    subtree tree = whole_tree(shape, list);
    erase_in(shape, &tree, list->height, first, first + count);
    list->count = tree.count;
    while (list->height > 0) {
        const inner_node *node = HEAP_READ(shape->heap, inner_node, list->root);
        if (node->child_count > 1)
            return;
        state_ref only_child = node->children[0].ref;
        heap_free(shape->heap, list->root, sizeof *node);
        list->root = only_child;
        list->height--;
        list->root_capacity = shape->leaf_capacity;
    }
    if (list->count <= list->root_capacity / 4U)
        resize_root_leaf(shape, list, list->count * 2);
}

ALWAYS_INLINE uint64_t search(const list_shape *shape, const state_list *list,
                              bool (*precedes)(const void *item, void *context), void *context) {
    subtree tree = {.ref = list->root, .count = list->count};
    uint64_t before = 0;
    for (unsigned height = list->height; height > 0; height--) {
        const inner_node *node = HEAP_READ(shape->heap, inner_node, tree.ref);
        size_t low = 0;
        for (size_t span = node->child_count; span > 1; span -= span / 2) {
            const void *item = heap_read(shape->heap, node->children[low + span / 2].first_leaf, shape->item_size);
            low += precedes(item, context) ? span / 2 : 0;
        }
        for (size_t child = 0; child < low; child++)
            before += node->children[child].count;
        tree = node->children[low];
    }
    if (tree.count == 0)
        return 0;
    const char *items = heap_read(shape->heap, tree.ref, tree.count * shape->item_size);
    size_t low = 0;
    for (size_t span = tree.count; span > 1; span -= span / 2)
        low += precedes(items + (low + span / 2) * shape->item_size, context) ? span / 2 : 0;
    return before + low + precedes(items + low * shape->item_size, context);
}

uint64_t list_search(const list_shape *shape, const state_list *list, bool (*precedes)(const void *item, void *context),
                     void *context) {
    return search(shape, list, precedes, context);
}

static bool is_at_most(const void *item, void *value) {
    return *(const int64_t *)item <= *(const int64_t *)value;
}

uint64_t list_count_up_to(const list_shape *shape, const state_list *list, int64_t value) {
    return search(shape, list, is_at_most, &value);
}
