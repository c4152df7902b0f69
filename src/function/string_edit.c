/* Functions that pad, repeat and rearrange text. */
#include "function/by_row.h"

#include <ctype.h>

/* Fills `length` bytes with copies of the text, doubling what is there. */
static char *put_cycle(char *out, text_span text, size_t length) {
    size_t filled = MIN(text.length, length);
    memcpy(out, text.bytes, filled);
    for (; filled < length; filled *= 2)
        memcpy(out + filled, out, MIN(filled, length - filled));
    return out + length;
}

/* Any count past the limit on a value's size is as good as another, and this one cannot overflow a product. */
static size_t bounded_count(int64_t count) {
    return count < 0 ? 0 : (size_t)MIN(count, (int64_t)TEXT_MAX_BYTES + 1);
}

enum { AT_START, AT_END };

ROW_KERNEL(pad) {
    text_span text = row_text(row, 0);
    text_span filler = row_text(row, 2);
    size_t filler_count = span_count_characters(filler);
    if (row_integer(row, 1) < 0 || filler_count == 0)
        return true;
    size_t width = bounded_count(row_integer(row, 1));
    size_t count = span_count_characters(text);
    if (count >= width) {
        *out = span_value((text_span){text.bytes, span_skip_characters(text, width)});
        return true;
    }
    size_t missing = width - count;
    size_t added = missing / filler_count * filler.length + span_skip_characters(filler, missing % filler_count);
    char *room;
    TRY(row_room(row, text.length + added, &room));
    if (call_variant(row->call) == AT_START)
        *out = room_value(room, put_span(put_cycle(room, filler, added), text));
    else
        *out = room_value(room, put_cycle(put_span(room, text), filler, added));
    return true;
}

ROW_KERNEL(repeat) {
    text_span text = row_text(row, 0);
    size_t length = text.length * bounded_count(row_integer(row, 1));
    char *room;
    TRY(row_room(row, length, &room));
    *out = room_value(room, put_cycle(room, text, length));
    return true;
}

ROW_KERNEL(reverse) {
    text_span text = row_text(row, 0);
    char *room;
    TRY(row_room(row, text.length, &room));
    for (text_span rest = text; rest.length > 0;) {
        size_t width = span_character_width(rest);
        if (width == 1)
            room[rest.length - 1] = *rest.bytes;
        else
            memcpy(room + rest.length - width, rest.bytes, width);
        rest = span_from(rest, width);
    }
    *out = room_value(room, room + text.length);
    return true;
}

ROW_KERNEL(capitalise) {
    text_span text = row_text(row, 0);
    char *room;
    TRY(row_room(row, text.length, &room));
    bool is_in_word = false;
    for (size_t i = 0; i < text.length; i++) {
        char byte = text.bytes[i];
        bool is_letter = (byte | 0x20) >= 'a' && (byte | 0x20) <= 'z';
        room[i] = (char)(is_letter ? (byte & ~0x20) | is_in_word << 5 : byte);
        is_in_word = is_letter || isdigit((unsigned char)byte);
    }
    *out = room_value(room, room + text.length);
    return true;
}

/* What each character becomes, in a hash table that is direct for ASCII. */
typedef struct {
    int32_t character;
    text_span with; /* No bytes in an entry that is free. */
} translation;

typedef struct {
    translation *entries;
    size_t mask;
} translation_table;

static inline translation *translation_of(const translation_table *table, int32_t character) {
    for (size_t place = (size_t)character * 2654435761U;; place++) {
        translation *entry = &table->entries[place & table->mask];
        if (!entry->with.bytes || entry->character == character)
            return entry;
    }
}

static translation_table translation_table_new(silt_arena *arena, text_span from, text_span to) {
    enum { CHARACTER_COUNT = 0x110000 };
    size_t size = 128;
    while (size < 2 * MIN(from.length, (size_t)CHARACTER_COUNT))
        size *= 2;
    translation_table table = {ARENA_ZEROS(arena, translation, size), size - 1};
    while (from.length > 0) {
        int32_t character = span_take_character(&from);
        text_span with = {to.bytes, to.length ? span_character_width(to) : 0};
        to = span_from(to, with.length);
        translation *entry = translation_of(&table, character);
        if (!entry->with.bytes)
            *entry = (translation){character, with};
    }
    return table;
}

static text_span text_or_empty(const call_row *row, int arg) {
    return row_is_null(row, arg) ? span_of_string("") : row_text(row, arg);
}

ROW_KERNEL(translate) {
    if (row_is_null(row, 0))
        return true;
    translation_table table = row->call->data
                                  ? *(const translation_table *)row->call->data
                                  : translation_table_new(&row->scratch, text_or_empty(row, 1), text_or_empty(row, 2));
    for (text_span rest = row_text(row, 0); rest.length > 0;) {
        text_span start = rest;
        const translation *entry = translation_of(&table, span_take_character(&rest));
        text_span piece = entry->with.bytes ? entry->with : span_before(start, rest.bytes);
        if (piece.length == 1)
            buffer_put(&row->text, *piece.bytes);
        else
            TRY(row_append(row, piece));
    }
    return row_give_text(row, out);
}

static bool bind_translate(silt_bind *bind) {
    const silt_value *from = bind_constant(bind, 1);
    const silt_value *to = bind_constant(bind, 2);
    if (from && to) {
        translation_table table = translation_table_new(bind->arena, span_of(&from->text), span_of(&to->text));
        BIND_DATA(bind, table);
    }
    return true;
}

static bool choose(const silt_call *call, silt_column *out) {
    for (size_t i = 0; i < call->row_count; i++) {
        int64_t index = column_is_null(&call->args[0], i) ? 0 : call->args[0].i64[i];
        call_set(call, out, i, index > 0 && index < call->arg_count ? column_get(&call->args[index], i) : NULL_VALUE);
    }
    return true;
}

static bool bind_choose(silt_bind *bind) {
    return bind_unify(bind, 1, 1, &bind->type);
}

const silt_function string_edit_functions[] = {
    {.name = "LPAD",
     .signature = "(text STRING, width INTEGER, filler STRING) -> STRING",
     .flags = FUNCTION_COSTLY,
     .kernel = pad,
     .variant = AT_START,
     .summary =
         "The text cut to the width, or filled to it at its start. NULL for a negative width or an empty filler.",
     .example = "LPAD('42', 5, '0')",
     .example_result = "00042"},
    {.name = "RPAD",
     .signature = "(text STRING, width INTEGER, filler STRING) -> STRING",
     .flags = FUNCTION_COSTLY,
     .kernel = pad,
     .variant = AT_END,
     .summary = "As LPAD, but fills at the end.",
     .example = "RPAD('ab', 5, '.-')",
     .example_result = "ab.-."},
    {.name = "REPEAT",
     .signature = "(text STRING, count INTEGER) -> STRING",
     .flags = FUNCTION_COSTLY,
     .kernel = repeat,
     .summary = "The text, count times.",
     .example = "REPEAT('ab', 3)",
     .example_result = "ababab"},
    {.name = "REVERSE",
     .signature = "(text STRING) -> STRING",
     .flags = FUNCTION_COSTLY,
     .kernel = reverse,
     .summary = "The characters in reverse order.",
     .example = "REVERSE('stop')",
     .example_result = "pots"},
    {.name = "INITCAP",
     .signature = "(text STRING) -> text",
     .flags = FUNCTION_COSTLY,
     .kernel = capitalise,
     .summary = "Each run of ASCII letters and digits with a capital first and the rest in lower case.",
     .example = "INITCAP('new YORK')",
     .example_result = "New York"},
    {.name = "TRANSLATE",

     .signature = "(text STRING, from STRING, to STRING) -> STRING",
     .flags = FUNCTION_COSTLY | FUNCTION_TAKES_NULL,
     .kernel = translate,
     .bind = bind_translate,
     .summary =
         "Replaces each character that is in from by the one at its place in to, or removes it if there is none.",
     .example = "TRANSLATE('1.234,5', ',.', '.')",
     .example_result = "1234.5"},
    {.name = "ELT",
     .signature = "(index INTEGER, choice STRING|BYTES...) -> ANY",
     .flags = FUNCTION_TAKES_NULL,
     .kernel = choose,
     .bind = bind_choose,
     .summary = "The choice at the index, counted from 1, or NULL if there is none.",
     .example = "ELT(2, 'low', 'high')",
     .example_result = "high"},
    {0},
};
