/* What a job does at a commit point. */
#include "session/job/runner.h"

#include "base/deadline.h"
#include "kv/room.h"
#include "session/commit.h"

#include <fcntl.h>
#include <sys/statvfs.h>
#include <unistd.h>

/* A disk is nearly full when less than this share of it is free, and less than this many bytes, beside the room
 * that it takes to write at all, as DROP must. */
enum { SPARE_SHARE = 8, MOST_SPARE_BYTES = 256 << 20, BALLAST_BYTES = 512 << 10 };
enum { SHORT_HALVES = 2, ENOUGH_HALVES = 3, CLOSE_HALVES = 10 };
#define ROOM_POLL_US (200 * US_PER_MS)

/* Whether less than `halves` halves of the spare room are free. The log is rewritten twice: by RocksDB, and as
 * segments. */
static bool has_less_room(const live_job *job, uint64_t halves) {
    silt_kv *kv = store_kv(job->database->store);
    const char *folder = kv_scratch_folder(kv);
    struct statvfs disk;
    if (!folder || statvfs(folder, &disk) != 0)
        return false;
    uint64_t spare = MIN((uint64_t)disk.f_blocks * disk.f_frsize / SPARE_SHARE, (uint64_t)MOST_SPARE_BYTES);
    return (uint64_t)disk.f_bavail * disk.f_frsize < 2 * kv_room_to_reopen(kv) + spare * halves / 2;
}

bool keeper_lacks_room(const live_job *job, bool was_short) {
    return has_less_room(job, was_short ? ENOUGH_HALVES : SHORT_HALVES);
}

/* The store's own upkeep may use up the room that pausing has left. */
static void lay_ballast(const live_job *job) {
    job_board *board = job->database->jobs;
    if (board->ballast >= 0)
        return;
    int file = open(kv_scratch_folder(store_kv(job->database->store)), O_TMPFILE | O_WRONLY | O_CLOEXEC, S_IWUSR);
    if (file >= 0 && (posix_fallocate(file, 0, BALLAST_BYTES) != 0 ||
                      !atomic_compare_exchange_strong(&board->ballast, &(int){-1}, file)))
        close(file);
}

/* Close to the limit, commits come often, so that none is too large for what is left. */
void keeper_watch_room(void *context) {
    live_job *job = context;
    uint64_t rows_read = job_get_progress(job->run).rows_read;
    bool has_moved = rows_read != job->watched_rows;
    job->watched_rows = rows_read;
    if (!has_less_room(job, CLOSE_HALVES))
        return;
    if (has_moved)
        lay_ballast(job);
    if (has_moved || keeper_lacks_room(job, false))
        job_request_commit(job->run);
}

/* While that still fits, turns the log into files, so that a later write needs little room. */
static void flush_log(const live_job *job) {
    silt_kv *kv = store_kv(job->database->store);
    silt_error ignored; /* The next write meets it again. */
    (void)!(kv_flush(kv, KV_LOG, &ignored) && kv_flush(kv, KV_META, &ignored));
}

void keeper_park(live_job *job, bool lacks_room) {
    if (lacks_room) {
        flush_log(job);
        lacks_room = keeper_lacks_room(job, false);
    }
    job_board *board = job->database->jobs;
    const bool lacked_room = lacks_room;
    if (lacks_room)
        report_notice(job->options.reporter, "job \"%s\" is paused, as %s. It goes on when there is room.", job->name,
                      JOB_DISK_PROBLEM);
    pthread_mutex_lock(&board->lock);
    while ((job->must_pause || lacks_room) && !job->must_stop) {
        if (!job->is_parked)
            pthread_cond_broadcast(&board->change);
        job->is_parked = true;
        job->lacks_room = lacks_room;
        deadline_wait(&board->change, &board->lock, lacks_room ? clock_steady_us() + ROOM_POLL_US : INT64_MAX);
        lacks_room = lacks_room && keeper_lacks_room(job, true);
    }
    job->is_parked = job->lacks_room = false;
    pthread_mutex_unlock(&board->lock);
    if (lacked_room && !lacks_room)
        report_notice(job->options.reporter, "job \"%s\" goes on, as the disk has room again", job->name);
}

typedef struct {
    const live_job *job;
    store_txn *txn;
    record_change change;
    const void *context;
} record_update;

/* In the sequencer, where the latest record is seen, and nothing can conflict. */
static bool update_record(void *context, store_stamp stamp, silt_error *err) {
    (void)stamp;
    const record_update *update = context;
    SCOPED(arena_free) silt_arena arena = {0};
    job_entry record;
    TRY(job_entry_read(update->txn, update->job->id, &arena, &record, err));
    if (record.token != update->job->token)
        return silt_fail(err, SILT_CANCELED, NO_SPAN, "the job has been dropped or rebuilt");
    update->change(update->txn, &record, update->context);
    return job_entry_write(update->txn, &record, err);
}

static commit_request request_for(const record_update *update) {
    commit_request request = {update->txn, update->job->user, .entered = update_record, .context = (void *)update,
                              .options = update->job->options};
    request.options.keeper = NULL;
    request.options.txn = NULL;
    return request;
}

bool keeper_change_record(const live_job *job, record_change change, const void *context, silt_error *err) {
    record_update update = {job, store_begin(job->database->store, &(store_txn_options){job->user}), change, context};
    commit_request request = request_for(&update);
    bool is_done = database_commit(job->database, &request, NULL, err);
    store_end(&update.txn);
    return is_done;
}

typedef struct {
    const live_job *job;
    const job_commit *point;
    record_facts report;
    int64_t reached;
    bool lacks_room;
} progress;

static void note_progress(store_txn *txn, job_entry *record, const void *context) {
    (void)txn;
    const progress *made = context;
    /* A job that goes on reads the files that it listed at its start. */
    if (!record->checkpoint.length)
        record->fingerprint.input = made->job->fingerprint.input;
    record->fingerprint.plan = made->job->fingerprint.plan;
    record->process = made->job->database->jobs->process;
    record->checkpoint = (record_facts){made->point->record, made->point->record_length};
    record->report = made->report;
    record->rows_read = made->point->rows_read;
    record->committed_us = clock_wall_us();
    record->reached = made->reached;
    record->problem = made->lacks_room ? JOB_DISK_PROBLEM : NULL;
    if (!made->point->has_ended)
        return;
    record->state = JOB_FINISHED;
    record->checkpoint = (record_facts){0};
}

/* Under its watcher's silt.commit_time, a commit of rows takes the time that the watcher's next one would. */
static bool take_import_time(live_job *job, int64_t *time_us) {
    size_t written_count = 0;
    store_written_tables(job->keeper.txn, &written_count);
    job_board *board = job->database->jobs;
    pthread_mutex_lock(&board->lock);
    job_client *client = job->watcher && written_count ? job->watcher->client : NULL;
    *time_us = client ? client->import_us : INT64_MIN;
    if (client && *time_us != INT64_MIN)
        *time_us += client->imported++;
    pthread_mutex_unlock(&board->lock);
    return *time_us != INT64_MIN;
}

static bool commit_stretch(live_job *job, progress *made, silt_error *err) {
    SCOPED(arena_free) silt_arena arena = {0};
    job_report report = job_report_take(job->run, job->dataflow.node_count, &job->earlier, &arena);
    made->report = job_report_encode(&report, &arena);
    record_update update = {job, job->keeper.txn, note_progress, made};
    commit_request request = request_for(&update);
    request.tables = job->staging.tables.items;
    request.table_count = job->staging.tables.count;
    request.has_time = take_import_time(job, &request.time_us);
    return database_commit(job->database, &request, NULL, err);
}

static void note_commit(live_job *job, const progress *made) {
    job_board *board = job->database->jobs;
    job->has_committed = true;
    pthread_mutex_lock(&board->lock);
    job->keeper.needs_whole = false;
    job->reached = made->reached;
    pthread_cond_broadcast(&board->change);
    pthread_mutex_unlock(&board->lock);
}

bool keeper_commit(job_keeper *keeper, const job_commit *point, silt_error *err) {
    live_job *job = (live_job *)keeper;
    progress made = {job, point, .reached = point->has_ended ? INT64_MAX : point->is_whole ? point->followed_txn : 0};
    made.lacks_room = !point->is_last && keeper_lacks_room(job, false);
    bool is_done = commit_stretch(job, &made, err);
    store_end(&keeper->txn);
    store_end(&job->staging.replaced);
    if (is_done)
        note_commit(job, &made);
    if (is_done && !point->is_last)
        keeper_park(job, made.lacks_room);
    keeper->txn = store_begin(job->database->store, &(store_txn_options){job->user});
    return is_done;
}
