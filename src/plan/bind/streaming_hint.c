#include "plan/bind/streaming_hint.h"

#include "plan/bind/survey.h"
#include "plan/bind/table.h"

static const silt_option streaming = {.name = "streaming", .type = OPTION_BOOL};

static const silt_property *find_option(ast_hints hints) {
    const ast_hint *options = bind_options_hint(hints);
    return options ? properties_find(ast_properties_view(options->options), streaming.name) : NULL;
}

bool hints_ask_streaming(ast_hints hints) {
    const silt_property *option = find_option(hints);
    bool is_asked = false;
    silt_error ignored; /* Binding meets it again. */
    return option && option->value && option_parse(&streaming, option, &is_asked, &ignored) && is_asked;
}

bool bind_streaming_hint(silt_binder *binder, ast_hints hints, ast_hints *rest, silt_error *err) {
    const silt_property *option = find_option(hints);
    *rest = hints;
    if (!option || !option->value)
        return true;
    bool is_asked = false;
    TRY(option_parse(&streaming, option, &is_asked, err));
    const table_survey *survey = bind_survey(binder);
    if (is_asked && survey && survey->reads_stored_table && binder->plan.settings->stored_mode == STORED_ONCE &&
        binder->plan.settings->is_batch) {
        error_set(err, SILT_BAD_PARAMETER, option->key_at, "this statement is a batch, so it cannot be streaming");
        return silt_hint(err, "Only an INSERT or a query can, unless 'execution.runtime-mode' is 'batch'.");
    }
    const ast_hint *all = bind_options_hint(hints);
    ast_hint others = {all->name};
    for (size_t i = 0; i < all->options.count; i++) {
        if (&all->options.items[i] != option)
            ARENA_PUSH(binder->arena, &others.options, all->options.items[i]);
    }
    *rest = (ast_hints){0};
    if (others.options.count)
        ARENA_PUSH(binder->arena, rest, others);
    return true;
}

void binder_follow_stored(silt_binder *binder, bool has_outside_rows) {
    const ast_statement_kind kind = binder->statement->kind;
    if (binder->plan.settings->stored_mode != STORED_ONCE || binder->plan.settings->is_batch || kind == AST_UPDATE ||
        kind == AST_DELETE || kind == AST_MERGE)
        return;
    plan_settings *settings = arena_copy(binder->arena, binder->plan.settings, sizeof *settings);
    settings->stored_mode = STORED_FOLLOWED;
    /* A stored table has no watermark that could close a window. */
    settings->corrects_late |= !has_outside_rows;
    binder->plan.settings = settings;
}
