#include "catalog/names.h"

#include "base/hash.h"
#include "base/suggest.h"

#include <string.h>
#include <utf8proc.h>

static const char *name_at(name_list names, size_t index) {
    return *(const char *const *)((const char *)names.items + index * names.item_size + names.offset);
}

static int32_t next_in_lower_case(const char **text) {
    int32_t code;
    utf8proc_ssize_t length = utf8proc_iterate((const uint8_t *)*text, (utf8proc_ssize_t)strnlen(*text, 4), &code);
    if (length <= 0)
        return -(int32_t)(uint8_t) * (*text)++;
    *text += length;
    return utf8proc_tolower(code);
}

bool name_equal_in_any_case(const char *a, const char *b) {
    while (*a && *b) {
        if (next_in_lower_case(&a) != next_in_lower_case(&b))
            return false;
    }
    return *a == *b;
}

uint64_t name_hash(const char *name) {
    uint64_t hash = HASH_SEED;
    while (*name)
        hash = hash_word(hash, (uint32_t)next_in_lower_case(&name));
    return hash;
}

const char *name_in_lower_case(silt_arena *arena, const char *name) {
    enum { MOST_BYTES_OF_A_CHARACTER = 4 };
    uint8_t *lower = arena_zeroed(arena, MOST_BYTES_OF_A_CHARACTER * strlen(name) + 1);
    for (uint8_t *end = lower; *name;)
        end += utf8proc_encode_char(next_in_lower_case(&name), end);
    return (const char *)lower;
}

static bool equal_exactly(const char *a, const char *b) {
    return *a == *b && strcmp(a, b) == 0;
}

static int find_unique(name_list names, const char *wanted, bool (*equal)(const char *, const char *)) {
    int found = NAME_MISSING;
    for (size_t i = 0; i < names.count; i++) {
        const char *name = name_at(names, i);
        if (!name || !equal(name, wanted))
            continue;
        if (found != NAME_MISSING)
            return NAME_AMBIGUOUS;
        found = (int)i;
    }
    return found;
}

int name_find(name_list names, const char *wanted) {
    int found = find_unique(names, wanted, equal_exactly);
    return found == NAME_MISSING ? find_unique(names, wanted, name_equal_in_any_case) : found;
}

int name_find_exact(name_list names, const char *wanted) {
    for (size_t i = 0; i < names.count; i++) {
        if (name_at(names, i) && equal_exactly(name_at(names, i), wanted))
            return (int)i;
    }
    return NAME_MISSING;
}

bool name_suggest(name_list names, const char *typed, silt_error *err) {
    suggestion search = {.typed = typed};
    for (size_t i = 0; i < names.count; i++) {
        if (name_at(names, i))
            suggest_offer(&search, name_at(names, i));
    }
    return suggest_hint(&search, err);
}
