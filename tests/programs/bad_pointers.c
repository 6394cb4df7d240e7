/* Hands the file calls pointers that cannot be read, and prints each result. Many calls have a second fault, which
 * the kernel may find first, so the error need not be EFAULT. One rank. */
#include <sys/mman.h>
#include <sys/uio.h>

#include "tally.h"

#define SHOW(call) (errno = 0, show(#call, (long)(call)))

enum { BAD_FLAGS = 0x7fff0000, BAD_DESCRIPTOR = 999 };

static void show(const char *call, long result) {
    printf("%s = %ld, errno %d\n", call, result < 0 ? result : result > 0, result > 0 ? 0 : errno);
    fflush(stdout);
}

static __attribute__((noipa)) void use_as_path(const char *bad, int file) {
    struct stat status;
    struct statx extended;
    SHOW(open(bad, O_RDONLY));
    SHOW(open(bad, O_TMPFILE | O_RDONLY, 0));
    SHOW(openat(BAD_DESCRIPTOR, bad, O_RDONLY));
    SHOW(creat(bad, 0644));
    SHOW(fopen(bad, "r"));
    SHOW(fopen(bad, "no such mode"));
    SHOW(stat(bad, &status));
    SHOW(lstat(bad, &status));
    SHOW(fstatat(file, bad, &status, AT_EMPTY_PATH));
    SHOW(fstatat(AT_FDCWD, bad, &status, BAD_FLAGS));
    SHOW(statx(file, bad, AT_EMPTY_PATH, STATX_SIZE, &extended));
    SHOW(statx(AT_FDCWD, bad, BAD_FLAGS, STATX_SIZE, &extended));
    SHOW(truncate(bad, 0));
    SHOW(truncate(bad, -1));
    SHOW(unlink(bad));
    SHOW(remove(bad));
    SHOW(unlinkat(AT_FDCWD, bad, 0));
    SHOW(unlinkat(AT_FDCWD, bad, BAD_FLAGS));
    SHOW(rename(bad, "other"));
    SHOW(rename("data", bad));
    SHOW(renameat(AT_FDCWD, bad, AT_FDCWD, "other"));
    SHOW(renameat2(AT_FDCWD, bad, AT_FDCWD, bad, BAD_FLAGS));
    SHOW(chdir(bad));
}

static __attribute__((noipa)) void use_as_buffer(void *bad, int file) {
    SHOW(pread(file, bad, 64, 0));
    SHOW(pwrite(file, bad, 64, 0));
    SHOW(writev(file, bad, 1));
    SHOW(preadv(file, bad, 1, 0));
    SHOW(fstat(file, bad));
    SHOW(stat("data", bad));
    SHOW(copy_file_range(file, bad, file, bad, 1, 0));
    SHOW(pipe(bad));
}

int main(void) {
    size_t page = sysconf(_SC_PAGESIZE);
    char *pages = mmap(NULL, 2 * page, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    char *unreadable = pages + page, *unterminated = memset(unreadable - 5, 'x', 5);
    CHECK(mprotect(unreadable, page, PROT_NONE) == 0);
    begin();
    int file = create("data");
    write_zeros(file, 101);
    char *pointers[] = {NULL, (char *)16, unreadable};
    for (int i = 0; i < LENGTH(pointers); i++) {
        use_as_path(pointers[i], file);
        use_as_buffer(pointers[i], file);
    }
    use_as_path(unterminated, file);
    barrier();
    return MPI_Finalize();
}
