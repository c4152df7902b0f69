/* column/type.h: SQL types, and how their values are held. Types are immutable and shared freely.
 * Any value may be NULL: NOT NULL is a constraint on a table's column, not part of a type. */
#pragma once

#include "base/arena.h"

typedef enum {
    TYPE_NULL,   /* Of a bare NULL, until context gives it another. */
    TYPE_SYMBOL, /* A keyword that is an argument, such as YEAR or BOTH: text, in upper case. */
    TYPE_BOOLEAN,
    TYPE_TINYINT,
    TYPE_SMALLINT,
    TYPE_INT,
    TYPE_BIGINT,
    TYPE_DECIMAL, /* The unscaled number. */
    TYPE_FLOAT,   /* A double that a float can hold exactly. */
    TYPE_DOUBLE,
    TYPE_CHAR, /* Text is valid UTF-8. */
    TYPE_VARCHAR,
    TYPE_BINARY,
    TYPE_VARBINARY,
    TYPE_DATE,            /* Days since 1970-01-01. */
    TYPE_TIME,            /* Microseconds since midnight. */
    TYPE_TIMESTAMP,       /* Microseconds since 1970; nanoseconds, in 128 bits, above precision 6. */
    TYPE_TIMESTAMP_LTZ,   /* The same, of an instant. */
    TYPE_INTERVAL_MONTHS, /* Months. */
    TYPE_INTERVAL_TIME,   /* Microseconds. */
    TYPE_ARRAY,           /* These four are packed into bytes: see packed.h. */
    TYPE_MAP,
    TYPE_MULTISET,
    TYPE_ROW,
} silt_type_id;

/* Few storage classes keep kernels few: every integer is 64 bits wide, and is held to its type's range. */
typedef enum {
    STORAGE_BOOL, /* uint8_t, 0 or 1 */
    STORAGE_I64,
    STORAGE_F64,
    STORAGE_I128, /* Decimals of more than 18 digits, and timestamps of more than 6. */
    STORAGE_TEXT, /* silt_text */
} silt_storage;

enum {
    TYPE_MAX_LENGTH = INT32_MAX, /* Of STRING and BYTES. */
    DECIMAL_MAX_PRECISION = 38,
    DECIMAL_I64_PRECISION = 18,
    TIMESTAMP_I64_PRECISION = 6,
};

typedef struct silt_type silt_type;

typedef struct {
    const char *name;
    const silt_type *type;
} silt_field;

struct silt_type {
    silt_type_id id;
    silt_storage storage;
    int precision; /* Digits of a decimal, fraction digits of a time, or the length of text and bytes. */
    int scale;
    /* A ROW's fields. An ARRAY has its element, a MAP its key and value, a MULTISET its element and INT. */
    const silt_field *fields;
    int field_count;
};

extern const silt_type type_null, type_symbol, type_boolean, type_tinyint, type_smallint, type_int, type_bigint,
    type_float, type_double, type_string, type_bytes, type_date, type_interval_months, type_interval_time;

const silt_type *type_decimal(silt_arena *arena, int precision, int scale);
/* CHAR, VARCHAR, BINARY or VARBINARY of a length; TIME, TIMESTAMP or TIMESTAMP_LTZ of a precision. */
const silt_type *type_sized(silt_arena *arena, silt_type_id id, int precision);
const silt_type *type_array(silt_arena *arena, const silt_type *element);
const silt_type *type_map(silt_arena *arena, const silt_type *key, const silt_type *value);
const silt_type *type_multiset(silt_arena *arena, const silt_type *element);
/* Copies the array, and borrows the names. */
const silt_type *type_row(silt_arena *arena, const silt_field *fields, int field_count);

/* Field names count. */
bool type_equal(const silt_type *a, const silt_type *b);
/* As Flink spells it: DECIMAL(10, 2), STRING, ROW<`id` INT>. */
const char *type_name(silt_arena *arena, const silt_type *type);

static inline bool type_is_integer(const silt_type *type) {
    return type->id >= TYPE_TINYINT && type->id <= TYPE_BIGINT;
}

static inline bool type_is_floating(const silt_type *type) {
    return type->id == TYPE_FLOAT || type->id == TYPE_DOUBLE;
}

static inline bool type_is_numeric(const silt_type *type) {
    return type->id >= TYPE_TINYINT && type->id <= TYPE_DOUBLE;
}

static inline bool type_is_string(const silt_type *type) {
    return type->id == TYPE_CHAR || type->id == TYPE_VARCHAR;
}

static inline bool type_is_binary(const silt_type *type) {
    return type->id == TYPE_BINARY || type->id == TYPE_VARBINARY;
}

static inline bool type_is_timestamp(const silt_type *type) {
    return type->id == TYPE_TIMESTAMP || type->id == TYPE_TIMESTAMP_LTZ;
}

static inline bool type_is_interval(const silt_type *type) {
    return type->id == TYPE_INTERVAL_MONTHS || type->id == TYPE_INTERVAL_TIME;
}

static inline bool type_is_nested(const silt_type *type) {
    return type->id >= TYPE_ARRAY;
}

/* Bytes for each value in a column. */
static inline size_t type_width(const silt_type *type) {
    if (type->storage == STORAGE_BOOL)
        return 1;
    return type->storage >= STORAGE_I128 ? 16 : 8;
}

/* The largest value of an integer type. The smallest is one below its negation. */
static inline int64_t type_integer_max(const silt_type *type) {
    return INT64_MAX >> (64 - (8 << (type->id - TYPE_TINYINT)));
}
