#include "base/error.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

void error_set(silt_error *err, const char *sqlstate, silt_span at, const char *format, ...) {
    silt_error fresh = {.at = at}; /* The arguments may point into `err`. */
    snprintf(fresh.sqlstate, sizeof fresh.sqlstate, "%s", sqlstate);
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(fresh.message, sizeof fresh.message, format, arguments);
    va_end(arguments);
    *err = fresh;
}

void error_set_hint(silt_error *err, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(err->hint, sizeof err->hint, format, arguments);
    va_end(arguments);
}

void error_add_prefix(silt_error *err, const char *format, ...) {
    char joined[sizeof err->message];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(joined, sizeof joined, format, arguments);
    va_end(arguments);
    size_t used = strlen(joined);
    size_t kept = strnlen(err->message, sizeof joined - 1 - used);
    memmove(err->message + used, err->message, kept);
    memcpy(err->message, joined, used);
    err->message[used + kept] = '\0';
}
