/* Makes known calls, and then ends as its first argument says, before MPI_Finalize.
 *
 * Each rank makes 5 allreduces of 8 bytes, and writes 20003 bytes to data.RANK. Rank 0 sends the last rank
 * 3 messages of 10001 bytes. Then rank 0 meets its end, while the others wait for a message from it.
 * Each prints its process id when it has made those calls. */
#include <fcntl.h>
#include <mpi.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "shared_memory.h"

static char data[20003];
static volatile sig_atomic_t asked_to_stop;

static void note_request(int number) { asked_to_stop = number; }

static void say_and_die(int number) {
    if (write(1, "handled\n", 8) < 0) _exit(99);
    signal(number, SIG_DFL);
    raise(number);
}

static void work(int rank, int last) {
    char name[32];
    double value = 1, sum;
    for (int i = 0; i < 5; i++) MPI_Allreduce(&value, &sum, 1, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
    for (int i = 0; i < 3 && last > 0; i++) {
        if (rank == 0) MPI_Send(data, 10001, MPI_BYTE, last, 0, MPI_COMM_WORLD); /* the send */
        if (rank == last) MPI_Recv(data, 10001, MPI_BYTE, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    }
    snprintf(name, sizeof name, "data.%d", rank);
    int fd = open(name, O_WRONLY | O_CREAT, 0644);
    if (write(fd, data, sizeof data) != sizeof data) exit(99);
    close(fd);
    MPI_Barrier(MPI_COMM_WORLD);
    unlink_shared_memory();
    printf("rank %d is process %d\n", rank, (int)getpid());
    fflush(stdout);
}

static void wait_for(int peer) {
    MPI_Recv(data, 1, MPI_BYTE, peer, 1, MPI_COMM_WORLD, MPI_STATUS_IGNORE); /* the wait */
}

static void poll_for(int peer) {
    MPI_Request request;
    MPI_Irecv(data, 1, MPI_BYTE, peer, 1, MPI_COMM_WORLD, &request);
    for (int done = 0; !done; usleep(200)) MPI_Test(&request, &done, MPI_STATUS_IGNORE); /* the poll */
}

/* Rank 0 returns once the others are inside their next MPI call: only there can they answer its message, which it
 * sends after they have left MPI_Irecv. */
static void see_the_others_wait(int rank, int size) {
    MPI_Request request;
    char posted[32];
    for (int other = 1; other < size; other++) {
        snprintf(posted, sizeof posted, "posted.%d", other);
        if (rank == other) {
            MPI_Irecv(NULL, 0, MPI_BYTE, 0, 2, MPI_COMM_WORLD, &request);
            if (mkdir(posted, 0700) != 0) exit(99);
        } else if (rank == 0) {
            while (rmdir(posted) != 0) usleep(200);
            MPI_Ssend(NULL, 0, MPI_BYTE, other, 2, MPI_COMM_WORLD);
        }
    }
}

static void show_dispositions(void) {
    for (int number = 1; number < 32; number++) {
        struct sigaction action;
        sigaction(number, NULL, &action);
        printf("signal %d: %s\n", number,
               action.sa_handler == SIG_DFL ? "default" : action.sa_handler == SIG_IGN ? "ignored" : "handled");
    }
}

#define ENDS(name) (strcmp(argv[1], name) == 0)

int main(int argc, char **argv) {
    int rank, size;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    if (ENDS("graceful")) signal(SIGTERM, note_request);
    if (ENDS("handled")) signal(SIGTERM, say_and_die);
    work(rank, size - 1);
    if (ENDS("graceful") || ENDS("dispositions")) {
        if (ENDS("graceful")) raise(SIGTERM);
        if (ENDS("dispositions") && rank == 0) show_dispositions();
        MPI_Finalize();
        return asked_to_stop == SIGTERM ? 0 : ENDS("graceful");
    }
    if (!ENDS("deadlock") && !ENDS("poll")) see_the_others_wait(rank, size);
    if (rank != 0) wait_for(0);
    if (ENDS("deadlock")) wait_for(1);
    if (ENDS("poll")) poll_for(1);
    if (ENDS("abort")) MPI_Abort(MPI_COMM_WORLD, 7);
    if (ENDS("exit")) exit(3);
    if (ENDS("_exit")) _exit(4);
    if (ENDS("segv")) *(volatile int *)(size_t)argc = 0; /* the fault */
    if (ENDS("assert")) abort();
    if (ENDS("term") || ENDS("handled")) raise(SIGTERM);
    if (ENDS("kill")) raise(SIGKILL);
    return 98;
}
