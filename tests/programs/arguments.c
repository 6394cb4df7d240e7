/* Calls whose optional and variadic arguments must all arrive. One rank. */
#include "tally.h"

#define FORMAT "%g %d %g %g %s %g %g %ld %g %g %g %c %g %Lg %g %d %d %g"
#define VALUES 1.5, 2, 3.5, 4.5, "five", 6.5, 7.5, 8L << 40, 9.5, 10.5, 11.5, 'x', 13.5, 14.5L, 15.5, 16, 17, 18.5

static void check_mode(int file, mode_t mode) {
    struct stat facts;
    note("open", 'I', 1, 0, 0);
    IO("stat", 0, 0, fstat(file, &facts) == 0 && (facts.st_mode & 0777) == mode);
}

int main(void) {
    char expected[200], found[200];
    FILE *stream;
    int n[8];
    begin();
    umask(0);
    check_mode(open(".", O_TMPFILE | O_RDWR, 0641), 0641);
    check_mode(openat(AT_FDCWD, ".", O_TMPFILE | O_RDWR, 0614), 0614);
    check_mode(open("created", O_CREAT | O_RDWR, 0653), 0653);

    int file = create("locked");
    struct flock lock = {.l_type = F_WRLCK, .l_len = 10};
    CHECK(fcntl(file, F_DUPFD, 301) == 301);
    CHECK(fcntl(file, F_SETFL, O_APPEND) == 0 && (fcntl(file, F_GETFL) & O_APPEND));
    CHECK(fcntl(file, F_GETLK, &lock) == 0 && lock.l_type == F_UNLCK);

    int length = sprintf(expected, FORMAT "\n", VALUES);
    IO("fopen", 0, 0, (stream = fopen("text", "w+")));
    IO("fprintf", length, 0, fprintf(stream, FORMAT "\n", VALUES) == length);
    IO("fprintf", 15, 0, fprintf(stream, "%d 2 3 4 5 6 7 8", 1) == 15);
    IO("fseek", 0, 0, fseek(stream, 0, SEEK_SET) == 0);
    IO("fgets", 0, length, fgets(found, sizeof found, stream) && !strcmp(found, expected));
    IO("fscanf", 0, 15, fscanf(stream, "%d%d%d%d%d%d%d%d", n, n + 1, n + 2, n + 3, n + 4, n + 5, n + 6, n + 7) == 8);
    for (int i = 0; i < 8; i++) CHECK(n[i] == i + 1);
    return end();
}
