/* Calls that fail, and prints what came of each. Only one communicator returns errors, so a query about a bad
 * handle would abort the job. Two ranks. */
#include "tally.h"

static int handled;
static void count_error(MPI_Comm *comm, int *code, ...) { (void)comm, (void)code, handled++; }

static void show(const char *function, int code) {
    int class;
    MPI_Error_class(code, &class);
    CHECK(code != MPI_SUCCESS);
    if (rank == 0) printf("%s: class %d, handler called %d times\n", function, class, handled);
}

#define FAILS(tag, function, ...) (show(#function, function(__VA_ARGS__)), note(#function, tag, 1, 0, 0))
#define SETS_ERRNO(value, condition) (errno = EDOM, CHECK((condition) && errno == value))

static char data[20000];

static void messages(void) {
    MPI_Comm comm;
    MPI_Errhandler handler;
    MPI_Request request;
    int peer = 1 - rank;
    CALL('m', 0, 0, MPI_Comm_dup, WORLD, &comm);
    MPI_Comm_create_errhandler(count_error, &handler);
    MPI_Comm_set_errhandler(comm, handler);
    FAILS('p', MPI_Send, data, 101, MPI_BYTE, 99, 0, comm);
    FAILS('p', MPI_Send, data, -1, MPI_BYTE, 0, 0, comm);
    FAILS('p', MPI_Send, data, 103, MPI_DATATYPE_NULL, 0, 0, comm);
    FAILS('p', MPI_Isend, data, 107, MPI_DATATYPE_NULL, 0, 0, comm, &request);
    FAILS('p', MPI_Irecv, data, 109, MPI_BYTE, 99, 0, comm, &request);
    FAILS('p', MPI_Recv, data, 113, MPI_DATATYPE_NULL, 0, 0, comm, MPI_STATUS_IGNORE);
    FAILS('c', MPI_Bcast, data, 127, MPI_BYTE, 99, comm);
    FAILS('c', MPI_Allgather, data, 131, MPI_DATATYPE_NULL, data + 1000, 131, MPI_DATATYPE_NULL, comm);

    /* The message is too long for its receive. */
    CALL('p', 137, 0, MPI_Isend, data, 137, MPI_BYTE, peer, 0, comm, &request);
    FAILS('p', MPI_Recv, data + 1000, 10, MPI_BYTE, peer, 0, comm, MPI_STATUS_IGNORE);
    wait_for(&request, 'w');

    MPI_Comm_set_errhandler(WORLD, handler);
    MPI_Comm_set_errhandler(MPI_COMM_SELF, handler);

    /* One wait completes a good receive and a truncated one. */
    MPI_Request pair[2];
    MPI_Status statuses[2];
    CALL('p', 0, 149, MPI_Irecv, data + 1000, 1000, MPI_BYTE, peer, 1, comm, &pair[0]);
    CALL('p', 0, 0, MPI_Irecv, data + 2000, 10, MPI_BYTE, peer, 2, comm, &pair[1]);
    CALL('p', 149, 0, MPI_Send, data, 149, MPI_BYTE, peer, 1, comm);
    CALL('p', 151, 0, MPI_Send, data, 151, MPI_BYTE, peer, 2, comm);
    FAILS('w', MPI_Waitall, 2, pair, statuses);

    FAILS('p', MPI_Send, data, 139, MPI_BYTE, 0, 0, MPI_COMM_NULL);
    FAILS('c', MPI_Barrier, MPI_COMM_NULL);
    FAILS('w', MPI_Waitall, 1, NULL, MPI_STATUSES_IGNORE);
    MPI_Comm_set_errhandler(WORLD, MPI_ERRORS_ARE_FATAL);
    MPI_Comm_set_errhandler(MPI_COMM_SELF, MPI_ERRORS_ARE_FATAL);
}

static void mpi_io(void) {
    MPI_File file;
    MPI_Datatype empty = bytes_type(0);
    FAILS('C', MPI_File_open, WORLD, "missing/data", MPI_MODE_RDONLY, MPI_INFO_NULL, &file);
    FAILS('N', MPI_File_write_at, MPI_FILE_NULL, 0, data, 201, MPI_BYTE, MPI_STATUS_IGNORE);
    file = open_together("data");
    FAILS('N', MPI_File_write_at, file, 0, data, 203, MPI_DATATYPE_NULL, MPI_STATUS_IGNORE);
    CALL('C', 0, 0, MPI_File_set_view, file, 0, MPI_BYTE, empty, "native", MPI_INFO_NULL);
    CALL('C', 0, 0, MPI_File_write_all, file, data, 0, MPI_BYTE, MPI_STATUS_IGNORE);
    CALL('C', 0, 0, MPI_File_close, &file);
}

static void posix(void) {
    int file;
    FILE *stream;
    SETS_ERRNO(ENOENT, open("missing", O_RDONLY) == -1);
    SETS_ERRNO(EDOM, (file = open("data", O_RDONLY)) >= 0);
    note("open", 'I', 2, 0, 0);
    SETS_ERRNO(EBADF, write(file, data, 301) == -1), note("write", 'I', 1, 0, 0);
    SETS_ERRNO(EINVAL, lseek(file, -1, SEEK_SET) == -1), note("lseek", 'I', 1, 0, 0);
    SETS_ERRNO(EDOM, read(file, data, 303) == 0), note("read", 'I', 1, 0, 0);
    SETS_ERRNO(EDOM, close(file) == 0), note("close", 'I', 1, 0, 0);
    SETS_ERRNO(EBADF, read(file, data, 1) == -1 && read(-1, data, 1) == -1 && close(1 << 30) == -1);
    SETS_ERRNO(EFAULT, open((char *volatile){(char *)8}, O_RDONLY) == -1);
    note("open", 'I', ANY, 0, 0);
    SETS_ERRNO(EDOM, (stream = fopen("text", "w"))), note("fopen", 'I', 1, 0, 0);
    /* %m prints errno as it was before the call. */
    errno = EDOM;
    IO("fprintf", 32, 0, fprintf(stream, "%m") == 32);
}

int main(void) {
    setlinebuf(stdout);
    begin();
    messages(), mpi_io(), posix();
    return end();
}
