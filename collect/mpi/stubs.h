/* The exported symbols. Each puts its arguments in an array and hands them to a dispatcher. */
#pragma once

#include "collect/mpi/dispatch.h"

// clang-format off
#define LIST_1(F) F(0)
#define LIST_2(F) LIST_1(F), F(1)
#define LIST_3(F) LIST_2(F), F(2)
#define LIST_4(F) LIST_3(F), F(3)
#define LIST_5(F) LIST_4(F), F(4)
#define LIST_6(F) LIST_5(F), F(5)
#define LIST_7(F) LIST_6(F), F(6)
#define LIST_8(F) LIST_7(F), F(7)
#define LIST_9(F) LIST_8(F), F(8)
#define LIST_10(F) LIST_9(F), F(9)
#define LIST_11(F) LIST_10(F), F(10)
#define LIST_12(F) LIST_11(F), F(11)
#define LIST_13(F) LIST_12(F), F(12)
#define LIST_14(F) LIST_13(F), F(13)
#define LIST_0 LIST_1 /* a register that nobody set, and nobody reads */
#define PARAMETER(i) word a##i
#define VALUE(i) a##i

#define EXPORT(symbol, type, arity) \
    EXPORTED type stub_##symbol(LIST_##arity(PARAMETER)) __asm__(#symbol); \
    type stub_##symbol(LIST_##arity(PARAMETER))

#define STUB(symbol, type, arity, dispatch) \
    EXPORT(symbol, type, arity) \
    { \
        word arguments[MAX_ARGUMENTS] = {LIST_##arity(VALUE)}; \
        union { word bits; type value; } result = {dispatch}; \
        return result.value; \
    }

/* Open MPI's Fortran bindings call PMPI_ names, and so does a program that has wrappers of its own. */
#define C_STUBS(name, id, type, arity) \
    STUB(name, type, arity, dispatch_c(arguments, id, RETURN_ADDRESS)) \
    STUB(P##name, type, arity, dispatch_c(arguments, id, RETURN_ADDRESS | VIA_PMPI))

/* The same for a common function, with all of its plain case inline. The file includes record.h. */
#define FAST_STUBS(name, id, arity, family) \
    FLATTEN EXPORT(name, word, arity) \
    { \
        struct thread *thread = current_thread; \
        const struct cached_site *site = \
            likely(filter_modes[id] == MODE_TIMED) ? known_site(thread, id, RETURN_ADDRESS) : NULL; \
        if (unlikely(!site)) \
            return dispatch_c((word[MAX_ARGUMENTS]){LIST_##arity(VALUE)}, id, RETURN_ADDRESS); \
        struct target target = {library_function(id, false), (word[MAX_ARGUMENTS]){LIST_##arity(VALUE)}, id, false}; \
        return record_call(thread, target, RETURN_ADDRESS, site, MODE_TIMED, family##_before, family##_after); \
    } \
    STUB(P##name, word, arity, dispatch_c(arguments, id, RETURN_ADDRESS | VIA_PMPI))

/* With the error code and the lengths of strings, no routine has more. Spare words are only passed on. */
#define FORTRAN_STUB(symbol, id, type, variant) \
    STUB(symbol, type, 14, dispatch_fortran(arguments, id, RETURN_ADDRESS, variant, #symbol))
// clang-format on
