/* Each rank writes its slab of one dataset collectively and reads its neighbour's. HDF5 is left to close the
 * file during MPI_Finalize. */
#include <hdf5.h>

#include "tally.h"

enum { N = 100003 };

int main(void) {
    static int values[N];
    begin();
    for (int i = 0; i < N; i++) values[i] = rank * N + i;
    hid_t access = H5Pcreate(H5P_FILE_ACCESS), layout = H5Pcreate(H5P_DATASET_CREATE);
    hid_t transfer = H5Pcreate(H5P_DATASET_XFER);
    H5Pset_fapl_mpio(access, WORLD, MPI_INFO_NULL);
    H5Pset_obj_track_times(layout, 0);
    H5Pset_dxpl_mpio(transfer, H5FD_MPIO_COLLECTIVE);
    hid_t file = H5Fcreate("output", H5F_ACC_TRUNC, H5P_DEFAULT, access);
    hid_t whole = H5Screate_simple(1, &(hsize_t){N * ranks}, NULL), slab = H5Screate_simple(1, &(hsize_t){N}, NULL);
    hid_t set = H5Dcreate2(file, "values", H5T_NATIVE_INT, whole, H5P_DEFAULT, layout, H5P_DEFAULT);
    H5Sselect_hyperslab(whole, H5S_SELECT_SET, &(hsize_t){N * rank}, NULL, &(hsize_t){N}, NULL);
    CHECK(H5Dwrite(set, H5T_NATIVE_INT, slab, whole, transfer, values) >= 0);
    barrier();
    int first = (rank + 1) % ranks * N;
    H5Sselect_hyperslab(whole, H5S_SELECT_SET, &(hsize_t){first}, NULL, &(hsize_t){N}, NULL);
    CHECK(H5Dread(set, H5T_NATIVE_INT, slab, whole, transfer, values) >= 0);
    for (int i = 0; i < N; i++) CHECK(values[i] == first + i);
    return MPI_Finalize();
}
