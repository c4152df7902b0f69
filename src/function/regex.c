#include "function/regex.h"

#define PCRE2_CODE_UNIT_WIDTH 8
#include <pcre2.h>

enum { MATCH_STEP_LIMIT = 10000000, MATCH_MEMORY_LIMIT = 64 << 20, FIRST_STACK_BYTES = 32 << 10, MAX_SHOWN = 200 };

struct silt_regex {
    pcre2_code *code;
    const char *shown;
};

typedef struct {
    pcre2_match_data *data;
    pcre2_match_context *context;
    pcre2_jit_stack *stack;
} matcher;

static void free_code(void *code) {
    pcre2_code_free(code);
}

bool regex_compile(silt_arena *arena, text_span pattern, text_span shown, bool is_used_often, silt_span at,
                   const silt_regex **out, silt_error *err) {
    silt_regex *regex = ARENA_NEW(arena, silt_regex);
    regex->shown = arena_strndup(arena, shown.bytes, span_skip_characters(shown, MAX_SHOWN));
    int problem;
    PCRE2_SIZE offset;
    regex->code = pcre2_compile((PCRE2_SPTR)pattern.bytes, pattern.length, PCRE2_UTF | PCRE2_NEVER_BACKSLASH_C,
                                &problem, &offset, NULL);
    if (!regex->code) {
        PCRE2_UCHAR reason[128];
        pcre2_get_error_message(problem, reason, sizeof reason);
        return silt_fail(err, SILT_BAD_PARAMETER, at, "pattern '%s' is not valid: %s", regex->shown, (char *)reason);
    }
    arena_defer(arena, free_code, regex->code);
    if (is_used_often)
        pcre2_jit_compile(regex->code, PCRE2_JIT_COMPLETE); /* Where that fails, the pattern is interpreted. */
    *out = regex;
    return true;
}

static void free_matcher(void *resource) {
    matcher *m = resource;
    pcre2_match_data_free(m->data);
    pcre2_match_context_free(m->context);
    pcre2_jit_stack_free(m->stack);
}

static matcher *matcher_new(silt_arena *arena) {
    matcher *m = ARENA_NEW(arena, matcher);
    m->data = pcre2_match_data_create(1, NULL);
    m->context = pcre2_match_context_create(NULL);
    m->stack = pcre2_jit_stack_create(FIRST_STACK_BYTES, MATCH_MEMORY_LIMIT, NULL);
    if (!m->data || !m->context)
        silt_die("out of memory");
    pcre2_set_match_limit(m->context, MATCH_STEP_LIMIT);
    pcre2_set_heap_limit(m->context, MATCH_MEMORY_LIMIT >> 10);
    pcre2_jit_stack_assign(m->context, NULL, m->stack);
    arena_defer(arena, free_matcher, m);
    return m;
}

bool regex_match(const silt_call *call, const silt_regex *regex, text_span text, bool *is_match) {
    if (!call->state->data)
        call->state->data = matcher_new(call->state->arena);
    const matcher *m = call->state->data;
    int result =
        pcre2_match(regex->code, (PCRE2_SPTR)text.bytes, text.length, 0, PCRE2_NO_UTF_CHECK, m->data, m->context);
    *is_match = result >= 0;
    if (result >= 0 || result == PCRE2_ERROR_NOMATCH)
        return true;
    error_set(call->err, SILT_LIMIT, call->expr->at, "pattern '%s' takes too much work to match a text of %zu bytes",
              regex->shown, text.length);
    return silt_hint(call->err, "Avoid a repetition inside another, such as (a+)+.");
}
