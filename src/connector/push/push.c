#include "connector/push/push.h"

#include "connector/common_options.h"
#include "connector/push/batch_reader.h"
#include "connector/push/stream.h"

enum { MODE_INSERT, MODE_UPSERT, MODE_ALL };

typedef struct {
    int mode;
    int64_t idle_timeout_us;
} push_config;

typedef struct {
    silt_source source;
    push_stream *stream;
    push_reader *reader;
    unsigned changes; /* A feed that was opened under another definition may give others. */
} push_source;

static const char *const mode_names[] = {"insert", "upsert", "all", NULL};

#define FIELD(member) .offset = offsetof(push_config, member)

static const silt_option push_options[] = {
    {"changelog-mode", OPTION_CHOICE, FIELD(mode), .fallback = "insert", .choices = mode_names,
     .help = "The changes that may be pushed: inserts; also updates and deletes by primary key; or all four kinds."},
    {"scan.watermark.idle-timeout", OPTION_DURATION, FIELD(idle_timeout_us), .help = IDLE_TIMEOUT_HELP},
    {0},
};

static bool describe(const io_table *table, silt_arena *arena, io_traits *out, silt_error *err) {
    (void)arena;
    static const unsigned changes[] = {
        [MODE_INSERT] = CHANGES_INSERT, [MODE_UPSERT] = CHANGES_ALL & ~CHANGES_UPDATE_BEFORE, [MODE_ALL] = CHANGES_ALL};
    push_config config = {0};
    const silt_option_group groups[] = {{"", push_options, &config}, common_options};
    TRY(options_fill(table->properties, groups, COUNT_OF(groups), "connector \"push\"", table->at, err));
    if (config.mode == MODE_UPSERT && !table->primary_key_count)
        return silt_fail(err, SILT_BAD_DEFINITION, table->at, "table \"%s\" takes upserts, so it needs a PRIMARY KEY",
                         table->name);
    *out = (io_traits){
        .source_changes = changes[config.mode], .is_unbounded = true, .idle_timeout_us = config.idle_timeout_us};
    return true;
}

static bool check_changes(const push_source *self, silt_batch *rows, silt_error *err) {
    unsigned changes = 0;
    for (size_t i = 0; i < rows->row_count; i++)
        changes |= 1U << rows->kinds[i];
    if (changes == CHANGES_INSERT)
        rows->kinds = NULL;
    return !(changes & ~self->changes) ||
           silt_fail(err, SILT_BAD_DATA, NO_SPAN, "table \"%s\" was given changes that its 'changelog-mode' leaves out",
                     push_stream_table(self->stream)->name);
}

static bool claim_piece(silt_source *base, size_t split, size_t size_hint, silt_arena *arena, source_claim *out,
                        silt_error *err) {
    (void)split;
    (void)size_hint;
    const push_source *self = (const push_source *)base;
    *out = push_reader_claim(self->reader, arena);
    return out->status != CLAIM_READY || check_changes(self, out->piece, err);
}

static void close_source(silt_source *base) {
    push_source *self = (push_source *)base;
    push_reader_close(self->reader);
    push_stream_leave(self->stream);
}

static bool open_source(const io_table *table, const source_request *request, silt_arena *arena, silt_source **out,
                        silt_error *err) {
    if (!request->pushes)
        return silt_fail(err, SILT_UNSUPPORTED, table->at, "no program can feed table \"%s\" here", table->name);
    io_traits traits;
    TRY(describe(table, arena, &traits, err));
    push_source *self = ARENA_NEW(arena, push_source);
    self->source = (silt_source){
        .split_count = 1, .is_live = true, .claim = claim_piece, .read = batch_piece_read, .close = close_source};
    self->changes = traits.source_changes;
    self->stream = push_stream_join(request->pushes, table);
    if (!push_reader_open(self->stream, &self->reader, err)) {
        push_stream_leave(self->stream);
        return false;
    }
    *out = &self->source;
    return true;
}

const silt_connector push_connector = {
    .name = "push",
    .summary = "Rows that a program gives through the C library.",
    .options = push_options,
    .describe = describe,
    .open_source = open_source,
};
