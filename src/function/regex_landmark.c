/* Finds the longest plain text outside all groups. It gives up on any syntax but the commonest. */
#include "function/regex_java.h"

#include <ctype.h>

enum { SHORTEST_LANDMARK = 3 };

static bool is_among(char byte, const char *bytes) {
    return byte && strchr(bytes, byte);
}

static bool is_plain(char byte) {
    return byte >= ' ' && byte < 0x7f && !is_among(byte, "\\[](){}|.^$?*+");
}

/* The bytes of the escape, class, count or character that the text starts with, or 0 if it is not understood. */
static size_t element_length(text_span text) {
    if (text.bytes[0] == '\\')
        return text.length > 1 && (ispunct((uint8_t)text.bytes[1]) || is_among(text.bytes[1], "dDwWsSbBtnr")) ? 2 : 0;
    if (text.length > 2 && memcmp(text.bytes, "(?", 2) == 0)
        return text.bytes[2] == ':' ? 3 : 0;
    if (!is_among(text.bytes[0], "[{"))
        return 1;
    char closer = text.bytes[0] == '[' ? ']' : '}';
    size_t first = text.length > 1 && text.bytes[1] == '^' ? 2 : 1;
    for (size_t at = first; at < text.length && !is_among(text.bytes[at], "[{");) {
        if (text.bytes[at] == closer)
            return at > first ? at + 1 : 0;
        size_t length = text.bytes[at] == '\\' ? element_length(span_from(text, at)) : 1;
        if (length == 0 || (closer == '}' && !is_among(text.bytes[at], "0123456789,")))
            return 0;
        at += length;
    }
    return 0;
}

regex_landmark regex_find_landmark(text_span pattern) {
    regex_landmark best = {0};
    int depth = 0;
    bool has_repeats = false;
    for (size_t at = 0; at < pattern.length;) {
        text_span rest = span_from(pattern, at);
        size_t length = 0;
        while (depth == 0 && length < rest.length && is_plain(rest.bytes[length]))
            length++;
        if (length > 0) {
            size_t certain = length - (length < rest.length && is_among(rest.bytes[length], "?*{"));
            /* Without repeats, each byte of a pattern takes at most one character. */
            if (certain >= SHORTEST_LANDMARK && certain > best.text.length)
                best = (regex_landmark){{rest.bytes, certain}, has_repeats ? SIZE_MAX : at};
        } else {
            length = element_length(rest);
            if (length == 0 || (depth == 0 && *rest.bytes == '|'))
                return (regex_landmark){0};
            depth += (*rest.bytes == '(') - (*rest.bytes == ')');
            has_repeats |= is_among(*rest.bytes, "*+{");
        }
        at += length;
    }
    return best;
}
