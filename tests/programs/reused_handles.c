/* Frees datatypes, communicators and descriptors, and makes different ones that get their handles. */
#include "tally.h"

int main(void) {
    static char out[10000], in[10000];
    begin();
    for (int round = 0; round < 4; round++) {
        /* Rank 0 of the communicator is each of the two in turn. Both send to it. */
        int size = 1001 + 1000 * round, target = round % 2;
        MPI_Datatype type = bytes_type(size);
        MPI_Comm comm;
        MPI_Request requests[3] = {MPI_REQUEST_NULL, MPI_REQUEST_NULL};
        CALL('m', 0, 0, MPI_Comm_split, WORLD, 0, rank != target, &comm);
        for (int i = 0; i < 2 && rank == target; i++)
            CALL('p', 0, size, MPI_Irecv, in + 5000 * i, 1, type, i, 0, comm, &requests[i]);
        CALL('p', size, 0, MPI_Isend, out, 1, type, 0, 0, comm, &requests[2]);
        MPI_Type_free(&type);
        CALL('w', 0, 0, MPI_Waitall, 3, requests, MPI_STATUSES_IGNORE);
        CALL('m', 0, 0, MPI_Comm_free, &comm);

        int file = create(rank ? "b" : "a"), ends[2];
        write_zeros(file, size);
        close_file(file);
        CHECK(pipe(ends) == 0 && ends[0] == file && write(ends[1], out, 7) == 7 && read(ends[0], in, 7) == 7);
        close(ends[0]), close(ends[1]);
    }
    return end();
}
