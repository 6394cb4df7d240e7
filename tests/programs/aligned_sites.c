/* Calls MPI_Barrier in turn from three places whose addresses differ only in their high bits. */
#include "tally.h"

#define CALLER(name) \
    __attribute__((aligned(1 << 16))) static void name(void) { MPI_Barrier(WORLD); }
CALLER(once)
CALLER(twice)
CALLER(thrice)

int main(void) {
    begin();
    for (int pass = 0; pass < 100; pass++) {
        thrice(), twice(), once();
        thrice(), twice(), thrice();
    }
    return MPI_Finalize();
}
