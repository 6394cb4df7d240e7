/* Messages on communicators that number four ranks otherwise than the world does. */
#include "tally.h"

static char out[30000], in[30000];

static void shift(MPI_Comm comm, int to, int from, int size) {
    MPI_Request requests[2];
    MPI_Irecv(in, sizeof in, MPI_BYTE, from, 0, comm, &requests[0]);
    MPI_Isend(out, size, MPI_BYTE, to, 0, comm, &requests[1]);
    MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
}

int main(void) {
    MPI_Comm line, pair, bridge, ordered;
    int own, below, above, open_ends = 0, place[] = {1, 3, 0, 2};
    begin();
    CHECK(ranks == 4);

    /* The line 2 0 3 1. */
    MPI_Comm_split(WORLD, 0, place[rank], &ordered);
    MPI_Cart_create(ordered, 1, &ranks, &open_ends, 0, &line);
    MPI_Comm_set_name(line, "line");
    MPI_Cart_shift(line, 0, 1, &below, &above);
    for (int step = 0; step < 3; step++) shift(line, above, below, 10001), shift(line, below, above, 20003);
    MPI_Comm_free(&line);

    /* The pairs 2 0 and 3 1, and then, under the same handle, 0 1 and 2 3. */
    for (int round = 0; round < 2; round++) {
        if (round == 1) MPI_Comm_free(&pair);
        MPI_Comm_split(WORLD, round ? rank / 2 : rank % 2, round ? rank : -rank, &pair);
        MPI_Comm_rank(pair, &own);
        MPI_Sendrecv(out, 101 + 200 * round, MPI_BYTE, 1 - own, 0, in, 1000, MPI_BYTE, 1 - own, 0, pair,
                     MPI_STATUS_IGNORE);
    }

    /* Crosswise between those last pairs: 0 3 and 1 2. */
    MPI_Intercomm_create(pair, 0, WORLD, rank < 2 ? 2 : 0, 0, &bridge);
    MPI_Comm_set_name(bridge, "bridge");
    shift(bridge, 1 - own, 1 - own, 7);
    return MPI_Finalize();
}
