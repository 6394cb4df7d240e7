/* HDF5: whole datasets, selections and failures. With the argument "alone" it starts no MPI. */
#include <hdf5.h>

#include "tally.h"

enum { ROW = 1001 };

static herr_t count_failure(hid_t stack, void *failures) {
    printf("failure %d, %zd deep\n", ++*(int *)failures, H5Eget_num(stack));
    return 0;
}

static void fail_in_every_way(hid_t file, hid_t set, hid_t space) {
    static int failures, data[2 * ROW];
    H5Eset_auto2(H5E_DEFAULT, count_failure, &failures);
#define FAILS(call) (CHECK((call) < 0), printf("%s leaves %zd\n", #call, H5Eget_num(H5E_DEFAULT)))
    FAILS(H5Fopen("absent.h5", H5F_ACC_RDONLY, H5P_DEFAULT));
    FAILS(H5Dwrite(file, H5T_NATIVE_INT, H5S_ALL, H5S_ALL, H5P_DEFAULT, data));
    FAILS(H5Dread(set, H5T_NATIVE_INT, H5S_ALL, file, H5P_DEFAULT, data));
    FAILS(H5Fflush(space, H5F_SCOPE_LOCAL));
    FAILS(H5Fclose(space));
    FAILS(H5Fclose(set));
    FAILS(H5Fclose(-1));
}

int main(int count, char **arguments) {
    static double data[2 * ROW];
    int has_mpi = count == 1 || strcmp(arguments[1], "alone");
    ranks = 1;
    if (has_mpi) begin();
    hid_t access = H5Pcreate(H5P_FILE_ACCESS), transfer = H5Pcreate(H5P_DATASET_XFER);
#ifdef H5_HAVE_PARALLEL
    H5Pset_fapl_mpio(access, WORLD, MPI_INFO_NULL);
    H5Pset_dxpl_mpio(transfer, H5FD_MPIO_COLLECTIVE);
#endif
    hsize_t whole = ranks * ROW, row = ROW, start = rank * ROW, few = 7;
    hid_t file = H5Fcreate("data.h5", H5F_ACC_TRUNC, H5P_DEFAULT, access);
    hid_t space = H5Screate_simple(1, &whole, NULL), memory = H5Screate_simple(1, &row, NULL);
    hid_t set = H5Dcreate2(file, "set", H5T_NATIVE_DOUBLE, space, H5P_DEFAULT, H5P_DEFAULT, H5P_DEFAULT);
    H5Sselect_hyperslab(space, H5S_SELECT_SET, &start, NULL, &row, NULL);
    CHECK(H5Dwrite(set, H5T_NATIVE_DOUBLE, memory, space, transfer, data) == 0);
    CHECK(H5Fflush(set, H5F_SCOPE_LOCAL) == 0 && H5Dclose(set) == 0 && H5Fclose(file) == 0);

    file = H5Fopen("data.h5", H5F_ACC_RDONLY, access);
    set = H5Dopen2(file, "set", H5P_DEFAULT);
    if (ranks == 1) {
        /* Another file of the same name, while the first is open. */
        CHECK((mkdir("inner", 0755) == 0 || errno == EEXIST) && chdir("inner") == 0);
        CHECK(H5Fclose(H5Fcreate("data.h5", H5F_ACC_TRUNC, H5P_DEFAULT, access)) == 0);
    }
    CHECK(H5Dread(set, H5T_NATIVE_FLOAT, H5S_ALL, H5S_ALL, H5P_DEFAULT, data) == 0);
    H5Sselect_hyperslab(space, H5S_SELECT_SET, &start, NULL, &few, NULL);
    CHECK(H5Dread(set, H5T_NATIVE_DOUBLE, H5S_ALL, space, H5P_DEFAULT, data) == 0);
    if (ranks == 1) fail_in_every_way(file, set, space);
    CHECK(H5Dclose(set) == 0 && H5Fclose(file) == 0 && H5Pclose(access) == 0);
    return has_mpi ? MPI_Finalize() : 0;
}
