/* catalog/job_tables.h: the tables of the schema `silt` that jobs keep. session/job/README.md has their formats. */
#pragma once

#include "catalog/catalog.h"

enum { JOBS_TABLE_ID = 4, REJECTED_ROWS_TABLE_ID = 5 };

enum { JOBS_ID, JOBS_NAME, JOBS_SQL, JOBS_FACTS, JOBS_CHECKPOINT, JOBS_REPORT, JOBS_WIDTH };
enum {
    REJECTED_JOB,
    REJECTED_AT,
    REJECTED_TABLE,
    REJECTED_FILE,
    REJECTED_LINE,
    REJECTED_ROW,
    REJECTED_REASON,
    REJECTED_WIDTH,
};

/* The first holds secrets, and so has no name in SQL. */
extern const stored_table jobs_table, rejected_rows_table;

/* system.c. The host is what computed tables ask about things that are not the catalog's. */
void catalog_set_host(silt_catalog *catalog, void *host);
void *catalog_host(const silt_catalog *catalog);
void catalog_define_computed(silt_catalog *catalog, const char *name, const silt_field *fields, size_t width,
                             bool (*compute)(silt_catalog *catalog, silt_arena *arena, catalog_cells *out,
                                             silt_error *err));
