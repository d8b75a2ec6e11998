/* Where dlshake's own files are. The strings live as long as the process. */
#pragma once

#include <glib.h>

/* Holds the shim, the auditor and the drivers; found relative to the executable. */
const char *paths_private_folder(void);

/* A folder that only this user can enter. It goes when dlshake ends, even by SIGKILL. */
const char *paths_scratch_folder(GError **error);

/* Empties a folder, without following links. */
void paths_empty_folder(const char *path);
