/* What dlsym finds depends on who calls it.
 *
 * With -DLAYER=NAME, a library whose `announce` prints that name and passes on to the next definition. With
 * -DPLUGIN, a library that looks for a function of its own, which only it can see. With neither, a program that is
 * the first layer, and then loads the plugin that its argument names. */
#include <dlfcn.h>
#include <stdio.h>

#ifdef PLUGIN
void private_to_plugin(void) {}

int finds_its_own(void) { return dlsym(RTLD_DEFAULT, "private_to_plugin") != NULL; }
#else
#ifndef LAYER
#define LAYER "program"
#define IS_PROGRAM
#endif

void announce(int depth) {
    void (*next)(int) = (void (*)(int))dlsym(RTLD_NEXT, "announce");
    puts(LAYER);
    /* A layer that found itself would go on for ever. */
    if (next && depth < 10) next(depth + 1);
}
#endif

#ifdef IS_PROGRAM
int main(int argc, char **argv) {
    announce(0);
    void *plugin = dlopen(argv[argc - 1], RTLD_NOW | RTLD_LOCAL);
    if (!plugin) return fprintf(stderr, "%s\n", dlerror()), 1;
    printf("the plugin finds %d, ", ((int (*)(void))dlsym(plugin, "finds_its_own"))());
    printf("the program %d\n", dlsym(RTLD_DEFAULT, "private_to_plugin") != NULL);
    return 0;
}
#endif
