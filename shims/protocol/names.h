/* How a plan's library names match, in the shim and in the supervisor alike. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

static inline const char *file_name_of(const char *path) {
    const char *name = path;
    for (; *path; path++)
        if (*path == '/') name = path + 1;
    return name;
}

/* `*` and `?` are wildcards, and "libz.so" also matches "libz.so.1". */
static inline bool library_matches(const char *pattern, const char *name) {
    const char *after_star = NULL, *resume = NULL;
    while (*name) {
        if (*pattern == '*') {
            after_star = ++pattern;
            resume = name;
        } else if (*pattern && (*pattern == '?' || *pattern == *name)) {
            pattern++;
            name++;
        } else if (!*pattern && name[0] == '.' && name[1] >= '0' && name[1] <= '9') {
            return true;
        } else if (after_star) {
            pattern = after_star;
            name = ++resume;
        } else {
            return false;
        }
    }
    while (*pattern == '*') pattern++;
    return !*pattern;
}
