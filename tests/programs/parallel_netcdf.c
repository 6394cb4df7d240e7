/* Each rank writes its part of one variable collectively and reads its neighbour's. */
#include <pnetcdf.h>

#include "tally.h"

enum { N = 100003 };

int main(void) {
    static int values[N];
    int file, dimension, variable;
    begin();
    for (int i = 0; i < N; i++) values[i] = rank * N + i;
    CHECK(ncmpi_create(WORLD, "output", NC_CLOBBER, MPI_INFO_NULL, &file) == NC_NOERR);
    ncmpi_def_dim(file, "index", N * ranks, &dimension);
    ncmpi_def_var(file, "values", NC_INT, 1, &dimension, &variable);
    ncmpi_enddef(file);
    CHECK(ncmpi_put_vara_int_all(file, variable, &(MPI_Offset){N * rank}, &(MPI_Offset){N}, values) == NC_NOERR);
    barrier();
    int first = (rank + 1) % ranks * N;
    CHECK(ncmpi_get_vara_int_all(file, variable, &(MPI_Offset){first}, &(MPI_Offset){N}, values) == NC_NOERR);
    for (int i = 0; i < N; i++) CHECK(values[i] == first + i);
    CHECK(ncmpi_close(file) == NC_NOERR);
    return MPI_Finalize();
}
