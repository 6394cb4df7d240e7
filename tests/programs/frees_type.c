/* A second thread of rank 0 frees the datatype of a blocking call that is under way, as the standard allows. The
 * call moves 4000 bytes. A new type of 28 bytes follows, which may get the same handle. The argument is the call:
 * "send" or "exchange". */
#include "tally.h"

enum { DATA, UNDER_WAY, FREED };

static int sent[2000], received[2000];

static void tell(int peer, int news) { CALL('p', 0, 0, MPI_Send, NULL, 0, MPI_BYTE, peer, news, WORLD); }

static void hear(int peer, int news) {
    CALL('p', 0, 0, MPI_Recv, NULL, 0, MPI_BYTE, peer, news, WORLD, MPI_STATUS_IGNORE);
}

static void *free_type(void *type) {
    hear(1, UNDER_WAY);
    MPI_Type_free(type);
    tell(1, FREED);
    return NULL;
}

static void use_type(int exchanges) {
    pthread_t thread;
    MPI_Datatype type, copy;
    MPI_Type_vector(1000, 1, 2, MPI_INT, &type);
    MPI_Type_commit(&type);
    copy = type;
    CHECK(pthread_create(&thread, NULL, free_type, &copy) == 0);
    if (exchanges)
        CALL('p', 4000, 4000, MPI_Sendrecv, sent, 1, type, 1, DATA, received, 1, type, 1, DATA, WORLD,
             MPI_STATUS_IGNORE);
    else CALL('p', 4000, 0, MPI_Ssend, sent, 1, type, 1, DATA, WORLD);
    pthread_join(thread, NULL);
    CALL('p', 28, 0, MPI_Send, sent, 1, bytes_type(28), 1, DATA, WORLD);
}

static void answer(int exchanges) {
    CALL('w', 0, 0, MPI_Probe, 0, DATA, WORLD, MPI_STATUS_IGNORE);
    tell(0, UNDER_WAY);
    hear(0, FREED);
    CALL('p', 0, 4000, MPI_Recv, received, 1000, MPI_INT, 0, DATA, WORLD, MPI_STATUS_IGNORE);
    if (exchanges) CALL('p', 4000, 0, MPI_Send, sent, 1000, MPI_INT, 0, DATA, WORLD);
    CALL('p', 0, 28, MPI_Recv, received, 28, MPI_BYTE, 0, DATA, WORLD, MPI_STATUS_IGNORE);
}

int main(int argc, char **argv) {
    begin_with(MPI_THREAD_MULTIPLE);
    CHECK(argc == 2);
    (rank == 0 ? use_type : answer)(!strcmp(argv[1], "exchange"));
    return end();
}
