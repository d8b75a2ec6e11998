#include "reports/tests/example.h"

#include <unistd.h>

TestSuite(html, .init = scratch_enter, .fini = scratch_leave);

/* The document as a real browser understands it. */
static char *browse(const struct report *report) {
    g_autofree char *browser = g_find_program_in_path("chromium");
    if (!browser) cr_skip_test("chromium is not on PATH");
    save(report, FORMAT_HTML, "page.html");
    g_autoptr(Outcome) outcome =
        shell("chromium --headless --disable-gpu --disable-quic --no-first-run "
              "--disable-background-networking --disable-component-update --disable-sync "
              "--user-data-dir=\"$PWD/profile\" %s --dump-dom \"file://$PWD/page.html\"",
              geteuid() == 0 ? "--no-sandbox" : "");
    assert_status(outcome, 0);
    return g_steal_pointer(&outcome->out);
}

Test(html, a_browser_sees_the_cycle_the_timeline_and_the_source) {
    g_autoptr(Report) report = example_report();
    cr_assert_eq(g_mkdir_with_parents("src", 0700), 0);
    write_text("src/plugin.c",
               "one\ntwo\nthree\nif (a < b) PyGILState_Ensure();\nfive\nsix\nseventh\n");
    g_autofree char *page = browse(report);
    static const char *const parts[] = {
        "<figure class=\"cycle\"><svg",
        ">the loader's lock</text>",
        ">the GIL</text>",
        "<figure class=\"timeline\">",
        "<rect class=\"mapped\"",
        "<span class=\"line here\"><span class=\"number\">4</span><span>if (a &lt; b)",
        "<line class=\"interval\""};
    for (size_t i = 0; i < G_N_ELEMENTS(parts); i++) assert_contains(page, parts[i]);
    assert_lacks(page, "seventh");
    assert_lacks(page, "nan\"");
}

Test(html, a_browser_finds_no_markup_in_hostile_text) {
    g_autoptr(Report) report = hostile_report();
    g_autofree char *page = browse(report);
    write_text("dom.html", page);
    check_format("html", "dom.html");
    assert_contains(page, "&lt;script&gt;");
}

static char *page_of(const struct report *report) {
    save(report, FORMAT_HTML, "page.html");
    return read_text("page.html");
}

Test(html, rates_are_drawn_by_platform_and_day) {
    g_autoptr(Report) report = report_merge((char *[]){SAMPLES "/rate-lines-v1.txt", NULL}, NULL);
    g_autofree char *page = page_of(report);
    assert_contains(page, ">21 of 25000 failed");
    assert_contains(page, "By day, on ubuntu-24.04");
    assert_contains(page, ">2026-12-24</text>");
}

Test(html, a_lost_owner_is_drawn_as_a_chain) {
    g_autoptr(Report) report = rate_report(1, 1, 1, 1, 1);
    finding_add_wait(report->findings->pdata[0], 1, "mutex")->owner_gone = true;
    g_autofree char *page = page_of(report);
    assert_contains(page, "<rect class=\"thread gone\"");
}

Test(html, deep_inner_frames_are_folded) {
    g_autoptr(Report) report = example_report();
    struct stack *stack = report_find(report, "deadlock-51c2e0")->stacks->pdata[0];
    for (int i = 0; i < 6; i++) stack_add_frame(stack);
    stack->focus = 9;
    g_autofree char *page = page_of(report);
    assert_contains(page, ">7 inner frames</summary>");
}

Test(html, only_source_files_are_quoted) {
    g_autoptr(Report) report = example_report();
    const struct stack *stack = report_find(report, "deadlock-51c2e0")->stacks->pdata[0];
    struct frame *frame = stack->frames->pdata[2];
    write_text("notes.txt", "1\n2\n3\nprivate words\n");
    set_text(&frame->path, "notes.txt");
    g_autofree char *page = page_of(report);
    assert_lacks(page, "private words");
}
