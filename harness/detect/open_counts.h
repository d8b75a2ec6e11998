/* Libraries that a process still has open at its exit, in a run without an injected failure. */
#pragma once

#include "harness/detect/detector.h"

void check_open_counts(struct detection *detection, const struct process *process);
