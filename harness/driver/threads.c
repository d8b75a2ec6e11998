/* Running steps on other threads and in child processes. */
#include "harness/driver/driver.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

static void await(sem_t *semaphore) {
    while (sem_wait(semaphore) != 0 && errno == EINTR) continue;
}

static _Noreturn void give_up(struct place place, const char *what, int cause) {
    mismatch(place, NULL, "%s: %s", what, strerror(cause));
    leave(EXIT_MISMATCH);
}

/* A finalized Python, for one, ends any thread that calls it. */
static void note_death(void *data) {
    struct worker *worker = data;
    worker->died = true;
    sem_post(&worker->done);
}

static void serve(struct worker *worker) {
    for (;;) {
        await(&worker->begin);
        announce(worker->job);
        if (worker->leaving) return;
        run_step_here(worker->job);
        if (worker->once) return;
        sem_post(&worker->done);
    }
}

static void *worker_main(void *worker) {
    pthread_cleanup_push(note_death, worker);
    serve(worker);
    pthread_cleanup_pop(0);
    return NULL;
}

static void start(struct worker *worker, struct place place) {
    *worker = (struct worker){.started = true};
    sem_init(&worker->begin, 0, 0);
    sem_init(&worker->done, 0, 0);
    int cause = pthread_create(&worker->thread, NULL, worker_main, worker);
    if (cause) give_up(place, "cannot start a thread", cause);
}

static void hand_over(struct worker *worker, struct place place) {
    worker->job = place;
    sem_post(&worker->begin);
}

static void join(struct worker *worker) {
    pthread_join(worker->thread, NULL);
    sem_destroy(&worker->begin);
    sem_destroy(&worker->done);
    worker->started = false;
    if (!worker->died) return;
    mismatch(worker->job, NULL, "the thread was ended inside %s", text_at(worker->job.step->title));
    leave(EXIT_MISMATCH);
}

void run_on_thread(struct place place) {
    struct worker *worker = &program.slots[place.step->thread].worker;
    if (!worker->started) start(worker, place);
    hand_over(worker, place);
    await(&worker->done);
    if (worker->died) join(worker);
}

void step_end(struct place place) {
    struct worker *worker = &program.slots[place.step->number].worker;
    if (!worker->started) return;
    worker->leaving = true;
    hand_over(worker, place);
    join(worker);
}

/* All threads exist before the first one begins, so that their steps really overlap. */
void step_parallel(struct place place) {
    struct worker workers[BRANCHES_MAX];
    unsigned count = 0;
    for (uint32_t i = place.step->body; i; i = program.steps[i].next) {
        start(&workers[count], place);
        workers[count].once = true;
        workers[count++].job = (struct place){&program.steps[i], place.cycle};
    }
    for (unsigned i = 0; i < count; i++) sem_post(&workers[i].begin);
    for (unsigned i = 0; i < count; i++) join(&workers[i]);
}

/* The child ends with _exit, as a well-behaved child of a threaded program does. */
static _Noreturn void run_child(struct place place) {
    for (uint32_t i = 0; i < program.header.slots; i++) program.slots[i].worker.started = false;
    run_steps(place.step->body, place.cycle);
    leave(0);
}

void step_fork(struct place place) {
    fflush(stdout);
    pid_t child = fork();
    if (child < 0) give_up(place, "cannot fork", errno);
    if (child == 0) run_child(place);
    int status;
    while (waitpid(child, &status, 0) < 0)
        if (errno != EINTR) give_up(place, "cannot wait for the child", errno);
    if (status != 0) leave(WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status));
}
