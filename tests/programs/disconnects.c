/* Rank 0 frees a receive that is still active. The message arrives, and MPI_Comm_disconnect follows, which waits
 * until no request refers to the communicator. With the argument "persistent" the receive is a persistent one. */
#include "tally.h"

int main(int argc, char **argv) {
    static int value;
    MPI_Comm comm;
    MPI_Request request;
    begin();
    MPI_Comm_dup(WORLD, &comm);
    if (rank == 0) {
        if (argc > 1 && !strcmp(argv[1], "persistent")) {
            MPI_Recv_init(&value, 1, MPI_INT, 1, 0, comm, &request);
            MPI_Start(&request);
        } else {
            MPI_Irecv(&value, 1, MPI_INT, 1, 0, comm, &request);
        }
        MPI_Request_free(&request);
    }
    MPI_Barrier(comm);
    if (rank == 1) MPI_Ssend(&(int){42}, 1, MPI_INT, 0, 0, comm);
    MPI_Barrier(comm);
    CHECK(MPI_Comm_disconnect(&comm) == MPI_SUCCESS && (rank != 0 || value == 42));
    return MPI_Finalize();
}
