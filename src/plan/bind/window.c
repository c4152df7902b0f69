/* plan/bind/window.c: the window table functions. */
#include "plan/bind/window.h"

#include "base/suggest.h"
#include "plan/node/calc.h"
#include "plan/revising.h"

#include <strings.h>

enum { MAX_WINDOWS_PER_ROW = 1000000 };
enum { ARG_DATA, ARG_TIME, ARG_FIRST_DURATION, MAX_ARGS = 5 };

typedef struct {
    ast_name parameters[MAX_ARGS];
    int required, count;
    const char *usage;
} window_signature;

static const window_signature signatures[] = {
    [WINDOW_TUMBLE] = {{{"DATA"}, {"TIMECOL"}, {"SIZE"}, {"OFFSET"}},
                       3,
                       4,
                       "TABLE t, DESCRIPTOR(time_column), size [, offset]"},
    [WINDOW_HOP] = {{{"DATA"}, {"TIMECOL"}, {"SLIDE"}, {"SIZE"}, {"OFFSET"}},
                    4,
                    5,
                    "TABLE t, DESCRIPTOR(time_column), slide, size [, offset]"},
    [WINDOW_CUMULATE] = {{{"DATA"}, {"TIMECOL"}, {"STEP"}, {"SIZE"}, {"OFFSET"}},
                         4,
                         5,
                         "TABLE t, DESCRIPTOR(time_column), step, size [, offset]"},
    [WINDOW_SESSION] = {{{"DATA"}, {"TIMECOL"}, {"GAP"}},
                        3,
                        3,
                        "TABLE t [PARTITION BY key], DESCRIPTOR(time_column), gap"},
};

bool window_kind_named(const char *name, window_kind *kind) {
    for (*kind = WINDOW_TUMBLE; *kind <= WINDOW_SESSION; ++*kind) {
        if (strcasecmp(name, window_kind_name(*kind)) == 0)
            return true;
    }
    return false;
}

static bool fail_usage(window_kind kind, silt_span at, const char *problem, silt_error *err) {
    error_set(err, SILT_SYNTAX, at, "%s %s", window_kind_name(kind), problem);
    return silt_hint(err, "Write %s(%s).", window_kind_name(kind), signatures[kind].usage);
}

static bool fail_parameter(window_kind kind, ast_name name, silt_error *err) {
    const window_signature *signature = &signatures[kind];
    SCOPED(buffer_free) silt_buffer names = {0};
    for (int i = 0; i < signature->count; i++) {
        const char *separator = i + 1 < signature->count ? ", " : " and ";
        buffer_printf(&names, "%s%s", i ? separator : "", signature->parameters[i].text);
    }
    error_set(err, SILT_SYNTAX, name.at, "%s has no parameter \"%s\"", window_kind_name(kind), name.text);
    return silt_hint(err, "Its parameters are %s.", buffer_string(&names));
}

static bool order_arguments(window_kind kind, const ast_expr *call, const ast_expr *args[MAX_ARGS], silt_error *err) {
    const window_signature *signature = &signatures[kind];
    for (size_t i = 0; i < call->args.count; i++) {
        const ast_expr *arg = call->args.items[i];
        ast_name name = arg->argument_name;
        int position = (int)i;
        if (name.text)
            position = name_find(NAMES_OF(signature->parameters, signature->count, text), name.text);
        if (position < 0)
            return fail_parameter(kind, name, err);
        if (position >= signature->count || args[position])
            return fail_usage(kind, arg->at, "has too many arguments", err);
        args[position] = arg;
    }
    for (int i = 0; i < signature->required; i++) {
        if (!args[i])
            return fail_usage(kind, call->at, "has too few arguments", err);
    }
    return true;
}

/* False, without an error, if it is not a column. */
static bool names_column(const ast_expr *ast, ast_name *name) {
    TRY(ast->kind == AST_COLUMN);
    *name = ast->path.items[ast->path.count - 1];
    return true;
}

static bool bind_descriptor(silt_binder *binder, window_kind kind, const ast_expr *descriptor, const plan_node *input,
                            const silt_expr **time, silt_error *err) {
    ast_name name;
    if (descriptor->kind != AST_CALL || strcasecmp(descriptor->name.text, "DESCRIPTOR") != 0 ||
        descriptor->args.count != 1 || !names_column(descriptor->args.items[0], &name))
        return fail_usage(kind, descriptor->at, "needs the DESCRIPTOR of one column here", err);
    int column;
    TRY(bind_find_column(NAMES_OF(input->fields, input->width, name), name, NULL, &column, err));
    *time = expr_column(binder->arena, column, input->fields[column].type, name.at);
    return true;
}

static bool bind_partition(silt_binder *binder, ast_exprs keys, const plan_node *input, silt_column_list *out,
                           silt_error *err) {
    int *columns = ARENA_ARRAY(binder->arena, int, keys.count);
    for (size_t i = 0; i < keys.count; i++) {
        ast_name name;
        if (!names_column(keys.items[i], &name))
            return fail_usage(WINDOW_SESSION, keys.items[i]->at, "is partitioned by plain columns", err);
        TRY(bind_find_column(NAMES_OF(input->fields, input->width, name), name, NULL, &columns[i], err));
    }
    *out = (silt_column_list){columns, (int)keys.count};
    return true;
}

static bool check_time(const silt_binder *binder, const plan_node *input, const silt_expr *time, plan_time *kind,
                       silt_error *err) {
    *kind = time->kind == EXPR_COLUMN ? input->times[time->column] : TIME_NONE;
    if (expr_is_call(time, "PROCTIME"))
        *kind = TIME_PROCESSING;
    if (*kind == TIME_PROCESSING && plan_is_maintained(&binder->plan)) {
        error_set(err, SILT_BAD_DEFINITION, time->at, "a window over stored rows cannot go by processing time");
        return silt_hint(err, "Its rows would depend on when they were read. Use a timestamp column.");
    }
    const bool needs_no_watermark = binder->plan.settings->is_batch || plan_corrects(&binder->plan);
    if (*kind != TIME_NONE || (needs_no_watermark && type_is_timestamp(time->type)))
        return true;
    if (needs_no_watermark) {
        return silt_fail(err, SILT_BAD_DEFINITION, time->at,
                         "this is not a time attribute or a timestamp, so it cannot drive a window");
    }
    if (time->kind == EXPR_COLUMN) {
        error_set(err, SILT_BAD_DEFINITION, time->at,
                  "column \"%s\" is not a time attribute, so it cannot drive a window",
                  input->fields[time->column].name);
    } else {
        error_set(err, SILT_BAD_DEFINITION, time->at,
                  "a computed time is no time attribute, so it cannot drive a window");
    }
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

static bool bind_length(silt_binder *binder, const ast_expr *ast, const char *what, int64_t *length_us,
                        silt_error *err) {
    TRY(bind_duration(binder, ast, length_us, err));
    return *length_us > 0 || silt_fail(err, SILT_BAD_PARAMETER, ast->at, "a window's %s must be positive", what);
}

static bool bind_step(silt_binder *binder, const ast_expr *ast, window_shape *shape, silt_error *err) {
    const char *what = shape->kind == WINDOW_HOP ? "slide" : "step";
    TRY(bind_length(binder, ast, what, &shape->step_us, err));
    if (shape->kind == WINDOW_CUMULATE && shape->size_us % shape->step_us) {
        error_set(err, SILT_BAD_PARAMETER, ast->at, "CUMULATE's size must be a whole multiple of its step");
        return silt_hint(err, "The step comes first, and the size second.");
    }
    if ((shape->size_us - 1) / shape->step_us >= MAX_WINDOWS_PER_ROW) {
        error_set(err, SILT_LIMIT, ast->at, "%s would put a row in more than %d windows", window_kind_name(shape->kind),
                  MAX_WINDOWS_PER_ROW);
        return silt_hint(err, "Lengthen the %s, or shorten the size.", what);
    }
    return true;
}

bool bind_window_shape(silt_binder *binder, window_kind kind, const plan_node *input, const silt_expr *time,
                       window_arguments args, window_shape *out, silt_error *err) {
    plan_time time_kind;
    TRY(check_time(binder, input, time, &time_kind, err));
    *out = (window_shape){.kind = kind,
                          .zone = time->type->id == TYPE_TIMESTAMP_LTZ ? binder->plan.env.zone : NULL,
                          .is_processing_time = time_kind == TIME_PROCESSING,
                          .has_no_clock = time_kind == TIME_NONE && plan_corrects(&binder->plan)};
    TRY(bind_length(binder, args.size, kind == WINDOW_SESSION ? "gap" : "size", &out->size_us, err));
    out->step_us = out->size_us;
    if (args.step)
        TRY(bind_step(binder, args.step, out, err));
    return !args.offset || bind_duration(binder, args.offset, &out->offset_us, err);
}

static bool bind_window(silt_binder *binder, window_kind kind, const ast_expr *call, plan_node **out, silt_error *err) {
    const ast_expr *args[MAX_ARGS] = {0};
    TRY(order_arguments(kind, call, args, err));
    const ast_expr *data = args[ARG_DATA];
    if ((data->kind != AST_TABLE && data->kind != AST_SUBQUERY) || data->order_by.count ||
        (data->partition_by.count && kind != WINDOW_SESSION))
        return fail_usage(kind, data->at, "needs a plain table here", err);
    plan_node *input;
    silt_column_list partition;
    const silt_expr *time = NULL;
    TRY(bind_query(binder, data->query, &input, err));
    TRY(bind_partition(binder, data->partition_by, input, &partition, err));
    TRY(bind_descriptor(binder, kind, args[ARG_TIME], input, &time, err));

    const ast_expr *const *durations = args + ARG_FIRST_DURATION;
    window_arguments arguments = {NULL, durations[0], durations[1]};
    if (kind == WINDOW_HOP || kind == WINDOW_CUMULATE)
        arguments = (window_arguments){durations[0], durations[1], durations[2]};
    window_shape shape;
    TRY(bind_window_shape(binder, kind, input, time, arguments, &shape, err));
    shape.time_column = time->column;
    if (input->times[shape.time_column] == TIME_NONE) {
        const silt_expr *has_time;
        TRY(expr_call(&binder->plan.env, "IS NOT NULL", &time, 1, call->at, &has_time, err));
        bind_filter(binder, has_time, &input);
    }
    *out = plan_window(&binder->plan, input, shape, partition);
    return true;
}

bool bind_table_function(silt_binder *binder, const ast_expr *call, plan_node **out, silt_error *err) {
    ast_name name = call->name;
    window_kind kind;
    if (window_kind_named(name.text, &kind))
        return bind_window(binder, kind, call, out, err);
    error_set(err, SILT_UNDEFINED_FUNCTION, name.at, "table function \"%s\" does not exist", name.text);
    suggestion search = {.typed = name.text};
    for (kind = WINDOW_TUMBLE; kind <= WINDOW_SESSION; kind++)
        suggest_offer(&search, window_kind_name(kind));
    return suggest_hint(&search, err);
}
