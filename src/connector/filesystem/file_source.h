/* connector/filesystem/file_source.h: private to the two halves of the source: source.c reads files, and positions.c
 * says how far it has come and goes on from there. */
#pragma once

#include "connector/filesystem/bookmark.h"
#include "connector/filesystem/lookout.h"
#include "connector/filesystem/ranges.h"
#include "connector/records/record_stream.h"

typedef struct {
    const char *ending;
    void (*decompress)(byte_stream **stream); /* NULL for one that is refused. */
} file_compression;

typedef struct {
    input_file file;
    record_origin origin;
    const file_compression *compression; /* May be NULL. */
    bool is_stream;                      /* It can only be read in order. */
    size_t number;                       /* Its place among the source's files. */
    file_bookmark first;                 /* Where this run began to read it. */
    union {
        range_split ranges;
        record_stream stream; /* Zeroed until it is first needed. */
    };
} file_split;

typedef struct {
    const file_split *split;
    bool ends_file;
    union {
        range_piece range;
        stream_piece streamed;
    };
} file_piece;

typedef struct {
    silt_source source;
    record_format format;
    partition_scheme scheme;
    silt_arena *arena;
    pthread_mutex_t files_lock; /* The lookout adds files while others are claimed. */
    VECTOR(file_split *) files;
    file_lookout lookout;
    size_t current_file;  /* Where one split takes all the files of a watched folder in turn. */
    size_t resumed_files; /* So many come from an earlier run. */
    bool reads_in_turn;
} file_source;

/* The file's records start at the bookmark's offset. */
MUST_USE bool file_source_add(file_source *source, const input_file *file, file_bookmark first, silt_error *err);
file_split *file_source_at(file_source *source, size_t number);

/* Adds the files that an earlier run had, in the same order. */
MUST_USE bool file_source_resume(file_source *source, const source_request *request, silt_error *err);
/* As in io/source.h. */
void file_source_position(silt_source *base, size_t index, const void *claimed, silt_buffer *out);
bool file_source_name_culprit(silt_source *base, void *claimed, silt_arena *arena, source_culprit *out);
