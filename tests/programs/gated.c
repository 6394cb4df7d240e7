/* Broadcasts as many bytes as its argument says, makes the file ARGUMENT.ready, and ends once "go" exists. */
#include "tally.h"

int main(int argc, char **argv) {
    static char data[30000];
    char ready[32];
    begin();
    CHECK(argc == 2);
    MPI_Bcast(data, atoi(argv[1]), MPI_BYTE, 0, WORLD);
    snprintf(ready, sizeof ready, "%s.ready", argv[1]);
    close_file(create(ready));
    while (access("go", F_OK) != 0) usleep(200);
    return MPI_Finalize();
}
