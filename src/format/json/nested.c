/* Arrays and objects to ROW, ARRAY, MAP and MULTISET. Their items gather on the reader's stack, and are then packed. */
#include "base/hash.h"
#include "column/packed.h"
#include "format/json/decoder.h"

static bool push_item(const json_conversion *conversion, const json_shape *shape, const json_token *token,
                      silt_error *err) {
    silt_value item;
    TRY(json_convert(conversion, shape, token, &item, err));
    ARENA_PUSH(conversion->reader->arena, &conversion->reader->items, item);
    return true;
}

static bool push_fields(const json_conversion *conversion, const json_shape *shape, json_cursor *cursor,
                        silt_error *err) {
    json_reader *reader = conversion->reader;
    field_span few[16];
    int count = shape->keys.count;
    field_span *spans = (size_t)count <= COUNT_OF(few) ? few : ARENA_ARRAY(reader->arena, field_span, count);
    TRY(json_read_fields(reader, cursor, 0, &shape->keys, spans, err));
    for (int i = 0; i < count; i++) {
        if (reader->decoder->fails_on_missing_field && json_span_is_missing(spans[i]))
            return json_fail_missing(shape->children[i].path, err);
        json_token token = json_field_token(conversion, &shape->children[i], spans[i]);
        TRY(push_item(conversion, &shape->children[i], &token, err));
    }
    return true;
}

static bool push_elements(const json_conversion *conversion, const json_shape *shape, json_cursor *cursor,
                          silt_error *err) {
    json_enter(cursor);
    while (json_next_element(cursor)) {
        json_token element = json_read_checked(cursor);
        TRY(push_item(conversion, &shape->children[0], &element, err));
    }
    return true;
}

static uint64_t hash_key(const silt_type *type, const silt_value *key) {
    if (type->storage == STORAGE_TEXT)
        return hash_bytes(text_data(&key->text), key->text.length);
    return hash_bytes(key, type_width(type));
}

/* A repeated key keeps its first place and takes its last value. Returns how many entries are left. */
static size_t merge_repeated_keys(json_reader *reader, const silt_type *key_type, silt_value *items, size_t count) {
    size_t bucket_count = 4;
    while (bucket_count < 2 * count)
        bucket_count *= 2;
    reader->scratch.length = 0;
    uint32_t *buckets = (uint32_t *)buffer_reserve(&reader->scratch, bucket_count * sizeof *buckets);
    memset(buckets, 0xff, bucket_count * sizeof *buckets);
    size_t kept = 0;
    for (size_t entry = 0; entry < count; entry++) {
        const silt_value *key = &items[2 * entry];
        size_t bucket = hash_key(key_type, key) & (bucket_count - 1);
        while (buckets[bucket] != UINT32_MAX && value_compare(key_type, &items[2 * (size_t)buckets[bucket]], key) != 0)
            bucket = (bucket + 1) & (bucket_count - 1);
        if (buckets[bucket] == UINT32_MAX)
            buckets[bucket] = (uint32_t)kept++;
        memmove(&items[2 * (size_t)buckets[bucket]], key, 2 * sizeof *items);
    }
    return kept;
}

static bool push_entries(const json_conversion *conversion, const json_shape *shape, json_cursor *cursor,
                         silt_error *err) {
    json_reader *reader = conversion->reader;
    json_conversion strict = *conversion;
    strict.forgives = false;
    size_t first = reader->items.count;
    json_token key;
    json_enter(cursor);
    while (json_next_member(cursor, &key)) {
        json_token value = json_read_checked(cursor);
        TRY(push_item(&strict, &shape->children[0], &key, err));
        TRY(push_item(conversion, &shape->children[1], &value, err));
    }
    size_t count = (reader->items.count - first) / 2;
    if (count > 1)
        count = merge_repeated_keys(reader, shape->children[0].type, reader->items.items + first, count);
    reader->items.count = first + 2 * count;
    return true;
}

static bool pack_items(json_reader *reader, const json_shape *shape, size_t first, silt_value *out, silt_error *err) {
    size_t count = reader->items.count - first;
    const silt_value *items = count ? reader->items.items + first : NULL;
    size_t size = 0;
    for (size_t i = 0; i < count; i++) {
        const silt_type *type = packed_item_type(shape->type, i);
        size += sizeof(uint32_t) + (type->storage == STORAGE_TEXT ? items[i].text.length : type_width(type));
    }
    if (size > TEXT_MAX_BYTES)
        return silt_fail(err, SILT_LIMIT, NO_SPAN, "column \"%s\": a value takes more than %d MB", shape->path,
                         TEXT_MAX_BYTES >> 20);
    out->text = packed_make(reader->arena, shape->type, items, count);
    return true;
}

bool json_convert_nested(const json_conversion *conversion, const json_shape *shape, const json_token *token,
                         silt_value *out, silt_error *err) {
    json_reader *reader = conversion->reader;
    json_cursor cursor = {.at = token->start, .end = token->end, .is_lenient = true};
    size_t first = reader->items.count;
    bool is_valid;
    if (shape->type->id == TYPE_ROW)
        is_valid = push_fields(conversion, shape, &cursor, err);
    else if (shape->type->id == TYPE_ARRAY)
        is_valid = push_elements(conversion, shape, &cursor, err);
    else
        is_valid = push_entries(conversion, shape, &cursor, err);
    is_valid = is_valid && pack_items(reader, shape, first, out, err);
    reader->items.count = first;
    return is_valid;
}
