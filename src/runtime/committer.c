#include "runtime/committer.h"

#include "base/clock.h"
#include "base/hash.h"
#include "plan/fingerprint.h"
#include "plan/followed.h"
#include "runtime/stage_record.h"
#include "state/archive.h"
#include "store/follow.h"

/* An idle job shows its rows early, but spends no more than a fifth of its time on that. */
#define LEAST_IDLE_GAP_US (50 * US_PER_MS)
enum { IDLE_GAP_PER_COMMIT = 4 };

typedef enum { PHASE_RUNNING, PHASE_DRAINING, PHASE_SAVING, PHASE_COMMITTING } commit_phase;

typedef struct {
    pipeline *owner;
    uint64_t fingerprint;
} kept_heap;

typedef struct {
    const vertex *end;
    uint64_t fingerprint;
    silt_buffer pending, committed;
} kept_sink;

struct committer {
    job_parts parts;
    job_keeper *keeper;
    state_archive *archive; /* NULL if nothing is saved. */
    uint64_t *stage_fingerprints;
    VECTOR(kept_heap) heaps;
    VECTOR(kept_sink) sinks;

    commit_phase phase;
    int64_t started_us, due_us, idle_due_us;
    bool is_requested;
    size_t next_task, task_count, finished_tasks;

    /* Of the commit point that is under way. */
    job_commit point;
    silt_buffer record;
    bool has_news; /* Otherwise it is only for sinks that finish files by the clock, and may come to nothing. */
};

/* Opening */

static void committer_close(void *untyped) {
    committer *self = untyped;
    archive_close(&self->archive);
    for (size_t i = 0; i < self->sinks.count; i++) {
        buffer_free(&self->sinks.items[i].pending);
        buffer_free(&self->sinks.items[i].committed);
    }
    buffer_free(&self->record);
}

/* What an operator keeps also depends on the labels that its rows have, and that those after it need. */
static uint64_t fingerprint_of(const committer *self, const vertex *root, const uint64_t *of_nodes) {
    bool is_live = feeder_is_live(self->parts.feeder);
    uint64_t hash = hash_word(of_nodes[root->node->id], (uint64_t)root->group_count);
    hash = hash_word(hash, (uint64_t)(root->emits_watermarks | root->emits_places << 1 | is_live << 2));
    for (int i = 0; i < root->input_count; i++)
        hash = hash_word(hash, root->inputs[i].is_ordered);
    return hash;
}

static bool refuse_change(const vertex *root, silt_error *err) {
    if (root->sink)
        error_set(err, SILT_NEEDS_REBUILD, NO_SPAN,
                  "the query has changed, and the rows that \"%s\" has are the old one's",
                  root->node->sink_table ? root->node->sink_table->name : "the result");
    else
        error_set(err, SILT_NEEDS_REBUILD, NO_SPAN,
                  "the job has changed, and its %s would lack the rows that were read before", root->type->name);
    return job_record_suggest_rebuild(err);
}

static bool open_stage(committer *self, stage *opened, uint64_t fingerprint, job_record *record, silt_arena *arena,
                       silt_error *err) {
    const record_part *part = job_record_claim(record, PART_STAGE, fingerprint);
    TRY(!part || stage_restore(opened, part->body, err));
    for (int group = 0; group < opened->root->group_count; group++) {
        kept_heap kept = {opened->instances[group].pipeline, hash_word(fingerprint, (uint64_t)group)};
        if (!pipeline_heap(kept.owner))
            break;
        ARENA_PUSH(arena, &self->heaps, kept);
        if (part && archive_has(self->archive, kept.fingerprint))
            TRY(archive_load(self->archive, kept.fingerprint, pipeline_heap(kept.owner), err));
        else if (feeder_has_begun(self->parts.feeder))
            return refuse_change(opened->root, err);
    }
    return true;
}

static bool open_stages(committer *self, const uint64_t *of_nodes, job_record *record, silt_arena *arena,
                        silt_error *err) {
    if (!record)
        archive_drop(self->keeper->txn, self->keeper->owner);
    TRY(archive_open(self->keeper->txn, self->keeper->owner, ARCHIVE_LARGE_COMMITS, &self->archive, err));
    const stage_list *stages = &self->parts.stages;
    self->stage_fingerprints = ARENA_ARRAY(arena, uint64_t, stages->count);
    for (size_t s = 0; s < stages->count; s++) {
        self->stage_fingerprints[s] = fingerprint_of(self, stages->items[s]->root, of_nodes);
        TRY(open_stage(self, stages->items[s], self->stage_fingerprints[s], record, arena, err));
    }
    return true;
}

/* A sink that is only appended to may go on with the rows of another query. */
static bool check_sink(const committer *self, kept_sink *sink, job_record *record, silt_error *err) {
    const record_part *part = job_record_claim(record, PART_SINK, sink->end->sink->identity);
    field_reader body = part ? part->body : (field_reader){0};
    bool is_same = part && fields_take(&body) == sink->fingerprint;
    if (part) {
        field_reader pending = fields_take_bytes(&body);
        TRY(job_record_check(&body, err));
        buffer_append(&sink->committed, pending.bytes, pending.length);
    }
    if (is_same || !self->parts.feeder || !feeder_has_begun(self->parts.feeder) || sink->end->node->only_appends)
        return true;
    return refuse_change(sink->end, err);
}

/* What the old job had written or was holding must have a place in the new. */
static bool check_nothing_is_lost(const job_record *record, silt_error *err) {
    for (size_t i = 0; record && i < record->parts.count; i++) {
        const record_part *part = &record->parts.items[i];
        field_reader body = part->body;
        if (part->is_claimed || (part->kind != PART_STAGE && part->kind != PART_SINK))
            continue;
        if (part->kind == PART_SINK)
            fields_take(&body);
        if (part->kind == PART_STAGE ? stage_record_holds_rows(body) : fields_take_bytes(&body).length > 0) {
            error_set(err, SILT_NEEDS_REBUILD, NO_SPAN, "the job has changed, and would lose rows that it was holding");
            return job_record_suggest_rebuild(err);
        }
    }
    return true;
}

static bool resume(committer *self, job_record *record, silt_arena *arena, silt_error *err) {
    const uint64_t *of_nodes = dataflow_fingerprints(self->parts.dataflow, arena);
    if (self->parts.feeder)
        TRY(open_stages(self, of_nodes, record, arena, err));
    for (size_t i = 0; i < self->sinks.count; i++) {
        kept_sink *sink = &self->sinks.items[i];
        sink->fingerprint = of_nodes[sink->end->node->inputs[0].node->id];
        TRY(check_sink(self, sink, record, err));
    }
    TRY(check_nothing_is_lost(record, err));
    for (size_t i = 0; i < self->sinks.count; i++) {
        silt_buffer *committed = &self->sinks.items[i].committed;
        silt_sink *sink = self->sinks.items[i].end->sink->sink;
        TRY(!sink->recover || sink->recover(sink, buffer_string(committed), committed->length, err));
    }
    return true;
}

bool committer_open(const job_parts *parts, job_record *record, silt_arena *arena, committer **out, silt_error *err) {
    committer *self = ARENA_NEW(arena, committer);
    *self = (committer){.parts = *parts, .keeper = parts->options->keeper};
    arena_defer(arena, committer_close, self);
    self->due_us = clock_steady_us() + self->keeper->interval_us;
    self->point = (job_commit){.rows_read = record ? record->rows_read : 0, .watermark = WATERMARK_NONE};
    for (size_t v = 0; v < parts->graph->vertices.count; v++) {
        if (parts->graph->vertices.items[v]->sink)
            ARENA_PUSH(arena, &self->sinks, (kept_sink){parts->graph->vertices.items[v]});
    }
    *out = self;
    return !self->keeper->is_durable || resume(self, record, arena, err);
}

/* When. The sinks are only looked at while no step is under way. */

void committer_request(committer *self) {
    self->is_requested = true;
}

static bool has_news(const committer *self) {
    bool has_any = self->is_requested || feeder_has_news(self->parts.feeder);
    for (size_t i = 0; i < self->sinks.count; i++)
        has_any |= self->sinks.items[i].end->sink->has_news;
    return has_any;
}

/* What a sink in the store has pending is only a note for its next run. */
static bool publishes(const kept_sink *kept) {
    return !kept->end->sink->sink->use_txn;
}

static bool has_cause(const committer *self) {
    bool has_any = has_news(self);
    for (size_t i = 0; i < self->sinks.count; i++)
        has_any |= publishes(&self->sinks.items[i]) && self->sinks.items[i].committed.length > 0;
    return has_any;
}

bool committer_holds_steps(committer *self, bool is_at_rest) {
    if (self->phase != PHASE_RUNNING)
        return true;
    int64_t now_us = clock_steady_us();
    if ((now_us < self->due_us && !self->is_requested) || feeder_has_shipped_all(self->parts.feeder))
        return false;
    if (!(is_at_rest ? has_cause(self) : feeder_has_news(self->parts.feeder)) || !feeder_can_save(self->parts.feeder))
        return false;
    self->phase = PHASE_DRAINING;
    self->started_us = now_us;
    return true;
}

int64_t committer_hasten(committer *self) {
    if (self->phase != PHASE_RUNNING || !has_cause(self) || !feeder_can_save(self->parts.feeder))
        return INT64_MAX;
    for (size_t i = 0; feeder_is_live(self->parts.feeder) && i < self->sinks.count; i++) {
        const sink_spec *spec = self->sinks.items[i].end->sink;
        if (spec->has_news && spec->sink->use_txn)
            self->due_us = MIN(self->due_us, self->idle_due_us);
    }
    return self->due_us;
}

/* How */

static void start_record(committer *self, bool has_ended) {
    self->record.length = 0;
    if (self->keeper->is_durable)
        job_record_start(&self->record,
                         &(job_record){self->parts.options->key_groups, has_ended, self->point.rows_read});
}

static void begin_point(committer *self, bool is_last) {
    feeder *reader = self->parts.feeder;
    bool has_ended = is_last && feeder_has_ended(reader);
    self->has_news = has_news(self) || is_last;
    self->is_requested = false;
    feeder_take_news(reader);
    self->point = (job_commit){.has_ended = has_ended,
                               .is_last = is_last,
                               .rows_read = feeder_rows_shipped(reader),
                               .watermark = feeder_progress(reader).watermark,
                               .followed_txn = feeder_followed(reader),
                               .is_whole = feeder_is_whole(reader)};
    start_record(self, has_ended);
    if (has_ended)
        archive_close(&self->archive);
    if (self->archive)
        feeder_save(reader, &self->record);
    self->next_task = self->finished_tasks = 0;
    self->task_count = 1 + (self->archive && self->has_news ? self->heaps.count : 0);
    self->phase = PHASE_SAVING;
}

bool committer_start_task(committer *self, commit_task *task) {
    if (self->phase == PHASE_DRAINING)
        begin_point(self, false);
    if (self->phase != PHASE_SAVING)
        return false;
    if (self->next_task < self->task_count) {
        size_t number = self->next_task++;
        *task = number == 0 ? (commit_task){COMMIT_TASK_PREPARE} : (commit_task){COMMIT_TASK_SAVE, number - 1};
        return true;
    }
    if (self->finished_tasks < self->task_count)
        return false;
    self->phase = PHASE_COMMITTING;
    *task = (commit_task){COMMIT_TASK_COMMIT};
    return true;
}

static bool prepare_sinks(committer *self, bool in_store, silt_error *err) {
    for (size_t i = 0; i < self->sinks.count; i++) {
        kept_sink *kept = &self->sinks.items[i];
        sink_spec *spec = kept->end->sink;
        if (in_store != (spec->sink->use_txn != NULL))
            continue;
        kept->pending.length = 0;
        spec->has_news = false;
        TRY(!spec->sink->prepare ||
            spec->sink->prepare(spec->sink, spec->watermark, self->point.is_last, &kept->pending, err));
    }
    return true;
}

static bool pending_has_changed(const committer *self) {
    for (size_t i = 0; i < self->sinks.count; i++) {
        const kept_sink *sink = &self->sinks.items[i];
        if (!publishes(sink))
            continue;
        if (sink->pending.length != sink->committed.length ||
            (sink->pending.length && memcmp(sink->pending.data, sink->committed.data, sink->pending.length) != 0))
            return true;
    }
    return false;
}

/* Has the store keep what the job has yet to read of the tables that it follows. */
static void move_pin(const committer *self) {
    SCOPED(arena_free) silt_arena arena = {0};
    const feed_tables tables = feed_tables_of(self->parts.dataflow, &arena);
    if (self->point.followed_txn > 0)
        store_save_pin(self->keeper->txn, self->keeper->owner, tables.items, self->point.has_ended ? 0 : tables.count,
                       self->point.followed_txn);
}

static bool finish_record(committer *self, silt_error *err) {
    move_pin(self);
    SCOPED(buffer_free) silt_buffer body = {0};
    for (size_t s = 0; self->archive && s < self->parts.stages.count; s++) {
        stage_save(self->parts.stages.items[s], &body);
        job_record_add(&self->record, PART_STAGE, self->stage_fingerprints[s], &body);
        body.length = 0;
    }
    for (size_t i = 0; i < self->sinks.count; i++) {
        const kept_sink *sink = &self->sinks.items[i];
        fields_put(&body, sink->fingerprint);
        fields_put_bytes(&body, sink->pending.data, sink->pending.length);
        job_record_add(&self->record, PART_SINK, sink->end->sink->identity, &body);
        body.length = 0;
    }
    if (self->archive)
        return archive_attach(self->archive, self->keeper->txn, "", 0, err);
    archive_drop(self->keeper->txn, self->keeper->owner);
    return true;
}

static bool call_keeper(committer *self, job_commit point, silt_error *err) {
    if (self->keeper->is_durable)
        TRY(finish_record(self, err));
    point.record = self->record.data;
    point.record_length = self->record.length;
    TRY(self->keeper->commit(self->keeper, &point, err));
    for (size_t i = 0; i < self->sinks.count; i++) {
        silt_sink *sink = self->sinks.items[i].end->sink->sink;
        TRY(!sink->use_txn || sink->use_txn(sink, self->keeper->txn, err));
    }
    return true;
}

static bool commit_sinks(committer *self, silt_error *err) {
    for (size_t i = 0; i < self->sinks.count; i++) {
        kept_sink *kept = &self->sinks.items[i];
        silt_sink *sink = kept->end->sink->sink;
        TRY(!sink->commit || sink->commit(sink, buffer_string(&kept->pending), kept->pending.length, err));
        kept->committed.length = 0;
        buffer_append(&kept->committed, kept->pending.data, kept->pending.length);
        kept->pending.length = 0;
    }
    return true;
}

/* Says that an ended job has nothing left to publish. */
static bool confirm_end(committer *self, silt_error *err) {
    self->point.has_ended = self->point.is_last = true;
    start_record(self, true);
    return call_keeper(self, self->point, err);
}

static bool commit(committer *self, silt_error *err) {
    if (!self->has_news && !pending_has_changed(self))
        return true;
    TRY(self->has_news || prepare_sinks(self, true, err));
    bool must_publish = false;
    for (size_t i = 0; self->keeper->is_durable && i < self->sinks.count; i++)
        must_publish |= publishes(&self->sinks.items[i]) && self->sinks.items[i].pending.length > 0;
    job_commit point = self->point;
    point.has_ended &= !must_publish;
    TRY(call_keeper(self, point, err) && commit_sinks(self, err));
    if (self->point.has_ended)
        return point.has_ended || confirm_end(self, err);
    if (!self->keeper->is_durable)
        return true;
    SCOPED(arena_free) silt_arena arena = {0};
    job_record written;
    TRY(job_record_read(self->record.data, self->record.length, &arena, &written, err));
    feeder_acknowledge(self->parts.feeder, &written);
    return true;
}

bool committer_run_task(committer *self, const commit_task *task, silt_error *err) {
    if (task->kind == COMMIT_TASK_PREPARE)
        return prepare_sinks(self, false, err) && (!self->has_news || prepare_sinks(self, true, err));
    if (task->kind == COMMIT_TASK_COMMIT)
        return commit(self, err);
    const kept_heap *heap = &self->heaps.items[task->heap];
    return archive_save(self->archive, heap->fingerprint, pipeline_heap(heap->owner), err);
}

void committer_finish_task(committer *self, const commit_task *task) {
    self->finished_tasks++;
    if (task->kind != COMMIT_TASK_COMMIT)
        return;
    int64_t now_us = clock_steady_us();
    int64_t taken_us = now_us - self->started_us;
    self->phase = PHASE_RUNNING;
    /* However slow commits are, the job gets some time of its own. */
    self->due_us = MAX(self->started_us + self->keeper->interval_us, now_us + taken_us / 2);
    self->idle_due_us = now_us + MAX(LEAST_IDLE_GAP_US, IDLE_GAP_PER_COMMIT * taken_us);
}

bool committer_finish(committer *self, silt_error *err) {
    if (!self->parts.feeder)
        return confirm_end(self, err);
    if (!feeder_has_ended(self->parts.feeder) && !feeder_can_save(self->parts.feeder))
        return true;
    begin_point(self, true);
    for (commit_task task; committer_start_task(self, &task); committer_finish_task(self, &task))
        TRY(committer_run_task(self, &task, err));
    return true;
}
