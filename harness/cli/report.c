#include "harness/cli/command.h"

#include "reports/judgement.h"
#include "reports/readers.h"

static int run(struct invocation *invocation, GError **error) {
    if (!invocation->arguments[0]) {
        fail_input(error, "report needs JSON reports or logs: dlshake report FILE...");
        return STATUS_BAD_INPUT;
    }
    g_autoptr(Report) report = report_merge(invocation->arguments, error);
    if (!report) return STATUS_BAD_INPUT;
    report->warnings_fail = invocation->fail_on == SEVERITY_WARNING;
    if (invocation->label) {
        g_free(report->label);
        report->label = g_strdup(invocation->label);
    }
    int status = invocation_finish(invocation, report, error);
    if (status > STATUS_INCONCLUSIVE) return status;
    /* As in `test`, a finding that a scenario expects is no failure. */
    static const int statuses[] = {STATUS_CLEAN, STATUS_FINDINGS, STATUS_INCONCLUSIVE};
    return statuses[report_outcome(report)];
}

const struct command command_report = {
    .name = "report",
    .usage = "FILE...",
    .summary = "Merge JSON reports, or harvest rates from CI logs, and write any format",
    .groups = OPTIONS_REPORT,
    .run = run,
};
