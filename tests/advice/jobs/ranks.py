"""Rank 0 holds the input, and sends a part of it to the others."""

import time

from mpi4py import MPI

world = MPI.COMM_WORLD
data = bytearray(b"d") * ((70 if world.rank == 0 else 10) << 20)
world.Bcast(memoryview(data)[:10 << 20])
time.sleep(3)
