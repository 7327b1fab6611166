#include "lib/kernel/page.h"

#include <fcntl.h>
#include <unistd.h>

#include "lib/kernel/file.h"

static struct page_sizes known_sizes;

struct page_sizes page_sizes(void)
{
    if (!known_sizes.base_bytes) {
        int64_t base_bytes = getpagesize();
        int64_t huge_bytes =
            file_read_number(AT_FDCWD, "/sys/kernel/mm/transparent_hugepage/hpage_pmd_size");
        /* Without that file, take what one page of page-table entries maps, as on x86 and Arm. */
        int64_t entries = base_bytes / (int64_t)sizeof(uint64_t);
        known_sizes =
            (struct page_sizes){base_bytes, huge_bytes > 0 ? huge_bytes : entries * base_bytes};
    }
    return known_sizes;
}

void page_sizes_assume(struct page_sizes sizes)
{
    known_sizes = sizes;
}
