/* One-sided transfers, and every way to synchronise them, between two ranks. */
#include "tally.h"

enum { ROOM = 20000, INT = sizeof(int) };
static int out[ROOM], in[ROOM], peer;
static MPI_Win window;

#define SYNC(function, ...) CALL('w', 0, 0, function, __VA_ARGS__)
#define INTS(buffer, count) buffer, count, MPI_INT
#define TARGET(count) peer, 0, count, MPI_INT

static void put(int count) { CALL_SIZED('p', count * INT, 0, MPI_Put, INTS(out, count), TARGET(count), window); }

static void fenced(void) {
    SYNC(MPI_Win_fence, 0, window);
    put(1001 + rank);
    CALL_SIZED('p', 0, 0, MPI_Put, INTS(out, 5), MPI_PROC_NULL, 0, 5, MPI_INT, window);
    SYNC(MPI_Win_fence, 0, window);
    CALL_SIZED('p', 0, 2003 * INT, MPI_Get, INTS(in, 2003), TARGET(2003), window);
    SYNC(MPI_Win_fence, 0, window);
    CALL_SIZED('p', 3001 * INT, 0, MPI_Accumulate, INTS(out, 3001), TARGET(3001), MPI_SUM, window);
    SYNC(MPI_Win_fence, MPI_MODE_NOSUCCEED, window);
}

static void exposed(void) {
    MPI_Group everyone, other;
    int done = 0;
    MPI_Comm_group(WORLD, &everyone);
    MPI_Group_incl(everyone, 1, &peer, &other);
    for (int polls = 0; polls < 2; polls++) {
        SYNC(MPI_Win_post, other, 0, window);
        SYNC(MPI_Win_start, other, 0, window);
        put(401);
        SYNC(MPI_Win_complete, window);
        if (!polls) SYNC(MPI_Win_wait, window);
        while (polls && !done) SYNC(MPI_Win_test, window, &done);
    }
}

static void locked(void) {
    SYNC(MPI_Win_lock, MPI_LOCK_SHARED, peer, 0, window);
    CALL_SIZED('p', 503 * INT, 503 * INT, MPI_Get_accumulate, INTS(out, 503), INTS(in, 503), TARGET(503), MPI_SUM,
               window);
    SYNC(MPI_Win_flush, peer, window);
    /* With MPI_NO_OP the origin buffer is ignored. */
    CALL_SIZED('p', 0, 601 * INT, MPI_Get_accumulate, INTS(out, 601), INTS(in, 601), TARGET(601), MPI_NO_OP, window);
    SYNC(MPI_Win_flush_local, peer, window);
    CALL('p', INT, INT, MPI_Fetch_and_op, out, in, MPI_INT, peer, 0, MPI_SUM, window);
    CALL('p', 0, INT, MPI_Fetch_and_op, out, in + 1, MPI_INT, peer, 0, MPI_NO_OP, window);
    /* Whether the value to compare with counts as sent is open. */
    CALL('p', ANY, INT, MPI_Compare_and_swap, out, out + 1, in + 2, MPI_INT, peer, 0, window);
    SYNC(MPI_Win_unlock, peer, window);
}

static void with_requests(void) {
    MPI_Request request;
    SYNC(MPI_Win_lock_all, 0, window);
    CALL_SIZED('p', 701 * INT, 0, MPI_Rput, INTS(out, 701), TARGET(701), window, &request);
    wait_for(&request, 'w');
    SYNC(MPI_Win_flush_all, window);
    CALL_SIZED('p', 0, 809 * INT, MPI_Rget, INTS(in, 809), TARGET(809), window, &request);
    wait_for(&request, 'w');
    CALL_SIZED('p', 907 * INT, 0, MPI_Raccumulate, INTS(out, 907), TARGET(907), MPI_SUM, window, &request);
    wait_for(&request, 'w');
    CALL_SIZED('p', 44, 44, MPI_Rget_accumulate, INTS(out, 11), INTS(in, 11), TARGET(11), MPI_SUM, window, &request);
    wait_for(&request, 'w');
    SYNC(MPI_Win_flush_local_all, window);
    SYNC(MPI_Win_sync, window);
    SYNC(MPI_Win_unlock_all, window);
}

static void free_window(void) { CALL('m', 0, 0, MPI_Win_free, &window); }

int main(void) {
    void *memory;
    begin();
    peer = 1 - rank;
    CALL_SIZED('m', 0, 0, MPI_Win_allocate, sizeof in, INT, MPI_INFO_NULL, WORLD, &memory, &window);
    fenced(), exposed(), barrier(), locked(), barrier(), with_requests();
    free_window();
    CALL_SIZED('m', 0, 0, MPI_Win_allocate_shared, sizeof in, INT, MPI_INFO_NULL, WORLD, &memory, &window);
    free_window();
    CALL_SIZED('m', 0, 0, MPI_Win_create, in, sizeof in, INT, MPI_INFO_NULL, WORLD, &window);
    free_window();
    CALL('m', 0, 0, MPI_Win_create_dynamic, MPI_INFO_NULL, WORLD, &window);
    free_window();
    return end();
}
