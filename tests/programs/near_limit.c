/* Does known work, and leaves itself little of a resource before MPI_Finalize. Arguments:
 *
 *     as | data | nofile | none     the limit to lower, which must come first
 *     spare=N                       the KiB or descriptors to leave free
 *     files=N                       use N more files before that
 *     then_files=N, then_sites=1    use N new files, or 10,000 new call sites, under the limit
 *     status=N                      the exit status */
#include <sys/resource.h>

#include "known_work.h"

#define TEN(x) x x x x x x x x x x

/* A size in /proc/self/status, read with raw system calls. */
static long kibibytes(const char *key) {
    static char text[8192];
    long file = syscall(SYS_openat, AT_FDCWD, "/proc/self/status", O_RDONLY);
    CHECK(syscall(SYS_read, file, text, sizeof text - 1) > 0 && strstr(text, key));
    syscall(SYS_close, file);
    return atol(strstr(text, key) + strlen(key));
}

static void limit(int resource, rlim_t most) { CHECK(setrlimit(resource, &(struct rlimit){most, most}) == 0); }

static void use_up_descriptors(long spare) {
    long last = -1;
    limit(RLIMIT_NOFILE, 256);
    for (long file; (file = syscall(SYS_openat, AT_FDCWD, "/dev/null", O_RDONLY)) >= 0;) last = file;
    CHECK(errno == EMFILE);
    while (spare-- > 0) syscall(SYS_close, last--);
}

static __attribute__((optimize("O0"))) void use_sites(void) { TEN(TEN(TEN(TEN(MPI_Barrier(MPI_COMM_SELF);)))) }

int main(int argc, char **argv) {
    long spare = option(argv, "spare");
    begin();
    CHECK(argc > 1);
    use_files(option(argv, "files"));
    work();
    write_tally("tally");
    if (!strcmp(argv[1], "as")) limit(RLIMIT_AS, (kibibytes("VmSize:") + spare) << 10);
    else if (!strcmp(argv[1], "data")) limit(RLIMIT_DATA, (kibibytes("VmData:") + spare) << 10);
    else if (!strcmp(argv[1], "nofile")) use_up_descriptors(spare);
    else CHECK(!strcmp(argv[1], "none"));
    use_files(option(argv, "then_files"));
    if (option(argv, "then_sites")) use_sites();
    CHECK(MPI_Finalize() == MPI_SUCCESS);
    return option(argv, "status");
}
