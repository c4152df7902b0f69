/* Cutting text at a separator that is taken literally. */
#include "function/by_row.h"
#include "function/byte_scan.h"

ALWAYS_INLINE bool piece_between_bytes(text_span text, char separator, uint64_t index, text_span *piece) {
    size_t start = 0;
    for (size_t offset = 0; offset < text.length; offset += 64) {
        uint64_t bits = scan_block(text, offset, separator);
        for (; bits && index > 0; bits &= bits - 1, index--)
            start = offset + (size_t)__builtin_ctzll(bits) + 1;
        if (bits) {
            *piece = (text_span){text.bytes + start, offset + (size_t)__builtin_ctzll(bits) - start};
            return true;
        }
    }
    *piece = span_from(text, start);
    return index == 0;
}

/* An empty separator stands for any one white-space character. */
static const char *find_separator(text_span text, text_span separator) {
    if (separator.length > 0)
        return span_find(text, separator);
    for (size_t i = 0; i < text.length; i++) {
        if (text.bytes[i] == ' ' || (text.bytes[i] >= '\t' && text.bytes[i] <= '\r'))
            return text.bytes + i;
    }
    return NULL;
}

static bool piece_between_texts(text_span text, text_span separator, uint64_t index, text_span *piece) {
    for (;; index--) {
        const char *found = find_separator(text, separator);
        *piece = found ? span_before(text, found) : text;
        if (index == 0 || !found)
            return index == 0;
        text = span_from(text, piece->length + MAX(separator.length, 1));
    }
}

static bool split_index(const silt_call *call, silt_column *out) {
    for (size_t i = 0; i < call->row_count; i++) {
        text_span text = call_text(call, 0, i);
        text_span separator = call_text(call, 1, i);
        uint64_t index = (uint64_t)call->args[2].i64[i];
        text_span piece;
        bool is_found = separator.length == 1 ? piece_between_bytes(text, *separator.bytes, index, &piece)
                                              : piece_between_texts(text, separator, index, &piece);
        if (!is_found || text.length == 0)
            call_set_null(call, out, i);
        else
            out->texts[i] = span_view(text, piece);
    }
    return true;
}

VECTORISED static bool split_at_constant_byte(const silt_call *call, silt_column *out) {
    const silt_text *texts = call->args[0].texts;
    const int64_t *indexes = call->args[2].i64;
    silt_text *pieces = out->texts;
    char separator = call->args[1].texts[0].bytes[0];
    for (size_t i = 0, count = call->row_count; i < count; i++) {
        text_span text = span_of(&texts[i]);
        text_span piece;
        if (piece_between_bytes(text, separator, (uint64_t)indexes[i], &piece) && text.length > 0)
            pieces[i] = span_view(text, piece);
        else
            call_set_null(call, out, i);
    }
    return true;
}

static bool bind_split_index(silt_bind *bind) {
    if (!type_is_string(bind_type(bind, 1)))
        TRY(expr_call(bind->env, "CHR", &bind->args[1], 1, bind->at, &bind->args[1], bind->err));
    const silt_value *separator = bind_constant(bind, 1);
    bind->kernel = separator && separator->text.length == 1 ? split_at_constant_byte : split_index;
    return true;
}

ROW_KERNEL(split) {
    text_span rest = row_text(row, 0);
    text_span separator = row_text(row, 1);
    value_list pieces = {0};
    for (bool has_more = rest.length > 0; has_more;) {
        const char *end = separator.length ? span_find(rest, separator) : rest.bytes + span_character_width(rest);
        text_span piece = end ? span_before(rest, end) : rest;
        TRY(row_push(row, &pieces, span_value(piece)));
        has_more = piece.length < rest.length;
        if (has_more)
            rest = span_from(rest, piece.length + separator.length);
    }
    return row_give_items(row, pieces.items, pieces.count, out);
}

const silt_function split_functions[] = {
    {.name = "SPLIT",
     .signature = "(text STRING, separator STRING) -> ARRAY<STRING>",
     .flags = FUNCTION_COSTLY,
     .kernel = split,
     .summary = "The pieces between the separators, empty ones too. An empty separator gives the characters.",
     .example = "SPLIT('a,b,,c', ',')",
     .example_result = "[a, b, , c]"},
    {.name = "SPLIT_INDEX",
     .signature = "(text STRING, separator STRING|INTEGER, index INTEGER) -> STRING",
     .flags = FUNCTION_COSTLY,
     .kernel = split_index,
     .bind = bind_split_index,
     .summary = "The piece at the index, counted from 0, or NULL. A number as the separator is a character's code.",
     .example = "SPLIT_INDEX('eu/de/berlin', '/', 1)",
     .example_result = "de"},
    {0},
};
