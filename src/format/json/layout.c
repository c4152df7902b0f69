#include "format/json/layout.h"

enum {
    MAX_EXAMPLE_BYTES = 32 << 10,
    MAX_EXAMPLE_SLOTS = 1024,
    MAX_TAIL_BYTES = sizeof(uint64_t) - 1,
    GROWTH_BYTES = 1, /* Room in the window for a value that is longer than the example's. */
    NO_REFUSED_LEAD = ~LEADING_ZERO_BITS & 0xffff,
};

/* Byte b is in the class if (b ^ pattern) <= most, unsigned. */
typedef struct {
    uint8_t pattern, most;
} byte_class;

static const byte_class digits = {'0', 9};
/* Flipping bit 1 moves the quote next to the control characters, and flipping all bits puts the lot at the top. */
static const byte_class string_characters = {0xff ^ 2, 0xff - 0x21};
static const byte_class no_byte = {'\\', 0};

typedef struct {
    json_layout *layout;
    const layout_example *example;
    silt_arena *arena;
    json_cursor cursor;
    const char *constant; /* The first byte that no step covers yet. */
    bool is_odd;
} learner;

static void set_classes(layout_step *step, const char *constant, size_t length, byte_class rest) {
    /* Flipping the top bits turns the unsigned comparison into a signed one. */
    memset(step->pattern, rest.pattern ^ 0x80, LAYOUT_WINDOW);
    memset(step->most, rest.most ^ 0x80, LAYOUT_WINDOW);
    memset(step->most, 0x80, length);
    for (size_t i = 0; i < length; i++)
        step->pattern[i] = (int8_t)(constant[i] ^ 0x80);
}

static void add_step(learner *self, layout_step step, byte_class rest) {
    self->is_odd |= memchr(self->constant, '\\', step.value_offset) != NULL;
    set_classes(&step, self->constant, step.value_offset, rest);
    ARENA_PUSH(self->arena, &self->layout->steps, step);
}

/* Covers the bytes before `end`. The one at `end` must be constant too. */
static void add_constant_steps(learner *self, const char *end) {
    while (self->constant < end) {
        uint32_t length = (uint32_t)MIN(end - self->constant, LAYOUT_WINDOW);
        layout_step step = {.value_offset = length,
                            .least_fit = length,
                            .stop = self->constant[length],
                            .refused_lead = NO_REFUSED_LEAD};
        add_step(self, step, no_byte);
        self->constant += length;
    }
}

static void add_value_step(learner *self, const json_token *value, uint32_t slot, int depth) {
    bool is_string = value->kind == JSON_STRING;
    ptrdiff_t value_length = value->end - value->start + GROWTH_BYTES;
    ptrdiff_t room = LAYOUT_WINDOW - (value_length < LAYOUT_WINDOW ? value_length : 2);
    if (value->start - self->constant > room)
        add_constant_steps(self, value->start - 1);
    uint32_t offset = (uint32_t)(value->start - self->constant) + is_string;
    layout_step step = {.value_offset = offset,
                        .least_fit = offset + !is_string,
                        .stop = value->end[is_string ? -1 : 0],
                        .stop_width = is_string,
                        .refused_lead = is_string ? NO_REFUSED_LEAD : LEADING_ZERO,
                        .slot = slot,
                        .has_value = true,
                        .depth = depth};
    add_step(self, step, is_string ? string_characters : digits);
    self->constant = value->end;
}

/* The first slot that holds the value at `origin`, or JSON_LINE_SLOT. */
static uint32_t find_slot(const layout_example *example, uint32_t origin) {
    for (size_t row = 0; row < example->row_count; row++) {
        for (size_t slot = row * example->stride + JSON_FIRST_FIELD_SLOT; slot < (row + 1) * example->stride; slot++) {
            field_span span = example->rows[slot];
            if (span.start - origin <= 1 && json_span_origin(example->bytes, span) == origin)
                return (uint32_t)slot;
        }
    }
    return JSON_LINE_SLOT;
}

static const json_pin *find_pin(const layout_example *example, uint32_t origin) {
    for (size_t i = 0; i < example->pin_count; i++) {
        if (example->pins[i].start == origin)
            return &example->pins[i];
    }
    return NULL;
}

static void learn_value(learner *self, int depth, bool is_pinned) {
    json_cursor *cursor = &self->cursor;
    char lead = json_peek(cursor);
    uint32_t origin = (uint32_t)(cursor->at - self->example->bytes);
    uint32_t slot = depth ? find_slot(self->example, origin) : JSON_LINE_SLOT;
    const json_pin *pin = find_pin(self->example, origin);
    bool may_enter = slot == JSON_LINE_SLOT && !(pin && pin->is_verbatim);
    is_pinned |= pin != NULL;
    json_token token;
    if (may_enter && lead == '{') {
        json_enter(cursor);
        while (json_next_member(cursor, &token))
            learn_value(self, depth + 1, false);
    } else if (may_enter && lead == '[' && is_pinned) {
        json_enter(cursor);
        while (json_next_element(cursor))
            learn_value(self, depth + 1, true);
    } else if (!json_read(cursor, depth, &token)) {
        self->is_odd = true;
    } else if (!is_pinned) {
        add_value_step(self, &token, slot, depth);
    }
}

static void learn_copies(learner *self) {
    const layout_example *example = self->example;
    for (uint32_t slot = 0; slot < example->row_count * example->stride; slot++) {
        if (slot % example->stride == JSON_LINE_SLOT)
            continue;
        field_span span = example->rows[slot];
        uint32_t source =
            json_span_is_missing(span) ? JSON_LINE_SLOT : find_slot(example, json_span_origin(example->bytes, span));
        if (source != slot)
            ARENA_PUSH(self->arena, &self->layout->copies, (layout_copy){slot, source});
    }
}

static void learn_tail(learner *self) {
    const char *end = self->cursor.end;
    if (end - self->constant > MAX_TAIL_BYTES)
        add_constant_steps(self, end);
    size_t length = (size_t)(end - self->constant) + 1;
    self->layout->tail = 0;
    self->layout->tail_mask = 0;
    memcpy(&self->layout->tail, self->constant, length);
    memset(&self->layout->tail_mask, 0xff, length);
}

bool json_layout_learn(json_layout *layout, const layout_example *example, silt_arena *arena) {
    field_span line = example->line;
    if (line.end - line.start > MAX_EXAMPLE_BYTES || example->row_count > LAYOUT_MAX_ROWS ||
        example->row_count * example->stride > MAX_EXAMPLE_SLOTS)
        return false;
    layout->steps.count = 0;
    layout->copies.count = 0;
    layout->row_count = example->row_count;
    layout->stride = example->stride;
    memcpy(layout->kinds, example->kinds, example->row_count);

    learner self = {.layout = layout,
                    .example = example,
                    .arena = arena,
                    .cursor = json_cursor_over(example->bytes, line.start, line.end),
                    .constant = example->bytes + line.start};
    if (json_peek(&self.cursor))
        learn_value(&self, 0, true);
    if (json_peek(&self.cursor))
        return false;
    learn_tail(&self);
    learn_copies(&self);
    return !self.is_odd;
}
