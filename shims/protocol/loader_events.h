/* How the auditor, which lives in a namespace of its own, reaches the shim. */
#pragma once

#include <link.h>

#define LOADER_EVENTS_SYMBOL "dlshake_loader_events"

/* The callbacks are NULL until the shim has started. They run under the loader's lock. */
struct loader_events {
    int auditor_present;
    void (*mapped)(struct link_map *map, Lmid_t namespace_id);
    void (*closing)(struct link_map *map); /* its destructors have run; also called at exit */
    void (*consistent)(void);
};
