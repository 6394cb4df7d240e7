/* Transfers of more than 2^31 and 2^32 bytes, through one small block that is mapped many times. */
#include <sys/mman.h>

#include "tally.h"

enum { BLOCK = 1 << 22, BLOCKS = 1100, DOUBLES = (1 << 28) + 10001 };

int main(void) {
    int block = memfd_create("block", 0);
    char *data = mmap(NULL, (size_t)BLOCK * BLOCKS, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    CHECK(ftruncate(block, BLOCK) == 0);
    for (size_t i = 0; i < BLOCKS; i++)
        CHECK(mmap(data + i * BLOCK, BLOCK, PROT_READ | PROT_WRITE,
                   MAP_SHARED | MAP_FIXED | (i <= BLOCKS / 2 ? MAP_POPULATE : 0), block, 0) != MAP_FAILED);
    begin();
    long long size = 8LL * DOUBLES;
    MPI_Request request;
    if (rank == 0) CALL('p', size, 0, MPI_Send, data, DOUBLES, MPI_DOUBLE, 1, 0, WORLD);
    else CALL('p', 0, size, MPI_Irecv, data, DOUBLES + 9, MPI_DOUBLE, 0, 0, WORLD, &request), wait_for(&request, 'w');

    MPI_Datatype vast;
    MPI_Type_contiguous(2 * DOUBLES, MPI_DOUBLE, &vast);
    MPI_Type_commit(&vast);
    CALL('c', 2 * size, 0, MPI_Bcast, data, 1, vast, 0, MPI_COMM_SELF);
    MPI_Type_free(&vast);
#if MPI_VERSION >= 4
    CHECK(MPI_Bcast_c(data, 2 * size, MPI_BYTE, 0, MPI_COMM_SELF) == MPI_SUCCESS);
    note("MPI_Bcast", 'c', 1, 2 * size, 0);
#endif
    return end();
}
