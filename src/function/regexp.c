/* Functions of Java's regular expressions. As in Flink, a pattern that is not valid gives NULL. */
#include "function/by_row.h"
#include "function/nested.h"
#include "function/regex.h"

enum { MAX_PATTERNS = 2 };

/* For the arguments from the second on. */
typedef struct {
    bool is_constant[MAX_PATTERNS];
    const silt_regex *regexes[MAX_PATTERNS];
} known_patterns;

static bool bind_patterns(silt_bind *bind, int count) {
    known_patterns known = {0};
    for (int i = 0; i < count; i++) {
        const silt_value *pattern = bind_constant(bind, 1 + i);
        known.is_constant[i] = pattern != NULL;
        if (pattern)
            TRY(regex_compile_java(bind->arena, span_of(&pattern->text), true, bind->at, &known.regexes[i], bind->err));
    }
    BIND_DATA(bind, known);
    return true;
}

static bool bind_pattern(silt_bind *bind) {
    return bind_patterns(bind, 1);
}

static inline bool regex_of_argument(const silt_call *call, int arg, size_t row, const silt_regex **out) {
    const known_patterns *known = call->data;
    *out = known->regexes[arg - 1];
    return known->is_constant[arg - 1] || regex_for_row(call, call_text(call, arg, row), out);
}

/* Finds the first match, unless the search is left with no regex. */
static inline bool start_search(const silt_call *call, size_t row, regex_search *search) {
    *search = (regex_search){.text = call_text(call, 0, row)};
    TRY(regex_of_argument(call, 1, row, &search->regex));
    return !search->regex || regex_find(call, search);
}

static bool matches(const silt_call *call, silt_column *out) {
    for (size_t i = 0; i < call->row_count; i++) {
        regex_search search;
        TRY(start_search(call, i, &search));
        out->booleans[i] = search.is_found && call->args[1].texts[i].length > 0;
    }
    return true;
}

static bool extract(const silt_call *call, silt_column *out) {
    out->nulls = arena_alloc(call->arena, call->row_count);
    for (size_t i = 0; i < call->row_count; i++) {
        regex_search search;
        TRY(start_search(call, i, &search));
        size_t group = call->arg_count > 2 ? (size_t)call->args[2].i64[i] : 0;
        text_span part = {0};
        if (search.is_found && group <= regex_group_count(search.regex))
            part = regex_group(&search, group);
        out->nulls[i] = !part.bytes;
        out->texts[i] = part.bytes ? span_view(search.text, part) : (silt_text){.words = {0, 0}};
    }
    return true;
}

ROW_KERNEL(extract_all) {
    regex_search search;
    TRY(start_search(row->call, row->index, &search));
    size_t group = row->call->arg_count > 2 ? (size_t)row_integer(row, 2) : 1;
    if (!search.regex || group > regex_group_count(search.regex))
        return true;
    value_list parts = {0};
    while (search.is_found) {
        text_span part = regex_group(&search, group);
        TRY(row_push(row, &parts, part.bytes ? span_value(part) : NULL_VALUE) && regex_find(row->call, &search));
    }
    return row_give_items(row, parts.items, parts.count, out);
}

ROW_KERNEL(count_matches) {
    regex_search search;
    TRY(start_search(row->call, row->index, &search));
    for (out->is_null = !search.regex; search.is_found; out->i64++)
        TRY(regex_find(row->call, &search));
    return true;
}

ROW_KERNEL(locate_match) {
    regex_search search;
    TRY(start_search(row->call, row->index, &search));
    out->is_null = !search.regex;
    if (search.is_found)
        out->i64 = 1 + (int64_t)utf8_count_characters(search.text.bytes, search.offsets[0]);
    return true;
}

ROW_KERNEL(replace_matches) {
    regex_search search;
    TRY(start_search(row->call, row->index, &search));
    if (!search.is_found) {
        *out = search.regex ? row_value(row, 0) : NULL_VALUE;
        return true;
    }
    size_t copied = 0;
    while (search.is_found) {
        TRY(row_append(row, (text_span){search.text.bytes + copied, search.offsets[0] - copied}));
        copied = search.offsets[1];
        TRY(row_append(row, row_text(row, 2)) && regex_find(row->call, &search));
    }
    return row_append(row, span_from(search.text, copied)) && row_give_text(row, out);
}

/* As String.split, where an empty match at the very start cuts nothing off. */
static bool find_separator(const silt_call *call, regex_search *search) {
    TRY(regex_find(call, search));
    return !search->is_found || search->offsets[1] > 0 || regex_find(call, search);
}

static bool push_entry(call_row *row, const silt_regex *separator, text_span pair, value_list *items) {
    regex_search search = {.regex = separator, .text = pair};
    TRY(find_separator(row->call, &search));
    text_span key = {pair.bytes, search.is_found ? search.offsets[0] : pair.length};
    return row_push(row, items, span_value(key)) &&
           row_push(row, items, search.is_found ? span_value(span_from(pair, search.offsets[1])) : NULL_VALUE);
}

ROW_KERNEL(text_to_map) {
    const silt_call *call = row->call;
    regex_search pairs = {.text = row_text(row, 0)};
    const silt_regex *key_separator;
    TRY(regex_of_argument(call, 1, row->index, &pairs.regex) && regex_of_argument(call, 2, row->index, &key_separator));
    if (!pairs.regex || !key_separator) {
        text_span wrong = row_text(row, pairs.regex ? 2 : 1);
        return call_fail(call, SILT_BAD_PARAMETER, "the separator '%s' of STR_TO_MAP is not a regular expression",
                         excerpt_of(wrong.bytes, wrong.bytes + wrong.length).text);
    }
    value_list items = {0};
    size_t kept = 0; /* Empty pairs at the end are dropped. */
    for (size_t start = 0; start < pairs.text.length;) {
        TRY(find_separator(call, &pairs));
        text_span pair = {pairs.text.bytes + start, (pairs.is_found ? pairs.offsets[0] : pairs.text.length) - start};
        start = pairs.is_found ? pairs.offsets[1] : pairs.text.length;
        TRY(push_entry(row, key_separator, pair, &items));
        kept = pair.length > 0 ? items.count : kept;
    }
    return row_give_items(row, items.items, map_merge_keys(call->expr->type, items.items, kept), out);
}

static bool bind_text_to_map(silt_bind *bind) {
    if (bind->arg_count == 3)
        return bind_patterns(bind, 2);
    const silt_expr *comma = expr_constant(bind->arena, &type_string, span_value(span_of_string(",")), NO_SPAN);
    const silt_expr *equals = expr_constant(bind->arena, &type_string, span_value(span_of_string("=")), NO_SPAN);
    const silt_expr *args[] = {bind->args[0], comma, equals};
    return expr_call(bind->env, "STR_TO_MAP", args, 3, bind->at, &bind->replacement, bind->err);
}

#define SEARCHING(function) .flags = FUNCTION_COSTLY | FUNCTION_CAN_FAIL, .kernel = (function), .bind = bind_pattern

const silt_function regexp_functions[] = {
    {.name = "REGEXP",
     .signature = "(text STRING, pattern STRING) -> BOOLEAN",
     SEARCHING(matches),
     .summary = "Whether the pattern matches anywhere. FALSE if it is empty or not valid.",
     .example = "REGEXP('order 17', '\\d+')",
     .example_result = "TRUE"},
    {.name = "REGEXP_EXTRACT",
     .signature = "(text STRING, pattern STRING [, group INTEGER]) -> STRING",
     SEARCHING(extract),
     .summary = "That group of the first match, by default the whole match, or NULL.",
     .example = "REGEXP_EXTRACT('took 35ms', '(\\d+)ms', 1)",
     .example_result = "35"},
    {.name = "REGEXP_EXTRACT_ALL",
     .signature = "(text STRING, pattern STRING [, group INTEGER]) -> ARRAY<STRING>",
     SEARCHING(extract_all),
     .summary = "That group of every match, by default group 1. NULL if the pattern has no such group.",
     .example = "REGEXP_EXTRACT_ALL('1+22', '(\\d+)')",
     .example_result = "[1, 22]"},
    {.name = "REGEXP_SUBSTR",
     .signature = "(text STRING, pattern STRING) -> STRING",
     SEARCHING(extract),
     .summary = "The first match, or NULL.",
     .example = "REGEXP_SUBSTR('took 35ms', '\\d+')",
     .example_result = "35"},
    {.name = "REGEXP_COUNT",
     .signature = "(text STRING, pattern STRING) -> INT",
     SEARCHING(count_matches),
     .summary = "The number of matches.",
     .example = "REGEXP_COUNT('1+22', '\\d')",
     .example_result = "3"},
    {.name = "REGEXP_INSTR",
     .signature = "(text STRING, pattern STRING) -> INT",
     SEARCHING(locate_match),
     .summary = "Where the first match starts, counting from 1, or 0.",
     .example = "REGEXP_INSTR('took 35ms', '\\d')",
     .example_result = "6"},
    {.name = "REGEXP_REPLACE",
     .signature = "(text STRING, pattern STRING, replacement STRING) -> STRING",
     SEARCHING(replace_matches),
     .summary = "The text with every match replaced. The replacement is taken literally, also $1.",
     .example = "REGEXP_REPLACE('1+22', '\\d+', 'n')",
     .example_result = "n+n"},
    {.name = "STR_TO_MAP",
     .signature = "(text STRING) -> MAP<STRING, STRING>",
     .bind = bind_text_to_map,
     .summary = "The map that the text spells as key=value,key=value.",
     .example = "STR_TO_MAP('a=1,b')",
     .example_result = "{a=1, b=NULL}"},
    {.name = "STR_TO_MAP",
     .signature = "(text STRING, between_pairs STRING, after_key STRING) -> MAP<STRING, STRING>",
     .flags = FUNCTION_COSTLY | FUNCTION_CAN_FAIL,
     .kernel = text_to_map,
     .bind = bind_text_to_map,
     .summary = "The same with other separators, which are regular expressions.",
     .example = "STR_TO_MAP('a:1; b:2', ';\\s*', ':')",
     .example_result = "{a=1, b=2}"},
    {0},
};
