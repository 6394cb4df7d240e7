/* Sends to so many of the next ranks. Rank 0 then prints how many bytes its mapped counters take. */
#include "tally.h"

int main(int count, char **arguments) {
    CHECK(count == 2);
    MPI_Comm reversed;
    int own;
    begin();
    MPI_Comm_split(WORLD, 0, -rank, &reversed);
    MPI_Comm_rank(reversed, &own);
    for (int step = 1; step <= atoi(arguments[1]); step++)
        MPI_Sendrecv_replace(&count, 1, MPI_INT, (own + step) % ranks, 0, MPI_ANY_SOURCE, 0, reversed,
                             MPI_STATUS_IGNORE);
    char line[4096];
    FILE *maps = fopen("/proc/self/maps", "r");
    do CHECK(fgets(line, sizeof line, maps));
    while (!strstr(line, getenv("MPIPROF_SCRATCH")));
    /* The header's label, its magic number, and the length of the records. */
    if (rank == 0) printf("%ld\n", ((long *)strtoul(line, NULL, 16))[2]);
    return MPI_Finalize();
}
