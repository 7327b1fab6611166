"""Reads a mapped database of 80 MiB in random order, several times over."""

import random
import time

import lmdb

with lmdb.open("index.lmdb", readonly=True, lock=False).begin() as transaction:
    for _ in range(4):
        for key in random.sample(range(2500), 2500):
            assert len(transaction.get(b"%d" % key)) == 32000
        time.sleep(0.7)
