/* plan/bind/hints.c: the hints of a SELECT. All but STATE_TTL only choose among Flink's algorithms, and are passed
 * over. */
#include "plan/bind/binder.h"

static size_t count_tables(const ast_from *from) {
    if (!from)
        return 0;
    return from->left && from->right ? count_tables(from->left) + count_tables(from->right) : 1;
}

/* 0 stands for ever. */
static int64_t longer(int64_t a_us, int64_t b_us) {
    return a_us && b_us ? MAX(a_us, b_us) : 0;
}

/* The sides of a join share their keys, so the longest time holds for all, and a table without one has the setting's.
 */
bool bind_state_ttl(const silt_binder *binder, const ast_query *query, int64_t *ttl_us, silt_error *err) {
    static const silt_option duration = {.name = "STATE_TTL", .type = OPTION_DURATION};
    *ttl_us = binder->plan.settings->state_ttl_us;
    int found = name_find_exact(NAMES_OF(query->hints.items, query->hints.count, name.text), "STATE_TTL");
    if (found < 0)
        return true;
    const ast_properties *times = &query->hints.items[found].options;
    for (size_t i = 0; i < times->count; i++) {
        int64_t hinted_us = 0;
        if (!times->items[i].value)
            return silt_fail(err, SILT_SYNTAX, times->items[i].key_at, "STATE_TTL takes 'table' = 'duration'");
        TRY(option_parse(&duration, &times->items[i], &hinted_us, err));
        bool replaces_setting = i == 0 && times->count >= count_tables(query->from);
        *ttl_us = replaces_setting ? hinted_us : longer(*ttl_us, hinted_us);
    }
    return true;
}
