#include "plan/followed.h"

#include "table/source.h"

static const stored_read *followed_read(const dataflow_node *node) {
    if (!node->scan || node->scan->connector != &stored_source_connector)
        return NULL;
    return (const stored_read *)node->scan->table;
}

feed_tables feed_tables_of(const silt_dataflow *dataflow, silt_arena *arena) {
    feed_tables tables = {0};
    for (int i = 0; i < dataflow->node_count; i++) {
        const stored_read *read = followed_read(dataflow->nodes[i]);
        bool is_new = read != NULL;
        for (size_t t = 0; is_new && t < tables.count; t++)
            is_new = tables.items[t] != read->stored->id;
        if (is_new)
            ARENA_PUSH(arena, &tables, read->stored->id);
    }
    return tables;
}

feed_effect feed_own_effect(const silt_dataflow *dataflow, store_txn *txn) {
    feed_effect effect = FEED_UNTOUCHED;
    for (int i = 0; i < dataflow->node_count; i++) {
        const stored_read *read = followed_read(dataflow->nodes[i]);
        const feed_effect own = read ? feed_effect_on(read, txn) : FEED_UNTOUCHED;
        effect = MAX(effect, own);
    }
    return effect;
}

bool feed_check_unaltered(const silt_dataflow *dataflow, store_txn *txn, int64_t after, silt_error *err) {
    for (int i = 0; i < dataflow->node_count; i++) {
        const stored_read *read = followed_read(dataflow->nodes[i]);
        TRY(!read || feed_check_followed(read, txn, after, err));
    }
    return true;
}
