/* Uses newer functions where they are present, as mpi4py's wheels do, and prints what it found. */
#include <mpi.h>
#include <stdio.h>

#if MPI_VERSION < 4
int MPI_Bcast_c(void *, MPI_Count, MPI_Datatype, int, MPI_Comm);
#endif
#pragma weak MPI_Bcast_c

/* Under other names, since mpi.h may or may not declare them. */
extern char sessions __asm__("MPI_Session_init") __attribute__((weak));
extern char partitions __asm__("MPI_Psend_init") __attribute__((weak));
extern char hdf5 __asm__("H5Fcreate") __attribute__((weak));

int main(void) {
    int rank;
    MPI_Init(NULL, NULL);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    int value = 7 + rank;
    if (MPI_Bcast_c) MPI_Bcast_c(&value, 1, MPI_INT, 0, MPI_COMM_WORLD);
    else MPI_Bcast(&value, 1, MPI_INT, 0, MPI_COMM_WORLD);
    if (rank == 1)
        printf("value %d, sessions %d, partitions %d, HDF5 %d\n", value, !!&sessions, !!&partitions, !!&hdf5);
    return MPI_Finalize();
}
