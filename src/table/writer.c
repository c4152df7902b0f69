#include "table/writer.h"

#include "table/constraints.h"
#include "table/row_copies.h"

typedef struct {
    stored_key key;
    bool is_touched; /* By updates. */
    bool is_unsettled;
    row_copies added;     /* The values that are yet to be checked, until it is full. */
    uint64_t added_count; /* Also those that it did not take. */
} written_key;

struct table_writer {
    store_txn *txn;
    const stored_table *table;
    table_write_mode mode;
    written_key *keys; /* The primary key, and then each index. */
    int key_count;
    row_copies upserts; /* Those that wait for the indexes. */
    silt_arena scratch;
};

static void release(void *context) {
    table_writer *writer = context;
    for (int i = 0; i < writer->key_count; i++)
        row_copies_free(&writer->keys[i].added);
    row_copies_free(&writer->upserts);
    arena_free(&writer->scratch);
}

table_writer *table_writer_open(store_txn *txn, const stored_table *table, table_write_mode mode, const bool *changed,
                                silt_arena *arena) {
    table_writer *writer = ARENA_NEW(arena, table_writer);
    const int key_count = table->index_count + 1;
    *writer = (table_writer){txn, table, mode, ARENA_ZEROS(arena, written_key, key_count), key_count};
    for (int i = 0; i < key_count; i++) {
        writer->keys[i].key = table_key_at(arena, table, i + TABLE_PRIMARY_KEY);
        writer->keys[i].is_touched = table_key_is_touched(&writer->keys[i].key, changed);
    }
    arena_defer(arena, release, writer);
    return writer;
}

void table_number_rows(store_txn *txn, const stored_table *table, silt_arena *arena, silt_batch *rows) {
    const silt_column *given = &rows->columns[table->width - 1];
    if (!table->has_row_number || !given->nulls)
        return;
    int64_t missing = 0;
    for (size_t i = 0; i < rows->row_count; i++)
        missing += given->nulls[i];
    int64_t next = missing ? store_take_numbers(txn, table->id, STORE_ROW_IDS, 1, missing) : 0;
    silt_column numbers = column_new(arena, given->type, rows->row_count);
    for (size_t i = 0; i < rows->row_count; i++)
        numbers.i64[i] = given->nulls[i] ? next++ : given->i64[i];
    rows->columns = arena_copy(arena, rows->columns, (size_t)rows->column_count * sizeof *rows->columns);
    rows->columns[table->width - 1] = numbers;
}

static void note_added(table_writer *writer, written_key *written, const silt_batch *changes) {
    if (!table_key_needs_check(&written->key))
        return;
    silt_batch entries = rows_pick(&writer->scratch, changes, written->key.held);
    silt_batch values = rows_pick(&writer->scratch, &entries, written->key.compared);
    values =
        rows_of_kinds(&writer->scratch, &values, CHANGES_INSERT | (written->is_touched ? CHANGES_UPDATE_AFTER : 0));
    written->added_count += values.row_count;
    if (!row_copies_are_full(&written->added))
        row_copies_append(&written->added, &values);
}

static bool write_entries(table_writer *writer, written_key *written, store_write_mode mode, unsigned kinds,
                          const silt_batch *changes, silt_error *err) {
    silt_batch entries = rows_pick(&writer->scratch, changes, written->key.held);
    entries = rows_of_kinds(&writer->scratch, &entries, kinds);
    if (!entries.row_count)
        return true;
    written->is_unsettled = true;
    note_added(writer, written, changes);
    return store_write(writer->txn, written->key.id, mode, &entries, err);
}

static bool write_indexes(table_writer *writer, const silt_batch *changes, silt_error *err) {
    for (int i = 1; i < writer->key_count; i++) {
        written_key *written = &writer->keys[i];
        unsigned kinds = written->is_touched ? CHANGES_ALL : CHANGES_INSERT | CHANGES_DELETE;
        TRY(write_entries(writer, written, STORE_STRICT, kinds, changes, err));
    }
    return true;
}

static bool settle_keys(table_writer *writer, silt_error *err) {
    for (int i = 0; i < writer->key_count; i++) {
        if (writer->keys[i].is_unsettled)
            TRY(table_settle_key(writer->txn, &writer->keys[i].key, &writer->scratch, err));
        writer->keys[i].is_unsettled = false;
    }
    return true;
}

/* `changes` has each key once. The rows that they replace are looked up, to take their entries out of the indexes. */
static bool write_indexed_upserts(table_writer *writer, const silt_batch *changes, silt_error *err) {
    silt_arena *scratch = &writer->scratch;
    const stored_table *table = writer->table;
    silt_batch probes = rows_pick(scratch, changes, table->layout.key);
    probes.kinds = NULL;
    silt_batch old;
    const uint32_t *found_by;
    TRY(table_look_up(writer->txn, table->id, &probes, writer->keys[0].key.held, scratch, &old, &found_by, err));
    old.kinds = memset(arena_alloc(scratch, old.row_count), ROW_DELETE, old.row_count);
    silt_batch added = rows_of_kinds(scratch, changes, CHANGES_INSERT | CHANGES_UPDATE_AFTER);
    TRY(!old.row_count || write_indexes(writer, &old, err));
    TRY(!added.row_count || write_indexes(writer, &added, err));
    return write_entries(writer, &writer->keys[0], STORE_IF_DIFFERENT, CHANGES_ALL, changes, err);
}

bool table_writer_settle(table_writer *writer, silt_error *err) {
    silt_arena *scratch = &writer->scratch;
    const silt_batch *waiting = &writer->upserts.rows;
    arena_reset(scratch);
    if (waiting->row_count) {
        silt_batch keys = rows_pick(scratch, waiting, writer->table->layout.key);
        size_t count;
        const uint32_t *rows = keys_last_rows(scratch, &keys, &count);
        const arena_mark start = arena_here(scratch);
        for (size_t done = 0; done < count; done += BATCH_DEFAULT_ROWS) {
            silt_batch last = batch_gather(scratch, waiting, rows + done, MIN(count - done, BATCH_DEFAULT_ROWS));
            TRY(write_indexed_upserts(writer, &last, err));
            arena_rewind(scratch, start);
        }
        row_copies_clear(&writer->upserts);
    }
    return settle_keys(writer, err);
}

bool table_writer_write(table_writer *writer, const silt_batch *changes, silt_error *err) {
    if (!changes->row_count)
        return true;
    arena_reset(&writer->scratch);
    written_key *primary = &writer->keys[0];
    silt_batch numbered = *changes;
    table_number_rows(writer->txn, writer->table, &writer->scratch, &numbered);
    if (writer->mode == TABLE_WRITE_UPSERTS && writer->key_count > 1) {
        row_copies_append(&writer->upserts, &numbered);
        return !row_copies_are_full(&writer->upserts) || table_writer_settle(writer, err);
    }
    if (writer->mode == TABLE_WRITE_UPSERTS)
        return write_entries(writer, primary, STORE_IF_DIFFERENT, CHANGES_ALL, &numbered, err);
    if (writer->mode == TABLE_WRITE_FREE_KEYS && !primary->is_touched)
        TRY(write_entries(writer, primary, STORE_LAST_WINS, CHANGES_ALL & ~CHANGES_UPDATE_BEFORE, &numbered, err));
    else
        TRY(write_entries(writer, primary, STORE_STRICT, CHANGES_ALL, &numbered, err));
    return write_indexes(writer, &numbered, err);
}

bool table_writer_finish(table_writer *writer, silt_error *err) {
    TRY(table_writer_settle(writer, err));
    for (int i = 0; i < writer->key_count; i++) {
        written_key *written = &writer->keys[i];
        if (written->added_count > written->added.rows.row_count)
            TRY(table_check_change(writer->txn, &written->key, written->added_count, err));
        else if (written->added_count)
            TRY(table_check_entries(writer->txn, &written->key, &written->added.rows, err));
        row_copies_clear(&written->added);
        written->added_count = 0;
    }
    return true;
}
