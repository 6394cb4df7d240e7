/* Work with known answers, for programs whose subject is how the job ends. */
#include "tally.h"

/* The number in the argument NAME=NUMBER, or 0 if there is none. */
static inline long option(char **argv, const char *name) {
    size_t length = strlen(name);
    for (; *argv; argv++)
        if (!strncmp(*argv, name, length) && (*argv)[length] == '=') return atol(*argv + length + 1);
    return 0;
}

/* Makes a file of one byte, and removes it. */
static inline void use_file(const char *path) {
    int file = create(path);
    write_zeros(file, 1);
    close_file(file);
    IO("unlink", 0, 0, unlink(path) == 0);
}

/* The same for that many new files. They are in memory, since ext4 is slow to make a file after removing many. */
static inline void use_files(int count) {
    char path[64];
    for (int i = 0; i < count; i++) {
        snprintf(path, sizeof path, "/dev/shm/test-file.%d.%d", (int)getpid(), i);
        use_file(path);
    }
}

/* Collectives, a message round the ring and a file. It checks what arrives, since a stray collective of the
 * profiler's would be matched with these. */
static inline void work(void) {
    static char sent[10001], received[sizeof sent];
    char name[32];
    int next = (rank + 1) % ranks, previous = (rank + ranks - 1) % ranks;
    for (int round = 1; round <= 5; round++) {
        int sum;
        CALL('c', 4, 4, MPI_Allreduce, &round, &sum, 1, MPI_INT, MPI_SUM, WORLD);
        CHECK(sum == round * ranks);
    }
    sent[0] = (char)rank;
    CALL('p', sizeof sent, sizeof sent, MPI_Sendrecv, sent, sizeof sent, MPI_BYTE, next, 0, received, sizeof sent,
         MPI_BYTE, previous, 0, WORLD, MPI_STATUS_IGNORE);
    CHECK(received[0] == (char)previous);
    snprintf(name, sizeof name, "file.%d", rank);
    use_file(name);
    barrier();
}
