/* Every MPI-IO transfer, on two ranks. */
#include "completion.h"

enum { ROOM = 100000 };
static char data[ROOM];
static MPI_File file;
static MPI_Status *status;
static MPI_Request request;
static MPI_Offset mine;

#define BYTES(size) data, size, MPI_BYTE
#define WRITE(tag, size, function, ...) CALL_SIZED(tag, size, 0, function, file, __VA_ARGS__)
#define READ(tag, size, function, ...) CALL_SIZED(tag, 0, size, function, file, __VA_ARGS__)
#define END(function) CALL('C', 0, 0, function, file, data, status)

static void seek(void) { CALL('N', 0, 0, MPI_File_seek, file, mine, MPI_SEEK_SET); }

static void settle(void) {
    CALL('C', 0, 0, MPI_File_sync, file);
    barrier();
}

static void blocking(void) {
    WRITE('N', 90001, MPI_File_write_at, mine, BYTES(90001), status);
    WRITE('C', 10003, MPI_File_write_at_all, mine, BYTES(10003), status);
    seek();
    WRITE('N', 10007, MPI_File_write, BYTES(10007), status);
    WRITE('C', 4 * 1009, MPI_File_write_all, data, 1009, MPI_INT, status);
    READ('N', 20011, MPI_File_read_at, mine, BYTES(20011), status);
    READ('C', 20021, MPI_File_read_at_all, mine, BYTES(20021), status);
    READ('N', 20023, MPI_File_read, BYTES(20023), status);
    READ('C', 20029, MPI_File_read_all, BYTES(20029), status);
}

static void past_the_end(void) {
    settle();
    READ('N', 101, MPI_File_read_at, ROOM + 90001 - 101, BYTES(5000), status);
    READ('N', 0, MPI_File_read_at, 3 * ROOM, BYTES(5000), status);
}

static void split(void) {
    seek();
    WRITE('C', 3001, MPI_File_write_at_all_begin, mine, BYTES(3001)), END(MPI_File_write_at_all_end);
    WRITE('C', 3011, MPI_File_write_all_begin, BYTES(3011)), END(MPI_File_write_all_end);
    READ('C', 3019, MPI_File_read_at_all_begin, mine, BYTES(3019)), END(MPI_File_read_at_all_end);
    READ('C', 3023, MPI_File_read_all_begin, BYTES(3023)), END(MPI_File_read_all_end);
}

static void nonblocking(void) {
    seek();
    WRITE('N', 4001, MPI_File_iwrite_at, mine, BYTES(4001), &request), wait_for(&request, 'N');
    WRITE('N', 4003, MPI_File_iwrite, BYTES(4003), &request), wait_for(&request, 'N');
    READ('N', 4007, MPI_File_iread_at, mine, BYTES(4007), &request), wait_for(&request, 'N');
    READ('N', 4013, MPI_File_iread, BYTES(4013), &request), wait_for(&request, 'N');
    WRITE('C', 5003, MPI_File_iwrite_at_all, mine, BYTES(5003), &request), wait_for(&request, 'C');
    WRITE('C', 5009, MPI_File_iwrite_all, BYTES(5009), &request), wait_for(&request, 'C');
    READ('C', 5011, MPI_File_iread_at_all, mine, BYTES(5011), &request), wait_for(&request, 'C');
    READ('C', 5021, MPI_File_iread_all, BYTES(5021), &request), wait_for(&request, 'C');
}

static void shared_pointer(void) {
    CALL('C', 0, 0, MPI_File_seek_shared, file, 0, MPI_SEEK_SET);
    WRITE('N', 601, MPI_File_write_shared, BYTES(601), status);
    READ('N', 607, MPI_File_read_shared, BYTES(607), status);
    WRITE('N', 613, MPI_File_iwrite_shared, BYTES(613), &request), wait_for(&request, 'N');
    READ('N', 617, MPI_File_iread_shared, BYTES(617), &request), wait_for(&request, 'N');
    barrier();
    WRITE('C', 701, MPI_File_write_ordered, BYTES(701), status);
    READ('C', 709, MPI_File_read_ordered, BYTES(709), status);
    WRITE('C', 719, MPI_File_write_ordered_begin, BYTES(719)), END(MPI_File_write_ordered_end);
    READ('C', 727, MPI_File_read_ordered_begin, BYTES(727)), END(MPI_File_read_ordered_end);
}

/* A wait is I/O if it completes file requests alone, and communication otherwise. */
static void waits(void) {
    MPI_Request requests[3] = {MPI_REQUEST_NULL};
    for (int form = 0; form < COMPLETION_FORMS; form++) {
        /* MPICH, which also gives us the standard ABI, fails here at times, also without a profiler. */
#if defined(MPICH_NUMVERSION) || defined(MPI_ABI_VERSION)
        if (form == TESTALL) continue;
#endif
        WRITE('N', 801, MPI_File_iwrite_at, mine, BYTES(801), &requests[1]);
        WRITE('N', 803, MPI_File_iwrite_at, mine + 1000, BYTES(803), &requests[2]);
        complete(form, 'N', 3, requests, MPI_STATUSES_IGNORE);
    }
    WRITE('N', 901, MPI_File_iwrite_at, mine, BYTES(901), &requests[0]);
    CALL('p', 0, 907, MPI_Irecv, data + 1000, 1000, MPI_BYTE, 1 - rank, 0, WORLD, &requests[1]);
    CALL('p', 907, 0, MPI_Isend, BYTES(907), 1 - rank, 0, WORLD, &requests[2]);
    complete(WAITALL, 'w', 3, requests, MPI_STATUSES_IGNORE);
}

static void interleaved_view(void) {
    MPI_Datatype every_other;
    MPI_Type_vector(100, 10, 20, MPI_INT, &every_other);
    MPI_Type_commit(&every_other);
    CALL('C', 0, 0, MPI_File_set_view, file, 40 * rank, MPI_INT, every_other, "native", MPI_INFO_NULL);
    WRITE('C', 4000, MPI_File_write_all, data, 1000, MPI_INT, status);
    READ('N', 4000, MPI_File_read_at, 0, data, 1000, MPI_INT, status);
    MPI_Type_free(&every_other);
}

int main(void) {
    MPI_Status kept;
    begin();
    mine = rank * ROOM;
    file = open_together("shared.dat");
    for (int ignored = 0; ignored < 2; ignored++) {
        status = ignored ? MPI_STATUS_IGNORE : &kept;
        blocking(), past_the_end(), split(), shared_pointer();
    }
    nonblocking(), waits(), interleaved_view();
    /* One rank may cut the file before the other has entered the call. */
    barrier();
    CALL('C', 0, 0, MPI_File_set_size, file, 1000);
    CALL('C', 0, 0, MPI_File_preallocate, file, 2000);
    CALL('C', 0, 0, MPI_File_set_atomicity, file, 0);
    CALL('C', 0, 0, MPI_File_close, &file);
    barrier();
    if (rank == 0) CALL('N', 0, 0, MPI_File_delete, "shared.dat", MPI_INFO_NULL);
    return end();
}
