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

static inline bool ends_name_part(char letter) { return !letter || letter == '-' || letter == '.'; }

/* The length of the part of a file name that starts here, up to a `-` or a `.`, if it looks like a
 * process id, a time or the work of mkstemp. Otherwise 0. */
static inline size_t generated_part(const char *name) {
    size_t length = 0, digits = 0, capitals = 0;
    for (; !ends_name_part(name[length]); length++) {
        digits += name[length] >= '0' && name[length] <= '9';
        capitals += name[length] >= 'A' && name[length] <= 'Z';
    }
    bool says_so = length > 8 && name[0] == 't' && name[1] == 'm' && name[2] == 'p';
    return digits >= 3 || (capitals + digits && length >= 6) || says_so ? length : 0;
}

/* Copies a name with a `#` for each such part before its first dot. `masked` needs no more room
 * than the name. Returns whether there was any. */
static inline bool mask_generated_parts(const char *name, char *masked) {
    bool any = false, in_stem = true;
    for (bool starts_part = true; *name;) {
        size_t length = in_stem && starts_part ? generated_part(name) : 0;
        any |= length != 0;
        in_stem &= *name != '.';
        starts_part = *name == '-';
        *masked++ = (char)(length ? '#' : *name);
        name += length ? length : 1;
    }
    *masked = '\0';
    return any;
}

/* `*` and `?` are wildcards, `#` stands for a generated part, and "libz.so" also matches
 * "libz.so.1". */
static inline bool library_matches(const char *pattern, const char *name) {
    const char *after_star = NULL, *resume = NULL;
    while (*name) {
        if (*pattern == '*') {
            after_star = ++pattern;
            resume = name;
        } else if (*pattern && (*pattern == '?' || *pattern == *name)) {
            pattern++;
            name++;
        } else if (*pattern == '#' && generated_part(name)) {
            pattern++;
            name += generated_part(name);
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
