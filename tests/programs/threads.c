/* Four threads send, receive and write at once. Then each completes requests that the main thread posted. */
#include "tally.h"

enum { THREADS = 4, ROUNDS = 3000, HANDED = 50 };
static char out[1000], in[THREADS][HANDED][1000];
static MPI_Request handed[THREADS][2 * HANDED];
static int file;

static void *work(void *argument) {
    int thread = (long)argument, size = 101 + thread;
    for (int round = 0; round < ROUNDS; round++) {
        MPI_Request pair[2];
        CALL('p', 0, size, MPI_Irecv, in[thread], 1000, MPI_BYTE, 0, thread, MPI_COMM_SELF, &pair[0]);
        CALL('p', size, 0, MPI_Isend, out, size, MPI_BYTE, 0, thread, MPI_COMM_SELF, &pair[1]);
        CALL('w', 0, 0, MPI_Waitall, 2, pair, MPI_STATUSES_IGNORE);
        IO("write", size, 0, pwrite(file, out, size, 0) == size);
    }
    return NULL;
}

static void *finish(void *argument) {
    for (int i = 0; i < 2 * HANDED; i++) wait_for(&handed[(long)argument][i], 'w');
    return NULL;
}

static void in_threads(void *(*task)(void *)) {
    pthread_t threads[THREADS];
    for (long i = 0; i < THREADS; i++) CHECK(pthread_create(&threads[i], NULL, task, (void *)i) == 0);
    for (int i = 0; i < THREADS; i++) pthread_join(threads[i], NULL);
}

int main(void) {
    begin_with(MPI_THREAD_MULTIPLE);
    file = create("data");
    in_threads(work);
    for (int thread = 0; thread < THREADS; thread++) {
        for (int i = 0; i < HANDED; i++) {
            MPI_Request *pair = &handed[thread][2 * i];
            CALL('p', 0, 201 + i, MPI_Irecv, in[thread][i], 1000, MPI_BYTE, 1 - rank, thread, WORLD, &pair[0]);
            CALL('p', 201 + i, 0, MPI_Isend, out, 201 + i, MPI_BYTE, 1 - rank, thread, WORLD, &pair[1]);
        }
    }
    in_threads(finish);
    return end();
}
