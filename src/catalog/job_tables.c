#include "catalog/job_tables.h"

static const silt_type type_instant = {TYPE_TIMESTAMP_LTZ, STORAGE_I64, TIMESTAMP_I64_PRECISION};
static const int first_columns[] = {0, 1};

static const silt_field job_fields[JOBS_WIDTH] = {{"id", &type_bigint},        {"name", &type_string},
                                                  {"sql", &type_string},       {"facts", &type_bytes},
                                                  {"checkpoint", &type_bytes}, {"report", &type_bytes}};

static const store_column job_columns[JOBS_WIDTH] = {
    {1, STORAGE_I64, {.is_null = true}},  {2, STORAGE_TEXT, {.is_null = true}}, {3, STORAGE_TEXT, {.is_null = true}},
    {4, STORAGE_TEXT, {.is_null = true}}, {5, STORAGE_TEXT, {.is_null = true}}, {6, STORAGE_TEXT, {.is_null = true}},
};

const stored_table jobs_table = {
    .name = "silt.jobs",
    .id = JOBS_TABLE_ID,
    .fields = job_fields,
    .width = JOBS_WIDTH,
    .layout = {job_columns, JOBS_WIDTH, {first_columns, 1}},
    .auto_increment = -1,
};

static const silt_field rejected_fields[REJECTED_WIDTH] = {
    {"job", &type_string},  {"rejected_at", &type_instant}, {"table_name", &type_string}, {"file", &type_string},
    {"line", &type_bigint}, {"row_text", &type_string},     {"reason", &type_string},
};

static const store_column rejected_columns[REJECTED_WIDTH] = {
    {1, STORAGE_TEXT, {.is_null = true}}, {2, STORAGE_I64, {.is_null = true}}, {3, STORAGE_TEXT, {.is_null = true}},
    {4, STORAGE_TEXT, {.is_null = true}}, {5, STORAGE_I64, {.is_null = true}}, {6, STORAGE_TEXT, {.is_null = true}},
    {7, STORAGE_TEXT, {.is_null = true}},
};

const stored_table rejected_rows_table = {
    .name = "silt.rejected_rows",
    .id = REJECTED_ROWS_TABLE_ID,
    .fields = rejected_fields,
    .width = REJECTED_WIDTH,
    .layout = {rejected_columns, REJECTED_WIDTH, {first_columns, 2}},
    .auto_increment = -1,
};
