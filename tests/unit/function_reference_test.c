/* Holds docs/functions.md to the functions' declarations. With --write, rewrites the page from its marker on. */
#include "base/buffer.h"
#include "checks.h"
#include "function/listing.h"

#include <stdio.h>

#define PAGE SILT_TESTS_FOLDER "/../docs/functions.md"
#define MARKER "<!-- The rest is written by build/function_reference_test --write. -->\n"

static void put_cell(silt_buffer *out, const char *text, bool is_code) {
    buffer_puts(out, is_code && *text ? " `" : " ");
    for (const char *next = text; *next; next++) {
        if (*next == '|' || (!is_code && strchr("*_<$[", *next)))
            buffer_put(out, '\\');
        buffer_put(out, *next);
    }
    buffer_puts(out, is_code && *text ? "` |" : " |");
}

/* An alias is declared just after its function. */
static void put_family(silt_buffer *out, const function_listing *all, const char *family) {
    SCOPED(arena_free) silt_arena arena = {0};
    buffer_printf(out, "\n## %s\n\n", family);
    if (strcmp(family, AGGREGATE_FAMILY) == 0)
        buffer_puts(out, "The examples read the rows x = 3, NULL, 1, 3.\n\n");
    if (strcmp(family, ANALYTIC_FAMILY) == 0)
        buffer_puts(out,
                    "These need `OVER`. The examples read the rows x = 1, 3, 3, 7, and give a value for each.\n\n");
    buffer_puts(out, "| Function | Meaning | Example | Result |\n|---|---|---|---|\n");
    for (size_t i = 0; i < all->count; i++) {
        const listed_function *f = &all->items[i];
        if (strcmp(f->family, family) != 0 || *f->alias_of)
            continue;
        bool has_alias = i + 1 < all->count && *f[1].alias_of;
        buffer_put(out, '|');
        put_cell(out, arena_printf(&arena, "%s%s", f->name, f->signature), true);
        put_cell(out, has_alias ? arena_printf(&arena, "%s Also %s.", f->summary, f[1].name) : f->summary, false);
        put_cell(out, f->example, true);
        put_cell(out, f->result, true);
        buffer_put(out, '\n');
    }
}

static int compare_positions(const void *a, const void *b) {
    return (int)((const listed_function *)a)->position - (int)((const listed_function *)b)->position;
}

static void put_reference(silt_buffer *out) {
    SCOPED(arena_free) silt_arena arena = {0};
    function_listing all = function_list_all(&arena);
    qsort(all.items, all.count, sizeof *all.items, compare_positions);
    for (size_t i = 0; i < all.count; i++) {
        size_t first = 0;
        while (strcmp(all.items[first].family, all.items[i].family) != 0)
            first++;
        if (first == i)
            put_family(out, &all, all.items[i].family);
    }
}

/* The page as it is, and as it should be. */
static void read_page(silt_buffer *page, silt_buffer *fresh) {
    FILE *file = fopen(PAGE, "r");
    if (!file)
        silt_die("cannot read %s", PAGE);
    for (int byte = fgetc(file); byte != EOF; byte = fgetc(file))
        buffer_put(page, (char)byte);
    fclose(file);
    const char *marker = strstr(buffer_string(page), MARKER);
    if (!marker)
        silt_die("%s has lost its marker", PAGE);
    buffer_append(fresh, page->data, (size_t)(marker - page->data) + strlen(MARKER));
    put_reference(fresh);
}

TEST(the_page_is_current) {
    SCOPED(buffer_free) silt_buffer page = {0};
    SCOPED(buffer_free) silt_buffer fresh = {0};
    read_page(&page, &fresh);
    if (strcmp(buffer_string(&page), buffer_string(&fresh)) != 0)
        fail_msg("docs/functions.md is stale: run build/function_reference_test --write");
}

static int write_page(void) {
    SCOPED(buffer_free) silt_buffer page = {0};
    SCOPED(buffer_free) silt_buffer fresh = {0};
    read_page(&page, &fresh);
    FILE *file = fopen(PAGE, "w");
    if (!file)
        silt_die("cannot write %s", PAGE);
    bool is_written = fputs(buffer_string(&fresh), file) != EOF;
    return fclose(file) != 0 || !is_written;
}

int main(int argc, char **argv) {
    if (argc > 1 && strcmp(argv[1], "--write") == 0)
        return write_page();
    const struct CMUnitTest tests[] = {cmocka_unit_test(the_page_is_current)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
