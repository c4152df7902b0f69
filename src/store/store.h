/* store/store.h: versioned rows and their transactions. README.md says how they are kept.
 *
 * A store is safe from any thread. One thread at a time drives a transaction, while any number read its scans.
 * Other threads may also describe, scan and look up a table while nothing but store_write is called for that table.
 * Every read and write is a batch. A transaction in which a call has failed can only be ended. */
#pragma once

#include "kv/kv.h"
#include "store/version.h"

#define SILT_CONFLICT "40001"
#define SILT_TOO_OLD "72000"
#define SILT_DAMAGED "XX001"

typedef struct silt_store silt_store;
typedef struct store_txn store_txn;
typedef struct store_scan store_scan;
typedef struct store_piece store_piece;
typedef uint64_t store_table_id;

enum {
    /* The store's own, and always there: a row for each commit. txn (the key), system time, wall time, user. */
    STORE_TRANSACTIONS = 1,
    STORE_FIRST_FREE_ID = 64, /* Lower numbers are for Silt's own tables. */
};

/* With a NULL `folder` it is temporary, and costs no file, library or thread until it holds more than a few MB. */
MUST_USE bool store_open(const char *folder, silt_store **out, silt_error *err);
/* The same, with tables that are there without a commit that creates them. Every open of a folder must give them. */
typedef struct {
    store_table_id id;
    const char *name;
    const store_layout *layout;
} store_given_table;
MUST_USE bool store_open_with(const char *folder, const store_given_table *tables, size_t table_count, silt_store **out,
                              silt_error *err);
/* No transaction may be open. Clears *handle. Harmless if it is NULL. */
void store_close(silt_store **handle);
silt_kv *store_kv(silt_store *store);

/* Transactions */

typedef struct {
    const char *user;
    /* Tables that it has to itself: it waits for its turn at them, other commits to them wait for its end, and so it
     * cannot conflict there. Its snapshot may then hold commits that are not yet durable, and its commit waits for
     * them.
     */
    const store_table_id *held;
    size_t held_count;
} store_txn_options;

/* Takes a snapshot. With no `held` tables it never waits, and costs well under a microsecond. */
store_txn *store_begin(silt_store *store, const store_txn_options *options);
/* Rolls back unless it has committed. Its scans and pieces are gone by then. Clears *handle. Harmless if it is NULL. */
void store_end(store_txn **handle);
silt_store *store_of(const store_txn *txn);
/* The last commit that it sees. */
int64_t store_snapshot(const store_txn *txn);
/* The tables whose rows or layout it has changed, or tried to. Also after a failure. */
const store_table_id *store_written_tables(const store_txn *txn, size_t *count);

/* Between steps: a mark to go back to, also after a failure. */
int64_t store_savepoint(store_txn *txn);
MUST_USE bool store_rollback_to(store_txn *txn, int64_t savepoint, silt_error *err);

/* A commit has two parts. store_enter takes the sequencer, and fails with SILT_CONFLICT if another commit has since
 * written one of the same keys, or either of the two has altered, pruned or dropped a table that the other wrote.
 * From then on the transaction sees the latest commit, durable or not, under its own writes. It may read and write
 * more. `time_us` is INT64_MIN for the clock's. Any other must be past, and later than the last commit to each history
 * that gets a version by the time of store_commit; else that fails, naming the table. */
MUST_USE bool store_enter(store_txn *txn, int64_t time_us, store_stamp *out, silt_error *err);
/* After store_enter: whether there is a commit to this table that its snapshot lacked. */
bool store_has_missed(const store_txn *txn, store_table_id table);
/* Lets the next transaction enter, and returns once this one is durable and seen. Commits share a sync. */
MUST_USE bool store_commit(store_txn *txn, silt_error *err);
/* Puts a value into the commit's own atomic write, or deletes it if `value` is NULL. For others' records in KV_META,
 * whose first part is at least STORE_FIRST_FOREIGN_KEY. */
#define STORE_FIRST_FOREIGN_KEY (UINT64_C(1) << 32)
void store_attach(store_txn *txn, kv_key key, const void *value, size_t length);

/* Tables. Changes to them are part of the transaction, like any write. Layouts and names are copied. */

typedef struct {
    const store_layout *layout; /* Lasts as long as the transaction. */
    const char *name;           /* For errors. */
    store_stamp last_change;    /* The last commit that it sees to its rows or its layout. Zero if there is none. */
    store_stamp whole_from;     /* History before this was deleted or never kept. INT64_MIN in both if none was. */
    uint64_t row_estimate;      /* Of the present. */
    uint64_t version_count, stored_bytes;
} store_table_facts;

/* Never given twice. */
store_table_id store_new_table_id(store_txn *txn);
MUST_USE bool store_create_table(store_txn *txn, store_table_id table, const char *name, const store_layout *layout,
                                 silt_error *err);
/* Adds, drops and moves columns, by their ids, at no cost for each row. When history is turned on, it is whole from
 * this commit; when it is turned off, it is deleted. */
MUST_USE bool store_alter_table(store_txn *txn, store_table_id table, const char *name, const store_layout *layout,
                                silt_error *err);
/* store_alter_table, where the new column at position `to` is made from the old one at `from`, in every version. */
typedef bool (*store_converter)(void *context, const silt_column *in, size_t count, silt_arena *arena, silt_column *out,
                                silt_error *err);
MUST_USE bool store_convert_column(store_txn *txn, store_table_id table, const store_layout *layout, int from, int to,
                                   store_converter convert, void *context, silt_error *err);
/* Gives every version the columns and the key of `layout`, whose column ids are new, and keeps its times. `map` must
 * give versions that overlap different keys. The transaction has written no row of the table, and keeps_history stays.
 */
typedef bool (*store_mapper)(void *context, const silt_batch *in, const bool *is_current, silt_arena *arena,
                             silt_batch *out, silt_error *err);
MUST_USE bool store_rewrite_table(store_txn *txn, store_table_id table, const store_layout *layout, store_mapper map,
                                  void *context, silt_error *err);
MUST_USE bool store_drop_table(store_txn *txn, store_table_id table, silt_error *err);
/* False if the transaction sees no such table. */
bool store_describe(store_txn *txn, store_table_id table, store_table_facts *out);

/* Each table has counters, which start at 1 and are outside transactions. They are saved with the table's commits. */
enum { STORE_ROW_IDS, STORE_AUTO_INCREMENT, STORE_COUNTER_COUNT };
/* Raises the counter to `least`, then takes `count` numbers and gives the first. */
int64_t store_take_numbers(store_txn *txn, store_table_id table, int counter, int64_t least, int64_t count);

/* Writing. Writes come in steps, which may be larger than memory, and are fastest in key order. No read sees them until
 * store_settle. A batch has the layout's columns; of a row that is taken back only the key is read. */

typedef enum {
    /* -U and -D remove the row that the key had before the step. +I and +U need the key to be free after that. */
    STORE_STRICT,
    STORE_LAST_WINS,    /* A key's last change in the step replaces or removes its row. */
    STORE_IF_DIFFERENT, /* The same, but a row that equals the one that is there makes no version. */
} store_write_mode;

/* One mode for a table in a step. A key that had a row before the transaction and has one after it was updated.
 * Otherwise the kinds of the changes say how versions began and ended. */
MUST_USE bool store_write(store_txn *txn, store_table_id table, store_write_mode mode, const silt_batch *changes,
                          silt_error *err);
/* Ends the table's step. If a key is taken twice, this succeeds with that key's values in *duplicate, in `arena`, and
 * the caller must fail. Otherwise *duplicate is NULL. */
MUST_USE bool store_settle(store_txn *txn, store_table_id table, silt_arena *arena, const silt_value **duplicate,
                           silt_error *err);

/* Deletes the versions that ended before `time_us`, and moves `whole_from` to the last such end, if there is one. Also
 * the way that history expires. The space comes back in the background. */
MUST_USE bool store_delete_history(store_txn *txn, store_table_id table, int64_t time_us, silt_error *err);
/* Removes committed versions as if they had never been. `versions` has the key columns, then STORE_START_TXN. Calls add
 * up until the table's next step, scan or commit. Its other dead versions and dropped columns go too, so an empty batch
 * is of use for a table without history. The bytes leave the disk in store_purge. */
MUST_USE bool store_erase(store_txn *txn, store_table_id table, const silt_batch *versions, silt_error *err);

/* Reading */

typedef enum {
    STORE_SEES_OWN,      /* The snapshot, under the steps that the transaction has settled. */
    STORE_SEES_SNAPSHOT, /* Without them. */
    /* Every commit that is or will be stamped at or before the window's latest start, also one after the snapshot, and
     * none of its own writes: so a read of the past always gives the same answer. It may wait for a commit under way.
     */
    STORE_SEES_PAST,
    /* Its own net change, before it commits: the versions that it has made, and those that it has ended, which have a
     * STORE_END_OP. The window is not used. Costs by the size of that change. */
    STORE_SEES_CHANGE,
    /* The snapshot, and the versions that only a pin keeps: see follow.h. For a scan in no order, of the versions that
     * started or ended in some recent commits, it costs by their number. */
    STORE_SEES_KEPT,
} store_sight;

typedef struct {
    store_table_id table;
    store_sight sight;
    store_window window;       /* A version that is not yet committed starts after every time, at STORE_OPEN_TXN - 1. */
    const store_bound *bounds; /* Those on the key's first columns make it a seek. */
    int bound_count;
} store_query;

/* A scan is a list of pieces of some thousand rows. It lasts as long as `arena`, and later writes do not change it.
 * Rows come in no promised order, but the same writes give the same order whatever has been flushed or compacted, if
 * `in_key_order` is set: then they are by key, and by start within a key. */
MUST_USE bool store_scan_open(store_txn *txn, const store_query *query, bool in_key_order, silt_arena *arena,
                              store_scan **out, silt_error *err);
size_t store_piece_count(const store_scan *scan);
/* Pieces are read on any threads at once, each by one. A piece and its columns last as long as `arena`. */
MUST_USE bool store_piece_open(const store_scan *scan, size_t index, silt_arena *arena, store_piece **out,
                               size_t *row_count, silt_error *err);
/* `count` rows from `first` on, or if `rows` is not NULL, the rows first + rows[i], which ascend. */
MUST_USE bool store_piece_column(store_piece *piece, int column, size_t first, const uint32_t *rows, size_t count,
                                 silt_column *out, silt_error *err);

/* The versions whose key starts with each row of `keys`, by probe and then by key and start. (*probes)[i] is the row of
 * `keys` that found row i. Bounds are not used. One key costs about a microsecond, and sorted keys much less each. */
MUST_USE bool store_lookup(store_txn *txn, const store_query *query, const silt_batch *keys, silt_column_list columns,
                           silt_arena *arena, silt_batch *out, const uint32_t **probes, silt_error *err);

/* The snapshots of the other open transactions, in no order. */
const int64_t *store_other_snapshots(const store_txn *txn, silt_arena *arena, size_t *count);

/* Upkeep. The store does what it needs of the first two by itself, in the background. A `table` of 0 is all of them. */

MUST_USE bool store_flush(silt_store *store, store_table_id table, silt_error *err);
/* Merges a table into one segment, and gives the disk its space back. */
MUST_USE bool store_compact(silt_store *store, store_table_id table, silt_error *err);
/* Returns once what was erased is in no file. An older snapshot that needs such a file then fails with SILT_TOO_OLD.
 * If the process ends first, the next open finishes it. */
MUST_USE bool store_purge(silt_store *store, silt_error *err);
/* Reads everything, and fails at the first thing that is damaged or out of order. */
MUST_USE bool store_verify(silt_store *store, silt_error *err);
