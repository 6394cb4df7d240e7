/* Takes pairs of a plugin and a function to call in it. The function "unload" closes the plugin. */
#include <dlfcn.h>

#include "tally.h"

int main(int count, char **arguments) {
    begin();
    for (int i = 1; i < count; i += 2) {
        void *plugin = dlopen(arguments[i], RTLD_LAZY | RTLD_NOLOAD);
        CHECK(plugin ? dlclose(plugin) == 0 : (plugin = dlopen(arguments[i], RTLD_LAZY)) != NULL);
        int (*function)(void) = (int (*)(void))dlsym(plugin, arguments[i + 1]);
        CHECK((strcmp(arguments[i + 1], "unload") ? function() : dlclose(plugin)) == 0);
    }
    return MPI_Finalize();
}
