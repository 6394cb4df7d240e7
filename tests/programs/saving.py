"""numpy.save writes through a duplicate of Python's descriptor."""

import numpy as np
from mpi4py import MPI

marks = MPI.Info.Create()
marks.Set("mpiprof_begin", "save")
np.save("array.npy", np.zeros(10001))
marks.Set("mpiprof_end", "save")
MPI.Pcontrol(0)
np.save("unseen.npy", np.zeros(7))
