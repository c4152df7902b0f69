/* catalog/text.h: a definition written as SQL that parses back to it. This is what is stored, and what is shown. */
#pragma once

#include "base/buffer.h"
#include "catalog/catalog.h"

typedef enum { SECRETS_MASKED, SECRETS_KEPT } secrets_mode;

/* A statement that makes the relation as it now is. */
const char *definition_text(silt_arena *arena, const catalog_relation *relation, secrets_mode secrets);
/* What follows a column's type and NOT NULL, such as its DEFAULT, with secrets masked. NULL if nothing does. */
const char *definition_extras(silt_arena *arena, const ast_column *column);
/* The columns of a key, without quotes, as in: room, slot WITHOUT OVERLAPS. */
const char *definition_key(silt_arena *arena, ast_names columns, ast_name period);
void definition_put_name(silt_buffer *out, const char *name);
