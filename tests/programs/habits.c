/* habits NAME bad|mended: a habit that costs time, or the same job done as the finding advises.
 *
 * Sleep stands in for computation, as a busy machine does not stretch it. A habit whose cost depends on
 * the machine is kept up for a fixed time. */
#include <fcntl.h>
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#define WORLD MPI_COMM_WORLD
#define MUST(condition) ((condition) ? (void)0 : (perror(#condition), (void)MPI_Abort(WORLD, 1)))

enum { MB = 1 << 20, PIECE = 64, PIECES = 4096, BLOCK = 8 * MB };
static const double LASTS = 0.5;

static int rank, size, bad;
static char data[BLOCK], other[BLOCK];
static double started;

static void compute(double seconds) { usleep(seconds * 1e6); }

/* All ranks get the same answer. The first answer is yes. */
static int goes_on(void) {
    if (!started) started = MPI_Wtime();
    int more = MPI_Wtime() - started < LASTS;
    MPI_Allreduce(MPI_IN_PLACE, &more, 1, MPI_INT, MPI_LOR, WORLD);
    return more;
}

static int open_file(const char *name) {
    int fd = open(name, O_CREAT | O_RDWR, 0600);
    MUST(fd >= 0);
    return fd;
}

static const char *own_name(void) {
    static char name[32];
    snprintf(name, sizeof name, "part.%d", rank);
    return name;
}

static MPI_File open_shared(void) {
    MPI_File file;
    MUST(!MPI_File_open(WORLD, "shared", MPI_MODE_CREATE | MPI_MODE_WRONLY, MPI_INFO_NULL, &file));
    return file;
}

static void put(int fd, long bytes, long offset) { MUST(pwrite(fd, data, bytes, offset) == bytes); }

static void one_rank_io(void) {
    int fd = open_file("shared");
    while (goes_on())
        for (int part = 0; part < 4 * size; part++)
            if (rank == (bad ? 0 : part % size)) put(fd, BLOCK, (long)part * BLOCK);
}

static void small_io(void) {
    int fd = open_file(own_name()), piece = bad ? PIECE : 8 * PIECE * PIECES;
    while (goes_on())
        for (int at = 0; at < 8 * PIECE * PIECES; at += piece)
            MUST(pwrite(fd, data, piece, at) == piece); /* small-io */
}

static void random_access(void) {
    int fd = open_file(own_name());
    MUST(!ftruncate(fd, BLOCK));
    while (goes_on()) {
        if (!bad) MUST(pread(fd, data, BLOCK, 0) == BLOCK);
        for (int i = 0; bad && i < 4 * PIECES; i++)
            MUST(pread(fd, data, PIECE, rand() % (BLOCK - PIECE)) == PIECE); /* random-access */
    }
}

static void independent_io(void) {
    MPI_File file = open_shared();
    while (goes_on()) {
        if (!bad) MPI_File_write_at_all(file, rank * MB, data, PIECE * PIECES, MPI_BYTE, MPI_STATUS_IGNORE);
        for (int i = 0, at = rank * PIECE; bad && i < PIECES; i++, at += size * PIECE)
            MPI_File_write_at(file, at, data, PIECE, MPI_BYTE, MPI_STATUS_IGNORE); /* independent-io */
    }
    MPI_File_close(&file);
}

/* Each rank has every other 32 bytes of the file, or else one block of it. */
static void collective_io_overhead(void) {
    MPI_File file = open_shared();
    MPI_Datatype woven;
    MPI_Type_vector(MB / 32, 32, 32 * size, MPI_BYTE, &woven);
    MPI_Type_commit(&woven);
    if (bad) MPI_File_set_view(file, rank * 32, MPI_BYTE, woven, "native", MPI_INFO_NULL);
    while (goes_on()) {
        if (bad) MPI_File_write_at_all(file, 0, data, MB, MPI_BYTE, MPI_STATUS_IGNORE); /* collective-io-overhead */
        else MPI_File_write_at(file, rank * MB, data, MB, MPI_BYTE, MPI_STATUS_IGNORE);
    }
    MPI_File_close(&file);
}

/* Rank 1 writes 7 of the 8 blocks, or else each writes 4. They read the blocks back, which takes no lock. */
static void io_straggler(void) {
    int fd = open_file("shared"), split = bad ? 1 : 4;
    int first = rank ? split : 0, end = rank ? 8 : split;
    for (long block = first; block < end; block++) put(fd, BLOCK, block * BLOCK);
    while (goes_on())
        for (long i = 0; i < 4 * (end - first); i++)
            MUST(pread(fd, data, BLOCK, (first + i % (end - first)) * BLOCK) == BLOCK);
}

static void metadata_storm(void) {
    int kept = open_file(own_name());
    struct stat state;
    while (goes_on())
        for (int i = 0; i < PIECES; i++) {
            int fd = bad ? open_file(own_name()) : kept;
            put(fd, PIECE, 0);
            if (bad) MUST(!stat(own_name(), &state) && !close(fd));
        }
}

static void same_file_read(void) {
    MUST(!ftruncate(open_file("input"), 4 * BLOCK));
    while (goes_on()) {
        int fd = bad || rank == 0 ? open_file("input") : -1;
        for (int block = 0; block < 4; block++) {
            if (fd >= 0) MUST(read(fd, data, BLOCK) == BLOCK); /* same-file-read */
            if (!bad) MPI_Bcast(data, BLOCK, MPI_BYTE, 0, WORLD);
        }
        if (fd >= 0) close(fd);
    }
}

static void load_imbalance(void) {
    for (int step = 0; step < 3; step++) {
        compute(!bad ? 0.11 : rank == 1 ? 0.2 : 0.02);
        MPI_Allreduce(MPI_IN_PLACE, data, 1, MPI_DOUBLE, MPI_SUM, WORLD); /* load-imbalance */
    }
}

static void shifting_imbalance(void) {
    for (int step = 0; step < 4; step++) {
        compute(!bad ? 0.075 : step % size == rank ? 0.15 : 0);
        MPI_Barrier(WORLD); /* load-imbalance */
    }
}

static void exchange(int peer, int bytes) {
    MPI_Sendrecv(data, bytes, MPI_BYTE, peer, 0, other, bytes, MPI_BYTE, peer, 0, WORLD, MPI_STATUS_IGNORE);
}

static void small_messages(void) {
    int piece = bad ? 8 : 8 * PIECES;
    while (goes_on())
        for (int at = 0; at < 8 * PIECES; at += piece) {
            if (rank == 0) MPI_Send(data + at, piece, MPI_BYTE, 1, 0, WORLD);
            else MPI_Recv(data + at, piece, MPI_BYTE, 0, 0, WORLD, MPI_STATUS_IGNORE);
        }
}

static void busy_polling(void) {
    MPI_Request request;
    if (rank == 1) {
        compute(2 * LASTS);
        MPI_Send(data, 1, MPI_INT, 0, 0, WORLD);
        return;
    }
    MPI_Irecv(data, 1, MPI_INT, 1, 0, WORLD, &request);
    for (int done = !bad; !done;) MPI_Test(&request, &done, MPI_STATUS_IGNORE); /* busy-polling */
    if (!bad) compute(2 * LASTS);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
}

static void dominant_collective(void) {
    while (goes_on()) {
        MPI_Allreduce(data, other, bad ? BLOCK / 8 : 1, MPI_DOUBLE, MPI_SUM, WORLD); /* dominant-collective */
        if (!bad) compute(LASTS / 2);
    }
}

/* The launch decides whether this and the next are bad. */
static void exchanges(void) {
    while (goes_on())
        for (int i = 0; i < 8; i++) exchange((rank + size / 2) % size, BLOCK);
}

static void spins(void) {
    for (clock_t start = clock(); clock() - start < 0.4 * CLOCKS_PER_SEC;) continue;
}

static void well_behaved(void) {
    MPI_File file = open_shared();
    for (int step = 0; step < 2; step++) {
        compute(0.6);
        exchange(1 - rank, 100000);
        MPI_Allreduce(MPI_IN_PLACE, data, 1, MPI_DOUBLE, MPI_SUM, WORLD);
    }
    MPI_File_write_at_all(file, rank * MB, data, MB, MPI_BYTE, MPI_STATUS_IGNORE);
    MPI_File_close(&file);
}

#define HABIT(name) {#name, name}
static const struct {
    const char *name;
    void (*run)(void);
} HABITS[] = {
    HABIT(one_rank_io),    HABIT(small_io),       HABIT(random_access),       HABIT(independent_io),
    HABIT(io_straggler),   HABIT(metadata_storm), HABIT(same_file_read),      HABIT(collective_io_overhead),
    HABIT(load_imbalance), HABIT(small_messages), HABIT(shifting_imbalance),  HABIT(busy_polling),
    HABIT(exchanges),      HABIT(spins),          HABIT(dominant_collective), HABIT(well_behaved),
};

int main(int argc, char **argv) {
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(WORLD, &rank);
    MPI_Comm_size(WORLD, &size);
    MUST(argc == 3);
    bad = !strcmp(argv[2], "bad");
    size_t at = 0;
    while (strcmp(HABITS[at].name, argv[1])) MUST(++at < sizeof HABITS / sizeof *HABITS);
    HABITS[at].run();
    MPI_Finalize();
    return 0;
}
