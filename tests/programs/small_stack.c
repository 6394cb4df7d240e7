/* The whole of MPI, and so the gather and the report too, runs in a thread with a 64 KiB stack. */
#include "tally.h"

static void *work(void *unused) {
    begin_with(MPI_THREAD_FUNNELED);
    write_zeros(create("data"), 10001);
    barrier();
    end();
    return unused;
}

int main(void) {
    pthread_attr_t small;
    pthread_t thread;
    pthread_attr_init(&small);
    pthread_attr_setstacksize(&small, PTHREAD_STACK_MIN > 65536 ? PTHREAD_STACK_MIN : 65536);
    return pthread_create(&thread, &small, work, NULL) || pthread_join(thread, NULL);
}
