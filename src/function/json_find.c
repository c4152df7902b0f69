/* Follows a JSON path. Plain keys and indexes are followed while the document is checked, so most paths take one pass.
 * The first other step gets a checked value, and goes through its parts. */
#include "function/json_path.h"

#include "column/parse.h"
#include "column/print.h"

enum { MAX_FOUND = 1 << 22, WORK_PER_BYTE = 1000, LEAST_WORK = 1 << 24 };

typedef struct {
    silt_arena *arena;
    text_span document;
    int64_t work_left; /* In bytes read. Descents and filters multiply one another's work. */
} search;

typedef VECTOR(json_token) token_list;

/* A member of an object, or an element of an array. */
typedef struct {
    json_token key, value;
} child;

typedef VECTOR(child) child_list;

typedef struct {
    search *search;
    const json_path *path;
    token_list found;
} walk;

static json_outcome find(search *s, const json_path *path, text_span text, json_token *out);
static void visit(walk *w, size_t step, const json_token *value);

static text_span span_of_token(const json_token *token) {
    return (text_span){token->start, (size_t)(token->end - token->start)};
}

text_span json_token_text(const json_token *token, silt_arena *arena) {
    text_span text = span_of_token(token);
    if (token->kind != JSON_STRING)
        return text;
    if (token->has_escapes) {
        char *bytes = arena_alloc(arena, text.length);
        const char *end = json_unescape(token, bytes);
        if (end)
            return (text_span){bytes, (size_t)(end - bytes)};
    }
    return (text_span){text.bytes + 1, text.length - 2};
}

static bool is_finished(json_cursor *cursor) {
    json_peek(cursor);
    return cursor->at == cursor->end;
}

bool json_read_whole(text_span text, json_token *out) {
    json_cursor cursor = {.at = text.bytes, .end = text.bytes + text.length};
    return json_read(&cursor, 0, out) && is_finished(&cursor);
}

static bool spend(search *s, size_t bytes) {
    s->work_left -= (int64_t)bytes;
    return s->work_left >= 0;
}

/* Release with free(). */
static child_list children_of(search *s, const json_token *value) {
    child_list children = {0};
    if (value->kind < JSON_ARRAY || !spend(s, span_of_token(value).length))
        return children;
    json_cursor cursor = json_cursor_inside(value);
    child next = {0};
    while ((value->kind == JSON_OBJECT ? json_next_member(&cursor, &next.key) : json_next_element(&cursor)) &&
           json_read(&cursor, 0, &next.value))
        VECTOR_PUSH(&children, next);
    return children;
}

static json_token token_from(search *s, const silt_buffer *text, json_kind kind) {
    const char *start = arena_copy(s->arena, text->data, text->length);
    spend(s, text->length);
    return (json_token){start, start + text->length, kind, false};
}

static bool read_operand(search *s, const json_operand *operand, const json_token *current, json_token *out) {
    *out = operand->literal;
    if (!operand->path)
        return true;
    text_span text = operand->path->is_from_root ? s->document : span_of_token(current);
    return spend(s, text.length) && find(s, operand->path, text, out) == JSON_FOUND;
}

static unsigned order_of(search *s, const json_token *a, const json_token *b) {
    text_span left = json_token_text(a, s->arena);
    text_span right = json_token_text(b, s->arena);
    silt_value x = {.text = text_view(left.bytes, left.length)};
    silt_value y = {.text = text_view(right.bytes, right.length)};
    const silt_type *type = &type_string;
    if (a->kind == JSON_NUMBER || b->kind == JSON_NUMBER) {
        static const silt_type wide_integer = {TYPE_DECIMAL, STORAGE_I128, DECIMAL_MAX_PRECISION};
        if (parse_value(&type_double, left.bytes, left.length, NULL, &x) != PARSE_OK ||
            parse_value(&type_double, right.bytes, right.length, NULL, &y) != PARSE_OK)
            return ORDER_NONE;
        /* Long identifiers can be one double and still differ. */
        silt_value exact[2];
        type = &type_double;
        if (x.f64 == y.f64 && parse_value(&wide_integer, left.bytes, left.length, NULL, &exact[0]) == PARSE_OK &&
            parse_value(&wide_integer, right.bytes, right.length, NULL, &exact[1]) == PARSE_OK) {
            type = &wide_integer;
            x = exact[0];
            y = exact[1];
        }
    } else if (a->kind != b->kind || (a->kind != JSON_STRING && !span_equal(left, right))) {
        return ORDER_NONE;
    }
    int order = value_compare(type, &x, &y);
    if (order == 0)
        return ORDER_EQUAL;
    return order < 0 ? ORDER_LESS : ORDER_GREATER;
}

static bool compares(search *s, const json_filter *filter, const json_token *current) {
    json_token left;
    json_token right;
    bool has_left = read_operand(s, &filter->left, current, &left);
    if (filter->kind == FILTER_EXISTS)
        return has_left;
    bool has_both = has_left && read_operand(s, &filter->right, current, &right);
    return (filter->orders & (has_both ? order_of(s, &left, &right) : ORDER_NONE)) != 0;
}

static bool passes(search *s, const json_filter *filter, const json_token *current) {
    switch (filter->kind) {
    case FILTER_OR:
        return passes(s, filter->first, current) || passes(s, filter->second, current);
    case FILTER_AND:
        return passes(s, filter->first, current) && passes(s, filter->second, current);
    case FILTER_NOT:
        return !passes(s, filter->first, current);
    default: {
        arena_mark mark = arena_here(s->arena);
        bool result = compares(s, filter, current);
        arena_rewind(s->arena, mark);
        return result;
    }
    }
}

/* Of two members with one key, the later counts. */
static const child *member_named(search *s, const child_list *members, text_span key) {
    for (size_t i = members->count; i > 0; i--) {
        if (span_equal(json_token_text(&members->items[i - 1].key, s->arena), key))
            return &members->items[i - 1];
    }
    return NULL;
}

/* Several keys at the end of a path make an object of those members. */
static void visit_keys(walk *w, size_t step, const child_list *members) {
    const json_step *current = &w->path->steps.items[step];
    bool makes_object = current->keys.count > 1 && step + 1 == w->path->steps.count;
    SCOPED(buffer_free) silt_buffer object = {0};
    for (size_t i = 0; i < current->keys.count; i++) {
        const child *member = member_named(w->search, members, current->keys.items[i]);
        if (member && !makes_object) {
            visit(w, step + 1, &member->value);
        } else if (member && spend(w->search, (size_t)(member->value.end - member->key.start))) {
            buffer_put(&object, object.length ? ',' : '{');
            buffer_append(&object, member->key.start, (size_t)(member->value.end - member->key.start));
        }
    }
    if (makes_object) {
        buffer_puts(&object, object.length ? "}" : "{}");
        json_token token = token_from(w->search, &object, JSON_OBJECT);
        visit(w, step + 1, &token);
    }
}

static void visit_elements(walk *w, size_t step, const child_list *elements) {
    const json_step *current = &w->path->steps.items[step];
    const int64_t *indexes = current->indexes.items;
    int64_t count = (int64_t)elements->count;
    if (current->kind == STEP_SLICE) {
        int64_t end = indexes[1] < 0 ? indexes[1] + count : MIN(indexes[1], count);
        for (int64_t i = indexes[0] < 0 ? MAX(indexes[0] + count, 0) : indexes[0]; i < end; i++)
            visit(w, step + 1, &elements->items[i].value);
        return;
    }
    for (size_t i = 0; i < current->indexes.count; i++) {
        int64_t index = indexes[i] < 0 ? indexes[i] + count : indexes[i];
        if (index >= 0 && index < count)
            visit(w, step + 1, &elements->items[index].value);
    }
}

static void visit_length(walk *w, size_t step, size_t length) {
    char *digits = arena_alloc(w->search->arena, PRINT_MAX_SCALAR);
    json_token token = {digits, print_integer(digits, (int64_t)length), JSON_NUMBER, false};
    visit(w, step + 1, &token);
}

static void visit_container(walk *w, size_t step, const json_token *value, const child_list *children) {
    const json_step *current = &w->path->steps.items[step];
    bool is_object = value->kind == JSON_OBJECT;
    switch (current->kind) {
    case STEP_KEYS:
        if (is_object)
            visit_keys(w, step, children);
        break;
    case STEP_INDEXES:
    case STEP_SLICE:
        if (!is_object)
            visit_elements(w, step, children);
        break;
    case STEP_LENGTH:
        visit_length(w, step, children->count);
        break;
    case STEP_DESCEND:
        /* The elements of an array meet a filter on their own way down. */
        if (is_object || current[1].kind != STEP_FILTER)
            visit(w, step + 1, value);
        for (size_t i = 0; i < children->count; i++)
            visit(w, step, &children->items[i].value);
        break;
    case STEP_FILTER:
    case STEP_ALL:
        if (is_object && current->filter && passes(w->search, current->filter, value))
            visit(w, step + 1, value);
        for (size_t i = 0; i < children->count && !(is_object && current->filter); i++) {
            if (!current->filter || passes(w->search, current->filter, &children->items[i].value))
                visit(w, step + 1, &children->items[i].value);
        }
        break;
    }
}

static void visit(walk *w, size_t step, const json_token *value) {
    if (w->found.count == MAX_FOUND)
        w->search->work_left = -1;
    if (!spend(w->search, 1))
        return;
    if (step == w->path->steps.count) {
        ARENA_PUSH(w->search->arena, &w->found, *value);
    } else if (value->kind >= JSON_ARRAY) {
        child_list children = children_of(w->search, value);
        visit_container(w, step, value, &children);
        free(children.items);
    }
}

static bool is_plain(const json_step *step) {
    return step->keys.count == 1 || (step->indexes.count == 1 && step->indexes.items[0] >= 0);
}

/* Checks the next value, and follows the plain steps from `step` to `end` into it. `out` is left with no start if
 * they lead nowhere. */
static bool follow(json_cursor *cursor, int depth, const json_step *step, const json_step *end, silt_arena *arena,
                   json_token *out) {
    if (step == end)
        return json_read(cursor, depth, out);
    out->start = NULL;
    json_token item;
    bool is_key = step->kind == STEP_KEYS;
    if (json_peek(cursor) != (is_key ? '{' : '['))
        return json_read(cursor, depth, &item);
    json_enter(cursor);
    for (int64_t index = 0; is_key ? json_next_member(cursor, &item) : json_next_element(cursor); index++) {
        bool is_wanted =
            is_key ? span_equal(json_token_text(&item, arena), step->keys.items[0]) : index == step->indexes.items[0];
        TRY(is_wanted ? follow(cursor, depth + 1, step + 1, end, arena, out) : json_read(cursor, depth + 1, &item));
    }
    return !cursor->problem;
}

static json_outcome gather(search *s, const token_list *found, json_token *out) {
    SCOPED(buffer_free) silt_buffer array = {0};
    buffer_put(&array, '[');
    for (size_t i = 0; i < found->count; i++) {
        text_span text = span_of_token(&found->items[i]);
        if (array.length + text.length > TEXT_MAX_BYTES)
            return JSON_TOO_MUCH;
        buffer_puts(&array, i ? "," : "");
        buffer_append(&array, text.bytes, text.length);
    }
    buffer_put(&array, ']');
    *out = token_from(s, &array, JSON_ARRAY);
    return JSON_FOUND;
}

static json_outcome find(search *s, const json_path *path, text_span text, json_token *out) {
    const json_step *steps = path->steps.items;
    size_t plain_count = 0;
    while (plain_count < path->steps.count && is_plain(&steps[plain_count]))
        plain_count++;
    json_cursor cursor = {.at = text.bytes, .end = text.bytes + text.length};
    if (!follow(&cursor, 0, steps, plain_count ? steps + plain_count : steps, s->arena, out) || !is_finished(&cursor))
        return JSON_MALFORMED;
    if (plain_count == path->steps.count)
        return out->start ? JSON_FOUND : JSON_NOT_FOUND;
    if (!out->start && !(path->is_lax && path->is_plural))
        return JSON_NOT_FOUND;
    walk w = {.search = s, .path = path};
    if (out->start)
        visit(&w, plain_count, out);
    if (s->work_left < 0)
        return JSON_TOO_MUCH;
    if (path->is_plural)
        return gather(s, &w.found, out);
    if (w.found.count == 0)
        return JSON_NOT_FOUND;
    *out = w.found.items[0];
    return JSON_FOUND;
}

json_outcome json_path_find(const json_path *path, text_span document, silt_arena *arena, json_token *out) {
    search s = {arena, document, LEAST_WORK + WORK_PER_BYTE * (int64_t)document.length};
    return find(&s, path, document, out);
}
