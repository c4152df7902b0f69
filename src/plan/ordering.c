#include "plan/ordering.h"

sort_keys ordering_of(silt_arena *arena, silt_column_list columns, const ast_order *directions) {
    sort_key *keys = ARENA_ARRAY(arena, sort_key, columns.count);
    for (int k = 0; k < columns.count; k++) {
        const ast_order *written = &directions[k];
        keys[k] = (sort_key){
            .column = columns.items[k],
            .is_descending = written->is_descending,
            .nulls_first =
                written->nulls == AST_NULLS_DEFAULT ? !written->is_descending : written->nulls == AST_NULLS_FIRST,
        };
    }
    return (sort_keys){keys, columns.count};
}

void ordering_mark(sort_keys keys, bool *used) {
    for (int k = 0; k < keys.count; k++)
        used[keys.items[k].column] = true;
}

sort_keys ordering_renumber(silt_arena *arena, sort_keys keys, const int *map) {
    sort_key *renumbered = ARENA_ARRAY(arena, sort_key, keys.count);
    for (int k = 0; k < keys.count; k++) {
        renumbered[k] = keys.items[k];
        renumbered[k].column = map[keys.items[k].column];
    }
    return (sort_keys){renumbered, keys.count};
}

void explain_ordering(plan_explainer *out, const char *label, sort_keys keys, const silt_field *fields) {
    if (!keys.count)
        return;
    silt_buffer *text = explain_attribute(out, label);
    for (int k = 0; k < keys.count; k++) {
        const sort_key *key = &keys.items[k];
        buffer_puts(text, k ? ", " : "[");
        buffer_puts(text, fields[key->column].name);
        if (key->is_descending)
            buffer_puts(text, " DESC");
        if (key->nulls_first == key->is_descending)
            buffer_puts(text, key->nulls_first ? " NULLS FIRST" : " NULLS LAST");
    }
    buffer_puts(text, "]");
}
