/* I/O in a signal handler, in a thread's destructor, in another thread during MPI_Finalize, and at exit. */
#include <signal.h>
#include <sys/time.h>

#include "tally.h"

static int file;
static volatile sig_atomic_t signals;

static void touch_file(void) {
    int other = open("other", O_WRONLY | O_CREAT, 0644);
    CHECK(write(other, "x", 1) == 1 && close(other) == 0);
}

static void on_signal(int number) { (void)number, touch_file(), signals++; }
static void on_thread_exit(void *value) { (void)value, IO("fsync", 0, 0, fsync(file) == 0); }

static void *set_key(void *key) {
    IO("lseek", 0, 0, lseek(file, 0, SEEK_SET) == 0);
    pthread_setspecific(*(pthread_key_t *)key, key);
    return NULL;
}

static void *forever(void *unused) {
    for (;;) touch_file();
    return unused;
}

static void at_exit(void) { touch_file(), puts("at exit"); }

int main(void) {
    char data[101];
    pthread_key_t key;
    pthread_t thread;
    atexit(at_exit);
    begin();
    file = create(rank ? "b" : "a");
    write_zeros(file, 1000);
    note("open", 'I', ANY, 0, 0), note("write", 'I', ANY, ANY, 0), note("close", 'I', ANY, 0, 0);

    signal(SIGALRM, on_signal);
    setitimer(ITIMER_REAL, &(struct itimerval){{0, 200}, {0, 200}}, NULL);
    while (signals < 500) {
        IO("read", 0, 101, pread(file, data, 101, 0) == 101);
        CALL('c', 101, 0, MPI_Bcast, data, 101, MPI_BYTE, 0, MPI_COMM_SELF);
    }
    setitimer(ITIMER_REAL, &(struct itimerval){0}, NULL);

    pthread_key_create(&key, on_thread_exit);
    pthread_create(&thread, NULL, set_key, &key);
    pthread_join(thread, NULL);

    pthread_create(&thread, NULL, forever, NULL);
    usleep(1000);
    return end();
}
