/* Compiles a JSON path. */
#include "function/json_path.h"

#include "column/spelling.h"

enum { MAX_PARTS = 200 }; /* Steps and conditions. It bounds recursion, here and in a search. */

typedef struct {
    spelling in;
    silt_arena *arena;
    int part_count;
} path_parser;

static bool parse_steps(path_parser *p, json_path *path, bool is_in_filter);
static const json_filter *parse_alternatives(path_parser *p);

static void skip_blanks(path_parser *p) {
    while (!at_end(&p->in) && is_blank(*p->in.next))
        p->in.next++;
}

static bool take_symbol(path_parser *p, const char *symbol) {
    skip_blanks(p);
    return take_word(&p->in, symbol);
}

static bool is_at_any(const path_parser *p, const char *bytes) {
    return !at_end(&p->in) && *p->in.next && strchr(bytes, *p->in.next);
}

static bool take_quoted(path_parser *p, text_span *out) {
    skip_blanks(p);
    TRY(is_at_any(p, "'\""));
    char quote = *p->in.next++;
    char *bytes = arena_alloc(p->arena, (size_t)(p->in.end - p->in.next));
    *out = (text_span){bytes, 0};
    while (!take(&p->in, quote)) {
        take(&p->in, '\\');
        TRY(!at_end(&p->in));
        bytes[out->length++] = *p->in.next++;
    }
    return true;
}

static bool take_index(path_parser *p, int64_t *out) {
    bool is_negative = take_symbol(p, "-");
    int number;
    TRY(take_number(&p->in, 1, 9, &number));
    *out = is_negative ? -number : number;
    return true;
}

static bool parse_operand(path_parser *p, json_operand *operand) {
    skip_blanks(p);
    if (is_at_any(p, "@$")) {
        json_path *path = ARENA_NEW(p->arena, json_path);
        path->is_from_root = *p->in.next++ == '$';
        operand->path = path;
        return parse_steps(p, path, true);
    }
    if (is_at_any(p, "'\"")) {
        text_span text;
        TRY(take_quoted(p, &text));
        char *quoted = arena_zeroed(p->arena, text.length + 2); /* Its quotes are never looked at. */
        operand->literal = (json_token){quoted, put_span(quoted + 1, text) + 1, JSON_STRING, false};
        return true;
    }
    json_cursor cursor = {.at = p->in.next, .end = p->in.end};
    TRY(json_read(&cursor, 0, &operand->literal));
    p->in.next = cursor.at;
    return true;
}

static const json_filter *new_filter(path_parser *p, json_filter filter) {
    return arena_copy(p->arena, &filter, sizeof filter);
}

static const json_filter *parse_condition(path_parser *p) {
    static const struct {
        const char *symbol;
        unsigned orders;
    } comparisons[] = {{"==", ORDER_EQUAL},
                       {"!=", ORDER_LESS | ORDER_GREATER | ORDER_NONE},
                       {"<=", ORDER_LESS | ORDER_EQUAL},
                       {">=", ORDER_GREATER | ORDER_EQUAL},
                       {"<", ORDER_LESS},
                       {">", ORDER_GREATER}};
    if (++p->part_count > MAX_PARTS)
        return NULL;
    if (take_symbol(p, "!")) {
        const json_filter *negated = parse_condition(p);
        return negated ? new_filter(p, (json_filter){.kind = FILTER_NOT, .first = negated}) : NULL;
    }
    if (take_symbol(p, "(")) {
        const json_filter *inner = parse_alternatives(p);
        return take_symbol(p, ")") ? inner : NULL;
    }
    json_filter filter = {.kind = FILTER_COMPARE};
    if (!parse_operand(p, &filter.left))
        return NULL;
    for (size_t i = 0; i < COUNT_OF(comparisons); i++) {
        filter.orders = comparisons[i].orders;
        if (take_symbol(p, comparisons[i].symbol))
            return parse_operand(p, &filter.right) ? new_filter(p, filter) : NULL;
    }
    filter.kind = FILTER_EXISTS;
    return filter.left.path ? new_filter(p, filter) : NULL;
}

static const json_filter *parse_chain(path_parser *p, json_filter_kind kind) {
    const json_filter *first = kind == FILTER_OR ? parse_chain(p, FILTER_AND) : parse_condition(p);
    if (!first || !take_symbol(p, kind == FILTER_OR ? "||" : "&&"))
        return first;
    const json_filter *second = parse_chain(p, kind);
    return second ? new_filter(p, (json_filter){.kind = kind, .first = first, .second = second}) : NULL;
}

static const json_filter *parse_alternatives(path_parser *p) {
    return parse_chain(p, FILTER_OR);
}

static bool parse_indexes(path_parser *p, json_step *step) {
    int64_t index = 0;
    bool has_index = take_index(p, &index);
    ARENA_PUSH(p->arena, &step->indexes, index);
    step->kind = take_symbol(p, ":") ? STEP_SLICE : STEP_INDEXES;
    if (step->kind == STEP_SLICE) {
        if (!take_index(p, &index))
            index = INT64_MAX;
        ARENA_PUSH(p->arena, &step->indexes, index);
        return true;
    }
    while (take_symbol(p, ",")) {
        TRY(take_index(p, &index) && ++p->part_count <= MAX_PARTS);
        ARENA_PUSH(p->arena, &step->indexes, index);
    }
    return has_index;
}

static bool parse_brackets(path_parser *p, json_step *step) {
    if (take_symbol(p, "*")) {
        step->kind = STEP_ALL;
    } else if (take_symbol(p, "?")) {
        *step = (json_step){.kind = STEP_FILTER, .filter = parse_alternatives(p)};
        TRY(step->filter);
    } else if (is_at_any(p, "'\"")) {
        do {
            text_span key;
            TRY(take_quoted(p, &key) && ++p->part_count <= MAX_PARTS);
            ARENA_PUSH(p->arena, &step->keys, key);
        } while (take_symbol(p, ","));
    } else {
        TRY(parse_indexes(p, step));
    }
    return take_symbol(p, "]");
}

static bool parse_step(path_parser *p, json_step *step, bool is_in_filter) {
    if (take(&p->in, '['))
        return parse_brackets(p, step);
    if (take(&p->in, '*')) {
        step->kind = STEP_ALL;
    } else if (take_word(&p->in, "length()") || take_word(&p->in, "size()")) {
        step->kind = STEP_LENGTH;
    } else {
        text_span key = {p->in.next, 0};
        for (; !at_end(&p->in) && !is_at_any(p, is_in_filter ? ".[ ()]<>=!&|" : ".[ ("); p->in.next++)
            key.length++;
        ARENA_PUSH(p->arena, &step->keys, key);
        return key.length > 0;
    }
    return true;
}

static bool add_step(path_parser *p, json_path *path, json_step step) {
    path->is_plural |=
        step.indexes.count > 1 || step.kind == STEP_ALL || step.kind == STEP_DESCEND || step.kind == STEP_FILTER;
    ARENA_PUSH(p->arena, &path->steps, step);
    return ++p->part_count <= MAX_PARTS;
}

static bool parse_steps(path_parser *p, json_path *path, bool is_in_filter) {
    while (is_at_any(p, ".[")) {
        if (path->steps.count > 0)
            path->is_plural |= path->steps.items[path->steps.count - 1].keys.count > 1;
        if (take_word(&p->in, ".."))
            TRY(add_step(p, path, (json_step){.kind = STEP_DESCEND}));
        else
            take(&p->in, '.');
        json_step step = {.kind = STEP_KEYS};
        TRY(parse_step(p, &step, is_in_filter) && add_step(p, path, step));
    }
    return true;
}

const json_path *json_path_compile(silt_arena *arena, text_span text) {
    enum { MAX_PATH_BYTES = 1 << 16 };
    if (text.length > MAX_PATH_BYTES)
        return NULL;
    path_parser p = {spelling_trimmed(arena_copy(arena, text.bytes, text.length), text.length), arena};
    json_path *path = ARENA_NEW(arena, json_path);
    path->is_lax = take_word(&p.in, "lax ");
    if (!path->is_lax)
        take_word(&p.in, "strict ");
    if (!take_symbol(&p, "$") && !take(&p.in, '@')) {
        json_step first = {.kind = STEP_KEYS};
        if (!parse_step(&p, &first, false) || !add_step(&p, path, first))
            return NULL;
    }
    return parse_steps(&p, path, false) && at_end(&p.in) ? path : NULL;
}
