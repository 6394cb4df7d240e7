/* A timer leaves a loop of file calls by siglongjmp, 200 times. The files are new, so many of the jumps start in
 * the profiler's own work. Then come 1000 barriers, and a write of 10001 bytes to a new file from each of two
 * threads. One rank. */
#include <setjmp.h>
#include <signal.h>
#include <sys/time.h>

#include "tally.h"

static sigjmp_buf landing;
static volatile int jumps, files;
static char names[20000][16];

static void jump(int number) { siglongjmp(landing, number); }

static void mask_timer(int how) {
    sigset_t timer;
    sigemptyset(&timer);
    sigaddset(&timer, SIGALRM);
    pthread_sigmask(how, &timer, NULL);
}

static void *write_new_file(void *name) {
    write_zeros(create(name), 10001);
    return NULL;
}

int main(void) {
    pthread_t thread;
    /* The MPI's threads inherit the mask, so the signal comes to this one. */
    mask_timer(SIG_BLOCK);
    begin_with(MPI_THREAD_FUNNELED);
    mask_timer(SIG_UNBLOCK);
    signal(SIGALRM, jump);
    for (int i = 0; i < LENGTH(names); i++) snprintf(names[i], sizeof names[i], "file.%d", i);

    sigsetjmp(landing, 1);
    if (jumps++ < 200) {
        setitimer(ITIMER_REAL, &(struct itimerval){.it_value.tv_usec = 200 + 3 * jumps}, NULL);
        for (;;) {
            int file = open(names[files++ % LENGTH(names)], O_WRONLY | O_CREAT, 0644);
            CHECK(write(file, "x", 1) == 1);
            close(file);
        }
    }

    for (int i = 0; i < 1000; i++) barrier();
    write_new_file("same_thread");
    CHECK(pthread_create(&thread, NULL, write_new_file, "other_thread") == 0 && pthread_join(thread, NULL) == 0);
    return end();
}
