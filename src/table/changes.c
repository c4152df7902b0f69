#include "table/changes.h"

#include "store/follow.h"
#include "table/source.h"

static feed_effect effect_of(const stored_read *read, unsigned events) {
    if (events & STORE_WAS_ALTERED || (events & STORE_WAS_PRUNED && read->time.form != READ_PRESENT))
        return FEED_NEEDS_REBUILD;
    return events & STORE_WAS_WRITTEN ? FEED_CHANGED : FEED_UNTOUCHED;
}

feed_effect feed_effect_on(const stored_read *read, store_txn *txn) {
    return effect_of(read, store_own_events(txn, read->stored->id));
}

bool feed_check_followed(const stored_read *read, store_txn *txn, int64_t after, silt_error *err) {
    const unsigned events = store_events_since(txn, read->stored->id, after);
    if (effect_of(read, events) != FEED_NEEDS_REBUILD)
        return true;
    store_table_facts facts;
    const char *what = events & STORE_WAS_ALTERED ? "was altered or erased from" : "lost some of its history";
    return silt_fail(err, "55000", NO_SPAN, "table \"%s\" %s while it was being followed", read->table.name,
                     store_describe(txn, read->stored->id, &facts) ? what : "was dropped");
}

bool feed_check_whole(store_txn *txn, feed_tables tables, int64_t after, silt_error *err) {
    for (size_t t = 0; t < tables.count; t++) {
        store_table_facts facts;
        if (tables.items[t] == STORE_TRANSACTIONS || !store_describe(txn, tables.items[t], &facts) ||
            facts.whole_from.txn <= after)
            continue;
        if (facts.layout->keeps_history) {
            return silt_fail(err, SILT_TOO_OLD, NO_SPAN,
                             "the history of table \"%s\" is whole only from transaction %lld", facts.name,
                             (long long)facts.whole_from.txn);
        }
        error_set(err, SILT_TOO_OLD, NO_SPAN, "table \"%s\" keeps no history, and has changed since transaction %lld",
                  facts.name, (long long)after);
        return silt_hint(err, "Only a table WITH SYSTEM VERSIONING can be followed from the past.");
    }
    return true;
}
