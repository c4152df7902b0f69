/* An expression as SQL. */
#include "column/print.h"
#include "function/function.h"
#include "function/parameter.h"

/* Shared arguments are spelt out each time, which could take for ever. */
enum { MAX_PRINTED_BYTES = 16384 };

typedef struct {
    silt_buffer *out;
    size_t limit;
    const silt_field *columns;
    silt_arena arena;
} printer;

static void print_expr(printer *p, const silt_expr *expr);

static void print_quoted(silt_buffer *out, const char *text, size_t length) {
    buffer_put(out, '\'');
    for (size_t i = 0; i < length; i++) {
        if (text[i] == '\'')
            buffer_put(out, '\'');
        buffer_put(out, text[i]);
    }
    buffer_put(out, '\'');
}

static void print_constant(printer *p, const silt_type *type, const silt_value *value) {
    if (value->is_null) {
        buffer_puts(p->out, "NULL");
    } else if (type->id == TYPE_SYMBOL) {
        buffer_append(p->out, text_data(&value->text), value->text.length);
    } else if (type_is_binary(type)) {
        buffer_puts(p->out, "X'");
        for (size_t i = 0; i < value->text.length; i++)
            buffer_printf(p->out, "%02X", (unsigned char)text_data(&value->text)[i]);
        buffer_put(p->out, '\'');
    } else if (type->id == TYPE_BOOLEAN || type_is_numeric(type) || type_is_nested(type)) {
        print_value(p->out, type, value, zone_utc());
    } else {
        const char *name = type_name(&p->arena, type);
        if (!type_is_string(type))
            buffer_printf(p->out, "%.*s ", (int)strcspn(name, "( "), name);
        SCOPED(buffer_free) silt_buffer text = {0};
        print_value(&text, type, value, zone_utc());
        print_quoted(p->out, text.data, text.length);
    }
}

static void print_operand(printer *p, const silt_expr *expr) {
    bool needs_brackets = expr->kind == EXPR_CALL && (expr->function->flags & (FUNCTION_OPERATOR | FUNCTION_POSTFIX));
    buffer_puts(p->out, needs_brackets ? "(" : "");
    print_expr(p, expr);
    buffer_puts(p->out, needs_brackets ? ")" : "");
}

static void print_list(printer *p, const silt_expr *call, int first, const char *open, const char *close) {
    buffer_puts(p->out, open);
    for (int i = first; i < call->arg_count && p->out->length <= p->limit; i++) {
        buffer_puts(p->out, i > first ? ", " : "");
        print_expr(p, call->args[i]);
    }
    buffer_puts(p->out, close);
}

static void print_case(printer *p, const silt_expr *call) {
    buffer_puts(p->out, "CASE");
    for (int i = 0; i < call->arg_count; i++) {
        const char *keyword = i + 1 == call->arg_count ? " ELSE " : " WHEN ";
        buffer_puts(p->out, i % 2 ? " THEN " : keyword);
        print_expr(p, call->args[i]);
    }
    buffer_puts(p->out, " END");
}

static void print_operator(printer *p, const silt_expr *call) {
    const char *name = call->function->name;
    bool is_like = expr_is_call(call, "LIKE") || expr_is_call(call, "SIMILAR TO");
    if (call->arg_count == 1)
        buffer_printf(p->out, "%s%s", name, strlen(name) > 1 ? " " : "");
    for (int i = 0; i < call->arg_count; i++) {
        if (i)
            buffer_printf(p->out, " %s ", is_like && i == 2 ? "ESCAPE" : name);
        print_operand(p, call->args[i]);
    }
}

static void print_call(printer *p, const silt_expr *call) {
    const char *name = call->function->name;
    if (expr_is_slot(call)) {
        print_expr(p, call->args[0]);
    } else if (expr_is_call(call, "CAST") || expr_is_call(call, "TRY_CAST")) {
        buffer_printf(p->out, "%s(", name);
        print_expr(p, call->args[0]);
        buffer_printf(p->out, " AS %s)", type_name(&p->arena, call->type));
    } else if (expr_is_call(call, "FIELD")) {
        print_operand(p, call->args[0]);
        buffer_printf(p->out, ".%s", call->args[0]->type->fields[call->args[1]->value.i64].name);
    } else if (expr_is_call(call, "NOT_NULL")) {
        buffer_puts(p->out, "NOT_NULL(");
        print_expr(p, call->args[0]);
        buffer_put(p->out, ')');
    } else if (expr_is_call(call, "ITEM") || expr_is_call(call, "IN")) {
        bool is_item = expr_is_call(call, "ITEM");
        print_operand(p, call->args[0]);
        print_list(p, call, 1, is_item ? "[" : " IN (", is_item ? "]" : ")");
    } else if (expr_is_call(call, "CASE")) {
        print_case(p, call);
    } else if (call->function->flags & FUNCTION_POSTFIX) {
        print_operand(p, call->args[0]);
        buffer_printf(p->out, " %s", name);
    } else if (call->function->flags & FUNCTION_OPERATOR) {
        print_operator(p, call);
    } else {
        bool is_square = expr_is_call(call, "ARRAY") || expr_is_call(call, "MAP");
        buffer_puts(p->out, name);
        print_list(p, call, 0, is_square ? "[" : "(", is_square ? "]" : ")");
    }
}

static void print_expr(printer *p, const silt_expr *expr) {
    if (p->out->length > p->limit)
        buffer_puts(p->out, "...");
    else if (expr->kind == EXPR_CALL)
        print_call(p, expr);
    else if (expr->kind == EXPR_CONSTANT)
        print_constant(p, expr->type, &expr->value);
    else if (p->columns)
        buffer_puts(p->out, p->columns[expr->column].name);
    else
        buffer_printf(p->out, "$%d", expr->column);
}

void expr_print(silt_buffer *out, const silt_expr *expr, const silt_field *columns) {
    printer p = {.out = out, .limit = out->length + MAX_PRINTED_BYTES, .columns = columns};
    print_expr(&p, expr);
    arena_free(&p.arena);
}
