/* Requests that are persistent, partitioned, cancelled, freed, or that share a handle. Two ranks. */
#include "completion.h"

enum { ROOM = 100000 };
static char out[ROOM], in[ROOM], attached[4 * ROOM];
static int peer;

static void start(MPI_Request *request) { CALL('p', 0, 0, MPI_Start, request); }

/* Each pair is started three times. A wait for an inactive request moves nothing. */
#define PERSISTENT(function, size)                                                                          \
    do {                                                                                                    \
        MPI_Request pair[2];                                                                                \
        CALL_SIZED('p', 0, 3 * size, MPI_Recv_init, in, ROOM, MPI_BYTE, peer, 0, WORLD, &pair[0]);          \
        CALL_SIZED('p', 3 * size, 0, function, out, size, MPI_BYTE, peer, 0, WORLD, &pair[1]);              \
        for (int round = 0; round < 3; round++) {                                                           \
            start(&pair[0]), barrier(), start(&pair[1]);                                                    \
            complete(round, 'w', 2, pair, MPI_STATUSES_IGNORE);                                             \
        }                                                                                                   \
        complete(WAITALL, 'w', 2, pair, MPI_STATUSES_IGNORE);                                               \
        MPI_Request_free(&pair[0]), MPI_Request_free(&pair[1]);                                             \
    } while (0)

static void persistent(void) {
    PERSISTENT(MPI_Send_init, 10001);
    PERSISTENT(MPI_Ssend_init, 10003);
    PERSISTENT(MPI_Bsend_init, 10007);
    PERSISTENT(MPI_Rsend_init, 10009);
}

static void started_together(void) {
    MPI_Request requests[3], never_started;
    MPI_Datatype type = bytes_type(20003);
    int starts = COMPLETION_FORMS;
    CALL_SIZED('p', 0, starts * 20003, MPI_Recv_init, in, ROOM, MPI_BYTE, peer, 0, WORLD, &requests[0]);
    CALL_SIZED('p', starts * 20003, 0, MPI_Send_init, out, 1, type, peer, 0, WORLD, &requests[1]);
    CALL_SIZED('p', 0, 0, MPI_Send_init, out, 77, MPI_BYTE, MPI_PROC_NULL, 0, WORLD, &requests[2]);
    CALL_SIZED('p', 0, 0, MPI_Send_init, out, 99, MPI_BYTE, peer, 0, WORLD, &never_started);
    MPI_Type_free(&type);
    for (int form = 0; form < starts; form++) {
        CALL('p', 0, 0, MPI_Startall, 3, requests);
        complete(form, 'w', 2, requests, MPI_STATUSES_IGNORE);
        wait_for(&requests[2], 'w');
    }
    for (int i = 0; i < 3; i++) MPI_Request_free(&requests[i]);
    MPI_Request_free(&never_started);
}

static void cancelled(void) {
    MPI_Request request;
    MPI_Status status;
    int was_cancelled;
    CALL_SIZED('p', 0, 0, MPI_Irecv, in, 30011, MPI_BYTE, peer, 99, WORLD, &request);
    MPI_Cancel(&request);
    CALL('w', 0, 0, MPI_Wait, &request, &status);
    MPI_Test_cancelled(&status, &was_cancelled);
    CHECK(was_cancelled);

    /* The second start is cancelled, and must not repeat the size of the first. */
    CALL_SIZED('p', 0, 301, MPI_Recv_init, in, ROOM, MPI_BYTE, peer, 98, WORLD, &request);
    start(&request);
    CALL_SIZED('p', 301, 0, MPI_Send, out, 301, MPI_BYTE, peer, 98, WORLD);
    wait_for(&request, 'w');
    start(&request);
    MPI_Cancel(&request);
    wait_for(&request, 'w');
    MPI_Request_free(&request);
}

/* A send counts unless MPI says that it was cancelled. Its receive is posted, so the wait ends either way. */
static void cancelled_send(void) {
    MPI_Request receive, send;
    MPI_Status status;
    int own, peers;
    CALL_SIZED('p', 0, 0, MPI_Irecv, in, ROOM, MPI_BYTE, peer, 97, WORLD, &receive);
    CALL_SIZED('p', 0, 0, MPI_Issend, out, 30013, MPI_BYTE, peer, 97, WORLD, &send);
    MPI_Cancel(&send);
    CALL('w', 0, 0, MPI_Wait, &send, &status);
    MPI_Test_cancelled(&status, &own);
    CALL('p', 4, 4, MPI_Sendrecv, &own, 1, MPI_INT, peer, 0, &peers, 1, MPI_INT, peer, 0, WORLD, MPI_STATUS_IGNORE);
    if (peers) MPI_Cancel(&receive);
    wait_for(&receive, 'w');
    note("MPI_Issend", 'p', 0, own ? 0 : 30013, 0);
    note("MPI_Irecv", 'p', 0, 0, peers ? 0 : 30013);
}

static void freed_while_active(void) {
    MPI_Request request;
    CALL_SIZED('p', 40009, 0, MPI_Isend, out, 40009, MPI_BYTE, peer, 0, WORLD, &request);
    MPI_Request_free(&request);
    CALL_SIZED('p', 0, 40009, MPI_Recv, in, ROOM, MPI_BYTE, peer, 0, WORLD, MPI_STATUS_IGNORE);
    barrier();
}

static void looked_at_before_the_wait(void) {
    MPI_Request request;
    int done;
    CALL_SIZED('p', 0, 503, MPI_Irecv, in, ROOM, MPI_BYTE, peer, 0, WORLD, &request);
    CALL_SIZED('p', 503, 0, MPI_Send, out, 503, MPI_BYTE, peer, 0, WORLD);
    do CALL('w', 0, 0, MPI_Request_get_status, request, &done, MPI_STATUS_IGNORE);
    while (!done);
    wait_for(&request, 'w');

    /* Once it is known to be complete, a program may free it instead. */
    CALL_SIZED('p', 0, 509, MPI_Irecv, in, ROOM, MPI_BYTE, peer, 0, WORLD, &request);
    CALL_SIZED('p', 509, 0, MPI_Send, out, 509, MPI_BYTE, peer, 0, WORLD);
    do CALL('w', 0, 0, MPI_Request_get_status, request, &done, MPI_STATUS_IGNORE);
    while (!done);
    MPI_Request_free(&request);
}

/* Small sends complete at once and get one handle; so do receives from nobody. Thousands are in flight. */
static void many_with_shared_handles(void) {
    enum { MANY = 1500 };
    static MPI_Request requests[3 * MANY];
    for (int i = 0; i < MANY; i++) {
        int size = 1 + i % 31;
        MPI_Request *three = &requests[3 * i];
        CALL_SIZED('p', 0, size, MPI_Irecv, in + 32 * i, 32, MPI_BYTE, peer, 0, WORLD, &three[0]);
        CALL_SIZED('p', size, 0, MPI_Isend, out, size, MPI_BYTE, peer, 0, WORLD, &three[1]);
        CALL_SIZED('p', 0, 0, MPI_Irecv, in, 32, MPI_BYTE, MPI_PROC_NULL, 0, WORLD, &three[2]);
    }
    complete(WAITALL, 'w', 3 * MANY, requests, MPI_STATUSES_IGNORE);
}

#ifdef HAS_MPI_4
static void partitioned(void) {
    enum { PARTS = 4, INTS = 1001, TOTAL = 2 * PARTS * INTS * sizeof(int) };
    MPI_Request request;
    int last[] = {3}, arrived;
    if (rank == 0) CALL('p', TOTAL, 0, MPI_Psend_init, out, PARTS, INTS, MPI_INT, 1, 0, WORLD, MPI_INFO_NULL, &request);
    else CALL('p', 0, TOTAL, MPI_Precv_init, in, PARTS, INTS, MPI_INT, 0, 0, WORLD, MPI_INFO_NULL, &request);
    for (int round = 0; round < 2; round++) {
        start(&request);
        if (rank == 0) {
            CALL('p', 0, 0, MPI_Pready, 0, request);
            CALL('p', 0, 0, MPI_Pready_range, 1, 2, request);
            CALL('p', 0, 0, MPI_Pready_list, 1, last, request);
        } else {
            CALL('w', 0, 0, MPI_Parrived, request, 0, &arrived);
        }
        wait_for(&request, 'w');
    }
    MPI_Request_free(&request);
}

static void exchanges(void) {
    MPI_Request request;
    CALL_SIZED('p', 601 + rank, 601 + peer, MPI_Isendrecv, out, 601 + rank, MPI_BYTE, peer, 0, in, 601 + peer,
               MPI_BYTE, peer, 0, WORLD, &request);
    wait_for(&request, 'w');
    CALL_SIZED('p', 641, 0, MPI_Isendrecv, out, 641, MPI_BYTE, peer, 1, in, ROOM, MPI_BYTE, MPI_PROC_NULL, 0, WORLD,
               &request);
    CALL_SIZED('p', 0, 641, MPI_Recv, in, ROOM, MPI_BYTE, peer, 1, WORLD, MPI_STATUS_IGNORE);
    wait_for(&request, 'w');
    CALL_SIZED('p', 701, 701, MPI_Isendrecv_replace, in, 701, MPI_BYTE, peer, 0, peer, 0, WORLD, &request);
    wait_for(&request, 'w');
}
#endif

int main(void) {
    begin();
    peer = 1 - rank;
    MPI_Buffer_attach(attached, sizeof attached);
    persistent();
    started_together();
    cancelled();
    cancelled_send();
    freed_while_active();
    looked_at_before_the_wait();
    many_with_shared_handles();
#ifdef HAS_MPI_4
    partitioned();
    exchanges();
#endif
    return end();
}
