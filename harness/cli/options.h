/* Parsing the options that the commands share. */
#pragma once

#include "harness/cli/command.h"

/* `arguments` starts with the command's name. Prints the help and returns false, with no error set,
 * if that was asked for. The invocation must be cleared in every case. */
bool invocation_parse(struct invocation *invocation, const struct command *command, int count,
                      char **arguments, GError **error);
void invocation_clear(struct invocation *invocation);

/* Makes the arguments the target's command. */
bool invocation_take_command(struct invocation *invocation, const struct command *command,
                             GError **error);

/* Prepares a target that names a scenario to be run. Does nothing for any other. */
bool invocation_launch_scenario(struct target *target, enum tool tool, GError **error);

/* Applies the suppressions and writes the report files, but prints nothing. */
bool invocation_write_files(const struct invocation *invocation, struct report *report,
                            GError **error);
