#include "shims/core/call_out.h"

#include "shims/core/loader_rules.h"
#include "shims/core/log.h"
#include "shims/core/points.h"

static struct thunk {
    void *function;
    const struct module *module;
} thunks[CALL_OUT_THUNKS];
/* Goes round, since a thread may still be on its way through a thunk of an unloaded module. */
static uint32_t cursor;

bool call_out_is_watched(const struct module *module) {
    return loader_rule_for(RULE_WATCH, module->name, NULL);
}

static struct thunk *free_thunk(void) {
    for (uint32_t tries = 0; tries < CALL_OUT_THUNKS; tries++) {
        struct thunk *thunk = &thunks[cursor++ % CALL_OUT_THUNKS];
        if (!thunk->module) return thunk;
    }
    LOG_BLIND("a library imports too many functions for a thread to be held at each of them");
    return NULL;
}

void call_out_intercept(const struct import *import) {
    /* These have calling conventions of their own. */
    if (text_equal(import->name, "__tls_get_addr") || text_equal(import->name, "mcount")) return;
    struct thunk *thunk = free_thunk();
    if (!thunk) return;
    *thunk = (struct thunk){*import->slot, import->module};
    /* The lazy resolver would overwrite the thunk's address, so it is sent to write here instead.
     */
    if (!import->bound)
        patch_word(import->module, &import->relocation->r_offset,
                   (uintptr_t)&thunk->function - import->module->bias);
    patch_word(import->module, import->slot,
               (uintptr_t)arch_call_out_thunks + (thunk - thunks) * CALL_OUT_THUNK_SIZE);
}

void call_out_forget(const struct module *module) {
    for (uint32_t i = 0; i < CALL_OUT_THUNKS && i < cursor; i++)
        if (thunks[i].module == module) thunks[i].module = NULL;
}

void *call_out_enter(uint32_t index, uintptr_t site) {
    struct thunk thunk = thunks[index];
    struct thread *self = thread_current();
    /* After a tail call the thread has left the module already. */
    if (self && thunk.module && module_contains(thunk.module, site))
        point_reach(self, CALL_OUT, PHASE_BEFORE, site, NULL);
    return thunk.function;
}
