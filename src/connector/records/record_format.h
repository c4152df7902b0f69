/* connector/records/record_format.h: the format of a table whose connector delivers bytes, and what holds for all of
 * that table's inputs: how one starts, and where skipped rows are counted. */
#pragma once

#include "format/format.h"
#include "io/connector.h"

#include <pthread.h>

enum { NOT_METADATA = -1 };

/* A pipe must not hold its first row back while it waits for a header. */
enum { FILE_HEADER_LINES = 20, PIPE_HEADER_LINES = 1 };

/* A file or stream, as messages and metadata columns know it. */
typedef struct {
    const char *name;
    size_t header_lines; /* How far down a header may be. 0 if it is known to have none. */
} record_origin;

typedef struct {
    const silt_format *format;
    const silt_decoder *decoder;
    const char *charset; /* What input must be converted from, or NULL. */
    const io_metadata *metadata;
    const int *metadata_slots; /* For each column: its place in the connector's metadata, or else NOT_METADATA. */
    silt_reporter *reporter;
    silt_tally *skipped;

    /* Decoders made for headers. Files in a row with the same header share one. */
    pthread_mutex_t head_lock;
    silt_arena head_arena;
    silt_text last_header;
    const silt_decoder *last_decoder;
} record_format;

/* Fills `config` from the connector's options, and finds the format and its own. */
MUST_USE bool record_format_configure(const silt_connector *connector, const io_table *table, void *config,
                                      silt_arena *arena, const silt_format **format, const void **format_config,
                                      silt_error *err);

/* Fills `config` too, checks the columns' types, and sets the traits that the format decides. Its metadata keys are
 * added to the connector's. */
MUST_USE bool record_format_describe(const silt_connector *connector, const io_table *table, void *config,
                                     silt_arena *arena, io_traits *traits, silt_error *err);

/* Fills `config` too. `metadata` is as in io_traits. Closing is harmless after a failure, if `out` was zeroed. */
MUST_USE bool record_format_open(const silt_connector *connector, const io_table *table, void *config,
                                 const io_metadata *metadata, const source_request *request, silt_arena *arena,
                                 record_format *out, silt_error *err);
void record_format_close(record_format *format);

/* Whether the first bytes of an input are enough for record_format_read_head, though more may follow. */
bool record_head_is_whole(const record_origin *origin, const char *bytes, size_t length);

/* Passes over a byte-order mark, title lines and a header. `input` is the start of the file. Safe from any thread. */
MUST_USE bool record_format_read_head(record_format *format, const record_origin *origin, const format_input *input,
                                      format_head *out, silt_error *err);
