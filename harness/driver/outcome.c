/* Telling dlshake, and whoever reads the output, where the scenario is and what went wrong. */
#include "harness/driver/driver.h"
#include "shims/protocol/driver_api.h"

#include <stdarg.h>
#include <stdatomic.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

static atomic_bool skipping;

/* Relaxed, because a stronger order would hide races from ThreadSanitizer. */
bool skipping_calls(void) { return atomic_load_explicit(&skipping, memory_order_relaxed); }

/* Nested cycles read "cycle 2.5", the outer one first. */
static void append_cycle(char where[MESSAGE_MAX], const struct cycle *cycle) {
    if (!cycle) return;
    append_cycle(where, cycle->outer);
    size_t used = strlen(where);
    snprintf(where + used, MESSAGE_MAX - used, "%s%lld", cycle->outer ? "." : ", cycle ",
             (long long)cycle->number);
}

static void describe(struct place place, char where[MESSAGE_MAX]) {
    const char *file = basename(text_at(program.header.file));
    if (place.step)
        snprintf(where, MESSAGE_MAX, "%s:%d: %s", file, place.step->line,
                 text_at(place.step->title));
    else
        snprintf(where, MESSAGE_MAX, "%s: the exit after the last step", file);
    append_cycle(where, place.cycle);
}

void announce(struct place place) {
    if (!dlshake_driver_step) return;
    char where[MESSAGE_MAX];
    describe(place, where);
    dlshake_driver_step(where);
}

/* Runs no destructors: in a scenario that stopped half-way they would only add false findings. */
void leave(int status) {
    if (ftrylockfile(stdout) == 0) fflush(stdout);
    _exit(status);
}

void mismatch(struct place place, const char *library, const char *format, ...) {
    if (dlshake_driver_failure_injected && dlshake_driver_failure_injected()) {
        atomic_store_explicit(&skipping, true, memory_order_relaxed);
        return;
    }
    char message[MESSAGE_MAX], where[MESSAGE_MAX], identity[MESSAGE_MAX];
    va_list list;
    va_start(list, format);
    vsnprintf(message, sizeof message, format, list);
    va_end(list);
    describe(place, where);
    dprintf(STDERR_FILENO, "%s\n  %s\n", where, message);

    const struct step *step = place.step;
    snprintf(identity, sizeof identity, "%u %s in %s", step->rank, text_at(step->title),
             text_at(program.header.name));
    if (!library) library = program.slots[step->library].path;
    if (dlshake_driver_mismatch)
        dlshake_driver_mismatch(identity, *library ? basename(library) : NULL, message);
    leave(EXIT_MISMATCH);
}

void bad_input(struct place place, const char *format, ...) {
    char message[2 * MESSAGE_MAX];
    snprintf(message, MESSAGE_MAX, "%s:%d:%d: ", text_at(program.header.file), place.step->line,
             place.step->column);
    va_list list;
    va_start(list, format);
    vsnprintf(message + strlen(message), MESSAGE_MAX, format, list);
    va_end(list);
    dprintf(STDERR_FILENO, "%s\n", message);
    if (dlshake_driver_bad_input) dlshake_driver_bad_input(message);
    leave(EXIT_BAD_INPUT);
}
