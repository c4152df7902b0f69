/* UPPER and LOWER, with Unicode's full mappings and no locale. */
#include "function/characters.h"

#include <utf8proc.h>

enum { LOWER, UPPER };
enum { CAPITAL_I_WITH_DOT = 0x130, COMBINING_DOT = 0x307, CAPITAL_SIGMA = 0x3a3, FINAL_SIGMA = 0x3c2 };
enum { MAX_EXPANSION = 3 }; /* Of a character, both in characters and in bytes. */

#define EACH_BYTE(byte) (UINT64_C(0x0101010101010101) * (byte))

/* Flips the case of those among eight ASCII bytes that are from `first` to 25 after it. */
static inline uint64_t flip_letters(uint64_t bytes, uint64_t first) {
    uint64_t in_range = (bytes + EACH_BYTE(0x80 - first)) & ~(bytes + EACH_BYTE(0x80 - first - 26));
    return bytes ^ (in_range & EACH_BYTE(0x80)) >> 2;
}

static utf8proc_int32_t first_character(text_span text) {
    utf8proc_int32_t character = 0;
    utf8proc_iterate((const utf8proc_uint8_t *)text.bytes, (utf8proc_ssize_t)text.length, &character);
    return character;
}

static bool is_cased(utf8proc_int32_t character) {
    utf8proc_category_t category = utf8proc_category(character);
    return category == UTF8PROC_CATEGORY_LU || category == UTF8PROC_CATEGORY_LL || category == UTF8PROC_CATEGORY_LT;
}

static char *put_character(char *out, utf8proc_int32_t character) {
    return out + utf8proc_encode_char(character, (utf8proc_uint8_t *)out);
}

/* A small letter with no capital of its own, such as ß, becomes the capitals of its case folding. */
static char *put_upper(char *out, utf8proc_int32_t character) {
    utf8proc_int32_t folded[MAX_EXPANSION];
    utf8proc_ssize_t count = 0;
    if (character >= 0x80 && utf8proc_category(character) == UTF8PROC_CATEGORY_LL)
        count = utf8proc_decompose_char(character, folded, MAX_EXPANSION, UTF8PROC_CASEFOLD, NULL);
    if (count < 2 || count > MAX_EXPANSION)
        return put_character(out, utf8proc_toupper(character));
    for (utf8proc_ssize_t i = 0; i < count; i++)
        out = put_character(out, utf8proc_toupper(folded[i]));
    return out;
}

static char *put_lower(char *out, utf8proc_int32_t character, utf8proc_int32_t previous, text_span rest) {
    if (character == CAPITAL_I_WITH_DOT)
        return put_character(put_character(out, 'i'), COMBINING_DOT);
    if (character == CAPITAL_SIGMA && is_cased(previous) && !is_cased(first_character(rest)))
        return put_character(out, FINAL_SIGMA);
    return put_character(out, utf8proc_tolower(character));
}

static bool change_unicode_case(const silt_call *call, text_span text, silt_text *out) {
    char *room;
    TRY(call_text_room(call, text.length * MAX_EXPANSION, &room));
    char *end = room;
    utf8proc_int32_t previous = 0;
    while (text.length > 0) {
        utf8proc_int32_t character = first_character(text);
        text = span_from(text, span_character_width(text));
        end = call_variant(call) == UPPER ? put_upper(end, character) : put_lower(end, character, previous, text);
        previous = character;
    }
    *out = text_view_padded(room, (size_t)(end - room));
    return true;
}

static bool change_case(const silt_call *call, silt_column *out) {
    uint8_t first = call_variant(call) == UPPER ? 'a' : 'A';
    for (size_t i = 0; i < call->row_count; i++) {
        silt_text text = call->args[0].texts[i];
        text_span span = call_text(call, 0, i);
        if (text.length <= TEXT_INLINE && !((text.words[0] | text.words[1]) & EACH_BYTE(0x80))) {
            /* The length, at most 12, is no letter. */
            out->texts[i] =
                (silt_text){.words = {flip_letters(text.words[0], first), flip_letters(text.words[1], first)}};
        } else if (span_is_ascii(span)) {
            char *restrict room = arena_alloc(call->arena, span.length);
            for (size_t b = 0; b < span.length; b++)
                room[b] = (char)(span.bytes[b] ^ ((uint8_t)(span.bytes[b] - first) < 26 ? 0x20 : 0));
            out->texts[i] = text_view(room, span.length);
        } else {
            TRY(change_unicode_case(call, span, &out->texts[i]));
        }
    }
    return true;
}

const silt_function letter_case_functions[] = {
    {.name = "UPPER",
     .signature = "(text STRING) -> text",
     .flags = FUNCTION_COSTLY,
     .kernel = change_case,
     .variant = UPPER,
     .summary = "The text in capitals.",
     .example = "UPPER('Straße')",
     .example_result = "STRASSE"},
    {.name = "LOWER",
     .signature = "(text STRING) -> text",
     .flags = FUNCTION_COSTLY,
     .kernel = change_case,
     .variant = LOWER,
     .summary = "The text in small letters.",
     .example = "LOWER('Тихий ДОН')",
     .example_result = "тихий дон"},
    {0},
};
