/* function/regex.h: regular expressions for kernels, with a limit on the work of each match. */
#pragma once

#include "function/characters.h"

typedef struct silt_regex silt_regex;

/* Lives as long as `arena`, and may be shared by threads. One that is used for many rows is compiled to machine code.
 * `shown` is the pattern as the user wrote it. */
MUST_USE bool regex_compile(silt_arena *arena, text_span pattern, text_span shown, bool is_used_often, silt_span at,
                            const silt_regex **out, silt_error *err);
/* Whether it matches anywhere in the text. Uses the call's state. */
MUST_USE bool regex_match(const silt_call *call, const silt_regex *regex, text_span text, bool *is_match);
