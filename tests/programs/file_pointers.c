/* MPI-IO's file pointers and views, a file for each case. */
#include "tally.h"

static MPI_File file;

static void open_as(const char *path, int mode) {
    CHECK(MPI_File_open(MPI_COMM_SELF, path, mode | MPI_MODE_WRONLY, MPI_INFO_NULL, &file) == MPI_SUCCESS);
}

static void put(int bytes) {
    static char data[1000];
    CHECK(MPI_File_write(file, data, bytes, MPI_BYTE, MPI_STATUS_IGNORE) == MPI_SUCCESS);
}

static void put_at(int offset, int ints) {
    static int data[1000];
    CHECK(MPI_File_write_at(file, offset, data, ints, MPI_INT, MPI_STATUS_IGNORE) == MPI_SUCCESS);
}

static void view(int displacement, MPI_Datatype elementary, MPI_Datatype tile) {
    CHECK(MPI_File_set_view(file, displacement, elementary, tile, "native", MPI_INFO_NULL) == MPI_SUCCESS);
}

int main(void) {
    MPI_Datatype spaced;
    begin();

    CHECK(close(creat("append", 0644)) == 0 && truncate("append", 1000) == 0);
    open_as("append", MPI_MODE_APPEND);
    put(100), put_at(1100, 25), put_at(500, 25);
    MPI_File_close(&file);

    open_as("seek", MPI_MODE_CREATE);
    view(0, MPI_INT, MPI_INT);
    put(400), put_at(100, 100);
    MPI_File_seek(file, 100, MPI_SEEK_CUR);
    put(400);
    MPI_File_seek(file, 7, MPI_SEEK_SET);
    put(400);
    MPI_File_close(&file);

    open_as("records", MPI_MODE_CREATE);
    for (int record = 0; record < 5; record++) view(record * 1000, MPI_BYTE, MPI_BYTE), put(1000);
    MPI_File_close(&file);

    /* HDF5 and PnetCDF put the place into the file type. */
    open_as("slabs", MPI_MODE_CREATE);
    for (int start = 0, whole = 5000, part = 1000; start < whole; start += part) {
        MPI_Type_create_subarray(1, &whole, &part, &start, MPI_ORDER_C, MPI_BYTE, &spaced);
        MPI_Type_commit(&spaced);
        view(0, MPI_BYTE, spaced), put(part);
        MPI_Type_free(&spaced);
    }
    MPI_File_close(&file);

    MPI_Type_create_resized(bytes_type(100), 0, 300, &spaced);
    MPI_Type_commit(&spaced);
    open_as("tiles", MPI_MODE_CREATE);
    view(0, MPI_BYTE, spaced);
    for (int half = 0; half < 10; half++) put(50);
    MPI_File_close(&file);

    open_as("empty", MPI_MODE_CREATE | MPI_MODE_DELETE_ON_CLOSE);
    view(0, MPI_BYTE, bytes_type(0));
    put(0);
    MPI_File_close(&file);

    CHECK(MPI_File_delete("tiles", MPI_INFO_NULL) == MPI_SUCCESS);
    return MPI_Finalize();
}
