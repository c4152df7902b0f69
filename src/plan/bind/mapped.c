#include "plan/bind/mapped.h"

#include "catalog/materialized.h"
#include "plan/bind/stored.h"
#include "plan/bind/time_clause.h"
#include "plan/node/calc.h"
#include "plan/node/sink.h"
#include "plan/node/stored_scan.h"
#include "plan/node/version_check.h"
#include "table/mapped/read.h"
#include "table/mapped/resolve.h"

/* Filling */

static bool key_is_within(const plan_node *rows, silt_column_list business_key) {
    TRY(rows->has_key);
    for (int i = 0; i < rows->key.count; i++)
        TRY(columns_contain(business_key, rows->key.items[i]));
    return true;
}

static mapped_unit unit_of(const silt_binder *binder, const plan_node *rows) {
    if (binder->plan.settings->stored_mode == STORED_MAINTAINED)
        return UNIT_STEP;
    while (rows->input_count == 1 && (plan_as_calc(rows) || !rows->inputs[0]->input_count))
        rows = rows->inputs[0];
    return rows->input_count || plan_as_stored_scan(rows) ? UNIT_RECORD : UNIT_UPDATE;
}

plan_node *bind_mapped_sink_as(silt_binder *binder, const catalog_relation *relation, plan_node *rows,
                               mapped_sink_spec spec) {
    const mapped_history *mapping = relation->mapping;
    io_column *columns = ARENA_ARRAY(binder->arena, io_column, mapping->width);
    for (int i = 0; i < mapping->width; i++)
        columns[i] = (io_column){mapping->versions.fields[i].name, mapping->versions.fields[i].type};
    spec.io =
        (io_table){.name = relation->name, .at = relation->at, .columns = columns, .column_count = mapping->width};
    spec.mapping = mapping;
    spec.unit = unit_of(binder, rows);
    spec.holds_one_row |= key_is_within(rows, mapping->key);
    spec.only_adds = !plan_updates(rows);
    spec.is_unbounded = rows->is_unbounded;
    if (relation->upkeep && relation->upkeep->is_job && (spec.only_adds || spec.unit == UNIT_UPDATE))
        rows = plan_version_check(&binder->plan, rows, mapping);
    const mapped_sink_spec *kept = arena_copy(binder->arena, &spec, sizeof spec);
    const io_traits traits = {.sink_changes = CHANGES_ALL};
    return plan_sink(&binder->plan, rows, &mapped_sink_connector, &kept->io, &traits, relation->at);
}

plan_node *bind_mapped_sink(silt_binder *binder, const catalog_relation *relation, plan_node *rows,
                            const bool *replaces) {
    return bind_mapped_sink_as(binder, relation, rows, (mapped_sink_spec){.replaces = replaces});
}

bool bind_mapped_table_sink(silt_binder *binder, const catalog_relation *table, const bool *replaces, plan_node **out,
                            silt_error *err) {
    plan_node *rows;
    TRY(bind_stored_scan(binder, table, (read_time){READ_PRESENT}, table->at, &rows, err));
    rows = plan_pick(&binder->plan, rows, columns_range(binder->arena, 0, table->mapping->width));
    *out = bind_mapped_sink(binder, table, rows, replaces);
    return true;
}

/* Reading */

bool bind_reads_versions(const silt_binder *binder, const catalog_relation *relation) {
    TRY(relation->mapping);
    if (relation->kind == RELATION_MATERIALIZED_VIEW || binder->times.system || binder->times.valid)
        return true;
    return relation->mapping->is_log && (binder->plan.settings->is_materialized || binder->is_in_materialized);
}

/* A clause that names a column reads all times. `time` is then to become conditions. */
static bool choose_time(silt_binder *binder, const bound_time *given, bound_time *time, read_time *out,
                        silt_error *err) {
    static const read_form forms[] = {[AST_TIME_AS_OF] = READ_AS_OF,
                                      [AST_TIME_FROM_TO] = READ_FROM_TO,
                                      [AST_TIME_BETWEEN] = READ_BETWEEN,
                                      [AST_TIME_ALL] = READ_ALL};
    *time = (bound_time){0};
    *out = (read_time){READ_PRESENT};
    if (!given)
        return true;
    TRY(time_from_here(binder, given, time, err));
    *out = time_is_correlated(time) ? (read_time){READ_ALL} : (read_time){forms[time->form], time->from, time->to};
    const bool has_transaction =
        (time->from && time->from->type->id == TYPE_BIGINT) || (time->to && time->to->type->id == TYPE_BIGINT);
    if (!has_transaction || out->form == READ_AS_OF)
        return true;
    error_set(err, SILT_UNSUPPORTED, time->at, "a mapped history can be read at one transaction only, with AS OF");
    return silt_hint(err, "Its recorded times are the source's, and need not follow the order of transactions. Filter "
                          "on ROW_START_TXN for the versions that some commits brought.");
}

/* `hidden` are the scope's hidden columns. */
static bool add_links(silt_binder *binder, const stored_read *read, bound_time system, const bound_time *valid,
                      const silt_expr *const *hidden, plan_exprs *out, silt_error *err) {
    const expr_env *env = &binder->plan.env;
    const mapped_history *mapping = read->mapped->mapping;
    if (time_is_correlated(valid))
        TRY(time_conditions(env, valid, hidden[HIDDEN_VALID_FROM], hidden[HIDDEN_VALID_TO], out, err));
    if (!time_is_correlated(&system))
        return true;
    if (!mapped_is_instant(mapping, mapping->recorded) && !read->whole_from)
        return time_conditions(env, &system, hidden[HIDDEN_ROW_START], hidden[HIDDEN_ROW_END], out, err);
    const bool is_checked = read->whole_from && !system.to;
    system.from = is_checked ? stored_checked_point(env, system.from, read) : stored_point(env, system.from);
    system.to = system.to ? stored_point(env, system.to) : NULL;
    return time_conditions(env, &system, hidden[HIDDEN_START_US], hidden[HIDDEN_END_US], out, err);
}

bool bind_mapped_scope(silt_binder *binder, const catalog_relation *relation, plan_node *scan, int named_hidden,
                       bind_scope *out, silt_error *err) {
    plan_exprs source = {0};
    for (int i = 0; i < scan->width; i++)
        ARENA_PUSH(binder->arena, &source, plan_column(&binder->plan, scan, i));
    plan_exprs columns = {0};
    bind_names names = {0};
    TRY(bind_declared_columns(binder, relation, source, &columns, &names, err));
    const int declared_count = (int)columns.count;
    for (int i = relation->mapping->width; i < scan->width; i++) {
        ARENA_PUSH(binder->arena, &columns, source.items[i]);
        ARENA_PUSH(binder->arena, &names, NULL);
    }
    const bool is_as_stored = declared_count == relation->mapping->width;
    *out = scope_of(binder, is_as_stored ? scan : plan_project(&binder->plan, scan, columns, names.items), NULL, NULL);
    out->ranges.items[0] = (scope_range){.count = declared_count, .hidden_count = named_hidden};
    scope_show(binder, out, columns_range(binder->arena, 0, declared_count));
    return true;
}

bool bind_mapped_relation(silt_binder *binder, const catalog_relation *relation, silt_span at, bind_scope *out,
                          silt_error *err) {
    const mapped_history *mapping = relation->mapping;
    const bound_time *given_valid =
        binder->times.valid && !binder->times.valid->period.text ? binder->times.valid : NULL;
    bound_time system, valid;
    read_time system_read, valid_read;
    TRY(choose_time(binder, binder->times.system, &system, &system_read, err));
    TRY(choose_time(binder, given_valid, &valid, &valid_read, err));
    mapped_read mapped = {mapping, valid_read};
    if (!system_read.from || system_read.from->type->id != TYPE_BIGINT)
        TRY(bind_pending_entries(binder, relation, &mapped.pending, err));
    stored_read read = mapped_read_of(&binder->plan.env, mapped, system_read, at);
    if (time_is_correlated(&system) && mapping->whole_from_us != INT64_MIN)
        read.whole_from =
            arena_copy(binder->arena, &(store_stamp){INT64_MIN, mapping->whole_from_us}, sizeof(store_stamp));
    store_table_facts facts = {0};
    store_txn *txn = catalog_txn(binder->catalog);
    if (txn && store_describe(txn, mapping->versions.id, &facts))
        read.version_count = facts.version_count;
    binder->stored_reads++;
    plan_node *scan = plan_stored_scan(&binder->plan, read, facts.row_estimate);
    TRY(bind_mapped_scope(binder, relation, scan, HIDDEN_MAPPED_COUNT, out, err));

    const silt_expr *hidden[HIDDEN_COUNT];
    for (int i = 0; i < HIDDEN_COUNT; i++)
        hidden[i] = plan_column(&binder->plan, out->node, out->ranges.items[0].count + i);
    plan_exprs links = {0};
    TRY(add_links(binder, &read, system, &valid, hidden, &links, err));
    bind_filter_or_link(binder, out, links);
    return true;
}
