/* Thousands of short-lived threads with 64 KiB stacks do I/O and call MPI. One rank. */
#include <sys/resource.h>

#include "tally.h"

static void *work(void *unused) {
    static char data[103];
    FILE *stream;
    IO("fopen", 0, 0, (stream = fopen("data", "a")));
    IO("fprintf", 101, 0, fprintf(stream, "%101f", 1.5) == 101);
    IO("fclose", 0, 0, fclose(stream) == 0);
    CALL('c', 103, 0, MPI_Bcast, data, 103, MPI_BYTE, 0, WORLD);
    return unused;
}

static long peak_kilobytes_after(int threads) {
    pthread_attr_t small;
    pthread_t thread;
    struct rusage usage;
    pthread_attr_init(&small);
    pthread_attr_setstacksize(&small, PTHREAD_STACK_MIN > 65536 ? PTHREAD_STACK_MIN : 65536);
    while (threads--) CHECK(pthread_create(&thread, &small, work, NULL) == 0 && pthread_join(thread, NULL) == 0);
    getrusage(RUSAGE_SELF, &usage);
    return usage.ru_maxrss;
}

int main(void) {
    begin_with(MPI_THREAD_SERIALIZED);
    long before = peak_kilobytes_after(100);
    CHECK(peak_kilobytes_after(3000) - before < 2000);
    return end();
}
