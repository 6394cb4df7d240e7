// Leaves calls by an exception, by longjmp and by cancellation, and goes on after each. One rank.
#include <csetjmp>

#include "tally.h"

static char data[20000];
static jmp_buf landing;
static int file, destroyed;

struct Guard {
    ~Guard() { destroyed++; }
};

static void by_exception(MPI_Comm *, int *, ...) { throw 7; }
static void by_longjmp(MPI_Comm *, int *, ...) { longjmp(landing, 1); }

static void fail(MPI_Comm_errhandler_function *leave) {
    MPI_Errhandler handler;
    MPI_Comm_create_errhandler(leave, &handler);
    MPI_Comm_set_errhandler(WORLD, handler);
    note("MPI_Send", 'p', ANY, 0, 0);
    MPI_Send(data, 1, MPI_BYTE, 99, 0, WORLD);
    abort();
}

// From further down the stack than the call that was left, as well as from above it.
static __attribute__((noinline)) void go_on(int depth) {
    volatile char frame[2000] = {0};
    if (depth > 0) go_on(depth - 1);
    write_zeros(file, 10001 + frame[0]);
    CALL('c', 2003, 0, MPI_Bcast, data, 2003, MPI_BYTE, 0, WORLD);
}

static void *read_until_cancelled(void *descriptor) {
    Guard guard;
    while (read(*static_cast<int *>(descriptor), data, 1) >= 0) continue;
    return nullptr;
}

static void cancel_reader_of(int descriptor) {
    pthread_t thread;
    void *result;
    pthread_create(&thread, nullptr, read_until_cancelled, &descriptor);
    usleep(10000);
    CHECK(pthread_cancel(thread) == 0 && pthread_join(thread, &result) == 0 && result == PTHREAD_CANCELED);
}

int main() {
    int ends[2];
    begin();
    file = create("data");
    try {
        Guard guard;
        fail(by_exception);
    } catch (int) {
        go_on(2);
    }
    if (!setjmp(landing)) fail(by_longjmp);
    go_on(0), go_on(2);
    if (!setjmp(landing)) fail(by_longjmp);
    go_on(2);

    CHECK(pipe(ends) == 0);
    cancel_reader_of(ends[0]);
    cancel_reader_of(file);
    note("read", 'I', ANY, 0, 0);
    go_on(0);
    CHECK(destroyed == 3);
    return end();
}
