#include "session/job/record.h"

#include "base/clock.h"
#include "base/hash.h"
#include "catalog/job_tables.h"
#include "state/archive.h"
#include "store/follow.h"

#include <stdatomic.h>
#include <unistd.h>

enum { RECORD_FORMAT = 1 };

static const char *const state_names[] = {"unfinished", "finished", "paused", "stopped", "failed"};
static const int all_columns[JOBS_WIDTH] = {JOBS_ID, JOBS_NAME, JOBS_SQL, JOBS_FACTS, JOBS_CHECKPOINT, JOBS_REPORT};

typedef struct {
    const char *name;
    size_t offset;
} member_fact;

#define FACT(name, member)                                                                                             \
    { name, offsetof(job_entry, member) }

static const member_fact text_facts[] = {
    FACT("schema", schema),       FACT("folder", folder),         FACT("sink", sink),
    FACT("problem", problem),     FACT("bad-table", fault.table), FACT("bad-file", fault.file),
    FACT("bad-text", fault.text), FACT("bad-mark", fault.mark),
};

/* Each is 64 bits wide. */
static const member_fact number_facts[] = {
    FACT("view", view),
    FACT("basis", basis),
    FACT("script", script),
    FACT("token", token),
    FACT("bad-line", fault.line),
    FACT("rows-read", rows_read),
    FACT("started", started_us),
    FACT("committed", committed_us),
    FACT("reached", reached),
    FACT("process", process),
    FACT("plan", fingerprint.plan),
    FACT("input", fingerprint.input),
};

static void encode_facts(const job_entry *record, silt_buffer *out) {
    const char *members = (const char *)record;
    facts_add_number(out, "format", RECORD_FORMAT);
    facts_add(out, "state", state_names[record->state]);
    facts_add_number(out, "unbounded", record->is_unbounded);
    for (size_t i = 0; i < COUNT_OF(text_facts); i++)
        facts_add(out, text_facts[i].name, *(const char *const *)(members + text_facts[i].offset));
    for (size_t i = 0; i < COUNT_OF(number_facts); i++)
        facts_add_number(out, number_facts[i].name, *(const uint64_t *)(members + number_facts[i].offset));
    for (size_t i = 0; i < record->settings.count; i++)
        facts_add(out, "setting", record->settings.items[i]);
    for (size_t i = 0; i < record->skipped.count; i++)
        facts_add(out, "skipped", record->skipped.items[i]);
    for (size_t i = 0; i < record->reads.count; i++)
        facts_add_number(out, "reads", record->reads.items[i]);
    for (size_t i = 0; i < record->writes.count; i++)
        facts_add_number(out, "writes", record->writes.items[i]);
}

static job_texts texts_named(record_facts facts, const char *name, silt_arena *arena) {
    job_texts texts = {0};
    size_t offset = 0;
    for (const char *text; (text = facts_next(facts, name, &offset));)
        ARENA_PUSH(arena, &texts, text);
    return texts;
}

static job_table_ids ids_named(record_facts facts, const char *name, silt_arena *arena) {
    job_table_ids ids = {0};
    size_t offset = 0;
    for (store_table_id id; (id = facts_next_number(facts, name, &offset));)
        ARENA_PUSH(arena, &ids, id);
    return ids;
}

static bool decode_facts(record_facts facts, silt_arena *arena, job_entry *record, silt_error *err) {
    char *members = (char *)record;
    const char *state = facts_next(facts, "state", &(size_t){0});
    size_t known = 0;
    while (state && known < COUNT_OF(state_names) && strcmp(state, state_names[known]) != 0)
        known++;
    if (!state || known == COUNT_OF(state_names) || facts_next_number(facts, "format", &(size_t){0}) != RECORD_FORMAT)
        return silt_fail(err, SILT_DAMAGED, NO_SPAN, "the record of job \"%s\" has an unknown format", record->name);
    record->state = (job_state)known;
    record->is_unbounded = facts_next_number(facts, "unbounded", &(size_t){0});
    for (size_t i = 0; i < COUNT_OF(text_facts); i++)
        *(const char **)(members + text_facts[i].offset) = facts_next(facts, text_facts[i].name, &(size_t){0});
    for (size_t i = 0; i < COUNT_OF(number_facts); i++)
        *(uint64_t *)(members + number_facts[i].offset) = facts_next_number(facts, number_facts[i].name, &(size_t){0});
    record->settings = texts_named(facts, "setting", arena);
    record->skipped = texts_named(facts, "skipped", arena);
    record->reads = ids_named(facts, "reads", arena);
    record->writes = ids_named(facts, "writes", arena);
    return true;
}

/* A copy, with a NUL after it. */
static record_facts bytes_at(const silt_batch *rows, int column, size_t row, silt_arena *arena) {
    silt_value cell = column_get(&rows->columns[column], row);
    size_t length = cell.is_null ? 0 : cell.text.length;
    char *copy = arena_zeroed(arena, length + 1);
    memcpy(copy, text_data(&cell.text), length);
    return (record_facts){copy, length};
}

static bool decode(const silt_batch *rows, size_t row, silt_arena *arena, job_entry *out, silt_error *err) {
    *out = (job_entry){.id = (uint64_t)rows->columns[JOBS_ID].i64[row],
                       .name = bytes_at(rows, JOBS_NAME, row, arena).bytes,
                       .sql = bytes_at(rows, JOBS_SQL, row, arena).bytes,
                       .checkpoint = bytes_at(rows, JOBS_CHECKPOINT, row, arena),
                       .report = bytes_at(rows, JOBS_REPORT, row, arena)};
    return decode_facts(bytes_at(rows, JOBS_FACTS, row, arena), arena, out, err);
}

typedef struct {
    silt_arena *arena;
    job_entries *records;
} record_list;

static bool list_records(void *context, const silt_batch *rows, silt_arena *scratch, silt_error *err) {
    (void)scratch;
    const record_list *list = context;
    for (size_t row = 0; row < rows->row_count; row++) {
        job_entry record;
        TRY(decode(rows, row, list->arena, &record, err));
        ARENA_PUSH(list->arena, list->records, record);
    }
    return true;
}

bool job_entries_read(store_txn *txn, silt_arena *arena, job_entries *out, silt_error *err) {
    *out = (job_entries){0};
    silt_column_list columns = {all_columns, JOBS_WIDTH};
    return rows_visit(txn, &jobs_table, STORE_PRESENT, columns, list_records, &(record_list){arena, out}, err);
}

bool job_entry_read(store_txn *txn, uint64_t id, silt_arena *arena, job_entry *out, silt_error *err) {
    silt_batch key = rows_batch(arena, &jobs_table, 1, &(silt_value){.i64 = (int64_t)id}, 1);
    store_query query = {.table = JOBS_TABLE_ID, .sight = STORE_SEES_OWN, .window = STORE_PRESENT};
    silt_batch found;
    const uint32_t *probes = NULL;
    *out = (job_entry){0};
    TRY(store_lookup(txn, &query, &key, (silt_column_list){all_columns, JOBS_WIDTH}, arena, &found, &probes, err));
    return !found.row_count || decode(&found, 0, arena, out, err);
}

static silt_value cell_of_bytes(record_facts bytes) {
    return bytes.length ? (silt_value){.text = text_view(bytes.bytes, bytes.length)} : NULL_VALUE;
}

static bool write_row(store_txn *txn, silt_row_kind kind, const job_entry *record, silt_error *err) {
    SCOPED(buffer_free) silt_buffer facts = {0};
    encode_facts(record, &facts);
    silt_value cells[JOBS_WIDTH] = {
        [JOBS_ID] = {.i64 = (int64_t)record->id},
        [JOBS_NAME] = cell_of_text(record->name),
        [JOBS_SQL] = cell_of_text(record->sql),
        [JOBS_FACTS] = cell_of_bytes((record_facts){facts.data, facts.length}),
        [JOBS_CHECKPOINT] = cell_of_bytes(record->checkpoint),
        [JOBS_REPORT] = cell_of_bytes(record->report),
    };
    return rows_write(txn, &jobs_table, kind, cells, 1, err);
}

bool job_entry_write(store_txn *txn, const job_entry *record, silt_error *err) {
    return write_row(txn, ROW_INSERT, record, err);
}

static void drop_state(store_txn *txn, uint64_t id) {
    archive_drop(txn, id);
    store_save_pin(txn, id, NULL, 0, 0);
}

void job_entry_revive(job_entry *record) {
    record->state = JOB_UNFINISHED;
    record->problem = NULL;
    record->fault = (job_fault){0};
}

void job_entry_reset(store_txn *txn, job_entry *record) {
    if (record->checkpoint.length)
        drop_state(txn, record->id);
    job_entry_revive(record);
    record->token = job_new_token();
    record->skipped = (job_texts){0};
    record->rows_read = 0;
    record->started_us = clock_wall_us();
    record->committed_us = record->reached = 0;
    record->checkpoint = record->report = (record_facts){0};
}

bool job_entry_delete(store_txn *txn, const job_entry *record, silt_error *err) {
    if (record->checkpoint.length)
        drop_state(txn, record->id);
    return write_row(txn, ROW_DELETE, &(job_entry){.id = record->id}, err);
}

job_entry *job_entries_named(job_entries records, const char *name) {
    int position = name_find_exact(NAMES_OF(records.items, records.count, name), name);
    return position < 0 ? NULL : &records.items[position];
}

job_entry *job_entries_of_view(job_entries records, store_table_id view) {
    for (size_t i = 0; i < records.count; i++) {
        if (records.items[i].view == view)
            return &records.items[i];
    }
    return NULL;
}

bool job_table_ids_have(job_table_ids ids, store_table_id id) {
    for (size_t i = 0; i < ids.count; i++) {
        if (ids.items[i] == id)
            return true;
    }
    return false;
}

uint64_t job_new_token(void) {
    static _Atomic uint64_t count;
    return hash_word(hash_word((uint64_t)clock_wall_us(), (uint64_t)getpid()), ++count) | 1;
}
