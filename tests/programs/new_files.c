/* Creates, writes, stats and removes 1200 files: 400 each with the name on the stack, in static data and on the heap.
 * Then a removed name becomes a link, which is removed too. One rank. */
#include "tally.h"

int main(void) {
    static char in_data[32];
    char on_stack[32], *places[] = {on_stack, in_data, malloc(32)}, *name = NULL;
    struct stat status;
    begin();
    for (int i = 0; i < 1200; i++) {
        snprintf(name = places[i / 400], 32, "new.%d", i);
        int file = open(name, O_RDWR | O_CREAT, 0644);
        CHECK(write(file, "x", 1) == 1 && close(file) == 0 && stat(name, &status) == 0 && unlink(name) == 0);
    }
    CHECK(symlink("nowhere", name) == 0 && unlink(name) == 0);
    return end();
}
