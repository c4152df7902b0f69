/* Drives the filesystem source as the runtime does, but with pieces as small as a byte, so that every kind of cut
 * through a record is met. */
#include "base/buffer.h"
#include "connector/filesystem/source.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stdio.h>
#include <unistd.h>

#include <cmocka.h>

enum { ROWS = 300, SEEDS = 60, MOST_IN_FLIGHT = 5 };

typedef struct {
    silt_arena arena;
    void *piece;
    silt_buffer rows;
} flight;

static unsigned below(unsigned *seed, unsigned bound) {
    return (unsigned)rand_r(seed) % bound;
}

/* Writes the same rows as CSV and in the form that `decode` gives. */
static void make_rows(unsigned *seed, silt_buffer *file, silt_buffer *expected) {
    static const char *const parts[] = {"\n", "\r\n", "\"", ",", "7", "8,row\n", "\xc3\xa9", "text"};
    const char *line_end = below(seed, 2) ? "\n" : "\r\n";
    if (below(seed, 2))
        buffer_printf(file, "\xef\xbb\xbfid,note%s", line_end);
    for (int id = 0; id < ROWS; id++) {
        bool is_quoted = below(seed, 3) > 0;
        buffer_printf(file, is_quoted ? "%d,\"x" : "%d,x", id);
        buffer_printf(expected, "%d=x", id);
        for (unsigned left = is_quoted ? below(seed, below(seed, 50) ? 6 : 4000) : 0; left > 0; left--) {
            const char *part = parts[below(seed, COUNT_OF(parts))];
            buffer_puts(file, *part == '"' ? "\"\"" : part);
            buffer_puts(expected, part);
        }
        buffer_puts(file, is_quoted ? "\"" : "");
        for (unsigned ends = below(seed, 10) ? 1 : 3; ends > (id == ROWS - 1); ends--)
            buffer_puts(file, line_end);
        buffer_put(expected, '|');
    }
}

static bool decode_rows(silt_reader *reader, silt_buffer *rows, silt_error *err) {
    for (;;) {
        size_t count = 0;
        uint8_t *kinds = NULL;
        TRY(reader->next(reader, 7, &count, &kinds, err));
        if (count == 0)
            return true;
        silt_column ids;
        silt_column notes;
        TRY(reader->column(reader, 0, NULL, count, &ids, err) && reader->column(reader, 1, NULL, count, &notes, err));
        for (size_t row = 0; row < count; row++) {
            buffer_printf(rows, "%d=", (int)ids.i64[row]);
            if (!column_is_null(&notes, row))
                buffer_append(rows, text_data(&notes.texts[row]), notes.texts[row].length);
            buffer_put(rows, '|');
        }
    }
}

/* A failure shows among the rows, where it matters only if the piece is settled as it is. */
static void decode(silt_source *source, flight *work) {
    SCOPED(arena_free) silt_arena arena = {0};
    silt_error err;
    silt_reader *reader = NULL;
    work->rows.length = 0;
    assert_true(source->read(source, work->piece, &arena, &reader, &err));
    if (!decode_rows(reader, &work->rows, &err))
        buffer_puts(&work->rows, err.message);
    source->finish(source, work->piece, reader);
}

static void read_source(silt_source *source, unsigned *seed, silt_buffer *rows) {
    unsigned largest = 4U << below(seed, 12);
    for (bool has_ended = false; !has_ended;) {
        flight flights[MOST_IN_FLIGHT] = {0};
        size_t count = 0;
        while (count < MOST_IN_FLIGHT && !has_ended) {
            silt_error err;
            source_claim claim;
            assert_true(source->claim(source, 0, 1 + below(seed, largest), &flights[count].arena, &claim, &err));
            assert_int_not_equal(claim.status, CLAIM_BLOCKED);
            has_ended = claim.status == CLAIM_END || claim.is_last;
            if (claim.status == CLAIM_READY)
                flights[count++].piece = claim.piece;
        }
        for (size_t i = count; i-- > 0;)
            decode(source, &flights[i]);
        for (size_t i = 0; i < count; i++) {
            if (!source->settle(source, 0, flights[i].piece)) {
                decode(source, &flights[i]);
                assert_true(source->settle(source, 0, flights[i].piece));
            }
            buffer_append(rows, flights[i].rows.data, flights[i].rows.length);
        }
        for (size_t i = 0; i < MOST_IN_FLIGHT; i++) {
            arena_free(&flights[i].arena);
            buffer_free(&flights[i].rows);
        }
    }
}

static void refuse_notice(void *context, const char *message) {
    (void)context;
    fail_msg("%s", message);
}

static void check_seed(unsigned seed, const char *charset) {
    SCOPED(buffer_free) silt_buffer file = {0};
    SCOPED(buffer_free) silt_buffer expected = {0};
    SCOPED(buffer_free) silt_buffer rows = {0};
    SCOPED(arena_free) silt_arena arena = {0};
    unsigned state = seed;
    make_rows(&state, &file, &expected);
    char path[] = P_tmpdir "/silt-test-XXXXXX";
    int fd = mkstemp(path);
    assert_int_equal(write(fd, file.data, file.length), file.length);
    close(fd);

    const io_column columns[] = {{"id", &type_int}, {"note", &type_string}};
    const silt_property properties[] = {{"path", path}, {"format", "csv"}, {"csv.charset", charset}};
    const io_table table = {
        .name = "t", .columns = columns, .column_count = 2, .properties = {properties, 3}, .zone = zone_utc()};
    const source_request request = {(const bool[]){true, true}, reporter_new(refuse_notice, NULL)};
    silt_error err;
    silt_source *source = NULL;
    assert_true(filesystem_connector.open_source(&table, &request, &arena, &source, &err));
    read_source(source, &state, &rows);
    source->close(source);
    reporter_free(request.reporter);
    unlink(path);
    if (strcmp(buffer_string(&rows), buffer_string(&expected)) != 0)
        fail_msg("seed %u gives other rows", seed);
}

static void ranges_of_any_size_give_the_same_rows(void **state) {
    (void)state;
    for (unsigned seed = 1; seed <= SEEDS; seed++)
        check_seed(seed, "UTF-8");
}

static void stream_pieces_of_any_size_give_the_same_rows(void **state) {
    (void)state;
    for (unsigned seed = 1; seed <= SEEDS; seed++)
        check_seed(seed, "ISO-10646/UTF8/"); /* UTF-8 by a name that sends it through iconv. */
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(ranges_of_any_size_give_the_same_rows),
        cmocka_unit_test(stream_pieces_of_any_size_give_the_same_rows),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
