/* What every thread of a trial is doing at one moment, and what follows from that. The functions
 * here only read the graph, so they can be tested without a process. */
#pragma once

#include "harness/trace/trace.h"

enum activity {
    ACTIVITY_RUNNING,
    ACTIVITY_WAITING, /* for time to pass, for input, or for something outside the target */
    ACTIVITY_BLOCKED, /* without limit, for something that only the target can do */
    ACTIVITY_PAUSED,  /* by the plan */
};

enum { HOLDERS_MAX = 8 };

struct node {
    int pid, tid;
    enum activity activity;
    struct blockage blockage; /* its process and thread are set for every activity */
    /* The nodes that must all move before this one can: several for a lock that readers hold. */
    guint holders[HOLDERS_MAX], holder_count;
    bool unlockable; /* a default mutex or a read lock, which any thread may unlock */
    bool has_handlers;

    enum pause_role pause_role;
    uint32_t pause_partner, pause_serial;
    uint64_t progress; /* changes whenever the thread has run */
};

struct wait_graph {
    GArray *nodes; /* struct node */
    bool timer_armed;
    bool hidden; /* the kernel would not say what some thread does */
};

static inline struct node *graph_node(const struct wait_graph *graph, guint index) {
    return &g_array_index(graph->nodes, struct node, index);
}

/* A thread that waits for the GIL has the GIL's own mutex for a moment whenever it wakes. Whoever
 * waits for that mutex is marked as running. */
void graph_excuse_gil_handovers(struct wait_graph *graph);

struct judgement {
    bool stuck;
    enum ending ending; /* a deadlock or a hang */
    double patience;    /* seconds that it must last, because some thread could still undo it */
};

/* Also marks the nodes that are in a cycle. */
struct judgement graph_judge(struct wait_graph *graph);

/* The paused node that should be let go because its pause can achieve nothing more, or -1.
 * `paused_for` is how long there have been pauses. */
int graph_futile_pause(const struct wait_graph *graph, double paused_for, uint32_t threads_made);

/* Whether the threads that matter were asleep, and did not run, from one graph to the next. With
 * `all`, or else only those in a cycle or with an owner that is gone. */
bool graph_is_unchanged(const struct wait_graph *first, const struct wait_graph *second, bool all);

bool graph_all_stuck(const struct wait_graph *graph);

/* A number that changes when any of the threads that matter runs. */
uint64_t graph_culprit_state(const struct wait_graph *graph, bool all);
