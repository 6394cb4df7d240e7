/* A few calls of each tag on two ranks. every_tag.F90 and every_tag.py make the same ones. */
#include <fcntl.h>
#include <mpi.h>
#include <stdio.h>
#include <unistd.h>

int main(void) {
    static int out[30000], in[30000];
    int rank;
    char name[32];
    MPI_Comm comm;
    MPI_Request requests[2];
    MPI_Status status, statuses[2];
    MPI_File file;

    MPI_Init(NULL, NULL);
    MPI_Comm_dup(MPI_COMM_WORLD, &comm);
    MPI_Comm_rank(comm, &rank);
    int peer = 1 - rank;

    if (rank == 0) MPI_Send(out, 10001, MPI_INT, 1, 0, comm);
    else MPI_Recv(in, 30000, MPI_INT, 0, 0, comm, MPI_STATUS_IGNORE);
    MPI_Irecv(in, 30000, MPI_INT, peer, 0, comm, &requests[0]);
    MPI_Isend(out, 2003 + rank, MPI_INT, peer, 0, comm, &requests[1]);
    MPI_Waitall(2, requests, statuses);
    MPI_Sendrecv(out, 5, MPI_INT, MPI_PROC_NULL, 0, in, 5, MPI_INT, MPI_PROC_NULL, 0, comm, &status);

    MPI_Bcast(out, 301, MPI_INT, 0, comm);
    MPI_Allreduce(MPI_IN_PLACE, in, 401, MPI_INT, MPI_SUM, comm);
    MPI_Allgather(MPI_IN_PLACE, 0, MPI_DATATYPE_NULL, in, 503, MPI_INT, comm);
    MPI_Ialltoall(out, 601, MPI_INT, in, 601, MPI_INT, comm, &requests[0]);
    MPI_Wait(&requests[0], MPI_STATUS_IGNORE);

    MPI_File_open(comm, "shared.dat", MPI_MODE_CREATE | MPI_MODE_RDWR, MPI_INFO_NULL, &file);
    MPI_File_write_at_all(file, 4 * 7001 * rank, out, 7001, MPI_INT, MPI_STATUS_IGNORE);
    MPI_File_read_at_all(file, 4 * 7001 * rank, in, 7001, MPI_INT, &status);
    MPI_File_write_at(file, 100000 * (rank + 1), out, 809, MPI_INT, &status);
    MPI_File_read_at(file, 100000 * (rank + 1), in, 709, MPI_INT, MPI_STATUS_IGNORE);
    MPI_File_close(&file);

    snprintf(name, sizeof name, "own%d.dat", rank);
    int own = open(name, O_WRONLY | O_CREAT, 0644);
    if (write(own, out, 4 * 907) < 0 || close(own) < 0) return 1;
    own = open(name, O_RDONLY);
    if (read(own, in, 4 * 907) < 0 || close(own) < 0) return 1;

    MPI_Barrier(comm);
    MPI_Comm_free(&comm);
    return MPI_Finalize();
}
