#include "harness/supervise/spawn.h"

#include "harness/supervise/stop.h"

#include <errno.h>
#include <fcntl.h>
#include <stdbool.h>
#include <sys/wait.h>
#include <unistd.h>

enum { STATUS_NOT_STARTED = 127 };

static bool capture(const struct birth *birth) {
    int input = open(birth->input, O_RDONLY | O_CLOEXEC);
    return input >= 0 && setpgid(0, 0) == 0 && dup2(input, STDIN_FILENO) >= 0 &&
           dup2(birth->output, STDOUT_FILENO) >= 0 && dup2(birth->output, STDERR_FILENO) >= 0;
}

/* Runs in dlshake's own memory, so it makes nothing but system calls. It returns only on failure.
 */
static __attribute__((noinline)) int become(const struct birth *birth) {
    if ((birth->output < 0 || capture(birth)) &&
        (!birth->directory || chdir(birth->directory) == 0)) {
        stop_undo_in_child();
        execve(birth->program, birth->command, birth->environment);
    }
    return errno;
}

int spawn_process(const struct birth *birth, int *pid) {
    sigset_t all, before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    volatile int cause = 0;
    /* NOLINTBEGIN(clang-analyzer-security.insecureAPI.vfork, clang-analyzer-unix.Vfork) */
    int child = vfork();
    if (child == 0) {
        cause = become(birth);
        _exit(STATUS_NOT_STARTED);
    }
    /* NOLINTEND(clang-analyzer-security.insecureAPI.vfork, clang-analyzer-unix.Vfork) */
    if (child < 0) cause = errno;
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    if (child > 0 && cause) waitpid(child, NULL, 0);
    *pid = child;
    return cause;
}
