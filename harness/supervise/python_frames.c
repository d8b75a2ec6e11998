/* Reading the stacks that Python's faulthandler prints. */
#include "harness/supervise/runner.h"

static struct stack *add_stack(struct trace *trace, const char *handle) {
    struct python_stack *added = g_new(struct python_stack, 1);
    *added = (struct python_stack){g_ascii_strtoull(handle, NULL, 16), stack_new("python", 0)};
    g_ptr_array_add(trace->python_stacks, added);
    return added->stack;
}

static void add_frame(struct stack *stack, const GMatchInfo *match) {
    struct frame *frame = stack_add_frame(stack);
    g_autofree char *line = g_match_info_fetch(match, 2);
    frame->module = g_strdup("python");
    frame->path = g_match_info_fetch(match, 1);
    frame->file = g_path_get_basename(frame->path);
    frame->line = (int)g_ascii_strtoll(line, NULL, 10);
    frame->function = g_match_info_fetch(match, 3);
}

void python_frames_parse(struct trace *trace, const char *dump) {
    g_autoptr(GRegex) frame_line =
        g_regex_new("^  File \"(.*)\", line (\\d+) in (.*)$", G_REGEX_RAW, 0, NULL);
    g_auto(GStrv) lines = g_strsplit(dump, "\n", 0);
    struct stack *stack = NULL;
    for (char **line = lines; *line; line++) {
        g_autoptr(GMatchInfo) match = NULL;
        if (g_str_has_prefix(*line, "Thread 0x") || g_str_has_prefix(*line, "Current thread 0x"))
            stack = add_stack(trace, strstr(*line, "0x"));
        else if (stack && g_regex_match(frame_line, *line, 0, &match))
            add_frame(stack, match);
    }
}
