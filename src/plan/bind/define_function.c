/* plan/bind/define_function.c: CREATE FUNCTION, in SQL or from a shared library. */
#include "plan/bind/user_function.h"

#include "sql/parser.h"

#include <strings.h>

/* The parser writes syntax as calls, which a function of the same name would take over. */
static bool is_reserved(const char *name) {
    static const ast_name forms[] = {{"ARRAY"}, {"BETWEEN"},  {"CASE"},        {"COUNT"},    {"EXTRACT"},
                                     {"IN"},    {"GROUPING"}, {"GROUPING_ID"}, {"GROUP_ID"}, {"ITEM"},
                                     {"JSON"},  {"MAP"},      {"OVERLAPS"},    {"ROW"},      {"UNNEST"}};
    const silt_function *built_in = function_next(&(function_cursor){0}, name);
    return strchr(name, ' ') || name_find(NAMES_OF(forms, COUNT_OF(forms), text), name) >= 0 ||
           (built_in && built_in->flags & (FUNCTION_OPERATOR | FUNCTION_POSTFIX));
}

static bool refuse_class(const ast_statement *create, silt_error *err) {
    const char *language = create->language.text;
    error_set(err, SILT_UNSUPPORTED, language ? create->language.at : create->body.at,
              "\"%s\" cannot be run, as Silt has no %s", create->body.text,
              language && strcmp(language, "PYTHON") == 0 ? "Python" : "Java or Scala");
    return silt_hint(err, "Write it in SQL, as CREATE FUNCTION f(x BIGINT) RETURNS BIGINT AS 'x + 1', or in C, as "
                          "CREATE FUNCTION f AS 'symbol' LANGUAGE C USING LIBRARY 'libmine.so'.");
}

/* As in com.example.Upper, which as SQL would be a field of a parameter. */
static bool names_a_class(const ast_statement *create) {
    const char *body = create->body.text;
    size_t head = strcspn(body, ".");
    for (size_t i = 0; i < create->schema.columns.count; i++) {
        if (strncasecmp(body, create->schema.columns.items[i].name.text, head) == 0)
            return false;
    }
    const char *name_bytes = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ_$.0123456789";
    bool is_dotted_name = body[head] && !body[strspn(body, name_bytes)] && !strchr(".0123456789", body[0]);
    return is_dotted_name || (!create->has_parameters && !create->returns);
}

static bool take_signature(const ast_statement *create, silt_arena *keep, user_function *out, silt_error *err) {
    size_t count = create->schema.columns.count;
    TRY(bind_check_width(count, create->at, err));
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

static bool define_in_sql(silt_binder *binder, const ast_statement *create, silt_arena *keep, catalog_function *out,
                          silt_error *err) {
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
    out->zone = binder->plan.env.zone;
    out->lookup_schema = binder->schema ? arena_strdup(keep, binder->schema) : NULL;
    const silt_expr *checked = NULL;
    return bind_function_body(binder, out, create->body.at, &checked, err);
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

static bool define_in_c(silt_binder *binder, const ast_statement *create, silt_arena *keep, user_function *out,
                        silt_error *err) {
    if (create->libraries.count != 1) {
        error_set(err, SILT_SYNTAX, create->language.at, "a function in C comes from one library");
        return silt_hint(err, "End the statement with USING LIBRARY 'libmine.so'.");
    }
    /* With a folder in it, the path is never looked for among the system's libraries. */
    const char *path = create->libraries.items[0].text;
    const char *folder = binder->plan.settings->base_folder;
    path += strncmp(path, "file://", strlen("file://")) == 0 ? strlen("file://") : 0;
    if (path[0] != '/')
        path = arena_printf(binder->arena, "%s/%s", folder && folder[0] ? folder : ".", path);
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

static bool define(silt_binder *binder, const ast_statement *create, silt_arena *keep, catalog_function *out,
                   silt_error *err) {
    static const ast_name foreign[] = {{"JAVA"}, {"SCALA"}, {"PYTHON"}};
    const char *language = create->language.text;
    if (language ? name_find(NAMES_OF(foreign, COUNT_OF(foreign), text), language) >= 0
                 : create->libraries.count || names_a_class(create))
        return refuse_class(create, err);
    if (is_reserved(out->name))
        return silt_fail(err, "42939", ast_path_span(create->name), "\"%s\" is reserved for SQL's syntax", out->name);
    if (create->options.count)
        return silt_fail(err, SILT_SYNTAX, create->at, "a function takes no options");
    out->callable.name = out->name;
    if (!language || strcmp(language, "SQL") == 0)
        return define_in_sql(binder, create, keep, out, err);
    if (strcmp(language, "C") == 0)
        return define_in_c(binder, create, keep, &out->callable, err);
    error_set(err, SILT_UNSUPPORTED, create->language.at, "there is no language %s", language);
    return silt_hint(err, "A function is written in SQL or in C.");
}

bool bind_create_function(silt_binder *binder, const ast_statement *create, silt_error *err) {
    silt_arena *keep = catalog_arena(binder->catalog);
    arena_mark before = arena_here(keep);
    catalog_function *function = ARENA_NEW(keep, catalog_function);
    bool is_skipped = false;
    bool is_sound = catalog_keep(binder->catalog, create, &create, err) &&
                    catalog_prepare_function(binder->catalog, binder->schema, create, function, &is_skipped, err) &&
                    (is_skipped || define(binder, create, keep, function, err));
    if (is_sound && !is_skipped)
        catalog_put_function(binder->catalog, function);
    else
        arena_rewind(keep, before);
    return is_sound;
}
