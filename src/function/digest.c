/* Message digests, from Nettle, and Java's hash codes. */
#include "column/calendar.h"
#include "column/decimal.h"
#include "function/by_row.h"

#include <math.h>
#include <nettle/md5.h>
#include <nettle/nettle-meta.h>
#include <nettle/sha1.h>
#include <nettle/sha2.h>

enum { MD5_BITS = 128, SHA1_BITS = 160 };

static const struct nettle_hash *algorithm_of(int64_t bits) {
    static const struct nettle_hash *const algorithms[] = {&nettle_md5,    &nettle_sha1,   &nettle_sha224,
                                                           &nettle_sha256, &nettle_sha384, &nettle_sha512};
    for (size_t i = 0; i < COUNT_OF(algorithms); i++) {
        if ((int64_t)algorithms[i]->digest_size * 8 == bits)
            return algorithms[i];
    }
    return NULL;
}

/* The variant is the digest's bits, unless an argument gives them. */
ROW_KERNEL(digest) {
    bool has_bits = row->call->arg_count > 1;
    int64_t bits = has_bits ? row_integer(row, 1) : call_variant(row->call);
    const struct nettle_hash *algorithm = algorithm_of(bits);
    if (!algorithm || (has_bits && bits <= SHA1_BITS))
        return call_fail(row->call, SILT_BAD_PARAMETER, "SHA2 has 224, 256, 384 or 512 bits, not %lld",
                         (long long)bits);
    union {
        struct md5_ctx md5;
        struct sha1_ctx sha1;
        struct sha256_ctx sha256;
        struct sha512_ctx sha512;
    } context;
    uint8_t bytes[SHA512_DIGEST_SIZE];
    text_span text = row_text(row, 0);
    algorithm->init(&context);
    algorithm->update(&context, text.length, (const uint8_t *)text.bytes);
    algorithm->digest(&context, algorithm->digest_size, bytes);
    char *room;
    TRY(row_room(row, 2 * (size_t)algorithm->digest_size, &room));
    *out = room_value(room, put_hex(room, bytes, algorithm->digest_size, LOWER_HEX));
    return true;
}

static uint32_t hash_of_long(uint64_t bits) {
    return (uint32_t)(bits ^ bits >> 32);
}

/* Flink drops the sign of a string's hash. */
static uint32_t hash_of_string(text_span text) {
    uint32_t hash = 0;
    while (text.length > 0) {
        uint16_t units[2];
        for (int i = 0, count = character_units(span_take_character(&text), units); i < count; i++)
            hash = hash * 31 + units[i];
    }
    return hash >> 31 ? -hash : hash;
}

static uint32_t hash_of_decimal(int128 unscaled, int scale) {
    uint32_t hash = 0;
    for (int shift = 96; shift >= 0; shift -= 32)
        hash = hash * 31 + (uint32_t)(decimal_magnitude(unscaled) >> shift);
    return (unscaled < 0 ? -hash : hash) * 31 + (uint32_t)scale;
}

static uint32_t hash_of_timestamp(timestamp_parts time) {
    int64_t ms = floor_divide(time.us, US_PER_MS);
    return hash_of_long((uint64_t)ms) * 31 + (uint32_t)((time.us - ms * US_PER_MS) * NS_PER_US + time.extra_ns);
}

static uint32_t hash_of_floating(const silt_type *type, double number) {
    silt_value wide = {.f64 = isnan(number) ? (double)NAN : number};
    float narrow = (float)wide.f64;
    uint32_t bits;
    memcpy(&bits, &narrow, sizeof bits);
    return type->id == TYPE_FLOAT ? bits : hash_of_long((uint64_t)wide.i64);
}

static uint32_t java_hash(const silt_type *type, const silt_value *value) {
    if (type_is_string(type))
        return hash_of_string(span_of(&value->text));
    if (type_is_floating(type))
        return hash_of_floating(type, value->f64);
    if (type_is_timestamp(type))
        return hash_of_timestamp(timestamp_split(type, value));
    switch (type->id) {
    case TYPE_BOOLEAN:
        return value->boolean ? 1231 : 1237;
    case TYPE_BIGINT:
        return hash_of_long((uint64_t)value->i64);
    case TYPE_DECIMAL:
        return hash_of_decimal(value_wide(type, value), type->scale);
    case TYPE_TIME:
        return (uint32_t)(value->i64 / US_PER_MS);
    default:
        return (uint32_t)value->i64;
    }
}

static bool hash_code(const silt_call *call, silt_column *out) {
    for (size_t i = 0; i < call->row_count; i++) {
        silt_value value = column_get(&call->args[0], i);
        out->i64[i] = (int32_t)java_hash(call->args[0].type, &value);
    }
    return true;
}

#define DIGEST(bits) .flags = FUNCTION_COSTLY, .kernel = digest, .variant = (bits)

const silt_function digest_functions[] = {
    {.name = "MD5",
     .signature = "(data STRING|BYTES) -> CHAR(32)",
     DIGEST(MD5_BITS),
     .summary = "The MD5 digest, in lower-case hexadecimal. Text is taken as UTF-8.",
     .example = "MD5('abc')",
     .example_result = "900150983cd24fb0d6963f7d28e17f72"},
    {.name = "SHA1",
     .signature = "(data STRING|BYTES) -> CHAR(40)",
     DIGEST(SHA1_BITS),
     .summary = "The SHA-1 digest.",
     .example = "LEFT(SHA1('abc'), 8)",
     .example_result = "a9993e36"},
    {.name = "SHA224",
     .signature = "(data STRING|BYTES) -> CHAR(56)",
     DIGEST(224),
     .summary = "The SHA-224 digest.",
     .example = "LEFT(SHA224('abc'), 8)",
     .example_result = "23097d22"},
    {.name = "SHA256",
     .signature = "(data STRING|BYTES) -> CHAR(64)",
     DIGEST(256),
     .summary = "The SHA-256 digest.",
     .example = "LEFT(SHA256('abc'), 8)",
     .example_result = "ba7816bf"},
    {.name = "SHA384",
     .signature = "(data STRING|BYTES) -> CHAR(96)",
     DIGEST(384),
     .summary = "The SHA-384 digest.",
     .example = "LEFT(SHA384('abc'), 8)",
     .example_result = "cb00753f"},
    {.name = "SHA512",
     .signature = "(data STRING|BYTES) -> CHAR(128)",
     DIGEST(512),
     .summary = "The SHA-512 digest.",
     .example = "LEFT(SHA512('abc'), 8)",
     .example_result = "ddaf35a1"},
    {.name = "SHA2",
     .signature = "(data STRING|BYTES, bits INTEGER) -> VARCHAR(128)",
     .flags = FUNCTION_COSTLY | FUNCTION_CAN_FAIL,
     .kernel = digest,
     .summary = "The SHA-2 digest of 224, 256, 384 or 512 bits.",
     .example = "LEFT(SHA2('abc', 256), 8)",
     .example_result = "ba7816bf"},
    {.name = "HASH_CODE",
     .signature = "(x STRING|NUMERIC|BOOLEAN|DATE|TIME|TIMESTAMP) -> INT",
     .flags = FUNCTION_COSTLY,
     .kernel = hash_code,
     .summary = "The hash code that Flink gives, for spreading keys over buckets.",
     .example = "HASH_CODE('abc')",
     .example_result = "96354"},
    {0},
};
