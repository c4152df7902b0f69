/* LIKE and SIMILAR TO. A constant pattern is compiled once, and any other whenever it differs from the row before. */
#include "function/byte_scan.h"
#include "function/regex.h"

#include <ctype.h>

enum { LIKE, SIMILAR };

/* A byte that UTF-8 never has stands for the underscore. */
#define ANY_CHARACTER ((char)0xff)

/* What lies between two % of a LIKE pattern. */
typedef struct {
    text_span text;
    size_t character_count;
    bool has_wildcard;
} segment;

typedef struct {
    VECTOR(segment) segments;
    const silt_regex *regex;
} compiled_pattern;

typedef struct {
    silt_arena *arena;
    text_span text;
    const silt_text *escape; /* NULL without an ESCAPE clause. */
    silt_span at;
    silt_error *err;
} pattern_source;

static bool starts_with(text_span text, text_span prefix) {
    return prefix.length > 0 && text.length >= prefix.length && memcmp(text.bytes, prefix.bytes, prefix.length) == 0;
}

/* Takes the next character. `*is_escaped` says that it followed the escape, which only `specials` and itself may. */
static bool take_character(const pattern_source *source, text_span *rest, text_span escape, const char *specials,
                           text_span *character, bool *is_escaped) {
    *is_escaped = false;
    if (starts_with(*rest, escape)) {
        text_span after = span_from(*rest, escape.length);
        *is_escaped = starts_with(after, escape) || (after.length && *after.bytes && strchr(specials, *after.bytes));
        if (*is_escaped)
            *rest = after;
        else if (source->escape)
            return silt_fail(source->err, SILT_BAD_PARAMETER, source->at,
                             "in pattern '%.*s', the escape character must be followed by itself or one of %s",
                             (int)source->text.length, source->text.bytes, specials);
    }
    *character = (text_span){rest->bytes, span_character_width(*rest)};
    *rest = span_from(*rest, character->length);
    return true;
}

static bool compile_like(const pattern_source *source, compiled_pattern *pattern) {
    text_span rest = source->text;
    /* As in Flink, a backslash escapes by default only in a pattern that has an underscore. */
    text_span escape = {"\\", memchr(rest.bytes, '_', rest.length) != NULL};
    if (source->escape)
        escape = span_of(source->escape);
    char *end = arena_alloc(source->arena, rest.length);
    segment current = {.text.bytes = end};
    while (rest.length > 0) {
        text_span character;
        bool is_escaped;
        TRY(take_character(source, &rest, escape, "%_", &character, &is_escaped));
        if (!is_escaped && *character.bytes == '%') {
            ARENA_PUSH(source->arena, &pattern->segments, current);
            current = (segment){.text.bytes = end};
            continue;
        }
        memcpy(end, character.bytes, character.length);
        if (!is_escaped && *character.bytes == '_') {
            *end = ANY_CHARACTER;
            current.has_wildcard = true;
        }
        end += character.length;
        current.text.length += character.length;
        current.character_count++;
    }
    ARENA_PUSH(source->arena, &pattern->segments, current);
    return true;
}

/* If the text starts with the segment, moves past it. */
static inline bool skip_segment(const segment *part, text_span *text) {
    size_t offset = 0;
    for (size_t i = 0; i < part->text.length; i++) {
        if (offset == text->length)
            return false;
        if (part->text.bytes[i] == ANY_CHARACTER)
            offset += span_character_width(span_from(*text, offset));
        else if (part->text.bytes[i] != text->bytes[offset++])
            return false;
    }
    *text = span_from(*text, offset);
    return true;
}

/* Moves past the segment's first occurrence. A later one could only leave less for the segments after it. */
static bool find_segment(const segment *part, text_span *text) {
    if (!part->has_wildcard) {
        const char *found = scan_find(*text, part->text);
        if (found)
            *text = span_from(*text, (size_t)(found - text->bytes) + part->text.length);
        return found != NULL;
    }
    for (; text->length >= part->text.length; *text = span_from(*text, span_character_width(*text))) {
        if (skip_segment(part, text))
            return true;
    }
    return false;
}

static bool ends_with_segment(const segment *part, text_span text) {
    if (text.length < part->text.length)
        return false;
    size_t start = text.length - part->text.length;
    if (part->has_wildcard) {
        size_t count = span_count_characters(text);
        start = span_skip_characters(text, count - MIN(count, part->character_count));
    }
    text = span_from(text, start);
    return skip_segment(part, &text);
}

static bool matches_like(const compiled_pattern *pattern, text_span text) {
    const segment *parts = pattern->segments.items;
    size_t last = pattern->segments.count - 1;
    if (!skip_segment(&parts[0], &text))
        return false;
    if (last == 0)
        return text.length == 0;
    for (size_t i = 1; i < last; i++) {
        if (!find_segment(&parts[i], &text))
            return false;
    }
    return ends_with_segment(&parts[last], text);
}

/* Takes the rest of a class such as [:ALPHA:], after its first bracket. */
static bool translate_named_class(text_span *rest, silt_buffer *regex) {
    static const char *const classes[][2] = {
        {":ALPHA:]", "a-zA-Z"}, {":UPPER:]", "A-Z"},      {":LOWER:]", "a-z"},       {":DIGIT:]", "0-9"},
        {":SPACE:]", " "},      {":WHITESPACE:]", "\\s"}, {":ALNUM:]", "a-zA-Z0-9"},
    };
    for (size_t i = 0; i < COUNT_OF(classes); i++) {
        size_t length = strlen(classes[i][0]);
        if (rest->length >= length && strncasecmp(rest->bytes, classes[i][0], length) == 0) {
            buffer_puts(regex, classes[i][1]);
            *rest = span_from(*rest, length);
            return true;
        }
    }
    return false;
}

static bool compile_similar(const pattern_source *source, bool is_used_often, compiled_pattern *pattern) {
    text_span escape = source->escape ? span_of(source->escape) : (text_span){"", 0};
    SCOPED(buffer_free) silt_buffer regex = {0};
    buffer_puts(&regex, "(?s)\\A(?:");
    bool is_in_class = false;
    for (text_span rest = source->text; rest.length > 0;) {
        text_span character;
        bool is_escaped;
        TRY(take_character(source, &rest, escape, "[]()|^-+*_%?{}", &character, &is_escaped));
        char first = *character.bytes;
        bool is_special = !is_escaped && first && strchr(is_in_class ? "[]^-" : "%_.[()|+*?{},", first);
        if (!is_special) {
            buffer_puts(&regex, ispunct((unsigned char)first) ? "\\" : "");
            buffer_append(&regex, character.bytes, character.length);
        } else if (first == '%' || first == '_') {
            buffer_puts(&regex, first == '%' ? ".*" : ".");
        } else if (first == '(') {
            buffer_puts(&regex, "(?:");
        } else if (first != '[' || !is_in_class || !translate_named_class(&rest, &regex)) {
            buffer_put(&regex, first);
            is_in_class = first == '[' || (is_in_class && first != ']');
        }
    }
    buffer_puts(&regex, ")\\z");
    return regex_compile(source->arena, (text_span){regex.data, regex.length}, source->text, is_used_often, source->at,
                         &pattern->regex, source->err);
}

static bool compile(const pattern_source *source, int language, bool is_used_often, compiled_pattern *pattern) {
    if (source->escape && span_count_characters(span_of(source->escape)) != 1)
        return silt_fail(source->err, SILT_BAD_PARAMETER, source->at, "ESCAPE takes one character, not '%.*s'",
                         (int)source->escape->length, text_data(source->escape));
    *pattern = (compiled_pattern){0};
    return language == LIKE ? compile_like(source, pattern) : compile_similar(source, is_used_often, pattern);
}

static inline bool match_row(const silt_call *call, const compiled_pattern *pattern, size_t row, silt_column *out) {
    bool is_match;
    if (pattern->regex)
        TRY(regex_match(call, pattern->regex, call_text(call, 0, row), &is_match));
    else
        is_match = matches_like(pattern, call_text(call, 0, row));
    out->booleans[row] = is_match;
    return true;
}

static bool match_constant(const silt_call *call, silt_column *out) {
    for (size_t i = 0; i < call->row_count; i++)
        TRY(match_row(call, call->data, i, out));
    return true;
}

static bool match_varying(const silt_call *call, silt_column *out) {
    const silt_text *patterns = call->args[1].texts;
    const silt_text *escapes = call->arg_count > 2 ? call->args[2].texts : NULL;
    compiled_pattern pattern = {0};
    SCOPED(arena_free) silt_arena arena = {0};
    for (size_t i = 0; i < call->row_count; i++) {
        if (i == 0 || !text_equal(&patterns[i], &patterns[i - 1]) ||
            (escapes && !text_equal(&escapes[i], &escapes[i - 1]))) {
            arena_reset(&arena);
            pattern_source source = {&arena, span_of(&patterns[i]), escapes ? &escapes[i] : NULL, call->expr->at,
                                     call->err};
            TRY(compile(&source, call_variant(call), false, &pattern));
        }
        TRY(match_row(call, &pattern, i, out));
    }
    return true;
}

static bool bind_pattern(silt_bind *bind) {
    const silt_value *text = bind_constant(bind, 1);
    const silt_value *escape = bind->arg_count > 2 ? bind_constant(bind, 2) : NULL;
    if (!text || (bind->arg_count > 2 && !escape)) {
        bind->flags |= bind->arg_count > 2 ? FUNCTION_CAN_FAIL : 0;
        return true;
    }
    compiled_pattern pattern;
    pattern_source source = {bind->arena, span_of(&text->text), escape ? &escape->text : NULL, bind->at, bind->err};
    TRY(compile(&source, bind->function->variant, true, &pattern));
    BIND_DATA(bind, pattern);
    bind->kernel = match_constant;
    bind->absorbed_count = bind->arg_count - 1;
    return true;
}

#define MATCHING(language)                                                                                             \
    .signature = "(text STRING, pattern STRING [, escape STRING]) -> BOOLEAN", .kernel = match_varying,                \
    .bind = bind_pattern, .variant = (language)

const silt_function pattern_functions[] = {
    {.name = "LIKE",
     MATCHING(LIKE),
     .flags = FUNCTION_OPERATOR | FUNCTION_COSTLY,
     .summary = "Whether the whole text matches. In the pattern, _ is any character and % is any text.",
     .example = "'report.pdf' LIKE '%.pdf'",
     .example_result = "TRUE"},
    {.name = "SIMILAR TO",
     MATCHING(SIMILAR),
     .flags = FUNCTION_OPERATOR | FUNCTION_COSTLY | FUNCTION_CAN_FAIL,
     .summary = "As LIKE, with the | * + ? {m,n} ( ) and [ ] of regular expressions.",
     .example = "'a.txt' SIMILAR TO '%(pdf|txt)'",
     .example_result = "TRUE"},
    {0},
};
