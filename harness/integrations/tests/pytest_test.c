#include "harness/integrations/tests/installed.h"

#define PLUGIN_FOLDER PREFIX "/share/dlshake/pytest"
#define PYTEST "/usr/bin/python3 -m pytest --strict-markers "
#define PYTEST_FROM_PREFIX "PYTHONPATH=" PLUGIN_FOLDER " " PYTEST "-p pytest_dlshake "

static void enter_with_sample(void) {
    enter_with_installed_copy();
    expect_line("cp " SAMPLE_PROJECT "/test_sample.py . && cc -g -fPIC -shared " SAMPLE_PROJECT
                "/plugin.c -o libplugin.so && ls",
                0, "libplugin.so");
}

TestSuite(pytest, .init = enter_with_sample, .fini = scratch_leave);

Test(pytest, a_bug_fails_its_test_alone_and_can_be_replayed) {
    expect_line(PYTEST_FROM_PREFIX ">log; echo status $?; cat log", 0, "status 1");
    expect_line("cat log", 0, "1 failed, 1 passed, 2 skipped, 1 xfailed");
    expect_line("cat log", 0, "FAILED test_sample.py::test_buggy");
    expect_line("cat log", 0, "error: use-after-unload in libplugin.so");
    expect_line("dlshake replay dlshake-out/test_buggy-*/use-after-unload-*.yaml", 1,
                "error: use-after-unload in libplugin.so");
}

Test(pytest, command_line_options) {
    expect_line(PYTEST_FROM_PREFIX "-k healthy --dlshake-program=./none", 1, "cannot find ./none");
    expect_line(PYTEST_FROM_PREFIX "-k healthy --dlshake-option=--time=soon", 1,
                "\"soon\" is not a length of time");
    expect_line(PYTEST_FROM_PREFIX "-k healthy --no-dlshake", 1,
                "AssertionError: the fixture ran in the outer process");
}

Test(pytest, pip_installs_it_and_pytest_then_finds_it) {
    expect_line("/usr/bin/python3 -m pip install --no-index --no-deps --no-build-isolation "
                "--no-cache-dir --target site " PLUGIN_FOLDER,
                0, "Successfully installed pytest-dlshake-" DLSHAKE_VERSION);
    expect_line("PYTHONPATH=$PWD/site " PYTEST "-k healthy --dlshake-out=here && ls here/*/*.html",
                0, "1 passed");
}
