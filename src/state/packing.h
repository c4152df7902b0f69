/* state/packing.h: a page without its zero bytes. State is mostly small numbers in wide words, so this saves about as
 * much as a general compressor does on one page, in a tenth of the time. README.md has the format. */
#pragma once

#include "state/pager.h"

enum { PACKING_ROOM = PAGE_BYTES + PAGE_BYTES / 8, PACKING_SLACK = 8 };

/* `out` has PACKING_ROOM bytes. Gives the length, which is at most PAGE_BYTES. */
size_t page_pack(const char *page, char *out, bool uses_avx2);
/* False if the bytes are no packed page. PACKING_SLACK bytes after them may be read. */
MUST_USE bool page_unpack(const char *packed, size_t length, char *page, bool uses_avx2);
