"""Writes a genome, reads of it, and an LMDB database."""

import random

import lmdb

random.seed(1)
genome = random.randbytes(1_000_000).translate(b"ACGT" * 64).decode()
with open("genome.fa", "w") as out:
    out.write(f">chr1\n{genome}\n")
with open("reads.fq", "w") as out:
    for start in range(0, len(genome), 1000):
        out.write(f"@read{start}\n{genome[start:start + 100]}\n+\n{'F' * 100}\n")
with open("reads.sam", "w") as out:
    out.write(f"@SQ\tSN:chr1\tLN:{len(genome)}\n")
    for number in range(4000):
        start = random.randrange(len(genome) - 10000)
        out.write(f"read{number}\t0\tchr1\t{start + 1}\t60\t10000M\t*\t0\t0\t"
                  f"{genome[start:start + 10000]}\t{'F' * 10000}\n")
with lmdb.open("index.lmdb", map_size=1 << 30) as database, database.begin(write=True) as transaction:
    for key in range(2500):
        transaction.put(b"%d" % key, bytes(32000))
