/* sql/secrets.h: SQL as it may be shown, with stars in the place of passwords and keys. */
#pragma once

#include "base/arena.h"

/* Whether the value of this option must never be shown. */
bool key_names_secret(const char *key);

/* The bytes from `start` to `end` of a script, which may have mistakes. */
const char *secrets_mask(silt_arena *arena, const char *script, size_t length, size_t start, size_t end);
/* A query or an expression, to which only its hints can give options. */
const char *secrets_mask_query(silt_arena *arena, const char *sql);
const char *secrets_mask_option(silt_arena *arena, const char *key, const char *value);
