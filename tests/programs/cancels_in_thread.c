/* One thread completes cancelled sends while the thread that posted them keeps sending from the same line, to the
 * same peer and with the same size. It prints how many sends were not cancelled. One rank.
 *
 * The MPIs under test cancel no send. So with -DLIBRARY this is a layer to preload beneath the profiler, in which a
 * send with the tag DOOMED ends as cancelled, and any other vanishes at once. */
#include <stdatomic.h>

#include "tally.h"

enum { DELIVERED, DOOMED };

#ifdef LIBRARY
static int describe(void *state, MPI_Status *status) {
    (void)state;
    PMPI_Status_set_elements(status, MPI_BYTE, 0);
    return PMPI_Status_set_cancelled(status, 1);
}

static int release(void *state) { return (void)state, MPI_SUCCESS; }

static int cancel(void *state, int is_complete) { return (void)state, (void)is_complete, MPI_SUCCESS; }

int MPI_Issend(const void *data, int count, MPI_Datatype type, int peer, int tag, MPI_Comm comm, MPI_Request *request) {
    (void)data, (void)count, (void)type, (void)peer, (void)comm;
    *request = MPI_REQUEST_NULL;
    if (tag != DOOMED) return MPI_SUCCESS;
    PMPI_Grequest_start(describe, release, cancel, NULL, request);
    return PMPI_Grequest_complete(*request);
}
#else
enum { SIZE = 1001, ROUNDS = 100, BATCH = 2000 };

static MPI_Request doomed[BATCH];
static atomic_int is_sending, is_complete;

static __attribute__((noipa)) void post(int tag, MPI_Request *request) {
    static char data[SIZE];
    CHECK(MPI_Issend(data, SIZE, MPI_BYTE, 0, tag, WORLD, request) == MPI_SUCCESS);
}

static void *complete_doomed(void *unused) {
    static MPI_Status statuses[BATCH];
    while (!is_sending) sched_yield();
    CALL('w', 0, 0, MPI_Waitall, BATCH, doomed, statuses);
    is_complete = 1;
    for (int i = 0, cancelled; i < BATCH; i++) CHECK(MPI_Test_cancelled(&statuses[i], &cancelled) == 0 && cancelled);
    return unused;
}

int main(void) {
    long long delivered = 0;
    begin_with(MPI_THREAD_MULTIPLE);
    for (int round = 0; round < ROUNDS; round++) {
        pthread_t thread;
        MPI_Request request;
        for (int i = 0; i < BATCH; i++) {
            post(DOOMED, &doomed[i]);
            MPI_Cancel(&doomed[i]);
        }
        is_sending = is_complete = 0;
        CHECK(pthread_create(&thread, NULL, complete_doomed, NULL) == 0);
        for (is_sending = 1; !is_complete; delivered++) post(DELIVERED, &request);
        pthread_join(thread, NULL);
    }
    note("MPI_Issend", 'p', ROUNDS * BATCH + delivered, delivered * SIZE, 0);
    printf("%lld\n", delivered);
    return end();
}
#endif
