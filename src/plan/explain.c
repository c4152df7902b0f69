#include "plan/explain.h"

#include "plan/passes.h"

#include <inttypes.h>

struct plan_explainer {
    silt_buffer text;
    silt_buffer indent;
    bool shows_changes;
    const char *const *notes; /* By position. May be NULL. */
    bool has_attributes;      /* The current line does. */
    int *labels;              /* By position: the number of a shared node that has been shown, or 0. */
    int label_count;
};

static void separate(plan_explainer *out) {
    buffer_puts(&out->text, out->has_attributes ? ", " : "");
    out->has_attributes = true;
}

silt_buffer *explain_attribute(plan_explainer *out, const char *label) {
    separate(out);
    buffer_printf(&out->text, "%s=", label);
    return &out->text;
}

void explain_flag(plan_explainer *out, const char *label, bool is_set) {
    if (!is_set)
        return;
    separate(out);
    buffer_puts(&out->text, label);
}

void explain_columns(plan_explainer *out, const char *label, silt_column_list columns, const silt_field *fields) {
    if (!columns.count)
        return;
    silt_buffer *text = explain_attribute(out, label);
    for (int i = 0; i < columns.count; i++)
        buffer_printf(text, "%s%s", i ? ", " : "[", fields[columns.items[i]].name);
    buffer_put(text, ']');
}

void explain_filter(plan_explainer *out, const char *label, plan_exprs conjuncts, const silt_field *fields) {
    if (!conjuncts.count)
        return;
    silt_buffer *text = explain_attribute(out, label);
    for (size_t i = 0; i < conjuncts.count; i++) {
        bool needs_parentheses = conjuncts.count > 1 && expr_is_call(conjuncts.items[i], "OR");
        buffer_printf(text, "%s%s", i ? " AND " : "[", needs_parentheses ? "(" : "");
        expr_print(text, conjuncts.items[i], fields);
        buffer_puts(text, needs_parentheses ? ")" : "");
    }
    buffer_put(text, ']');
}

void explain_outputs(plan_explainer *out, const char *label, plan_exprs exprs, const silt_field *fields,
                     const silt_field *results) {
    if (!exprs.count)
        return;
    silt_buffer *text = explain_attribute(out, label);
    for (size_t i = 0; i < exprs.count; i++) {
        const silt_expr *expr = exprs.items[i];
        buffer_puts(text, i ? ", " : "[");
        expr_print(text, expr, fields);
        if (results && (expr->kind != EXPR_COLUMN || strcmp(fields[expr->column].name, results[i].name) != 0))
            buffer_printf(text, " AS %s", results[i].name);
    }
    buffer_put(text, ']');
}

void explain_duration(plan_explainer *out, const char *label, int64_t duration_us) {
    static const struct {
        const char *name;
        int64_t length_us;
    } units[] = {{"d", 86400000000}, {"h", 3600000000}, {"min", 60000000}, {"s", 1000000}, {"ms", 1000}, {"us", 1}};
    size_t unit = 0;
    while (duration_us % units[unit].length_us)
        unit++;
    buffer_printf(explain_attribute(out, label), "%" PRId64 " %s", duration_us / units[unit].length_us,
                  units[unit].name);
}

static void explain_changes(plan_explainer *out, const plan_node *node) {
    silt_buffer *text = explain_attribute(out, "changes");
    const char *separator = "[";
    for (unsigned kind = ROW_INSERT; kind <= ROW_DELETE; kind++) {
        if (node->changes & (1U << kind)) {
            buffer_printf(text, "%s%s", separator, row_kind_name((uint8_t)kind));
            separator = ", ";
        }
    }
    buffer_put(text, ']');
    if (node->has_key && plan_updates(node))
        explain_columns(out, "upsert key", node->key, node->fields);
}

static void explain_itself(plan_explainer *out, const plan_node *node) {
    buffer_printf(&out->text, "%s(", node->type->name);
    out->has_attributes = false;
    if (node->type->explain)
        node->type->explain(node, out);
    if (out->shows_changes)
        explain_changes(out, node);
    buffer_put(&out->text, ')');
}

void explain_line(const plan_node *node, silt_buffer *text) {
    plan_explainer out = {.text = *text, .shows_changes = true};
    explain_itself(&out, node);
    *text = out.text;
}

static void explain_node(plan_explainer *out, const plan_node *node) {
    int *label = &out->labels[node->position];
    if (*label) {
        buffer_printf(&out->text, "Reused(#%d)\n", *label);
        return;
    }
    explain_itself(out, node);
    if (node->consumer_count > 1) {
        *label = ++out->label_count;
        buffer_printf(&out->text, " #%d", *label);
    }
    if (out->notes)
        buffer_printf(&out->text, " [%s]", out->notes[node->position]);
    buffer_put(&out->text, '\n');

    size_t indent = out->indent.length;
    for (int i = 0; i < node->input_count; i++) {
        bool is_last = i == node->input_count - 1;
        buffer_printf(&out->text, "%s%s", buffer_string(&out->indent), is_last ? "+- " : ":- ");
        buffer_puts(&out->indent, is_last ? "   " : ":  ");
        explain_node(out, node->inputs[i]);
        out->indent.length = indent;
    }
}

const char *plan_explain(const plan_context *context, plan_graph roots, bool shows_changes, const char *const *notes) {
    plan_explainer out = {.shows_changes = shows_changes, .notes = notes};
    out.labels = ARENA_ZEROS(context->arena, int, plan_graph_of(context, roots).count);
    for (size_t i = 0; i < roots.count; i++)
        explain_node(&out, roots.items[i]);
    const char *text = arena_strdup(context->arena, buffer_string(&out.text));
    buffer_free(&out.text);
    buffer_free(&out.indent);
    return text;
}
