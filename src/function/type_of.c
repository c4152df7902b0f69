/* TYPEOF. Types here do not say NOT NULL, so that is shown only for what plainly cannot be NULL. */
#include "function/by_row.h"

/* Spells STRING and BYTES with their lengths, outside the quoted names of fields. */
static void write_in_full(silt_buffer *out, const char *name) {
    for (bool is_quoted = false; *name;) {
        bool is_string = !is_quoted && strncmp(name, "STRING", strlen("STRING")) == 0;
        if (is_string || (!is_quoted && strncmp(name, "BYTES", strlen("BYTES")) == 0)) {
            buffer_printf(out, "%s(%d)", is_string ? "VARCHAR" : "VARBINARY", TYPE_MAX_LENGTH);
            name += strlen(is_string ? "STRING" : "BYTES");
        } else {
            is_quoted ^= *name == '`';
            buffer_put(out, *name++);
        }
    }
}

static bool bind_type_of(silt_bind *bind) {
    const silt_value *in_full = bind->arg_count > 1 ? bind_constant(bind, 1) : NULL;
    if (bind->arg_count > 1 && !in_full)
        return silt_fail(bind->err, SILT_BAD_PARAMETER, bind->at,
                         "the second argument of TYPEOF must be TRUE or FALSE");
    const silt_expr *x = bind->args[0];
    SCOPED(buffer_free) silt_buffer name = {0};
    if (in_full && in_full->boolean)
        write_in_full(&name, type_name(bind->arena, x->type));
    else
        buffer_puts(&name, type_name(bind->arena, x->type));
    if (bind_constant(bind, 0) || expr_is_call(x, "ARRAY") || expr_is_call(x, "MAP") || expr_is_call(x, "ROW"))
        buffer_puts(&name, " NOT NULL");
    bind->replacement =
        expr_constant(bind->arena, &type_string, span_value((text_span){name.data, name.length}), bind->at);
    return true;
}

const silt_function type_of_functions[] = {
    {.name = "TYPEOF",
     .signature = "(x ANY [, in_full BOOLEAN]) -> STRING",
     .bind = bind_type_of,
     .summary = "The name of the type, with NOT NULL for a constant or a constructor. In full, STRING and BYTES show "
                "their lengths.",
     .example = "TYPEOF(1.5)",
     .example_result = "DECIMAL(2, 1) NOT NULL"},
    {0},
};
