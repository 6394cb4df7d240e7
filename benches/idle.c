/* An MPI program that does nothing. `idle COMMAND...` watches one rank of it that COMMAND starts,
 * and prints what that took: "start" until MPI_Init returns and "end" from the call of MPI_Finalize
 * to the exit, in milliseconds, and the peak "memory" in Mbytes. mpiexec's own time is left out. */
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

enum { TO_WATCHER = 99 };

struct news {
    int rank;
    double started, ending;
};

static double now(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return time.tv_sec * 1e3 + time.tv_nsec / 1e6;
}

static int be_idle(void) {
    struct news news = {0};
    MPI_Init(NULL, NULL);
    news.started = now();
    MPI_Comm_rank(MPI_COMM_WORLD, &news.rank);
    MPI_Barrier(MPI_COMM_WORLD);
    news.ending = now();
    MPI_Finalize();
    return write(TO_WATCHER, &news, sizeof news) != sizeof news;
}

int main(int argc, char **argv) {
    if (argc == 1) return be_idle();
    int ends[2], status;
    struct rusage usage;
    struct news news;
    if (pipe(ends) || dup2(ends[1], TO_WATCHER) < 0) return 1;
    double launched = now();
    if (fork() == 0) return execvp(argv[1], argv + 1);
    if (wait3(&status, 0, &usage) < 0 || status != 0) return 1;
    double ended = now();
    if (read(ends[0], &news, sizeof news) != sizeof news) return 1;
    printf("row start.%d %f\nrow end.%d %f\nrow memory.%d %f\n", news.rank, news.started - launched, news.rank,
           ended - news.ending, news.rank, usage.ru_maxrss * 1024 / 1e6);
    return 0;
}
