/* Every way to send, receive, probe and complete, between two ranks. Each receive buffer is too large. */
#include "completion.h"

enum { ROOM = 100000 };
static char out[ROOM], in[4][ROOM], attached[4 * ROOM];
static int peer;

/* Sizes differ from call to call and between the ranks, so that no mix-up can cancel out. */
static int sent, received;
static void next_sizes(void) {
    static int size = 10001;
    size += 14;
    sent = size + rank;
    received = size + peer;
}

static void post_receive(int slot, MPI_Request *request) {
    CALL_SIZED('p', 0, received, MPI_Irecv, in[slot], ROOM, MPI_BYTE, MPI_ANY_SOURCE, slot, WORLD, request);
}

static void post_send(int slot, MPI_Request *request) {
    CALL_SIZED('p', sent, 0, MPI_Isend, out, sent, MPI_BYTE, peer, slot, WORLD, request);
}

/* The barrier makes a ready send legal. */
#define WITH_RECEIVE_POSTED(send) \
    (next_sizes(), post_receive(0, &receive), barrier(), send, wait_for(&receive, 'w'))
#define SEND(function) WITH_RECEIVE_POSTED(CALL_SIZED('p', sent, 0, function, out, sent, MPI_BYTE, peer, 0, WORLD))
#define ISEND(function)                                                                                   \
    WITH_RECEIVE_POSTED((CALL_SIZED('p', sent, 0, function, out, sent, MPI_BYTE, peer, 0, WORLD, &send), \
                         wait_for(&send, 'w')))

static void send_modes(void) {
    MPI_Request send, receive;
    SEND(MPI_Send), SEND(MPI_Ssend), SEND(MPI_Bsend), SEND(MPI_Rsend);
    ISEND(MPI_Isend), ISEND(MPI_Issend), ISEND(MPI_Ibsend), ISEND(MPI_Irsend);
}

static void blocking_receives(MPI_Status *status) {
    MPI_Request send;
    next_sizes();
    post_send(0, &send);
    CALL_SIZED('p', 0, received, MPI_Recv, in[0], ROOM, MPI_BYTE, peer, MPI_ANY_TAG, WORLD, status);
    wait_for(&send, 'w');
    CALL_SIZED('p', sent, received, MPI_Sendrecv, out, sent, MPI_BYTE, peer, 7, in[0], ROOM, MPI_BYTE, peer,
               7, WORLD, status);
    if (status != MPI_STATUS_IGNORE) CHECK(status->MPI_SOURCE == peer && status->MPI_TAG == 7);
    CALL_SIZED('p', 4004, 4004, MPI_Sendrecv_replace, in[0], 1001, MPI_INT, peer, 0, peer, 0, WORLD, status);
}

static void completions(MPI_Status *statuses) {
    for (int form = 0; form < COMPLETION_FORMS; form++) {
        MPI_Request requests[7];
        for (int slot = 0; slot < 3; slot++) {
            next_sizes();
            post_receive(slot, &requests[slot]);
            post_send(slot, &requests[4 + slot]);
        }
        requests[3] = MPI_REQUEST_NULL;
        complete(form, 'w', 7, requests, statuses);
    }
}

static void probes(MPI_Status *status) {
    MPI_Request send, receive;
    MPI_Message message;
    int found;

    next_sizes();
    post_send(0, &send);
    do CALL('w', 0, 0, MPI_Iprobe, peer, 0, WORLD, &found, status);
    while (!found);
    CALL('w', 0, 0, MPI_Probe, peer, 0, WORLD, status);
    CALL('w', 0, 0, MPI_Mprobe, peer, 0, WORLD, &message, status);
    CALL_SIZED('p', 0, received, MPI_Mrecv, in[0], ROOM, MPI_BYTE, &message, status);
    wait_for(&send, 'w');

    next_sizes();
    post_send(0, &send);
    do CALL('w', 0, 0, MPI_Improbe, peer, 0, WORLD, &found, &message, status);
    while (!found);
    CALL_SIZED('p', 0, received, MPI_Imrecv, in[0], ROOM, MPI_BYTE, &message, &receive);
    wait_for(&receive, 'w');
    wait_for(&send, 'w');
}

static void null_process(void) {
    MPI_Request requests[2];
    CALL_SIZED('p', 0, 0, MPI_Send, out, 501, MPI_BYTE, MPI_PROC_NULL, 0, WORLD);
    CALL_SIZED('p', 0, 0, MPI_Recv, in[0], 502, MPI_BYTE, MPI_PROC_NULL, 0, WORLD, MPI_STATUS_IGNORE);
    CALL_SIZED('p', 0, 0, MPI_Isend, out, 503, MPI_BYTE, MPI_PROC_NULL, 0, WORLD, &requests[0]);
    CALL_SIZED('p', 0, 0, MPI_Irecv, in[0], 504, MPI_BYTE, MPI_PROC_NULL, 0, WORLD, &requests[1]);
    CALL('w', 0, 0, MPI_Waitall, 2, requests, MPI_STATUSES_IGNORE);
    CALL_SIZED('p', rank ? 0 : 505, rank ? 505 : 0, MPI_Sendrecv, out, 505, MPI_BYTE, rank ? MPI_PROC_NULL : 1, 0,
               in[0], ROOM, MPI_BYTE, rank ? 0 : MPI_PROC_NULL, 0, WORLD, MPI_STATUS_IGNORE);
}

/* A message's size is its data, not its extent; and it may fill only part of an element. */
static void derived_types(void) {
    MPI_Datatype strided, large = bytes_type(7000);
    MPI_Type_vector(101, 3, 9, MPI_BYTE, &strided);
    MPI_Type_commit(&strided);
    CALL_SIZED('p', 5 * 303, 5 * 303, MPI_Sendrecv, out, 5, strided, peer, 0, in[0], 2, large, peer, 0, WORLD,
               MPI_STATUS_IGNORE);
    MPI_Type_free(&strided);
    MPI_Type_free(&large);
}

int main(void) {
    MPI_Status statuses[7];
    begin();
    peer = 1 - rank;
    MPI_Buffer_attach(attached, sizeof attached);
    send_modes();
    blocking_receives(statuses);
    blocking_receives(MPI_STATUS_IGNORE);
    completions(statuses);
    completions(MPI_STATUSES_IGNORE);
    probes(statuses);
    probes(MPI_STATUS_IGNORE);
    null_process();
    derived_types();
    return end();
}
