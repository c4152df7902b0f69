/* session/definitions.h: a definition written back as SQL, for SHOW CREATE and DESCRIBE. Secrets are masked. */
#pragma once

#include "session/session.h"

/* A statement that makes the relation as it now is. */
const char *definition_statement(const statement_run *run, const catalog_relation *relation);
/* What follows a column's name and type: AS an expression, or METADATA. NULL for a physical column. */
const char *definition_extras(const statement_run *run, const ast_column *column);
/* As in PRI(a, b). */
const char *definition_key(const statement_run *run, const catalog_relation *table);
