/* REPLACE. One byte by at most one needs no search, and no branch. */
#include "base/cpu.h"
#include "function/byte_scan.h"

#if HAVE_AVX2_PATH
#include <immintrin.h>
#endif

static silt_text replace_byte(silt_arena *arena, text_span text, char target, text_span with) {
    char *restrict room = arena_alloc(arena, text.length);
    size_t length = 0;
    if (with.length == 1) {
        char replacement = with.bytes[0];
        for (; length < text.length; length++)
            room[length] = (char)(text.bytes[length] == target ? replacement : text.bytes[length]);
    } else {
        for (size_t i = 0; i < text.length; i++) {
            room[length] = text.bytes[i];
            length += text.bytes[i] != target;
        }
    }
    return text_view_padded(room, length);
}

/* An empty target is found before each character, and at the end. */
static size_t count_matches(text_span text, text_span target) {
    if (target.length == 0)
        return span_count_characters(text) + 1;
    size_t count = 0;
    for (const char *found = scan_find(text, target); found; found = scan_find(text, target), count++)
        text = span_from(text, (size_t)(found - text.bytes) + target.length);
    return count;
}

static bool replace_all(const silt_call *call, text_span text, text_span target, text_span with, silt_text *out) {
    size_t count = count_matches(text, target);
    if (count == 0)
        return true;
    size_t length = text.length - count * target.length + count * with.length;
    char *room;
    TRY(call_text_room(call, length, &room));
    char *end = room;
    for (size_t i = 0; i < count; i++) {
        size_t kept = 0;
        if (target.length > 0)
            kept = (size_t)(scan_find(text, target) - text.bytes);
        else if (i > 0)
            kept = span_character_width(text);
        end = put_span(put_span(end, (text_span){text.bytes, kept}), with);
        text = span_from(text, kept + target.length);
    }
    put_span(end, text);
    *out = text_view_padded(room, length);
    return true;
}

static bool replace(const silt_call *call, silt_column *out) {
    for (size_t i = 0; i < call->row_count; i++) {
        text_span text = call_text(call, 0, i);
        text_span target = call_text(call, 1, i);
        text_span with = call_text(call, 2, i);
        out->texts[i] = call->args[0].texts[i];
        if (target.length == 1 && with.length <= 1)
            out->texts[i] = replace_byte(call->arena, text, target.bytes[0], with);
        else
            TRY(replace_all(call, text, target, with, &out->texts[i]));
    }
    return true;
}

#if HAVE_AVX2_PATH
/* For each set of eight bits, the places of those that are 1. */
typedef struct {
    uint8_t places[256][8];
} shuffle_table;

TARGET_AVX2 static inline char *put_kept(char *out, __m128i bytes, uint32_t kept, const shuffle_table *table) {
    _mm_storeu_si64(out, _mm_shuffle_epi8(bytes, _mm_loadu_si64(table->places[kept])));
    return out + __builtin_popcount(kept);
}

TARGET_AVX2 static bool remove_byte_avx2(const silt_call *call, silt_column *out) {
    const shuffle_table *table = call->data;
    const silt_text *texts = call->args[0].texts;
    char target = call->args[1].texts[0].bytes[0];
    for (size_t i = 0, count = call->row_count; i < count; i++) {
        text_span text = span_of(&texts[i]);
        if (text.length < SCAN_LANES) {
            out->texts[i] = replace_byte(call->arena, text, target, (text_span){"", 0});
            continue;
        }
        char *room = arena_alloc(call->arena, text.length + SCAN_LANES);
        char *end = room;
        for (size_t offset = 0; offset < text.length; offset += SCAN_LANES) {
            /* The last load overlaps the one before, and leaves out what that saw. */
            size_t start = MIN(offset, text.length - SCAN_LANES);
            __m128i bytes = _mm_loadu_si128((const __m128i *)(text.bytes + start));
            uint32_t kept = ~scan_lanes(text.bytes + start, target) & 0xffffU << (offset - start) & 0xffffU;
            end = put_kept(end, bytes, kept & 0xff, table);
            end = put_kept(end, _mm_srli_si128(bytes, 8), kept >> 8, table);
        }
        out->texts[i] = text_view_padded(room, (size_t)(end - room));
    }
    return true;
}
#endif

static bool bind_replace(silt_bind *bind) {
#if HAVE_AVX2_PATH
    const silt_value *target = bind_constant(bind, 1);
    const silt_value *with = bind_constant(bind, 2);
    if (target && with && target->text.length == 1 && with->text.length == 0 && cpu_has_avx2()) {
        shuffle_table *table = ARENA_NEW(bind->arena, shuffle_table);
        for (unsigned set = 0; set < COUNT_OF(table->places); set++) {
            for (unsigned bits = set, count = 0; bits; bits &= bits - 1)
                table->places[set][count++] = (uint8_t)__builtin_ctz(bits);
        }
        bind->data = table;
        bind->kernel = remove_byte_avx2;
    }
#else
    (void)bind;
#endif
    return true;
}

const silt_function string_replace_functions[] = {
    {.name = "REPLACE",
     .signature = "(text STRING, target STRING, replacement STRING) -> STRING",
     .flags = FUNCTION_COSTLY,
     .kernel = replace,
     .bind = bind_replace,
     .summary = "The text with the replacement wherever it had the target, which is taken literally.",
     .example = "REPLACE('1.2.3', '.', '-')",
     .example_result = "1-2-3"},
    {0},
};
