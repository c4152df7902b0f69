#include "plan/bind/copy_options.h"

#include "catalog/names.h"

#include <strings.h>

typedef struct {
    const char *name, *csv_option; /* That is NULL where COPY acts on it itself. */
} option_spelling;

static const option_spelling spellings[] = {
    {"format", NULL},
    {"header", NULL},
    {"delimiter", "csv.field-delimiter"},
    {"null", "csv.null-literal"},
    {"quote", "csv.quote-character"},
    {"escape", "csv.escape-character"},
    {"encoding", "csv.charset"},
};

typedef struct {
    const ast_statement *copy;
    silt_arena *arena;
    silt_span at;
    ast_properties properties;
} option_list;

static const silt_property *given(const option_list *list, const char *key) {
    return properties_find(ast_properties_view(list->copy->options), key);
}

static void add_default(option_list *list, const char *key, const char *value) {
    if (!properties_find(ast_properties_view(list->properties), key))
        ARENA_PUSH(list->arena, &list->properties, (silt_property){key, value, list->at, list->at});
}

static bool has_extension(const char *path, const char *extension) {
    size_t length = strlen(path);
    return length >= strlen(extension) && strcasecmp(path + length - strlen(extension), extension) == 0;
}

static const char *without_compression(silt_arena *arena, const char *path) {
    bool is_compressed = has_extension(path, ".gz") || has_extension(path, ".zst");
    return is_compressed ? arena_strndup(arena, path, (size_t)(strrchr(path, '.') - path)) : path;
}

/* `path` is NULL for STDIN and STDOUT, where PostgreSQL's clients expect its text format. */
static const char *format_of(const option_list *list, const char *path) {
    const silt_property *format = given(list, "format");
    if (format)
        return strcasecmp(format->value, "jsonl") == 0 ? "json" : format->value;
    if (!path)
        return given(list, "header") || given(list, "quote") ? "csv" : "text";
    bool is_json = has_extension(path, ".json") || has_extension(path, ".jsonl") || has_extension(path, ".ndjson");
    return is_json ? "json" : "csv";
}

static bool read_header(const silt_property *header, bool *out, silt_error *err) {
    static const char *const words[] = {"false", "off", "0", "true", "on", "1"};
    int found = name_find((name_list){words, COUNT_OF(words), sizeof *words, 0}, header->value);
    *out = found >= 3;
    return found >= 0 || silt_fail(err, SILT_BAD_PARAMETER, header->value_at, "HEADER must be TRUE or FALSE");
}

static bool translate(option_list *list, silt_property option, bool is_delimited, silt_error *err) {
    if (!strchr(option.key, '.')) {
        name_list names = NAMES_OF(spellings, COUNT_OF(spellings), name);
        int found = name_find(names, option.key);
        if (found < 0) {
            error_set(err, SILT_UNDEFINED_OBJECT, option.key_at, "COPY has no option \"%s\"", option.key);
            return name_suggest(names, option.key, err);
        }
        if (!is_delimited && strcmp(spellings[found].name, "format") != 0)
            return silt_fail(err, SILT_BAD_PARAMETER, option.key_at, "option \"%s\" is only for formats csv and text",
                             option.key);
        option.key = spellings[found].csv_option;
    }
    if (option.key)
        ARENA_PUSH(list->arena, &list->properties, option);
    return true;
}

/* As in PostgreSQL, NULL and the empty string come back as they went out. */
static void add_delimited_defaults(option_list *list, bool is_text, bool is_tabbed) {
    if (is_text) {
        add_default(list, "csv.disable-quote-character", "true");
        add_default(list, "csv.escape-character", "\\");
    }
    if (is_text || is_tabbed)
        add_default(list, "csv.field-delimiter", "\t");
    if (is_text)
        add_default(list, "csv.null-literal", "\\N");
    if (!properties_find(ast_properties_view(list->properties), "csv.null-literal"))
        add_default(list, "csv.empty-string-as-null", "true");
    add_default(list, "csv.null-is-unquoted", "true");
    add_default(list, "csv.write-bigdecimal-in-scientific-notation", "false");
}

bool copy_options_of(const ast_statement *copy, silt_arena *arena, copy_options *out, silt_error *err) {
    option_list list = {copy, arena, copy->file.text ? copy->file.at : copy->at};
    const char *path = copy->file.text ? without_compression(arena, copy->file.text) : NULL;
    if (copy->kind == AST_COPY_TO && path != copy->file.text) {
        error_set(err, SILT_UNSUPPORTED, list.at, "COPY TO cannot compress a file");
        return silt_hint(err, "Pipe COPY ... TO STDOUT through gzip or zstd.");
    }
    const char *format = format_of(&list, path);
    bool is_text = strcasecmp(format, "text") == 0;
    bool is_delimited = is_text || strcasecmp(format, "csv") == 0;
    for (size_t i = 0; i < copy->options.count; i++)
        TRY(translate(&list, copy->options.items[i], is_delimited, err));
    *out = (copy_options){0};
    const silt_property *header = given(&list, "header");
    TRY(!header || read_header(header, &out->has_header, err));
    add_default(&list, "connector", "filesystem");
    add_default(&list, "path", path ? copy->file.text : "-");
    add_default(&list, "format", is_delimited ? "csv" : format);
    if (is_delimited)
        add_delimited_defaults(&list, is_text, path && has_extension(path, ".tsv"));
    if (out->has_header && copy->kind == AST_COPY_FROM)
        add_default(&list, "csv.ignore-first-line", "true");
    out->properties = ast_properties_view(list.properties);
    return true;
}
