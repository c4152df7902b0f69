/* Binding values to a prepared statement. Its plan stays as long as it suits them. */
#include "session/prepared.h"

#include "function/user/datum.h"

static const silt_type type_local_time = {TYPE_TIMESTAMP, STORAGE_I64, TIMESTAMP_I64_PRECISION};
static const silt_type type_instant = {TYPE_TIMESTAMP_LTZ, STORAGE_I64, TIMESTAMP_I64_PRECISION};

int silt_parameter_count(const silt_statement *statement) {
    return statement->parameters.count;
}

static bool is_same_value(const silt_type *type, const silt_value *a, const silt_value *b) {
    if (a->is_null || b->is_null)
        return a->is_null == b->is_null;
    return type->storage == STORAGE_TEXT ? text_equal(&a->text, &b->text) : a->i128 == b->i128;
}

static void set_parameter(silt_statement *self, int index, const silt_type *type, silt_value value) {
    plan_parameter *parameter = &self->parameters.items[index];
    parameter_holder *holder = &self->holders[index];
    if ((type != parameter->type && !type_equal(type, parameter->type)) ||
        (parameter->is_pinned && !is_same_value(type, &value, &parameter->value)))
        self->has_plan = false;
    if (type->storage == STORAGE_TEXT && !value.is_null && value.text.length > TEXT_INLINE) {
        char *copy = buffer_reserve(&holder->bytes, value.text.length + ARENA_SLACK);
        value.text.pointer = memcpy(copy, value.text.pointer, value.text.length);
    }
    parameter->type = type;
    parameter->value = value;
    self->bound_count += !holder->is_bound;
    holder->is_bound = true;
}

/* Without a `type` it keeps the one that it had, so that a NULL among other values costs no new plan. */
static bool take_parameter(silt_statement *self, int number, const silt_type *type, const silt_datum *datum,
                           silt_error *err) {
    if (number < 1 || number > self->parameters.count)
        return silt_fail(err, "07009", NO_SPAN, "there is no parameter $%d, as the statement has %d", number,
                         self->parameters.count);
    silt_reset(self);
    self->bound_count -= self->holders[number - 1].is_bound;
    self->holders[number - 1].is_bound = false;
    self->holders[number - 1].is_bare_null = !type;
    type = type ? type : self->parameters.items[number - 1].type;
    arena_mark mark = arena_here(&self->arena);
    silt_value value;
    datum_fault fault;
    bool is_valid = datum_take(&self->arena, type, datum, &value, &fault);
    if (is_valid)
        set_parameter(self, number - 1, type, value);
    else
        error_set(err, fault.sqlstate, NO_SPAN, "parameter $%d was given a value of type %s that %s", number,
                  type_name(&self->arena, fault.type), fault.phrase);
    arena_rewind(&self->arena, mark);
    return is_valid;
}

static silt_status bind_datum(silt_statement *self, int number, const silt_type *type, silt_datum datum) {
    if (!self->session)
        return SILT_FAILED;
    return take_parameter(self, number, type, &datum, &self->session->error) ? SILT_DONE : session_fail(self->session);
}

silt_status silt_bind_null(silt_statement *statement, int parameter) {
    return bind_datum(statement, parameter, NULL, (silt_datum){.is_null = true});
}

silt_status silt_bind_boolean(silt_statement *statement, int parameter, bool value) {
    return bind_datum(statement, parameter, &type_boolean, (silt_datum){.integer = value});
}

silt_status silt_bind_integer(silt_statement *statement, int parameter, int64_t value) {
    return bind_datum(statement, parameter, &type_bigint, (silt_datum){.integer = value});
}

silt_status silt_bind_double(silt_statement *statement, int parameter, double value) {
    return bind_datum(statement, parameter, &type_double, (silt_datum){.floating = value});
}

silt_status silt_bind_text(silt_statement *statement, int parameter, const char *text, size_t length) {
    return bind_datum(statement, parameter, &type_string, (silt_datum){.text = {text, length}});
}

silt_status silt_bind_bytes(silt_statement *statement, int parameter, const void *bytes, size_t length) {
    return bind_datum(statement, parameter, &type_bytes, (silt_datum){.text = {bytes, length}});
}

silt_status silt_bind_timestamp(silt_statement *statement, int parameter, int64_t local_us) {
    return bind_datum(statement, parameter, &type_local_time, (silt_datum){.integer = local_us});
}

silt_status silt_bind_instant(silt_statement *statement, int parameter, int64_t instant_us) {
    return bind_datum(statement, parameter, &type_instant, (silt_datum){.integer = instant_us});
}

static bool find_type(silt_statement *self, const char *spelling, const silt_type **out, silt_error *err) {
    for (size_t i = 0; i < self->types.count; i++) {
        *out = self->types.items[i].type;
        if (strcmp(self->types.items[i].spelling, spelling) == 0)
            return true;
    }
    arena_mark mark = arena_here(&self->arena);
    if (!sql_parse_type(spelling, &self->arena, out, err)) {
        arena_rewind(&self->arena, mark);
        err->at = NO_SPAN;
        return silt_prefix(err, "in the type of a parameter: ");
    }
    named_type named = {arena_strdup(&self->arena, spelling), *out};
    ARENA_PUSH(&self->arena, &self->types, named);
    return true;
}

silt_status silt_bind_value(silt_statement *statement, int parameter, const char *type, const silt_datum *value) {
    const silt_type *found = NULL;
    if (statement->session && !find_type(statement, type, &found, &statement->session->error))
        return session_fail(statement->session);
    return bind_datum(statement, parameter, found, *value);
}
