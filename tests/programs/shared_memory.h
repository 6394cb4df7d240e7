/* For programs that get killed. MPICH 5 removes its segments from /dev/shm only in MPI_Finalize. */
#include <stdio.h>
#include <string.h>
#include <unistd.h>

/* Call it once every rank has left MPI_Init, and so has the segments mapped. */
static inline void unlink_shared_memory(void) {
    char line[4096];
    FILE *maps = fopen("/proc/self/maps", "r");
    while (maps && fgets(line, sizeof line, maps)) {
        char *path = strstr(line, "/dev/shm/mpich_shm_");
        line[strcspn(line, "\n")] = 0;
        if (path) unlink(path);
    }
    if (maps) fclose(maps);
}
