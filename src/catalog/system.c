/* The schema `silt`. To add a table, list it in system_define_tables with a function for its rows, or with a
 * stored_table that catalog_open_store lists too.
 */
#include "catalog/record.h"

#include "base/clock.h"
#include "catalog/job_tables.h"
#include "catalog/text.h"
#include "state/archive.h"

static const silt_type type_instant = {TYPE_TIMESTAMP_LTZ, STORAGE_I64, TIMESTAMP_I64_PRECISION};
static const int first_columns[] = {0, 1};

static const silt_field transaction_fields[] = {
    {"txn", &type_bigint}, {"committed_at", &type_instant}, {"wall_time", &type_instant}, {"user_name", &type_string}};

static const store_column transaction_columns[] = {{1, STORAGE_I64, {.is_null = true}},
                                                   {2, STORAGE_I64, {.is_null = true}},
                                                   {3, STORAGE_I64, {.is_null = true}},
                                                   {4, STORAGE_TEXT, {.is_null = true}}};

static const stored_table transactions_table = {
    .name = "silt.transactions",
    .id = STORE_TRANSACTIONS,
    .fields = transaction_fields,
    .width = COUNT_OF(transaction_fields),
    .layout = {transaction_columns, COUNT_OF(transaction_columns), {first_columns, 1}},
    .auto_increment = -1,
};

static const silt_field audit_fields[] = {
    {"txn", &type_bigint},        {"entry", &type_int},        {"committed_at", &type_instant},
    {"wall_time", &type_instant}, {"user_name", &type_string}, {"action", &type_string},
    {"relation", &type_string},   {"detail", &type_string},
};

static const store_column audit_columns[] = {
    {1, STORAGE_I64, {.is_null = true}},  {2, STORAGE_I64, {.is_null = true}},  {3, STORAGE_I64, {.is_null = true}},
    {4, STORAGE_I64, {.is_null = true}},  {5, STORAGE_TEXT, {.is_null = true}}, {6, STORAGE_TEXT, {.is_null = true}},
    {7, STORAGE_TEXT, {.is_null = true}}, {8, STORAGE_TEXT, {.is_null = true}},
};

static const stored_table audit_table = {
    .name = "silt.audit",
    .id = AUDIT_TABLE_ID,
    .fields = audit_fields,
    .width = COUNT_OF(audit_fields),
    .layout = {audit_columns, COUNT_OF(audit_columns), {first_columns, 2}},
    .auto_increment = -1,
};

bool catalog_open_store(const char *folder, silt_store **out, silt_error *err) {
    const store_given_table tables[] = {
        {definitions_table.id, definitions_table.name, &definitions_table.layout},
        {audit_table.id, audit_table.name, &audit_table.layout},
        {jobs_table.id, jobs_table.name, &jobs_table.layout},
        {rejected_rows_table.id, rejected_rows_table.name, &rejected_rows_table.layout}};
    TRY(store_open_with(folder, tables, COUNT_OF(tables), out, err));
    /* A sweep that fails, as on a full disk, is still due at the next open. It must not keep the folder shut. */
    silt_error ignored;
    bool is_swept = folder && archive_sweep(*out, &ignored);
    (void)is_swept;
    return true;
}

static void add_row(silt_arena *arena, catalog_cells *cells, const silt_value *row, size_t width) {
    for (size_t i = 0; i < width; i++)
        ARENA_PUSH(arena, cells, row[i]);
}

bool system_write_audit(silt_catalog *catalog, store_stamp stamp, const char *user, silt_error *err) {
    catalog_cells cells = {0};
    int64_t count = 0;
    int64_t wall_us = clock_wall_us();
    for (size_t i = 0; i < catalog->changes.count; i++) {
        if (catalog->changes.items[i].kind != CHANGE_AUDIT)
            continue;
        const audit_entry *entry = catalog->changes.items[i].after;
        silt_value row[] = {{.i64 = stamp.txn},
                            {.i64 = ++count},
                            {.i64 = stamp.time_us},
                            {.i64 = wall_us},
                            cell_of_text(user),
                            cell_of_text(entry->action),
                            cell_of_text(entry->relation),
                            cell_of_text(entry->detail)};
        add_row(&catalog->txn_arena, &cells, row, COUNT_OF(row));
    }
    return !count || rows_write(catalog->txn, &audit_table, ROW_INSERT, cells.items, (size_t)count, err);
}

/* The records themselves hold secrets, so this is what can be read of them. */
static const silt_field definition_fields[] = {{"schema_name", &type_string}, {"name", &type_string},
                                               {"kind", &type_string},        {"definition", &type_string},
                                               {"created_txn", &type_bigint}, {"created_at", &type_instant}};

static void add_definition(silt_arena *arena, const catalog_relation *relation, catalog_cells *out) {
    static const char *const kinds[] = {[RELATION_CONNECTOR_TABLE] = "connector table",
                                        [RELATION_STORED_TABLE] = "stored table",
                                        [RELATION_VIEW] = "view",
                                        [RELATION_MATERIALIZED_VIEW] = "materialized view",
                                        [RELATION_METRIC] = "metric"};
    bool is_new = !relation->created.txn;
    silt_value row[] = {cell_of_text(relation->schema->name),
                        cell_of_text(relation->name),
                        cell_of_text(kinds[relation->kind]),
                        cell_of_text(definition_text(arena, relation, SECRETS_MASKED)),
                        {.i64 = relation->created.txn, .is_null = is_new},
                        {.i64 = relation->created.time_us, .is_null = is_new}};
    add_row(arena, out, row, COUNT_OF(row));
}

static bool list_definitions(silt_catalog *catalog, silt_arena *arena, catalog_cells *out, silt_error *err) {
    (void)err;
    for (size_t i = 0; i < catalog->schemas.count; i++) {
        const catalog_schema *schema = catalog_schema_at(catalog, i);
        for (size_t position = 0; position < schema->entries.count; position++) {
            if (schema->entries.items[position]->permanent)
                add_definition(arena, schema->entries.items[position]->permanent, out);
        }
    }
    for (size_t i = 0; i < catalog->functions.count; i++) {
        const catalog_function *function = catalog->functions.items[i];
        if (function->is_temporary)
            continue;
        silt_value row[] = {cell_of_text(function->schema->name),
                            cell_of_text(function->name),
                            cell_of_text("function"),
                            cell_of_text(function->create->text),
                            NULL_VALUE,
                            NULL_VALUE};
        add_row(arena, out, row, COUNT_OF(row));
    }
    return true;
}

static void define_table(silt_catalog *catalog, catalog_relation table, const silt_field *fields, size_t width) {
    silt_arena *arena = &catalog->arena;
    table.kind = table.stored ? RELATION_STORED_TABLE : RELATION_CONNECTOR_TABLE;
    table.schema = catalog->system_schema;
    table.is_system = true;
    table.zone = zone_utc();
    for (size_t i = 0; i < width; i++)
        ARENA_PUSH(arena, &table.definition.columns, (ast_column){.name = {fields[i].name}, .type = fields[i].type});
    for (int i = 0; table.stored && i < table.stored->layout.key.count; i++)
        ARENA_PUSH(arena, &table.definition.primary_key, (ast_name){fields[table.stored->layout.key.items[i]].name});
    catalog_swap(catalog, (catalog_change){CHANGE_RELATION, NULL, arena_copy(arena, &table, sizeof table)});
}

void catalog_set_host(silt_catalog *catalog, void *host) {
    catalog->host = host;
}

void *catalog_host(const silt_catalog *catalog) {
    return catalog->host;
}

void catalog_define_computed(silt_catalog *catalog, const char *name, const silt_field *fields, size_t width,
                             bool (*compute)(silt_catalog *catalog, silt_arena *arena, catalog_cells *out,
                                             silt_error *err)) {
    define_table(catalog, (catalog_relation){.name = name, .compute = compute}, fields, width);
}

void system_define_tables(silt_catalog *catalog) {
    define_table(catalog, (catalog_relation){.name = "rejected_rows", .stored = &rejected_rows_table},
                 rejected_rows_table.fields, REJECTED_WIDTH);
    define_table(catalog, (catalog_relation){.name = "transactions", .stored = &transactions_table}, transaction_fields,
                 COUNT_OF(transaction_fields));
    define_table(catalog, (catalog_relation){.name = "audit", .stored = &audit_table}, audit_fields,
                 COUNT_OF(audit_fields));
    define_table(catalog, (catalog_relation){.name = "definitions", .compute = list_definitions}, definition_fields,
                 COUNT_OF(definition_fields));
}
