/* Checks and decodes a run of values. */
#include "store/segment/values.h"

#include "store/keys.h"

enum { TILE_ROWS = 256 };

ALWAYS_INLINE silt_text text_between(const value_chunk *chunk, int64_t start, int64_t end, silt_arena *arena) {
    const char *rest = chunk->bytes + start;
    size_t prefix_length = chunk->prefix_length;
    size_t length = prefix_length + (size_t)(end - start);
    if (prefix_length == 0)
        return text_view_padded(rest, length);
    if (length > TEXT_INLINE) {
        char *whole = arena_alloc(arena, length);
        memcpy(whole, chunk->prefix, prefix_length);
        memcpy(whole + prefix_length, rest, length - prefix_length);
        return text_view(whole, length);
    }
    /* The bytes of the view that come from the prefix, and those that are kept at all. */
    static const uint8_t keep[32] = {255, 255, 255, 255, 255, 255, 255, 255, 255, 255, 255, 255, 255, 255, 255, 255};
    typedef uint64_t view_words __attribute__((vector_size(16), aligned(1)));
    view_words is_prefix = *(const view_words *)(keep + TEXT_INLINE - prefix_length);
    view_words is_kept = *(const view_words *)(keep + TEXT_INLINE - length);
    view_words prefix = *(const view_words *)(chunk->prefix - sizeof(uint32_t));
    view_words suffix = *(const view_words *)(rest - prefix_length - sizeof(uint32_t));
    view_words view = (prefix & is_prefix) | (suffix & ~is_prefix & is_kept);
    return (silt_text){.words = {view[0] | length, view[1]}};
}

static void decode_texts(const value_chunk *shared, row_choice choice, silt_arena *arena, silt_text *restrict out) {
    value_chunk chunk = *shared;
    int64_t starts[TILE_ROWS + 1];
    int64_t gathered_ends[TILE_ROWS];
    const int64_t *ends = choice.rows ? gathered_ends : starts + 1;
    if (choice.rows) {
        integers_decode(&chunk.numbers, choice, starts);
        integers_decode(&chunk.numbers, (row_choice){choice.first + 1, choice.rows, choice.count}, gathered_ends);
    } else {
        integers_decode(&chunk.numbers, (row_choice){choice.first, NULL, choice.count + 1}, starts);
    }
    for (size_t i = 0; i < choice.count; i++)
        out[i] = text_between(&chunk, starts[i], ends[i], arena);
}

static int128 wide_at(const value_chunk *chunk, size_t row) {
    uint128 high = (uint128)(uint64_t)integers_get(&chunk->highs, row) << 64;
    return (int128)(high + (uint128)(int128)integers_get(&chunk->numbers, row));
}

static void decode_from_dictionary(const value_chunk *chunk, row_choice choice, silt_column out) {
    int64_t codes[TILE_ROWS];
    integers_decode(&chunk->codes, choice, codes);
    if (chunk->storage >= STORAGE_I128) {
        const silt_text *entries = chunk->dictionary;
        for (size_t i = 0; i < choice.count; i++)
            out.texts[i] = entries[codes[i]];
    } else {
        const int64_t *entries = chunk->dictionary;
        for (size_t i = 0; i < choice.count; i++)
            out.i64[i] = entries[codes[i]];
    }
}

static void decode_tile(const value_chunk *chunk, row_choice choice, silt_arena *arena, silt_column out) {
    if (chunk->dictionary) {
        decode_from_dictionary(chunk, choice, out);
    } else if (chunk->storage == STORAGE_TEXT) {
        decode_texts(chunk, choice, arena, out.texts);
    } else if (chunk->storage == STORAGE_I128) {
        for (size_t i = 0; i < choice.count; i++)
            out.i128[i] = wide_at(chunk, choice_row(choice, i));
    } else if (chunk->storage == STORAGE_BOOL) {
        for (size_t i = 0; i < choice.count; i++)
            out.booleans[i] = integers_get(&chunk->numbers, choice_row(choice, i)) & 1;
    } else {
        integers_decode(&chunk->numbers, choice, out.i64);
        double divisor = chunk->divisor;
        for (size_t i = 0; divisor != 0 && i < choice.count; i++)
            out.f64[i] = (double)out.i64[i] / divisor;
    }
}

static void decode_into(const value_chunk *chunk, row_choice choice, silt_arena *arena, char *out) {
    size_t width = type_width(store_type_of(chunk->storage));
    for (size_t done = 0; done < choice.count; done += TILE_ROWS)
        decode_tile(chunk, choice_slice(choice, done, TILE_ROWS), arena, (silt_column){.values = out + done * width});
}

static void decode_nulls(const value_chunk *chunk, row_choice choice, const value_target *target) {
    silt_column *column = target->column;
    if (!column->nulls)
        column->nulls = arena_zeroed(target->arena, target->row_count);
    packed_integers nulls = chunk->nulls;
    uint8_t *out = column->nulls + target->at;
    for (size_t i = 0; i < choice.count; i++)
        out[i] = integers_get(&nulls, choice_row(choice, i)) & 1;
}

void values_decode(const value_chunk *chunk, row_choice choice, const value_target *target) {
    silt_column *column = target->column;
    if (chunk->is_plain_integer) {
        integers_decode(&chunk->numbers, choice, column->i64 + target->at);
        return;
    }
    decode_into(chunk, choice, target->arena, (char *)column->values + target->at * type_width(column->type));
    if (chunk->has_nulls)
        decode_nulls(chunk, choice, target);
}

static int compare_text(const value_chunk *chunk, size_t row, const silt_text *text) {
    const char *bytes = text_data(text);
    size_t prefix_length = chunk->prefix_length;
    int order = prefix_length ? memcmp(chunk->prefix, bytes, MIN(prefix_length, text->length)) : 0;
    if (order || text->length < prefix_length)
        return order ? order : 1;
    int64_t start = integers_get(&chunk->numbers, row);
    size_t own_length = (size_t)(integers_get(&chunk->numbers, row + 1) - start);
    size_t length = text->length - prefix_length;
    order = memcmp(chunk->bytes + start, bytes + prefix_length, MIN(own_length, length));
    return order ? order : KEY_ORDER(own_length, length);
}

int values_compare(const value_chunk *chunk, size_t row, const silt_value *value) {
    silt_value own = {.is_null = chunk->has_nulls && integers_get(&chunk->nulls, row) & 1};
    if (own.is_null || value->is_null)
        return value->is_null - own.is_null;
    if (chunk->storage == STORAGE_TEXT && chunk->dictionary)
        return text_compare((const silt_text *)chunk->dictionary + integers_get(&chunk->codes, row), &value->text);
    if (chunk->storage == STORAGE_TEXT)
        return compare_text(chunk, row, &value->text);
    decode_tile(chunk, (row_choice){row, NULL, 1}, NULL, (silt_column){.values = &own.i128});
    return key_compare_values(chunk->storage, &own, value);
}

static void parse_texts(chunk_reader *in, size_t count, chunk_memory *memory, value_chunk *chunk) {
    chunk->prefix_length = chunk_take_number(in, LONGEST_PREFIXED_TEXT);
    const char *prefix = chunk_take_bytes(in, chunk->prefix_length);
    chunk->numbers = integers_parse(in, count + 1);
    if (in->is_bad)
        return;
    if (chunk->prefix_length) {
        /* It is read together with the four zeros before it, where a view has its length. */
        char *padded = memset(chunk_alloc(memory, sizeof(uint32_t) + chunk->prefix_length), 0, sizeof(uint32_t));
        chunk->prefix = memcpy(padded + sizeof(uint32_t), prefix, chunk->prefix_length);
    }
    uint64_t longest = chunk->prefix_length ? LONGEST_PREFIXED_TEXT - chunk->prefix_length : TEXT_MAX_BYTES;
    packed_integers offsets = chunk->numbers;
    uint64_t end = (uint64_t)integers_get(&offsets, 0);
    bool is_bad = end != 0;
    for (size_t i = 1; i <= count; i++) {
        uint64_t start = end;
        end = (uint64_t)integers_get(&offsets, i);
        is_bad |= end - start > longest;
    }
    in->is_bad |= is_bad;
    chunk->bytes = chunk_take_bytes(in, end);
}

static void parse_plain(chunk_reader *in, size_t count, chunk_memory *memory, value_chunk *chunk) {
    if (chunk->storage == STORAGE_TEXT) {
        parse_texts(in, count, memory, chunk);
        return;
    }
    unsigned scale = chunk->storage == STORAGE_F64 ? chunk_take_number(in, MOST_DECIMAL_PLACES + 1) : 0;
    chunk->divisor = scale ? decimal_divisor(scale - 1) : 0;
    chunk->numbers = integers_parse(in, count);
    if (chunk->storage == STORAGE_I128)
        chunk->highs = integers_parse(in, count);
}

static void parse_dictionary(chunk_reader *in, size_t count, chunk_memory *memory, value_chunk *chunk) {
    size_t entry_count = chunk_take_number(in, count);
    packed_integers codes = integers_parse(in, count);
    parse_plain(in, entry_count, memory, chunk);
    bool is_bad = in->is_bad || chunk->prefix_length || chunk->storage == STORAGE_BOOL;
    for (size_t i = 0; i < count && !is_bad; i++)
        is_bad = (uint64_t)integers_get(&codes, i) >= entry_count;
    in->is_bad = is_bad;
    if (is_bad)
        return;
    char *entries = chunk_alloc(memory, entry_count * type_width(store_type_of(chunk->storage)));
    decode_into(chunk, (row_choice){0, NULL, entry_count}, NULL, entries);
    chunk->dictionary = entries;
    chunk->codes = codes;
}

void values_parse(chunk_reader *in, silt_storage storage, size_t count, chunk_memory *memory, value_chunk *out) {
    uint64_t flags = chunk_take_number(in, VALUES_HAVE_NULLS | VALUES_HAVE_DICTIONARY);
    *out = (value_chunk){.storage = storage,
                         .has_nulls = flags & VALUES_HAVE_NULLS,
                         .is_plain_integer = storage == STORAGE_I64 && flags == 0};
    if (out->has_nulls)
        out->nulls = integers_parse(in, count);
    if (flags & VALUES_HAVE_DICTIONARY)
        parse_dictionary(in, count, memory, out);
    else
        parse_plain(in, count, memory, out);
}
