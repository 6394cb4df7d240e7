/* Lets a program write down what its profile must say, call by call, and check its own results. */
#ifndef TALLY_H
#define TALLY_H

#include <errno.h>
#include <fcntl.h>
#include <mpi.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

/* Open MPI 5 has these parts of MPI 4, but not its large counts. */
#if MPI_VERSION >= 4 || OMPI_MAJOR_VERSION >= 5
#define HAS_MPI_4
#endif

/* With -DLARGE_COUNTS, SIZED(MPI_Send) is MPI_Send_c. */
#ifdef LARGE_COUNTS
#define SIZED(function) function##_c
typedef MPI_Count Count;
typedef MPI_Aint Displacement;
#else
#define SIZED(function) function
typedef int Count;
typedef int Displacement;
#endif

/* GCC takes MPICH's sentinels, such as MPI_STATUSES_IGNORE, for arrays of no length. */
#pragma GCC diagnostic ignored "-Wstringop-overflow"
#pragma GCC diagnostic ignored "-Wstringop-overread"

#define WORLD MPI_COMM_WORLD
#define LENGTH(array) ((int)(sizeof(array) / sizeof *(array)))

/* A number that the test leaves open. */
#define ANY (-1)

#define CHECK(condition) ((condition) ? (void)0 : check_failed(#condition, __FILE__, __LINE__))

/* Makes an MPI call that must succeed, and notes it with its bytes. */
#define CALL(tag, out, in, function, ...) \
    (CHECK(function(__VA_ARGS__) == MPI_SUCCESS), note(#function, tag, 1, out, in))

/* The same for a function that has a large-count form. */
#define CALL_SIZED(tag, out, in, function, ...) \
    (CHECK(SIZED(function)(__VA_ARGS__) == MPI_SUCCESS), note(#function, tag, 1, out, in))

/* Notes one call of the program's own I/O, which `condition` makes. */
#define IO(function, out, in, condition) (CHECK(condition), note(function, 'I', 1, out, in))

static int rank, ranks;

static struct {
    const char *function;
    char tag;
    long long numbers[3];
} rows[256];
static int row_count;
static pthread_mutex_t rows_lock = PTHREAD_MUTEX_INITIALIZER;

static inline void check_failed(const char *condition, const char *file, int line) {
    fprintf(stderr, "rank %d, %s:%d: not true: %s (errno %d)\n", rank, file, line, condition, errno);
    _exit(1);
}

static inline void note(const char *function, char tag, long long calls, long long out, long long in) {
    long long more[] = {calls, out, in};
    int row = 0;
    pthread_mutex_lock(&rows_lock);
    while (row < row_count && (rows[row].tag != tag || strcmp(rows[row].function, function))) row++;
    CHECK(row < LENGTH(rows));
    row_count += row == row_count;
    rows[row].function = function;
    rows[row].tag = tag;
    for (int i = 0; i < 3; i++) {
        long long *sum = &rows[row].numbers[i];
        *sum = *sum == ANY || more[i] == ANY ? ANY : *sum + more[i];
    }
    pthread_mutex_unlock(&rows_lock);
}

/* Writes RANK.SUFFIX with raw system calls, which no profiler sees. */
static inline void write_tally(const char *suffix) {
    char text[256];
    snprintf(text, sizeof text, "%d.%s", rank, suffix);
    long file = syscall(SYS_openat, AT_FDCWD, text, O_WRONLY | O_CREAT | O_TRUNC, 0644);
    for (int row = 0; row < row_count; row++) {
        int length = sprintf(text, "\n%d %s %c", rank, rows[row].function, rows[row].tag);
        for (int i = 0; i < 3; i++) {
            long long number = rows[row].numbers[i];
            length += number == ANY ? sprintf(text + length, " *") : sprintf(text + length, " %lld", number);
        }
        CHECK(syscall(SYS_write, file, text, length) == length);
    }
    syscall(SYS_close, file);
}

static inline void begin_with(int thread_level) {
    int provided;
    CHECK(MPI_Init_thread(NULL, NULL, thread_level, &provided) == MPI_SUCCESS && provided >= thread_level);
    note("MPI_Init", 'm', 1, 0, 0);
    MPI_Comm_rank(WORLD, &rank);
    MPI_Comm_size(WORLD, &ranks);
}

static inline void begin(void) { begin_with(MPI_THREAD_SINGLE); }

static inline int end(void) {
    CHECK(MPI_Finalize() == MPI_SUCCESS);
    write_tally("tally");
    return 0;
}

static inline void barrier(void) { CALL('c', 0, 0, MPI_Barrier, WORLD); }

static inline void wait_for(MPI_Request *request, char tag) {
    CALL(tag, 0, 0, MPI_Wait, request, MPI_STATUS_IGNORE);
}

static inline MPI_Datatype bytes_type(int size) {
    MPI_Datatype type;
    MPI_Type_contiguous(size, MPI_BYTE, &type);
    MPI_Type_commit(&type);
    return type;
}

static inline int create(const char *path) {
    int file;
    IO("open", 0, 0, (file = open(path, O_RDWR | O_CREAT | O_TRUNC, 0644)) >= 0);
    return file;
}

static inline void write_zeros(int file, int size) {
    static char zeros[1 << 20];
    IO("write", size, 0, write(file, zeros, size) == size);
}

static inline void close_file(int file) { IO("close", 0, 0, close(file) == 0); }

static inline MPI_File open_together(const char *path) {
    MPI_File file;
    CALL('C', 0, 0, MPI_File_open, WORLD, path, MPI_MODE_CREATE | MPI_MODE_RDWR, MPI_INFO_NULL, &file);
    return file;
}

static inline double now(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return time.tv_sec + time.tv_nsec / 1e9;
}

#endif
