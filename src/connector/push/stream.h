/* connector/push/stream.h: the rows that a program pushes to a table, kept until every reader has had them.
 * Safe from any thread. */
#pragma once

#include "io/source.h"

enum { PUSH_BACKLOG_ROWS = 65536 };

typedef struct push_hub push_hub;
typedef struct push_stream push_stream;
typedef struct push_reader push_reader;

/* The streams of one session. */
push_hub *push_hub_new(void);
/* Its streams take no more rows. It has no readers left. */
void push_hub_free(push_hub *hub);
/* Ends every wait for room. */
void push_hub_interrupt(push_hub *hub);

/* The table's stream. That is a new one if the last has ended and been read from, or had other columns. */
push_stream *push_stream_join(push_hub *hub, const io_table *table);
void push_stream_leave(push_stream *stream);
/* Its copy of the table's name and columns. */
const io_table *push_stream_table(const push_stream *stream);

typedef enum { PUSH_TAKEN, PUSH_FULL, PUSH_UNWANTED, PUSH_ENDED } push_outcome;

/* Copies all the rows or none. Waits for room until the steady clock is at `until_us`, which may be INT64_MAX. */
push_outcome push_stream_add(push_stream *stream, const silt_batch *rows, int64_t until_us);
void push_stream_end(push_stream *stream);

/* Starts at the first row that is still kept. */
MUST_USE bool push_reader_open(push_stream *stream, push_reader **out, silt_error *err);
/* A piece is a silt_batch, and lasts as long as `arena`. */
source_claim push_reader_claim(push_reader *reader, silt_arena *arena);
void push_reader_close(push_reader *reader);
