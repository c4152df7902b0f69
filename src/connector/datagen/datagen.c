/* The datagen connector: random or counted rows at a steady rate. A piece is a range of row numbers, so any thread can
 * make its values, and only for the rows and columns that are asked for. */
#include "base/clock.h"
#include "base/fields.h"
#include "base/hash.h"
#include "connector/datagen/generator.h"
#include "io/connector.h"

extern const silt_connector datagen_connector;

#define UNBOUNDED UINT64_MAX

enum {
    TICK_US = 1000, /* Rows that fall due within one tick are delivered together. */
    MOST_PIECE_ROWS = 16384,
};

typedef struct {
    int64_t rows_per_second, number_of_rows;
} datagen_config;

/* The first entry only describes: each field's own options are listed from its type. */
static const silt_option datagen_options[] = {
    {.name = "fields.#",
     .type = OPTION_PATTERN,
     .help = "For each column: kind, min, max, start, end, max-past, length, var-len and null-rate."},
    {.name = "rows-per-second",
     .type = OPTION_INTEGER,
     .offset = offsetof(datagen_config, rows_per_second),
     .fallback = "10000",
     .min = 1,
     .max = INT64_MAX,
     .help = "The rate at which rows are made."},
    {.name = "number-of-rows",
     .type = OPTION_INTEGER,
     .offset = offsetof(datagen_config, number_of_rows),
     .max = INT64_MAX,
     .help = "Where the table ends. Without it, or a sequence, it never does."},
    {0},
};

typedef struct {
    silt_source source;
    const silt_zone *zone;
    generator *generators;
    uint64_t rows_per_second, row_limit, seed;
    size_t row_size;
    uint64_t first_row, next_row;
    /* The pace: this row was due at this time of the steady clock, which is 0 before the first claim. */
    uint64_t paced_row;
    int64_t paced_us;
} datagen_source;

typedef struct {
    uint64_t first_row, end_row;
    int64_t now_us;
} datagen_piece;

typedef struct {
    silt_reader reader;
    const datagen_source *source;
    const datagen_piece *piece;
    silt_arena *arena;
    uint64_t run_start, run_end;
} datagen_reader;

static bool next_run(silt_reader *reader, size_t max_rows, size_t *count, uint8_t **kinds, silt_error *err) {
    (void)err;
    datagen_reader *self = (datagen_reader *)reader;
    self->run_start = self->run_end;
    *count = MIN(max_rows, self->piece->end_row - self->run_start);
    *kinds = NULL;
    self->run_end += *count;
    return true;
}

static bool make_column(silt_reader *reader, int column, const uint32_t *rows, size_t count, silt_column *out,
                        silt_error *err) {
    (void)err;
    datagen_reader *self = (datagen_reader *)reader;
    generator_context context = {.seed = hash_word(self->source->seed, (uint64_t)column),
                                 .now_us = self->piece->now_us,
                                 .local_now_us = zone_to_local_us(self->source->zone, self->piece->now_us)};
    *out = generator_fill(&self->source->generators[column], &context, self->run_start, rows, count, self->arena);
    return true;
}

/* When the next row is due, rounded up to a tick. */
static int64_t next_due_us(const datagen_source *self) {
    uint128 ticks_per_second = US_PER_SECOND / TICK_US;
    uint128 ticks =
        ((self->next_row - self->paced_row) * ticks_per_second + self->rows_per_second - 1) / self->rows_per_second;
    return self->paced_us + (int64_t)ticks * TICK_US;
}

static uint64_t rows_due(datagen_source *self, int64_t now_us) {
    /* After a stall, at most a second's worth of rows is made up for. */
    if (self->paced_us == 0 || now_us - next_due_us(self) > US_PER_SECOND) {
        self->paced_us = self->paced_us ? now_us - US_PER_SECOND : now_us;
        self->paced_row = self->next_row;
    }
    uint64_t ticks = (uint64_t)(now_us - self->paced_us) / TICK_US;
    uint128 end_row = self->paced_row + 1 + (uint128)ticks * self->rows_per_second / (US_PER_SECOND / TICK_US);
    return (uint64_t)MIN(end_row, self->row_limit) - self->next_row;
}

static bool claim(silt_source *source, size_t split, size_t size_hint, silt_arena *arena, source_claim *out,
                  silt_error *err) {
    (void)split, (void)err;
    datagen_source *self = (datagen_source *)source;
    if (self->next_row == self->row_limit) {
        *out = (source_claim){.status = CLAIM_END, .wait_fd = -1};
        return true;
    }
    uint64_t due = rows_due(self, clock_steady_us());
    if (due == 0) {
        *out = (source_claim){.status = CLAIM_BLOCKED, .wait_fd = -1, .wait_until = next_due_us(self)};
        return true;
    }
    uint64_t room = MIN(size_hint / self->row_size + 1, MOST_PIECE_ROWS);
    datagen_piece *piece = ARENA_NEW(arena, datagen_piece);
    *piece = (datagen_piece){self->next_row, self->next_row + MIN(due, room), clock_wall_us()};
    self->next_row = piece->end_row;
    *out = (source_claim){
        .status = CLAIM_READY, .piece = piece, .is_last = piece->end_row == self->row_limit, .wait_fd = -1};
    return true;
}

static bool read_piece(silt_source *source, void *piece, silt_arena *arena, silt_reader **out, silt_error *err) {
    (void)err;
    datagen_reader *reader = ARENA_NEW(arena, datagen_reader);
    *reader = (datagen_reader){{next_run, make_column}, (datagen_source *)source, piece, arena};
    reader->run_end = reader->piece->first_row;
    *out = &reader->reader;
    return true;
}

/* With the seed, rows that are made again are the same, but for their times. */
static void put_position(silt_source *source, size_t split, const void *piece, silt_buffer *out) {
    (void)split;
    const datagen_source *self = (datagen_source *)source;
    fields_put(out, piece ? ((const datagen_piece *)piece)->end_row : self->first_row);
    fields_put(out, self->seed);
}

static void resume(datagen_source *self, const source_position *position) {
    field_reader reader = {position->bytes, position->length};
    uint64_t row = fields_take(&reader);
    self->first_row = self->next_row = MIN(row, self->row_limit);
    self->seed = fields_take(&reader);
}

static bool configure(const io_table *table, silt_arena *arena, datagen_source *self, silt_error *err) {
    datagen_config config = {.number_of_rows = -1};
    TRY(generators_plan(table, (silt_option_group){"", datagen_options + 1, &config}, arena, &self->generators, err));
    self->rows_per_second = (uint64_t)config.rows_per_second;
    self->row_limit = config.number_of_rows < 0 ? UNBOUNDED : (uint64_t)config.number_of_rows;
    for (int i = 0; i < table->column_count; i++) {
        const generator *plan = &self->generators[i];
        if (plan->is_sequence && plan->high - plan->low < self->row_limit)
            self->row_limit = (uint64_t)(plan->high - plan->low) + 1;
    }
    return true;
}

static bool describe(const io_table *table, silt_arena *arena, io_traits *out, silt_error *err) {
    datagen_source planned = {0};
    TRY(configure(table, arena, &planned, err));
    *out = (io_traits){.source_changes = CHANGES_INSERT, .is_unbounded = planned.row_limit == UNBOUNDED};
    return true;
}

static bool open_source(const io_table *table, const source_request *request, silt_arena *arena, silt_source **out,
                        silt_error *err) {
    datagen_source *self = ARENA_NEW(arena, datagen_source);
    TRY(configure(table, arena, self, err));
    self->source =
        (silt_source){.split_count = 1, .is_live = true, .claim = claim, .read = read_piece, .position = put_position};
    self->zone = table->zone;
    self->seed = hash_word((uint64_t)clock_wall_us(), (uintptr_t)self);
    if (request->position_count)
        resume(self, request->positions);
    self->row_size = 1;
    for (int i = 0; i < table->column_count; i++)
        self->row_size += request->wanted[i] ? self->generators[i].size : 0;
    *out = &self->source;
    return true;
}

const silt_connector datagen_connector = {
    .name = "datagen",
    .summary = "Makes random or counted rows at a steady rate.",
    .options = datagen_options,
    .describe = describe,
    .open_source = open_source,
};
