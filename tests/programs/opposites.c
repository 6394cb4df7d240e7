/* In a job of an even size, each rank sends 100003 bytes to the rank that is half the job away, and 1009 to
 * the next rank. It does so 10 times. Rank 0 prints how many ranks the MPI has put on its node. */
#include <mpi.h>
#include <stdio.h>

int main(int argc, char **argv) {
    static char out[100003], in[100003];
    int rank, size, neighbours;
    MPI_Comm node;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    int opposite = (rank + size / 2) % size, next = (rank + 1) % size, previous = (rank + size - 1) % size;
    for (int round = 0; round < 10; round++) {
        MPI_Sendrecv(out, 100003, MPI_BYTE, opposite, 0, in, 100003, MPI_BYTE, opposite, 0, MPI_COMM_WORLD,
                     MPI_STATUS_IGNORE);
        MPI_Sendrecv(out, 1009, MPI_BYTE, next, 1, in, 1009, MPI_BYTE, previous, 1, MPI_COMM_WORLD,
                     MPI_STATUS_IGNORE);
    }
    MPI_Comm_split_type(MPI_COMM_WORLD, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &node);
    MPI_Comm_size(node, &neighbours);
    MPI_Comm_free(&node);
    if (rank == 0) printf("%d on the node\n", neighbours);
    fflush(stdout);
    MPI_Finalize();
    return 0;
}
