/* plan/bind/window.c: the window table functions. */
#include "plan/bind/binder.h"

#include "base/suggest.h"
#include "plan/node/calc.h"
#include "plan/node/window.h"

#include <strings.h>

enum { ARG_DATA, ARG_TIME, ARG_SIZE, ARG_OFFSET, ARG_COUNT };

static const ast_name parameters[ARG_COUNT] = {{"DATA"}, {"TIMECOL"}, {"SIZE"}, {"OFFSET"}};

static bool fail_usage(silt_span at, const char *problem, silt_error *err) {
    error_set(err, SILT_SYNTAX, at, "TUMBLE %s", problem);
    return silt_hint(err, "Write TUMBLE(TABLE t, DESCRIPTOR(time_column), size [, offset]).");
}

static bool order_arguments(const ast_expr *call, const ast_expr *args[ARG_COUNT], silt_error *err) {
    for (size_t i = 0; i < call->args.count; i++) {
        const ast_expr *arg = call->args.items[i];
        ast_name name = arg->argument_name;
        int position = name.text ? name_find(NAMES_OF(parameters, ARG_COUNT, text), name.text) : (int)i;
        if (position < 0) {
            error_set(err, SILT_SYNTAX, name.at, "TUMBLE has no parameter \"%s\"", name.text);
            return silt_hint(err, "Its parameters are DATA, TIMECOL, SIZE and OFFSET.");
        }
        if (position >= ARG_COUNT || args[position])
            return fail_usage(arg->at, "has too many arguments", err);
        args[position] = arg;
    }
    if (!args[ARG_DATA] || !args[ARG_TIME] || !args[ARG_SIZE])
        return fail_usage(call->at, "has too few arguments", err);
    return true;
}

static bool bind_time_column(silt_binder *binder, const ast_expr *descriptor, const plan_node *input, int *column,
                             silt_error *err) {
    if (descriptor->kind != AST_CALL || strcasecmp(descriptor->name.text, "DESCRIPTOR") != 0 ||
        descriptor->args.count != 1 || descriptor->args.items[0]->kind != AST_COLUMN)
        return fail_usage(descriptor->at, "needs the DESCRIPTOR of one column here", err);
    ast_names path = descriptor->args.items[0]->path;
    ast_name name = path.items[path.count - 1];
    TRY(bind_find_column(NAMES_OF(input->fields, input->width, name), name, NULL, column, err));
    const silt_type *type = input->fields[*column].type;
    bool any_time_will_do = binder->plan.settings->is_batch && type_is_timestamp(type) && type->storage == STORAGE_I64;
    if (input->times[*column] != TIME_NONE || any_time_will_do)
        return true;
    error_set(err, SILT_BAD_DEFINITION, name.at, "column \"%s\" is not a time attribute, so it cannot drive a window",
              name.text);
    return silt_hint(err, "Declare a WATERMARK for it or compute it AS PROCTIME(), and select it unchanged.");
}

static bool bind_duration(silt_binder *binder, const ast_expr *ast, int64_t *duration_us, silt_error *err) {
    static const int64_t longest_us = INT64_C(10000) * 366 * 24 * 60 * 60 * 1000 * 1000;
    const silt_expr *expr;
    TRY(bind_expr(binder, &(bind_scope){.clause = "a window's size"}, ast, &expr, err));
    if (expr->kind != EXPR_CONSTANT || expr->type->id != TYPE_INTERVAL_TIME || expr->value.is_null) {
        error_set(err, SILT_TYPE_MISMATCH, ast->at,
                  "a window's size and offset are constant intervals of days or less");
        return silt_hint(err, "Write one like INTERVAL '10' MINUTE. Months and years vary in length.");
    }
    *duration_us = expr->value.i64;
    if (*duration_us > longest_us || *duration_us < -longest_us || *duration_us % 1000)
        return silt_fail(err, SILT_OUT_OF_RANGE, ast->at,
                         "a window is measured in whole milliseconds, up to 10,000 years");
    return true;
}

static bool bind_tumble(silt_binder *binder, const ast_expr *call, plan_node **out, silt_error *err) {
    const ast_expr *args[ARG_COUNT] = {0};
    TRY(order_arguments(call, args, err));
    const ast_expr *data = args[ARG_DATA];
    if ((data->kind != AST_TABLE && data->kind != AST_SUBQUERY) || data->partition_by.count || data->order_by.count)
        return fail_usage(data->at, "needs a plain table here", err);
    plan_node *input;
    TRY(bind_query(binder, data->query, &input, err));

    window_shape shape = {0};
    TRY(bind_time_column(binder, args[ARG_TIME], input, &shape.time_column, err));
    TRY(bind_duration(binder, args[ARG_SIZE], &shape.size_us, err));
    if (shape.size_us <= 0)
        return silt_fail(err, SILT_BAD_PARAMETER, args[ARG_SIZE]->at, "a window's size must be positive");
    shape.step_us = shape.size_us;
    if (args[ARG_OFFSET])
        TRY(bind_duration(binder, args[ARG_OFFSET], &shape.offset_us, err));
    const silt_expr *time = plan_column(&binder->plan, input, shape.time_column);
    shape.zone = time->type->id == TYPE_TIMESTAMP_LTZ ? binder->plan.env.zone : NULL;
    shape.is_processing_time = input->times[shape.time_column] == TIME_PROCESSING;
    if (input->times[shape.time_column] == TIME_NONE) {
        const silt_expr *has_time;
        TRY(expr_call(&binder->plan.env, "IS NOT NULL", &time, 1, call->at, &has_time, err));
        bind_filter(binder, has_time, &input);
    }
    *out = plan_window(&binder->plan, input, shape);
    return true;
}

bool bind_table_function(silt_binder *binder, const ast_expr *call, plan_node **out, silt_error *err) {
    static const ast_name planned[] = {{"HOP"}, {"CUMULATE"}, {"SESSION"}};
    ast_name name = call->name;
    if (strcasecmp(name.text, "TUMBLE") == 0)
        return bind_tumble(binder, call, out, err);
    if (name_find(NAMES_OF(planned, COUNT_OF(planned), text), name.text) >= 0)
        return bind_unsupported(name.at, name.text, err);
    error_set(err, SILT_UNDEFINED_FUNCTION, name.at, "table function \"%s\" does not exist", name.text);
    suggestion search = {.typed = name.text};
    suggest_offer(&search, "TUMBLE");
    return suggest_hint(&search, err);
}
