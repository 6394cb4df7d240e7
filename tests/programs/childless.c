/* Starts no process, and checks that it sees none during MPI_Finalize or after it. With ignore=1 it ignores
 * SIGCHLD, which makes every wait for a child fail; otherwise it handles the signal. */
#include <signal.h>
#include <stdatomic.h>
#include <sys/wait.h>

#include "known_work.h"

static atomic_int signals, finalized;

static void count_signal(int number) { (void)number, signals++; }

static int has_child(int flags) {
    siginfo_t child;
    return waitid(P_ALL, 0, &child, WEXITED | WNOHANG | WNOWAIT | flags) == 0;
}

static void *watch(void *unused) {
    for (; !finalized; usleep(200)) CHECK(!has_child(0));
    return unused;
}

int main(int argc, char **argv) {
    pthread_t watcher;
    sigset_t blocked;
    void (*action)(int) = option(argv, "ignore") ? SIG_IGN : count_signal;
    (void)argc;
    begin_with(MPI_THREAD_FUNNELED);
    work();
    signal(SIGCHLD, action);
    CHECK(pthread_create(&watcher, NULL, watch, NULL) == 0);
    end();
    finalized = 1;
    pthread_join(watcher, NULL);
    CHECK(signals == 0 && !has_child(__WALL));
    CHECK(signal(SIGCHLD, SIG_DFL) == action);
    CHECK(pthread_sigmask(SIG_BLOCK, NULL, &blocked) == 0 && !sigismember(&blocked, SIGCHLD));
    return 0;
}
