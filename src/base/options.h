/* base/options.h: a connector, a format or the session lists its options once, and this fills its struct. */
#pragma once

#include "base/arena.h"
#include "base/error.h"

/* One 'key' = 'value' as the user wrote it. */
typedef struct {
    const char *key, *value;
    silt_span key_at, value_at;
} silt_property;

typedef struct {
    const silt_property *items;
    size_t count;
} silt_properties;

typedef enum {
    OPTION_TEXT,      /* const char * */
    OPTION_CHARACTER, /* char: one ASCII character, also spelt \t or \u0001 */
    OPTION_BOOL,      /* bool */
    OPTION_INTEGER,   /* int64_t, within `min` and `max` unless both are 0 */
    OPTION_DURATION,  /* int64_t microseconds, from "10 s" or "1min"; a bare number is milliseconds */
    OPTION_BYTES,     /* int64_t, from "128 MB" */
    OPTION_CHOICE,    /* int: the index in `choices`, matched in any case */
    OPTION_IGNORED,   /* Tunes only Flink. Accepted, and stored nowhere. */
    OPTION_PATTERN,   /* `name` holds a '#' that stands for any text. Its owner reads the values itself. */
} silt_option_type;

/* A table ends with an entry that has no name. */
typedef struct {
    const char *name;
    silt_option_type type;
    size_t offset;
    const char *fallback;       /* The default, as a user would write it. Without one the member is left as it is. */
    const char *const *choices; /* Ends with NULL. */
    int64_t min, max;
    bool required, secret;
    const char *help;
} silt_option;

/* A table whose names all start with `prefix` ("csv.", or ""), and the struct that it fills. */
typedef struct {
    const char *prefix;
    const silt_option *options;
    void *target;
} silt_option_group;

/* The last property of that name, or NULL. */
const silt_property *properties_find(silt_properties properties, const char *key);

/* Parses one value into its member of `target`. Text is borrowed from the property. */
MUST_USE bool option_parse(const silt_option *option, const silt_property *property, void *target, silt_error *err);

/* Applies defaults and then every property. A key that no group has is an error that names the nearest one.
 * `owner` reads like `connector "filesystem"`, and `at` is blamed for a missing option. */
MUST_USE bool options_fill(silt_properties properties, const silt_option_group *groups, size_t group_count,
                           const char *owner, silt_span at, silt_error *err);
