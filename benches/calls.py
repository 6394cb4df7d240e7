"""The Python rows, timed and printed as in calls.c."""

import sys
import timeit

from mpi4py import MPI

LOOPS, TURNS = 15, 4000

world = MPI.COMM_WORLD
rank = world.Get_rank()
sent, received = [bytearray(8), MPI.BYTE], [bytearray(8), MPI.BYTE]
ROWS = {
    "python-send-null": lambda: world.Send(sent, MPI.PROC_NULL),
    "python-self-exchange": lambda: MPI.Request.Waitall([world.Irecv(received, rank), world.Isend(sent, rank)]),
}

for name in sys.argv[1:]:
    best = min(timeit.repeat(ROWS[name], number=TURNS, repeat=LOOPS))
    if rank == 0:
        print("row", name, 1e9 * best / TURNS)
