/* column/time_pattern_items.h: a compiled time pattern, as its compiler, formatter and parser share it. */
#pragma once

#include "column/time_pattern.h"

typedef enum {
    /* Numbers. */
    ITEM_YEAR,
    ITEM_WEEK_YEAR, /* Weeks start on Sunday, and the first holds 1 January, as in Java's English locale. */
    ITEM_QUARTER,
    ITEM_MONTH,
    ITEM_WEEK,
    ITEM_WEEK_OF_MONTH,
    ITEM_WEEKDAY_IN_MONTH,
    ITEM_DAY_OF_YEAR,
    ITEM_DAY,
    ITEM_WEEKDAY_FROM_MONDAY,
    ITEM_WEEKDAY_FROM_SUNDAY,
    ITEM_HOUR,
    ITEM_HOUR_FROM_1,
    ITEM_HALF_DAY_HOUR,
    ITEM_HALF_DAY_HOUR_FROM_1,
    ITEM_MINUTE,
    ITEM_SECOND,
    ITEM_MILLISECOND,
    ITEM_NANOSECOND,
    ITEM_FRACTION,
    /* Names. */
    ITEM_ERA,
    ITEM_QUARTER_NAME,
    ITEM_MONTH_NAME,
    ITEM_WEEKDAY_NAME,
    ITEM_HALF_DAY,
    /* The rest. */
    ITEM_OFFSET,
    ITEM_LITERAL,
    ITEM_OPTIONAL_START,
    ITEM_OPTIONAL_END,
} item_kind;

typedef struct {
    item_kind kind;
    int width;   /* How often its letter is repeated. */
    char letter; /* Or the byte of a literal. */
} pattern_item;

struct time_pattern {
    VECTOR(pattern_item) items;
    size_t max_length;
    int first_short_year; /* A year of two digits is one of the hundred from this one. */
};

static inline bool item_is_number(item_kind kind) {
    return kind <= ITEM_FRACTION;
}

typedef struct {
    const char *const *names;
    int count;
    size_t short_length;
} item_names;

/* For an item that is a name. The first stands for 1. */
item_names time_pattern_names(item_kind kind);
