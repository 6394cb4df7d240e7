/* An allocator that reads a file as it works, from the first allocation on, and a constructor that does too.
 * Like jemalloc, it cannot be entered again meanwhile. */
#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

void *__libc_malloc(size_t), *__libc_calloc(size_t, size_t), *__libc_realloc(void *, size_t);

static __thread __attribute__((tls_model("initial-exec"))) unsigned busy, allocations;

static void consult_file(const char *path) {
    char byte;
    if (busy++) abort();
    int file = path ? open(path, O_RDONLY) : 0;
    if (path && (read(file, &byte, 1) != 1 || close(file) != 0)) abort();
    busy--;
}

static void now_and_then(void) { consult_file(allocations++ % 64 ? NULL : "/proc/sys/vm/overcommit_memory"); }

void *malloc(size_t size) { return now_and_then(), __libc_malloc(size); }
void *calloc(size_t count, size_t size) { return now_and_then(), __libc_calloc(count, size); }
void *realloc(void *old, size_t size) { return now_and_then(), __libc_realloc(old, size); }

__attribute__((constructor)) static void start(void) { consult_file("/proc/self/exe"); }
