/* The C half of every_tag.F90. */
#include <mpi.h>

void wait_in_c_(MPI_Fint *handles) {
    MPI_Request requests[] = {MPI_Request_f2c(handles[0]), MPI_Request_f2c(handles[1])};
    MPI_Status statuses[2];
    MPI_Waitall(2, requests, statuses);
}
