/* Leaves receives for any message pending at MPI_Finalize. Nothing may arrive in them. */
#include "known_work.h"

static char buffers[2][1 << 20];

int main(void) {
    MPI_Request requests[2];
    begin();
    work();
    memset(buffers, 'x', sizeof buffers);
    for (int i = 0; i < 2; i++)
        CALL('p', 0, 0, MPI_Irecv, buffers[i], sizeof buffers[i], MPI_BYTE, MPI_ANY_SOURCE, MPI_ANY_TAG, WORLD,
             &requests[i]);
    end();
    for (int i = 0; i < 2; i++)
        for (size_t at = 0; at < sizeof buffers[i]; at++) CHECK(buffers[i][at] == 'x');
    return 0;
}
