/* The aggregates whose result holds the values themselves: LISTAGG, ARRAY_AGG, COLLECT, and those that make JSON. */
#include "column/packed.h"
#include "function/aggregate/kept_values.h"

enum { JSON_TEXT_LENGTH = 2000 }; /* Flink's type. It limits nothing. */

/* Values in the order of their arrival. Unless the input retracts, only the queue is used. */
typedef struct {
    value_queue values;
    value_cell separator; /* Of LISTAGG. */
} value_sequence;

static void keep_separator(accumulator *acc, value_sequence *sequence, const silt_column *args, size_t row) {
    if (acc->call->function == &listagg_aggregate && acc->call->args.count - acc->call->is_ranked == 2 &&
        cell_is_empty(&sequence->separator))
        sequence->separator = cell_keep(acc->heap, &args[1], row, STORAGE_TEXT);
}

static void append_apply(accumulator *acc, void *state, const silt_column *args, size_t row, int weight) {
    value_sequence *sequence = state;
    if (weight != WEIGHT_ADD)
        return;
    keep_separator(acc, sequence, args, row);
    queued_item item = {.cell = cell_keep_nullable(acc->heap, args, row)};
    *(queued_item *)list_insert(&acc->items, &sequence->values.queue, sequence->values.queue.count) = item;
}

static void revocable_apply(accumulator *acc, void *state, const silt_column *args, size_t row, int weight) {
    value_sequence *sequence = state;
    if (weight == WEIGHT_ADD)
        keep_separator(acc, sequence, args, row);
    queue_apply(acc, &sequence->values, args, row, weight);
}

static void revocable_release(accumulator *acc, void *state) {
    value_sequence *sequence = state;
    cell_release(acc->heap, &sequence->separator, STORAGE_TEXT);
    queue_release(acc, &sequence->values);
}

static void append_release(accumulator *acc, void *state) {
    const state_list *queue = &((value_sequence *)state)->values.queue;
    for (uint64_t i = 0; acc->input->storage == STORAGE_TEXT && i < queue->count; i++)
        cell_release(acc->heap, &((const queued_item *)list_read(&acc->items, queue, i))->cell, STORAGE_TEXT);
    revocable_release(acc, state);
}

/* What a result is made of. */
typedef struct {
    silt_value *items;
    size_t count;
} result_parts;

static void parts_free(result_parts *parts) {
    free(parts->items);
}

static result_parts parts_new(size_t capacity) {
    return (result_parts){.items = memory_resize(NULL, sizeof(silt_value) * MAX(capacity, 1))};
}

/* The cell that is `offset` bytes into each item. If `with_numbers`, the number of its sorted_item follows each. */
static result_parts read_values(const accumulator *acc, const state_list *list, size_t offset, bool with_numbers) {
    result_parts parts = parts_new(list->count * (with_numbers ? 2 : 1));
    for (uint64_t first = 0; first < list->count;) {
        size_t run = 0;
        state_ref ref = list_locate(&acc->items, list, first, &run);
        const char *item = heap_read(acc->heap, ref, run * sizeof(sorted_item));
        for (size_t i = 0; i < run; i++, item += sizeof(sorted_item)) {
            parts.items[parts.count++] =
                cell_value(acc->heap, (const value_cell *)(item + offset), acc->input->storage);
            if (with_numbers)
                parts.items[parts.count++] = (silt_value){.i64 = ((const sorted_item *)item)->number};
        }
        first += run;
    }
    return parts;
}

static bool check_size(accumulator *acc, size_t size) {
    if (size > TEXT_MAX_BYTES)
        accumulator_fail(acc, SILT_LIMIT, "the result is longer than %d MB", TEXT_MAX_BYTES >> 20);
    return !acc->failure;
}

static silt_text pack(accumulator *acc, const result_parts *parts) {
    size_t size = 0;
    for (size_t i = 0; i < parts->count; i++) {
        const silt_type *type = packed_item_type(acc->call->type, i);
        size += sizeof(uint32_t) + (type->storage == STORAGE_TEXT ? parts->items[i].text.length : type_width(type));
    }
    return packed_make(acc->scratch, acc->call->type, parts->items, check_size(acc, size) ? parts->count : 0);
}

static silt_text join(accumulator *acc, const result_parts *parts, silt_text separator) {
    size_t size = (parts->count - 1) * separator.length;
    for (size_t i = 0; i < parts->count; i++)
        size += parts->items[i].text.length;
    if (!check_size(acc, size))
        return text_view("", 0);
    char *start = arena_alloc(acc->scratch, size);
    char *end = start;
    for (size_t i = 0; i < parts->count; i++) {
        if (i)
            end = mempcpy(end, text_data(&separator), separator.length);
        end = mempcpy(end, text_data(&parts->items[i].text), parts->items[i].text.length);
    }
    return text_view(start, size);
}

/* Each part is a JSON array or object with one item or none. The result has the items of all. */
static silt_text join_json(accumulator *acc, const result_parts *parts, const char *brackets) {
    size_t size = 2;
    for (size_t i = 0; i < parts->count; i++)
        size += parts->items[i].text.length - 1;
    if (!check_size(acc, size))
        return text_view("", 0);
    char *start = arena_alloc(acc->scratch, size);
    char *end = start;
    *end++ = brackets[0];
    for (size_t i = 0; i < parts->count; i++) {
        const silt_text *part = &parts->items[i].text;
        if (part->length > 2 && end > start + 1)
            *end++ = ',';
        end = mempcpy(end, text_data(part) + 1, part->length - 2);
    }
    *end++ = brackets[1];
    return text_view(start, (size_t)(end - start));
}

static void sequence_read(accumulator *acc, const void *state, silt_column *out, size_t row) {
    const value_sequence *sequence = state;
    SCOPED(parts_free)
    result_parts parts = read_values(acc, &sequence->values.queue, offsetof(queued_item, cell), false);
    bool is_json = acc->call->function == &json_arrayagg_aggregate;
    out->nulls[row] = parts.count == 0 && !is_json;
    if (out->nulls[row]) {
        out->texts[row] = text_view("", 0);
    } else if (is_json) {
        out->texts[row] = join_json(acc, &parts, "[]");
    } else if (out->type->id == TYPE_ARRAY) {
        out->texts[row] = pack(acc, &parts);
    } else {
        silt_value separator = cell_value(acc->heap, &sequence->separator, STORAGE_TEXT);
        out->texts[row] = join(acc, &parts, separator.is_null ? text_view(",", 1) : separator.text);
    }
}

static void collect_read(accumulator *acc, const void *state, silt_column *out, size_t row) {
    SCOPED(parts_free) result_parts parts = read_values(acc, state, offsetof(sorted_item, cell), true);
    out->texts[row] = pack(acc, &parts);
    out->nulls[row] = false;
}

/* Its values are ROW(key, object with that key). Only a result that is read must have no key twice. */
static void object_read(accumulator *acc, const void *state, silt_column *out, size_t row) {
    enum { MAX_KEY_SHOWN = 100 };
    SCOPED(parts_free) result_parts members = read_values(acc, state, offsetof(sorted_item, cell), true);
    SCOPED(parts_free) result_parts parts = parts_new(members.count / 2);
    silt_value last_key = NULL_VALUE;
    for (size_t i = 0; i < members.count; i += 2) {
        silt_value key = packed_get(&members.items[i].text, 0, &type_string);
        silt_value object = packed_get(&members.items[i].text, 1, &type_string);
        if (object.text.length == strlen("{}"))
            continue;
        if (members.items[i + 1].i64 > 1 || (parts.count && text_equal(&key.text, &last_key.text))) {
            accumulator_fail(acc, "22030", "the key \"%.*s\" is there twice", (int)MIN(key.text.length, MAX_KEY_SHOWN),
                             text_data(&key.text));
        }
        last_key = key;
        parts.items[parts.count++] = object;
    }
    out->texts[row] = join_json(acc, &parts, "{}");
    out->nulls[row] = false;
}

static void single_read(accumulator *acc, const void *state, silt_column *out, size_t row) {
    const state_list *values = state;
    sorted_item only = {0};
    if (values->count)
        only = *(const sorted_item *)list_read(&acc->items, values, 0);
    if (values->count > 1 || only.number > 1)
        accumulator_fail(acc, SILT_CARDINALITY, "a group has more than one row");
    cell_write(acc->heap, &only.cell, acc->input->storage, out, row);
}

#define ITEM_SIZE .item_size = sizeof(sorted_item)

ACCUMULATOR_KERNELS(appended, value_sequence, append_apply, sequence_read, .release = append_release, ITEM_SIZE);
ACCUMULATOR_KERNELS(revocable, value_sequence, revocable_apply, sequence_read, .release = revocable_release, ITEM_SIZE);
ACCUMULATOR_KERNELS(collected, state_list, multiset_apply, collect_read, .release = multiset_release, ITEM_SIZE);
ACCUMULATOR_KERNELS(json_members, state_list, multiset_apply, object_read, .release = multiset_release, ITEM_SIZE);
ACCUMULATOR_KERNELS(single, state_list, multiset_apply, single_read, .release = multiset_release, ITEM_SIZE);

static const silt_type *same_type(silt_arena *arena, const silt_type *input) {
    (void)arena;
    return input;
}

static const accumulator_kernels *sequence_choose(const silt_type *input, bool retracts) {
    (void)input;
    return retracts ? &revocable : &appended;
}

static bool listagg_bind(aggregate_binding *bind) {
    for (int i = 0; i < bind->arg_count; i++) {
        const silt_expr *arg = bind->args[i];
        if (!type_is_string(arg->type) && arg->type->id != TYPE_NULL)
            return aggregate_mismatch(bind, i, "text");
        TRY(expr_cast(bind->env, arg, &type_string, CAST_EXPLICIT, arg->at, &bind->args[i], bind->err));
    }
    if (bind->arg_count == 2 && bind->args[1]->kind != EXPR_CONSTANT)
        return silt_fail(bind->err, SILT_BAD_PARAMETER, bind->at, "the separator of LISTAGG must be a constant");
    bind->type = &type_string;
    return true;
}

/* The scalar function spells each row's item. That is the first argument from then on, and the others are idle. */
static bool json_bind(aggregate_binding *bind) {
    const expr_env *env = bind->env;
    bool is_object = bind->function == &json_objectagg_aggregate;
    const silt_expr *item = NULL;
    TRY(expr_call(env, is_object ? "JSON_OBJECT" : "JSON_ARRAY", bind->args, bind->arg_count, bind->at, &item,
                  bind->err));
    if (is_object) {
        const silt_expr *key = expr_not_null(env, bind->args[1], "a key of JSON_OBJECTAGG");
        TRY(expr_cast(env, key, &type_string, CAST_EXPLICIT, bind->at, &key, bind->err));
        TRY(expr_call(env, "ROW", (const silt_expr *[]){key, item}, 2, bind->at, &item, bind->err));
    }
    bind->args[0] = item;
    for (int i = 1; i < bind->arg_count; i++)
        bind->args[i] = expr_constant(env->arena, &type_boolean, (silt_value){.boolean = true}, bind->at);
    bind->type = type_sized(env->arena, TYPE_VARCHAR, JSON_TEXT_LENGTH);
    return true;
}

const aggregate_function listagg_aggregate = {
    .name = "LISTAGG",
    .signature = "(text STRING [, separator STRING]) -> STRING",
    .summary = "The values in the order of their arrival, with a constant separator between them, by default a comma.",
    .example = "LISTAGG(CAST(x AS STRING), '/')",
    .example_result = "3/1/3",
    .min_args = 1,
    .max_args = 2,
    .needs_order = true,
    .grows = true,
    .bind = listagg_bind,
    .choose = sequence_choose,
};

#define ARRAY_AGG                                                                                                      \
    .name = "ARRAY_AGG", .signature = "(x T [IGNORE NULLS | RESPECT NULLS]) -> ARRAY<T>", .min_args = 1,               \
    .max_args = 1, .needs_order = true, .grows = true, .result_type = type_array, .choose = sequence_choose

static const aggregate_function array_agg_ignoring_nulls = {ARRAY_AGG};

const aggregate_function array_agg_aggregate = {
    ARRAY_AGG,
    .summary = "The values in the order of their arrival, or NULL if there are none. It keeps NULLs by default.",
    .example = "ARRAY_AGG(x)",
    .example_result = "[3, NULL, 1, 3]",
    .keeps_nulls = true,
    .ignoring_nulls = &array_agg_ignoring_nulls,
};

const aggregate_function collect_aggregate = {
    .name = "COLLECT",
    .signature = "(x T) -> MULTISET<T>",
    .summary = "How often each value is there.",
    .example = "COLLECT(x)",
    .example_result = "{1=1, 3=2}",
    .min_args = 1,
    .max_args = 1,
    .grows = true,
    .result_type = type_multiset,
    .kernels = &collected,
};

const aggregate_function json_arrayagg_aggregate = {
    .name = "JSON_ARRAYAGG",
    .signature = "(x T [ABSENT ON NULL | NULL ON NULL]) -> STRING",
    .summary = "A JSON array of the values in the order of their arrival. It leaves out NULLs by default.",
    .example = "JSON_ARRAYAGG(x)",
    .example_result = "[3,1,3]",
    .min_args = 2,
    .max_args = 2,
    .needs_order = true,
    .grows = true,
    .bind = json_bind,
    .choose = sequence_choose,
};

const aggregate_function json_objectagg_aggregate = {
    .name = "JSON_OBJECTAGG",
    .signature = "([KEY] key STRING VALUE x T [NULL ON NULL | ABSENT ON NULL]) -> STRING",
    .summary = "A JSON object, sorted by key. A key that is NULL or is there twice is an error.",
    .example = "JSON_OBJECTAGG('least' VALUE x) FILTER (WHERE x < 3)",
    .example_result = "{\"least\":1}",
    .min_args = 3,
    .max_args = 3,
    .grows = true,
    .bind = json_bind,
    .kernels = &json_members,
};

const aggregate_function single_value_aggregate = {
    .name = "SINGLE_VALUE",
    .signature = "(x T) -> T",
    .summary = "The value of the only row, or NULL if there is none. More rows are an error.",
    .example = "SINGLE_VALUE(x) FILTER (WHERE x < 3)",
    .example_result = "1",
    .min_args = 1,
    .max_args = 1,
    .keeps_nulls = true,
    .result_type = same_type,
    .kernels = &single,
};
