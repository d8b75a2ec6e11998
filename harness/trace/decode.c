/* Reading the event log, which the target may have overwritten and may still be writing. */
#include "harness/trace/trace.h"

/* A detail is used as an index, so each type's is bounded here. */
static unsigned detail_limit(enum event_type type) {
    switch (type) {
    case EVENT_FAULT:
        return NSIG;
    case EVENT_REGISTERED:
    case EVENT_DANGLING:
        return REGISTRATION_KIND_COUNT;
    case EVENT_POINT:
        return CALL_COUNT;
    case EVENT_LOCK_AT_FORK:
        return LOCK_KIND_COUNT;
    case EVENT_PAUSE:
        return PAUSE_LINGER + 1;
    case EVENT_GIL_MISUSE:
        return MISUSE_COUNT;
    default:
        return 2;
    }
}

static bool is_well_formed(const struct wire_event *wire) {
    return wire->type < EVENT_TYPE_COUNT && wire->detail < detail_limit(wire->type) &&
           (!wire->stack_size || wire->stack_size >= sizeof(struct stack_copy)) &&
           wire->size == sizeof *wire + event_padded(wire->text_size) +
                             event_padded(wire->data_size) + event_padded(wire->stack_size);
}

static struct event *copy_event(const struct trace *trace, const struct wire_event *wire,
                                const unsigned char *payload) {
    size_t payload_size = wire->size - sizeof *wire;
    struct event *event = g_malloc(sizeof *event + payload_size);
    char *text = memcpy(event + 1, payload, payload_size);
    char *data = text + event_padded(wire->text_size);
    if (wire->text_size) text[wire->text_size - 1] = '\0';
    *event = (struct event){
        .type = wire->type,
        .detail = wire->detail,
        .flags = wire->flags,
        .process = wire->process,
        .thread = wire->thread,
        .ref = trace->decoded + 1,
        .seconds = (double)(int64_t)(wire->time_ns - trace->start_ns) / 1e9,
        .site = wire->site,
        .a = wire->a,
        .b = wire->b,
        .c = wire->c,
        .text = wire->text_size ? text : "",
        .data = data,
        .data_size = wire->data_size,
        .stack = wire->stack_size ? (void *)(data + event_padded(wire->data_size)) : NULL,
        .stack_bytes = wire->stack_size ? wire->stack_size - sizeof(struct stack_copy) : 0,
    };
    return event;
}

bool trace_decode(struct trace *trace, const unsigned char *log, size_t size,
                  bool skip_unfinished) {
    while (!trace->damaged && trace->decoded + sizeof(struct wire_event) <= size) {
        const struct wire_event *shared = (const void *)(log + trace->decoded);
        uint32_t commit = atomic_load_explicit(&shared->commit, memory_order_acquire);
        if (!commit && !skip_unfinished) return false;
        /* Checked and used from a copy, which cannot change in between. */
        struct wire_event wire;
        memcpy(&wire, shared, sizeof wire);
        bool fits = wire.size % EVENT_ALIGNMENT == 0 && wire.size <= size - trace->decoded;
        if (!commit && fits) {
            /* Its writer was killed, perhaps even before it wrote the size. */
            trace->decoded += wire.size ? wire.size : EVENT_ALIGNMENT;
        } else if (commit == EVENT_COMMITTED && fits && is_well_formed(&wire)) {
            trace_add(trace, copy_event(trace, &wire, (const unsigned char *)(shared + 1)));
            trace->decoded += wire.size;
        } else {
            trace->damaged = true;
        }
    }
    return true;
}
