/* The order that thread creation and joins force on events. */
#include "harness/trace/trace.h"

struct place {
    uint32_t thread;
    guint index;
};

/* Walks back from `second` along creations and joins, but never to before `first`. */
bool trace_orders(const struct trace *trace, const struct event *first,
                  const struct event *second) {
    if (first->index >= second->index) return false;
    if (first->thread == second->thread) return true;
    g_autoptr(GArray) pending = g_array_new(FALSE, FALSE, sizeof(struct place));
    g_autoptr(GHashTable) searched_to = g_hash_table_new(NULL, NULL);
    g_array_append_vals(pending, &(struct place){second->thread, second->index}, 1);

    for (guint next = 0; next < pending->len; next++) {
        struct place place = g_array_index(pending, struct place, next);
        if (place.index < first->index) continue;
        if (place.thread == first->thread) return true;
        const struct thread *thread = trace_thread(trace, place.thread);
        void *key = GUINT_TO_POINTER(place.thread);
        if (!thread || GPOINTER_TO_UINT(g_hash_table_lookup(searched_to, key)) >= place.index)
            continue;
        g_hash_table_insert(searched_to, key, GUINT_TO_POINTER(place.index));
        if (thread->created)
            g_array_append_vals(
                pending, &(struct place){thread->created->thread, thread->created->index}, 1);
        FOR_EACH(const struct event, join, thread->joins) {
            if (join->index > place.index) break;
            if (join->index > first->index)
                g_array_append_vals(pending, &(struct place){join->b, join->index}, 1);
        }
    }
    return false;
}
