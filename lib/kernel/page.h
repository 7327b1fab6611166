/* The sizes of this machine's pages. The kernel counts faults and reclaim in pages. */
#pragma once

#include <stdint.h>

struct page_sizes {
    int64_t base_bytes;
    int64_t huge_bytes; /* of a transparent huge page */
};

struct page_sizes page_sizes(void);

static inline int pages_in(int bytes)
{
    return (int)(bytes / page_sizes().base_bytes);
}

/* For tests, whose readings may be those of another machine. */
void page_sizes_assume(struct page_sizes sizes);
