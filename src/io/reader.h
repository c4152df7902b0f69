/* io/reader.h: the rows of one piece of a source, decoded a column at a time, so that a scan can apply its filter
 * before it pays for the other columns. One thread. All that it hands out lives in the arena that it was opened with.
 */
#pragma once

#include "base/error.h"
#include "column/batch.h"

typedef struct silt_reader silt_reader;

struct silt_reader {
    /* Moves to the next run of rows, and checks their structure. *count is 0 at the end. It exceeds `max_rows` only to
     * keep the rows of one record together. *kinds may be NULL when all are inserts. */
    bool (*next)(silt_reader *reader, size_t max_rows, size_t *count, uint8_t **kinds, silt_error *err);
    /* Decodes a wanted column for `count` rows of the run: those listed in ascending `rows`, or all if that is NULL. */
    bool (*column)(silt_reader *reader, int column, const uint32_t *rows, size_t count, silt_column *out,
                   silt_error *err);
    /* Optional. The caller found a row of the run at fault: the source will name its place in the error. */
    void (*blame)(silt_reader *reader, size_t row);
    /* Optional. After `next` has failed: moves past the record at fault, and says whether there was one. */
    bool (*pass_over)(silt_reader *reader);
};

static inline void reader_blame(silt_reader *reader, size_t row) {
    if (reader->blame)
        reader->blame(reader, row);
}
