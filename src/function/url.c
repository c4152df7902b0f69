/* PARSE_URL, which cuts an address as java.net.URL does. */
#include "column/spelling.h"
#include "function/by_row.h"

/* A part that the address lacks has no bytes. */
typedef struct {
    text_span protocol, authority, user_info, host, file, path, query, ref;
} url_parts;

/* Cuts the text short at the separator, and gives what followed. */
static text_span cut_after(text_span *text, char separator) {
    const char *found = memchr(text->bytes, separator, text->length);
    if (!found)
        return (text_span){0};
    text_span after = span_from(*text, (size_t)(found - text->bytes) + 1);
    *text = span_before(*text, found);
    return after;
}

static bool parse_authority(url_parts *url) {
    text_span before = url->authority;
    text_span host = cut_after(&before, '@');
    if (host.bytes && memchr(host.bytes, '@', host.length))
        return true;
    url->user_info = host.bytes ? before : (text_span){0};
    url->host = host.bytes ? host : before;
    text_span port = url->host;
    if (port.length > 0 && *port.bytes == '[') {
        text_span address = port;
        port = cut_after(&address, ']');
        if (!port.bytes || (port.length > 0 && *port.bytes != ':'))
            return false;
        url->host = span_before(url->host, port.bytes);
        port = span_from(port, MIN(port.length, 1));
    } else {
        port = cut_after(&url->host, ':');
    }
    for (size_t i = 0; i < port.length; i++)
        TRY(port.bytes[i] >= '0' && port.bytes[i] <= '9');
    return true;
}

static bool parse_address(text_span text, url_parts *url) {
    static const char *const protocols[] = {"https:", "http:", "ftp:", "file:", "mailto:", "jar:"};
    spelling in = spelling_trimmed(text.bytes, text.length);
    *url = (url_parts){.host = span_of_string("")};
    for (size_t i = 0; i < COUNT_OF(protocols) && !url->protocol.bytes; i++) {
        if (take_word(&in, protocols[i]))
            url->protocol = (text_span){protocols[i], strlen(protocols[i]) - 1};
    }
    TRY(url->protocol.bytes);
    url->file = (text_span){in.next, (size_t)(in.end - in.next)};
    url->ref = cut_after(&url->file, '#');
    url->path = url->file;
    url->query = cut_after(&url->path, '?');
    if (url->path.length < 2 || memcmp(url->path.bytes, "//", 2) != 0)
        return true;
    url->authority = span_from(url->path, 2);
    cut_after(&url->authority, '/');
    url->path = span_from(url->path, 2 + url->authority.length);
    url->file = span_from(url->file, 2 + url->authority.length);
    return parse_authority(url);
}

static text_span parameter_of(text_span query, text_span key) {
    while (query.bytes) {
        text_span name = query;
        query = cut_after(&name, '&');
        if (name.length > key.length && name.bytes[key.length] == '=' && memcmp(name.bytes, key.bytes, key.length) == 0)
            return span_from(name, key.length + 1);
    }
    return query;
}

static text_span part_named(const url_parts *url, text_span name) {
#define PART(word, member)                                                                                             \
    { {word, sizeof(word) - 1}, offsetof(url_parts, member) }
    static const struct {
        text_span name;
        size_t offset;
    } parts[] = {
        PART("HOST", host),         PART("PATH", path), PART("QUERY", query),         PART("REF", ref),
        PART("PROTOCOL", protocol), PART("FILE", file), PART("AUTHORITY", authority), PART("USERINFO", user_info)};
    for (size_t i = 0; i < COUNT_OF(parts); i++) {
        if (span_equal(name, parts[i].name))
            return *(const text_span *)((const char *)url + parts[i].offset);
    }
    return (text_span){0};
}

ROW_KERNEL(parse_url) {
    url_parts url;
    bool has_key = row->call->arg_count > 2;
    if ((has_key && !span_equal(row_text(row, 1), span_of_string("QUERY"))) || !parse_address(row_text(row, 0), &url))
        return true;
    text_span part = has_key ? parameter_of(url.query, row_text(row, 2)) : part_named(&url, row_text(row, 1));
    if (part.bytes)
        *out = span_value(part);
    return true;
}

const silt_function url_functions[] = {
    {.name = "PARSE_URL",
     .signature = "(url STRING, part STRING [, key STRING]) -> STRING",
     .flags = FUNCTION_COSTLY,
     .kernel = parse_url,
     .summary = "The PROTOCOL, AUTHORITY, USERINFO, HOST, FILE, PATH, QUERY or REF of an http, https, ftp, file, "
                "mailto or jar address, or one key's value in its QUERY. Nothing is decoded.",
     .example = "PARSE_URL('https://example.com/a?id=7', 'QUERY', 'id')",
     .example_result = "7"},
    {0},
};
