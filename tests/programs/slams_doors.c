/* Changes folder and closes every descriptor but the sockets and pipes that MPI lives on, standard error
 * too. New files then take the freed numbers, and must stay empty. */
#include "tally.h"

int main(void) {
    struct stat facts;
    begin();
    write_zeros(create("data"), 10001);
    CHECK(chdir("elsewhere") == 0);
    for (int file = 3; file < 4096; file++) {
        /* UCX reaches its unlinked shared memory through a peer's descriptor. */
        if (fstat(file, &facts) != 0 || facts.st_nlink == 0) continue;
        if (S_ISREG(facts.st_mode) || S_ISDIR(facts.st_mode)) close(file);
    }
    for (int i = 0; i < 40; i++) create("empty");
    close(STDERR_FILENO);
    barrier();
    MPI_Finalize();
    return stat("empty", &facts) != 0 || facts.st_size != 0;
}
