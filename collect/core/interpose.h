/* For the adapters of the optional layers: functions that stand in front of a library's, and time them. A
 * file that uses the macros defines LAYER (its struct layer), LAYER_KIND, LIBRARY (a soname) and CALLER. */
#pragma once

#include "collect/core/layer.h"

typedef uintptr_t word;

/* The library's own function, wherever it was loaded, or else one that fails. The library stays loaded. */
void *interpose_find(const char *library, const char *name);

ALWAYS_INLINE void *interpose_real(void *_Atomic *found, const char *library, const char *name)
{
    void *real = *found;
    if (unlikely(!real))
        *found = real = interpose_find(library, name);
    return real;
}

/* The collector if it records this call, in which case its `leave` must follow. */
ALWAYS_INLINE const struct layer_host *interpose_enter(struct layer *layer, struct layer_function *function,
                                                       uintptr_t caller)
{
    const struct layer_host *host = layer->host;
    return host && host->enter(function, caller) ? host : NULL;
}

// clang-format off
// NOLINTBEGIN(bugprone-macro-parentheses)
#define REAL(name) __extension__({ \
    static void *_Atomic found; \
    (__typeof__(name) *)interpose_real(&found, LIBRARY, #name); })

/* Records `call` as an event. `size`, or CALL_UNSIZED or CALL_IDLE, may depend on its `result`. */
#define TIMED(name, call, size) __extension__({ \
    static struct layer_function function = {name, LAYER_KIND, 0}; \
    const struct layer_host *recording = interpose_enter(&LAYER, &function, CALLER); \
    __typeof__(call) result = call; \
    if (recording) \
        recording->leave((int64_t)(size)); \
    result; })

#define TYPES_1(F, t0) F(t0, 0)
#define TYPES_2(F, t0, t1) TYPES_1(F, t0), F(t1, 1)
#define TYPES_3(F, t0, t1, t2) TYPES_2(F, t0, t1), F(t2, 2)
#define TYPES_4(F, t0, t1, t2, t3) TYPES_3(F, t0, t1, t2), F(t3, 3)
#define TYPES_5(F, t0, t1, t2, t3, t4) TYPES_4(F, t0, t1, t2, t3), F(t4, 4)
#define TYPES_6(F, t0, t1, t2, t3, t4, t5) TYPES_5(F, t0, t1, t2, t3, t4), F(t5, 5)
#define TYPES_7(F, t0, t1, t2, t3, t4, t5, t6) TYPES_6(F, t0, t1, t2, t3, t4, t5), F(t6, 6)
#define TYPES_8(F, t0, t1, t2, t3, t4, t5, t6, t7) TYPES_7(F, t0, t1, t2, t3, t4, t5, t6), F(t7, 7)
#define TYPES_9(F, t0, t1, t2, t3, t4, t5, t6, t7, t8) TYPES_8(F, t0, t1, t2, t3, t4, t5, t6, t7), F(t8, 8)
#define TYPES_PICK(t0, t1, t2, t3, t4, t5, t6, t7, t8, macro, ...) macro
#define TYPES(F, ...) TYPES_PICK(__VA_ARGS__, TYPES_9, TYPES_8, TYPES_7, TYPES_6, TYPES_5, TYPES_4, TYPES_3, \
                                 TYPES_2, TYPES_1, )(F, __VA_ARGS__)
#define AS_PARAMETER(type, number) type a##number
#define AS_ARGUMENT(type, number) a##number

/* A whole function, from the types of its parameters, which `size` knows as a0, a1 and so on. The compiler
 * checks them against the library's header. */
#define INTERPOSE(type, name, size, ...) \
    EXPORTED type name(TYPES(AS_PARAMETER, __VA_ARGS__)) \
    { \
        return TIMED(#name, REAL(name)(TYPES(AS_ARGUMENT, __VA_ARGS__)), size); \
    }

/* Any function of up to 14 integers and pointers can be passed on as so many words. */
#define WORDS(F) TYPES_9(F, word, word, word, word, word, word, word, word, word), F(word, 9), F(word, 10), \
                 F(word, 11), F(word, 12), F(word, 13)
typedef word any_call(WORDS(AS_PARAMETER));

/* Timing alone, unless another file defines the function. */
#define INTERPOSE_ANY(name) \
    EXPORTED __attribute__((weak)) word name(WORDS(AS_PARAMETER)) \
    { \
        return TIMED(#name, REAL(name)(WORDS(AS_ARGUMENT)), CALL_UNSIZED); \
    }
// NOLINTEND(bugprone-macro-parentheses)
// clang-format on
