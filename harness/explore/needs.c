#include "harness/explore/needs.h"

#include "harness/trace/stacks.h"

#define LATE_CAUSES "as it does when a thread_local destructor or another user holds the library"

static const struct event *event_of_action(const struct trace *trace, const struct action *action,
                                           guint index) {
    FOR_EACH_EVENT(event, trace) {
        if (action->kind == ACTION_FAIL && event->flags & FLAG_INJECTED) return event;
        if (event->type == EVENT_PAUSE && event->a == index && event->detail <= PAUSE_SLEEP)
            return event;
        if (event->type != EVENT_HELD || event->b != index) continue;
        const struct module *module = trace_subject(trace, event);
        return action->kind == ACTION_PIN && module ? module->last_close : event->inside;
    }
    return NULL;
}

static char *point_phrase(const struct point *point) {
    if (point->call == CALL_THREAD_START) return g_strdup("at its start");
    if (point->call == CALL_THREAD_END) return g_strdup("at its end");
    if (point->call == CALL_EXIT)
        return g_strdup(point->phase == PHASE_AFTER ? "after exit has run the destructors"
                                                    : "just before exit");
    const char *place = point->function ? point->function : point->library;
    if (point->call == CALL_OUT) return g_strdup_printf("inside %s", place ? place : "a library");
    return g_strdup_printf("%s %s%s%s%s%s", point->phase == PHASE_AFTER ? "after" : "before",
                           call_name(point->call), point->subject ? " of " : "",
                           point->subject ? point->subject : "", place ? " in " : "",
                           place ? place : "");
}

static char *thread_phrase(const struct point *point) {
    return point->thread ? g_strdup_printf("thread %d", point->thread) : g_strdup("a thread");
}

static char *pause_text(const struct action *action, const char *at_site) {
    g_autofree char *who = thread_phrase(action->at), *where = point_phrase(action->at);
    g_autofree char *other = action->until ? thread_phrase(action->until) : NULL;
    g_autofree char *there = action->until ? point_phrase(action->until) : NULL;
    g_autofree char *how_long = action->until   ? g_strdup_printf("until %s is %s", other, there)
                                : action->fixed ? g_strdup("for a moment")
                                                : g_strdup("while the other threads go on");
    return g_strdup_printf("%s to be delayed %s%s %s, as any thread can be on a busy machine", who,
                           where, at_site, how_long);
}

static char *text_for(const struct action *action, const char *at_site) {
    switch (action->kind) {
    case ACTION_DEFER:
        return g_strdup_printf("dlclose(\"%s\")%s to take effect late, " LATE_CAUSES,
                               action->library, at_site);
    case ACTION_REORDER:
        return g_strdup_printf(
            "dlclose(\"%s\")%s to take effect only after %s is closed, " LATE_CAUSES,
            action->library, at_site, action->after);
    case ACTION_PIN:
        return g_strdup_printf(
            "%s to stay loaded after its dlclose%s, as it does with -z nodelete, a unique "
            "C++ symbol or another user",
            action->library, at_site);
    case ACTION_FAIL:
        return g_strdup_printf(
            "%s(\"%s\")%s%s to fail, as it does with %s", action->symbol ? "dlsym" : "dlopen",
            action->symbol ? action->symbol : action->library, at_site,
            action->onwards ? " and all later ones" : "",
            action->symbol ? "another version of the library" : "a missing file or dependency");
    default:
        return pause_text(action, at_site);
    }
}

void needs_describe(struct finding *finding, const struct plan *plan, const struct trace *trace) {
    for (guint i = 0; i < plan->actions->len; i++) {
        const struct action *action = plan->actions->pdata[i];
        const struct event *event = event_of_action(trace, action, i);
        struct need *need = finding_add_need(finding, action_name(action->kind));
        need->library =
            g_strdup(action->kind == ACTION_PAUSE ? action->at->library : action->library);
        need->site = event && event->site ? site_text(scene_of(trace, event), event->site) : NULL;
        g_autofree char *at_site =
            need->site ? g_strconcat(" at ", need->site, NULL) : g_strdup("");
        need->text = text_for(action, at_site);
    }
}
