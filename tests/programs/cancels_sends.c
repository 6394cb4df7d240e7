/* Preloaded beneath the profiler, it holds back each MPI_Issend until it is cancelled. The MPIs under test let
 * every attempt to cancel a send fail, as the standard allows. */
#include <mpi.h>
#include <stddef.h>

static MPI_Request held;

static int describe(void *state, MPI_Status *status) {
    (void)state;
    PMPI_Status_set_elements(status, MPI_BYTE, 0);
    return PMPI_Status_set_cancelled(status, 1);
}

static int release(void *state) { return (void)state, MPI_SUCCESS; }

static int cancel(void *state, int is_complete) {
    (void)state;
    return is_complete ? MPI_SUCCESS : PMPI_Grequest_complete(held);
}

int MPI_Issend(const void *data, int count, MPI_Datatype type, int peer, int tag, MPI_Comm comm, MPI_Request *request) {
    (void)data, (void)count, (void)type, (void)peer, (void)tag, (void)comm;
    int result = PMPI_Grequest_start(describe, release, cancel, NULL, &held);
    *request = held;
    return result;
}
