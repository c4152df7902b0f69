#include "function/user/invocation.h"

#include "function/user/datum.h"

static void *allocate(silt_function_call *call, size_t size) {
    return arena_zeroed(((invocation *)call)->arena, size);
}

static bool fail(silt_function_call *call, const char *message) {
    invocation *run = (invocation *)call;
    run->has_failed = true;
    return silt_fail(run->err, "38000", run->at, "function %s failed: %s", run->function->name,
                     message ? message : "it gave no reason");
}

static silt_datum *refuse_row(silt_function_call *call) {
    fail(call, "only a table function may call add_row");
    return NULL;
}

invocation invocation_start(const user_function *function, silt_arena *arena, silt_span at, silt_error *err) {
    return (invocation){{.allocate = allocate, .add_row = refuse_row, .fail = fail}, function, arena, at, err};
}

bool invocation_run(invocation *run, silt_function_step step) {
    if (!step(&run->call) && !run->has_failed)
        fail(&run->call, NULL);
    return !run->has_failed;
}

static const silt_datum *datums_of(silt_arena *arena, silt_column column, size_t count) {
    silt_datum *datums = ARENA_ARRAY(arena, silt_datum, count);
    if (!column.nulls && type_width(column.type) == sizeof(int64_t)) {
        for (size_t i = 0; i < count; i++)
            datums[i] = (silt_datum){.integer = column.i64[i]};
        return datums;
    }
    bool is_plain_text = column.type->storage == STORAGE_TEXT && !type_is_nested(column.type);
    for (size_t i = 0; i < count; i++) {
        if (is_plain_text && !column_is_null(&column, i))
            datums[i] = (silt_datum){.text = {text_data(&column.texts[i]), column.texts[i].length}};
        else
            datums[i] = datum_of(arena, column.type, column_get(&column, i));
    }
    return datums;
}

void invocation_set_args(invocation *run, const silt_column *args, size_t first, size_t count) {
    int arg_count = run->function->parameter_count;
    const silt_datum **columns = ARENA_ARRAY(run->arena, const silt_datum *, arg_count);
    for (int i = 0; i < arg_count; i++)
        columns[i] = datums_of(run->arena, column_slice(&args[i], first), count);
    run->call.args = columns;
    run->call.arg_count = arg_count;
    run->call.row_count = count;
}

bool invocation_take(const invocation *run, const silt_type *type, const silt_datum *datum, silt_value *out) {
    datum_fault fault;
    return datum_take(run->arena, type, datum, out, &fault) ||
           silt_fail(run->err, "39000", run->at, "function %s gave a value of type %s that %s", run->function->name,
                     type_name(run->arena, fault.type), fault.phrase);
}

bool invocation_take_column(const invocation *run, const silt_datum *datums, size_t stride, size_t count,
                            silt_column *out) {
    bool takes_any_bits = out->type->id == TYPE_BIGINT || out->type->id == TYPE_DOUBLE;
    for (size_t i = 0; i < count; i++, datums += stride) {
        if (takes_any_bits && !datums->is_null) {
            out->i64[i] = datums->integer;
            continue;
        }
        silt_value value;
        TRY(invocation_take(run, out->type, datums, &value));
        if (value.is_null)
            memset((char *)out->values + i * type_width(out->type), 0, type_width(out->type));
        column_set(run->arena, out, count, i, value);
    }
    return true;
}
