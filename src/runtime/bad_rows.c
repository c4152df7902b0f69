/* The part of the feeder that gives rows addresses: to say which one is bad, and to leave it out in a later run. */
#include "runtime/split.h"

#include "base/hash.h"

#include <inttypes.h>
#include <utf8proc.h>

enum { MOST_TEXT_BYTES = 64 << 10 };

static const char *file_of(const feeder_piece *piece) {
    silt_source *source = piece->split->table->source;
    return source->name_file ? source->name_file(source, piece->split->index, piece->scanned.source_piece) : NULL;
}

/* All those from the piece's first row on, as its length is not certain before it has settled. */
static const row_omissions *list_omissions(const feeder *self, const feeder_piece *piece) {
    const split_progress *progress = &piece->split->progress;
    silt_arena *arena = &piece->scanned.crate->arena;
    row_omissions found = {0};
    if (progress->next.file == piece->first.file && progress->done_row > piece->first.row)
        found.end_row = found.done_rows = progress->done_row - piece->first.row;
    bool touches_piece = found.done_rows > 0;
    for (size_t i = 0; i < self->to_skip.count; i++) {
        const row_to_skip *skip = &self->to_skip.items[i];
        if (skip->address.file != piece->first.file || skip->address.row < piece->first.row)
            continue;
        uint64_t row = skip->address.row - piece->first.row;
        ARENA_PUSH(arena, &found.skipped, (skipped_row){row, skip->is_forced});
        found.end_row = MAX(found.end_row, row + 1);
        touches_piece |= row <= piece_rows_passed(piece);
    }
    return touches_piece ? arena_copy(arena, &found, sizeof found) : NULL;
}

bool piece_find_address(feeder *self, feeder_piece *piece) {
    const feeder_split *split = piece->split;
    const char *name = file_of(piece);
    uint64_t file = hash_word(split->table->identity, name ? hash_bytes(name, strlen(name)) : split->index);
    piece->first = (row_address){file, split->next_settled.file == file ? split->next_settled.row : 0};
    if (piece->scanned.omissions || !split->table->source->position)
        return true;
    piece->scanned.omissions = list_omissions(self, piece);
    return !piece->scanned.omissions;
}

void piece_note_settled(feeder *self, const feeder_piece *piece) {
    if (!piece->scanned.source_piece)
        return;
    piece->split->next_settled = (row_address){piece->first.file, piece->first.row + piece_rows_passed(piece)};
    self->recent[self->recent_count++ % RECENT_PIECES] =
        (recent_piece){piece->scanned.origin, piece->split->table, file_of(piece), piece->first};
}

/* Bytes that are not UTF-8, and NULs, are written as \xNN. */
static const char *fault_text(const char *bytes, size_t length, silt_arena *arena) {
    SCOPED(buffer_free) silt_buffer text = {0};
    size_t at = 0;
    while (at < MIN(length, (size_t)MOST_TEXT_BYTES)) {
        utf8proc_int32_t code_point = 0;
        utf8proc_ssize_t width =
            utf8proc_iterate((const utf8proc_uint8_t *)bytes + at, (utf8proc_ssize_t)(length - at), &code_point);
        if (code_point <= 0) {
            buffer_printf(&text, "\\x%02x", (uint8_t)bytes[at++]);
            continue;
        }
        buffer_append(&text, bytes + at, (size_t)width);
        at += (size_t)width;
    }
    return arena_printf(arena, "%s%s", buffer_string(&text), at < length ? "..." : "");
}

static const char *mark_of(const feeder_table *table, row_to_skip skip, silt_arena *arena) {
    if (!table->source->position)
        return NULL;
    return arena_printf(arena, "%016" PRIx64 "%c%" PRIu64, skip.address.file, skip.is_forced ? '+' : '-',
                        skip.address.row);
}

static void add_row_to_skip(feeder *self, row_to_skip skip) {
    for (size_t i = 0; i < self->to_skip.count; i++) {
        row_to_skip *known = &self->to_skip.items[i];
        if (known->address.file == skip.address.file && known->address.row == skip.address.row) {
            known->is_forced |= skip.is_forced;
            return;
        }
    }
    ARENA_PUSH(self->arena, &self->to_skip, skip);
}

static bool read_mark(feeder *self, const char *mark, silt_error *err) {
    char *sign = NULL;
    uint64_t file = strtoull(mark, &sign, 16);
    if (*sign != '+' && *sign != '-')
        return silt_fail(err, SILT_BAD_PARAMETER, NO_SPAN, "\"%s\" does not name a row to skip", mark);
    add_row_to_skip(self, (row_to_skip){{file, strtoull(sign + 1, NULL, 10)}, *sign == '+'});
    return true;
}

job_fault feeder_name_fault(feeder *self, silt_arena *arena) {
    const feeder_piece *piece = self->failure;
    feeder_split *split = piece->split;
    silt_source *source = split->table->source;
    job_fault fault = {.table = split->table->root->scan->table->name};
    if (!piece->scanned.blames_row || job_error_is_outage(piece->scanned.error))
        return fault;
    fault.kind = JOB_FAULT_BAD_ROW;
    fault.text = piece->scanned.bad_values;
    row_address address = {piece->first.file, piece->first.row + piece_rows_passed(piece)};
    if (self->options->keeper)
        fault.mark = mark_of(split->table, (row_to_skip){address}, arena);
    source_culprit culprit = {0};
    if (!source->name_culprit || !source->name_culprit(source, piece->scanned.source_piece, arena, &culprit))
        return fault;
    fault.file = culprit.file;
    fault.line = culprit.line;
    fault.text = fault_text(culprit.text, culprit.text_length, arena);
    if (culprit.position.bytes && source->position && split->settled.count == 0)
        split_stop_before(split, address, culprit.position);
    return fault;
}

job_fault feeder_trace_row(const feeder *self, uint64_t origin, silt_arena *arena) {
    const uint64_t last_row = (1 << PIECE_ROW_BITS) - 1;
    uint64_t row = origin & last_row;
    for (uint64_t i = 0; row < last_row && i < MIN(self->recent_count, (uint64_t)RECENT_PIECES); i++) {
        const recent_piece *piece = &self->recent[i];
        if (piece->origin != origin - row)
            continue;
        row_to_skip skip = {{piece->first.file, piece->first.row + row}, .is_forced = true};
        return (job_fault){.table = piece->table->root->scan->table->name,
                           .file = piece->file,
                           .mark = mark_of(piece->table, skip, arena)};
    }
    return (job_fault){0};
}

void skipped_rows_save(const feeder *self, silt_buffer *record) {
    SCOPED(buffer_free) silt_buffer body = {0};
    for (size_t i = 0; i < self->to_skip.count; i++) {
        fields_put(&body, self->to_skip.items[i].address.file);
        fields_put(&body, self->to_skip.items[i].address.row);
        fields_put(&body, self->to_skip.items[i].is_forced);
    }
    job_record_add(record, PART_SKIPPED, 0, &body);
}

static bool restore_skipped(feeder *self, field_reader reader, silt_error *err) {
    while (reader.length > 0 && !reader.is_damaged) {
        row_to_skip skip = {{fields_take(&reader)}};
        skip.address.row = fields_take(&reader);
        skip.is_forced = fields_take(&reader);
        add_row_to_skip(self, skip);
    }
    return job_record_check(&reader, err);
}

bool skipped_rows_restore(feeder *self, job_record *record, silt_error *err) {
    const job_keeper *keeper = self->options->keeper;
    self->recent = ARENA_ARRAY(self->arena, recent_piece, RECENT_PIECES);
    for (size_t i = 0; i < keeper->skipped_count; i++)
        TRY(read_mark(self, keeper->skipped[i], err));
    const record_part *skipped = job_record_claim(record, PART_SKIPPED, 0);
    return !skipped || restore_skipped(self, skipped->body, err);
}
