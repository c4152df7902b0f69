#include "catalog/record.h"

#include <inttypes.h>

static const silt_field record_fields[RECORD_WIDTH] = {
    {"schema", &type_string}, {"kind", &type_string},        {"name", &type_string},       {"sql", &type_string},
    {"facts", &type_bytes},   {"created_txn", &type_bigint}, {"created_us", &type_bigint},
};

static const store_column record_columns[RECORD_WIDTH] = {
    {1, STORAGE_TEXT, {.is_null = true}}, {2, STORAGE_TEXT, {.is_null = true}}, {3, STORAGE_TEXT, {.is_null = true}},
    {4, STORAGE_TEXT, {.is_null = true}}, {5, STORAGE_TEXT, {.is_null = true}}, {6, STORAGE_I64, {.is_null = true}},
    {7, STORAGE_I64, {.is_null = true}},
};

/* Every column, and then the row's own stamp. */
static const int read_columns[] = {RECORD_SCHEMA,      RECORD_KIND,       RECORD_NAME,     RECORD_SQL,    RECORD_FACTS,
                                   RECORD_CREATED_TXN, RECORD_CREATED_US, STORE_START_TXN, STORE_START_US};

const stored_table definitions_table = {
    .name = "silt.definitions",
    .id = DEFINITIONS_TABLE_ID,
    .fields = record_fields,
    .width = RECORD_WIDTH,
    .layout = {record_columns, RECORD_WIDTH, {read_columns, RECORD_KEY_WIDTH}},
    .auto_increment = -1,
};

void facts_add(silt_buffer *facts, const char *name, const char *value) {
    if (!value)
        return;
    buffer_append(facts, name, strlen(name) + 1);
    buffer_append(facts, value, strlen(value) + 1);
}

void facts_add_number(silt_buffer *facts, const char *name, uint64_t number) {
    buffer_printf(facts, "%s%c%" PRIu64 "%c", name, '\0', number, '\0');
}

void facts_add_storage(silt_buffer *facts, const stored_table *table) {
    facts_add_number(facts, "table", table->id);
    for (int i = 0; i < table->index_count; i++)
        facts_add_number(facts, "index", table->indexes[i].id);
}

/* NULL if no whole text is left. */
static const char *take_text(record_facts facts, size_t *offset) {
    const char *text = facts.bytes + *offset;
    const char *end = memchr(text, '\0', facts.length - *offset);
    if (!end)
        return NULL;
    *offset = (size_t)(end + 1 - facts.bytes);
    return text;
}

const char *facts_next(record_facts facts, const char *name, size_t *offset) {
    for (;;) {
        const char *found = take_text(facts, offset);
        const char *value = take_text(facts, offset);
        if (!found || !value)
            return NULL;
        if (strcmp(found, name) == 0)
            return value;
    }
}

uint64_t facts_next_number(record_facts facts, const char *name, size_t *offset) {
    const char *text = facts_next(facts, name, offset);
    return text ? strtoull(text, NULL, 10) : 0;
}

static void set_key(silt_value *cells, record_key key) {
    cells[RECORD_SCHEMA] = cell_of_text(key.schema);
    cells[RECORD_KIND] = cell_of_text(key.kind);
    cells[RECORD_NAME] = cell_of_text(key.name);
}

static bool write_row(store_txn *txn, silt_row_kind kind, const definition_record *record, silt_error *err) {
    bool is_new = !record->created.txn;
    silt_value cells[RECORD_WIDTH] = {
        [RECORD_SQL] = cell_of_text(record->sql),
        [RECORD_FACTS] = {.text = text_view(record->facts.bytes, record->facts.length)},
        [RECORD_CREATED_TXN] = {.i64 = record->created.txn, .is_null = is_new},
        [RECORD_CREATED_US] = {.i64 = record->created.time_us, .is_null = is_new},
    };
    set_key(cells, record->key);
    return rows_write(txn, &definitions_table, kind, cells, 1, err);
}

bool record_write(store_txn *txn, const definition_record *record, silt_error *err) {
    return write_row(txn, ROW_INSERT, record, err);
}

bool record_delete(store_txn *txn, record_key key, silt_error *err) {
    return write_row(txn, ROW_DELETE, &(definition_record){key}, err);
}

bool record_exists(store_txn *txn, record_key key, int width, bool *out, silt_error *err) {
    SCOPED(arena_free) silt_arena arena = {0};
    silt_value cells[RECORD_KEY_WIDTH];
    set_key(cells, key);
    silt_batch keys = rows_batch(&arena, &definitions_table, width, cells, 1);
    store_query query = {.table = DEFINITIONS_TABLE_ID, .sight = STORE_SEES_OWN, .window = STORE_PRESENT};
    silt_batch found;
    const uint32_t *probes = NULL;
    TRY(store_lookup(txn, &query, &keys, (silt_column_list){read_columns, 1}, &arena, &found, &probes, err));
    *out = found.row_count > 0;
    return true;
}

typedef struct {
    record_visitor visit;
    void *context;
} record_reader;

static const char *text_at(silt_arena *arena, const silt_batch *rows, int column, size_t row) {
    silt_value cell = column_get(&rows->columns[column], row);
    return cell.is_null ? "" : arena_strndup(arena, text_data(&cell.text), cell.text.length);
}

static bool read_records(void *context, const silt_batch *rows, silt_arena *arena, silt_error *err) {
    const record_reader *reader = context;
    for (size_t row = 0; row < rows->row_count; row++) {
        definition_record record = {{text_at(arena, rows, RECORD_SCHEMA, row), text_at(arena, rows, RECORD_KIND, row),
                                     text_at(arena, rows, RECORD_NAME, row)}};
        if (rows->column_count > RECORD_KEY_WIDTH) {
            const silt_text *facts = &rows->columns[RECORD_FACTS].texts[row];
            const silt_column *stamp = &rows->columns[RECORD_CREATED_TXN];
            if (column_is_null(stamp, row))
                stamp = &rows->columns[RECORD_WIDTH];
            record.sql = text_at(arena, rows, RECORD_SQL, row);
            record.facts = (record_facts){text_data(facts), facts->length};
            if (!column_is_null(stamp, row))
                record.created = (store_stamp){stamp[0].i64[row], stamp[1].i64[row]};
        }
        TRY(reader->visit(reader->context, &record, err));
    }
    return true;
}

bool records_visit(store_txn *txn, int64_t after_txn, bool only_keys, record_visitor visit, void *context,
                   silt_error *err) {
    store_table_facts facts;
    if (!store_describe(txn, DEFINITIONS_TABLE_ID, &facts) || !facts.row_estimate)
        return true;
    store_window window = STORE_PRESENT;
    window.start_txn.least = after_txn + 1;
    silt_column_list columns = {read_columns, only_keys ? RECORD_KEY_WIDTH : (int)COUNT_OF(read_columns)};
    return rows_visit(txn, &definitions_table, window, columns, read_records, &(record_reader){visit, context}, err);
}
