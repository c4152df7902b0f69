#include "function/regex.h"

#include "base/hash.h"
#include "function/byte_scan.h"
#include "function/regex_java.h"

#define PCRE2_CODE_UNIT_WIDTH 8
#include <pcre2.h>

enum { MATCH_STEP_LIMIT = 10000000, MATCH_MEMORY_LIMIT = 64 << 20, FIRST_STACK_BYTES = 32 << 10, MAX_SHOWN = 200 };
enum { MAX_PATTERN_BYTES = 1 << 20, CACHE_SETS = 64, USES_BEFORE_JIT = 64 };

struct silt_regex {
    pcre2_code *code;
    const char *shown;
    uint32_t group_count;
    bool is_machine_code;
    regex_landmark landmark;
};

typedef struct {
    silt_buffer pattern;
    silt_regex regex; /* Has no code if the pattern is not valid. */
    size_t use_count;
} cached_regex;

typedef struct {
    pcre2_match_data *data;
    const size_t *offsets;
    uint32_t group_count; /* That `data` has room for. */
    pcre2_match_context *context;
    pcre2_jit_stack *stack;
    cached_regex *cache[CACHE_SETS][2]; /* The later used of each two comes first. */
} matcher;

static void free_code(void *code) {
    pcre2_code_free(code);
}

/* Returns PCRE2's error, or 0. */
static int compile(text_span pattern, uint32_t options, silt_regex *regex) {
    int problem;
    PCRE2_SIZE offset;
    regex->code = pcre2_compile((PCRE2_SPTR)pattern.bytes, pattern.length,
                                options | PCRE2_UTF | PCRE2_NEVER_BACKSLASH_C, &problem, &offset, NULL);
    if (!regex->code)
        return problem;
    pcre2_pattern_info(regex->code, PCRE2_INFO_CAPTURECOUNT, &regex->group_count);
    return 0;
}

/* Where this fails, the pattern is interpreted. */
static void make_machine_code(silt_regex *regex) {
    size_t size = 0;
    regex->is_machine_code = pcre2_jit_compile(regex->code, PCRE2_JIT_COMPLETE) == 0 &&
                             pcre2_pattern_info(regex->code, PCRE2_INFO_JITSIZE, &size) == 0 && size > 0;
}

static bool fail_to_compile(text_span shown, const char *verdict, int problem, silt_span at, silt_error *err) {
    PCRE2_UCHAR reason[128];
    pcre2_get_error_message(problem, reason, sizeof reason);
    return silt_fail(err, SILT_BAD_PARAMETER, at, "pattern '%.*s' is not %s: %s",
                     (int)span_skip_characters(shown, MAX_SHOWN), shown.bytes, verdict, (char *)reason);
}

/* Whether Java may well take a pattern that PCRE2 refuses so. */
static bool is_only_unsupported(int problem) {
    return problem == PCRE2_ERROR_LOOKBEHIND_NOT_FIXED_LENGTH || problem == PCRE2_ERROR_LOOKBEHIND_TOO_COMPLICATED ||
           problem == PCRE2_ERROR_UNKNOWN_UNICODE_PROPERTY || problem == PCRE2_ERROR_PATTERN_TOO_LARGE ||
           problem == PCRE2_ERROR_QUANTIFIER_TOO_BIG || problem == PCRE2_ERROR_PARENTHESES_NEST_TOO_DEEP ||
           problem == PCRE2_ERROR_SUBPATTERN_NAME_TOO_LONG || problem == PCRE2_ERROR_PATTERN_TOO_COMPLICATED ||
           problem == PCRE2_ERROR_BAD_SUBPATTERN_REFERENCE || problem == PCRE2_ERROR_HEAP_FAILED;
}

static bool compile_java(text_span pattern, silt_regex *regex, silt_span at, silt_error *err) {
    SCOPED(buffer_free) silt_buffer translated = {0};
    bool has_unicode_classes = false;
    int problem = PCRE2_ERROR_PATTERN_TOO_LARGE;
    if (pattern.length <= MAX_PATTERN_BYTES && regex_translate_java(pattern, &translated, &has_unicode_classes))
        problem = compile((text_span){translated.data, translated.length}, has_unicode_classes ? PCRE2_UCP : 0, regex);
    return !is_only_unsupported(problem) || fail_to_compile(pattern, "supported", problem, at, err);
}

static const silt_regex *keep(silt_arena *arena, silt_regex regex, text_span shown, bool is_used_often) {
    arena_defer(arena, free_code, regex.code);
    regex.shown = arena_strndup(arena, shown.bytes, span_skip_characters(shown, MAX_SHOWN));
    if (is_used_often)
        make_machine_code(&regex);
    return arena_copy(arena, &regex, sizeof regex);
}

bool regex_compile(silt_arena *arena, text_span pattern, text_span shown, bool is_used_often, silt_span at,
                   const silt_regex **out, silt_error *err) {
    silt_regex regex = {0};
    int problem = compile(pattern, 0, &regex);
    if (problem)
        return fail_to_compile(shown, "valid", problem, at, err);
    *out = keep(arena, regex, shown, is_used_often);
    return true;
}

bool regex_compile_java(silt_arena *arena, text_span pattern, bool is_used_often, silt_span at, const silt_regex **out,
                        silt_error *err) {
    silt_regex regex = {0};
    TRY(compile_java(pattern, &regex, at, err));
    /* Where the pattern starts with its plain text, or at the start of the subject, PCRE2 does as well alone. */
    if (regex.code && pattern.length > 0 && *pattern.bytes != '^') {
        regex_landmark landmark =
            regex_find_landmark((text_span){arena_copy(arena, pattern.bytes, pattern.length), pattern.length});
        regex.landmark = landmark.lead > 0 ? landmark : regex.landmark;
    }
    *out = regex.code ? keep(arena, regex, pattern, is_used_often) : NULL;
    return true;
}

size_t regex_group_count(const silt_regex *regex) {
    return regex->group_count;
}

static void clear_cached(void *resource) {
    cached_regex *entry = resource;
    pcre2_code_free(entry->regex.code);
    buffer_free(&entry->pattern);
    *entry = (cached_regex){0};
}

static void free_matcher(void *resource) {
    matcher *m = resource;
    pcre2_match_data_free(m->data);
    pcre2_match_context_free(m->context);
    pcre2_jit_stack_free(m->stack);
}

static void make_room_for_groups(matcher *m, uint32_t group_count) {
    pcre2_match_data_free(m->data);
    m->data = pcre2_match_data_create(group_count + 1, NULL);
    if (!m->data)
        silt_die("out of memory");
    m->offsets = pcre2_get_ovector_pointer(m->data);
    m->group_count = group_count;
}

static matcher *matcher_new(silt_arena *arena) {
    matcher *m = ARENA_NEW(arena, matcher);
    m->context = pcre2_match_context_create(NULL);
    m->stack = pcre2_jit_stack_create(FIRST_STACK_BYTES, MATCH_MEMORY_LIMIT, NULL);
    if (!m->context)
        silt_die("out of memory");
    make_room_for_groups(m, 0);
    pcre2_set_match_limit(m->context, MATCH_STEP_LIMIT);
    pcre2_set_heap_limit(m->context, MATCH_MEMORY_LIMIT >> 10);
    pcre2_jit_stack_assign(m->context, NULL, m->stack);
    arena_defer(arena, free_matcher, m);
    return m;
}

static inline matcher *matcher_of(const silt_call *call) {
    if (UNLIKELY(!call->state->data))
        call->state->data = matcher_new(call->state->arena);
    return call->state->data;
}

static bool is_cached_as(const cached_regex *entry, text_span pattern) {
    return entry && entry->use_count && span_equal((text_span){entry->pattern.data, entry->pattern.length}, pattern);
}

bool regex_for_row(const silt_call *call, text_span pattern, const silt_regex **out) {
    cached_regex **set = matcher_of(call)->cache[hash_bytes(pattern.bytes, pattern.length) % CACHE_SETS];
    if (!is_cached_as(set[0], pattern)) {
        cached_regex *older = set[1];
        if (!older) {
            older = ARENA_NEW(call->state->arena, cached_regex);
            arena_defer(call->state->arena, clear_cached, older);
        }
        set[1] = set[0];
        set[0] = older;
    }
    cached_regex *entry = set[0];
    if (!is_cached_as(entry, pattern)) {
        clear_cached(entry);
        TRY(compile_java(pattern, &entry->regex, call->expr->at, call->err));
        buffer_append(&entry->pattern, pattern.bytes, pattern.length);
        entry->regex.shown = buffer_string(&entry->pattern);
    }
    if (++entry->use_count == USES_BEFORE_JIT && entry->regex.code)
        make_machine_code(&entry->regex);
    *out = entry->regex.code ? &entry->regex : NULL;
    return true;
}

static bool fail_to_match(const silt_call *call, const regex_search *search) {
    text_span shown = span_of_string(search->regex->shown);
    error_set(call->err, SILT_LIMIT, call->expr->at, "pattern '%.*s' takes too much work to match a text of %zu bytes",
              (int)span_skip_characters(shown, MAX_SHOWN), shown.bytes, search->text.length);
    return silt_hint(call->err, "Avoid a repetition inside another, such as (a+)+.");
}

/* Moves `next` to the first place where a match can start. False if there is none. */
static inline bool skip_to_landmark(const regex_landmark *landmark, text_span text, size_t *next) {
    const char *found = scan_find(span_from(text, *next), landmark->text);
    if (!found || landmark->lead == SIZE_MAX)
        return found != NULL;
    size_t start = (size_t)(found - text.bytes);
    for (size_t lead = landmark->lead; lead > 0 && start > *next;)
        lead -= !byte_continues_character(text.bytes[--start]);
    *next = start;
    return true;
}

bool regex_find(const silt_call *call, regex_search *search) {
    const silt_regex *regex = search->regex;
    text_span text = search->text;
    search->is_found = false;
    if (search->next > text.length ||
        (regex->landmark.text.length && !skip_to_landmark(&regex->landmark, text, &search->next)))
        return true;
    matcher *m = matcher_of(call);
    if (UNLIKELY(regex->group_count > m->group_count))
        make_room_for_groups(m, regex->group_count);
    int result = (regex->is_machine_code ? pcre2_jit_match : pcre2_match)(
        regex->code, (PCRE2_SPTR)text.bytes, text.length, search->next, PCRE2_NO_UTF_CHECK, m->data, m->context);
    if (result < 0)
        return result == PCRE2_ERROR_NOMATCH || fail_to_match(call, search);
    search->is_found = true;
    search->offsets = m->offsets;
    search->next = m->offsets[1];
    if (m->offsets[0] >= m->offsets[1])
        search->next += search->next < text.length ? span_character_width(span_from(text, search->next)) : 1;
    return true;
}

bool regex_match(const silt_call *call, const silt_regex *regex, text_span text, bool *is_match) {
    regex_search search = {.regex = regex, .text = text};
    TRY(regex_find(call, &search));
    *is_match = search.is_found;
    return true;
}
