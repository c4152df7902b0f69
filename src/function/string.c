/* Functions that measure, join, cut and search text. A result that is part of its argument borrows the bytes. */
#include "function/byte_scan.h"

static bool char_length(const silt_call *call, silt_column *out) {
    const silt_text *texts = call->args[0].texts;
    int64_t *restrict lengths = out->i64;
    for (size_t i = 0, count = call->row_count; i < count; i++)
        lengths[i] = (int64_t)(text_is_ascii(&texts[i]) ? texts[i].length : span_count_characters(span_of(&texts[i])));
    return true;
}

static bool concat(const silt_call *call, silt_column *out) {
    for (size_t i = 0; i < call->row_count; i++) {
        size_t length = 0;
        for (int arg = 0; arg < call->arg_count; arg++)
            length += call->args[arg].texts[i].length;
        char *room;
        TRY(call_text_room(call, length + TEXT_INLINE, &room));
        char *end = room;
        for (int arg = 0; arg < call->arg_count; arg++) {
            const silt_text *piece = &call->args[arg].texts[i];
            /* A copy of fixed size is much quicker, and the room allows for it. */
            if (piece->length <= TEXT_INLINE)
                memcpy(end, piece->bytes, TEXT_INLINE);
            else
                memcpy(end, piece->pointer, piece->length);
            end += piece->length;
        }
        out->texts[i] = text_view_padded(room, length);
    }
    return true;
}

static bool concat_with_separator(const silt_call *call, silt_column *out) {
    for (size_t i = 0; i < call->row_count; i++) {
        if (column_is_null(&call->args[0], i)) {
            call_set_null(call, out, i);
            continue;
        }
        text_span separator = call_text(call, 0, i);
        size_t length = 0;
        for (int arg = 1; arg < call->arg_count; arg++)
            length += column_is_null(&call->args[arg], i) ? 0 : separator.length + call->args[arg].texts[i].length;
        char *room;
        TRY(call_text_room(call, length, &room));
        char *end = room;
        for (int arg = 1; arg < call->arg_count; arg++) {
            if (!column_is_null(&call->args[arg], i))
                end = put_span(put_span(end, call_text(call, arg, i)), separator);
        }
        out->texts[i] = text_view_padded(room, length ? length - separator.length : 0);
    }
    return true;
}

/* The result is as long as the first two arguments together, and of a fixed length if they are. */
static bool bind_joined_length(silt_bind *bind) {
    const silt_type *a = bind_type(bind, 0);
    const silt_type *b = bind_type(bind, 1);
    int64_t length = (int64_t)a->precision + b->precision;
    bool is_fixed = a->id == b->id && bind->arg_count == 2 && length < TYPE_MAX_LENGTH;
    silt_type_id varying = type_is_string(a) ? TYPE_VARCHAR : TYPE_VARBINARY;
    bind->type = type_sized(bind->arena, is_fixed ? a->id : varying, (int)MIN(length, TYPE_MAX_LENGTH));
    return true;
}

/* The result is some of the argument that the signature names. */
static bool bind_part(silt_bind *bind) {
    bind->type = type_sized(bind->arena, TYPE_VARCHAR, bind->type->precision);
    return true;
}

static text_span text_from_position(text_span text, int64_t position) {
    if (position >= 0)
        return span_from(text, span_skip_characters(text, position > 0 ? (size_t)position - 1 : 0));
    int64_t skipped = (int64_t)span_count_characters(text) + position;
    return span_from(text, skipped < 0 ? text.length : span_skip_characters(text, (size_t)skipped));
}

static bool substring(const silt_call *call, silt_column *out) {
    for (size_t i = 0; i < call->row_count; i++) {
        text_span rest = text_from_position(call_text(call, 0, i), call->args[1].i64[i]);
        int64_t count = call->arg_count > 2 ? call->args[2].i64[i] : INT64_MAX;
        if (count < 0)
            call_set_null(call, out, i);
        else
            out->texts[i] = text_view(rest.bytes, span_skip_characters(rest, (size_t)count));
    }
    return true;
}

enum { LEADING = 1, TRAILING = 2, BOTH = 3 };

static bool take_end(const silt_call *call, silt_column *out) {
    for (size_t i = 0; i < call->row_count; i++) {
        text_span text = call_text(call, 0, i);
        size_t count = (size_t)MAX(call->args[1].i64[i], 0);
        if (call_variant(call) == TRAILING) {
            size_t total = span_count_characters(text);
            text = span_from(text, span_skip_characters(text, total - MIN(count, total)));
        }
        out->texts[i] = text_view(text.bytes, span_skip_characters(text, count));
    }
    return true;
}

static bool overlay(const silt_call *call, silt_column *out) {
    for (size_t i = 0; i < call->row_count; i++) {
        text_span text = call_text(call, 0, i);
        text_span patch = call_text(call, 1, i);
        int64_t start = call->args[2].i64[i];
        text_span head = {text.bytes, start > 0 ? span_skip_characters(text, (size_t)start - 1) : text.length};
        if (head.length == text.length) {
            out->texts[i] = call->args[0].texts[i];
            continue;
        }
        int64_t count = call->arg_count > 3 ? call->args[3].i64[i] : (int64_t)span_count_characters(patch);
        text_span tail = span_from(text, head.length);
        tail = span_from(tail, span_skip_characters(tail, count < 0 ? tail.length : (size_t)count));
        size_t length = head.length + patch.length + tail.length;
        char *room;
        TRY(call_text_room(call, length, &room));
        put_span(put_span(put_span(room, head), patch), tail);
        out->texts[i] = text_view_padded(room, length);
    }
    return true;
}

static bool position(const silt_call *call, silt_column *out) {
    for (size_t i = 0; i < call->row_count; i++) {
        text_span needle = call_text(call, 0, i);
        text_span text = call_text(call, 1, i);
        int64_t start = call->arg_count > 2 ? MAX(call->args[2].i64[i], 1) : 1;
        const char *found = needle.length ? span_find(text_from_position(text, start), needle) : text.bytes;
        out->i64[i] =
            found ? 1 + (int64_t)span_count_characters((text_span){text.bytes, (size_t)(found - text.bytes)}) : 0;
    }
    return true;
}

static inline bool is_among(text_span characters, const char *character, size_t width) {
    if (characters.length == 1)
        return *character == characters.bytes[0];
    return span_find(characters, (text_span){character, width}) != NULL;
}

static silt_text trim_text(text_span text, text_span characters, int sides) {
    while ((sides & LEADING) && text.length > 0 && is_among(characters, text.bytes, span_character_width(text)))
        text = span_from(text, span_character_width(text));
    while ((sides & TRAILING) && text.length > 0) {
        size_t last = text.length - 1;
        while (last > 0 && byte_continues_character(text.bytes[last]))
            last--;
        if (!is_among(characters, text.bytes + last, text.length - last))
            break;
        text.length = last;
    }
    return text_view(text.bytes, text.length);
}

static bool trim_sides(const silt_call *call, silt_column *out) {
    for (size_t i = 0; i < call->row_count; i++) {
        text_span characters = call->arg_count > 1 ? call_text(call, 1, i) : (text_span){" ", 1};
        out->texts[i] = trim_text(call_text(call, 0, i), characters, call_variant(call));
    }
    return true;
}

static bool trim_by_keyword(const silt_call *call, silt_column *out) {
    const int *sides = call->data;
    for (size_t i = 0; i < call->row_count; i++)
        out->texts[i] = trim_text(call_text(call, 2, i), call_text(call, 1, i), *sides);
    return true;
}

static bool bind_trim(silt_bind *bind) {
    int index;
    TRY(bind_keyword(bind, 0, (const char *const[]){"LEADING", "TRAILING", "BOTH", NULL}, &index));
    int sides = LEADING + index;
    BIND_DATA(bind, sides);
    return bind_part(bind);
}

#define TRIMMING(sides) .flags = FUNCTION_COSTLY, .kernel = trim_sides, .variant = (sides)

const silt_function string_functions[] = {
    {.name = "CHAR_LENGTH",
     .alias = "CHARACTER_LENGTH",
     .signature = "(text STRING) -> INT",
     .flags = FUNCTION_COSTLY,
     .kernel = char_length,
     .summary = "The number of characters.",
     .example = "CHAR_LENGTH('北京')",
     .example_result = "2"},
    {.name = "||",
     .signature = "(a STRING, b STRING) -> STRING",
     .flags = FUNCTION_OPERATOR | FUNCTION_COSTLY,
     .kernel = concat,
     .bind = bind_joined_length,
     .summary = "a followed by b.",
     .example = "'ab' || 'c'",
     .example_result = "abc"},
    {.name = "||",
     .signature = "(a BYTES, b BYTES) -> BYTES",
     .flags = FUNCTION_OPERATOR | FUNCTION_COSTLY,
     .kernel = concat,
     .bind = bind_joined_length,
     .summary = "The bytes of a followed by those of b.",
     .example = "X'61' || X'62' = X'6162'",
     .example_result = "TRUE"},
    {.name = "CONCAT",
     .signature = "(text STRING...) -> STRING",
     .flags = FUNCTION_COSTLY,
     .kernel = concat,
     .summary = "The arguments one after another. NULL if any is NULL.",
     .example = "CONCAT('a', 'b', 'c')",
     .example_result = "abc"},
    {.name = "CONCAT_WS",
     .signature = "(separator STRING [, text STRING...]) -> STRING",
     .flags = FUNCTION_COSTLY | FUNCTION_TAKES_NULL,
     .kernel = concat_with_separator,
     .summary = "The texts that are not NULL, with the separator between them.",
     .example = "CONCAT_WS('-', 'a', NULL, 'b')",
     .example_result = "a-b"},
    {.name = "SUBSTRING",
     .alias = "SUBSTR",
     .signature = "(text STRING, start INTEGER [, count INTEGER]) -> text",
     .flags = FUNCTION_COSTLY,
     .kernel = substring,
     .bind = bind_part,
     .summary = "The characters from start on. The first is 1, and a negative start counts from the end.",
     .example = "SUBSTRING('warehouse' FROM 5 FOR 3)",
     .example_result = "hou"},
    {.name = "LEFT",
     .signature = "(text STRING, count INTEGER) -> text",
     .flags = FUNCTION_COSTLY,
     .kernel = take_end,
     .bind = bind_part,
     .variant = LEADING,
     .summary = "The first count characters.",
     .example = "LEFT('warehouse', 4)",
     .example_result = "ware"},
    {.name = "RIGHT",
     .signature = "(text STRING, count INTEGER) -> text",
     .flags = FUNCTION_COSTLY,
     .kernel = take_end,
     .bind = bind_part,
     .variant = TRAILING,
     .summary = "The last count characters.",
     .example = "RIGHT('warehouse', 5)",
     .example_result = "house"},
    {.name = "OVERLAY",
     .signature = "(text STRING, patch STRING, start INTEGER [, count INTEGER]) -> STRING",
     .flags = FUNCTION_COSTLY,
     .kernel = overlay,
     .bind = bind_joined_length,
     .summary = "The text with the patch in the place of count characters, by default as many as it has.",
     .example = "OVERLAY('abcdef' PLACING '**' FROM 2)",
     .example_result = "a**def"},
    {.name = "POSITION",
     .alias = "LOCATE",
     .signature = "(needle STRING, text STRING [, start INTEGER]) -> INT",
     .flags = FUNCTION_COSTLY,
     .kernel = position,
     .summary = "Where the needle first occurs, counting characters from 1, or 0 if it does not.",
     .example = "POSITION('an' IN 'banana')",
     .example_result = "2"},
    {.name = "TRIM",
     .signature = "(side KEYWORD, characters STRING, text STRING) -> text",
     .flags = FUNCTION_COSTLY,
     .kernel = trim_by_keyword,
     .bind = bind_trim,
     .summary = "The text without any of the characters at its LEADING end, its TRAILING end or BOTH.",
     .example = "TRIM(LEADING '0' FROM '00120')",
     .example_result = "120"},
    {.name = "TRIM",
     .signature = "(text STRING) -> text",
     TRIMMING(BOTH),
     .bind = bind_part,
     .summary = "The text without spaces at either end.",
     .example = "TRIM(' a b ')",
     .example_result = "a b"},
    {.name = "LTRIM",
     .signature = "(text STRING [, characters STRING]) -> text",
     TRIMMING(LEADING),
     .bind = bind_part,
     .summary = "The text without any of the characters, by default spaces, at its start.",
     .example = "LTRIM('0x1f', '0x')",
     .example_result = "1f"},
    {.name = "RTRIM",
     .signature = "(text STRING [, characters STRING]) -> text",
     TRIMMING(TRAILING),
     .bind = bind_part,
     .summary = "The text without any of the characters, by default spaces, at its end.",
     .example = "RTRIM('1.500', '0')",
     .example_result = "1.5"},
    {.name = "BTRIM",
     .signature = "(text STRING [, characters STRING]) -> STRING",
     TRIMMING(BOTH),
     .summary = "The text without any of the characters, by default spaces, at either end.",
     .example = "BTRIM('[a]', '[]')",
     .example_result = "a"},
    {0},
};
