/* Closes a descriptor and a stream while no session is open, and reuses both for other files. One rank.
 *
 * In the first session it writes 100 bytes to first.dat and 6 to first.txt; in the second, 777 to second.dat and 13
 * to second.txt. The stream on dropped.txt gets 4 bytes, and has no successor. */
#include "tally.h"

static MPI_Session open_session(void) {
    MPI_Session session;
    CHECK(MPI_Session_init(MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, &session) == MPI_SUCCESS);
    return session;
}

int main(void) {
    MPI_Session session = open_session();
    int file = create("first.dat");
    FILE *stream = fopen("first.txt", "w"), *dropped = fopen("dropped.txt", "w");
    write_zeros(file, 100);
    fputs("first\n", stream);
    fputs("old\n", dropped);
    CHECK(MPI_Session_finalize(&session) == MPI_SUCCESS);

    close_file(file);
    CHECK(dup2(create("second.dat"), file) == file);
    fclose(stream);
    stream = fopen("second.txt", "w");
    fclose(dropped);

    session = open_session();
    write_zeros(file, 777);
    fputs("second time.\n", stream);
    fclose(stream);
    return MPI_Session_finalize(&session);
}
