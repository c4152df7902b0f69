/* base/error.h: the one way to fail. Fill in the caller's error and return false.
 * A message is a lower-case fact in the user's terms. Advice goes in the hint, as a sentence. */
#pragma once

#include "base/macros.h"

/* Bytes of the SQL text. Empty when no text is to blame. */
typedef struct {
    uint32_t start, length;
} silt_span;

#define NO_SPAN ((silt_span){0, 0})

typedef struct silt_error {
    char sqlstate[6], message[768], hint[384];
    silt_span at;
} silt_error;

/* PostgreSQL's SQLSTATE codes. */
#define SILT_UNSUPPORTED "0A000"
#define SILT_CONNECTION_FAILED "08006"
#define SILT_CARDINALITY "21000"
#define SILT_BAD_DATA "22000"
#define SILT_TOO_LONG "22001"
#define SILT_OUT_OF_RANGE "22003"
#define SILT_BAD_DATETIME "22007"
#define SILT_DIVISION_BY_ZERO "22012"
#define SILT_BAD_ENCODING "22021"
#define SILT_BAD_PARAMETER "22023"
#define SILT_BAD_TEXT "22P02"
#define SILT_NOT_NULL "23502"
#define SILT_SYNTAX "42601"
#define SILT_DUPLICATE_COLUMN "42701"
#define SILT_AMBIGUOUS_COLUMN "42702"
#define SILT_UNDEFINED_COLUMN "42703"
#define SILT_UNDEFINED_OBJECT "42704"
#define SILT_GROUPING "42803"
#define SILT_TYPE_MISMATCH "42804"
#define SILT_CANNOT_CAST "42846"
#define SILT_UNDEFINED_FUNCTION "42883"
#define SILT_UNDEFINED_TABLE "42P01"
#define SILT_DUPLICATE_TABLE "42P07"
#define SILT_BAD_DEFINITION "42P16"
#define SILT_LIMIT "54000"
#define SILT_CANCELED "57014"
#define SILT_IO "58030"

#define TRY(call)                                                                                                      \
    do {                                                                                                               \
        if (UNLIKELY(!(call)))                                                                                         \
            return false;                                                                                              \
    } while (0)

PRINTF_LIKE(4, 5) void error_set(silt_error *err, const char *sqlstate, silt_span at, const char *format, ...);
PRINTF_LIKE(2, 3) void error_set_hint(silt_error *err, const char *format, ...);
PRINTF_LIKE(2, 3) void error_add_prefix(silt_error *err, const char *format, ...);

/* Inline, so that compilers and analysers can see that a failure is false. */
static inline bool error_failed(void) {
    return false;
}

/* Each is false. silt_fail clears the hint; silt_prefix puts a place, such as a file and line, before the message. */
#define silt_fail(err, sqlstate, at, ...) (error_set(err, sqlstate, at, __VA_ARGS__), error_failed())
#define silt_hint(err, ...) (error_set_hint(err, __VA_ARGS__), error_failed())
#define silt_prefix(err, ...) (error_add_prefix(err, __VA_ARGS__), error_failed())
