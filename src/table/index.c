/* table/index.c: building an index over the rows that a table already has. */
#include "table/constraints.h"

typedef struct {
    store_txn *txn;
    store_table_id id;
} index_builder;

static bool add_entries(void *context, const silt_batch *entries, silt_arena *arena, silt_error *err) {
    (void)arena;
    const index_builder *builder = context;
    return store_write(builder->txn, builder->id, STORE_STRICT, entries, err);
}

static store_layout layout_of(silt_arena *arena, const stored_key *key) {
    store_column *columns = ARENA_ARRAY(arena, store_column, key->held.count);
    for (int i = 0; i < key->held.count; i++)
        columns[i] = (store_column){(uint32_t)i + 1, key->table->fields[key->held.items[i]].type->storage, NULL_VALUE};
    return (store_layout){columns, key->held.count, first_columns(arena, key->held.count - key->is_without_overlaps)};
}

bool table_build_index(store_txn *txn, const stored_table *table, const stored_index *index, silt_error *err) {
    SCOPED(arena_free) silt_arena arena = {0};
    const stored_key key = table_key_of_index(&arena, table, index);
    const store_layout layout = layout_of(&arena, &key);
    TRY(store_create_table(txn, index->id, arena_printf(&arena, "%s (index %s)", table->name, index->name), &layout,
                           err));
    store_query rows = {.table = table->id, .sight = STORE_SEES_OWN, .window = STORE_PRESENT};
    TRY(table_visit(txn, &rows, false, key.held, add_entries, &(index_builder){txn, index->id}, err));
    TRY(table_settle_key(txn, &key, &arena, err));
    return !table_key_needs_check(&key) || table_check_all(txn, &key, err);
}
