/* What a function's statement stands for: a body in SQL, or code in a shared library. */
#include "catalog/functions.h"

#include "catalog/names.h"
#include "sql/parser.h"

static bool take_signature(const ast_statement *create, silt_arena *keep, user_function *out, silt_error *err) {
    size_t count = create->schema.columns.count;
    silt_field *parameters = ARENA_ARRAY(keep, silt_field, count);
    for (size_t i = 0; i < count; i++) {
        const ast_column *column = &create->schema.columns.items[i];
        if (name_find_exact(NAMES_OF(parameters, i, name), column->name.text) >= 0) {
            return silt_fail(err, SILT_DUPLICATE_COLUMN, column->name.at, "parameter \"%s\" appears twice",
                             column->name.text);
        }
        parameters[i] = (silt_field){column->name.text, column->type};
    }
    out->parameters = parameters;
    out->parameter_count = (int)count;
    out->returns = create->returns;
    return true;
}

static bool define_in_sql(const ast_statement *create, silt_arena *keep, catalog_function *out, silt_error *err) {
    if (create->returns_table) {
        error_set(err, SILT_UNSUPPORTED, create->body.at, "a function in SQL cannot return a table");
        return silt_hint(err, "Return an ARRAY, and UNNEST it.");
    }
    if (create->libraries.count)
        return silt_fail(err, SILT_SYNTAX, create->libraries.items[0].at, "only LANGUAGE C takes a library");
    TRY(take_signature(create, keep, &out->callable, err));
    ast_expr *body = NULL;
    TRY(sql_parse_expression(create->body.text, create->body.at, keep, &body, err));
    out->body = body;
    return true;
}

static bool same_types(const ast_statement *a, const ast_statement *b) {
    TRY(a->schema.columns.count == b->schema.columns.count);
    for (size_t i = 0; i < a->schema.columns.count; i++)
        TRY(type_equal(a->schema.columns.items[i].type, b->schema.columns.items[i].type));
    return a->returns && type_equal(a->returns, b->returns) && a->returns_table == b->returns_table;
}

/* The statement that has the function's types: `create`, or one made from the library's signature. */
static bool find_signature(const ast_statement *create, const char *signature, silt_arena *keep,
                           const ast_statement **out, silt_error *err) {
    *out = create;
    if (!signature) {
        return create->returns ||
               silt_fail(err, SILT_BAD_DEFINITION, create->body.at,
                         "\"%s\" has no signature, so give its parameters and RETURNS here", create->body.text);
    }
    const char *text = arena_printf(keep, "CREATE FUNCTION f %s AS 'f'", signature);
    ast_statement *exported = NULL;
    if (!sql_parse_next(&(sql_script){.text = text, .length = strlen(text)}, keep, &exported, err)) {
        err->at = create->body.at;
        return silt_prefix(err, "the signature of \"%s\"", create->body.text);
    }
    if (!exported->returns)
        return silt_fail(err, SILT_BAD_DEFINITION, create->body.at, "the signature \"%s\" lacks RETURNS", signature);
    if (!create->has_parameters && !create->returns) {
        *out = exported;
    } else if (!same_types(create, exported)) {
        error_set(err, SILT_TYPE_MISMATCH, create->body.at, "the library declares \"%s\" as %s", create->body.text,
                  signature);
        return silt_hint(err, "Give the same types here, or none.");
    }
    return true;
}

static bool define_in_c(const ast_statement *create, const char *folder, silt_arena *keep, user_function *out,
                        silt_error *err) {
    if (create->libraries.count != 1) {
        error_set(err, SILT_SYNTAX, create->language.at, "a function in C comes from one library");
        return silt_hint(err, "End the statement with USING LIBRARY 'libmine.so'.");
    }
    /* With a folder in it, the path is never looked for among the system's libraries. */
    const char *path = create->libraries.items[0].text;
    path += strncmp(path, "file://", strlen("file://")) == 0 ? strlen("file://") : 0;
    if (path[0] != '/')
        path = arena_printf(keep, "%s/%s", folder && folder[0] ? folder : ".", path);
    silt_span at = create->body.at;
    TRY(user_function_load(out, path, create->body.text, keep, at, err));

    const ast_statement *typed = NULL;
    TRY(find_signature(create, out->code->signature, keep, &typed, err));
    if (!take_signature(typed, keep, out, err)) {
        err->at = at;
        return false;
    }
    if (typed->returns_table != (out->kind == USER_TABLE)) {
        return silt_fail(err, SILT_BAD_DEFINITION, at, "\"%s\" is %s table function, so it %s RETURNS TABLE",
                         create->body.text, typed->returns_table ? "not a" : "a",
                         typed->returns_table ? "cannot have" : "needs");
    }
    if (out->kind == USER_SCALAR)
        user_scalar_prepare(out, keep);
    else if (out->kind == USER_TABLE)
        user_table_prepare(out);
    else
        user_aggregate_prepare(out);
    return true;
}

bool catalog_build_function(catalog_function *function, silt_arena *keep, silt_error *err) {
    const ast_statement *create = function->create;
    const char *language = create->language.text;
    function->callable.name = function->name;
    if (!language || strcmp(language, "SQL") == 0)
        return define_in_sql(create, keep, function, err);
    if (strcmp(language, "C") == 0)
        return define_in_c(create, function->base_folder, keep, &function->callable, err);
    error_set(err, SILT_UNSUPPORTED, create->language.at, "there is no language %s", language);
    return silt_hint(err, "A function is written in SQL or in C.");
}
