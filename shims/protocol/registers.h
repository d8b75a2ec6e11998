/* A thread's registers, indexed by their DWARF numbers. */
#pragma once

#include <stdint.h>

#if defined(__x86_64__)
enum { REGISTER_FP = 6, REGISTER_SP = 7, REGISTER_PC = 16, REGISTER_COUNT = 17 };
#elif defined(__aarch64__)
enum {
    REGISTER_FP = 29,
    REGISTER_LR = 30,
    REGISTER_SP = 31,
    REGISTER_PC = 32,
    REGISTER_COUNT = 33
};
#else
#error "dlshake supports x86-64 and aarch64"
#endif

struct registers {
    uint64_t known; /* one bit for each valid entry of `value` */
    uint64_t value[REGISTER_COUNT];
};
