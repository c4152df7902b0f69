#include "function/function.h"

#include <strings.h>

extern const silt_function comparison_functions[], membership_functions[], logic_functions[], conditional_functions[],
    arithmetic_functions[], rounding_functions[], math_functions[], string_functions[], string_replace_functions[],
    letter_case_functions[], pattern_functions[], collection_functions[], time_arithmetic_functions[],
    time_field_functions[], time_text_functions[], clock_functions[], random_functions[], string_edit_functions[],
    string_search_functions[], split_functions[], printf_functions[], regexp_functions[], encoding_functions[],
    url_functions[], digest_functions[], array_functions[], map_functions[], json_query_functions[],
    json_build_functions[], type_of_functions[];

static const function_family families[] = {
    {"Comparison", comparison_functions},
    {"Membership", membership_functions},
    {"Logic", logic_functions},
    {"Conditions", conditional_functions},
    {"Types", type_of_functions},
    {"Arithmetic", arithmetic_functions},
    {"Rounding", rounding_functions},
    {"Mathematics", math_functions},
    {"Random values", random_functions},
    {"Strings", string_functions},
    {"Strings", string_replace_functions},
    {"Padding and rearranging text", string_edit_functions},
    {"Searching text", string_search_functions},
    {"Splitting text", split_functions},
    {"Formatting text", printf_functions},
    {"Letter case", letter_case_functions},
    {"Patterns", pattern_functions},
    {"Regular expressions", regexp_functions},
    {"Encodings", encoding_functions},
    {"URLs", url_functions},
    {"Hashes", digest_functions},
    {"Rows, arrays and maps", collection_functions},
    {"Arrays", array_functions},
    {"Maps and objects", map_functions},
    {"Reading JSON", json_query_functions},
    {"Writing JSON", json_build_functions},
    {"Time arithmetic", time_arithmetic_functions},
    {"Parts of times", time_field_functions},
    {"Time conversions", time_text_functions},
    {"The clock", clock_functions},
};

const function_family *function_family_at(size_t index) {
    return index < COUNT_OF(families) ? &families[index] : NULL;
}

static bool is_named(const silt_function *function, const char *name) {
    return strcasecmp(function->name, name) == 0 || (function->alias && strcasecmp(function->alias, name) == 0);
}

const silt_function *function_next(function_cursor *cursor, const char *name) {
    while (cursor->family < COUNT_OF(families)) {
        const silt_function *function = &families[cursor->family].functions[cursor->index++];
        if (!function->name)
            *cursor = (function_cursor){.family = cursor->family + 1};
        else if (!name || is_named(function, name))
            return function;
    }
    return NULL;
}
