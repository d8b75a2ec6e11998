/* Seeing to it that no process of a target is left behind, however dlshake ends.
 *
 * dlshake adopts the target's orphans and ends them itself. A small guardian process, in a session
 * of its own, does that and removes the scratch folder if dlshake is killed. */
#pragma once

#include "harness/trace/trace.h"

enum { RUNNERS_MAX = 256 };

/* To be called before any thread is started. */
bool guardian_start(const char *scratch_folder, GError **error);

/* Tells the guardian which process group a runner's trial has now; 0 for none. */
void guardian_watch(int runner, int group);

/* Ends the processes that a trial has left, after waiting up to `grace` seconds for them to finish.
 * Returns whether it had to end any. `known` has the pids of some of them, and `session_entry` is
 * the trial's DLSHAKE_SESSION=... */
bool guardian_end_leftovers(const struct trace *trace, const GArray *known,
                            const char *session_entry, double grace);

/* Lets the processes that the target has left running outlive dlshake. */
void guardian_spare_leftovers(void);
