/* io/source.h: where rows come from. A source has splits (files, partitions), each with its own order and watermark.
 * A split is read in pieces: claimed one after another, decoded on any threads at once, then settled in order.
 * The runtime calls `claim` for one split from one thread at a time, and likewise `settle`, but the two may overlap. */
#pragma once

#include "base/buffer.h"
#include "io/reader.h"
#include "io/table.h"

typedef struct silt_source silt_source;

/* A job cannot go on from its last commit. */
#define SILT_NEEDS_REBUILD "55000"

/* Where a split of an earlier run stood at its last commit. */
typedef struct {
    const char *bytes; /* As `position` gave them. */
    size_t length;
    bool has_ended; /* It will not be claimed again. */
} source_position;

typedef struct {
    const bool *wanted; /* For each column of the table. */
    silt_reporter *reporter;
    /* May be NULL. The caller applies it, so rows that it would remove may be left unread. It also reads computed
     * columns, which follow the table's. */
    const struct silt_expr *filter;
    bool has_watermark;
    struct store_txn *txn;             /* What a stored table is read in. */
    const struct stored_feed *changes; /* May be NULL. What is read of it, if its changes are followed. */
    bool wants_only_changes;           /* An earlier run has had the rows. */
    struct push_hub *pushes;           /* Where a program feeds its tables. May be NULL. */
    /* When a job resumes: one for each split that the source had. It opens with those splits, in that order, each at
     * its position, or fails if that cannot be. They last until it closes. */
    const source_position *positions;
    size_t position_count;
    bool is_durable; /* The job commits its positions. */
    void **shared;   /* In a job, the same for all its sources, and NULL at first. It is the stored tables'. */
} source_request;

/* The record that is to blame for a failure. What is not known stays empty. */
typedef struct {
    const char *file;
    uint64_t line;
    const char *text;
    size_t text_length;
    source_position position; /* Just before it. */
} source_culprit;

typedef enum { CLAIM_READY, CLAIM_BLOCKED, CLAIM_END } claim_status;

typedef struct {
    claim_status status;
    void *piece;        /* When ready. */
    bool is_last;       /* When ready: the split is known to end with this piece. */
    int wait_fd;        /* When blocked: ask again once this is readable, if it is not -1, */
    int64_t wait_until; /* or at this time of the steady clock, if it is not 0. */
    bool has_backlog;   /* When blocked: not all that was there at the start can be read yet. */
    size_t split_count; /* From the lookout: how many splits there now are. */
} source_claim;

enum { SOURCE_MIDWAY = -1 };

struct silt_source {
    size_t split_count; /* In the order that breaks ties: files go by path. */
    /* Split 0 of a live source may be a lookout: it has no rows and no watermark, and its claims find new splits. */
    bool has_lookout;
    bool is_live;  /* Rows come when they come, so `claim` may answer that it is blocked. */
    bool is_small; /* It has some thousand rows at most, which are not worth a second thread. */

    /* The next piece, of about `size_hint` bytes, allocated in `arena`. Never waits. */
    bool (*claim)(silt_source *source, size_t split, size_t size_hint, silt_arena *arena, source_claim *out,
                  silt_error *err);
    /* Starts decoding a piece, perhaps not for the first time. What it allocates in `arena` may be given up before
     * `settle`. */
    bool (*read)(silt_source *source, void *piece, silt_arena *arena, silt_reader **out, silt_error *err);
    /* Optional. The caller is done with the reader. Keeps in the piece what `settle` needs of it. */
    void (*finish)(silt_source *source, void *piece, silt_reader *reader);
    /* Optional. A piece of a large file guesses where its first record starts. If the guess was wrong this corrects it
     * and returns false, and the piece is read again. Otherwise it counts the piece's skipped rows and returns true.
     * Called under the scheduler's lock, so it is quick. */
    bool (*settle)(silt_source *source, size_t split, void *piece);
    /* Optional. Puts the file and line before the error of a settled piece that failed, if a row was to blame. */
    void (*locate)(silt_source *source, void *piece, silt_error *err);
    /* Optional. Describes that row, and says whether there is one. */
    bool (*name_culprit)(silt_source *source, void *piece, silt_arena *arena, source_culprit *out);
    /* Optional. The file of a piece or, if that is NULL, of a split, as a user knows it. It may be NULL, and lasts as
     * long as the source. Called under the scheduler's lock. */
    const char *(*name_file)(silt_source *source, size_t split, const void *piece);
    /* Optional. Appends where the split stands after a settled piece or, if that is NULL, where it stood when it was
     * opened or found. This is a stored format. Read on from there, the split must give the same rows in the same
     * order, though its pieces may differ. Called under the scheduler's lock, while later pieces are claimed.
     * Without it a live source goes on with whatever comes, and a job commits nothing while part-way through another.
     */
    void (*position)(silt_source *source, size_t split, const void *piece, silt_buffer *out);
    /* Optional. This position of the split is now durable, and no earlier one will be asked for. Called without the
     * lock, while later pieces are claimed. */
    void (*committed)(silt_source *source, size_t split, const char *position, size_t length);
    /* Optional, and given together, by a source that follows the store. Both are called under the scheduler's lock.
     * `shipped` is told of each piece as it goes into a step. `reached` then gives the commit that the steps so far
     * hold all changes up to, or 0 for none; or SOURCE_MIDWAY if they end within one, which is no commit point. */
    void (*shipped)(silt_source *source, const void *piece);
    int64_t (*reached)(silt_source *source);
    void (*close)(silt_source *source); /* Optional. */
};
