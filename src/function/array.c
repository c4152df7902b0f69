/* Arrays as lists and as sets. Among elements, NULL equals NULL. */
#include "function/by_row.h"
#include "function/nested.h"

static const silt_type *element_type(const call_row *row) {
    return row->call->args[0].type->fields[0].type;
}

/* The elements of the arguments from `first` up to `end`, with room for one more. */
static value_list elements_of(call_row *row, int first, int end) {
    value_list list = {.capacity = 1};
    for (int arg = first; arg < end; arg++)
        list.capacity += packed_count(&row->call->args[arg].texts[row->index]);
    list.items = ARENA_ARRAY(&row->scratch, silt_value, list.capacity);
    for (int arg = first; arg < end; arg++) {
        const silt_text *array = &row->call->args[arg].texts[row->index];
        for (size_t i = 0, count = packed_count(array); i < count; i++)
            list.items[list.count++] = packed_get(array, i, element_type(row));
    }
    return list;
}

enum { AT_START, AT_END };

ROW_KERNEL(add_element) {
    if (row_is_null(row, 0))
        return true;
    value_list list = elements_of(row, 0, 1);
    if (call_variant(row->call) == AT_START)
        memmove(list.items + 1, list.items, list.count * sizeof *list.items);
    list.items[call_variant(row->call) == AT_START ? 0 : list.count] = row_value(row, 1);
    return row_give_items(row, list.items, list.count + 1, out);
}

ROW_KERNEL(find_element) {
    if (row_is_null(row, 0))
        return true;
    const silt_text *array = &row->call->args[0].texts[row->index];
    silt_value wanted = row_value(row, 1);
    int64_t position = 0;
    for (size_t i = 0, count = packed_count(array); i < count && position == 0; i++) {
        silt_value element = packed_get(array, i, element_type(row));
        position = values_equal(element_type(row), &element, &wanted) ? (int64_t)i + 1 : 0;
    }
    *out = (silt_value){.i64 = row->call->expr->type->id == TYPE_BOOLEAN ? position > 0 : position};
    return true;
}

ROW_KERNEL(remove_element) {
    if (row_is_null(row, 0))
        return true;
    value_list list = elements_of(row, 0, 1);
    silt_value unwanted = row_value(row, 1);
    size_t kept = 0;
    for (size_t i = 0; i < list.count; i++) {
        if (!values_equal(element_type(row), &list.items[i], &unwanted))
            list.items[kept++] = list.items[i];
    }
    return row_give_items(row, list.items, kept, out);
}

static bool bind_with_element(silt_bind *bind) {
    const silt_type *element = type_common(bind->arena, bind_type(bind, 0)->fields[0].type, bind_type(bind, 1));
    if (!element)
        return bind_mismatch(bind);
    const silt_type *array = type_array(bind->arena, element);
    if (!bind->type || bind->type->id == TYPE_ARRAY)
        bind->type = array;
    return bind_cast(bind, 0, array) && bind_cast(bind, 1, element);
}

ROW_KERNEL(reverse) {
    value_list list = elements_of(row, 0, 1);
    for (size_t i = 0; i < list.count / 2; i++) {
        silt_value element = list.items[i];
        list.items[i] = list.items[list.count - 1 - i];
        list.items[list.count - 1 - i] = element;
    }
    return row_give_items(row, list.items, list.count, out);
}

/* A negative position counts from the end, and 0 is as 1. */
static int64_t position_in(int64_t position, int64_t count) {
    return position < 0 ? position + count + 1 : MAX(position, 1);
}

ROW_KERNEL(slice) {
    value_list list = elements_of(row, 0, 1);
    int64_t count = (int64_t)list.count;
    int64_t first = MAX(position_in(row_integer(row, 1), count), 1);
    int64_t last = row->call->arg_count > 2 ? position_in(row_integer(row, 2), count) : count;
    last = MIN(last, count);
    return row_give_items(row, list.items + MIN(first - 1, count), last < first ? 0 : (size_t)(last - first + 1), out);
}

typedef struct {
    const silt_type *type;
    bool is_ascending, has_nulls_first;
} sort_order;

static int compare_elements(const void *left, const void *right, void *context) {
    const silt_value *a = left;
    const silt_value *b = right;
    const sort_order *order = context;
    bool is_natural = a->is_null || b->is_null ? order->has_nulls_first : order->is_ascending;
    return value_compare(order->type, is_natural ? a : b, is_natural ? b : a);
}

ROW_KERNEL(sort) {
    value_list list = elements_of(row, 0, 1);
    sort_order order = {element_type(row), row->call->arg_count < 2 || row_value(row, 1).boolean};
    order.has_nulls_first = row->call->arg_count > 2 ? row_value(row, 2).boolean : order.is_ascending;
    qsort_r(list.items, list.count, sizeof *list.items, compare_elements, &order);
    return row_give_items(row, list.items, list.count, out);
}

ROW_KERNEL(concat) {
    size_t size = 0;
    for (int arg = 0; arg < row->call->arg_count; arg++)
        size += row_text(row, arg).length;
    TRY(call_check_length(row->call, size));
    value_list list = elements_of(row, 0, row->call->arg_count);
    return row_give_items(row, list.items, list.count, out);
}

ROW_KERNEL(distinct) {
    value_list list = elements_of(row, 0, row->call->arg_count);
    value_tally seen = value_tally_new(&row->scratch, element_type(row), list.count);
    value_list kept = {0};
    for (size_t i = 0; i < list.count; i++) {
        if ((*value_tally_of(&seen, &list.items[i]))++ == 0)
            TRY(row_push(row, &kept, list.items[i]));
    }
    return row_give_items(row, kept.items, kept.count, out);
}

enum { EXCEPT, INTERSECT };

ROW_KERNEL(compare_sets) {
    enum { ONLY_IN_FIRST, IN_SECOND, TAKEN };
    value_list list = elements_of(row, 0, 1);
    value_list others = elements_of(row, 1, 2);
    value_tally marks = value_tally_new(&row->scratch, element_type(row), list.count + others.count);
    for (size_t i = 0; i < others.count; i++)
        *value_tally_of(&marks, &others.items[i]) = IN_SECOND;
    value_list kept = {0};
    for (size_t i = 0; i < list.count; i++) {
        size_t *mark = value_tally_of(&marks, &list.items[i]);
        if (*mark == (call_variant(row->call) == INTERSECT ? IN_SECOND : ONLY_IN_FIRST))
            TRY(row_push(row, &kept, list.items[i]));
        *mark = TAKEN;
    }
    return row_give_items(row, kept.items, kept.count, out);
}

static bool bind_alike(silt_bind *bind) {
    return bind_unify(bind, 0, 1, &bind->type);
}

/* The variant is the sign of a comparison that the better element wins. */
ROW_KERNEL(extreme) {
    const silt_text *array = &row->call->args[0].texts[row->index];
    for (size_t i = 0, count = packed_count(array); i < count; i++) {
        silt_value element = packed_get(array, i, element_type(row));
        if (!element.is_null &&
            (out->is_null || value_compare(element_type(row), &element, out) * call_variant(row->call) > 0))
            *out = element;
    }
    return true;
}

ROW_KERNEL(only_element) {
    const silt_text *array = &row->call->args[0].texts[row->index];
    if (packed_count(array) > 1)
        return call_fail(row->call, SILT_CARDINALITY, "ELEMENT takes an array of at most one element, not of %zu",
                         packed_count(array));
    if (packed_count(array) == 1)
        *out = packed_get(array, 0, element_type(row));
    return true;
}

static bool bind_element(silt_bind *bind) {
    bind->type = bind_type(bind, 0)->fields[0].type;
    return true;
}

ROW_KERNEL(join) {
    const silt_text *array = &row->call->args[0].texts[row->index];
    text_span separator = {"", 0};
    for (size_t i = 0, count = packed_count(array); i < count; i++) {
        silt_value element = packed_get(array, i, &type_string);
        if (element.is_null && row->call->arg_count < 3)
            continue;
        TRY(row_append(row, separator) && row_append(row, element.is_null ? row_text(row, 2) : span_of(&element.text)));
        separator = row_text(row, 1);
    }
    return row_give_text(row, out);
}

static bool bind_join(silt_bind *bind) {
    const silt_type *element = bind_type(bind, 0)->fields[0].type;
    return type_is_string(element) || element->id == TYPE_NULL || bind_mismatch(bind);
}

#define WITH_ELEMENT(function)                                                                                         \
    .flags = FUNCTION_COSTLY | FUNCTION_TAKES_NULL, .kernel = (function), .bind = bind_with_element

const silt_function array_functions[] = {
    {.name = "ARRAY_APPEND",
     .signature = "(array ARRAY, element ANY) -> ARRAY",
     WITH_ELEMENT(add_element),
     .variant = AT_END,
     .summary = "The array with the element at its end.",
     .example = "ARRAY_APPEND(ARRAY[1, 2], 3)",
     .example_result = "[1, 2, 3]"},
    {.name = "ARRAY_PREPEND",
     .signature = "(array ARRAY, element ANY) -> ARRAY",
     WITH_ELEMENT(add_element),
     .variant = AT_START,
     .summary = "The array with the element at its start.",
     .example = "ARRAY_PREPEND(ARRAY[1, 2], 3)",
     .example_result = "[3, 1, 2]"},
    {.name = "ARRAY_CONTAINS",
     .signature = "(array ARRAY, element ANY) -> BOOLEAN",
     WITH_ELEMENT(find_element),
     .summary = "Whether the array has the element, which may be NULL.",
     .example = "ARRAY_CONTAINS(ARRAY[1, 2], 2)",
     .example_result = "TRUE"},
    {.name = "ARRAY_POSITION",
     .signature = "(array ARRAY, element ANY) -> INT",
     .flags = FUNCTION_COSTLY,
     .kernel = find_element,
     .bind = bind_with_element,
     .summary = "Where the element first occurs, counting from 1, or 0.",
     .example = "ARRAY_POSITION(ARRAY[5, 6], 6)",
     .example_result = "2"},
    {.name = "ARRAY_REMOVE",
     .signature = "(array ARRAY, element ANY) -> ARRAY",
     WITH_ELEMENT(remove_element),
     .summary = "The array without any occurrence of the element, which may be NULL.",
     .example = "ARRAY_REMOVE(ARRAY[1, 2, 1], 1)",
     .example_result = "[2]"},
    {.name = "ARRAY_REVERSE",
     .signature = "(array ARRAY) -> array",
     .flags = FUNCTION_COSTLY,
     .kernel = reverse,
     .summary = "The elements in reverse order.",
     .example = "ARRAY_REVERSE(ARRAY[1, 2])",
     .example_result = "[2, 1]"},
    {.name = "ARRAY_SLICE",
     .signature = "(array ARRAY, first INTEGER [, last INTEGER]) -> array",
     .flags = FUNCTION_COSTLY,
     .kernel = slice,
     .summary = "The elements from first to last, counted from 1. A negative position counts from the end.",
     .example = "ARRAY_SLICE(ARRAY[1, 2, 3], -2)",
     .example_result = "[2, 3]"},
    {.name = "ARRAY_SORT",
     .signature = "(array ARRAY [, ascending BOOLEAN [, nulls_first BOOLEAN]]) -> array",
     .flags = FUNCTION_COSTLY,
     .kernel = sort,
     .summary = "The elements in order. By default they ascend, and NULL is least.",
     .example = "ARRAY_SORT(ARRAY[1, 3, 2], FALSE)",
     .example_result = "[3, 2, 1]"},
    {.name = "ARRAY_CONCAT",
     .signature = "(array ARRAY...) -> ARRAY",
     .flags = FUNCTION_COSTLY,
     .kernel = concat,
     .bind = bind_alike,
     .summary = "The elements of all the arrays.",
     .example = "ARRAY_CONCAT(ARRAY[1], ARRAY[1, 2])",
     .example_result = "[1, 1, 2]"},
    {.name = "ARRAY_DISTINCT",
     .signature = "(array ARRAY) -> array",
     .flags = FUNCTION_COSTLY,
     .kernel = distinct,
     .summary = "The first occurrence of each element.",
     .example = "ARRAY_DISTINCT(ARRAY[2, 1, 2])",
     .example_result = "[2, 1]"},
    {.name = "ARRAY_UNION",
     .signature = "(a ARRAY, b ARRAY) -> ARRAY",
     .flags = FUNCTION_COSTLY,
     .kernel = distinct,
     .bind = bind_alike,
     .summary = "The elements of either, each once.",
     .example = "ARRAY_UNION(ARRAY[1, 2], ARRAY[2, 3])",
     .example_result = "[1, 2, 3]"},
    {.name = "ARRAY_INTERSECT",
     .signature = "(a ARRAY, b ARRAY) -> ARRAY",
     .flags = FUNCTION_COSTLY,
     .kernel = compare_sets,
     .bind = bind_alike,
     .variant = INTERSECT,
     .summary = "The elements of a that are in b, each once.",
     .example = "ARRAY_INTERSECT(ARRAY[1, 2], ARRAY[2, 3])",
     .example_result = "[2]"},
    {.name = "ARRAY_EXCEPT",
     .signature = "(a ARRAY, b ARRAY) -> ARRAY",
     .flags = FUNCTION_COSTLY,
     .kernel = compare_sets,
     .bind = bind_alike,
     .variant = EXCEPT,
     .summary = "The elements of a that are not in b, each once.",
     .example = "ARRAY_EXCEPT(ARRAY[1, 2, 2], ARRAY[2, 3])",
     .example_result = "[1]"},
    {.name = "ARRAY_MAX",
     .signature = "(array ARRAY) -> ANY",
     .flags = FUNCTION_COSTLY,
     .kernel = extreme,
     .bind = bind_element,
     .variant = 1,
     .summary = "The greatest element that is not NULL.",
     .example = "ARRAY_MAX(ARRAY[1, 3, 2])",
     .example_result = "3"},
    {.name = "ARRAY_MIN",
     .signature = "(array ARRAY) -> ANY",
     .flags = FUNCTION_COSTLY,
     .kernel = extreme,
     .bind = bind_element,
     .variant = -1,
     .summary = "The least element that is not NULL.",
     .example = "ARRAY_MIN(ARRAY[1, 3, 2])",
     .example_result = "1"},
    {.name = "ARRAY_JOIN",
     .signature = "(array ARRAY, separator STRING [, for_null STRING]) -> STRING",
     .flags = FUNCTION_COSTLY,
     .kernel = join,
     .bind = bind_join,
     .summary = "An array of strings as one. NULL elements are left out unless there is a text for them.",
     .example = "ARRAY_JOIN(ARRAY['a', 'b'], '+')",
     .example_result = "a+b"},
    {.name = "ELEMENT",
     .signature = "(array ARRAY) -> ANY",
     .flags = FUNCTION_COSTLY | FUNCTION_CAN_FAIL,
     .kernel = only_element,
     .bind = bind_element,
     .summary = "The only element, or NULL if there is none. More than one is an error.",
     .example = "ELEMENT(ARRAY[7])",
     .example_result = "7"},
    {0},
};
