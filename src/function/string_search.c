/* Functions that say what text holds, and where. */
#include "column/spelling.h"
#include "function/by_row.h"

#include <utf8proc.h>

enum { AT_START, AT_END };

static bool has_affix(const silt_call *call, silt_column *out) {
    bool is_at_end = call_variant(call) == AT_END;
    for (size_t i = 0; i < call->row_count; i++) {
        text_span text = call_text(call, 0, i);
        text_span affix = call_text(call, 1, i);
        out->booleans[i] =
            text.length >= affix.length &&
            memcmp(text.bytes + (is_at_end ? text.length - affix.length : 0), affix.bytes, affix.length) == 0;
    }
    return true;
}

static text_span reversed_bytes(silt_arena *arena, text_span text) {
    char *bytes = arena_alloc(arena, text.length);
    for (size_t i = 0; i < text.length; i++)
        bytes[i] = text.bytes[text.length - 1 - i];
    return (text_span){bytes, text.length};
}

/* The offset of that occurrence, or -1. Occurrences may overlap. */
static int64_t find_occurrence(text_span text, text_span needle, int64_t occurrence) {
    for (text_span rest = text;;) {
        const char *found = span_find(rest, needle);
        if (!found || --occurrence == 0)
            return found ? found - text.bytes : -1;
        rest = span_from(text, (size_t)(found - text.bytes) + 1);
    }
}

/* A negative start searches backwards from that far before the end. */
static int64_t offset_of_occurrence(call_row *row, int64_t start, int64_t occurrence) {
    text_span text = row_text(row, 0);
    text_span needle = row_text(row, 1);
    if (start > 0) {
        size_t skipped = span_skip_characters(text, (size_t)start - 1);
        int64_t offset = find_occurrence(span_from(text, skipped), needle, occurrence);
        return offset < 0 ? -1 : (int64_t)skipped + offset;
    }
    int64_t kept = (int64_t)span_count_characters(text) + start + 1;
    text.length = span_skip_characters(text, (size_t)MAX(kept, 0));
    int64_t offset =
        find_occurrence(reversed_bytes(&row->scratch, text), reversed_bytes(&row->scratch, needle), occurrence);
    return offset < 0 ? -1 : (int64_t)(text.length - needle.length) - offset;
}

ROW_KERNEL(instr) {
    int64_t start = row->call->arg_count > 2 ? row_integer(row, 2) : 1;
    int64_t occurrence = row->call->arg_count > 3 ? row_integer(row, 3) : 1;
    if (occurrence < 1)
        return call_fail(row->call, SILT_BAD_PARAMETER, "INSTR counts occurrences from 1, so there is no number %lld",
                         (long long)occurrence);
    int64_t offset = -1;
    if (start != 0)
        offset = row_text(row, 1).length ? offset_of_occurrence(row, start, occurrence) : 0;
    *out = (silt_value){.i64 = offset < 0 ? 0
                                          : 1 + (int64_t)utf8_count_characters(row_text(row, 0).bytes, (size_t)offset)};
    return true;
}

static bool first_byte(const silt_call *call, silt_column *out) {
    for (size_t i = 0; i < call->row_count; i++)
        out->i64[i] = (int64_t)((uint8_t)call->args[0].texts[i].prefix[0] ^ 0x80) - 0x80;
    return true;
}

static bool character_of_code(const silt_call *call, silt_column *out) {
    for (size_t i = 0; i < call->row_count; i++) {
        int64_t code = call->args[0].i64[i];
        utf8proc_uint8_t bytes[4] = {0};
        size_t length = code < 0 ? 0 : (size_t)utf8proc_encode_char((utf8proc_int32_t)(code & 0xff), bytes);
        out->texts[i] = text_view((const char *)bytes, MIN(length, sizeof bytes));
    }
    return true;
}

static bool is_made_of(text_span text, utf8proc_category_t first, utf8proc_category_t last) {
    for (text_span rest = text; rest.length > 0;) {
        utf8proc_category_t category = utf8proc_category(span_take_character(&rest));
        if (category < first || category > last)
            return false;
    }
    return text.length > 0;
}

static bool take_digits(spelling *in) {
    const char *start = in->next;
    while (at_digit(in))
        in->next++;
    return in->next > start;
}

static void skip_sign(spelling *in) {
    if (!take(in, '-'))
        take(in, '+');
}

/* As Java's Double.parseDouble. */
static bool is_number(text_span text) {
    spelling in = spelling_trimmed(text.bytes, text.length);
    skip_sign(&in);
    text_span rest = {in.next, (size_t)(in.end - in.next)};
    if (span_equal(rest, span_of_string("NaN")) || span_equal(rest, span_of_string("Infinity")))
        return true;
    bool has_digits = take_digits(&in);
    if (take(&in, '.'))
        has_digits |= take_digits(&in);
    if (take_word(&in, "e")) {
        skip_sign(&in);
        has_digits &= take_digits(&in);
    }
    if (!take_word(&in, "d"))
        take_word(&in, "f");
    return has_digits && at_end(&in);
}

enum { LETTERS, DIGITS, NUMBER };

ROW_KERNEL(is_of_class) {
    int class = call_variant(row->call);
    const silt_type *type = row->call->args[0].type;
    bool is_member = false;
    if (row_is_null(row, 0))
        is_member = false;
    else if (!type_is_string(type))
        is_member = class == NUMBER || (class == DIGITS && type_is_integer(type));
    else if (class == LETTERS)
        is_member = is_made_of(row_text(row, 0), UTF8PROC_CATEGORY_LU, UTF8PROC_CATEGORY_LO);
    else
        is_member = is_made_of(row_text(row, 0), UTF8PROC_CATEGORY_ND, UTF8PROC_CATEGORY_ND) ||
                    (class == NUMBER && is_number(row_text(row, 0)));
    *out = (silt_value){.boolean = is_member};
    return true;
}

const silt_function string_search_functions[] = {
    {.name = "STARTSWITH",
     .signature = "(text STRING|BYTES, prefix STRING|BYTES) -> BOOLEAN",
     .flags = FUNCTION_COSTLY,
     .kernel = has_affix,
     .variant = AT_START,
     .summary = "Whether the text starts with the prefix.",
     .example = "STARTSWITH('report', 're')",
     .example_result = "TRUE"},
    {.name = "ENDSWITH",
     .signature = "(text STRING|BYTES, suffix STRING|BYTES) -> BOOLEAN",
     .flags = FUNCTION_COSTLY,
     .kernel = has_affix,
     .variant = AT_END,
     .summary = "Whether the text ends with the suffix.",
     .example = "ENDSWITH('report', 're')",
     .example_result = "FALSE"},
    {.name = "INSTR",
     .signature = "(text STRING, needle STRING [, start INTEGER [, occurrence INTEGER]]) -> INT",
     .flags = FUNCTION_COSTLY | FUNCTION_CAN_FAIL,
     .kernel = instr,
     .summary = "Where the needle occurs, counting from 1, or 0. A negative start searches backwards from the end.",
     .example = "INSTR('banana', 'an', 1, 2)",
     .example_result = "4"},
    {.name = "ASCII",
     .signature = "(text STRING) -> INT",
     .kernel = first_byte,
     .summary = "The first byte, which is negative outside ASCII, or 0 for empty text.",
     .example = "ASCII('abc')",
     .example_result = "97"},
    {.name = "CHR",
     .signature = "(code INTEGER) -> STRING",
     .kernel = character_of_code,
     .summary = "The character of the code modulo 256. Empty for a negative code.",
     .example = "CHR(97)",
     .example_result = "a"},
    {.name = "IS_ALPHA",
     .signature = "(x STRING|NUMERIC) -> BOOLEAN",
     .flags = FUNCTION_COSTLY | FUNCTION_TAKES_NULL,
     .kernel = is_of_class,
     .variant = LETTERS,
     .summary = "Whether it is one letter or more, and nothing else. FALSE for NULL.",
     .example = "IS_ALPHA('abc')",
     .example_result = "TRUE"},
    {.name = "IS_DIGIT",
     .signature = "(x STRING|NUMERIC) -> BOOLEAN",
     .flags = FUNCTION_COSTLY | FUNCTION_TAKES_NULL,
     .kernel = is_of_class,
     .variant = DIGITS,
     .summary = "Whether it is one digit or more, and nothing else. FALSE for NULL.",
     .example = "IS_DIGIT('-1')",
     .example_result = "FALSE"},
    {.name = "IS_DECIMAL",
     .signature = "(x STRING|NUMERIC) -> BOOLEAN",
     .flags = FUNCTION_COSTLY | FUNCTION_TAKES_NULL,
     .kernel = is_of_class,
     .variant = NUMBER,
     .summary = "Whether it reads as a number. FALSE for NULL.",
     .example = "IS_DECIMAL('-1.5e3')",
     .example_result = "TRUE"},
    {0},
};
