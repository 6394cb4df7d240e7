/* Only rank 0 writes, for a quarter of the run. No other rank touches a file. */
#include "tally.h"

int main(void) {
    static char block[1 << 20];
    begin();
    if (rank == 0) {
        int file = create("output.dat");
        double start = now();
        while (now() - start < 0.2) IO("write", sizeof block, 0, pwrite(file, block, sizeof block, 0) == sizeof block);
        usleep(3e6 * (now() - start));
        close_file(file);
    } else {
        usleep(700000);
    }
    barrier();
    return end();
}
