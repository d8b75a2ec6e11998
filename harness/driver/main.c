/* dlshake-driver: the host program of a scenario. It depends on libc alone, so that it keeps no
 * library loaded that a scenario might want to unload. */
#include "harness/driver/driver.h"
#include "shims/protocol/driver_api.h"

#include <stdio.h>

int main(int argc, char **argv) {
    if (dlshake_driver_attach) dlshake_driver_attach();
    if (argc != 2 || !program_read(argv[1])) {
        fputs("dlshake-driver: needs a program that dlshake compiled; use `dlshake test`\n",
              stderr);
        return EXIT_BROKEN;
    }
    run_steps(program.header.first, NULL);
    announce((struct place){0});

    /* A saved pointer would make a leak checker take a lost block for a reachable one. */
    for (uint32_t i = 0; i < program.header.slots; i++) program.slots[i].value.integer = 0;
    return 0;
}
