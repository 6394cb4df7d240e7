"""The calls of every_tag.c, through mpi4py."""

import mpi4py
import numpy as np

# Python reads files as it imports, so MPI starts only after that.
mpi4py.rc.initialize = False
from mpi4py import MPI  # noqa: E402

out, into = np.zeros((2, 30000), np.int32)

MPI.Init()
comm = MPI.COMM_WORLD.Dup()
rank = comm.rank
peer = 1 - rank

if rank == 0:
    comm.Send(out[:10001], 1)
else:
    comm.Recv(into, 0)
MPI.Request.Waitall([comm.Irecv(into, peer), comm.Isend(out[: 2003 + rank], peer)])
comm.Sendrecv(out[:5], MPI.PROC_NULL, 0, into[:5], MPI.PROC_NULL)

comm.Bcast(out[:301])
comm.Allreduce(MPI.IN_PLACE, into[:401])
comm.Allgather(MPI.IN_PLACE, into[: 2 * 503])
comm.Ialltoall(out[: 2 * 601], into[: 2 * 601]).Wait()

file = MPI.File.Open(comm, "shared.dat", MPI.MODE_CREATE | MPI.MODE_RDWR)
file.Write_at_all(4 * 7001 * rank, out[:7001])
file.Read_at_all(4 * 7001 * rank, into[:7001])
file.Write_at(100000 * (rank + 1), out[:809])
file.Read_at(100000 * (rank + 1), into[:709])
file.Close()

with open(f"own{rank}.dat", "wb") as own:
    own.write(out[:907])
with open(f"own{rank}.dat", "rb") as own:
    own.readinto(into[:907])

comm.Barrier()
comm.Free()
MPI.Finalize()
