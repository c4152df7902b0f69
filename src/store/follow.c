/* Pins, in memory and saved, and what commits have done to a table. */
#include "store/engine.h"
#include "store/records.h"

#include <errno.h>
#include <sys/eventfd.h>
#include <unistd.h>

/* All but `fd` is under the store's lock. */
struct store_pin {
    store_pin *next;
    silt_store *store;
    int fd;         /* -1 for a saved pin, */
    uint64_t owner; /* which has this. */
    bool is_watched;
    int64_t after;
    size_t count;
    store_table_id tables[];
};

static store_pin *pin_make(silt_store *store, size_t count) {
    store_pin *pin = memory_new(sizeof *pin + count * sizeof *pin->tables);
    pin->store = store;
    pin->fd = -1;
    pin->count = count;
    return pin;
}

static void pin_link(store_pin *pin) {
    pin->next = pin->store->pins;
    pin->store->pins = pin;
}

static void pin_unlink(const store_pin *pin) {
    store_pin **link = &pin->store->pins;
    while (*link != pin)
        link = &(*link)->next;
    *link = pin->next;
}

bool store_pin_new(silt_store *store, const store_table_id *tables, size_t count, store_pin **out, silt_error *err) {
    int fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
    if (fd < 0)
        return silt_fail(err, SILT_LIMIT, NO_SPAN, "cannot follow a table: %s", strerror(errno));
    store_pin *pin = *out = pin_make(store, count);
    pin->fd = fd;
    for (size_t i = 0; i < count; i++)
        pin->tables[i] = tables[i];
    pthread_mutex_lock(&store->lock);
    pin_link(pin);
    pthread_mutex_unlock(&store->lock);
    return true;
}

void store_pin_free(store_pin **handle) {
    store_pin *pin = *handle;
    if (!pin)
        return;
    pthread_mutex_lock(&pin->store->lock);
    pin_unlink(pin);
    pthread_mutex_unlock(&pin->store->lock);
    close(pin->fd);
    free(pin);
    *handle = NULL;
}

void store_pin_move(store_pin *pin, int64_t after) {
    pthread_mutex_lock(&pin->store->lock);
    pin->after = MAX(pin->after, after);
    pthread_mutex_unlock(&pin->store->lock);
}

int store_pin_watch(store_pin *pin) {
    eventfd_t ignored;
    eventfd_read(pin->fd, &ignored);
    pthread_mutex_lock(&pin->store->lock);
    pin->is_watched = true;
    pthread_mutex_unlock(&pin->store->lock);
    return pin->fd;
}

void store_pin_wake(store_pin *pin) {
    eventfd_write(pin->fd, 1);
}

void store_wake_followers(silt_store *store) {
    pthread_mutex_lock(&store->lock);
    for (store_pin *pin = store->pins; pin; pin = pin->next) {
        if (pin->fd >= 0)
            store_pin_wake(pin);
    }
    pthread_mutex_unlock(&store->lock);
}

int64_t pins_floor(silt_store *store, store_table_id table) {
    int64_t floor = STORE_OPEN_TXN - 1;
    pthread_mutex_lock(&store->lock);
    for (const store_pin *pin = store->pins; pin; pin = pin->next) {
        for (size_t i = 0; i < pin->count; i++) {
            if (pin->tables[i] == table)
                floor = MIN(floor, pin->after);
        }
    }
    pthread_mutex_unlock(&store->lock);
    return floor;
}

segment_view pins_view(const table_shape *shape, int64_t snapshot, int64_t floor) {
    segment_view view = shape_view(shape, snapshot, STORE_ALL_VERSIONS);
    view.window.end_txn.least = MIN(view.window.end_txn.least, floor + 1);
    return view;
}

/* Saved pins */

void store_save_pin(store_txn *txn, uint64_t owner, const store_table_id *tables, size_t count, int64_t after) {
    SCOPED(buffer_free) silt_buffer record = {0};
    chunk_put_signed(&record, after);
    chunk_put_number(&record, count);
    for (size_t i = 0; i < count; i++)
        chunk_put_number(&record, tables[i]);
    const void *copy = count ? arena_copy(&txn->arena, record.data, record.length) : NULL;
    ARENA_PUSH(&txn->arena, &txn->attachments,
               (txn_attachment){meta_key(META_PIN, owner), copy, record.length, ++txn->step});
}

bool pins_take_record(void *context, kv_key key, const char *value, size_t length, silt_error *err) {
    silt_store *store = context;
    store_pin *earlier = store->pins;
    while (earlier && (earlier->fd >= 0 || earlier->owner != key.parts[1]))
        earlier = earlier->next;
    if (earlier)
        pin_unlink(earlier);
    free(earlier);
    if (!value)
        return true;
    chunk_reader in = chunk_reader_of(value, length);
    const int64_t after = chunk_take_signed(&in);
    const uint64_t count = chunk_take_number(&in, length);
    store_pin *pin = pin_make(store, count);
    pin->owner = key.parts[1];
    pin->after = after;
    for (size_t i = 0; i < pin->count; i++)
        pin->tables[i] = chunk_take_number(&in, UINT64_MAX);
    pin_link(pin);
    return (chunk_is_finished(&in) && after >= 0) || record_damaged("pin", pin->owner, err);
}

static bool concerns(const store_pin *pin, const store_txn *txn) {
    for (size_t i = 0; i < pin->count; i++) {
        const txn_table *table = txn_find(txn, pin->tables[i]);
        if (pin->tables[i] == STORE_TRANSACTIONS || (table && table->draft))
            return true;
    }
    return false;
}

void pins_note_commit(const store_txn *txn) {
    for (size_t i = 0; i < txn->attachments.count; i++) {
        const txn_attachment *change = &txn->attachments.items[i];
        silt_error ignored; /* The record was made here. */
        if (change->key.parts[0] == META_PIN)
            (void)!pins_take_record(txn->store, change->key, change->value, change->length, &ignored);
    }
    for (store_pin *pin = txn->store->pins; pin; pin = pin->next) {
        if (pin->is_watched && concerns(pin, txn)) {
            pin->is_watched = false;
            store_pin_wake(pin);
        }
    }
}

void pins_free(silt_store *store) {
    while (store->pins) {
        store_pin *pin = store->pins;
        assert(pin->fd < 0);
        store->pins = pin->next;
        free(pin);
    }
}

/* Events */

unsigned store_own_events(const store_txn *txn, store_table_id id) {
    const txn_table *table = txn_find(txn, id);
    const table_draft *draft = table ? table->draft : NULL;
    unsigned events = table && table->erasure ? STORE_WAS_ALTERED : 0;
    if (!draft)
        return events;
    events |= draft_has_rows(draft) ? STORE_WAS_WRITTEN : 0;
    events |= draft->flags & DRAFT_REFORMED ? STORE_WAS_PRUNED : 0;
    return events | (draft->flags & (DRAFT_ALTERS | DRAFT_REBUILT) ? STORE_WAS_ALTERED : 0);
}

unsigned store_events_since(const store_txn *txn, store_table_id table, int64_t after) {
    const table_shape *shape = state_find(txn->state, table);
    if (!shape)
        return STORE_WAS_ALTERED | STORE_WAS_REWRITTEN;
    return (shape->tally.last_change.txn > after ? STORE_WAS_WRITTEN : 0) |
           (shape->reformed_txn > after ? STORE_WAS_PRUNED : 0) | (shape->altered_txn > after ? STORE_WAS_ALTERED : 0) |
           (shape->rebuilt_txn > after ? STORE_WAS_REWRITTEN : 0);
}
