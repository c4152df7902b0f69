/* catalog/names.h: how a name is matched. An exact match wins, and otherwise a unique match in any case. */
#pragma once

#include "base/arena.h"
#include "base/error.h"

enum { NAME_MISSING = -1, NAME_AMBIGUOUS = -2 };

/* One text member of each item of an array. */
typedef struct {
    const void *items;
    size_t count, item_size, offset;
} name_list;

#define NAMES_OF(array, length, member)                                                                                \
    ((name_list){array, (size_t)(length), sizeof(__typeof__(*(array))), offsetof(__typeof__(*(array)), member)})

bool name_equal_in_any_case(const char *a, const char *b);
/* The same for all names that are equal in any case. */
uint64_t name_hash(const char *name);
const char *name_in_lower_case(silt_arena *arena, const char *name);
/* The position of the match, NAME_MISSING or NAME_AMBIGUOUS. Items whose name is NULL are passed over. */
int name_find(name_list names, const char *wanted);
/* The first position of exactly this name, or NAME_MISSING. */
int name_find_exact(name_list names, const char *wanted);
/* Puts the nearest name in the error's hint, if one is close. Always false. */
bool name_suggest(name_list names, const char *typed, silt_error *err);
