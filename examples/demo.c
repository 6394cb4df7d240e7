/* Heat spreads along a rod that is shared out between the ranks. Each step computes, exchanges the
 * ends with the neighbours and sums a residual; every 50th writes a snapshot with MPI-IO. Higher
 * ranks get longer pieces, so the report has some waiting to show. */
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>

enum { BASE_CELLS = 500000, STEPS = 400, SNAPSHOT_EVERY = 50 };

static void exchange_ends(double *heat, int cells, int rank, int size) {
    int left = rank > 0 ? rank - 1 : MPI_PROC_NULL;
    int right = rank < size - 1 ? rank + 1 : MPI_PROC_NULL;
    MPI_Request requests[4];
    MPI_Status statuses[4];
    MPI_Irecv(&heat[0], 1, MPI_DOUBLE, left, 0, MPI_COMM_WORLD, &requests[0]);
    MPI_Irecv(&heat[cells + 1], 1, MPI_DOUBLE, right, 0, MPI_COMM_WORLD, &requests[1]);
    MPI_Isend(&heat[1], 1, MPI_DOUBLE, left, 0, MPI_COMM_WORLD, &requests[2]);
    MPI_Isend(&heat[cells], 1, MPI_DOUBLE, right, 0, MPI_COMM_WORLD, &requests[3]);
    MPI_Waitall(4, requests, statuses);
}

/* Returns the sum of the squared changes. */
static double relax(double *heat, int cells) {
    double residual = 0, before = heat[0];
    for (int i = 1; i <= cells; i++) {
        double change = (before - 2 * heat[i] + heat[i + 1]) / 4;
        before = heat[i];
        heat[i] += change;
        residual += change * change;
    }
    return residual;
}

int main(int argc, char **argv) {
    int rank, size;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);

    int cells = BASE_CELLS + BASE_CELLS / size * rank;
    MPI_Offset bytes = cells * sizeof(double), bytes_to_here, snapshot_bytes;
    MPI_Scan(&bytes, &bytes_to_here, 1, MPI_OFFSET, MPI_SUM, MPI_COMM_WORLD);
    MPI_Allreduce(&bytes, &snapshot_bytes, 1, MPI_OFFSET, MPI_SUM, MPI_COMM_WORLD);

    double *heat = calloc(cells + 2, sizeof *heat), residual = 0;
    if (!heat) return MPI_Abort(MPI_COMM_WORLD, 1);
    for (int i = 1; i <= cells; i++) heat[i] = 1 + i % 1000;

    MPI_File file;
    MPI_File_set_errhandler(MPI_FILE_NULL, MPI_ERRORS_ARE_FATAL);
    MPI_File_open(MPI_COMM_WORLD, "demo.dat", MPI_MODE_CREATE | MPI_MODE_WRONLY, MPI_INFO_NULL, &file);
    for (int step = 0; step < STEPS; step++) {
        exchange_ends(heat, cells, rank, size);
        double own_residual = relax(heat, cells);
        MPI_Allreduce(&own_residual, &residual, 1, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
        if (step % SNAPSHOT_EVERY == 0) {
            MPI_Offset offset = step / SNAPSHOT_EVERY * snapshot_bytes + bytes_to_here - bytes;
            MPI_File_write_at_all(file, offset, &heat[1], cells, MPI_DOUBLE, MPI_STATUS_IGNORE);
        }
    }
    MPI_File_close(&file);

    if (rank == 0) printf("residual after %d steps: %.1f\n", STEPS, residual);
    free(heat);
    MPI_Finalize();
    return 0;
}
