#include "base/options.h"

#include "base/buffer.h"
#include "base/clock.h"
#include "base/suggest.h"

#include <errno.h>
#include <inttypes.h>
#include <strings.h>

typedef struct {
    const char *names; /* Each followed by a space. The empty name is that of a bare number. */
    int64_t size;
} unit;

static const unit duration_units[] = {
    {" ms milli millis millisecond milliseconds ", US_PER_MS},
    {"s sec secs second seconds ", US_PER_SECOND},
    {"m min mins minute minutes ", US_PER_MINUTE},
    {"h hour hours ", US_PER_HOUR},
    {"d day days ", US_PER_DAY},
    {"us µs micro micros microsecond microseconds ", 1},
    {0},
};

static const unit byte_units[] = {
    {" b byte bytes ", 1},
    {"k kb kib kibibytes ", INT64_C(1) << 10},
    {"m mb mib mebibytes ", INT64_C(1) << 20},
    {"g gb gib gibibytes ", INT64_C(1) << 30},
    {"t tb tib tebibytes ", INT64_C(1) << 40},
    {0},
};

static const unit no_units[] = {{" ", 1}, {0}};

const silt_property *properties_find(silt_properties properties, const char *key) {
    for (size_t i = properties.count; i > 0; i--) {
        if (strcmp(properties.items[i - 1].key, key) == 0)
            return &properties.items[i - 1];
    }
    return NULL;
}

/* Whether `text` is the first `length` bytes of `word`, but for case and for spaces around it. */
static bool spells(const char *text, const char *word, size_t length) {
    text += strspn(text, " ");
    return strncasecmp(text, word, length) == 0 && text[length + strspn(text + length, " ")] == '\0';
}

static bool read_quantity(const char *text, const unit *units, int64_t *out) {
    char *rest;
    errno = 0;
    int64_t count = strtoll(text, &rest, 10);
    TRY(rest != text && errno == 0 && (count >= 0 || units == no_units));
    for (; units->names; units++) {
        for (const char *name = units->names; *name; name += strcspn(name, " ") + 1) {
            if (spells(rest, name, strcspn(name, " ")))
                return !__builtin_mul_overflow(count, units->size, out);
        }
    }
    return false;
}

static bool read_character(const char *text, char *out) {
    static const char escapes[] = "tnr\\";
    size_t length = strlen(text);
    long code = length == 1 ? (unsigned char)text[0] : -1;
    const char *escape = length == 2 && text[0] == '\\' ? strchr(escapes, text[1]) : NULL;
    if (escape)
        code = (unsigned char)"\t\n\r\\"[escape - escapes];
    else if (length == 6 && strncmp(text, "\\u", 2) == 0 && strspn(text + 2, "0123456789abcdefABCDEF") == 4)
        code = strtol(text + 2, NULL, 16);
    *out = (char)code;
    return code >= 0 && code < 128;
}

static bool read_choice(const char *text, const char *const *choices, int *out) {
    for (int i = 0; choices[i]; i++) {
        if (spells(text, choices[i], strlen(choices[i]))) {
            *out = i;
            return true;
        }
    }
    return false;
}

static bool refuse(const silt_option *option, const silt_property *property, const char *wanted, silt_error *err) {
    if (option->secret)
        return silt_fail(err, SILT_BAD_PARAMETER, property->key_at, "option \"%s\" must be %s", property->key, wanted);
    return silt_fail(err, SILT_BAD_PARAMETER, property->value_at, "option \"%s\" must be %s, not \"%.200s\"",
                     property->key, wanted, property->value);
}

static bool parse_choice(const silt_option *option, const silt_property *property, int *out, silt_error *err) {
    if (read_choice(property->value, option->choices, out))
        return true;
    SCOPED(buffer_free) silt_buffer wanted = {0};
    suggestion search = {.typed = property->value};
    for (const char *const *choice = option->choices; *choice; choice++) {
        if (choice != option->choices)
            buffer_puts(&wanted, choice[1] ? ", " : " or ");
        buffer_printf(&wanted, "\"%s\"", *choice);
        suggest_offer(&search, *choice);
    }
    return refuse(option, property, buffer_string(&wanted), err) || suggest_hint(&search, err);
}

static bool parse_integer(const silt_option *option, const silt_property *property, int64_t *out, silt_error *err) {
    bool is_bounded = option->min || option->max;
    int64_t value;
    if (read_quantity(property->value, no_units, &value) &&
        (!is_bounded || (value >= option->min && value <= option->max))) {
        *out = value;
        return true;
    }
    SCOPED(buffer_free) silt_buffer wanted = {0};
    buffer_puts(&wanted, "a whole number");
    if (is_bounded && option->max == INT64_MAX)
        buffer_printf(&wanted, " of at least %" PRId64, option->min);
    else if (is_bounded)
        buffer_printf(&wanted, " from %" PRId64 " to %" PRId64, option->min, option->max);
    return refuse(option, property, buffer_string(&wanted), err);
}

bool option_parse(const silt_option *option, const silt_property *property, void *target, silt_error *err) {
    static const char *const truths[] = {"false", "true", "off", "on", NULL};
    if (option->type == OPTION_IGNORED || option->type == OPTION_PATTERN)
        return true;
    void *member = (char *)target + option->offset;
    const char *text = property->value;
    int truth;
    switch (option->type) {
    case OPTION_CHARACTER:
        return read_character(text, member) || refuse(option, property, "one ASCII character", err);
    case OPTION_BOOL:
        if (!read_choice(text, truths, &truth))
            return refuse(option, property, "\"true\" or \"false\"", err);
        *(bool *)member = truth % 2;
        return true;
    case OPTION_INTEGER:
        return parse_integer(option, property, member, err);
    case OPTION_DURATION:
        return read_quantity(text, duration_units, member) ||
               refuse(option, property, "a duration such as \"500 ms\", \"10 s\" or \"7 d\"", err);
    case OPTION_BYTES:
        return read_quantity(text, byte_units, member) || refuse(option, property, "a size such as \"128 MB\"", err);
    case OPTION_CHOICE:
        return parse_choice(option, property, member, err);
    default:
        *(const char **)member = text;
        return true;
    }
}

static bool has_name(const silt_option *option, const char *name) {
    const char *wildcard = strchr(option->name, '#');
    if (!wildcard)
        return strcmp(option->name, name) == 0;
    size_t before = (size_t)(wildcard - option->name);
    size_t after = strlen(wildcard + 1);
    size_t length = strlen(name);
    return length > before + after && strncmp(name, option->name, before) == 0 &&
           strcmp(name + length - after, wildcard + 1) == 0;
}

/* The option's full name. A '#' becomes the part of `key` that seems to stand in its place. */
static const char *name_like(silt_arena *arena, const char *prefix, const silt_option *option, const char *key) {
    const char *name = arena_printf(arena, "%s%s", prefix, option->name);
    const char *wildcard = strchr(name, '#');
    const char *first_dot = strchr(key, '.');
    const char *last_dot = strrchr(key, '.');
    if (!wildcard || first_dot == last_dot)
        return name;
    return arena_printf(arena, "%.*s%.*s%s", (int)(wildcard - name), name, (int)(last_dot - first_dot - 1),
                        first_dot + 1, wildcard + 1);
}

static bool refuse_key(const silt_property *property, const silt_option_group *groups, size_t group_count,
                       const char *owner, silt_error *err) {
    SCOPED(arena_free) silt_arena arena = {0};
    error_set(err, SILT_UNDEFINED_OBJECT, property->key_at, "%s has no option \"%.200s\"", owner, property->key);
    suggestion search = {.typed = property->key};
    for (const silt_option_group *group = groups; group < groups + group_count; group++) {
        for (const silt_option *option = group->options; option && option->name; option++) {
            const char *name = name_like(&arena, group->prefix, option, property->key);
            if (strcmp(option->name, property->key) == 0) /* Only the prefix is missing. */
                return silt_hint(err, "Did you mean \"%s\"?", name);
            suggest_offer(&search, name);
        }
    }
    return suggest_hint(&search, err);
}

static bool apply(const silt_property *property, const silt_option_group *groups, size_t group_count, const char *owner,
                  silt_error *err) {
    for (const silt_option_group *group = groups; group < groups + group_count; group++) {
        size_t prefix_length = strlen(group->prefix);
        if (strncmp(property->key, group->prefix, prefix_length) != 0)
            continue;
        for (const silt_option *option = group->options; option && option->name; option++) {
            if (has_name(option, property->key + prefix_length))
                return option_parse(option, property, group->target, err);
        }
    }
    return refuse_key(property, groups, group_count, owner, err);
}

static bool check_required(silt_properties properties, const silt_option_group *group, const char *owner, silt_span at,
                           silt_error *err) {
    SCOPED(arena_free) silt_arena arena = {0};
    for (const silt_option *option = group->options; option && option->name; option++) {
        const char *key = option->required ? arena_printf(&arena, "%s%s", group->prefix, option->name) : NULL;
        if (key && !properties_find(properties, key)) {
            error_set(err, SILT_BAD_DEFINITION, at, "%s needs the option \"%s\"", owner, key);
            return silt_hint(err, "%s", option->help ? option->help : "");
        }
    }
    return true;
}

bool options_fill(silt_properties properties, const silt_option_group *groups, size_t group_count, const char *owner,
                  silt_span at, silt_error *err) {
    for (size_t i = 0; i < group_count; i++) {
        for (const silt_option *option = groups[i].options; option && option->name; option++) {
            if (option->fallback)
                TRY(option_parse(option, &(silt_property){option->name, option->fallback}, groups[i].target, err));
        }
    }
    /* A misspelt key says more than the missing option that it was meant for. */
    for (size_t i = 0; i < properties.count; i++)
        TRY(apply(&properties.items[i], groups, group_count, owner, err));
    for (size_t i = 0; i < group_count; i++)
        TRY(check_required(properties, &groups[i], owner, at, err));
    return true;
}
