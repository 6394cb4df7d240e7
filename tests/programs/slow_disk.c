/* Preloaded beneath the profiler, it makes each write of 10001 bytes take 0.1 s longer. */
#include <sys/syscall.h>
#include <sys/uio.h>
#include <unistd.h>

ssize_t pwrite(int file, const void *data, size_t size, off_t offset) {
    if (size == 10001) usleep(100000);
    return syscall(SYS_pwrite64, file, data, size, offset);
}

ssize_t pwrite64(int, const void *, size_t, off64_t) __attribute__((alias("pwrite")));

ssize_t pwritev(int file, const struct iovec *parts, int count, off_t offset) {
    if (parts->iov_len == 10001) usleep(100000);
    return syscall(SYS_pwritev, file, parts, count, offset, 0);
}
