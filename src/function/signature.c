#include "function/signature.h"

#include <ctype.h>
#include <stdlib.h>

enum { MAX_PARAMETERS = 8 };

typedef struct {
    const char *start;
    size_t length;
} word;

typedef struct {
    const char *name;
    silt_type_id first, last; /* The types that it takes. */
    const silt_type *of_null; /* What a bare NULL becomes, or NULL to leave it. */
} parameter_kind;

typedef struct {
    word name;
    const parameter_kind *first_kind;
    uint32_t type_ids;
} parameter;

typedef struct {
    parameter parameters[MAX_PARAMETERS];
    int count, required_count;
    bool repeats;
    word result;
} parsed_signature;

static const silt_type time_0 = {TYPE_TIME, STORAGE_I64, 0};
static const silt_type timestamp_3 = {TYPE_TIMESTAMP, STORAGE_I64, 3};
static const silt_type timestamp_ltz_3 = {TYPE_TIMESTAMP_LTZ, STORAGE_I64, 3};
static const silt_field null_fields[] = {{"key", &type_null}, {"value", &type_null}};
static const silt_type array_of_null = {TYPE_ARRAY, STORAGE_TEXT, .fields = null_fields, .field_count = 1};
static const silt_type map_of_null = {TYPE_MAP, STORAGE_TEXT, .fields = null_fields, .field_count = 2};

static const silt_field string_element[] = {{"element", &type_string}};
static const silt_field string_fields[] = {{"key", &type_string}, {"value", &type_string}};
static const silt_type array_of_string = {TYPE_ARRAY, STORAGE_TEXT, .fields = string_element, .field_count = 1};
static const silt_type map_of_string = {TYPE_MAP, STORAGE_TEXT, .fields = string_fields, .field_count = 2};

enum { KIND_COMMON, KIND_DOUBLE };

static const parameter_kind kinds[] = {
    [KIND_COMMON] = {"T", TYPE_BOOLEAN, TYPE_ROW, NULL},
    [KIND_DOUBLE] = {"DOUBLE", TYPE_TINYINT, TYPE_DOUBLE, &type_double},
    {"ANY", TYPE_BOOLEAN, TYPE_ROW, NULL},
    {"KEYWORD", TYPE_SYMBOL, TYPE_SYMBOL, NULL},
    {"BOOLEAN", TYPE_BOOLEAN, TYPE_BOOLEAN, &type_boolean},
    {"INTEGER", TYPE_TINYINT, TYPE_BIGINT, &type_int},
    {"NUMERIC", TYPE_TINYINT, TYPE_DOUBLE, &type_int},
    {"STRING", TYPE_CHAR, TYPE_VARCHAR, &type_string},
    {"BYTES", TYPE_BINARY, TYPE_VARBINARY, &type_bytes},
    {"DATE", TYPE_DATE, TYPE_DATE, &type_date},
    {"TIME", TYPE_TIME, TYPE_TIME, &time_0},
    {"TIMESTAMP", TYPE_TIMESTAMP, TYPE_TIMESTAMP_LTZ, &timestamp_3},
    {"INTERVAL", TYPE_INTERVAL_MONTHS, TYPE_INTERVAL_TIME, &type_interval_time},
    {"ARRAY", TYPE_ARRAY, TYPE_ARRAY, &array_of_null},
    {"MAP", TYPE_MAP, TYPE_MAP, &map_of_null},
    {"MULTISET", TYPE_MULTISET, TYPE_MULTISET, NULL},
    {"ROW", TYPE_ROW, TYPE_ROW, NULL},
};

static const silt_field result_types[] = {
    {"BOOLEAN", &type_boolean},
    {"INT", &type_int},
    {"BIGINT", &type_bigint},
    {"DOUBLE", &type_double},
    {"STRING", &type_string},
    {"BYTES", &type_bytes},
    {"DATE", &type_date},
    {"TIME(0)", &time_0},
    {"TIMESTAMP(3)", &timestamp_3},
    {"TIMESTAMP_LTZ(3)", &timestamp_ltz_3},
    {"ARRAY<STRING>", &array_of_string},
    {"MAP<STRING, STRING>", &map_of_string},
};

static bool words_equal(word a, word b) {
    return a.length == b.length && memcmp(a.start, b.start, a.length) == 0;
}

static bool word_is(word text, const char *name) {
    return words_equal(text, (word){name, strlen(name)});
}

static word take_word(const char **next) {
    const char *start = *next;
    while (isalnum((unsigned char)**next) || **next == '_')
        (*next)++;
    return (word){start, (size_t)(*next - start)};
}

static const parameter_kind *take_kind(const char **next) {
    word name = take_word(next);
    for (size_t i = 0; i < COUNT_OF(kinds); i++) {
        if (word_is(name, kinds[i].name))
            return &kinds[i];
    }
    silt_die("a signature has an unknown kind at \"%s\"", name.start);
}

static parameter take_parameter(const char **next) {
    parameter result = {.name = take_word(next)};
    do {
        (*next)++;
        const parameter_kind *kind = take_kind(next);
        if (!result.first_kind)
            result.first_kind = kind;
        result.type_ids |= (2U << kind->last) - (1U << kind->first);
    } while (**next == '|');
    if (result.first_kind->first != TYPE_SYMBOL)
        result.type_ids |= 1U << TYPE_NULL;
    return result;
}

static parsed_signature parse(const char *next) {
    parsed_signature result = {0};
    bool is_optional = false;
    while (*next != ')') {
        if (isalpha((unsigned char)*next)) {
            assert(result.count < MAX_PARAMETERS);
            result.parameters[result.count++] = take_parameter(&next);
            result.required_count += !is_optional;
        } else {
            is_optional |= *next == '[';
            result.repeats |= *next == '.';
            next++;
        }
    }
    next += strlen(") -> ");
    result.result = (word){next, strlen(next)};
    return result;
}

static const parameter *parameter_of(const parsed_signature *signature, int arg) {
    return &signature->parameters[MIN(arg, signature->count - 1)];
}

bool signature_accepts(const char *signature, const silt_expr *const *args, int arg_count) {
    parsed_signature parsed = parse(signature);
    if (arg_count < parsed.required_count || (arg_count > parsed.count && !parsed.repeats))
        return false;
    for (int i = 0; i < arg_count; i++) {
        if (!(parameter_of(&parsed, i)->type_ids >> args[i]->type->id & 1))
            return false;
    }
    return true;
}

static const silt_type *result_type(const parsed_signature *signature, const silt_bind *bind, const silt_type *common) {
    if (word_is(signature->result, "T"))
        return common;
    for (size_t i = 0; i < COUNT_OF(result_types); i++) {
        if (word_is(signature->result, result_types[i].name))
            return result_types[i].type;
    }
    const char *next = signature->result.start;
    word name = take_word(&next);
    if (word_is(name, "CHAR") || word_is(name, "VARCHAR"))
        return type_sized(bind->arena, word_is(name, "CHAR") ? TYPE_CHAR : TYPE_VARCHAR,
                          (int)strtol(next + 1, NULL, 10));
    for (int i = 0; i < MIN(signature->count, bind->arg_count); i++) {
        if (words_equal(signature->result, signature->parameters[i].name))
            return bind_type(bind, i);
    }
    return NULL;
}

bool signature_apply(silt_bind *bind) {
    parsed_signature parsed = parse(bind->function->signature);
    const silt_type *common = &type_null;
    for (int i = 0; i < bind->arg_count; i++) {
        if (parameter_of(&parsed, i)->first_kind == &kinds[KIND_COMMON])
            common = type_common(bind->arena, common, bind_type(bind, i));
        if (!common)
            return bind_mismatch(bind);
    }
    for (int i = 0; i < bind->arg_count; i++) {
        const parameter_kind *kind = parameter_of(&parsed, i)->first_kind;
        if (kind == &kinds[KIND_COMMON])
            TRY(bind_cast(bind, i, common));
        else if (kind == &kinds[KIND_DOUBLE] || (kind->of_null && bind_type(bind, i)->id == TYPE_NULL))
            TRY(bind_cast(bind, i, kind->of_null));
    }
    bind->type = result_type(&parsed, bind, common);
    return true;
}
