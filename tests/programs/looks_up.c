/* Prints which of the names in its arguments dlsym finds, in each way that searches the whole program. An argument
 * that ends in .so or has .so. in it is a library to load. With -DWITH_MPI it looks before and after MPI_Init. */
#include <dlfcn.h>
#include <stdio.h>
#include <string.h>
#ifdef WITH_MPI
#include <mpi.h>
#endif

static const char *outcome(void *handle, const char *name) {
    dlerror();
    void *found = dlsym(handle, name);
    const char *error = dlerror();
    if (found) return error ? "found-with-error" : "found";
    return error && strstr(error, name) ? "missing" : "missing-without-error";
}

static void look_up(char **names) {
    void *program = dlopen(NULL, RTLD_NOW);
    for (; *names; names++) {
        if (strstr(*names, ".so")) {
            if (!dlopen(*names, RTLD_NOW | RTLD_GLOBAL)) puts(dlerror());
            continue;
        }
        printf("%s %s %s %s\n", *names, outcome(RTLD_DEFAULT, *names), outcome(RTLD_NEXT, *names),
               outcome(program, *names));
    }
}

int main(int argc, char **argv) {
    (void)argc;
    look_up(argv + 1);
#ifdef WITH_MPI
    MPI_Init(NULL, NULL);
    look_up(argv + 1);
    MPI_Finalize();
#endif
    return 0;
}
