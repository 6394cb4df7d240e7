/* Over slow_disk.c: rank 0 computes for 0.2 s and writes three slow blocks, one of each kind, while rank 1
 * waits. Each rank prints how long those calls took by its own clock. */
#include "tally.h"

#define TIMED(name, call) (start = now(), (void)(call), printf("%d %s %.9f\n", rank, name, now() - start))

int main(void) {
    static char data[10001];
    double start;
    MPI_File file;
    setvbuf(stdout, NULL, _IOFBF, 4096);
    begin();
    if (rank == 0) {
        int own = create("own.dat");
        MPI_File_open(MPI_COMM_SELF, "mpi.dat", MPI_MODE_CREATE | MPI_MODE_RDWR, MPI_INFO_NULL, &file);
        MPI_Recv(NULL, 0, MPI_BYTE, 1, 0, WORLD, MPI_STATUS_IGNORE);
        usleep(200000);
        TIMED("write", pwrite(own, data, sizeof data, 0) < 0);
        TIMED("MPI_File_write_at", MPI_File_write_at(file, 0, data, sizeof data, MPI_BYTE, MPI_STATUS_IGNORE));
        TIMED("MPI_File_write_at_all", MPI_File_write_at_all(file, 0, data, sizeof data, MPI_BYTE, MPI_STATUS_IGNORE));
        MPI_File_close(&file);
        MPI_Send(NULL, 0, MPI_BYTE, 1, 0, WORLD);
    } else {
        TIMED("MPI_Sendrecv", MPI_Sendrecv(NULL, 0, MPI_BYTE, 0, 0, NULL, 0, MPI_BYTE, 0, 0, WORLD, MPI_STATUS_IGNORE));
    }
    return end();
}
