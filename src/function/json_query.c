/* Functions that read JSON text. As in Flink, a path is strict unless it says lax: whatever keeps it from giving a
 * suitable value is then an error, for ON ERROR to deal with. For a lax path that is being empty. */
#include "column/parse.h"
#include "function/by_row.h"
#include "function/json_path.h"

typedef enum {
    GIVE_NULL,
    GIVE_ERROR,
    GIVE_DEFAULT,
    GIVE_ARRAY,
    GIVE_OBJECT,
    GIVE_TRUE,
    GIVE_FALSE,
    GIVE_UNKNOWN
} behaviour;
static const char *const behaviours[] = {"NULL", "ERROR", "DEFAULT", "EMPTY ARRAY", "EMPTY OBJECT",
                                         "TRUE", "FALSE", "UNKNOWN", NULL};

enum { WITHOUT, CONDITIONAL, UNCONDITIONAL };
typedef enum { ON_EMPTY, ON_ERROR } event;

typedef struct {
    bool is_path_constant;
    const json_path *path;
    int behaviours[2]; /* For each event. */
    int wrapper;
} query;

/* What a path gave. Without a value there is a problem, and the event that it counts as. */
typedef struct {
    json_token value;
    const char *problem;
    event event;
} answer;

/* A malformed path is for ON ERROR, as in Flink. But one with a filter or a function may be valid there. */
static bool compile_path(silt_arena *arena, text_span text, silt_span at, const json_path **out, silt_error *err) {
    *out = json_path_compile(arena, text);
    if (*out || !memchr(text.bytes, '(', text.length))
        return true;
    error_set(err, SILT_UNSUPPORTED, at, "JSON path '%s' is malformed or not supported",
              excerpt_of(text.bytes, text.bytes + text.length).text);
    return silt_hint(err, "A filter takes == != < <= > >= && || and !, and the only function is length().");
}

static bool ask(call_row *row, answer *out) {
    const query *q = row->call->data;
    const json_path *path = q->path;
    TRY(q->is_path_constant ||
        compile_path(&row->scratch, row_text(row, 1), row->call->expr->at, &path, row->call->err));
    *out = (answer){.problem = "the path is malformed", .event = ON_ERROR};
    if (!path)
        return true;
    json_outcome outcome = json_path_find(path, row_text(row, 0), &row->scratch, &out->value);
    if (outcome == JSON_TOO_MUCH)
        return call_fail(row->call, SILT_LIMIT, "the path of %s takes too much work on a document of %zu bytes",
                         row->call->expr->function->name, row_text(row, 0).length);
    out->event = path->is_lax ? ON_EMPTY : ON_ERROR;
    out->problem = outcome == JSON_MALFORMED ? "the text is not JSON" : "there is no value";
    if (outcome == JSON_FOUND && out->value.kind != JSON_NULL)
        out->problem = NULL;
    return true;
}

static bool give_instead(call_row *row, const answer *a, silt_value *out) {
    enum { FIRST_DEFAULT = 4 };
    const silt_call *call = row->call;
    behaviour chosen = (behaviour)((const query *)call->data)->behaviours[a->event];
    text_span document = row_text(row, 0);
    text_span path = row_text(row, 1);
    if (chosen == GIVE_ERROR)
        return call_fail(call, SILT_BAD_DATA, "%s cannot read '%s' of '%s': %s", call->expr->function->name,
                         excerpt_of(path.bytes, path.bytes + path.length).text,
                         excerpt_of(document.bytes, document.bytes + document.length).text, a->problem);
    if (chosen == GIVE_DEFAULT)
        *out = row_value(row, FIRST_DEFAULT + 2 * (int)a->event);
    else if (chosen == GIVE_TRUE || chosen == GIVE_FALSE)
        *out = (silt_value){.boolean = chosen == GIVE_TRUE};
    else if (chosen == GIVE_ARRAY && call->expr->type->id == TYPE_ARRAY)
        return row_give_items(row, NULL, 0, out);
    else if (chosen == GIVE_ARRAY || chosen == GIVE_OBJECT)
        *out = span_value(span_of_string(chosen == GIVE_ARRAY ? "[]" : "{}"));
    return true;
}

static bool bind_query(silt_bind *bind, int on_empty, int on_error, int wrapper) {
    const silt_value *path = bind_constant(bind, 1);
    query q = {.is_path_constant = path != NULL};
    TRY(!path || compile_path(bind->arena, span_of(&path->text), bind->at, &q.path, bind->err));
    TRY(bind_keyword(bind, on_error, behaviours, &q.behaviours[ON_ERROR]));
    TRY(!on_empty || bind_keyword(bind, on_empty, behaviours, &q.behaviours[ON_EMPTY]));
    TRY(!wrapper || bind_keyword(bind, wrapper, (const char *const[]){"WITHOUT", "CONDITIONAL", "UNCONDITIONAL", NULL},
                                 &q.wrapper));
    if (!path || q.behaviours[ON_EMPTY] == GIVE_ERROR || q.behaviours[ON_ERROR] == GIVE_ERROR)
        bind->flags |= FUNCTION_CAN_FAIL;
    if (bind->type->id == TYPE_ARRAY &&
        (q.behaviours[ON_EMPTY] == GIVE_OBJECT || q.behaviours[ON_ERROR] == GIVE_OBJECT))
        return silt_fail(bind->err, SILT_TYPE_MISMATCH, bind->at, "EMPTY OBJECT cannot be returned as an array");
    BIND_DATA(bind, q);
    return true;
}

ROW_KERNEL(json_exists) {
    answer a;
    TRY(ask(row, &a));
    if (a.problem && a.event == ON_ERROR)
        return give_instead(row, &a, out);
    *out = (silt_value){.boolean = !a.problem};
    return true;
}

static bool bind_exists(silt_bind *bind) {
    return bind_query(bind, 0, 2, 0);
}

ROW_KERNEL(json_value) {
    if (row_is_null(row, 0) || row_is_null(row, 1))
        return true;
    answer a;
    TRY(ask(row, &a));
    if (!a.problem && a.value.kind >= JSON_ARRAY)
        a.problem = "the value is an array or an object";
    if (a.problem)
        return give_instead(row, &a, out);
    const silt_type *type = row->call->expr->type;
    text_span text = json_token_text(&a.value, &row->scratch);
    text_span document = row_text(row, 0);
    silt_value value = {.i128 = 0};
    if (!type_is_string(type)) {
        if (parse_value(type, text.bytes, text.length, row->call->zone, &value) != PARSE_OK)
            return give_instead(row, &(answer){.problem = "the value is not of that type", .event = ON_ERROR}, out);
    } else if (a.value.kind == JSON_NUMBER) {
        json_write_number(&row->text, text);
        return row_give_text(row, out);
    } else if ((uintptr_t)text.bytes - (uintptr_t)document.bytes < document.length) {
        value.text = span_view(document, text);
    } else {
        value.text = text_copy(row->call->arena, text.bytes, text.length);
    }
    *out = value;
    return true;
}

static bool fail_returning(const silt_bind *bind) {
    return silt_fail(bind->err, SILT_TYPE_MISMATCH, bind->at, "%s cannot return %s", bind->function->name,
                     type_name(bind->arena, bind_type(bind, 2)));
}

static bool bind_value(silt_bind *bind) {
    const silt_type *type = bind_type(bind, 2);
    if (type_is_binary(type) || type->id < TYPE_BOOLEAN || type->id > TYPE_TIMESTAMP_LTZ)
        return fail_returning(bind);
    bind->type = type_is_string(type) ? &type_string : type;
    return bind_cast(bind, 4, bind->type) && bind_cast(bind, 6, bind->type) && bind_query(bind, 3, 5, 0);
}

/* A string loses its quotes, and anything else stays JSON. */
static bool give_elements(call_row *row, silt_value *out) {
    const char *start = arena_copy(&row->scratch, row->text.data, row->text.length);
    json_token token = {start, start + row->text.length};
    json_cursor cursor = json_cursor_inside(&token);
    value_list elements = {0};
    while (json_next_element(&cursor) && json_read(&cursor, 0, &token))
        TRY(row_push(row, &elements,
                     token.kind == JSON_NULL ? NULL_VALUE : span_value(json_token_text(&token, &row->scratch))));
    return row_give_items(row, elements.items, elements.count, out);
}

ROW_KERNEL(json_query) {
    if (row_is_null(row, 0) || row_is_null(row, 1))
        return true;
    answer a;
    TRY(ask(row, &a));
    int wrapper = ((const query *)row->call->data)->wrapper;
    bool wraps = wrapper == UNCONDITIONAL || (wrapper == CONDITIONAL && a.value.kind != JSON_ARRAY);
    bool gives_array = row->call->expr->type->id == TYPE_ARRAY;
    if (!a.problem && !wraps && a.value.kind < JSON_ARRAY)
        a.problem = "the value is not an array or an object";
    if (!a.problem && !wraps && gives_array && a.value.kind != JSON_ARRAY)
        a = (answer){.problem = "the value is not an array", .event = ON_ERROR};
    if (a.problem)
        return give_instead(row, &a, out);
    buffer_puts(&row->text, wraps ? "[" : "");
    json_compact(&a.value, &row->text);
    buffer_puts(&row->text, wraps ? "]" : "");
    return gives_array ? give_elements(row, out) : row_give_text(row, out);
}

static bool bind_json_query(silt_bind *bind) {
    const silt_type *type = bind_type(bind, 2);
    if (!type_is_string(type->id == TYPE_ARRAY ? type->fields[0].type : type))
        return fail_returning(bind);
    bind->type = type->id == TYPE_ARRAY ? type_array(bind->arena, &type_string) : &type_string;
    return bind_query(bind, 4, 5, 3);
}

ROW_KERNEL(is_json) {
    json_token token;
    bool is_valid = !row_is_null(row, 0) && json_read_whole(row_text(row, 0), &token);
    *out = (silt_value){.boolean = is_valid && (*(const unsigned *)row->call->data >> token.kind & 1)};
    return true;
}

static bool bind_is_json(silt_bind *bind) {
    static const unsigned kinds[] = {~0U, (1U << JSON_ARRAY) - 1, 1U << JSON_ARRAY, 1U << JSON_OBJECT};
    int index;
    TRY(bind_keyword(bind, 1, (const char *const[]){"VALUE", "SCALAR", "ARRAY", "OBJECT", NULL}, &index));
    bind->data = &kinds[index];
    return true;
}

ROW_KERNEL(json_unquote) {
    text_span text = row_text(row, 0);
    json_token token;
    bool is_quoted =
        json_read_whole(text, &token) && token.kind == JSON_STRING && (size_t)(token.end - token.start) == text.length;
    *out = span_value(is_quoted ? json_token_text(&token, row->call->arena) : text);
    return true;
}

const silt_function json_query_functions[] = {
    {.name = "IS JSON",
     .signature = "(text STRING, kind KEYWORD) -> BOOLEAN",
     .flags = FUNCTION_OPERATOR | FUNCTION_COSTLY | FUNCTION_TAKES_NULL,
     .kernel = is_json,
     .bind = bind_is_json,
     .summary = "Whether the text is a JSON VALUE (the default), SCALAR, ARRAY or OBJECT. FALSE for NULL.",
     .example = "'[1]' IS JSON ARRAY",
     .example_result = "TRUE"},
    {.name = "JSON_EXISTS",
     .signature = "(text STRING, path STRING, on_error KEYWORD) -> BOOLEAN",
     .flags = FUNCTION_COSTLY,
     .kernel = json_exists,
     .bind = bind_exists,
     .summary = "Whether the path leads to a value other than null. Takes FALSE (the default), TRUE, UNKNOWN or ERROR "
                "ON ERROR.",
     .example = "JSON_EXISTS('{\"a\": [1]}', '$.a[0]')",
     .example_result = "TRUE"},
    {.name = "JSON_VALUE",
     .signature = "(text STRING, path STRING, returning ANY, on_empty KEYWORD, if_empty ANY, on_error KEYWORD, "
                  "if_error ANY) -> ANY",
     .flags = FUNCTION_COSTLY | FUNCTION_TAKES_NULL,
     .kernel = json_value,
     .bind = bind_value,
     .summary = "The scalar at the path, as text or as RETURNING says. Takes NULL (the default), ERROR or DEFAULT x, "
                "ON EMPTY and ON ERROR.",
     .example = "JSON_VALUE('{\"a\": 1}', '$.b' RETURNING INT DEFAULT 0 ON ERROR)",
     .example_result = "0"},
    {.name = "JSON_QUERY",
     .signature =
         "(text STRING, path STRING, returning ANY, wrapper KEYWORD, on_empty KEYWORD, on_error KEYWORD) -> ANY",
     .flags = FUNCTION_COSTLY | FUNCTION_TAKES_NULL,
     .kernel = json_query,
     .bind = bind_json_query,
     .summary = "The array or object at the path, as text or RETURNING ARRAY<STRING>. Takes WITH [CONDITIONAL] ARRAY "
                "WRAPPER, and NULL (the default), ERROR, EMPTY ARRAY or EMPTY OBJECT, ON EMPTY and ON ERROR.",
     .example = "JSON_QUERY('[{\"a\": 1}, {\"a\": 2}]', '$[*].a')",
     .example_result = "[1,2]"},
    {.name = "JSON_UNQUOTE",
     .signature = "(text STRING) -> STRING",
     .flags = FUNCTION_COSTLY,
     .kernel = json_unquote,
     .summary = "The characters of a JSON string. Any other text stays as it is.",
     .example = "JSON_UNQUOTE('\"caf\\u00e9\"')",
     .example_result = "café"},
    {0},
};
