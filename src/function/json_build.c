/* Functions that make JSON text. As in Flink, the keys of every object are sorted, and the last of two alike stays. */
#include "base/base64.h"
#include "column/packed.h"
#include "column/print.h"
#include "function/by_row.h"
#include "function/json_path.h"

#include <math.h>

/* A value of a SQL type, or, with no type, text that is JSON already. */
typedef struct {
    silt_text key;
    const silt_type *type;
    silt_value value;
    size_t order;
} member;

static bool write_value(call_row *row, const silt_type *type, const silt_value *value);

static int compare_members(const void *left, const void *right) {
    const member *a = left;
    const member *b = right;
    int order = text_compare(&a->key, &b->key);
    return order ? order : (a->order > b->order) - (a->order < b->order);
}

static void sort_members(member *members, size_t count) {
    enum { MOST_TO_INSERT = 12 };
    if (count > MOST_TO_INSERT) {
        qsort(members, count, sizeof *members, compare_members);
        return;
    }
    for (size_t i = 1; i < count; i++) {
        member next = members[i];
        size_t place = i;
        for (; place > 0 && text_compare(&members[place - 1].key, &next.key) > 0; place--)
            members[place] = members[place - 1];
        members[place] = next;
    }
}

static void put_comma(silt_buffer *out) {
    char last = out->data[out->length - 1];
    if (last != '[' && last != '{')
        buffer_put(out, ',');
}

static bool write_object(call_row *row, member *members, size_t count) {
    sort_members(members, count);
    buffer_put(&row->text, '{');
    for (size_t i = 0; i < count; i++) {
        if (i + 1 < count && text_equal(&members[i].key, &members[i + 1].key))
            continue;
        put_comma(&row->text);
        json_write_string(&row->text, text_data(&members[i].key), members[i].key.length);
        buffer_put(&row->text, ':');
        TRY(write_value(row, members[i].type, &members[i].value));
    }
    buffer_put(&row->text, '}');
    return true;
}

static bool fail_null_key(const call_row *row) {
    return call_fail(row->call, SILT_NOT_NULL, "a key of a JSON object cannot be NULL");
}

static bool write_fields(call_row *row, const silt_type *type, const silt_text *packed) {
    size_t stride = type->id == TYPE_ROW ? 1 : 2;
    size_t count = packed_count(packed) / stride;
    member *members = ARENA_ARRAY(&row->scratch, member, count);
    for (size_t i = 0; i < count; i++) {
        size_t item = (i + 1) * stride - 1;
        silt_value key = type->id == TYPE_ROW ? span_value(span_of_string(type->fields[i].name))
                                              : packed_get(packed, item - 1, &type_string);
        if (key.is_null)
            return fail_null_key(row);
        members[i] =
            (member){key.text, packed_item_type(type, item), packed_get(packed, item, packed_item_type(type, item)), i};
    }
    return write_object(row, members, count);
}

static bool write_elements(call_row *row, const silt_type *type, const silt_text *packed) {
    buffer_put(&row->text, '[');
    for (size_t i = 0, count = packed_count(packed); i < count; i++) {
        silt_value element = packed_get(packed, i, type);
        put_comma(&row->text);
        TRY(write_value(row, type, &element));
    }
    buffer_put(&row->text, ']');
    return true;
}

static char *put_timestamp(char *out, const silt_type *type, const silt_value *value) {
    timestamp_parts time = timestamp_split(type, value);
    char *end =
        print_timestamp(out, time, print_fraction_digits(timestamp_us_of_day(time.us) * NS_PER_US + time.extra_ns));
    char *space = memchr(out, ' ', (size_t)(end - out));
    if (space)
        *space = 'T';
    *end = 'Z';
    return end + (type->id == TYPE_TIMESTAMP_LTZ);
}

static void write_scalar(silt_buffer *out, const silt_type *type, const silt_value *value) {
    bool is_quoted = type_is_floating(type) ? !isfinite(value->f64) : !type_is_numeric(type);
    if (!is_quoted && !type_is_integer(type)) {
        char digits[PRINT_MAX_SCALAR];
        const char *end = print_scalar(digits, type_is_floating(type) ? &type_double : type, value, zone_utc());
        json_write_number(out, (text_span){digits, (size_t)(end - digits)});
        return;
    }
    char *start = buffer_reserve(out, PRINT_MAX_SCALAR + 3);
    *start = '"';
    char *end = type_is_timestamp(type) ? put_timestamp(start + 1, type, value)
                                        : print_scalar(start + is_quoted, type, value, zone_utc());
    *end = '"';
    out->length += (size_t)(end + is_quoted - start);
}

static bool write_value(call_row *row, const silt_type *type, const silt_value *value) {
    silt_buffer *out = &row->text;
    if (value->is_null) {
        buffer_puts(out, "null");
    } else if (!type) {
        return row_append(row, span_of(&value->text));
    } else if (type->id == TYPE_ARRAY) {
        return write_elements(row, type->fields[0].type, &value->text);
    } else if (type_is_nested(type)) {
        return write_fields(row, type, &value->text);
    } else if (type_is_string(type)) {
        json_write_string(out, text_data(&value->text), value->text.length);
    } else if (type_is_binary(type)) {
        buffer_put(out, '"');
        base64_write(out, text_data(&value->text), value->text.length);
        buffer_put(out, '"');
    } else if (type->id == TYPE_BOOLEAN) {
        buffer_puts(out, value->boolean ? "true" : "false");
    } else {
        write_scalar(out, type, value);
    }
    return call_check_length(row->call, out->length);
}

static bool json_array(const silt_call *call, silt_column *out);
static bool json_object(const silt_call *call, silt_column *out);
static bool json_of_text(const silt_call *call, silt_column *out);

/* As a member has it: the result of one of those three goes into other JSON without quotes. */
static const silt_type *type_of_argument(const call_row *row, int arg) {
    const silt_expr *expr = row->call->expr->args[arg];
    silt_kernel kernel = expr->kind == EXPR_CALL ? expr->function->kernel : NULL;
    return kernel == json_array || kernel == json_object || kernel == json_of_text ? NULL : expr->type;
}

static bool is_left_out(const call_row *row, int arg) {
    return row_is_null(row, arg) && *(const bool *)row->call->data;
}

static bool has_only_text_keys(const silt_type *type) {
    if (type->id == TYPE_MAP || type->id == TYPE_MULTISET)
        TRY(type_is_string(type->fields[0].type));
    for (int i = 0; i < type->field_count; i++)
        TRY(has_only_text_keys(type->fields[i].type));
    return true;
}

static bool bind_values(silt_bind *bind) {
    for (int i = 0; i < bind->arg_count; i++) {
        bind->flags |= type_is_nested(bind_type(bind, i)) ? FUNCTION_CAN_FAIL : 0; /* A map's key may be NULL. */
        if (!has_only_text_keys(bind_type(bind, i)))
            return silt_fail(bind->err, SILT_TYPE_MISMATCH, bind->at, "%s cannot be JSON, whose keys are strings",
                             type_name(bind->arena, bind_type(bind, i)));
    }
    return true;
}

ROW_KERNEL(json_string) {
    silt_value value = row_value(row, 0);
    return write_value(row, type_of_argument(row, 0), &value) && row_give_text(row, out);
}

ROW_KERNEL(json_array) {
    buffer_put(&row->text, '[');
    for (int arg = 1; arg < row->call->arg_count; arg++) {
        silt_value value = row_value(row, arg);
        if (is_left_out(row, arg))
            continue;
        put_comma(&row->text);
        TRY(write_value(row, type_of_argument(row, arg), &value));
    }
    buffer_put(&row->text, ']');
    return row_give_text(row, out);
}

static bool bind_array(silt_bind *bind) {
    int on_null;
    TRY(bind_keyword(bind, 0, (const char *const[]){"NULL", "ABSENT", NULL}, &on_null));
    bool omits_null = on_null == 1;
    BIND_DATA(bind, omits_null);
    return bind_values(bind) && bind_unfolded(bind);
}

ROW_KERNEL(json_object) {
    member *members = ARENA_ARRAY(&row->scratch, member, row->call->arg_count / 2);
    size_t count = 0;
    for (int arg = 1; arg < row->call->arg_count; arg += 2) {
        if (row_is_null(row, arg))
            return fail_null_key(row);
        if (!is_left_out(row, arg + 1))
            members[count++] = (member){row_value(row, arg).text, type_of_argument(row, arg + 1),
                                        row_value(row, arg + 1), (size_t)arg};
    }
    return write_object(row, members, count) && row_give_text(row, out);
}

static bool bind_object(silt_bind *bind) {
    for (int arg = 1; arg < bind->arg_count; arg += 2) {
        if (!type_is_string(bind_type(bind, arg)) || arg + 1 == bind->arg_count)
            return silt_fail(bind->err, SILT_TYPE_MISMATCH, bind->at, "a key of a JSON object is a string, not %s",
                             type_name(bind->arena, bind_type(bind, arg)));
        bind->flags |= bind_constant(bind, arg) ? 0 : FUNCTION_CAN_FAIL;
    }
    return bind_array(bind);
}

/* Rewrites a checked value, inner objects first. */
static bool write_token(call_row *row, const json_token *token) {
    if (token->kind == JSON_NUMBER) {
        json_write_number(&row->text, json_token_text(token, &row->scratch));
        return true;
    }
    if (token->kind < JSON_ARRAY) {
        json_compact(token, &row->text);
        return true;
    }
    json_cursor cursor = json_cursor_inside(token);
    json_token item;
    if (token->kind == JSON_ARRAY) {
        buffer_put(&row->text, '[');
        while (json_next_element(&cursor) && json_read(&cursor, 0, &item)) {
            put_comma(&row->text);
            TRY(write_token(row, &item));
        }
        buffer_put(&row->text, ']');
        return true;
    }
    VECTOR(member) members = {0};
    size_t start = row->text.length;
    arena_mark mark = arena_here(&row->scratch);
    for (json_token key; json_next_member(&cursor, &key) && json_read(&cursor, 0, &item); row->text.length = start) {
        TRY(write_token(row, &item));
        silt_value text = {.text = text_copy(&row->scratch, row->text.data + start, row->text.length - start)};
        member next = {span_value(json_token_text(&key, &row->scratch)).text, NULL, text, members.count};
        ARENA_PUSH(&row->scratch, &members, next);
    }
    TRY(write_object(row, members.items, members.count));
    arena_rewind(&row->scratch, mark);
    return true;
}

ROW_KERNEL(json_of_text) {
    text_span text = row_text(row, 0);
    json_cursor cursor = {.at = text.bytes, .end = text.bytes + text.length};
    json_peek(&cursor);
    if (cursor.at == cursor.end)
        return true;
    json_token token;
    if (!json_read_whole(text, &token))
        return call_fail(row->call, SILT_BAD_TEXT, "'%s' is not JSON", excerpt_of(text.bytes, cursor.end).text);
    return write_token(row, &token) && row_give_text(row, out);
}

ROW_KERNEL(json_quote) {
    static const char letters[] = {
        ['\b'] = 'b', ['\t'] = 't', ['\n'] = 'n', ['\f'] = 'f', ['\r'] = 'r', ['"'] = '"', ['/'] = '/', ['\\'] = '\\'};
    buffer_put(&row->text, '"');
    for (text_span rest = row_text(row, 0); rest.length > 0;) {
        int32_t character = span_take_character(&rest);
        if (character < (int32_t)sizeof letters && letters[character]) {
            TRY(row_append(row, (text_span){(char[]){'\\', letters[character]}, 2}));
        } else if (character >= ' ' && character < 0x7f) {
            buffer_put(&row->text, (char)character);
        } else {
            uint16_t units[2];
            for (int i = 0, count = character_units(character, units); i < count; i++) {
                char escape[6] = {'\\', 'u'};
                put_hex(escape + 2, (uint8_t[]){(uint8_t)(units[i] >> 8), (uint8_t)units[i]}, 2, LOWER_HEX);
                TRY(row_append(row, (text_span){escape, sizeof escape}));
            }
        }
    }
    buffer_put(&row->text, '"');
    return row_give_text(row, out);
}

const silt_function json_build_functions[] = {
    {.name = "JSON_OBJECT",
     .signature = "(on_null KEYWORD [, key ANY, value ANY...]) -> STRING",
     .flags = FUNCTION_COSTLY | FUNCTION_TAKES_NULL,
     .kernel = json_object,
     .bind = bind_object,
     .summary = "An object of [KEY] k VALUE v pairs, sorted by key. Takes NULL (the default) or ABSENT ON NULL.",
     .example = "JSON_OBJECT('b' VALUE 1, 'a' VALUE JSON_ARRAY(2))",
     .example_result = "{\"a\":[2],\"b\":1}"},
    {.name = "JSON_ARRAY",
     .signature = "(on_null KEYWORD [, value ANY...]) -> STRING",
     .flags = FUNCTION_COSTLY | FUNCTION_TAKES_NULL,
     .kernel = json_array,
     .bind = bind_array,
     .summary = "An array of the values. Takes ABSENT (the default) or NULL ON NULL.",
     .example = "JSON_ARRAY(1, 'a', NULL)",
     .example_result = "[1,\"a\"]"},
    {.name = "JSON_STRING",
     .signature = "(value ANY) -> STRING",
     .flags = FUNCTION_COSTLY,
     .kernel = json_string,
     .bind = bind_values,
     .summary = "Any value as JSON.",
     .example = "JSON_STRING(MAP['a', ARRAY[1]])",
     .example_result = "{\"a\":[1]}"},
    {.name = "JSON",
     .signature = "(text STRING) -> STRING",
     .flags = FUNCTION_COSTLY | FUNCTION_CAN_FAIL,
     .kernel = json_of_text,
     .bind = bind_unfolded,
     .summary = "Puts JSON text into JSON_OBJECT or JSON_ARRAY as a value, not as a string. Blank text is NULL.",
     .example = "JSON_ARRAY(JSON('{\"a\": 1}'))",
     .example_result = "[{\"a\":1}]"},
    {.name = "JSON_QUOTE",
     .signature = "(text STRING) -> STRING",
     .flags = FUNCTION_COSTLY,
     .kernel = json_quote,
     .summary = "The text as a JSON string, in ASCII.",
     .example = "JSON_QUOTE('café')",
     .example_result = "\"caf\\u00e9\""},
    {0},
};
