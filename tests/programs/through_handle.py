"""Makes 7 allreduces of 10001 bytes through ctypes, on Open MPI. The argument says how it reaches MPI.

handle: through the library's handle. mixed: the same, but mpi4py starts and ends MPI. global: by name alone.
"""

import ctypes
import importlib
import os
import sys

SIZE = 10001

how = sys.argv[1]
if how == "mixed":
    importlib.import_module("mpi4py.MPI")
library = ctypes.CDLL(os.environ["MPI4PY_LIBMPI"], ctypes.RTLD_GLOBAL)
mpi = ctypes.CDLL(None) if how == "global" else library
byte, bor, world = (
    ctypes.byref(ctypes.c_char.in_dll(library, f"ompi_mpi_{name}")) for name in ("byte", "op_bor", "comm_world")
)
sent, received = ctypes.create_string_buffer(SIZE), ctypes.create_string_buffer(SIZE)

if how != "mixed":
    assert mpi.MPI_Init(None, None) == 0
for _ in range(7):
    assert mpi.MPI_Allreduce(sent, received, SIZE, byte, bor, world) == 0
if how != "mixed":
    assert mpi.MPI_Finalize() == 0
