/* The event log: what the shim tells the supervisor. Both ends come from one build. */
#pragma once

#include "shims/protocol/registers.h"

#include <stdatomic.h>

/* Each line says what a, b and c, the detail and the text hold. A module is named by its id. */
enum event_type {
    /* a pid, b the process that forked it or 0, site the size of the log at that fork; text program
     */
    EVENT_PROCESS_START,
    EVENT_EXEC, /* a pid that runs it or 0; detail 1 if logged after the fact; text program */
    EVENT_EXEC_FAILED, /* a pid */
    EVENT_EXIT,        /* detail phase: exit begins, or the destructors have run; a status */
    EVENT_FORK,        /* logged by the parent, just before */
    EVENT_FAULT,       /* detail signal, a address, b si_code */

    EVENT_MAP,          /* a module; data struct mapping; text path */
    EVENT_UNMAP,        /* a module */
    EVENT_OPEN,         /* a flags; text name */
    EVENT_OPENED,       /* a module or 0, b its open count, c the EVENT_OPEN */
    EVENT_LOOKUP,       /* a module of the handle or 0, b result; text symbol */
    EVENT_CLOSE,        /* a module or 0, b handle, c open count before */
    EVENT_CLOSED,       /* a module, c the EVENT_CLOSE */
    EVENT_HELD,         /* a module that the plan now holds, b action */
    EVENT_RELEASED,     /* a module that the plan is about to let go, b action */
    EVENT_RELEASE_OVER, /* c the EVENT_RELEASED */

    EVENT_REGISTERED, /* detail registration_kind, a address */
    EVENT_DANGLING,   /* detail registration_kind, a module, b address, c EVENT_REGISTERED; data key
                       */
    EVENT_KEY_CREATE, /* a key, b destructor, c address of the key variable */
    EVENT_KEY_DELETE, /* a key */
    EVENT_KEY_STALE,  /* a key that was set although it does not exist */

    EVENT_THREAD_DESTRUCTOR, /* a module that owns a thread_local object, b its destructor */
    EVENT_THREAD_CREATE,     /* a new thread, b start routine, c 1 if it starts detached */
    EVENT_THREAD_START,      /* a tid, b pthread_t */
    EVENT_THREAD_END,        /* the start routine is over; thread-exit destructors follow */
    EVENT_JOINED,            /* a pthread_t */
    EVENT_HANDOFF, /* of a scenario step: a semaphore, detail phase: it is given, or taken */

    EVENT_POINT,        /* detail call, a locks held, b occurrence here, c phase; text subject */
    EVENT_LOCK_EDGE,    /* data struct held_lock: those held, then the one that is asked for */
    EVENT_LOCK_RETIRED, /* a lock that was in an edge and is now initialized anew or destroyed */
    EVENT_LOCK_AT_FORK, /* detail lock_kind, a lock, b the other thread that holds it, c its site */
    EVENT_PAUSE,        /* logged when it ends: detail pause_role, a action, b nanoseconds */

    EVENT_INITIALIZE,
    EVENT_FINALIZE,   /* detail phase, a the EVENT_INITIALIZE or 0; FLAG_FAILED if none runs */
    EVENT_GIL_TAKE,   /* the first at its site, for its stack */
    EVENT_GIL_DROP,   /* only after EVENT_THREAD_END */
    EVENT_GIL_MISUSE, /* detail gil_misuse, a thread and b site of the earlier call; text function
                       */

    EVENT_DESCRIPTOR, /* a descriptor that was just opened */
    EVENT_SAMPLE, /* a module that was just closed, b heap bytes; data open descriptors, int32 */

    EVENT_STEP,      /* text */
    EVENT_MISMATCH,  /* text message; data identity and library, each ending in a zero byte */
    EVENT_BAD_INPUT, /* text */
    EVENT_BLIND,     /* text: something that the shim cannot see */

    EVENT_DETACHED,     /* a pthread_t */
    EVENT_DEAD_HANDLER, /* a signal, b the handler that was just installed, in an unloaded module */
    EVENT_TYPE_COUNT,
};

enum event_flag {
    FLAG_UNAUDITED = 1 << 0, /* PROCESS_START: the auditor is missing */
    FLAG_STARTUP = 1 << 1,   /* MAP: was there before the shim started */
    FLAG_UNASKED = 1 << 2,   /* MAP: outside any dlopen that the shim saw, as by libc itself */
    FLAG_INJECTED = 1 << 3,  /* OPENED, LOOKUP: the plan made it fail */
    FLAG_SCAFFOLD = 1 << 4,  /* OPEN, LOOKUP: called by the scenario driver */
    FLAG_FAILED = 1 << 5,    /* CLOSED, FINALIZE: the call did nothing */
    FLAG_STAYED = 1 << 6,    /* CLOSED: the last one, undisturbed, and the module is still mapped */
    FLAG_ARMED = 1 << 7,     /* DANGLING: it can fire as things stand */
    FLAG_HANDLED = 1 << 8,   /* FAULT: goes on to the target's own handler */
    FLAG_HOLDS_GIL = 1 << 9, /* THREAD_END: the site is where it was taken */
    FLAG_MILESTONE = 1 << 10, /* POINT: logged only to tell how far its loop has come */
    FLAG_TEMPORARY = 1 << 11, /* MAP: the trial made the file, under a name that looks generated */
    FLAG_WITHOUT_GIL =
        1 << 12, /* FAULT: the thread lacks the GIL; c is where it released it, or 0 */
};

enum registration_kind {
    REGISTRATION_SIGNAL,
    REGISTRATION_KEY,
    REGISTRATION_ON_EXIT,
    REGISTRATION_ATEXIT,
    REGISTRATION_QUICK_EXIT,
    REGISTRATION_ATFORK,
    REGISTRATION_TIMER,
    REGISTRATION_ENVIRONMENT,
    REGISTRATION_COOKIE,
    REGISTRATION_STREAM_BUFFER,
    REGISTRATION_SIGNAL_STACK,
    REGISTRATION_LOG_NAME,
    REGISTRATION_TERMINATE,
    REGISTRATION_NEW_HANDLER,
    REGISTRATION_KIND_COUNT,
};

enum gil_misuse {
    MISUSE_UNBALANCED_RELEASE,
    MISUSE_RELEASE_NOT_CURRENT,
    MISUSE_DELETED_STATE,
    MISUSE_SECOND_STATE,
    MISUSE_AFTER_FINALIZE,
    MISUSE_CAUGHT_BY_FINALIZE, /* was waiting for the GIL when the interpreter went */
    MISUSE_COUNT,
};

struct mapping {
    uint64_t handle, bias, start, end;
    int64_t mtime_ns;
    uint32_t build_id_size;
    uint8_t build_id[32];
};

/* Followed by the bytes found at `address`. */
struct stack_copy {
    struct registers registers;
    uint64_t address;
};

/* Events refer to each other by their position in the log, plus one so that 0 means none. */
typedef uint64_t event_ref;

enum { EVENT_COMMITTED = 0x5eed1e55, EVENT_ALIGNMENT = 8 };

/* Followed by its text, its data, and then a struct stack_copy. Each of the
 * three is padded to EVENT_ALIGNMENT. */
struct wire_event {
    _Atomic uint32_t size;   /* written first, so that a reader can step over a torn event */
    _Atomic uint32_t commit; /* written last */
    uint16_t type, detail;
    uint32_t flags;
    uint32_t process, thread;
    uint32_t text_size, data_size, stack_size, unused;
    uint64_t time_ns; /* CLOCK_MONOTONIC */
    uint64_t site;    /* return address of the hooked call */
    uint64_t a, b, c;
};

static inline uint64_t event_padded(uint64_t size) {
    return (size + EVENT_ALIGNMENT - 1) & ~(uint64_t)(EVENT_ALIGNMENT - 1);
}
