/* function/regex_java.h: rewrites a regular expression from Java's syntax to PCRE2's. */
#pragma once

#include "function/characters.h"

/* A malformed pattern stays malformed. False only if it is nested too deeply. `*has_unicode_classes` is set by (?U). */
MUST_USE bool regex_translate_java(text_span pattern, silt_buffer *out, bool *has_unicode_classes);
