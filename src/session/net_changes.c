#include "session/net_changes.h"

#include "session/results.h"
#include "store/keys.h"
#include "store/rows.h"

enum { FIRST_NETTING_BYTES = 8 << 20, MOST_HELD_BYTES = 32 << 20, CELL_BYTES = 24 };

#define NO_ROW UINT32_MAX

struct net_changes {
    silt_sink sink;
    silt_sink *target;
    silt_schema schema;
    const silt_column_list *key;
    silt_arena held, scratch;
    row_buffer rows;
    VECTOR(uint8_t) kinds;
    size_t held_bytes;
    size_t netting_bytes; /* What is held is netted once it has grown to this. */
};

typedef VECTOR(uint32_t) row_list;

/* For each row, the first one that has the same values in these columns. */
static uint32_t *find_firsts(silt_arena *arena, const silt_column *columns, int width, size_t count) {
    uint64_t *hashes = ARENA_ZEROS(arena, uint64_t, count);
    columns_hash(columns, width, count, hashes);
    size_t size = 2;
    while (size < 2 * count)
        size *= 2;
    uint32_t *slots = memset(ARENA_ARRAY(arena, uint32_t, size), 0xff, size * sizeof *slots);
    uint32_t *firsts = ARENA_ARRAY(arena, uint32_t, count);
    for (size_t row = 0; row < count; row++) {
        size_t at = hashes[row] & (size - 1);
        while (slots[at] != NO_ROW &&
               (hashes[slots[at]] != hashes[row] || key_compare(columns, slots[at], columns, row, width) != 0))
            at = (at + 1) & (size - 1);
        if (slots[at] == NO_ROW)
            slots[at] = (uint32_t)row;
        firsts[row] = slots[at];
    }
    return firsts;
}

/* The held changes that no others cancel, in their order. They borrow text. */
static silt_batch take_net(net_changes *self) {
    silt_batch all = self->rows.batch;
    all.kinds = self->kinds.items;
    const uint32_t *firsts = find_firsts(&self->scratch, all.columns, all.column_count, all.row_count);
    int32_t *balances = ARENA_ZEROS(&self->scratch, int32_t, all.row_count);
    for (size_t row = 0; row < all.row_count; row++)
        balances[firsts[row]] += row_kind_retracts(all.kinds[row]) ? -1 : 1;
    row_list kept = {0};
    for (size_t row = 0; row < all.row_count; row++) {
        const int sign = row_kind_retracts(all.kinds[row]) ? -1 : 1;
        if (balances[firsts[row]] * sign <= 0)
            continue;
        balances[firsts[row]] -= sign;
        ARENA_PUSH(&self->scratch, &kept, (uint32_t)row);
    }
    return kept.count ? batch_gather(&self->scratch, &all, kept.items, kept.count) : (silt_batch){0};
}

/* For each change, the other half of its update, or NO_ROW. */
static uint32_t *find_partners(net_changes *self, const silt_batch *net) {
    silt_arena *arena = &self->scratch;
    const size_t count = net->row_count;
    uint32_t *partners = memset(ARENA_ARRAY(arena, uint32_t, count), 0xff, count * sizeof *partners);
    const uint32_t *firsts =
        self->key ? find_firsts(arena, batch_pick(arena, net, *self->key), self->key->count, count) : NULL;
    for (uint32_t row = 1; row < count; row++) {
        const uint32_t other = firsts ? firsts[row] : row - 1;
        const bool is_pair = firsts ? row_kind_retracts(net->kinds[other]) != row_kind_retracts(net->kinds[row])
                                    : net->kinds[other] == ROW_UPDATE_BEFORE && net->kinds[row] == ROW_UPDATE_AFTER;
        if (is_pair && partners[other] == NO_ROW) {
            partners[other] = row;
            partners[row] = other;
        }
    }
    return partners;
}

static silt_batch arrange(net_changes *self, const silt_batch *net) {
    static const silt_row_kind turns[] = {ROW_DELETE, ROW_UPDATE_BEFORE, ROW_INSERT};
    const uint32_t *partners = find_partners(self, net);
    uint32_t *order = ARENA_ARRAY(&self->scratch, uint32_t, net->row_count);
    uint8_t *kinds = ARENA_ARRAY(&self->scratch, uint8_t, net->row_count);
    size_t count = 0;
    for (size_t turn = 0; turn < COUNT_OF(turns); turn++) {
        const bool are_updates = turns[turn] == ROW_UPDATE_BEFORE;
        for (uint32_t row = 0; row < net->row_count; row++) {
            if (row_kind_retracts(net->kinds[row]) != row_kind_retracts(turns[turn]) ||
                (partners[row] != NO_ROW) != are_updates)
                continue;
            order[count] = row;
            kinds[count++] = (uint8_t)turns[turn];
            if (are_updates) {
                order[count] = partners[row];
                kinds[count++] = ROW_UPDATE_AFTER;
            }
        }
    }
    silt_batch arranged = batch_gather(&self->scratch, net, order, count);
    arranged.kinds = kinds;
    for (int c = 0; c < arranged.column_count; c++)
        arranged.columns[c].type = self->schema.fields[c].type;
    return arranged;
}

static void forget_rows(net_changes *self) {
    if (arena_used(&self->held) > FIRST_NETTING_BYTES)
        arena_free(&self->held);
    arena_reset(&self->held);
    self->held_bytes = 0;
    self->rows = rows_new(&self->held, self->schema.count, 0);
    self->kinds = (__typeof__(self->kinds)){0};
}

static void hold(net_changes *self, const silt_batch *changes) {
    const size_t first = self->rows.batch.row_count;
    rows_append(&self->rows, changes->columns, NULL, changes->row_count);
    if (changes->row_count)
        self->held_bytes += rows_own_text(&self->rows, first);
    self->held_bytes += changes->row_count * (size_t)(self->schema.count + 1) * CELL_BYTES;
    for (size_t row = 0; row < changes->row_count; row++)
        ARENA_PUSH(&self->held, &self->kinds, batch_kind(changes, row));
}

bool net_changes_finish(net_changes *self, silt_error *err) {
    silt_batch net = self->kinds.count ? take_net(self) : (silt_batch){0};
    if (net.row_count)
        net = arrange(self, &net);
    const bool is_written = !net.row_count || result_write(&self->scratch, self->target, &net, err);
    if (arena_used(&self->scratch) > FIRST_NETTING_BYTES)
        arena_free(&self->scratch);
    arena_reset(&self->scratch);
    forget_rows(self);
    self->netting_bytes = FIRST_NETTING_BYTES;
    return is_written;
}

static bool gather(silt_sink *sink, const silt_batch *changes, silt_error *err) {
    net_changes *self = (net_changes *)sink;
    hold(self, changes);
    if (self->held_bytes < self->netting_bytes)
        return true;
    silt_batch net = take_net(self);
    net = batch_clone(&self->scratch, &net);
    forget_rows(self);
    hold(self, &net);
    arena_free(&self->scratch);
    self->netting_bytes = MAX(2 * self->held_bytes, (size_t)FIRST_NETTING_BYTES);
    return self->held_bytes < MOST_HELD_BYTES || net_changes_finish(self, err);
}

net_changes *net_changes_new(silt_arena *arena, silt_schema schema, const silt_column_list *key, silt_sink *target) {
    net_changes *self = ARENA_NEW(arena, net_changes);
    *self = (net_changes){{.write = gather}, target, schema, key, .netting_bytes = FIRST_NETTING_BYTES};
    arena_defer(arena, arena_free_untyped, &self->held);
    arena_defer(arena, arena_free_untyped, &self->scratch);
    forget_rows(self);
    return self;
}

silt_sink *net_changes_sink(net_changes *self) {
    return &self->sink;
}
