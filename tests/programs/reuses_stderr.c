/* Gives descriptor 2 to results.txt, which must end up holding only "42". One rank. The argument says how:
 *
 *     fclose, dup2, freopen    in that way, after MPI_Init
 *     early                    before MPI_Init
 *     unfinished               and then it exits without MPI_Finalize */
#include "tally.h"

static void close_and_open(void) {
    fclose(stderr);
    CHECK(open("results.txt", O_WRONLY | O_CREAT, 0644) == 2);
}

#define HOW(name) (strcmp(argv[1], name) == 0)

int main(int argc, char **argv) {
    CHECK(argc == 2);
    if (HOW("early")) close_and_open();
    begin();
    if (HOW("fclose") || HOW("unfinished")) close_and_open();
    if (HOW("dup2")) CHECK(dup2(create("results.txt"), 2) == 2);
    if (HOW("freopen")) CHECK(freopen("results.txt", "w", stderr) && fileno(stderr) == 2);
    CHECK(write(2, "42\n", 3) == 3);
    barrier();
    return HOW("unfinished") ? 3 : MPI_Finalize();
}
