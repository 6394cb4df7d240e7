/* particles_slow.c, mended as its top finding advises: each rank has one block of the particles, and
 * so of the file, and writes it in one call. The file is the same. */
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
    MPI_Offset first = ((MPI_Offset)frame * size + rank) * PARTICLES * record;
    MPI_File_write_at_all(file, first, position, 3 * PARTICLES, MPI_DOUBLE, MPI_STATUS_IGNORE);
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
    for (int i = 0; i < PARTICLES; i++) position[i][0] = rank * PARTICLES + i;
    for (int step = 1; step <= STEPS; step++) {
        move();
        if (step % SAVE_EVERY == 0) save(file, step / SAVE_EVERY - 1, rank, size);
    }
    MPI_File_close(&file);
    MPI_Finalize();
    return 0;
}
