#include "function/json_path.h"

#include "column/spelling.h"

enum { MOST_LEADING_ZEROS = 5 };

void json_write_number(silt_buffer *out, text_span number) {
    spelling in = {number.bytes, number.bytes + number.length};
    bool is_negative = take(&in, '-');
    char digits[2 * DECIMAL_MAX_PRECISION];
    int count = 0;
    int scale = 0;
    for (bool is_fraction = false; at_digit(&in) && count < (int)sizeof digits; is_fraction |= take(&in, '.')) {
        digits[count] = *in.next++;
        count += count > 0 || digits[0] != '0';
        scale += is_fraction;
    }
    int exponent = 0;
    if (take_word(&in, "e")) {
        bool is_down = !take(&in, '+') && take(&in, '-');
        take_number(&in, 1, 8, &exponent);
        scale += is_down ? exponent : -exponent;
    }
    if (!at_end(&in)) {
        buffer_append(out, number.bytes, number.length);
        return;
    }
    buffer_puts(out, is_negative && count > 0 ? "-" : "");
    if (count == 0)
        digits[count++] = '0';
    int point = count - scale;
    bool has_exponent = scale < 0 || point < -MOST_LEADING_ZEROS;
    int whole = has_exponent ? 1 : MAX(point, 0);
    buffer_append(out, whole ? digits : "0", (size_t)MAX(whole, 1));
    if (whole < count)
        buffer_append(out, ".00000", has_exponent ? 1 : (size_t)(1 + whole - point));
    buffer_append(out, digits + whole, (size_t)(count - whole));
    if (has_exponent)
        buffer_printf(out, "E%+d", point - 1);
}
