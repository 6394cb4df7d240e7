/* Only the last rank does I/O or calls anything. */
#include "tally.h"

int main(void) {
    MPI_File file;
    begin();
    if (rank == ranks - 1) {
        write_zeros(create("data"), 10001);
        CALL('C', 0, 0, MPI_File_open, MPI_COMM_SELF, "data", MPI_MODE_RDONLY, MPI_INFO_NULL, &file);
        CALL('C', 0, 0, MPI_File_close, &file);
        CALL('c', 0, 0, MPI_Barrier, MPI_COMM_SELF);
    }
    return end();
}
