#include "harness/integrations/tests/installed.h"

void enter_with_installed_copy(void) {
    scratch_enter();
    /* The copy is moved, so that nothing can depend on the prefix that it was installed to. */
    expect_line("cmake --install '" BUILD_DIR "' --prefix \"$PWD/first\" && mv first " PREFIX, 0,
                "bin/dlshake");
}

void expect_line(const char *line, int status, const char *says) {
    g_autoptr(Outcome) outcome = shell("PATH=" PREFIX "/bin:$PATH; (%s) 2>&1", line);
    assert_contains(outcome->out, says);
    assert_status(outcome, status);
}
