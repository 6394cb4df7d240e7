/* With -DSECOND the same code has another name and other lines. */
#include <mpi.h>

#ifndef SECOND
int first(void) {
    return MPI_Barrier(MPI_COMM_SELF) != MPI_SUCCESS; /* @ MPI_Barrier in first */
}
#else
int later(void) {
    return MPI_Barrier(MPI_COMM_SELF) != MPI_SUCCESS; /* @ MPI_Barrier in later */
}
#endif
