/* Works until it is killed or done, and keeps its own count of finished allreduces in the mapped file
 * witness.RANK. Many files make the gather and the report take a while.
 * An argument is their number. */
#include <fcntl.h>
#include <mpi.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#include "shared_memory.h"

static int make(const char *stem, int number) {
    char name[64];
    snprintf(name, sizeof name, "%s.%d", stem, number);
    int fd = open(name, O_RDWR | O_CREAT, 0644);
    if (fd < 0 || ftruncate(fd, sizeof(uint64_t)) != 0) exit(99);
    return fd;
}

int main(int argc, char **argv) {
    int rank;
    double value = 1, sum;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    volatile uint64_t *finished = mmap(NULL, sizeof *finished, PROT_WRITE, MAP_SHARED, make("witness", rank), 0);
    MPI_Barrier(MPI_COMM_WORLD);
    unlink_shared_memory();
    printf("rank %d is process %d\n", rank, (int)getpid());
    fflush(stdout);
    for (int round = 0; round < (argc > 1 ? atoi(argv[1]) : 200); round++) {
        close(make("part", 2 * round + rank));
        usleep(100);
        /* MPICH spins, so on a busy machine each round trip can take a time slice. */
        MPI_Allreduce(&value, &sum, 1, MPI_DOUBLE, MPI_SUM, round % 50 ? MPI_COMM_SELF : MPI_COMM_WORLD);
        ++*finished;
    }
    MPI_Barrier(MPI_COMM_WORLD);
    close(make("finalizing", rank));
    MPI_Finalize();
    return 0;
}
