#include "format/convert.h"

enum { LANES = 16, LOOK_BACK = 3, BLOCK = 4 * LANES };

typedef uint8_t byte_lanes __attribute__((vector_size(LANES)));
typedef int8_t flag_lanes __attribute__((vector_size(LANES)));

ALWAYS_INLINE byte_lanes load_lanes(const char *bytes) {
    byte_lanes lanes;
    memcpy(&lanes, bytes, sizeof lanes);
    return lanes;
}

ALWAYS_INLINE bool any_high_bit(byte_lanes lanes) {
    uint64_t words[2];
    memcpy(words, &lanes, sizeof words);
    return (words[0] | words[1]) & UINT64_C(0x8080808080808080);
}

/* Whether a byte may stand where it does depends only on the three before it. */
ALWAYS_INLINE bool lanes_are_valid(const char *bytes) {
    byte_lanes byte = load_lanes(bytes);
    byte_lanes previous = load_lanes(bytes - 1);
    flag_lanes must_continue = (previous >= 0xc0) | (load_lanes(bytes - 2) >= 0xe0) | (load_lanes(bytes - 3) >= 0xf0);
    flag_lanes misplaced = must_continue ^ ((byte & 0xc0) == 0x80);
    flag_lanes overlong =
        ((byte & 0xfe) == 0xc0) | ((previous == 0xe0) & (byte < 0xa0)) | ((previous == 0xf0) & (byte < 0x90));
    flag_lanes surrogate = (previous == 0xed) & (byte >= 0xa0);
    flag_lanes too_large = (byte >= 0xf5) | ((previous == 0xf4) & (byte >= 0x90));
    return !any_high_bit((byte_lanes)(misplaced | overlong | surrogate | too_large));
}

static bool block_is_valid(const char *bytes) {
    byte_lanes all = load_lanes(bytes - LOOK_BACK);
    for (size_t i = 0; i < BLOCK; i += LANES)
        all |= load_lanes(bytes + i);
    if (!any_high_bit(all))
        return true;
    bool is_valid = true;
    for (size_t i = 0; i < BLOCK; i += LANES)
        is_valid &= lanes_are_valid(bytes + i);
    return is_valid;
}

bool convert_is_utf8(const char *bytes, size_t length) {
    /* The first and last blocks are checked in a copy with zeros around it, which also exposes a cut character. */
    for (size_t at = 0; at <= length && length > 0; at += BLOCK) {
        const char *block = bytes + at;
        char copy[LOOK_BACK + BLOCK];
        if (at == 0 || length - at < BLOCK) {
            size_t before = at ? LOOK_BACK : 0;
            memset(copy, 0, sizeof copy);
            memcpy(copy + LOOK_BACK - before, block - before, before + MIN(length - at, (size_t)BLOCK));
            block = copy + LOOK_BACK;
        }
        if (!block_is_valid(block))
            return false;
    }
    return true;
}
