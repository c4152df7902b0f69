#include "connector/filesystem/part_writer.h"

#include <dirent.h>
#include <fcntl.h>
#include <unistd.h>

enum {
    RUN_BYTES = 256 << 10,         /* One partition's lines are stored at this size, */
    MOST_WAITING_BYTES = 32 << 20, /* and those of all when they come to this. */
};

partition_writer *part_writer_add_partition(part_writer *writer, const char *folders, size_t length) {
    partition_writer *partition = memory_new(sizeof *partition);
    partition->folders = memcpy(memory_new(length + 1), folders, length);
    VECTOR_PUSH(&writer->partitions, partition);
    path_map_add(&writer->by_folders, partition->folders, partition);
    return partition;
}

const char *part_writer_path(part_writer *writer, const partition_writer *partition, const char *name) {
    writer->path.length = 0;
    buffer_printf(&writer->path, "%s%s%s", writer->root, partition->folders, name);
    return buffer_string(&writer->path);
}

/* Hidden parts lie in the root, so that a job that fails leaves not even a folder. */
static const char *hidden_path(part_writer *writer, uint64_t number) {
    writer->hidden_path.length = 0;
    buffer_printf(&writer->hidden_path, "%s%s", writer->root, part_name_hidden(&writer->id, number).text);
    if (writer->job)
        buffer_printf(&writer->hidden_path, ".%s", writer->job);
    return buffer_string(&writer->hidden_path);
}

static bool write_at(int fd, const char *bytes, size_t length, uint64_t offset) {
    for (size_t done = 0; done < length;) {
        ssize_t written = pwrite(fd, bytes + done, length - done, (off_t)(offset + done));
        if (written >= 0)
            done += (size_t)written;
        else if (errno != EINTR)
            return false;
    }
    /* The disk starts on it now, which leaves little for the commit to wait for. */
    if (length >= RUN_BYTES)
        sync_file_range(fd, 0, (off_t)((offset + length) / RUN_BYTES * RUN_BYTES), SYNC_FILE_RANGE_WRITE);
    return true;
}

static bool store(part_writer *writer, partition_writer *partition, silt_error *err) {
    silt_buffer *waiting = &partition->waiting;
    if (waiting->length == 0)
        return true;
    const char *path = hidden_path(writer, partition->number);
    int fd = open(path, O_WRONLY | O_CLOEXEC | O_NOFOLLOW | (partition->stored_length ? 0 : O_CREAT | O_EXCL), 0666);
    if (fd < 0)
        return fail_on_path("write", path, err);
    bool ok =
        write_at(fd, waiting->data, waiting->length, partition->stored_length) || fail_on_path("write", path, err);
    if (close(fd) != 0 && ok)
        return fail_on_path("write", path, err);
    partition->stored_length += waiting->length;
    waiting->length = 0;
    return ok;
}

static bool store_and_release(part_writer *writer, partition_writer *partition, silt_error *err) {
    TRY(store(writer, partition, err));
    writer->waiting_bytes -= partition->waiting.capacity;
    buffer_free(&partition->waiting);
    return true;
}

bool part_writer_finish(part_writer *writer, partition_writer *partition, silt_error *err) {
    if (partition->length == 0)
        return true;
    TRY(store_and_release(writer, partition, err));
    VECTOR_PUSH(&writer->finished,
                (finished_part){partition, partition->number, partition->length, partition->prepared_length > 0});
    partition->length = partition->stored_length = partition->prepared_length = 0;
    return true;
}

bool part_writer_append(part_writer *writer, partition_writer *partition, const char *lines, size_t length,
                        int64_t now_us, silt_error *err) {
    if (partition->length == 0) {
        partition->number = writer->next_number++;
        partition->started_us = now_us;
    }
    partition->written_us = now_us;
    partition->length += length;
    size_t old_capacity = partition->waiting.capacity;
    buffer_append(&partition->waiting, lines, length);
    writer->waiting_bytes += partition->waiting.capacity - old_capacity;
    if (partition->length >= writer->file_bytes)
        return part_writer_finish(writer, partition, err);
    if (partition->waiting.length >= RUN_BYTES)
        TRY(store(writer, partition, err));
    if (writer->waiting_bytes < MOST_WAITING_BYTES)
        return true;
    for (size_t i = 0; i < writer->partitions.count; i++)
        TRY(store_and_release(writer, writer->partitions.items[i], err));
    return true;
}

static void add_step(part_writer *writer, publish_action action, const finished_part *part, silt_buffer *plan) {
    const char *path = part_writer_path(writer, part->partition, part_name_final(&writer->id, part->number).text);
    publish_add(plan, (publish_step){action, path, hidden_path(writer, part->number), part->length});
}

static void note_unsynced(part_writer *writer, uint64_t number) {
    const char *path = hidden_path(writer, number);
    sync_list_add(&writer->unsynced, path, strlen(path));
}

static bool prepare_open_parts(part_writer *writer, publish_action action, silt_buffer *plan, silt_error *err) {
    for (size_t i = 0; i < writer->partitions.count; i++) {
        partition_writer *partition = writer->partitions.items[i];
        TRY(store_and_release(writer, partition, err));
        if (partition->length > partition->prepared_length)
            note_unsynced(writer, partition->number);
        if (partition->length)
            add_step(writer, action, &(finished_part){partition, partition->number, partition->length}, plan);
    }
    if (writer->unsynced.count)
        sync_list_add(&writer->unsynced, writer->root, strlen(writer->root));
    TRY(sync_list_run(&writer->unsynced, err));
    writer->finished.count = 0;
    for (size_t i = 0; i < writer->partitions.count; i++)
        writer->partitions.items[i]->prepared_length = writer->partitions.items[i]->length;
    return true;
}

static void hold_finished_parts(part_writer *writer) {
    for (size_t i = 0; i < writer->finished.count; i++) {
        note_unsynced(writer, writer->finished.items[i].number);
        add_step(writer, PUBLISH_HELD, &writer->finished.items[i], &writer->held);
    }
}

bool part_writer_prepare(part_writer *writer, silt_buffer *plan, silt_error *err) {
    hold_finished_parts(writer);
    const char *at = buffer_string(&writer->held);
    for (const char *end = at + writer->held.length; at < end;) {
        publish_step step;
        TRY(publish_next(&at, end, &step, err) && make_parent(step.path, &writer->unsynced, err));
        step.action = PUBLISH_RENAME;
        publish_add(plan, step);
    }
    writer->held.length = 0;
    return prepare_open_parts(writer, PUBLISH_SALVAGE, plan, err);
}

bool part_writer_hold(part_writer *writer, silt_buffer *plan, silt_error *err) {
    hold_finished_parts(writer);
    buffer_append(plan, writer->held.data, writer->held.length);
    return prepare_open_parts(writer, PUBLISH_HELD, plan, err);
}

bool part_writer_adopt(part_writer *writer, const publish_step *held, silt_error *err) {
    if (truncate(held->hidden_path, (off_t)held->length) != 0)
        return fail_on_path("cut back", held->hidden_path, err);
    sync_list_add(&writer->unsynced, held->hidden_path, strlen(held->hidden_path));
    publish_add(&writer->held, *held);
    return true;
}

static bool is_of_job(const part_writer *writer, const char *name) {
    const char *dot = strrchr(name, '.');
    return name[0] == '.' && strcmp(dot + 1, writer->job) == 0;
}

bool part_writer_remove_strays(part_writer *writer, silt_error *err) {
    SCOPED(path_map_free) path_map adopted = {0};
    const char *at = buffer_string(&writer->held);
    for (const char *end = at + writer->held.length; at < end;) {
        publish_step step;
        TRY(publish_next(&at, end, &step, err));
        path_map_add(&adopted, strrchr(step.hidden_path, '/') + 1, writer);
    }
    DIR *folder = opendir(writer->root);
    if (!folder)
        return fail_on_path("list", writer->root, err);
    bool went_well = true;
    for (const struct dirent *entry; went_well && (entry = readdir(folder));) {
        const char *name = entry->d_name;
        if (is_of_job(writer, name) && !path_map_find(&adopted, name, strlen(name)))
            went_well = unlinkat(dirfd(folder), name, 0) == 0 || fail_on_path("remove", name, err);
    }
    closedir(folder);
    return went_well;
}

static void free_partition(partition_writer *partition) {
    buffer_free(&partition->waiting);
    free(partition->folders);
    free(partition);
}

void part_writer_sweep(part_writer *writer) {
    path_map_free(&writer->by_folders);
    size_t kept = 0;
    for (size_t i = 0; i < writer->partitions.count; i++) {
        partition_writer *partition = writer->partitions.items[i];
        if (partition->length == 0 && partition->due == PARTITION_DONE) {
            free_partition(partition);
            continue;
        }
        writer->partitions.items[kept++] = partition;
        path_map_add(&writer->by_folders, partition->folders, partition);
    }
    writer->partitions.count = kept;
}

void part_writer_close(part_writer *writer) {
    for (size_t i = 0; i < writer->finished.count; i++) {
        if (!writer->finished.items[i].was_prepared)
            unlink(hidden_path(writer, writer->finished.items[i].number));
    }
    for (size_t i = 0; i < writer->partitions.count; i++) {
        partition_writer *partition = writer->partitions.items[i];
        if (partition->length && !partition->prepared_length)
            unlink(hidden_path(writer, partition->number));
        free_partition(partition);
    }
    free(writer->finished.items);
    free(writer->partitions.items);
    path_map_free(&writer->by_folders);
    sync_list_free(&writer->unsynced);
    buffer_free(&writer->held);
    buffer_free(&writer->path);
    buffer_free(&writer->hidden_path);
}
