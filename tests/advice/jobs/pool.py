"""Workers share their parent's table, and each adds some memory of its own."""

import multiprocessing
import time

TABLE = b"t" * (70 << 20)


def work(number):
    own = bytes([number]) * (15 << 20)
    time.sleep(3)
    return sum(TABLE[::1 << 16]) + len(own)


with multiprocessing.get_context("fork").Pool(3) as pool:
    pool.map(work, range(3), chunksize=1)
