/* Rows are numbered from the start of the stream, and lie in chunks. A chunk is only ever added to, so readers use its
 * first rows without the lock while later ones are written. */
#include "connector/push/stream.h"

#include "base/deadline.h"
#include "base/queue.h"

#include <errno.h>
#include <stdatomic.h>
#include <sys/eventfd.h>
#include <unistd.h>

enum { CHUNK_ROWS = 4096, BACKLOG_BYTES = 64 << 20, CHUNK_TEXT_BYTES = 1 << 20 };

typedef struct {
    atomic_size_t holders;
    silt_arena arena, text;
    silt_batch rows;
    uint64_t first;
} chunk;

struct push_reader {
    push_stream *stream;
    uint64_t position;
    int wake_fd;
    bool is_waiting, is_woken;
};

struct push_stream {
    atomic_size_t holders;
    silt_arena arena;
    io_table table;
    bool is_replaced; /* Under the hub's lock. */

    pthread_mutex_t lock;
    pthread_cond_t room;
    silt_queue chunks;
    uint64_t row_count, consumed; /* Every reader has had the rows before `consumed`. */
    VECTOR(push_reader *) readers;
    uint64_t interrupts;
    bool has_ended, has_been_read, is_unwanted;
};

struct push_hub {
    pthread_mutex_t lock;
    VECTOR(push_stream *) streams;
};

static void release_chunk(void *untyped) {
    chunk *self = untyped;
    if (atomic_fetch_sub(&self->holders, 1) > 1)
        return;
    arena_free(&self->arena);
    arena_free(&self->text);
    free(self);
}

/* A feed may outlive the definition. */
static const silt_type *copy_type(silt_arena *arena, const silt_type *type) {
    silt_type *copy = arena_copy(arena, type, sizeof *type);
    silt_field *fields = ARENA_ZEROS(arena, silt_field, type->field_count);
    for (int i = 0; i < type->field_count; i++) {
        fields[i].name = type->fields[i].name ? arena_strdup(arena, type->fields[i].name) : NULL;
        fields[i].type = copy_type(arena, type->fields[i].type);
    }
    copy->fields = fields;
    return copy;
}

static push_stream *new_stream(const io_table *table) {
    push_stream *self = memory_new(sizeof *self);
    silt_arena *arena = &self->arena;
    io_column *columns = ARENA_ARRAY(arena, io_column, table->column_count);
    for (int c = 0; c < table->column_count; c++) {
        const io_column *column = &table->columns[c];
        columns[c] = (io_column){arena_strdup(arena, column->name), copy_type(arena, column->type),
                                 .not_null = column->not_null};
    }
    self->table = (io_table){.name = arena_strdup(arena, table->name),
                             .schema = arena_strdup(arena, table->schema),
                             .columns = columns,
                             .column_count = table->column_count};
    atomic_init(&self->holders, 1);
    pthread_mutex_init(&self->lock, NULL);
    pthread_cond_init(&self->room, NULL);
    return self;
}

void push_stream_leave(push_stream *stream) {
    if (atomic_fetch_sub(&stream->holders, 1) > 1)
        return;
    while (stream->chunks.count)
        release_chunk(queue_pop(&stream->chunks));
    queue_free(&stream->chunks);
    free(stream->readers.items);
    pthread_mutex_destroy(&stream->lock);
    pthread_cond_destroy(&stream->room);
    arena_free(&stream->arena);
    free(stream);
}

const io_table *push_stream_table(const push_stream *stream) {
    return &stream->table;
}

static void end_waits(push_stream *stream, bool is_for_good) {
    pthread_mutex_lock(&stream->lock);
    stream->interrupts++;
    stream->is_unwanted |= is_for_good;
    pthread_cond_broadcast(&stream->room);
    pthread_mutex_unlock(&stream->lock);
}

push_hub *push_hub_new(void) {
    push_hub *hub = memory_new(sizeof *hub);
    pthread_mutex_init(&hub->lock, NULL);
    return hub;
}

void push_hub_free(push_hub *hub) {
    for (size_t i = 0; i < hub->streams.count; i++) {
        end_waits(hub->streams.items[i], true);
        push_stream_leave(hub->streams.items[i]);
    }
    free(hub->streams.items);
    pthread_mutex_destroy(&hub->lock);
    free(hub);
}

void push_hub_interrupt(push_hub *hub) {
    pthread_mutex_lock(&hub->lock);
    for (size_t i = 0; i < hub->streams.count; i++)
        end_waits(hub->streams.items[i], false);
    pthread_mutex_unlock(&hub->lock);
}

static bool has_same_columns(const io_table *a, const io_table *b) {
    TRY(a->column_count == b->column_count);
    for (int c = 0; c < a->column_count; c++)
        TRY(type_equal(a->columns[c].type, b->columns[c].type) && a->columns[c].not_null == b->columns[c].not_null);
    return true;
}

/* Whether it still serves a table of its name. If not, it is left to those who have it. */
static bool goes_on(push_stream *stream, const io_table *table) {
    pthread_mutex_lock(&stream->lock);
    stream->is_replaced = (stream->has_ended && stream->has_been_read) || !has_same_columns(&stream->table, table);
    if (stream->is_replaced && !stream->readers.count) {
        stream->is_unwanted = true;
        pthread_cond_broadcast(&stream->room);
    }
    pthread_mutex_unlock(&stream->lock);
    return !stream->is_replaced;
}

push_stream *push_stream_join(push_hub *hub, const io_table *table) {
    push_stream *found = NULL;
    size_t kept = 0;
    pthread_mutex_lock(&hub->lock);
    for (size_t i = 0; i < hub->streams.count; i++) {
        push_stream *stream = hub->streams.items[i];
        bool has_name = !strcmp(stream->table.name, table->name) && !strcmp(stream->table.schema, table->schema);
        if (has_name && !stream->is_replaced && goes_on(stream, table))
            found = stream;
        if (stream->is_replaced && atomic_load(&stream->holders) == 1)
            push_stream_leave(stream);
        else
            hub->streams.items[kept++] = stream;
    }
    hub->streams.count = kept;
    if (!found) {
        found = new_stream(table);
        VECTOR_PUSH(&hub->streams, found);
    }
    atomic_fetch_add(&found->holders, 1);
    pthread_mutex_unlock(&hub->lock);
    return found;
}

static bool chunk_is_full(const chunk *self) {
    return self->rows.row_count == CHUNK_ROWS || arena_used(&self->text) >= CHUNK_TEXT_BYTES;
}

static chunk *chunk_with_room(push_stream *stream) {
    chunk *last = stream->chunks.count ? queue_at(&stream->chunks, stream->chunks.count - 1) : NULL;
    if (last && !chunk_is_full(last))
        return last;
    chunk *added = memory_new(sizeof *added);
    atomic_init(&added->holders, 1);
    added->first = stream->row_count;
    added->rows = batch_new(&added->arena, stream->table.column_count, 0);
    added->rows.kinds = arena_zeroed(&added->arena, CHUNK_ROWS);
    for (int c = 0; c < stream->table.column_count; c++) {
        added->rows.columns[c] = column_new(&added->arena, stream->table.columns[c].type, CHUNK_ROWS);
        added->rows.columns[c].nulls = arena_zeroed(&added->arena, CHUNK_ROWS);
    }
    queue_push(&stream->chunks, added);
    return added;
}

static void chunk_add(chunk *self, const silt_batch *rows, size_t first, size_t count) {
    for (int c = 0; c < rows->column_count; c++) {
        silt_column from = column_slice(&rows->columns[c], first);
        silt_column to = column_slice(&self->rows.columns[c], self->rows.row_count);
        memcpy(to.values, from.values, count * type_width(to.type));
        if (from.nulls)
            memcpy(to.nulls, from.nulls, count);
        column_own_text(&self->text, &to, count);
    }
    if (rows->kinds)
        memcpy(self->rows.kinds + self->rows.row_count, rows->kinds + first, count);
    self->rows.row_count += count;
}

static void wake_readers(push_stream *stream) {
    for (size_t i = 0; i < stream->readers.count; i++) {
        push_reader *reader = stream->readers.items[i];
        if (reader->is_waiting) {
            eventfd_write(reader->wake_fd, 1);
            reader->is_waiting = false;
            reader->is_woken = true;
        }
    }
}

static bool has_room(const push_stream *stream) {
    size_t bytes = 0;
    for (size_t i = 0; i < stream->chunks.count; i++)
        bytes += arena_used(&((const chunk *)queue_at(&stream->chunks, i))->text);
    return stream->row_count - stream->consumed < PUSH_BACKLOG_ROWS && bytes < BACKLOG_BYTES;
}

static push_outcome wait_for_room(push_stream *stream, int64_t until_us) {
    for (uint64_t interrupts = stream->interrupts;;) {
        if (stream->has_ended)
            return PUSH_ENDED;
        if (stream->is_unwanted || stream->interrupts != interrupts)
            return PUSH_UNWANTED;
        if (has_room(stream))
            return PUSH_TAKEN;
        if (!deadline_wait(&stream->room, &stream->lock, until_us))
            return PUSH_FULL;
    }
}

push_outcome push_stream_add(push_stream *stream, const silt_batch *rows, int64_t until_us) {
    pthread_mutex_lock(&stream->lock);
    push_outcome outcome = wait_for_room(stream, until_us);
    for (size_t first = 0; outcome == PUSH_TAKEN && first < rows->row_count;) {
        chunk *last = chunk_with_room(stream);
        size_t count = MIN(rows->row_count - first, CHUNK_ROWS - last->rows.row_count);
        chunk_add(last, rows, first, count);
        stream->row_count += count;
        first += count;
        wake_readers(stream);
    }
    pthread_mutex_unlock(&stream->lock);
    return outcome;
}

void push_stream_end(push_stream *stream) {
    pthread_mutex_lock(&stream->lock);
    stream->has_ended = true;
    wake_readers(stream);
    pthread_cond_broadcast(&stream->room);
    pthread_mutex_unlock(&stream->lock);
}

static void drop_consumed_rows(push_stream *stream) {
    if (!stream->readers.count)
        return;
    stream->consumed = stream->row_count;
    for (size_t i = 0; i < stream->readers.count; i++)
        stream->consumed = MIN(stream->consumed, stream->readers.items[i]->position);
    for (const chunk *first; (first = queue_at(&stream->chunks, 0));) {
        if (!chunk_is_full(first) || first->first + first->rows.row_count > stream->consumed)
            break;
        release_chunk(queue_pop(&stream->chunks));
    }
    pthread_cond_broadcast(&stream->room);
}

bool push_reader_open(push_stream *stream, push_reader **out, silt_error *err) {
    int wake_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
    if (wake_fd < 0)
        return silt_fail(err, SILT_IO, NO_SPAN, "cannot read table \"%s\": %s", stream->table.name, strerror(errno));
    push_reader *reader = memory_new(sizeof *reader);
    pthread_mutex_lock(&stream->lock);
    *reader = (push_reader){stream, stream->consumed, wake_fd};
    VECTOR_PUSH(&stream->readers, reader);
    stream->is_unwanted = false;
    pthread_mutex_unlock(&stream->lock);
    *out = reader;
    return true;
}

static silt_batch *take_rows(push_reader *reader, silt_arena *arena) {
    const silt_queue *chunks = &reader->stream->chunks;
    chunk *from = queue_at(chunks, 0);
    for (size_t i = 1; from->first + from->rows.row_count <= reader->position; i++)
        from = queue_at(chunks, i);
    atomic_fetch_add(&from->holders, 1);
    arena_defer(arena, release_chunk, from);
    size_t first = reader->position - from->first;
    silt_batch rows = batch_slice(arena, &from->rows, first, from->rows.row_count - first);
    reader->position += rows.row_count;
    return arena_copy(arena, &rows, sizeof rows);
}

source_claim push_reader_claim(push_reader *reader, silt_arena *arena) {
    push_stream *stream = reader->stream;
    source_claim claim = {.status = CLAIM_END, .wait_fd = -1};
    pthread_mutex_lock(&stream->lock);
    stream->has_been_read = true;
    if (reader->position < stream->row_count) {
        claim.status = CLAIM_READY;
        claim.piece = take_rows(reader, arena);
        drop_consumed_rows(stream);
    } else if (!stream->has_ended) {
        eventfd_t ignored = 0;
        if (reader->is_woken)
            eventfd_read(reader->wake_fd, &ignored);
        reader->is_woken = false;
        reader->is_waiting = true;
        claim = (source_claim){.status = CLAIM_BLOCKED, .wait_fd = reader->wake_fd};
    }
    pthread_mutex_unlock(&stream->lock);
    return claim;
}

void push_reader_close(push_reader *reader) {
    push_stream *stream = reader->stream;
    pthread_mutex_lock(&stream->lock);
    size_t position = 0;
    while (stream->readers.items[position] != reader)
        position++;
    stream->readers.items[position] = stream->readers.items[--stream->readers.count];
    stream->is_unwanted = !stream->readers.count;
    drop_consumed_rows(stream);
    pthread_cond_broadcast(&stream->room);
    pthread_mutex_unlock(&stream->lock);
    close(reader->wake_fd);
    free(reader);
}
