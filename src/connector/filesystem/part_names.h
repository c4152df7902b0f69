/* connector/filesystem/part_names.h: a sink's files are called part-UUID-0-NUMBER, as Flink's are. Their names sort in
 * the order of writing, also from job to job, so that changes are read back in order. */
#pragma once

#include "base/macros.h"

typedef struct {
    char text[sizeof "01234567-0123-0123-0123-0123456789ab"];
} writer_id;

typedef struct {
    char text[sizeof ".part--0-18446744073709551615.inprogress" + sizeof(writer_id)];
} part_name;

writer_id writer_id_new(void);
part_name part_name_final(const writer_id *writer, uint64_t number);
part_name part_name_hidden(const writer_id *writer, uint64_t number);

/* Whether a sink of Silt's or Flink's gave the file its name. Its first lines are then rows, whatever they say. */
bool part_name_is_from_sink(const char *path);
/* When its writer began, in microseconds since 1970. 0 unless a sink of Silt's gave the file its name. */
int64_t part_name_time(const char *path);
