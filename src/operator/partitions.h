/* operator/partitions.h: the rows of each key, in order: what OVER and MATCH_RECOGNIZE work on.
 * A row's position counts from the first that its partition ever had, so it holds when old rows are dropped. */
#pragma once

#include "operator/operator.h"
#include "operator/sort_order.h"
#include "state/table.h"

/* The start of a record. The rest is its owner's. */
typedef struct {
    state_list rows;
    uint64_t dropped;
    uint32_t turn_count; /* How many turns of a timeline still name it. */
    bool is_marked;
} row_partition;

typedef struct {
    silt_column_list key;
    sort_keys order;
    bool retracts; /* Peers are then sorted by their other columns, so that a row can be found. Otherwise by arrival. */
    silt_column_list row_key; /* Which of those columns come first. */
} partition_spec;

typedef struct {
    const operator_context *context;
    state_heap *heap;
    silt_column_list key;
    row_layout layout;
    list_shape shape;
    sort_order order;   /* As written: rows that it finds equal are peers. */
    sort_order storage; /* As the lists have it. */
    size_t record_size;
    state_table table;
    state_ref only; /* The one partition, when there are no key columns and so no table. */
} partition_table;

/* Each row is followed by `note_size` bytes, which are the owner's and are zero at first. */
partition_table *partitions_open(const operator_context *context, const partition_spec *spec, size_t record_size,
                                 size_t note_size);

/* A batch's rows as items, which borrow their text, and the entries of their partitions. */
typedef struct {
    const state_ref *entries;
    const char *items;
} partition_offers;

partition_offers partitions_offer(const partition_table *partitions, const silt_batch *input);

static inline row_partition *partition_write(const partition_table *partitions, state_ref entry) {
    return heap_write(partitions->heap, entry, partitions->record_size);
}

static inline uint64_t partition_end(const row_partition *partition) {
    return partition->dropped + partition->rows.count;
}

static inline const char *partition_row(const partition_table *partitions, const row_partition *partition,
                                        uint64_t position) {
    return list_read(&partitions->shape, &partition->rows, position - partition->dropped);
}

/* The first position at which `precedes` fails, given that it holds before `from`. Quick if that is near. */
ALWAYS_INLINE uint64_t partition_search_from(const partition_table *partitions, const row_partition *partition,
                                             uint64_t from, bool (*precedes)(const void *row, void *context),
                                             void *context) {
    enum { NEAR_LEAVES = 2 };
    const list_shape *shape = &partitions->shape;
    const state_list *rows = &partition->rows;
    for (int leaf = 0; leaf < NEAR_LEAVES && from < partition_end(partition); leaf++) {
        const uint64_t index = from - partition->dropped;
        size_t count = rows->count - index;
        state_ref ref = rows->height ? list_locate(shape, rows, index, &count) : list_ref(shape, rows, index);
        const char *items = heap_read(shape->heap, ref, count * shape->item_size);
        for (size_t i = 0; i < count; i++) {
            if (!precedes(items + i * shape->item_size, context))
                return from + i;
        }
        from += count;
    }
    return from == partition_end(partition) ? from : partition->dropped + list_search(shape, rows, precedes, context);
}

/* Where the item goes: after its peers. */
uint64_t partition_place(const partition_table *partitions, const row_partition *partition, const char *item);
void partition_insert(const partition_table *partitions, row_partition *partition, uint64_t position, const char *item);
/* Finds the row that a retraction takes back. If there is none, this counts and reports it. */
bool partition_find(const partition_table *partitions, const row_partition *partition, const char *item,
                    uint64_t *position);
void partition_erase(const partition_table *partitions, row_partition *partition, uint64_t position);

static inline bool partition_would_trim(const row_partition *partition, uint64_t position) {
    return position > partition->dropped && (position - partition->dropped) * 3 >= partition->rows.count;
}

/* The rows before `position` are not needed. They are dropped once they are a fair share of all. */
void partition_trim(const partition_table *partitions, row_partition *partition, uint64_t position);
/* Drops the partition with its rows. The owner has released its part of the record, and of the items. */
void partitions_remove(const partition_table *partitions, state_ref entry);

/* One column of these rows. Long text is not copied. */
silt_column partitions_column(const partition_table *partitions, const char *const *rows, size_t count, int column);
