/* Four threads each append a byte to the same 3000 new files, in step. All the while a timer's handler interrupts the
 * main thread to append 1000 bytes to the file that is next. One rank. */
#include <signal.h>
#include <sys/time.h>

#include "tally.h"

static char names[3000][16];
static volatile int next;
static pthread_barrier_t step;

static void append(const char *name, int size) {
    static const char zeros[1000];
    int file = open(name, O_WRONLY | O_CREAT | O_APPEND, 0644);
    CHECK(write(file, zeros, size) == size && close(file) == 0);
}

static void interrupt(int number) {
    (void)number;
    append(names[next], 1000);
}

static void set_timer(long microseconds) {
    setitimer(ITIMER_REAL, &(struct itimerval){.it_value.tv_usec = microseconds}, NULL);
}

static void *append_to_all(void *is_main) {
    for (int i = 0; i < LENGTH(names); i++) {
        if (i % 8 == 0) pthread_barrier_wait(&step);
        if (is_main && i > 0) next = i, set_timer(1 + i % 40);
        append(names[i], 1);
    }
    return NULL;
}

int main(void) {
    pthread_t threads[3];
    sigset_t timer;
    sigemptyset(&timer);
    sigaddset(&timer, SIGALRM);
    /* All other threads inherit the mask, so the signal comes to this one. */
    pthread_sigmask(SIG_BLOCK, &timer, NULL);
    begin_with(MPI_THREAD_FUNNELED);
    for (int i = 0; i < LENGTH(names); i++) snprintf(names[i], sizeof names[i], "file.%d", i);
    pthread_barrier_init(&step, NULL, 1 + LENGTH(threads));
    for (int i = 0; i < LENGTH(threads); i++) CHECK(pthread_create(&threads[i], NULL, append_to_all, NULL) == 0);
    signal(SIGALRM, interrupt);
    pthread_sigmask(SIG_UNBLOCK, &timer, NULL);
    append_to_all(&step);
    set_timer(0);
    for (int i = 0; i < LENGTH(threads); i++) pthread_join(threads[i], NULL);
    return end();
}
