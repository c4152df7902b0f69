/* Times to and from text and epoch numbers. A pattern, where there is one, is the second argument. */
#include "column/decimal.h"
#include "column/time_pattern.h"
#include "function/characters.h"
#include "function/divisor.h"
#include "function/wall_clock.h"

static const silt_type local_timestamp = {TYPE_TIMESTAMP, STORAGE_I64, TIMESTAMP_I64_PRECISION};
static const silt_type instant_timestamp = {TYPE_TIMESTAMP_LTZ, STORAGE_I64, TIMESTAMP_I64_PRECISION};
static const char default_pattern[] = "yyyy-MM-dd HH:mm:ss";

typedef struct {
    const time_pattern *pattern;
    fixed_divisor resolution; /* In microseconds: times within one such step print alike. Zero if there is none. */
} known_pattern;

static int64_t resolution_us(text_span pattern) {
    static const struct {
        const char *letters;
        int64_t us;
    } steps[] = {{"SnNA", 0}, {"s", US_PER_SECOND}, {"mB", US_PER_MINUTE}, {"HhKka", US_PER_HOUR}};
    for (size_t i = 0; i < COUNT_OF(steps); i++) {
        for (const char *letter = steps[i].letters; *letter; letter++) {
            if (memchr(pattern.bytes, *letter, pattern.length))
                return steps[i].us;
        }
    }
    return US_PER_DAY;
}

/* The function's variant is its pattern dialect. */
static bool compile(silt_arena *arena, const silt_function *function, text_span text, silt_span at, known_pattern *out,
                    silt_error *err) {
    int64_t resolution = resolution_us(text);
    out->resolution = resolution ? divisor_new((uint64_t)resolution) : (fixed_divisor){0};
    return time_pattern_compile(arena, text.bytes, text.length, (pattern_dialect)function->variant, at, &out->pattern,
                                err);
}

static bool bind_compiled(silt_bind *bind, text_span text) {
    known_pattern known;
    TRY(compile(bind->arena, bind->function, text, bind->at, &known, bind->err));
    BIND_DATA(bind, known);
    return true;
}

static bool bind_pattern(silt_bind *bind) {
    const silt_value *text = bind->arg_count > 1 ? bind_constant(bind, 1) : NULL;
    bind->flags |= bind->arg_count > 1 && !text ? FUNCTION_CAN_FAIL : 0;
    return !text || bind_compiled(bind, span_of(&text->text));
}

/* Keeps `known` right for each row in turn. It stays empty if the call has no pattern. */
static inline bool follow_pattern(const silt_call *call, size_t row, known_pattern *known) {
    if (call->data) {
        if (row == 0)
            *known = *(const known_pattern *)call->data;
        return true;
    }
    if (call->arg_count < 2 || (row > 0 && text_equal(&call->args[1].texts[row], &call->args[1].texts[row - 1])))
        return true;
    return compile(call->arena, call->expr->function, call_text(call, 1, row), call->expr->at, known, call->err);
}

/* Neighbouring rows of a stream are close in time, so the text of one often serves the next. */
static bool format_times(const silt_call *call, silt_column *out) {
    const silt_column times = call->args[0];
    const int64_t *locals = call_wall_clock_us(call, 0);
    bool is_instant = times.type->id == TYPE_TIMESTAMP_LTZ;
    bool is_wide = times.type->storage == STORAGE_I128;
    known_pattern known = {0};
    const time_pattern *last_pattern = NULL;
    int64_t last_step = 0;
    int64_t last_offset = 0;
    silt_text text = {.words = {0, 0}};
    for (size_t i = 0; i < call->row_count; i++) {
        TRY(follow_pattern(call, i, &known));
        timestamp_parts time = is_wide ? timestamp_from_ns(times.i128[i]) : (timestamp_parts){times.i64[i], 0};
        int64_t offset = is_instant ? locals[i] - time.us : 0;
        int64_t step = divisor_floor(known.resolution, locals[i]);
        if (!known.resolution.value || known.pattern != last_pattern || step != last_step || offset != last_offset) {
            char *room;
            TRY(call_text_room(call, time_pattern_max_length(known.pattern), &room));
            time.us = locals[i];
            text = text_view_padded(room, (size_t)(time_pattern_format(known.pattern, room, time, offset) - room));
            last_pattern = known.pattern;
            last_step = step;
            last_offset = offset;
        }
        out->texts[i] = text;
    }
    return true;
}

static bool bind_date_format(silt_bind *bind) {
    if (type_is_string(bind_type(bind, 0)))
        TRY(expr_call(bind->env, "TO_TIMESTAMP", bind->args, 1, bind->at, &bind->args[0], bind->err));
    return bind_pattern(bind);
}

static bool bind_from_unixtime(silt_bind *bind) {
    if (type_is_numeric(bind_type(bind, 0))) {
        TRY(bind_cast(bind, 0, &type_bigint));
        const silt_expr *args[] = {bind->args[0],
                                   expr_constant(bind->arena, &type_int, (silt_value){.i64 = 0}, NO_SPAN)};
        TRY(expr_call(bind->env, "TO_TIMESTAMP_LTZ", args, 2, bind->at, &bind->args[0], bind->err));
    }
    return bind->arg_count > 1 ? bind_pattern(bind)
                               : bind_compiled(bind, (text_span){default_pattern, strlen(default_pattern)});
}

/* Only as 2026-10-03 or 2026-10-03 12:30:00.5: these functions give NULL for the other spellings that CAST takes. */
static bool parse_plain(text_span text, const silt_type *type, const silt_zone *zone, silt_value *out) {
    for (size_t i = 0; i < text.length; i++) {
        char byte = text.bytes[i];
        if (byte != ' ' && (byte < '-' || byte > ':' || byte == '/'))
            return false;
    }
    if (type->id != TYPE_DATE)
        return parse_value(type, text.bytes, text.length, zone, out) == PARSE_OK;
    if (parse_value(&local_timestamp, text.bytes, text.length, zone, out) != PARSE_OK)
        return false;
    out->i64 = timestamp_days(out->i64);
    return true;
}

/* As SimpleDateFormat, which ignores whatever follows the match. */
static bool parse_prefix(const time_pattern *pattern, text_span text, const silt_type *type, const silt_zone *zone,
                         silt_value *out) {
    enum { ROOM_FOR_SPACES = 64 };
    size_t longest = MIN(text.length, time_pattern_max_length(pattern) + ROOM_FOR_SPACES);
    for (size_t length = longest; length > 0; length--) {
        bool splits_number = length < text.length && text.bytes[length] >= '0' && text.bytes[length] <= '9';
        if (!splits_number && time_pattern_parse_value(pattern, type, text.bytes, length, zone, out) == PARSE_OK)
            return true;
    }
    return false;
}

static bool parse_row(const silt_call *call, size_t row, const time_pattern *pattern, const silt_type *type,
                      const silt_zone *zone, silt_value *out) {
    text_span text = call_text(call, 0, row);
    if (pattern && call_variant(call) == PATTERN_SIMPLE_DATE)
        return parse_prefix(pattern, text, type, zone, out);
    if (pattern && time_pattern_parse_value(pattern, type, text.bytes, text.length, zone, out) == PARSE_OK)
        return true;
    return parse_plain(text, type, zone, out);
}

static bool parse_times(const silt_call *call, silt_column *out) {
    const silt_text *zone_names = call->arg_count > 2 ? call->args[2].texts : NULL;
    const silt_zone *zone = out->type->id == TYPE_TIMESTAMP_LTZ ? zone_utc() : call->zone;
    known_pattern known = {0};
    for (size_t i = 0; i < call->row_count; i++) {
        TRY(follow_pattern(call, i, &known));
        if (zone_names && (i == 0 || !text_equal(&zone_names[i], &zone_names[i - 1])))
            TRY(zone_find(text_data(&zone_names[i]), zone_names[i].length, call->expr->at, &zone, call->err));
        silt_value time = {.i128 = 0};
        call_set(call, out, i, parse_row(call, i, known.pattern, out->type, zone, &time) ? time : NULL_VALUE);
    }
    return true;
}

static bool unix_timestamp(const silt_call *call, silt_column *out) {
    known_pattern known = {0};
    for (size_t i = 0; i < call->row_count; i++) {
        TRY(follow_pattern(call, i, &known));
        silt_value time;
        bool is_time = parse_row(call, i, known.pattern, &instant_timestamp, call->zone, &time);
        out->i64[i] = is_time ? floor_divide(time.i64, US_PER_SECOND) : INT64_MIN;
    }
    return true;
}

/* Also takes java.util.TimeZone's abbreviations. */
static bool find_java_zone(const silt_text *text, silt_span at, const silt_zone **out, silt_error *err) {
    static const char *const abbreviations[][2] = {
        {"ACT", "Australia/Darwin"},
        {"AET", "Australia/Sydney"},
        {"AGT", "America/Argentina/Buenos_Aires"},
        {"ART", "Africa/Cairo"},
        {"AST", "America/Anchorage"},
        {"BET", "America/Sao_Paulo"},
        {"BST", "Asia/Dhaka"},
        {"CAT", "Africa/Harare"},
        {"CNT", "America/St_Johns"},
        {"CST", "America/Chicago"},
        {"CTT", "Asia/Shanghai"},
        {"EAT", "Africa/Addis_Ababa"},
        {"ECT", "Europe/Paris"},
        {"IET", "America/Indiana/Indianapolis"},
        {"IST", "Asia/Kolkata"},
        {"JST", "Asia/Tokyo"},
        {"MIT", "Pacific/Apia"},
        {"NET", "Asia/Yerevan"},
        {"NST", "Pacific/Auckland"},
        {"PLT", "Asia/Karachi"},
        {"PNT", "America/Phoenix"},
        {"PRT", "America/Puerto_Rico"},
        {"PST", "America/Los_Angeles"},
        {"SST", "Pacific/Guadalcanal"},
        {"VST", "Asia/Ho_Chi_Minh"},
    };
    text_span name = span_of(text);
    for (size_t i = 0; i < COUNT_OF(abbreviations) && name.length == 3; i++) {
        if (span_equal(name, span_of_string(abbreviations[i][0])))
            name = span_of_string(abbreviations[i][1]);
    }
    return zone_find(name.bytes, name.length, at, out, err);
}

/* NULL for an unknown zone. The one of the row before is kept if its name is the same. */
static const silt_zone *zone_of_row(const silt_call *call, int arg, size_t row, const silt_zone *last) {
    const silt_text *names = call->args[arg].texts;
    if (row > 0 && text_equal(&names[row], &names[row - 1]))
        return last;
    silt_error ignored;
    return find_java_zone(&names[row], NO_SPAN, &last, &ignored) ? last : NULL;
}

/* SimpleDateFormat takes a repeated time as its second occurrence. */
static int64_t last_occurrence(const silt_zone *zone, int64_t instant) {
    int64_t local = zone_to_local_us(zone, instant);
    int64_t later = local - (zone_to_local_us(zone, instant + US_PER_DAY) - instant - US_PER_DAY);
    return later > instant && zone_to_local_us(zone, later) == local ? later : instant;
}

static bool convert_zone(const silt_call *call, silt_column *out) {
    const time_pattern *pattern = ((const known_pattern *)call->data)->pattern;
    const silt_zone *from = NULL;
    const silt_zone *to = NULL;
    for (size_t i = 0; i < call->row_count; i++) {
        from = zone_of_row(call, 1, i, from);
        to = zone_of_row(call, 2, i, to);
        silt_value instant;
        if (!from || !to || !parse_prefix(pattern, call_text(call, 0, i), &instant_timestamp, from, &instant)) {
            call_set_null(call, out, i);
            continue;
        }
        char *room;
        TRY(call_text_room(call, time_pattern_max_length(pattern), &room));
        timestamp_parts local = {zone_to_local_us(to, last_occurrence(from, instant.i64)), 0};
        out->texts[i] = text_view_padded(room, (size_t)(time_pattern_format(pattern, room, local, 0) - room));
    }
    return true;
}

static bool bind_convert_zone(silt_bind *bind) {
    for (int arg = 1; arg < bind->arg_count; arg++) {
        const silt_value *name = bind_constant(bind, arg);
        const silt_zone *zone;
        TRY(!name || find_java_zone(&name->text, bind->at, &zone, bind->err));
    }
    return bind_compiled(bind, span_of_string(default_pattern));
}

enum { EPOCH_MAX_PRECISION = 6, EPOCH_DEFAULT_PRECISION = 3 };

static bool fail_precision(int64_t precision, silt_span at, silt_error *err) {
    error_set(err, SILT_BAD_PARAMETER, at, "TO_TIMESTAMP_LTZ does not take the precision %lld", (long long)precision);
    return silt_hint(err, "Use 0 for seconds, 3 for milliseconds, or the constant 6 for microseconds.");
}

static bool from_epoch(const silt_call *call, silt_column *out) {
    const silt_column numbers = call->args[0];
    const int64_t *precisions = call->arg_count > 1 ? call->args[1].i64 : NULL;
    const silt_type *type = out->type;
    int64_t *restrict result = out->i64;
    size_t count = call->row_count;
    for (size_t i = 0; i < count; i++) {
        int64_t precision = precisions ? precisions[i] : EPOCH_DEFAULT_PRECISION;
        if (UNLIKELY(precision < 0 || precision > type->precision))
            return fail_precision(precision, call->expr->at, call->err);
        int64_t unit = (int64_t)decimal_powers[EPOCH_MAX_PRECISION - precision];
        if (numbers.type->storage == STORAGE_F64) {
            int64_t step = (int64_t)decimal_powers[EPOCH_MAX_PRECISION - type->precision];
            double steps = numbers.f64[i] * ((double)unit / (double)step);
            if (!(steps > -0x1p62 && steps < 0x1p62) || __builtin_mul_overflow((int64_t)steps, step, &result[i]))
                return call_overflow(call);
        } else if (UNLIKELY(__builtin_mul_overflow(numbers.i64[i], unit, &result[i]))) {
            return call_overflow(call);
        }
        if (UNLIKELY(!calendar_us_in_range(result[i]))) {
            call_overflow(call);
            return silt_hint(call->err, "Check the precision: 0 is for seconds, and 3 for milliseconds.");
        }
    }
    return true;
}

static bool bind_from_epoch(silt_bind *bind) {
    const silt_value *precision = bind->arg_count > 1 ? bind_constant(bind, 1) : NULL;
    if (precision && (precision->i64 < 0 || precision->i64 > EPOCH_MAX_PRECISION))
        return fail_precision(precision->i64, bind->at, bind->err);
    if (precision && precision->i64 > EPOCH_DEFAULT_PRECISION)
        bind->type = type_sized(bind->arena, TYPE_TIMESTAMP_LTZ, (int)precision->i64);
    return bind_type(bind, 0)->id != TYPE_DECIMAL || bind_cast(bind, 0, &type_bigint);
}

#define PARSING(dialect) .kernel = parse_times, .bind = bind_pattern, .variant = (dialect)

const silt_function time_text_functions[] = {
    {.name = "DATE_FORMAT",
     .signature = "(time TIMESTAMP|DATE|STRING, pattern STRING) -> STRING",
     .flags = FUNCTION_COSTLY,
     .kernel = format_times,
     .bind = bind_date_format,
     .variant = PATTERN_JAVA_TIME,
     .summary = "The time as text, by a pattern of Java's DateTimeFormatter.",
     .example = "DATE_FORMAT(TIMESTAMP '2026-03-08 14:05:09', 'd MMM HH:mm')",
     .example_result = "8 Mar 14:05"},
    {.name = "FROM_UNIXTIME",
     .signature = "(seconds NUMERIC [, pattern STRING]) -> STRING",
     .flags = FUNCTION_COSTLY,
     .kernel = format_times,
     .bind = bind_from_unixtime,
     .variant = PATTERN_SIMPLE_DATE,
     .summary = "Seconds since 1970 as text in the session's zone, by a pattern of Java's SimpleDateFormat.",
     .example = "FROM_UNIXTIME(1772978709, 'yyyy-MM')",
     .example_result = "2026-03"},
    {.name = "TO_TIMESTAMP",
     .signature = "(text STRING [, pattern STRING]) -> TIMESTAMP(3)",
     .flags = FUNCTION_COSTLY,
     PARSING(PATTERN_JAVA_TIME),
     .summary = "The timestamp that the text spells, or NULL if it does not match.",
     .example = "TO_TIMESTAMP('08.03.2026 14:05', 'dd.MM.yyyy HH:mm')",
     .example_result = "2026-03-08 14:05:00.000"},
    {.name = "TO_DATE",
     .signature = "(text STRING [, pattern STRING]) -> DATE",
     .flags = FUNCTION_COSTLY,
     PARSING(PATTERN_SIMPLE_DATE),
     .summary = "The date that the text starts with, or NULL if it does not match.",
     .example = "TO_DATE('20260308', 'yyyyMMdd')",
     .example_result = "2026-03-08"},
    {.name = "TO_TIMESTAMP_LTZ",
     .signature = "(epoch NUMERIC [, precision INTEGER]) -> TIMESTAMP_LTZ(3)",
     .flags = FUNCTION_CAN_FAIL,
     .kernel = from_epoch,
     .bind = bind_from_epoch,
     .summary = "The instant that many seconds (precision 0) or milliseconds (3, the default) after 1970.",
     .example = "EXTRACT(EPOCH FROM TO_TIMESTAMP_LTZ(90000, 3))",
     .example_result = "90"},
    {.name = "TO_TIMESTAMP_LTZ",
     .signature = "(text STRING [, pattern STRING [, zone STRING]]) -> TIMESTAMP_LTZ(3)",
     .flags = FUNCTION_COSTLY | FUNCTION_CAN_FAIL,
     PARSING(PATTERN_JAVA_TIME),
     .summary = "The instant at which clocks in the zone, by default UTC, show the text. NULL if it does not match.",
     .example = "EXTRACT(EPOCH FROM TO_TIMESTAMP_LTZ('1970-01-01 09', 'yyyy-MM-dd HH', 'Asia/Shanghai'))",
     .example_result = "3600"},
    {.name = "UNIX_TIMESTAMP",
     .signature = "(text STRING [, pattern STRING]) -> BIGINT",
     .flags = FUNCTION_COSTLY,
     .kernel = unix_timestamp,
     .bind = bind_pattern,
     .variant = PATTERN_SIMPLE_DATE,
     .summary = "The seconds since 1970 of a time in the session's zone. The least BIGINT if the text does not match.",
     .example = "UNIX_TIMESTAMP('1970-01-01 00:01 +0000', 'yyyy-MM-dd HH:mm Z')",
     .example_result = "60"},
    {.name = "CONVERT_TZ",
     .signature = "(time STRING, from_zone STRING, to_zone STRING) -> STRING",
     .flags = FUNCTION_COSTLY,
     .kernel = convert_zone,
     .bind = bind_convert_zone,
     .variant = PATTERN_SIMPLE_DATE,
     .summary = "A time as yyyy-MM-dd HH:mm:ss, moved to another zone. NULL if a row's time or zone cannot be read.",
     .example = "CONVERT_TZ('2026-01-15 20:00:00', 'UTC', 'Asia/Shanghai')",
     .example_result = "2026-01-16 04:00:00"},
    {0},
};
