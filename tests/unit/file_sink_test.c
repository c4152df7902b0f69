/* Drives the filesystem sink through a crash at each point of a commit, and recovers it. */
#include "checks.h"
#include "connector/filesystem/sink.h"

#include <ftw.h>
#include <glob.h>
#include <unistd.h>

typedef struct {
    silt_arena arena;
    char folder[sizeof "/tmp/silt-sink-XXXXXX"];
    silt_reporter *reporter;
} fixture;

static void refuse_notice(void *context, const char *message) {
    (void)context;
    fail_msg("%s", message);
}

static int set_up(void **state) {
    fixture *self = *state = memory_new(sizeof *self);
    *self = (fixture){.folder = "/tmp/silt-sink-XXXXXX", .reporter = reporter_new(refuse_notice, NULL)};
    return mkdtemp(self->folder) ? 0 : -1;
}

static int remove_entry(const char *path, const struct stat *status, int kind, struct FTW *place) {
    (void)status, (void)kind, (void)place;
    return remove(path);
}

static int tear_down(void **state) {
    fixture *self = *state;
    int result = nftw(self->folder, remove_entry, 8, FTW_DEPTH | FTW_PHYS);
    reporter_free(self->reporter);
    arena_free(&self->arena);
    free(self);
    return result;
}

/* A table (line, p), partitioned by p, whose files are finished at four bytes. */
static silt_sink *open_sink(fixture *self, bool overwrites) {
    static const io_column columns[] = {{"line", &type_string}, {"p", &type_string}};
    static const int partition_key[] = {1};
    const silt_property options[] = {{"path", self->folder}, {"format", "raw"}, {"sink.rolling-policy.file-size", "4"}};
    io_table table = {.name = "t",
                      .columns = columns,
                      .column_count = COUNT_OF(columns),
                      .partition_key = partition_key,
                      .partition_key_count = 1,
                      .properties = {arena_copy(&self->arena, options, sizeof options), COUNT_OF(options)},
                      .zone = zone_utc(),
                      .is_overwritten = overwrites};
    silt_sink *sink = NULL;
    silt_error err;
    assert_true(filesystem_open_sink(arena_copy(&self->arena, &table, sizeof table), &(sink_request){self->reporter},
                                     &self->arena, &sink, &err));
    return sink;
}

static void write_row(fixture *self, silt_sink *sink, const char *line, const char *partition) {
    silt_batch row = batch_new(&self->arena, 2, 1);
    row.columns[0] = column_repeat(&self->arena, &type_string, (silt_value){.text = text_view(line, strlen(line))}, 1);
    row.columns[1] =
        column_repeat(&self->arena, &type_string, (silt_value){.text = text_view(partition, strlen(partition))}, 1);
    silt_batch encoded = batch_new(&self->arena, 2, 1);
    silt_error err;
    assert_true(sink->encoder->encode(sink->encoder, &row, &self->arena, encoded.columns, &err));
    assert_true(sink->write(sink, &encoded, &err));
}

/* The files that match, one after another. */
static const char *contents(fixture *self, const char *pattern) {
    glob_t found = {0};
    glob(arena_printf(&self->arena, "%s/%s", self->folder, pattern), 0, NULL, &found);
    SCOPED(buffer_free) silt_buffer text = {0};
    for (size_t i = 0; i < found.gl_pathc; i++) {
        FILE *file = fopen(found.gl_pathv[i], "r");
        assert_non_null(file);
        text.length += fread(buffer_reserve(&text, BUFSIZ), 1, BUFSIZ, file);
        assert_int_equal(fclose(file), 0);
    }
    globfree(&found);
    return arena_strdup(&self->arena, buffer_string(&text));
}

static void recover_twice(fixture *self, silt_buffer *pending, const char *expected) {
    for (int attempt = 0; attempt < 2; attempt++) {
        silt_sink *sink = open_sink(self, false);
        silt_error err;
        assert_true(sink->recover(sink, pending->data, pending->length, &err));
        sink->close(sink);
        assert_string_equal(contents(self, "*/*"), expected);
        assert_string_equal(contents(self, ".part*"), "");
    }
}

static void recovery_shows_exactly_what_was_prepared(void **state) {
    fixture *self = *state;
    silt_error err;
    SCOPED(buffer_free) silt_buffer pending = {0};
    silt_sink *sink = open_sink(self, false);
    write_row(self, sink, "finished", "a");
    write_row(self, sink, "o", "b");
    assert_true(sink->prepare(sink, WATERMARK_NONE, false, &pending, &err));
    write_row(self, sink, "added to the open part", "b");
    write_row(self, sink, "in a new part", "a");
    sink->close(sink);
    assert_string_equal(contents(self, "*/*"), "");
    recover_twice(self, &pending, "finished\no\n");
}

static void recovery_finishes_an_overwrite_from_any_point(void **state) {
    fixture *self = *state;
    silt_error err;
    /* Committing the start of the record leaves what a commit that broke off would. */
    for (size_t cut = 0, length = 1; cut <= length; cut += 37) {
        SCOPED(buffer_free) silt_buffer pending = {0};
        const char *line = arena_printf(&self->arena, "round %zu", cut);
        silt_sink *sink = open_sink(self, true);
        write_row(self, sink, line, "a");
        write_row(self, sink, "z", "b");
        assert_true(sink->prepare(sink, WATERMARK_END, true, &pending, &err));
        length = pending.length;
        size_t whole = 0;
        for (size_t at = 0, ends = 0; at < MIN(cut + 37, length); at++) {
            if (pending.data[at] == '\0' && ++ends % 3 == 0)
                whole = at + 1;
        }
        assert_true(sink->commit(sink, pending.data, whole, &err));
        sink->close(sink);
        recover_twice(self, &pending, arena_printf(&self->arena, "%s\nz\n", line));
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup_teardown(recovery_shows_exactly_what_was_prepared, set_up, tear_down),
        cmocka_unit_test_setup_teardown(recovery_finishes_an_overwrite_from_any_point, set_up, tear_down),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
