/* connector/filesystem/part_writer.h: lines to hidden files, one open part for each partition.
 * Lines are gathered in memory, and a file is open only while a run of them is added to it. So any number of partitions
 * take one descriptor, and do not split one another's files. */
#pragma once

#include "connector/filesystem/part_names.h"
#include "connector/filesystem/path_map.h"
#include "connector/filesystem/publish.h"

/* A partition that has been written to, and is not done with. */
typedef struct {
    char *folders; /* Below the root, each with its slash. */
    int64_t due;   /* As in completion.h. */

    /* Its open part, if `length` is not 0. */
    uint64_t number;
    uint64_t length, stored_length, prepared_length;
    silt_buffer waiting;
    int64_t started_us, written_us; /* By the steady clock. */
} partition_writer;

typedef struct {
    const partition_writer *partition;
    uint64_t number, length;
    bool was_prepared;
} finished_part;

typedef struct {
    const char *root; /* Absolute, with a slash at its end. */
    writer_id id;
    const char *job; /* NULL unless it can be resumed. Its hidden files then end with this. */
    uint64_t file_bytes;

    VECTOR(partition_writer *) partitions;
    path_map by_folders;
    VECTOR(finished_part) finished; /* Since the last commit point. */
    silt_buffer held;               /* A plan of the finished parts that are durable, and not to be published yet. */
    uint64_t next_number;
    size_t waiting_bytes;
    sync_list unsynced;
    silt_buffer path, hidden_path;
} part_writer;

partition_writer *part_writer_add_partition(part_writer *writer, const char *folders, size_t length);
/* Whole lines. */
MUST_USE bool part_writer_append(part_writer *writer, partition_writer *partition, const char *lines, size_t length,
                                 int64_t now_us, silt_error *err);
/* Ends the partition's open part, if it has one. */
MUST_USE bool part_writer_finish(part_writer *writer, partition_writer *partition, silt_error *err);
/* The path of `name` in a partition, until the next call. */
const char *part_writer_path(part_writer *writer, const partition_writer *partition, const char *name);

/* Makes all that was written durable, and adds the steps that publish it. */
MUST_USE bool part_writer_prepare(part_writer *writer, silt_buffer *plan, silt_error *err);
/* The same, but the steps only say what there is. The next part_writer_prepare publishes it. */
MUST_USE bool part_writer_hold(part_writer *writer, silt_buffer *plan, silt_error *err);
/* Takes over a part that an earlier run held. */
MUST_USE bool part_writer_adopt(part_writer *writer, const publish_step *held, silt_error *err);
/* Removes the hidden files of the job's earlier runs, except those that were adopted. */
MUST_USE bool part_writer_remove_strays(part_writer *writer, silt_error *err);
/* After part_writer_prepare: forgets the partitions that have no open part, and whose `due` is PARTITION_DONE. */
void part_writer_sweep(part_writer *writer);
/* Removes the parts that were never prepared. */
void part_writer_close(part_writer *writer);

#define PARTITION_DONE INT64_MIN
