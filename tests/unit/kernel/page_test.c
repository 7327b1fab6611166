/* `make test-aarch64` runs this with pages of 64 KiB too. */
#include <sys/auxv.h>

#include "lib/kernel/page.h"
#include "tests/unit/test.h"

TEST(the_page_size_is_the_kernels)
{
    page_sizes_assume((struct page_sizes){0});
    ck_assert_uint_eq((size_t)page_sizes().base_bytes, getauxval(AT_PAGESZ));
    ck_assert_int_gt(page_sizes().huge_bytes, page_sizes().base_bytes);
}
