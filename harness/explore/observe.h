/* The unperturbed trials that plans are derived from. */
#pragma once

#include "harness/explore/crew.h"
#include "harness/explore/planner.h"

struct observation {
    long trials;
    bool any_passed;
    bool has_cycles; /* some library was reloaded often enough to show a leak */
};

/* Runs up to `most` plain trials while `deadline` allows, and has the planner study them. They go
 * into the report only if `counted`. */
bool observe(struct crew *crew, struct planner *planner, long most, double deadline, bool counted,
             struct observation *observation, GError **error);

/* A copy of a derived plan, with the campaign's tool. */
struct plan *observe_adapt(const struct crew *crew, const struct plan *plan);
