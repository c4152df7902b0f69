#include "function/user/invocation.h"

typedef struct {
    invocation run; /* First, so that add_row leads back here. */
    size_t count, capacity;
    silt_datum *fields;
    uint32_t *causes;
} table_invocation;

static silt_datum *add_row(silt_function_call *call) {
    table_invocation *table = (table_invocation *)call;
    if (table->count == table->capacity)
        return NULL;
    if (call->row >= call->row_count || (table->count && call->row < table->causes[table->count - 1])) {
        call->fail(call, "its row must count up through the batch");
        return NULL;
    }
    size_t width = (size_t)table->run.function->returns->field_count;
    table->causes[table->count] = (uint32_t)call->row;
    return memset(table->fields + width * table->count++, 0, width * sizeof(silt_datum));
}

static bool run_table(table_call *call, table_rows *out, silt_error *err) {
    const table_binding *binding = call->binding;
    const user_function *function = binding->data;
    size_t width = (size_t)binding->field_count;
    table_invocation table = {.run = invocation_start(function, call->scratch, binding->at, err),
                              .capacity = MAX(call->capacity, 1)};
    table.fields = ARENA_ARRAY(call->scratch, silt_datum, table.capacity * width);
    table.causes = ARENA_ARRAY(call->scratch, uint32_t, table.capacity);
    silt_function_call *inner = &table.run.call;
    /* No more rows than would fill the output with one each, so that few are converted twice. */
    invocation_set_args(&table.run, call->args, call->row, MIN(call->row_count - call->row, table.capacity));
    inner->position = call->position;
    inner->add_row = add_row;
    TRY(invocation_run(&table.run, function->code->table));
    bool is_stuck = inner->row == 0 && inner->position == call->position;
    if (is_stuck || inner->row > inner->row_count || (table.count && inner->row < table.causes[table.count - 1]))
        return inner->fail(inner, "it must move its row or its position on");

    for (size_t i = 0; i < table.count; i++)
        table.causes[i] += (uint32_t)call->row;
    call->row += inner->row;
    call->position = inner->row < inner->row_count ? inner->position : 0;
    out->row_count = table.count;
    out->causes = table.causes;
    for (size_t i = 0; i < width; i++) {
        if (!call->wanted[i])
            continue;
        out->columns[i] = column_new(call->scratch, binding->fields[i].type, table.count);
        TRY(invocation_take_column(&table.run, table.fields + i, width, table.count, &out->columns[i]));
    }
    return true;
}

static bool bind_table(const table_function *table, const expr_env *env, table_binding *out, silt_error *err) {
    const user_function *function = table->data;
    const silt_expr **args = ARENA_ARRAY(env->arena, const silt_expr *, out->arg_count);
    for (int i = 0; i < out->arg_count; i++)
        args[i] = out->args[i];
    TRY(user_function_check(function, env, args, out->arg_count, out->at, err));
    out->args = args;
    out->fields = function->returns->fields;
    out->field_count = function->returns->field_count;
    out->kernel = run_table;
    out->data = function;
    out->is_volatile = function->code->is_volatile;
    return true;
}

void user_table_prepare(user_function *function) {
    function->table = (table_function){.name = function->name, .bind = bind_table, .data = function};
}
