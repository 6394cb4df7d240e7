/* Does known work and ends as usual. Arguments, each optional:
 *
 *     files=N     use N more files
 *     late=N      sleep N seconds before MPI_Finalize
 *     status=N    the exit status */
#include "known_work.h"

int main(int argc, char **argv) {
    (void)argc;
    begin();
    use_files(option(argv, "files"));
    work();
    write_tally("tally");
    for (unsigned left = option(argv, "late"); left > 0;) left = sleep(left);
    CHECK(MPI_Finalize() == MPI_SUCCESS);
    return option(argv, "status");
}
