#include "store/policy.h"

enum { HARMLESS_HEADS = 4096 };

typedef struct {
    run_list runs;
    uint64_t version_count, head_count, current_count;
} segment_class;

static void class_add(segment_class *class, store_run *run, segment_facts facts) {
    VECTOR_PUSH(&class->runs, run_retain(run));
    class->version_count += facts.version_count;
    class->head_count += facts.head_count;
    class->current_count += facts.current_count;
}

static void class_free(segment_class *class) {
    runs_free(&class->runs);
}

merge_choice policy_choose_all(const table_shape *shape, int64_t floor) {
    (void)floor;
    merge_choice choice = {0};
    for (size_t i = 0; i < shape->runs.count; i++) {
        if (shape->runs.items[i]->segment && !shape->runs.items[i]->is_merging)
            VECTOR_PUSH(&choice.sources, run_retain(shape->runs.items[i]));
    }
    return choice;
}

/* A read of the present passes over every head of the segments that have a current version. When a third of those are
 * dead, the writes that ended them have paid for a rewrite. Splitting keeps history out of the next one. */
static merge_choice choose_diluted(const segment_class *live) {
    merge_choice choice = {.splits = true};
    if (2 * live->head_count <= 3 * live->current_count + 2 * HARMLESS_HEADS)
        return choice;
    for (size_t i = 0; i < live->runs.count; i++) {
        segment_facts facts = segment_describe(live->runs.items[i]->segment);
        bool is_clean = 10 * facts.head_count <= 11 * facts.current_count;
        if (!is_clean || 2 * facts.current_count <= live->current_count)
            VECTOR_PUSH(&choice.sources, run_retain(live->runs.items[i]));
    }
    return choice;
}

merge_choice policy_choose(const table_shape *shape, int64_t floor) {
    SCOPED(class_free) segment_class live = {0};
    SCOPED(class_free) segment_class dead = {0};
    run_list spent = {0};
    uint64_t pinned_count = 0;
    for (size_t i = 0; i < shape->runs.count; i++) {
        store_run *run = shape->runs.items[i];
        if (!run->segment || run->is_merging)
            continue;
        segment_facts facts = segment_describe(run->segment);
        class_add(facts.current_count ? &live : &dead, run, facts);
        /* Until the pins have passed it, writing it again may free nothing. */
        if (floor < run->written_txn)
            pinned_count += facts.version_count - facts.current_count;
        else if (!shape->form->layout.keeps_history && !facts.current_count)
            VECTOR_PUSH(&spent, run_retain(run));
    }
    if (spent.count)
        return (merge_choice){spent};

    merge_choice choice = {0};
    uint64_t stored = live.version_count + dead.version_count - pinned_count;
    if (3 * stored > 4 * shape->tally.version_count) {
        /* A quarter of what is stored can no longer be read. */
        choice = policy_choose_all(shape, floor);
        choice.splits = true;
    }
    if (choice.sources.count == 0)
        choice = choose_diluted(&live);
    if (choice.sources.count == 0)
        choice = (merge_choice){runs_choose_tier(&live.runs)};
    if (choice.sources.count == 0) {
        runs_free(&choice.sources);
        choice = (merge_choice){runs_choose_tier(&dead.runs)};
    }
    return choice;
}

uint64_t policy_cost(const merge_choice *choice) {
    uint64_t cost = 0;
    for (size_t i = 0; i < choice->sources.count; i++)
        cost += segment_describe(choice->sources.items[i]->segment).version_count;
    return cost;
}
