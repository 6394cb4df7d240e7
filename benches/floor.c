/* The least that a profiler can do and still time every call: read the cycle counter twice, and count.
 * Arguments pass through as machine words, so this needs no header. */
#include <stdarg.h>

void *dlsym(void *handle, const char *name);
#define RTLD_NEXT ((void *)-1)

typedef unsigned long word;

static __thread __attribute__((tls_model("initial-exec"))) volatile word calls, ticks;

static inline word cycles(void) {
#if defined(__x86_64__)
    return __builtin_ia32_rdtsc();
#elif defined(__aarch64__)
    word count;
    __asm__ volatile("mrs %0, cntvct_el0" : "=r"(count));
    return count;
#else
    return __builtin_ppc_get_timebase();
#endif
}

#define TIMED(call)         \
    word start = cycles();  \
    word result = call;     \
    ticks += cycles() - start; \
    calls++;

#define WORDS4(type) type a, type b, type c, type d
#define WORDS6(type) WORDS4(type), type e, type f
#define WORDS7(type) WORDS6(type), type g
#define WORDS9(type) WORDS7(type), type h, type i

/* The label keeps the compiler from comparing a shim with the C library's prototype. */
#define SHIM(name, WORDS)                                \
    word shim_##name(WORDS(word)) __asm__(#name);        \
    word shim_##name(WORDS(word)) {                      \
        static word (*next)(WORDS(word));                \
        if (!next) next = dlsym(RTLD_NEXT, #name);       \
        TIMED(next(WORDS()))                             \
        return result;                                   \
    }

/* Open MPI's Fortran bindings call the second name. */
#define MPI_SHIM(name, WORDS) SHIM(MPI_##name, WORDS) SHIM(PMPI_##name, WORDS)

MPI_SHIM(Send, WORDS6)
MPI_SHIM(Recv, WORDS7)
MPI_SHIM(Isend, WORDS7)
MPI_SHIM(Irecv, WORDS7)
/* mpi4py calls these where the MPI has them. Elsewhere it takes them for real, so they must not exist. */
#ifdef LARGE_COUNTS
MPI_SHIM(Send_c, WORDS6)
MPI_SHIM(Isend_c, WORDS7)
MPI_SHIM(Irecv_c, WORDS7)
#endif
MPI_SHIM(Waitall, WORDS4)
MPI_SHIM(Testany, WORDS6)
MPI_SHIM(Iprobe, WORDS6)
MPI_SHIM(Allreduce, WORDS6)
MPI_SHIM(Alltoallv, WORDS9)
MPI_SHIM(Put, WORDS9)
MPI_SHIM(Win_flush, WORDS4)
MPI_SHIM(File_write_at, WORDS6)
SHIM(open, WORDS4)
SHIM(close, WORDS4)
SHIM(read, WORDS4)
SHIM(write, WORDS4)
SHIM(pread, WORDS4)
SHIM(pwrite, WORDS4)
SHIM(fwrite, WORDS4)
SHIM(getc, WORDS4)

int shim_fprintf(void *stream, const char *format, ...) __asm__("fprintf");
int shim_fprintf(void *stream, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    TIMED(__builtin_vfprintf(stream, format, arguments))
    va_end(arguments);
    return result;
}
