/* Four ways to use a file. Each rank writes BLOCKS blocks to each, and reads them back. */
#include "tally.h"

enum { BLOCKS = 10 };
static char data[1 << 21];

/* Moves this rank's blocks of `size` bytes, the i-th at `place(i)` blocks. */
static void use(const char *path, int size, int (*place)(int)) {
    int file = open(path, O_RDWR | O_CREAT, 0644);
    for (int i = 0; i < BLOCKS; i++) CHECK(pwrite(file, data, size, (off_t)place(i) * size) == size);
    for (int i = 0; i < BLOCKS; i++) CHECK(pread(file, data, size, (off_t)place(i) * size) == size);
    close(file);
}

static int segmented(int i) { return rank * BLOCKS + i; }
static int strided(int i) { return i * ranks + rank; }
/* 0 7 4 1 8 5 2 9 6 3: six steps back. */
static int scattered(int i) { return rank * BLOCKS + i * 7 % BLOCKS; }

int main(void) {
    char name[32];
    struct stat status;
    begin();

    sprintf(name, "own.%05d.dat", rank);
    int file = open(name, O_RDWR | O_CREAT, 0644), size = 10001 * (rank + 1);
    for (int i = 0; i < BLOCKS; i++) CHECK(write(file, data, size) == size);
    CHECK(fsync(file) == 0 && lseek(file, 0, SEEK_SET) == 0);
    for (int i = 0; i < BLOCKS; i++) CHECK(read(file, data, size) == size);
    CHECK(fstat(file, &status) == 0 && close(file) == 0 && stat(name, &status) == 0);

    use("shared", 20003, segmented);
    use("strided", 1001, strided);
    use("random", 97, scattered);

    if (rank == 0) {
        int edges[] = {100, 1 << 10, 10 << 10, 100 << 10, 1 << 20};
        file = creat("edges", 0644);
        for (int i = 0; i < 2 * LENGTH(edges); i++) CHECK(write(file, data, edges[i / 2] + i % 2) > 0);
        close(file);
    }

    FILE *log = fopen("log", "a");
    for (int i = 0; i < BLOCKS; i++) fwrite(data, 1, 301 * (rank + 1), log);
    fflush(log);
    fclose(log);

    MPI_File together;
    MPI_Request request;
    MPI_File_open(WORLD, "mpi", MPI_MODE_CREATE | MPI_MODE_RDWR, MPI_INFO_NULL, &together);
    for (int i = 0; i < BLOCKS; i++)
        MPI_File_write_at_all(together, strided(i) * 5003, data, 5003, MPI_BYTE, MPI_STATUS_IGNORE);
    MPI_File_sync(together);
    MPI_Barrier(WORLD);
    MPI_File_read_at(together, 0, data, 53, MPI_BYTE, MPI_STATUS_IGNORE);
    MPI_File_iread_at(together, 53, data, 503, MPI_BYTE, &request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    MPI_File_read_at_all_begin(together, 0, data, 50003, MPI_BYTE);
    MPI_File_read_at_all_end(together, data, MPI_STATUS_IGNORE);
    MPI_File_close(&together);
    return MPI_Finalize();
}
