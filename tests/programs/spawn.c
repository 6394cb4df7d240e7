/* One rank spawns two copies of itself, and broadcasts to them. */
#include "tally.h"

int main(int argc, char **argv) {
    static char data[10001];
    MPI_Comm other;
    begin();
    MPI_Comm_get_parent(&other);
    int spawned = other != MPI_COMM_NULL;
    if (spawned) {
        CHECK(argc == 3 && !strcmp(argv[1], "-mio") && !strcmp(argv[2], "two words"));
        CALL('c', 0, sizeof data, MPI_Bcast, data, sizeof data, MPI_BYTE, 0, other);
    } else {
        char *arguments[] = {"-mio", "two words", NULL};
        CALL('m', 0, 0, MPI_Comm_spawn, argv[0], arguments, 2, MPI_INFO_NULL, 0, WORLD, &other, MPI_ERRCODES_IGNORE);
        CALL('c', sizeof data, 0, MPI_Bcast, data, sizeof data, MPI_BYTE, MPI_ROOT, other);
    }
    CALL('m', 0, 0, MPI_Comm_disconnect, &other);
    MPI_Finalize();
    write_tally(spawned ? "child" : "parent");
    return 0;
}
