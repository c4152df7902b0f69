/* plan/bind/define_function.c: CREATE FUNCTION, in SQL or from a shared library. */
#include "plan/bind/user_function.h"

#include "plan/bind/dependents.h"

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
    TRY(bind_check_width(create->schema.columns.count, create->at, err));
    const char *folder = binder->plan.settings->base_folder;
    out->base_folder = folder ? arena_strdup(keep, folder) : NULL;
    out->zone = binder->plan.env.zone;
    out->lookup_schema = binder->schema ? arena_strdup(keep, binder->schema) : NULL;
    TRY(catalog_build_function(out, keep, err));
    const silt_expr *checked = NULL;
    return !out->body || bind_function_body(binder, out, create->body.at, &checked, err);
}

bool bind_create_function(silt_binder *binder, const ast_statement *create, silt_error *err) {
    silt_arena *keep = catalog_arena(binder->catalog);
    arena_mark before = arena_here(keep);
    catalog_function *function = ARENA_NEW(keep, catalog_function);
    bool is_skipped = false;
    bool is_sound = catalog_keep(binder->catalog, create, &create, err) &&
                    catalog_prepare_function(binder->catalog, binder->schema, create, function, &is_skipped, err) &&
                    (is_skipped || define(binder, create, keep, function, err));
    if (!is_sound || is_skipped) {
        arena_rewind(keep, before);
        return is_sound;
    }
    dependents callers = create->or_replace ? dependents_of_functions(binder) : (dependents){0};
    TRY(catalog_put_function(binder->catalog, function, err));
    return dependents_check(binder, callers, ast_path_span(create->name), err);
}
