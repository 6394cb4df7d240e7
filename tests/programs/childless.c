/* Starts no process, and checks that it gets no SIGCHLD and has no child after MPI_Finalize. With ignore=1 it
 * ignores the signal, which makes every wait for a child fail. With reap=1 a thread waits for any child. */
#include <signal.h>
#include <stdatomic.h>
#include <sys/wait.h>

#include "known_work.h"

static atomic_int signals, finalized;

static void count_signal(int number) { (void)number, signals++; }

static int has_child(void) {
    siginfo_t child;
    return waitid(P_ALL, 0, &child, WEXITED | WNOHANG | WNOWAIT | __WALL) == 0;
}

static void *reap(void *is_wanted) {
    for (; is_wanted && !finalized; usleep(200)) wait(NULL);
    return NULL;
}

int main(int argc, char **argv) {
    pthread_t reaper;
    sigset_t blocked;
    void (*action)(int) = option(argv, "ignore") ? SIG_IGN : count_signal;
    (void)argc;
    begin_with(MPI_THREAD_FUNNELED);
    work();
    signal(SIGCHLD, action);
    CHECK(pthread_create(&reaper, NULL, reap, option(argv, "reap") ? argv : NULL) == 0);
    end();
    finalized = 1;
    pthread_join(reaper, NULL);
    CHECK(signals == 0 && !has_child());
    CHECK(signal(SIGCHLD, SIG_DFL) == action);
    CHECK(pthread_sigmask(SIG_BLOCK, NULL, &blocked) == 0 && !sigismember(&blocked, SIGCHLD));
    return 0;
}
