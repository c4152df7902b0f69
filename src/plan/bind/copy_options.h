/* plan/bind/copy_options.h: the file and the options of COPY, as those of the filesystem connector. */
#pragma once

#include "sql/ast.h"

typedef struct {
    silt_properties properties;
    bool has_header;
} copy_options;

MUST_USE bool copy_options_of(const ast_statement *copy, silt_arena *arena, copy_options *out, silt_error *err);
