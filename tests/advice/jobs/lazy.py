"""Hands each block back with MADV_FREE, as Go and jemalloc may: it never needs more than one."""

import mmap
import time

BLOCK_BYTES = 25 << 20
blocks = []
for _ in range(7):
    block = mmap.mmap(-1, BLOCK_BYTES, flags=mmap.MAP_PRIVATE)
    block[::mmap.PAGESIZE] = b"x" * (BLOCK_BYTES // mmap.PAGESIZE)
    time.sleep(0.5)
    block.madvise(mmap.MADV_FREE)
    blocks.append(block)
time.sleep(1)
