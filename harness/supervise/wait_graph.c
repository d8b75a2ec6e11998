#include "harness/supervise/wait_graph.h"

#include "shims/protocol/cpython_layout.h"

/* Programs do use a default mutex as a signal, locking it twice so that another thread unlocks it.
 * While any thread could still do so, only time tells that from a deadlock. */
#define HAND_OVER_PATIENCE 2.0
#define CYCLE_PATIENCE 1.0
/* A signal from outside may come to end the wait. */
#define SIGNAL_PATIENCE 1.0
/* Lets the other threads get as far as they can, before one that is blocked ends a pause. */
#define CONTENDED_PAUSE 0.02

static bool is_blocked(const struct node *node) { return node->activity == ACTIVITY_BLOCKED; }

static bool leads_to(const struct wait_graph *graph, guint from, guint goal, bool *seen) {
    const struct node *node = graph_node(graph, from);
    if (seen[from] || !is_blocked(node)) return false;
    seen[from] = true;
    for (guint i = 0; i < node->holder_count; i++)
        if (node->holders[i] == goal || leads_to(graph, node->holders[i], goal, seen)) return true;
    return false;
}

static bool waits_on(const struct wait_graph *graph, guint from, guint goal) {
    if (!graph_node(graph, from)->holder_count) return false;
    bool *seen = g_new0(bool, graph->nodes->len);
    bool found = leads_to(graph, from, goal, seen);
    g_free(seen);
    return found;
}

void graph_excuse_gil_handovers(struct wait_graph *graph) {
    for (guint i = 0; i < graph->nodes->len; i++) {
        struct node *node = graph_node(graph, i);
        if (node->blockage.kind != LOCK_MUTEX || !node->holder_count) continue;
        const struct blockage *of_owner = &graph_node(graph, node->holders[0])->blockage;
        if (of_owner->kind == LOCK_GIL &&
            node->blockage.object - of_owner->object < sizeof(struct cpython_gil))
            node->activity = ACTIVITY_RUNNING;
    }
}

static bool is_culprit(const struct node *node) {
    return is_blocked(node) && (node->blockage.in_cycle || node->blockage.owner_gone);
}

static bool all_blocked(const struct wait_graph *graph, int pid) {
    for (guint i = 0; i < graph->nodes->len; i++)
        if ((!pid || graph_node(graph, i)->pid == pid) && !is_blocked(graph_node(graph, i)))
            return false;
    return graph->nodes->len;
}

static double patience_for(const struct wait_graph *graph, guint index) {
    const struct node *node = graph_node(graph, index);
    if (!node->unlockable || (all_blocked(graph, node->pid) && !graph->timer_armed)) return 0;
    return node->blockage.owner_gone || node->holders[0] == index ? HAND_OVER_PATIENCE
                                                                  : CYCLE_PATIENCE;
}

struct judgement graph_judge(struct wait_graph *graph) {
    struct judgement judgement = {.ending = ENDING_DEADLOCK};
    for (guint i = 0; i < graph->nodes->len; i++) {
        struct node *node = graph_node(graph, i);
        node->blockage.in_cycle = waits_on(graph, i, i);
        if (!is_culprit(node)) continue;
        judgement.stuck = true;
        judgement.patience = MAX(judgement.patience, patience_for(graph, i));
    }
    if (judgement.stuck || graph->timer_armed || !all_blocked(graph, 0)) return judgement;
    judgement = (struct judgement){.stuck = true, .ending = ENDING_HANG};
    for (guint i = 0; i < graph->nodes->len; i++) {
        const struct node *node = graph_node(graph, i);
        if (node->has_handlers &&
            (node->blockage.kind == LOCK_SEMAPHORE || node->blockage.kind == LOCK_FUTEX))
            judgement.patience = SIGNAL_PATIENCE;
    }
    return judgement;
}

bool graph_all_stuck(const struct wait_graph *graph) {
    for (guint i = 0; i < graph->nodes->len; i++)
        if (graph_node(graph, i)->activity < ACTIVITY_BLOCKED) return false;
    return true;
}

static int node_of_thread(const struct wait_graph *graph, uint32_t thread) {
    for (guint i = 0; i < graph->nodes->len; i++)
        if (graph_node(graph, i)->blockage.thread == thread) return (int)i;
    return -1;
}

static bool has_unnumbered(const struct wait_graph *graph) { return node_of_thread(graph, 0) >= 0; }

static bool is_futile(const struct wait_graph *graph, guint index, double paused_for,
                      uint32_t threads_made) {
    const struct node *paused = graph_node(graph, index);
    int partner = paused->pause_partner ? node_of_thread(graph, paused->pause_partner) : -1;
    /* A thread that has only just been made has no number in the graph yet. */
    if (partner < 0 && paused->pause_partner)
        return paused->pause_partner <= threads_made && !has_unnumbered(graph) &&
               (paused->pause_role != PAUSE_GATE || paused_for > CONTENDED_PAUSE);
    if (paused->pause_role == PAUSE_LINGER)
        return partner < 0 || graph_node(graph, partner)->activity != ACTIVITY_RUNNING;
    if (paused_for < CONTENDED_PAUSE) return false;
    for (guint i = 0; i < graph->nodes->len; i++)
        if ((partner < 0 || (guint)partner == i) && waits_on(graph, i, index)) return true;
    return false;
}

int graph_futile_pause(const struct wait_graph *graph, double paused_for, uint32_t threads_made) {
    int last_resort = -1;
    for (guint i = 0; i < graph->nodes->len; i++) {
        const struct node *node = graph_node(graph, i);
        if (node->activity != ACTIVITY_PAUSED) continue;
        if (is_futile(graph, i, paused_for, threads_made)) return (int)i;
        /* A gate only serves its hold, so it gives way first. */
        if (last_resort < 0 || node->pause_role != PAUSE_HOLD) last_resort = (int)i;
    }
    return graph_all_stuck(graph) ? last_resort : -1;
}

static bool is_same(const struct node *first, const struct node *second) {
    return first->tid == second->tid && first->activity == second->activity &&
           first->progress == second->progress &&
           first->blockage.object == second->blockage.object &&
           first->blockage.holder == second->blockage.holder &&
           first->blockage.owner_gone == second->blockage.owner_gone;
}

bool graph_is_unchanged(const struct wait_graph *first, const struct wait_graph *second, bool all) {
    if (all && first->nodes->len != second->nodes->len) return false;
    for (guint i = 0; i < second->nodes->len; i++) {
        const struct node *node = graph_node(second, i);
        bool found = !all && !is_culprit(node);
        for (guint k = 0; k < first->nodes->len && !found; k++)
            found = is_same(graph_node(first, (i + k) % first->nodes->len), node);
        if (!found) return false;
    }
    return true;
}

uint64_t graph_culprit_state(const struct wait_graph *graph, bool all) {
    uint64_t state = 0;
    for (guint i = 0; i < graph->nodes->len; i++) {
        const struct node *node = graph_node(graph, i);
        if (all || is_culprit(node)) state = (state * 31 + node->tid) * 31 + node->progress;
    }
    return state;
}
