#include "function/regex_java.h"

#include <ctype.h>

enum { MAX_CLASS_DEPTH = 64, UNIT_DIGITS = 4 };

typedef struct {
    text_span rest;
    silt_buffer *out;
    bool has_unicode_classes, has_comments;
} translator;

static bool is_at(const translator *t, const char *prefix) {
    size_t length = strlen(prefix);
    return t->rest.length >= length && memcmp(t->rest.bytes, prefix, length) == 0;
}

static bool take(translator *t, const char *prefix) {
    bool is_there = is_at(t, prefix);
    t->rest = span_from(t->rest, is_there ? strlen(prefix) : 0);
    return is_there;
}

static void copy_bytes(translator *t, size_t count) {
    count = MIN(count, t->rest.length);
    buffer_append(t->out, t->rest.bytes, count);
    t->rest = span_from(t->rest, count);
}

static void copy_through(translator *t, const char *closer) {
    const char *end = span_find(t->rest, span_of_string(closer));
    copy_bytes(t, end ? (size_t)(end - t->rest.bytes) + strlen(closer) : t->rest.length);
}

/* The unit of the \uXXXX that the text starts with, or -1. */
static int32_t unit_at(text_span text) {
    if (text.length < 2 + UNIT_DIGITS || memcmp(text.bytes, "\\u", 2) != 0)
        return -1;
    int32_t unit = 0;
    for (int i = 2; i < 2 + UNIT_DIGITS && unit >= 0; i++)
        unit = hex_digit_value(text.bytes[i]) < 0 ? -1 : unit * 16 + hex_digit_value(text.bytes[i]);
    return unit;
}

static bool is_surrogate(int32_t unit) {
    return unit >= 0xd800 && unit <= 0xdfff;
}

/* Half of a pair matches nothing in valid text, and PCRE2 refuses it, so a noncharacter stands in for it. As the end
 * of a range it is the nearest character inside. */
static void translate_units(translator *t, bool is_in_class) {
    enum { ESCAPE_BYTES = 2 + UNIT_DIGITS };
    bool ends_range = is_in_class && t->out->data[t->out->length - 1] == '-';
    int32_t character = unit_at(t->rest);
    t->rest = span_from(t->rest, ESCAPE_BYTES);
    int32_t low = unit_at(t->rest);
    if (is_surrogate(character) && character < 0xdc00 && is_surrogate(low) && low >= 0xdc00) {
        character = 0x10000 + ((character - 0xd800) << 10) + (low - 0xdc00);
        t->rest = span_from(t->rest, ESCAPE_BYTES);
    } else if (is_surrogate(character) && is_in_class && is_at(t, "-")) {
        bool is_all_halves = is_surrogate(unit_at(span_from(t->rest, 1)));
        t->rest = span_from(t->rest, is_all_halves ? 1 + ESCAPE_BYTES : 0);
        character = is_all_halves ? 0xfdd0 : 0xe000;
    } else if (is_surrogate(character)) {
        character = ends_range ? 0xd7ff : 0xfdd0;
    }
    buffer_printf(t->out, "\\x{%x}", (unsigned)character);
}

static void translate_octal(translator *t) {
    unsigned code = 0;
    for (int i = 0; i < 3 && code < 040 && t->rest.length && *t->rest.bytes >= '0' && *t->rest.bytes <= '7'; i++) {
        code = code * 8 + (unsigned)(*t->rest.bytes - '0');
        t->rest = span_from(t->rest, 1);
    }
    buffer_printf(t->out, "\\x{%x}", code);
}

/* Java's names that PCRE2 lacks or reads otherwise, with the members of each and of its complement. */
static const char *const properties[][3] = {
    {"Lower", "[:lower:]", "[:^lower:]"},
    {"Upper", "[:upper:]", "[:^upper:]"},
    {"ASCII", "[:ascii:]", "[:^ascii:]"},
    {"Alpha", "[:alpha:]", "[:^alpha:]"},
    {"Digit", "[:digit:]", "[:^digit:]"},
    {"Alnum", "[:alnum:]", "[:^alnum:]"},
    {"Punct", "[:punct:]", "[:^punct:]"},
    {"Graph", "[:graph:]", "[:^graph:]"},
    {"Print", "[:print:]", "[:^print:]"},
    {"Blank", "[:blank:]", "[:^blank:]"},
    {"Cntrl", "[:cntrl:]", "[:^cntrl:]"},
    {"XDigit", "[:xdigit:]", "[:^xdigit:]"},
    {"Space", "[:space:]", "[:^space:]"},
    {"IsLetter", "\\p{L}", "\\P{L}"},
    {"IsDigit", "\\p{Nd}", "\\P{Nd}"},
    {"IsPunctuation", "\\p{P}", "\\P{P}"},
    {"IsControl", "\\p{Cc}", "\\P{Cc}"},
    {"javaLetter", "\\p{L}", "\\P{L}"},
    {"javaDigit", "\\p{Nd}", "\\P{Nd}"},
    {"javaLetterOrDigit", "\\p{Xan}", "\\P{Xan}"},
    {"javaLowerCase", "\\p{Ll}", "\\P{Ll}"},
    {"javaUpperCase", "\\p{Lu}", "\\P{Lu}"},
    {"javaWhitespace", "\\p{Xsp}", "\\P{Xsp}"},
    {"InBasicLatin", "[:ascii:]", "[:^ascii:]"},
    {"InGreek", "\\x{370}-\\x{3ff}", "\\x00-\\x{36f}\\x{400}-\\x{10ffff}"},
    {"InCyrillic", "\\x{400}-\\x{4ff}", "\\x00-\\x{3ff}\\x{500}-\\x{10ffff}"},
    {"InCombiningDiacriticalMarks", "\\x{300}-\\x{36f}", "\\x00-\\x{2ff}\\x{370}-\\x{10ffff}"},
    {"InCJKUnifiedIdeographs", "\\x{4e00}-\\x{9fff}", "\\x00-\\x{4dff}\\x{a000}-\\x{10ffff}"},
};

static void translate_property(translator *t, bool is_in_class) {
    const char *end = memchr(t->rest.bytes, '}', t->rest.length);
    if (!end) {
        copy_bytes(t, t->rest.length);
        return;
    }
    bool is_negated = t->rest.bytes[1] == 'P';
    t->rest = span_from(t->rest, strlen("\\p{"));
    for (size_t i = 0; i < COUNT_OF(properties); i++) {
        if (span_equal(span_before(t->rest, end), span_of_string(properties[i][0]))) {
            buffer_printf(t->out, is_in_class ? "%s" : "[%s]", properties[i][1 + is_negated]);
            t->rest = span_from(t->rest, strlen(properties[i][0]) + 1);
            return;
        }
    }
    if (!take(t, "Is") && !take(t, "gc="))
        take(t, "general_category=");
    buffer_puts(t->out, is_negated ? "\\P{" : "\\p{");
    copy_through(t, "}");
}

/* Java's \b knows all letters, although its \w does not. */
#define WORD "[\\p{L}\\p{Nd}_]"

static void translate_escape(translator *t, bool is_in_class) {
    bool is_set = t->rest.length > 1 && t->rest.bytes[1] && strchr("dDhHpPsSvVwW", t->rest.bytes[1]);
    if (unit_at(t->rest) >= 0)
        translate_units(t, is_in_class);
    else if (is_at(t, "\\p{") || is_at(t, "\\P{"))
        translate_property(t, is_in_class);
    else if (is_at(t, "\\Q"))
        copy_through(t, "\\E");
    else if (take(t, "\\0"))
        translate_octal(t);
    else if (!is_in_class && take(t, "\\b"))
        buffer_puts(t->out, "(?(?=" WORD ")(?<!" WORD ")|(?<=" WORD "))");
    else if (!is_in_class && take(t, "\\B"))
        buffer_puts(t->out, "(?(?=" WORD ")(?<=" WORD ")|(?<!" WORD "))");
    else
        copy_bytes(t, is_at(t, "\\c") || is_at(t, "\\p") || is_at(t, "\\P") ? 3 : 2);
    if (is_in_class && is_set && take(t, "-"))
        buffer_puts(t->out, "\\-");
}

static bool is_at_member(const translator *t) {
    return t->rest.length > 0 && !is_at(t, "]") && !is_at(t, "[") && !is_at(t, "&&");
}

/* A run of plain members becomes one class. `is_first` allows it to start with a closing bracket. */
static void translate_members(translator *t, bool is_first) {
    if (is_first && take(t, "]"))
        buffer_puts(t->out, "\\]");
    while (is_at_member(t)) {
        if (is_at(t, "\\")) {
            translate_escape(t, true);
        } else if (t->has_comments && isspace((unsigned char)*t->rest.bytes)) {
            t->rest = span_from(t->rest, 1);
        } else {
            buffer_puts(t->out, *t->rest.bytes && strchr("^:.=", *t->rest.bytes) ? "\\" : "");
            copy_bytes(t, 1);
        }
    }
}

/* PCRE2 has no classes inside classes, and no &&. So a union becomes alternatives, and an intersection lookaheads. */
static bool translate_class(translator *t, int depth) {
    bool is_negated = take(t, "^");
    translator start = *t;
    size_t start_length = t->out->length;
    buffer_puts(t->out, is_negated ? "[^" : "[");
    translate_members(t, true);
    if (t->rest.length == 0 || is_at(t, "]")) {
        copy_bytes(t, 1);
        return true;
    }
    *t = start;
    t->out->length = start_length;
    buffer_puts(t->out, is_negated ? "(?:(?!(?=(?!)" : "(?:(?:(?=(?!)");
    for (bool is_first = true; is_first || !take(t, "]"); is_first = false) {
        if (t->rest.length == 0)
            return true;
        if (take(t, "&&")) {
            buffer_puts(t->out, ")(?=(?!)");
        } else if (take(t, "[")) {
            buffer_put(t->out, '|');
            TRY(depth < MAX_CLASS_DEPTH && translate_class(t, depth + 1));
        } else {
            buffer_puts(t->out, "|[");
            translate_members(t, is_first);
            buffer_put(t->out, ']');
        }
    }
    buffer_puts(t->out, "))(?s:.))");
    return true;
}

/* PCRE2 has no d or u, and means something else by U. */
static void translate_flags(translator *t) {
    bool is_on = true;
    while (t->rest.length > 0 && *t->rest.bytes && strchr("idmsuxU-", *t->rest.bytes)) {
        char flag = *t->rest.bytes;
        is_on &= flag != '-';
        t->has_unicode_classes |= is_on && flag == 'U';
        if (flag == 'x')
            t->has_comments = is_on;
        if (!strchr("duU", flag))
            buffer_put(t->out, flag);
        t->rest = span_from(t->rest, 1);
    }
}

bool regex_translate_java(text_span pattern, silt_buffer *out, bool *has_unicode_classes) {
    translator t = {.rest = pattern, .out = out};
    buffer_puts(out, "(*ANYCRLF)");
    while (t.rest.length > 0) {
        if (is_at(&t, "\\")) {
            translate_escape(&t, false);
        } else if (take(&t, "[")) {
            TRY(translate_class(&t, 0));
        } else if (take(&t, "(?")) {
            buffer_puts(out, "(?");
            translate_flags(&t);
        } else if (take(&t, "(*")) {
            buffer_puts(out, "(?:*"); /* An error, as in Java, and not one of PCRE2's verbs. */
        } else if (t.has_comments && is_at(&t, "#")) {
            copy_through(&t, "\n");
        } else {
            copy_bytes(&t, 1);
        }
    }
    *has_unicode_classes = t.has_unicode_classes;
    return true;
}
