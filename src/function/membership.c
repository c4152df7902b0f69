/* IN: a short list is a chain of equalities, and a longer one of constants is a hash set. */
#include "function/coerce.h"
#include "function/mask.h"

enum { MAX_CHAINED = 4 };

typedef struct {
    silt_column members;
    uint32_t *slots; /* One more than the index of a member, or 0. */
    size_t slot_mask;
    bool has_null;
} constant_set;

ALWAYS_INLINE bool is_same(silt_storage storage, const silt_column *a, size_t i, const silt_column *b, size_t j) {
    if (storage == STORAGE_I64)
        return a->i64[i] == b->i64[j];
    return storage == STORAGE_I128 ? a->i128[i] == b->i128[j] : text_equal(&a->texts[i], &b->texts[j]);
}

/* The slot that holds the value, or the empty one where it belongs. */
ALWAYS_INLINE size_t find_slot(silt_storage storage, const constant_set *set, const silt_column *values, size_t row,
                               uint64_t hash) {
    size_t slot = hash & set->slot_mask;
    while (set->slots[slot] && !is_same(storage, &set->members, set->slots[slot] - 1, values, row))
        slot = (slot + 1) & set->slot_mask;
    return slot;
}

ALWAYS_INLINE void probe(silt_storage storage, const silt_call *call, uint8_t *restrict result) {
    const constant_set set = *(const constant_set *)call->data;
    const silt_column values = call->args[0];
    size_t count = call->row_count;
    uint64_t *hashes = ARENA_ARRAY(call->arena, uint64_t, count);
    columns_hash(&values, 1, count, hashes);
    for (size_t i = 0; i < count; i++)
        result[i] = set.slots[find_slot(storage, &set, &values, i, hashes[i])] != 0;
}

static bool in_set(const silt_call *call, silt_column *out) {
    const constant_set *set = call->data;
    silt_storage storage = set->members.type->storage;
    if (storage == STORAGE_I64)
        probe(STORAGE_I64, call, out->booleans);
    else if (storage == STORAGE_I128)
        probe(STORAGE_I128, call, out->booleans);
    else
        probe(STORAGE_TEXT, call, out->booleans);
    if (set->has_null) {
        out->nulls = arena_alloc(call->arena, call->row_count);
        for (size_t i = 0; i < call->row_count; i++)
            out->nulls[i] = !out->booleans[i];
    }
    return true;
}

static void index_members(silt_arena *arena, constant_set *set, size_t count) {
    size_t slot_count = 64;
    while (slot_count < 8 * count)
        slot_count *= 2;
    set->slots = ARENA_ZEROS(arena, uint32_t, slot_count);
    set->slot_mask = slot_count - 1;
    uint64_t *hashes = ARENA_ARRAY(arena, uint64_t, count);
    columns_hash(&set->members, 1, count, hashes);
    for (size_t i = 0; i < count; i++)
        set->slots[find_slot(set->members.type->storage, set, &set->members, i, hashes[i])] = (uint32_t)i + 1;
}

/* False if some candidate is not a constant that is held as the tested value is. */
static bool make_set(const silt_bind *bind, const silt_expr *const *tests, constant_set *set) {
    const silt_expr *tested = NULL;
    size_t count = 0;
    for (int i = 0; i + 1 < bind->arg_count; i++) {
        const silt_expr *test = tests[i];
        if (test->kind == EXPR_CONSTANT && test->value.is_null) {
            set->has_null = true;
            continue;
        }
        if (test->kind != EXPR_CALL || test->args[1]->kind != EXPR_CONSTANT ||
            !types_held_alike(test->args[0]->type, test->args[1]->type) ||
            (tested && !expr_equal(tested, test->args[0])))
            return false;
        if (!tested) {
            tested = test->args[0];
            set->members = column_new(bind->arena, tested->type, (size_t)bind->arg_count);
        }
        column_set(bind->arena, &set->members, (size_t)bind->arg_count, count++, test->args[1]->value);
    }
    if (!tested || tested->type->storage == STORAGE_BOOL || tested->type->storage == STORAGE_F64 ||
        type_is_nested(tested->type))
        return false;
    index_members(bind->arena, set, count);
    bind->args[0] = tested;
    return true;
}

static bool bind_in(silt_bind *bind) {
    int count = bind->arg_count - 1;
    const silt_expr **tests = ARENA_ARRAY(bind->arena, const silt_expr *, count);
    for (int i = 0; i < count; i++) {
        const silt_expr *pair[] = {bind->args[0], bind->args[i + 1]};
        if (!expr_call(bind->env, "=", pair, 2, bind->at, &tests[i], bind->err))
            return bind_mismatch(bind);
    }
    constant_set set = {0};
    if (count > MAX_CHAINED && make_set(bind, tests, &set)) {
        BIND_DATA(bind, set);
        bind->absorbed_count = count;
        return true;
    }
    bind->replacement = tests[0];
    return count == 1 || expr_call(bind->env, "OR", tests, count, bind->at, &bind->replacement, bind->err);
}

const silt_function membership_functions[] = {
    {.name = "IN",
     .signature = "(x ANY, candidate ANY...) -> BOOLEAN",
     .flags = FUNCTION_OPERATOR,
     .kernel = in_set,
     .bind = bind_in,
     .summary = "Whether x equals one of the candidates. NULL if it equals none and one of them is NULL.",
     .example = "2 IN (1, 2, 3)",
     .example_result = "TRUE"},
    {0},
};
