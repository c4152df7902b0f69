#include "connector/filesystem/listing.h"

#include "base/suggest.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <strings.h>
#include <unistd.h>

#define PCRE2_CODE_UNIT_WIDTH 8
#include <pcre2.h>

#define PATTERN_OPTION "source.path.regex-pattern"

typedef struct {
    silt_arena *arena;
    const listing_request *request;
    silt_span at;
    pcre2_code *pattern; /* May be NULL. */
    pcre2_match_data *match;
    size_t unmatched;
    input_files *files;
} file_search;

/* A folder that is being listed, inside those that led to it. */
typedef struct folder {
    const struct folder *parent;
    input_file entry;
    int depth;
    silt_value *values; /* Of the partition key, */
    bool *is_known;     /* as far as the path so far gives them. */
} folder;

typedef VECTOR(const char *) name_list;

/* Takes off "file:" or "file://", and refuses other schemes. */
static bool local_path(const silt_property *path, const char **out, silt_error *err) {
    const char *text = path->value;
    size_t scheme = strspn(text, "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789+.-");
    if (strncasecmp(text, "file://", strlen("file://")) == 0) {
        text += strlen("file://");
    } else if (strncasecmp(text, "file:/", strlen("file:/")) == 0) {
        text += strlen("file:");
    } else if (scheme && strncmp(text + scheme, "://", 3) == 0) {
        /* The rest may hold a password, so it is neither repeated nor pointed at. */
        error_set(err, SILT_UNSUPPORTED, NO_SPAN, "connector \"filesystem\" cannot use \"%.*s://\" paths", (int)scheme,
                  text);
        return silt_hint(err, "Give a local file or folder, or pipe the data in with 'path' = '-'.");
    }
    if (*text == '\0')
        return silt_fail(err, SILT_BAD_PARAMETER, path->value_at, "option \"path\" is empty");
    *out = text;
    return true;
}

static bool compile_pattern(const io_table *table, pcre2_code **out, silt_error *err) {
    *out = NULL;
    const silt_property *pattern = properties_find(table->properties, PATTERN_OPTION);
    if (!pattern)
        return true;
    int code = 0;
    size_t offset = 0;
    const uint32_t flags = PCRE2_ANCHORED | PCRE2_ENDANCHORED | PCRE2_UTF | PCRE2_MATCH_INVALID_UTF;
    *out = pcre2_compile((PCRE2_SPTR)pattern->value, PCRE2_ZERO_TERMINATED, flags, &code, &offset, NULL);
    if (*out)
        return true;
    PCRE2_UCHAR cause[128];
    pcre2_get_error_message(code, cause, sizeof cause);
    error_set(err, SILT_BAD_PARAMETER, pattern->value_at,
              "option \"" PATTERN_OPTION "\" is not a regular expression: %s", (const char *)cause);
    return silt_hint(err, "To read the files that end in .csv, write '.*\\.csv'.");
}

bool listing_check(const io_table *table, silt_error *err) {
    const char *path = NULL;
    TRY(local_path(properties_find(table->properties, "path"), &path, err));
    pcre2_code *pattern = NULL;
    TRY(compile_pattern(table, &pattern, err));
    pcre2_code_free(pattern);
    return true;
}

static const char *join_path(silt_arena *arena, const char *parent, const char *name) {
    size_t length = strlen(parent);
    return arena_printf(arena, "%s%s%s", parent, length && parent[length - 1] != '/' ? "/" : "", name);
}

static bool cannot_read(const file_search *search, const char *name, silt_error *err) {
    return silt_fail(err, SILT_IO, search->at, "cannot read \"%s\": %s", name, strerror(errno));
}

static bool matches(file_search *search, const char *path, bool *out, silt_error *err) {
    int result = search->pattern
                     ? pcre2_match(search->pattern, (PCRE2_SPTR)path, PCRE2_ZERO_TERMINATED, 0, 0, search->match, NULL)
                     : 0;
    *out = result >= 0;
    search->unmatched += result == PCRE2_ERROR_NOMATCH;
    if (result >= 0 || result == PCRE2_ERROR_NOMATCH)
        return true;
    return silt_fail(err, SILT_LIMIT, NO_SPAN, "option \"" PATTERN_OPTION "\" takes too long to match \"%s\"", path);
}

bool listing_would_read(const io_table *table, const char *path, bool *out, silt_error *err) {
    file_search search = {.match = pcre2_match_data_create(1, NULL)};
    bool ok = compile_pattern(table, &search.pattern, err) && matches(&search, path, out, err);
    pcre2_match_data_free(search.match);
    pcre2_code_free(search.pattern);
    return ok;
}

static void skip(const file_search *search, const char *name, const char *reason) {
    if (search->request->skipped)
        search->request->skipped(search->request->context, name, reason);
}

static bool is_hidden(const file_search *search, const char *name) {
    return (name[0] == '.' || name[0] == '_') && partition_level_of(search->request->scheme, name) < 0;
}

/* Lists what is not hidden, and closes the folder again, so that depth costs no descriptors. Fails with errno. */
static bool read_names(const file_search *search, const char *path, silt_arena *arena, name_list *names) {
    DIR *directory = opendir(path);
    if (!directory)
        return false;
    for (;;) {
        errno = 0;
        const struct dirent *entry = readdir(directory);
        if (!entry)
            break;
        if (!is_hidden(search, entry->d_name))
            ARENA_PUSH(arena, names, arena_strdup(arena, entry->d_name));
    }
    int cause = errno;
    closedir(directory);
    errno = cause;
    return cause == 0;
}

static bool is_within(const folder *current, const input_file *entry) {
    for (; current; current = current->parent) {
        if (current->entry.device == entry->device && current->entry.inode == entry->inode)
            return true;
    }
    return false;
}

static bool add_folder(file_search *search, const folder *current, silt_error *err);

static bool add_subfolder(file_search *search, const folder *parent, input_file entry, const char *leaf,
                          silt_error *err) {
    if (is_within(parent, &entry))
        return true;
    const partition_scheme *scheme = search->request->scheme;
    folder child = {parent, entry, parent->depth + 1, parent->values, parent->is_known};
    int level = partition_level_of(scheme, leaf);
    if (level >= 0) {
        child.values = arena_copy(search->arena, child.values, sizeof *child.values * (size_t)scheme->count);
        child.is_known = arena_copy(search->arena, child.is_known, (size_t)scheme->count);
        if (!partition_read_value(scheme, level, leaf, search->arena, &child.values[level], err))
            return silt_prefix(err, "%s: ", entry.name);
        child.is_known[level] = true;
        if (!partition_may_match(scheme, search->request->filter, child.values, child.is_known))
            return true;
    }
    return add_folder(search, &child, err);
}

static bool add_file(file_search *search, const folder *parent, input_file file, silt_error *err) {
    const partition_scheme *scheme = search->request->scheme;
    if (parent->depth < scheme->count) {
        skip(search, file.name, "skipped, because it is not in the folder of a partition");
        return true;
    }
    for (int level = 0; level < scheme->count; level++) {
        if (parent->is_known[level])
            continue;
        error_set(err, SILT_BAD_DATA, NO_SPAN, "%s: no folder gives a value for partition column \"%s\"", file.name,
                  partition_column(scheme, level)->name);
        return silt_hint(err, "Its folders are named %sVALUE.", scheme->prefixes[level]);
    }
    file.partition = parent->values;
    ARENA_PUSH(search->arena, search->files, file);
    return true;
}

static bool add_entry(file_search *search, const folder *parent, const char *leaf, silt_error *err) {
    const char *path = join_path(search->arena, parent->entry.path, leaf);
    const char *name = join_path(search->arena, parent->entry.name, leaf);
    struct stat status;
    if (lstat(path, &status) != 0)
        return errno == ENOENT || cannot_read(search, name, err); /* It has been renamed or removed meanwhile. */
    bool keeps_link = search->request->lists_links && parent->depth >= search->request->scheme->count;
    int cause = !S_ISLNK(status.st_mode) || keeps_link || stat(path, &status) == 0 ? 0 : errno;
    if (cause == 0 && S_ISDIR(status.st_mode))
        return add_subfolder(search, parent, input_file_from_status(path, name, &status), leaf, err);
    bool is_wanted = false;
    TRY(matches(search, path, &is_wanted, err));
    if (!is_wanted)
        return true;
    if (cause != 0 && cause != ELOOP) {
        errno = cause;
        return cannot_read(search, name, err);
    }
    if (cause == 0 && (S_ISREG(status.st_mode) || S_ISLNK(status.st_mode)))
        return add_file(search, parent, input_file_from_status(path, name, &status), err);
    skip(search, name, "skipped, because it is not a file or a folder");
    return true;
}

static bool add_folder(file_search *search, const folder *current, silt_error *err) {
    SCOPED(arena_free) silt_arena scratch = {0};
    name_list names = {0};
    if (!read_names(search, current->entry.path, &scratch, &names))
        return (errno == ENOENT && current->parent) || cannot_read(search, current->entry.name, err);
    for (size_t i = 0; i < names.count; i++)
        TRY(add_entry(search, current, names.items[i], err));
    return true;
}

/* Offers a name near the first part of the path that is missing. */
static bool hint_near_name(const file_search *files, const char *path, silt_error *err) {
    silt_arena *arena = files->arena;
    char *parent = arena_strdup(arena, path);
    for (char *slash = strrchr(parent, '/'); slash; slash = strrchr(parent, '/')) {
        *slash = '\0';
        name_list names = {0};
        if (!read_names(files, *parent ? parent : "/", arena, &names))
            continue;
        suggestion search = {.typed = slash + 1};
        for (size_t i = 0; i < names.count; i++) {
            if (strcmp(names.items[i], search.typed) != 0)
                suggest_offer(&search, names.items[i]);
        }
        return suggest_hint(&search, err);
    }
    return false;
}

static bool missing_path(const file_search *search, const char *path, const char *name, silt_error *err) {
    error_set(err, SILT_IO, search->at, "there is no file or folder \"%s\"", name);
    if (strpbrk(name, "*?"))
        return silt_hint(err, "A path has no wildcards. Name the folder, and set '" PATTERN_OPTION "'.");
    if (name[0] != '/')
        error_set_hint(err, "It was looked for at %s.", path);
    return hint_near_name(search, path, err);
}

bool listing_root(const io_table *table, silt_arena *arena, const char **out, silt_error *err) {
    const silt_property *path = properties_find(table->properties, "path");
    const char *name = NULL;
    TRY(local_path(path, &name, err));
    *out = strcmp(name, "-") == 0 || strcmp(name, "/dev/stdin") == 0 ? NULL : name;
    if (!*out || name[0] == '/')
        return true;
    const char *base = table->base_folder && *table->base_folder ? table->base_folder : ".";
    char *resolved = realpath(base, NULL);
    if (!resolved)
        return silt_fail(err, SILT_IO, path->value_at, "cannot read \"%s\": %s", base, strerror(errno));
    while (name[0] == '.' && (name[1] == '/' || name[1] == '\0'))
        name += 1 + strspn(name + 1, "/");
    *out = join_path(arena, resolved, name);
    free(resolved);
    return true;
}

static bool add_standard_input(file_search *search, silt_error *err) {
    struct stat status;
    if (fstat(STDIN_FILENO, &status) != 0)
        return silt_fail(err, SILT_IO, search->at, "cannot read standard input: %s", strerror(errno));
    if ((fcntl(STDIN_FILENO, F_GETFL) & O_ACCMODE) == O_WRONLY) {
        error_set(err, SILT_IO, search->at, "standard input is not open for reading rows");
        return silt_hint(err, "It cannot hold both the script and a table. Give the script as a file, or with -c.");
    }
    input_file file = input_file_from_status("-", "standard input", &status);
    file.is_standard_input = true;
    off_t position = file.is_regular ? lseek(STDIN_FILENO, 0, SEEK_CUR) : 0;
    if (position > 0) {
        file.start = MIN((size_t)position, file.size);
        file.size -= file.start;
    }
    ARENA_PUSH(search->arena, search->files, file);
    return true;
}

static bool add_path(file_search *search, const char *name, silt_error *err) {
    const partition_scheme *scheme = search->request->scheme;
    const char *path = NULL;
    TRY(listing_root(scheme->table, search->arena, &path, err));
    struct stat status = {0};
    if (path && stat(path, &status) != 0)
        return errno == ENOENT ? missing_path(search, path, name, err) : cannot_read(search, name, err);
    const folder root = {.entry = input_file_from_status(path, name, &status),
                         .values = ARENA_ZEROS(search->arena, silt_value, scheme->count),
                         .is_known = ARENA_ZEROS(search->arena, bool, scheme->count)};
    if (S_ISDIR(status.st_mode))
        return add_folder(search, &root, err);
    if (scheme->count)
        return silt_fail(err, SILT_BAD_PARAMETER, search->at, "table \"%s\" is partitioned, but \"%s\" is not a folder",
                         scheme->table->name, name);
    if (!path)
        return add_standard_input(search, err);
    bool is_wanted = false;
    TRY(matches(search, path, &is_wanted, err));
    if (is_wanted)
        ARENA_PUSH(search->arena, search->files, root.entry);
    return true;
}

static int compare_paths(const void *a, const void *b) {
    return strcmp(((const input_file *)a)->path, ((const input_file *)b)->path);
}

bool listing_find(const listing_request *request, silt_arena *arena, input_files *out, silt_error *err) {
    const io_table *table = request->scheme->table;
    const silt_property *path = properties_find(table->properties, "path");
    const char *name = NULL;
    TRY(local_path(path, &name, err));
    *out = (input_files){0};
    file_search search = {.arena = arena, .request = request, .at = path->value_at, .files = out};
    TRY(compile_pattern(table, &search.pattern, err));
    if (search.pattern)
        search.match = pcre2_match_data_create(1, NULL);
    bool ok = add_path(&search, name, err);
    pcre2_match_data_free(search.match);
    pcre2_code_free(search.pattern);
    TRY(ok);

    if (out->count)
        qsort(out->items, out->count, sizeof *out->items, compare_paths);
    else if (search.unmatched)
        skip(&search, name, "no file matches '" PATTERN_OPTION "', which must match a whole absolute path");
    return true;
}
