"""An MPI program. Rank N fills the Nth argument's number of MiB, and then all ranks meet."""

import sys
import time

from mpi4py import MPI

world = MPI.COMM_WORLD
world.Barrier()
held = []
for _ in range(int(sys.argv[1 + world.rank]) // 10):
    held.append(b"x" * (10 << 20))
    time.sleep(0.2)
world.Barrier()
time.sleep(5)
hosts = world.gather(MPI.Get_processor_name())
if hosts:
    print("met:", *hosts)
