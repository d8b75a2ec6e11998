#pragma once

/* EACH(const struct frame, frame, stack->frames) runs its body for each element of a GPtrArray. */
#define EACH(type, name, array)                                                                    \
    for (type **name##_at = (type **)(array)->pdata, *name = NULL;                                 \
         (array)->len && name##_at != (type **)(array)->pdata + (array)->len &&                    \
         (name = *name##_at, 1);                                                                   \
         name##_at++)
