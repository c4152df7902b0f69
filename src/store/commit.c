/* The two parts of a commit: validating its drafts against the latest state, and making the next state of them. */
#include "store/commit.h"

#include "base/clock.h"
#include "store/engine.h"
#include "store/rows.h"

enum { END_WEIGHT = 16, SEGMENT_WEIGHT = 64 << 10 };

table_shape *commit_list_new(void) {
    const store_column columns[] = {{1, STORAGE_I64, NULL_VALUE},
                                    {2, STORAGE_I64, NULL_VALUE},
                                    {3, STORAGE_I64, NULL_VALUE},
                                    {4, STORAGE_TEXT, NULL_VALUE}};
    store_layout layout = {columns, COUNT_OF(columns), {(const int[]){0}, 1}};
    return shape_new(STORE_TRANSACTIONS, form_new("silt.transactions", &layout, NULL));
}

void commit_list_add(store_state *state, const commit_header *header) {
    table_shape *shape = shape_copy(state_find(state, STORE_TRANSACTIONS));
    commit_header row = *header;
    silt_column columns[] = {rows_numbers(&row.stamp.txn),
                             rows_numbers(&row.stamp.time_us),
                             rows_numbers(&row.wall_us),
                             {.type = &type_bytes, .texts = &row.user}};
    silt_batch rows = {.row_count = 1, .column_count = COUNT_OF(columns), .columns = columns};
    table_tally *tally = &shape->tally;
    tally->last_change = row.stamp;
    tally->last_version_us = MAX(tally->last_version_us, row.stamp.time_us);
    tally->version_count = ++tally->row_count;
    delta_add(runs_open_delta(&shape->runs, &shape->form->layout), &rows, NULL,
              (store_stamp){row.stamp.txn, tally->last_version_us});
    state_put(state, STORE_TRANSACTIONS, shape);
}

static size_t own_weight(const run_list *own) {
    size_t weight = 0;
    for (size_t i = 0; i < own->count; i++)
        weight += own->items[i]->delta ? delta_weight(own->items[i]->delta) : SEGMENT_WEIGHT;
    return weight;
}

size_t commit_weight(const table_draft *draft, size_t most) {
    return own_weight(&draft->made) + own_weight(&draft->removed) + MIN(draft->ended_count * END_WEIGHT, most);
}

/* Staging */

/* The segments in which a later step has ended a row. */
static run_list segments_with_ends(const run_list *own) {
    run_list found = {0};
    for (size_t i = 0; i < own->count; i++) {
        if (!own->items[i]->segment)
            continue;
        segment_facts facts = segment_describe(own->items[i]->segment);
        if (facts.current_count < facts.version_count)
            VECTOR_PUSH(&found, run_retain(own->items[i]));
    }
    return found;
}

static bool drop_own_ends(store_txn *txn, txn_table *table, silt_error *err) {
    SCOPED(runs_free) run_list made = segments_with_ends(&table->draft->made);
    SCOPED(runs_free) run_list removed = segments_with_ends(&table->draft->removed);
    if (made.count == 0 && removed.count == 0)
        return true;
    SCOPED(draft_drop) table_draft *draft = draft_copy(table->draft, ++txn->step);
    TRY(made.count == 0 || draft_rewrite(draft, &draft->made, &made, &txn->store->pool, err));
    TRY(removed.count == 0 || draft_rewrite(draft, &draft->removed, &removed, &txn->store->pool, err));
    txn_install(txn, table, &draft);
    return true;
}

static void add_segments(run_list *out, const run_list *runs) {
    for (size_t i = 0; i < runs->count; i++) {
        if (runs->items[i]->segment)
            VECTOR_PUSH(out, run_retain(runs->items[i]));
    }
}

static void add_staged(run_list *out, const table_draft *draft) {
    add_segments(out, &draft->made);
    add_segments(out, &draft->removed);
    if (draft->base && draft->flags & DRAFT_REBUILT)
        add_segments(out, &draft->base->runs);
}

/* Puts the drafts' segments on the disk as they are to be published, and forgets the drafts that change nothing. */
static bool stage(store_txn *txn, silt_error *err) {
    SCOPED(runs_free) run_list staged = {0};
    for (txn_table *table = txn->tables; table; table = table->next) {
        if (table->step)
            return silt_fail(err, STORE_MISUSE, NO_SPAN, "a transaction cannot commit in the middle of a write");
        TRY(rebuild_erased(txn, table, err));
        if (table->draft && !table->draft->flags && !draft_has_rows(table->draft))
            draft_drop(&table->draft);
        if (!table->draft)
            continue;
        TRY(drop_own_ends(txn, table, err));
        add_staged(&staged, table->draft);
    }
    bool is_flushed = true;
    for (size_t i = 0; i < staged.count; i++)
        is_flushed &= staged.items[i]->is_flushed;
    TRY(is_flushed || txn->store->is_temporary || kv_flush(txn->store->kv, KV_CHUNKS, err));
    for (size_t i = 0; i < staged.count; i++)
        staged.items[i]->is_flushed = true;
    return true;
}

/* Validating */

static bool conflict(const table_shape *shape, const char *what, silt_error *err) {
    error_set(err, SILT_CONFLICT, NO_SPAN, "could not commit: another transaction has %s table \"%s\"", what,
              shape->form->name);
    return silt_hint(err, "Run the transaction again.");
}

/* Checks a draft against the commits that it did not see, and moves it onto the latest shape of its table. */
static bool rebase(store_txn *txn, txn_table *table, const store_state *latest, silt_error *err) {
    const table_draft *old = table->draft;
    table_shape *now = state_find(latest, table->id), *then = state_find(txn->began, table->id);
    int64_t snapshot = txn->began->txn;
    if (now == then)
        return true;
    if (!now || !then)
        return conflict(now ? now : then, now ? "created" : "dropped", err);
    bool has_commits = now->tally.last_change.txn > snapshot;
    if (has_commits && (old->flags & DRAFT_REFORMED || now->reformed_txn > snapshot))
        return conflict(now, "changed", err);
    if (old->flags & DRAFT_REBUILT)
        return true;

    SCOPED(draft_drop) table_draft *draft = draft_copy(old, old->step);
    shape_release(draft->base);
    draft->base = shape_retain(now);
    if (old->flags & DRAFT_REFORMED) {
        shape_set_form(draft_reform(draft), form_retain(old->base->form));
        draft->base->tally = old->base->tally;
    }
    bool has_clash = false;
    if (has_commits)
        TRY(draft_find_clash(draft, now, snapshot, latest->txn, &txn->scratch, &has_clash, err));
    if (!has_clash && old->ended_count && (has_commits || !runs_equal(&now->runs, &then->runs)))
        TRY(draft_find_marks(draft, latest->txn, &txn->arena, &txn->scratch, err));
    if (has_clash || draft->ended_count != old->ended_count)
        return conflict(now, "written the same row of", err);
    txn_install(txn, table, &draft);
    return true;
}

static bool check_depended_on(const store_txn *txn, const txn_table *table, const store_state *latest,
                              silt_error *err) {
    const table_shape *now = table->is_depended_on ? state_find(latest, table->id) : NULL;
    return !now || now->tally.last_change.txn <= txn->began->txn || conflict(now, "changed", err);
}

static bool leave_failed(store_txn *txn) {
    pthread_mutex_lock(&txn->store->lock);
    sequencer_leave(txn);
    pthread_mutex_unlock(&txn->store->lock);
    return false;
}

bool store_enter(store_txn *txn, int64_t time_us, store_stamp *out, silt_error *err) {
    assert(!txn->stamp.txn);
    arena_reset(&txn->scratch);
    SCOPED(state_drop) store_state *latest = NULL;
    if (!stage(txn, err) || !sequencer_enter(txn, time_us, &latest, err))
        return leave_failed(txn);
    for (txn_table *table = txn->tables; table; table = table->next) {
        if (!check_depended_on(txn, table, latest, err) || (table->draft && !rebase(txn, table, latest, err)))
            return leave_failed(txn);
    }
    if (latest != txn->state)
        txn->state = state_retain(latest);
    *out = txn->stamp;
    return true;
}

bool store_has_missed(const store_txn *txn, store_table_id table) {
    const table_shape *now = state_find(txn->state, table);
    return now && now->tally.last_change.txn > txn->began->txn;
}

/* Committing */

static bool check_time(const table_draft *draft, store_stamp stamp, silt_error *err) {
    const table_shape *base = draft->base;
    int64_t last_us = base->tally.last_version_us;
    if (!base->form->layout.keeps_history || !draft_has_rows(draft) || stamp.time_us > last_us)
        return true;
    time_t seconds = floor_divide(last_us, US_PER_SECOND);
    struct tm parts = {0};
    char text[64];
    gmtime_r(&seconds, &parts);
    text[strftime(text, sizeof text, "%Y-%m-%d %H:%M:%S", &parts)] = '\0';
    return silt_fail(err, SILT_BAD_PARAMETER, NO_SPAN,
                     "the commit time must be later than the last commit to table \"%s\", at %s.%06d UTC",
                     base->form->name, text, (int)(last_us - seconds * US_PER_SECOND));
}

static void add_change(commit_ticket *ticket, kv_key key, const void *value, size_t length) {
    silt_arena *arena = &ticket->txn->arena;
    const void *copy = value ? arena_copy(arena, value, length) : NULL;
    ARENA_PUSH(arena, &ticket->txn->attachments, (txn_attachment){key, copy, length});
}

/* A table with new runs gets a new record in the commit's own write, as of the commit before. */
static bool replace_record(commit_ticket *ticket, const txn_table *table, silt_error *err) {
    store_txn *txn = ticket->txn;
    const table_shape *before = state_find(txn->state, table->id), *base = table->draft->base;
    if (before)
        add_segments(&ticket->discarded, &before->runs);
    if (txn->store->is_temporary)
        return true;
    SCOPED(buffer_free) silt_buffer record = {0};
    TRY(!base || record_put_table(&record, base, &base->runs, txn->stamp.txn - 1, err));
    add_change(ticket, meta_key(META_TABLE, table->id), record.data, record.length);
    if (table->draft->flags & DRAFT_ERASES)
        add_change(ticket, meta_key(META_ERASED, 0), "\1", 1);
    return true;
}

/* Does all that can fail. */
static bool prepare_table(commit_ticket *ticket, const txn_table *table, silt_error *err) {
    store_txn *txn = ticket->txn;
    const table_draft *draft = table->draft;
    TRY(!(draft->flags & DRAFT_REBUILT) || replace_record(ticket, table, err));
    if (!draft->base)
        return true;
    TRY(check_time(draft, txn->stamp, err));
    for (size_t i = 0; i < draft->made.count; i++) {
        if (draft->made.items[i]->segment)
            segment_restamp(draft->made.items[i]->segment, draft_stamp(draft, txn->stamp));
    }
    add_staged(&ticket->kept, draft);
    add_segments(&ticket->logged, &draft->removed);
    ticket->weight += commit_weight(draft, txn->store->log_bytes);
    for (size_t i = 0; draft->flags & DRAFT_REFORMED && i < draft->base->runs.count; i++)
        ticket->wants_merges |= draft->base->runs.items[i]->segment != NULL;
    TRY(txn->store->is_temporary || record_put_part(&ticket->record, draft, txn->stamp, &txn->scratch, err));
    return draft_prepare(draft, &txn->scratch, err);
}

static void ticket_free(commit_ticket *ticket) {
    buffer_free(&ticket->record);
    runs_free(&ticket->kept);
    runs_free(&ticket->discarded);
    runs_free(&ticket->logged);
    state_release(ticket->state);
}

static bool refuse(store_txn *txn) {
    pthread_mutex_lock(&txn->store->lock);
    txn->store->refusal_count++;
    pthread_mutex_unlock(&txn->store->lock);
    return leave_failed(txn);
}

bool store_commit(store_txn *txn, silt_error *err) {
    assert(txn->is_entered);
    arena_reset(&txn->scratch);
    SCOPED(ticket_free) commit_ticket ticket = {.txn = txn, .err = err, .weight = COMMIT_WEIGHT};
    commit_header header = {txn->stamp, txn->wall_us, text_view(txn->user, strlen(txn->user)),
                            txn->store->next_table_id};
    record_put_header(&ticket.record, &header);
    if (!stage(txn, err))
        return refuse(txn);
    for (txn_table *table = txn->tables; table; table = table->next) {
        if (table->draft && !prepare_table(&ticket, table, err))
            return refuse(txn);
    }
    ticket.wants_merges |= ticket.kept.count > 0;
    ticket.next_segment_id = txn->store->pool.next_id;

    ticket.state = state_new(txn->state, txn->stamp.txn);
    for (txn_table *table = txn->tables; table; table = table->next) {
        const table_draft *draft = table->draft;
        if (draft)
            state_put(ticket.state, table->id, draft->base ? draft_apply(draft, txn->stamp, &txn->scratch) : NULL);
    }
    commit_list_add(ticket.state, &header);
    return sequencer_commit(&ticket);
}
