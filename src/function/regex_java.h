/* function/regex_java.h: rewrites a regular expression from Java's syntax to PCRE2's. */
#pragma once

#include "function/characters.h"

/* A malformed pattern stays malformed. False only if it is nested too deeply. `*has_unicode_classes` is set by (?U). */
MUST_USE bool regex_translate_java(text_span pattern, silt_buffer *out, bool *has_unicode_classes);

/* Text that every match holds, so that a search can skip to it. */
typedef struct {
    text_span text; /* Empty if none is known. */
    size_t lead;    /* At most this many characters of a match come before it. SIZE_MAX if there is no bound. */
} regex_landmark;

/* Of a valid pattern, whose bytes it borrows. */
regex_landmark regex_find_landmark(text_span pattern);
