#include "store/marks.h"

#include "store/keys.h"

/* Each level is less than half the size of the one before it. */
struct mark_list {
    const mark_list *older;
    mark_span marks;
};

static int compare_marks(const void *a, const void *b) {
    return KEY_ORDER(*(const end_mark *)a, *(const end_mark *)b);
}

mark_span marks_sort(silt_arena *arena, const end_mark *marks, size_t count, size_t run_count) {
    end_mark *sorted = ARENA_ARRAY(arena, end_mark, count);
    size_t *ends = ARENA_ZEROS(arena, size_t, run_count + 1);
    for (size_t i = 0; i < count; i++)
        ends[mark_run(marks[i]) + 1]++;
    for (size_t run = 0; run < run_count; run++)
        ends[run + 1] += ends[run];
    for (size_t i = 0; i < count; i++)
        sorted[ends[mark_run(marks[i])]++] = marks[i];
    for (size_t run = 0, first = 0; run < run_count; first = ends[run++]) {
        size_t at = first + 1;
        while (at < ends[run] && sorted[at - 1] < sorted[at])
            at++;
        if (at < ends[run])
            qsort(sorted + first, ends[run] - first, sizeof *sorted, compare_marks);
    }
    return (mark_span){sorted, count};
}

static mark_span merged(silt_arena *arena, mark_span newer, mark_span older) {
    if (newer.count == 0 || older.count == 0)
        return newer.count ? newer : older;
    end_mark *items = ARENA_ARRAY(arena, end_mark, newer.count + older.count);
    size_t count = 0, j = 0;
    for (size_t i = 0; i < newer.count; i++) {
        end_mark place = newer.items[i] >> MARK_ROW_SHIFT;
        for (; j < older.count && older.items[j] >> MARK_ROW_SHIFT <= place; j++) {
            if (older.items[j] >> MARK_ROW_SHIFT < place)
                items[count++] = older.items[j];
        }
        items[count++] = newer.items[i];
    }
    while (j < older.count)
        items[count++] = older.items[j++];
    return (mark_span){items, count};
}

const mark_list *marks_add(silt_arena *arena, const mark_list *older, mark_span marks) {
    if (marks.count == 0)
        return older;
    for (; older && older->marks.count <= 2 * marks.count; older = older->older)
        marks = merged(arena, marks, older->marks);
    mark_list *list = ARENA_ARRAY(arena, mark_list, 1);
    *list = (mark_list){older, marks};
    return list;
}

static size_t count_below(mark_span marks, end_mark limit) {
    size_t low = 0, high = marks.count;
    while (low < high) {
        size_t middle = (low + high) / 2;
        if (marks.items[middle] < limit)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

/* The marks that share all but the low `bits` with `first`, in which those are zero. */
static mark_span within(mark_span marks, end_mark first, int bits) {
    size_t skipped = count_below(marks, first);
    mark_span rest = {marks.items + skipped, marks.count - skipped};
    return (mark_span){rest.items, count_below(rest, first + (UINT64_C(1) << bits))};
}

const end_mark *marks_find(const mark_list *list, size_t run, segment_place place) {
    end_mark first = mark_of(run, place, false);
    for (; list; list = list->older) {
        size_t at = count_below(list->marks, first);
        if (at < list->marks.count && list->marks.items[at] <= first + 1)
            return &list->marks.items[at];
    }
    return NULL;
}

static mark_span all_within(silt_arena *arena, const mark_list *list, end_mark first, int bits) {
    mark_span marks = {0};
    for (; list; list = list->older)
        marks = merged(arena, marks, within(list->marks, first, bits));
    return marks;
}

mark_span marks_of_block(silt_arena *arena, const mark_list *list, size_t run, uint32_t block) {
    return all_within(arena, list, mark_of(run, (segment_place){block, 0}, false), MARK_BLOCK_SHIFT);
}

mark_span marks_of_run(silt_arena *arena, const mark_list *list, size_t run) {
    return all_within(arena, list, mark_of(run, (segment_place){0, 0}, false), MARK_RUN_SHIFT);
}

bool marks_touch(const mark_list *list, size_t run) {
    for (; list; list = list->older) {
        if (within(list->marks, mark_of(run, (segment_place){0, 0}, false), MARK_RUN_SHIFT).count)
            return true;
    }
    return false;
}
