#include "connector/datagen/generator.h"

#include "column/calendar.h"
#include "column/decimal.h"
#include "column/parse.h"
#include "connector/common_options.h"

#include <float.h>
#include <math.h>

enum {
    DEFAULT_TEXT_LENGTH = 100,
    DEFAULT_COLLECTION_LENGTH = 3,
    LARGEST_ROW = 64 << 20,
};

typedef enum { KIND_RANDOM, KIND_SEQUENCE } field_kind;

/* Numbers stay text here: what they may be depends on the field's type. */
typedef struct {
    int kind;
    const char *min, *max, *start, *end, *null_rate;
    int64_t max_past_us, length;
    bool var_len;
} field_config;

static bool has_bounds(const silt_type *type) {
    return type_is_numeric(type) || type_is_interval(type);
}

static bool has_characters(const silt_type *type) {
    return type_is_string(type) || type_is_binary(type);
}

static bool has_length(const silt_type *type) {
    return has_characters(type) || (type_is_nested(type) && type->id != TYPE_ROW);
}

static bool can_count(const silt_type *type) {
    return type_is_numeric(type) || has_characters(type);
}

#define FIELD(key, member, option_type) .name = (key), .type = (option_type), .offset = offsetof(field_config, member)
static const struct {
    bool (*suits)(const silt_type *type); /* NULL for every type. */
    silt_option option;
} field_options[] = {
    {NULL, {FIELD("kind", kind, OPTION_CHOICE), .choices = (const char *const[]){"random", "sequence", NULL}}},
    {NULL, {FIELD("null-rate", null_rate, OPTION_TEXT)}},
    {has_bounds, {FIELD("min", min, OPTION_TEXT)}},
    {has_bounds, {FIELD("max", max, OPTION_TEXT)}},
    {can_count, {FIELD("start", start, OPTION_TEXT)}},
    {can_count, {FIELD("end", end, OPTION_TEXT)}},
    {type_is_timestamp, {FIELD("max-past", max_past_us, OPTION_DURATION)}},
    {has_length, {FIELD("length", length, OPTION_INTEGER), .max = LARGEST_ROW}},
    {has_characters, {FIELD("var-len", var_len, OPTION_BOOL)}},
};

typedef struct {
    generator *plan;
    const char *path, *prefix; /* "address.city" and "fields.address.city." */
    field_config *config;
    bool is_column, not_null;
} field;

typedef struct {
    const io_table *table;
    silt_arena *arena;
    VECTOR(field) fields; /* Each after its parts. */
    VECTOR(silt_option_group) groups;
    silt_error *err;
} planner;

static void add_field(planner *state, const silt_type *type, field added) {
    *added.plan = (generator){.type = type, .parts = ARENA_ZEROS(state->arena, generator, type->field_count)};
    for (int i = 0; i < type->field_count; i++) {
        const char *path = arena_printf(state->arena, "%s.%s", added.path, type->fields[i].name);
        add_field(state, type->fields[i].type, (field){.plan = &added.plan->parts[i], .path = path});
    }
    silt_option *options = ARENA_ZEROS(state->arena, silt_option, COUNT_OF(field_options) + 1);
    for (size_t i = 0, count = 0; i < COUNT_OF(field_options); i++) {
        if (!field_options[i].suits || field_options[i].suits(type))
            options[count++] = field_options[i].option;
    }
    added.prefix = arena_printf(state->arena, "fields.%s.", added.path);
    added.config = ARENA_NEW(state->arena, field_config);
    added.config->length = -1;
    ARENA_PUSH(state->arena, &state->fields, added);
    ARENA_PUSH(state->arena, &state->groups, (silt_option_group){added.prefix, options, added.config});
}

static const silt_property *property_of(const planner *state, const field *owner, const char *name) {
    return properties_find(state->table->properties, arena_printf(state->arena, "%s%s", owner->prefix, name));
}

static bool refuse(const planner *state, const field *owner, const char *name, const char *fault) {
    const silt_property *property = property_of(state, owner, name);
    return silt_fail(state->err, SILT_BAD_PARAMETER, property ? property->value_at : state->table->at,
                     "option \"%s%s\" %s", owner->prefix, name, fault);
}

/* Leaves *out as it is if the option is not set. */
static bool read_number(const planner *state, const field *owner, const char *name, const silt_type *type,
                        silt_value *out) {
    const silt_property *property = property_of(state, owner, name);
    if (!property)
        return true;
    parse_status status = parse_value(type, property->value, strlen(property->value), zone_utc(), out);
    if (status == PARSE_OK && (!type_is_floating(type) || isfinite(out->f64)))
        return true;
    return refuse(state, owner, name,
                  arena_printf(state->arena, "must be a number that fits %s, not \"%.200s\"",
                               type_name(state->arena, type), property->value));
}

static bool plan_sequence(const planner *state, const field *owner) {
    generator *plan = owner->plan;
    const silt_type *type = plan->type;
    if (!owner->is_column || !can_count(type))
        return refuse(state, owner, "kind", "can be \"sequence\" only for a column of numbers, text or bytes");
    if (!owner->config->start || !owner->config->end)
        return refuse(state, owner, owner->config->start ? "end" : "start", "is needed for a sequence");
    silt_value start = {0};
    silt_value end = {0};
    const silt_type *counter = type_is_integer(type) ? type : &type_bigint;
    TRY(read_number(state, owner, "start", counter, &start) && read_number(state, owner, "end", counter, &end));
    if (start.i64 > end.i64)
        return refuse(state, owner, "end", "is less than the start");
    plan->is_sequence = true;
    plan->low = start.i64;
    plan->high = end.i64;

    int room = type->precision - type->scale;
    bool fits = !type_is_binary(type) || room >= (int)sizeof(int64_t);
    if (type->id == TYPE_DECIMAL || (type_is_string(type) && room <= DECIMAL_MAX_PRECISION))
        fits = decimal_fits(end.i64, room) && decimal_fits(start.i64, room - (type_is_string(type) && start.i64 < 0));
    return fits ||
           refuse(state, owner, "end",
                  arena_printf(state->arena, "makes a sequence that does not fit %s", type_name(state->arena, type)));
}

/* As in Flink, only integers are negative unless asked. */
static bool plan_bounds(const planner *state, const field *owner) {
    generator *plan = owner->plan;
    const silt_type *type = plan->type;
    silt_value low = {.i128 = 0};
    silt_value high = {.f64 = type->id == TYPE_FLOAT ? FLT_MAX : DBL_MAX};
    if (type_is_integer(type)) {
        high.i64 = type_integer_max(type);
        low.i64 = -high.i64 - 1;
    } else if (type->id == TYPE_DECIMAL) { /* Flink's scripts rely on wider bounds being cut to the type's. */
        high.i128 = decimal_powers[type->precision] - 1;
        type = type_decimal(state->arena, DECIMAL_MAX_PRECISION, type->scale);
    } else if (type_is_interval(type)) { /* Months or milliseconds. */
        high.i64 = type->id == TYPE_INTERVAL_MONTHS ? 12 * CALENDAR_MAX_YEAR : INT32_MAX;
        type = type->id == TYPE_INTERVAL_MONTHS ? &type_int : type_decimal(state->arena, 15, 0);
    }
    TRY(read_number(state, owner, "min", type, &low) && read_number(state, owner, "max", type, &high));
    if (type_is_floating(type)) {
        plan->real_low = low.f64;
        plan->real_high = high.f64;
    } else {
        int128 limit =
            decimal_powers[plan->type->id == TYPE_DECIMAL ? plan->type->precision : DECIMAL_MAX_PRECISION] - 1;
        plan->low = MAX(value_wide(type, &low), -limit);
        plan->high = MIN(value_wide(type, &high), limit);
    }
    if (plan->low > plan->high || plan->real_low > plan->real_high)
        return refuse(state, owner, "min", "is greater than the maximum");
    return true;
}

static bool plan_length(const planner *state, const field *owner) {
    generator *plan = owner->plan;
    const silt_type *type = plan->type;
    const field_config *config = owner->config;
    bool is_fixed = type->id == TYPE_CHAR || type->id == TYPE_BINARY;
    int64_t fallback = type->precision == TYPE_MAX_LENGTH ? DEFAULT_TEXT_LENGTH : type->precision;
    if (type_is_nested(type))
        fallback = DEFAULT_COLLECTION_LENGTH;
    plan->max_length = config->length < 0 ? fallback : config->length;
    plan->min_length = config->var_len ? MIN(plan->max_length, 1) : plan->max_length;
    if (has_characters(type) &&
        (plan->max_length > type->precision || (is_fixed && plan->min_length != type->precision)))
        return refuse(state, owner, config->var_len && is_fixed ? "var-len" : "length",
                      arena_printf(state->arena, "does not fit %s", type_name(state->arena, type)));
    return true;
}

static bool plan_field(const planner *state, const field *owner) {
    generator *plan = owner->plan;
    const field_config *config = owner->config;
    silt_value null_rate = {.f64 = 0};
    TRY(read_number(state, owner, "null-rate", &type_double, &null_rate));
    plan->null_rate = null_rate.f64;
    if (plan->null_rate < 0 || plan->null_rate > (owner->not_null ? 0 : 1))
        return refuse(state, owner, "null-rate",
                      owner->not_null ? "must be 0 for a NOT NULL column" : "must be from 0 to 1");

    if (config->kind == KIND_SEQUENCE) {
        if (config->min || config->max)
            return refuse(state, owner, config->min ? "min" : "max",
                          "is for random values: a sequence has a start and an end");
        TRY(plan_sequence(state, owner));
    } else if (config->start || config->end) {
        return refuse(state, owner, config->start ? "start" : "end", "needs the field's kind to be \"sequence\"");
    } else if (has_bounds(plan->type)) {
        TRY(plan_bounds(state, owner));
    } else if (has_length(plan->type)) {
        TRY(plan_length(state, owner));
    } else if (type_is_timestamp(plan->type)) {
        if (config->max_past_us > -CALENDAR_MIN_US)
            return refuse(state, owner, "max-past", "reaches too far back");
        plan->high = config->max_past_us / US_PER_MS;
    }

    size_t parts_size = has_characters(plan->type);
    for (int i = 0; i < plan->type->field_count; i++)
        parts_size += plan->parts[i].size + sizeof(silt_value);
    plan->size = type_width(plan->type) + parts_size * (has_length(plan->type) ? (size_t)plan->max_length : 1);
    if (plan->size > LARGEST_ROW)
        return refuse(state, owner, "length",
                      arena_printf(state->arena, "makes values of more than %d MB", LARGEST_ROW >> 20));
    return true;
}

bool generators_plan(const io_table *table, silt_option_group own, silt_arena *arena, generator **out,
                     silt_error *err) {
    planner state = {.table = table, .arena = arena, .err = err};
    ARENA_PUSH(arena, &state.groups, own);
    ARENA_PUSH(arena, &state.groups, common_options);
    generator *plans = ARENA_ZEROS(arena, generator, table->column_count);
    for (int i = 0; i < table->column_count; i++) {
        const io_column *column = &table->columns[i];
        add_field(&state, column->type,
                  (field){.plan = &plans[i], .path = column->name, .is_column = true, .not_null = column->not_null});
    }
    TRY(options_fill(table->properties, state.groups.items, state.groups.count, "connector \"datagen\"", table->at,
                     err));
    for (size_t i = 0; i < state.fields.count; i++)
        TRY(plan_field(&state, &state.fields.items[i]));
    *out = plans;
    return true;
}
