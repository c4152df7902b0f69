#include "connector/registry.h"

#include "base/buffer.h"
#include "base/suggest.h"

extern const silt_connector blackhole_connector, datagen_connector, filesystem_connector, print_connector,
    push_connector, socket_connector;

const silt_connector *const silt_connectors[] = {
    &blackhole_connector,
    &datagen_connector,
    &filesystem_connector,
    &print_connector,
    &push_connector,
    &socket_connector,
    NULL,
};

bool connector_find(const char *name, silt_span at, const silt_connector **out, silt_error *err) {
    SCOPED(buffer_free) silt_buffer names = {0};
    suggestion search = {.typed = name};
    for (const silt_connector *const *connector = silt_connectors; *connector; connector++) {
        if (strcmp((*connector)->name, name) == 0) {
            *out = *connector;
            return true;
        }
        suggest_offer(&search, (*connector)->name);
        buffer_printf(&names, "%s%s", names.length ? ", " : "", (*connector)->name);
    }
    error_set(err, SILT_UNDEFINED_OBJECT, at, "unknown connector \"%.200s\"", name);
    error_set_hint(err, "The connectors are %s.", buffer_string(&names));
    return suggest_hint(&search, err);
}
