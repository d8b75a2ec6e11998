#include "harness/integrations/tests/installed.h"

TestSuite(cmake, .init = enter_with_installed_copy, .fini = scratch_leave);

Test(cmake, a_project_hunts_with_the_installed_copy) {
    expect_line(
        "cp -R " SAMPLE_PROJECT " 'a project' && "
        "cmake -S 'a project' -B 'a build' -DCMAKE_PREFIX_PATH=" PREFIX " && "
        "cmake --build 'a build' && grep a.prefix/bin/dlshake 'a build'/CTestTestfile.cmake",
        0, "Built target host");
    static const struct {
        const char *name;
        bool passes;
        const char *says;
    } rows[] = {
        {"healthy", true, "clean: no findings"},
        {"buggy", false, "error: use-after-unload in libplugin.so"},
        {"suppressed", true, "the sample's deliberate bug"},
        {"probed", true, "pass  "},
        {"scenario", true, "pass  reload"},
        {"gated", true, "the rate is below 0.1"},
        {"undecided", false, "3 trials are too few"},
        {"semicolons", true, "0 of 1 failed"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(rows); i++) {
        g_autofree char *line =
            g_strdup_printf("cd 'a build'; ctest -V -L dlshake -R '^%s$'", rows[i].name);
        expect_line(line, rows[i].passes ? 0 : 8, rows[i].says);
    }
    expect_line("dlshake replay 'a build'/dlshake-out/buggy/plans/*.yaml", 1, "use-after-unload");
}

Test(cmake, mistakes_stop_the_configuration) {
    static const char *const rows[][2] = {
        {"COMMAND true", "NAME is missing"},
        {"NAME a", "give one of"},
        {"NAME a COMMAND true PROBE libz.so.1", "give one of"},
        {"NAME a TIMES 5s COMMAND true", "unknown arguments: TIMES"},
        {"NAME a COMMAND true TIME", "no value for TIME"},
        {"NAME a RATE COMMAND true", "a rate needs TRIALS"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(rows); i++) {
        g_autofree char *text =
            g_strdup_printf("cmake_minimum_required(VERSION 3.17)\nproject(a LANGUAGES NONE)\n"
                            "find_package(dlshake REQUIRED)\ndlshake_add_test(%s)\n",
                            rows[i][0]);
        write_text("CMakeLists.txt", text);
        expect_line("cmake -B build -DCMAKE_PREFIX_PATH=" PREFIX, 1, rows[i][1]);
    }
}
