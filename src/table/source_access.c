/* table/source_access.c: what a filter says about where its rows are. This is worked out once, for the plan. */
#include "table/source_parts.h"

#include "function/coerce.h"

enum { MOST_COMBINATIONS = 1 << 16, GUESSED_SHARE_OF_EQUAL = 10, GUESSED_SHARE_OF_RANGE = 3 };

/* The column that a comparison reads as it is, or only widened. Otherwise -1. */
static int compared_column(silt_arena *arena, const silt_expr *operand) {
    if (expr_is_call(operand, "CAST") && operand->type->id != TYPE_CHAR && operand->type->id != TYPE_BINARY) {
        const silt_type *common = type_common(arena, operand->args[0]->type, operand->type);
        if (common && type_equal(common, operand->type))
            operand = operand->args[0];
    }
    return operand->kind == EXPR_COLUMN ? operand->column : -1;
}

static bool add_value(silt_arena *arena, const stored_read *read, const silt_expr *operand, const silt_expr *value,
                      read_limit *limit) {
    int column = compared_column(arena, operand);
    TRY(column >= 0 && (!limit->values.count || column == limit->column));
    TRY(expr_reads_no_column(value) && !value->is_volatile);
    const silt_type *type = read->table.columns[column].type;
    /* A cast can change how the value compares, as one to DOUBLE does. Then the value must be of that kind. */
    TRY(type_is_floating(operand->type) == type_is_floating(value->type) || value->type->id == TYPE_NULL);
    TRY(!type_is_timestamp(operand->type) || operand->type->id == value->type->id || value->type->id == TYPE_NULL);
    bool pins = true;
    TRY(value->type->id == TYPE_NULL || limit_can_follow(type, value->type, &pins));
    limit->pins = pins && (!limit->values.count || limit->pins);
    limit->column = column;
    ARENA_PUSH(arena, &limit->values, value);
    return true;
}

/* Equalities of one column, as IN or under OR. */
static bool add_candidates(silt_arena *arena, const stored_read *read, const silt_expr *test, read_limit *limit) {
    if (test->kind == EXPR_CONSTANT)
        return test->value.is_null || !test->value.boolean;
    if (expr_is_call(test, "=")) {
        return add_value(arena, read, test->args[0], test->args[1], limit) ||
               add_value(arena, read, test->args[1], test->args[0], limit);
    }
    bool is_in = expr_is_call(test, "IN");
    TRY(is_in || expr_is_call(test, "OR"));
    for (int i = is_in; i < test->arg_count; i++) {
        TRY(is_in ? add_value(arena, read, test->args[0], test->args[i], limit)
                  : add_candidates(arena, read, test->args[i], limit));
    }
    return true;
}

static bool find_limit(silt_arena *arena, const stored_read *read, const silt_expr *test, read_limit *limit) {
    static const char *const orders[] = {">=", "<=", ">", "<"};
    for (int i = 0; i < (int)COUNT_OF(orders); i++) {
        for (int side = 0; side < 2 && expr_is_call(test, orders[i]); side++) {
            if (!add_value(arena, read, test->args[side], test->args[!side], limit))
                continue;
            limit->kind = (i + side) % 2 ? LIMIT_FROM_ABOVE : LIMIT_FROM_BELOW;
            limit->is_strict = i >= 2;
            limit->pins = false;
            return true;
        }
    }
    limit->kind = LIMIT_AMONG;
    return add_candidates(arena, read, test, limit) && limit->values.count;
}

/* A mapped history chooses among all versions of a key before any other column is tested. */
static bool can_limit(const stored_read *read, int column) {
    const silt_column_list key = read->stored->layout.key;
    for (int k = 0; read->mapped && k < key.count; k++) {
        if (key.items[k] == column)
            return true;
    }
    return !read->mapped;
}

static bool says_current(const stored_read *read, const silt_expr *test) {
    return expr_is_call(test, "IS NULL") && test->args[0]->kind == EXPR_COLUMN &&
           test->args[0]->column == read->stored->width + HIDDEN_END_TXN;
}

static read_pins find_pins(silt_arena *arena, const read_access *access, silt_column_list columns) {
    read_pins pins = {ARENA_ZEROS(arena, const read_limit *, columns.count)};
    for (size_t combinations = 1; pins.count < columns.count; pins.count++) {
        const read_limit *best = NULL;
        for (size_t i = 0; i < access->limits.count; i++) {
            const read_limit *limit = &access->limits.items[i];
            if (limit->pins && limit->column == columns.items[pins.count] &&
                (!best || limit->values.count < best->values.count))
                best = limit;
        }
        if (!best || (combinations *= best->values.count) > MOST_COMBINATIONS)
            break;
        pins.items[pins.count] = best;
    }
    return pins;
}

static bool is_limited(const read_access *access, int column) {
    for (size_t i = 0; i < access->limits.count; i++) {
        if (access->limits.items[i].column == column)
            return true;
    }
    return false;
}

static void choose_index(silt_arena *arena, const stored_table *stored, read_access *access) {
    int best = 2 * access->key_start.count;
    for (int i = 0; i < stored->index_count; i++) {
        const stored_index *index = &stored->indexes[i];
        read_pins pins = find_pins(arena, access, index->columns);
        bool is_whole = pins.count == index->columns.count;
        int merit = 2 * pins.count + (!is_whole && is_limited(access, index->columns.items[pins.count]));
        if (is_whole && index->is_unique)
            merit = INT32_MAX;
        if (merit <= best)
            continue;
        best = merit;
        access->index = index;
        access->indexed = pins;
    }
    if (access->index)
        access->index_columns = table_index_columns(arena, stored, access->index);
}

/* Whether a row that a lookup finds by these values is sure to equal one. */
static bool is_served_by_lookup(const stored_read *read, const read_limit *limit) {
    for (size_t i = 0; i < limit->values.count; i++) {
        const silt_expr *value = limit->values.items[i];
        TRY(!expr_can_fail(value) && types_held_alike(read->table.columns[limit->column].type, value->type));
    }
    return true;
}

static void choose_fetched(silt_arena *arena, const stored_read *read, const bool *wanted, read_access *access) {
    int *fetched = ARENA_ARRAY(arena, int, read->table.column_count);
    int *places = ARENA_ZEROS(arena, int, read->table.column_count);
    int count = 0;
    for (int c = 0; c < read->table.column_count; c++) {
        if (!wanted[c])
            continue;
        fetched[count] = read_store_column(read->stored, c);
        while (fetched[places[c]] != fetched[count])
            places[c]++;
        count += places[c] == count;
    }
    access->fetched = (silt_column_list){fetched, count};
    access->places = places;
}

void stored_read_plan(silt_arena *arena, stored_read *read, const silt_expr *const *conjuncts, size_t count,
                      silt_column_list outputs, bool *is_served) {
    const stored_table *stored = read->stored;
    read_access *access = ARENA_NEW(arena, read_access);
    read->access = access;
    access->outputs = outputs;
    for (size_t i = 0; i < count; i++) {
        read_limit limit = {.conjunct = i};
        if (read->mapped)
            ARENA_PUSH(arena, &access->conjuncts, conjuncts[i]);
        if (find_limit(arena, read, conjuncts[i], &limit) && can_limit(read, limit.column))
            ARENA_PUSH(arena, &access->limits, limit);
        access->reads_current |= says_current(read, conjuncts[i]);
        is_served[i] = false;
    }
    if (read->mode != READ_ONCE)
        return;
    read_pins key = access->key_start = find_pins(arena, access, stored->layout.key);
    if (key.count && key.count >= stored->layout.key.count - stored->is_key_without_overlaps)
        access->key = key;
    else if (read->time.form == READ_PRESENT)
        choose_index(arena, stored, access);

    bool always_looks_up = !read->mapped && access->key.count == stored->layout.key.count;
    for (int i = 0; i < access->key.count; i++)
        always_looks_up &= is_served_by_lookup(read, key.items[i]);
    for (int i = 0; always_looks_up && i < access->key.count; i++)
        is_served[key.items[i]->conjunct] = true;

    bool *wanted = ARENA_ZEROS(arena, bool, read->table.column_count);
    for (int i = 0; i < outputs.count; i++)
        wanted[outputs.items[i]] = true;
    for (size_t i = 0; i < count; i++) {
        if (!is_served[i])
            expr_mark_columns(conjuncts[i], wanted);
    }
    bool *hidden = wanted + stored->width;
    hidden[HIDDEN_START_TXN] |= hidden[HIDDEN_STATE];
    hidden[HIDDEN_END_OPERATION] |= hidden[HIDDEN_STATE];
    choose_fetched(arena, read, wanted, access);
}

const char *stored_read_path(const stored_read *read) {
    if (read->access->key.count)
        return "key";
    return read->access->index ? read->access->index->name : NULL;
}

static bool has_unique_index(const read_access *access) {
    return access->index && access->index->is_unique && access->indexed.count == access->index->columns.count;
}

read_seek stored_read_seek(const stored_read *read, size_t first) {
    const read_access *access = read->access;
    const read_pins pins = access->index ? access->indexed : access->key_start;
    for (int i = 0; i < pins.count; i++) {
        if (pins.items[i]->conjunct >= first)
            return access->key.count || has_unique_index(access) ? SEEK_ROW : SEEK_RANGE;
    }
    return SEEK_NONE;
}

uint64_t stored_read_estimate(const stored_read *read, store_txn *txn, uint64_t row_count) {
    const read_access *access = read->access;
    const read_pins pins = has_unique_index(access) ? access->indexed : access->key;
    uint64_t combinations = 1;
    for (int i = 0; i < pins.count; i++)
        combinations *= pins.items[i]->values.count;
    if (pins.count && (!read->mapped || read_is_one_moment(read)))
        return combinations;
    const uint64_t most = txn && !read->mapped && access->limits.count && row_count > STORED_ORDERED_VERSIONS
                              ? read_most_rows(read, txn)
                              : row_count;
    for (size_t i = 0; i < access->limits.count; i++)
        row_count /= access->limits.items[i].kind == LIMIT_AMONG ? GUESSED_SHARE_OF_EQUAL : GUESSED_SHARE_OF_RANGE;
    return MIN(row_count, most);
}
