/* What follows from a wait graph, on graphs that no process is behind. */
#include "harness/supervise/scan.h"

#include <criterion/criterion.h>

/* One word a thread, which are numbered from 1:
 *   r runs, w waits with a limit, c and s wait for a condition variable and a semaphore;
 *   l waits for a lock, m for a default mutex: digits name the holders, and x one that is gone;
 *   h, g and a are paused, in a hold, at a gate and lingering after it: a digit is the partner. */
static struct node node_from(const char *word, uint32_t number) {
    struct node node = {.pid = 1, .tid = (int)number, .blockage.thread = number};
    node.pause_role = *word == 'h'   ? PAUSE_HOLD
                      : *word == 'g' ? PAUSE_GATE
                      : *word == 'a' ? PAUSE_LINGER
                                     : PAUSE_NONE;
    node.activity = *word == 'r'      ? ACTIVITY_RUNNING
                    : *word == 'w'    ? ACTIVITY_WAITING
                    : node.pause_role ? ACTIVITY_PAUSED
                                      : ACTIVITY_BLOCKED;
    node.blockage.kind = *word == 's' ? LOCK_SEMAPHORE : *word == 'c' ? LOCK_CONDVAR : LOCK_MUTEX;
    node.unlockable = *word == 'm';
    while (*++word) {
        if (*word == 'x')
            node.blockage.owner_gone = true;
        else if (node.pause_role)
            node.pause_partner = *word - '0';
        else
            node.holders[node.holder_count++] = *word - '1';
    }
    return node;
}

static struct wait_graph *graph_from(const char *text) {
    struct wait_graph *graph = g_new0(struct wait_graph, 1);
    graph->nodes = g_array_new(FALSE, FALSE, sizeof(struct node));
    g_auto(GStrv) words = g_strsplit(text, " ", 0);
    for (guint i = 0; words[i]; i++) {
        struct node node = node_from(words[i], i + 1);
        g_array_append_val(graph->nodes, node);
    }
    return graph;
}

static const char *verdict_on(struct wait_graph *graph) {
    struct judgement judgement = graph_judge(graph);
    if (!judgement.stuck) return "none";
    if (judgement.ending == ENDING_HANG) return judgement.patience ? "hang, later" : "hang";
    return judgement.patience ? "deadlock, later" : "deadlock";
}

Test(wait_graph, verdicts) {
    static const struct {
        const char *graph, *verdict, *with_timer;
    } rows[] = {
        {"", "none", "none"},
        {"l2 r", "none", "none"},
        {"l2 w", "none", "none"},
        {"c w", "none", "none"},
        {"l2 h", "none", "none"},
        {"l1", "deadlock", "deadlock"},
        {"l2 l3 l1 r", "deadlock", "deadlock"},
        {"l23 r l1", "deadlock", "deadlock"},
        {"lx r", "deadlock", "deadlock"},
        {"m2 m1", "deadlock", "deadlock, later"},
        {"m2 m1 w", "deadlock, later", "deadlock, later"},
        {"m1 r", "deadlock, later", "deadlock, later"},
        {"mx w", "deadlock, later", "deadlock, later"},
        {"l2 c", "hang", "none"},
        {"s", "hang", "none"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(rows); i++) {
        g_autoptr(WaitGraph) graph = graph_from(rows[i].graph);
        cr_expect_str_eq(verdict_on(graph), rows[i].verdict, "%s", rows[i].graph);
        graph->timer_armed = true;
        cr_expect_str_eq(verdict_on(graph), rows[i].with_timer, "%s, timer", rows[i].graph);
    }
}

Test(wait_graph, a_handler_may_post_a_semaphore) {
    g_autoptr(WaitGraph) graph = graph_from("s c");
    graph_node(graph, 1)->has_handlers = true;
    cr_expect_str_eq(verdict_on(graph), "hang");
    graph_node(graph, 0)->has_handlers = true;
    cr_expect_str_eq(verdict_on(graph), "hang, later");
}

Test(wait_graph, another_process_cannot_unlock_a_mutex) {
    g_autoptr(WaitGraph) graph = graph_from("mx r");
    graph_node(graph, 1)->pid = 2;
    cr_expect_str_eq(verdict_on(graph), "deadlock");
}

Test(wait_graph, a_gil_waiter_does_not_keep_the_gils_own_mutex) {
    enum { GIL = 0x10000, ITS_MUTEX = GIL + 80, OTHER_MUTEX = GIL + 0x1000 };
    for (int inside = 0; inside <= 1; inside++) {
        g_autoptr(WaitGraph) graph = graph_from("m2 l1");
        graph_node(graph, 0)->blockage.object = inside ? ITS_MUTEX : OTHER_MUTEX;
        graph_node(graph, 1)->blockage.kind = LOCK_GIL;
        graph_node(graph, 1)->blockage.object = GIL;
        graph_excuse_gil_handovers(graph);
        cr_expect_str_eq(verdict_on(graph), inside ? "none" : "deadlock");
    }
}

Test(wait_graph, a_thread_behind_a_cycle_is_not_in_it) {
    g_autoptr(WaitGraph) graph = graph_from("l2 l3 l2");
    graph_judge(graph);
    for (guint i = 0; i < 3; i++) cr_expect_eq(graph_node(graph, i)->blockage.in_cycle, i > 0);
}

// NOLINTBEGIN(clang-analyzer-unix.Malloc): the analyzer does not see g_autoptr free a graph
Test(wait_graph, proof_needs_the_threads_that_matter_to_stand_still) {
    g_autoptr(WaitGraph) first = graph_from("l2 l1 w"), second = graph_from("l2 l1 w");
    g_autoptr(WaitGraph) grown = graph_from("l2 l1 w c");
    graph_judge(second);
    cr_expect(graph_is_unchanged(first, second, true));
    cr_expect_not(graph_is_unchanged(first, grown, true));
    uint64_t state = graph_culprit_state(second, false);

    graph_node(second, 2)->progress++;
    cr_expect(graph_is_unchanged(first, second, false));
    cr_expect_not(graph_is_unchanged(first, second, true));
    cr_expect_eq(graph_culprit_state(second, false), state);

    graph_node(second, 0)->progress++;
    cr_expect_not(graph_is_unchanged(first, second, false));
    cr_expect_neq(graph_culprit_state(second, false), state);
}

Test(wait_graph, a_pause_ends_when_it_can_achieve_no_more) {
    static const struct {
        const char *graph;
        double paused_for;
        int released; /* a thread, or 0 */
    } rows[] = {
        {"h r", 1, 0},    {"h w", 1, 0},     {"h c", 0, 1},   {"h l1 r", 0, 0},
        {"h l1 r", 1, 1}, {"h3 l1 r", 1, 0}, {"h2 g1", 0, 2}, {"g2 h1", 0, 1},
        {"a2 r", 0, 0},   {"a2 w", 0, 1},    {"h5 r", 0, 1}, /* thread 5 has ended */
        {"h6 r", 1, 0},                                      /* thread 6 is yet to come */
    };
    for (size_t i = 0; i < G_N_ELEMENTS(rows); i++) {
        g_autoptr(WaitGraph) graph = graph_from(rows[i].graph);
        cr_expect_eq(graph_futile_pause(graph, rows[i].paused_for, 5) + 1, rows[i].released,
                     "%s after %g s", rows[i].graph, rows[i].paused_for);
    }
}
// NOLINTEND(clang-analyzer-unix.Malloc)
