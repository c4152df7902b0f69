#include "connector/filesystem/sink.h"

#include "connector/filesystem/completion.h"
#include "connector/filesystem/listing.h"
#include "connector/filesystem/part_writer.h"
#include "connector/records/record_format.h"

#include <unistd.h>

/* The format's lines, each with the folders of its partition as its address. */
typedef struct {
    silt_encoder encoder;
    const silt_encoder *lines;
    const partition_scheme *scheme;
} addressing_encoder;

typedef struct {
    silt_sink sink;
    const io_table *table;
    filesystem_config config;
    partition_scheme scheme;
    completion_rule completion;
    part_writer writer;
    bool made_root; /* And nothing has been prepared in it. */
} file_sink;

static bool is_same_partition(const io_table *table, const silt_batch *changes, size_t row, size_t other) {
    for (int level = 0; level < table->partition_key_count; level++) {
        const silt_column *column = &changes->columns[table->partition_key[level]];
        silt_value a = column_get(column, row);
        silt_value b = column_get(column, other);
        TRY(a.is_null == b.is_null);
        TRY(a.is_null || (column->type->storage == STORAGE_TEXT ? text_equal(&a.text, &b.text) : a.i128 == b.i128));
    }
    return true;
}

static bool encode_with_addresses(const silt_encoder *encoder, const silt_batch *changes, silt_arena *arena,
                                  silt_column *out, silt_error *err) {
    const addressing_encoder *self = (const addressing_encoder *)encoder;
    const io_table *table = self->scheme->table;
    TRY(self->lines->encode(self->lines, changes, arena, &out[0], err));
    out[1] = column_new(arena, &type_bytes, changes->row_count);
    silt_value *values = ARENA_ARRAY(arena, silt_value, table->partition_key_count);
    SCOPED(buffer_free) silt_buffer folders = {0};
    for (size_t row = 0; row < changes->row_count; row++) {
        if (row > 0 && is_same_partition(table, changes, row, row - 1)) {
            out[1].texts[row] = out[1].texts[row - 1];
            continue;
        }
        for (int level = 0; level < table->partition_key_count; level++)
            values[level] = column_get(&changes->columns[table->partition_key[level]], row);
        folders.length = 0;
        TRY(partition_write_path(self->scheme, values, &folders, err));
        out[1].texts[row] = text_copy(arena, folders.data, folders.length);
    }
    return true;
}

static bool find_partition(file_sink *self, const char *folders, size_t length, partition_writer **out,
                           silt_error *err) {
    *out = path_map_find(&self->writer.by_folders, folders, length);
    if (*out)
        return true;
    *out = part_writer_add_partition(&self->writer, folders, length);
    return completion_due(&self->completion, (*out)->folders, &(*out)->due, err);
}

static bool write_lines(silt_sink *sink, const silt_batch *changes, silt_error *err) {
    file_sink *self = (file_sink *)sink;
    const silt_text *lines = changes->columns[0].texts;
    const silt_text *addresses = self->scheme.count ? changes->columns[1].texts : NULL;
    int64_t now_us = clock_steady_us();
    partition_writer *partition = NULL;
    for (size_t row = 0; row < changes->row_count; row++) {
        if (row == 0 || (addresses && !text_equal(&addresses[row], &addresses[row - 1])))
            TRY(find_partition(self, addresses ? text_data(&addresses[row]) : "", addresses ? addresses[row].length : 0,
                               &partition, err));
        if (UNLIKELY(lines[row].length > FORMAT_MAX_RECORD_BYTES))
            return silt_fail(err, SILT_LIMIT, NO_SPAN,
                             "a row of table \"%s\" is longer than the %d MB that can be read back", self->table->name,
                             FORMAT_MAX_RECORD_BYTES >> 20);
        TRY(part_writer_append(&self->writer, partition, text_data(&lines[row]), lines[row].length, now_us, err));
    }
    return true;
}

/* An INSERT that names its whole partition, or whose table has none, makes it even without rows. */
static bool touch_only_partition(file_sink *self, silt_error *err) {
    if (self->scheme.count && !self->table->only_partition)
        return true;
    SCOPED(buffer_free) silt_buffer folders = {0};
    TRY(partition_write_path(&self->scheme, self->table->only_partition, &folders, err));
    partition_writer *partition = NULL;
    TRY(find_partition(self, buffer_string(&folders), folders.length, &partition, err));
    return make_folder(part_writer_path(&self->writer, partition, ""), &self->writer.unsynced, err);
}

/* Replacing files with ones that the table does not read would leave it empty. */
static bool check_parts_are_read(file_sink *self, silt_error *err) {
    part_writer *writer = &self->writer;
    for (size_t i = 0; i < writer->partitions.count; i++) {
        const partition_writer *partition = writer->partitions.items[i];
        const char *path = part_writer_path(writer, partition, part_name_final(&writer->id, partition->number).text);
        bool is_read = false;
        TRY(listing_would_read(self->table, path, &is_read, err));
        if (!is_read) {
            filesystem_refuse_option(self->table, "source.path.regex-pattern",
                                     "does not match the files that INSERT OVERWRITE would put in place of the old",
                                     err);
            return silt_hint(err, "They are named part-UUID-0-NUMBER. Widen the pattern, or write to another table.");
        }
    }
    return true;
}

/* Files go by the values of their folders, however those are spelt: hour=08 is replaced by hour=8. */
static bool plan_deletions(file_sink *self, silt_buffer *plan, silt_error *err) {
    SCOPED(arena_free) silt_arena arena = {0};
    SCOPED(buffer_free) silt_buffer folders = {0};
    input_files files;
    TRY(listing_find(&(listing_request){&self->scheme, .lists_links = true}, &arena, &files, err));
    for (size_t i = 0; i < files.count; i++) {
        folders.length = 0;
        TRY(partition_write_path(&self->scheme, files.items[i].partition, &folders, err));
        if (path_map_find(&self->writer.by_folders, buffer_string(&folders), folders.length))
            publish_add(plan, (publish_step){PUBLISH_DELETE, files.items[i].path});
    }
    return true;
}

static bool is_time_to_roll(const filesystem_config *config, const partition_writer *partition, int64_t now_us) {
    return config->compacts || now_us - partition->started_us >= config->rollover_us ||
           now_us - partition->written_us >= config->inactivity_us;
}

static void list_unfinished_partitions(file_sink *self, silt_buffer *pending) {
    part_writer *writer = &self->writer;
    for (size_t i = 0; writer->job && i < writer->partitions.count; i++) {
        const partition_writer *partition = writer->partitions.items[i];
        if (partition->due != PARTITION_DONE)
            publish_add(pending, (publish_step){PUBLISH_PARTITION, part_writer_path(writer, partition, "")});
    }
}

/* Part of a result must not replace a whole one, but a job that can be resumed keeps it. */
static bool prepare_part_of_overwrite(file_sink *self, silt_buffer *pending, silt_error *err) {
    if (!self->writer.job)
        return true;
    self->made_root = false;
    list_unfinished_partitions(self, pending);
    return part_writer_hold(&self->writer, pending, err);
}

static bool prepare(silt_sink *sink, int64_t watermark, bool is_last, silt_buffer *pending, silt_error *err) {
    file_sink *self = (file_sink *)sink;
    part_writer *writer = &self->writer;
    bool has_ended = is_last && watermark == WATERMARK_END;
    if (self->table->is_overwritten && !has_ended)
        return prepare_part_of_overwrite(self, pending, err);
    if (has_ended)
        TRY(touch_only_partition(self, err));
    if (self->table->is_overwritten)
        TRY(check_parts_are_read(self, err) && plan_deletions(self, pending, err));
    int64_t now_us = clock_steady_us();
    for (size_t i = 0; i < writer->partitions.count; i++) {
        partition_writer *partition = writer->partitions.items[i];
        bool is_complete = completion_has_come(&self->completion, partition->due, watermark);
        if (is_last || is_complete || is_time_to_roll(&self->config, partition, now_us))
            TRY(part_writer_finish(writer, partition, err));
        if (is_complete)
            publish_add(pending,
                        (publish_step){PUBLISH_MARK, part_writer_path(writer, partition, self->config.success_name)});
        if (is_complete || !self->completion.marks)
            partition->due = PARTITION_DONE;
    }
    TRY(part_writer_prepare(writer, pending, err));
    part_writer_sweep(writer);
    list_unfinished_partitions(self, pending);
    self->made_root = false;
    return true;
}

static bool commit(silt_sink *sink, const char *pending, size_t length, silt_error *err) {
    (void)sink;
    return publish_run(pending, length, false, err);
}

static bool take_over(file_sink *self, const publish_step *step, silt_error *err) {
    size_t root_length = strlen(self->writer.root);
    bool is_here = strncmp(step->path, self->writer.root, root_length) == 0;
    if (step->action == PUBLISH_PARTITION) {
        partition_writer *partition = NULL;
        return !is_here ||
               find_partition(self, step->path + root_length, strlen(step->path) - root_length, &partition, err);
    }
    if (is_here && self->table->is_overwritten)
        return part_writer_adopt(&self->writer, step, err);
    error_set(err, SILT_NEEDS_REBUILD, NO_SPAN, "the job has changed part-way through an INSERT OVERWRITE");
    return silt_hint(err, "REBUILD JOB starts it afresh.");
}

static bool recover(silt_sink *sink, const char *pending, size_t length, silt_error *err) {
    file_sink *self = (file_sink *)sink;
    self->made_root &= length == 0;
    TRY(publish_run(pending, length, true, err));
    for (const char *at = pending; at < pending + length;) {
        publish_step step;
        TRY(publish_next(&at, pending + length, &step, err));
        if (step.action == PUBLISH_HELD || step.action == PUBLISH_PARTITION)
            TRY(take_over(self, &step, err));
    }
    return !self->writer.job || part_writer_remove_strays(&self->writer, err);
}

static void close_sink(silt_sink *sink) {
    file_sink *self = (file_sink *)sink;
    part_writer_close(&self->writer);
    if (self->made_root)
        rmdir(self->writer.root);
}

static bool open_encoder(file_sink *self, silt_reporter *reporter, silt_arena *arena, silt_error *err) {
    const io_table *stored = partition_stored_table(&self->scheme, arena);
    const silt_format *format = NULL;
    const void *format_config = NULL;
    TRY(record_format_configure(&filesystem_connector, stored, &(filesystem_config){0}, arena, &format, &format_config,
                                err));
    TRY(format->new_encoder(format_config, stored, reporter, arena, &self->sink.encoder, err));
    if (self->scheme.count == 0)
        return true;
    addressing_encoder *addressing = ARENA_NEW(arena, addressing_encoder);
    *addressing =
        (addressing_encoder){{encode_with_addresses, .gives_address = true}, self->sink.encoder, &self->scheme};
    self->sink.encoder = &addressing->encoder;
    return true;
}

static bool open_root(file_sink *self, silt_arena *arena, silt_error *err) {
    const char *root = NULL;
    TRY(listing_root(self->table, arena, &root, err));
    if (!root) {
        filesystem_refuse_option(self->table, "path", "must name a folder to write to", err);
        return silt_hint(err, "To write to standard output, run the SELECT with --output csv or jsonl.");
    }
    struct stat status;
    bool exists = stat(root, &status) == 0;
    if (exists && !S_ISDIR(status.st_mode)) {
        filesystem_refuse_option(self->table, "path", "names a file, but a table is written as a folder of files", err);
        return silt_hint(err, "Name a folder. It is made if it is not there.");
    }
    self->writer.root = arena_printf(arena, "%s%s", root, root[strlen(root) - 1] == '/' ? "" : "/");
    self->made_root = !exists;
    SCOPED(sync_list_free) sync_list changed = {0};
    TRY(make_folder(root, &changed, err) && sync_list_run(&changed, err));
    return access(root, W_OK | X_OK) == 0 || fail_on_path("write to", root, err);
}

bool filesystem_open_sink(const io_table *table, const sink_request *request, silt_arena *arena, silt_sink **out,
                          silt_error *err) {
    file_sink *self = ARENA_NEW(arena, file_sink);
    self->sink = (silt_sink){
        .write = write_lines, .prepare = prepare, .commit = commit, .recover = recover, .close = close_sink};
    self->table = table;
    TRY(filesystem_configure(table, arena, &self->config, err));
    TRY(partition_scheme_make(table, self->config.default_partition, arena, &self->scheme, err));
    TRY(completion_rule_make(&self->config, &self->scheme, arena, &self->completion, err));
    self->writer = (part_writer){
        .id = writer_id_new(), .job = request->durable_name, .file_bytes = (uint64_t)self->config.file_bytes};
    TRY(open_encoder(self, request->reporter, arena, err));
    TRY(open_root(self, arena, err));
    *out = &self->sink;
    return true;
}
