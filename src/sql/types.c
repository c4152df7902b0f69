/* Types, in Flink's spellings and the usual others. */
#include "sql/grammar.h"

enum { MAX_TIME_PRECISION = 9, DEFAULT_DECIMAL_PRECISION = 10, FLOAT_MANTISSA_BITS = 24, MAX_ROW_FIELDS = 10000 };
enum { MAX_DISPLAY_WIDTH = 255 };

static const struct {
    const char *name;
    const silt_type *type;
} plain_types[] = {
    {"STRING", &type_string},    {"TEXT", &type_string},
    {"TINYTEXT", &type_string},  {"MEDIUMTEXT", &type_string},
    {"LONGTEXT", &type_string},  {"BOOLEAN", &type_boolean},
    {"BOOL", &type_boolean},     {"REAL", &type_float},
    {"FLOAT4", &type_float},     {"DOUBLE PRECISION", &type_double},
    {"DOUBLE", &type_double},    {"FLOAT8", &type_double},
    {"BYTES", &type_bytes},      {"BYTEA", &type_bytes},
    {"BLOB", &type_bytes},       {"TINYBLOB", &type_bytes},
    {"MEDIUMBLOB", &type_bytes}, {"LONGBLOB", &type_bytes},
    {"DATE", &type_date},
};

/* UNSIGNED is the next wider type, if there is one, and a check holds a column to its range. */
static const struct {
    const char *name;
    const silt_type *type, *if_unsigned;
    int bits;
} integer_types[] = {
    {"TINYINT", &type_tinyint, &type_smallint, 8}, {"SMALLINT", &type_smallint, &type_int, 16},
    {"INT2", &type_smallint, &type_int, 16},       {"MEDIUMINT", &type_int, &type_int, 24},
    {"INT", &type_int, &type_bigint, 32},          {"INTEGER", &type_int, &type_bigint, 32},
    {"INT4", &type_int, &type_bigint, 32},         {"BIGINT", &type_bigint, &type_bigint, 63},
    {"INT8", &type_bigint, &type_bigint, 63},
};

static const struct {
    const char *name;
    silt_type_id id;
    int fallback;
} sized_types[] = {
    {"VARCHAR", TYPE_VARCHAR, TYPE_MAX_LENGTH},
    {"CHARACTER VARYING", TYPE_VARCHAR, TYPE_MAX_LENGTH},
    {"CHAR VARYING", TYPE_VARCHAR, TYPE_MAX_LENGTH},
    {"NVARCHAR", TYPE_VARCHAR, TYPE_MAX_LENGTH},
    {"CHARACTER", TYPE_CHAR, 1},
    {"CHAR", TYPE_CHAR, 1},
    {"VARBINARY", TYPE_VARBINARY, TYPE_MAX_LENGTH},
    {"BINARY VARYING", TYPE_VARBINARY, TYPE_MAX_LENGTH},
    {"BINARY", TYPE_BINARY, 1},
    {"TIME", TYPE_TIME, 0},
    {"TIMESTAMP", TYPE_TIMESTAMP, 6},
    {"DATETIME", TYPE_TIMESTAMP, 0},
    {"TIMESTAMP_LTZ", TYPE_TIMESTAMP_LTZ, 6},
    {"TIMESTAMPTZ", TYPE_TIMESTAMP_LTZ, 6},
};

bool parse_time_zone_clause(sql_parser *p) {
    if (!is_at(p, 1, "SYSTEM") && take(p, "WITHOUT")) {
        expect(p, "TIME ZONE");
        return false;
    }
    if (take(p, "WITH LOCAL")) {
        expect(p, "TIME ZONE");
        return true;
    }
    return take(p, "WITH TIME ZONE");
}

static int parse_size(sql_parser *p, const char *what, int min, int max, int fallback) {
    if (!take(p, "("))
        return fallback;
    int size = parse_integer(p, what, min, max);
    expect(p, ")");
    return size;
}

static const silt_type *parse_sized(sql_parser *p, silt_type_id id, int fallback) {
    if (id < TYPE_DATE)
        return type_sized(p->arena, id, parse_size(p, "the length", 1, TYPE_MAX_LENGTH, fallback));
    int precision = parse_size(p, "the precision", 0, MAX_TIME_PRECISION, fallback);
    if (id == TYPE_TIME)
        take(p, "WITHOUT TIME ZONE");
    else if (parse_time_zone_clause(p))
        id = TYPE_TIMESTAMP_LTZ;
    return type_sized(p->arena, id, precision);
}

static const silt_type *parse_decimal(sql_parser *p) {
    if (!take(p, "("))
        return type_decimal(p->arena, DEFAULT_DECIMAL_PRECISION, 0);
    int precision = parse_integer(p, "the precision", 1, DECIMAL_MAX_PRECISION);
    int scale = take(p, ",") ? parse_integer(p, "the scale", 0, precision) : 0;
    expect(p, ")");
    return type_decimal(p->arena, precision, scale);
}

/* Inside another type NOT NULL is accepted, and means nothing: any value may be NULL. */
static const silt_type *parse_inner_type(sql_parser *p) {
    const silt_type *type = parse_type(p);
    take_any(p, PHRASES("NOT NULL", "NULL"));
    return type;
}

const silt_type *parse_row_fields(sql_parser *p) {
    if (take(p, "<>"))
        return type_row(p->arena, NULL, 0);
    const char *closer = expect_any(p, PHRASES("<", "(")) ? ")" : ">";
    VECTOR(silt_field) fields = {0};
    do {
        ast_name name = parse_name(p, "the name of a field");
        for (size_t i = 0; i < fields.count; i++) {
            if (strcmp(fields.items[i].name, name.text) == 0)
                parser_fail(p, SILT_DUPLICATE_COLUMN, name.at, "field \"%s\" appears twice in this ROW", name.text);
        }
        if (fields.count == MAX_ROW_FIELDS)
            parser_fail(p, SILT_LIMIT, name.at, "ROW has more than %d fields", MAX_ROW_FIELDS);
        ARENA_PUSH(p->arena, &fields, (silt_field){name.text, parse_inner_type(p)});
        if (take(p, "COMMENT") || parser_peek(p, 0).kind == TOKEN_STRING)
            parse_string(p, "a comment");
    } while (expect_any(p, PHRASES(closer, ",")));
    return type_row(p->arena, fields.items, (int)fields.count);
}

static const silt_type *parse_collection(sql_parser *p, silt_type_id id) {
    expect(p, "<");
    const silt_type *element = parse_inner_type(p);
    const silt_type *type = NULL;
    if (id == TYPE_MAP) {
        expect(p, ",");
        type = type_map(p->arena, element, parse_inner_type(p));
    } else {
        type = id == TYPE_ARRAY ? type_array(p->arena, element) : type_multiset(p->arena, element);
    }
    expect(p, ">");
    return type;
}

/* NULL if there is none. */
static const silt_type *parse_integer_type(sql_parser *p) {
    for (size_t i = 0; i < COUNT_OF(integer_types); i++) {
        if (!take(p, integer_types[i].name))
            continue;
        parse_size(p, "the display width", 1, MAX_DISPLAY_WIDTH, 1);
        bool is_unsigned = take_any(p, PHRASES("UNSIGNED", "SIGNED")) == 0;
        p->unsigned_bits = is_unsigned ? integer_types[i].bits : 0;
        return is_unsigned ? integer_types[i].if_unsigned : integer_types[i].type;
    }
    return NULL;
}

static const silt_type *parse_base_type(sql_parser *p) {
    const silt_type *integer = parse_integer_type(p);
    if (integer)
        return integer;
    if (take_any(p, PHRASES("SIGNED INTEGER", "SIGNED INT", "SIGNED")) >= 0)
        return &type_bigint;
    if (take(p, "YEAR")) {
        parse_size(p, "the width", 4, 4, 4);
        return &type_smallint;
    }
    for (size_t i = 0; i < COUNT_OF(plain_types); i++) {
        if (take(p, plain_types[i].name))
            return plain_types[i].type;
    }
    for (size_t i = 0; i < COUNT_OF(sized_types); i++) {
        if (take(p, sized_types[i].name))
            return parse_sized(p, sized_types[i].id, sized_types[i].fallback);
    }
    if (take_any(p, PHRASES("DECIMAL", "DEC", "NUMERIC")) >= 0)
        return parse_decimal(p);
    if (take(p, "FLOAT"))
        return parse_size(p, "the precision", 1, 53, 1) > FLOAT_MANTISSA_BITS ? &type_double : &type_float;
    if (take(p, "INTERVAL"))
        return parse_interval_type(p);
    if (take(p, "ROW"))
        return parse_row_fields(p);
    static const silt_type_id collections[] = {TYPE_ARRAY, TYPE_MAP, TYPE_MULTISET};
    int collection = take_any(p, PHRASES("ARRAY", "MAP", "MULTISET"));
    if (collection >= 0)
        return parse_collection(p, collections[collection]);
    if (is_at_any(p, 0, PHRASES("RAW", "VARIANT", "STRUCTURED"))) {
        ast_name name = parse_upper_name(p, "a type");
        parser_fail(p, SILT_UNSUPPORTED, name.at, "the type %s is not supported", name.text);
    }
    fail_expected(p, "a type");
    return &type_null;
}

const silt_type *parse_type(sql_parser *p) {
    int nesting = p->nesting;
    parser_enter(p);
    const silt_type *type = parse_base_type(p);
    for (;; parser_enter(p)) {
        if (take_any(p, PHRASES("ARRAY", "NOT NULL ARRAY", "[ ]")) >= 0)
            type = type_array(p->arena, type);
        else if (take_any(p, PHRASES("MULTISET", "NOT NULL MULTISET")) >= 0)
            type = type_multiset(p->arena, type);
        else
            break;
    }
    p->nesting = nesting;
    return type;
}
