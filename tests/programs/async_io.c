/* One nonblocking and one split write, large enough for the wait to be long. One rank. */
#include "tally.h"

int main(void) {
    static char data[20000003];
    MPI_Request request;
    begin();
    MPI_File file = open_together("data");
    CALL('N', sizeof data, 0, MPI_File_iwrite_at, file, 0, data, sizeof data, MPI_BYTE, &request);
    wait_for(&request, 'N');
    CALL('N', 0, 30011, MPI_File_iread_at, file, 0, data, 30011, MPI_BYTE, &request);
    wait_for(&request, 'N');
    CALL('C', 100003, 0, MPI_File_write_at_all_begin, file, 0, data, 100003, MPI_BYTE);
    CALL('C', 0, 0, MPI_File_write_at_all_end, file, data, MPI_STATUS_IGNORE);
    CALL('C', 0, 0, MPI_File_close, &file);
    return end();
}
