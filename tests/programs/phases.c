/* Computes and writes by turns. Prints the time inside MPI_Init and MPI_Finalize, and the time with them. Then
 * when each phase of writing began and ended, and its bytes. */
#include "tally.h"

int main(void) {
    static char data[1 << 18];
    double from[3], to[3], launch = now();
    long bytes[3] = {0};
    begin();
    double start = now();
    int file = creat("out", 0644);
    for (int phase = 0; phase < 3; phase++) {
        usleep(200000);
        from[phase] = now() - start;
        do bytes[phase] += pwrite(file, data, sizeof data, 0);
        while ((to[phase] = now() - start) < from[phase] + 0.1);
        MPI_Allreduce(MPI_IN_PLACE, data, 1001, MPI_BYTE, MPI_BOR, WORLD);
    }
    double wall = now() - start;
    MPI_Finalize();
    printf("%f %f\n", wall, now() - launch);
    for (int phase = 0; phase < 3; phase++) printf("%f %f %ld\n", from[phase], to[phase], bytes[phase]);
}
