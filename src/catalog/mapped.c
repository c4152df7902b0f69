#include "catalog/mapped.h"

#include "catalog/names.h"
#include "catalog/stored.h"
#include "table/keys.h"

#include <inttypes.h>

#define PREFIX "history."
#define KEY_OPTION PREFIX "business-key"
#define VALID_OPTION PREFIX "valid-time"
#define RECORDED_OPTION PREFIX "recorded-time"

enum { MAX_KEY_COLUMNS = 31 };

typedef struct {
    const char *key, *valid, *recorded;
    int kind;
    int64_t allowed_lateness_us, capture_interval_us, full_capture_interval_us;
} history_options;

static const char *const kind_names[] = {[HISTORY_EVENTS] = "events", [HISTORY_TIMELINE] = "timeline", NULL};

static const silt_option mapping_options[] = {
    {"business-key", OPTION_TEXT, offsetof(history_options, key)},
    {"valid-time", OPTION_TEXT, offsetof(history_options, valid)},
    {"recorded-time", OPTION_TEXT, offsetof(history_options, recorded)},
    {"kind", OPTION_CHOICE, offsetof(history_options, kind), .choices = kind_names},
    {"allowed-lateness", OPTION_DURATION, offsetof(history_options, allowed_lateness_us), "5 min"},
    {"capture-interval", OPTION_DURATION, offsetof(history_options, capture_interval_us), "5 min"},
    {"full-capture-interval", OPTION_DURATION, offsetof(history_options, full_capture_interval_us), "1 d"},
    {"retention", OPTION_IGNORED}, /* Not handed over, but it may be the nearest to a misspelt name. */
    {0},
};

typedef struct {
    silt_arena *keep;
    const catalog_relation *relation;
    mapped_history *mapping;
    store_column *columns;
} mapping_outline;

bool history_owns_option(const char *key) {
    return strncmp(key, PREFIX, strlen(PREFIX)) == 0 && strcmp(key, RETENTION_OPTION) != 0;
}

bool history_is_asked_for(silt_properties options) {
    for (size_t i = 0; i < options.count; i++) {
        if (history_owns_option(options.items[i].key))
            return true;
    }
    return false;
}

static silt_properties choose_options(silt_arena *arena, silt_properties options, bool of_history) {
    ast_properties chosen = {0};
    for (size_t i = 0; i < options.count; i++) {
        if (history_owns_option(options.items[i].key) == of_history)
            ARENA_PUSH(arena, &chosen, options.items[i]);
    }
    return ast_properties_view(chosen);
}

silt_properties options_without_history(silt_arena *arena, silt_properties options) {
    return history_is_asked_for(options) ? choose_options(arena, options, false) : options;
}

static bool is_kept(const ast_column *column) {
    return column->kind == AST_COLUMN_PHYSICAL || column->kind == AST_COLUMN_METADATA;
}

/* The column of the versions that holds a declared one, or -1. */
static int field_of(const ast_schema *schema, int column) {
    int field = 0;
    for (int i = 0; i < column; i++)
        field += is_kept(&schema->columns.items[i]);
    return column >= 0 && is_kept(&schema->columns.items[column]) ? field : -1;
}

static bool check_all_given(const catalog_relation *relation, const history_options *given, silt_error *err) {
    const bool is_model = relation->kind == RELATION_MATERIALIZED_VIEW && relation->definition.primary_key.count;
    const char *const lacking[] = {given->key || is_model ? NULL : KEY_OPTION, given->valid ? NULL : VALID_OPTION,
                                   given->recorded ? NULL : RECORDED_OPTION};
    SCOPED(buffer_free) silt_buffer names = {0};
    for (size_t i = 0; i < COUNT_OF(lacking); i++) {
        if (lacking[i])
            buffer_printf(&names, "%s'%s'", names.length ? " and " : "", lacking[i]);
    }
    if (!names.length)
        return true;
    error_set(err, SILT_BAD_DEFINITION, relation->at, "the history of \"%s\" also needs %s", relation->name,
              buffer_string(&names));
    return silt_hint(err, "Three options go together. They name the columns that say what a row is about, when it "
                          "holds, and when it was recorded.");
}

static bool check_durations(const catalog_relation *relation, bool is_log, silt_error *err) {
    for (const silt_option *option = mapping_options; option->name; option++) {
        SCOPED(buffer_free) silt_buffer name = {0};
        buffer_printf(&name, PREFIX "%s", option->name);
        const silt_property *given = properties_find(relation->options, buffer_string(&name));
        if (!given || option->type != OPTION_DURATION)
            continue;
        if (!is_log) {
            return silt_fail(err, SILT_BAD_DEFINITION, given->key_at,
                             "option \"%s\" is for the version log of a connector table, which \"%s\" is not",
                             given->key, relation->name);
        }
        if (!given->value[strspn(given->value, "0123456789 ")] && given->value[strspn(given->value, "0 ")]) {
            return silt_fail(err, SILT_BAD_PARAMETER, given->value_at, "option \"%s\" needs a unit, as in \"5 min\"",
                             given->key);
        }
    }
    return true;
}

static silt_span place_of(const catalog_relation *relation, const char *option) {
    const silt_property *given = properties_find(relation->options, option);
    return given ? given->value_at : relation->at;
}

/* `text` may have spaces and quotes around the name. */
static bool find_field(const mapping_outline *self, const char *option, const char *text, size_t length, int *out,
                       silt_error *err) {
    for (; length && strchr(" \t\n`\"", text[0]); length--)
        text++;
    while (length && strchr(" \t\n`\"", text[length - 1]))
        length--;
    const char *name = arena_printf(self->keep, "%.*s", (int)length, text);
    const ast_schema *schema = &self->relation->definition;
    const name_list names = NAMES_OF(schema->columns.items, schema->columns.count, name.text);
    const silt_span at = place_of(self->relation, option);
    const int column = name_find(names, name);
    if (column == NAME_AMBIGUOUS)
        return silt_fail(err, SILT_AMBIGUOUS_COLUMN, at, "column \"%s\" of '%s' is ambiguous", name, option);
    if (column == NAME_MISSING) {
        error_set(err, SILT_UNDEFINED_COLUMN, at, "'%s' names column \"%s\", which \"%s\" does not have", option, name,
                  self->relation->name);
        return name_suggest(names, name, err);
    }
    *out = field_of(schema, column);
    if (*out >= 0)
        return true;
    error_set(err, SILT_BAD_DEFINITION, at, "column \"%s\" is generated, so it cannot be the '%s' of \"%s\"", name,
              option, self->relation->name);
    return silt_hint(err, "Put the options on a materialized view that selects it.");
}

static bool find_time(const mapping_outline *self, const char *option, const char *name, int *out, silt_error *err) {
    TRY(find_field(self, option, name, strlen(name), out, err));
    const silt_field *field = &self->mapping->versions.fields[*out];
    return field->type->id == TYPE_DATE || type_is_timestamp(field->type) ||
           silt_fail(err, SILT_TYPE_MISMATCH, place_of(self->relation, option),
                     "column \"%s\" is %s, but the '%s' of \"%s\" must be a date or a timestamp", field->name,
                     type_name(self->keep, field->type), option, self->relation->name);
}

static bool add_key_column(const mapping_outline *self, const char *name, size_t length, int *key, silt_error *err) {
    mapped_history *mapping = self->mapping;
    const silt_span at = place_of(self->relation, KEY_OPTION);
    int column = 0;
    TRY(find_field(self, KEY_OPTION, name, length, &column, err));
    const silt_field *field = &mapping->versions.fields[column];
    for (int i = 0; i < mapping->key.count; i++) {
        if (key[i] == column)
            return silt_fail(err, SILT_DUPLICATE_COLUMN, at, "'" KEY_OPTION "' has column \"%s\" twice", field->name);
    }
    if (mapping->key.count == MAX_KEY_COLUMNS)
        return silt_fail(err, SILT_LIMIT, at, "'" KEY_OPTION "' has more than %d columns", MAX_KEY_COLUMNS);
    if (type_is_nested(field->type)) {
        return silt_fail(err, SILT_BAD_DEFINITION, at, "column \"%s\" is %s, so it cannot be in '" KEY_OPTION "'",
                         field->name, type_name(self->keep, field->type));
    }
    key[mapping->key.count++] = column;
    return true;
}

static bool find_key(const mapping_outline *self, const char *listed, silt_error *err) {
    mapped_history *mapping = self->mapping;
    int *key = ARENA_ARRAY(self->keep, int, MAX_KEY_COLUMNS + 1);
    mapping->key.items = key;
    const ast_names primary = self->relation->definition.primary_key;
    for (size_t i = 0; !listed && i < primary.count; i++)
        TRY(add_key_column(self, primary.items[i].text, strlen(primary.items[i].text), key, err));
    while (listed) {
        const size_t length = strcspn(listed, ",");
        TRY(add_key_column(self, listed, length, key, err));
        listed = listed[length] ? listed + length + 1 : NULL;
    }
    key[mapping->key.count] = mapping->width + ENTRY_ARRIVAL;
    mapping->versions.layout.key = (silt_column_list){key, mapping->key.count + 1};
    return true;
}

static void take_fields(mapping_outline *self) {
    const ast_schema *schema = &self->relation->definition;
    stored_table *table = &self->mapping->versions;
    silt_field *fields = ARENA_ARRAY(self->keep, silt_field, schema->columns.count + ENTRY_EXTRA_COLUMNS);
    for (size_t i = 0; i < schema->columns.count; i++) {
        const ast_column *column = &schema->columns.items[i];
        if (is_kept(column))
            fields[table->width++] = (silt_field){column->name.text, column->type};
    }
    self->mapping->width = table->width;
    fields[table->width++] = (silt_field){"$arrival", &type_bigint};
    fields[table->width++] = (silt_field){"$entry", &type_bigint};
    self->columns = ARENA_ARRAY(self->keep, store_column, table->width);
    for (int i = 0; i < table->width; i++)
        self->columns[i] = (store_column){.storage = fields[i].type->storage, .absent = NULL_VALUE};
    /* Older versions show an added column's default, as the table's rows do. */
    for (int i = 0; self->relation->kind == RELATION_STORED_TABLE && i < self->mapping->width; i++)
        self->columns[i].absent = self->relation->stored->layout.columns[i].absent;
    table->fields = fields;
    table->layout = (store_layout){self->columns, table->width, .keeps_history = true};
}

/* All but the ids. */
static bool outline_mapping(silt_arena *keep, const catalog_relation *relation, mapping_outline *out, silt_error *err) {
    history_options given = {.kind = HISTORY_UNDECIDED};
    const silt_option_group group = {PREFIX, mapping_options, &given};
    const bool is_log = relation->kind == RELATION_CONNECTOR_TABLE;
    TRY(options_fill(choose_options(keep, relation->options, true), &group, 1, "mapped history", relation->at, err));
    TRY(check_all_given(relation, &given, err) && check_durations(relation, is_log, err));
    *out = (mapping_outline){keep, relation, ARENA_NEW(keep, mapped_history)};
    *out->mapping = (mapped_history){
        .versions = {.name = relation->name, .auto_increment = -1},
        .kind = (history_kind)given.kind,
        .zone = relation->zone ? relation->zone : zone_utc(),
        .next_column_id = 1,
        .whole_from_us = INT64_MIN,
        .is_log = is_log,
        .allowed_lateness_us = given.allowed_lateness_us,
        .capture_interval_us = given.capture_interval_us,
        .full_capture_interval_us = given.full_capture_interval_us,
    };
    take_fields(out);
    return find_key(out, given.key, err) && find_time(out, VALID_OPTION, given.valid, &out->mapping->valid, err) &&
           find_time(out, RECORDED_OPTION, given.recorded, &out->mapping->recorded, err);
}

static bool fail_fixed(const catalog_relation *relation, const char *option, silt_error *err) {
    error_set(err, SILT_BAD_DEFINITION, place_of(relation, option),
              "the '%s' of \"%s\" cannot be changed, as its history is built on it", option, relation->name);
    return silt_hint(err, "Create another table or view with the new options.");
}

static bool check_combination(const catalog_relation *relation, silt_error *err) {
    const silt_span versioning_at = relation->definition.versioning_at;
    if (relation->is_temporary)
        return silt_fail(err, SILT_UNSUPPORTED, relation->at, "\"%s\" is temporary, so it cannot have mapped history",
                         relation->name);
    if (!versioning_at.length && !relation->definition.period.name.text)
        return true;
    error_set(err, SILT_BAD_DEFINITION, versioning_at.length ? versioning_at : relation->definition.period.name.at,
              "\"%s\" takes both times from its 'history.' options, so it cannot also have %s", relation->name,
              versioning_at.length ? "SYSTEM VERSIONING" : "a PERIOD");
    return silt_hint(err, "Leave one of them out, or put the options on a materialized view over the table.");
}

/* Gives the columns the ids that they had. */
static bool inherit(const mapping_outline *self, const catalog_relation *old, const int *origins, silt_error *err) {
    const mapped_history *before = old->mapping;
    mapped_history *mapping = self->mapping;
    const ast_schema *schema = &self->relation->definition;
    int *was = ARENA_ARRAY(self->keep, int, mapping->width);
    for (int i = 0; i < (int)schema->columns.count; i++) {
        const int field = field_of(schema, i);
        if (field >= 0)
            was[field] = origins ? field_of(&old->definition, origins[i])
                                 : name_find_exact(NAMES_OF(before->versions.fields, before->width, name),
                                                   schema->columns.items[i].name.text);
    }
    bool keeps_key = mapping->key.count == before->key.count;
    for (int i = 0; keeps_key && i < mapping->key.count; i++)
        keeps_key = was[mapping->key.items[i]] == before->key.items[i];
    if (!keeps_key || was[mapping->valid] != before->valid)
        return fail_fixed(self->relation, keeps_key ? VALID_OPTION : KEY_OPTION, err);
    for (int i = 0; i < mapping->width; i++) {
        if (was[i] < 0)
            continue;
        const silt_field *field = &mapping->versions.fields[i];
        const silt_type *type = before->versions.fields[was[i]].type;
        const bool is_wider_integer = type_is_integer(type) && field->type->id == TYPE_BIGINT;
        const bool is_longer_text = type_is_string(type) && type_equal(field->type, &type_string);
        if (!type_equal(field->type, type) && !is_wider_integer && !is_longer_text) {
            error_set(err, SILT_TYPE_MISMATCH, self->relation->at,
                      "column \"%s\" is %s in the history of \"%s\", so it cannot become %s", field->name,
                      type_name(self->keep, type), old->name, type_name(self->keep, field->type));
            return silt_hint(err, "Give the column in its new type another name.");
        }
        self->columns[i] = before->versions.layout.columns[was[i]];
    }
    for (int i = 0; i < ENTRY_EXTRA_COLUMNS; i++)
        self->columns[mapping->width + i] = before->versions.layout.columns[before->width + i];
    mapping->versions.id = before->versions.id;
    mapping->next_column_id = before->next_column_id;
    mapping->whole_from_us = before->whole_from_us;
    mapping->whole_from_txn = before->whole_from_txn;
    mapping->first_capture_us = before->first_capture_us;
    return true;
}

bool catalog_remap_history(silt_arena *keep, store_txn *txn, const catalog_relation *old, const int *origins,
                           catalog_relation *relation, silt_error *err) {
    const bool had_history = old && old->mapping;
    relation->mapping = NULL;
    if (!history_is_asked_for(relation->options)) {
        if (!had_history)
            return true;
        error_set(err, SILT_BAD_DEFINITION, NO_SPAN, "the history of \"%s\" cannot be turned off", old->name);
        return silt_hint(err, "Keep its 'history.' options, or DROP it with all its versions.");
    }
    mapping_outline outline;
    TRY(outline_mapping(keep, relation, &outline, err) && check_combination(relation, err));
    mapped_history *mapping = outline.mapping;
    if (had_history)
        TRY(inherit(&outline, old, origins, err));
    else
        mapping->versions.id = store_new_table_id(txn);
    for (int i = 0; i < mapping->versions.width; i++) {
        if (!outline.columns[i].id)
            outline.columns[i].id = mapping->next_column_id++;
    }
    relation->mapping = mapping;
    return true;
}

bool catalog_map_history(silt_arena *keep, store_txn *txn, const catalog_relation *old, catalog_relation *relation,
                         silt_error *err) {
    return catalog_remap_history(keep, txn, old, NULL, relation, err);
}

/* Every version needs a value in the column that becomes the recorded time. `entries` has kinds and those times. */
static bool check_recorded_times(void *context, const silt_batch *entries, silt_arena *arena, silt_error *err) {
    (void)arena;
    const mapped_history *mapping = context;
    for (size_t i = 0; i < entries->row_count; i++) {
        if (entry_is_version(entries->columns[0].i64[i]) && column_is_null(&entries->columns[1], i)) {
            return silt_fail(err, SILT_NOT_NULL, NO_SPAN,
                             "column \"%s\" is NULL in a version of \"%s\", so it cannot be its '%s'",
                             mapping->versions.fields[mapping->recorded].name, mapping->versions.name, RECORDED_OPTION);
        }
    }
    return true;
}

static bool check_recorded(store_txn *txn, const mapped_history *mapping, silt_error *err) {
    const store_query query = {mapping->versions.id, STORE_SEES_OWN, STORE_PRESENT};
    const int columns[] = {mapping->width + ENTRY_KIND, mapping->recorded};
    return table_visit(txn, &query, false, (silt_column_list){columns, 2}, check_recorded_times, (void *)mapping, err);
}

static bool tables_alike(const stored_table *a, const stored_table *b) {
    TRY(a->width == b->width && strcmp(a->name, b->name) == 0);
    for (int i = 0; i < a->width; i++)
        TRY(a->layout.columns[i].id == b->layout.columns[i].id);
    return true;
}

bool catalog_keep_versions(silt_catalog *catalog, const catalog_relation *old, const catalog_relation *relation,
                           silt_error *err) {
    const mapped_history *mapping = relation->mapping;
    const mapped_history *before = old ? old->mapping : NULL;
    if (!mapping)
        return true;
    const stored_table *table = &mapping->versions;
    if (!before || before->versions.id != table->id)
        return store_create_table(catalog->txn, table->id, table->name, &table->layout, err);
    const bool keeps_recorded =
        table->layout.columns[mapping->recorded].id == before->versions.layout.columns[before->recorded].id;
    const bool reads_alike = keeps_recorded && mapping->kind == before->kind;
    /* Altering the table is also what tells its followers that their rows no longer hold. */
    if (!reads_alike || !tables_alike(table, &before->versions))
        TRY(store_alter_table(catalog->txn, table->id, table->name, &table->layout, err));
    if (reads_alike)
        return true;
    TRY(keeps_recorded || check_recorded(catalog->txn, mapping, err));
    SCOPED(buffer_free) silt_buffer detail = {0};
    buffer_printf(&detail, "recorded time: %s; kind: %s", table->fields[mapping->recorded].name,
                  mapping->kind == HISTORY_UNDECIDED ? "not set" : kind_names[mapping->kind]);
    catalog_audit(catalog, "REINTERPRET HISTORY", relation, buffer_string(&detail));
    return true;
}

static void add_instant(silt_buffer *facts, const char *name, int64_t instant_us) {
    SCOPED(buffer_free) silt_buffer text = {0};
    buffer_printf(&text, "%" PRId64, instant_us);
    facts_add(facts, name, buffer_string(&text));
}

/* INT64_MIN if there is none. */
static int64_t find_instant(record_facts facts, const char *name) {
    const char *text = facts_next(facts, name, &(size_t){0});
    return text ? strtoll(text, NULL, 10) : INT64_MIN;
}

void mapping_add_facts(silt_buffer *facts, const catalog_relation *relation) {
    const mapped_history *mapping = relation->mapping;
    if (!mapping)
        return;
    facts_add_number(facts, "versions", mapping->versions.id);
    facts_add_number(facts, "next-version-column", mapping->next_column_id);
    if (mapping->is_log)
        add_instant(facts, "first-capture", mapping->first_capture_us);
    if (mapping->whole_from_us == INT64_MIN)
        return;
    add_instant(facts, "whole-from", mapping->whole_from_us);
    facts_add_number(facts, "whole-from-txn", (uint64_t)mapping->whole_from_txn);
}

bool mapping_load(silt_catalog *catalog, record_facts facts, catalog_relation *relation, silt_error *err) {
    if (!history_is_asked_for(relation->options))
        return true;
    mapping_outline outline;
    TRY(outline_mapping(&catalog->arena, relation, &outline, err));
    mapped_history *mapping = outline.mapping;
    stored_table *table = &mapping->versions;
    table->id = facts_next_number(facts, "versions", &(size_t){0});
    mapping->next_column_id = (uint32_t)facts_next_number(facts, "next-version-column", &(size_t){0});
    mapping->first_capture_us = find_instant(facts, "first-capture");
    mapping->whole_from_us = find_instant(facts, "whole-from");
    mapping->whole_from_txn = (int64_t)facts_next_number(facts, "whole-from-txn", &(size_t){0});
    store_table_facts kept;
    bool agrees = store_describe(catalog->txn, table->id, &kept) && kept.layout->column_count == table->width;
    for (int i = 0; agrees && i < table->width; i++) {
        outline.columns[i].id = kept.layout->columns[i].id;
        agrees = kept.layout->columns[i].storage == outline.columns[i].storage &&
                 outline.columns[i].id < mapping->next_column_id;
    }
    relation->mapping = mapping;
    return agrees || silt_fail(err, SILT_DAMAGED, NO_SPAN, "it does not agree with the table of its versions");
}
