/* store/engine.h: the store and its transactions from the inside. README.md gives the order of the locks. */
#pragma once

#include "store/draft.h"
#include "store/follow.h"

#include <semaphore.h>

#define STORE_MISUSE "XX000"

/* The saved clock runs this far ahead, so that most reads of the recent past write nothing. */
enum { CLOCK_LEASE_US = 10000 };

typedef struct write_step write_step;
typedef struct commit_ticket commit_ticket;

/* A segment of removed keys that a record of the log names. */
typedef struct {
    store_run *run;
    int64_t txn;
} logged_run;

/* A place in the queue for some tables: held from store_begin on, or else wanted by store_enter. */
typedef struct table_claim {
    struct table_claim *next;
    const store_table_id *tables;
    size_t count;
    bool is_queued, is_hold;
    pthread_cond_t *wake; /* While it waits. */
} table_claim;

typedef struct {
    pthread_mutex_t turn; /* Held by whoever flushes or merges. */
    pthread_t thread;
    int64_t trimmed_txn; /* The log starts after it. Changed with the turn and the lock. */
    /* Under the store's lock. */
    pthread_cond_t wanted, progress;
    bool has_thread, is_closing, is_failing;
    bool is_crowded;   /* A table has so many runs that writers wait for merges. */
    bool wants_merges; /* Runs have changed since they were last looked over. */
    size_t log_weight; /* Of the commits since the log was last trimmed. */
    VECTOR(logged_run) logged;
    int64_t erase_txn; /* The last commit that erased, until it is purged. */
} store_upkeep;

struct silt_store {
    silt_kv *kv;
    bool is_temporary;
    size_t small_bytes; /* The weight of rows up to which they go to the log and a delta. */
    size_t log_bytes;   /* The weight of log that calls for a flush. */
    run_pool pool;
    _Atomic store_table_id next_table_id;
    sem_t sequencer;

    pthread_mutex_t lock; /* For all that follows. */
    store_state *published;
    store_state *tip; /* With the commits that are not yet durable. Changed only by who also has the sequencer. */
    store_txn *open;
    table_claim *claims;
    store_pin *pins;
    int64_t clock_us;       /* The clock's next stamp is later. */
    int64_t saved_clock_us; /* The same after a restart. */
    store_stamp entered;    /* Of the transaction that has the sequencer. Zero if there is none. */
    commit_ticket *queue, *queue_last;
    bool is_broken; /* A write has failed, and `tip` is yet to be taken back. */
    uint64_t failure_count;
    uint64_t refusal_count; /* Of the commits that failed before they were queued. */
    silt_error failure;
    pthread_cond_t settled; /* A commit under way has ended, one way or the other. */
    store_upkeep upkeep;
};

/* Calls of store_erase with no savepoint between them, which are carried out in one pass. */
typedef struct txn_erasure {
    struct txn_erasure *earlier;
    store_run *versions; /* Their keys and starts. */
    int64_t first_step, last_step;
    int64_t first_erased_txn; /* The earliest start, also of the earlier ones. */
} txn_erasure;

/* A table that a transaction has changed, or tried to. */
typedef struct txn_table {
    struct txn_table *next, *next_in_bucket;
    store_table_id id;
    table_draft *draft; /* NULL while nothing has changed. */
    write_step *step;
    txn_erasure *erasure; /* The latest. */
    bool is_depended_on;
} txn_table;

typedef struct {
    kv_key key;
    const void *value;
    size_t length;
    int64_t step;
    kv_space space;
    bool is_range; /* It deletes from `key` up to `end`. */
    kv_key end;
} txn_attachment;

enum { TXN_BUCKETS = 64 };

struct store_txn {
    silt_store *store;
    store_txn *previous, *next;
    store_state *state; /* What it sees. */
    store_state *began; /* Its snapshot. */
    const char *user;
    silt_arena arena;   /* Lasts to its end. */
    silt_arena scratch; /* Lasts for one call by the thread that drives it. */
    _Atomic(txn_table *) tables;
    _Atomic(txn_table *) buckets[TXN_BUCKETS]; /* The same by id, as a script may create thousands. */
    VECTOR(store_table_id) written;
    VECTOR(txn_attachment) attachments;
    VECTOR(table_form *) forms; /* Those that it has made, which store_describe may have lent. */
    int64_t step, last_savepoint;
    table_claim claim;
    bool is_entered;
    bool saw_unpublished;
    uint64_t failure_count; /* The store's, when it began. */
    store_stamp stamp;
    int64_t wall_us;
};

/* transaction.c */

/* NULL if it has not touched the table. */
txn_table *txn_find(const store_txn *txn, store_table_id id);
txn_table *txn_touch(store_txn *txn, store_table_id id);
/* The table under its own rows, or NULL. */
table_shape *txn_shape(const store_txn *txn, store_table_id id);
MUST_USE bool txn_no_table(store_table_id id, silt_error *err);
/* A copy of the table's draft, at `step`. Fails if there is no such table. */
MUST_USE bool txn_draft(store_txn *txn, txn_table *table, int64_t step, table_draft **out, silt_error *err);
/* Makes it the table's draft, and clears *handle. */
void txn_install(store_txn *txn, txn_table *table, table_draft **handle);

/* tables.c. txn_draft at a new step, with a base of its own. */
MUST_USE bool txn_reform(store_txn *txn, txn_table *table, table_draft **out, silt_error *err);

/* step.c. Clears *handle. Harmless if it is NULL. */
void step_free(write_step **handle);

/* rebuild.c. Carries out the calls of store_erase so far. */
MUST_USE bool rebuild_erased(store_txn *txn, txn_table *table, silt_error *err);

/* sequencer.c */

/* One commit on its way to the disk. It belongs to the committing thread, which waits until `is_done`. */
struct commit_ticket {
    commit_ticket *next;
    store_txn *txn;
    store_state *state;
    silt_buffer record;
    run_list kept, discarded; /* Segments that records start to name, and cease to. */
    run_list logged;          /* Those of `kept` that only the log names. */
    uint64_t next_segment_id; /* Segments from this one on may belong to transactions that build on it. */
    size_t weight;
    bool wants_merges, is_done, has_failed;
    silt_error *err;
    pthread_cond_t wake;
};

/* With the lock. Queues the claim, and waits for its turn. */
void claim_wait(silt_store *store, table_claim *claim);
/* Takes the sequencer and a stamp. *out is the latest state. */
MUST_USE bool sequencer_enter(store_txn *txn, int64_t time_us, store_state **out, silt_error *err);
/* With the lock. Gives up the transaction's claim, and the sequencer if it has that. */
void sequencer_leave(store_txn *txn);
/* Makes the ticket's state the latest, leaves, and waits until it is durable and published. */
MUST_USE bool sequencer_commit(commit_ticket *ticket);
/* Takes the sequencer when no commit is under way, so that `tip` is `published`. */
void sequencer_pause(silt_store *store);
/* Takes over the reference to `state`, if that is not NULL, and publishes it. */
void sequencer_resume(silt_store *store, store_state *state);
/* A reference to the state that a read under STORE_SEES_PAST sees. */
store_state *sequencer_past(store_txn *txn, const store_window *window);
store_state *sequencer_published(silt_store *store);

/* follow.c */

/* The table's versions that ended after this commit are to be kept. */
int64_t pins_floor(silt_store *store, store_table_id table);
/* What a flush or a merge writes. */
segment_view pins_view(const table_shape *shape, int64_t snapshot, int64_t floor);
/* With the lock, or before the store is shared. A kv_scan visitor, whose context is the store. */
MUST_USE bool pins_take_record(void *context, kv_key key, const char *value, size_t length, silt_error *err);
/* With the lock, once the commit is seen. */
void pins_note_commit(const store_txn *txn);
void pins_free(silt_store *store);

/* recovery.c. Loads the tables, replays the log, and deletes the chunks that no record names. */
MUST_USE bool recover(silt_store *store, silt_error *err);

/* checkpoint.c. The caller has upkeep's turn. */

/* New segments that hold what `sources` held at commit `txn`. */
typedef struct {
    table_shape *shape;
    run_list sources, results;
    int64_t txn;
} run_replacement;

typedef VECTOR(run_replacement) replacement_vector;

/* Flushes the deltas of the tables in `merges`, which has at most one for each, or of all tables if that is NULL.
 * Then saves their records, and puts the new segments in place. */
MUST_USE bool checkpoint(silt_store *store, replacement_vector *merges, silt_error *err);
void replacements_free(replacement_vector *replacements);

/* upkeep.c */

/* With the lock: when there may be work, and before a commit, to wait while upkeep is far behind. */
void upkeep_wake(silt_store *store);
void upkeep_throttle(silt_store *store);
void upkeep_stop(silt_store *store);
