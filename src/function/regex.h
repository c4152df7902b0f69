/* function/regex.h: regular expressions for kernels, with a limit on the work of each match. */
#pragma once

#include "function/characters.h"

typedef struct silt_regex silt_regex;

/* Lives as long as `arena`, and may be shared by threads. One that is used for many rows is compiled to machine code.
 * `shown` is the pattern as the user wrote it. */
MUST_USE bool regex_compile(silt_arena *arena, text_span pattern, text_span shown, bool is_used_often, silt_span at,
                            const silt_regex **out, silt_error *err);
/* The same for a pattern in Java's syntax. One that Java would refuse too gives NULL, as no error. */
MUST_USE bool regex_compile_java(silt_arena *arena, text_span pattern, bool is_used_often, silt_span at,
                                 const silt_regex **out, silt_error *err);
/* regex_compile_java for a pattern that a row brings, through a cache in the call's state. Both of the last two
 * results stay valid. */
MUST_USE bool regex_for_row(const silt_call *call, text_span pattern, const silt_regex **out);
/* Not counting group 0, the whole match. */
size_t regex_group_count(const silt_regex *regex);

/* A walk through the matches in a text, as Java's Matcher.find makes it. Starts with the regex and the text alone. */
typedef struct {
    const silt_regex *regex;
    text_span text;
    size_t next;
    bool is_found;
    const size_t *offsets; /* Valid until the call's next match, of any regex. */
} regex_search;

/* Moves to the next match, and sets `is_found`. Uses the call's state. */
MUST_USE bool regex_find(const silt_call *call, regex_search *search);

/* Has no bytes if the group took no part in the match. */
static inline text_span regex_group(const regex_search *search, size_t group) {
    const size_t *bounds = &search->offsets[2 * group];
    return bounds[0] > bounds[1] || bounds[0] == SIZE_MAX
               ? (text_span){NULL, 0}
               : (text_span){search->text.bytes + bounds[0], bounds[1] - bounds[0]};
}

/* Whether it matches anywhere in the text. Uses the call's state. */
MUST_USE bool regex_match(const silt_call *call, const silt_regex *regex, text_span text, bool *is_match);
