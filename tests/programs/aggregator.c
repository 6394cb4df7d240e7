/* A collective write of interleaved blocks through one aggregator, on the ranks in reverse order. */
#include "tally.h"

enum { BLOCKS = 64, BLOCK = 10001 };

/* The kernel's own word on what this process has written. */
static long written(void) {
    char text[256] = "";
    CHECK(read(open("/proc/self/io", O_RDONLY), text, sizeof text - 1) > 0);
    return atol(strstr(text, "wchar:") + strlen("wchar:"));
}

int main(void) {
    static char data[BLOCKS * BLOCK];
    MPI_Comm reversed;
    MPI_Datatype spaced;
    MPI_File file;
    MPI_Info hints;
    begin();
    MPI_Comm_split(WORLD, 0, -rank, &reversed);
    MPI_Type_create_resized(bytes_type(BLOCK), 0, ranks * BLOCK, &spaced);
    MPI_Type_commit(&spaced);
    MPI_Info_create(&hints);
    MPI_Info_set(hints, "cb_nodes", "1");
    MPI_Info_set(hints, "romio_cb_write", "enable");
    CHECK(MPI_File_open(reversed, "out", MPI_MODE_CREATE | MPI_MODE_WRONLY, hints, &file) == MPI_SUCCESS);
    MPI_File_set_view(file, rank * BLOCK, MPI_BYTE, spaced, "native", hints);
    long before = written();
    MPI_File_write_all(file, data, sizeof data, MPI_BYTE, MPI_STATUS_IGNORE);
    if (written() - before >= (long)sizeof data) printf("%d\n", rank);
    MPI_File_close(&file);
    return MPI_Finalize();
}
