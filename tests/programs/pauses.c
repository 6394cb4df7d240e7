/* Pauses, with requests and a file that straddle them, and named regions.
 *
 * Rank 0 prints the least and the most that its wall time can be, then the same for its pause. */
#include "tally.h"

static MPI_Info marks;

static void enter(const char *name) { MPI_Info_set(marks, "mpiprof_begin", name); }
static void leave(const char *name) { MPI_Info_set(marks, "mpiprof_end", name); }

static void post(int size, MPI_Request requests[2]) {
    static char out[30000], in[2][30000];
    static int turn;
    MPI_Irecv(in[turn++ % 2], sizeof out, MPI_BYTE, 1 - rank, size, WORLD, &requests[0]);
    MPI_Isend(out, size, MPI_BYTE, 1 - rank, size, WORLD, &requests[1]);
}

int main(void) {
    MPI_Request counted[2], uncounted[2];
    double launch = now();
    begin();
    double start = now();
    MPI_Info_create(&marks);
    enter("all");
    post(10001, counted);

    double around_pause = now();
    MPI_Pcontrol(0);
    double paused = now();
    MPI_Pcontrol(0);
    MPI_Pcontrol(2);
    post(20003, uncounted);
    MPI_Waitall(2, counted, MPI_STATUSES_IGNORE);
    int file = creat("out", 0644);
    CHECK(write(file, "paused", 6) == 6);
    usleep(300000);
    paused = now() - paused;
    MPI_Pcontrol(1);
    around_pause = now() - around_pause;

    MPI_Waitall(2, uncounted, MPI_STATUSES_IGNORE);
    for (int step = 0; step < 3; step++) {
        enter("=step");
        enter("=step");
        usleep(20000);
        leave("=step");
        MPI_Allreduce(MPI_IN_PLACE, &step, 1, MPI_INT, MPI_MAX, WORLD);
        enter("output");
        CHECK(write(file, "counted", 7) == 7);
        leave("output");
        leave("=step");
    }
    leave("never entered");

    /* Only one rank pauses here, which must not upset the barriers of -cblk. */
    if (rank == 1) MPI_Pcontrol(0);
    MPI_Barrier(WORLD);
    double wall = now() - start - around_pause;
    MPI_Finalize();
    if (rank == 0) printf("%f %f\n%f %f\n", wall, now() - launch - paused, paused, around_pause);
}
