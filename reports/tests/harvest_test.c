#include "reports/tests/example.h"

TestSuite(harvest, .init = scratch_enter, .fini = scratch_leave);

Test(harvest, kept_lines_are_read_and_written_alike) {
    g_autofree char *kept = read_text(SAMPLES "/rate-lines-v1.txt");
    g_autoptr(Report) report = report_from_log("log", kept, strlen(kept));
    g_autofree char *again = rate_lines(report);
    cr_assert_str_eq(again, kept);
}

Test(harvest, lines_survive_what_logs_do_to_them) {
    static const char *const filters[] = {
        "sed 's/^/build (x86)\\tRun tests\\t2026-12-25T05:00:00.1234567Z /'",
        "sed 's/^/\\x1b[0K\\x1b[32;1m/; s/trials/\\x1b[1m&\\x1b[m/; s/$/\\x1b[0m/'",
        "sed 's/$/\\r/'",
        "tr '\\n' '\\r'",
        "sed 's/.*/{\"log\":\"&\\\\n\"}/'",
        "(printf 'bin\\0ary \\377'; cat; echo '+ grep DLSHAKE-RATE log')",
        "gzip",
        "(echo first | gzip; gzip)",
    };
    for (size_t i = 0; i < G_N_ELEMENTS(filters); i++) {
        outcome_free(shell("%s < '%s/rate-lines-v1.txt' > log", filters[i], SAMPLES));
        g_autoptr(Report) report = merged("log", NULL);
        cr_assert(report && report->trials == 35000 && report->failures == 24 &&
                      !report->inconclusive,
                  "%s", filters[i]);
    }
}

Test(harvest, any_name_comes_back) {
    g_autoptr(Report) report = report_new("rate");
    report_add_sample(report, HOSTILE " crc=0 DLSHAKE-RATE v1 %", "none");
    g_autofree char *line = rate_lines(report);
    check_format("text", "lines.txt");
    g_autoptr(Report) read = report_from_log("log", line, strlen(line));
    cr_assert_eq(read->samples->len, 1);
    cr_assert_str_eq(((struct rate_sample *)read->samples->pdata[0])->name,
                     HOSTILE " crc=0 DLSHAKE-RATE v1 %");
}

Test(harvest, a_line_cut_anywhere_is_noticed) {
    g_autoptr(Report) report = rate_report(10, 1000, 1, 1, 1000);
    g_autofree char *line = rate_lines(report);
    for (size_t size = strlen("DLSHAKE-RATE v"); size < strlen(line) - 1; size++) {
        g_autoptr(Report) cut = report_from_log("log", line, size);
        cr_assert(cut->samples->len == 0 && cut->inconclusive, "at %zu", size);
        cr_assert_str_eq(cut->remarks->pdata[0],
                         "log:1: a rate line was left out: it is cut short");
    }
}

Test(harvest, changed_and_newer_lines_are_named) {
    static const char *const rows[][2] = {
        {"sed '3s/failures=9/failures=0/'", "log:3: a rate line was left out: its checksum"},
        {"sed '2s/ v1 / v2 /'", "log:2: a rate line was left out: it is from a newer dlshake"},
        {"gzip | head -c -12", "log: its gzip data is damaged or cut short"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(rows); i++) {
        outcome_free(shell("cat '%s/rate-lines-v1.txt' | %s > log", SAMPLES, rows[i][0]));
        g_autoptr(Report) report = merged("log", NULL);
        g_autofree char *text = printed(report, false);
        assert_contains(text, rows[i][1]);
        cr_assert(report->inconclusive && report->trials == 30000, "row %zu", i);
    }
}

Test(harvest, a_log_without_lines_says_so) {
    g_autoptr(GError) error = NULL;
    write_text("build.log", "compiling\n");
    cr_assert_null(merged("build.log", &error));
    cr_assert_str_eq(error->message, "build.log: no DLSHAKE-RATE line in this file");
}
