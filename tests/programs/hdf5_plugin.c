/* A plugin with an HDF5 library of its own. It writes INTS ints to PATH. */
#include <hdf5.h>
#include <stdlib.h>

static hid_t file;

int start(void) {
    static int data[INTS];
    hsize_t length = INTS;
    file = H5Fcreate(PATH, H5F_ACC_TRUNC, H5P_DEFAULT, H5P_DEFAULT);
    hid_t space = H5Screate_simple(1, &length, NULL);
    hid_t set = H5Dcreate2(file, "set", H5T_NATIVE_INT, space, H5P_DEFAULT, H5P_DEFAULT, H5P_DEFAULT);
    return H5Dwrite(set, H5T_NATIVE_INT, H5S_ALL, H5S_ALL, H5P_DEFAULT, data) | H5Dclose(set);
}

/* At -O2 this is a jump, so the return address is the host's. */
int finish(void) { return H5Fclose(file); }
