/* session/scripts.h: the texts that a session's spans point into. Each has its own range of offsets, and one that
 * defined something is kept, so that a later error can show the definition. */
#pragma once

#include "silt.h"
#include "sql/parser.h"

typedef struct {
    char *text, *name;
    size_t length;
    uint32_t base;
    bool is_kept;
} stored_script;

typedef struct {
    VECTOR(stored_script) texts; /* By base. */
    size_t running;              /* The position of the script that was added last, from 1. */
} script_store;

/* Copies the script. First lets go of the one before it, unless that was kept. */
MUST_USE bool scripts_add(script_store *store, const silt_script *script, sql_script *out, silt_error *err);
/* Keeps the script that was added last. */
void scripts_keep_last(script_store *store);
/* Keeps a copy of other SQL, such as a stored definition, and gives the base of its spans. */
uint32_t scripts_keep(script_store *store, const char *name, const char *text, size_t length);
/* Lets go of a text that was kept. */
void scripts_release(script_store *store, uint32_t base);
void scripts_free(script_store *store);
/* Fills in the problem's place. Its text lives in `arena`. */
void scripts_locate(const script_store *store, silt_span at, silt_arena *arena, silt_problem *problem);
