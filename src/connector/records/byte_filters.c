/* connector/records/byte_filters.c: the byte streams that transform another. */
#include "connector/records/byte_stream.h"

#include "base/buffer.h"

#include <errno.h>
#include <iconv.h>
#include <zstd.h>
#define ZLIB_CONST
#include <zlib.h>

enum {
    LONGEST_REFILL_BYTES = 64 << 10,
    ZLIB_OR_GZIP_HEADER = 32,
    ZSTD_LARGEST_WINDOW_LOG = 31, /* What zstd --long can write. */
};

typedef struct {
    char *next;
    size_t left;
} byte_cursor;

typedef struct byte_filter byte_filter;

/* Moves both cursors as far as it can, which may be nowhere. */
typedef bool filter_step(byte_filter *filter, byte_cursor *in, byte_cursor *out, silt_error *err);

struct byte_filter {
    byte_stream stream;
    byte_stream *from;
    filter_step *step;
    void (*release)(byte_filter *filter); /* Optional. */
    const char *name;                     /* Of the encoding. */
    silt_buffer input;
    size_t input_used;
    bool input_ended;
    bool is_unfinished; /* The input may not end here. */
    union {
        z_stream inflater;
        ZSTD_DStream *unzstd;
        iconv_t converter;
        char delimiter;
    };
};

static void advance(byte_cursor *cursor, size_t length) {
    cursor->next += length;
    cursor->left -= length;
}

/* Takes no more than the caller asks for, so that thousands of files read side by side hold little. */
static bool refill(byte_filter *filter, size_t room, bool *has_more, silt_error *err) {
    silt_buffer *input = &filter->input;
    input->length -= filter->input_used;
    memmove(input->data, input->data + filter->input_used, input->length);
    filter->input_used = 0;
    room = MIN(room, (size_t)LONGEST_REFILL_BYTES);
    byte_stream_result got;
    TRY(filter->from->read(filter->from, buffer_reserve(input, room), room, &got, err));
    input->length += got.length;
    filter->input_ended = got.at_end;
    *has_more = got.length || got.at_end;
    return true;
}

static bool read_filter(byte_stream *stream, char *bytes, size_t room, byte_stream_result *out, silt_error *err) {
    byte_filter *filter = (byte_filter *)stream;
    *out = (byte_stream_result){0};
    for (bool has_more = true; has_more;) {
        size_t waiting = filter->input.length - filter->input_used;
        byte_cursor in = {filter->input.data + filter->input_used, waiting};
        byte_cursor made = {bytes, room};
        TRY(filter->step(filter, &in, &made, err));
        filter->input_used += waiting - in.left;
        out->length = room - made.left;
        if (out->length)
            break;
        if (in.left < waiting)
            continue;
        if (filter->input_ended) {
            out->at_end = true;
            if (filter->is_unfinished || waiting)
                return silt_fail(err, SILT_BAD_DATA, NO_SPAN, "the %s data is cut short", filter->name);
            break;
        }
        TRY(refill(filter, room, &has_more, err));
    }
    return true;
}

static void close_filter(byte_stream *stream) {
    byte_filter *filter = (byte_filter *)stream;
    if (filter->release)
        filter->release(filter);
    filter->from->close(filter->from);
    buffer_free(&filter->input);
    free(filter);
}

static byte_filter *add_filter(byte_stream **stream, const char *name, filter_step *step,
                               void (*release)(byte_filter *)) {
    byte_filter *filter = memory_new(sizeof *filter);
    filter->stream = (byte_stream){read_filter, close_filter, (*stream)->wait_fd};
    filter->from = *stream;
    filter->step = step;
    filter->release = release;
    filter->name = name;
    buffer_reserve(&filter->input, 0);
    *stream = &filter->stream;
    return filter;
}

static bool inflate_step(byte_filter *filter, byte_cursor *in, byte_cursor *out, silt_error *err) {
    if (!filter->is_unfinished) {
        while (in->left && *in->next == '\0') /* Like gzip, allow padding after a member. */
            advance(in, 1);
        if (!in->left)
            return true;
        inflateReset(&filter->inflater);
    }
    z_stream *inflater = &filter->inflater;
    inflater->next_in = (const Bytef *)in->next;
    inflater->avail_in = (uInt)in->left;
    inflater->next_out = (Bytef *)out->next;
    inflater->avail_out = (uInt)out->left;
    int status = inflate(inflater, Z_NO_FLUSH);
    if (status != Z_OK && status != Z_STREAM_END && status != Z_BUF_ERROR)
        return silt_fail(err, SILT_BAD_DATA, NO_SPAN, "the gzip data is damaged: %s",
                         inflater->msg ? inflater->msg : zError(status));
    advance(in, in->left - inflater->avail_in);
    advance(out, out->left - inflater->avail_out);
    filter->is_unfinished = status != Z_STREAM_END;
    return true;
}

static void inflate_release(byte_filter *filter) {
    inflateEnd(&filter->inflater);
}

void byte_stream_inflate(byte_stream **stream) {
    byte_filter *filter = add_filter(stream, "gzip", inflate_step, inflate_release);
    filter->is_unfinished = true;
    if (inflateInit2(&filter->inflater, MAX_WBITS + ZLIB_OR_GZIP_HEADER) != Z_OK)
        silt_die("out of memory");
}

static bool unzstd_step(byte_filter *filter, byte_cursor *in, byte_cursor *out, silt_error *err) {
    if (!in->left && !filter->is_unfinished)
        return true;
    ZSTD_inBuffer from = {in->next, in->left, 0};
    ZSTD_outBuffer to = {out->next, out->left, 0};
    size_t status = ZSTD_decompressStream(filter->unzstd, &to, &from);
    if (ZSTD_isError(status))
        return silt_fail(err, SILT_BAD_DATA, NO_SPAN, "the zstd data is damaged: %s", ZSTD_getErrorName(status));
    advance(in, from.pos);
    advance(out, to.pos);
    filter->is_unfinished = status != 0;
    return true;
}

static void unzstd_release(byte_filter *filter) {
    ZSTD_freeDStream(filter->unzstd);
}

void byte_stream_unzstd(byte_stream **stream) {
    byte_filter *filter = add_filter(stream, "zstd", unzstd_step, unzstd_release);
    filter->is_unfinished = true;
    filter->unzstd = ZSTD_createDStream();
    if (!filter->unzstd)
        silt_die("out of memory");
    ZSTD_DCtx_setParameter(filter->unzstd, ZSTD_d_windowLogMax, ZSTD_LARGEST_WINDOW_LOG);
}

/* What comes before a bad byte is given out first, so that the error can name its line. */
static bool convert_step(byte_filter *filter, byte_cursor *in, byte_cursor *out, silt_error *err) {
    size_t room = out->left;
    if (!in->left && filter->input_ended) {
        iconv(filter->converter, NULL, NULL, &out->next, &out->left); /* Some charsets hold a letter back. */
        return true;
    }
    if (iconv(filter->converter, &in->next, &in->left, &out->next, &out->left) != (size_t)-1)
        return true;
    if (errno != EILSEQ || out->left < room)
        return true;
    error_set(err, SILT_BAD_ENCODING, NO_SPAN, "byte 0x%02X is not valid %s", (unsigned char)*in->next, filter->name);
    return silt_hint(err, "Set 'csv.charset' to the encoding that the text was saved in.");
}

static void convert_release(byte_filter *filter) {
    iconv_close(filter->converter);
}

static bool open_converter(const char *charset, silt_span at, iconv_t *out, silt_error *err) {
    *out = iconv_open("UTF-8", charset);
    if ((intptr_t)*out != -1)
        return true;
    error_set(err, SILT_BAD_PARAMETER, at, "unknown charset \"%s\"", charset);
    return silt_hint(err, "The command \"iconv --list\" shows the known ones.");
}

bool byte_stream_check_charset(const char *charset, silt_span at, silt_error *err) {
    iconv_t converter = NULL;
    TRY(open_converter(charset, at, &converter, err));
    iconv_close(converter);
    return true;
}

bool byte_stream_to_utf8(byte_stream **stream, const char *charset, silt_error *err) {
    iconv_t converter = NULL;
    TRY(open_converter(charset, NO_SPAN, &converter, err));
    add_filter(stream, charset, convert_step, convert_release)->converter = converter;
    return true;
}

static bool delimit_step(byte_filter *filter, byte_cursor *in, byte_cursor *out, silt_error *err) {
    (void)err;
    size_t length = MIN(in->left, out->left);
    const char delimiter = filter->delimiter;
    const char *from = in->next;
    char *to = out->next;
    for (size_t i = 0; i < length; i++)
        to[i] = (char)(from[i] == delimiter ? '\n' : from[i]);
    advance(in, length);
    advance(out, length);
    return true;
}

void byte_stream_delimit(byte_stream **stream, char delimiter) {
    add_filter(stream, "delimited", delimit_step, NULL)->delimiter = delimiter;
}
