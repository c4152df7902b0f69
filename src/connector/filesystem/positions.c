/* A position starts with how the source is split. A split that is a file then has its bookmark, and a lookout nothing.
 * One that takes files in turn has a bookmark for each that it has begun, of which only the last is unfinished. */
#include "connector/filesystem/file_source.h"

typedef enum { LAYOUT_LISTED = 1, LAYOUT_WATCHED = 2, LAYOUT_IN_TURN = 3 } split_layout;

static split_layout layout_of(const file_source *source) {
    if (source->reads_in_turn)
        return LAYOUT_IN_TURN;
    return source->source.has_lookout ? LAYOUT_WATCHED : LAYOUT_LISTED;
}

/* Says that a file which is read in turn has been finished. */
#define OFFSET_ENDED UINT64_MAX

static void put_position(file_source *source, const file_split *split, const file_bookmark *bookmark,
                         silt_buffer *out) {
    fields_put(out, layout_of(source));
    for (size_t i = 0; split && source->reads_in_turn && i < split->number; i++) {
        file_bookmark earlier = file_source_at(source, i)->first;
        earlier.offset = OFFSET_ENDED;
        bookmark_put(out, &earlier);
    }
    if (split)
        bookmark_put(out, bookmark);
}

static file_bookmark bookmark_after(const file_source *source, const file_piece *piece) {
    const file_split *split = piece->split;
    uint64_t offset = split->is_stream ? piece->streamed.end_offset : piece->range.after;
    return bookmark_of(&split->file, source->reads_in_turn && piece->ends_file ? OFFSET_ENDED : offset);
}

void file_source_position(silt_source *base, size_t index, const void *claimed, silt_buffer *out) {
    file_source *source = (file_source *)base;
    const file_piece *piece = claimed;
    if (piece) {
        file_bookmark bookmark = bookmark_after(source, piece);
        put_position(source, piece->split, &bookmark, out);
        return;
    }
    const file_split *split = NULL;
    if (source->reads_in_turn && source->resumed_files)
        split = file_source_at(source, source->resumed_files - 1);
    else if (!source->reads_in_turn && index >= base->has_lookout)
        split = file_source_at(source, index - base->has_lookout);
    put_position(source, split, split ? &split->first : NULL, out);
}

bool file_source_name_culprit(silt_source *base, void *claimed, silt_arena *arena, source_culprit *out) {
    const file_piece *piece = claimed;
    file_bookmark bookmark = bookmark_of(&piece->split->file, 0);
    if (piece->split->is_stream) {
        const stream_piece *streamed = &piece->streamed;
        TRY(stream_piece_name_culprit(streamed, out));
        bookmark.offset = streamed->end_offset - streamed->length + streamed->outcome.fault_offset;
    } else {
        TRY(range_piece_name_culprit(&piece->range, arena, out));
        bookmark.offset = piece->range.outcome.fault_offset;
        bookmark_seal(&bookmark, &piece->split->file);
    }
    SCOPED(buffer_free) silt_buffer position = {0};
    put_position((file_source *)base, piece->split, &bookmark, &position);
    out->position = (source_position){arena_copy(arena, position.data, position.length), position.length};
    return true;
}

/* A file that was read to its end is no longer needed, and only keeps its place. */
static bool resume_file(file_source *source, const path_map *present, file_bookmark bookmark, bool has_ended,
                        silt_error *err) {
    const input_file *found = path_map_find(present, bookmark.path, strlen(bookmark.path));
    if (!has_ended)
        TRY(bookmark_check(&bookmark, found, err));
    input_file file = {bookmark.path,      bookmark.path, .size = bookmark.size, .modified_us = bookmark.modified_us,
                       .is_regular = true, .kept_fd = -1};
    if (!has_ended)
        file = *found;
    if (source->source.is_live)
        file = lookout_take(&source->lookout, file);
    return file_source_add(source, &file, bookmark, err);
}

static bool resume_split(file_source *source, const path_map *present, const source_position *position,
                         silt_error *err) {
    field_reader reader = {position->bytes, position->length};
    if (fields_take(&reader) != layout_of(source)) {
        error_set(err, SILT_NEEDS_REBUILD, NO_SPAN, "the files of table \"%s\" are now read in another way",
                  source->scheme.table->name);
        return silt_hint(err, "REBUILD JOB reads them again.");
    }
    while (reader.length > 0) {
        file_bookmark bookmark = bookmark_take(&reader, source->arena);
        if (reader.is_damaged)
            return silt_fail(err, SILT_NEEDS_REBUILD, NO_SPAN, "the job's position in table \"%s\" is damaged",
                             source->scheme.table->name);
        bool has_ended = position->has_ended || bookmark.offset == OFFSET_ENDED;
        TRY(resume_file(source, present, bookmark, has_ended, err));
        source->current_file += source->reads_in_turn && has_ended;
    }
    return true;
}

bool file_source_resume(file_source *source, const source_request *request, silt_error *err) {
    bool needs_files = false;
    for (size_t i = 0; i < request->position_count; i++)
        needs_files |= !request->positions[i].has_ended;
    input_files files = {0};
    if (needs_files)
        TRY(listing_find(&(listing_request){&source->scheme}, source->arena, &files, err));
    SCOPED(path_map_free) path_map present = {0};
    for (size_t i = 0; i < files.count; i++)
        path_map_add(&present, files.items[i].path, &files.items[i]);
    for (size_t i = 0; i < request->position_count; i++)
        TRY(resume_split(source, &present, &request->positions[i], err));
    source->resumed_files = source->files.count;
    source->source.split_count = request->position_count;
    return true;
}
