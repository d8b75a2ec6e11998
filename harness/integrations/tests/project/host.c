/* host PLUGIN keep|copy: `keep` holds on to a string of the plugin's after it is unloaded. */
#include <dlfcn.h>
#include <stdio.h>
#include <string.h>

int main(int count, char **arguments) {
    void *plugin = count == 3 ? dlopen(arguments[1], RTLD_NOW) : NULL;
    if (!plugin) return 1;
    const char *(*plugin_name)(void) = dlsym(plugin, "plugin_name");
    const char *name = plugin_name ? plugin_name() : "";
    char copy[16];
    snprintf(copy, sizeof copy, "%s", name);
    dlclose(plugin);
    return strcmp(strcmp(arguments[2], "keep") == 0 ? name : copy, "sample") != 0;
}
