/* Another PMPI tool. It counts sends, has traffic of its own, and logs its count at the end.
 * With -DBOTH_NAMES it defines PMPI_x too and forwards through dlsym, as Darshan does. */
#include <dlfcn.h>
#include <mpi.h>
#include <stdio.h>

#ifdef BOTH_NAMES
#define NEXT(function) ((__typeof__(&P##function))dlsym(RTLD_NEXT, "P" #function))
__typeof__(MPI_Send) PMPI_Send __attribute__((alias("MPI_Send")));
__typeof__(MPI_Finalize) PMPI_Finalize __attribute__((alias("MPI_Finalize")));
#else
#define NEXT(function) P##function
#endif

static int sends;

int MPI_Send(const void *data, int count, MPI_Datatype type, int peer, int tag, MPI_Comm comm) {
    sends++;
    PMPI_Barrier(MPI_COMM_SELF);
    return NEXT(MPI_Send)(data, count, type, peer, tag, comm);
}

int MPI_Finalize(void) {
    int rank, total;
    PMPI_Comm_rank(MPI_COMM_WORLD, &rank);
    PMPI_Reduce(&sends, &total, 1, MPI_INT, MPI_SUM, 0, MPI_COMM_WORLD);
    if (rank == 0) {
        FILE *log = fopen("tool.log", "w");
        fprintf(log, "%d sends\n", total);
        fclose(log);
    }
    return NEXT(MPI_Finalize)();
}
