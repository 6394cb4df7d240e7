/* Makes 7 allreduces of 10001 bytes through the handle of the MPI library. With the argument "handle" it starts
 * and ends MPI that way too, and with "mixed" by name. */
#include <dlfcn.h>

#include "tally.h"

#define FROM(handle, function) ((__typeof__(&function))dlsym(handle, #function))

int main(int argc, char **argv) {
    static char sent[10001], received[sizeof sent];
    Dl_info library;
    CHECK(argc == 2 && dladdr((void *)PMPI_Get_processor_name, &library));
    void *mpi = dlopen(library.dli_fname, RTLD_NOW);
    int is_mixed = !strcmp(argv[1], "mixed");
    CHECK(mpi && (is_mixed ? MPI_Init : FROM(mpi, MPI_Init))(NULL, NULL) == MPI_SUCCESS);
    for (int i = 0; i < 7; i++)
        CHECK(FROM(mpi, MPI_Allreduce)(sent, received, sizeof sent, MPI_BYTE, MPI_BOR, WORLD) == MPI_SUCCESS);
    return (is_mixed ? MPI_Finalize : FROM(mpi, MPI_Finalize))();
}
