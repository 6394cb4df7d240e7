/* Particles on springs, dealt out to the ranks like cards. Every 200 steps, the ranks write the
 * positions to one file, in the particles' order. doc/walkthrough.md finds out why this is slow. */
#include <mpi.h>
#include <stdio.h>

enum { PARTICLES = 50000, STEPS = 2000, SAVE_EVERY = 200 };

static double position[PARTICLES][3], velocity[PARTICLES][3];

static void move(void) {
    for (int i = 0; i < PARTICLES; i++)
        for (int axis = 0; axis < 3; axis++) {
            velocity[i][axis] -= 0.01 * position[i][axis];
            position[i][axis] += 0.01 * velocity[i][axis];
        }
}

static void save(MPI_File file, int frame, int rank, int size) {
    MPI_Offset record = sizeof position[0];
    MPI_Offset first = ((MPI_Offset)frame * PARTICLES * size + rank) * record;
    for (int i = 0; i < PARTICLES; i++)
        MPI_File_write_at(file, first + i * size * record, position[i], 3, MPI_DOUBLE, MPI_STATUS_IGNORE);
}

int main(int argc, char **argv) {
    int rank, size;
    MPI_File file;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    if (MPI_File_open(MPI_COMM_WORLD, "positions.dat", MPI_MODE_CREATE | MPI_MODE_WRONLY, MPI_INFO_NULL, &file)) {
        fprintf(stderr, "cannot write positions.dat\n");
        MPI_Abort(MPI_COMM_WORLD, 1);
    }
    for (int i = 0; i < PARTICLES; i++) position[i][0] = i * size + rank;
    for (int step = 1; step <= STEPS; step++) {
        move();
        if (step % SAVE_EVERY == 0) save(file, step / SAVE_EVERY - 1, rank, size);
    }
    MPI_File_close(&file);
    MPI_Finalize();
    return 0;
}
