#include "function/listing.h"

#include "function/aggregate/accumulator.h"
#include "function/analytic.h"
#include "function/function.h"

#define TABLE_FAMILY "Table functions"
#define WINDOW_FAMILY "Group windows"
#define MATCH_FAMILY "Inside MATCH_RECOGNIZE"

/* What the binder takes apart itself, so that no other table declares it. */
static const listed_function special_forms[] = {
    {"CAST", "Types", "(x ANY AS type) -> type",
     "x as another type, also written x::type. It is an error if it does not fit.", "CAST('12' AS INT)", "12"},
    {"TRY_CAST", "Types", "(x ANY AS type) -> type", "As CAST, but NULL if x does not fit.", "TRY_CAST('a' AS INT)",
     "NULL"},
    {"BETWEEN", "Comparison", "(x T, low T, high T) -> BOOLEAN",
     "Whether x is from low to high. After SYMMETRIC the bounds may come in either order.", "2 BETWEEN 1 AND 2",
     "TRUE"},
    {"CURRENT_DATABASE", "The session", "() -> STRING", "The schema that USE chose, or default_database.",
     "CURRENT_DATABASE()", "default_database"},
    {"GROUPING", "Grouping sets", "(key ANY...) -> BIGINT",
     "A bit for each key, which is 1 where the row's grouping set leaves it out.", "GROUPING(region, city)"},
    {"GROUPING_ID", "Grouping sets", "(key ANY...) -> BIGINT", "The same as GROUPING.", "GROUPING_ID(region, city)"},
    {"GROUP_ID", "Grouping sets", "() -> BIGINT", "How many earlier grouping sets have the same keys as the row's.",
     "GROUP_ID()"},
    {"UNNEST", TABLE_FAMILY, "(x ARRAY|MAP|MULTISET) -> TABLE", "A row for each element or entry.",
     "CROSS JOIN UNNEST(tags) AS t (tag)"},
    {"GENERATE_SERIES", TABLE_FAMILY, "(first INTEGER, last INTEGER [, step INTEGER]) -> TABLE",
     "A row for each number from first to last.", "LATERAL TABLE(GENERATE_SERIES(1, n)) AS t (i)"},
    {"TUMBLE", TABLE_FAMILY, "(data TABLE, timecol DESCRIPTOR, size INTERVAL [, offset INTERVAL]) -> TABLE",
     "Adds the bounds of the one window of that size that holds the row.",
     "TUMBLE(TABLE t, DESCRIPTOR(ts), INTERVAL '1' HOUR)"},
    {"HOP", TABLE_FAMILY,
     "(data TABLE, timecol DESCRIPTOR, slide INTERVAL, size INTERVAL [, offset INTERVAL]) -> TABLE",
     "Repeats the row for each of the overlapping windows that hold it.",
     "HOP(TABLE t, DESCRIPTOR(ts), INTERVAL '1' HOUR, INTERVAL '1' DAY)"},
    {"CUMULATE", TABLE_FAMILY,
     "(data TABLE, timecol DESCRIPTOR, step INTERVAL, size INTERVAL [, offset INTERVAL]) -> TABLE",
     "Repeats the row for each window that grows by the step from a common start.",
     "CUMULATE(TABLE t, DESCRIPTOR(ts), INTERVAL '1' HOUR, INTERVAL '1' DAY)"},
    {"SESSION", TABLE_FAMILY, "(data TABLE, timecol DESCRIPTOR, gap INTERVAL) -> TABLE",
     "Adds the bounds of the run of rows, at most a gap apart, that holds the row.",
     "SESSION(TABLE t PARTITION BY k, DESCRIPTOR(ts), INTERVAL '1' HOUR)"},
    {"FIRST", MATCH_FAMILY, "(x ANY [, offset INTEGER]) -> x", "x in a variable's first row, or that many after it.",
     "FIRST(A.price)"},
    {"LAST", MATCH_FAMILY, "(x ANY [, offset INTEGER]) -> x", "x in a variable's last row, or that many before it.",
     "LAST(A.price, 1)"},
    {"PREV", MATCH_FAMILY, "(x ANY [, offset INTEGER]) -> x", "x in an earlier row, by default the one just before.",
     "PREV(A.price)"},
    {"MATCH_ROWTIME", MATCH_FAMILY, "([time TIMESTAMP]) -> TIMESTAMP", "The event time of the match's last row.",
     "MATCH_ROWTIME()"},
    {"MATCH_PROCTIME", MATCH_FAMILY, "() -> TIMESTAMP_LTZ(3)", "The processing time of the match.", "MATCH_PROCTIME()"},
};

static void add(silt_arena *arena, function_listing *listing, listed_function entry) {
    entry.result = entry.result ? entry.result : "";
    entry.alias_of = entry.alias_of ? entry.alias_of : "";
    entry.position = listing->count;
    ARENA_PUSH(arena, listing, entry);
}

static void add_scalars(silt_arena *arena, function_listing *listing) {
    for (size_t i = 0; function_family_at(i); i++) {
        const function_family *family = function_family_at(i);
        for (const silt_function *f = family->functions; f->name; f++) {
            listed_function entry = {f->name, family->title, f->signature, f->summary, f->example, f->example_result};
            add(arena, listing, entry);
            entry.name = f->alias;
            entry.alias_of = f->name;
            if (f->alias)
                add(arena, listing, entry);
        }
    }
}

static void add_group_windows(silt_arena *arena, function_listing *listing) {
    static const char *const windows[][3] = {
        {"TUMBLE", "size INTERVAL", "INTERVAL '1' HOUR"},
        {"HOP", "slide INTERVAL, size INTERVAL", "INTERVAL '1' HOUR, INTERVAL '1' DAY"},
        {"SESSION", "gap INTERVAL", "INTERVAL '1' HOUR"},
    };
    static const char *const parts[][3] = {
        {"", "WINDOW", "In GROUP BY, groups rows by window."},
        {"_START", "TIMESTAMP(3)", "The window's start."},
        {"_END", "TIMESTAMP(3)", "The window's end, which it does not include."},
        {"_ROWTIME", "TIMESTAMP(3)", "The window's last millisecond, as an event time."},
        {"_PROCTIME", "TIMESTAMP_LTZ(3)", "A processing time for the window's row."},
    };
    for (size_t w = 0; w < COUNT_OF(windows); w++) {
        for (size_t p = 0; p < COUNT_OF(parts); p++) {
            const char *name = arena_printf(arena, "%s%s", windows[w][0], parts[p][0]);
            const char *signature = arena_printf(arena, "(time TIMESTAMP, %s) -> %s", windows[w][1], parts[p][1]);
            const char *example = arena_printf(arena, "%s(ts, %s)", name, windows[w][2]);
            add(arena, listing, (listed_function){name, WINDOW_FAMILY, signature, parts[p][2], example});
        }
    }
}

static int compare_names(const void *left, const void *right) {
    const listed_function *a = left;
    const listed_function *b = right;
    int order = strcmp(a->name, b->name);
    return order ? order : (a->position > b->position) - (a->position < b->position);
}

function_listing function_list_all(silt_arena *arena) {
    function_listing listing = {0};
    add_scalars(arena, &listing);
    for (size_t i = 0; aggregate_at(i); i++) {
        const aggregate_function *f = aggregate_at(i);
        add(arena, &listing,
            (listed_function){f->name, AGGREGATE_FAMILY, f->signature, f->summary, f->example, f->example_result});
    }
    for (size_t i = 0; analytic_at(i); i++) {
        const analytic_function *f = analytic_at(i);
        add(arena, &listing,
            (listed_function){f->name, ANALYTIC_FAMILY, f->signature, f->summary, f->example, f->example_result});
    }
    for (size_t i = 0; i < COUNT_OF(special_forms); i++)
        add(arena, &listing, special_forms[i]);
    add_group_windows(arena, &listing);
    qsort(listing.items, listing.count, sizeof *listing.items, compare_names);
    return listing;
}
