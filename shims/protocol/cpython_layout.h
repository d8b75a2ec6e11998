/* All that dlshake assumes about the inside of CPython: the shape of its GIL, which is the same
 * from 3.9 to 3.14. The shim believes it only after it has seen the interpreter use a struct this
 * way. */
#pragma once

#include <pthread.h>
#include <stdbool.h>
#include <stdint.h>

/* To take the GIL, a thread locks `mutex`, waits on `released` while it is `locked`, then locks
 * `switch_mutex` and signals `switched`. To drop it, the thread signals `released`. */
struct cpython_gil {
    unsigned long interval_us;
    void *last_holder;
    int locked;
    unsigned long switches;
    pthread_cond_t released;
    pthread_mutex_t mutex;
    pthread_cond_t switched;
    pthread_mutex_t switch_mutex;
};

static inline bool gil_is_plausible(const struct cpython_gil *gil) {
    return gil->interval_us < UINT32_MAX && (gil->locked == 0 || gil->locked == 1);
}

/* PyStatus, which Py_InitializeFromConfig returns by value. */
struct cpython_status {
    int type;
    const char *function, *message;
    int exit_code;
};

/* From this version on, the current thread state is kept for each thread. */
enum { CPYTHON_LOCAL_STATE_VERSION = 0x030c0000 };
