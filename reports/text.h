/* Text helpers of the writers. Those that other components use are in writers.h. */
#pragma once

#include <glib.h>

enum text_keep {
    KEEP_NOTHING,
    KEEP_LINES,    /* newlines and tabs */
    KEEP_CONTROLS, /* for a format that has escapes of its own */
};

/* Valid UTF-8, with \xNN for each invalid byte and each control character that is not kept. NULL
 * gives "". The caller frees it. */
char *text_escaped(const char *text, enum text_keep keep);

/* Appends valid UTF-8 and a newline to a line that already has `indent` columns. */
void text_wrap(GString *out, const char *text, int indent, int width);
