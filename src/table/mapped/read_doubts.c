/* Without 'history.kind', a read is refused only if the rows that it gives would differ. */
#include "table/mapped/read_parts.h"

#include "store/keys.h"
#include "table/mapped/entries.h"
#include "table/source_parts.h"

typedef struct {
    silt_batch rows; /* Has the columns that the read's filter and its outputs use. */
    uint32_t *entries;
} doubted_rows;

static bool apply_filter(const entry_run *run, const bool *is_used, doubted_rows *doubted, silt_error *err) {
    const read_access *access = run->set->read->access;
    for (size_t i = 0; i < access->conjuncts.count && doubted->rows.row_count; i++) {
        silt_evaluator *evaluator = evaluator_new(run->arena, &access->conjuncts.items[i], 1);
        uint32_t *kept = ARENA_ARRAY(run->arena, uint32_t, doubted->rows.row_count);
        size_t count = 0;
        TRY(evaluator_select(evaluator, &doubted->rows, run->arena, kept, &count, err));
        doubted->rows = batch_filter(run->arena, &doubted->rows, is_used, kept, count);
        for (size_t row = 0; row < count; row++)
            doubted->entries[row] = doubted->entries[kept[row]];
    }
    return true;
}

static bool present_rows(const entry_run *run, history_stretches stretches, doubted_rows *out, silt_error *err) {
    const stored_read *read = run->set->read;
    *out = (doubted_rows){batch_new(run->arena, read->table.column_count, stretches.count),
                          ARENA_ARRAY(run->arena, uint32_t, stretches.count)};
    for (size_t i = 0; i < stretches.count; i++)
        out->entries[i] = stretches.items[i].entry;
    bool *is_used = arena_copy(run->arena, run->set->wanted, (size_t)read->table.column_count);
    for (int k = 0; k < run->set->mapping->key.count; k++)
        is_used[run->set->mapping->key.items[k]] = true;
    for (int c = 0; c < read->table.column_count; c++)
        TRY(!is_used[c] || run_present(run, c, stretches.items, stretches.count, &out->rows.columns[c], err));
    return apply_filter(run, is_used, out, err);
}

static bool fail_undecided(const entry_run *run, const doubted_rows *doubted, size_t row, silt_error *err) {
    const stored_read *read = run->set->read;
    error_set(err, SILT_BAD_DATA, read->table.at,
              "\"%s\" needs 'history.kind' for this read: 'events' and 'timeline' answer differently for %s",
              read->table.name, entries_key_text(run->set->mapping, doubted->rows.columns, row, run->arena));
    return silt_hint(err, "ALTER it to SET ('history.kind' = 'events') if a new date corrects the old one, as for "
                          "payments, or 'timeline' if a new date is a change in the world, as for prices.");
}

static bool outputs_equal(const stored_read *read, const silt_batch *a, const silt_batch *b, size_t row) {
    const silt_column_list outputs = read->access->outputs;
    for (int i = 0; i < outputs.count; i++)
        TRY(key_compare_cells(&a->columns[outputs.items[i]], row, &b->columns[outputs.items[i]], row) == 0);
    return true;
}

bool doubts_check(const entry_run *run, const history_doubts *doubts, const uint32_t *starts, silt_error *err) {
    if (!doubts->answers[0].count && !doubts->answers[1].count)
        return true;
    doubted_rows sides[2];
    TRY(present_rows(run, doubts->answers[0], &sides[0], err) && present_rows(run, doubts->answers[1], &sides[1], err));
    const size_t common = MIN(sides[0].rows.row_count, sides[1].rows.row_count);
    for (size_t row = 0; row < common; row++) {
        const bool is_second_earlier = sides[1].entries[row] < sides[0].entries[row];
        while (starts[1] <= sides[is_second_earlier].entries[row])
            starts++;
        if (sides[!is_second_earlier].entries[row] >= starts[1] ||
            !outputs_equal(run->set->read, &sides[0].rows, &sides[1].rows, row))
            return fail_undecided(run, &sides[is_second_earlier], row, err);
    }
    const doubted_rows *longer = &sides[sides[1].rows.row_count > common];
    return longer->rows.row_count == common || fail_undecided(run, longer, common, err);
}
