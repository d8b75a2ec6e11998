/* Running trials under valgrind or a sanitizer, and reading what they report. Thread-safe. */
#pragma once

#include "harness/symbols/linkage.h"
#include "reports/model.h"

enum tool { TOOL_NONE, TOOL_MEMCHECK, TOOL_HELGRIND, TOOL_TSAN };

const char *tool_name(enum tool tool);
bool tool_from_name(const char *name, enum tool *tool);
bool tool_is_valgrind(enum tool tool);

struct tool_setup {
    enum tool tool;
    enum sanitizer sanitizer;      /* that the target was built with, whatever `tool` is */
    const GPtrArray *suppressions; /* paths of files in the tool's own format; may be NULL */
};

/* Fails with a cause and a remedy if the tool is missing or does not fit the target. */
bool tool_check(const struct tool_setup *setup, const char *executable, GError **error);

/* Changes a trial's command (an array that owns its strings, with no NULL at the end) and its
 * environment, so that each process writes its reports into the empty folder `log_folder`. Keeps
 * the user's own options for the tool. Does nothing without a tool or a sanitizer. */
void tool_wrap(const struct tool_setup *setup, const char *log_folder, GPtrArray *command,
               GStrv *environment);

enum tool_report_kind {
    TOOL_REPORT_RACE,
    TOOL_REPORT_MEMORY,  /* an invalid access or free, or a use of undefined bytes */
    TOOL_REPORT_LEAK,    /* definitely lost blocks, with those lost through them */
    TOOL_REPORT_SIGNAL,  /* a sanitizer caught a fatal signal */
    TOOL_REPORT_FAILURE, /* the tool itself gave up, or its log is damaged: see `summary` */
};

struct tool_stack {
    /* Its role is fault, earlier (the other access of a race), allocated or freed. Its frames are
     * the tool's own, one for each address, for use where dlshake does not know the module. */
    struct stack *named;
    GArray *addresses; /* uint64_t, innermost first, ready for symbols_add_frames */
};

struct tool_report {
    enum tool_report_kind kind;
    int pid;
    char *what;       /* the tool's short name for it, such as "heap-buffer-overflow" */
    char *summary;    /* one line, with no address or thread id in it */
    uint64_t address; /* that was accessed; 0 if unknown */
    uint64_t bytes, blocks;
    GPtrArray *stacks; /* struct tool_stack; the first is where it happened */
};

/* The reports in `log_folder`, in order, as an array that owns its struct tool_report. A log that a
 * kill cut short gives what it has. Reports about dlshake's own shim, and valgrind's known
 * misreports of the loader, are left out. */
GPtrArray *tool_collect(const struct tool_setup *setup, const char *log_folder);
