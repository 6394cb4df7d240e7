/* The last rank is 50 ms late to each Allreduce. Each prints its own timing: rank, the time inside
 * MPI_Init and MPI_Finalize, the time with them, and the time in MPI_Allreduce. */
#include "tally.h"

int main(void) {
    double in_mpi = 0, sum, launch = now();
    begin();
    double start = now();
    for (int step = 0; step < 10; step++) {
        usleep(rank == ranks - 1 ? 60000 : 10000);
        double before = now();
        MPI_Allreduce(&before, &sum, 1, MPI_DOUBLE, MPI_SUM, WORLD);
        in_mpi += now() - before;
    }
    double wall = now() - start;
    MPI_Finalize();
    printf("%d %f %f %f\n", rank, wall, now() - launch, in_mpi);
}
