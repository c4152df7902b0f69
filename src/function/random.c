/* Random numbers and UUIDs. Numbers come from java.util.Random's generator, so that a seed gives Flink's sequence. */
#include "function/characters.h"

#include <errno.h>
#include <sys/random.h>

enum { GENERATOR_BITS = 48, UUID_BYTES = 16, UUID_LENGTH = 36 };
#define MULTIPLIER UINT64_C(0x5deece66d)

static void fill_from_system(void *memory, size_t size) {
    for (size_t filled = 0; filled < size;) {
        ssize_t count = getrandom((char *)memory + filled, size - filled, 0);
        if (count < 0 && errno != EINTR)
            silt_die("the system gives no random bytes: %s", strerror(errno));
        filled += (size_t)MAX(count, 0);
    }
}

static inline int64_t next_bits(uint64_t *generator, int count) {
    *generator = (*generator * MULTIPLIER + 11) & ((UINT64_C(1) << GENERATOR_BITS) - 1);
    return (int64_t)(*generator >> (GENERATOR_BITS - count));
}

/* A constant seed starts one sequence. Any other starts a new one for each row. */
static inline uint64_t *generator_for(const silt_call *call, bool has_seed, size_t row) {
    uint64_t *generator = call->state->data;
    bool is_new = !generator;
    if (is_new)
        generator = call->state->data = ARENA_NEW(call->state->arena, uint64_t);
    if (has_seed && (is_new || call->expr->args[0]->kind != EXPR_CONSTANT))
        *generator = (uint64_t)call->args[0].i64[row] ^ MULTIPLIER;
    else if (is_new)
        fill_from_system(generator, sizeof *generator);
    return generator;
}

static bool random_fraction(const silt_call *call, silt_column *out) {
    for (size_t i = 0; i < call->row_count; i++) {
        uint64_t *generator = generator_for(call, call->arg_count == 1, i);
        int64_t high = next_bits(generator, 26);
        out->f64[i] = (double)((high << 27) + next_bits(generator, 27)) * 0x1p-53;
    }
    return true;
}

static int64_t next_below(uint64_t *generator, int64_t bound) {
    if ((bound & (bound - 1)) == 0)
        return bound * next_bits(generator, 31) >> 31;
    for (;;) {
        int64_t number = next_bits(generator, 31);
        if (number - number % bound + bound - 1 <= INT32_MAX)
            return number % bound;
    }
}

static bool random_integer(const silt_call *call, silt_column *out) {
    const int64_t *bounds = call->args[call->arg_count - 1].i64;
    for (size_t i = 0; i < call->row_count; i++) {
        if (bounds[i] < 1 || bounds[i] > INT32_MAX)
            return call_fail(call, SILT_BAD_PARAMETER, "the bound of RAND_INTEGER must be from 1 to %d, not %lld",
                             INT32_MAX, (long long)bounds[i]);
        out->i64[i] = next_below(generator_for(call, call->arg_count == 2, i), bounds[i]);
    }
    return true;
}

static bool random_uuid(const silt_call *call, silt_column *out) {
    uint8_t *bytes = arena_alloc(call->arena, call->row_count * UUID_BYTES);
    char *end = arena_alloc(call->arena, call->row_count * UUID_LENGTH);
    fill_from_system(bytes, call->row_count * UUID_BYTES);
    for (size_t i = 0; i < call->row_count; i++, bytes += UUID_BYTES) {
        bytes[6] = (bytes[6] & 0x0f) | 0x40; /* Version 4, */
        bytes[8] = (bytes[8] & 0x3f) | 0x80; /* of RFC 4122's variant. */
        for (int at = 0; at < UUID_BYTES; at++) {
            if (at == 4 || at == 6 || at == 8 || at == 10)
                *end++ = '-';
            end = put_hex(end, &bytes[at], 1, LOWER_HEX);
        }
        out->texts[i] = text_view(end - UUID_LENGTH, UUID_LENGTH);
    }
    return true;
}

enum { RANDOM = FUNCTION_VOLATILE | FUNCTION_RANDOM | FUNCTION_COSTLY };

const silt_function random_functions[] = {
    {.name = "RAND",
     .signature = "([seed INTEGER]) -> DOUBLE",
     .flags = RANDOM,
     .kernel = random_fraction,
     .summary = "A random number from 0 up to 1. A seed gives each thread the same sequence in every run.",
     .example = "RAND(7)",
     .example_result = "0.7306990420600421"},
    {.name = "RAND_INTEGER",
     .signature = "(bound INTEGER) -> INT",
     .flags = RANDOM | FUNCTION_CAN_FAIL,
     .kernel = random_integer,
     .summary = "A random integer from 0 to one below the bound.",
     .example = "RAND_INTEGER(6) < 6",
     .example_result = "TRUE"},
    {.name = "RAND_INTEGER",
     .signature = "(seed INTEGER, bound INTEGER) -> INT",
     .flags = RANDOM | FUNCTION_CAN_FAIL,
     .kernel = random_integer,
     .summary = "The same, from a seed.",
     .example = "RAND_INTEGER(7, 100)",
     .example_result = "36"},
    {.name = "UUID",
     .signature = "() -> CHAR(36)",
     .flags = RANDOM,
     .kernel = random_uuid,
     .summary = "A random UUID (version 4), from the system's secure generator.",
     .example = "CHAR_LENGTH(UUID())",
     .example_result = "36"},
    {0},
};
