#include "base/fields.h"

void fields_put(silt_buffer *out, uint64_t number) {
    for (; number >= 0x80; number >>= 7)
        buffer_put(out, (char)(number | 0x80));
    buffer_put(out, (char)number);
}

void fields_put_signed(silt_buffer *out, int64_t number) {
    fields_put(out, (uint64_t)number);
}

void fields_put_bytes(silt_buffer *out, const void *bytes, size_t length) {
    fields_put(out, length);
    buffer_append(out, bytes, length);
}

uint64_t fields_take(field_reader *reader) {
    uint64_t number = 0;
    for (unsigned shift = 0; shift < 64 && reader->length > 0; shift += 7) {
        uint8_t byte = (uint8_t)*reader->bytes++;
        reader->length--;
        number |= (uint64_t)(byte & 0x7f) << shift;
        if (byte < 0x80)
            return number;
    }
    reader->is_damaged = true;
    return 0;
}

int64_t fields_take_signed(field_reader *reader) {
    return (int64_t)fields_take(reader);
}

size_t fields_take_count(field_reader *reader) {
    uint64_t count = fields_take(reader);
    reader->is_damaged |= count > reader->length;
    return reader->is_damaged ? 0 : count;
}

field_reader fields_take_bytes(field_reader *reader) {
    size_t length = fields_take_count(reader);
    if (length == 0)
        return (field_reader){"", 0, reader->is_damaged};
    field_reader taken = {reader->bytes, length, false};
    reader->bytes += length;
    reader->length -= length;
    return taken;
}
