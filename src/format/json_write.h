/* format/json_write.h: values as Flink's json format writes them. A ROW, MAP or MULTISET is an object, BYTES are
 * base64, decimals are plain numbers, and times, NaN and the infinities are strings. */
#pragma once

#include "column/json_text.h"
#include "column/value.h"

enum { JSON_NULL_KEY_FAIL, JSON_NULL_KEY_DROP, JSON_NULL_KEY_LITERAL };

/* The choices that the json formats offer. */
typedef struct {
    bool iso_timestamps; /* A T comes before the time of day. */
    bool short_decimals; /* As value_write_short_decimal. */
    bool omits_nulls;    /* Among the fields of a ROW. */
    int null_key_mode;
    const char *null_key_literal;
} json_style;

void json_write_value(silt_buffer *out, const silt_type *type, const silt_value *value);
/* False for a map with a NULL key, under JSON_NULL_KEY_FAIL. */
bool json_write_styled(silt_buffer *out, const silt_type *type, const silt_value *value, const json_style *style);
