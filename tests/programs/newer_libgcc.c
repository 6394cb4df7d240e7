/* With -DRUNTIME, a stand-in for a libgcc_s that has a function which the system's lacks. With -DPLUGIN, a library
 * that needs it. With neither, a program that loads the plugin that its argument names, and prints 42. */
#include <dlfcn.h>
#include <stdio.h>

int only_in_newer_libgcc(void);

#if defined RUNTIME
int only_in_newer_libgcc(void) { return 42; }
#elif defined PLUGIN
int answer(void) { return only_in_newer_libgcc(); }
#else
int main(int argc, char **argv) {
    void *plugin = dlopen(argv[argc - 1], RTLD_NOW);
    if (!plugin) return fprintf(stderr, "%s\n", dlerror()), 1;
    printf("%d\n", ((int (*)(void))dlsym(plugin, "answer"))());
    return 0;
}
#endif
