/* A stored table as a live source of a job. All the job's scans read the same commit, in a *round*. The next round
 * begins when this one has gone into steps, so commits keep their order across tables, and some step ends between. */
#include "table/change_set.h"

#include "store/follow.h"
#include "store/segment/bytes.h"
#include "table/source_parts.h"

#include <pthread.h>
#include <stdatomic.h>

typedef struct follow_group follow_group;

typedef struct {
    silt_source source;
    follow_group *group;
    const stored_read *read;
    const bool *wanted;
    store_pin *pin;
    int64_t resumed_txn; /* 0 if it has given nothing. */
    change_set set;      /* Of the round. */
    size_t claimed;
} followed_source;

struct follow_group {
    silt_store *store;
    bool is_durable;
    size_t open_count;
    VECTOR(followed_source *) sources;
    feed_tables tables;
    int64_t opened_txn; /* The latest commit when the last source had its pin. */

    pthread_mutex_t lock; /* For what follows, and the sources' rounds. */
    int64_t checked_txn;  /* The tables had not been altered by then. */
    int64_t position;     /* The round's commit. 0 before the first. */
    size_t round_pieces, unclaimed;
    bool may_overlap; /* The next round need not wait for this one. */
    store_txn *txn;
    feed_backlog *backlog;
    silt_arena round_arena;

    _Atomic size_t unshipped;
    _Atomic int64_t idle_txn; /* All had been shipped when this was the latest commit. */
    size_t shipped_of_round;  /* These two are under the scheduler's lock. */
    int64_t shipped_txn;
};

typedef struct {
    change_set set;
    size_t index, round_pieces;
    int64_t commit;
} followed_piece;

static void move_pins(const follow_group *group, int64_t after) {
    for (size_t i = 0; i < group->sources.count; i++)
        store_pin_move(group->sources.items[i]->pin, after);
}

static bool begin_round(follow_group *group, feed_kind kind, int64_t commit, silt_error *err) {
    const stored_feed feed = {kind, {commit}, group->backlog};
    group->position = commit;
    group->round_pieces = 0;
    for (size_t i = 0; i < group->sources.count; i++) {
        followed_source *source = group->sources.items[i];
        source->claimed = 0;
        TRY(change_set_open(source->read, source->wanted, group->txn, &feed, &group->round_arena, &source->set, err));
        group->round_pieces += source->set.piece_count;
        if (source->set.piece_count && group->sources.count > 1)
            store_pin_wake(source->pin);
    }
    group->unclaimed = group->round_pieces;
    group->unshipped += group->round_pieces;
    group->may_overlap = group->sources.count == 1 && group->sources.items[0]->set.held.row_count;
    return true;
}

/* A new or a dropped column does no harm unless it is read, which change_set_open finds out. */
static bool take_snapshot(follow_group *group, silt_error *err) {
    store_end(&group->txn);
    group->txn = store_begin(group->store, NULL);
    for (size_t i = 0; i < group->sources.count; i++) {
        const stored_read *read = group->sources.items[i]->read;
        const unsigned events = store_events_since(group->txn, read->stored->id, group->checked_txn);
        if (events & STORE_WAS_ALTERED)
            backlog_free(&group->backlog);
        const bool is_harmless = !read->mapped && !(events & STORE_WAS_REWRITTEN) && (events & STORE_WAS_ALTERED);
        if (!is_harmless && !feed_check_followed(read, group->txn, group->checked_txn, err))
            return silt_hint(err, "REBUILD JOB reads it anew.");
    }
    group->checked_txn = store_snapshot(group->txn);
    if (!group->backlog)
        group->backlog = backlog_new(group->tables);
    return true;
}

/* A source's position is that of its own last piece, and all of that piece's round was committed with it. */
static bool start(follow_group *group, silt_error *err) {
    for (size_t i = 0; i < group->sources.count; i++)
        group->position = MAX(group->position, group->sources.items[i]->resumed_txn);
    group->idle_txn = group->position;
    const int64_t first = group->checked_txn = group->position ? group->position : group->opened_txn;
    move_pins(group, first);
    TRY(take_snapshot(group, err));
    return group->position || begin_round(group, FEED_ROWS_AT, first, err);
}

/* Begins the next round that has pieces, if there is one and it is time. */
static bool advance(follow_group *group, silt_error *err) {
    TRY(group->backlog || start(group, err));
    while (!group->unclaimed && (!group->unshipped || group->may_overlap)) {
        arena_reset(&group->round_arena);
        store_stamp next = {0};
        TRY(!group->txn || backlog_next(group->backlog, group->txn, group->position, &next, err));
        if (!next.txn) {
            group->position = MAX(group->position, group->checked_txn);
            if (!group->is_durable)
                move_pins(group, group->position);
            TRY(take_snapshot(group, err) && backlog_next(group->backlog, group->txn, group->position, &next, err));
        }
        if (!next.txn) {
            if (!group->unshipped)
                group->idle_txn = group->checked_txn;
            store_end(&group->txn);
            break;
        }
        TRY(begin_round(group, FEED_COMMIT, next.txn, err));
    }
    return true;
}

static bool take_piece(followed_source *source, silt_arena *arena, source_claim *out, silt_error *err) {
    follow_group *group = source->group;
    pthread_mutex_lock(&group->lock);
    const bool is_well = advance(group, err);
    if (is_well && source->claimed < source->set.piece_count) {
        followed_piece piece = {source->set, source->claimed++, group->round_pieces, group->position};
        if (piece.set.held.row_count)
            change_set_own(&piece.set, arena);
        group->unclaimed--;
        *out = (source_claim){CLAIM_READY, arena_copy(arena, &piece, sizeof piece), .wait_fd = -1};
    }
    pthread_mutex_unlock(&group->lock);
    return is_well;
}

static bool claim_piece(silt_source *base, size_t split, size_t size_hint, silt_arena *arena, source_claim *out,
                        silt_error *err) {
    (void)split;
    (void)size_hint;
    followed_source *source = (followed_source *)base;
    *out = (source_claim){.status = CLAIM_BLOCKED, .wait_fd = store_pin_watch(source->pin)};
    return take_piece(source, arena, out, err);
}

static bool read_piece(silt_source *base, void *untyped, silt_arena *arena, silt_reader **out, silt_error *err) {
    (void)base;
    const followed_piece *piece = untyped;
    return change_set_read(&piece->set, piece->index, arena, out, err);
}

static void note_shipped(silt_source *base, const void *untyped) {
    const followed_source *source = (followed_source *)base;
    const followed_piece *piece = untyped;
    follow_group *group = source->group;
    if (++group->shipped_of_round == piece->round_pieces) {
        group->shipped_of_round = 0;
        group->shipped_txn = piece->commit;
    }
    if (--group->unshipped == 0)
        store_pin_wake(source->pin);
}

static int64_t reached(silt_source *base) {
    const follow_group *group = ((followed_source *)base)->group;
    const int64_t idle_txn = group->idle_txn;
    return group->shipped_of_round ? SOURCE_MIDWAY : MAX(group->shipped_txn, idle_txn);
}

/* The format is one signed varint: a commit's number. */
static void put_position(silt_source *base, size_t split, const void *piece, silt_buffer *out) {
    (void)split;
    chunk_put_signed(out, piece ? ((const followed_piece *)piece)->commit : ((followed_source *)base)->resumed_txn);
}

static void note_committed(silt_source *base, size_t split, const char *position, size_t length) {
    (void)split;
    chunk_reader in = chunk_reader_of(position, length);
    const int64_t commit = chunk_take_signed(&in);
    if (commit)
        move_pins(((followed_source *)base)->group, commit);
}

static void close_source(silt_source *base) {
    followed_source *source = (followed_source *)base;
    follow_group *group = source->group;
    store_pin_free(&source->pin);
    if (--group->open_count)
        return;
    arena_free(&group->round_arena);
    backlog_free(&group->backlog);
    store_end(&group->txn);
    pthread_mutex_destroy(&group->lock);
    free(group->sources.items);
    free(group->tables.items);
    free(group);
}

static follow_group *join_group(followed_source *source, const source_request *request) {
    follow_group *group = *request->shared;
    if (!group) {
        group = *request->shared = memory_new(sizeof *group);
        group->store = store_of(request->txn);
        group->is_durable = request->is_durable;
        pthread_mutex_init(&group->lock, NULL);
    }
    SCOPED(store_end) store_txn *latest = store_begin(group->store, NULL);
    group->opened_txn = store_snapshot(latest);
    group->open_count++;
    VECTOR_PUSH(&group->sources, source);
    bool is_new = true;
    for (size_t i = 0; i < group->tables.count; i++)
        is_new &= group->tables.items[i] != source->read->stored->id;
    if (is_new)
        VECTOR_PUSH(&group->tables, source->read->stored->id);
    return group;
}

bool read_open_followed(const stored_read *read, const source_request *request, silt_arena *arena, silt_source **out,
                        silt_error *err) {
    if (!request->txn || !request->shared)
        return silt_fail(err, SILT_UNSUPPORTED, read->table.at, "table \"%s\" cannot be followed here",
                         read->table.name);
    followed_source *source = ARENA_NEW(arena, followed_source);
    source->source = (silt_source){.split_count = 1,
                                   .is_live = true,
                                   .claim = claim_piece,
                                   .read = read_piece,
                                   .position = put_position,
                                   .committed = note_committed,
                                   .shipped = note_shipped,
                                   .reached = reached,
                                   .close = close_source};
    source->read = read;
    source->wanted = request->wanted;
    if (request->position_count) {
        chunk_reader in = chunk_reader_of(request->positions->bytes, request->positions->length);
        source->resumed_txn = chunk_take_signed(&in);
        if (!chunk_is_finished(&in) || source->resumed_txn < 0)
            return silt_fail(err, SILT_DAMAGED, NO_SPAN, "the job's position in table \"%s\" is damaged",
                             read->table.name);
    }
    TRY(store_pin_new(store_of(request->txn), &read->stored->id, 1, &source->pin, err));
    source->group = join_group(source, request);
    *out = &source->source;
    return true;
}
