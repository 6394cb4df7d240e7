/* Preloaded beneath the profiler, it stands in for the C23 forms of scanf, which came with glibc 2.38, and counts
 * their calls. <stdio.h> is left out, because it would rename them. */
#include <dlfcn.h>
#include <stdarg.h>

extern void *stdin;
int c23_scans;

/* As within glibc, one form reaches another without passing the profiler. */
static int scan(void *stream, const char *format, va_list list) {
    int (*older)(void *, const char *, va_list) = dlsym(RTLD_NEXT, "__isoc99_vfscanf");
    c23_scans++;
    return older(stream, format, list);
}

int __isoc23_vfscanf(void *stream, const char *format, va_list list) { return scan(stream, format, list); }

int __isoc23_vscanf(const char *format, va_list list) { return scan(stdin, format, list); }

#define SCAN_ARGUMENTS(stream)               \
    va_list list;                            \
    va_start(list, format);                  \
    int result = scan(stream, format, list); \
    va_end(list);                            \
    return result

int __isoc23_fscanf(void *stream, const char *format, ...) { SCAN_ARGUMENTS(stream); }

int __isoc23_scanf(const char *format, ...) { SCAN_ARGUMENTS(stdin); }
