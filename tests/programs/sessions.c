/* Two overlapping sessions, and no MPI_Init. */
#include "tally.h"

static MPI_Session open_session(void) {
    MPI_Session session;
    CALL('m', 0, 0, MPI_Session_init, MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, &session);
    return session;
}

static void use_and_close(MPI_Session session, int size) {
    static char data[30000];
    MPI_Group group;
    MPI_Comm comm;
    MPI_Group_from_session_pset(session, "mpi://WORLD", &group);
    CALL('m', 0, 0, MPI_Comm_create_from_group, group, "test", MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, &comm);
    MPI_Group_free(&group);
    MPI_Comm_rank(comm, &rank);
    CALL('c', rank ? 0 : size, rank ? size : 0, MPI_Bcast, data, size, MPI_BYTE, 0, comm);
    CALL('m', 0, 0, MPI_Comm_free, &comm);
    CHECK(MPI_Session_finalize(&session) == MPI_SUCCESS);
    note("MPI_Session_finalize", 'm', ANY, 0, 0);
}

int main(void) {
    MPI_Session first = open_session(), second = open_session();
    use_and_close(first, 10001);
    use_and_close(second, 20003);
    write_tally("tally");
    return 0;
}
