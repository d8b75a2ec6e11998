#include "harness/explore/observe.h"

#include "harness/explore/leak_trials.h"

enum { PLAIN_TRIALS = 3 };
/* A slow program should have most of its budget left for plans. */
#define SHARE_OF_BUDGET 0.25

struct observer {
    struct crew *crew;
    struct planner *planner;
    struct observation *observation;
    long begun, most;
    double deadline;
    bool counted;
    struct plan *survey;
};

struct plan *observe_adapt(const struct crew *crew, const struct plan *plan) {
    struct plan *adapted = plan_copy(crew->plain);
    FOR_EACH(const struct action, action, plan->actions) plan_add_copy(adapted, action);
    FOR_EACH(const char, library, plan->watched)
        g_ptr_array_add(adapted->watched, g_strdup(library));
    return adapted;
}

static bool may_go_on(const struct observer *observer) {
    const struct crew *crew = observer->crew;
    return !(observer->counted && crew->settings->first && crew_has_error_finding(crew)) &&
           !crew->report->inconclusive;
}

static bool next_plain(void *context, struct job *job) {
    struct observer *observer = context;
    if (observer->begun == observer->most ||
        (observer->begun && (crew_clock() > observer->deadline || !may_go_on(observer))))
        return false;
    *job = (struct job){.plan = observer->crew->plain,
                        .number = ++observer->begun,
                        .record_points = observer->planner->shake & SHAKE(ACTION_PAUSE)};
    return true;
}

static void done_plain(void *context, struct result *result) {
    struct observer *observer = context;
    struct observation *observation = observer->observation;
    observation->trials++;
    const struct plan *plan = result->job.plan;
    observation->any_passed |= !result->diagnosis->failed && !plan->actions->len;
    observation->has_cycles = observation->has_cycles || leak_trials_are_due(result->trace);
    planner_study(observer->planner, result->trace);
    if (!observer->survey && !plan->actions->len)
        observer->survey = plan->watched->len ? planner_slow_survey(plan, result->trace)
                                              : planner_survey(observer->planner, result->trace);
    if (observer->counted) crew_count(observer->crew, result);
}

bool observe(struct crew *crew, struct planner *planner, long most, double deadline, bool counted,
             struct observation *observation, GError **error) {
    double now = crew_clock();
    struct observer observer = {crew,
                                planner,
                                observation,
                                0,
                                MIN(most, PLAIN_TRIALS),
                                now + (deadline - now) * SHARE_OF_BUDGET,
                                counted,
                                NULL};
    *observation = (struct observation){0};
    bool ran = crew_run(crew, &(struct batch){next_plain, done_plain, &observer}, error);
    while (observer.survey) {
        g_autoptr(Plan) survey = g_steal_pointer(&observer.survey);
        if (!ran || observer.begun >= most || crew_clock() + crew->slowest > deadline ||
            !may_go_on(&observer) || !observation->any_passed)
            break;
        g_autoptr(Plan) plan = observe_adapt(crew, survey);
        struct job job = {.plan = plan, .number = ++observer.begun, .record_points = true};
        ran = crew_run_aside(crew, &job, 1, done_plain, &observer, error);
    }
    return ran;
}
