"""NumPy writes an array's header through Python, and its data through a duplicate of the descriptor."""

import mpi4py
import numpy as np

mpi4py.rc.initialize = False
from mpi4py import MPI  # noqa: E402

MPI.Init()
np.save("array.npy", np.arange(10001.0))
MPI.Finalize()
