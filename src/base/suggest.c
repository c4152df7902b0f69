#include "base/suggest.h"

#include <ctype.h>
#include <string.h>

enum { LONGEST_NAME = 128 };

static bool same_letter(char a, char b) {
    return tolower((unsigned char)a) == tolower((unsigned char)b);
}

/* Insertions, deletions, replacements and swaps of neighbours, in any case. */
static size_t edit_distance(const char *a, size_t a_length, const char *b, size_t b_length) {
    size_t rows[3][LONGEST_NAME + 1] = {0};
    for (size_t j = 0; j <= b_length; j++)
        rows[0][j] = j;
    for (size_t i = 1; i <= a_length; i++) {
        size_t *row = rows[i % 3];
        const size_t *above = rows[(i + 2) % 3];
        const size_t *two_above = rows[(i + 1) % 3];
        row[0] = i;
        for (size_t j = 1; j <= b_length; j++) {
            size_t best = MIN(above[j], row[j - 1]) + 1;
            size_t replaced = above[j - 1] + !same_letter(a[i - 1], b[j - 1]);
            best = MIN(best, replaced);
            if (i > 1 && j > 1 && same_letter(a[i - 1], b[j - 2]) && same_letter(a[i - 2], b[j - 1]))
                best = MIN(best, two_above[j - 2] + 1);
            row[j] = best;
        }
    }
    return rows[a_length % 3][b_length];
}

void suggest_offer(suggestion *search, const char *candidate) {
    size_t typed_length = strlen(search->typed);
    size_t length = strlen(candidate);
    if (typed_length > LONGEST_NAME || length > LONGEST_NAME)
        return;
    size_t distance = edit_distance(search->typed, typed_length, candidate, length);
    bool close = distance <= (MAX(typed_length, length) + 1) / 3;
    if (close && (!search->best || distance < search->distance)) {
        search->best = candidate;
        search->distance = distance;
    }
}

bool suggest_hint(const suggestion *search, silt_error *err) {
    if (search->best)
        error_set_hint(err, "Did you mean \"%s\"?", search->best);
    return false;
}
