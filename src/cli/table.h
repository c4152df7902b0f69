/* cli/table.h: a result as an aligned table, printed as it comes.
 * The first rows size the columns. A later value that is wider widens its column from there on: nothing is cut. */
#pragma once

#include "silt.h"

typedef struct table_printer table_printer;

table_printer *table_printer_open(const silt_result *result);
/* These are false once standard output has failed. */
bool table_printer_add(table_printer *table, silt_rows *rows);
bool table_printer_flush(table_printer *table);
/* Ends the table, and frees it. */
bool table_printer_close(table_printer *table, bool has_failed);
