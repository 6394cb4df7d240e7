/* I/O before MPI_Init and after MPI_Finalize does not count. That of a clean-up callback does. */
#include "tally.h"

static char data[40000];
static MPI_File shared;
static int early;

static int clean_up(MPI_Comm comm, int key, void *value, void *state) {
    (void)comm, (void)key, (void)value, (void)state;
    usleep(100000);
    write_zeros(early, 3001);
    CALL('C', 4001, 0, MPI_File_write_at_all, shared, 4001 * rank, data, 4001, MPI_BYTE, MPI_STATUS_IGNORE);
    CALL('C', 0, 0, MPI_File_close, &shared);
    barrier();
    return MPI_SUCCESS;
}

int main(void) {
    int key;
    early = open("early", O_WRONLY | O_CREAT, 0644);
    FILE *stream = fopen("early.txt", "w");
    CHECK(write(early, data, 501) == 501 && fprintf(stream, "%503d", 1) == 503);
    begin();
    write_zeros(early, 10001);
    IO("fprintf", 2003, 0, fprintf(stream, "%2003d", 1) == 2003);
    shared = open_together("shared");
    MPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, clean_up, &key, NULL);
    MPI_Comm_set_attr(MPI_COMM_SELF, key, NULL);
    end();
    CHECK(write(early, data, 601) == 601);
    return 0;
}
